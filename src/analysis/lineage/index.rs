//! Finds calls by a hash of what they sent or received, so that no search has to scan them all.

use rayon::prelude::*;

use crate::model::{CallId, prefetch};

/// A map from keys to calls, which is built once and then read from many threads.
///
/// Only 32 bits of each key are kept, so a lookup can return a call that has another key. Callers
/// check what they find against the calls themselves.
#[derive(Default)]
pub struct CallIndex {
    /// The low bits of a key choose its shard. Each shard is small enough to be sorted inside the
    /// processor's cache.
    shards: Vec<Shard>,
}

struct Shard {
    /// Sorted by key and then by call.
    entries: Vec<(u32, CallId)>,
    /// For each value of a key's leading bits, the index of the first such key in `entries`.
    buckets: Vec<u32>,
    shift: u32,
}

const CALLS_PER_SHARD: usize = 4096;
/// The calls are split into this many runs, whose keys are gathered in parallel.
const RUNS: usize = 16;
/// Only a reply with hundreds of blocks has more keys than this.
const MOST_KEYS_COMPARED: usize = 256;

impl CallIndex {
    /// `keys(call, add)` must invoke `add` once for each key of `call`.
    pub fn new(calls: usize, keys: impl Fn(CallId, &mut dyn FnMut(u64)) + Sync) -> Self {
        let count = calls.div_ceil(CALLS_PER_SHARD).next_power_of_two();
        let gather = |mut shards: Vec<Vec<(u32, CallId)>>, call| {
            keys(call, &mut |key| {
                let (key, shard) = (shorten(key), &mut shards[shorten(key) as usize & (count - 1)]);
                // A call can have one key twice, as when its reply repeats a block.
                let mut own =
                    shard.iter().rev().take_while(|entry| entry.1 == call).take(MOST_KEYS_COMPARED);
                if !own.any(|entry| entry.0 == key) {
                    shard.push((key, call));
                }
            });
            shards
        };
        let runs = CallId::all_in_parallel(calls).with_min_len(calls.div_ceil(RUNS).max(1));
        let runs: Vec<_> = runs.fold(|| vec![Vec::new(); count], gather).collect();
        let shard = |number: usize| Shard::new(runs.iter().flat_map(|run| &run[number]).copied());
        Self { shards: (0..count).into_par_iter().map(shard).collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.shards.iter().all(|shard| shard.entries.is_empty())
    }

    /// Makes later lookups of these keys fast.
    pub fn prefetch(&self, keys: impl IntoIterator<Item = u64>) {
        keys.into_iter().filter_map(|key| self.bucket(shorten(key)).first()).for_each(prefetch);
    }

    /// The entries whose keys start like this one.
    #[inline]
    fn bucket(&self, key: u32) -> &[(u32, CallId)] {
        let Some(shard) = self.shards.get(key as usize & self.shards.len().wrapping_sub(1)) else {
            return &[];
        };
        let bucket = (key >> shard.shift) as usize;
        &shard.entries[shard.buckets[bucket] as usize..shard.buckets[bucket + 1] as usize]
    }

    fn entries(&self, key: u64) -> &[(u32, CallId)] {
        let key = shorten(key);
        let entries = self.bucket(key);
        // Most buckets have only a few entries, and those are quicker to count than to search.
        if entries.len() <= 8 {
            let count = |is_before: fn(u32, u32) -> bool| {
                entries.iter().filter(|e| is_before(e.0, key)).count()
            };
            return &entries[count(|own, key| own < key)..count(|own, key| own <= key)];
        }
        &entries[entries.partition_point(|e| e.0 < key)..entries.partition_point(|e| e.0 <= key)]
    }

    pub fn count(&self, key: u64) -> usize {
        self.entries(key).len()
    }

    /// The calls with this key that come before `call`, nearest first.
    pub fn before(&self, key: u64, call: CallId) -> impl Iterator<Item = CallId> + Clone {
        let entries = self.entries(key);
        entries[..entries.partition_point(|e| e.1 < call)].iter().rev().map(|e| e.1)
    }

    /// The calls with this key that come after `call`, nearest first.
    pub fn after(&self, key: u64, call: CallId) -> impl Iterator<Item = CallId> + Clone {
        let entries = self.entries(key);
        entries[entries.partition_point(|e| e.1 <= call)..].iter().map(|e| e.1)
    }
}

impl Shard {
    /// `unsorted` must be in the order of the calls. A counting sort keeps that order.
    fn new(unsorted: impl Iterator<Item = (u32, CallId)> + Clone) -> Self {
        let len = unsorted.clone().count();
        let bits = (len / 2).max(2).ilog2();
        let (shift, mut buckets) = (u32::BITS - bits, vec![0_u32; (1 << bits) + 2]);
        unsorted.clone().for_each(|(key, _)| buckets[(key >> shift) as usize + 2] += 1);
        (1..buckets.len()).for_each(|at| buckets[at] += buckets[at - 1]);
        let mut entries = vec![(0, CallId::default()); len];
        unsorted.for_each(|entry| {
            // Filling a bucket moves this counter from the bucket's start to that of the next one.
            let next = &mut buckets[(entry.0 >> shift) as usize + 1];
            entries[*next as usize] = entry;
            *next += 1;
        });
        for bounds in buckets.windows(2).filter(|bounds| bounds[1] - bounds[0] > 1) {
            entries[bounds[0] as usize..bounds[1] as usize].sort_by_key(|entry| entry.0);
        }
        Self { entries, buckets, shift }
    }
}

fn shorten(key: u64) -> u32 {
    (key >> 32) as u32 ^ key as u32
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::mix;

    #[test]
    fn calls_are_found_nearest_first_on_each_side() {
        let index = CallIndex::new(100, |call, add| add(mix(1, call.index() as u64 % 10)));
        let numbers = |calls: Vec<CallId>| calls.into_iter().map(CallId::index).collect::<Vec<_>>();
        let (key, middle) = (mix(1, 3), CallId::new(33));
        assert_eq!(numbers(index.before(key, middle).collect()), [23, 13, 3]);
        assert_eq!(numbers(index.after(key, middle).take(2).collect()), [43, 53]);
        assert_eq!((index.count(key), index.count(mix(2, 3))), (10, 0));
        assert_eq!(CallIndex::default().count(key), 0);
    }
}
