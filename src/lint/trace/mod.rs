//! Finds the line of code that wrote the bytes behind a logged break.

mod passage;
mod tool;

use std::io;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::clues::Clues;
use super::files::{self, Content};
use crate::model::{Finding, Location};
use passage::Passages;

/// Longer files are data or bundles, and nobody would fix a prompt in them.
const MAX_BYTES: u64 = 2 << 20;
const LOG_EXTENSIONS: &[&str] = &["jsonl", "ndjson", "har", "log", "gz", "zst", "snap", "map"];

/// Points each finding at its source under `dir`, where one place clearly matches best.
pub fn trace(dir: &Path, findings: &mut [Finding]) -> io::Result<()> {
    dir.read_dir()?;
    let anchors: Vec<_> = findings.iter().map(|f| f.anchor.clone().unwrap_or_default()).collect();
    if findings.iter().all(|finding| finding.anchor.is_none()) {
        return Ok(());
    }
    let sightings = findings.iter().flat_map(|finding| &finding.occurrences);
    let logs: Vec<_> =
        sightings.filter_map(|o| Path::new(&o.at.file).canonicalize().ok()).collect();
    let passages = Passages::new(&anchors);
    let paths: Vec<_> = files::walk(dir).flatten().collect();
    let searched: Vec<_> = paths
        .par_iter()
        .filter_map(|path| {
            let source = Source::read(path, &logs)?;
            let tools: Vec<_> = anchors.iter().map(|a| tool::find(&source, &a.tools)).collect();
            Some((passages.find(&source), tools))
        })
        .collect();
    for (index, finding) in findings.iter_mut().enumerate() {
        let passages = searched.iter().filter_map(|(found, _)| found[index].as_ref());
        let tools = searched.iter().flat_map(|(_, found)| &found[index]);
        let source = passage::choose(passages).or_else(|| sole_best(tools));
        for occurrence in &mut finding.occurrences {
            occurrence.source.clone_from(&source);
        }
    }
    Ok(())
}

/// A file that could have written a prompt.
struct Source {
    name: String,
    text: String,
    /// Tests and documentation quote prompts, so they only count when nothing else matches.
    primary: bool,
}

impl Source {
    fn read(path: &Path, logs: &[PathBuf]) -> Option<Self> {
        let clues = Clues::of(path);
        let is_log = |log: &PathBuf| {
            log.file_name() == path.file_name() && path.canonicalize().is_ok_and(|p| p == *log)
        };
        if LOG_EXTENSIONS.contains(&clues.extension.as_str())
            || logs.iter().any(is_log)
            || path.metadata().ok()?.len() > MAX_BYTES
        {
            return None;
        }
        let Ok(Content::Text(text)) = files::read(path) else { return None };
        let is_data = ["json", "yaml", "yml", "txt"].contains(&clues.extension.as_str());
        let has_key =
            |key: &str| text.contains(&format!("{key}\"")) || text.contains(&format!("{key}:"));
        let is_recording = is_data
            && has_key("model")
            && ["request", "usage", "\"messages"].iter().any(|key| has_key(key))
            && has_key("role");
        let primary = !clues.is_test() && !clues.is_documentation();
        (!is_recording).then(|| Self { name: files::name(path), text, primary })
    }

    fn locate(&self, offset: usize) -> Location {
        let line = memchr::memchr_iter(b'\n', &self.text.as_bytes()[..offset]).count() + 1;
        Location { file: self.name.clone(), line: line as u32 }
    }
}

/// The place with the highest rank, unless another shares that rank.
fn sole_best<'a, Rank: Ord + 'a>(
    places: impl IntoIterator<Item = &'a (Rank, Location)>,
) -> Option<Location> {
    let mut places: Vec<_> = places.into_iter().collect();
    places.sort();
    places.dedup();
    let (best, place) = places.pop()?;
    places.last().is_none_or(|(second, _)| second < best).then(|| place.clone())
}
