//! One difference between two requests.

use std::ops::{Index, Range};

use rayon::prelude::*;

use super::volatile::Volatile;
use crate::model::{CallId, NodeId, Section, SettingKind, Weight};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    /// The request has the shape of another API.
    Api,
    Model,
    /// The same model was served by another provider.
    Route,
    Setting(SettingKind),
    /// A clock or an id changed.
    Volatile(Volatile),
    Drift(Drift),
    /// Tools were added or removed.
    ToolSet,
    ToolOrder,
    /// Any other change to a block, or a block that was added or removed.
    Edit,
    /// The oldest messages were dropped.
    Truncation,
    /// Blocks of this weight were taken out of the history and sent again at its end.
    Move(Weight),
    /// The history was sent again with the tools and system prompt of another agent.
    OtherPreamble,
    /// The history is quoted as text, and no longer sent as messages.
    Flattening,
    /// Two separate calls have fixed text of this weight after a part that varies.
    UnsharedText(Weight),
}

impl ChangeKind {
    /// Whether separate conversations differ in this way only by accident, so that the difference
    /// counts as a miss. They may really need another date, another step or other text.
    pub fn is_accidental(self) -> bool {
        match self {
            Self::Volatile(value) => !matches!(value, Volatile::Date | Volatile::Step),
            other => other == Self::ToolOrder,
        }
    }
}

/// A difference in formatting only, such as key order or white space, between two blocks with the
/// same meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Drift {
    KeyOrder,
    WhiteSpace,
    JsonInString,
}

#[derive(Clone, Debug)]
pub struct Change {
    pub what: ChangeKind,
    /// The first section of the prompt that can no longer be read from the cache.
    pub section: Section,
    /// A JSON path into the new request.
    pub path: String,
    /// The first byte that differs, if the difference is inside a string.
    pub offset: Option<usize>,
    /// The weight of the new prompt up to the change.
    pub intact: Weight,
    /// The weight of the block's new text. For a clock or an id, it is the weight of that value
    /// alone. Zero if no text changed.
    pub rewritten: Weight,
    pub old: Option<NodeId>,
    pub new: Option<NodeId>,
    pub(super) string: Option<ChangedString>,
}

/// Which string of a block changed, and which of its bytes.
#[derive(Clone, Debug)]
pub(super) struct ChangedString {
    pub leaf: usize,
    pub old: Range<usize>,
    pub new: Range<usize>,
}

impl Change {
    /// A change to a field of the request that is not part of the prompt's text.
    pub(super) fn to_field(what: ChangeKind, section: Section, path: &str, intact: Weight) -> Self {
        Self {
            what,
            section,
            path: path.to_owned(),
            offset: None,
            intact,
            rewritten: Weight::ZERO,
            old: None,
            new: None,
            string: None,
        }
    }

    /// Adds this change unless the list has one of the same kind in the same section. One change is
    /// enough to report the cause.
    pub(super) fn add_to(self, changes: &mut Vec<Self>) {
        if !changes.iter().any(|known| (known.section, known.what) == (self.section, self.what)) {
            changes.push(self);
        }
    }
}

/// The changes of every call in a run.
pub struct Changes {
    all: Vec<Change>,
    /// Where each call's changes start in `all`, up to the last call that has any, and then where
    /// those end.
    starts: Vec<u32>,
}

impl Changes {
    pub fn of_all(calls: usize, compare: impl Fn(CallId) -> Vec<Change> + Sync) -> Self {
        let compared = CallId::all_in_parallel(calls).map(|call| (call, compare(call)));
        let changed = compared.filter(|(_, changes)| !changes.is_empty());
        // A box has no spare room, which would take several times the memory of a single change.
        let changed: Vec<(_, Box<[_]>)> = changed.map(|(call, it)| (call, it.into())).collect();
        let mut all = Vec::with_capacity(changed.iter().map(|(_, changes)| changes.len()).sum());
        let mut starts = Vec::new();
        for (call, changes) in changed {
            starts.resize(call.index() + 1, all.len() as u32);
            all.extend(changes);
        }
        starts.push(all.len() as u32);
        Self { all, starts }
    }
}

impl Index<CallId> for Changes {
    type Output = [Change];

    fn index(&self, call: CallId) -> &[Change] {
        match self.starts.get(call.index()..call.index() + 2) {
            Some(&[start, end]) => &self.all[start as usize..end as usize],
            _ => &[],
        }
    }
}
