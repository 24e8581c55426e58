//! Puts each call after the call whose reply it repeats.
//!
//! The log is sorted by time, but the clocks of different hosts disagree, so content is more
//! reliable than timestamps. Every later stage relies on a parent coming before its children.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::evidence::LabelMatch;
use super::index::CallIndex;
use super::labels::Sessions;
use super::search::{has_replies, history_of, last_reply};
use super::stated::StatedParents;
use crate::ingest::CallLog;
use crate::model::{CallId, Kind};

/// If more than this many calls got the same reply, that reply cannot identify a parent.
const MOST_RECEIVERS: usize = 8;

pub fn put_parents_first(log: &mut CallLog) {
    let waits_for = predecessors(log);
    if waits_for.is_empty() {
        return;
    }
    let order = order_after(log.calls.len(), &waits_for);
    let mut new_place = vec![0; order.len()];
    order.into_iter().enumerate().for_each(|(place, call)| new_place[call] = place);
    for place in 0..new_place.len() {
        while new_place[place] != place {
            let target = new_place[place];
            log.calls.swap(place, target);
            new_place.swap(place, target);
        }
    }
}

/// For each call, the call that must come before it. The list is empty if the log is already in
/// order.
fn predecessors(log: &CallLog) -> Vec<Option<CallId>> {
    let (prompts, count) = (&log.prompts, log.calls.len());
    let stated = StatedParents::new(log);
    let has_replies = has_replies(log);
    if !has_replies && stated.is_empty() {
        return Vec::new();
    }
    let (replies, sessions) = if has_replies {
        let replies = CallIndex::new(count, |id, add| {
            let blocks = prompts.reply(log.call(id).answer.reply).iter();
            blocks.filter(|block| block.is_distinctive()).for_each(|block| add(block.identity));
        });
        (replies, Some(Sessions::new(log)))
    } else {
        (CallIndex::default(), None)
    };
    let receiver = |id: CallId| {
        let (call, sessions) = (log.call(id), sessions.as_ref()?);
        let blocks = last_reply(prompts, history_of(call)).map(|node| prompts.block(node));
        let block = blocks.into_iter().find(|block| block.is_distinctive())?;
        if replies.count(block.identity) > MOST_RECEIVERS {
            return None;
        }
        let fits = |&other: &CallId| {
            (block.kind != Kind::Text || sessions.compare(log, other, id) != LabelMatch::Conflict)
                && prompts
                    .reply(log.call(other).answer.reply)
                    .iter()
                    .any(|b| b.identity == block.identity)
        };
        replies.before(block.identity, id).find(fits).or_else(|| {
            let mut later = replies.after(block.identity, id).filter(fits);
            let only = later.next().filter(|_| later.next().is_none())?;
            // If the later call's own history already has this block, its model only repeated the
            // block. That call is then not the predecessor.
            let mut history = prompts.back_from(history_of(log.call(only)));
            (!history.any(|node| prompts.block(node).identity == block.identity)).then_some(only)
        })
    };
    let predecessor = |id| stated.later(log, id).or_else(|| receiver(id));
    if CallId::all_in_parallel(count).all(|id| predecessor(id) < Some(id)) {
        return Vec::new();
    }
    CallId::all_in_parallel(count).map(|id| predecessor(id).or(stated.earlier(log, id))).collect()
}

/// The calls in their present order, except that each is held back until its predecessor has come.
fn order_after(count: usize, predecessors: &[Option<CallId>]) -> Vec<CallId> {
    let (mut order, mut placed) = (Vec::with_capacity(count), vec![false; count]);
    let mut waiting = FxHashMap::<CallId, Vec<CallId>>::default();
    for id in CallId::all(count) {
        if let Some(predecessor) = predecessors[id].filter(|&other| !placed[other]) {
            waiting.entry(predecessor).or_default().push(id);
            continue;
        }
        let mut next = order.len();
        order.push(id);
        while let Some(&call) = order.get(next) {
            placed[call] = true;
            order.extend(waiting.remove(&call).unwrap_or_default());
            next += 1;
        }
    }
    // Calls that wait for each other can only come from a damaged log. They go last.
    order.extend(CallId::all(count).filter(|&id| !placed[id]));
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_waits_for_its_predecessor_and_so_do_its_children() {
        for (predecessors, expected) in [
            ([None, Some(0), Some(1), None], [0, 1, 2, 3]),
            ([Some(2), Some(0), None, None], [2, 0, 1, 3]),
            ([Some(1), Some(0), None, Some(2)], [2, 3, 0, 1]),
        ] {
            let predecessors = predecessors.map(|call| call.map(CallId::new));
            assert_eq!(order_after(4, &predecessors), expected.map(CallId::new));
        }
    }
}
