//! Finds what would break the cache in prompts, source code and memory folders, without a log.

mod files;
mod memory;
mod names;
mod settings;
mod sighting;
mod trace;
mod volatile;

use std::path::Path;

pub use settings::Settings;
pub use trace::trace;

use crate::model::{Finding, Rule};
use files::Content;

/// The rules that only `lint` has.
pub static RULES: &[&Rule] = &[
    &volatile::VARIABLE_IN_PREFIX,
    &volatile::UNORDERED_IN_PREFIX,
    &memory::MEMORY_INDEX_TOO_LONG,
    &memory::MEMORY_ENTRY_INLINED,
    &memory::MEMORY_LINK_BROKEN,
    &memory::MEMORY_FILE_UNINDEXED,
    &memory::MEMORY_HOLDS_TASK_STATE,
];

/// A regular expression that is compiled on first use, since a small run needs few of them.
macro_rules! pattern {
    ($source:expr) => {
        std::sync::LazyLock::new(|| regex::Regex::new($source).expect("a valid pattern"))
    };
}
use pattern;

/// What came of one file, or of many.
#[derive(Default)]
struct Outcome {
    findings: Vec<Finding>,
    prompt_files: u64,
    /// Each with the tokens of it that get loaded.
    memory_indexes: Vec<(String, u64)>,
    caveats: Vec<String>,
    problems: Vec<String>,
}

impl Outcome {
    fn of_prompt(findings: Vec<Finding>) -> Self {
        Self { findings, prompt_files: 1, ..Self::default() }
    }

    /// A file that cannot be read is a problem, and has no text.
    fn read(&mut self, path: &Path) -> Content {
        files::read(path).unwrap_or_else(|error| {
            self.problems.push(format!("{}: {error}", files::name(path)));
            Content::Binary
        })
    }
}
