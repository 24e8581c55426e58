//! The plain record, and a request body on its own.

use super::Damage;
use crate::decode::Decoder;
use crate::json::Json;
use crate::model::{Draft, Time};
use crate::providers::{Exchange, is_request};

pub fn read(record: &Json, decoder: &Decoder) -> Result<Option<Draft>, Damage> {
    let request = decoder.unquote(if is_request(record) { record } else { &record["request"] })?;
    let response = decoder.unquote(&record["response"])?;
    let time = &record["timestamp"];
    let exchange = Exchange {
        time: time.text().map_or_else(|| Time::from_epoch(time.number()?), Time::parse),
        url: record["url"].str(),
        headers: &record["headers"],
        request: &request,
        status: record["status"].number().map(|status| status as u16),
        response: &response,
    };
    let mut draft = exchange.call()?;
    if let Some(draft) = &mut draft {
        draft.labels.add("session", record["session_id"].text());
    }
    Ok(draft)
}
