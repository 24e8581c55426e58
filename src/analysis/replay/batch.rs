//! The unit of a replay: whole conversations, with each call after its parent.

use crate::model::{CallCost, CallId, Column, prefetch};

/// The window of a model that the catalog does not know.
pub const NO_WINDOW: u32 = u32::MAX;

/// One call's position in a replay, and how it relates to the calls around it.
#[derive(Clone, Copy)]
pub struct Slot {
    pub call: CallId,
    /// How many slots back the parent is. Zero if it has no parent in the same application.
    pub(super) parent_distance: u32,
    pub window: u32,
    /// A later call continues this one.
    pub is_continued: bool,
    /// A recorded compaction replaces this call's prompt.
    pub precedes_compaction: bool,
}

impl Slot {
    /// The index of the parent's slot, given this slot's own index.
    pub fn parent(&self, index: usize) -> Option<usize> {
        (self.parent_distance > 0).then(|| index - self.parent_distance as usize)
    }
}

/// Whole conversations. Batches do not affect each other, so they are replayed in parallel.
pub struct Batch<'a> {
    pub costs: &'a Column<CallCost>,
    pub slots: &'a [Slot],
    /// The position of the first slot in the workload.
    pub start: u32,
    pub(super) smallest_window: u32,
}

impl<'a> Batch<'a> {
    /// The cost of each call. They are scattered over the log, so they are prefetched together.
    pub fn calls(&self) -> Vec<&'a CallCost> {
        self.slots
            .iter()
            .map(|slot| &self.costs[slot.call])
            .inspect(|&cost| prefetch(cost))
            .collect()
    }
}
