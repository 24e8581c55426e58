//! `check` and `lint`, which both report findings.

use std::io::{self, Write};
use std::path::PathBuf;

use serde::{Serialize, Serializer};

use super::Error;
use super::logs::{AnalysedLogs, Logs};
use crate::check::Checker;
use crate::config::{Config, read_text};
use crate::ingest::{Notice, NoticeKind, NoticeLevel};
use crate::model::{FindingList, Summary};
use crate::report::gate::{Baseline, Verdict};
use crate::report::{Format, Report, Status, findings, redact};

/// What [`check`] or [`lint`] found, with the configured exceptions, baseline and gates applied.
pub struct FindingsReport {
    verdict: Verdict,
    problems: Vec<Notice>,
    prompt_files: Vec<PathBuf>,
}

/// Finds where the cache broke in recorded calls, why, and what it cost.
///
/// ```
/// use ctxlint::{Config, Logs, Report, Status};
///
/// let mut config = Config::default();
/// config.policy.min_hit_rate = Some("50%".parse()?);
/// let report = ctxlint::check(Logs::from_paths(["fixtures/examples/healthy.jsonl"]), &config)?;
/// assert_eq!(report.status(), Status::Clean);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn check(logs: Logs, config: &Config) -> Result<FindingsReport, Error> {
    let mut logs = logs.analyse(config)?;
    let (mut found, problems) = findings_in(&logs, config)?;
    if let Summary::Logs(summary) = &mut found.summary
        && config.policy.has_limits()
    {
        summary.simulated =
            crate::check::simulate_caching(&mut logs.analysis, &logs.catalog, &config.rule_options);
    }
    logs.discard();
    FindingsReport::new(found, problems, config)
}

/// The findings in logs, and the warnings and errors from reading them.
pub(super) fn findings_in(
    logs: &AnalysedLogs,
    config: &Config,
) -> Result<(FindingList, Vec<Notice>), Error> {
    let mut found = crate::check::report(&Checker::new(&logs.analysis, &config.rule_options));
    if let Some(folder) = &config.source {
        crate::lint::locate_sources(folder, &mut found.findings, &config.lint, &config.catalog())
            .map_err(|cause| Error::new(format!("cannot search {}: {cause}", folder.display())))?;
    }
    let problems = logs.report_notices(&mut found.caveats);
    if let Summary::Logs(summary) = &mut found.summary {
        summary.bad_inputs =
            problems.iter().filter(|problem| problem.level() == NoticeLevel::Error).count() as u64;
    }
    Ok((found, problems))
}

/// Finds what would break the cache in prompts, templates, source code and memory folders.
///
/// ```
/// use ctxlint::{Config, Report, Status};
///
/// let report = ctxlint::lint(&["fixtures/gate/desk.py".into()], &Config::default())?;
/// assert_eq!(report.status(), Status::Findings);
/// # Ok::<(), ctxlint::Error>(())
/// ```
pub fn lint(paths: &[PathBuf], config: &Config) -> Result<FindingsReport, Error> {
    let linted = crate::lint::run(paths, &config.lint, &config.catalog()).map_err(Error::new)?;
    let problem = |found: &crate::lint::FileProblem| {
        Notice::new(NoticeKind::Unreadable, &found.file, found.line, &found.cause)
    };
    let problems = redact::problems(linted.problems.iter().map(problem).collect());
    let report = FindingsReport::new(linted.report, problems, config)?;
    Ok(FindingsReport { prompt_files: linted.prompt_files, ..report })
}

impl FindingsReport {
    fn new(found: FindingList, problems: Vec<Notice>, config: &Config) -> Result<Self, Error> {
        let mut verdict = Verdict::new(found, &config.policy);
        if let Some(baseline) = configured_baseline(config)? {
            verdict.accept(&baseline);
        }
        Ok(Self { verdict, problems, prompt_files: Vec::new() })
    }

    /// Accepts every finding, and returns the text of a baseline that accepts them in later runs.
    ///
    /// `check` and `lint` can share a baseline file. If `path` holds one already, the other
    /// command's part is kept. It is an error if `path` holds anything else. Nothing is written.
    pub fn accept_into_baseline(&mut self, path: &std::path::Path) -> Result<String, Error> {
        let mut baseline = match path.metadata() {
            Ok(file) if file.len() > 0 => read_baseline(path)
                .map_err(|cause| Error::new(format!("will not overwrite: {cause}")))?,
            _ => Baseline::default(),
        };
        baseline.renew(&self.verdict.report);
        self.verdict.accept(&baseline);
        Ok(serde_json::to_string_pretty(&baseline).map_err(Error::new)? + "\n")
    }

    /// How many findings there are, not counting those that are allowed or in the baseline.
    pub fn finding_count(&self) -> usize {
        self.verdict.report.findings.len()
    }

    /// The files in which [`lint`] found a prompt, a request body or a memory index.
    pub fn prompt_files(&self) -> &[PathBuf] {
        &self.prompt_files
    }
}

pub(super) fn configured_baseline(config: &Config) -> Result<Option<Baseline>, Error> {
    let baseline = config.baseline.as_deref().map(read_baseline).transpose();
    baseline.map_err(|cause| Error::new(format!("cannot read the baseline: {cause}")))
}

fn read_baseline(path: &std::path::Path) -> Result<Baseline, String> {
    let text = read_text(path).map_err(|error| error.to_string())?;
    Baseline::parse(&text).map_err(|cause| format!("{}: {cause}", path.display()))
}

impl Report for FindingsReport {
    const FORMATS: &[Format] = findings::FORMATS;

    fn write(&self, out: &mut dyn Write, format: Format) -> io::Result<()> {
        findings::write(out, &self.verdict, format)
    }

    fn problems(&self) -> Vec<Notice> {
        self.problems.clone()
    }

    fn status(&self) -> Status {
        Status::new(self.verdict.passed(), &self.problems)
    }
}

impl Serialize for FindingsReport {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        redact::serialize(&findings::document(&self.verdict), serializer)
    }
}
