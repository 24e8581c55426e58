//! Decompresses gzip, zstd, xz and bzip2, and stops an archive that expands without end.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bzip2::read::MultiBzDecoder;
use flate2::bufread::GzDecoder;
use lzma_rust2::XzReader;

/// The largest record that is held in memory: a line, an indented object or a row.
pub const RECORD_LIMIT: usize = 256 << 20;

#[derive(Debug, thiserror::Error)]
#[error("a record is over the limit of {} MiB", RECORD_LIMIT >> 20)]
pub struct TooLarge;

/// An archive may expand to this many times its own size, or to [`RECORD_LIMIT`] if that is more.
///
/// An agent's log repeats the conversation on every line. gzip looks back only 32 KiB, so it gains
/// little from that, but the other formats compress real logs a thousand times.
const GZIP_GROWTH: u64 = 500;
const OTHER_GROWTH: u64 = 5000;

/// Enough to recognise every compression format and byte order mark.
const SIGNATURE_BYTES: usize = 64;

/// Counts the compressed bytes that have been read, for progress and for the limit on growth.
#[derive(Clone, Default)]
pub struct ByteCounter(Arc<AtomicU64>);

impl ByteCounter {
    pub fn bytes(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

struct Counted<R>(R, ByteCounter);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.0.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

/// Reads a stream that may be compressed. Its first bytes tell the format.
pub struct Decompressor<'a> {
    reader: Box<dyn Read + Send + 'a>,
    /// The first bytes of the stream, before decompression.
    pub signature: Vec<u8>,
    pub consumed: ByteCounter,
    produced: u64,
    growth: u64,
}

impl<'a> Decompressor<'a> {
    pub fn new(raw: impl Read + Send + 'a) -> io::Result<Self> {
        let (consumed, mut signature) = (ByteCounter::default(), Vec::new());
        let mut raw = Counted(raw, consumed.clone());
        raw.by_ref().take(SIGNATURE_BYTES as u64).read_to_end(&mut signature)?;
        let whole = Cursor::new(signature.clone()).chain(raw);
        let (reader, growth): (Box<dyn Read + Send>, _) = match signature[..] {
            [0x1f, 0x8b, ..] => {
                let first = GzDecoder::new(BufReader::with_capacity(32 << 10, whole));
                (Box::new(GzipMembers(Some(first))), GZIP_GROWTH)
            }
            [0x28, 0xb5, 0x2f, 0xfd, ..] => (Box::new(zstd::Decoder::new(whole)?), OTHER_GROWTH),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => {
                let most_kib = (RECORD_LIMIT >> 10) as u32;
                let reader = XzReader::new_mem_limit(BufReader::new(whole), true, most_kib);
                (Box::new(reader), OTHER_GROWTH)
            }
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => {
                (Box::new(MultiBzDecoder::new(whole)), OTHER_GROWTH)
            }
            _ => (Box::new(whole), OTHER_GROWTH),
        };
        Ok(Self { reader, signature, consumed, produced: 0, growth })
    }
}

impl Read for Decompressor<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.produced > (self.consumed.bytes() * self.growth).max(RECORD_LIMIT as u64) {
            return Err(io::Error::other(format!(
                "this compressed file expands past the limit of {} times its size; decompress it first if it is a real log",
                self.growth
            )));
        }
        let count = self.reader.read(buffer)?;
        self.produced += count as u64;
        Ok(count)
    }
}

/// The members of a gzip file, one after another.
///
/// Tapes and block devices pad a file with zero bytes. `gzip` ignores those, but flate2's own
/// reader for several members takes them for a damaged header.
struct GzipMembers<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for GzipMembers<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let has_more = skip_zeros(member.get_mut())?;
            let ended = self.0.take();
            if has_more {
                self.0 = ended.map(|member| GzDecoder::new(member.into_inner()));
            }
        }
        Ok(0)
    }
}

/// Returns whether anything follows the zeros.
fn skip_zeros(reader: &mut impl BufRead) -> io::Result<bool> {
    loop {
        let ahead = reader.fill_buf()?;
        match ahead.iter().take_while(|&&byte| byte == 0).count() {
            0 => return Ok(!ahead.is_empty()),
            zeros => reader.consume(zeros),
        }
    }
}

/// The content of an HTTP body that was recorded as it went over the wire.
pub fn decompressed(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let content = read_up_to_limit(Decompressor::new(bytes)?)?;
    if content != bytes || str::from_utf8(bytes).is_ok() {
        return Ok(content);
    }
    // Brotli has no signature, so it is tried on any other body that is not text.
    Ok(read_up_to_limit(brotli_decompressor::Decompressor::new(bytes, 4096)).unwrap_or(content))
}

fn read_up_to_limit(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut content = Vec::new();
    reader.take(RECORD_LIMIT as u64).read_to_end(&mut content)?;
    Ok(content)
}
