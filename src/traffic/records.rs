//! Finds the records in a chunk, whatever stands between them.

use crate::decode::Decoder;
use crate::formats::{self, Damage};
use crate::input::{Chunk, starts_record};
use crate::model::Draft;

pub enum Entry {
    Call(Box<Draft>),
    Damaged(Damage),
    /// A broken last line with no line end: the log is still being written.
    Torn,
}

#[derive(Default)]
pub struct Batch {
    /// Each with its line, counted from 0 at the start of the chunk.
    pub entries: Vec<(u32, Entry)>,
    pub lines: u32,
    pub passed_over: u64,
}

pub fn read(chunk: &Chunk, file: u32, decoder: &Decoder) -> Batch {
    let (bytes, mut batch) = (&chunk.bytes[..], Batch::default());
    let line_ends = |bytes: &[u8]| memchr::memchr_iter(b'\n', bytes).count() as u32;
    let (mut counted, mut at) = (0, 0);
    while let Some(start) = next_object(bytes, at) {
        batch.lines += line_ends(&bytes[counted..start]);
        counted = start;
        let origin = chunk.offset.map(|offset| (file, offset + start as u64));
        match decoder.record(&bytes[start..], origin) {
            Ok((record, len)) => {
                at = start + len;
                match formats::read(&record, decoder) {
                    Ok(calls) if calls.is_empty() => batch.passed_over += 1,
                    Ok(calls) => batch.entries.extend(
                        calls.into_iter().map(|call| (batch.lines, Entry::Call(call.into()))),
                    ),
                    Err(damage) => batch.entries.push((batch.lines, Entry::Damaged(damage))),
                }
            }
            Err(malformed) => {
                let torn = chunk.is_last && line_ends(&bytes[start..]) == 0;
                batch.entries.push((
                    batch.lines,
                    if torn { Entry::Torn } else { Entry::Damaged(malformed.into()) },
                ));
                at = next_record(bytes, start);
            }
        }
    }
    batch.lines += line_ends(&bytes[counted..]);
    batch
}

/// A brace before a quoted key, which leaves out the braces of a logger's own words.
fn next_object(bytes: &[u8], from: usize) -> Option<usize> {
    let mut braces = memchr::memchr_iter(b'{', &bytes[from..]).map(|at| from + at);
    braces.find(|&at| bytes[at + 1..].trim_ascii_start().first().is_none_or(|&next| next == b'"'))
}

fn next_record(bytes: &[u8], from: usize) -> usize {
    let mut line_starts = memchr::memchr_iter(b'\n', &bytes[from..]).map(|at| from + at + 1);
    line_starts
        .find(|&at| bytes.get(at).is_some_and(|&first| starts_record(first)))
        .unwrap_or(bytes.len())
}
