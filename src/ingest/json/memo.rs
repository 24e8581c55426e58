//! Remembers the length and hash of values that were parsed before, so that they can be skipped.

use super::layouts::Layouts;
use crate::ingest::shared_cache::{BUCKET_BITS, SharedCache};
use crate::model::hash;

/// A value is looked up by this many of its first bytes. A shorter one is quicker to parse.
const OPENING_BYTES: usize = 128;

/// Enough bits for the length of the largest record.
const LEN_MASK: u64 = (1 << 28) - 1;
const SPANS_LINES: u64 = 1 << 28;

/// Guesses which known value comes next, and checks the guess by hashing that many bytes.
///
/// A JSON object or string ends at its own closing character, whatever follows it. So if the next
/// bytes have the hash of a known value, they are that whole value. A wrong guess costs only time.
pub struct Memo {
    values: SharedCache,
    /// The prompt elements that are in the prompt tree already, by the hash of their JSON.
    pub elements: SharedCache,
    pub(super) layouts: Layouts,
}

#[derive(Clone, Copy)]
pub struct KnownValue {
    pub len: usize,
    pub hash: u64,
    pub spans_lines: bool,
}

/// The two keys under which a value is remembered.
///
/// The first key combines the value's first bytes with the list item before it. This separates
/// messages that were made from one template. The second key is the first bytes alone, which find a
/// value again after an edit, or in a shuffled list of tools.
///
/// The item before alone chooses the first key's bucket in the cache. That bucket is fetched from
/// memory while the item is being hashed.
#[derive(Clone, Copy)]
pub struct MemoKeys([u64; 2]);

impl MemoKeys {
    /// For the value that `bytes` start with. `previous` is the hash of the list item before it,
    /// or zero.
    #[inline(always)]
    pub fn new(bytes: &[u8], previous: u64, is_quoted: bool) -> Option<Self> {
        // JSON inside a string is escaped differently, so it must not share keys with plain JSON.
        let opening = hash(bytes.get(..OPENING_BYTES)?) ^ u64::from(is_quoted);
        let bucket = if previous == 0 { opening } else { previous };
        Some(Self([bucket & BUCKET_BITS | opening & !BUCKET_BITS, opening]))
    }
}

impl Memo {
    /// A memo that can grow to hold this many values. Each value has two keys.
    pub fn new(entries: usize) -> Self {
        let (values, elements) = (SharedCache::new(2 * entries), SharedCache::new(entries));
        values.grow();
        Self { values, elements, layouts: Layouts::default() }
    }

    /// Makes room for twice as many values.
    pub fn grow(&self) {
        self.values.grow();
        self.elements.grow();
    }

    /// The value that `bytes` start with, if it is known.
    #[inline(always)]
    pub fn recall(&self, keys: MemoKeys, bytes: &[u8]) -> Option<KnownValue> {
        self.values.prefetch(keys.0[1]);
        let mut tried = None;
        for key in keys.0 {
            let Some(entry) = self.values.get(key).filter(|&it| tried.replace(it) != Some(it))
            else {
                continue;
            };
            self.prefetch_after(entry);
            let (len, spans_lines) = ((entry & LEN_MASK) as usize, entry & SPANS_LINES != 0);
            let value = bytes.get(..len).map(|it| KnownValue { len, hash: hash(it), spans_lines });
            if value.is_some_and(|value| value.entry() == entry) {
                return value;
            }
        }
        None
    }

    /// Prepares the lookups that follow a value: that of the next value, and that of its element.
    /// Only the [`BUCKET_BITS`] of the value's `hash` matter.
    #[inline]
    pub fn prefetch_after(&self, hash: u64) {
        self.values.prefetch(hash);
        self.elements.prefetch(hash);
    }

    pub fn learn(&self, keys: MemoKeys, value: KnownValue) {
        if (OPENING_BYTES..=LEN_MASK as usize).contains(&value.len) {
            keys.0.into_iter().for_each(|key| self.values.put(key, value.entry()));
        }
    }
}

impl KnownValue {
    /// Packs the value into one word, with only the top 35 bits of its hash. Blocks are identified
    /// by the full hash, which `recall` computes again from the bytes.
    fn entry(self) -> u64 {
        let lines = if self.spans_lines { SPANS_LINES } else { 0 };
        self.hash & !(LEN_MASK | SPANS_LINES) | lines | self.len as u64
    }
}
