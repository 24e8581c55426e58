//! The sessions of the pi coding agent.

use super::openclaw;
use crate::ingest::api::{Convention, CounterNames, ParsedCall, library_counts};
use crate::ingest::format::entry::Damage;
use crate::ingest::format::sink::{LogFormat, Sink};
use crate::ingest::format::values;
use crate::ingest::json::Json;
use crate::ingest::transcript::{
    ParentLine, ToolEvent, TranscriptCall, TranscriptEntry, TranscriptEvent, agent_call,
};
use crate::model::{Agent, AgentEvent, Api, Outcome, Time, made_up_id, mix};

pub const FORMAT: LogFormat = LogFormat {
    keys: &["type"],
    recognises: |line| match line["type"].str() {
        "session" => line.has("cwd"),
        "message" => line["message"].has("role") && line["message"].has("timestamp"),
        "compaction" => line.has("tokensBefore"),
        "thinking_level_change" => true,
        "model_change" | "branch_summary" | "custom" | "custom_message" | "label"
        | "session_info" | "usage" | "context_edit" => line.has("parentId"),
        _ => false,
    },
    read,
};

fn read(line: Json, sink: &mut Sink) -> Result<(), Damage> {
    let (line_type, time) = (line["type"].str(), values::time(line["timestamp"]));
    if line_type != "message" && openclaw::is_own_line(line) {
        sink.add_line(TranscriptEntry::next(time, TranscriptEvent::WrittenBy(Agent::OpenClaw)));
    }
    if line_type == "session" {
        sink.add_line(TranscriptEntry::session(line["id"].text(), line["cwd"].text()));
        return Ok(());
    }
    let event = event(line_type, line, time, sink)?;
    // Newer versions keep a tree, whose root has a `parentId` of null.
    let parent = match values::id_hash(line["parentId"]) {
        Some(parent) => ParentLine::Id(parent),
        None if line.has("parentId") => ParentLine::None,
        None => ParentLine::Previous,
    };
    sink.add_line(TranscriptEntry { id: values::id_hash(line["id"]), parent, time, event });
    sink.add_tools(ToolEvent::in_blocks(line["message"]["content"]));
    Ok(())
}

/// What happened on a line of this type.
pub fn event(
    line_type: &str,
    line: Json,
    time: Option<Time>,
    sink: &mut Sink,
) -> Result<TranscriptEvent, Damage> {
    let message = line["message"];
    let event = match line_type {
        "compaction" => TranscriptEvent::Agent(AgentEvent::Compacted),
        "context_edit" => TranscriptEvent::Agent(AgentEvent::ContextEdited),
        "thinking_level_change" => TranscriptEvent::Agent(AgentEvent::SettingChanged),
        // A keep-alive ping sends the conversation again, only to refresh its cache entry.
        "usage" if line["kind"].str() == "cache_warm" => {
            let mut ping = call(line)?;
            ping.config.warm_up = true;
            TranscriptEvent::call(ping)
        }
        _ if message["role"].str() == "assistant" && !openclaw::is_own_message(message) => {
            let may_repeat = openclaw::may_repeat(message);
            TranscriptEvent::call(TranscriptCall { may_repeat, ..call(message)?.into() })
        }
        _ => TranscriptEvent::Other,
    };
    if message["role"].str() == "toolResult" {
        sink.add_tools([ToolEvent::returned(message["toolCallId"].str(), message["content"])]);
    }
    // Usage on any other line, such as a summary, comes from a call outside the conversation.
    if line["usage"].is_object() && !matches!(event, TranscriptEvent::Call(_)) {
        let entry = TranscriptEntry::next(time, TranscriptEvent::call(call(line)?));
        sink.add_line(TranscriptEntry { parent: ParentLine::Detached, ..entry });
    }
    Ok(event)
}

fn call(message: Json) -> Result<ParsedCall, Damage> {
    let model = message["model"].str();
    let counts = library_counts(message["usage"], CounterNames::InUsage)?;
    let usage = counts.require_input()?.into_usage(Convention::ExcludesCache, model);
    let usage = usage.filter(|usage| usage.tokens != Default::default());
    let api = match message["api"].str() {
        "anthropic-messages" => Api::Messages,
        api if api.ends_with("responses") => Api::Responses,
        api if api.starts_with("google") => Api::Gemini,
        api if api.starts_with("bedrock") => Api::Converse,
        _ => Api::Chat,
    };
    // A branched session copies these two fields, so a copied call gets the id of its original.
    let content = mix(message["timestamp"].fingerprint(), message["usage"].fingerprint());
    let id = message["responseId"].text().map_or_else(|| made_up_id(content), str::to_owned);
    let mut call = agent_call(Agent::Pi, api, model, id, usage);
    call.time = values::time(message["timestamp"]);
    values::set_agents_provider(message["provider"].str(), &mut call);
    values::add_client_cost(message["usage"]["cost"]["total"], &mut call);
    call.answer.cut_off = message["stopReason"].str() == "length";
    if call.answer.usage.is_none() && matches!(message["stopReason"].str(), "error" | "aborted") {
        call.answer.outcome = Outcome::Failed;
    }
    Ok(call)
}
