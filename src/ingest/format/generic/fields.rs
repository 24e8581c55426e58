//! The names under which home-made loggers keep a call's time, id, status, model, usage and labels.

use crate::ingest::api::LoggedUsage;
use crate::ingest::format::values;
use crate::ingest::json::{Json, Keys, keys};
use crate::model::{Labels, Time};

/// The time when a call started is preferred over the time when it was logged.
const TIMES: &Keys = keys![
    "start_time",
    "startTime",
    "started_at",
    "startedAt",
    "request_time",
    "requested_at",
    "timestamp",
    "ts",
    "time",
    "@timestamp",
    "created_at",
    "createdAt",
    "datetime",
    "date",
    "asctime",
    "timestamp_ms",
    "timestamp_utc",
    "ts_utc",
    "logged_at",
    "created",
];

#[inline]
pub fn time(record: Json) -> Option<Time> {
    record.all_of(TIMES).find_map(|&time| values::time(time))
}

/// Whether the record has a time field, even one that cannot be parsed. A value of zero counts as
/// no time.
pub fn has_time(record: Json) -> bool {
    let time = record.one_of(TIMES);
    !time.str().is_empty() || time.number().is_some_and(|number| number != 0.0)
}

/// The hash of the id that ties a request to its response.
pub fn id(record: Json) -> Option<u64> {
    values::id_hash(record.one_of(keys![
        "request_id",
        "requestId",
        "req_id",
        "reqId",
        "correlation_id",
        "correlationId",
        "call_id",
        "run_id",
        "id",
        "trace_id",
    ]))
}

pub fn status(record: Json) -> Option<u16> {
    values::status(record.one_of(keys!["status_code", "statusCode", "http_status", "status"]))
}

pub fn model(record: Json<'_>) -> &str {
    let model = record.one_of(keys!["model", "model_name", "modelName", "model_id", "modelId"]);
    model.or(record["response_metadata"]["model_name"]).str()
}

/// Usage that stands beside the bodies, or whose counters are fields of the record itself.
pub fn usage(record: Json) -> LoggedUsage {
    const OBJECTS: &Keys =
        keys!["usage", "token_usage", "tokens", "usageMetadata", "usage_metadata"];
    const INPUT_COUNTS: &Keys = keys![
        "prompt_tokens",
        "input_tokens",
        "promptTokens",
        "inputTokens",
        "tokens_in",
        "tokensIn",
        "prompt_eval_count",
    ];
    match record.one_of(OBJECTS) {
        usage if usage.is_object() => LoggedUsage::Object(usage),
        _ if record.one_of(INPUT_COUNTS).exists() => LoggedUsage::Record(record),
        _ => LoggedUsage::Missing,
    }
}

pub fn add_labels(record: Json, labels: &mut Labels) {
    let mut add = |name: Option<&str>, value: Json| {
        if let Some(name) = name
            && let Json::Text(text) | Json::Number(text) = value.resolved()
        {
            labels.add(name, Some(text));
        }
    };
    for (key, value) in record.fields() {
        // `user_id` is a user only at the top level of a record. In `metadata`, clients pack
        // several ids into that field.
        add(if key == "user_id" { Some("user") } else { label_name(key) }, value);
    }
    for (key, value) in record["metadata"].fields() {
        add(label_name(key), value);
    }
    for (key, value) in record["labels"].fields() {
        add(label_name(key).or(Some(key)), value);
    }
}

fn label_name(key: &str) -> Option<&str> {
    Some(match key {
        "session_id" | "sessionId" | "session" | "conversation_id" | "conversationId"
        | "thread_id" | "threadId" | "chat_id" | "chatId" => "session",
        "user" | "userId" => "user",
        "team" | "team_id" => "team",
        "project" | "project_id" => "project",
        "tenant" | "tenant_id" => "tenant",
        "key_alias" => "key",
        "app" | "app_name" | "application" => "app",
        "agent" | "feature" | "service" | "environment" => key,
        _ => return None,
    })
}
