//! Plays a batch of conversations call by call.
//!
//! Each call goes through three steps. First its prompt is resized, because repairs and earlier
//! compactions have changed the history. Then [`Caching`] decides what the call reads and writes.
//! Last, a [`ContextPolicy`] may shorten the prompt before the call is priced.

use super::batch::{Batch, Slot};
use super::caching::{CacheSetup, Caching};
use super::outcome::{ReplayTotals, ReplayedCall};
use super::policy::{ContextPolicy, PendingCall};
use super::repairs::{CallRepair, RepairLimits, Repairs};
use super::resized::{ResizedCall, SentCall};
use crate::model::{Basis, CLOSING_TOKENS, CallCost, Usd};

/// How a replay differs from the log. The default changes nothing.
#[derive(Clone, Copy)]
pub struct Transformation<'a> {
    pub caching: Caching,
    pub repairs: Repairs<'a>,
    /// Puts back what recorded compactions removed, and leaves out their summary calls.
    pub undo_compactions: bool,
}

impl Transformation<'_> {
    pub fn of(caching: Caching) -> Self {
        Self { caching, repairs: Repairs::default(), undo_compactions: false }
    }
}

impl Default for Transformation<'_> {
    fn default() -> Self {
        Self::of(Caching::SetUp(CacheSetup::default()))
    }
}

/// A [`ContextPolicy`] without its associated type, so that it can be used as a trait object.
pub trait AnyPolicy: Send + Sync {
    /// Whether the policy can change a conversation whose prompts grow to `peak` tokens.
    fn acts_on(&self, peak: u32, window: u32) -> bool;

    /// Plays a batch. Each call is also pushed to `calls`, if that is given.
    fn play(
        &self,
        batch: &Batch,
        transformation: &Transformation,
        calls: Option<&mut Vec<ReplayedCall>>,
    ) -> ReplayTotals;
}

impl<P: ContextPolicy> AnyPolicy for P {
    fn acts_on(&self, peak: u32, window: u32) -> bool {
        self.trigger(window).is_none_or(|trigger| u64::from(peak) > trigger)
    }

    fn play(
        &self,
        batch: &Batch,
        transformation: &Transformation,
        mut calls: Option<&mut Vec<ReplayedCall>>,
    ) -> ReplayTotals {
        let mut repairs = transformation.repairs.starting_at(batch.start);
        let mut player = BatchPlayer {
            policy: self,
            batch,
            transformation,
            sent: Vec::with_capacity(batch.slots.len()),
            memories: Vec::with_capacity(batch.slots.len()),
            outcome: ReplayTotals::default(),
        };
        for ((position, &slot), cost) in (batch.start..).zip(batch.slots).zip(batch.calls()) {
            let (spent, parent) = (player.outcome.usd, player.parent(slot, cost));
            // Most calls have no break. For those, the compiler leaves out all the work on repairs.
            let prompt = if repairs.starts_at(position) {
                let limits = repair_limits(cost, parent.unwrap_or_default());
                player.play(slot, cost, parent, repairs.take(position, &limits))
            } else {
                player.play(slot, cost, parent, CallRepair::default())
            };
            if let (Some(calls), Some(prompt)) = (&mut calls, prompt) {
                let usd = player.outcome.usd - spent;
                calls.push(ReplayedCall { call: slot.call, usd, prompt });
            }
        }
        player.outcome
    }
}

struct BatchPlayer<'a, P: ContextPolicy> {
    policy: &'a P,
    batch: &'a Batch<'a>,
    transformation: &'a Transformation<'a>,
    /// These two have an item for each call that has been played.
    sent: Vec<SentCall>,
    memories: Vec<P::Memory>,
    outcome: ReplayTotals,
}

impl<P: ContextPolicy> BatchPlayer<'_, P> {
    /// The parent of the next call. One in another application is not replayed, so its logged sizes
    /// are used.
    #[inline(always)]
    fn parent(&self, slot: Slot, cost: &CallCost) -> Option<SentCall> {
        if let Some(at) = slot.parent(self.sent.len()) {
            return Some(self.sent[at]);
        }
        let parent = &self.batch.costs[cost.parent?];
        (parent.basis != Basis::Empty).then(|| SentCall::as_logged(parent))
    }

    /// Plays the next call, and returns the size of its prompt. Returns `None` if it is not sent.
    #[inline(always)]
    fn play(
        &mut self,
        slot: Slot,
        cost: &CallCost,
        mut parent: Option<SentCall>,
        repair: CallRepair,
    ) -> Option<u32> {
        let Transformation { caching, undo_compactions, .. } = *self.transformation;
        let (spent, parents_index) = (self.outcome.usd, slot.parent(self.sent.len()));
        let mut memory = parents_index.map(|at| self.memories[at]).unwrap_or_default();
        let before = parent.unwrap_or_default();
        let growth = if parent.is_some() { cost.prompt().saturating_sub(before.logged) } else { 0 };
        if undo_compactions && cost.writes_summary && parent.is_some() {
            self.sent.push(SentCall { growth, ..before });
            self.memories.push(memory);
            return None;
        }
        if let (Some(parent), Some(position)) = (&mut parent, repair.parents_breakpoint) {
            let refund = move_breakpoint_back(parent, position, cost, caching);
            self.outcome.usd = self.outcome.usd - refund;
            if let Some(at) = parents_index {
                self.sent[at] = *parent;
            }
        }

        let resized = ResizedCall::new((cost, slot), parent, repair, undo_compactions);
        if parent.is_some() {
            self.outcome.peak_continued = self.outcome.peak_continued.max(resized.prompt);
        }
        let (cache, has_moved_breakpoints) = caching.cache_use(&resized);
        self.outcome.moves_breakpoints |= has_moved_breakpoints;
        let mut call = PendingCall {
            cost,
            slot,
            caching,
            previous: parent.map(|parent| parent.prompt),
            prompt: resized.prompt,
            preamble: resized.preamble,
            cache,
            outcome: &mut self.outcome,
            unmanaged: resized.unmanaged,
            batch: self.batch,
            sent: &self.sent,
        };
        call.ping(before.prompt, before.cache.cached, caching.pings_before(cost));
        call.send(self.policy, &mut memory);
        let is_undone = undo_compactions && cost.compacted;
        let server_summarised = cost.extras.as_ref().is_some_and(|it| it.tokens.output > 0);
        if !(is_undone && server_summarised) {
            call.pay_extras(spent);
        }
        if !slot.is_continued && call.cache.cached > 0 {
            call.ping(call.prompt, call.cache.cached, caching.pings_after_last(cost));
        }

        let (prompt, cache) = (call.prompt, call.cache);
        self.outcome.compactions += u64::from(cost.compacted && !undo_compactions);
        self.sent.push(SentCall {
            logged: cost.prompt(),
            unmanaged: resized.unmanaged,
            prompt,
            growth,
            added_to_tools: resized.added_to_tools,
            cache,
            has_moved_breakpoints,
        });
        self.memories.push(memory);
        Some(prompt)
    }
}

fn repair_limits(cost: &CallCost, parent: SentCall) -> RepairLimits {
    let unread_by_parent = parent.prompt.saturating_sub(parent.cache.read);
    let read_by_parent = parent.logged.saturating_sub(unread_by_parent);
    RepairLimits {
        kept: parent.unmanaged.saturating_sub(parent.logged),
        history: cost.prompt().saturating_sub(cost.preamble),
        earliest_breakpoint: read_by_parent.saturating_add(CLOSING_TOKENS),
    }
}

/// Moves the parent's last breakpoint back to `position` in its logged prompt. Returns the money
/// that the parent saves by not writing the rest of its prompt to the cache.
fn move_breakpoint_back(
    parent: &mut SentCall,
    position: u32,
    cost: &CallCost,
    caching: Caching,
) -> Usd {
    let end = parent.prompt.saturating_sub(parent.logged.saturating_sub(position));
    let price = |cache| cost.model.price_or_zero(&caching.tokens(cost, parent.prompt, cache, 0));
    let (old, cached) = (parent.cache, cost.model.spec.cache.cacheable(end));
    parent.cache.cached = old.cached.min(cached).max(old.read);
    price(old) - price(parent.cache)
}
