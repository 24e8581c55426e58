//! Compares the labels of two calls, as evidence for or against a link.

use super::evidence::LabelMatch;
use super::index::CallIndex;
use crate::ingest::CallLog;
use crate::model::{CallId, OwnerLabel};

/// The calls of each session.
pub struct Sessions(CallIndex);

impl Sessions {
    pub fn new(log: &CallLog) -> Self {
        if log.label_sets.all().iter().all(|it| it.owner(OwnerLabel::Session).is_none()) {
            return Self(CallIndex::default());
        }
        Self(CallIndex::new(log.calls.len(), |call, add| {
            session_of(log, call).into_iter().for_each(add)
        }))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The earlier calls of a call's session, nearest first.
    pub fn before<'a>(&'a self, log: &'a CallLog, id: CallId) -> impl Iterator<Item = CallId> + 'a {
        let session = session_of(log, id);
        let calls = session.into_iter().flat_map(move |key| self.0.before(key, id));
        calls.filter(move |&other| session_of(log, other) == session)
    }

    /// The later calls of a call's session, nearest first.
    pub fn after<'a>(&'a self, log: &'a CallLog, id: CallId) -> impl Iterator<Item = CallId> + 'a {
        let session = session_of(log, id);
        let calls = session.into_iter().flat_map(move |key| self.0.after(key, id));
        calls.filter(move |&other| session_of(log, other) == session)
    }

    pub fn compare(&self, log: &CallLog, a: CallId, b: CallId) -> LabelMatch {
        let [a, b] = [a, b].map(|id| log.labels(log.call(id)));
        let mut found = LabelMatch::Unknown;
        for label in OwnerLabel::ALL {
            let Some((a, b)) = a.owner(label).zip(b.owner(label)) else { continue };
            match label {
                OwnerLabel::Session | OwnerLabel::User if a == b => found = LabelMatch::SameOwner,
                _ if a == b => found = found.max(LabelMatch::SameService),
                // Some gateways make up a new session id for every call. So two ids that each occur
                // only once are no evidence against a link.
                OwnerLabel::Session if self.is_lone(a) && self.is_lone(b) => {}
                _ => return LabelMatch::Conflict,
            }
        }
        found
    }

    fn is_lone(&self, session: u64) -> bool {
        self.0.count(session) <= 1
    }
}

fn session_of(log: &CallLog, id: CallId) -> Option<u64> {
    log.labels(log.call(id)).owner(OwnerLabel::Session)
}
