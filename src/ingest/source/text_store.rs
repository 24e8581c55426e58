//! Finds the JSON of a prompt element again, so that reading need not keep any text in memory.
//!
//! An element in a plain file is remembered by its offset. One from a stream or an archive, or one
//! that a reader rebuilt, is copied once into an unnamed temporary file.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use positioned_io::{ReadAt, WriteAt};
use rustc_hash::FxHashMap;

use super::walk::Source;
use crate::ingest::notice::{Notice, NoticeKind};
use crate::model::{Span, hash};

/// Copies are written out in pieces of this size, so a small run never touches the disk.
const IN_MEMORY_BYTES: usize = 4 << 20;

/// How much recently fetched text each thread keeps.
const RECENT_BYTES: usize = 512 << 10;

/// A panic in another thread ends the run anyway, so a poisoned lock needs no handling.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct TextStore {
    sources: Vec<Source>,
    copies: Mutex<Copies>,
    /// One for each thread, so that threads do not wait for each other.
    recent: Vec<Mutex<RecentText>>,
    notices: Mutex<BTreeSet<Notice>>,
}

/// The text that one thread fetched recently. A call is compared with several others, so the same
/// text is often needed again.
#[derive(Default)]
struct RecentText {
    by_span: FxHashMap<Span, Arc<str>>,
    bytes: usize,
    open_file: Option<(u32, File)>,
}

#[derive(Default)]
struct Copies {
    file: Option<File>,
    written: u64,
    unwritten: Vec<u8>,
    offsets: FxHashMap<u64, u64>,
}

impl TextStore {
    pub fn new(sources: Vec<Source>) -> Self {
        let recent = (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect();
        Self { sources, copies: Mutex::default(), recent, notices: Mutex::default() }
    }

    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    /// Keeps a copy of JSON that cannot be read from its source again.
    pub fn copy(&self, json: &str) -> Span {
        let (len, hash) = (json.len() as u32, hash(json));
        let offset = lock(&self.copies).add(json.as_bytes(), hash).unwrap_or_else(|error| {
            self.report(
                "temporary folder",
                format!("cannot keep a copy of the prompts' text: {error}"),
            );
            u64::MAX
        });
        Span { file: Span::COPY, offset, len, check: hash as u32 }
    }

    /// `None` if the text is gone, which [`Self::notices`] then reports.
    pub fn fetch(&self, span: Span) -> Option<Arc<str>> {
        let thread = rayon::current_thread_index().unwrap_or(0) % self.recent.len();
        let mut recent = lock(&self.recent[thread]);
        if let Some(text) = recent.by_span.get(&span) {
            return Some(text.clone());
        }
        let source = self.sources.get(span.file as usize);
        let bytes = match source.and_then(|source| source.path.as_ref()) {
            Some(path) => recent.read(path, span),
            None => lock(&self.copies).read(span),
        };
        let Some(bytes) = bytes.ok().filter(|bytes| hash(bytes) as u32 == span.check) else {
            let message = "changed during the run, so some breaks could not be located";
            self.report(&source?.name, message);
            return None;
        };
        let text: Arc<str> = simdutf8::basic::from_utf8(&bytes).ok()?.into();
        recent.remember(span, &text);
        Some(text)
    }

    pub fn notices(&self) -> Vec<Notice> {
        lock(&self.notices).iter().cloned().collect()
    }

    fn report(&self, file: &str, message: impl Display) {
        lock(&self.notices).insert(Notice::new(NoticeKind::Unreadable, file, None, message));
    }
}

impl RecentText {
    fn read(&mut self, path: &Path, span: Span) -> io::Result<Vec<u8>> {
        let file = match self.open_file.take() {
            Some((index, file)) if index == span.file => file,
            _ => File::open(path)?,
        };
        read_at(&self.open_file.insert((span.file, file)).1, span)
    }

    fn remember(&mut self, span: Span, text: &Arc<str>) {
        self.bytes += text.len();
        self.by_span.insert(span, text.clone());
        if self.bytes > RECENT_BYTES {
            self.by_span.clear();
            self.bytes = 0;
        }
    }
}

impl Copies {
    fn add(&mut self, bytes: &[u8], hash: u64) -> io::Result<u64> {
        if let Some(&offset) = self.offsets.get(&hash) {
            return Ok(offset);
        }
        if self.unwritten.len() >= IN_MEMORY_BYTES {
            let file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
            self.file.insert(file).write_all_at(self.written, &self.unwritten)?;
            self.written += self.unwritten.len() as u64;
            self.unwritten.clear();
        }
        let offset = self.written + self.unwritten.len() as u64;
        self.unwritten.extend_from_slice(bytes);
        self.offsets.insert(hash, offset);
        Ok(offset)
    }

    fn read(&self, span: Span) -> io::Result<Vec<u8>> {
        match &self.file {
            Some(file) if span.offset < self.written => read_at(file, span),
            _ => read_at(&self.unwritten, Span { offset: span.offset - self.written, ..span }),
        }
    }
}

fn read_at(file: &impl ReadAt, span: Span) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; span.len as usize];
    file.read_exact_at(span.offset, &mut bytes)?;
    Ok(bytes)
}
