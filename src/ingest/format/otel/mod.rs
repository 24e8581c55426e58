//! OpenTelemetry spans with GenAI or OpenInference attributes: OTLP, Jaeger, the console exporter.

mod attributes;

use super::entry::{Correlation, Damage};
use super::operation::Operation;
use super::sink::{LogFormat, Sink};
use super::traced_messages::{self, TracedPrompt};
use super::values;
use crate::ingest::api::{
    Convention, CounterNames, Exchange, LogMetadata, LoggedUsage, is_request, library_counts,
};
use crate::ingest::json::{Arena, Json, Keys, keys};
use crate::model::{Provider, Time};

pub const FORMAT: LogFormat = LogFormat {
    keys: &["attributes", "tags", "resourceSpans", "resource_spans", "batches"],
    recognises: |record| {
        let is_span =
            record.one_of(keys!["attributes", "tags"]).exists() && record.any(&SPAN_IDS).exists();
        (is_span && !record.has("request") && !record.has("response"))
            || record.one_of(EXPORTS).exists()
    },
    read,
};

const EXPORTS: &Keys = keys!["resourceSpans", "resource_spans", "batches"];
const SPAN_IDS: [&str; 4] = ["spanId", "spanID", "span_id", "context.span_id"];

fn read(record: Json, sink: &mut Sink) -> Result<(), Damage> {
    let exports = record.one_of(EXPORTS);
    if !exports.exists() {
        return read_span(record, record["resource"], sink);
    }
    for export in exports.items() {
        let scopes =
            export.one_of(keys!["scopeSpans", "scope_spans", "instrumentationLibrarySpans"]);
        let spans = scopes.items().flat_map(|scope| scope["spans"].items());
        sink.each(spans, |span, sink| read_span(span, export["resource"], sink));
    }
    Ok(())
}

fn read_span(span: Json, resource: Json, sink: &mut Sink) -> Result<(), Damage> {
    let arena = sink.arena;
    let attributes = attributes::of(span, arena);
    let text = |keys| attributes.one_of(keys).text();
    let operation =
        text(keys!["gen_ai.operation.name", "openinference.span.kind", "llm.request.type"]);
    let answered_by = text(keys!["gen_ai.response.model", "llm.model_name"]);
    let model = text(keys!["gen_ai.request.model"]).or(answered_by).unwrap_or_default();
    let trace = values::id(span.any(&["traceId", "traceID", "trace_id", "context.trace_id"]));
    let usage = usage(attributes, model, arena)?;
    let operation = match Operation::named(operation.unwrap_or_default()) {
        Operation::Generation | Operation::Unknown if model.is_empty() => Operation::Enclosing,
        operation => operation,
    };
    if !operation.admits(&usage, trace, sink) {
        return Ok(());
    }
    // An exporter may truncate a long value. It then does not parse, and is treated as missing.
    let body = |key| arena.unquote(attributes[key]).unwrap_or_default();
    let (request, response) = (body("input.value"), body("output.value"));
    let status = span.any(&["status.code", "status.status_code"]);
    let failed = status.number() == Some(2.0)
        || status.str().ends_with("ERROR")
        || attributes["error"].is_true();
    let start = keys!["startTimeUnixNano", "start_time_unix_nano", "startTime", "start_time"];
    // An agent framework puts its own name here, such as `gcp.vertex.agent`.
    let provider = text(keys!["gen_ai.provider.name", "llm.provider", "gen_ai.system"])
        .filter(|name| !name.ends_with(".agent"));
    let id = span.any(&SPAN_IDS);
    let exchange = Exchange {
        time: values::time(span.one_of(start)),
        request: if request.has("model") && is_request(request, arena) {
            request
        } else {
            Json::Null
        },
        response: if response.has("id") && response.has("usage") { response } else { Json::Null },
        metadata: LogMetadata {
            id: text(keys!["gen_ai.response.id"]).or(id.text()),
            model,
            provider: provider.and_then(values::provider),
            usage,
            error: if failed { span["status"].or(Json::True) } else { Json::Null },
        },
        ..Exchange::default()
    };
    let replies = ["gen_ai.output.messages", "gen_ai.completion", "llm.output_messages"];
    let reply = arena.unquote_or_keep(attributes::list(attributes, &replies, arena))[0];
    let prompt = || prompt(span, attributes, arena);
    let Some(mut call) = traced_messages::parse(&exchange, prompt, reply, sink)? else {
        return Ok(());
    };
    if call.prompt.is_none()
        && call.answer.usage.is_none()
        && !failed
        && operation == Operation::Unknown
    {
        return Ok(());
    }
    // Use the model in the response, except on Bedrock. There, only the requested model id shows
    // which region's price applies.
    if let Some(model) = answered_by
        && call.config.billing.provider != Provider::Bedrock
    {
        model.clone_into(&mut call.config.model);
    }
    call.labels.add("session", text(keys!["gen_ai.conversation.id", "session.id"]));
    call.labels.add("user", text(keys!["user.id", "enduser.id"]));
    call.labels.add("agent", text(keys!["gen_ai.agent.name"]));
    call.labels.add("trace", trace);
    call.labels.add("service", attributes::of(resource, arena)["service.name"].text());
    sink.add_call(call, values::id_hash(id).map(|id| correlation(id, span)));
    Ok(())
}

fn correlation(id: u64, span: Json) -> Correlation {
    let parent = values::id_hash(span.any(&[
        "parentSpanId",
        "parent_span_id",
        "parent_id",
        "parent.span_id",
    ]))
    .or_else(|| values::id_hash(span["references"][0]["spanID"]));
    let jaeger_end = || Time::from_epoch(span["startTime"].number()? + span["duration"].number()?);
    let end = values::time(span.one_of(keys!["endTimeUnixNano", "end_time_unix_nano", "end_time"]));
    Correlation::Span { id, parent: parent.unwrap_or(0), end: end.or_else(jaeger_end) }
}

fn prompt<'j>(span: Json, attributes: Json<'j>, arena: Arena<'j>) -> TracedPrompt<'j> {
    // An exporter drops attributes when a span has too many. Ignore such a prompt, because its
    // missing messages would look like an edited history.
    if span["droppedAttributesCount"].number() > Some(0.0) {
        return TracedPrompt::default();
    }
    let list = |keys| attributes::list(attributes, keys, arena);
    TracedPrompt {
        tools: list(&["gen_ai.tool.definitions", "llm.request.functions", "llm.tools"]),
        system: list(&["gen_ai.system_instructions"]),
        messages: list(&["gen_ai.input.messages", "gen_ai.prompt", "llm.input_messages"]),
    }
}

/// The conventions have renamed these counters several times, so they are understood by their words.
fn usage(attributes: Json, model: &str, arena: Arena) -> Result<LoggedUsage<'static>, Damage> {
    let prefixes = ["gen_ai.usage", "llm.token_count", "llm.usage"];
    let mut counters = Vec::from_iter(
        prefixes.into_iter().flat_map(|prefix| attributes::under(attributes, prefix)),
    );
    // Pydantic AI repeats the provider's own input count under `details`. The standard one wins.
    counters.sort_by_key(|(name, _)| name.starts_with("details."));
    let counts = library_counts(arena.object(counters), CounterNames::InUsage)?;
    Ok(LoggedUsage::from_counts(counts, Convention::Unstated, model))
}
