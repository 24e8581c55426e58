//! `ctxlint check`.

use std::path::PathBuf;

use anyhow::Context;
use ctxlint::model::Summary;
use ctxlint::{check, lint};

use super::Status;
use super::logs::LogArgs;
use super::report::LogReportArgs;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    logs: LogArgs,
    /// Search this folder for the line of code that wrote the changed bytes
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
    #[command(flatten)]
    report: LogReportArgs,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let logs = args.logs.load()?;
    let mut report = check::report(&logs.judge());
    if let Some(folder) = args.source.as_ref().or(logs.config.source.as_ref()) {
        lint::trace(folder, &mut report.findings)
            .with_context(|| format!("cannot search {}", folder.display()))?;
    }
    if let Summary::Logs(summary) = &mut report.summary {
        summary.bad_inputs = logs.problems().iter().filter(|problem| problem.fatal).count() as u64;
    }
    let status = args.report.finish(report, &logs.config)?;
    Ok(logs.finish(status))
}
