//! What `check` and `lint` do with their findings.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::Context;
use clap::ValueEnum;
use ctxlint::config::Config;
use ctxlint::gate::{Baseline, Dollars, FailOn, Policy, Share, Verdict, save};
use ctxlint::model::Report;
use ctxlint::output::findings::{self, Format};
use ctxlint::words::plural;

use super::{Status, complain, print};

#[derive(clap::Args)]
pub struct ConfigArgs {
    /// Read this file, not the nearest ctxlint.toml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct ReportArgs {
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Also write a report: FILE.sarif, FILE.xml (JUnit), FILE.json, FILE.txt, or FORMAT=FILE
    #[arg(long = "report", value_name = "FILE")]
    reports: Vec<ReportFile>,
    /// The least severe finding that makes the exit status 1 [default: error]
    #[arg(long, value_enum, value_name = "LEVEL")]
    fail_on: Option<FailOn>,
    /// Let the findings in this file pass
    #[arg(long, value_name = "FILE", conflicts_with = "write_baseline")]
    baseline: Option<PathBuf>,
    /// Save today's findings for --baseline
    #[arg(long, value_name = "FILE")]
    write_baseline: Option<PathBuf>,
    /// Quote no prompt text
    #[arg(long)]
    no_text: bool,
}

/// With the gates that only logs can be held to.
#[derive(clap::Args)]
pub struct LogReportArgs {
    #[command(flatten)]
    report: ReportArgs,
    /// Fail if a smaller share of prompt tokens was read from the cache: 0.8 or 80%
    #[arg(long, value_name = "SHARE")]
    min_hit_rate: Option<Share>,
    /// Fail if cache misses cost more than this
    #[arg(long, value_name = "DOLLARS")]
    max_lost_usd: Option<Dollars>,
}

#[derive(Clone)]
struct ReportFile {
    format: Format,
    path: PathBuf,
}

impl ConfigArgs {
    pub fn load(&self) -> anyhow::Result<Config> {
        Ok(Config::load(self.config.as_deref())?)
    }
}

impl LogReportArgs {
    pub(super) fn finish(&self, report: Report, config: &Config) -> anyhow::Result<Status> {
        let mut config = config.clone();
        config.policy.min_hit_rate = self.min_hit_rate.or(config.policy.min_hit_rate);
        config.policy.max_lost_usd = self.max_lost_usd.or(config.policy.max_lost_usd);
        self.report.finish(report, &config)
    }
}

impl ReportArgs {
    /// Judges the report, prints it and writes the files that were asked for.
    pub(super) fn finish(&self, report: Report, config: &Config) -> anyhow::Result<Status> {
        let policy = Policy {
            fail_on: self.fail_on.unwrap_or(config.policy.fail_on),
            no_text: self.no_text || config.policy.no_text,
            ..config.policy.clone()
        };
        let mut verdict = Verdict::new(report, &policy);
        if let Some(baseline) = self.baseline(&verdict.report, config)? {
            verdict.accept(&baseline);
        }
        print(|out| findings::write(out, &verdict, self.format))?;
        for file in &self.reports {
            file.write(&verdict)?;
        }
        Ok(if verdict.passed() { Status::Clean } else { Status::Findings })
    }

    fn baseline(&self, report: &Report, config: &Config) -> anyhow::Result<Option<Baseline>> {
        let Some(path) = &self.write_baseline else {
            let path = self.baseline.as_deref().or(config.baseline.as_deref());
            return path.map(Baseline::read).transpose().context("cannot read the baseline");
        };
        if !report.summary.is_whole() {
            complain(&format!("{}: not written, since the input was not all read", path.display()));
            return Ok(None);
        }
        let baseline = Baseline::write(path, &report.summary, &report.findings)?;
        let saved = plural(report.findings.len() as u64, "finding");
        complain(&format!("{}: saved {saved}", path.display()));
        Ok(Some(baseline))
    }
}

impl ReportFile {
    fn write(&self, verdict: &Verdict) -> anyhow::Result<()> {
        let mut styled = Vec::new();
        findings::write(&mut styled, verdict, self.format)?;
        save(&self.path, &anstream::adapter::strip_bytes(&styled).into_vec())
    }
}

impl FromStr for ReportFile {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if let Some((name, path)) = text.split_once('=')
            && let Ok(format) = Format::from_str(name, true)
        {
            return Ok(Self { format, path: path.into() });
        }
        let format = match Path::new(text).extension().and_then(|ending| ending.to_str()) {
            _ if text.ends_with(".sarif.json") => Format::Sarif,
            Some("sarif") => Format::Sarif,
            Some("xml") => Format::Junit,
            Some("json") => Format::Json,
            Some("txt") => Format::Text,
            _ => return Err("end the name in .sarif, .xml, .json or .txt, or write FORMAT=FILE"),
        };
        Ok(Self { format, path: text.into() })
    }
}
