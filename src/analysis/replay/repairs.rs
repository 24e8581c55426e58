//! The cache breaks in a workload, and the ways in which a replay can repair them.

use crate::model::CacheUse;

/// One cause of one call's cache miss.
#[derive(Clone, Copy, Debug, Default)]
pub struct Break {
    /// The position of the call in its application's workload.
    pub position: u32,
    /// The index of the finding in [`Repairs::chosen`].
    pub finding: u32,
    /// The most tokens that the call can read while this cause remains.
    pub intact: u32,
    /// The tokens that a repair adds to this prompt, and so to all later prompts. An example is the
    /// messages that a sliding window dropped on this call. Negative if the repair removes tokens.
    pub added: i32,
    /// Once the cause is repaired, the call follows the whole of its parent's prompt, in the same cache.
    pub extends_parent: bool,
    /// For [`Repair::ShareFixedText`]: what the call reads and caches once its fixed text is first.
    /// For [`Repair::ReachEntry`]: what it reads from that entry.
    pub shared: CacheUse,
}

/// A change to an application's code that removes a cause of cache misses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repair {
    /// The text that changed is kept constant. Text that has to change is sent as a new message.
    KeepUnchanged,
    /// Every call of a conversation sends all the tools that any of its calls had.
    PinTools,
    /// Messages that were dropped or rewritten stay in the history, and are paid for.
    KeepHistory,
    /// Like `KeepHistory`, until the kept messages have doubled the history. Then they are all
    /// dropped at once.
    DropInBatches,
    /// The last breakpoint goes before the text that the next call changes.
    BreakpointBeforeChange,
    /// A side call is sent as one more turn of its parent's conversation.
    ContinueParent,
    /// Text that separate calls have in common goes before the text that varies.
    ShareFixedText,
    /// Text that the history already has is not appended again.
    SendOnce,
    /// An extra breakpoint lets the call read an entry that was further back than the provider
    /// searches. Longer entries may have expired.
    ReachEntry,
}

/// The breaks of one application, and which of them are repaired.
#[derive(Clone, Copy, Default)]
pub struct Repairs<'a> {
    /// Sorted by position.
    pub breaks: &'a [Break],
    /// For each finding, how it is repaired, if it is.
    pub chosen: &'a [Option<Repair>],
}

/// The sizes that decide whether a repair can be applied to a call.
pub(super) struct RepairLimits {
    /// The tokens that earlier repairs have kept in the history.
    pub kept: u32,
    /// The size of the call's recorded history.
    pub history: u32,
    /// The earliest position that the parent's last breakpoint can usefully move back to. Before
    /// it, the parent would lose part of its own read, or this call would gain nothing.
    pub earliest_breakpoint: u32,
}

/// The combined effect of the repairs on one call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct CallRepair {
    /// The first cause of the miss is gone, so the call may read more than it did.
    pub lifts_miss: bool,
    /// The position of the first cause that remains.
    pub limit: Option<u32>,
    /// The prompt starts with the whole of its parent's.
    pub extends_parent: bool,
    pub added_to_history: u32,
    pub removed_from_history: u32,
    pub added_to_tools: i32,
    /// The parent's last breakpoint moves back to this position.
    pub parents_breakpoint: Option<u32>,
    /// The messages that earlier repairs kept are dropped on this call.
    pub drops_kept: bool,
    /// What the call reads and caches now that its fixed text comes first.
    pub shared: Option<CacheUse>,
    /// The size of an entry that the call can now reach.
    pub reached_entry: u32,
}

impl<'a> Repairs<'a> {
    /// Leaves out the breaks before `position`.
    pub(super) fn starting_at(self, position: u32) -> Self {
        let start = self.breaks.partition_point(|it| it.position < position);
        Self { breaks: &self.breaks[start..], ..self }
    }

    /// Whether the next break belongs to the call at `position`.
    pub(super) fn starts_at(&self, position: u32) -> bool {
        self.breaks.first().is_some_and(|next| next.position == position)
    }

    /// Removes the breaks of the call at `position` from the front of `breaks`, and combines their
    /// repairs.
    pub(super) fn take(&mut self, position: u32, limits: &RepairLimits) -> CallRepair {
        let count = self.breaks.iter().take_while(|it| it.position == position).count();
        let (own, later) = self.breaks.split_at(count);
        self.breaks = later;

        let (mut effect, mut first_repaired) = (CallRepair::default(), u32::MAX);
        // Each finding about the history counts all the messages that the call dropped, so take the
        // maximum and not the sum.
        let mut restored = 0;
        for cause in own {
            let added = cause.added.max(0).unsigned_abs();
            let is_repaired = match self.chosen[cause.finding as usize] {
                None => false,
                Some(Repair::KeepUnchanged) => {
                    effect.added_to_history = effect.added_to_history.saturating_add(added);
                    effect.extends_parent |= cause.extends_parent;
                    true
                }
                Some(Repair::PinTools) => {
                    effect.added_to_tools = cause.added;
                    true
                }
                Some(Repair::DropInBatches)
                    if limits.kept.saturating_add(added) > limits.history =>
                {
                    effect.drops_kept = true;
                    false
                }
                Some(Repair::KeepHistory | Repair::DropInBatches | Repair::ContinueParent) => {
                    restored = restored.max(added);
                    effect.extends_parent = true;
                    true
                }
                Some(Repair::BreakpointBeforeChange)
                    if cause.intact >= limits.earliest_breakpoint =>
                {
                    let earliest = effect.parents_breakpoint.unwrap_or(u32::MAX).min(cause.intact);
                    effect.parents_breakpoint = Some(earliest);
                    true
                }
                Some(Repair::BreakpointBeforeChange) => false,
                Some(Repair::SendOnce) => {
                    effect.removed_from_history = cause.added.unsigned_abs();
                    continue;
                }
                Some(Repair::ReachEntry) => {
                    effect.reached_entry = cause.shared.read;
                    continue;
                }
                Some(Repair::ShareFixedText) => {
                    effect.shared = Some(cause.shared);
                    true
                }
            };
            if is_repaired {
                first_repaired = first_repaired.min(cause.intact);
            } else {
                effect.limit = Some(effect.limit.unwrap_or(u32::MAX).min(cause.intact));
            }
        }
        effect.added_to_history = effect.added_to_history.saturating_add(restored);
        effect.lifts_miss = first_repaired < effect.limit.unwrap_or(u32::MAX);
        effect
    }
}

#[cfg(test)]
mod tests {
    use super::Repair::*;
    use super::*;

    /// Combines a clock at token 100 with 700 tokens that are dropped at token 3,000.
    fn effect(chosen: [Option<Repair>; 2], kept: u32, earliest_breakpoint: u32) -> CallRepair {
        let clock = Break { position: 4, finding: 0, intact: 100, added: 10, ..Break::default() };
        let dropped = Break { finding: 1, intact: 3000, added: 700, extends_parent: true, ..clock };
        let mut repairs = Repairs { breaks: &[clock, dropped], chosen: &chosen };
        repairs.take(4, &RepairLimits { kept, history: 2000, earliest_breakpoint })
    }

    #[test]
    fn a_miss_lasts_from_the_first_cause_that_is_not_repaired() {
        let frozen = Some(KeepUnchanged);
        let table = [
            ([None, None], 0, 0, (false, Some(100), 0)),
            ([frozen, None], 0, 0, (true, Some(3000), 10)),
            ([None, Some(KeepHistory)], 0, 0, (false, Some(100), 700)),
            ([frozen, Some(KeepHistory)], 9000, 0, (true, None, 710)),
            ([frozen, Some(DropInBatches)], 1300, 0, (true, None, 710)),
            ([frozen, Some(DropInBatches)], 1400, 0, (true, Some(3000), 10)),
            ([frozen, Some(BreakpointBeforeChange)], 0, 2500, (true, None, 10)),
            ([frozen, Some(BreakpointBeforeChange)], 0, 3500, (true, Some(3000), 10)),
        ];
        for (chosen, kept, earliest_breakpoint, expected) in table {
            let it = effect(chosen, kept, earliest_breakpoint);
            assert_eq!((it.lifts_miss, it.limit, it.added_to_history), expected, "{chosen:?}");
        }
    }
}
