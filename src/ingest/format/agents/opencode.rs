//! OpenCode: the output of `opencode export` and of `opencode run --format json`, and the message
//! files of the versions that had no database yet.

use super::client_call::client_call;
use crate::ingest::api::{Convention, Counts, ParsedCall, count};
use crate::ingest::format::entry::Damage;
use crate::ingest::format::own_totals::{TokenTotals, total};
use crate::ingest::format::sink::{LogFormat, Sink};
use crate::ingest::format::values;
use crate::ingest::json::{Json, keys};
use crate::ingest::transcript::{
    Caller, ParentLine, ToolEvent, TranscriptCall, TranscriptEntry, TranscriptEvent,
};
use crate::model::{Agent, AgentEvent, Time, hash, mix};

pub const EXPORT: LogFormat = LogFormat {
    keys: &["info"],
    recognises: |file| file.has("info") && file["messages"][0].has("parts"),
    read: read_export,
};

/// An event of `opencode run`, a stored message or step, or an item of the list that OpenCode's
/// server returns.
pub const MESSAGE: LogFormat = LogFormat {
    keys: &["sessionID", "info"],
    recognises: |record| match record.has("sessionID") {
        true => {
            record.has("part")
                || (record.has("role") && record.has("time"))
                || (record.has("messageID") && record.has("tokens"))
        }
        false => record.has("parts") && record["info"].has("sessionID"),
    },
    read: read_record,
};

fn read_export(file: Json, sink: &mut Sink) -> Result<(), Damage> {
    let info = file["info"];
    sink.add_line(TranscriptEntry::session(info["id"].text(), info["directory"].text()));
    // When OpenCode drops an old tool result from the prompt, it records the time on that result.
    let parts = file["messages"].items().flat_map(|message| message["parts"].items());
    let mut prunes: Vec<_> =
        parts.filter_map(|part| values::time(part.at("state.time.compacted"))).collect();
    prunes.sort_unstable();
    let (mut prunes, mut ours) = (prunes.into_iter().peekable(), TokenTotals::default());
    sink.each(file["messages"].items(), |message, sink| {
        let sent = values::time(message.at("info.time.created"));
        while prunes.next_if(|&pruned| Some(pruned) <= sent).is_some() {
            sink.add_event(AgentEvent::ContextEdited);
        }
        read_message(message["info"], message["parts"], &mut ours, sink)
    });
    let tokens = info["tokens"];
    let prompt =
        total(tokens["input"]) + total(tokens["cache"]["read"]) + total(tokens["cache"]["write"]);
    if prompt > 0 {
        // Older versions count reasoning both in `output` and beside it.
        let output = total(tokens["output"]);
        let output =
            if output == ours.output { output } else { output + total(tokens["reasoning"]) };
        ours.compare(TokenTotals { prompt, output }, "info.tokens", sink);
    }
    Ok(())
}

fn read_record(record: Json, sink: &mut Sink) -> Result<(), Damage> {
    let part = record["part"];
    sink.add_tools(tool_events(part));
    match record["type"].str() {
        // An event of `opencode run`, which does not name the model.
        "step_finish" => {
            if let Some(mut call) = call(part, part["messageID"], "", "")? {
                call.labels.add("session", record["sessionID"].text());
                let time = values::time(record["timestamp"]);
                sink.add_line(TranscriptEntry::next(time, TranscriptEvent::call(call)));
            }
            Ok(())
        }
        _ if record["info"].or(record)["tokens"].has("cache") && !record.has("messageID") => {
            read_message(
                record["info"].or(record),
                record["parts"],
                &mut TokenTotals::default(),
                sink,
            )
        }
        // Another event, a user's message, or a part whose counts are also in its message.
        _ => {
            sink.add_line(TranscriptEntry::next(None, TranscriptEvent::Other));
            Ok(())
        }
    }
}

fn read_message(
    info: Json,
    parts: Json,
    totals: &mut TokenTotals,
    sink: &mut Sink,
) -> Result<(), Damage> {
    // In older versions a message may have many steps, but its own counts cover only the last. So
    // each step is read as a call.
    let is_end = |part: &Json| part["type"].str() == "step-finish";
    let steps = parts.as_slice().split_inclusive(is_end);
    let mut steps: Vec<_> =
        steps.filter_map(|parts| Some((parts.last().copied().filter(is_end)?, parts))).collect();
    if steps.is_empty() {
        steps.push((info, parts.as_slice()));
    }
    let [started, ended]: [Option<Time>; 2] =
        ["created", "completed"].map(|key| values::time(info["time"][key]));
    let is_summary = info["summary"].is_true();
    for (step, parts) in steps {
        let Some(mut call) =
            call(step, info["id"], info["modelID"].str(), info["providerID"].str())?
        else {
            continue;
        };
        sink.add_tools(parts.iter().copied().flat_map(tool_events));
        totals.add(call.answer.usage.as_ref());
        call.time = started;
        call.answer.cut_off = step.one_of(keys!["reason", "finish"]).str() == "length";
        call.labels.add("session", info["sessionID"].text());
        call.labels.add("mode", info.one_of(keys!["agent", "mode"]).text());
        let effort = Some(hash(info["variant"].str()));
        let event = TranscriptEvent::call(TranscriptCall { effort, ..call.into() });
        // The call that writes a summary has a prompt of its own, so it continues no other call.
        let parent = if is_summary { ParentLine::Detached } else { ParentLine::Previous };
        sink.add_line(TranscriptEntry { id: None, parent, time: ended.or(started), event });
    }
    if is_summary && !info["error"].exists() {
        sink.add_event(AgentEvent::Compacted);
    }
    Ok(())
}

/// OpenCode logs a tool call and its result before the usage of the model call that asked for it,
/// hence `Caller::Next`.
fn tool_events(part: Json) -> impl Iterator<Item = ToolEvent> {
    let events = part["callID"].text().map(|id| {
        let result = part["state"].one_of(keys!["output", "error"]);
        [ToolEvent::called(id, part["tool"].str(), Caller::Next), ToolEvent::returned(id, result)]
    });
    events.into_iter().flatten()
}

fn call(
    step: Json,
    message_id: Json,
    model: &str,
    provider: &str,
) -> Result<Option<ParsedCall>, Damage> {
    let tokens = step["tokens"];
    let mut counts = Counts {
        input: count(tokens["input"])?,
        read: count(tokens["cache"]["read"])?,
        write: count(tokens["cache"]["write"])?,
        output: count(tokens["output"])?,
        reasoning: count(tokens["reasoning"])?,
        total: count(tokens["total"])?,
        ..Counts::default()
    };
    // The total shows whether `output` includes the reasoning. The versions that have no total
    // passed on the provider's count, which does include it unless the model is Google's or xAI's.
    let thinks_apart =
        model.contains("gemini") || model.contains("grok") || counts.reasoning > counts.output;
    if counts.total.is_none() && thinks_apart {
        counts.thoughts = counts.reasoning.take();
    }
    let id = mix(
        hash(message_id.str()),
        tokens["input"].fingerprint() ^ tokens["cache"]["read"].fingerprint(),
    );
    let usage = counts.require_input()?.into_usage(Convention::ExcludesCache, model);
    Ok(client_call(Agent::OpenCode, model, provider, id, usage, step["cost"]))
}
