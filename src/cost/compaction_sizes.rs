//! How large a prompt is just after a compaction.
//!
//! Real agents leave far more than a short summary, because they keep recent turns and restore
//! files. The best evidence is used first: the user's `--summary-tokens`, then the compactions in
//! the log, then measurements of the same agent, and only then a plain summary.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::analysis::Analysis;
use crate::analysis::apps::Apps;
use crate::analysis::diff::history::{Compaction, HistoryChange};
use crate::analysis::replay::Workload;
use crate::catalog::agents::AgentFacts;
use crate::model::{Agent, AppId, CallId};

const DEFAULT_SUMMARY_TOKENS: u32 = 4000;
/// After a compaction, an agent spends about this many calls on fetching the information that it
/// lost.
pub const REREADING_CALLS: u32 = 20;

/// What one compaction writes and keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CompactionSize {
    /// The output tokens of the summary call.
    pub summary: u32,
    /// The minimum size of the history after the compaction, in tokens.
    pub kept: u32,
    /// The extra tokens that each call added to its prompt after the log's own compactions,
    /// compared with the calls before them.
    pub rereading: u32,
    pub evidence: SizeEvidence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SizeEvidence {
    /// Nothing is known but the size of the summary.
    SummaryOnly,
    SameAgent(&'static str),
    OwnCompactions,
}

/// The compaction size for each application.
pub struct CompactionSizes<'a> {
    apps: Option<&'a Apps>,
    by_app: FxHashMap<AppId, CompactionSize>,
    otherwise: CompactionSize,
}

/// The key under which compactions are measured. An agent compacts in the same way in every
/// project, so the measurements of all its projects are pooled.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Compactor {
    Agent(Agent),
    App(AppId),
}

impl<'a> CompactionSizes<'a> {
    /// Every compaction leaves only a summary, of the given size or the default one.
    pub fn of_summary(tokens: Option<u32>) -> Self {
        let summary = tokens.unwrap_or(DEFAULT_SUMMARY_TOKENS);
        let otherwise =
            CompactionSize { summary, kept: 0, rereading: 0, evidence: SizeEvidence::SummaryOnly };
        Self { apps: None, by_app: FxHashMap::default(), otherwise }
    }

    pub fn measured(analysis: &'a Analysis, workload: &Workload) -> Self {
        let mut compactors = FxHashMap::default();
        let mut measurements = FxHashMap::<Compactor, Vec<(u32, u32)>>::default();
        let found = workload.slots.par_iter().enumerate().filter_map(|(index, slot)| {
            let measurement = measure(analysis, workload, index);
            let is_agent = || analysis.log.call(slot.call).config.agent.is_some();
            let counts = measurement.is_some() || (slot.parent(index).is_none() && is_agent());
            counts.then_some((slot.call, measurement))
        });
        for (call, measurement) in found.collect::<Vec<_>>() {
            let (app, config) = (analysis.apps.of(call), &analysis.log.call(call).config);
            let compactor = config.agent.map_or(Compactor::App(app), Compactor::Agent);
            compactors.insert(app, (compactor, AgentFacts::of(config)));
            measurements.entry(compactor).or_default().extend(measurement);
        }
        let size = |(compactor, agent): (Compactor, Option<&'static AgentFacts>)| {
            let own = &measurements[&compactor];
            let (kept, evidence) = if own.is_empty() {
                (agent?.kept_after_compaction?, SizeEvidence::SameAgent(&agent?.name))
            } else {
                (median(own.iter().map(|&(kept, _)| kept)), SizeEvidence::OwnCompactions)
            };
            let rereading = median(own.iter().map(|&(_, rereading)| rereading));
            Some(CompactionSize {
                summary: DEFAULT_SUMMARY_TOKENS.min(kept),
                kept,
                rereading,
                evidence,
            })
        };
        let by_app =
            compactors.into_iter().filter_map(|(app, it)| Some((app, size(it)?))).collect();
        Self { apps: Some(&analysis.apps), by_app, ..Self::of_summary(None) }
    }

    pub fn of(&self, call: CallId) -> CompactionSize {
        let own = self.apps.and_then(|apps| self.by_app.get(&apps.of(call)));
        *own.unwrap_or(&self.otherwise)
    }

    /// The median size that a prompt would have just after a compaction. Prompts that a compaction
    /// would enlarge are left out. A trigger below this size would compact on every call.
    pub fn typical_restart(&self, workload: &Workload) -> Option<u32> {
        let restarts = workload.slots.iter().filter_map(|slot| {
            let cost = &workload.costs[slot.call];
            let step = cost.prompt().saturating_sub(workload.costs[cost.parent?].prompt());
            let restart = self.of(slot.call).restart(cost.preamble, step);
            (restart <= cost.prompt()).then_some(restart)
        });
        Some(median(restarts)).filter(|&tokens| tokens > 0)
    }
}

impl CompactionSize {
    /// The size of the prompt after a compaction that leaves the `recent` tokens as they are.
    pub fn restart(self, preamble: u32, recent: u32) -> u32 {
        preamble.saturating_add(self.summary.saturating_add(recent).max(self.kept))
    }
}

/// Measures a compaction, if the call at `index` is the first after a summary. Returns the tokens
/// of history that were kept, and how much faster the prompt grew per call afterwards.
fn measure(analysis: &Analysis, workload: &Workload, index: usize) -> Option<(u32, u32)> {
    let slots = workload.slots;
    let cost = |at: usize| &workload.costs[slots[at].call];
    let only_pruned = |at: usize| {
        analysis.links[slots[at].call].relation.shape == HistoryChange::Compacts(Compaction::Prune)
    };
    if !cost(index).compacted || only_pruned(index) {
        return None;
    }
    let earlier = std::iter::successors(slots[index].parent(index), |&at| slots[at].parent(at));
    let earlier = earlier.filter(|&at| !cost(at).writes_summary).take(REREADING_CALLS as usize + 1);
    let mut before: Vec<_> = earlier.map(|at| cost(at).prompt()).collect();
    before.reverse();
    // Ignore a compaction that removed less than a third of the prompt. Claude Code reports one
    // even when it has only cleared a few tool results.
    if u64::from(cost(index).prompt()) * 3 > u64::from(*before.last()?) * 2 {
        return None;
    }
    let (mut after, mut latest) = (vec![cost(index).prompt()], index);
    for at in (index + 1..slots.len()).take(2 * REREADING_CALLS as usize) {
        if slots[at].parent(at) == Some(latest) && after.len() <= REREADING_CALLS as usize {
            after.push(cost(at).prompt());
            latest = at;
        }
    }
    let kept = cost(index).prompt().saturating_sub(cost(index).preamble);
    Some((kept, mean_growth(&after).saturating_sub(mean_growth(&before))))
}

fn mean_growth(sizes: &[u32]) -> u32 {
    let steps = sizes.windows(2).map(|pair| u64::from(pair[1].saturating_sub(pair[0])));
    steps.sum::<u64>().checked_div(sizes.len().saturating_sub(1) as u64).unwrap_or(0) as u32
}

/// The upper median, or zero if there are no values.
fn median(values: impl Iterator<Item = u32>) -> u32 {
    let mut values = Vec::from_iter(values);
    let middle = values.len() / 2;
    if values.is_empty() { 0 } else { *values.select_nth_unstable(middle).1 }
}
