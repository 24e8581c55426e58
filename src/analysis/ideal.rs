//! Works out what each call would read and write if every break were fixed and nothing expired.
//!
//! Several earlier calls may have sent a prefix that a call could reuse: its parent, a sibling, a
//! similar conversation, or any call with the same text. The longest of these prefixes wins.

use rayon::prelude::*;

use super::result::Analysis;
use crate::analysis::diff::ChangeKind;
use crate::analysis::diff::history::HistoryChange;
use crate::ingest::CallLog;
use crate::model::{Basis, CLOSING_TOKENS, CallId, Family, PrefixReuse, Section, Weight, narrow};

/// A prefix that an earlier call could have left in the cache for this one.
#[derive(Clone, Copy)]
struct ReusablePrefix {
    from: CallId,
    tokens: u32,
    /// The size is an estimate, and nothing suggests that the call missed this prefix.
    is_doubtful: bool,
    covers_preamble: bool,
}

/// The fields `ideal_read`, `ideal_cached` and `reuse` of a `CallCost`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct IdealSizes {
    pub read: u32,
    pub cached: u32,
    pub reuse: PrefixReuse,
}

pub struct IdealUse {
    pub sizes: IdealSizes,
    /// The call that left the longest prefix for this one.
    from: Option<CallId>,
}

/// The ideal use of the cache by every call. `preamble_of` gives the tokens of a call's tools and
/// system prompt.
pub fn of(analysis: &Analysis, preamble_of: impl Fn(CallId) -> u32) -> Vec<IdealUse> {
    let (costs, siblings) = (&analysis.costs, previous_siblings(analysis));
    let read_by =
        |id| longest_read(analysis, id, siblings.get(CallId::index(id)).copied().flatten());
    let mut all: Vec<_> = CallId::all_in_parallel(costs.len()).map(read_by).collect();
    drop(siblings);

    let mut last_uses = LastUses::new(&analysis.log);
    for (id, cost) in costs.enumerate() {
        let IdealUse { sizes: IdealSizes { read, ref mut reuse, .. }, from } = all[id];
        if cost.basis == Basis::Empty {
            last_uses.skip(id, cost.parent);
            continue;
        }
        let source = from.or(cost.parent);
        let reads_history =
            |source| read > 0 && read.saturating_sub(preamble_of(source)) > CLOSING_TOKENS;
        last_uses.record(id, source, source.is_some_and(reads_history), reuse);
        let mut keep = |earlier: CallId, tokens: u32| {
            all[earlier].sizes.cached = all[earlier].sizes.cached.max(tokens);
        };
        let Some(from) = from else { continue };
        if read > 0 {
            keep(from, read.min(costs[from].prompt()));
        }
        // No call reads the prompt that a compaction replaces. The client could not know that in
        // advance, so the parent's write does not count as wasted.
        if let Some(parent) = cost.parent
            && analysis.links[id].relation.shape.is_compaction()
        {
            keep(parent, narrow(costs[parent].tokens.cached()));
        }
    }
    all
}

/// For each call, the latest earlier call with the same parent. It is empty if no call has a parent.
fn previous_siblings(analysis: &Analysis) -> Vec<Option<CallId>> {
    if analysis.links.distinct().all(|link| link.parent().is_none()) {
        return Vec::new();
    }
    let mut latest_children = vec![None; analysis.links.len()];
    analysis
        .links
        .enumerate()
        .map(|(id, link)| latest_children[link.parent()?].replace(id))
        .collect()
}

/// What a call would read. The idle times, and what it must cache for later calls, are still unknown.
fn longest_read(analysis: &Analysis, id: CallId, sibling: Option<CallId>) -> IdealUse {
    let (link, cost) = (&analysis.links[id], &analysis.costs[id]);
    let unchanged =
        IdealSizes { read: cost.tokens.read, cached: cost.tokens.read, reuse: cost.reuse };
    if cost.basis == Basis::Empty {
        return IdealUse { sizes: unchanged, from: None };
    }
    // If the server ran tools or edited the context, usage does not give the size of the prompt.
    let server_worked = analysis.log.call(id).server_worked();
    let (mut longest, mut shares_preamble) = (None::<ReusablePrefix>, false);
    // Of prefixes with equal sizes this keeps the last, so that the parent is preferred.
    let mut consider = |prefix: Option<ReusablePrefix>| {
        let Some(prefix) = prefix else { return };
        shares_preamble |= prefix.covers_preamble;
        longest = longest.filter(|known| known.tokens > prefix.tokens).or(Some(prefix));
    };
    if !server_worked && cost.model.spec.cache.family != Family::None {
        consider(from_any_call(analysis, id));
        if link.compared_with().is_some() {
            consider(from_peer(analysis, id));
            consider(sibling.and_then(|sibling| from_sibling(analysis, id, sibling)));
            consider(from_parent(analysis, id));
        }
    }
    let read = longest.map_or(cost.tokens.read, |prefix| ideal_read(analysis, id, prefix));
    let from = longest.map(|prefix| prefix.from);
    let reuse = PrefixReuse {
        appends: link.parent().is_some() && link.relation.shape == HistoryChange::Appends,
        shares_preamble,
        written_by_other: from.filter(|_| from != link.parent()).is_some_and(|other| {
            analysis.costs[other].cache.cached.abs_diff(read) <= CLOSING_TOKENS
        }),
        ..PrefixReuse::default()
    };
    let cached = if server_worked { read.max(narrow(cost.tokens.cached())) } else { read };
    IdealUse { sizes: IdealSizes { read, cached, reuse }, from }
}

/// The size of `prefix`, or the recorded read if that is larger or within the margin of error.
fn ideal_read(analysis: &Analysis, id: CallId, prefix: ReusablePrefix) -> u32 {
    let cost = &analysis.costs[id];
    let (read, rules) = (cost.tokens.read, cost.model.spec.cache);
    let reusable = rules.cacheable(prefix.tokens.min(cost.prompt()));
    let is_poor_estimate =
        prefix.is_doubtful && (reusable - reusable / 4 <= read || analysis.scales[id].misfit);
    let is_usual_shortfall = analysis.changes[id].is_empty()
        && rules
            .slack(reusable.into())
            .is_some_and(|slack| u64::from(reusable) <= u64::from(read) + slack);
    if read > 0 && (is_poor_estimate || is_usual_shortfall) { read } else { reusable.max(read) }
}

/// Measures in tokens the prefix of this `weight` that call `from` sent and call `to` could reuse.
/// `is_broken` is true if a known change kept `to` from reading the prefix.
fn measure(
    analysis: &Analysis,
    (from, to): (CallId, CallId),
    weight: Weight,
    is_broken: bool,
) -> ReusablePrefix {
    let billed = analysis.costs[from].tokens;
    let scale = analysis.scales[from].as_billed(billed.prompt());
    let (tokens, is_doubtful) = if !scale.is_whole(weight) {
        (scale.at(weight), !is_broken)
    } else if billed.uncached <= CLOSING_TOKENS {
        (narrow(billed.cached()), false)
    } else {
        (scale.tokens, false)
    };
    let prefix = ReusablePrefix { from, tokens, is_doubtful, covers_preamble: true };
    if analysis.log.call(from).server_worked() {
        return ReusablePrefix {
            tokens: analysis.scales[to].at(weight),
            is_doubtful: true,
            ..prefix
        };
    }
    prefix
}

fn preamble_weight(analysis: &Analysis, id: CallId) -> Option<Weight> {
    let log = &analysis.log;
    Some(log.prompts.weight_before(log.call(id).prompt?, Section::History))
}

/// The parent's preamble, and as much of its history as this call still has.
fn from_parent(analysis: &Analysis, id: CallId) -> Option<ReusablePrefix> {
    let (link, changes) = (&analysis.links[id], &analysis.changes[id]);
    let parent = link.parent()?;
    if changes.iter().any(|change| change.what == ChangeKind::Api)
        || link.relation.shape == HistoryChange::Unknown
    {
        return None;
    }
    let (Some(old), Some(new)) = (preamble_weight(analysis, parent), preamble_weight(analysis, id))
    else {
        let appends = link.relation.shape == HistoryChange::Appends;
        return appends.then(|| measure(analysis, (parent, id), Weight(u32::MAX), false));
    };
    let is_resized = changes.iter().any(|change| {
        matches!(
            change.what,
            ChangeKind::ToolSet
                | ChangeKind::Edit
                | ChangeKind::OtherPreamble
                | ChangeKind::Flattening
        )
    });
    let preamble = if is_resized { old.min(new) } else { old };
    Some(measure(analysis, (parent, id), preamble + link.relation.reusable, !changes.is_empty()))
}

/// The prefix shared with another child of the same parent. Two forks can share more than their
/// parent sent. [`from_any_call`] misses that prefix if a setting changed, since settings are part
/// of its key.
fn from_sibling(analysis: &Analysis, id: CallId, sibling: CallId) -> Option<ReusablePrefix> {
    let (log, changes) = (&analysis.log, &analysis.changes[id]);
    let only_settings = changes.iter().all(|change| matches!(change.what, ChangeKind::Setting(_)));
    if changes.is_empty() || !only_settings || log.call(sibling).failed() {
        return None;
    }
    let (old, new) = (log.call(sibling).prompt?, log.call(id).prompt?);
    let common = log.prompts.common(old[Section::History], new[Section::History]);
    let weight = preamble_weight(analysis, id)? + log.prompts[common].weight;
    let same_preamble = log.prompts.preamble_key(old) == log.prompts.preamble_key(new);
    same_preamble.then(|| measure(analysis, (sibling, id), weight, true))
}

/// The preamble of a similar conversation, up to the first difference that is not accidental.
fn from_peer(analysis: &Analysis, id: CallId) -> Option<ReusablePrefix> {
    let ((peer, _), changes) = (analysis.links[id].peer()?, &analysis.changes[id]);
    if !changes.first()?.what.is_accidental() {
        return None;
    }
    let lasting = changes.iter().find(|change| !change.what.is_accidental());
    let weight = lasting.map(|change| change.intact).or(preamble_weight(analysis, peer))?;
    let prefix = measure(analysis, (peer, id), weight, true);
    Some(ReusablePrefix { covers_preamble: lasting.is_none(), ..prefix })
}

/// The longest prefix that any earlier call sent unchanged.
fn from_any_call(analysis: &Analysis, id: CallId) -> Option<ReusablePrefix> {
    if analysis.links[id].partial {
        return None;
    }
    let shared = analysis.shared_prefixes[id]?;
    let covers_preamble = shared.weight >= preamble_weight(analysis, id)?;
    Some(ReusablePrefix {
        covers_preamble,
        ..measure(analysis, (shared.by, id), shared.weight, false)
    })
}

/// Which call last used each prefix, in a cache in which every break is fixed.
struct LastUses<'a> {
    log: &'a CallLog,
    /// For each call, the last call that sent or read its whole prompt.
    prompts: Vec<Option<CallId>>,
    /// For each call, its index in `preambles`. Calls with the same preamble have the same index.
    preamble_of: Vec<u32>,
    preambles: Vec<Option<CallId>>,
}

impl<'a> LastUses<'a> {
    fn new(log: &'a CallLog) -> Self {
        let calls = log.calls.len();
        Self { log, prompts: vec![None; calls], preamble_of: vec![0; calls], preambles: vec![None] }
    }

    /// Skips a failed call, which does not use the cache. Its children see the times of its parent.
    fn skip(&mut self, id: CallId, parent: Option<CallId>) {
        if let Some(parent) = parent {
            (self.prompts[id], self.preamble_of[id]) =
                (self.prompts[parent], self.preamble_of[parent]);
        }
    }

    /// Sets the idle times of a call that reads from `source`, and notes its use of the cache.
    fn record(
        &mut self,
        id: CallId,
        source: Option<CallId>,
        reads_history: bool,
        reuse: &mut PrefixReuse,
    ) {
        let idle_since = |earlier: Option<CallId>| {
            let millis = self.log.call(id).time?.millis() - self.log.call(earlier?).time?.millis();
            Some(((millis + 999) / 1000).clamp(0, u16::MAX.into()) as u16)
        };
        let mut place = None;
        if let Some(source) = source {
            let shared_place = self.preamble_of[source];
            reuse.preamble_idle = idle_since(self.preambles[shared_place as usize]).unwrap_or(0);
            reuse.idle = reuse.preamble_idle;
            if reads_history {
                reuse.idle = idle_since(self.prompts[source].replace(id)).unwrap_or(0);
            }
            place = reuse.shares_preamble.then_some(shared_place);
        }
        let place = place.unwrap_or_else(|| {
            self.preambles.push(None);
            self.preambles.len() as u32 - 1
        });
        (self.prompts[id], self.preamble_of[id], self.preambles[place as usize]) =
            (Some(id), place, Some(id));
    }
}
