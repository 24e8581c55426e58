//! Links the calls of a log that has usage and session ids, but no requests.

use super::labels::Sessions;
use crate::analysis::apps::app_label;
use crate::analysis::diff::history::{Compaction, HistoryChange};
use crate::ingest::CallLog;
use crate::model::{AgentEvent, Call, CallId, Follows};

/// Side calls and sub-agents share the session, so this many earlier calls are considered.
const CALLS_CONSIDERED: usize = 8;

/// The call of the same session, application and model whose prompt this one most likely extends.
pub fn parent_of(log: &CallLog, sessions: &Sessions, id: CallId) -> Option<CallId> {
    let (call, size) = (log.call(id), prompt_size(log.call(id))?);
    let sized = |other: CallId| {
        let peer = log.call(other);
        let is_alike = peer.config.model == call.config.model
            && app_label(log.labels(peer)) == app_label(log.labels(call));
        Some((prompt_size(peer).filter(|_| is_alike && !peer.failed())?, other))
    };
    let earlier: Vec<_> =
        sessions.before(log, id).take(CALLS_CONSIDERED).filter_map(sized).collect();
    let &(latest_size, latest) = earlier.first()?;
    if latest_size <= size {
        // After a small side call, the conversation goes on from the larger prompt before it.
        return earlier.iter().filter(|(other, _)| *other <= size).max().map(|&(_, other)| other);
    }
    // A smaller prompt is a compaction only if the conversation then goes on from it.
    let mut later = sessions.after(log, id).take(CALLS_CONSIDERED).filter_map(sized).peekable();
    (later.peek().is_some() && later.take(3).all(|(next, _)| next < latest_size)).then_some(latest)
}

/// Without requests, a compaction is recognised only if the agent logged it, or if the prompt
/// shrank by more than a third.
pub fn history_change(parent: &Call, call: &Call) -> HistoryChange {
    match (call.follows.as_deref(), prompt_size(parent), prompt_size(call)) {
        (Some(Follows::Transcript { event: Some(AgentEvent::Compacted), .. }), ..) => {
            HistoryChange::Compacts(Compaction::Summary)
        }
        (_, Some(before), Some(after @ 1..)) if after * 3 < before * 2 => {
            HistoryChange::Compacts(Compaction::Prune)
        }
        _ => HistoryChange::Appends,
    }
}

/// The size of the prompt according to usage. `None` if the server ran tools or edited the context,
/// because the counts then do not match the request.
fn prompt_size(call: &Call) -> Option<u64> {
    let usage = call.answer.usage.as_ref().filter(|usage| !usage.server_work)?;
    Some(usage.tokens.prompt())
}
