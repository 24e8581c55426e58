//! Decides which call continues which, and records the reason for each link.
//!
//! The steps go from the strongest evidence to the weakest. Each looks at one call at a time and
//! reads only the results of earlier steps, so it runs in parallel and gives the same result with
//! any number of threads.

mod evidence;
mod index;
mod labels;
mod link;
mod order;
mod peers;
mod quotes;
mod search;
mod stated;
mod usage_only;

pub use link::{Link, LinkReason, Pairing, Peer};
pub use order::put_parents_first;
pub use quotes::quoted_weight;
pub use stated::stated_links;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::apps::{AppGrouping, Apps, app_label};
use crate::analysis::diff::history::{
    Compaction, HistoryChange, HistoryDiff, HistoryFacts, Removed, Replacement,
};
use crate::analysis::diff::{Pair, turns};
use crate::analysis::profile::Profiles;
use crate::ingest::CallLog;
use crate::model::{CallId, Column, Section, Weight};
use labels::Sessions;
use link::Relative;
use quotes::QuoteFinder;
use search::{Scope, Search, has_replies};

/// A preamble below this weight, as in a mock log, is too short to identify an application. When
/// looking for parents, all unlabelled calls with such a preamble count as one application.
const TINY_PREAMBLE: Weight = Weight(100);

/// The facts about each call that rewrote its parent's history. Few calls do.
type Rewrites = FxHashMap<CallId, HistoryFacts>;

pub struct Lineage {
    pub links: Column<Link>,
    /// The number of each call's conversation, from 1.
    pub threads: Vec<u32>,
    pub apps: Apps,
}

/// Completes the `links` that [`stated_links`] began, and finds the application of every call.
pub fn trace(
    log: &CallLog,
    profiles: &Profiles,
    pairing: Pairing,
    mut links: Vec<Link>,
) -> Lineage {
    let sessions = Sessions::new(log);
    let has_conversations = pairing == Pairing::ByContent && has_replies(log);
    let grouping = if has_conversations || (pairing == Pairing::ByContent && !sessions.is_empty()) {
        link_by_content(log, profiles, &sessions, &mut links)
    } else {
        AppGrouping::new(log, |call| links[call].parent())
    };
    let mut rewrites = compare_histories(log, profiles, &mut links);
    if has_conversations {
        link_by_quotes(log, profiles, &sessions, &mut links, &mut rewrites);
    }
    classify(&mut links, &rewrites);
    let threads = number_conversations(log, &mut links);
    let apps = grouping.finish(log, |call| links[call].parent());
    peers::assign(log, profiles, &apps, &mut links);
    let links = Column::in_parallel(links.len(), |id| (links[id], links[id].sharing()));
    Lineage { links, threads, apps }
}

/// Searches for parents in two passes: in the whole log with strong evidence, then within each
/// application with weak evidence. The applications are found in between, from the conversations of
/// the first pass.
fn link_by_content(
    log: &CallLog,
    profiles: &Profiles,
    sessions: &Sessions,
    links: &mut [Link],
) -> AppGrouping {
    let as_parent = |(parent, reason)| Relative::Parent(parent, reason);
    let has_requests = log.calls.iter().any(|call| call.prompt.is_some());
    let search = has_requests.then(|| Search::new(log, profiles, sessions, None));
    let first_pass =
        CallId::all_in_parallel(links.len()).zip(&mut *links).filter_map(|(id, link)| {
            let call = log.call(id);
            if call.follows.is_some() || (call.prompt.is_none() && call.config.agent.is_some()) {
                return None;
            }
            let Some(search) = search.as_ref().filter(|_| call.prompt.is_some()) else {
                let parent = usage_only::parent_of(log, sessions, id);
                link.relative = parent.map(|parent| Relative::Parent(parent, LinkReason::Assumed));
                return None;
            };
            let found = search.parent_of(id);
            let peer = || Some(Relative::Peer(search.same_opening(id)?, Peer::SameOpening));
            link.relative = found.parent.map(as_parent).or_else(peer);
            found.is_open.then_some(id)
        });
    let open: Vec<_> = first_pass.collect();
    let group = || AppGrouping::new(log, |call| links[call].parent());
    let (grouping, ()) = rayon::join(group, || drop(search));
    if open.is_empty() {
        return grouping;
    }
    let scope_of = |id: CallId| {
        let call = log.call(id);
        let preamble = log.prompts.weight_before(call.prompt.unwrap_or_default(), Section::History);
        if preamble < TINY_PREAMBLE && app_label(log.labels(call)).is_none() {
            1
        } else {
            grouping.of(id).0 + 2
        }
    };
    let needed: FxHashSet<Scope> = open.iter().map(|&id| scope_of(id)).collect();
    let scopes = CallId::all_in_parallel(links.len()).map(scope_of);
    let scopes: Vec<_> = scopes.map(|scope| needed.contains(&scope).then_some(scope)).collect();
    let search = Search::new(log, profiles, sessions, Some(&scopes));
    let found: Vec<_> = open.par_iter().map(|&id| search.parent_of(id).parent).collect();
    for (id, parent) in open.into_iter().zip(found) {
        links[id].relative = parent.map(as_parent).or(links[id].relative);
    }
    grouping
}

/// Compares each call's history with its parent's.
fn compare_histories(log: &CallLog, profiles: &Profiles, links: &mut [Link]) -> Rewrites {
    let may_be_partial = if log.states_parents { &*links } else { &[] };
    let partial: FxHashSet<_> = CallId::enumerate(may_be_partial)
        .filter(|(_, link)| link.partial)
        .map(|(id, _)| id)
        .collect();
    let compare = |(new, link): (CallId, &mut Link)| {
        let pair = Pair { log, profiles, old: link.parent()?, new };
        let (parent, call) = pair.calls();
        let mut facts = None;
        if parent.prompt.is_none() || call.prompt.is_none() {
            link.relation.shape = usage_only::history_change(parent, call);
            link.relation.advances = true;
        } else {
            (link.relation, facts) = turns::compare(pair);
            // A stated link is a real continuation even with no reply in between, as after a warm-up.
            link.relation.advances |= link.reason() == Some(LinkReason::Stated);
            if partial.contains(&pair.old) && call.follows.is_none() {
                (link.relation.shape, facts) = (HistoryChange::Unknown, None);
            }
        }
        Some((new, facts?))
    };
    CallId::all_in_parallel(links.len()).zip(links).filter_map(compare).collect()
}

fn link_by_quotes(
    log: &CallLog,
    profiles: &Profiles,
    sessions: &Sessions,
    links: &mut [Link],
    rewrites: &mut Rewrites,
) {
    let may_hold_summary = |id| {
        rewrites.get(&id).is_some_and(|facts| {
            matches!(
                facts.removed,
                Removed::OldestTurns | Removed::MiddleTurns | Removed::LaterTurns
            )
        })
    };
    let (flattenings, summaries) =
        QuoteFinder::new(log, profiles, sessions, links).find(may_hold_summary);
    for found in flattenings {
        let link = &mut links[found.call];
        link.relative = Some(Relative::Parent(found.parent, LinkReason::Flattened));
        link.relation =
            HistoryDiff { shape: HistoryChange::Flattens, advances: false, reusable: found.quoted };
    }
    for summary in summaries {
        let link = &mut links[summary.call];
        if let Some(facts) = rewrites.get_mut(&summary.call) {
            facts.replacement = Replacement::WrittenSummary;
            link.relation.advances = true;
            links[summary.writer].writes_summary |= facts.classify().is_compaction();
        } else {
            link.relative = Some(Relative::Parent(summary.parent, LinkReason::Summary));
            let shape = HistoryChange::Compacts(Compaction::Summary);
            link.relation = HistoryDiff { shape, advances: true, reusable: Weight::ZERO };
            links[summary.writer].writes_summary = true;
        }
    }
}

/// Classifies each rewritten history. This has to wait until all links are known, because dropping
/// turns on consecutive calls is a sliding window and not a compaction.
fn classify(links: &mut [Link], rewrites: &Rewrites) {
    let is_cut = |id: &CallId| {
        rewrites.get(id).is_some_and(|facts| {
            let is_small =
                matches!(facts.replacement, Replacement::Nothing | Replacement::ShortText);
            let change = facts.classify();
            is_small && (change.is_compaction() || change == HistoryChange::Truncates)
        })
    };
    let mut recurring = FxHashSet::default();
    for &id in rewrites.keys().filter(|id| is_cut(id)) {
        if let Some(parent) = links[id].parent().filter(is_cut) {
            recurring.extend([parent, id]);
        }
    }
    for (&id, facts) in rewrites {
        let relation = &mut links[id].relation;
        relation.shape = HistoryFacts { recurs: recurring.contains(&id), ..*facts }.classify();
        relation.reusable = match relation.shape {
            HistoryChange::Edits | HistoryChange::Truncates => facts.after,
            HistoryChange::Moves => facts.before,
            _ => relation.reusable,
        };
    }
}

/// Sets `turn` and `continued`, and returns the number of each call's conversation.
fn number_conversations(log: &CallLog, links: &mut [Link]) -> Vec<u32> {
    let (mut threads, mut count) = (Vec::with_capacity(links.len()), 0);
    for id in CallId::all(links.len()) {
        let Some(parent) = links[id].parent() else {
            count += 1;
            threads.push(count);
            continue;
        };
        links[parent].continued |= !log.call(id).failed();
        links[id].turn = links[parent].turn + u32::from(links[id].relation.advances);
        threads.push(threads[parent]);
    }
    threads
}
