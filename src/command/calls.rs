//! `calls`.

use std::io::{self, Write};

use serde::{Serialize, Serializer};

use super::logs::AnalysedLogs;
use super::{Error, Logs};
use crate::check::calls::Row;
use crate::check::{Checker, RuleOptions};
use crate::config::Config;
use crate::ingest::Notice;
use crate::model::CallId;
use crate::report::{self, Format, Report, redact};

/// One row for each call. Rows are made while they are written, so a large log needs no more memory.
pub struct CallsReport {
    logs: AnalysedLogs,
    rule_options: RuleOptions,
}

/// Lists every call with its tokens, its cache hits and the rules that apply to it.
///
/// ```
/// use ctxlint::{Config, Logs};
///
/// let report = ctxlint::calls(Logs::from_paths(["fixtures/examples/tools.jsonl"]), &Config::default())?;
/// let rows = serde_json::to_value(&report)?;
/// assert_eq!(rows[3]["causes"][0]["rule"], "tools-changed");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn calls(logs: Logs, config: &Config) -> Result<CallsReport, Error> {
    Ok(CallsReport {
        logs: logs.analyse_with_ids(config)?,
        rule_options: config.rule_options.clone(),
    })
}

impl CallsReport {
    fn checker(&self) -> Checker<'_> {
        crate::check::with_tested_fixes(Checker::new(&self.logs.analysis, &self.rule_options))
    }
}

impl Report for CallsReport {
    const FORMATS: &[Format] = report::calls::FORMATS;

    fn write(&self, out: &mut dyn Write, format: Format) -> io::Result<()> {
        report::calls::write(out, &self.checker(), format)
    }

    fn problems(&self) -> Vec<Notice> {
        self.logs.notices()
    }
}

impl Serialize for CallsReport {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let checker = self.checker();
        let calls = CallId::all(self.logs.analysis.log.calls.len());
        redact::serialize(&Vec::from_iter(calls.map(|call| Row::new(&checker, call))), serializer)
    }
}
