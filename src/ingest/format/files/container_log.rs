//! A container's output as Docker or Kubernetes store it. Both cut a long line into pieces of 16 KiB.

use std::io::{self, BufRead};

use bumpalo::Bump;
use memchr::memmem;

use super::record_reader::Records;
use crate::ingest::format::entry::{Damage, Entry};
use crate::ingest::json::{Arena, Malformed};
use crate::ingest::notice::{INCOMPLETE_LINE, NoticeKind};

/// When Docker splits a line, every piece but the last has at least this many bytes and no line
/// end.
const FULL_PIECE_BYTES: usize = 16_000;

/// One stored line.
struct Piece<'a> {
    time: &'a str,
    is_stderr: bool,
    text: &'a str,
    is_last: bool,
}

pub fn recognises(start: &[u8]) -> bool {
    match start.starts_with(b"{\"log\":") {
        true => memmem::find(start, b"\"stream\":").is_some(),
        false => kubernetes(&String::from_utf8_lossy(&start[..start.len().min(64)])).is_some(),
    }
}

/// `2026-12-14T09:00:12.123456789Z stdout P {"request":`, where `F` in place of `P` ends the line.
fn kubernetes(line: &str) -> Option<Piece<'_>> {
    let mut words = line.splitn(4, ' ');
    let (time, stream @ ("stdout" | "stderr"), tag @ ("P" | "F")) =
        (words.next()?, words.next()?, words.next()?)
    else {
        return None;
    };
    Some(Piece {
        time,
        is_stderr: stream == "stderr",
        text: words.next().unwrap_or(""),
        is_last: tag == "F",
    })
}

/// `{"log": "{\"request\":", "stream": "stdout", "time": "2026-12-14T09:00:12Z"}`
fn docker<'a>(line: &'a str, arena: Arena<'a>) -> Result<Piece<'a>, Malformed> {
    let record = arena.parse_first(line, None).map_err(|error| error.reason)?.value;
    let text = record["log"].str();
    let is_last = text.ends_with('\n') || text.len() < FULL_PIECE_BYTES;
    Ok(Piece {
        time: record["time"].str(),
        is_stderr: record["stream"].str() == "stderr",
        text,
        is_last,
    })
}

pub fn read(text: &mut dyn BufRead, records: &mut Records) -> io::Result<()> {
    // The unfinished line of stdout and of stderr: the line number of its first piece, and its text
    // so far.
    let mut open: [Option<(usize, String)>; 2] = [None, None];
    let (mut bytes, mut bump) = (Vec::new(), Bump::new());
    for number in 1.. {
        bytes.clear();
        bump.reset();
        if text.read_until(b'\n', &mut bytes)? == 0 {
            break;
        }
        let (line, arena) = (String::from_utf8_lossy(&bytes), records.arena(&bump));
        let stored = line.trim_end_matches(['\r', '\n']);
        let piece = match kubernetes(stored).map_or_else(|| docker(stored, arena), Ok) {
            Ok(piece) => piece,
            Err(_) if stored.trim().is_empty() => continue,
            Err(_) if !line.ends_with('\n') => return records.report(number, incomplete()),
            Err(malformed) => {
                records.report(number, Entry::Damaged(Damage::Json(malformed)))?;
                continue;
            }
        };
        let stream = &mut open[usize::from(piece.is_stderr)];
        stream.get_or_insert((number, String::new())).1.push_str(piece.text);
        if let Some((first_line, whole)) = stream.take_if(|_| piece.is_last) {
            let record = [("log", whole.as_str().into()), ("time", piece.time.into())];
            records.read(first_line, arena.object(record))?;
        }
    }
    open.into_iter().flatten().try_for_each(|(line, _)| records.report(line, incomplete()))
}

fn incomplete() -> Entry {
    Entry::Notice(NoticeKind::Incomplete, INCOMPLETE_LINE.into())
}
