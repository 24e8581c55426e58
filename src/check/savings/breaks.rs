//! Turns the misses of each finding into breaks that a replay can repair.

use rustc_hash::FxHashMap;

use super::misses::{FindingMisses, Miss};
use crate::analysis::Analysis;
use crate::analysis::cache::{Obstacle, expiry};
use crate::analysis::diff::ChangeKind;
use crate::analysis::histories::Histories;
use crate::analysis::replay::{Break, CallOrder, Workload};
use crate::check::remedy::Remedy;
use crate::model::{CacheUse, CallId, Section, Weight, narrow};

/// The breaks for all `findings` of one application, sorted by their call's position in the
/// workload.
pub fn of(
    analysis: &Analysis,
    (order, workload): (&CallOrder, &Workload),
    findings: &[&FindingMisses],
) -> Vec<Break> {
    let mut measurer = BreakMeasurer {
        analysis,
        workload,
        dropped: FxHashMap::default(),
        last_sharer: FxHashMap::default(),
    };
    let mut breaks = Vec::new();
    for (index, finding) in (0..).zip(findings) {
        if finding.remedy.is_some_and(Remedy::changes_setup) {
            continue;
        }
        let start = breaks.len();
        for miss in &finding.misses {
            let Some(position) = order.position_in_app(miss.call, finding.app) else { continue };
            breaks.push(measurer.measure(miss, finding.remedy, position, index));
        }
        if finding.remedy == Some(Remedy::PinTools) {
            let first_calls = pin_tools(analysis, workload, &mut breaks[start..]);
            breaks.extend(first_calls);
        }
    }
    breaks.sort_by_key(|it| it.position);
    breaks
}

struct BreakMeasurer<'a> {
    analysis: &'a Analysis,
    workload: &'a Workload<'a>,
    /// For each batch that has been measured, the tokens that each of its calls dropped.
    dropped: FxHashMap<usize, Vec<u32>>,
    /// For each finding with [`Remedy::ShareFixedText`], the call that was measured last.
    last_sharer: FxHashMap<u32, CallId>,
}

impl BreakMeasurer<'_> {
    fn measure(
        &mut self,
        miss: &Miss,
        remedy: Option<Remedy>,
        position: u32,
        finding: u32,
    ) -> Break {
        let (analysis, cost) = (self.analysis, &self.analysis.costs[miss.call]);
        if remedy == Some(Remedy::SendOnce) {
            let added = -i32::try_from(analysis.copied_tokens(miss.call)).unwrap_or(i32::MAX);
            return Break { position, finding, intact: u32::MAX, added, ..Break::default() };
        }
        if remedy == Some(Remedy::ShareFixedText) {
            let previous = self.last_sharer.insert(finding, miss.call);
            let shared = shared_text(analysis, miss.call, previous).unwrap_or_default();
            return Break { position, finding, intact: u32::MAX, shared, ..Break::default() };
        }
        if remedy == Some(Remedy::ReachEntry)
            && let Some(Obstacle::OutOfReach { tokens, .. }) =
                analysis.forecasts[miss.call].obstacle
        {
            let shared = CacheUse { read: tokens.min(cost.cache.cached), ..cost.cache };
            return Break {
                position,
                finding,
                intact: cost.cache.read,
                shared,
                ..Break::default()
            };
        }
        let change = analysis.changes[miss.call].iter().find(|it| Some(it.intact) == miss.intact);
        let in_history = change.is_some_and(|change| {
            change.section == Section::History && change.old.or(change.new).is_some()
        });
        let added = match (remedy, cost.parent.map(|parent| &analysis.costs[parent])) {
            (Some(Remedy::KeepHistory), Some(_)) => self.dropped_by(position),
            // With the fix, the changed text is sent as a new message, and the preamble keeps its
            // old size.
            (Some(Remedy::KeepUnchanged), Some(parent)) if !in_history => {
                let scale = analysis.scales[miss.call].as_billed(cost.tokens.prompt());
                let rewritten = change.map_or(0, |change| scale.span(change.rewritten));
                let growth = i64::from(cost.preamble) - i64::from(parent.preamble);
                (i64::from(rewritten) - growth).max(0) as u32
            }
            // With the fix, the side call sends the parent's whole prompt, and then its own text as
            // a new turn.
            (Some(Remedy::ContinueParent), Some(parent)) => {
                let is_quoted = change.is_some_and(|it| it.what == ChangeKind::Flattening);
                let left_out = if is_quoted { 0 } else { self.dropped_by(position) };
                let history = parent.prompt().saturating_sub(parent.preamble);
                let own_text = cost.prompt().saturating_sub(history.saturating_sub(left_out));
                parent.prompt().saturating_add(own_text).saturating_sub(cost.prompt())
            }
            _ => 0,
        };
        let is_rerouted = change.is_some_and(|it| it.what == ChangeKind::Route);
        let intact =
            miss.intact.map_or(cost.cache.read, |it| tokens_before(analysis, miss.call, it));
        Break {
            position,
            finding,
            intact,
            added: added.try_into().unwrap_or(i32::MAX),
            extends_parent: in_history || (is_rerouted && cost.reuse.appends),
            ..Break::default()
        }
    }

    fn dropped_by(&mut self, position: u32) -> u32 {
        let index = self.workload.batch_at(position);
        let batch = &self.workload.batches[index];
        let dropped = self.dropped.entry(index).or_insert_with(|| {
            Histories::of(self.analysis, batch).calls.iter().map(|call| call.dropped).collect()
        });
        dropped[(position - batch.start) as usize]
    }
}

/// What a call would read and cache if all the text that it shares with its peer came first.
/// `previous` is the last call with the same finding.
fn shared_text(analysis: &Analysis, call: CallId, previous: Option<CallId>) -> Option<CacheUse> {
    let (cost, (peer, _)) = (&analysis.costs[call], analysis.links[call].peer()?);
    let (prompts, rules) = (&analysis.log.prompts, &cost.model.spec.cache);
    let history = prompts[analysis.log.call(call).prompt?[Section::History]].weight;
    let history_tokens = u64::from(cost.prompt().saturating_sub(cost.preamble));
    let span =
        |weight: Weight| narrow(history_tokens * u64::from(weight.0) / u64::from(history.0.max(1)));
    let tokens = analysis.changes[call].iter().find_map(|change| match change.what {
        ChangeKind::UnsharedText(weight) => {
            // A cache with breakpoints also loses the equal start of the changed block, so `weight`
            // counts from the start of that block. On other caches it counts from the change.
            let block_start =
                analysis.shared_prefixes[call].map(|it| it.weight).unwrap_or_default();
            let start = if cost.writes_entries() { block_start } else { change.intact };
            Some(tokens_before(analysis, call, start).saturating_add(span(weight)))
        }
        ChangeKind::Volatile(_) if change.what.is_accidental() => None,
        ChangeKind::Edit | ChangeKind::Volatile(_) => {
            let scale = analysis.scales[call].as_billed(cost.tokens.prompt());
            Some(cost.preamble.saturating_sub(scale.span(change.rewritten)))
        }
        _ => Some(cost.preamble.min(analysis.costs[peer].preamble)),
    })?;
    let shared = rules.cacheable(tokens.min(cost.prompt()));
    let read = if is_warm(analysis, call, peer, previous) { shared } else { 0 };
    // A call that is continued must still cache its whole history, and not only the shared text.
    let history = if analysis.links[call].continued { cost.cache.cached } else { 0 };
    Some(CacheUse { read, cached: shared.max(history) })
}

/// Whether the text that `call` shares with its `peer` would still be in the cache. It would have
/// been used by the peer, by the `previous` call with the finding, and by any call with the peer's
/// tools and system prompt.
fn is_warm(analysis: &Analysis, call: CallId, peer: CallId, previous: Option<CallId>) -> bool {
    let (log, cost) = (&analysis.log, &analysis.costs[call]);
    let lifetime = cost.model.spec.cache.seconds(cost.lifetime);
    let is_recent =
        |&id: &CallId| expiry(log.call(call).time, log.call(id).time, lifetime).is_none();
    let setup = |id| {
        let prompt = log.call(id).prompt.filter(|_| !log.call(id).failed())?;
        Some((analysis.apps.of(id), log.prompts.preamble_key(prompt)))
    };
    if is_recent(&previous.map_or(peer, |it| it.max(peer))) {
        return true;
    }
    let setup_of_peer = setup(peer);
    CallId::all(call.index()).rev().take_while(is_recent).any(|id| setup(id) == setup_of_peer)
}

/// Converts a position in a call's prompt from a weight to tokens.
pub fn tokens_before(analysis: &Analysis, call: CallId, weight: Weight) -> u32 {
    let (log, cost) = (&analysis.log, &analysis.costs[call]);
    let Some(prompt) = log.call(call).prompt else { return 0 };
    let scale = |id: CallId| analysis.scales[id].as_billed(analysis.costs[id].tokens.prompt());
    let preamble = log.prompts.weight_before(prompt, Section::History);
    if weight < preamble {
        return scale(call).at(weight).min(cost.preamble.saturating_sub(1));
    }
    if weight == preamble {
        return cost.preamble;
    }
    // Usage gives the exact size of each earlier prompt. To keep the estimated part small, take the
    // parent or the grandparent, whichever ends soonest after the position, and measure back from
    // its end.
    let history = |id: CallId| Some(log.prompts[log.call(id).prompt?[Section::History]].weight);
    let ancestors = std::iter::successors(cost.parent, |&id| analysis.costs[id].parent);
    let reaching = ancestors
        .take(2)
        .map_while(|id| Some((id, history(id)?)).filter(|it| it.1 >= weight - preamble));
    let position = reaching.min_by_key(|&(_, history)| history).map(|(id, history)| {
        analysis.costs[id].prompt().saturating_sub(scale(id).span(history - (weight - preamble)))
    });
    position.unwrap_or_else(|| scale(call).at(weight)).max(cost.preamble)
}

/// Models a fix in which every call declares all the tools that its conversation ever uses. It sets
/// each of `changes` to cancel the change in the size of the tools, and returns breaks that add the
/// missing tools to the first call of each conversation.
fn pin_tools(analysis: &Analysis, workload: &Workload, changes: &mut [Break]) -> Vec<Break> {
    let (log, slots) = (&analysis.log, workload.slots);
    let tools = |at: usize| log.call(slots[at].call).prompt.unwrap_or_default()[Section::Tools];
    let tokens = |at: usize, weight| {
        let call = slots[at].call;
        let scale = analysis.scales[call].as_billed(analysis.costs[call].tokens.prompt());
        i32::try_from(scale.span(weight)).unwrap_or(i32::MAX)
    };
    changes.sort_by_key(|change| change.position);
    let mut first_calls: Vec<Break> = Vec::new();
    let (mut root, mut searched_to, mut seen) = (0, 0, FxHashMap::default());
    for change in changes {
        let at = change.position as usize;
        let Some(parent) = slots[at].parent(at) else { continue };
        // A conversation's slots are adjacent, so its first call is the nearest without a parent.
        let new_root = (searched_to..at).rev().find(|&index| slots[index].parent(index).is_none());
        searched_to = at;
        if let Some(new_root) = new_root {
            root = new_root;
            let own = log.prompts.back_from(tools(root)).map(|node| log.prompts.block(node));
            seen = own.map(|tool| (tool.identity, tool.weight)).collect();
            let first = Break { position: root as u32, intact: u32::MAX, added: 0, ..*change };
            first_calls.push(first);
        }
        let (old, new) = (log.prompts[tools(parent)].weight, log.prompts[tools(at)].weight);
        change.added = tokens(parent, old - new) - tokens(at, new - old);
        let own = log.prompts.back_from(tools(at)).map(|node| log.prompts.block(node));
        let unseen = own.filter(|tool| seen.insert(tool.identity, tool.weight).is_none());
        let missing = tokens(at, unseen.map(|tool| tool.weight).sum());
        if let Some(first) = first_calls.last_mut().filter(|it| it.position as usize == root) {
            first.added = first.added.saturating_add(missing);
        }
    }
    first_calls
}
