//! The keys of JSON objects, as hashes.
//!
//! The readers ask each record for hundreds of keys, and it has few of them. The compiler works out
//! the hash of a literal key, so asking for an absent key tests one bit, and finding a key that is
//! present compares only numbers.

/// The hash of a key. As with blocks, equal hashes are taken to mean equal text.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct KeyHash(u64);

impl KeyHash {
    /// This is not `model::hash`, because the compiler cannot evaluate that.
    #[inline]
    pub const fn of(key: &str) -> Self {
        let (mut rest, mut hash) = (key.as_bytes(), key.len() as u64);
        while let (17.., Some((word, later))) = (rest.len(), rest.split_first_chunk()) {
            (hash, rest) = (fold(hash, u64::from_le_bytes(*word)), later);
        }
        // The two ends overlap if the key is short, so that together they cover all its bytes.
        let (first, last) = if let (Some(a), Some(b)) = (rest.first_chunk(), rest.last_chunk()) {
            (u64::from_le_bytes(*a), u64::from_le_bytes(*b))
        } else if let (Some(a), Some(b)) = (rest.first_chunk(), rest.last_chunk()) {
            (u32::from_le_bytes(*a) as u64, u32::from_le_bytes(*b) as u64)
        } else if let (Some(a), Some(b)) = (rest.first(), rest.last()) {
            (*a as u64, (*b as u64) << 8 | rest[rest.len() / 2] as u64)
        } else {
            (0, 0)
        };
        Self(fold(first, last).wrapping_add(hash))
    }

    /// The word and the bit that stand for this key in a [`KeyFilter`].
    const fn bit(self) -> (usize, u64) {
        ((self.0 >> 6) as usize % 4, 1 << (self.0 % 64))
    }
}

impl From<KeyHash> for u64 {
    fn from(key: KeyHash) -> Self {
        key.0
    }
}

/// Multiplies two words, and combines the two halves of the product. The constants are not valid
/// UTF-8, so no key can make a factor zero.
const fn fold(a: u64, b: u64) -> u64 {
    let product = (a ^ 0xa4ff_3822_299f_31d0) as u128 * (b ^ 0x13ff_8a2e_0370_7344) as u128;
    product as u64 ^ (product >> 64) as u64
}

/// A Bloom filter of keys. It may claim a key that it lacks, but never the reverse.
#[derive(Clone, Copy)]
pub struct KeyFilter([u64; 4]);

impl KeyFilter {
    pub const EMPTY: Self = Self([0; 4]);

    pub const fn add(&mut self, key: KeyHash) {
        let (word, bit) = key.bit();
        self.0[word] |= bit;
    }

    pub fn may_have(&self, key: KeyHash) -> bool {
        let (word, bit) = key.bit();
        self.0[word] & bit != 0
    }

    #[inline]
    pub fn may_share_key(&self, other: &Self) -> bool {
        (0..4).fold(0, |shared, word| shared | self.0[word] & other.0[word]) != 0
    }
}

/// Several names for one field, in order of preference. [`keys!`] makes such a list.
#[derive(Clone, Copy)]
pub struct Keys {
    pub(super) hashes: &'static [KeyHash],
    pub(super) filter: KeyFilter,
}

impl Keys {
    pub const fn new(hashes: &'static [KeyHash]) -> Self {
        let (mut filter, mut index) = (KeyFilter::EMPTY, 0);
        while index < hashes.len() {
            filter.add(hashes[index]);
            index += 1;
        }
        Self { hashes, filter }
    }

    pub fn contains(&self, key: &str) -> bool {
        self.hashes.contains(&KeyHash::of(key))
    }
}

/// Makes [`Keys`] at compile time, as in `keys!["model", "modelId"]`.
macro_rules! keys {
    ($($key:expr),+ $(,)?) => {{
        use $crate::ingest::json::{KeyHash, Keys};
        const KEYS: &Keys = &Keys::new(&[$(KeyHash::of($key)),+]);
        KEYS
    }};
}
pub(crate) use keys;

#[cfg(test)]
mod tests {
    use rustc_hash::FxHashSet;

    use super::*;

    #[test]
    fn every_byte_of_a_key_changes_its_hash() {
        let mut keys = Vec::new();
        for len in 0..40 {
            keys.push("a".repeat(len));
            keys.extend(
                (0..len).map(|at| format!("{}b{}", "a".repeat(at), "a".repeat(len - at - 1))),
            );
        }
        let hashes: FxHashSet<_> = keys.iter().map(|key| KeyHash::of(key).0).collect();
        assert_eq!(hashes.len(), keys.len());
    }
}
