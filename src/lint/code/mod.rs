//! Follows changing values through a source file into its prompts and tool definitions.
//!
//! `languages` maps each grammar onto the few shapes in `tree`, and the rest knows no language:
//! it runs the file once in the abstract, with a [`Draft`](super::draft::Draft) for every string.

mod calls;
mod flow;
mod holders;
mod languages;
mod library;
mod lower;
mod methods;
mod records;
mod sinks;
mod strings;
mod tree;
mod value;
mod variables;

pub use languages::Language;

use super::files::Clues;
use super::role::{Claim, Role};
use super::sighting::Page;
use super::{Outcome, cues, placeholder};

/// Longer files are bundles or generated, and parsing them would hold up every commit.
const MAX_BYTES: usize = 2 << 20;

pub fn check(page: &Page, language: &'static Language, clues: &Clues, declared: bool) -> Outcome {
    let mut outcome = Outcome::default();
    // Rust keeps its tests at the end of the file, and they are often most of it.
    let source = page
        .text
        .rsplit_once("\n#[cfg(test)]\nmod tests {")
        .filter(|(_, tests)| {
            tests.find("\n}").is_some_and(|end| tests[end + 2..].trim().is_empty())
        })
        .map_or(page.text, |(code, _)| code);
    let is_named = clues.stem.has(&["prompt", "prompts"]) || clues.is_under(&["prompts"]);
    let by_path = (declared || is_named).then_some(Claim { role: Role::Prompt, certain: declared });
    let is_worth_parsing = declared
        || cues::names_system_prompt(source)
        || ((is_named || cues::names_prompt_or_tools(source)) && cues::has_source(source));
    if !is_worth_parsing {
        return outcome;
    }
    if !declared && is_minified(source) {
        return Outcome { minified: 1, ..outcome };
    }
    let about_models = declared || cues::mentions_models(source);
    if source.len() > MAX_BYTES {
        outcome
            .caveats
            .push(format!("{} was not checked: it is source code over 2 MiB.", page.name));
        return outcome;
    }
    let Some(program) = lower::parse(source, language) else { return outcome };
    let text = placeholder::unescape(page.text);
    let sinks = sinks::Sinks::new(about_models, by_path);
    let (sinks, holders, is_complete) = flow::run(&program, &text, language, sinks);
    if program.is_cut || !is_complete {
        outcome.caveats.push(format!("{} nests too deeply to be checked in full.", page.name));
    }
    outcome.prompt_files = sinks.saw_prompt.into();
    let mut sightings: Vec<_> = sinks.exposures().map(|found| found.sighting(page)).collect();
    holders.qualify(&mut sightings);
    outcome.findings = page.findings(sightings);
    outcome
}

fn is_minified(source: &str) -> bool {
    let lines = memchr::memchr_iter(b'\n', source.as_bytes()).count() + 1;
    source.len() > 20_000
        && source.len() / lines > 250
        && source.contains(";")
        && source.contains("){")
}
