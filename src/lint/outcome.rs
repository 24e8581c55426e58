//! What came of checking one file, or many.

use std::path::Path;

use super::files::{self, Content};
use crate::model::Finding;

#[derive(Default)]
pub struct Outcome {
    pub findings: Vec<Finding>,
    pub files: u64,
    pub has_prompt: bool,
    pub tests: u64,
    pub minified: u64,
    /// Files with a system prompt in a language that cannot be followed.
    pub other_code: u64,
    /// The files past a limit of size, each with that limit.
    pub oversized: Vec<String>,
    pub caveats: Vec<String>,
    pub problems: Vec<String>,
}

impl Outcome {
    pub fn of_prompt(findings: Vec<Finding>) -> Self {
        Self { findings, has_prompt: true, ..Self::default() }
    }

    pub fn oversized(name: &str, what: &str, limit: u64) -> Self {
        let refusal = format!("{name}: not checked: it has over {} MiB of {what}", limit >> 20);
        Self { oversized: vec![refusal], ..Self::default() }
    }

    pub fn add(&mut self, other: Self) {
        self.findings.extend(other.findings);
        self.files += other.files;
        self.has_prompt |= other.has_prompt;
        self.tests += other.tests;
        self.minified += other.minified;
        self.other_code += other.other_code;
        self.oversized.extend(other.oversized);
        self.caveats.extend(other.caveats);
        self.problems.extend(other.problems);
    }

    /// The file's text. Where it has none to give, other than for being binary, this says why.
    pub fn read(&mut self, path: &Path) -> Option<String> {
        let name = || files::name(path);
        match files::read(path) {
            Ok(Content::Text(text)) => return Some(text),
            Ok(Content::Binary) => {}
            Ok(Content::TooLarge) => self.add(Self::oversized(&name(), "text", files::MAX_BYTES)),
            Err(error) => self.problems.push(format!("{}: {error}", name())),
        }
        None
    }
}
