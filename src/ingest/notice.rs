//! Everything about the input that a user must know in order to trust the results.

use std::fmt;

use serde::Serialize;

pub(crate) const INCOMPLETE_LINE: &str = "the last line is incomplete and was left out";

/// Input that was skipped, a token counter that was not understood, or a charge that is not counted.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Notice {
    /// `None` if the notice sums up all the files.
    pub file: Option<String>,
    /// The first line that the notice applies to.
    pub line: Option<u32>,
    /// What happened.
    pub kind: NoticeKind,
    /// How many records, files or calls the notice applies to.
    pub count: u64,
    /// A sentence for the user, without the file and line.
    pub message: String,
}

/// What a [`Notice`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum NoticeKind {
    /// A file could not be opened, or could not be read to its end.
    Unreadable,
    /// A record is not valid, for example because it was cut off.
    Damaged,
    /// A file holds model calls, or may hold them, in a form that ctxlint does not read.
    Unsupported,
    /// A file that the user named holds no model call.
    NoCalls,
    /// The last line is incomplete, probably because the log is still being written.
    Incomplete,
    /// Something that was skipped may hold usage, such as a database in a folder of logs.
    PossibleUsage,
    /// The time of a call is missing or cannot be read.
    Undated,
    /// Usage has tokens whose meaning is unknown, so they are not in the bill.
    UnknownCounter,
    /// The log shows a charge that ctxlint does not price, such as code execution.
    UncountedCharge,
    /// The file shows that calls were made whose usage it does not hold, as when its own total is
    /// higher than the sum of its calls.
    MissingCalls,
    /// A run is so long that not all of its requests are rebuilt. Its usage is still read.
    RequestsSkipped,
    /// The provider refused a request to create a named cache.
    CacheNotCreated,
    /// The file's own total differs from the sum of its calls, but no call seems to be missing.
    TotalsDiffer,
    /// A response comes again at a later time, and counts again, though the provider may have billed it once.
    RepeatedResponse,
    /// Records or lines that are not model calls.
    SkippedRecords,
    /// Files in a folder that are not logs.
    SkippedFiles,
    /// Calls that were logged more than once, and count once.
    Duplicates,
}

impl NoticeKind {
    pub(crate) fn is_about_totals(self) -> bool {
        matches!(self, Self::MissingCalls | Self::TotalsDiffer)
    }
}

/// How serious a [`Notice`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum NoticeLevel {
    /// Nothing was lost.
    Note,
    /// The results may be incomplete, but the exit status does not change.
    Warning,
    /// Part of the input was lost, and the exit status is 2.
    Error,
}

impl Notice {
    pub(crate) fn new(
        kind: NoticeKind,
        file: &str,
        line: Option<u32>,
        message: impl fmt::Display,
    ) -> Self {
        Self { file: Some(file.to_owned()), line, kind, count: 1, message: message.to_string() }
    }

    /// A notice that counts something over all the files.
    pub(crate) fn total(kind: NoticeKind, count: u64, message: String) -> Self {
        Self { file: None, line: None, kind, count, message }
    }

    /// How serious the notice is.
    pub fn level(&self) -> NoticeLevel {
        use NoticeKind::*;
        match self.kind {
            Unreadable | Damaged | Unsupported | NoCalls => NoticeLevel::Error,
            Incomplete | PossibleUsage | Undated | UnknownCounter | UncountedCharge
            | MissingCalls | RequestsSkipped | CacheNotCreated => NoticeLevel::Warning,
            TotalsDiffer | RepeatedResponse | SkippedRecords | SkippedFiles | Duplicates => {
                NoticeLevel::Note
            }
        }
    }

    /// The notice as a full sentence, for the notes of a report.
    pub(crate) fn sentence(&self) -> String {
        let (first, rest) = self.message.split_at(self.message.ceil_char_boundary(1));
        match (&self.file, self.line) {
            (Some(file), Some(line)) => format!("At {file}:{line}, {first}{rest}."),
            (Some(file), None) => format!("In {file}, {first}{rest}."),
            (None, _) => format!("{}{rest}.", first.to_uppercase()),
        }
    }

    /// Whether the real bill may be higher than the total of the calls that were read.
    pub fn makes_total_inexact(&self) -> bool {
        use NoticeKind::*;
        self.level() > NoticeLevel::Note
            && !matches!(self.kind, Undated | RequestsSkipped | CacheNotCreated)
    }
}

/// The line for a terminal, such as `calls.jsonl:7: warning: the last line is incomplete`.
impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{file}:{line}: ")?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, _) => {}
        }
        match self.level() {
            NoticeLevel::Note => write!(f, "note: {}", self.message),
            NoticeLevel::Warning => write!(f, "warning: {}", self.message),
            NoticeLevel::Error => f.write_str(&self.message),
        }
    }
}
