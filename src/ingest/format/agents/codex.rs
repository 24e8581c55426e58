//! The lines of Codex's rollout files.

use crate::ingest::api::{CounterNames, library_counts, read_usage};
use crate::ingest::format::entry::{Damage, Entry};
use crate::ingest::format::sink::{LogFormat, Sink};
use crate::ingest::format::values;
use crate::ingest::json::Json;
use crate::ingest::transcript::rollout::{CodexSession, RolloutItem, RolloutLine, TurnSettings};
use crate::ingest::transcript::{Caller, ToolEvent};
use crate::model::{Tier, Usage, mix};

pub const FORMAT: LogFormat = LogFormat {
    keys: &["payload"],
    recognises: |line| {
        line.has("payload")
            && matches!(
                line["type"].str(),
                "session_meta"
                    | "turn_context"
                    | "response_item"
                    | "event_msg"
                    | "compacted"
                    | "token_usage_record"
            )
    },
    read,
};

fn read(line: Json, sink: &mut Sink) -> Result<(), Damage> {
    let payload = line["payload"];
    let item = match (line["type"].str(), payload["type"].str()) {
        ("session_meta", _) => RolloutItem::Session(Box::new(CodexSession {
            id: payload["id"].str().to_owned(),
            project: payload["cwd"].str().to_owned(),
            provider: values::provider(payload["model_provider"].str()).unwrap_or_default(),
            is_fork: payload["forked_from_id"].exists(),
            is_sub_agent: payload["source"].has("subagent"),
        })),
        ("turn_context", _) => RolloutItem::Settings(Box::new(TurnSettings {
            turn: values::id_hash(payload["turn_id"]),
            model: payload["model"].str().to_owned(),
            effort: values::id_hash(payload["effort"]),
        })),
        ("compacted", _) => RolloutItem::Compacted,
        ("response_item", "message") if payload["role"].str() != "assistant" => {
            RolloutItem::UserInput
        }
        ("response_item", item_type) if item_type.ends_with("_output") => {
            sink.add_tools([ToolEvent::returned(payload["call_id"].str(), payload["output"])]);
            RolloutItem::ToolOutput
        }
        ("response_item", item_type) => {
            if let Some(id) = payload["call_id"].text() {
                let name = payload["name"].text().unwrap_or(item_type.trim_end_matches("_call"));
                sink.add_tools([ToolEvent::called(id, name, Caller::Next)]);
            }
            RolloutItem::ModelOutput
        }
        ("token_usage_record", _) => {
            let Some(usage) = call_usage(payload["usage"])? else { return Ok(()) };
            RolloutItem::UsageRecord {
                id: payload["response_id"].text().map(Box::from),
                usage: usage.into(),
            }
        }
        (_, "thread_settings_applied") => RolloutItem::Tier(
            Tier::named(payload["thread_settings"]["service_tier"].str()).unwrap_or_default(),
        ),
        (_, "task_started") if let Some(window) = window(payload) => RolloutItem::Window(window),
        (_, "token_count") => {
            let (info, last) = (payload["info"], payload["info"]["last_token_usage"]);
            let Some(usage) = call_usage(last)? else { return Ok(()) };
            // The running total is only used to detect a new call. It is not read with `count`,
            // because it may exceed the limit for one call's tokens.
            let total = info["total_token_usage"].or(last);
            let counts = ["input_tokens", "cached_input_tokens", "output_tokens"]
                .map(|key| total[key].number().unwrap_or(0.0) as u64);
            let total = counts.into_iter().fold(0, mix);
            RolloutItem::TokenCount { total, usage: usage.into(), window: window(info) }
        }
        _ => return Ok(()),
    };
    sink.add(Entry::Codex(RolloutLine { time: values::time(line["timestamp"]), item }));
    Ok(())
}

fn window(holder: Json) -> Option<u32> {
    holder["model_context_window"].number().map(|tokens| tokens as u32).filter(|&tokens| tokens > 0)
}

fn call_usage(object: Json) -> Result<Option<Usage>, Damage> {
    let usage = read_usage(object, "")?;
    if usage.is_none() {
        library_counts(object, CounterNames::InUsage)?.require_input()?;
    }
    Ok(usage)
}
