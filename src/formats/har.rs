//! An entry of an HTTP Archive, as browsers, proxies and Polly.js write it.

use std::borrow::Cow;

use super::logged::{self, Beside};
use super::{Damage, Format, Found, event_stream};
use crate::json::Json;
use crate::providers::{Exchange, is_request};

pub(super) static FORMAT: Format =
    Format { recognises: |entry| entry.has("startedDateTime") && entry.has("request"), read };

const MODEL_PATHS: [&str; 7] = [
    "/v1/messages",
    "/completions",
    "/responses",
    "enerateContent",
    "awPredict",
    "/converse",
    "/invoke",
];

fn read(entry: &Json, found: &mut Found) -> Result<(), Damage> {
    let (request, response) = (&entry["request"], &entry["response"]);
    let exchange = Exchange {
        time: logged::time(&entry["startedDateTime"]),
        url: request["url"].str(),
        headers: &request["headers"],
        status: logged::status(&response["status"]),
        ..Exchange::default()
    };
    let bodies = || Ok([body(&request["postData"])?, body(&response["content"])?]);
    read_http(exchange, request["method"].str(), bodies, found)
}

fn body<'j>(content: &'j Json<'j>) -> Result<Cow<'j, Json<'j>>, Damage> {
    Ok(match content["encoding"].str() {
        "base64" if content["text"].text().is_some() => {
            Cow::Owned(logged::from_base64(content["text"].str())?.into())
        }
        _ => Cow::Borrowed(&content["text"]),
    })
}

/// Reads one exchange of a recording that holds all kinds of traffic.
pub fn read_http<'j>(
    exchange: Exchange,
    method: &str,
    bodies: impl FnOnce() -> Result<[Cow<'j, Json<'j>>; 2], Damage>,
    found: &mut Found,
) -> Result<(), Damage> {
    // Fetching a stored response shows its usage again, but costs nothing.
    if method.eq_ignore_ascii_case("get") {
        return Ok(());
    }
    let to_model = MODEL_PATHS.iter().any(|path| exchange.url.contains(path));
    let call = || {
        let [request, response] = bodies()?;
        let response = event_stream::events(&response).map_or(response, Cow::Owned);
        let (request, response) =
            (found.decoder.unquote(&request)?, found.decoder.unquote(&response)?);
        let draft = logged::call(
            Exchange { request: &request, response: &response, ..exchange },
            Beside::default(),
        )?;
        Ok(draft.filter(|draft| match is_request(&request) {
            true => to_model || !draft.route.model.is_empty(),
            false => to_model && draft.answer.usage.is_some(),
        }))
    };
    match call() {
        Ok(draft) => found.call(draft, None),
        Err(damage) if to_model => return Err(damage),
        // What other sites send is none of our business.
        Err(_) => {}
    }
    Ok(())
}
