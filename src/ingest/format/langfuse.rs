//! Langfuse's observations, on their own or in the download of a trace.

use super::entry::{Correlation, Damage};
use super::operation::Operation;
use super::sink::{LogFormat, Sink};
use super::traced_messages::{self, TracedPrompt};
use super::values;
use crate::ingest::api::{
    Convention, CounterNames, Exchange, LogMetadata, LoggedUsage, is_request, library_counts,
};
use crate::ingest::json::{Json, keys};

pub const FORMAT: LogFormat = LogFormat {
    keys: &["type", "observations"],
    recognises: |record| is_observation(record) || is_observation(record["observations"][0]),
    read,
};

const TYPES: [&str; 10] = [
    "GENERATION",
    "SPAN",
    "EVENT",
    "AGENT",
    "TOOL",
    "CHAIN",
    "RETRIEVER",
    "EVALUATOR",
    "EMBEDDING",
    "GUARDRAIL",
];

fn is_observation(record: Json) -> bool {
    let Some(own) = record["type"].text() else { return false };
    // Home-made loggers may also have a `type` such as `generation`. So a type that is not in upper
    // case counts only if the record has no `request`.
    record.one_of(keys!["startTime", "start_time"]).exists()
        && TYPES.iter().any(|known| {
            own == *known || (own.eq_ignore_ascii_case(known) && !record.has("request"))
        })
}

fn read(record: Json, sink: &mut Sink) -> Result<(), Damage> {
    if !record.has("observations") {
        return read_observation(record, record, sink);
    }
    let trace = record["trace"].or(record);
    sink.each(record["observations"].items(), |it, sink| read_observation(it, trace, sink));
    Ok(())
}

fn read_observation(observation: Json, trace: Json, sink: &mut Sink) -> Result<(), Damage> {
    let arena = sink.arena;
    let field = |keys| arena.unquote_or_keep(observation.one_of(keys));
    let model =
        observation.one_of(keys!["model", "providedModelName", "provided_model_name"]).str();
    let usage = usage(field(keys!["usageDetails", "usage_details", "usage"]), model)?;
    let trace_id = observation.one_of(keys!["traceId", "trace_id"]).text();
    let operation = match Operation::named(observation["type"].str()) {
        // Langfuse's types are fixed, and a `SPAN` or an `EVENT` is no call.
        Operation::Unknown => Operation::Enclosing,
        operation => operation,
    };
    if !operation.admits(&usage, trace_id, sink)
        || (model.is_empty() && matches!(usage, LoggedUsage::Missing))
    {
        return Ok(());
    }
    let (input, output) = (field(keys!["input"]), field(keys!["output"]));
    let failed = observation["level"].str().eq_ignore_ascii_case("error");
    let exchange = Exchange {
        time: values::time(observation.one_of(keys!["startTime", "start_time"])),
        request: if input.has("model") && is_request(input, sink.arena) {
            input
        } else {
            Json::Null
        },
        response: if output.has("id") && output.has("usage") { output } else { Json::Null },
        metadata: LogMetadata {
            id: observation["id"].text(),
            model,
            usage,
            error: if failed {
                observation.one_of(keys!["statusMessage", "level"])
            } else {
                Json::Null
            },
            ..LogMetadata::default()
        },
        ..Exchange::default()
    };
    let prompt = || TracedPrompt {
        tools: input["tools"],
        system: input["system"],
        messages: if input.is_object() { input["messages"] } else { input },
    };
    let reply = [output, output[0]].into_iter().find(|reply| reply.has("role")).unwrap_or_default();
    let Some(mut call) = traced_messages::parse(&exchange, prompt, reply, sink)? else {
        return Ok(());
    };
    call.labels.add("session", trace.one_of(keys!["sessionId", "session_id"]).text());
    call.labels.add("user", trace.one_of(keys!["userId", "user_id"]).text());
    call.labels.add("trace", trace_id);
    call.labels.add("environment", observation["environment"].text());
    let cost = field(keys!["costDetails", "cost_details"])["total"];
    values::add_client_cost(cost.or(field(keys!["calculatedTotalCost", "totalCost"])), &mut call);
    let parent = observation.one_of(keys!["parentObservationId", "parent_observation_id"]);
    let span = values::id_hash(observation["id"]).map(|id| Correlation::Span {
        id,
        parent: values::id_hash(parent).unwrap_or(0),
        end: values::time(observation.one_of(keys!["endTime", "end_time"])),
    });
    sink.add_call(call, span);
    Ok(())
}

/// Langfuse's own counters do not overlap, but some integrations pass on the provider's counters,
/// which do. In that case the total is just input plus output.
fn usage(details: Json, model: &str) -> Result<LoggedUsage<'static>, Damage> {
    let mut counts = library_counts(details, CounterNames::InUsage)?;
    let Some(input) = counts.input else { return Ok(LoggedUsage::Missing) };
    if counts.total == Some(input + counts.output.unwrap_or(0)) {
        return Ok(LoggedUsage::from_counts(counts, Convention::Unstated, model));
    }
    counts.thoughts = counts.reasoning.take();
    counts.input = Some(input + counts.audio_input.unwrap_or(0));
    Ok(LoggedUsage::from_counts(counts, Convention::ExcludesCache, model))
}
