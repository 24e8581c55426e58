//! claude-tap's records, its JSON export, and the bundle that holds each large value once.

use rustc_hash::FxHashMap;

use super::logged::{self, Beside};
use super::{Damage, Format, Found, plain};
use crate::input::{RECORD_LIMIT, TooLarge};
use crate::json::Json;
use crate::model::Time;
use crate::providers::{Exchange, is_request};

pub const BUNDLE_KEY: &str = "__claude_tap_compact_trace__";

pub(super) static BUNDLE: Format =
    Format { recognises: |record| record.has(BUNDLE_KEY), read: read_bundle };

pub(super) static FORMAT: Format = Format {
    recognises: |record| {
        let exported = record.has("messages") && record["response"].has("content");
        record.has("turn")
            && record.has("duration_ms")
            && (record["request"].has("path") || exported)
    },
    read,
};

fn read(record: &Json, found: &mut Found) -> Result<(), Damage> {
    let (request, response) = (&record["request"], &record["response"]);
    // The record is stamped when the response has ended.
    let took = record["duration_ms"].number().unwrap_or(0.0) as i64;
    let time = logged::time(&record["timestamp"])
        .and_then(|end| Time::from_millis(end.millis().checked_sub(took)?));
    let url = [record["upstream_base_url"].str(), request["path"].str()].concat();
    let exchange = Exchange {
        time,
        url: &url,
        headers: &request["headers"],
        status: logged::status(&response["status"]),
        ..Exchange::default()
    };
    let decoder = found.decoder;
    let mut add = |request: &Json, response: &Json, time| {
        if is_request(request) {
            let mut draft =
                logged::call(Exchange { request, response, time, ..exchange }, Beside::default())?;
            draft.iter_mut().for_each(|draft| plain::add_labels(record, &mut draft.labels));
            found.call(draft, None);
        }
        Ok(())
    };
    if !request.exists() {
        return add(record, response, time);
    }
    let events = response.one_of(&["ws_events", "sse_events"]).items();
    let events =
        events.iter().map(|event| if event["data"].is_object() { &event["data"] } else { event });
    let frames = request["ws_events"].items();
    if frames.len() < 2 {
        let streamed = (!response["body"].exists()).then(|| Json::List(events.cloned().collect()));
        return add(&request["body"], streamed.as_ref().unwrap_or(&response["body"]), time);
    }
    // One WebSocket carried several calls, one after the other.
    let events: Vec<_> = events.cloned().collect();
    let mut answers = events
        .chunk_by(|_, next| next["type"].str() != "response.created")
        .filter(|events| events[0]["type"].str() == "response.created");
    for frame in frames.iter().filter(|frame| frame["type"].str() == "response.create") {
        let answer = Json::List(answers.next().unwrap_or_default().to_vec());
        let created = logged::time(answer[0].at("response.created_at"));
        add(&decoder.text(&frame.to_string())?, &answer, created.or(time))?;
    }
    Ok(())
}

fn read_bundle(bundle: &Json, found: &mut Found) -> Result<(), Damage> {
    let blobs = bundle["blobs"].fields().iter();
    let blobs = blobs.map(|(hash, blob)| (&**hash, blob["payload"].to_string())).collect();
    found.each(bundle["records"].items(), |item, found| {
        let mut text = String::new();
        expand(if item.has("record") { &item["record"] } else { item }, &blobs, &mut text)?;
        read(&found.decoder.text(&text)?, found)
    });
    Ok(())
}

/// Writes a value as JSON, with the blobs in place of the references to them.
fn expand(value: &Json, blobs: &FxHashMap<&str, String>, text: &mut String) -> Result<(), Damage> {
    if text.len() > RECORD_LIMIT {
        return Err(TooLarge.into());
    }
    let value = value.plain();
    match (&*value, value["__claude_tap_blob_ref__"]["hash"].text()) {
        (_, Some(hash)) => text.push_str(blobs.get(hash).ok_or(Damage::MissingBlob)?),
        (Json::List(items), _) => {
            text.push('[');
            for (index, item) in items.iter().enumerate() {
                text.push_str(if index > 0 { "," } else { "" });
                expand(item, blobs, text)?;
            }
            text.push(']');
        }
        (Json::Object(fields), _) => {
            text.push('{');
            for (index, (key, value)) in fields.iter().enumerate() {
                text.extend([
                    if index > 0 { "," } else { "" },
                    &Json::from(&**key).to_string(),
                    ":",
                ]);
                expand(value, blobs, text)?;
            }
            text.push('}');
        }
        (scalar, _) => text.push_str(&scalar.to_string()),
    }
    Ok(())
}
