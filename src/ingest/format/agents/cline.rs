//! Cline and Roo Code: a task's `ui_messages.json`, and the session files of Cline's SDK.

use super::client_call::client_call;
use crate::ingest::api::{Convention, Counts, count};
use crate::ingest::format::entry::{Damage, Entry};
use crate::ingest::format::sink::{LogFormat, Sink};
use crate::ingest::format::values;
use crate::ingest::json::Json;
use crate::ingest::notice::NoticeKind;
use crate::ingest::transcript::{ParentLine, ToolEvent, TranscriptEntry, TranscriptEvent};
use crate::model::{Agent, AgentEvent, Time, Usage, mix};

/// One item of `ui_messages.json`.
pub const UI_MESSAGE: LogFormat = LogFormat {
    keys: &["say", "ask"],
    recognises: |message| message.has("ts") && (message.has("say") || message.has("ask")),
    read: read_ui_message,
};

/// `SESSION.messages.json`.
pub const SESSION: LogFormat = LogFormat {
    keys: &["updated_at"],
    recognises: |file| {
        file.has("updated_at") && file.has("sessionId") && file["messages"].is_list()
    },
    read: read_session,
};

/// For these providers Cline passes on OpenAI's input count, which includes the cache.
const COUNTING_AS_OPENAI: [&str; 10] = [
    "doubao",
    "fireworks",
    "hicap",
    "litellm",
    "openai",
    "openai-codex",
    "qwen",
    "requesty",
    "xai",
    "zai",
];

/// From 2025-10-31, Roo's input count includes the cache for every provider.
const ROO_INCLUDES_CACHE_FROM_MILLIS: i64 = 1_761_868_800_000;

const UNCOUNTED_SUMMARY: &str = "Roo Code logs no token counts for the call that condenses the \
                                 context, so that call is not in the total";

const UNCOUNTED_REASONING: &str = "newer versions of Cline leave the model's reasoning out of the \
                                   output count, so the total may be too low";

fn read_ui_message(message: Json, sink: &mut Sink) -> Result<(), Damage> {
    match message["say"].str() {
        // The oldest versions log the counts in a second message.
        "api_req_started" | "api_req_finished" => return read_request(message, false, sink),
        // Only sums are logged for the calls of sub-agents, and for calls that were removed when
        // the user restored a checkpoint.
        "subagent_usage" | "deleted_api_reqs" => return read_request(message, true, sink),
        "condense_context" if message["contextCondense"].exists() => {
            sink.add(Entry::Notice(NoticeKind::MissingCalls, UNCOUNTED_SUMMARY.into()));
            sink.add_event(AgentEvent::Compacted);
        }
        "sliding_window_truncation" => sink.add_event(AgentEvent::Compacted),
        "tool" if message["text"].mentions("summarizeTask") => {
            sink.add_event(AgentEvent::Compacted)
        }
        _ => sink.add_line(TranscriptEntry::next(None, TranscriptEvent::Other)),
    }
    Ok(())
}

fn read_request(message: Json, is_sum: bool, sink: &mut Sink) -> Result<(), Damage> {
    let (info, time) = (sink.arena.unquote(message["text"])?, values::time(message["ts"]));
    let provider = message["modelInfo"]["providerId"].str();
    // Roo names the model only in the details that it appends to the user's turn, if at all.
    let model_tag = info["request"]
        .str()
        .rsplit_once("\n<model>")
        .and_then(|(_, rest)| rest.split_once("</model>"));
    let model = message["modelInfo"]["modelId"]
        .text()
        .or(model_tag.map(|(name, _)| name))
        .unwrap_or_default();
    let is_roo = info.has("apiProtocol")
        || (model_tag.is_some() && !message.has("conversationHistoryIndex"));
    let includes_cache = match info["apiProtocol"].str() {
        "anthropic" => time.map(Time::millis) >= Some(ROO_INCLUDES_CACHE_FROM_MILLIS),
        "" if is_roo => !model.contains("claude"),
        "" => COUNTING_AS_OPENAI.contains(&provider),
        _ => true,
    };
    let counts = Counts {
        input: count(info["tokensIn"])?,
        read: count(info["cacheReads"])?,
        write: count(info["cacheWrites"])?,
        output: count(info["tokensOut"])?,
        ..Counts::default()
    };
    let convention = if includes_cache { Convention::Unstated } else { Convention::ExcludesCache };
    let usage = counts
        .require_input()?
        .into_usage(convention, model)
        .map(|usage| if is_sum { Usage::sum(usage.tokens.wide()) } else { usage });
    let agent = if is_roo { Agent::Roo } else { Agent::Cline };
    let id = mix(message["ts"].fingerprint(), info["tokensIn"].fingerprint());
    let mut entry = TranscriptEntry::next(time, TranscriptEvent::Other);
    if let Some(mut call) = client_call(agent, model, provider, id, usage, info["cost"]) {
        call.time = time;
        entry.event = TranscriptEvent::call(call);
        entry.parent = if is_sum { ParentLine::Detached } else { ParentLine::Previous };
    }
    sink.add_line(entry);
    Ok(())
}

fn read_session(file: Json, sink: &mut Sink) -> Result<(), Damage> {
    sink.add_line(TranscriptEntry::session(file["sessionId"].text(), None));
    sink.each(file["messages"].items(), |message, sink| {
        let (metrics, model) = (message["metrics"], message["modelInfo"]);
        let is_reasoning = |block: Json| block["type"].str().ends_with("thinking");
        if file.has("origin") && message["content"].items().any(is_reasoning) {
            sink.add(Entry::Notice(NoticeKind::UnknownCounter, UNCOUNTED_REASONING.into()));
        }
        let counts = Counts {
            input: count(metrics["inputTokens"])?,
            read: count(metrics["cacheReadTokens"])?,
            write: count(metrics["cacheWriteTokens"])?,
            output: count(metrics["outputTokens"])?,
            ..Counts::default()
        };
        // The input count includes the cache, except for the providers whose code came from Cline's
        // editor extension. So the convention is inferred from the counts.
        let usage = counts.require_input()?.into_usage(Convention::Unstated, model["id"].str());
        let id = mix(message["id"].fingerprint(), message["ts"].fingerprint());
        let call = client_call(
            Agent::Cline,
            model["id"].str(),
            model["provider"].str(),
            id,
            usage,
            metrics["cost"],
        );
        let event = call.map_or(TranscriptEvent::Other, TranscriptEvent::call);
        sink.add_line(TranscriptEntry::next(values::time(message["ts"]), event));
        sink.add_tools(ToolEvent::in_blocks(message["content"]));
        Ok(())
    });
    Ok(())
}
