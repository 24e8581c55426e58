//! The size that a call has in a replay, once repairs and compactions have changed its history.

use super::batch::Slot;
use super::repairs::CallRepair;
use crate::model::{CacheUse, CallCost};

/// A call that has been replayed, with the sizes that its children need.
#[derive(Clone, Copy, Default)]
pub(super) struct SentCall {
    /// The size of the prompt in the log.
    pub logged: u32,
    /// Its size after repairs, if no policy had shortened the history.
    pub unmanaged: u32,
    /// The size at which it was sent.
    pub prompt: u32,
    /// How much longer the prompt was than its parent's, in the log.
    pub growth: u32,
    pub added_to_tools: i32,
    pub cache: CacheUse,
    pub has_moved_breakpoints: bool,
}

impl SentCall {
    pub fn as_logged(cost: &CallCost) -> Self {
        let prompt = cost.prompt();
        Self { logged: prompt, unmanaged: prompt, prompt, cache: cost.cache, ..Self::default() }
    }
}

/// A call with the size that it has in this replay.
pub(super) struct ResizedCall<'a> {
    pub cost: &'a CallCost,
    slot: Slot,
    pub parent: Option<SentCall>,
    pub repair: CallRepair,
    /// The size of the prompt in the log.
    logged: u32,
    pub prompt: u32,
    pub preamble: u32,
    pub unmanaged: u32,
    pub added_to_tools: i32,
    undo_compactions: bool,
}

impl<'a> ResizedCall<'a> {
    #[inline(always)]
    pub fn new(
        (cost, slot): (&'a CallCost, Slot),
        parent: Option<SentCall>,
        mut repair: CallRepair,
        undo_compactions: bool,
    ) -> Self {
        let (logged, before) = (cost.prompt(), parent.unwrap_or_default());
        let added_to_tools = before.added_to_tools.saturating_add(repair.added_to_tools);
        let unmanaged = if parent.is_some() && cost.compacted && undo_compactions {
            // The log does not show how much of a compacted prompt is new. Assume that this call
            // added as many tokens as its parent did.
            (repair.lifts_miss, repair.extends_parent) = (true, true);
            before.unmanaged.saturating_add(before.growth).max(logged)
        } else if cost.compacted || repair.drops_kept {
            logged.saturating_add_signed(added_to_tools)
        } else {
            let carried = i64::from(before.unmanaged) - i64::from(before.logged);
            let added = i64::from(repair.added_to_history) + i64::from(repair.added_to_tools)
                - i64::from(repair.removed_from_history);
            (i64::from(logged) + carried + added).clamp(0, u32::MAX.into()) as u32
        };
        let prompt = match unmanaged.checked_sub(before.unmanaged) {
            Some(growth) => before.prompt.saturating_add(growth),
            // The log dropped some history here. The policy may have removed that part already.
            None => before.prompt.min(unmanaged),
        };
        let preamble = cost.preamble.saturating_add_signed(added_to_tools).min(prompt);
        Self {
            cost,
            slot,
            parent,
            repair,
            logged,
            prompt,
            preamble,
            unmanaged,
            added_to_tools,
            undo_compactions,
        }
    }

    pub fn cacheable(&self, prefix: u32) -> u32 {
        self.cost.model.spec.cache.cacheable(prefix)
    }

    /// Maps a position in the logged prompt to the resized prompt. A replay adds and removes text
    /// at the start of the history, so a position in the history keeps its distance from the end of
    /// the prompt.
    #[inline(always)]
    pub fn moved(&self, position: u32) -> u32 {
        let logged = self.logged;
        if position == 0 || (self.prompt == logged && self.added_to_tools == 0) {
            return position;
        }
        // Text that a repair removes from the newest turn comes after all that the parent sent, so
        // it does not shift a position within the parent's prompt.
        let is_in_parent = self.parent.is_some_and(|parent| position <= parent.logged);
        let logged =
            logged.saturating_sub(if is_in_parent { self.repair.removed_from_history } else { 0 });
        let moved = if position > self.cost.preamble {
            self.prompt.saturating_sub(logged.saturating_sub(position)).max(self.preamble)
        } else {
            position.saturating_add_signed(self.added_to_tools)
        };
        self.cacheable(moved.min(self.prompt))
    }

    /// The most that the call can read, given the breaks that are not repaired.
    #[inline(always)]
    pub fn limit(&self) -> u32 {
        self.repair.limit.map_or(u32::MAX, |position| self.moved(position))
    }

    /// What the call reads and leaves cached if every break is fixed and nothing expires.
    #[inline(always)]
    pub fn ideal(&self) -> CacheUse {
        let (repair, logged_read) = (&self.repair, self.moved(self.cost.ideal_read));
        let parents_prompt = self.parent.map(|it| self.cacheable(it.prompt.min(self.prompt)));
        let is_repaired = repair.lifts_miss && self.cost.reuse.appends;
        let read = match parents_prompt {
            // Text that a repair adds to this call is new, however much was reusable in the log.
            Some(whole)
                if repair.extends_parent || (is_repaired && repair.added_to_history > 0) =>
            {
                whole
            }
            Some(whole) if is_repaired => whole.max(logged_read),
            _ => logged_read,
        };
        let is_read_whole = (repair.extends_parent && self.slot.is_continued)
            || (self.undo_compactions && self.slot.precedes_compaction);
        let cached = if is_read_whole {
            self.cacheable(self.prompt)
        } else if repair.extends_parent {
            read
        } else {
            self.moved(self.cost.ideal_cached)
        };
        CacheUse { read, cached }
    }
}
