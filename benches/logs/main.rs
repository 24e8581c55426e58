//! Times the binary on generated logs, beside a Python loop that only parses them with orjson.
//!
//! `cargo bench --bench logs -- [SHAPE...] [--scale FACTOR] [--formats] [--keep DIR]`
//!
//! Needs GNU `time`, and `python3` with `orjson`.

#![allow(clippy::print_stdout)]

mod containers;
mod shapes;
mod traffic;

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use shapes::{SHAPES, Shape};

const ROUNDS: usize = 3;
const PARSE_ONLY: &str = "
import gzip, orjson, pathlib, sys
top = pathlib.Path(sys.argv[1])
for path in top.iterdir() if top.is_dir() else [top]:
    for line in gzip.open(path) if path.suffix == '.gz' else open(path, 'rb', 1 << 20):
        orjson.loads(line)
";
const FORMATS: [(&str, &[&str]); 3] = [
    ("check", &["text", "json", "sarif", "github", "junit"]),
    ("cost", &["text", "json", "markdown", "csv", "html"]),
    ("calls", &["text", "jsonl", "csv"]),
];

#[derive(Parser)]
struct Args {
    /// All, if none is named
    shapes: Vec<String>,
    /// Multiplies every log's size
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// Time every output format
    #[arg(long)]
    formats: bool,
    /// Keep the logs in this folder, and use those that are already there
    #[arg(long)]
    keep: Option<PathBuf>,
    /// Passed by cargo
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let args = Args::parse();
    println!(
        "| Log | MB | orjson, s | Command | Seconds | Times as fast | MiB |\n|---|--:|--:|---|--:|--:|--:|"
    );
    for shape in SHAPES.iter().filter(|shape| {
        args.shapes.is_empty() || args.shapes.iter().any(|name| name == shape.name())
    }) {
        let scratch = tempfile::tempdir()?;
        let path = args.keep.as_deref().unwrap_or(scratch.path()).join(shape.file);
        if !path.exists() {
            (shape.write)(&path, args.scale)?;
        }
        race(shape, &path, args.formats)?;
    }
    Ok(())
}

fn race(shape: &Shape, path: &Path, all_formats: bool) -> Result<()> {
    let parses = path.extension() != Some(OsStr::new("zst"));
    let baseline = parses
        .then(|| best(&["python3", "-c", PARSE_ONLY], path, false))
        .transpose()?
        .map(|(seconds, _)| seconds);
    let files = fs::read_dir(path).map_or_else(
        |_| vec![path.to_owned()],
        |all| all.flatten().map(|file| file.path()).collect(),
    );
    let bytes: u64 = files.iter().flat_map(fs::metadata).map(|file| file.len()).sum();
    let mut lead = format!(
        "{} | {} | {}",
        shape.name(),
        bytes / 1_000_000,
        baseline.map_or("-".into(), |s| format!("{s:.2}"))
    );
    for (command, formats) in &FORMATS[..if all_formats { 3 } else { 2 }] {
        for format in &formats[..if all_formats { formats.len() } else { 1 }] {
            let (seconds, mebibytes) = best(
                &[env!("CARGO_BIN_EXE_ctxlint"), command, "--format", format],
                path,
                shape.name() == "stdin",
            )?;
            let ratio =
                baseline.map_or("-".into(), |baseline| format!("{:.1}", baseline / seconds));
            let label =
                if all_formats { format!("{command} {format}") } else { command.to_string() };
            println!("| {lead} | {label} | {seconds:.3} | {ratio} | {mebibytes} |");
            lead = " | | ".into();
        }
    }
    Ok(())
}

/// The shortest wall time of a few runs, and that run's peak memory.
fn best(command: &[&str], log: &Path, through_stdin: bool) -> Result<(f64, u64)> {
    let run = || {
        let (argument, stdin) = if through_stdin {
            (Path::new("-"), File::open(log)?.into())
        } else {
            (log, Stdio::null())
        };
        let started = Instant::now();
        let output = Command::new("time")
            .args(["-f", "%M"])
            .args(command)
            .arg(argument)
            .stdin(stdin)
            .stdout(Stdio::null())
            .output();
        let (output, seconds) =
            (output.context("cannot run GNU time")?, started.elapsed().as_secs_f64());
        let said = String::from_utf8_lossy(&output.stderr);
        ensure!(
            matches!(output.status.code(), Some(0 | 1)) && !said.contains("Traceback"),
            "{} failed: {said}",
            command[0]
        );
        Ok((seconds, said.lines().last().unwrap_or_default().parse::<u64>()? / 1024))
    };
    let runs: Vec<_> = (0..ROUNDS).map(|_| run()).collect::<Result<_>>()?;
    runs.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).context("no run")
}
