//! The interface of a log format, and the `Sink` to which its reader adds what it finds.

use super::entry::{Correlation, Damage, Entry};
use crate::ingest::api::{CallParser, Exchange, Parsed, ParsedCall};
use crate::ingest::json::{Arena, Json};
use crate::ingest::notice::NoticeKind;
use crate::ingest::transcript::{ToolEvent, TranscriptEntry, TranscriptEvent};
use crate::model::{AgentEvent, Uncounted};

pub type ReadRecord = fn(Json, &mut Sink) -> Result<(), Damage>;

pub struct LogFormat {
    /// Each record of this format has at least one of these keys, so `recognises` is not asked about
    /// other records. If the list is empty, it is asked about all.
    pub keys: &'static [&'static str],
    pub recognises: fn(Json) -> bool,
    pub read: ReadRecord,
}

/// Receives what the readers find in one record.
pub struct Sink<'a, 'r> {
    /// For parsing JSON that the record holds in strings, and for building values.
    pub arena: Arena<'a>,
    pub parser: &'a mut CallParser<'r>,
    /// The entries so far, each with the offset of its record in the chunk.
    pub entries: &'a mut Vec<(usize, Entry)>,
    /// The offset of the record that is being read.
    offset: usize,
    /// How many other records enclose the current one.
    depth: u32,
    read_any: ReadRecord,
}

/// No logger wraps a record in more layers than this.
const DEEPEST: u32 = 4;

const CACHE_NOT_CREATED: &str = "a request to create a named Gemini cache failed, so later calls cannot \
    read that cache; fix what its response names, or stop sending the request";

impl<'a, 'r> Sink<'a, 'r> {
    /// `read_any` reads a record of any format.
    pub fn new(
        arena: Arena<'a>,
        parser: &'a mut CallParser<'r>,
        entries: &'a mut Vec<(usize, Entry)>,
        offset: usize,
        read_any: ReadRecord,
    ) -> Self {
        Self { arena, parser, entries, offset, depth: 0, read_any }
    }

    /// Reads a record of any format, such as one that lies inside the current one.
    pub fn read_record(&mut self, record: Json) -> Result<(), Damage> {
        if self.depth > DEEPEST {
            return Ok(());
        }
        self.depth += 1;
        let read = (self.read_any)(record, self);
        self.depth -= 1;
        read
    }

    /// Reads the items of a list, each at its own line. A damaged item does not stop the rest.
    pub fn each<'j>(
        &mut self,
        items: impl IntoIterator<Item = Json<'j>>,
        mut read: impl FnMut(Json<'j>, &mut Self) -> Result<(), Damage>,
    ) {
        for item in items {
            self.offset = item.offset().map_or(self.offset, |offset| offset as usize);
            if let Err(damage) = read(item, self) {
                self.add(Entry::Damaged(damage));
            }
        }
    }

    /// The call in an exchange, or `None` if it is not a generation call. The reader can then add
    /// labels to it, and passes it to [`Self::add_call`].
    pub fn parse(&mut self, exchange: &Exchange) -> Result<Option<Box<ParsedCall>>, Damage> {
        match self.parser.parse(exchange, self.arena)? {
            Parsed::Call(call) => return Ok(Some(call)),
            Parsed::NoGeneration(Some(charge)) if exchange.status < Some(400) => {
                self.add(Entry::Uncounted(charge))
            }
            Parsed::NoGeneration(Some(Uncounted::CacheStorage)) => {
                self.add(Entry::Notice(NoticeKind::CacheNotCreated, CACHE_NOT_CREATED.into()))
            }
            Parsed::NoGeneration(_) => {}
        }
        Ok(None)
    }

    pub fn add(&mut self, entry: Entry) {
        self.entries.push((self.offset, entry));
    }

    pub fn add_line(&mut self, line: TranscriptEntry) {
        self.add(Entry::Transcript(line));
    }

    /// Adds a transcript line on which the agent did something to its context.
    pub fn add_event(&mut self, event: AgentEvent) {
        self.add_line(TranscriptEntry::next(None, TranscriptEvent::Agent(event)));
    }

    /// Adds a transcript's tool calls and results. Call this after adding the line that they are
    /// on.
    pub fn add_tools(&mut self, events: impl IntoIterator<Item = ToolEvent>) {
        events.into_iter().for_each(|event| self.add(Entry::Tool(event)));
    }

    /// Fails the run for this file. `advice` says what the file is, and what to use instead.
    pub fn refuse(&mut self, advice: &'static str) {
        self.add(Entry::Notice(NoticeKind::Unsupported, advice.into()));
    }

    pub fn add_call(&mut self, call: Box<ParsedCall>, correlation: Option<Correlation>) {
        self.add(Entry::Call(call, correlation));
    }
}
