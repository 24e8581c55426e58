//! Checks that a file with only sums comes with another input that has the calls themselves.

use rustc_hash::FxHashSet;

use super::collector::Collector;
use crate::ingest::format::SummingRecord;
use crate::ingest::source::Source;
use crate::model::{Call, hash};

/// A file and line, and what to use in place of that file.
type Refusal = ((u32, u32), &'static str);

/// Returns the files whose calls are missing, and how many other files held nothing but sums.
pub fn check(
    summaries: &[(u32, u32, SummingRecord)],
    calls: &[Call],
    Collector { ids, labels, .. }: &Collector,
    sources: &[Source],
) -> (Vec<Refusal>, u64) {
    let (mut refused, mut skipped) = (Vec::new(), 0);
    if summaries.is_empty() {
        return (refused, skipped);
    }
    let names = calls.iter().flat_map(|call| {
        [
            labels[call.labels].session(),
            labels[call.labels].get("trace"),
            call.id.map(|id| &ids[id]),
        ]
    });
    let known: FxHashSet<_> = names.flatten().map(hash).collect();
    let logs: FxHashSet<_> = calls.iter().map(|call| call.file).collect();
    for in_file in summaries.chunk_by(|a, b| a.0 == b.0) {
        let file = in_file[0].0;
        let missing = if in_file.iter().any(|(.., summary)| summary.of.is_some()) {
            in_file.iter().find(|(.., summary)| summary.of.is_some_and(|id| !known.contains(&id)))
        } else if calls.is_empty() || sources[file as usize].named {
            in_file.first()
        } else {
            // The file was found in a folder, and does not say which calls it sums. Assume that
            // they are among the calls that were read.
            None
        };
        match missing {
            Some((_, line, summary)) => refused.push(((file, *line), summary.advice)),
            None => skipped += u64::from(!logs.contains(&file)),
        }
    }
    (refused, skipped)
}
