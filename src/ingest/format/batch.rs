//! The request and result files of OpenAI's and Anthropic's batches, which `custom_id` ties together.

use super::entry::{Correlation, Damage};
use super::sink::{LogFormat, Sink};
use super::values;
use crate::ingest::api::{Exchange, LogMetadata};
use crate::ingest::json::{Json, keys};
use crate::model::Tier;

pub const FORMAT: LogFormat = LogFormat {
    keys: &["custom_id"],
    recognises: |item| {
        item.has("custom_id")
            && !item.one_of(keys!["request", "messages", "contents", "input"]).exists()
    },
    read,
};

fn read(item: Json, sink: &mut Sink) -> Result<(), Damage> {
    let result = item["result"];
    let error = match result["type"].str() {
        "" | "succeeded" => item["error"],
        _ => result,
    };
    let exchange = Exchange {
        url: if item.has("params") { "/v1/messages" } else { item["url"].str() },
        request: item.one_of(keys!["body", "params"]),
        status: values::status(item["response"]["status_code"]),
        response: item["response"]["body"].or(result["message"]),
        metadata: LogMetadata { error, ..LogMetadata::default() },
        ..Exchange::default()
    };
    let Some(mut call) = sink.parse(&exchange)? else { return Ok(()) };
    call.config.billing.tier = Tier::Batch;
    let id = values::id_hash(item["custom_id"]);
    match (call.prompt.is_some(), exchange.response.or(error).exists()) {
        (true, true) => sink.add_call(call, None),
        (true, false) => sink.add_call(call, Some(Correlation::Request(id))),
        (false, true) => sink.add_call(call, Some(Correlation::Response(id))),
        (false, false) => {}
    }
    Ok(())
}
