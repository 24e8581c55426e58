//! The trajectories of mini-swe-agent.
//!
//! The agent sends its whole list of messages on every call, so the request for a reply is all the
//! messages before that reply. The agent adds its tool definition and cache breakpoints just before
//! sending, and logs neither.

use super::entry::{Damage, Entry};
use super::rebuild_budget::RebuildBudget;
use super::sink::{LogFormat, Sink};
use super::values;
use crate::ingest::api::{Exchange, LogMetadata, PromptItem};
use crate::ingest::json::{Arena, Json};
use crate::ingest::notice::NoticeKind;
use crate::model::{Agent, Field, Place, Section, Unlogged};

pub const FORMAT: LogFormat = LogFormat {
    keys: &["trajectory_format"],
    recognises: |file| file["trajectory_format"].str().starts_with("mini-swe-agent"),
    read,
};

fn read(file: Json, sink: &mut Sink) -> Result<(), Damage> {
    let model = file.at("info.config.model.model_name").str();
    let (mut history, mut budget) = (Vec::<PromptItem>::new(), RebuildBudget::default());
    let (mut index, mut calls) = (0, 0);
    sink.each(file["messages"].items(), |message, sink| {
        let sent = history.len();
        let place = Place::new(Field::usual(Section::History), Some(index));
        index += 1;
        history.extend(as_sent(message, sink.arena).items().map(|item| {
            let element = sink.parser.elements.read(Section::History, item);
            PromptItem { place, element, skips_first_block: false }
        }));
        // A reply that the agent could not parse is not kept as a message. Its response is on the
        // user message that complains about it.
        let response = if is_response(message) { message } else { message["extra"]["response"] };
        if !response.is_object() {
            return Ok(());
        }
        let metadata = LogMetadata { model, ..LogMetadata::default() };
        let exchange = Exchange { response, metadata, ..Exchange::default() };
        let Some(mut call) = sink.parse(&exchange)? else { return Ok(()) };
        calls += 1;
        call.time = call.time.or_else(|| values::time(message["extra"]["timestamp"]));
        call.prompt = budget.allows(sent, 0, sink).then(|| history[..sent].to_vec());
        call.config.agent = Some(Agent::MiniSwe);
        call.config.unlogged = Unlogged { tools: true, breakpoints: true, ..Unlogged::default() };
        call.labels.add("task", file["instance_id"].text());
        values::add_client_cost(message["extra"]["cost"], &mut call);
        sink.add_call(call, None);
        Ok(())
    });
    match file.at("info.model_stats.api_calls").number().map_or(0, |stated| stated as u64) {
        1.. if calls == 0 => sink.refuse(NO_RESPONSES),
        stated if stated > calls => {
            let message = format!(
                "the file's own count (`api_calls`) is {stated} calls, but it has the responses of \
                 only {calls}; the others are not counted"
            );
            sink.add(Entry::Notice(NoticeKind::MissingCalls, message.into()));
        }
        _ => {}
    }
    Ok(())
}

const NO_RESPONSES: &str = "this mini-swe-agent trajectory has no responses, and so no token \
                            counts; use a newer mini-swe-agent, or run it under `ctxlint record`";

/// With the Responses API, the agent keeps each whole response as a message.
fn is_response(message: Json) -> bool {
    message["object"].str() == "response"
}

/// The items that a message becomes in later requests. The agent's own notes are not sent.
fn as_sent<'j>(message: Json<'j>, arena: Arena<'j>) -> Json<'j> {
    if is_response(message) {
        return message["output"];
    }
    arena.list([arena.object(message.fields().filter(|(key, _)| *key != "extra"))])
}
