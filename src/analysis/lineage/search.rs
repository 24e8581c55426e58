//! Finds a call's parent by the content of its history.
//!
//! The search must work even if the tools, system prompt or model changed, so it relies on replies
//! and on shared history. It gathers a few candidates from an index, measures each, and takes the
//! best one that has enough evidence.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::evidence::{HistoryMatch, LabelMatch, LinkFacts, Proximity, ReplyMatch, TELLING_WEIGHT};
use super::index::CallIndex;
use super::labels::Sessions;
use super::link::LinkReason;
use crate::analysis::diff::turns::HistoryAlignment;
use crate::analysis::diff::{self, Pair};
use crate::analysis::profile::Profiles;
use crate::ingest::CallLog;
use crate::model::{
    Block, Call, CallId, Kind, NodeId, OwnerLabel, PromptTree, Section, Weight, mix,
};

/// Of the calls under one key, only this many are tried.
const CALLS_PER_KEY: usize = 8;
/// The search stops at this many candidates, because each may need a full diff of the histories.
const MOST_CANDIDATES: usize = 12;
/// After the first candidate is found, this many more blocks of the history are looked up.
const BLOCKS_AFTER_FIRST_FIND: usize = 24;
/// A history of at most this many blocks may be one that many conversations start with.
const OPENING_BLOCKS: u32 = 6;
/// Weak evidence can link calls in different files, or decide between rival candidates, only if the
/// calls are at most this far apart.
const NEARBY_SECONDS: f64 = 3600.0;
/// No person answers faster than this. Consecutive calls that are closer in time are assumed to
/// come from one script.
const SCRIPTED_SECONDS: f64 = 5.0;

/// What a call can be looked up by.
#[derive(Clone, Copy)]
enum Key {
    /// The identity of a block of its reply.
    Reply(u64),
    /// Its whole history.
    History(u64),
    /// Its whole history together with its session, its user or its preamble. This finds the right
    /// call among thousands that sent "Hi".
    Opening(u64, u64),
    /// Its history up to the end of the last reply in it.
    Branch(u64),
    /// The hash of a block of its last turn.
    LastTurn(u64),
    /// Every call has this key.
    Any,
}

/// The id of a group of calls, usually one application, within which weak evidence can prove a
/// link.
pub type Scope = u32;

pub struct Search<'a> {
    log: &'a CallLog,
    profiles: &'a Profiles,
    sessions: &'a Sessions,
    /// `None` in the first pass, which looks at the whole run and takes only strong evidence.
    scopes: Option<&'a [Option<Scope>]>,
    index: CallIndex,
}

/// The outcome of a search.
#[derive(Clone, Copy, Default)]
pub struct SearchResult {
    pub parent: Option<(CallId, LinkReason)>,
    /// A second pass, which knows the applications, may find a parent or a closer one.
    pub is_open: bool,
}

/// A call that may be the parent, with the evidence for it.
#[derive(Clone, Copy)]
struct Candidate {
    call: CallId,
    facts: LinkFacts,
    /// The number of replies in the later call's history that came after this call.
    replies_since: usize,
    /// The depth in the later call's history at which this call's reply is repeated.
    reply_depth: u32,
}

impl<'a> Search<'a> {
    /// With `scopes`, only the calls that have a scope are indexed, and a call finds only
    /// candidates in its own scope.
    pub fn new(
        log: &'a CallLog,
        profiles: &'a Profiles,
        sessions: &'a Sessions,
        scopes: Option<&'a [Option<Scope>]>,
    ) -> Self {
        let mut search = Self { log, profiles, sessions, scopes, index: CallIndex::default() };
        search.index = CallIndex::new(log.calls.len(), |call, add| search.keys_of(call, add));
        search
    }

    fn prompts(&self) -> &'a PromptTree {
        &self.log.prompts
    }

    fn pair(&self, old: CallId, new: CallId) -> Pair<'a> {
        Pair { log: self.log, profiles: self.profiles, old, new }
    }

    fn hashed(&self, key: Key, call: CallId) -> u64 {
        let scope = self.scopes.and_then(|scopes| scopes[call]).unwrap_or(0);
        let (tag, value) = match key {
            Key::Reply(identity) => (1, identity),
            Key::History(key) => (2, key),
            Key::Opening(key, owner) => (3, mix(key, owner)),
            Key::Branch(key) => (4, key),
            Key::LastTurn(hash) => (5, hash),
            Key::Any => (6, 0),
        };
        mix(mix(tag, scope.into()), value)
    }

    /// A failed call is never a parent, so it has no keys.
    fn keys_of(&self, id: CallId, add: &mut dyn FnMut(u64)) {
        let (call, prompts) = (self.log.call(id), self.prompts());
        let is_out_of_scope = self.scopes.is_some_and(|scopes| scopes[id].is_none());
        if call.failed() || call.prompt.is_none() || is_out_of_scope {
            return;
        }
        let mut add = |key| add(self.hashed(key, id));
        let end = history_of(call);
        self.history_keys(call, end).for_each(&mut add);
        for block in prompts.reply(call.answer.reply) {
            if self.is_indexed(block) {
                add(Key::Reply(block.identity));
            }
        }
        let turn = last_turn(prompts, end).take(4).map(|node| prompts.block(node));
        turn.filter(|block| self.is_indexed(block))
            .for_each(|block| add(Key::LastTurn(block.hash)));
        if let Some(reply) = last_reply(prompts, end).next() {
            add(Key::Branch(prompts[reply].key));
        }
        if self.scopes.is_some() {
            add(Key::Any);
        }
    }

    /// The keys of calls like `call` whose history ends at `end`, the most specific first.
    fn history_keys(&self, call: &Call, end: NodeId) -> impl Iterator<Item = Key> + use<> {
        let node = &self.prompts()[end];
        let qualifiers = if node.depth <= OPENING_BLOCKS {
            let preamble = call.prompt.map(|prompt| self.prompts().preamble_key(prompt));
            [
                self.log.labels(call).owner(OwnerLabel::Session),
                self.log.labels(call).owner(OwnerLabel::User),
                preamble,
            ]
        } else {
            [None; 3]
        };
        let key = node.key;
        qualifiers
            .into_iter()
            .flatten()
            .map(move |q| Key::Opening(key, q))
            .chain([Key::History(key)])
    }

    fn earlier(&self, key: Key, id: CallId) -> impl Iterator<Item = CallId> {
        self.index.before(self.hashed(key, id), id).take(CALLS_PER_KEY)
    }

    /// The nearest other calls with this key, on both sides of `call`.
    fn others(&self, key: Key, call: CallId) -> impl Iterator<Item = CallId> {
        let later = self.index.after(self.hashed(key, call), call).take(CALLS_PER_KEY);
        self.earlier(key, call).chain(later)
    }

    fn labels(&self, a: CallId, b: CallId) -> LabelMatch {
        self.sessions.compare(self.log, a, b)
    }

    pub fn parent_of(&self, id: CallId) -> SearchResult {
        let (prompts, end) = (self.prompts(), history_of(self.log.call(id)));
        if prompts[end].assistant_weight == Weight::ZERO {
            return SearchResult { parent: self.resent_opening(id), is_open: false };
        }
        let is_distinctive = |node| prompts.block(node).is_distinctive();
        let last = last_reply(prompts, end).next().unwrap_or_default();
        if self.scopes.is_none()
            && prompts[last].weight < TELLING_WEIGHT
            && !prompts.back_from(last).any(is_distinctive)
        {
            // The history is no more than a greeting, which is never strong evidence.
            return SearchResult { parent: None, is_open: true };
        }
        if let Some(parent) = self.usual_parent(id) {
            return SearchResult { parent: Some(parent), is_open: false };
        }
        let measured = self.candidates(id).into_iter().filter_map(|other| self.measure(other, id));
        let mut ranked: Vec<_> = measured.collect();
        ranked.sort_by_key(|candidate| Reverse(self.rank(candidate, id)));
        let (siblings, ancestors): (Vec<_>, Vec<_>) =
            ranked.into_iter().partition(|candidate| candidate.replies_since == 0);
        let proven = |candidate: &Candidate| Some((*candidate, candidate.facts.reason()?));
        let ancestor = ancestors.iter().find_map(proven);
        // If a sibling already made the same change to the parent, then this call repeats the
        // sibling, and the change is reported only once.
        let found = match ancestor {
            Some((candidate, _)) if candidate.facts.is_unchanged() => ancestor,
            Some((candidate, _)) => {
                let newer = siblings.iter().filter(|sibling| sibling.call > candidate.call);
                newer.into_iter().find_map(proven).or(ancestor)
            }
            None => siblings.iter().find_map(proven),
        };
        let found = match found {
            Some((candidate, _)) if candidate.facts.history == HistoryMatch::Whole => {
                found.map(|(candidate, reason)| (candidate.call, reason))
            }
            _ => self.branch(id, found.map(|(c, _)| c.call)).or(found.map(|(c, r)| (c.call, r))),
        };
        let closest = ancestors.iter().find(|c| c.facts.labels != LabelMatch::Conflict);
        let is_open = found.is_none() || closest.is_some_and(|c| c.facts.reason().is_none());
        SearchResult { parent: found, is_open }
    }

    /// A short cut for the common cases, in which one lookup finds the parent and nothing competes.
    fn usual_parent(&self, id: CallId) -> Option<(CallId, LinkReason)> {
        let (call, prompts) = (self.log.call(id), self.prompts());
        let reply = || last_reply(prompts, history_of(call));
        let distinctive =
            reply().map(|node| prompts.block(node)).find(|block| block.is_distinctive());
        let receiver =
            distinctive.and_then(|block| self.earlier(Key::Reply(block.identity), id).next());
        let Some(receiver) = receiver else {
            // The last reply identifies no earlier call, so look for a call whose history this one
            // extends by one turn.
            let before = prompts[reply().last()?].parent;
            let other =
                self.history_keys(call, before).find_map(|key| self.earlier(key, id).next())?;
            let facts = self.measure(other, id)?.facts;
            let fits = facts.is_unchanged() && facts.reply != ReplyMatch::Different;
            return if fits { Some((other, facts.reason()?)) } else { None };
        };
        let facts = self.measure(receiver, id)?.facts;
        // When agents take turns in one chat, their replies are adjacent. The last reply may then
        // belong to another agent, whose call is not the parent.
        let before = prompts[reply().last()?].parent;
        let is_own_reply = facts.same_setup
            || prompts[history_of(self.log.call(receiver))].key == prompts[before].key;
        let branch = Key::Branch(prompts[reply().next()?].key);
        let has_sibling = !facts.is_unchanged() && self.earlier(branch, id).next().is_some();
        (is_own_reply && !has_sibling && facts.reason()? == LinkReason::Reply)
            .then_some((receiver, LinkReason::Reply))
    }

    /// Earlier calls that got one of this call's last replies, or ended with one of its turns.
    fn candidates(&self, id: CallId) -> Vec<CallId> {
        let (call, prompts) = (self.log.call(id), self.prompts());
        let (mut found, mut blocks_left) = (Vec::new(), BLOCKS_AFTER_FIRST_FIND);
        let add = |others: &mut dyn Iterator<Item = CallId>, found: &mut Vec<CallId>| {
            others.for_each(|other| {
                if !found.contains(&other) {
                    found.push(other)
                }
            });
        };
        let compatible = |key| {
            self.earlier(key, id)
                .filter(|&other| self.labels(other, id) != LabelMatch::Conflict)
                .take(2)
        };
        let (mut replies_seen, mut in_reply) = (0, false);
        for node in prompts.back_from(history_of(call)) {
            let block = prompts.block(node);
            replies_seen += usize::from(block.by_assistant() && !in_reply);
            in_reply = block.by_assistant();
            // The calls that match the last two replies are gathered even if there are many.
            let limit = if replies_seen <= 2 { 4 * MOST_CANDIDATES } else { MOST_CANDIDATES };
            if found.len() >= limit || (blocks_left == 0 && replies_seen > 2) {
                break;
            }
            if block.is_distinctive() && block.by_assistant() {
                add(&mut self.earlier(Key::Reply(block.identity), id), &mut found);
            } else if replies_seen > 0 && self.is_indexed(block) {
                let key =
                    if in_reply { Key::Reply(block.identity) } else { Key::LastTurn(block.hash) };
                add(&mut compatible(key), &mut found);
            }
            if self.earlier(Key::History(prompts[node].key), id).next().is_some() {
                add(&mut self.history_keys(call, node).flat_map(compatible), &mut found);
            }
            blocks_left = blocks_left.saturating_sub(usize::from(!found.is_empty()));
        }
        // If the parent had only one turn and that turn was edited, no hash matches. So also try
        // the latest calls that have no reply in their history.
        let is_opening = |&other: &CallId| {
            prompts[history_of(self.log.call(other))].assistant_weight == Weight::ZERO
        };
        add(&mut compatible(Key::Any).filter(is_opening), &mut found);
        found
    }

    /// Short blocks such as "yes" can only be weak evidence, so the first pass leaves them out.
    fn is_indexed(&self, block: &Block) -> bool {
        self.scopes.is_some() || block.is_distinctive() || block.weight >= TELLING_WEIGHT / 2
    }

    /// Gathers the evidence that `other` is the parent of `id`. Returns `None` if the history of
    /// `id` has nothing that could have followed `other`.
    fn measure(&self, other: CallId, id: CallId) -> Option<Candidate> {
        let (prompts, pair) = (self.prompts(), self.pair(other, id));
        let (old, new) = pair.ends(Section::History);
        let is_prefix = prompts[prompts.common(old, new)].key == prompts[old].key;
        let (since, shared, shares_a_reply, history);
        if is_prefix {
            since = prompts.beyond(prompts[old].depth, new);
            shared = prompts[old].weight;
            shares_a_reply = prompts[old].assistant_weight > Weight::ZERO;
            history =
                if old.is_empty() { HistoryMatch::LastTurnMissing } else { HistoryMatch::Whole };
        } else {
            let alignment = HistoryAlignment::new(pair);
            since = alignment.new_turns()?.to_vec();
            shared = alignment.shared_blocks().map(|block| block.weight).sum();
            shares_a_reply = alignment.shared_blocks().any(Block::by_assistant);
            // One shared word such as "yes" does not make a long history the same one.
            let is_recognisable = alignment.shared_blocks().nth(1).is_some()
                || prompts[old].assistant_weight == Weight::ZERO;
            let has_last_turn = is_recognisable && alignment.end_of_old_last_turn().is_some();
            history =
                if has_last_turn { HistoryMatch::Rewritten } else { HistoryMatch::LastTurnMissing };
        }
        let by_assistant = |&node: &NodeId| prompts.block(node).by_assistant();
        let turns = since.chunk_by(|a, b| by_assistant(a) == by_assistant(b));
        let mut replies = turns.filter(|turn| by_assistant(&turn[0]));
        let first_reply = replies.next();
        if first_reply.is_none() && !is_prefix {
            return None;
        }
        let (reply, reply_depth) = self.reply_match(other, id, first_reply.unwrap_or_default());
        let labels = self.labels(other, id);
        let mut facts = LinkFacts {
            labels,
            reply,
            history,
            shared,
            shares_a_reply,
            same_setup: pair.has_same_setup(),
            same_app: self.scopes.is_some(),
            proximity: proximity(pair, labels),
            contested: false,
        };
        facts.contested = !facts.is_unchanged() && self.is_contested(other, id, &facts);
        let replies_since = usize::from(first_reply.is_some()) + replies.count();
        Some(Candidate { call: other, facts, replies_since, reply_depth })
    }

    /// Compares the reply that `other` got with the blocks that follow it in the history of `id`.
    fn reply_match(&self, other: CallId, id: CallId, stored: &[NodeId]) -> (ReplyMatch, u32) {
        let prompts = self.prompts();
        let received = prompts.reply(self.log.call(other).answer.reply);
        if received.is_empty() || stored.is_empty() {
            return (ReplyMatch::Unknown, 0);
        }
        let has_identity =
            |blocks: &[Block], of: &Block| blocks.iter().any(|block| block.identity == of.identity);
        let (mut best, mut depth) = (ReplyMatch::Different, 0);
        // A reply can have thousands of blocks, and its last few are enough to recognise it by.
        let received = &received[received.len().saturating_sub(64)..];
        for &node in stored.iter().filter(|&&node| has_identity(received, prompts.block(node))) {
            let block = prompts.block(node);
            let key = Key::Reply(block.identity);
            // A rival is another call that got the same reply. A call whose labels conflict with
            // those of `id` is no rival, unless the labels of `other` conflict too.
            let is_rival = |rival| {
                (self.labels(other, id) == LabelMatch::Conflict
                    || self.labels(rival, id) != LabelMatch::Conflict)
                    && has_identity(prompts.reply(self.log.call(rival).answer.reply), block)
            };
            let is_unique = block.is_distinctive()
                && match self.index.count(self.hashed(key, id)) {
                    0 | 1 => true,
                    count => count <= CALLS_PER_KEY && !self.others(key, other).any(is_rival),
                };
            best = best.max(match block.kind {
                _ if !is_unique => ReplyMatch::Common,
                Kind::Text => ReplyMatch::UniqueText(block.weight),
                _ => ReplyMatch::UniqueId,
            });
            depth = prompts[node].depth;
        }
        // Gemini gives its tool calls no id, and clients make one up when they store the reply. So
        // a mismatch does not prove that the reply is different.
        let lacks_id = |block: &Block| block.kind == Kind::ToolCall && !block.is_distinctive();
        let stores_call = stored.iter().any(|&node| prompts.block(node).kind == Kind::ToolCall);
        if stores_call && received.iter().any(lacks_id) {
            best = best.max(ReplyMatch::Unknown);
        }
        (best, depth)
    }

    /// Whether another call could equally be the parent, because it has the same history as
    /// `other`, or the same short reply or last turn. Any changes from `other` might then be the
    /// result of choosing the wrong parent.
    fn is_contested(&self, other: CallId, id: CallId, facts: &LinkFacts) -> bool {
        let (prompts, candidate) = (self.prompts(), self.log.call(other));
        let gap = seconds_apart(candidate, self.log.call(id));
        let is_scripted = gap.is_none_or(|seconds| seconds < SCRIPTED_SECONDS)
            && self.earlier(Key::Any, id).next() == Some(other);
        let is_own = facts.labels == LabelMatch::SameOwner
            && gap.is_none_or(|seconds| seconds <= NEARBY_SECONDS);
        if is_scripted || is_own {
            return false;
        }
        let end = history_of(candidate);
        let is_opening = |call: &Call| prompts[history_of(call)].assistant_weight == Weight::ZERO;
        let same_history = self.others(Key::History(prompts[end].key), other);
        let is_short_opening = is_opening(candidate) && facts.shared < TELLING_WEIGHT;
        let stock_reply =
            prompts.reply(candidate.answer.reply).first().filter(|_| is_short_opening);
        let same_reply = stock_reply.into_iter().flat_map(|block| {
            self.others(Key::Reply(block.identity), other).filter(|&c| is_opening(self.log.call(c)))
        });
        let is_short_rewrite =
            facts.history != HistoryMatch::Whole && facts.shared < TELLING_WEIGHT;
        let stock_turn = last_turn(prompts, end).take(usize::from(is_short_rewrite));
        let same_turn =
            stock_turn.flat_map(|node| self.others(Key::LastTurn(prompts.block(node).hash), other));
        // Within one application, a rival with the same setup would show the same changes, so it
        // does not matter which of the two is chosen.
        let is_decisive = |rival| {
            self.scopes.is_none()
                || facts.history != HistoryMatch::Whole
                || !self.pair(rival, other).has_same_setup()
        };
        let is_rival = |rival| rival != id && self.labels(rival, id) != LabelMatch::Conflict;
        same_history
            .chain(same_reply)
            .chain(same_turn)
            .any(|rival| is_rival(rival) && is_decisive(rival))
    }

    /// The best candidate sorts last.
    fn rank(&self, candidate: &Candidate, id: CallId) -> impl Ord + use<> {
        let (facts, (old, new)) = (&candidate.facts, self.pair(candidate.call, id).calls());
        (
            facts.labels != LabelMatch::Conflict,
            Reverse(candidate.replies_since),
            facts.reply != ReplyMatch::Different,
            // When agents take turns in one chat, each continues its own previous call.
            facts.same_setup,
            facts.labels,
            candidate.reply_depth,
            facts.history,
            facts.shared,
            // Files break a tie only where there are no labels, so that splitting a labelled log
            // changes nothing.
            facts.labels == LabelMatch::Unknown && old.file == new.file,
            candidate.call,
        )
    }

    /// A sibling that has the same history up to the last turn, as when the user edits a message.
    /// Few-shot prompts look the same, so the conversation must be real: it has an `ancestor`, or
    /// its last reply is a tool call with a random id.
    fn branch(&self, id: CallId, ancestor: Option<CallId>) -> Option<(CallId, LinkReason)> {
        let (prompts, end) = (self.prompts(), history_of(self.log.call(id)));
        let last = last_reply(prompts, end).next()?;
        let key = Key::Branch(prompts[last].key);
        let has_id = prompts.block(last).kind != Kind::Text && prompts.block(last).is_distinctive();
        if ancestor.is_none() && !(has_id && self.index.count(self.hashed(key, id)) <= 3) {
            return None;
        }
        let is_sibling = |&other: &CallId| {
            let reply = last_reply(prompts, history_of(self.log.call(other))).next();
            Some(other) > ancestor
                && reply.is_some_and(|reply| prompts[reply].key == prompts[last].key)
                && self.labels(other, id) != LabelMatch::Conflict
        };
        Some((self.earlier(key, id).find(is_sibling)?, LinkReason::History))
    }

    /// Finds an earlier call of the session with the same first message, as for a retry or for
    /// several samples. A call with a different system prompt, such as a title writer, is not
    /// linked.
    fn resent_opening(&self, id: CallId) -> Option<(CallId, LinkReason)> {
        let call = self.log.call(id);
        let (session, key) = (
            self.log.labels(call).owner(OwnerLabel::Session)?,
            self.prompts()[history_of(call)].key,
        );
        let is_same_request = |&other: &CallId| {
            let (earlier, pair) = (self.log.call(other), self.pair(other, id));
            self.log.labels(earlier).owner(OwnerLabel::Session) == Some(session)
                && self.prompts()[history_of(earlier)].key == key
                && (pair.has_same_preamble() || diff::system_likeness(pair) >= diff::NEARLY_EQUAL)
        };
        let first = self.earlier(Key::Opening(key, session), id).find(is_same_request)?;
        Some((first, LinkReason::Assumed))
    }

    /// Finds an earlier call whose whole history equals this call's history before its last reply.
    pub fn same_opening(&self, id: CallId) -> Option<CallId> {
        let (prompts, call) = (self.prompts(), self.log.call(id));
        let before = prompts[last_reply(prompts, history_of(call)).last()?].parent;
        let fits = |&other: &CallId| {
            let labels = self.labels(other, id);
            !before.is_empty()
                && prompts[history_of(self.log.call(other))].key == prompts[before].key
                && (labels > LabelMatch::Unknown
                    || (labels == LabelMatch::Unknown && self.log.call(other).file == call.file))
        };
        let key = Key::History(prompts[before].key);
        if self.index.count(self.hashed(key, id)) > CALLS_PER_KEY {
            return None;
        }
        self.earlier(key, id).find(fits)
    }
}

fn proximity(pair: Pair, labels: LabelMatch) -> Proximity {
    let (old, new) = pair.calls();
    if labels > LabelMatch::Unknown || old.file == new.file {
        return Proximity::Together;
    }
    // Request bodies that were saved one to a file have neither times nor responses. They count as
    // close, so that they can still be linked.
    let is_close = seconds_apart(old, new).map_or(!old.accepted(), |gap| gap <= NEARBY_SECONDS);
    if is_close { Proximity::Concurrent } else { Proximity::Apart }
}

/// The last node of a call's history.
pub fn history_of(call: &Call) -> NodeId {
    call.prompt.unwrap_or_default()[Section::History]
}

/// Whether the history of any call has a reply in it.
pub fn has_replies(log: &CallLog) -> bool {
    let has_reply = |call| log.prompts[history_of(call)].assistant_weight > Weight::ZERO;
    log.prompts.has_replies_in_history() && log.calls.par_iter().any(has_reply)
}

/// The blocks after the last reply of a history, last first.
fn last_turn(prompts: &PromptTree, end: NodeId) -> impl Iterator<Item = NodeId> {
    prompts.back_from(end).take_while(|&node| !prompts.block(node).by_assistant())
}

/// The blocks of the last reply in a history, last first.
pub fn last_reply(prompts: &PromptTree, end: NodeId) -> impl Iterator<Item = NodeId> {
    let by_assistant = |&node: &NodeId| prompts.block(node).by_assistant();
    prompts.back_from(end).skip_while(move |node| !by_assistant(node)).take_while(by_assistant)
}

pub fn seconds_apart(a: &Call, b: &Call) -> Option<f64> {
    Some(a.time?.seconds_since(b.time?).abs())
}
