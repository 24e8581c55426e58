//! The two calls that are being compared.

use super::change::{Change, ChangeKind};
use crate::analysis::profile::Profiles;
use crate::ingest::CallLog;
use crate::model::{Call, CallId, NodeId, Place, Prompt, PromptTree, Section, Weight};

/// An earlier call and a later one.
#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub log: &'a CallLog,
    pub profiles: &'a Profiles,
    pub old: CallId,
    pub new: CallId,
}

impl<'a> Pair<'a> {
    pub fn calls(self) -> (&'a Call, &'a Call) {
        (self.log.call(self.old), self.log.call(self.new))
    }

    pub fn prompts(self) -> &'a PromptTree {
        &self.log.prompts
    }

    pub fn old_prompt(self) -> Prompt {
        self.log.call(self.old).prompt.unwrap_or_default()
    }

    pub fn new_prompt(self) -> Prompt {
        self.log.call(self.new).prompt.unwrap_or_default()
    }

    pub fn has_same_preamble(self) -> bool {
        let key = |prompt| self.prompts().preamble_key(prompt);
        key(self.old_prompt()) == key(self.new_prompt())
    }

    /// Whether the model, route, settings, tools and system prompt are all the same.
    pub fn has_same_setup(self) -> bool {
        self.has_same_preamble()
            && self.profiles.of(self.old).salts == self.profiles.of(self.new).salts
    }

    /// The last node of a section, in the old prompt and in the new one.
    pub fn ends(self, section: Section) -> (NodeId, NodeId) {
        (self.old_prompt()[section], self.new_prompt()[section])
    }

    /// The nodes of a section after the prefix that the two prompts have in common.
    pub fn after_common_prefix(self, section: Section) -> (Vec<NodeId>, Vec<NodeId>) {
        let (prompts, (old, new)) = (self.prompts(), self.ends(section));
        if prompts[old].key == prompts[new].key {
            return Default::default();
        }
        let depth = prompts[prompts.common(old, new)].depth;
        (prompts.beyond(depth, old), prompts.beyond(depth, new))
    }

    /// Builds a [`Change`] that concerns whole blocks, located at `new`. If the last blocks of the
    /// section were removed, `new` is `None` and the path points just past the new end.
    pub(super) fn change_at(
        self,
        what: ChangeKind,
        section: Section,
        old: Option<NodeId>,
        new: Option<NodeId>,
    ) -> Change {
        let (prompts, end) = (self.prompts(), self.ends(section).1);
        let mut place = prompts[new.or(old).unwrap_or(end)].place;
        if new.is_none() && !end.is_empty() && prompts[end].place.field() == place.field() {
            let past_end = prompts[end].place.index().map(|last| last + 1);
            place = Place::new(place.field(), place.index().min(past_end));
        }
        let before = new.map_or(end, |new| prompts[new].parent);
        let intact = prompts.weight_before(self.new_prompt(), section) + prompts[before].weight;
        Change { old, new, ..Change::to_field(what, section, &place.to_string(), intact) }
    }

    /// A change at the first block in which the two prompts differ.
    pub(super) fn change_at_start(self, what: ChangeKind) -> Change {
        let first_difference = Section::ALL.into_iter().find_map(|section| {
            let (old, new) = self.after_common_prefix(section);
            Some(self.change_at(what, section, old.first().copied(), Some(*new.first()?)))
        });
        first_difference
            .unwrap_or_else(|| Change::to_field(what, Section::History, "messages", Weight::ZERO))
    }
}
