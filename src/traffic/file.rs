//! Reads one file: its chunks are decoded in parallel, and taken in in their order.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

use super::collect::Collector;
use super::records::{self, Batch, Entry};
use crate::decode::Decoder;
use crate::input::{Chunks, Problem, Source};

const NO_CALL: &str = "no model call found; expected JSON such as \
    {\"request\": {\"model\": ..., \"messages\": [...]}, \"response\": {...}} on each line, or just the request bodies";

struct FileReader<'a> {
    index: u32,
    source: &'a Source,
    collector: &'a Mutex<Collector>,
    /// Batches that were decoded before their turn.
    early: BTreeMap<usize, io::Result<Batch>>,
    next: usize,
    line: u32,
    calls: u64,
    passed_over: u64,
    unreadable: bool,
    problems: Vec<Problem>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn read(
    index: u32,
    source: &Source,
    decoder: &Decoder,
    collector: &Mutex<Collector>,
    progress: &(dyn Fn(u64) + Sync),
) {
    let chunks = match Chunks::open(source) {
        Ok(chunks) => chunks,
        Err(error) => {
            return lock(collector).problems.push(Problem::new(&source.name, None, error));
        }
    };
    let (early, problems) = Default::default();
    let reader = FileReader {
        index,
        source,
        collector,
        early,
        next: 0,
        line: 1,
        calls: 0,
        passed_over: 0,
        unreadable: false,
        problems,
    };
    let reader = Mutex::new(reader);
    chunks.enumerate().par_bridge().for_each(|(number, chunk)| {
        let batch = chunk.map(|chunk| {
            progress(chunk.bytes.len() as u64);
            records::read(&chunk, index, decoder)
        });
        lock(&reader).offer(number, batch);
    });
    lock(&reader).finish();
}

impl FileReader<'_> {
    fn offer(&mut self, number: usize, batch: io::Result<Batch>) {
        self.early.insert(number, batch);
        while let Some(batch) = self.early.remove(&self.next) {
            self.next += 1;
            match batch {
                Ok(batch) => self.take(batch),
                Err(error) => {
                    self.unreadable = true;
                    self.problems.push(Problem::new(&self.source.name, Some(self.line), error));
                }
            }
        }
    }

    fn take(&mut self, batch: Batch) {
        let mut collector = lock(self.collector);
        for (line, entry) in batch.entries {
            let line = self.line + line;
            match entry {
                Entry::Call(draft) => {
                    self.calls += 1;
                    collector.add(self.index, line, *draft);
                }
                Entry::Damaged(damage) => {
                    self.problems.push(Problem::new(&self.source.name, Some(line), damage))
                }
                Entry::Torn => {
                    let message = "the last line is incomplete and was left out";
                    self.problems
                        .push(Problem::new(&self.source.name, Some(line), message).as_warning());
                }
            }
        }
        self.line += batch.lines;
        self.passed_over += batch.passed_over;
    }

    fn finish(&mut self) {
        let mut collector = lock(self.collector);
        if self.calls == 0 && !self.unreadable {
            if !self.source.named {
                return collector.passed_over.files += 1;
            }
            self.problems.push(Problem::new(&self.source.name, None, NO_CALL));
        }
        collector.passed_over.records += self.passed_over;
        collector.problems.append(&mut self.problems);
    }
}
