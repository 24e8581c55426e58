//! Picks a call's parent by its content.

use std::collections::BTreeSet;

use super::index::{Key, has_reply, last_exchange};
use super::{Found, Past};
use crate::diff::history::{Compaction, Relation, Shape};
use crate::model::{Block, Call, CallId, Kind, NodeId, Prompt, Prompts, Quotes, Section};

/// Candidates are lined up in full, so only a few are.
const MOST_CANDIDATES: usize = 12;
/// How far back to go on looking once something has been found.
const BLOCKS_PAST_FIRST_FIND: usize = 24;
/// A summary is used soon after it is written.
const SUMMARY_SECONDS: f64 = 3600.0;

struct Search<'a> {
    past: &'a Past<'a>,
    prompts: &'a Prompts,
    id: CallId,
    call: &'a Call,
    prompt: Prompt,
}

/// The parent, and the call that wrote the summary if this one follows a compaction.
pub fn find(past: &Past, id: CallId) -> (Found, Option<CallId>) {
    let call = past.traffic.call(id);
    let search = Search {
        past,
        prompts: &past.traffic.prompts,
        id,
        call,
        prompt: call.prompt.unwrap_or_default(),
    };
    let found = if has_reply(search.prompts, search.prompt) {
        let direct = search.extended_by_one_reply().map(|parent| (parent, past.relate(parent, id)));
        search.or_repeat(direct.or_else(|| search.most_shared()))
    } else {
        search.repeat_in_session()
    };
    if found.is_some_and(|(_, relation)| {
        !matches!(relation.shape, Shape::Compacts(Compaction::Summary) | Shape::Forks)
    }) {
        return (found, None);
    }
    match (search.quoted_summary(), found) {
        (Some((writer, _)), Some((_, relation))) if relation.shape.is_compaction() => {
            (found, Some(writer))
        }
        (Some((writer, parent)), _) => {
            let relation = Relation {
                shape: Shape::Compacts(Compaction::Summary),
                advances: true,
                ..past.relate(parent, id)
            };
            (Some((parent, relation)), Some(writer))
        }
        (None, _) => (found, None),
    }
}

impl Search<'_> {
    fn end(&self) -> NodeId {
        self.prompt[Section::History]
    }

    fn other(&self, id: CallId) -> (&Call, Prompt) {
        let call = self.past.traffic.call(id);
        (call, call.prompt.unwrap_or_default())
    }

    fn same_file(&self, id: CallId) -> bool {
        self.other(id).0.file == self.call.file
    }

    fn same_head(&self, id: CallId) -> bool {
        self.prompts.head_key(self.other(id).1) == self.prompts.head_key(self.prompt)
    }

    /// `None` unless the log gives both calls a session.
    fn same_session(&self, id: CallId) -> Option<bool> {
        let same = self.other(id).0.labels.session()? == self.call.labels.session()?;
        self.past.index.has_sessions().then_some(same)
    }

    /// Among equals: the same session, file, head and model, not yet continued, the latest.
    fn preference(&self, id: CallId) -> impl Ord + use<> {
        let same_model = self.other(id).0.route.requested_model == self.call.route.requested_model;
        let free = !self.past.links[id as usize].continued;
        (
            self.same_session(id) != Some(false),
            self.same_file(id),
            self.same_head(id),
            same_model,
            free,
            id,
        )
    }

    /// Calls whose whole history ends at this node.
    fn ending_at(&self, node: NodeId) -> impl Iterator<Item = CallId> {
        let (index, key) = (self.past.index, self.prompts[node].key);
        index
            .get(Key::Prompt(self.prompts.head_key(self.prompt), key))
            .chain(index.get(Key::History(key)))
    }

    /// The blocks of a call's reply that stand among these nodes.
    fn echoes(
        &self,
        id: CallId,
        nodes: impl Iterator<Item = NodeId>,
    ) -> impl Iterator<Item = &Block> {
        let reply = self.prompts.identities(&self.other(id).0.reply);
        let said = move |block: &&Block| block.by_assistant() && reply.contains(&block.identity);
        nodes.map(|node| self.prompts.block(node)).filter(said)
    }

    /// Whether content alone may tie the two calls, with no reply that only that call gave.
    fn is_near(&self, id: CallId) -> bool {
        let (other, _) = self.other(id);
        self.same_session(id) != Some(false)
            && (self.same_file(id)
                || (self.same_session(id) == Some(true) && other.reply.is_empty()))
    }

    /// The usual case: an earlier call's history, its reply, and one new turn.
    fn extended_by_one_reply(&self) -> Option<CallId> {
        let exchange = || last_exchange(self.prompts, self.end());
        let before = self.prompts[exchange().last()?].parent;
        let said = exchange()
            .flat_map(|node| self.past.index.get(Key::Said(self.prompts.block(node).identity)));
        let ends_there = |&id: &CallId| {
            self.prompts[self.other(id).1[Section::History]].key == self.prompts[before].key
        };
        let proof = |id: CallId| {
            let unique = self
                .echoes(id, exchange())
                .map(|block| self.past.index.said_once(block.identity))
                .max();
            let unopposed =
                self.other(id).0.reply.is_empty() || self.prompts[before].assistant_weight > 0;
            let proven =
                unique == Some(true) || (self.is_near(id) && (unique.is_some() || unopposed));
            proven.then(|| (unique, self.preference(id)))
        };
        let candidates =
            said.filter(ends_there).chain(self.ending_at(before)).filter(|_| !before.is_empty());
        let distinct = BTreeSet::from_iter(candidates).into_iter();
        distinct.filter_map(|id| Some((proof(id)?, id))).max().map(|(_, id)| id)
    }

    /// The call whose reply this one repeats, or else the one that shares the most history.
    fn most_shared(&self) -> Found {
        let (index, mut candidates, mut left) =
            (self.past.index, Vec::new(), BLOCKS_PAST_FIRST_FIND);
        for node in self.prompts.back_from(self.end()) {
            let block = self.prompts.block(node);
            let unique = block.by_assistant() && index.said_once(block.identity);
            let said = index.get(Key::Said(block.identity)).filter(|_| block.by_assistant());
            for id in said.chain(self.ending_at(node)).chain(index.get(Key::Sent(block.hash))) {
                if !candidates.contains(&id) && (unique || self.is_near(id)) {
                    candidates.push(id);
                }
            }
            left -= usize::from(!candidates.is_empty());
            if left == 0
                || candidates.len() >= MOST_CANDIDATES
                || (unique && !candidates.is_empty())
            {
                break;
            }
        }
        candidates.extend(
            index
                .get(Key::Opening(self.prompts.head_key(self.prompt)))
                .filter(|_| left == BLOCKS_PAST_FIRST_FIND)
                .take(2),
        );
        let judged = candidates.into_iter().filter_map(|id| {
            let relation = self.past.relate(id, self.id);
            // A call that sent this very history, last reply and all, is closer than the one that gave the reply.
            let sent_last_reply = self.prompts
                [self.prompts.common(self.other(id).1[Section::History], self.end())]
            .assistant_weight
                == self.prompts[self.end()].assistant_weight;
            let gave_last_reply = self
                .echoes(id, last_exchange(self.prompts, self.end()))
                .any(|block| block.distinctive);
            let rank = (
                sent_last_reply,
                gave_last_reply,
                relation.shared,
                relation.advances,
                relation.shape == Shape::Appends,
                self.preference(id),
            );
            self.is_proven(id, relation).then_some((rank, (id, relation)))
        });
        judged.max_by(|(a, _), (b, _)| a.cmp(b)).map(|(_, found)| found)
    }

    fn is_proven(&self, id: CallId, relation: Relation) -> bool {
        let (other, prompt) = self.other(id);
        let echoes = self.echoes(id, self.prompts.back_from(self.end()));
        let (mut unique, mut distinctive, mut repeated, mut tool_call) =
            (false, false, false, false);
        for block in echoes {
            unique |= self.past.index.said_once(block.identity);
            tool_call |= block.distinctive && block.kind != Kind::Text;
            (distinctive, repeated) = (distinctive | block.distinctive, true);
        }
        // One agent's answer is often pasted into another's conversation.
        if (unique || (distinctive && self.is_near(id)))
            && (relation.shared > 0 || tool_call || (unique && self.same_head(id)))
        {
            return true;
        }
        let breaks = matches!(relation.shape, Shape::Edits | Shape::Truncates | Shape::Compacts(_));
        let same_opening = !self.prompts.common(prompt[Section::History], self.end()).is_empty();
        let unopposed = repeated || other.reply.is_empty();
        self.is_near(id)
            && match relation.shared_replies {
                // Unrelated conversations share stock turns, but do not go on from them.
                1.. => {
                    (same_opening && !breaks)
                        || (relation.shared >= 2
                            && relation.advances
                            && (unopposed || same_opening))
                }
                0 if breaks => relation.advances && unopposed && self.same_head(id),
                0 => {
                    relation.advances
                        && unopposed
                        && matches!(relation.shape, Shape::Appends | Shape::DropsTail)
                }
            }
    }

    /// The same messages under another head may be an evaluation, and belong with their first sending.
    fn or_repeat(&self, found: Found) -> Found {
        let unchanged = |id: CallId| {
            self.same_head(id)
                && self.past.profiles.of(id).salts == self.past.profiles.of(self.id).salts
        };
        if found.is_some_and(|(parent, relation)| {
            unchanged(parent) && !matches!(relation.shape, Shape::Edits | Shape::Truncates)
        }) {
            return found;
        }
        self.repeat(|id| self.is_near(id)).or(found)
    }

    fn repeat(&self, allowed: impl Fn(CallId) -> bool) -> Found {
        let first = self
            .ending_at(self.end())
            .filter(|&id| allowed(id))
            .max_by_key(|&id| self.preference(id))?;
        Some((first, self.past.relate(first, self.id)))
    }

    /// An opening sent again in one session, unless by another agent such as a title writer.
    fn repeat_in_session(&self) -> Found {
        self.call.labels.session()?;
        let system = |prompt: Prompt| self.prompts.beyond(0, prompt[Section::System]);
        self.repeat(|id| {
            self.same_session(id) == Some(true)
                && (self.same_head(id)
                    || self
                        .past
                        .pair(id, self.id)
                        .texts_nearly_equal(&system(self.other(id).1), &system(self.prompt)))
        })
    }

    /// A recent call whose reply this shorter history quotes, and the call that this one then continues.
    fn quoted_summary(&self) -> Option<(CallId, CallId)> {
        let weight = |prompt: Prompt| self.prompts[prompt[Section::History]].weight;
        let continues = |writer: CallId| {
            let recent = self
                .call
                .time
                .zip(self.other(writer).0.time)
                .is_none_or(|(now, then)| now.seconds_since(then) < SUMMARY_SECONDS);
            // A summary is often written under a head of its own.
            let parent = [Some(writer), self.past.links[writer as usize].parent]
                .into_iter()
                .flatten()
                .find(|&id| self.same_head(id))?;
            let (_, prompt) = self.other(parent);
            let free = !self.past.links[writer as usize].continued;
            let went_on = has_reply(self.prompts, prompt)
                || self.past.links[parent as usize].relation.shape.is_compaction();
            (recent && free && went_on && weight(self.prompt) < weight(self.other(writer).1))
                .then_some((writer, parent))
        };
        if !self.past.index.has_quotes() {
            return None;
        }
        let opening = self
            .prompts
            .beyond(0, self.end())
            .into_iter()
            .take_while(|&node| !self.prompts.block(node).by_assistant());
        let text = self
            .past
            .traffic
            .text(opening.filter(|&node| self.prompts.block(node).kind == Kind::Text));
        Quotes::runs(text.as_bytes())
            .flat_map(|run| self.past.index.get(Key::Quote(run)))
            .filter_map(continues)
            .max()
    }
}
