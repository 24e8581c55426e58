//! One value for each call, with equal values stored once.

use std::hash::{BuildHasher, Hash};
use std::ops::Index;

use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use super::CallId;

/// A list that a [`CallId`] indexes.
///
/// The logs with the most calls are those of short single calls, as from a classifier. The analysis
/// gives the same result for many of those, so the calls of a page share one copy of it.
#[derive(Clone)]
pub struct Column<T> {
    pages: Vec<Page<T>>,
    /// Each page but the last has two to the power of this many calls.
    page_bits: u32,
}

#[derive(Clone)]
struct Page<T> {
    values: Vec<T>,
    /// For each call, an index into `values`.
    of_call: Vec<u16>,
}

/// Whether other calls are likely to have the same value. Looking for it takes time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    Likely,
    Unlikely,
}

/// Large pages share more, and small ones spread better over the threads.
fn page_bits(calls: usize) -> u32 {
    (calls / 16).max(1).ilog2().clamp(8, u16::BITS)
}

impl<T: Hash + Eq> Column<T> {
    /// Calls `value_of` for each call, on several threads.
    pub fn in_parallel(calls: usize, value_of: impl Fn(CallId) -> (T, Sharing) + Sync) -> Self
    where
        T: Send,
    {
        let page_bits = page_bits(calls);
        let page = |start: usize| {
            let ids = (start..calls.min(start + (1 << page_bits))).map(CallId::new);
            Page::new(ids.map(&value_of))
        };
        let starts = (0..calls).into_par_iter().step_by(1 << page_bits).with_max_len(1);
        Self { pages: starts.map(page).collect(), page_bits }
    }

    /// Calls `value_of` for each call, in order.
    pub fn in_order(calls: usize, mut value_of: impl FnMut(CallId) -> (T, Sharing)) -> Self {
        let page_bits = page_bits(calls);
        let page = |start: usize| {
            let ids = (start..calls.min(start + (1 << page_bits))).map(CallId::new);
            Page::new(ids.map(&mut value_of))
        };
        Self { pages: (0..calls).step_by(1 << page_bits).map(page).collect(), page_bits }
    }
}

impl<T: Hash + Eq> Page<T> {
    #[inline]
    fn new(all: impl ExactSizeIterator<Item = (T, Sharing)>) -> Self {
        let mut values = Vec::with_capacity(all.len());
        // For each hash, the latest value that had it.
        let mut latest = vec![0_u16; all.len().next_power_of_two()];
        let of_call = all.map(|(value, sharing)| {
            if sharing == Sharing::Likely {
                let hash = FxBuildHasher.hash_one(&value) as usize & (latest.len() - 1);
                if values.get(usize::from(latest[hash])) == Some(&value) {
                    return latest[hash];
                }
                latest[hash] = values.len() as u16;
            }
            values.push(value);
            (values.len() - 1) as u16
        });
        let of_call = of_call.collect();
        values.shrink_to_fit();
        Self { values, of_call }
    }
}

impl<T> Column<T> {
    pub fn len(&self) -> usize {
        let last = self.pages.last();
        last.map_or(0, |last| ((self.pages.len() - 1) << self.page_bits) + last.of_call.len())
    }

    /// The value of each call, in order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> + Clone {
        self.pages
            .iter()
            .flat_map(|page| page.of_call.iter().map(|&at| &page.values[usize::from(at)]))
    }

    /// Each call with its value, in order.
    pub fn enumerate(&self) -> impl DoubleEndedIterator<Item = (CallId, &T)> + Clone {
        CallId::all(self.len()).map(|id| (id, &self[id]))
    }

    /// Each value at least once, but a shared one fewer times than it has calls.
    pub fn distinct(&self) -> impl Iterator<Item = &T> + Clone {
        self.pages.iter().flat_map(|page| &page.values)
    }

    pub fn distinct_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.pages.iter_mut().flat_map(|page| &mut page.values)
    }

    /// Like [`Self::distinct`], with the number of calls that each item stands for.
    pub fn counted(&self) -> impl Iterator<Item = (&T, u64)> {
        self.pages.iter().flat_map(|page| {
            let mut counts = vec![0; page.values.len()];
            page.of_call.iter().for_each(|&at| counts[usize::from(at)] += 1);
            page.values.iter().zip(counts)
        })
    }

    /// The number of calls for whose value `holds` is true.
    pub fn count(&self, holds: impl Fn(&T) -> bool) -> u64 {
        self.counted().filter(|(value, _)| holds(value)).map(|(_, calls)| calls).sum()
    }

    /// Applies each call's patch to its value. Calls that shared a value still do if their patches
    /// are equal too.
    pub fn patch<P: Hash + Eq>(
        &mut self,
        patch_of: impl Fn(CallId) -> P + Sync,
        apply: impl Fn(&mut T, &P) + Sync,
    ) where
        T: Clone + Send,
    {
        let page_bits = self.page_bits;
        self.pages.par_iter_mut().with_max_len(1).enumerate().for_each(|(number, page)| {
            let patch_at = |at: usize| patch_of(CallId::new((number << page_bits) + at));
            if page.values.len() == page.of_call.len() {
                let values = page.values.iter_mut().enumerate();
                return values.for_each(|(at, value)| apply(value, &patch_at(at)));
            }
            let old = page.of_call.iter().enumerate();
            let pairs = Page::new(old.map(|(at, &old)| ((old, patch_at(at)), Sharing::Likely)));
            let patched = pairs.values.iter().map(|(old, patch)| {
                let mut value = page.values[usize::from(*old)].clone();
                apply(&mut value, patch);
                value
            });
            *page = Page { values: patched.collect(), of_call: pairs.of_call };
        });
    }
}

impl<T> Default for Column<T> {
    fn default() -> Self {
        Self { pages: Vec::new(), page_bits: 0 }
    }
}

impl<T: Hash + Eq> From<Vec<T>> for Column<T> {
    fn from(values: Vec<T>) -> Self {
        let (calls, mut values) = (values.len(), values.into_iter());
        Self::in_order(calls, |_| {
            (values.next().expect("a value for each call"), Sharing::Unlikely)
        })
    }
}

impl<T> Index<CallId> for Column<T> {
    type Output = T;

    #[inline]
    fn index(&self, id: CallId) -> &T {
        let page = &self.pages[id.index() >> self.page_bits];
        &page.values[usize::from(page.of_call[id.index() & ((1 << self.page_bits) - 1)])]
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: prop::test_runner::RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn behaves_like_a_plain_list(
            calls in prop::collection::vec((0..20_u64, any::<bool>(), 0..3_u64), 0..1200),
            any_is_shared in any::<bool>(),
        ) {
            let sharing = |id: CallId| if calls[id].1 && any_is_shared { Sharing::Likely } else { Sharing::Unlikely };
            let mut column = Column::in_parallel(calls.len(), |id| (calls[id].0, sharing(id)));
            prop_assert!(column.iter().eq(calls.iter().map(|call| &call.0)));

            column.patch(|id| calls[id].2, |value, patch| *value += 100 * patch);
            let plain: Vec<_> = calls.iter().map(|call| call.0 + 100 * call.2).collect();
            prop_assert!(column.enumerate().eq(CallId::enumerate(&plain)));
            let sum: u64 = column.counted().map(|(value, count)| value * count).sum();
            prop_assert_eq!(sum, plain.iter().sum::<u64>());
        }
    }

    #[test]
    fn stores_a_repeated_value_once_for_each_page() {
        let column = Column::in_order(100_000, |_| (7, Sharing::Likely));
        assert_eq!((column.len(), column.distinct().count()), (100_000, 25));
    }
}
