//! Runs a replay over many batches in parallel.

use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::batch::{Batch, NO_WINDOW, Slot};
use super::engine::{AnyPolicy, Transformation};
use super::outcome::{ReplayTotals, ReplayedCall};
use super::policy::Unmanaged;
use crate::model::{CallCost, CallId, Column, Usd};

/// A batch ends with the first conversation that takes it past this many calls.
const BATCH_CALLS: usize = 512;

/// Calls that are ready to be replayed: those of one application, or those of all.
pub struct Workload<'a> {
    pub costs: &'a Column<CallCost>,
    pub slots: &'a [Slot],
    pub batches: Vec<Batch<'a>>,
}

impl<'a> Workload<'a> {
    pub(super) fn new(costs: &'a Column<CallCost>, slots: &'a [Slot]) -> Self {
        let (mut batches, mut rest) = (Vec::new(), slots);
        while !rest.is_empty() {
            let next_root = (BATCH_CALLS..rest.len()).find(|&at| rest[at].parent_distance == 0);
            let (own, later) = rest.split_at(next_root.unwrap_or(rest.len()));
            let smallest_window = own.iter().map(|slot| slot.window).min().unwrap_or(NO_WINDOW);
            let start = (slots.len() - rest.len()) as u32;
            batches.push(Batch { costs, slots: own, start, smallest_window });
            rest = later;
        }
        Self { costs, slots, batches }
    }

    pub fn calls(&self) -> impl Iterator<Item = &'a CallCost> + Clone {
        self.slots.iter().map(|slot| &self.costs[slot.call])
    }

    /// Whether this holds for any call.
    pub fn any_call(&self, holds: impl Fn(&CallCost) -> bool) -> bool {
        // The values are shared and lie side by side, so they are quicker to rule out than the calls.
        let is_most = self.slots.len() > self.costs.len() / 2;
        (!is_most || self.costs.distinct().any(&holds)) && self.calls().any(holds)
    }

    /// The index of the batch that holds the call at `position`.
    pub fn batch_at(&self, position: u32) -> usize {
        self.batches.partition_point(|batch| batch.start <= position) - 1
    }

    /// Replays every call.
    pub fn replay<'w>(&'w self, transformation: Transformation<'w>) -> Replay<'w> {
        let play = |batch| Unmanaged.play(batch, &transformation, None);
        let by_batch: Vec<_> = self.batches.par_iter().map(play).collect();
        Replay { workload: self, transformation, total: by_batch.iter().copied().sum(), by_batch }
    }

    /// The totals of a replay, or `None` if it costs more than `limit`. No batch costs less than
    /// nothing, so the replay stops as soon as some of its batches have passed the limit.
    pub fn replay_up_to(
        &self,
        limit: Usd,
        transformation: &Transformation,
    ) -> Option<ReplayTotals> {
        let spent = Mutex::new(Usd::ZERO);
        let play = |batch| {
            let totals = Unmanaged.play(batch, transformation, None);
            let mut spent = spent.lock().unwrap_or_else(PoisonError::into_inner);
            *spent += totals.usd;
            (*spent <= limit).then_some(totals)
        };
        // The largest conversations come last, and reach the limit soonest.
        let by_batch: Option<Vec<_>> = self.batches.par_iter().rev().map(play).collect();
        Some(by_batch?.into_iter().sum())
    }

    /// Replays only the batches with these indices.
    pub fn replay_part(&self, batches: &[usize], transformation: &Transformation) -> ReplayTotals {
        let play = |&index: &usize| Unmanaged.play(&self.batches[index], transformation, None);
        batches.par_iter().map(play).sum()
    }

    /// Replays the calls that are wanted, and returns each of them in no particular order.
    pub fn replay_calls(
        &self,
        transformation: &Transformation,
        policy: Option<&dyn AnyPolicy>,
        is_wanted: &(dyn Fn(CallId) -> bool + Sync),
    ) -> Vec<ReplayedCall> {
        let play = |batch: &Batch| {
            let mut calls = Vec::new();
            if batch.slots.iter().any(|slot| is_wanted(slot.call)) {
                policy.unwrap_or(&Unmanaged).play(batch, transformation, Some(&mut calls));
            }
            calls.into_iter().filter(|replayed| is_wanted(replayed.call))
        };
        self.batches.par_iter().flat_map_iter(play).collect()
    }
}

/// A finished replay with no [`ContextPolicy`](super::ContextPolicy). It is the baseline against
/// which policies are tried.
pub struct Replay<'a> {
    workload: &'a Workload<'a>,
    pub transformation: Transformation<'a>,
    pub total: ReplayTotals,
    by_batch: Vec<ReplayTotals>,
}

impl Replay<'_> {
    /// The outcome of the batches with these indices.
    pub fn part(&self, batches: &[usize]) -> ReplayTotals {
        batches.iter().map(|&index| self.by_batch[index]).sum()
    }

    /// The totals with `policy` applied. Only the batches with a prompt above the policy's trigger
    /// are replayed again.
    pub fn with_policy(&self, policy: &dyn AnyPolicy) -> ReplayTotals {
        let play = |(batch, unmanaged): (&Batch, &ReplayTotals)| {
            if policy.acts_on(unmanaged.peak_continued, batch.smallest_window) {
                policy.play(batch, &self.transformation, None)
            } else {
                *unmanaged
            }
        };
        self.workload.batches.par_iter().zip(&self.by_batch).map(play).sum()
    }
}
