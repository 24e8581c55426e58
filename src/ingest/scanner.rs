//! Finds the records in a chunk of a JSON log, whatever stands between them, and reads each.

use std::mem;
use std::ops::Range;

use bumpalo::Bump;
use memchr::{memchr, memchr_iter, memmem, memrchr};

use super::api::{CallParser, ElementReader, NewElements};
use super::format::{self, Entry, RECORD_LISTS, Sink, Skimmer};
use super::json::{Arena, Json, Malformed, Memo, ParseError};
use super::notice::{INCOMPLETE_LINE, NoticeKind};
use super::packed_calls::PackedCalls;
use super::source::{Chunk, TextStore, starts_record};
use crate::model::Time;

/// The longest prefix, such as a time and a log level, that is expected before a record on its
/// line.
const PREFIX_BYTES: usize = 256;
/// An object that holds a list of records is read whole up to this size, and item by item past it.
const DOCUMENT_BYTES: usize = 1 << 20;

/// What one chunk held.
#[derive(Default)]
pub struct ChunkContents {
    /// What the records held. Each has its line number, counted from 0 at the start of the chunk.
    pub entries: Vec<(usize, Entry)>,
    pub calls: PackedCalls,
    pub elements: NewElements,
    pub lines: usize,
    /// Records and lines of text that had nothing to do with a model call.
    pub skipped: u64,
    /// How many of the chunk's bytes were read.
    pub used: usize,
}

/// Reads the chunks of one file. Several threads use it at once.
#[derive(Clone, Copy)]
pub struct Scanner<'s> {
    pub file: u32,
    pub store: &'s TextStore,
    pub memo: Option<&'s Memo>,
}

/// Whether a chunk is known to end between two records.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ChunkEnd {
    BetweenRecords,
    /// A record that the chunk cuts off is left for the next chunk.
    Anywhere,
}

/// Where to go on after a record that does not parse.
enum Recovery {
    /// The record may be whole once more of the file has been read.
    ReadMore,
    /// The record is a document, and the items of its list at this offset can be read one by one.
    EnterList(usize),
    /// The record is lost, and the next one starts at this offset.
    Skip(Entry, usize),
}

impl Scanner<'_> {
    pub fn scan(&self, chunk: &Chunk, end: ChunkEnd) -> ChunkContents {
        let bytes = &chunk.bytes[..];
        let mut parser = self.parser(chunk.offset);
        let (mut bump, mut skimmer) = (Bump::with_capacity(16 << 10), Skimmer::default());
        let mut text = ValidText { bytes, start: 0, valid: "" };
        let mut lines = LineCounter { bytes, at: 0, lines: 0 };
        let (mut entries, mut at, mut skipped) = (Vec::with_capacity(256), 0, 0);
        let mut calls = PackedCalls::default();
        let used = loop {
            let start = next_object(bytes, at);
            skipped += lines_with_words(&bytes[at..start.unwrap_or(bytes.len())]);
            let Some(start) = start else { break bytes.len() };
            let (rest, known) = (text.from(start), entries.len());
            if let Some((link, tool, len)) = skimmer.skim(rest) {
                let line = lines.skip(start..start + len);
                entries.push((line, Entry::Transcript(link)));
                entries.extend(tool.map(|tool| (line, Entry::Tool(tool))));
                at = start + len;
                continue;
            }
            bump.reset();
            let arena = Arena::new(&bump, self.memo);
            at = match arena.parse_first(rest, Some(start as u32)) {
                Ok(record) => {
                    if !record.may_span_lines {
                        lines.skip(start..start + record.len);
                    }
                    read_record(
                        record.value,
                        &mut Sink::new(arena, &mut parser, &mut entries, start, format::read),
                    );
                    date_by_prefix(&mut entries[known..], &bytes[at..start]);
                    skipped += u64::from(entries.len() == known);
                    start + record.len
                }
                Err(error) => match recover(chunk, end, start, rest, error) {
                    // Keep the bytes just before the record too, since they may be a logger's
                    // prefix or a list's comma.
                    Recovery::ReadMore => break at.max(start.saturating_sub(PREFIX_BYTES)),
                    Recovery::EnterList(list) => list,
                    Recovery::Skip(entry, next) => {
                        entries.push((start, entry));
                        next
                    }
                },
            };
            for (place, entry) in &mut entries[known..] {
                *place = lines.up_to(*place);
                if let Entry::Call(_, correlation) = *entry
                    && let Entry::Call(mut call, _) =
                        mem::replace(entry, Entry::PackedCall(correlation))
                {
                    let packed = calls.pack(&mut call);
                    calls.waiting.push_back(packed);
                    parser.recycle(call);
                }
            }
        };
        ChunkContents {
            entries,
            calls,
            elements: parser.elements.finish(),
            lines: lines.up_to(used),
            skipped,
            used,
        }
    }

    /// Reads one record that did not come from JSON text. All its entries are on line 0.
    pub fn scan_record(&self, record: Json) -> ChunkContents {
        let (bump, mut parser, mut entries) = (Bump::new(), self.parser(None), Vec::new());
        let arena = Arena::new(&bump, self.memo);
        read_record(record, &mut Sink::new(arena, &mut parser, &mut entries, 0, format::read));
        let skipped = u64::from(entries.is_empty());
        ChunkContents {
            entries,
            elements: parser.elements.finish(),
            skipped,
            ..ChunkContents::default()
        }
    }

    /// Whether the chunk opens a list of records. Such a file cannot be cut into chunks at line starts.
    pub fn opens_list(&self, chunk: &Chunk) -> bool {
        let Some(start) = next_object(&chunk.bytes, 0) else { return false };
        let (bump, mut text) =
            (Bump::new(), ValidText { bytes: &chunk.bytes, start: 0, valid: "" });
        let rest = text.from(start);
        chunk.bytes[..start].trim_ascii_end().ends_with(b"[")
            || (Arena::new(&bump, None).parse_first(rest, None))
                .is_err_and(|error| open_record_list(&error, rest).is_some())
    }

    fn parser(&self, chunk_offset: Option<u64>) -> CallParser<'_> {
        let origin = chunk_offset.map(|offset| (self.file, offset));
        CallParser::new(ElementReader::new(
            self.store,
            self.memo.map(|memo| &memo.elements),
            origin,
        ))
    }
}

fn read_record(record: Json, sink: &mut Sink) {
    if let Err(damage) = sink.read_record(record) {
        sink.add(Entry::Damaged(damage));
    }
}

/// `text` is the valid UTF-8 from the record's `start` on.
fn recover(chunk: &Chunk, end: ChunkEnd, start: usize, text: &str, error: ParseError) -> Recovery {
    let rest = &chunk.bytes[start..];
    // `text` ends at the first invalid byte. Up to three bytes after it may be a character that the
    // chunk's end split, but more mean invalid UTF-8.
    let is_bad_text = error.reason == Malformed::Unfinished && rest.len() - text.len() > 3;
    let reason = if is_bad_text { Malformed::NotUtf8 } else { error.reason };
    let is_cut = end == ChunkEnd::Anywhere && reason == Malformed::Unfinished;
    if is_cut && rest.len() < DOCUMENT_BYTES {
        return Recovery::ReadMore;
    }
    let next = next_record(&chunk.bytes, start);
    // A truncated line that other records follow is one damaged record. Do not read the items of
    // its lists as records.
    let is_document = is_cut || next.is_none() || reason != Malformed::Unfinished;
    if is_document
        && !format::is_indivisible(text)
        && let Some(list) = open_record_list(&error, text)
        && next_object(rest, list).is_some()
    {
        return Recovery::EnterList(start + list);
    }
    if is_cut || (end == ChunkEnd::Anywhere && next.is_none()) {
        return Recovery::ReadMore;
    }
    let is_being_written = chunk.is_last && next.is_none() && memchr(b'\n', rest).is_none();
    let entry = match is_being_written {
        true => Entry::Notice(NoticeKind::Incomplete, INCOMPLETE_LINE.into()),
        false => Entry::Damaged(reason.into()),
    };
    Recovery::Skip(entry, next.unwrap_or(chunk.bytes.len()))
}

/// If parsing `text` failed inside a list of records, returns the offset at which that list starts.
fn open_record_list(error: &ParseError, text: &str) -> Option<usize> {
    // A HAR file keeps its `entries` one level down, in `log`.
    let &(key, start) = error.open_fields.iter().find(|(key, _)| *key != "log")?;
    // A list such as `events` that comes after a prompt field is part of one call, not a list of
    // records.
    let follows_prompt = error.first_prompt_field.is_some_and(|prompt| prompt < start);
    (RECORD_LISTS.contains(&key) && text[start..].starts_with('[') && !follows_prompt)
        .then_some(start)
}

/// The part of a chunk that has been checked to be UTF-8. An invalid byte spoils only its own record.
struct ValidText<'a> {
    bytes: &'a [u8],
    start: usize,
    valid: &'a str,
}

impl<'a> ValidText<'a> {
    /// The text from an offset up to the next invalid byte. The offsets must not decrease.
    fn from(&mut self, offset: usize) -> &'a str {
        if offset >= self.start + self.valid.len() {
            let rest = &self.bytes[offset..];
            let prefix = |len: usize| str::from_utf8(&rest[..len]).unwrap_or_default();
            let valid = simdutf8::compat::from_utf8(rest)
                .unwrap_or_else(|error| prefix(error.valid_up_to()));
            (self.start, self.valid) = (offset, valid);
        }
        &self.valid[offset - self.start..]
    }
}

struct LineCounter<'a> {
    bytes: &'a [u8],
    at: usize,
    lines: usize,
}

impl LineCounter<'_> {
    /// The number of line ends before `offset`. The counter never moves back, so a lower offset
    /// than the previous one gives the previous result.
    fn up_to(&mut self, offset: usize) -> usize {
        let end = offset.max(self.at);
        self.lines += match &self.bytes[self.at..end] {
            [] => 0,
            b"\n" => 1,
            bytes => memchr_iter(b'\n', bytes).count(),
        };
        self.at = end;
        self.lines
    }

    /// Steps over a record that is known to be on one line, and returns the line ends before it.
    fn skip(&mut self, record: Range<usize>) -> usize {
        let line = self.up_to(record.start);
        self.at = record.end;
        line
    }
}

/// Counts the whole lines between two records that have more than punctuation on them.
fn lines_with_words(gap: &[u8]) -> u64 {
    if gap.len() < 2 {
        return 0;
    }
    let whole = &gap[..memrchr(b'\n', gap).unwrap_or(0)];
    let has_words = |line: &&[u8]| line.iter().any(u8::is_ascii_alphanumeric);
    whole.split(|&byte| byte == b'\n').filter(has_words).count() as u64
}

/// Gives undated calls the time in the `gap` before their record.
fn date_by_prefix(entries: &mut [(usize, Entry)], gap: &[u8]) {
    for (_, entry) in entries {
        if let Entry::Call(call, _) = entry
            && call.time.is_none()
        {
            call.time = time_in_prefix(gap);
        }
    }
}

/// The time that a logger wrote at the start of the line, as in `2026-12-14 09:00:00,120 INFO`.
fn time_in_prefix(gap: &[u8]) -> Option<Time> {
    let prefix = &gap[memrchr(b'\n', gap).map_or(0, |end| end + 1)..];
    let mut words =
        str::from_utf8(prefix).ok()?.split([' ', '\t', '[', ']']).filter(|word| !word.is_empty());
    let date = words.find(|word| word.as_bytes().get(4) == Some(&b'-') && word.len() >= 10)?;
    match date.len() {
        10 => format::time_of(&format!("{date}T{}", words.next()?.trim_end_matches(':'))),
        _ => format::time_of(date.trim_end_matches(':')),
    }
}

/// The offset of the next `{` that is followed by a quoted key. Other braces are taken to be part
/// of a plain-text message.
fn next_object(bytes: &[u8], from: usize) -> Option<usize> {
    if bytes[from..].starts_with(b"\n{\"") {
        return Some(from + 1);
    }
    let mut braces = memchr_iter(b'{', &bytes[from..]).map(|at| from + at);
    braces.find(|&at| bytes[at + 1..].trim_ascii_start().first().is_none_or(|&next| next == b'"'))
}

/// The offset at which to resume after the damaged record at `start`. It is the next line that
/// starts a record or, in a list, the next item with the same first key.
fn next_record(bytes: &[u8], start: usize) -> Option<usize> {
    let before = bytes[..start].trim_ascii_end();
    let follows_item = |at: usize| {
        let before = bytes[..at].trim_ascii_end().strip_suffix(b",");
        before.is_some_and(|item| item.trim_ascii_end().ends_with(b"}"))
    };
    let next_item = || {
        let opening = &bytes[start..=start + memchr(b':', &bytes[start..])?];
        memmem::find_iter(&bytes[start + 1..], opening)
            .map(|at| start + 1 + at)
            .find(|&at| follows_item(at))
    };
    let item = if before.ends_with(b",") || before.ends_with(b"[") { next_item() } else { None };
    let mut line_starts =
        memchr_iter(b'\n', &bytes[start..item.unwrap_or(bytes.len())]).map(|at| start + at + 1);
    line_starts.find(|&at| bytes.get(at).copied().is_some_and(starts_record)).or(item)
}
