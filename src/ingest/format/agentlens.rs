//! A session that AgentLens exported.
//!
//! The export's `requests` field is a summary without cache counts, so only `raw_captures` is read.

use super::entry::Damage;
use super::sink::{LogFormat, Sink};
use super::values;
use crate::ingest::api::{Exchange, is_request};
use crate::ingest::json::Json;

pub const FORMAT: LogFormat = LogFormat {
    keys: &["raw_captures"],
    recognises: |export| export["raw_captures"][0].has("request_url"),
    read: |export, sink| {
        sink.each(export["raw_captures"].items(), read_capture);
        Ok(())
    },
};

fn read_capture(capture: Json, sink: &mut Sink) -> Result<(), Damage> {
    let arena = sink.arena;
    let events =
        arena.list(capture["sse_events"].items().map(|event| arena.unquote_or_keep(event["data"])));
    let exchange = Exchange {
        time: values::time(capture["timestamp"]),
        url: capture["request_url"].str(),
        headers: capture["request_headers"],
        request: arena.unquote(capture["request_body"])?,
        status: values::status(capture["response_status"]),
        response: if events[0].exists() {
            events
        } else {
            arena.unquote(capture["response_body"])?
        },
        ..Exchange::default()
    };
    if is_request(exchange.request, arena)
        && let Some(mut call) = sink.parse(&exchange)?
    {
        call.labels.add("session", capture["session_id"].text());
        sink.add_call(call, None);
    }
    Ok(())
}
