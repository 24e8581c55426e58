//! Amazon Bedrock's model invocation log.

use std::path::Path;

use super::entry::{Correlation, Damage};
use super::sink::{LogFormat, Sink};
use super::values;
use crate::ingest::api::{Convention, Counts, Exchange, LogMetadata, LoggedUsage, count};
use crate::ingest::json::Json;
use crate::model::{Provider, hash};

pub const FORMAT: LogFormat = LogFormat {
    keys: &["schemaType"],
    recognises: |record| record["schemaType"].str() == "ModelInvocationLog",
    read,
};

/// A file beside the log, which holds a body that is too large for the log itself.
pub enum BodyFile {
    Request(Correlation),
    /// A response body. It is not read, because the log has the token counts.
    Response,
}

/// Recognises `data/UUID_input.json.gz` and `data/UUID_output.json.gz`.
pub fn body_file(path: &Path) -> Option<BodyFile> {
    let name = path.file_name()?.to_str()?.trim_end_matches(".gz").strip_suffix(".json")?;
    let (id, side) = name.rsplit_once('_')?;
    let is_uuid = id.len() == 36 && id.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit());
    match side {
        _ if !is_uuid || !path.parent()?.ends_with("data") => None,
        "input" => Some(BodyFile::Request(Correlation::Request(Some(hash(id))))),
        "output" => Some(BodyFile::Response),
        _ => None,
    }
}

fn read(record: Json, sink: &mut Sink) -> Result<(), Damage> {
    let (input, output, model) = (record["input"], record["output"], record["modelId"].str());
    let counts = Counts {
        input: count(input["inputTokenCount"])?,
        read: count(input["cacheReadInputTokenCount"])?,
        write: count(input["cacheWriteInputTokenCount"])?,
        output: count(output["outputTokenCount"])?,
        ..Counts::default()
    };
    let exchange = Exchange {
        time: values::time(record["timestamp"]),
        url: if record["operation"].str().starts_with("Converse") { "/converse" } else { "" },
        request: input["inputBodyJson"],
        status: Some(200),
        response: output["outputBodyJson"],
        metadata: LogMetadata {
            id: record["requestId"].text(),
            model,
            provider: Some(Provider::Bedrock),
            usage: LoggedUsage::from_counts(counts, Convention::ExcludesCache, model),
            error: record["errorCode"],
        },
        ..Exchange::default()
    };
    let Some(mut call) = sink.parse(&exchange)? else { return Ok(()) };
    for (name, value) in record["requestMetadata"].fields() {
        call.labels.add(name, value.text());
    }
    call.labels.add("user", record["identity"]["arn"].text());
    call.labels.add("account", record["accountId"].text());
    call.labels.add("region", record["region"].text());
    let request_is_apart = input["inputBodyS3Path"].exists();
    let id = values::id_hash(record["requestId"]);
    sink.add_call(call, request_is_apart.then_some(Correlation::Response(id)));
    Ok(())
}
