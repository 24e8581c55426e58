//! Finds what would break the cache in prompts, source code and memory folders, without a log.

mod code;
mod cues;
mod draft;
mod files;
mod guess;
mod memory;
mod names;
mod placeholder;
mod request;
mod role;
mod settings;
mod sighting;
mod template;
mod trace;
mod volatile;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

pub use settings::Settings;
pub use trace::trace;

use crate::model::{Finding, LintSummary, Report, Rule, Summary};
use crate::words::plural;
use code::Language;
use files::{Clues, Content};
use settings::Declared;
use sighting::Page;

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
        std::sync::LazyLock::new(|| Regex::new($source).expect("a valid pattern"))
    };
}
use pattern;

/// Room for following calls through deeply nested code. Each thread reserves this much.
const STACK_BYTES: usize = 32 << 20;

const BLIND_SPOTS: &str = "Lint reads one file at a time. It cannot see values from other files \
    under neutral names, tools or history that change at run time, or expiry: `ctxlint check` finds \
    those in a log.";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("bad glob for prompts: {0}")]
    Glob(#[from] globset::Error),
    #[error("cannot start threads: {0}; RAYON_NUM_THREADS=1 asks for fewer")]
    Threads(rayon::ThreadPoolBuildError),
}

pub struct Linted {
    pub report: Report,
    /// The inputs that could not be read, each as `FILE: cause`.
    pub problems: Vec<String>,
}

/// Checks the named files, and those in the named folders that no ignore file excludes.
pub fn run(paths: &[PathBuf], settings: &Settings) -> Result<Linted, Error> {
    let declared = Declared::new(settings)?;
    let mut all = Outcome::default();
    let inputs = inputs(paths, &mut all.problems);
    let pool =
        rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build().map_err(Error::Threads)?;
    let check =
        |(path, &named): (&PathBuf, &bool)| check(path, named, declared.includes(path), settings);
    let inputs: Vec<_> = inputs.iter().collect();
    let outcomes: Vec<_> =
        pool.install(|| inputs.into_par_iter().with_max_len(1).map(check).collect());
    outcomes.into_iter().for_each(|outcome| all.add(outcome));

    all.findings.sort_by_key(|finding| Reverse((finding.severity, finding.lost_tokens)));
    for (count, noun) in [(all.tests, "test file"), (all.minified, "minified file")] {
        all.caveats.extend((count > 0).then(|| format!("Passed over {}.", plural(count, noun))));
    }
    if all.findings.is_empty() {
        all.caveats.push(BLIND_SPOTS.to_owned());
    }
    let summary = Summary::Lint(LintSummary {
        files: all.files,
        bad_inputs: all.problems.len() as u64,
        prompt_files: all.prompt_files,
    });
    let report = Report { summary, findings: all.findings, caveats: all.caveats };
    Ok(Linted { report, problems: all.problems })
}

/// Each file once, with whether it was named itself.
fn inputs(paths: &[PathBuf], problems: &mut Vec<String>) -> BTreeMap<PathBuf, bool> {
    let mut inputs = BTreeMap::new();
    for path in paths {
        if path.is_dir() {
            for found in files::walk(path) {
                match found {
                    Ok(file) => _ = inputs.entry(file).or_insert(false),
                    Err(error) => problems.push(error.to_string()),
                }
            }
        } else {
            let path = files::tidy(path);
            inputs.extend(memory::index_of(&path).map(|index| (index, true)));
            inputs.insert(path, true);
        }
    }
    inputs
}

fn check(path: &Path, named: bool, declared: bool, settings: &Settings) -> Outcome {
    let clues = Clues::of(path);
    let language = Language::of(&clues.extension);
    let mut outcome = Outcome::default();
    if !(named || declared || language.is_some() || template::reads(&clues)) {
        return outcome;
    }
    if clues.is_test() && !declared && path.exists() {
        return Outcome { tests: 1, ..outcome };
    }
    let name = files::name(path);
    let Some(text) = outcome.read(path) else { return outcome };
    let page = Page::new(&name, &text);
    outcome.files = 1;
    outcome.add(match language {
        Some(language) => code::check(&page, language, &clues, declared),
        None if path.ends_with(memory::INDEX) => memory::check(path, &page, settings),
        None => template::check(&page, &clues, declared),
    });
    if let Some(request) =
        (clues.extension == "json").then(|| request::check(path, &page)).flatten()
    {
        outcome.add(request);
        outcome.prompt_files = 1;
    }
    outcome
}

/// What came of one file, or of many.
#[derive(Default)]
struct Outcome {
    findings: Vec<Finding>,
    files: u64,
    prompt_files: u64,
    tests: u64,
    minified: u64,
    caveats: Vec<String>,
    problems: Vec<String>,
}

impl Outcome {
    fn of_prompt(findings: Vec<Finding>) -> Self {
        Self { findings, prompt_files: 1, ..Self::default() }
    }

    fn add(&mut self, other: Self) {
        self.findings.extend(other.findings);
        self.files += other.files;
        self.prompt_files += other.prompt_files;
        self.tests += other.tests;
        self.minified += other.minified;
        self.caveats.extend(other.caveats);
        self.problems.extend(other.problems);
    }

    /// The file's text. Where it has none to give, other than for being binary, this says why.
    fn read(&mut self, path: &Path) -> Option<String> {
        let name = || files::name(path);
        match files::read(path) {
            Ok(Content::Text(text)) => return Some(text),
            Ok(Content::Binary) => {}
            Ok(Content::TooLarge) => {
                let limit = files::MAX_BYTES >> 20;
                self.caveats.push(format!("{} was not checked: it is over {limit} MiB.", name()));
            }
            Err(error) => self.problems.push(format!("{}: {error}", name())),
        }
        None
    }
}
