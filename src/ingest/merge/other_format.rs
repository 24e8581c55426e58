//! Finds the calls that were logged in two formats, of which one has no response ids.
//!
//! Harbor, for example, saves its own trajectory beside the agent's transcript. Only the token
//! counts, the time and the session show that two such records are one call.

use rustc_hash::{FxHashMap, FxHashSet};

use super::collector::Collector;
use super::duplicates::MOST_SECONDS_APART;
use crate::model::{
    Agent, Call, Follows, LabelSets, RequestConfig, ResponseIds, Usage, is_made_up_id,
};

/// A call is compared with only this many neighbours of the same prompt size, so that a log of
/// identical calls still takes linear time.
const MOST_TRIED: usize = 64;

/// Marks the less informative record of each such call as dropped, and returns how many were
/// marked.
pub fn drop_copies(calls: &mut [Call], dropped: &mut [bool], collector: &mut Collector) -> u64 {
    if calls.first().map(|call| call.file) == calls.last().map(|call| call.file) {
        return 0;
    }
    let Collector { ids, labels, .. } = &*collector;
    // Prefer the record with the provider's response id, and then the one that Harbor did not
    // convert. Two records without ids from the same agent have equal rank, so neither is dropped
    // as a copy of the other.
    let rank = |call: &Call| {
        let has_id = !call.id.is_some_and(|id| is_made_up_id(&ids[id]));
        (has_id, call.config.agent != Some(Agent::Harbor), call.config.agent.map(Agent::name))
    };
    let size = |call: &Call| Some(call.answer.usage.as_ref()?.all_passes().prompt());
    let live = || (0..calls.len()).filter(|&index| !dropped[index]);
    let mut without_id: Vec<_> = live().filter(|&index| !rank(&calls[index]).0).collect();
    if without_id.is_empty() {
        return 0;
    }
    let mut by_size: FxHashMap<u64, Vec<usize>> =
        without_id.iter().filter_map(|&index| Some((size(&calls[index])?, Vec::new()))).collect();
    for index in live() {
        if let Some(same_size) = size(&calls[index]).and_then(|size| by_size.get_mut(&size)) {
            same_size.push(index);
        }
    }
    by_size.values_mut().for_each(|same_size| same_size.sort_by_key(|&index| calls[index].time));

    // `taken` lets each original match only one copy from each agent. Copies with the same session
    // id as the original are limited to one in each file instead.
    let (mut pairs, mut taken) = (Vec::new(), FxHashSet::default());
    without_id.sort_by_key(|&index| std::cmp::Reverse(rank(&calls[index])));
    for copy in without_id {
        let call = &calls[copy];
        let Some(same_size) = size(call).and_then(|size| by_size.get(&size)) else { continue };
        let nearest = same_size.partition_point(|&other| calls[other].time < call.time);
        let around = same_size[nearest.saturating_sub(MOST_TRIED / 2)..].iter().take(MOST_TRIED);
        // Undated records come first in the list.
        let mut candidates = around.chain(same_size.iter().take(MOST_TRIED)).copied();
        if let Some(original) = candidates.find(|&other| {
            !dropped[other]
                && rank(&calls[other]) > rank(call)
                && is_same_call(call, &calls[other], labels)
                && taken.insert((
                    other,
                    call.config.agent,
                    in_one_session(call, &calls[other], labels).then_some(call.file),
                ))
        }) {
            dropped[copy] = true;
            pairs.push((original, copy));
        }
    }
    for &(original, copy) in &pairs {
        fill_gaps(original, copy, calls, collector);
    }
    carry_over_links(&pairs, calls, &collector.ids);
    pairs.len() as u64
}

/// Moves the parent links from the dropped copies to the originals, which may have none of their
/// own.
fn carry_over_links(pairs: &[(usize, usize)], calls: &mut [Call], ids: &ResponseIds) {
    let kept_ids: FxHashMap<_, _> = pairs
        .iter()
        .filter_map(|&(original, copy)| Some((&ids[calls[copy].id?], calls[original].id?)))
        .collect();
    for &(original, copy) in pairs {
        // A logged request shows its parent better than a transcript does.
        if calls[original].follows.is_none() && calls[original].prompt.is_none() {
            calls[original].follows = calls[copy].follows.take();
        }
    }
    for call in calls {
        if let Some(Follows::Transcript { previous, .. }) = call.follows.as_deref_mut() {
            *previous = kept_ids.get(&ids[*previous]).copied().unwrap_or(*previous);
        }
    }
}

fn is_same_call(a: &Call, b: &Call, labels: &LabelSets) -> bool {
    let tokens =
        |call: &Call| call.answer.usage.as_ref().map(Usage::all_passes).unwrap_or_default();
    let is_near = match a.time.zip(b.time) {
        Some((a, b)) => a.seconds_since(b).abs() <= MOST_SECONDS_APART,
        // Without a time, equal prompt sizes could be chance, so the model and the cache reads must
        // match too.
        None => a.config.model == b.config.model && tokens(a).read == tokens(b).read,
    };
    // Records of one session need not have the same output count, because a stream may log only the
    // first few output tokens.
    a.file != b.file
        && (in_one_session(a, b, labels) || (is_near && tokens(a).output == tokens(b).output))
}

fn in_one_session(a: &Call, b: &Call, labels: &LabelSets) -> bool {
    labels[a.labels].session().is_some() && labels[a.labels].session() == labels[b.labels].session()
}

/// Gives the original the copy's output count if that is higher, and the copy's model if the
/// original has none.
fn fill_gaps(original: usize, copy: usize, calls: &mut [Call], collector: &mut Collector) {
    let Ok([original, copy]) = calls.get_disjoint_mut([original, copy]) else { return };
    if let (Some(usage), Some(other)) = (&mut original.answer.usage, &copy.answer.usage)
        && usage.all_passes().output < other.all_passes().output
    {
        usage.tokens.output = usage.tokens.output.max(other.tokens.output);
    }
    if original.config.model.is_empty() {
        original.config = collector
            .share_route(&RequestConfig { agent: original.config.agent, ..(*copy.config).clone() });
    }
}
