//! Reads `{"request": ..., "response": ...}` records, bare request bodies, and the records of
//! home-made loggers.

mod bodies;
mod fields;

pub use fields::add_labels;

use super::entry::{Correlation, Damage, Entry};
use super::sink::Sink;
use super::unread_usage::{self, UnreadLayout, UnreadUsage};
use super::values;
use crate::ingest::api::{
    Convention, Counts, Exchange, LogMetadata, LoggedUsage, ParsedCall, count,
};
use crate::ingest::json::{Arena, Json, keys};
use crate::ingest::notice::NoticeKind;
use crate::model::{Field, Outcome, Section};
use bodies::{Located, WRAPPERS};

/// The keys under which a document keeps a list of records.
pub const RECORD_LISTS: [&str; 14] = [
    "entries",
    "data",
    "records",
    "requests",
    "observations",
    "spans",
    "events",
    "logEvents",
    "interactions",
    "http_interactions",
    "calls",
    "logs",
    "results",
    "rows",
];

const UNREADABLE_TIME: &str = "the time cannot be read, so the call is undated; write it as 2026-12-14T09:00:12Z or as epoch seconds";

/// Reads a record that no other format recognises. If that gives nothing, the record is searched for
/// token counts, so that usage in an unknown layout is never skipped silently.
pub fn read(record: Json, sink: &mut Sink) -> Result<(), Damage> {
    let (request, known) = (bodies::request(record, sink.arena)?, sink.entries.len());
    if !request.body.exists() {
        read_wrapped(record, sink)?;
        if sink.entries[known..].iter().any(|(_, entry)| !matches!(entry, Entry::UnreadUsage(_))) {
            return Ok(());
        }
    }
    let unread_inside = sink.entries.split_off(known);
    read_call(record, request, sink)?;
    if sink.entries.len() == known {
        match unread_usage::find(record, sink.arena) {
            Some(unread) if unread_inside.is_empty() => sink.add(Entry::UnreadUsage(unread)),
            _ => sink.entries.extend(unread_inside),
        }
    }
    Ok(())
}

fn read_call(record: Json, request: Located, sink: &mut Sink) -> Result<(), Damage> {
    let has_request = request.body.exists();
    let response = match bodies::response(record, sink.arena) {
        // Without a request, nothing says that the broken body came from a model.
        Err(_) if !has_request => return Ok(()),
        response => response?,
    };
    let usage = fields::usage(record);
    let has_counts = !matches!(usage, LoggedUsage::Missing);
    let failure = bodies::failure(record, has_request || has_counts, response.body);
    // A call with output tokens was answered and billed. Its error came later, in the application.
    let has_output = || unread_usage::output_in_item(record, sink.arena).is_some_and(|it| it > 0);
    let error = if failure.exists() && !has_output() { failure } else { Json::Null };
    if !has_request && !has_counts && !response.body.or(error).exists() {
        return Ok(());
    }
    let near_request = |keys| request.holder.one_of(keys).or(record.one_of(keys));
    let exchange = Exchange {
        time: fields::time(request.holder).or_else(|| fields::time(record)),
        url: near_request(keys!["url", "uri", "endpoint", "path"]).str(),
        headers: near_request(keys!["headers", "request_headers"]),
        // Pass on a `request` field even if it did not look like a request. One for Ollama's
        // `/api/generate` is recognised only later, by its URL or its response.
        request: request.body.or(record["request"]),
        status: fields::status(response.holder).or_else(|| fields::status(record)),
        response: response.body,
        metadata: LogMetadata {
            model: fields::model(record),
            usage,
            error,
            ..LogMetadata::default()
        },
    };
    let Some(mut call) = sink.parse(&exchange)? else { return Ok(()) };
    if !record.has("request")
        && let Some(unread) = many_calls(record, &call, response, sink.arena)
    {
        sink.add(Entry::UnreadUsage(unread));
        return Ok(());
    }
    if call.prompt.is_some()
        && call.answer.usage.is_none()
        && let Some(unread) = unread_usage::find_in_response(response.body, sink.arena)
    {
        sink.add(Entry::UnreadUsage(unread));
    }
    add_labels(record, &mut call.labels);
    // A plain `cost` may be in cents, or in any currency.
    values::add_client_cost(record.one_of(keys!["cost_usd", "costUsd", "costUSD"]), &mut call);
    replace_with_simulated_usage(record["simulated_usage"], &mut call)?;
    if call.time.is_none() && has_request && fields::has_time(record) {
        sink.add(Entry::Notice(NoticeKind::Undated, UNREADABLE_TIME.into()));
    }
    let answer = &call.answer;
    let is_answer =
        answer.usage.is_some() || !call.reply.blocks.is_empty() || answer.outcome.is_failure();
    let correlation = match (call.prompt.is_some(), answer.outcome) {
        (true, Outcome::Unanswered) => Some(Correlation::Request(fields::id(record))),
        (true, _) => None,
        (false, _) if is_answer => Some(Correlation::Response(fields::id(record))),
        (false, _) => return Ok(()),
    };
    sink.add_call(call, correlation);
    Ok(())
}

/// Recognises a record that looks like one call but covers many: a row of a usage report, or a
/// transcript whose `messages` look like a request's. Such a record is reported and not read.
fn many_calls(
    record: Json,
    call: &ParsedCall,
    response: Located,
    arena: Arena,
) -> Option<UnreadUsage> {
    let own_output = call.answer.usage.as_ref().map(|usage| u64::from(usage.tokens.output));
    if call.prompt.is_none() && unread_usage::sums_requests(record) {
        return Some(UnreadUsage { layout: UnreadLayout::Sums, output_tokens: own_output? });
    }
    // A record with a reply of its own is a call, even if its history carries earlier usage.
    if !call.reply.blocks.is_empty() || response.body.is_text() || response.body.is_list() {
        return None;
    }
    let may_hold_steps = |key: &str| {
        key != "iterations" && Field::named(key).is_none_or(|it| it.section() == Section::History)
    };
    record.fields().filter(|(key, _)| may_hold_steps(key)).find_map(|(_, list)| {
        // Check only the last few messages first. Looking inside all of them would parse the
        // repeated ones that the parser skipped.
        list.items().rev().take(4).find_map(|item| unread_usage::output_in_item(item, arena))?;
        let outputs: Vec<_> = unread_usage::outputs_in(list, arena).collect();
        let output_tokens = outputs.iter().sum();
        let is_transcript = match own_output {
            None => true,
            Some(_) if outputs.len() < 2 => false,
            Some(own) => own == output_tokens || call.prompt.is_none(),
        };
        is_transcript.then_some(UnreadUsage { layout: UnreadLayout::Transcript, output_tokens })
    })
}

/// `ctxlint record --replay` serves a recorded response as it was, and logs beside it the usage that
/// the new request would have had.
fn replace_with_simulated_usage(simulated: Json, call: &mut ParsedCall) -> Result<(), Damage> {
    if simulated.is_object() {
        let counts = Counts {
            input: count(simulated["uncached_tokens"])?,
            read: count(simulated["read_tokens"])?,
            write: count(simulated["write_tokens"])?,
            write_long: count(simulated["long_write_tokens"])?,
            output: count(simulated["output_tokens"])?,
            ..Counts::default()
        };
        let Some(mut usage) = counts.into_usage(Convention::ExcludesCache, "") else {
            return Ok(());
        };
        if let Some(recorded) = call.answer.usage.take() {
            (usage.server_work, usage.extra) = (recorded.server_work, recorded.extra);
        }
        if let Some(extra) = &mut usage.extra {
            (extra.charge, extra.verdict) = (None, None);
            extra.uncounted.retain(|uncounted| !uncounted.is_tokens());
        }
        usage.simulated = true;
        call.answer.usage = Some(usage);
    }
    Ok(())
}

/// Reads the records inside a document's list, a logging library's envelope, or a string.
fn read_wrapped(record: Json, sink: &mut Sink) -> Result<(), Damage> {
    let known = sink.entries.len();
    let read = record.fields().try_for_each(|(key, value)| match value {
        Json::List(_) if RECORD_LISTS.contains(&key) && !bodies::is_stream(value) => {
            sink.each(value.items(), |item, sink| sink.read_record(item));
            Ok(())
        }
        _ if WRAPPERS.contains(&key) => unwrap(value, sink),
        _ => Ok(()),
    });
    // The document may have more calls in a list under an unknown key. Report any token counts
    // there.
    if sink.entries.len() > known {
        for (_, list) in
            record.fields().filter(|(key, it)| it.is_list() && !RECORD_LISTS.contains(key))
        {
            let unread = list.items().filter_map(|item| unread_usage::find(item, sink.arena));
            Vec::from_iter(unread).into_iter().for_each(|it| sink.add(Entry::UnreadUsage(it)));
        }
    }
    // The records inside take their time and labels from the outer record if they lack their own.
    // The outer record's id replaces theirs.
    for (_, entry) in &mut sink.entries[known..] {
        if let Entry::Call(call, correlation) = entry {
            call.time = call.time.or_else(|| fields::time(record));
            add_labels(record, &mut call.labels);
            if let Some(Correlation::Request(id) | Correlation::Response(id)) = correlation {
                *id = fields::id(record).or(*id);
            }
        }
    }
    read
}

fn unwrap(value: Json, sink: &mut Sink) -> Result<(), Damage> {
    let value = if value.is_text() { sink.arena.unquote(value).unwrap_or(value) } else { value };
    if value.is_object() {
        return sink.read_record(value);
    }
    // A log message may have any words before its JSON.
    let text = if bodies::is_stream(value) { "" } else { value.str() };
    let Some(start) = text.find("{\"") else { return Ok(()) };
    match sink.arena.parse_first(&text[start..], None) {
        Ok(inner) => sink.read_record(inner.value),
        // A log shipper has cut a model call short.
        Err(error) if error.first_prompt_field.is_some() && text.contains("\"model\"") => {
            Err(error.reason.into())
        }
        Err(_) => Ok(()),
    }
}
