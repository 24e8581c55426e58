//! Finds the recorded call that a request corresponds to.
//!
//! A pull request may change the system prompt, the tools, the model and even the tools' results.
//! It cannot change the model's earlier replies, because we served those. So the last reply in a
//! request's history identifies the conversation and the step. The rest of the text is used only to
//! choose among recorded calls with the same last reply, or with no reply yet.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::wording::{BlockTexts, BlockWording};
use crate::ingest::CallLog;
use crate::model::{Api, Call, Follows, Kind, NodeId, Section, hash, mix};
use crate::record::entry::LogEntry;

/// The answer to a search. Each number is a line of the recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Match {
    /// The histories are equal, apart from clocks and ids.
    Same(u32),
    /// It is the same step of the same conversation, but messages or tool results have changed.
    Edited(u32),
    /// The request was already made as often as in the recording, and is now made again.
    Repeated(u32),
    /// No recorded call corresponds to the request.
    Missing { nearest: u32, reason: Mismatch },
}

/// Why the nearest recorded call cannot answer a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mismatch {
    ConversationEnded,
    AlreadyUsed,
    OtherMessages,
    OtherApi,
    OtherStreaming,
}

/// What matching needs to know about one request.
struct RequestOutline {
    api: Api,
    compacts: bool,
    streams: bool,
    model: String,
    /// A hash of each top-level field, to tell apart tests that differ only in a setting.
    fields: Vec<u64>,
    preamble: BlockTexts,
    /// The history's messages, other than recorded replies and tool results.
    messages: BlockTexts,
    tool_results: BlockTexts,
    /// The identity of the last recorded reply in the history.
    last_reply: Option<u64>,
    /// A hash of all the recorded replies in the history, in order.
    replies: u64,
}

impl RequestOutline {
    fn has_same_history(&self, other: &Self) -> bool {
        let key = |it: &Self| (it.replies, it.messages.fingerprint, it.tool_results.fingerprint);
        key(self) == key(other)
    }

    fn differing_fields(&self, other: &Self) -> usize {
        let shared = self.fields.iter().filter(|field| other.fields.contains(field)).count();
        self.fields.len() + other.fields.len() - 2 * shared
    }

    /// Larger is closer. The tuple compares from left to right.
    fn history_likeness(&self, other: &Self) -> (bool, f64, f64) {
        let messages = self.messages.similarity(&other.messages);
        (self.replies == other.replies, messages, self.tool_results.similarity(&other.tool_results))
    }
}

struct PossibleMatch {
    line: u32,
    request: RequestOutline,
    is_used: bool,
}

#[derive(Default)]
pub struct Matcher {
    /// In the order in which they were recorded.
    candidates: Vec<PossibleMatch>,
    by_last_reply: FxHashMap<Option<u64>, Vec<usize>>,
    /// For the identity of each recorded reply, the lines of the calls that gave it.
    authors: FxHashMap<u64, Vec<u32>>,
    /// The wording of each block, by the block's hash. It is cached because each call repeats the
    /// blocks of the one before.
    wordings: FxHashMap<u64, Arc<BlockWording>>,
}

impl Matcher {
    /// `entries` are the lines from which `recording` was read.
    pub fn new(recording: &CallLog, entries: &BTreeMap<u32, LogEntry>) -> Self {
        let mut matcher = Self::default();
        for call in &recording.calls {
            let blocks =
                recording.prompts.reply(call.answer.reply).iter().map(|block| block.identity);
            // Index the response's id too, because a request with `previous_response_id` has that
            // id in place of the reply.
            for identity in blocks.chain(recording.response_id(call.id).map(hash)) {
                let authors = matcher.authors.entry(identity).or_default();
                if authors.last() != Some(&call.line) {
                    authors.push(call.line);
                }
            }
        }
        for (index, call) in recording.calls.iter().enumerate() {
            let request = matcher.outline(recording, call, &entries[&call.line]);
            matcher.by_last_reply.entry(request.last_reply).or_default().push(index);
            matcher.candidates.push(PossibleMatch { line: call.line, request, is_used: false });
        }
        matcher
    }

    /// The number of recorded calls that no request has matched.
    pub fn unused(&self) -> usize {
        self.candidates.iter().filter(|candidate| !candidate.is_used).count()
    }

    /// Finds the counterpart of `call`, which `log` read from `entry`, and marks it as used.
    pub fn take(&mut self, log: &CallLog, call: &Call, entry: &LogEntry) -> Match {
        let request = self.outline(log, call, entry);
        let (index, found) = match self.same_step(&request) {
            Ok(step) => {
                let index = self.closest(&request, &step);
                (index, self.judge(&request, &self.candidates[index], &step))
            }
            Err(missing) => return missing,
        };
        self.candidates[index].is_used |= !matches!(found, Match::Missing { .. });
        found
    }

    fn outline(&mut self, log: &CallLog, call: &Call, entry: &LogEntry) -> RequestOutline {
        let fields = entry.request_fields().into_iter();
        let mut outline = RequestOutline {
            api: call.config.api,
            compacts: call.config.compaction_endpoint,
            streams: entry.asks_for_stream(),
            fields: fields.map(|(name, value)| mix(hash(name), hash(value.get()))).collect(),
            model: call.config.requested_model.clone(),
            preamble: BlockTexts::default(),
            messages: BlockTexts::default(),
            tool_results: BlockTexts::default(),
            last_reply: None,
            replies: 0,
        };
        if let Some(Follows::Response(id) | Follows::Thread(id)) = call.follows.as_deref() {
            (outline.last_reply, outline.replies) = (Some(hash(id)), hash(id));
        }
        let prompt = call.prompt.unwrap_or_default();
        for section in Section::ALL {
            for node in log.prompts.beyond(0, prompt[section]) {
                let block = log.prompts.block(node);
                if section != Section::History {
                    outline.preamble.push(self.wording(log, node));
                } else if block.kind == Kind::ToolResult {
                    outline.tool_results.push(self.wording(log, node));
                } else if block.by_assistant() && self.authors.contains_key(&block.identity) {
                    outline.last_reply = Some(block.identity);
                    outline.replies = mix(outline.replies, block.identity);
                } else {
                    outline.messages.push(self.wording(log, node));
                }
            }
        }
        outline
    }

    fn wording(&mut self, log: &CallLog, node: NodeId) -> Arc<BlockWording> {
        let block = log.prompts.block(node);
        let read = || match block.kind {
            // An image has no words, so its hash serves as one word. The hash is spelled in
            // letters, because a word with digits would be ignored as an id.
            Kind::Media => format!("{:b}", block.hash).replace('0', "o").replace('1', "i"),
            _ => log.text([node]),
        };
        self.wordings.entry(block.hash).or_insert_with(|| BlockWording::of(&read()).into()).clone()
    }

    /// The recorded calls that have the same last reply as `request`, use the same API, and agree
    /// with it on streaming.
    fn same_step(&self, request: &RequestOutline) -> Result<Vec<usize>, Match> {
        let missing = |among: &[usize], reason| {
            Err(Match::Missing {
                nearest: self.candidates[self.closest(request, among)].line,
                reason,
            })
        };
        let Some(step) = self.by_last_reply.get(&request.last_reply) else {
            return match self.authors_of_last_reply(request).last() {
                Some(&nearest) => {
                    Err(Match::Missing { nearest, reason: Mismatch::ConversationEnded })
                }
                None => missing(&Vec::from_iter(0..self.candidates.len()), Mismatch::OtherMessages),
            };
        };
        let recorded = |index: &usize| &self.candidates[*index].request;
        let mut usable = step.clone();
        usable.retain(|it| {
            (recorded(it).api, recorded(it).compacts) == (request.api, request.compacts)
        });
        if usable.is_empty() {
            return missing(step, Mismatch::OtherApi);
        }
        let (usable, others): (Vec<_>, Vec<_>) =
            usable.into_iter().partition(|it| recorded(it).streams == request.streams);
        let has_same_history = |it: &usize| recorded(it).has_same_history(request);
        if !usable.iter().any(has_same_history)
            && (usable.is_empty() || others.iter().any(has_same_history))
        {
            return missing(&others, Mismatch::OtherStreaming);
        }
        Ok(usable)
    }

    fn authors_of_last_reply(&self, request: &RequestOutline) -> &[u32] {
        request.last_reply.and_then(|reply| self.authors.get(&reply)).map_or(&[], Vec::as_slice)
    }

    /// Picks the recorded call in `among` that is closest to `request`. The history matters most.
    /// Calls with equal histories, such as retries or the same question to several agents, are
    /// compared by the rest of the request, and then taken in order.
    fn closest(&self, request: &RequestOutline, among: &[usize]) -> usize {
        let recorded = |index: usize| &self.candidates[index].request;
        let mut best = among.to_vec();
        keep_best(&mut best, |it| recorded(it).has_same_history(request));
        if !recorded(best[0]).has_same_history(request) {
            keep_best(&mut best, |it| recorded(it).history_likeness(request));
        }
        keep_best(&mut best, |it| {
            recorded(it).preamble.fingerprint == request.preamble.fingerprint
        });
        keep_best(&mut best, |it| !self.candidates[it].is_used);
        keep_best(&mut best, |it| recorded(it).history_likeness(request));
        keep_best(&mut best, |it| recorded(it).preamble.similarity(&request.preamble));
        keep_best(&mut best, |it| recorded(it).model == request.model);
        keep_best(&mut best, |it| Reverse(recorded(it).differing_fields(request)));
        // If all the best matches are used, repeat the last, which is the one that succeeded after
        // any retries.
        if self.candidates[best[0]].is_used { best[best.len() - 1] } else { best[0] }
    }

    /// Decides whether the closest call is close enough.
    fn judge(&self, request: &RequestOutline, closest: &PossibleMatch, step: &[usize]) -> Match {
        let (line, recorded) = (closest.line, &closest.request);
        let missing = |reason| Match::Missing { nearest: line, reason };
        let is_same = recorded.has_same_history(request);
        if closest.is_used {
            let is_repeat = is_same && recorded.preamble.is_edit_of(&request.preamble);
            return if is_repeat { Match::Repeated(line) } else { missing(Mismatch::AlreadyUsed) };
        }
        if is_same {
            return Match::Same(line);
        }
        // If only one recorded call gave the last reply, that proves which conversation this is.
        // With a common reply such as "OK", or with no reply, the messages must be similar too.
        let is_proven = self.authors_of_last_reply(request).len() == 1;
        if is_proven || self.has_edited_messages(request, recorded, step) {
            Match::Edited(line)
        } else {
            missing(Mismatch::OtherMessages)
        }
    }

    fn has_edited_messages(
        &self,
        request: &RequestOutline,
        recorded: &RequestOutline,
        step: &[usize],
    ) -> bool {
        let mut rivals: Vec<_> = (step.iter().map(|&it| &self.candidates[it].request.messages))
            .filter(|rival| rival.fingerprint != recorded.messages.fingerprint)
            .collect();
        keep_best(&mut rivals, |rival| rival.similarity(&request.messages));
        request.messages.is_edit_of(&recorded.messages)
            && rivals.iter().all(|rival| request.messages.sides_with(&recorded.messages, rival))
    }
}

/// Keeps the items with the highest score, in their order.
fn keep_best<T: Copy, S: PartialOrd + Copy>(items: &mut Vec<T>, score: impl Fn(T) -> S) {
    if items.len() > 1 {
        let scored: Vec<_> = items.iter().map(|&item| (item, score(item))).collect();
        let best = scored.iter().map(|it| it.1).reduce(|a, b| if b > a { b } else { a });
        *items = scored.into_iter().filter(|it| Some(it.1) == best).map(|it| it.0).collect();
    }
}
