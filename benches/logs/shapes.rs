//! The logs that are timed.

use std::io;
use std::path::Path;

use crate::containers::{bodies_in_strings, file_per_call, har, lines};
use crate::traffic::{Exchange, Plan, Traffic};

pub struct Shape {
    pub file: &'static str,
    pub write: fn(&Path, f64) -> io::Result<()>,
}

impl Shape {
    pub fn name(&self) -> &str {
        self.file.split('.').next().unwrap_or_default()
    }
}

const AGENTS: Plan = Plan {
    at_once: 8,
    turns: 60,
    tools: 24,
    system_bytes: 14_000,
    opening_bytes: 600,
    result_bytes: 4000,
    image_bytes: 0,
    busted: false,
    alike: false,
};
const TINY: Plan = Plan { turns: 1, tools: 0, system_bytes: 40, opening_bytes: 40, ..AGENTS };
const SHORT: Plan = Plan { turns: 5, result_bytes: 200, ..TINY };

fn calls(plan: Plan, count: u32, scale: f64) -> impl Iterator<Item = Exchange> {
    Traffic::new(plan).take((f64::from(count) * scale) as usize)
}

pub const SHAPES: [Shape; 15] = [
    Shape {
        file: "small.jsonl",
        write: |path, _| lines(path, calls(Plan { busted: true, at_once: 1, ..AGENTS }, 6, 1.0)),
    },
    Shape { file: "agents.jsonl", write: |path, x| lines(path, calls(AGENTS, 3000, x)) },
    Shape {
        file: "crowd.jsonl",
        write: |path, x| lines(path, calls(Plan { at_once: 500, ..AGENTS }, 7000, x)),
    },
    Shape {
        file: "busted.jsonl",
        write: |path, x| lines(path, calls(Plan { busted: true, ..AGENTS }, 3000, x)),
    },
    Shape {
        file: "one-shot.jsonl",
        write: |path, x| {
            lines(path, calls(Plan { turns: 1, opening_bytes: 30_000, ..AGENTS }, 7000, x))
        },
    },
    Shape { file: "tiny.jsonl", write: |path, x| lines(path, calls(TINY, 1_000_000, x)) },
    Shape {
        file: "alike.jsonl",
        write: |path, x| {
            lines(path, calls(Plan { at_once: 5000, alike: true, ..SHORT }, 200_000, x))
        },
    },
    // The log grows with the square of the calls.
    Shape {
        file: "long.jsonl",
        write: |path, x| {
            lines(
                path,
                calls(
                    Plan { at_once: 1, turns: usize::MAX, result_bytes: 20, ..TINY },
                    5000,
                    x.sqrt(),
                ),
            )
        },
    },
    Shape {
        file: "images.jsonl",
        write: |path, x| {
            lines(path, calls(Plan { at_once: 1, image_bytes: 50_000_000, ..SHORT }, 10, x))
        },
    },
    Shape { file: "files", write: |path, x| file_per_call(path, calls(SHORT, 50_000, x)) },
    Shape { file: "gzip.jsonl.gz", write: |path, x| lines(path, calls(AGENTS, 3000, x)) },
    Shape { file: "zstd.jsonl.zst", write: |path, x| lines(path, calls(AGENTS, 3000, x)) },
    Shape { file: "stdin.jsonl", write: |path, x| lines(path, calls(AGENTS, 3000, x)) },
    Shape {
        file: "strings.jsonl",
        write: |path, x| bodies_in_strings(path, calls(AGENTS, 3000, x)),
    },
    Shape { file: "har.har", write: |path, x| har(path, calls(AGENTS, 3000, x)) },
];
