//! How serious a finding is, and every reason for which that can differ from its rule's severity.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

/// A reason to report a finding below the usual severity of its rule.
///
/// A lower severity can let a real fault pass CI. So code that applies an exception must first
/// check the condition that [`Exception::reason`] describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Exception {
    CacheWasHit,
    DateRolledOver,
    CacheWasCold,
    DuringCompaction,
    NoNewReply,
    SecondModel,
    PromptsAlternate,
    LastMessageOnly,
    OtherApi,
    AgentBuildsRequests,
    HistoryNotLogged,
    TextNotLogged,
    ChangeNotLogged,
    BreakpointsNotLogged,
    UnknownBlock,
    UnknownDefault,
    UndocumentedEffect,
    SeparateConversations,
    NoCallsContinue,
    AfterLastBreakpoint,
    FixedPerConversation,
    FewValues,
    ShortConversation,
    LongPause,
    PauseOutlastsEveryLifetime,
    BestEffortCache,
    SmallShare,
    FixSavesNothing,
}

impl Exception {
    /// The highest severity that a finding with this exception can have.
    pub fn severity(self) -> Severity {
        match self {
            Self::CacheWasHit
            | Self::LastMessageOnly
            | Self::SeparateConversations
            | Self::AfterLastBreakpoint
            | Self::PauseOutlastsEveryLifetime
            | Self::BestEffortCache
            | Self::SmallShare => Severity::Note,
            _ => Severity::Warning,
        }
    }

    /// The condition under which the exception applies, as reports print it.
    pub fn reason(self) -> &'static str {
        match self {
            Self::CacheWasHit => {
                "usage shows that the call read everything that the earlier call had cached"
            }
            Self::DateRolledOver => {
                "only the date changed, at midnight, which costs one miss a day"
            }
            Self::CacheWasCold => "more than an hour had passed, so the cache had expired anyway",
            Self::DuringCompaction => {
                "the change came with a compaction, which rewrites the history anyway"
            }
            Self::NoNewReply => {
                "the call adds no reply to the earlier one, so it may be an evaluation of another variant"
            }
            Self::SecondModel => {
                "the conversation also goes on with the first model, so this may be a second opinion"
            }
            Self::PromptsAlternate => {
                "the prompts have little in common, so they may belong to agents that take turns"
            }
            Self::LastMessageOnly => {
                "only the end of the previous prompt changed, and this cache reads all that comes before it"
            }
            Self::OtherApi => "the request went to another API, so nothing else could be compared",
            Self::AgentBuildsRequests => {
                "the log is an agent's transcript, and its user does not build the requests"
            }
            Self::HistoryNotLogged => {
                "the server holds part of the history, and that part is not in the log"
            }
            Self::TextNotLogged => {
                "the logger shortened or redacted text, and may itself have caused the difference"
            }
            Self::ChangeNotLogged => {
                "the provider or the agent reported this change, but the log does not show it"
            }
            Self::BreakpointsNotLogged => {
                "the log does not show whether the request had cache breakpoints"
            }
            Self::UnknownBlock => {
                "ctxlint does not know this type of block, and usage does not confirm a miss"
            }
            Self::UnknownDefault => {
                "one request leaves the setting out, and the other may only state this model's default"
            }
            Self::UndocumentedEffect => {
                "the provider does not document that this breaks the cache, and usage does not confirm it"
            }
            Self::SeparateConversations => {
                "these calls are separate conversations, so this matters only if you meant them to share a prefix"
            }
            Self::NoCallsContinue => {
                "these are separate single calls, so this matters only if you meant them to share a prefix"
            }
            Self::AfterLastBreakpoint => {
                "the value comes after the last cache breakpoint, where a single call loses nothing"
            }
            Self::FixedPerConversation => {
                "the value seems to stay the same within a conversation, so it only stops conversations from sharing their tools and system prompt"
            }
            Self::FewValues => "too few values were seen to be sure that every call has a new one",
            Self::ShortConversation => {
                "the conversation has had fewer than four calls, so little is lost yet"
            }
            Self::LongPause => {
                "the pause was longer than the default cache lifetime, so breakpoints may not pay"
            }
            Self::PauseOutlastsEveryLifetime => {
                "the pause was longer than every cache lifetime, so breakpoints would only add cost"
            }
            Self::BestEffortCache => {
                "this provider's cache is best effort, and can miss for no reason"
            }
            Self::SmallShare => "the copies are under a quarter of the conversation's tokens",
            Self::FixSavesNothing => {
                "when the log is replayed with the fix, it saves little or nothing"
            }
        }
    }
}
