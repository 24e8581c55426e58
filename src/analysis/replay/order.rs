//! Puts the calls in the order in which they are replayed.

use rayon::prelude::*;

use super::batch::{NO_WINDOW, Slot};
use super::workload::Workload;
use crate::model::{AppId, Basis, CallCost, CallId, Column};

/// Every call that has a size, sorted by application, then by conversation, then by time.
///
/// Conversations of similar size are neighbours, so that a compaction policy can skip all the
/// batches that stay under its trigger.
pub struct CallOrder {
    slots: Vec<Slot>,
    /// Where each application's slots start, and finally where the last one's end.
    app_starts: Vec<u32>,
    /// The index of each call's slot, or `u32::MAX` for a call that has none.
    positions: Vec<u32>,
}

impl CallOrder {
    pub fn new(
        costs: &Column<CallCost>,
        apps: usize,
        app_of: impl Fn(CallId) -> AppId + Sync,
        window_of: impl Fn(CallId) -> Option<u32> + Sync,
    ) -> Self {
        let parents = SizedAncestors::of(costs);
        let parent_in_app = |id: CallId| parents.of_call(id).filter(|&it| app_of(it) == app_of(id));
        let sized = || costs.enumerate().filter(|(_, cost)| cost.basis != Basis::Empty);

        // `positions` first holds the index of each call's conversation.
        let mut conversations = Vec::with_capacity(costs.len());
        let mut positions = vec![u32::MAX; costs.len()];
        for (id, cost) in sized() {
            if let Some(parent) = parent_in_app(id) {
                positions[id] = positions[parent];
                let conversation: &mut Conversation = &mut conversations[positions[id] as usize];
                conversation.peak = conversation.peak.max(cost.prompt());
                conversation.calls += 1;
            } else {
                positions[id] = conversations.len() as u32;
                conversations.push(Conversation {
                    app: app_of(id),
                    peak: 0,
                    index: positions[id],
                    calls: 1,
                });
            }
        }
        conversations.par_sort_unstable();
        let (mut next_position, mut app_starts) = (vec![0; conversations.len()], Vec::new());
        let mut count = 0;
        for conversation in conversations {
            app_starts.resize(conversation.app.index() + 1, count);
            next_position[conversation.index as usize] = count;
            count += conversation.calls;
        }
        app_starts.resize(apps + 1, count);
        let mut calls = vec![CallId::default(); count as usize];
        for (id, position) in
            CallId::all(costs.len()).zip(&mut positions).filter(|(_, it)| **it != u32::MAX)
        {
            let next = &mut next_position[*position as usize];
            (calls[*next as usize], *position) = (id, *next);
            *next += 1;
        }
        drop(next_position);

        let slot = |&call: &CallId| Slot {
            call,
            parent_distance: parent_in_app(call).map_or(0, |it| positions[call] - positions[it]),
            window: window_of(call).unwrap_or(NO_WINDOW),
            is_continued: false,
            precedes_compaction: false,
        };
        let mut slots: Vec<_> = calls.par_iter().map(slot).collect();
        for (id, parent) in CallId::enumerate(&parents.0).rev() {
            let (Some(parent), cost) = (*parent, &costs[id]) else { continue };
            if cost.basis == Basis::Empty {
                continue;
            }
            let hands_on = cost.writes_summary && slots[positions[id] as usize].precedes_compaction;
            let parent = &mut slots[positions[parent] as usize];
            parent.is_continued = true;
            parent.precedes_compaction |= cost.compacted || hands_on;
        }
        Self { slots, app_starts, positions }
    }

    /// The calls of all applications.
    pub fn all<'a>(&'a self, costs: &'a Column<CallCost>) -> Workload<'a> {
        Workload::new(costs, &self.slots)
    }

    pub fn of_app<'a>(&'a self, costs: &'a Column<CallCost>, app: AppId) -> Workload<'a> {
        let (start, end) = (self.app_starts[app.index()], self.app_starts[app.index() + 1]);
        Workload::new(costs, &self.slots[start as usize..end as usize])
    }

    /// The position of a call in the workload of `app`, if it is part of that workload.
    pub fn position_in_app(&self, call: CallId, app: AppId) -> Option<u32> {
        let range = self.app_starts[app.index()]..self.app_starts[app.index() + 1];
        range.contains(&self.positions[call]).then(|| self.positions[call] - range.start)
    }
}

/// The calls of one conversation in one application. The fields are in the order of sorting.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Conversation {
    app: AppId,
    /// The largest prompt that continues another.
    peak: u32,
    /// Counts the conversations in the order of their first calls.
    index: u32,
    calls: u32,
}

/// Each call's nearest ancestor that has a size. This skips failed calls, which are not replayed.
/// The list is empty if no call has a parent.
struct SizedAncestors(Vec<Option<CallId>>);

impl SizedAncestors {
    fn of(costs: &Column<CallCost>) -> Self {
        let mut ancestors = Vec::new();
        if costs.distinct().any(|cost| cost.parent.is_some()) {
            for cost in costs.iter() {
                ancestors.push(match cost.parent {
                    Some(parent) if costs[parent].basis == Basis::Empty => ancestors[parent],
                    parent => parent,
                });
            }
        }
        Self(ancestors)
    }

    fn of_call(&self, id: CallId) -> Option<CallId> {
        *self.0.get(id.index())?
    }
}
