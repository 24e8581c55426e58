//! Links that the log states, and the prompts whose history the server holds.

use rayon::iter::{ParallelIterator, repeat_n};
use rustc_hash::{FxHashMap, FxHashSet};

use super::index::CallIndex;
use super::link::{Link, LinkReason, Pairing, Relative};
use crate::ingest::CallLog;
use crate::model::{CallId, Follows, Kind, NodeId, Prompt, PromptTree, Section, hash, mix};

/// A conversation id with fewer distinct characters than this is a placeholder such as `conv_1`.
const RANDOM_ID_CHARACTERS: usize = 12;
/// Of the calls that share one id, only this many are tried.
const CALLS_PER_ID: usize = 8;

/// Finds the call that a `previous_response_id`, a conversation id or a transcript refers to.
pub struct StatedParents(CallIndex);

impl StatedParents {
    pub fn new(log: &CallLog) -> Self {
        if !log.states_parents {
            return Self(CallIndex::default());
        }
        Self(CallIndex::new(log.calls.len(), |id, add| {
            let call = log.call(id);
            if !call.failed() {
                log.response_id(call.id).map(hash).into_iter().for_each(&mut *add);
                if let Some(Follows::Conversation(name)) = call.follows.as_deref() {
                    add(mix(1, hash(name)));
                }
            }
        }))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The id of the previous response that a call refers to, if there is one.
    fn named_response(log: &CallLog, id: CallId) -> Option<&str> {
        match log.call(id).follows.as_deref()? {
            Follows::Response(name) | Follows::Thread(name) => Some(name),
            Follows::Transcript { previous, .. } => log.response_id(Some(*previous)),
            Follows::Conversation(_) => None,
        }
    }

    /// The earlier call that `id` refers to. Mocks reuse their ids, so a call in another file
    /// counts only if the id is unique.
    pub fn earlier(&self, log: &CallLog, id: CallId) -> Option<CallId> {
        let call = log.call(id);
        let follows = call.follows.as_deref()?;
        let response = Self::named_response(log, id);
        let key = match follows {
            Follows::Conversation(name) => mix(1, hash(name)),
            _ => hash(response?),
        };
        let has_id = |&other: &CallId| match response {
            Some(name) => log.response_id(log.call(other).id) == Some(name),
            None => log.call(other).follows.as_deref() == Some(follows),
        };
        let matches = self.0.before(key, id).take(CALLS_PER_ID).filter(has_id);
        match follows {
            Follows::Conversation(name)
                if name.chars().collect::<FxHashSet<_>>().len() >= RANDOM_ID_CHARACTERS =>
            {
                matches.clone().next()
            }
            Follows::Conversation(_) => matches.clone().find(|&c| log.call(c).file == call.file),
            _ if matches.clone().count() == 1 && !call.failed() => matches.clone().next(),
            _ => matches.clone().find(|&other| log.call(other).file == call.file),
        }
    }

    /// The call that `id` refers to, if it comes later in the log and no other call has its
    /// response id.
    pub fn later(&self, log: &CallLog, id: CallId) -> Option<CallId> {
        let name = Self::named_response(log, id)?;
        let later = self.0.after(hash(name), id).next()?;
        (self.0.count(hash(name)) == 1 && log.response_id(log.call(later).id) == Some(name))
            .then_some(later)
    }
}

/// Returns a link for every call, with the parents that the log or the user states. If the server
/// stores a call's history, that history is also added to the call's prompt in `log`.
pub fn stated_links(log: &mut CallLog, pairing: Pairing) -> Vec<Link> {
    let mut links: Vec<_> = repeat_n(Link::default(), log.calls.len()).collect();
    if pairing == Pairing::ByContent && !log.states_parents {
        return links;
    }
    let stated = StatedParents::new(log);
    let mut last_in_file = FxHashMap::default();
    for id in CallId::all(links.len()) {
        let parent = match pairing {
            Pairing::ByContent => stated.earlier(log, id),
            Pairing::Consecutive => {
                let (call, previous) =
                    (log.call(id), last_in_file.get(&log.call(id).file).copied());
                if !call.failed() {
                    last_in_file.insert(call.file, id);
                }
                stated.earlier(log, id).or(previous)
            }
            Pairing::InOrder => id.previous(),
        };
        links[id].relative = parent.map(|parent| Relative::Parent(parent, LinkReason::Stated));
        if is_held_by_server(log, id) {
            let parent = parent.filter(|&parent| log.call(parent).prompt.is_some());
            links[id].partial =
                parent.is_none_or(|parent| links[parent].partial || !log.call(parent).accepted());
            if let Some(parent) = parent {
                complete_prompt(log, id, parent);
            }
        }
    }
    links
}

fn is_held_by_server(log: &CallLog, id: CallId) -> bool {
    let call = log.call(id);
    call.prompt.is_some()
        && call.follows.as_deref().is_some_and(|f| !matches!(f, Follows::Transcript { .. }))
}

/// Rebuilds the prompt as the model saw it: the parent's prompt, its reply, then the new items.
fn complete_prompt(log: &mut CallLog, id: CallId, parent: CallId) {
    let (sent, held) =
        (log.call(id).prompt.unwrap_or_default(), log.call(parent).prompt.unwrap_or_default());
    let inherits_preamble = matches!(log.call(id).follows.as_deref(), Some(Follows::Thread(_)));
    let reply = log.prompts.reply_ids(log.call(parent).answer.reply);
    let prompts = &mut log.prompts;

    let mut prompt = if inherits_preamble { held } else { sent };
    if !inherits_preamble {
        // `instructions` and `tools` are sent anew each time, but the server keeps the system
        // messages that opened the history.
        let preamble = [Section::Tools, Section::System].map(|at| prompts.beyond(0, held[at]));
        let mut kept = preamble.concat();
        kept.retain(|&node| prompts[node].place.field().section() == Section::History);
        prompt.set(Section::History, NodeId::default());
        append(prompts, &mut prompt, kept);
        prompt.set(Section::History, held[Section::History]);
    }
    let added = prompts.beyond(0, sent[Section::History]);
    // No request contains the reply, so its blocks get the JSON path of a neighbouring block.
    let neighbour = added.first().copied().unwrap_or(held[Section::History]);
    if !neighbour.is_empty() {
        let place = prompts[neighbour].place;
        for block in reply {
            if prompts.blocks(&(block..block + 1))[0].kind != Kind::Reference {
                prompts.push(&mut prompt, block, place, None, true);
            }
        }
    }
    append(prompts, &mut prompt, added);
    log.calls[id].prompt = Some(prompt);
}

fn append(prompts: &mut PromptTree, prompt: &mut Prompt, nodes: Vec<NodeId>) {
    for node in nodes {
        let node = prompts[node];
        prompts.push(prompt, node.block, node.place, node.breakpoint, true);
    }
}
