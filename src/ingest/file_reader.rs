//! Reads one file in the way that suits it: in parallel chunks, chunk by chunk, or record by record.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io;
use std::sync::Mutex;

use rayon::prelude::*;

use super::file_log::FileLog;
use super::format::files::{self, ChunkText, EvalArchive, FileKind, ReadRecords, Records};
use super::format::{self, BodyFile, Damage, Entry};
use super::json::Json;
use super::merge::{Collector, FileContents};
use super::notice::NoticeKind;
use super::scanner::{ChunkContents, ChunkEnd, Scanner};
use super::source::{Chunk, Chunks, Source, lock};

/// `progress` is called with the number of bytes read since it was last called.
pub fn read(
    source: &Source,
    scanner: Scanner,
    collector: &Mutex<Collector>,
    progress: &(dyn Fn(u64) + Sync),
) -> FileContents {
    let mut log = FileLog::new(scanner.file, source, collector);
    let body = source.path.as_deref().and_then(format::body_file);
    let only_quotes = source.path.as_deref().is_some_and(files::only_quotes);
    if !source.named && (only_quotes || matches!(body, Some(BodyFile::Response))) {
        progress(source.bytes);
        return log.finish();
    }
    if let Err(error) =
        Chunks::open(source, progress).and_then(|it| read_chunks(it, source, scanner, &mut log))
    {
        log.fail(&error);
    }
    let mut contents = log.finish();
    if let (Some(BodyFile::Request(by_name)), [(_, own)]) = (body, &mut contents.correlations[..]) {
        *own = by_name;
    }
    contents
}

fn read_chunks(
    chunks: Chunks,
    source: &Source,
    scanner: Scanner,
    log: &mut FileLog,
) -> io::Result<()> {
    let first = chunks.ahead();
    log.starts_like_log = files::starts_like_log(&first.bytes);
    match files::kind(&first.bytes) {
        FileKind::Json if first.is_last => {
            log.take(scanner.scan(first, ChunkEnd::BetweenRecords))?
        }
        FileKind::Json if scanner.opens_list(first) => in_turn(chunks, scanner, log)?,
        FileKind::Json => {
            in_parallel(chunks, |chunk| Ok(scanner.scan(&chunk?, ChunkEnd::BetweenRecords)), log)?
        }
        FileKind::Records(read) => record_by_record(read, chunks, scanner, log)?,
        FileKind::Zip => match source.path.as_deref().map(EvalArchive::open).transpose()?.flatten()
        {
            Some(archive) => sample_by_sample(archive, scanner, log)?,
            None => log.refuse(NoticeKind::Unsupported, files::UNPACK),
        },
        FileKind::Store(advice) if !source.named => log.refuse(NoticeKind::PossibleUsage, advice),
        FileKind::Unsupported(advice) | FileKind::Store(advice) => {
            log.refuse(NoticeKind::Unsupported, advice)
        }
        FileKind::Binary if source.named => {
            log.refuse(NoticeKind::NoCalls, "this is a binary file, not a log")
        }
        FileKind::Binary => {}
    }
    Ok(())
}

/// Threads parse the chunks in any order, and a batch that is ready early waits for those before it.
fn in_parallel<T: Send>(
    chunks: impl Iterator<Item = T> + Send,
    scan: impl Fn(T) -> io::Result<ChunkContents> + Sync,
    log: &mut FileLog,
) -> io::Result<()> {
    /// A thread does not wait for the log while fewer batches than this are waiting for it.
    const MOST_WAITING: usize = 8;
    let (waiting, log) = (Mutex::new(BTreeMap::<_, io::Result<_>>::new()), Mutex::new((log, 0)));
    let take_ready = |(log, next): &mut (&mut FileLog, usize)| -> io::Result<()> {
        loop {
            let Some(batch) = lock(&waiting).remove(next) else { return Ok(()) };
            log.take(batch?)?;
            *next += 1;
        }
    };
    chunks.enumerate().par_bridge().try_for_each(|(number, chunk)| {
        let batch = scan(chunk);
        let is_crowded = {
            let mut waiting = lock(&waiting);
            waiting.insert(number, batch);
            waiting.len() >= MOST_WAITING
        };
        // A thread that has the log takes this batch too, or else the next thread does.
        let log = if is_crowded { Some(lock(&log)) } else { log.try_lock().ok() };
        log.map_or(Ok(()), |mut log| take_ready(&mut log))
    })?;
    take_ready(&mut lock(&log))
}

/// Reads a JSON list on one thread, because the start of an item is known only after the item
/// before it has been parsed.
fn in_turn(mut chunks: Chunks, scanner: Scanner, log: &mut FileLog) -> io::Result<()> {
    while !chunks.ahead().is_last {
        let batch = scanner.scan(chunks.ahead(), ChunkEnd::Anywhere);
        let used = batch.used;
        log.take(batch)?;
        chunks.advance(used)?;
    }
    log.take(scanner.scan(chunks.ahead(), ChunkEnd::BetweenRecords))
}

fn record_by_record(
    read: ReadRecords,
    chunks: Chunks,
    scanner: Scanner,
    log: &mut FileLog,
) -> io::Result<()> {
    let record_bytes = Cell::new(0);
    let mut take = |line: usize, record: Result<Json, Entry>| {
        record_bytes.set(0);
        log.lines = line.saturating_sub(1);
        log.take(match record {
            Ok(record) => scanner.scan_record(record),
            Err(entry) => ChunkContents { entries: vec![(0, entry)], ..ChunkContents::default() },
        })
    };
    read(
        &mut ChunkText::new(chunks, &record_bytes),
        &mut Records { memo: scanner.memo, take: &mut take },
    )
}

/// An archive has no lines, so its calls are numbered instead, and `FILE:3` is the third of them.
fn sample_by_sample(archive: EvalArchive, scanner: Scanner, log: &mut FileLog) -> io::Result<()> {
    let scan =
        |(name, bytes): (String, io::Result<Vec<u8>>)| match bytes {
            Ok(bytes) => Ok(scanner
                .scan(&Chunk { bytes, offset: None, is_last: false }, ChunkEnd::BetweenRecords)),
            Err(error) => Err(Damage::Other(format!("{name}: {error}"))),
        };
    let number_calls = |sample| {
        let damaged = |damage| ChunkContents {
            entries: vec![(0, Entry::Damaged(damage))],
            ..ChunkContents::default()
        };
        let (mut batch, mut calls) = (scan(sample).unwrap_or_else(damaged), 0_usize);
        for (line, entry) in &mut batch.entries {
            calls += usize::from(matches!(entry, Entry::PackedCall(_)));
            *line = calls.saturating_sub(1);
        }
        Ok(ChunkContents { lines: calls, ..batch })
    };
    in_parallel(archive, number_calls, log)
}
