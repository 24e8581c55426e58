//! The logs of Inspect, the evaluation framework: a sample from an `.eval` archive, or a JSON log.
//!
//! Each model event of a sample is one call. By default Inspect keeps the request body of only the
//! first five calls, but it always keeps the messages in a form of its own. The two forms cannot be
//! compared with each other, so bodies are used only if all of a model's calls have one.

mod stored;

use rustc_hash::FxHashSet;

use super::entry::Damage;
use super::own_totals::{TokenTotals, total};
use super::sink::{LogFormat, Sink};
use super::traced_messages::{self, TracedPrompt};
use super::values;
use crate::ingest::api::{
    Convention, Counts, Exchange, LogMetadata, LoggedUsage, ParsedCall, count,
};
use crate::ingest::json::{Arena, Json};

use stored::StoredText;

pub const SAMPLE: LogFormat = LogFormat {
    keys: &["epoch"],
    recognises: |sample| sample.has("epoch") && sample.has("model_usage"),
    read: read_sample,
};

pub const LOG: LogFormat = LogFormat {
    keys: &["eval"],
    recognises: |log| log.has("eval") && log.has("plan"),
    read: read_log,
};

const NO_SAMPLES: &str = "this Inspect log has totals but no samples; use the `.eval` file of a run \
                          without `--no-log-samples`";

fn read_log(log: Json, sink: &mut Sink) -> Result<(), Damage> {
    if !log["samples"][0].exists() {
        sink.refuse(NO_SAMPLES);
    }
    sink.each(log["samples"].items(), read_sample);
    Ok(())
}

fn read_sample(sample: Json, sink: &mut Sink) -> Result<(), Damage> {
    // The oldest logs keep the events and their attachments under `transcript`.
    let mut events = Vec::new();
    add_model_events(sample.any(&["events", "transcript.events"]), &mut events);
    // The sample's totals leave out the attempts that failed and were started again.
    let in_totals = events.len();
    sample["error_retries"]
        .items()
        .for_each(|retry| add_model_events(retry["events"], &mut events));

    let without_body = events.iter().filter(|event| !event["call"]["request"].exists());
    let rebuilt_models: FxHashSet<_> = without_body.map(|event| event["model"].str()).collect();
    let mut stored = StoredText::new(sample, sink.arena);
    let (mut ours, mut number) = (TokenTotals::default(), 0);
    sink.each(events, |event, sink| {
        number += 1;
        let is_rebuilt = rebuilt_models.contains(event["model"].str());
        let Some(mut call) = read_event(event, is_rebuilt, &mut stored, sink)? else {
            return Ok(());
        };
        if number <= in_totals {
            ours.add(call.answer.usage.as_ref());
        }
        call.labels.add("session", sample["uuid"].text());
        call.labels.add("task", Some(sample["id"].to_string().trim_matches('"')));
        call.labels.add("role", event["role"].text());
        sink.add_call(call, None);
        Ok(())
    });

    let mut stated = TokenTotals::default();
    for (_, usage) in sample["model_usage"].fields() {
        let (all, output) = (total(usage["total_tokens"]), total(usage["output_tokens"]));
        stated.prompt += all;
        stated.output += output;
    }
    // Only `total_tokens` means the same for every provider and version, so only it is compared.
    if stated.prompt > 0 && stated.prompt != ours.prompt + ours.output {
        stated.prompt = stated.prompt.saturating_sub(stated.output);
        ours.compare(stated, "model_usage", sink);
    }
    Ok(())
}

/// Older logs nest the events of a tool or a subtask inside its own event.
fn add_model_events<'j>(events: Json<'j>, found: &mut Vec<Json<'j>>) {
    for event in events.items() {
        // Inspect answered from its own store of replies, so nothing was sent or billed.
        if event["event"].str() == "model" && event["cache"].str() != "read" {
            found.push(event);
        }
        add_model_events(event["events"], found);
    }
}

fn read_event<'j, 'a: 'j>(
    event: Json<'j>,
    is_rebuilt: bool,
    stored: &mut StoredText<'j>,
    sink: &mut Sink<'a, '_>,
) -> Result<Option<Box<ParsedCall>>, Damage> {
    let (arena, output) = (sink.arena, event["output"]);
    // The name is `provider/model`, or `provider/service/model` as in `anthropic/bedrock/...`.
    let (provider, name) = event["model"].str().split_once('/').unwrap_or_default();
    let service = name.split_once('/').map(|(service, _)| service);
    let service = service.filter(|service| matches!(*service, "bedrock" | "vertex" | "azure"));
    let model = output["model"].text().filter(|model| !model.is_empty()).unwrap_or(name);
    let exchange = Exchange {
        time: values::time(event["timestamp"]),
        request: if is_rebuilt { Json::Null } else { stored.request(event["call"], sink) },
        response: stored.resolve(event["call"]["response"]).value,
        metadata: LogMetadata {
            id: output["response_id"].text(),
            model,
            provider: values::provider(service.unwrap_or(provider))
                .filter(|_| provider != "openai-api"),
            usage: usage(output["usage"], model)?,
            error: event["error"],
        },
        ..Exchange::default()
    };
    let messages = if is_rebuilt { stored.messages(event, sink) } else { Json::Null };
    let prompt = || TracedPrompt {
        tools: stored.resolve(event["tools"]).value,
        messages: arena.list(messages.items().map(|item| message(item, arena))),
        ..TracedPrompt::default()
    };
    let Some(mut call) = traced_messages::parse(&exchange, prompt, Json::Null, sink)? else {
        return Ok(None);
    };
    let reply = stored.resolve(output["choices"][0]["message"]).value;
    if is_rebuilt && reply.exists() && !call.answer.outcome.is_failure() {
        traced_messages::set_reply(message(reply, arena), &mut call, sink);
        // Inspect logs the list of tools even when it is empty.
        call.config.unlogged.tools = false;
        call.config.unlogged.system = false;
    }

    values::add_client_cost(output["usage"]["total_cost"], &mut call);
    Ok(Some(call))
}

/// `input_tokens` excludes the cache, except for some providers in older logs. The total shows
/// which case applies.
fn usage<'j>(usage: Json, model: &str) -> Result<LoggedUsage<'j>, Damage> {
    let counts = Counts {
        input: count(usage["input_tokens"])?,
        read: count(usage["input_tokens_cache_read"])?,
        write: count(usage["input_tokens_cache_write"])?,
        output: count(usage["output_tokens"])?,
        reasoning: count(usage["reasoning_tokens"])?,
        total: count(usage["total_tokens"])?,
        ..Counts::default()
    };
    Ok(LoggedUsage::from_counts(counts, Convention::Unstated, model))
}

/// Inspect's messages are close to OpenAI's, but a tool call has its name under `function`.
fn message<'j>(message: Json<'j>, arena: Arena<'j>) -> Json<'j> {
    let calls = message["tool_calls"].items().map(|call| {
        arena.object([
            ("id", call["id"]),
            ("name", call["function"]),
            ("arguments", call["arguments"]),
        ])
    });
    let content = message["error"]["message"].or(message["content"]);
    arena.with(message, [("tool_calls", arena.list(calls)), ("content", content)])
}
