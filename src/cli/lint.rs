//! `ctxlint lint`.

use std::path::PathBuf;

use ctxlint::lint;

use super::report::ReportArgs;
use super::setup::ConfigArgs;
use super::{Status, complain};

#[derive(clap::Args)]
pub struct Args {
    /// Files, or folders to search; ignore files apply inside folders
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Take the files that match as system prompts, whatever they look like
    #[arg(long = "prompt", value_name = "GLOB")]
    prompts: Vec<String>,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    config: ConfigArgs,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let mut config = args.config.load()?;
    config.lint.prompts.extend(args.prompts);
    let linted = lint::run(&args.paths, &config.lint)?;
    linted.problems.iter().for_each(|problem| complain(problem));
    let inputs = [args.paths, linted.prompt_files].concat();
    let status = args.report.finish(linted.report, &config, &inputs)?;
    Ok(if linted.problems.is_empty() { status } else { Status::BadInput })
}
