//! Finds the request and the response in a record of a home-made logger.

use super::fields;
use crate::ingest::api::is_request;
use crate::ingest::format::entry::Damage;
use crate::ingest::json::{Arena, Json, Keys, keys};

/// The keys under which logging libraries and log shippers keep the application's own record.
pub const WRAPPERS: [&str; 16] = [
    "log",
    "message",
    "msg",
    "data",
    "payload",
    "body",
    "extra",
    "record",
    "event",
    "fields",
    "context",
    "detail",
    "jsonPayload",
    "textPayload",
    "_source",
    "@message",
];

/// The keys under which a request or a response keeps its body, next to its URL or status.
const BODIES: &Keys = keys!["body", "body_raw", "json", "data", "payload"];

/// The keys under which a flat record keeps the rest of the request.
const OPTIONS: &Keys = keys!["kwargs", "params", "parameters", "options"];

const RESPONSES: &Keys = keys![
    "response",
    "raw_response",
    "response_body",
    "responseBody",
    "resp",
    "res",
    "result",
    "completion",
    "response_json",
    "llm_response",
    "chunks",
    "events",
    "reply",
];

/// A body, and the object around it that may have its URL, time or status. Either may be null.
#[derive(Clone, Copy, Default)]
pub struct Located<'j> {
    pub holder: Json<'j>,
    pub body: Json<'j>,
}

pub fn request<'j>(record: Json<'j>, arena: Arena<'j>) -> Result<Located<'j>, Damage> {
    // The usual `{"request": ...}` record needs no search.
    if is_request(record["request"], arena) {
        return Ok(Located { holder: Json::Null, body: record["request"] });
    }
    for (key, value) in record.fields() {
        if !(value.is_object() || value.is_text()) || mentions(key, "response") {
            continue;
        }
        let is_named = mentions(key, "request") || key == "req";
        let is_likely = is_named || key == "input" || BODIES.contains(key) || OPTIONS.contains(key);
        if !is_likely && !value.has("model") {
            // Under an unknown key and without a model, an object with `messages` may be an agent's
            // saved state rather than a request.
            continue;
        }
        let inner = if is_named { value.one_of(BODIES) } else { Json::Null };
        for (holder, body) in [(Json::Null, value), (value, inner)] {
            let body = match arena.unquote(body) {
                Err(malformed) if is_named && body.str().contains("\"model\"") => {
                    return Err(malformed.into());
                }
                body => body.unwrap_or_default(),
            };
            // If a wrapper such as `data` also has the response, it is a whole record, which
            // `read_wrapped` reads.
            let is_record =
                WRAPPERS.contains(&key) && body.one_of(keys!["response", "usage"]).exists();
            if is_request(body, arena) && !is_record {
                return Ok(Located { holder, body });
            }
        }
    }
    if !is_request(record, arena) {
        return Ok(Located::default());
    }
    let options = record.one_of(OPTIONS);
    let body = match options.is_object() {
        true => arena.object(record.fields().chain(options.fields())),
        false => record,
    };
    Ok(Located { holder: Json::Null, body })
}

pub fn response<'j>(record: Json<'j>, arena: Arena<'j>) -> Result<Located<'j>, Damage> {
    let value = find_response(record);
    let mut body = value;
    if !has_usage(value) {
        let has_status = fields::status(value).is_some();
        let text = if has_status { value.one_of(keys!["text", "content"]) } else { Json::Null };
        body = value.one_of(BODIES).or(text).or(value);
    }
    Ok(Located { holder: value, body: arena.unquote(body)? })
}

fn find_response(record: Json) -> Json {
    // If a response is logged in two forms, the one with usage is the one to read.
    let mut named = record.all_of(RESPONSES);
    if let Some(first) = named.next() {
        let has_usage = |value: &&Json| value["usage"].exists();
        return *std::iter::once(first).chain(named).find(has_usage).unwrap_or(first);
    }
    if record["output"].is_text() && record["output"].str().starts_with("{\"id\"") {
        return record["output"];
    }
    let mut values = record.fields().map(|(_, value)| value);
    if let Some(found) = values.find(|&value| has_usage(value) || is_stream(value)) {
        return found;
    }
    let is_error_page = fields::status(record) >= Some(400) && record.one_of(BODIES).exists();
    if has_usage(record) || is_error_page { record } else { Json::Null }
}

fn has_usage(body: Json) -> bool {
    body.one_of(keys!["usage", "usageMetadata", "usage_metadata", "choices"]).exists()
}

/// Whether a value is the events of one response, as a list or as text, and not several records.
pub fn is_stream(value: Json) -> bool {
    let first_event = value[0].is_object().then(|| value[0].one_of(keys!["type", "object"]).str());
    matches!(first_event, Some("message_start" | "response.created" | "chat.completion.chunk"))
        || (value.is_text() && ["event: ", "data: {"].iter().any(|it| value.str().starts_with(it)))
}

/// The error of a record that has no response: an error field, a status such as `"timeout"`, or
/// `"success": false`. Null if the record shows no failure. `is_call` says that the record has a
/// request or token counts.
pub fn failure<'j>(record: Json<'j>, is_call: bool, response: Json) -> Json<'j> {
    const ERRORS: &Keys =
        keys!["error", "err", "exception", "error_message", "errorMessage", "error_type"];
    const BAD_STATES: [&str; 8] =
        ["error", "fail", "exception", "timeout", "timed", "rate", "overloaded", "rejected"];
    if !is_blank(response) || !(is_call || record.has("request") || fields::id(record).is_some()) {
        return Json::Null;
    }
    let is_bad = |state: &Json| {
        let state = state.str().to_ascii_lowercase();
        BAD_STATES.iter().any(|word| state.starts_with(word)) || state.ends_with("error")
    };
    (record.all_of(ERRORS).copied().find(|&error| !is_blank(error)))
        .or_else(|| ["status", "outcome", "state"].map(|key| record[key]).into_iter().find(is_bad))
        .or(Some(record.one_of(keys!["success", "ok"])).filter(Json::is_false))
        .unwrap_or_default()
}

fn is_blank(value: Json) -> bool {
    match value {
        Json::Null | Json::False | Json::Text("") => true,
        Json::Object(_) => value.fields().len() == 0,
        _ => false,
    }
}

/// Whether a key contains a word, in any letter case.
fn mentions(key: &str, word: &str) -> bool {
    key.as_bytes().windows(word.len()).any(|run| run.eq_ignore_ascii_case(word.as_bytes()))
}
