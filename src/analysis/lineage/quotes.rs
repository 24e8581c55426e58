//! Finds calls that quote earlier calls as text: summarisers, hand-offs, and the prompts that start
//! from a summary.

use memchr::memmem::Finder;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::evidence::LabelMatch;
use super::index::CallIndex;
use super::labels::Sessions;
use super::link::Link;
use super::search::{history_of, seconds_apart};
use crate::analysis::apps::fingerprint;
use crate::analysis::diff::Pair;
use crate::analysis::diff::turns::HistoryAlignment;
use crate::analysis::profile::Profiles;
use crate::ingest::CallLog;
use crate::model::{CallId, Kind, NodeId, OwnerLabel, Quotes, Section, Weight, mix};

/// A quotation or a summary counts only if it is used within this time of the call that it came
/// from.
const RECENT_SECONDS: f64 = 3600.0;
/// A block that is lighter than this cannot hold a quotation.
const LEAST_QUOTING_WEIGHT: Weight = Weight(12);

/// A call whose text is a summary that an earlier call wrote.
pub struct SummaryUse {
    pub call: CallId,
    pub writer: CallId,
    /// The last call of the conversation before the compaction.
    pub parent: CallId,
}

/// A call that quotes the history of another as text.
pub struct Flattening {
    pub call: CallId,
    pub parent: CallId,
    /// The weight of the parent's history that it quotes.
    pub quoted: Weight,
}

pub struct QuoteFinder<'a> {
    log: &'a CallLog,
    profiles: &'a Profiles,
    sessions: &'a Sessions,
    links: &'a [Link],
    /// For each call, the last call that continues it.
    last_child: Vec<Option<CallId>>,
}

impl<'a> QuoteFinder<'a> {
    pub fn new(
        log: &'a CallLog,
        profiles: &'a Profiles,
        sessions: &'a Sessions,
        links: &'a [Link],
    ) -> Self {
        let mut last_child = vec![None; links.len()];
        for (id, link) in CallId::enumerate(links).filter(|&(id, _)| !log.call(id).failed()) {
            link.parent().into_iter().for_each(|parent| last_child[parent] = Some(id));
        }
        Self { log, profiles, sessions, links, last_child }
    }

    /// Looks at the calls that have no parent, and at the `rewritten` ones, whose history is not
    /// simply their parent's with more at its end.
    pub fn find(
        &self,
        rewritten: impl Fn(CallId) -> bool + Sync,
    ) -> (Vec<Flattening>, Vec<SummaryUse>) {
        let quoted = self.quoted_calls(rewritten);
        let flatten = |(id, quoted): &(CallId, Vec<CallId>)| self.flattening(*id, *quoted.last()?);
        let mut flattenings: FxHashMap<_, _> =
            quoted.par_iter().filter_map(flatten).map(|found| (found.call, found)).collect();
        let flattened_parent = |writer| Some(flattenings.get(&writer)?.parent);
        let found = quoted
            .par_iter()
            .filter_map(|(id, quoted)| self.summary_use(*id, quoted, flattened_parent));
        let mut summaries: Vec<_> = found.collect();
        // A compaction needs a conversation before it. A single question and answer do not count,
        // unless that question itself started from a summary.
        let mut compacted = FxHashSet::default();
        summaries.retain(|summary| {
            let is_conversation =
                self.has_reply(summary.parent) || compacted.contains(&summary.parent);
            is_conversation && compacted.insert(summary.call)
        });
        // A call must quote at least half of a history to count as flattening it. A call that
        // writes a summary may quote less, and is added back below.
        flattenings.retain(|_, found| found.quoted >= self.history_weight(found.parent) / 2);
        for summary in summaries.iter().filter(|summary| summary.writer > summary.parent) {
            let (call, parent) = (summary.writer, summary.parent);
            let quoted = quoted_weight(self.log, call, parent);
            if self.links[call].parent().is_none() && quoted > Weight::ZERO {
                flattenings.insert(call, Flattening { call, parent, quoted });
            }
        }
        for summary in &summaries {
            flattenings.remove(&summary.call);
        }
        (flattenings.into_values().collect(), summaries)
    }

    fn history_weight(&self, id: CallId) -> Weight {
        self.log.prompts[history_of(self.log.call(id))].weight
    }

    fn has_reply(&self, id: CallId) -> bool {
        self.log.prompts[history_of(self.log.call(id))].assistant_weight > Weight::ZERO
    }

    fn pair(&self, old: CallId, new: CallId) -> Pair<'a> {
        Pair { log: self.log, profiles: self.profiles, old, new }
    }

    /// For each call that quotes replies, the recent calls that received those replies, in order.
    fn quoted_calls(
        &self,
        rewritten: impl Fn(CallId) -> bool + Sync,
    ) -> Vec<(CallId, Vec<CallId>)> {
        let (log, count) = (self.log, self.links.len());
        let index = CallIndex::new(count, |id, add| {
            let runs = log.prompts.quotes(log.call(id).answer.reply).0.into_iter();
            runs.filter(|&run| run != 0).for_each(|run| add(mix(0, run.into())));
        });
        if index.is_empty() {
            return Vec::new();
        }
        // A system prompt is searched only when it first appears, since a repeat cannot quote
        // anything new.
        let mut seen = FxHashSet::default();
        let system_key =
            |id| log.prompts[log.call(id).prompt.unwrap_or_default()[Section::System]].key;
        let (has_new_system, may_quote) = rayon::join(
            || Vec::from_iter(CallId::all(count).map(|id| seen.insert(system_key(id)))),
            || self.which_follow_a_conversation(),
        );
        let search = |id: CallId| {
            let call = log.call(id);
            let mut nodes = match self.links[id].parent() {
                _ if call.follows.is_some() || !may_quote[id] => return None,
                Some(parent) if rewritten(id) => {
                    HistoryAlignment::new(self.pair(parent, id)).replacements().collect()
                }
                Some(_) => return None,
                None => self.opening(id),
            };
            if has_new_system[id] {
                nodes.extend(log.prompts.beyond(0, call.prompt?[Section::System]));
            }
            nodes.retain(|&node| {
                let block = log.prompts.block(node);
                block.kind == Kind::Text && block.weight >= LEAST_QUOTING_WEIGHT
            });
            let text = log.text(nodes);
            let keys: Vec<_> =
                Quotes::runs(text.as_bytes()).map(|run| mix(0, run.into())).collect();
            index.prefetch(keys.iter().copied());
            let receivers = keys.into_iter().filter_map(|key| {
                let mut earlier = index.before(key, id).take(4);
                earlier.find(|&other| self.is_close(other, id))
            });
            let mut receivers: Vec<_> = receivers.collect();
            receivers.sort_unstable();
            receivers.dedup();
            (!receivers.is_empty()).then_some((id, receivers))
        };
        CallId::all_in_parallel(count).filter_map(search).collect()
    }

    /// For each call, whether its user has recently had a conversation that it could quote. This
    /// saves reading the text of most single calls.
    fn which_follow_a_conversation(&self) -> Vec<bool> {
        let (mut latest_of_user, mut latest) = (FxHashMap::default(), None);
        let follows = CallId::enumerate(&self.log.calls).map(|(id, call)| {
            let user = self.log.labels(call).owner(OwnerLabel::User);
            let earlier = match user {
                Some(_) => latest_of_user.get(&user).max(latest_of_user.get(&None)).copied(),
                None => latest,
            };
            if self.has_reply(id) {
                latest = Some(id);
                latest_of_user.insert(user, id);
            }
            earlier.is_some_and(|earlier| {
                seconds_apart(self.log.call(earlier), call).is_none_or(|gap| gap < RECENT_SECONDS)
            })
        });
        follows.collect()
    }

    /// The blocks of a history up to the first block of its first reply. A summary or a quoted
    /// conversation comes before that reply, or is sent as that reply.
    fn opening(&self, id: CallId) -> Vec<NodeId> {
        let prompts = &self.log.prompts;
        let mut nodes = prompts.beyond(0, history_of(self.log.call(id)));
        let first_reply = nodes.iter().position(|&node| prompts.block(node).by_assistant());
        nodes.truncate(first_reply.map_or(nodes.len(), |at| at + 1));
        nodes
    }

    /// Whether two calls are close in time and do not belong to different people. Their services
    /// may differ, since a summariser is often a service of its own.
    fn is_close(&self, a: CallId, b: CallId) -> bool {
        let (a, b) = (self.log.call(a), self.log.call(b));
        let differ = |label| {
            self.log
                .labels(a)
                .owner(label)
                .zip(self.log.labels(b).owner(label))
                .is_some_and(|(x, y)| x != y)
        };
        seconds_apart(a, b).is_none_or(|seconds| seconds < RECENT_SECONDS)
            && !differ(OwnerLabel::User)
            && !differ(OwnerLabel::Tenant)
    }

    /// Compares the texts to confirm that call `id` quotes the conversation that `last_quoted`
    /// belongs to.
    fn flattening(&self, id: CallId, last_quoted: CallId) -> Option<Flattening> {
        if self.links[id].parent().is_some() {
            return None;
        }
        let later = std::iter::successors(Some(last_quoted), |&call| self.last_child[call]);
        let parent = later.take(256).take_while(|&call| call < id).last()?;
        // Quoting a single question and its answer, as an LLM judge does, is not flattening.
        if !self.has_reply(parent) {
            return None;
        }
        let quoted = quoted_weight(self.log, id, parent);
        (quoted > Weight::ZERO).then_some(Flattening { call: id, parent, quoted })
    }

    fn summary_use(
        &self,
        id: CallId,
        quoted: &[CallId],
        flattened_parent: impl Fn(CallId) -> Option<CallId>,
    ) -> Option<SummaryUse> {
        // The reply of a call that others continue is an ordinary turn, and not a summary.
        let is_last = |call: &&CallId| self.last_child[**call].is_none_or(|child| child >= id);
        let mut results = quoted.iter().rev().filter(is_last).copied();
        let writer = results.next()?;
        if let Some(parent) = self.links[id].parent() {
            return Some(SummaryUse { call: id, writer, parent });
        }
        // A call that quotes several final replies is one of a series of tasks, and not a
        // compaction.
        let is_series = results.next().is_some();
        // If the writer's conversation continues, the writer delegated work and did not compact.
        let goes_on = self.last_child[writer].is_some();
        if is_series || goes_on || !self.was_asked(writer) || !self.is_smaller(id, writer) {
            return None;
        }
        let origin = self.links[writer].parent().or_else(|| flattened_parent(writer));
        let parent =
            [Some(writer), origin].into_iter().flatten().find(|&call| self.is_same_agent(call, id));
        let parent = parent.or_else(|| self.conversation_quoted_by(writer, id))?;
        Some(SummaryUse { call: id, writer, parent })
    }

    /// Whether the writer may have been asked for a summary: its history ends with a text message,
    /// or its preamble differs from its parent's. An agent's final answer follows a tool result
    /// instead.
    fn was_asked(&self, writer: CallId) -> bool {
        let (prompts, end) = (&self.log.prompts, history_of(self.log.call(writer)));
        let has_own_prompt = |parent| !self.pair(parent, writer).has_same_preamble();
        (!end.is_empty()
            && prompts.block(end).kind == Kind::Text
            && !prompts.block(end).by_assistant())
            || self.links[writer].parent().is_some_and(has_own_prompt)
    }

    /// Whether the history of `id` is smaller than what the writer was given to summarise.
    fn is_smaller(&self, id: CallId, writer: CallId) -> bool {
        let (prompts, pair) = (&self.log.prompts, self.pair(writer, id));
        let in_system = prompts[pair.old_prompt()[Section::System]].weight;
        let in_system = if pair.has_same_preamble() { Weight::ZERO } else { in_system };
        self.history_weight(id) < self.history_weight(writer) + in_system
    }

    /// Whether two calls come from the same agent. Agents often refresh their system prompt at a
    /// compaction, so the prompts need only be similar.
    fn is_same_agent(&self, old: CallId, new: CallId) -> bool {
        let pair = self.pair(old, new);
        self.sessions.compare(self.log, old, new) != LabelMatch::Conflict
            && (pair.has_same_preamble()
                || fingerprint(self.log, pair.old_prompt())
                    .resembles(&fingerprint(self.log, pair.new_prompt())))
    }

    /// Finds the conversation that `writer` summarised, for the case that it quotes no logged
    /// reply. The result is a call shortly before `writer` that has the preamble of `id`, and whose
    /// history `writer` quotes.
    fn conversation_quoted_by(&self, writer: CallId, id: CallId) -> Option<CallId> {
        let recent = std::iter::successors(writer.previous(), |call| call.previous()).take(1024);
        let candidates = recent.filter(|&call| {
            let pair = self.pair(call, id);
            self.last_child[call].is_none()
                && pair.has_same_preamble()
                && self.sessions.compare(self.log, call, id) != LabelMatch::Conflict
        });
        let is_quoted =
            |&call: &CallId| quoted_weight(self.log, writer, call) > self.history_weight(call) / 2;
        candidates.take(4).find(is_quoted)
    }
}

/// The weight of the blocks in the history of `source` whose text appears in the prompt of `call`.
pub fn quoted_weight(log: &CallLog, call: CallId, source: CallId) -> Weight {
    /// Only the last blocks are tested, since each test searches the whole prompt.
    const MOST_BLOCKS: usize = 256;
    let (prompts, prompt) = (&log.prompts, log.call(call).prompt.unwrap_or_default());
    let text = log.text(
        [Section::System, Section::History]
            .into_iter()
            .flat_map(|section| prompts.beyond(0, prompt[section])),
    );
    let end = history_of(log.call(source));
    let mut nodes = prompts.beyond(prompts[end].depth.saturating_sub(MOST_BLOCKS as u32), end);
    nodes.retain(|&node| prompts.has_source(node));
    let (mut quoted, mut tested) = (0u64, 0u64);
    for (&node, original) in nodes.iter().zip(log.texts(nodes.iter().copied())) {
        let weight = u64::from(prompts.block(node).weight.0);
        tested += weight;
        quoted += if is_quoted_in(&text, &original) { weight } else { 0 };
    }
    Weight((u64::from(prompts[end].weight.0) * quoted).checked_div(tested).unwrap_or(0) as u32)
}

/// Whether most samples of `original` are in `text`. The samples contain no quotation marks or line
/// breaks, since the quoting text may have escaped those.
fn is_quoted_in(text: &str, original: &str) -> bool {
    const SAMPLE_BYTES: usize = 96;
    let mut pieces: Vec<_> = original.split(['\n', '"', '\'', '\\']).map(str::trim).collect();
    pieces.sort_by_key(|piece| std::cmp::Reverse(piece.len()));
    let samples = pieces.iter().take(3).filter(|piece| piece.len() >= 16).map(|piece| {
        let start = piece.len().saturating_sub(SAMPLE_BYTES) / 2;
        &piece.as_bytes()[start..piece.len().min(start + SAMPLE_BYTES)]
    });
    let found = samples.map(|sample| (sample.len(), Finder::new(sample).find(text.as_bytes())));
    let (hits, all) = found.fold((0, 0), |(hits, all), (length, at)| {
        (hits + if at.is_some() { length } else { 0 }, all + length)
    });
    hits * 2 > all
}
