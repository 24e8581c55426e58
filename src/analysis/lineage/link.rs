//! What is known about a call's place in its conversation.

use serde::Serialize;

use crate::analysis::diff::history::HistoryDiff;
use crate::model::{CallId, Sharing};

/// How calls are given their parents.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pairing {
    #[default]
    ByContent,
    /// Each call continues the one before it in its file.
    Consecutive,
    /// Each call continues the one before it, whatever the file.
    InOrder,
}

/// The evidence that a call continues its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LinkReason {
    /// The log gives the parent's id, or the user asked for calls to be paired in order.
    Stated,
    /// The call repeats a reply, or a tool call id, that only the parent produced.
    Reply,
    /// The two share history that is unlikely to be equal by chance.
    History,
    /// The call starts from a summary that an earlier call was asked to write.
    Summary,
    /// The call quotes the parent's conversation as text.
    Flattened,
    /// The content is weak evidence, but the labels and times are consistent with the link, and
    /// there is no better candidate.
    Assumed,
}

/// Why a call that has no parent is compared with a call of another conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Peer {
    /// The two preambles have about the same size, but their text or the settings differ.
    SimilarPreamble,
    /// The tools and system prompts are equal, and the first messages have text in common.
    SamePreamble,
    /// This call starts with all of the peer's messages, but that is too little to prove a link.
    SameOpening,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Relative {
    Parent(CallId, LinkReason),
    Peer(CallId, Peer),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Link {
    pub(super) relative: Option<Relative>,
    /// The number of replies before this call in its conversation.
    pub turn: u32,
    pub relation: HistoryDiff,
    /// The server holds history that is not in the log.
    pub partial: bool,
    /// A later call continues this one.
    pub continued: bool,
    /// A later call starts from this call's reply, as the summary of a compaction.
    pub writes_summary: bool,
}

impl Link {
    pub fn parent(&self) -> Option<CallId> {
        match self.relative? {
            Relative::Parent(parent, _) => Some(parent),
            Relative::Peer(..) => None,
        }
    }

    pub fn reason(&self) -> Option<LinkReason> {
        match self.relative? {
            Relative::Parent(_, reason) => Some(reason),
            Relative::Peer(..) => None,
        }
    }

    /// For a call with no parent: a call of another conversation that it resembles.
    pub fn peer(&self) -> Option<(CallId, Peer)> {
        match self.relative? {
            Relative::Parent(..) => None,
            Relative::Peer(peer, kind) => Some((peer, kind)),
        }
    }

    /// The analysis of a call in a conversation seldom gives the same result as that of another.
    pub fn sharing(&self) -> Sharing {
        if self.parent().is_some() || self.continued { Sharing::Unlikely } else { Sharing::Likely }
    }

    /// The parent or the peer: the call that this one's changes are measured against.
    pub fn compared_with(&self) -> Option<CallId> {
        let (Relative::Parent(call, _) | Relative::Peer(call, _)) = self.relative?;
        Some(call)
    }
}
