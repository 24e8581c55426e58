//! `.devtools/generations.json`, which the devtools of Vercel's AI SDK write. Each step is one call.

use rustc_hash::FxHashSet;

use super::entry::Damage;
use super::sink::{LogFormat, Sink};
use super::traced_messages::{self, TracedPrompt};
use super::values;
use crate::ingest::api::{Convention, Counts, Exchange, LogMetadata, LoggedUsage, count};
use crate::ingest::json::Json;

pub const FORMAT: LogFormat = LogFormat {
    keys: &["runs"],
    recognises: |file| file.has("runs") && file["steps"][0].has("run_id"),
    read,
};

fn read(file: Json, sink: &mut Sink) -> Result<(), Damage> {
    // A step has the prompt in the SDK's own form, and may also have the request body. The two
    // forms cannot be compared, so a run with any body uses only bodies. A failed step has no body,
    // and no step has one if the application does not keep them.
    let with_body = file["steps"].items().filter(|step| step["raw_request"].exists());
    let runs_with_bodies: FxHashSet<_> = with_body.map(|step| step["run_id"].str()).collect();
    sink.each(file["steps"].items(), |step, sink| {
        read_step(step, runs_with_bodies.contains(step["run_id"].str()), sink)
    });
    Ok(())
}

fn read_step(step: Json, run_has_bodies: bool, sink: &mut Sink) -> Result<(), Damage> {
    let arena = sink.arena;
    let decoded = |key| arena.unquote(step[key]);
    // Some providers hand over the body as a string, which the devtools then encode a second time.
    let request = arena.parse(step["raw_request"].str()).unwrap_or(decoded("raw_request")?);
    let request = arena.unquote(request)?;
    let (chunks, output) = (decoded("raw_chunks")?, decoded("output")?);
    let response = match step["type"].str() {
        _ if chunks[0].exists() => chunks,
        // Here `raw_response` holds the SDK's own events, not the provider's.
        "stream" => Json::Null,
        _ => decoded("raw_response")?,
    };
    let model = step["model_id"].str();
    let exchange = Exchange {
        time: values::time(step["started_at"]),
        request,
        response,
        metadata: LogMetadata {
            id: output["response"]["id"].text(),
            model,
            provider: values::provider(
                step["provider"].str().split('.').next().unwrap_or_default(),
            ),
            usage: usage(decoded("usage")?, model)?,
            // Ignore the error if there is a response, because a stream that the application
            // cancelled is still billed.
            error: if response.exists() { Json::Null } else { step["error"] },
        },
        ..Exchange::default()
    };
    let prompt = || {
        let input = if run_has_bodies { Json::Null } else { arena.unquote_or_keep(step["input"]) };
        TracedPrompt { tools: input["tools"], messages: input["prompt"], ..TracedPrompt::default() }
    };
    let texts = output["textParts"].items().map(|part| arena.with(part, [("type", "text".into())]));
    let parts = texts.chain(output["toolCalls"].items()).chain(output["content"].items());
    let reply = arena.object([("role", "assistant".into()), ("content", arena.list(parts))]);
    let reply = if output.exists() { reply } else { Json::Null };
    if let Some(call) = traced_messages::parse(&exchange, prompt, reply, sink)? {
        sink.add_call(call, None);
    }
    Ok(())
}

/// The middleware nests its counts. The telemetry integration logs the SDK's usual usage object.
fn usage<'j>(usage: Json<'j>, model: &str) -> Result<LoggedUsage<'j>, Damage> {
    let input = usage["inputTokens"];
    if !input.is_object() {
        return Ok(if usage.exists() { LoggedUsage::Object(usage) } else { LoggedUsage::Missing });
    }
    let counts = Counts {
        input: count(input["total"])?,
        read: count(input["cacheRead"])?,
        write: count(input["cacheWrite"])?,
        write_long: count(usage.at("raw.cache_creation.ephemeral_1h_input_tokens"))?,
        output: count(usage["outputTokens"]["total"])?,
        ..Counts::default()
    };
    Ok(LoggedUsage::from_counts(counts, Convention::IncludesCache, model))
}
