//! The prefixes that earlier calls have sent, whether or not they were cached.

use super::forecast::SharedPrefix;
use super::senders::Senders;
use super::view::View;
use crate::analysis::profile::Profiles;
use crate::ingest::CallLog;
use crate::model::{CallId, Section};

/// Only prefixes that end within this many blocks of either end of a history are remembered, which
/// saves memory. Two calls that first differ in the middle of a long history are linked as parent
/// and child anyway.
const BLOCKS_AT_EACH_END: u32 = 24;
const CALLS_AT_ONCE: usize = 16;

/// For each call, the longest prefix of its request that an earlier call sent too.
pub fn shared_prefixes(log: &CallLog, profiles: &Profiles) -> Vec<Option<SharedPrefix>> {
    let mut senders = Senders::with_room_for(log.prompts.node_count());
    let (mut shared, mut views) = (Vec::with_capacity(log.calls.len()), Vec::new());
    for calls in log.calls.chunks(CALLS_AT_ONCE) {
        let ids = (shared.len()..shared.len() + calls.len()).map(CallId::new);
        views.extend(ids.clone().map(|id| View::new(log, profiles, id)));
        // A call's newest blocks are new to the table, and so not in the processor's cache.
        for view in views.iter().flatten() {
            view.back_in(Section::History).take(3).for_each(|point| senders.prefetch(point.key));
        }
        for ((id, call), view) in ids.zip(calls).zip(&views) {
            shared.push(
                view.as_ref().and_then(|view| longest(&mut senders, view, id, call.failed())),
            );
        }
        views.clear();
    }
    shared
}

/// `senders` maps the key of a prefix to the latest call that sent it, and learns of this call.
fn longest(senders: &mut Senders, view: &View, id: CallId, failed: bool) -> Option<SharedPrefix> {
    let mut longest = None;
    for section in Section::ALL.into_iter().rev() {
        for (from_end, point) in (0..).zip(view.back_in(section)) {
            let near_an_end = from_end.min(view.prompts[point.node].depth) < BLOCKS_AT_EACH_END;
            let is_remembered = from_end == 0 || (section != Section::Tools && near_an_end);
            let sender = if is_remembered && !failed {
                senders.insert(point.key, id)
            } else {
                senders.get(point.key)
            };
            if let Some(by) = sender {
                longest = longest.or(Some(SharedPrefix { weight: point.weight, by }));
                break;
            }
        }
    }
    longest
}
