//! Which logs a command reads, and the reading and analysis that such commands share.

use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::Error;
use super::selection::{Condition, Selection};
use crate::analysis::Analysis;
use crate::analysis::lineage::Pairing;
use crate::catalog::Catalog;
use crate::config::Config;
use crate::ingest::{CallLog, Input, Notice, NoticeLevel, ReadOptions};
use crate::model::Time;
use crate::model::humanize::some_of;
use crate::report::redact;

/// The logs to read, and which of their calls to keep. All inputs form one body of traffic.
#[derive(Default)]
pub struct Logs {
    /// Files, folders to search, and streams.
    pub inputs: Vec<Input>,
    /// Keep only the calls that meet these conditions.
    pub conditions: Vec<Condition>,
    /// Treat each call as continuing the one before it in its file, whatever they contain.
    pub consecutive: bool,
    /// Leave out calls before this time.
    pub since: Option<Time>,
    /// Leave out calls from this time on.
    pub until: Option<Time>,
    /// Called from several threads while the logs are read.
    pub on_progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

/// How far the reading has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub bytes_read: u64,
    /// The size of all the files. A pipe has no size, and adds nothing.
    pub bytes_total: u64,
}

/// Logs that have been read and analysed.
pub(super) struct AnalysedLogs {
    pub analysis: Analysis,
    pub catalog: Catalog,
}

impl Logs {
    /// All the calls in these files and folders.
    pub fn from_paths(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        let inputs = paths.into_iter().map(|path| Input::Path(path.into())).collect();
        Self { inputs, ..Self::default() }
    }

    /// All the calls in a stream, which reports call `name`.
    ///
    /// ```
    /// use ctxlint::{Config, Logs, Report, Status};
    ///
    /// let log = r#"{"model": "gpt-4o", "messages": [{"role": "user", "content": "Hi"}]}"#;
    /// let report = ctxlint::check(Logs::from_reader("test", log.as_bytes()), &Config::default())?;
    /// assert_eq!(report.status(), Status::Clean);
    /// # Ok::<(), ctxlint::Error>(())
    /// ```
    pub fn from_reader(name: impl Into<String>, reader: impl Read + Send + 'static) -> Self {
        Self { inputs: vec![Input::reader(name, reader)], ..Self::default() }
    }

    /// Reads and analyses the logs. It is an error if they hold no model call.
    pub(super) fn analyse(self, config: &Config) -> Result<AnalysedLogs, Error> {
        self.analyse_after(config, CallLog::forget_response_ids)
    }

    /// Like [`Self::analyse`], for a report that shows the id of each response.
    pub(super) fn analyse_with_ids(self, config: &Config) -> Result<AnalysedLogs, Error> {
        self.analyse_after(config, |_| {})
    }

    fn analyse_after(
        mut self,
        config: &Config,
        prepare: fn(&mut CallLog),
    ) -> Result<AnalysedLogs, Error> {
        let pairing = if self.consecutive { Pairing::Consecutive } else { Pairing::ByContent };
        let period = if self.since.or(self.until).is_some() { " for that period" } else { "" };
        let conditions = std::mem::take(&mut self.conditions);
        let names = some_of(self.inputs.iter().take(3).map(Input::name), self.inputs.len());
        let selection = Selection(&conditions);
        let AnalysedLogs { analysis, catalog } =
            self.analyse_selection(config, pairing, |log| {
                if log.calls.is_empty() {
                    return Err(Error::new(format!("no model call found in {names}{period}")));
                }
                prepare(log);
                selection.keep_calls(log).map_err(Error::new)
            })?;
        let analysis = selection.keep_apps(analysis, &catalog, pairing)?;
        Ok(AnalysedLogs { analysis, catalog })
    }

    /// Reads the logs, lets `select` narrow or refuse the calls, and analyses those that are left.
    pub(super) fn analyse_selection(
        self,
        config: &Config,
        pairing: Pairing,
        select: impl FnOnce(&mut CallLog) -> Result<(), Error>,
    ) -> Result<AnalysedLogs, Error> {
        let so_far = AtomicU64::new(0);
        let on_progress = &self.on_progress;
        let progress = |bytes, bytes_total| {
            if let Some(on_progress) = on_progress {
                let bytes_read = so_far.fetch_add(bytes, Ordering::Relaxed) + bytes;
                on_progress(Progress { bytes_read, bytes_total });
            }
        };
        let options = ReadOptions {
            since: self.since,
            until: self.until,
            progress: &progress,
            ..ReadOptions::default()
        };
        let mut log = CallLog::read(self.inputs, &options);
        if let Err(error) = select(&mut log) {
            return Err(error.with_problems(log.notices()));
        }
        let catalog = config.catalog();
        let mut analysis = Analysis::new(log, &catalog, pairing);
        if config.policy.no_text {
            analysis.apps.hide_prompt_text();
        }
        Ok(AnalysedLogs { analysis, catalog })
    }
}

impl AnalysedLogs {
    /// What was skipped or not understood. Ask last, because explaining a change reads the files again.
    pub fn notices(&self) -> Vec<Notice> {
        redact::problems(self.analysis.log.notices())
    }

    /// Adds a sentence to a report's `caveats` for each notice that does not fail the run, and
    /// returns the warnings and errors, which also go to stderr.
    pub fn report_notices(&self, caveats: &mut Vec<String>) -> Vec<Notice> {
        /// A folder can have a warning for every file.
        const MOST_CAVEATS: usize = 10;

        let (notes, problems): (Vec<_>, Vec<_>) =
            self.notices().into_iter().partition(|notice| notice.level() == NoticeLevel::Note);
        let warnings = problems.iter().filter(|notice| notice.level() == NoticeLevel::Warning);
        caveats.extend(warnings.take(MOST_CAVEATS).chain(&notes).map(Notice::sentence));
        problems
    }

    /// Frees the calls on another thread, so that the report does not wait for millions of them.
    pub fn discard(self) {
        rayon::spawn(move || drop(self));
    }
}
