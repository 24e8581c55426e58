//! A row of Helicone's export.

use super::entry::Damage;
use super::sink::{LogFormat, Sink};
use super::values;
use crate::ingest::api::{Convention, Counts, Exchange, LogMetadata, LoggedUsage, count};
use crate::ingest::json::{Json, keys};

pub const FORMAT: LogFormat = LogFormat {
    keys: &["request_created_at"],
    recognises: |row| row.has("request_created_at"),
    read,
};

fn read(row: Json, sink: &mut Sink) -> Result<(), Damage> {
    let models = ["response_model", "model", "request_model"].map(|key| row[key].str());
    let model = models.into_iter().find(|model| !model.is_empty()).unwrap_or_default();
    let counts = Counts {
        input: count(row["prompt_tokens"])?,
        read: count(row["prompt_cache_read_tokens"])?,
        write: count(row["prompt_cache_write_tokens"])?,
        output: count(row["completion_tokens"])?,
        ..Counts::default()
    };
    let exchange = Exchange {
        time: values::time(row["request_created_at"]),
        url: row.one_of(keys!["target_url", "request_path"]).str(),
        request: sink.arena.unquote(row["request_body"])?,
        status: values::status(row["response_status"]),
        response: sink.arena.unquote(row["response_body"])?,
        metadata: LogMetadata {
            id: row["request_id"].text(),
            model,
            provider: values::provider(row["provider"].str()),
            usage: LoggedUsage::from_counts(counts, Convention::Unstated, model),
            ..LogMetadata::default()
        },
        ..Exchange::default()
    };
    let Some(mut call) = sink.parse(&exchange)? else { return Ok(()) };
    call.labels.add("user", row["request_user_id"].text());
    for (name, value) in
        sink.arena.unquote(row.one_of(keys!["request_properties", "properties"]))?.fields()
    {
        let name = name.to_lowercase();
        call.labels
            .add(if name == "helicone-session-id" { "session" } else { &name }, value.text());
    }
    sink.add_call(call, None);
    Ok(())
}
