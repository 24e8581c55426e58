//! Gemini CLI's sessions: one document in older versions, and a line per message in newer ones.

use crate::ingest::api::{Convention, Counts, count};
use crate::ingest::format::entry::Damage;
use crate::ingest::format::sink::{LogFormat, Sink};
use crate::ingest::format::values;
use crate::ingest::json::Json;
use crate::ingest::transcript::{
    Caller, ParentLine, ToolEvent, TranscriptEntry, TranscriptEvent, agent_call,
};
use crate::model::{Agent, Api};

pub const FORMAT: LogFormat = LogFormat {
    keys: &["type", "$rewindTo", "projectHash"],
    recognises: |record| {
        let is_message = matches!(record["type"].str(), "gemini" | "user")
            && record.has("id")
            && record.has("content");
        is_message
            || record.has("$rewindTo")
            || (record.has("projectHash") && record.has("sessionId"))
    },
    read,
};

/// The log identifies a project only by a hash of its path. This many digits of the hash are enough
/// for a label.
const PROJECT_HASH_DIGITS: usize = 12;

fn read(record: Json, sink: &mut Sink) -> Result<(), Damage> {
    if let Some(id) = values::id_hash(record["$rewindTo"]) {
        let entry = TranscriptEntry::next(None, TranscriptEvent::Other);
        sink.add_line(TranscriptEntry { parent: ParentLine::SameAs(id), ..entry });
    } else if let Some(project) = record["projectHash"].text() {
        let project = project.get(..PROJECT_HASH_DIGITS).unwrap_or(project);
        sink.add_line(TranscriptEntry::session(record["sessionId"].text(), Some(project)));
        sink.each(record["messages"].items(), read_message);
    } else {
        read_message(record, sink)?;
    }
    Ok(())
}

fn read_message(message: Json, sink: &mut Sink) -> Result<(), Damage> {
    let mut event = TranscriptEvent::Other;
    if message["type"].str() == "gemini" {
        let (tokens, model) = (message["tokens"], message["model"].str());
        let counts = Counts {
            input: count(tokens["input"])?,
            read: count(tokens["cached"])?.or(Some(0)),
            output: count(tokens["output"])?,
            thoughts: count(tokens["thoughts"])?,
            tool_input: count(tokens["tool"])?,
            total: count(tokens["total"])?,
            ..Counts::default()
        };
        let (id, usage) = (
            message["id"].str(),
            counts.require_input()?.into_usage(Convention::IncludesCache, model),
        );
        event = TranscriptEvent::call(agent_call(
            Agent::GeminiCli,
            Api::Gemini,
            model,
            id.into(),
            usage,
        ));
    }
    let entry = TranscriptEntry::next(values::time(message["timestamp"]), event);
    sink.add_line(TranscriptEntry { id: values::id_hash(message["id"]), ..entry });
    sink.add_tools(message["toolCalls"].items().flat_map(|tool| {
        let id = tool["id"].str();
        let called = ToolEvent::called(id, tool["name"].str(), Caller::Latest);
        [called, ToolEvent::returned(id, tool["result"])]
    }));
    // The next request is sent when the last tool has finished.
    if let Some(tool) = message["toolCalls"].items().next_back() {
        let finished = values::time(tool["timestamp"]);
        sink.add_line(TranscriptEntry::next(finished, TranscriptEvent::Other));
    }
    Ok(())
}
