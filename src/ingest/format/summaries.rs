//! Files that only add up or index the calls in another file.
//!
//! A sum cannot be priced exactly, because a price depends on the size of each prompt, and it says
//! nothing about cache misses. Unless the inputs also have the calls, such a file is refused, and
//! the message names the file to use instead.

use super::entry::{Damage, Entry, SummingRecord};
use super::sink::{LogFormat, Sink};
use super::values;
use crate::ingest::json::Json;

pub const FORMAT: LogFormat =
    LogFormat { keys: &[], recognises: |record| summary(record).is_some(), read };

fn read(record: Json, sink: &mut Sink) -> Result<(), Damage> {
    if let Some((session, advice)) = summary(record) {
        sink.add(Entry::SummingRecord(SummingRecord { of: values::id_hash(session), advice }));
    }
    Ok(())
}

/// Recognises what an agent writes beside its log. Gives the session's id too, if the record has it.
fn summary(record: Json<'_>) -> Option<(Json<'_>, &'static str)> {
    let none = Json::Null;
    Some(match record["type"].str() {
        "thread.started" | "turn.completed" => (
            record["thread_id"],
            "this is the output of `codex exec --json`, which has only sums; use the session's \
             rollout file in `~/.codex/sessions`",
        ),
        // Claude Code's own `result` line has no `total_tokens`.
        "result" if record.has("session_id") && record["usage"].has("total_tokens") => (
            record["session_id"],
            "this is Qwen Code's result, which has only sums; use the session's file in \
             `~/.qwen/projects`",
        ),
        "agent_event" | "run_result"
            if record.any(&["event.conversationId", "aggregateUsage"]).exists() =>
        {
            (
                none,
                "this is the output of `cline --json`, which does not name the model; use the session's \
             `.messages.json` file in `~/.cline/data/sessions`",
            )
        }
        _ if record.has("trial_name") || record.has("n_total_trials") => {
            (none, "this is a Harbor result, which has only sums; use the trial's `agent` folder")
        }
        _ if record.has("totalCost") && record.has("tokensIn") && record.has("task") => (
            none,
            "this is the task history of Cline or Roo Code, which has only sums; use each task's \
             `ui_messages.json`",
        ),
        _ if record.has("role") && record["metrics"]["tokens"].has("prompt") => (
            none,
            "this is Cline's conversation history, whose counts do not tell cache reads from \
             writes; use the task's `ui_messages.json`",
        ),
        _ if record.has("messages_path") && record.has("session_id") => (
            none,
            "this is the manifest of a Cline session, which has only sums; use the \
             `.messages.json` file beside it",
        ),
        _ if record.has("sessionId")
            && (record.has("localMonth") || record.has("totalLatencyMs")) =>
        {
            (
                record["sessionId"],
                "this is Qwen Code's usage statistics, which do not link the calls; use the session's \
             file in `~/.qwen/projects`",
            )
        }
        _ if record
            .fields()
            .next()
            .is_some_and(|(key, it)| key.starts_with("agent:") && it.has("sessionId")) =>
        {
            (
                none,
                "this is OpenClaw's index of sessions, which has only sums; use the `.jsonl` files beside it",
            )
        }
        _ if record.has("dailyModelTokens") || record.has("numStartups") => (
            none,
            "this is Claude Code's own statistics, which are only sums; use `~/.claude/projects`",
        ),
        _ => return None,
    })
}
