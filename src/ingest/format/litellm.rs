//! LiteLLM's standard logging payload, and the rows of its spend log.

use super::entry::{Damage, Entry};
use super::sink::{LogFormat, Sink};
use super::values;
use crate::ingest::api::{Exchange, LogMetadata, LoggedUsage};
use crate::ingest::json::{Json, ObjectBuilder, keys};
use crate::model::{Labels, Section, Uncounted, hash};

pub const FORMAT: LogFormat = LogFormat {
    keys: &["call_type"],
    recognises: |record| {
        record.has("call_type") && (record.has("response_cost") || record.has("spend"))
    },
    read,
};

/// The `call_type` of a generation call contains one of these.
const GENERATIONS: [&str; 6] =
    ["completion", "messages", "responses", "generate_content", "pass_through", "passthrough"];

fn read(record: Json, sink: &mut Sink) -> Result<(), Damage> {
    let (arena, call_type, cache_hit) =
        (sink.arena, record["call_type"].str(), record["cache_hit"]);
    // A hit in LiteLLM's own cache of responses never reached the provider.
    if cache_hit.is_true() || cache_hit.str().eq_ignore_ascii_case("true") {
        return Ok(());
    }
    if !call_type.is_empty() && !GENERATIONS.iter().any(|word| call_type.contains(word)) {
        let charges = [
            ("embedding", Uncounted::Embeddings),
            ("image", Uncounted::ImageGeneration),
            ("speech", Uncounted::Speech),
        ];
        if let Some((_, charge)) = charges.into_iter().find(|(word, _)| call_type.contains(word)) {
            sink.add(Entry::Uncounted(charge));
        }
        return Ok(());
    }
    // The spend log truncates long values. Treat those as missing, since the token counts beside
    // them are still right.
    let field = |key: &str| arena.unquote(record[key]).unwrap_or_default();
    let (metadata, is_payload) = (field("metadata"), !record.has("spend"));
    let request = match is_payload {
        true => arena.with(record["model_parameters"], [("messages", record["messages"])]),
        false => field("proxy_server_request"),
    };
    let prompt_mentions =
        |words| ["messages", "system", "input"].iter().any(|key| request[*key].mentions(words));
    let mut usage = ObjectBuilder::default();
    for key in ["prompt_tokens", "completion_tokens"] {
        usage.set(key, record[key]);
    }
    usage.update(metadata.one_of(keys!["usage_object", "additional_usage_values"]));
    let is_anthropic_format = call_type == "anthropic_messages";
    let failed = record["status"].str() == "failure";
    let exchange = Exchange {
        time: values::time(record["startTime"]),
        url: if is_anthropic_format { "/v1/messages" } else { "" },
        request: if prompt_mentions("redacted-by-litellm") { Json::Null } else { request },
        response: field("response"),
        metadata: LogMetadata {
            id: record.one_of(keys!["id", "request_id"]).text(),
            model: record["model"].str(),
            provider: values::provider(record["custom_llm_provider"].str()),
            usage: LoggedUsage::Object(usage.build(arena)),
            error: if failed { record.one_of(keys!["error_str", "status"]) } else { Json::Null },
        },
        ..Exchange::default()
    };
    let Some(mut call) = sink.parse(&exchange)? else { return Ok(()) };
    // Before version 1.115, a payload in Anthropic's format lacks a system prompt that is in blocks.
    let mut elements = call.prompt.iter().flatten().map(|item| item.element.traits());
    let first = elements.find(|traits| traits.section != Some(Section::Tools));
    let lacks_system =
        is_payload && is_anthropic_format && !first.is_some_and(|first| first.is_system);
    let unlogged = &mut call.config.unlogged;
    (unlogged.system, unlogged.breakpoints) = (lacks_system, lacks_system);
    unlogged.text =
        prompt_mentions("litellm_truncated") || request["tools"].mentions("litellm_truncated");
    add_labels(record, metadata, &mut call.labels);
    values::add_client_cost(record.one_of(keys!["response_cost", "spend"]), &mut call);
    sink.add_call(call, None);
    Ok(())
}

fn add_labels(record: Json, metadata: Json, labels: &mut Labels) {
    // Label the call with a short hash of the API key, so that reports do not reveal the key.
    let key = metadata["user_api_key_hash"].or(record["api_key"]).str();
    let key = (!key.is_empty()).then(|| format!("{:08x}", hash(key) as u32));
    for (name, value) in [
        ("session", record["session_id"].text()),
        ("user", record["user"].text()),
        ("user", metadata["user_api_key_user_id"].text()),
        ("customer", record["end_user"].text()),
        ("key", metadata["user_api_key_alias"].text()),
        ("key", key.as_deref()),
        ("team", metadata["user_api_key_team_alias"].text()),
        ("team", metadata["user_api_key_team_id"].text()),
        ("team", record["team_id"].text()),
        ("project", metadata["user_api_key_project_alias"].text()),
    ] {
        labels.add(name, value);
    }
}
