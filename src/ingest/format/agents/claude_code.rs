//! Claude Code's transcripts, and the same lines as `--output-format stream-json` prints them.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use memchr::{memchr, memrchr};

use crate::ingest::api::{Exchange, count};
use crate::ingest::format::entry::Damage;
use crate::ingest::format::sink::{LogFormat, Sink};
use crate::ingest::format::values;
use crate::ingest::json::{Json, keys, short_text};
use crate::ingest::transcript::{
    Caller, ParentLine, ToolEvent, TranscriptCall, TranscriptEntry, TranscriptEvent,
};
use crate::model::{Agent, AgentEvent, Provider, hash, mix};

pub const FORMAT: LogFormat = LogFormat {
    keys: &["parentUuid", "type"],
    recognises: |line| {
        line.has("parentUuid")
            || match line["type"].str() {
                "assistant" => line["message"].has("usage"),
                // Claim these lines so that the generic reader does not count their usage twice. A
                // sub-agent's result, for example, repeats the usage of its calls.
                "user" | "system" | "stream_event" => line.has("session_id") && line.has("uuid"),
                // A session in which nothing was asked has only these lines.
                "summary" | "last-prompt" => line.has("leafUuid"),
                "file-history-snapshot" | "queue-operation" | "permission-mode" => true,
                _ => false,
            }
    },
    read,
};

fn read(line: Json, sink: &mut Sink) -> Result<(), Damage> {
    let parent = match values::id_hash(line.one_of(keys!["parentUuid", "logicalParentUuid"])) {
        Some(parent) => ParentLine::Id(parent),
        None if line.has("parentUuid") => ParentLine::None,
        None => ParentLine::Unstated,
    };
    let event = match (line["type"].str(), line["subtype"].str()) {
        ("assistant", _) => {
            reply(line, line, line.one_of(keys!["agentId", "parent_tool_use_id"]), sink)?
        }
        ("system", "compact_boundary" | "microcompact_boundary") => {
            TranscriptEvent::Agent(AgentEvent::Compacted)
        }
        _ => TranscriptEvent::Other,
    };
    let (id, time) = (values::id_hash(line["uuid"]), values::time(line["timestamp"]));
    sink.add_line(TranscriptEntry { id, parent, time, event });
    sink.add_tools(ToolEvent::in_blocks(line["message"]["content"]));
    // A progress line repeats a sub-agent's reply. If that agent's own file is missing, this is the
    // only record of the call.
    let echo = line["data"]["message"];
    if echo["type"].str() == "assistant" {
        let event = reply(echo, line, line.any(&["data.agentId", "parentToolUseID"]), sink)?;
        let time = values::time(echo["timestamp"]);
        sink.add_line(TranscriptEntry { id: None, parent: ParentLine::Unstated, time, event });
    }
    sink.add_tools(ToolEvent::in_blocks(echo["message"]["content"]));
    Ok(())
}

/// `line` holds the reply, and `outer` is the line that has the session's details.
fn reply(line: Json, outer: Json, agent: Json, sink: &mut Sink) -> Result<TranscriptEvent, Damage> {
    let message = line["message"];
    // Claude Code writes its own error messages as replies of this model.
    if message["model"].str() == "<synthetic>" {
        return Ok(TranscriptEvent::Other);
    }
    // The reply's content is only needed to match later requests, and a transcript has none. Leave
    // it out to save time.
    let response = sink.arena.object(message.fields().filter(|(key, _)| *key != "content"));
    let exchange = Exchange { url: "/v1/messages", response, ..Exchange::default() };
    let Some(mut call) = sink.parse(&exchange)?.filter(|call| call.answer.usage.is_some()) else {
        // Without an input count the call cannot be priced, but its other tokens were billed.
        if message["usage"].fields().any(|(_, value)| matches!(count(value), Ok(Some(1..)))) {
            return Err(Damage::Other("the reply's usage has no `input_tokens`".into()));
        }
        return Ok(TranscriptEvent::Other);
    };
    call.id = call.id.or_else(|| line.one_of(keys!["requestId", "uuid"]).text().map(Into::into));
    call.config.agent = Some(Agent::ClaudeCode);
    call.config.billing.provider = match call.id.as_deref().unwrap_or_default() {
        id if id.starts_with("msg_bdrk_") => Provider::Bedrock,
        id if id.starts_with("msg_vrtx_") => Provider::Vertex,
        _ if call.config.model.starts_with("claude") => Provider::Anthropic,
        _ => Provider::Unstated,
    };
    let session = outer.one_of(keys!["sessionId", "session_id"]);
    call.labels.add("session", session.text());
    call.labels.add("project", outer["cwd"].text());
    call.labels.add("branch", outer["gitBranch"].text());
    call.labels.add("version", outer["version"].text());
    let lane =
        mix(hash(session.str()), hash(agent.str()) ^ u64::from(outer["isSidechain"].is_true()));
    let effort = values::id_hash(line["effort"]);
    Ok(TranscriptEvent::call(TranscriptCall { lane, effort, ..call.into() }))
}

/// Reads the lines that start no call, such as tool results, without parsing their JSON. Such a
/// line only links one call to the next.
///
/// Most of a transcript is tool output, of which only a few short fields matter. A quoted key such
/// as `"uuid":` cannot occur inside a string, where its quotes would be escaped, so a plain search
/// finds it. Any line that the search leaves in doubt goes to the parser.
#[derive(Default)]
pub struct Skimmer<'a> {
    /// The id of the last reply, and the text of its line from `usage` to `uuid`. Claude Code
    /// writes one line for each block of a reply. A further line with the same id and usage is not
    /// a new call.
    reply: Option<(&'a str, &'a str)>,
    /// The `uuid` of the last line that was skimmed. `reply` is forgotten if the next line has
    /// another parent.
    chain_end: &'a str,
}

const OPENING: &str = "{\"parentUuid\":";
/// A system line, whose subtype matters, is never longer than this.
const SYSTEM_LINE_BYTES: usize = 4096;
/// A line's short fields, such as `type` and `uuid`, are expected within this many bytes of its
/// start or end.
const EDGE_BYTES: usize = 512;
/// How far after a line's `uuid` its `timestamp` and `toolUseResult` start.
const NEAR_BYTES: usize = 128;
/// A tool result shorter than this is measured as text, even if it has a small image.
const IMAGE_LINE_BYTES: usize = 16 << 10;

type KeyFinder = LazyLock<Finder<'static>>;

static ID: KeyFinder = KeyFinder::new(|| Finder::new("\"id\":"));
static MESSAGE: KeyFinder = KeyFinder::new(|| Finder::new("\"message\":"));
static NAME: KeyFinder = KeyFinder::new(|| Finder::new("\"name\":"));
static SOURCE: KeyFinder = KeyFinder::new(|| Finder::new("\"source\":"));
static TOOL_USE: KeyFinder = KeyFinder::new(|| Finder::new("\"tool_use\""));
static TOOL_USE_ID: KeyFinder = KeyFinder::new(|| Finder::new("\"tool_use_id\":"));
static RESULT: KeyFinder = KeyFinder::new(|| Finder::new("\"toolUseResult\":"));
static SUBTYPE: KeyFinder = KeyFinder::new(|| Finder::new("\"subtype\":"));
static TIMESTAMP: KeyFinder = KeyFinder::new(|| Finder::new("\"timestamp\":"));
static USAGE: KeyFinder = KeyFinder::new(|| Finder::new("\"usage\":"));
static USER: KeyFinder = KeyFinder::new(|| Finder::new("\"type\":\"user\",\"message\":"));
static UUID: KeyFinder = KeyFinder::new(|| Finder::new("\"uuid\":"));

impl<'a> Skimmer<'a> {
    /// Skims the first line of `text`. Returns its entry, its tool call or result, and its length,
    /// or `None` if the line has to be parsed.
    #[inline]
    pub fn skim(&mut self, text: &'a str) -> Option<(TranscriptEntry, Option<ToolEvent>, usize)> {
        if !text.starts_with(OPENING) {
            return None;
        }
        let line = text[..memchr(b'\n', text.as_bytes())?].trim_ascii_end();
        if !line.ends_with('}') {
            return None;
        }
        self.link(line).map(|(entry, tool)| (entry, tool, line.len()))
    }

    fn link(&mut self, line: &'a str) -> Option<(TranscriptEntry, Option<ToolEvent>)> {
        let last_reply = self.reply.take();
        let parent = short_text(&line[OPENING.len()..])?;
        let start = &line.as_bytes()[1..line.len().min(EDGE_BYTES)];
        let by_user = USER.find(&start[..memchr(b'{', start).unwrap_or(0)]).is_some();
        let (front, back) = line.split_at(own_uuid(line.as_bytes(), by_user)?);
        let back = &back[UUID.needle().len()..];
        let own = short_text(back)?;
        let last_reply = if parent == self.chain_end { last_reply } else { None };
        self.chain_end = own;
        let has = |key: &Finder, text: &str| key.find(text.as_bytes()).is_some();
        self.reply = match () {
            _ if by_user => last_reply,
            _ if let Some(usage) = after(&USAGE, front) => {
                Some((short_text(after(&ID, front)?)?, usage))
            }
            _ if line.len() < SYSTEM_LINE_BYTES && has(&SUBTYPE, line) => return None,
            // With the keys in another order, the message may come after the `uuid`.
            _ if !has(&MESSAGE, front) && has(&USAGE, back) => return None,
            _ => last_reply,
        };
        if self.reply != last_reply {
            return None;
        }
        let time = short_text(after(&TIMESTAMP, &back[..back.floor_char_boundary(NEAR_BYTES)])?)?;
        let tool = if by_user { tool_result(after(&USER, front)?)? } else { tool_call(front)? };
        let entry = TranscriptEntry {
            id: values::id_hash(own.into()),
            parent: values::id_hash(parent.into()).map_or(ParentLine::None, ParentLine::Id),
            time: values::time_of(time),
            event: TranscriptEvent::Other,
        };
        Some((entry, tool))
    }
}

/// The result in a user's `message`, if it has one. The outer `None` leaves the line to the parser.
fn tool_result(message: &str) -> Option<Option<ToolEvent>> {
    let Some(id) = after(&TOOL_USE_ID, message) else { return Some(None) };
    let may_have_image = message.len() > IMAGE_LINE_BYTES && after(&SOURCE, message).is_some();
    if may_have_image || after(&TOOL_USE_ID, id).is_some() {
        return None;
    }
    Some(Some(ToolEvent::returned_bytes(short_text(id)?, message.len())))
}

/// The tool call in a further line of a reply. The outer `None` leaves the line to the parser.
fn tool_call(line: &str) -> Option<Option<ToolEvent>> {
    let starts =
        TOOL_USE.find_iter(line.as_bytes()).filter(|&at| line[..at].ends_with("\"type\":"));
    let mut rests = starts.map(|at| &line[at + TOOL_USE.needle().len()..]);
    let Some(rest) = rests.next() else { return Some(None) };
    let id = short_text(rest.strip_prefix(",\"id\":")?)?;
    let name = short_text(after(&NAME, &rest[..rest.floor_char_boundary(NEAR_BYTES)])?)?;
    rests.next().is_none().then(|| Some(ToolEvent::called(id, name, Caller::Latest)))
}

/// The offset of the line's top-level `uuid` key. Returns `None` if it could be confused with a
/// `uuid` key of a nested object.
fn own_uuid(line: &[u8], by_user: bool) -> Option<usize> {
    let tail = line.len().saturating_sub(EDGE_BYTES);
    let after_objects = tail + memrchr(b'}', &line[tail..line.len() - 1]).unwrap_or(0);
    if let Some(at) = UUID.find(&line[after_objects..]) {
        return Some(after_objects + at);
    }
    let first = UUID.find(line)?;
    let back = &line[first + 1..];
    let precedes_result = by_user && RESULT.find(&back[..back.len().min(NEAR_BYTES)]).is_some();
    (precedes_result || UUID.find(back).is_none()).then_some(first)
}

/// The text that follows a quoted key and its colon.
fn after<'a>(key: &Finder, text: &'a str) -> Option<&'a str> {
    Some(&text[key.find(text.as_bytes())? + key.needle().len()..])
}
