//! One model call, without its text.

use std::sync::Arc;

use super::{
    AgentEvent, ExtraUsage, LabelsId, Prompt, ReplyId, RequestConfig, ResponseId, Time, Usage,
};

/// One request to a model, with its response. A log may have millions of calls, so data that calls
/// have in common is shared through an `Arc` or the prompt tree.
#[derive(Clone, Debug)]
pub struct Call {
    /// An index into the files of the call log.
    pub file: u32,
    pub line: u32,
    pub time: Option<Time>,
    pub config: Arc<RequestConfig>,
    pub labels: LabelsId,
    /// `None` where the log holds no request, as in a transcript.
    pub prompt: Option<Prompt>,
    pub follows: Option<Box<Follows>>,
    pub id: Option<ResponseId>,
    pub answer: Answer,
}

/// A link to an earlier call that the log itself states, so that it need not be inferred.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Follows {
    /// The server holds the history up to the response with this id.
    Response(String),
    /// Like `Response`, but the server also holds the tools and system prompt.
    Thread(String),
    /// The server holds the history of the conversation with this id.
    Conversation(String),
    /// A transcript gives the id of the previous response, and what the agent did in between.
    Transcript { previous: ResponseId, event: Option<AgentEvent> },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Outcome {
    /// The log holds no response.
    #[default]
    Unanswered,
    Answered,
    /// The call failed for a reason other than the request's shape, such as a rate limit.
    Failed,
    /// The API refused the request as invalid.
    Rejected,
    /// The same, and the error names a cache setting.
    CachingRejected,
    /// The API refused the request because the prompt or the body is too large.
    TooLong,
}

impl Outcome {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Rejected | Self::CachingRejected | Self::TooLong)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub outcome: Outcome,
    /// The reply stopped at the output limit.
    pub cut_off: bool,
    /// It is set when the call's blocks are added to the prompt tree.
    pub reply: ReplyId,
    pub usage: Option<Usage>,
}

impl Answer {
    /// Merges in another record of the same call. The usage with the higher output count is kept,
    /// because a record that was written while the reply was streaming has only a partial count.
    pub fn absorb(&mut self, mut other: Self) {
        let output = |answer: &Self| answer.usage.as_ref().map(|usage| usage.tokens.output);
        if output(&other) >= output(self) {
            std::mem::swap(&mut self.usage, &mut other.usage);
        }
        if let Some(usage) = &mut self.usage
            && let Some(verdict) = other.usage.and_then(|usage| usage.extra?.verdict)
        {
            usage.extra().verdict.get_or_insert(verdict);
        }
        self.cut_off |= other.cut_off;
    }
}

impl Call {
    pub fn failed(&self) -> bool {
        self.answer.outcome.is_failure()
    }

    /// Whether the usage comes from `record --replay`, and not from a provider.
    pub fn is_replayed(&self) -> bool {
        self.answer.usage.as_ref().is_some_and(|usage| usage.simulated)
    }

    pub fn extra_usage(&self) -> Option<&ExtraUsage> {
        self.answer.usage.as_ref()?.extra.as_deref()
    }

    pub fn cleared_by_server(&self) -> u64 {
        self.extra_usage().map_or(0, |extra| extra.cleared)
    }

    pub fn verdict(&self) -> Option<&str> {
        self.extra_usage()?.verdict.as_deref()
    }

    pub fn server_worked(&self) -> bool {
        self.answer.usage.as_ref().is_some_and(|usage| usage.server_work)
    }

    /// Whether the log shows that the API accepted the request.
    pub fn accepted(&self) -> bool {
        self.answer.outcome == Outcome::Answered
    }
}
