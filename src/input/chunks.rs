//! Cuts a file into chunks of whole records, which threads can decode apart.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::Source;

/// Small enough to stay in a core's cache between being read and being decoded.
const CHUNK_BYTES: usize = 1 << 20;
const RECORD_LIMIT: usize = 256 << 20;

pub struct Chunk {
    pub bytes: Vec<u8>,
    /// Where the chunk starts in its file, if the same bytes can be read there again.
    pub offset: Option<u64>,
    pub is_last: bool,
}

pub struct Chunks {
    reader: Box<dyn Read + Send>,
    /// The start of a record that the last chunk could not finish.
    carried: Vec<u8>,
    /// The file's first bytes as stored, until the first chunk shows whether decoding changes them.
    stored_start: Option<Vec<u8>>,
    offset: Option<u64>,
    /// Held back until the records before it have been handed out.
    failure: Option<io::Error>,
    finished: bool,
    size_hint: usize,
}

/// Whether a line that begins with this byte starts a record, or goes on with an indented one.
pub fn starts_record(first: u8) -> bool {
    !matches!(first, b' ' | b'\t' | b'\r' | b'\n' | b'}' | b']' | b'"')
}

impl Chunks {
    pub fn open(source: &Source) -> io::Result<Self> {
        let raw: Box<dyn Read + Send> = match &source.path {
            Some(path) => Box::new(File::open(path)?),
            None => Box::new(io::stdin()),
        };
        let mut raw = BufReader::with_capacity(64, raw);
        let start = raw.fill_buf()?.to_vec();
        let unpacked: Box<dyn Read + Send> = match niffler::send::get_reader(Box::new(raw)) {
            Ok((reader, _)) => reader,
            Err(niffler::Error::FileTooShort) => Box::new(io::Cursor::new(start.clone())),
            Err(error) => return Err(io::Error::other(error)),
        };
        let text =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(unpacked);
        Ok(Self {
            reader: Box::new(text),
            carried: Vec::new(),
            // A pipe has no size, and cannot be read twice.
            stored_start: (source.bytes > 0).then_some(start),
            offset: None,
            failure: None,
            finished: false,
            size_hint: usize::try_from(source.bytes)
                .ok()
                .filter(|&n| n > 0)
                .map_or(CHUNK_BYTES, |n| n.min(CHUNK_BYTES)),
        })
    }

    /// Reads until `bytes` holds a whole record, and gives the end of the last one.
    fn fill(&mut self, bytes: &mut Vec<u8>) -> io::Result<usize> {
        loop {
            let searched = bytes.len().saturating_sub(1);
            bytes.reserve(self.size_hint + 1);
            let read = self.reader.by_ref().take(CHUNK_BYTES as u64).read_to_end(bytes);
            if read.as_ref().is_ok_and(|&count| count < CHUNK_BYTES) {
                self.finished = true;
                return Ok(bytes.len());
            }
            let mut line_starts =
                memchr::memrchr_iter(b'\n', &bytes[searched..]).map(|at| searched + at + 1);
            match (
                line_starts.find(|&at| bytes.get(at).is_some_and(|&first| starts_record(first))),
                read,
            ) {
                (Some(end), read) => {
                    self.failure = read.err();
                    return Ok(end);
                }
                (None, Err(error)) => return Err(error),
                (None, Ok(_)) if bytes.len() > RECORD_LIMIT => {
                    return Err(io::Error::other(format!(
                        "a record is over the limit of {} MiB",
                        RECORD_LIMIT >> 20
                    )));
                }
                (None, Ok(_)) => {}
            }
        }
    }
}

impl Iterator for Chunks {
    type Item = io::Result<Chunk>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.finished {
            return None;
        }
        let mut bytes = std::mem::take(&mut self.carried);
        let end = match self.failure.take().map_or_else(|| self.fill(&mut bytes), Err) {
            Ok(end) => end,
            Err(error) => {
                self.finished = true;
                return Some(Err(error));
            }
        };
        if self.stored_start.take().is_some_and(|start| bytes.starts_with(&start)) {
            self.offset = Some(0);
        }
        if !self.finished {
            self.carried = Vec::with_capacity(bytes.len() - end + CHUNK_BYTES + 1);
            self.carried.extend(bytes.drain(end..));
        }
        let offset = self.offset;
        self.offset = offset.map(|offset| offset + end as u64);
        Some(Ok(Chunk { bytes, offset, is_last: self.finished }))
    }
}
