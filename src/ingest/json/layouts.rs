//! Learns which keys a log's objects have, and in which order.
//!
//! A program writes all its records in the same few ways. After the first record, the parser can
//! compare the bytes ahead with the key that came next last time, instead of finding the key's end
//! and hashing it. A key that is not expected is parsed in the ordinary way.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::key::KeyHash;
use crate::model::Field;

/// How many different keys are remembered for one position in an object.
const MOST_ALTERNATIVES: usize = 6;
/// How many keys are remembered in all. A tool's input can have any keys, so there must be a limit.
const MOST_KEYS: usize = 8192;
const LONGEST_SPELLING: usize = 64;

/// A tree of the sequences of keys that were seen. It only grows, so threads read it without a lock.
#[derive(Default)]
pub struct Layouts {
    /// The first keys of a record.
    pub plain: NextKeys,
    /// The same for JSON inside a string, where every quote is written `\"`.
    pub quoted: NextKeys,
    learned: AtomicUsize,
}

/// The keys that were seen at one position.
#[derive(Default)]
pub struct NextKeys([OnceLock<Box<KnownKey>>; MOST_ALTERNATIVES]);

pub struct KnownKey {
    /// All the text between the previous value and this key's value, such as `, "model": `.
    pub spelling: Box<str>,
    /// The first 16 bytes of `spelling`, and a mask of those that it has.
    start: u128,
    start_mask: u128,
    pub key: Box<str>,
    pub hash: KeyHash,
    pub prompt_field: Option<Field>,
    /// The keys after this one in the same object.
    pub after: NextKeys,
    /// The first keys of the objects in this key's value.
    pub inside: NextKeys,
}

impl NextKeys {
    /// The key whose spelling `bytes` start with.
    #[inline(always)]
    pub fn find(&self, bytes: &[u8]) -> Option<&KnownKey> {
        let start = u128::from_le_bytes(*bytes.first_chunk()?);
        for slot in &self.0 {
            let known = slot.get()?;
            if start & known.start_mask == known.start
                && (known.spelling.len() <= 16 || bytes.starts_with(known.spelling.as_bytes()))
            {
                return Some(known);
            }
        }
        None
    }
}

impl Layouts {
    /// Adds a key to those that were seen at `position`. Returns `None` if it cannot be remembered.
    /// No spelling has a line end, so that the parser sees each of those.
    pub fn learn<'l>(
        &self,
        position: &'l NextKeys,
        spelling: &str,
        key: &str,
    ) -> Option<&'l KnownKey> {
        if spelling.len() > LONGEST_SPELLING
            || spelling.contains('\n')
            || self.learned.load(Relaxed) >= MOST_KEYS
        {
            return None;
        }
        let new = || {
            self.learned.fetch_add(1, Relaxed);
            Box::new(KnownKey::new(spelling, key))
        };
        let mut known = position.0.iter().map(|slot| &**slot.get_or_init(new));
        known.find(|known| *known.spelling == *spelling)
    }
}

impl KnownKey {
    fn new(spelling: &str, key: &str) -> Self {
        let (len, mut start, mut start_mask) = (spelling.len().min(16), [0; 16], [0; 16]);
        start[..len].copy_from_slice(&spelling.as_bytes()[..len]);
        start_mask[..len].fill(u8::MAX);
        Self {
            spelling: spelling.into(),
            start: u128::from_le_bytes(start),
            start_mask: u128::from_le_bytes(start_mask),
            key: key.into(),
            hash: KeyHash::of(key),
            prompt_field: Field::named(key),
            after: NextKeys::default(),
            inside: NextKeys::default(),
        }
    }
}
