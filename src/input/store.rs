//! Gives back the JSON of a prompt element, so that decoding need keep no text in memory.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;
use tempfile::SpooledTempFile;

use super::{Problem, Source};
use crate::model::{Span, hash};

/// Copies up to this size never touch the disk.
const IN_MEMORY_BYTES: usize = 8 << 20;

pub struct Store {
    sources: Vec<Source>,
    copies: Mutex<Copies>,
    problems: Mutex<BTreeSet<Problem>>,
}

/// Elements from inputs that cannot be read again as they are, each held once in an unnamed file.
struct Copies {
    file: SpooledTempFile,
    offsets: FxHashMap<u64, u64>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Store {
    pub fn new(sources: Vec<Source>) -> Self {
        let copies =
            Copies { file: SpooledTempFile::new(IN_MEMORY_BYTES), offsets: FxHashMap::default() };
        Self { sources, copies: Mutex::new(copies), problems: Mutex::default() }
    }

    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    /// Remembers where `bytes` are: at `origin`, a file and an offset, or else in a copy.
    pub fn keep(&self, bytes: &[u8], origin: Option<(u32, u64)>) -> Span {
        let (len, hash) = (bytes.len() as u32, hash(bytes));
        if let Some((file, offset)) = origin {
            return Span { file: Some(file), offset, len, hash };
        }
        let offset = lock(&self.copies).add(bytes, hash).unwrap_or_else(|error| {
            self.report(None, format!("cannot keep a copy of the prompts' text: {error}"));
            u64::MAX
        });
        Span { file: None, offset, len, hash }
    }

    /// `None` if the bytes are gone, which [`Self::problems`] then reports.
    pub fn fetch(&self, span: Span) -> Option<Vec<u8>> {
        let path = span.file.and_then(|file| self.sources[file as usize].path.as_ref());
        let bytes = match path {
            Some(path) => File::open(path).and_then(|mut file| read_at(&mut file, span)),
            None => read_at(&mut lock(&self.copies).file, span),
        };
        let bytes = bytes.ok().filter(|bytes| hash(bytes) == span.hash);
        if bytes.is_none() && span.file.is_some() {
            self.report(
                span.file,
                "changed during the run, so some breaks could not be located".into(),
            );
        }
        bytes
    }

    pub fn problems(&self) -> Vec<Problem> {
        lock(&self.problems).iter().cloned().collect()
    }

    fn report(&self, file: Option<u32>, message: String) {
        let name = file.map_or("temporary folder", |file| &self.sources[file as usize].name);
        lock(&self.problems).insert(Problem::new(name, None, message));
    }
}

impl Copies {
    fn add(&mut self, bytes: &[u8], hash: u64) -> io::Result<u64> {
        if let Some(&offset) = self.offsets.get(&hash) {
            return Ok(offset);
        }
        let offset = self.file.seek(SeekFrom::End(0))?;
        self.file.write_all(bytes)?;
        self.offsets.insert(hash, offset);
        Ok(offset)
    }
}

fn read_at(file: &mut (impl Read + Seek), span: Span) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; span.len as usize];
    file.seek(SeekFrom::Start(span.offset))?;
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}
