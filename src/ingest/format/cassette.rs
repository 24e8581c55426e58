//! An interaction in a cassette of vcrpy, Ruby's VCR or go-vcr.

use super::entry::Damage;
use super::sink::{LogFormat, Sink};
use super::{http, values, wire};
use crate::ingest::api::Exchange;
use crate::ingest::json::{Arena, Json, keys};

pub const FORMAT: LogFormat = LogFormat { keys: &["request"], recognises, read };

fn recognises(interaction: Json) -> bool {
    let (request, response) = (&interaction["request"], || &interaction["response"]);
    (request.has("uri") && (response()["status"].has("code") || response().has("http_version")))
        || (request.has("proto") && response().has("code"))
}

fn read(interaction: Json, sink: &mut Sink) -> Result<(), Damage> {
    let (request, response) = (interaction["request"], interaction["response"]);
    let date = response["headers"].one_of(keys!["Date", "date"])[0];
    let exchange = Exchange {
        time: values::time(interaction["recorded_at"]).or_else(|| values::time(date)),
        url: request.one_of(keys!["uri", "url"]).str(),
        headers: request["headers"],
        status: values::status(response.any(&["status.code", "code", "status_code"])),
        ..Exchange::default()
    };
    http::read(exchange, request["method"].str(), [request, response], body, sink)
}

fn body<'j>(message: Json<'j>, arena: Arena<'j>) -> Result<Json<'j>, Damage> {
    match message["body"]["base64_string"].text() {
        Some(encoded) => wire::from_base64(encoded, arena),
        None => Ok(message.any(&["parsed_body", "body.string", "body", "content"])),
    }
}
