//! One line of a transcript, in the form that all the agents' readers produce.

use crate::ingest::api::ParsedCall;
use crate::model::{Agent, AgentEvent, Answer, Api, Labels, Outcome, RequestConfig, Time, Usage};

pub struct TranscriptEntry {
    /// The hash of the line's id, which later lines give as their parent.
    pub id: Option<u64>,
    pub parent: ParentLine,
    /// When the line was written.
    pub time: Option<Time>,
    pub event: TranscriptEvent,
}

/// The line that a line continues.
#[derive(Clone, Copy)]
pub enum ParentLine {
    /// The line starts a conversation.
    None,
    /// The line above it in the file.
    Previous,
    /// The line with this id.
    Id(u64),
    /// The parent of the line with this id. The conversation was rewound to before that line.
    SameAs(u64),
    /// The transcript does not say, so a call continues the last call with the same
    /// `TranscriptCall::lane`.
    Unstated,
    /// A call outside the conversation, such as one that writes a summary. No line continues it.
    Detached,
}

pub enum TranscriptEvent {
    /// The line is only a link between others, as a user's message or a tool's result is.
    Other,
    /// A session begins, and its calls get these labels.
    Session(Labels),
    Agent(AgentEvent),
    /// The line shows that this agent wrote the file, although the file is in another agent's
    /// format.
    WrittenBy(Agent),
    /// A call, or one of several lines of it that have the same id.
    Call(Box<TranscriptCall>),
}

pub struct TranscriptCall {
    /// The call's `time` is when the request was sent, if that is known. A call with no model gets
    /// the model of the call before it.
    pub call: Box<ParsedCall>,
    /// Separates the conversations that share a file. It is equal for the calls of one agent in one
    /// session.
    pub lane: u64,
    /// The hash of the effort that the call was made with.
    pub effort: Option<u64>,
    /// The line has no response id. If a recent call has the same prompt size, this line is taken
    /// to be that call again.
    pub may_repeat: bool,
}

impl<T: Into<Box<ParsedCall>>> From<T> for TranscriptCall {
    fn from(call: T) -> Self {
        Self { call: call.into(), lane: 0, effort: None, may_repeat: false }
    }
}

impl TranscriptEntry {
    /// A line without an id that continues the line above it.
    pub fn next(time: Option<Time>, event: TranscriptEvent) -> Self {
        Self { id: None, parent: ParentLine::Previous, time, event }
    }

    pub fn session(id: Option<&str>, project: Option<&str>) -> Self {
        let mut labels = Labels::default();
        labels.add("session", id);
        labels.add("project", project);
        Self { parent: ParentLine::None, ..Self::next(None, TranscriptEvent::Session(labels)) }
    }
}

impl TranscriptEvent {
    pub fn call(call: impl Into<TranscriptCall>) -> Self {
        Self::Call(Box::new(call.into()))
    }
}

/// A call of which only the model and the usage are known. Lines with the same `id` are one call.
pub fn agent_call(
    agent: Agent,
    api: Api,
    model: &str,
    id: String,
    usage: Option<Usage>,
) -> ParsedCall {
    let (model, requested_model) = (model.to_owned(), model.to_owned());
    ParsedCall {
        config: RequestConfig {
            agent: Some(agent),
            api,
            model,
            requested_model,
            ..RequestConfig::default()
        },
        id: Some(id),
        answer: Answer { outcome: Outcome::Answered, usage, ..Answer::default() },
        ..ParsedCall::default()
    }
}
