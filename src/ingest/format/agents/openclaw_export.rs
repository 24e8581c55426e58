//! The `events.jsonl` of `openclaw sessions export-trajectory`, which wraps each line of a session.

use super::pi;
use crate::ingest::format::entry::{Damage, Entry, SummingRecord};
use crate::ingest::format::sink::{LogFormat, Sink};
use crate::ingest::format::values;
use crate::ingest::json::Json;
use crate::ingest::transcript::{ToolEvent, TranscriptEntry, TranscriptEvent};
use crate::model::Agent;

pub const FORMAT: LogFormat = LogFormat {
    keys: &["traceSchema"],
    recognises: |event| event["traceSchema"].str() == "openclaw-trajectory",
    read,
};

const ONLY_SUMS: &str = "these OpenClaw events have only sums; use the session's own `.jsonl` file, \
                         or the output of `openclaw sessions export-trajectory`";

fn read(event: Json, sink: &mut Sink) -> Result<(), Damage> {
    if event["source"].str() != "transcript" {
        sink.add(Entry::SummingRecord(SummingRecord {
            of: values::id_hash(event["sessionId"]),
            advice: ONLY_SUMS,
        }));
        return Ok(());
    }
    let line_type = event["type"].str().strip_prefix("session.").unwrap_or("message");
    let time = values::time(event["ts"]);
    let mut entry = pi::event(line_type, event["data"], time, sink)?;
    if let TranscriptEvent::Call(call) = &mut entry {
        call.call.config.agent = Some(Agent::OpenClaw);
        call.call.labels.add("session", event["sessionId"].text());
    }
    // The export holds one branch of the session, in order.
    sink.add_line(TranscriptEntry::next(time, entry));
    sink.add_tools(ToolEvent::in_blocks(event["data"]["message"]["content"]));
    Ok(())
}
