//! Finds the calls that were logged more than once, so that each counts once.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::collector::Collector;
use crate::model::{Call, Section, Unlogged, hash, is_provider_id, mix};

/// Two logs of one call differ in time by no more than this. One may record the call's start, and
/// the other its end.
pub const MOST_SECONDS_APART: f64 = 900.0;

pub struct Duplicates<'a, 'c>(pub &'a mut Collector<'c>);

impl Duplicates<'_, '_> {
    /// Keeps the fullest record of each call that is in several files. Marks the others as dropped,
    /// and returns how many they are.
    pub fn drop_across_files(&mut self, calls: &mut [Call], dropped: &mut [bool]) -> u64 {
        if calls.first().map(|call| call.file) == calls.last().map(|call| call.file) {
            return 0;
        }
        let mut kept: FxHashMap<u64, u32> = FxHashMap::default();
        let mut count = 0;
        for new in 0..calls.len() {
            if dropped[new] {
                continue;
            }
            let keys = self.keys(&calls[new]);
            let mut earlier =
                keys.iter().flatten().filter_map(|key| kept.get(key)).map(|&old| old as usize);
            let Some(old) = earlier.find(|&old| self.is_same_call(&calls[old], &calls[new])) else {
                kept.extend(keys.into_iter().flatten().map(|key| (key, new as u32)));
                continue;
            };
            if fullness(&calls[new]) > fullness(&calls[old]) {
                calls.swap(old, new);
            }
            // A proxy's record may not name the session that the agent's own record does.
            let [own, other] = [old, new].map(|index| &self.0.labels[calls[index].labels]);
            if own.session().is_none() && other.session().is_some() {
                let mut labels = own.clone();
                labels.add("session", other.session());
                calls[old].labels = self.0.share_labels(&labels);
            }
            // A transcript may have only the output count from the start of the stream, so take the
            // final count from the copy.
            if calls[old].config.agent.is_some() {
                let copy = std::mem::take(&mut calls[new].answer);
                let (reply, more_tools) =
                    (calls[old].answer.reply, self.0.prompts.tool_uses(copy.reply));
                if more_tools.len() > self.0.prompts.tool_uses(reply).len() {
                    let more_tools = more_tools.to_vec();
                    calls[old].answer.reply = self.0.prompts.with_tool_uses(reply, &more_tools);
                }
                calls[old].answer.absorb(copy);
            }
            dropped[new] = true;
            count += 1;
        }
        count
    }

    /// Removes the records that a log shipper delivered twice: those with the same response id, time,
    /// counts and prompt. The calls must be in time order. Returns how many were removed.
    pub fn drop_redelivered(&self, calls: &mut Vec<Call>) -> u64 {
        let mut repeats = Vec::new();
        let mut start = 0;
        for same_time in calls.chunk_by(|a, b| a.time == b.time) {
            if same_time.len() > 1 {
                let keyed = (start..)
                    .zip(same_time)
                    .filter_map(|(index, call)| Some((self.delivery_key(call)?, index)));
                let mut keyed: Vec<(u64, usize)> = keyed.collect();
                keyed.sort_unstable();
                repeats.extend(
                    keyed.windows(2).filter(|pair| pair[0].0 == pair[1].0).map(|pair| pair[1].1),
                );
            }
            start += same_time.len();
        }
        repeats.sort_unstable();
        if !repeats.is_empty() {
            let mut indices = 0..;
            calls.retain(|_| {
                indices.next().is_some_and(|index| repeats.binary_search(&index).is_err())
            });
        }
        repeats.len() as u64
    }

    /// The calls that repeat an earlier response of their file at a later time, with the same provider
    /// id, counts and prompt. A gateway that answers from its own cache leaves such records, but so
    /// does a mock that stands for separate calls. The calls must be in time order.
    pub fn served_again<'c>(&self, calls: &'c [Call]) -> Vec<&'c Call> {
        let ids = &self.0.ids;
        let id_hash = |call: &Call| Some(&ids[call.id?]).filter(|id| is_provider_id(id)).map(hash);
        // Most logs repeat no id. Sorting shows that faster than a set of all calls would.
        let mut hashes: Vec<u64> = calls.par_iter().filter_map(id_hash).collect();
        hashes.par_sort_unstable();
        if hashes.windows(2).all(|pair| pair[0] != pair[1]) {
            return Vec::new();
        }
        let mut seen = FxHashSet::default();
        let with_id = calls.iter().filter(|call| id_hash(call).is_some());
        with_id
            .filter(|call| self.delivery_key(call).is_some_and(|key| !seen.insert(key)))
            .collect()
    }

    fn delivery_key(&self, call: &Call) -> Option<u64> {
        // A mock server gives every response the same short id, so such an id shows a duplicate
        // only together with a time.
        let id = self.id(call).filter(|id| call.time.is_some() || is_provider_id(id))?;
        let tokens = call.answer.usage.as_ref()?.tokens.wide();
        let counts = [tokens.uncached, tokens.read, tokens.written(), tokens.output];
        Some(
            counts
                .into_iter()
                .chain(self.prompt_key(call))
                .fold(mix(hash(id), call.file.into()), mix),
        )
    }

    fn prompt_key(&self, call: &Call) -> Option<u64> {
        let prompt = call.prompt?;
        Some(mix(self.0.prompts.preamble_key(prompt), self.0.prompts[prompt[Section::History]].key))
    }

    /// The two keys by which a copy of this call is found. One is the provider's response id. The
    /// other combines the model, prompt, size and time. A call with no time and no id has neither
    /// key, because the same request may really have been sent twice.
    fn keys(&self, call: &Call) -> [Option<u64>; 2] {
        let id = self.id(call);
        let when = call.time.map(|time| time.millis() as u64).or(id.map(hash));
        let what =
            mix(self.prompt_key(call).unwrap_or(0), size(call).map_or(0, |(prompt, _)| prompt));
        [
            id.filter(|id| is_provider_id(id)).map(hash),
            when.map(|when| mix(mix(what, hash(&call.config.model)), when)),
        ]
    }

    fn is_same_call(&self, a: &Call, b: &Call) -> bool {
        fn agree<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
            a.zip(b).is_none_or(|(a, b)| a == b)
        }
        let exact_prompt =
            |call: &Call| if call.config.unlogged.any() { None } else { self.prompt_key(call) };
        let is_near =
            a.time.zip(b.time).is_none_or(|(a, b)| a.seconds_since(b).abs() <= MOST_SECONDS_APART);
        let in_transcripts = a.config.agent.is_some() && b.config.agent.is_some();
        a.file != b.file
            && agree(self.id(a), self.id(b))
            && (in_transcripts
                || (size(a) == size(b) && is_near && agree(exact_prompt(a), exact_prompt(b))))
    }

    fn id(&self, call: &Call) -> Option<&str> {
        call.id.map(|id| &self.0.ids[id])
    }
}

/// The prompt tokens and the cache reads, over all the passes of a call. Some loggers keep the passes
/// apart, and others have only their sum.
fn size(call: &Call) -> Option<(u64, u64)> {
    let tokens = call.answer.usage.as_ref()?.all_passes();
    Some((tokens.prompt(), tokens.read))
}

/// Ranks the records of one call by how much of the request they have. In a tie, the earlier record
/// wins.
fn fullness(call: &Call) -> impl Ord {
    let Unlogged { tools, system, breakpoints, text } = call.config.unlogged;
    let earliness = call.time.map(|time| -time.millis());
    (
        call.prompt.is_some(),
        [!text, !system, !tools, !breakpoints],
        call.follows.is_some(),
        earliness,
    )
}
