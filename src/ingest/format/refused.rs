//! Formats that ctxlint knows but does not read. They are refused by name, so that no part of one is
//! mistaken for the whole.

use super::sink::LogFormat;
use crate::ingest::json::Json;

pub const FORMAT: LogFormat = LogFormat {
    keys: &[],
    recognises: |record| advice(record).is_some(),
    read: |record, sink| {
        advice(record).into_iter().for_each(|advice| sink.refuse(advice));
        Ok(())
    },
};

fn advice(record: Json) -> Option<&'static str> {
    usage_report(record).or_else(|| agent_log(record))
}

/// Recognises a row of a vendor's export, whose keys are the names of its columns.
fn usage_report(row: Json) -> Option<&'static str> {
    Some(match () {
        _ if row.has("usage_input_tokens_no_cache") => {
            "this is Anthropic's usage export, in which each row sums many calls; use a log of the \
             calls, such as `ctxlint record` writes, or Claude Code's `~/.claude/projects`"
        }
        _ if row.has("num_model_requests") => {
            "this is OpenAI's usage export, in which each row sums many calls; use a log of the \
             calls, such as `ctxlint record` writes, or Codex's `~/.codex/sessions`"
        }
        _ if row.has("requests") && row.has("byok_requests") => {
            "this is OpenRouter's daily activity, in which each row sums many calls; use its export \
             with one row for each generation, or a log such as `ctxlint record` writes"
        }
        _ if row.has("input_(w/_cache_write)") || row.has("input_(w/o_cache_write)") => {
            "this is Cursor's usage export, in which each row sums the calls behind one request; \
             Cursor has no log of single calls that ctxlint could use instead"
        }
        _ => return None,
    })
}

fn agent_log(record: Json) -> Option<&'static str> {
    Some(match () {
        _ if record.has("trajectory") && record["info"].has("model_stats") => {
            "this is a SWE-agent trajectory, which has only sums; run the agent under `ctxlint record`"
        }
        _ if record.has("tokenUsage") && record.has("assistantActiveTimeMs") => {
            "this is Droid's file of session settings, which has only sums; run the agent under `ctxlint record`"
        }
        _ if record.has("totalLogEntries") && record.has("prompts") => {
            "this is a chat replay of GitHub Copilot, which ctxlint does not read; if Copilot uses \
             your own API key, record its calls with `ctxlint record`"
        }
        _ if matches!(record["type"].str(), "session.start" | "session.shutdown")
            && record["data"].is_object() =>
        {
            "this is a session of Copilot CLI, which has only sums; if it uses your own API key, \
             run it under `ctxlint record`"
        }
        _ => return None,
    })
}
