//! An entry of an HTTP Archive, as browsers, proxies and Polly.js write it.

use super::entry::Damage;
use super::sink::{LogFormat, Sink};
use super::{http, values, wire};
use crate::ingest::api::Exchange;
use crate::ingest::json::{Arena, Json};

pub const FORMAT: LogFormat = LogFormat {
    keys: &["startedDateTime"],
    recognises: |entry| entry.has("startedDateTime") && entry.has("request"),
    read,
};

fn read(entry: Json, sink: &mut Sink) -> Result<(), Damage> {
    let (request, response) = (entry["request"], entry["response"]);
    let exchange = Exchange {
        time: values::time(entry["startedDateTime"]),
        url: request["url"].str(),
        headers: request["headers"],
        status: values::status(response["status"]),
        ..Exchange::default()
    };
    let contents = [request["postData"], response["content"]];
    http::read(exchange, request["method"].str(), contents, body, sink)
}

fn body<'j>(content: Json<'j>, arena: Arena<'j>) -> Result<Json<'j>, Damage> {
    match content["encoding"].str() {
        "base64" if content["text"].is_text() => wire::from_base64(content["text"].str(), arena),
        _ => Ok(content["text"]),
    }
}
