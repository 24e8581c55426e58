//! A cache that all reading threads share without a lock.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use crate::model::prefetch;

/// How many entries with the same bucket number can be held at once.
const WAYS: usize = 4;
/// The bits of a key that choose its bucket.
pub const BUCKET_BITS: u64 = u64::MAX << 32;
/// A cache starts with this many buckets, which take 64 KiB.
const FIRST_BUCKETS: usize = 1 << 10;

/// Maps a 64-bit hash to a 64-bit value, and forgets old entries when it is full.
///
/// Threads may read and write a slot at the same time. A slot stores its key XORed with its value,
/// so a half-written slot reads as a miss. Any entry can be lost, so a caller's results must not
/// depend on a hit.
///
/// Only a part of the buckets is used until [`Self::grow`] is called. A small table stays in the
/// processor's cache, where a lookup is ten times as fast as in main memory.
pub struct SharedCache {
    buckets: Box<[Bucket]>,
    /// A power of two.
    in_use: AtomicUsize,
}

/// A bucket is aligned so that a lookup touches only one line of the processor's cache.
#[derive(Default)]
#[repr(align(64))]
struct Bucket([CacheSlot; WAYS]);

#[derive(Default)]
struct CacheSlot {
    key_xor_value: AtomicU64,
    value: AtomicU64,
}

impl SharedCache {
    /// A cache that can grow to hold at least `entries`.
    pub fn new(entries: usize) -> Self {
        let buckets = entries.div_ceil(WAYS).next_power_of_two();
        let in_use = buckets.min(FIRST_BUCKETS).into();
        let empty = (0..buckets).into_par_iter().with_min_len(FIRST_BUCKETS);
        Self { buckets: empty.map(|_| Bucket::default()).collect(), in_use }
    }

    /// How many entries it can hold now.
    pub fn capacity(&self) -> usize {
        self.in_use.load(Relaxed) * WAYS
    }

    /// Doubles the capacity, unless it is at its limit, and keeps the entries.
    pub fn grow(&self) {
        let old = self.in_use.load(Relaxed);
        if old < self.buckets.len() {
            // Half of the entries now belong in the copy of their bucket, and half in the original.
            for (from, to) in self.buckets[..old].iter().zip(&self.buckets[old..]) {
                from.0.iter().zip(&to.0).for_each(|(from, to)| to.store(from.load()));
            }
            self.in_use.store(2 * old, Relaxed);
        }
    }

    #[inline]
    pub fn get(&self, key: u64) -> Option<u64> {
        self.slots(key)
            .iter()
            .map(CacheSlot::load)
            .find(|entry| entry.0 == key)
            .map(|entry| entry.1)
    }

    /// Makes a later lookup of this key fast.
    #[inline]
    pub fn prefetch(&self, key: u64) {
        prefetch(&self.slots(key)[0].value);
    }

    /// Replaces the key's entry if it has one, and otherwise the oldest entry of its bucket.
    pub fn put(&self, key: u64, value: u64) {
        let mut entry = (key, value);
        for slot in self.slots(key) {
            let older = slot.load();
            slot.store(entry);
            if older.0 == key {
                break;
            }
            entry = older;
        }
    }

    #[inline]
    fn slots(&self, key: u64) -> &[CacheSlot; WAYS] {
        &self.buckets
            [(key >> BUCKET_BITS.trailing_zeros()) as usize & (self.in_use.load(Relaxed) - 1)]
            .0
    }
}

impl CacheSlot {
    fn store(&self, (key, value): (u64, u64)) {
        self.key_xor_value.store(key ^ value, Relaxed);
        self.value.store(value, Relaxed);
    }

    /// The key and the value.
    #[inline]
    fn load(&self) -> (u64, u64) {
        let value = self.value.load(Relaxed);
        (self.key_xor_value.load(Relaxed) ^ value, value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_bucket_forgets_its_oldest_entry() {
        let cache = SharedCache::new(1);
        (1..=4).for_each(|key| cache.put(key, key));
        cache.put(1, 10);
        cache.put(5, 5);
        assert_eq!(
            [1, 2, 3, 4, 5].map(|key| cache.get(key)),
            [Some(10), None, Some(3), Some(4), Some(5)]
        );
    }

    #[test]
    fn a_half_written_slot_is_a_miss() {
        let cache = SharedCache::new(1);
        cache.put(7, 1);
        cache.buckets[0].0[0].value.store(3, Relaxed);
        assert_eq!(cache.get(7), None);
    }
}
