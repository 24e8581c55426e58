//! Reading logs: the flags, the progress bar and the complaints that such commands share.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::bail;
use ctxlint::analysis::Analysis;
use ctxlint::catalog::{Catalog, Price};
use ctxlint::config::Config;
use ctxlint::input::{self, Problem};
use ctxlint::lineage::Pairing;
use ctxlint::model::Time;
use ctxlint::rules::{Demands, Judge};
use ctxlint::traffic::{ReadOptions, Traffic};
use ctxlint::words::plural;
use indicatif::{ProgressBar, ProgressStyle};

use super::report::ConfigArgs;
use super::{Status, complain};

/// A run that ends sooner shows no progress bar.
const PATIENCE: Duration = Duration::from_millis(500);
const MOST_COMPLAINTS: usize = 20;
const DAY_MILLIS: i64 = 86_400_000;

#[derive(clap::Args)]
pub struct LogArgs {
    /// Log files, folders to search, or - for standard input
    #[arg(required = true, value_name = "LOG")]
    paths: Vec<PathBuf>,
    /// Take each call as continuing the one before it in its file
    #[arg(long)]
    consecutive: bool,
    /// Leave out calls before this UTC date or time
    #[arg(long, value_name = "WHEN", value_parser = start_of)]
    since: Option<Time>,
    /// Leave out calls after this UTC date, or from this time on
    #[arg(long, value_name = "WHEN", value_parser = end_of)]
    until: Option<Time>,
    #[command(flatten)]
    setup: SetupArgs,
}

#[derive(clap::Args)]
pub struct SetupArgs {
    /// Dollars per million input and output tokens, for models with no known price
    #[arg(long, value_name = "IN,OUT")]
    price: Option<Price>,
    #[command(flatten)]
    config: ConfigArgs,
}

pub struct Logs {
    pub analysis: Analysis,
    pub config: Config,
    pub catalog: Catalog,
    demands: Demands,
    /// Paths that could not be walked.
    missing: Vec<Problem>,
}

fn start_of(text: &str) -> Result<Time, &'static str> {
    Time::parse(text).ok_or("expected a date or a time, such as 2026-12-14 or 2026-12-14T09:00Z")
}

fn end_of(text: &str) -> Result<Time, &'static str> {
    let start = start_of(text)?;
    let whole_day = text.len() <= "2026-12-14".len() && text.contains('-');
    Ok(Time::from_millis(start.millis() + if whole_day { DAY_MILLIS } else { 0 }).unwrap_or(start))
}

impl LogArgs {
    pub fn load(&self) -> anyhow::Result<Logs> {
        let pairing = if self.consecutive { Pairing::Consecutive } else { Pairing::ByContent };
        let options =
            ReadOptions { since: self.since, until: self.until, ..ReadOptions::default() };
        self.setup.load(&self.paths, options, pairing, |traffic| {
            match (traffic.calls.is_empty(), self.since.or(self.until)) {
                (false, _) => Ok(()),
                (true, Some(_)) => bail!("no model call found in that period"),
                (true, None) => bail!("no model call found"),
            }
        })
    }
}

impl SetupArgs {
    /// Reads the logs, lets `select` narrow or refuse them, and analyses what is left.
    pub fn load(
        &self,
        paths: &[PathBuf],
        options: ReadOptions,
        pairing: Pairing,
        select: impl FnOnce(&mut Traffic) -> anyhow::Result<()>,
    ) -> anyhow::Result<Logs> {
        // Left to start by itself, the pool would panic where the system has no threads to give.
        if let Err(error) = rayon::ThreadPoolBuilder::new().build_global() {
            bail!("cannot start threads: {error}; RAYON_NUM_THREADS=1 asks for fewer");
        }
        let config = self.config.load()?;
        let (sources, missing) = input::walk(paths);
        // On stderr, and only if that is a terminal.
        let bar = ProgressBar::new(sources.iter().map(|source| source.bytes).sum());
        // A pipe has no size to draw a bar against.
        let drawn = if bar.length() > Some(0) { "{bar:40} " } else { "" };
        bar.set_style(ProgressStyle::with_template(&format!(
            "reading {drawn}{{bytes}} at {{bytes_per_sec}}"
        ))?);
        let (started, unshown) = (Instant::now(), ProgressBar::hidden());
        let progress = |bytes| {
            unshown.inc(bytes);
            if started.elapsed() > PATIENCE {
                bar.set_position(unshown.position());
            }
        };
        let mut traffic = Traffic::read(sources, &ReadOptions { progress: &progress, ..options });
        bar.finish_and_clear();
        if let Err(error) = select(&mut traffic) {
            report(&[missing, traffic.problems()].concat());
            return Err(error);
        }
        let catalog = Catalog::new(config.overrides(self.price));
        let demands =
            Demands { must_keep: config.must_keep.clone(), token_budget: config.token_budget };
        Ok(Logs {
            analysis: Analysis::new(traffic, &catalog, pairing),
            config,
            catalog,
            demands,
            missing,
        })
    }
}

impl Logs {
    pub fn judge(&self) -> Judge<'_> {
        Judge::new(&self.analysis, &self.demands)
    }

    pub fn problems(&self) -> Vec<Problem> {
        [&self.missing[..], &self.analysis.traffic.problems()].concat()
    }

    /// Tells what was wrong with the input. Call it last, as text is read again until the end.
    pub fn finish(self, status: Status) -> Status {
        let status = status.max(report(&self.problems()));
        // The process is about to end, and freeing a million calls one by one would only delay that.
        std::mem::forget(self);
        status
    }
}

fn report(problems: &[Problem]) -> Status {
    problems.iter().take(MOST_COMPLAINTS).for_each(|problem| complain(&problem.to_string()));
    if problems.len() > MOST_COMPLAINTS {
        complain(&format!(
            "and {}",
            plural((problems.len() - MOST_COMPLAINTS) as u64, "more problem")
        ));
    }
    if problems.iter().any(|problem| problem.fatal) { Status::BadInput } else { Status::Clean }
}
