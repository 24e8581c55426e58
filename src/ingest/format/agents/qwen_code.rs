//! Qwen Code's chats. Each line has the same outer fields as Claude Code's, and a message in
//! Gemini's format.
//!
//! Every call has a telemetry line, even a sub-agent's call or one outside the conversation. A call
//! of the main conversation also has an assistant line with the same counts, which links it to its
//! parent. Newer versions keep the telemetry lines in a file of their own,
//! `SESSION.telemetry.json`.

use super::client_call::client_call;
use crate::ingest::api::{Convention, Counts, ParsedCall, count};
use crate::ingest::format::entry::Damage;
use crate::ingest::format::sink::{LogFormat, Sink};
use crate::ingest::format::values;
use crate::ingest::json::{Json, keys};
use crate::ingest::transcript::{
    ParentLine, ToolEvent, TranscriptCall, TranscriptEntry, TranscriptEvent,
};
use crate::model::{Agent, AgentEvent, Time, hash};

pub const CHAT: LogFormat = LogFormat {
    keys: &["parentUuid"],
    recognises: |line| {
        line.has("parentUuid")
            && (line.has("systemPayload")
                || line.has("usageMetadata")
                || line["message"].has("parts"))
    },
    read: read_chat_line,
};

/// A reply in the output of `qwen --output-format stream-json`. It looks like one of Claude Code's,
/// but it has no response id, and its input count includes the cache.
pub const STREAM: LogFormat = LogFormat {
    keys: &["uuid"],
    recognises: |line| {
        line.has("session_id")
            && line["uuid"].text().is_some_and(|id| id == line["message"]["id"].str())
    },
    read: read_stream_line,
};

/// The names of the input, cache read, output, reasoning and total counts.
type Names = [&'static str; 5];

const IN_TELEMETRY: Names = [
    "input_token_count",
    "cached_content_token_count",
    "output_token_count",
    "thoughts_token_count",
    "total_token_count",
];
const IN_REPLY: Names = [
    "promptTokenCount",
    "cachedContentTokenCount",
    "candidatesTokenCount",
    "thoughtsTokenCount",
    "totalTokenCount",
];
const IN_STREAM: Names = [
    "input_tokens",
    "cache_read_input_tokens",
    "output_tokens",
    "reasoning_tokens",
    "total_tokens",
];

fn read_stream_line(line: Json, sink: &mut Sink) -> Result<(), Damage> {
    let message = line["message"];
    // A reply is printed as several lines, of which only the last has counts.
    let event = match call(line, message["model"], message["usage"], IN_STREAM)? {
        Some(call) => TranscriptEvent::call(TranscriptCall {
            lane: hash(line["parent_tool_use_id"].str()),
            ..call.into()
        }),
        None => TranscriptEvent::Other,
    };
    let entry = TranscriptEntry::next(None, event);
    sink.add_line(TranscriptEntry { parent: ParentLine::Unstated, ..entry });
    Ok(())
}

fn read_chat_line(line: Json, sink: &mut Sink) -> Result<(), Damage> {
    let (time, telemetry) = (values::time(line["timestamp"]), line["systemPayload"]["uiEvent"]);
    if telemetry["event.name"].str().ends_with(".api_response")
        && let Some(mut call) = call(line, telemetry["model"], telemetry, IN_TELEMETRY)?
    {
        call.id = telemetry["response_id"]
            .text()
            .filter(|id| !id.is_empty())
            .map(str::to_owned)
            .or(call.id);
        let took = telemetry["duration_ms"].number().unwrap_or(0.0) as i64;
        call.time = time.and_then(|time| Time::from_millis(time.millis().saturating_sub(took)));
        // A sub-agent's prompt id is `SESSION#AGENT#TURN`, and the main one's is `SESSION########TURN`.
        let subagent = telemetry["prompt_id"].str().split('#').nth(1).unwrap_or_default();
        let parent = if subagent.is_empty() { ParentLine::Detached } else { ParentLine::Unstated };
        let event = TranscriptEvent::call(TranscriptCall { lane: hash(subagent), ..call.into() });
        sink.add_line(TranscriptEntry { id: None, parent, time, event });
    }
    let event = match call(line, line["model"], line["usageMetadata"], IN_REPLY)? {
        Some(call) => TranscriptEvent::call(TranscriptCall { may_repeat: true, ..call.into() }),
        None if line["subtype"].str() == "chat_compression" => {
            TranscriptEvent::Agent(AgentEvent::Compacted)
        }
        None => TranscriptEvent::Other,
    };
    let parent = values::id_hash(line["parentUuid"]).map_or(ParentLine::None, ParentLine::Id);
    sink.add_line(TranscriptEntry { id: values::id_hash(line["uuid"]), parent, time, event });
    sink.add_tools(ToolEvent::in_blocks(line["message"]["parts"]));
    Ok(())
}

fn call(
    line: Json,
    model: Json,
    counters: Json,
    names: Names,
) -> Result<Option<ParsedCall>, Damage> {
    let [input, read, output, reasoning, total] = names.map(|name| count(counters[name]));
    // The counters have Gemini's names, but for most providers the output includes the reasoning,
    // unlike Gemini's. The total shows which case applies.
    let counts = Counts {
        input: input?,
        read: read?,
        output: output?,
        reasoning: reasoning?,
        total: total?,
        ..Counts::default()
    };
    let usage = counts.require_input()?.into_usage(Convention::IncludesCache, model.str());
    let mut call = client_call(
        Agent::QwenCode,
        model.str(),
        "",
        line["uuid"].fingerprint(),
        usage,
        Json::Null,
    );
    if let Some(call) = &mut call {
        call.labels.add("session", line.one_of(keys!["sessionId", "session_id"]).text());
        call.labels.add("project", line["cwd"].text());
        call.labels.add("branch", line["gitBranch"].text());
        call.labels.add("version", line["version"].text());
    }
    Ok(call)
}
