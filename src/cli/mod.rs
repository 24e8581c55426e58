//! The command line: it parses the arguments, calls the library and prints the report.

mod calls;
mod check;
mod compare;
mod cost;
mod diff;
mod findings;
mod lint;
mod logs;
mod output;
mod plan;
mod record;
mod save;
mod scenarios;
mod setup;
mod signals;
mod values;

use std::process::ExitCode;

use anyhow::bail;
use clap::{CommandFactory, Parser, Subcommand};
use ctxlint::{Format, Status};
use output::{complain, finish, list_problems, print};

/// Finds where an LLM agent's prompt cache broke, why, and what it cost.
#[derive(Parser)]
#[command(
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  ctxlint check calls.jsonl         Find the cache breaks in a log
  ctxlint cost ~/.claude/projects   See what Claude Code cost, and what would cost less
  ctxlint record -- pytest          Run your tests, and write their model calls to calls.jsonl
  ctxlint lint .                    Find clocks and ids in the prompts of this project

The exit status is 0 if all is well, 1 if there are findings, and 2 for bad usage or input."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Find where the cache broke in recorded calls, why, and how to fix it
    Check(check::CheckArgs),
    /// Show what the calls cost, where the money went, and which changes would save some
    Cost(cost::CostArgs),
    /// List every call with its tokens, its cache hits and the reason for any miss
    Calls(calls::CallsArgs),
    /// Show how two requests differ, as the cache sees them
    Diff(diff::DiffArgs),
    /// Run a program and write its model calls to a log, or answer them from an earlier log
    Record(record::RecordArgs),
    /// Say whether a change makes a run cost more, and why
    Compare(compare::CompareArgs),
    /// Estimate the cost of an agent loop that is not built yet
    Plan(plan::PlanArgs),
    /// Find what would break the cache in prompts, templates, source code and memory folders
    Lint(lint::LintArgs),
    /// Explain a rule, or list all rules
    #[command(after_help = "\
Examples:
  ctxlint explain                       List the rules
  ctxlint explain timestamp-in-prefix   Show what the rule finds, and a request before and after its fix")]
    Explain {
        /// The name of a rule, as a finding shows it in brackets
        rule: Option<String>,
    },
    /// Print a completion script for a shell
    #[command(after_help = "\
Example:
  eval \"$(ctxlint completions bash)\"")]
    Completions {
        /// The shell that will load the script
        shell: clap_complete::Shell,
    },
}

pub fn run() -> ExitCode {
    signals::survive_file_limit();
    let status = dispatch().unwrap_or_else(|error| {
        list_problems(error.downcast_ref().map_or(&[], ctxlint::Error::problems));
        complain(&format!("error: {error:#}"));
        Status::BadInput
    });
    ExitCode::from(status as u8)
}

fn dispatch() -> anyhow::Result<Status> {
    let command = match Cli::try_parse() {
        Ok(cli) => cli.command,
        Err(misuse) if misuse.use_stderr() => misuse.exit(),
        // clap would print the help or the version itself, but it ignores a failed write.
        Err(help) => {
            return print(|out| write!(out, "{}", help.render().ansi())).map(|()| Status::Clean);
        }
    };
    // If the pool started by itself, it would panic when the system has no threads to give.
    let pool = rayon::ThreadPoolBuilder::new();
    let started = match command {
        // The main thread of `record` waits for the program.
        Command::Record(_) => pool.build_global(),
        // A main thread that helps to read the log can reuse the memory that reading frees.
        _ => pool.use_current_thread().build_global(),
    };
    if let Err(error) = started {
        bail!("cannot start threads: {error}; RAYON_NUM_THREADS=1 asks for fewer");
    }
    match command {
        Command::Check(args) => check::run(args),
        Command::Cost(args) => cost::run(args),
        Command::Calls(args) => calls::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Record(args) => record::run(args),
        Command::Compare(args) => compare::run(args),
        Command::Plan(args) => plan::run(args),
        Command::Lint(args) => lint::run(args),
        Command::Explain { rule } => finish(ctxlint::explain(rule.as_deref())?, Format::Text),
        Command::Completions { shell } => print_completions(shell),
    }
}

fn print_completions(shell: clap_complete::Shell) -> anyhow::Result<Status> {
    // The generator panics if a write fails, as it does on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "ctxlint", &mut script);
    print(|out| out.write_all(&script))?;
    Ok(Status::Clean)
}
