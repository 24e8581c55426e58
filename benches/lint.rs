//! Times `ctxlint lint` on a commit of twenty files and on a repository of 10,000.

#![allow(clippy::print_stdout)]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, io};

/// For each language: its extension, how a file starts, an ordinary function, and one that builds a
/// system prompt. `N` stands for a number.
const LANGUAGES: [[&str; 4]; 4] = [
    [
        "py",
        "import time\n\n",
        "def total_N(orders, rate):\n    \"\"\"Adds up the open orders.\"\"\"\n    amounts = [o.amount \
         * rate for o in orders if o.is_open]\n    log.info(f\"{len(amounts)} at {time.time()}\")\n    \
         return {\"sum\": sum(amounts), \"batch\": N}\n\n\n",
        "def system_prompt():\n    return f\"You are a billing assistant. It is {time.time()}.\"\n",
    ],
    [
        "ts",
        "import { log } from \"./log\";\n\n",
        "/** Adds up the open orders. */\nexport function totalN(orders: Order[], rate: number) {\n  \
         const amounts = orders.filter((o) => o.isOpen).map((o) => o.amount * rate);\n  \
         log.info(`${amounts.length} at ${Date.now()}`);\n  return { amounts, batch: N };\n}\n\n",
        "export const systemPrompt = () => `You are a billing assistant. It is ${Date.now()}.`;\n",
    ],
    [
        "go",
        "package billing\n\n",
        "// TotalN adds up the open orders.\nfunc TotalN(orders []Order, rate int) (sum int) {\n\tfor _, \
         o := range orders {\n\t\tsum += o.Amount * rate\n\t}\n\tlog.Printf(\"%d at %v\", sum, \
         time.Now())\n\treturn sum\n}\n\n",
        "func systemPrompt() string {\n\treturn \"You are a billing assistant. \" + time.Now().String()\n}\n",
    ],
    [
        "rs",
        "use crate::Order;\n\n",
        "/// Adds up the open orders.\npub fn total_N(orders: &[Order], rate: u64) -> u64 {\n    let sum \
         = orders.iter().filter(|o| o.is_open).map(|o| o.amount * rate).sum();\n    info!(\"{sum} at \
         {}\", Utc::now());\n    sum\n}\n\n",
        "fn system_prompt() -> String {\n    format!(\"You are a billing assistant. {}\", Utc::now())\n}\n",
    ],
];
const FILE_BYTES: usize = 8000;

fn main() -> io::Result<()> {
    let folder = tempfile::tempdir()?;
    let commit = generate(&folder.path().join("commit"), 20, 1)?;
    report("20 files, each with a prompt", &commit, 20, 30)?;
    for (name, one_in, runs) in [("a tenth", 10, 5), ("all", 1, 1)] {
        let repository = folder.path().join(format!("one-in-{one_in}"));
        generate(&repository, 10_000, one_in)?;
        report(
            &format!("10,000 files, {name} with a prompt"),
            &[repository],
            10_000 / one_in,
            runs,
        )?;
    }
    Ok(())
}

/// Source files in four languages and Markdown, in equal shares.
fn generate(root: &Path, count: usize, prompt_in: usize) -> io::Result<Vec<PathBuf>> {
    let write = |index: usize| {
        let has_prompt = (index / 5).is_multiple_of(prompt_in);
        let prose = ["md", "", "Orders of batch N are billed when the month ends.\n", ""];
        let [extension, start, filler, prompt] = *LANGUAGES.get(index % 5).unwrap_or(&prose);
        let mut text = start.to_owned();
        if has_prompt {
            text += if prompt.is_empty() {
                "You are a billing assistant. It is {{ now }}.\n"
            } else {
                prompt
            };
        }
        while text.len() < FILE_BYTES {
            text += &filler.replace("N(", &format!("{}(", text.len()));
        }
        let folder = root.join(format!("part{}", index / 100));
        fs::create_dir_all(&folder)?;
        let path = folder.join(format!("file{index}.{extension}"));
        fs::write(&path, text).map(|()| path)
    };
    (0..count).map(write).collect()
}

fn report(name: &str, paths: &[PathBuf], planted: usize, runs: usize) -> io::Result<()> {
    let mut times: Vec<Duration> = Vec::new();
    for _ in 0..runs {
        let start = Instant::now();
        let output =
            Command::new(env!("CARGO_BIN_EXE_ctxlint")).arg("lint").args(paths).output()?;
        times.push(start.elapsed());
        let found = String::from_utf8_lossy(&output.stdout).matches("error[timestamp").count();
        assert_eq!(found, planted, "every planted clock is found once");
    }
    times.sort();
    println!("{name}: {} ms (median of {runs})", times[runs / 2].as_millis());
    Ok(())
}
