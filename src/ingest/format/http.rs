//! One exchange in a recording that holds all kinds of HTTP traffic, not only model calls.

use super::entry::{Damage, Entry};
use super::sink::Sink;
use super::unread_usage;
use crate::ingest::api::{Exchange, is_request};
use crate::ingest::json::{Arena, Json};

/// A URL with one of these in it calls a model.
const MODEL_PATHS: [&str; 8] = [
    "/v1/messages",
    "/completions",
    "/responses",
    "enerateContent",
    "awPredict",
    "/interactions",
    "/converse",
    "/invoke",
];

/// Reads one HTTP exchange, if it is a model call. The bodies in `exchange` are still null. The
/// function `body` extracts and decodes them from `request` and `response`.
pub fn read(
    exchange: Exchange,
    method: &str,
    [request, response]: [Json; 2],
    body: for<'j> fn(Json<'j>, Arena<'j>) -> Result<Json<'j>, Damage>,
    sink: &mut Sink,
) -> Result<(), Damage> {
    // Fetching a stored response shows its usage again, but costs nothing.
    if method.eq_ignore_ascii_case("get") {
        return Ok(());
    }
    let (arena, to_model) =
        (sink.arena, MODEL_PATHS.iter().any(|path| exchange.url.contains(path)));
    let parse = |sink: &mut Sink| {
        let request = arena.unquote(body(request, arena)?)?;
        let response = arena.unquote(body(response, arena)?)?;
        let call = sink.parse(&Exchange { request, response, ..exchange })?;
        let Some(call) = call else { return Ok(None) };
        let is_call = match is_request(request, arena) {
            true => to_model || !call.config.model.is_empty(),
            false => call.answer.usage.is_some() && (to_model || call.prompt.is_some()),
        };
        let has_usage = is_call && call.answer.usage.is_some();
        if !has_usage && let Some(unread) = unread_usage::find_in_response(response, arena) {
            sink.add(Entry::UnreadUsage(unread));
        }
        Ok(is_call.then_some(call))
    };
    match parse(sink) {
        Ok(Some(call)) => sink.add_call(call, None),
        Err(damage) if to_model => return Err(damage),
        // A damaged body is not an error unless the URL belongs to a model API.
        Ok(None) | Err(_) => {}
    }
    Ok(())
}
