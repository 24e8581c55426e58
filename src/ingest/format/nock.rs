//! An exchange that Node's nock has recorded.

use super::entry::Damage;
use super::sink::{LogFormat, Sink};
use super::{http, values, wire};
use crate::ingest::api::Exchange;
use crate::ingest::json::{Arena, Json, keys};

pub const FORMAT: LogFormat = LogFormat {
    keys: &["scope"],
    recognises: |it| it["scope"].str().starts_with("http") && it.has("path") && it.has("response"),
    read,
};

fn read(record: Json, sink: &mut Sink) -> Result<(), Damage> {
    let exchange = Exchange {
        time: values::time(date(record["rawHeaders"])),
        url: &format!("{}{}", record["scope"].str(), record["path"].str()),
        headers: record["reqheaders"],
        status: values::status(record["status"]),
        ..Exchange::default()
    };
    http::read(exchange, record["method"].str(), [record["body"], record["response"]], body, sink)
}

/// The headers are an object or, before nock 14, one list in which names and values alternate.
fn date(headers: Json) -> Json {
    let mut pairs = headers.as_slice().as_chunks().0.iter();
    let listed = pairs.find(|[name, _]| name.str().eq_ignore_ascii_case("date"));
    listed.map_or(headers.one_of(keys!["date", "Date"]), |&[_, value]| value)
}

/// A compressed body is a list of pieces in hexadecimal, and any other binary body is one such piece.
fn body<'j>(body: Json<'j>, arena: Arena<'j>) -> Result<Json<'j>, Damage> {
    let digits: String = body.items().chain([body]).map(|piece| piece.str()).collect();
    match hex::decode(digits) {
        Ok(bytes) if !bytes.is_empty() => wire::from_bytes(&bytes, arena),
        _ => Ok(body),
    }
}
