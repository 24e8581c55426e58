//! The most expensive conversations, call by call: what was read, written and uncached, and where
//! the cache broke.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use crate::analysis::Analysis;
use crate::analysis::histories::Histories;
use crate::analysis::replay::Workload;
use crate::check::savings::{FindingMisses, tokens_before};
use crate::model::{AppId, CallId, Location, Tokens, Usd};

const MOST_CONVERSATIONS: usize = 3;
const MOST_ROWS: usize = 40;
/// Blocks are merged so that the longest row has at most this many.
const MOST_BLOCKS: u32 = 60;

/// The rule of each finding, and the calls on which the finding causes a miss.
type Causes<'a> = [(&'static str, &'a FindingMisses)];

pub struct ConversationMap {
    pub thread: u32,
    pub app: String,
    pub calls: usize,
    pub usd: Option<Usd>,
    /// All the calls or, in a long conversation, the compactions, the worst misses and an even sample of the rest.
    pub rows: Vec<MapRow>,
}

/// One call.
pub struct MapRow {
    /// The call's number in its conversation, from 1.
    pub number: usize,
    pub at: Location,
    pub tokens: Tokens<u32>,
    pub usd: Option<Usd>,
    /// The end of the tools and system prompt, and then of each block that is wide enough to draw.
    pub block_ends: Vec<u32>,
    /// The rule that explains a miss, and the position of the break.
    pub miss: Option<(&'static str, u32)>,
    pub compacted: bool,
}

impl ConversationMap {
    pub(super) fn most_expensive(
        analysis: &Analysis,
        workload: &Workload,
        causes: &Causes,
        app_name: &dyn Fn(AppId) -> String,
    ) -> Vec<Self> {
        let mut sums = FxHashMap::<u32, (Option<Usd>, u64)>::default();
        let calls = workload.slots.iter().map(|slot| (slot.call, &workload.costs[slot.call]));
        for (id, call) in calls.filter(|(_, call)| call.parent.is_some()) {
            let (usd, tokens) = sums.entry(analysis.threads[id]).or_default();
            (*usd, *tokens) = (Usd::add_known(*usd, call.usd()), *tokens + call.tokens.prompt());
        }
        let mut ranked = Vec::from_iter(sums);
        ranked.sort_unstable_by_key(|&(thread, sum)| (Reverse(sum), thread));
        let largest = ranked.into_iter().take(MOST_CONVERSATIONS);
        largest
            .filter_map(|(thread, _)| Self::new(analysis, workload, causes, app_name, thread))
            .collect()
    }

    fn new(
        analysis: &Analysis,
        workload: &Workload,
        causes: &Causes,
        app_name: &dyn Fn(AppId) -> String,
        thread: u32,
    ) -> Option<Self> {
        let costs = workload.costs;
        let slots =
            (0..).zip(workload.slots).filter(|(_, slot)| analysis.threads[slot.call] == thread);
        let mut calls: Vec<(CallId, u32)> =
            slots.map(|(position, slot)| (slot.call, position)).collect();
        calls.sort_unstable();
        let largest = calls.iter().map(|&(id, _)| costs[id].prompt()).max()?;
        let misses = first_misses(analysis, causes, thread);

        let mut histories = FxHashMap::default();
        let row = |index: usize| {
            let ((id, position), cost) = (calls[index], &costs[calls[index].0]);
            let batch = &workload.batches[workload.batch_at(position)];
            let histories =
                histories.entry(batch.start).or_insert_with(|| Histories::of(analysis, batch));
            let last = histories.calls[(position - batch.start) as usize].last;
            let ends = histories
                .back_from(last)
                .map(|at| cost.preamble.saturating_add(histories.blocks[at].end));
            let mut ends: Vec<_> =
                ends.chain([cost.preamble]).filter(|&end| end < cost.prompt()).collect();
            ends.reverse();
            ends.dedup_by(|next, kept| next.saturating_sub(*kept) < largest / MOST_BLOCKS);
            MapRow {
                number: index + 1,
                at: analysis.log.location(id),
                tokens: cost.tokens,
                usd: cost.usd(),
                block_ends: ends,
                miss: misses.get(&id).copied(),
                compacted: cost.compacted,
            }
        };
        let lost = |index: usize| {
            let (id, cost) = (calls[index].0, &costs[calls[index].0]);
            match misses.contains_key(&id) {
                // Compactions rank first. If they were not drawn, the prompt would seem to shrink
                // for no reason.
                _ if cost.compacted => u32::MAX,
                true => cost.ideal_read - cost.tokens.read,
                false => 0,
            }
        };
        Some(Self {
            thread,
            app: app_name(analysis.apps.of(calls[0].0)),
            calls: calls.len(),
            usd: calls.iter().map(|&(id, _)| costs[id].usd()).reduce(Usd::add_known)?,
            rows: sample(calls.len(), lost).into_iter().map(row).collect(),
        })
    }
}

/// For each call of a conversation that missed the cache, the first cause and its position.
fn first_misses(
    analysis: &Analysis,
    causes: &Causes,
    thread: u32,
) -> FxHashMap<CallId, (&'static str, u32)> {
    let mut first = FxHashMap::default();
    for &(rule, all) in causes {
        for miss in &all.misses {
            let cost = &analysis.costs[miss.call];
            if analysis.threads[miss.call] == thread && cost.ideal_read > cost.cache.read {
                let position = |weight| tokens_before(analysis, miss.call, weight);
                let cause = (rule, miss.intact.map_or(cost.cache.read, position));
                let known = first.entry(miss.call).or_insert(cause);
                if cause.1 < known.1 {
                    *known = cause;
                }
            }
        }
    }
    first
}

/// The indices of the calls to draw, in order. Up to half of them are those that lost the most.
fn sample(calls: usize, lost: impl Fn(usize) -> u32) -> Vec<usize> {
    if calls <= MOST_ROWS {
        return (0..calls).collect();
    }
    let mut chosen: Vec<_> = (0..calls).filter(|&index| lost(index) > 0).collect();
    chosen.sort_by_key(|&index| Reverse(lost(index)));
    chosen.truncate(MOST_ROWS / 2);
    let spread = MOST_ROWS - chosen.len();
    chosen.extend((0..spread).map(|step| step * (calls - 1) / (spread - 1)));
    chosen.sort_unstable();
    chosen.dedup();
    chosen
}
