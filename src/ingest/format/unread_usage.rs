//! Finds token counts that no reader understood, so that they are reported and not silently lost.

use crate::ingest::api::{CounterNames, library_counts, mentions_tokens, names_input_count};
use crate::ingest::json::{Arena, Json, Keys, keys};

/// Usage in a record that was not read.
#[derive(Clone, Copy, Debug)]
pub struct UnreadUsage {
    pub layout: UnreadLayout,
    /// Used to recognise a record that only repeats or sums calls that were already read.
    pub output_tokens: u64,
}

/// What an unread record looks like. If a file has several layouts, the one listed first here is
/// reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum UnreadLayout {
    /// A list of messages or steps, each with usage of its own.
    Transcript,
    /// One row for many requests.
    Sums,
    /// Counts in a record that also names a model.
    CountsWithModel,
    /// Counts with no model, as in a line that reports an application's progress.
    Counts,
}

impl UnreadLayout {
    /// What the record looks like, and what to use instead.
    pub fn advice(self) -> &'static str {
        match self {
            Self::Transcript => {
                "this looks like an agent's transcript, with usage on each message, in a format \
                 that ctxlint does not read; run the agent under `ctxlint record` instead"
            }
            Self::Sums => {
                "this looks like a usage report, in which one row sums many requests; use a log \
                 with one record for each call, such as `ctxlint record` writes"
            }
            Self::CountsWithModel | Self::Counts => {
                "this record has token counts in a layout that ctxlint does not read; log each call \
                 as {\"request\": ..., \"response\": ...}, or use `ctxlint record`"
            }
        }
    }
}

/// Searches for token counts in a record that no reader understood.
pub fn find(record: Json, arena: Arena) -> Option<UnreadUsage> {
    let output_tokens = output_inside(record, "", arena, 8)?;
    let layout = match () {
        _ if sums_requests(record) => UnreadLayout::Sums,
        _ if record.fields().any(|(_, list)| outputs_in(list, arena).count() > 1) => {
            UnreadLayout::Transcript
        }
        _ if names_model(record, 3) => UnreadLayout::CountsWithModel,
        _ => UnreadLayout::Counts,
    };
    Some(UnreadUsage { layout, output_tokens })
}

/// Searches for token counts in a response from which no usage was read. It may be the text of a
/// stream. The layout is always `Counts`, the weakest, because a web application may only be
/// displaying the usage of other calls.
pub fn find_in_response(response: Json, arena: Arena) -> Option<UnreadUsage> {
    let events = response.str().lines().rev().map(|line| line.trim_start_matches("data:"));
    let events = events.filter(|event| event.contains("oken")).filter_map(|it| arena.parse(it));
    let found = events.chain([response]).find_map(|body| find(body, arena))?;
    Some(UnreadUsage { layout: UnreadLayout::Counts, ..found })
}

/// The output tokens of each item of a list that has usage.
pub fn outputs_in<'j>(list: Json<'j>, arena: Arena<'j>) -> impl Iterator<Item = u64> {
    list.items().filter_map(move |item| output_in_item(item, arena))
}

/// The output tokens in the usage that a message or a step carries.
pub fn output_in_item(item: Json, arena: Arena) -> Option<u64> {
    // A message's content may quote anything, such as a tool's result with token counts in it.
    let is_content = |key: &str| matches!(key, "content" | "parts" | "tool_calls" | "output");
    let mut beside = item.fields().filter(|(key, value)| !is_content(key) && value.is_object());
    output_of(item, "")
        .or_else(|| beside.find_map(|(key, value)| output_inside(value, key, arena, 3)))
}

/// Whether a record or its `usage` has a request count above one, such as `"num_requests": 40`.
pub fn sums_requests(record: Json) -> bool {
    const COUNTS: &Keys = keys![
        "requests",
        "num_requests",
        "num_model_requests",
        "n_requests",
        "request_count",
        "requestCount",
        "total_requests",
        "totalRequests",
        "api_requests",
        "api_calls",
        "num_calls",
        "call_count",
    ];
    [record, record["usage"]].iter().any(|holder| holder.one_of(COUNTS).number() > Some(1.0))
}

/// The output tokens of the first usage in `value`, whose own key is `key`.
fn output_inside(value: Json, key: &str, arena: Arena, depth: u32) -> Option<u64> {
    let depth = depth.checked_sub(1)?;
    if value.is_text() {
        let inner = if value.mentions("oken") { arena.unquote(value).ok()? } else { value };
        return if inner.is_text() { None } else { output_inside(inner, key, arena, depth) };
    }
    let mut inner = value.fields().chain(value.items().map(|item| (key, item)));
    output_of(value, key)
        .or_else(|| inner.find_map(|(key, value)| output_inside(value, key, arena, depth)))
}

/// The output tokens of an object, if its key or its other counters show that it is a call's usage.
/// Elsewhere, an output count alone may be a setting or a statistic.
fn output_of(object: Json, key: &str) -> Option<u64> {
    // Skip ctxlint's own reports, which are often saved beside the logs. They have
    // `uncached_tokens`.
    if !object.is_object() || object.has("uncached_tokens") {
        return None;
    }
    let is_usage = key.ends_with("usage") || key.ends_with("Usage");
    let names = if is_usage || mentions_tokens(key) {
        CounterNames::InUsage
    } else {
        CounterNames::InRecord
    };
    let counts = library_counts(object, names).ok()?;
    let cached = counts.read.max(counts.written());
    let has_prompt = counts.input.max(cached).max(counts.total) > Some(0);
    let names_prompt = || object.fields().any(|(key, _)| names_input_count(key, names));
    let is_call = || is_usage || cached.is_some() || names_prompt();
    counts.output.filter(|&output| has_prompt || (output > 0 && is_call()))
}

fn names_model(record: Json, depth: u32) -> bool {
    record.fields().any(|(key, value)| match value {
        Json::Text(_) => key.to_ascii_lowercase().contains("model"),
        _ => depth > 0 && names_model(value, depth - 1),
    })
}
