//! `ctxlint completions`.

use clap::CommandFactory;

use super::{Cli, Status, print};

#[derive(clap::Args)]
pub struct Args {
    /// The shell that will load the script
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    // The generator panics if a write fails, as it does on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "ctxlint", &mut script);
    print(|out| out.write_all(&script))?;
    Ok(Status::Clean)
}
