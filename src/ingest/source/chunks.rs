//! Cuts a file into chunks of whole records, which different threads can then parse.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::decompress::{ByteCounter, Decompressor, RECORD_LIMIT, TooLarge};
use super::walk::Source;

/// A smaller chunk would fit a core's cache better, but each has a fixed cost that outweighs that.
const CHUNK_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Chunk {
    pub bytes: Vec<u8>,
    /// Where the chunk starts in its file, if the same bytes can be read there again.
    pub offset: Option<u64>,
    pub is_last: bool,
}

thread_local! {
    /// Buffers are reused, because the kernel has to clear every page of a new one.
    static SPARE: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

fn buffer() -> Vec<u8> {
    SPARE.with_borrow_mut(Vec::pop).unwrap_or_else(|| Vec::with_capacity(2 * CHUNK_BYTES))
}

impl Drop for Chunk {
    fn drop(&mut self) {
        self.bytes.clear();
        SPARE.with_borrow_mut(|spare| {
            if spare.len() < 2 && (CHUNK_BYTES..=8 * CHUNK_BYTES).contains(&self.bytes.capacity()) {
                spare.push(std::mem::take(&mut self.bytes));
            }
        });
    }
}

/// The text of a source, decompressed and converted to UTF-8.
pub struct Chunks<'p> {
    reader: Box<dyn Read + Send>,
    /// The bytes that have been read from the file, and not yet returned as a chunk.
    ahead: Chunk,
    /// A read error. It is held back until the records before it have been handed out.
    failure: Option<io::Error>,
    finished: bool,
    /// Counts the bytes read from the source before decompression and decoding. `None` for a plain
    /// UTF-8 file.
    stored: Option<ByteCounter>,
    progress: &'p (dyn Fn(u64) + Sync),
    /// How many bytes have been reported to `progress`.
    told: u64,
    /// The file's size when the run began.
    listed: u64,
}

/// Whether a line that begins with this byte starts a record, rather than continuing an indented one.
pub fn starts_record(first: u8) -> bool {
    !matches!(first, b' ' | b'\t' | b'\r' | b'\n' | b'}' | b']' | b'"')
}

impl<'p> Chunks<'p> {
    /// Opens the source and reads its start. `progress` is told how many more of its bytes were read.
    pub fn open(source: &Source, progress: &'p (dyn Fn(u64) + Sync)) -> io::Result<Self> {
        let file = source.path.as_ref().map(File::open).transpose()?.map(Arc::new);
        let decompressor = match &file {
            Some(file) => Decompressor::new(file.clone()),
            None => Decompressor::new(source.take_stream()),
        }?;
        let (start, stored) = (decompressor.signature.clone(), Some(decompressor.consumed.clone()));
        let text =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(decompressor);
        let ahead = Chunk { bytes: buffer(), offset: None, is_last: false };
        let mut chunks = Self {
            reader: Box::new(text),
            ahead,
            failure: None,
            finished: false,
            stored,
            progress,
            told: 0,
            listed: source.bytes,
        };
        chunks.read(start.len());
        // A plain UTF-8 file is read directly, and its text can be found again later by offset.
        // That does not work for a named pipe, which is recognised by having no size.
        if let Some(mut file) = file
            && source.bytes > 0
            && chunks.ahead.bytes == start
        {
            file.seek(SeekFrom::Start(start.len() as u64))?;
            (chunks.reader, chunks.stored, chunks.ahead.offset) = (Box::new(file), None, Some(0));
        }
        if chunks.failure.is_none() {
            chunks.read(CHUNK_BYTES - start.len());
        }
        Ok(chunks)
    }

    /// The bytes that have been read but not used. They may end in the middle of a record, unless
    /// they reach the end of the file.
    pub fn ahead(&self) -> &Chunk {
        &self.ahead
    }

    /// Discards the first `used` bytes of [`Self::ahead`], and reads more from the file.
    pub fn advance(&mut self, used: usize) -> io::Result<()> {
        self.ahead.bytes.drain(..used);
        self.ahead.offset = self.ahead.offset.map(|offset| offset + used as u64);
        // The caller parses an incomplete record again from its start. Growing by a multiple keeps
        // the total work linear.
        self.read_on((self.ahead.bytes.len() * 3).max(CHUNK_BYTES))
    }

    fn read_on(&mut self, count: usize) -> io::Result<()> {
        let room = (RECORD_LIMIT + 2).saturating_sub(self.ahead.bytes.len());
        match self.failure.take() {
            Some(error) => return Err(error),
            None if room == 0 => return Err(io::Error::other(TooLarge)),
            None => self.ahead.bytes.reserve(count.min(room) + 1),
        }
        self.read(count.min(room));
        Ok(())
    }

    fn read(&mut self, count: usize) {
        let held = self.ahead.bytes.len();
        match self.reader.by_ref().take(count as u64).read_to_end(&mut self.ahead.bytes) {
            Ok(read)
                if read < count
                    && self.stored.is_none()
                    && self.told + (read as u64) < self.listed =>
            {
                self.failure =
                    Some(io::Error::other("shrank during the run, so calls may be missing"))
            }
            Ok(read) => self.ahead.is_last = read < count,
            Err(error) => self.failure = Some(error),
        }
        let added = (self.ahead.bytes.len() - held) as u64;
        let stored = self.stored.as_ref().map_or(self.told + added, ByteCounter::bytes);
        (self.progress)(stored - std::mem::replace(&mut self.told, stored));
    }

    /// Returns the next chunk: the buffered bytes before the last line that starts a record. That
    /// record may be incomplete, so it stays in the buffer.
    fn cut(&mut self) -> io::Result<Chunk> {
        // Read into a buffer of this thread's own. Writing to one that another core used last would
        // have to take each line out of that core's cache.
        let carried = std::mem::replace(&mut self.ahead.bytes, buffer());
        self.ahead.bytes.extend_from_slice(&carried);
        let mut searched = 0;
        while !self.ahead.is_last {
            let bytes = &mut self.ahead.bytes;
            let mut line_starts =
                memchr::memrchr_iter(b'\n', &bytes[searched..]).map(|at| searched + at + 1);
            if let Some(end) =
                line_starts.find(|&at| bytes.get(at).copied().is_some_and(starts_record))
            {
                let rest = Chunk {
                    bytes: bytes.split_off(end),
                    offset: self.ahead.offset.map(|offset| offset + end as u64),
                    is_last: false,
                };
                return Ok(std::mem::replace(&mut self.ahead, rest));
            }
            // Nothing more can be read after an error, so return the complete lines before
            // reporting it.
            if self.failure.is_some()
                && let Some(end) = memchr::memrchr(b'\n', bytes)
            {
                let whole_lines = bytes.drain(..=end).collect();
                return Ok(Chunk { bytes: whole_lines, offset: self.ahead.offset, is_last: false });
            }
            searched = bytes.len().saturating_sub(1);
            self.read_on(CHUNK_BYTES)?;
        }
        Ok(std::mem::take(&mut self.ahead))
    }
}

impl Iterator for Chunks<'_> {
    type Item = io::Result<Chunk>;

    fn next(&mut self) -> Option<Self::Item> {
        let chunk = (!self.finished).then(|| self.cut())?;
        self.finished = chunk.as_ref().map_or(true, |chunk| chunk.is_last);
        Some(chunk)
    }
}
