//! Lines up two histories, and measures what the new one did to the old one.

use rustc_hash::FxHashSet;

use super::align::{self, Hunk};
use super::change::{Change, ChangeKind};
use super::history::{
    Compaction, DOCUMENT_WEIGHT, HistoryChange, HistoryDiff, HistoryFacts, Removed, Replacement,
};
use super::pair::Pair;
use super::{block, text};
use crate::model::{Block, Kind, NodeId, PromptTree, Role, Section, Weight};

/// Replacement text below this weight is about one line.
const SHORT_TEXT: Weight = Weight(24);
/// A system prompt that grows by less than this has not gained a summary.
pub const LEAST_SUMMARY: Weight = Weight(10);
/// The text of at most this many edits is compared. More would rarely reveal another cause.
const MOST_EDITS_READ: usize = 8;

/// Compares the histories of a call and its parent. If the old history was rewritten, the facts are
/// returned too. They are classified later, when the rest of the conversation is known.
pub fn compare(pair: Pair) -> (HistoryDiff, Option<HistoryFacts>) {
    let (prompts, (old, new)) = (pair.prompts(), pair.ends(Section::History));
    let common = prompts.common(old, new);
    let mut diff = HistoryDiff {
        shape: HistoryChange::Appends,
        advances: prompts[new].assistant_weight > prompts[common].assistant_weight,
        reusable: prompts[common].weight,
    };
    let added = prompts.back_from(new).take((prompts[new].depth - prompts[common].depth) as usize);
    if added.clone().any(|node| prompts.block(node).is_summary()) {
        diff.shape = HistoryChange::Compacts(Compaction::Server);
        return (diff, None);
    }
    if prompts[common].key == prompts[old].key {
        let has_question = added.clone().any(|node| is_user_text(prompts.block(node)));
        if has_question && let Some(thinking) = thinking_dropped_by_server(pair, common) {
            diff.shape = HistoryChange::DropsThinking;
            diff.reusable = prompts[prompts[thinking].parent].weight;
        }
        return (diff, None);
    }
    let alignment = HistoryAlignment::new(pair);
    diff.advances = alignment.advances();
    let (old_call, new_call) = pair.calls();
    let has_no_text = !prompts.has_source(alignment.old[0]);
    if old_call.config.unlogged.text || new_call.config.unlogged.text || has_no_text {
        diff.shape = HistoryChange::Unknown;
        return (diff, None);
    }
    (diff, Some(alignment.facts()))
}

fn is_user_text(block: &Block) -> bool {
    block.role == Role::User && block.kind == Kind::Text
}

/// On some models, a new message from the user makes the server drop the thinking of the tool loop
/// before it. Returns the first block that is dropped.
fn thinking_dropped_by_server(pair: Pair, old_end: NodeId) -> Option<NodeId> {
    if pair.profiles.spec(pair.new).keeps_thinking {
        return None;
    }
    let prompts = pair.prompts();
    let tool_loop = prompts.back_from(old_end).take_while(|&n| !is_user_text(prompts.block(n)));
    tool_loop.filter(|&node| prompts.block(node).kind == Kind::Thinking).last()
}

/// Two histories, from the end of their common prefix on.
pub struct HistoryAlignment<'a> {
    pair: Pair<'a>,
    prompts: &'a PromptTree,
    common: NodeId,
    old: Vec<NodeId>,
    new: Vec<NodeId>,
    /// The index in `new` of the first turn that came after the old call. `None` if the new history
    /// has neither the old call's last turn nor the reply to it.
    new_turns_start: Option<usize>,
    /// The differences between `old` and the part of `new` before the new turns.
    hunks: Vec<Hunk>,
}

impl<'a> HistoryAlignment<'a> {
    pub fn new(pair: Pair<'a>) -> Self {
        let (prompts, (old_end, new_end)) = (pair.prompts(), pair.ends(Section::History));
        let (old, new) = pair.after_common_prefix(Section::History);
        let common = prompts.common(old_end, new_end);
        let mut this =
            Self { pair, prompts, common, old, new, new_turns_start: None, hunks: Vec::new() };
        this.new_turns_start = this.start_of_old_reply().or_else(|| this.end_of_old_last_turn());
        this.hunks = align::hunks(prompts, &this.old, this.kept());
        this
    }

    fn blocks<'s>(&self, nodes: &'s [NodeId]) -> impl Iterator<Item = &'a Block> + Clone + 's
    where
        'a: 's,
    {
        let prompts = self.prompts;
        nodes.iter().map(move |&node| prompts.block(node))
    }

    fn by_assistant(&self, node: NodeId) -> bool {
        self.prompts.block(node).by_assistant()
    }

    /// The part of the new history that corresponds to the old one.
    fn kept(&self) -> &[NodeId] {
        &self.new[..self.new_turns_start.unwrap_or(0)]
    }

    /// The turns that came after the old call, starting with the reply to it.
    pub fn new_turns(&self) -> Option<&[NodeId]> {
        self.new_turns_start.map(|start| &self.new[start..])
    }

    fn advances(&self) -> bool {
        self.new_turns().is_some_and(|turns| self.blocks(turns).any(Block::by_assistant))
    }

    /// The blocks of the old history that the new one still has.
    pub fn shared_blocks(&self) -> impl Iterator<Item = &'a Block> {
        let survivors = align::survivors(&self.hunks, self.kept().len()).map(|at| self.new[at]);
        survivors.chain(self.prompts.back_from(self.common)).map(|node| self.prompts.block(node))
    }

    /// The blocks of the new history that replace old blocks.
    pub fn replacements(&self) -> impl Iterator<Item = NodeId> {
        let in_hunks = self.hunks.iter().flat_map(|hunk| &self.new[hunk.new.clone()]);
        let all_new = if self.new_turns_start.is_none() { &self.new[..] } else { &[] };
        in_hunks.chain(all_new).copied()
    }

    /// If several whole turns were replaced, as in a compaction, returns their weight and the
    /// weight of the replacement.
    pub fn replaced_turns(&self) -> Option<(Weight, Weight)> {
        let hunk = self.hunks.iter().find(|hunk| self.has_whole_turns(hunk))?;
        let (old, new) = (&self.old[hunk.old.clone()], &self.new[hunk.new.clone()]);
        let weight = |nodes| self.blocks(nodes).map(|block| block.weight).sum();
        (self.replies_in(old) > 1 && self.replies_in(new) <= 1).then(|| (weight(old), weight(new)))
    }

    fn replies_in(&self, nodes: &[NodeId]) -> usize {
        let turns = nodes.chunk_by(|&a, &b| self.by_assistant(a) == self.by_assistant(b));
        turns.filter(|turn| self.by_assistant(turn[0])).count()
    }

    fn old_reply(&self) -> &'a [Block] {
        self.prompts.reply(self.pair.calls().0.answer.reply)
    }

    /// Where the new history repeats the reply to the old call.
    fn start_of_old_reply(&self) -> Option<usize> {
        let reply: FxHashSet<_> = self.old_reply().iter().map(|block| block.identity).collect();
        let is_repeated = |&node: &NodeId| {
            self.by_assistant(node) && reply.contains(&self.prompts.block(node).identity)
        };
        let inside = self.new.iter().rposition(is_repeated)?;
        let before = self.new[..inside].iter().rposition(|&node| !self.by_assistant(node));
        Some(before.map_or(0, |before| before + 1))
    }

    /// Where the last turn of the old call ends in the new history, unchanged or edited.
    pub fn end_of_old_last_turn(&self) -> Option<usize> {
        // The newest turn is left out. A reminder that is repeated there would otherwise be
        // mistaken for a block that the old history kept.
        let compared = self.new.iter().rposition(|&node| self.by_assistant(node))? + 1;
        let hunks = align::hunks(self.prompts, &self.old, &self.new[..compared]);
        let survivors_end = align::survivors(&hunks, compared).next().map_or(0, |last| last + 1);
        let Some(lost) = hunks
            .last()
            .map(|hunk| hunk.old.clone())
            .filter(|lost| lost.end == self.old.len() && !lost.is_empty())
        else {
            return Some(survivors_end);
        };
        // The end of the old history is missing. Check whether the next turn is an edited copy of
        // it.
        let rest = &self.new[survivors_end..];
        let next_reply = survivors_end + rest.iter().position(|&node| self.by_assistant(node))?;
        let (was, is) = (&self.old[lost.clone()], &self.new[survivors_end..next_reply]);
        // A user who edits their last message gets another reply, and that is a fork.
        let has_other_reply = !self.old_reply().is_empty() && self.start_of_old_reply().is_none();
        if self.blocks(was).any(Block::by_assistant) || (has_other_reply && survivors_end == 0) {
            return None;
        }
        let before = self.old[..lost.start].last().copied().unwrap_or(self.common);
        let start_is_kept = !before.is_empty() && !self.by_assistant(before);
        let is_same_result = self
            .blocks(is)
            .zip(self.blocks(was))
            .next()
            .is_some_and(|(a, b)| a.kind == Kind::ToolResult && a.identity == b.identity);
        let text = |nodes: &[NodeId]| self.pair.log.text(nodes.iter().copied());
        let is_edited_copy = is_same_result
            || (start_is_kept && (is.is_empty() || survivors_end > 0))
            || text::overlap(&text(was), &text(is));
        is_edited_copy.then_some(next_reply)
    }

    fn facts(&self) -> HistoryFacts {
        let after = self.kept().last().copied().unwrap_or(self.common);
        let moved = self.moved_blocks().map(|node| self.prompts.block(node).weight).max();
        HistoryFacts {
            removed: self.removed(),
            replacement: self.replacement(),
            before: self.prompts[self.pair.ends(Section::History).0].weight,
            after: self.prompts[after].weight,
            moved: moved.unwrap_or_default(),
            dropped_replies: self
                .replies_in(&self.old)
                .saturating_sub(self.replies_in(self.kept())),
            recurs: false,
        }
    }

    /// The blocks on both sides of a hunk.
    fn changed_blocks(&self, hunk: &Hunk) -> impl Iterator<Item = &'a Block> + use<'a, '_> {
        self.blocks(&self.old[hunk.old.clone()]).chain(self.blocks(&self.new[hunk.new.clone()]))
    }

    fn removed_blocks(&self) -> impl Iterator<Item = NodeId> {
        self.hunks.iter().flat_map(|hunk| &self.old[hunk.old.clone()]).copied()
    }

    /// The removed blocks that the new turns send again. Replies and tool results are left out,
    /// since an agent that reads a file twice has not moved it.
    fn moved_blocks(&self) -> impl Iterator<Item = NodeId> {
        let resent = self.blocks(self.new_turns().unwrap_or_default());
        let resent = resent.filter(|block| !block.by_assistant() && block.kind != Kind::ToolResult);
        let hashes: FxHashSet<_> = resent.map(|block| block.hash).collect();
        self.removed_blocks().filter(move |&node| hashes.contains(&self.prompts.block(node).hash))
    }

    fn removed(&self) -> Removed {
        let mut changed = self.hunks.iter().flat_map(|hunk| self.changed_blocks(hunk));
        let only_thinking = changed.all(|block| block.kind == Kind::Thinking);
        if self.is_uncached_tail() {
            Removed::UncachedTail
        } else if self.new_turns_start.is_none() {
            Removed::LaterTurns
        } else if only_thinking && !self.pair.profiles.spec(self.pair.new).keeps_thinking {
            Removed::Thinking
        } else if self.is_failed_attempt() {
            Removed::FailedAttempt
        } else if self.hunks.first().is_some_and(|hunk| self.drops_oldest_turns(hunk)) {
            Removed::OldestTurns
        } else if self.hunks.iter().any(|hunk| self.has_whole_turns(hunk)) {
            Removed::MiddleTurns
        } else {
            Removed::Blocks
        }
    }

    /// Whether the old call cached nothing that depends on the changed blocks.
    fn is_uncached_tail(&self) -> bool {
        let (prompts, old) = (self.prompts, self.blocks(&self.old));
        if old.clone().any(Block::by_assistant) {
            // A prefill is the start of the reply, and comes back as part of that reply.
            return old.clone().all(Block::by_assistant);
        }
        if self.pair.calls().0.config.automatic_breakpoint.is_some() {
            return false;
        }
        if self.old.iter().any(|&node| prompts[node].breakpoint.is_some()) {
            return false;
        }
        // An instruction that moves to the newest turn on every call loses only the last turn from
        // the cache, so it counts as an uncached tail.
        let only_moves = self.hunks.iter().all(|hunk| hunk.new.is_empty())
            && self.moved_blocks().count() == self.removed_blocks().count();
        if self.common.is_empty() || only_moves {
            return only_moves && self.new_turns_start.is_some();
        }
        let old_prompt = self.pair.old_prompt();
        if prompts.has_breakpoints(old_prompt) {
            return true;
        }
        // Without breakpoints, the tail is trailing system messages, or extra blocks at the end of
        // a turn that otherwise stays.
        let is_replaced = self.new.first().is_some_and(|&next| !self.by_assistant(next));
        old.clone().all(|block| block.role == Role::System)
            || (!is_replaced && !self.by_assistant(self.common))
    }

    /// Whether the old history ends with replies and text corrections that the new history has
    /// dropped. They must be at most half of the history. Dropping more suggests a sliding window.
    fn is_failed_attempt(&self) -> bool {
        let old = self.blocks(&self.old);
        self.kept().is_empty()
            && self.old.first().is_some_and(|&first| self.by_assistant(first))
            && old.clone().all(|block| block.by_assistant() || block.kind == Kind::Text)
            && old.map(|block| block.weight).sum::<Weight>() <= self.prompts[self.common].weight
    }

    /// Whether a hunk removes turns of both the user and the assistant.
    fn has_whole_turns(&self, hunk: &Hunk) -> bool {
        let old = self.blocks(&self.old[hunk.old.clone()]);
        hunk.new.len() < hunk.old.len()
            && old.clone().any(Block::by_assistant)
            && !old.clone().all(Block::by_assistant)
    }

    /// Whether a hunk drops the oldest messages. The opening exchange may be kept before them, and
    /// a notice or a summary may replace them.
    fn drops_oldest_turns(&self, hunk: &Hunk) -> bool {
        let dropped = self.blocks(&self.old[hunk.old.clone()]);
        if !dropped.last().is_some_and(Block::ends_message) {
            return false;
        }
        if self.common.is_empty() && hunk.new.is_empty() {
            return true;
        }
        self.replies_in(&self.prompts.beyond(0, self.common)) <= 1
            && self.has_whole_turns(hunk)
            && self.blocks(&self.new[hunk.new.clone()]).all(|block| block.kind == Kind::Text)
    }

    fn replacement(&self) -> Replacement {
        let (old_system, new_system) = self.pair.ends(Section::System);
        let growth = self.prompts[new_system].weight - self.prompts[old_system].weight;
        let in_system = if growth >= LEAST_SUMMARY { growth } else { Weight::ZERO };
        let replaced = self.hunks.iter().filter(|hunk| self.has_whole_turns(hunk)).map(|hunk| {
            let texts = self.blocks(&self.new[hunk.new.clone()]).filter(|b| b.kind == Kind::Text);
            texts.map(|block| block.weight).sum::<Weight>() + in_system
        });
        match replaced.max().unwrap_or_default() {
            Weight::ZERO => Replacement::Nothing,
            weight if weight < SHORT_TEXT => Replacement::ShortText,
            _ => Replacement::LongText,
        }
    }

    /// Adds the changes of a history that was edited, truncated or moved.
    pub(super) fn add_changes(&self, shape: HistoryChange, changes: &mut Vec<Change>) {
        let is_document = |&node: &NodeId| self.prompts.block(node).weight >= DOCUMENT_WEIGHT;
        let documents: Vec<_> = self.moved_blocks().filter(is_document).collect();
        // Only the first change of each kind is kept. Hunks of unknown blocks go last, because such
        // a change may be harmless and must not hide a real edit.
        let is_unknown =
            |hunk: &Hunk| self.changed_blocks(hunk).all(|block| block.kind == Kind::Unknown);
        let mut hunks: Vec<_> = self.hunks.iter().enumerate().collect();
        hunks.sort_by_key(|(_, hunk)| is_unknown(hunk));
        for (number, hunk) in hunks.into_iter().take(MOST_EDITS_READ) {
            let (old, new) = (&self.old[hunk.old.clone()], &self.new[hunk.new.clone()]);
            let whole = |what, old: Option<&NodeId>| {
                let at = self.new.get(hunk.new.start).copied();
                let rewritten = self.blocks(new).map(|block| block.weight).sum();
                Change {
                    rewritten,
                    ..self.pair.change_at(what, Section::History, old.copied(), at)
                }
            };
            let found = if let Some(document) = old.iter().find(|node| documents.contains(node)) {
                let weight = self.blocks(&documents).map(|block| block.weight).sum();
                vec![whole(ChangeKind::Move(weight), Some(document))]
            } else if number == 0 && shape == HistoryChange::Truncates {
                vec![whole(ChangeKind::Truncation, old.first())]
            } else if let (Some(&old), Some(&new)) = (old.first(), new.first()) {
                block::changes(self.pair, Section::History, old, new)
            } else {
                vec![whole(ChangeKind::Edit, old.first())]
            };
            found.into_iter().for_each(|change| change.add_to(changes));
        }
    }
}
