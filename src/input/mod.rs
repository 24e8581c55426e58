//! From paths to bytes: walking, decompression, chunks of whole records, and reading text again.

mod chunks;
mod store;
mod walk;

use std::fmt;

pub use chunks::{Chunk, Chunks, starts_record};
pub use store::Store;
pub use walk::{Source, walk};

/// Something wrong with an input.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    pub file: String,
    pub line: Option<u32>,
    pub message: String,
    /// Whether part of the input was lost. If not, this is only a warning.
    pub fatal: bool,
}

impl Problem {
    pub fn new(file: &str, line: Option<u32>, message: impl fmt::Display) -> Self {
        Self { file: file.to_owned(), line, message: message.to_string(), fatal: true }
    }

    pub fn as_warning(self) -> Self {
        Self { fatal: false, ..self }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        write!(
            f,
            "{}{line}: {}{}",
            self.file,
            if self.fatal { "" } else { "warning: " },
            self.message
        )
    }
}
