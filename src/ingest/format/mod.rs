//! Log formats. Each reader turns one record into the calls that it holds.
//!
//! To add a format, write a module with a [`sink::LogFormat`] and list it in [`FORMATS`]. A reader
//! looks into the record's [`Json`] and hands what it finds to the [`Sink`]:
//!
//! - If the record holds a request, it fills in an `Exchange` and calls [`Sink::parse`], as
//!   `helicone.rs` does.
//! - If it is a line of an agent's transcript, it calls [`Sink::add_line`], as `agents/pi.rs`
//!   does.
//! - If the format is known but cannot be read, it calls [`Sink::refuse`] with what to use instead.
//!
//! A file that is not JSON first needs a reader in `files/`, which turns it into records.

mod agentlens;
mod agents;
mod batch;
mod bedrock;
mod cassette;
mod claude_tap;
mod entry;
pub mod files;
mod generic;
mod har;
mod helicone;
mod http;
mod index;
mod inspect;
mod langfuse;
mod litellm;
mod mini_swe_agent;
mod nock;
mod operation;
mod otel;
mod own_totals;
mod rebuild_budget;
mod refused;
mod sink;
mod summaries;
mod traced_messages;
mod unread_usage;
mod values;
mod vercel_devtools;
mod wire;

pub use agents::Skimmer;
pub use bedrock::{BodyFile, body_file};
pub use entry::{Correlation, Damage, Entry, SummingRecord};
pub use generic::RECORD_LISTS;
pub use sink::Sink;
pub use unread_usage::{UnreadLayout, UnreadUsage};
pub use values::time_of;

use std::sync::LazyLock;

use crate::ingest::json::{Json, short_text};
use agents::{
    atif, claude_code, claude_result, cline, codex, gemini_cli, openclaw_export, opencode,
    openhands, pi, qwen_code,
};
use index::FormatIndex;

/// The first of these that recognises a record reads it.
static FORMATS: LazyLock<FormatIndex> = LazyLock::new(|| {
    FormatIndex::new(&[
        qwen_code::CHAT,
        qwen_code::STREAM,
        claude_code::FORMAT,
        claude_result::FORMAT,
        codex::FORMAT,
        gemini_cli::FORMAT,
        pi::FORMAT,
        har::FORMAT,
        cassette::FORMAT,
        nock::FORMAT,
        claude_tap::BUNDLE,
        claude_tap::FORMAT,
        litellm::FORMAT,
        bedrock::FORMAT,
        otel::FORMAT,
        langfuse::FORMAT,
        helicone::FORMAT,
        agentlens::FORMAT,
        batch::FORMAT,
        atif::FORMAT,
        cline::UI_MESSAGE,
        cline::SESSION,
        inspect::SAMPLE,
        inspect::LOG,
        mini_swe_agent::FORMAT,
        openclaw_export::FORMAT,
        opencode::EXPORT,
        opencode::MESSAGE,
        openhands::STATE,
        openhands::TASK,
        openhands::EVENT,
        vercel_devtools::FORMAT,
        refused::FORMAT,
        summaries::FORMAT,
    ])
});

/// Adds what a record holds to the sink. That is nothing if the record is about something else.
pub fn read(record: Json, sink: &mut Sink) -> Result<(), Damage> {
    match FORMATS.find(*record.resolved()) {
        Some(format) => (format.read)(record, sink),
        None => generic::read(record, sink),
    }
}

/// Whether `json` starts a document that must be parsed whole, because its records depend on its
/// other fields. These are a claude-tap bundle (for its blobs), a Langfuse trace (for its labels)
/// and an AgentLens session (for its captures).
pub fn is_indivisible(json: &str) -> bool {
    matches!(json.get(1..).and_then(short_text), Some(claude_tap::BUNDLE_KEY | "trace" | "session"))
}
