//! claude-tap's records, its JSON export, and its bundle, which holds each large value only once.

use rustc_hash::FxHashMap;

use super::entry::Damage;
use super::sink::{LogFormat, Sink};
use super::{generic, values};
use crate::ingest::api::{Exchange, is_request};
use crate::ingest::json::{Arena, Json, keys};
use crate::ingest::source::{RECORD_LIMIT, TooLarge};
use crate::model::Time;

pub const FORMAT: LogFormat = LogFormat {
    keys: &["turn"],
    recognises: |record| {
        record.has("turn")
            && record.has("duration_ms")
            && (record["request"].has("path") || is_export(record))
    },
    read,
};

pub const BUNDLE_KEY: &str = "__claude_tap_compact_trace__";
const BLOB_KEY: &str = "__claude_tap_blob_ref__";

pub const BUNDLE: LogFormat = LogFormat {
    keys: &[BUNDLE_KEY],
    recognises: |record| record.has(BUNDLE_KEY),
    read: read_bundle,
};

fn is_export(record: Json) -> bool {
    record.has("messages") && record["response"].has("content")
}

fn read(record: Json, sink: &mut Sink) -> Result<(), Damage> {
    let (arena, request, response) = (sink.arena, record["request"], record["response"]);
    // The record's time is when the response ended.
    let took = record["duration_ms"].number().unwrap_or(0.0) as i64;
    let end = values::time(record["timestamp"]);
    let sent = end.and_then(|end| Time::from_millis(end.millis().checked_sub(took)?));
    let url = [record["upstream_base_url"].str(), request["path"].str()].concat();
    let (headers, status) = (request["headers"], values::status(response["status"]));
    let mut add = |body: Json, response: Json, time| {
        let exchange = Exchange {
            time,
            url: &url,
            headers,
            request: body,
            status,
            response,
            ..Exchange::default()
        };
        if is_request(body, arena)
            && let Some(mut call) = sink.parse(&exchange)?
        {
            // The JSON export drops every setting, and the request's top-level `cache_control`.
            call.config.unlogged.breakpoints = !request.exists();
            generic::add_labels(record, &mut call.labels);
            sink.add_call(call, None);
        }
        Ok(())
    };
    if !request.exists() {
        return add(record, response, sent);
    }
    let events = response.one_of(keys!["ws_events", "sse_events"]).items();
    let events = arena.list(events.map(|it| if it["data"].is_object() { it["data"] } else { it }));
    let frames = request["ws_events"].items();
    if frames.len() < 2 {
        return add(request["body"], response["body"].or(events), sent);
    }
    // One WebSocket carried several calls, one after the other.
    let starts_answer = |event: &Json| event["type"].str() == "response.created";
    let mut answers = (events.as_slice().chunk_by(|_, next| !starts_answer(next)))
        .filter(|events| starts_answer(&events[0]));
    for frame in frames.filter(|frame| frame["type"].str() == "response.create") {
        let answer = Json::List(answers.next().unwrap_or_default());
        add(frame, answer, values::time(answer[0]["response"]["created_at"]).or(sent))?;
    }
    Ok(())
}

/// The large values of a bundle, by their hash. Each comes with the length of its JSON.
type Blobs<'j> = FxHashMap<&'j str, (Json<'j>, usize)>;

fn read_bundle(bundle: Json, sink: &mut Sink) -> Result<(), Damage> {
    let payloads = bundle["blobs"].fields().map(|(hash, blob)| (hash, blob["payload"]));
    let blobs: Blobs = payloads.map(|(hash, it)| (hash, (it, it.to_string().len()))).collect();
    sink.each(bundle["records"].items(), |item, sink| {
        let record = expand(item["record"].or(item), &blobs, &mut 0, sink.arena)?;
        sink.read_record(record)
    });
    Ok(())
}

/// Replaces each reference to a blob with the blob itself, and adds the blob's length to `size`.
fn expand<'j>(
    value: Json<'j>,
    blobs: &Blobs<'j>,
    size: &mut usize,
    arena: Arena<'j>,
) -> Result<Json<'j>, Damage> {
    if matches!(value, Json::Lazy(_)) && !value.mentions(BLOB_KEY) {
        return Ok(value);
    }
    if let Some(hash) = value[BLOB_KEY]["hash"].text() {
        let missing = || Damage::Other("the bundle lacks a blob that this record refers to".into());
        let &(blob, blob_size) = blobs.get(hash).ok_or_else(missing)?;
        *size += blob_size;
        return if *size > RECORD_LIMIT { Err(TooLarge.into()) } else { Ok(blob) };
    }
    let mut inner = |value| expand(value, blobs, size, arena);
    Ok(match value.resolved() {
        Json::List(_) => arena.list(value.items().map(inner).collect::<Result<Vec<_>, _>>()?),
        Json::Object(_) => {
            let members = value.fields().map(|(key, value)| Ok((key, inner(value)?)));
            arena.object(members.collect::<Result<Vec<_>, Damage>>()?)
        }
        _ => value,
    })
}
