//! Findings that a team already has: each a rule, a place and a severity, and no prompt text.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use crate::config::read_text;
use crate::model::{Finding, Severity, Summary};

const VERSION: u64 = 1;

/// `check` and `lint` have a part each, so that they can share one file.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    version: u64,
    #[serde(default)]
    check: BTreeSet<Entry>,
    #[serde(default)]
    lint: BTreeSet<Entry>,
}

/// Read first, since another version may have any shape.
#[derive(Deserialize)]
struct Versioned {
    version: u64,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    rule: String,
    place: String,
    severity: Severity,
}

impl Entry {
    fn of(finding: &Finding) -> Self {
        let (rule, place) = (finding.rule.id.to_owned(), finding.place.clone());
        Self { rule, place, severity: finding.severity }
    }
}

impl Baseline {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let text = read_text(path)?;
        let damaged = || format!("{}: not a ctxlint baseline", path.display());
        let Versioned { version } = serde_json::from_str(&text).with_context(damaged)?;
        ensure!(
            version == VERSION,
            "{}: this baseline has version {version}, and this ctxlint reads version {VERSION}",
            path.display()
        );
        serde_json::from_str(&text).with_context(damaged)
    }

    /// Renews one command's part of the file. A file that holds anything else is left alone.
    pub fn write(path: &Path, summary: &Summary, findings: &[Finding]) -> anyhow::Result<Self> {
        let mut baseline = if path.metadata().is_ok_and(|file| file.len() > 0) {
            Self::read(path).context("will not overwrite")?
        } else {
            Self { version: VERSION, check: BTreeSet::new(), lint: BTreeSet::new() }
        };
        let entries = findings.iter().map(Entry::of).collect();
        match summary {
            Summary::Logs(_) => baseline.check = entries,
            Summary::Lint(_) => baseline.lint = entries,
        }
        super::save(path, (serde_json::to_string_pretty(&baseline)? + "\n").as_bytes())?;
        Ok(baseline)
    }

    /// A finding that has grown more severe is new: a date has become a clock, say.
    pub(super) fn knows(&self, summary: &Summary, finding: &Finding) -> bool {
        let at_its_worst = Entry { severity: Severity::Error, ..Entry::of(finding) };
        self.part(summary).range(Entry::of(finding)..=at_its_worst).next().is_some()
    }

    /// How many entries are not among `findings`.
    pub(super) fn gone(&self, summary: &Summary, findings: &[Finding]) -> u64 {
        let seen: BTreeSet<_> = findings.iter().map(|f| (f.rule.id, f.place.as_str())).collect();
        let entries = self.part(summary).iter();
        entries.filter(|entry| !seen.contains(&(&*entry.rule, &*entry.place))).count() as u64
    }

    fn part(&self, summary: &Summary) -> &BTreeSet<Entry> {
        match summary {
            Summary::Logs(_) => &self.check,
            Summary::Lint(_) => &self.lint,
        }
    }
}
