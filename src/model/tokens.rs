//! Token counts, in buckets that never overlap.

use std::iter::Sum;
use std::ops::{Add, AddAssign};

use super::Lifetime;

/// The tokens of one call or of many, by how they are billed. Sums use `u64`. A single call uses
/// `u32`, which halves the memory that it needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tokens<N = u64> {
    pub uncached: N,
    pub read: N,
    /// Written to the cache at the default lifetime.
    pub write_short: N,
    /// Written to the cache at the longer and more expensive lifetime: 1 hour on Claude, 12 hours
    /// on GPT.
    pub write_long: N,
    /// All billed output, reasoning included.
    pub output: N,
}

impl<N: Copy + Into<u64>> Tokens<N> {
    pub fn written(&self) -> u64 {
        self.write_short.into() + self.write_long.into()
    }

    /// The length of the prefix that is in the cache after the call.
    pub fn cached(&self) -> u64 {
        self.read.into() + self.written()
    }

    pub fn prompt(&self) -> u64 {
        self.uncached.into() + self.cached()
    }

    pub fn wide(self) -> Tokens {
        self.map(Into::into)
    }

    pub(super) fn map<M>(self, convert: impl Fn(N) -> M) -> Tokens<M> {
        let [uncached, read, write_short, write_long, output] =
            [self.uncached, self.read, self.write_short, self.write_long, self.output].map(convert);
        Tokens { uncached, read, write_short, write_long, output }
    }
}

impl Tokens {
    /// Splits a prompt into its buckets. The first `read` tokens are read from the cache, those
    /// from there up to `cached` are written to it, and the rest are uncached.
    pub fn split(prompt: u64, read: u64, cached: u64, lifetime: Lifetime, output: u64) -> Self {
        let written = |at| if lifetime == at { cached - read } else { 0 };
        let (write_short, write_long) = (written(Lifetime::Short), written(Lifetime::Long));
        Self { uncached: prompt - cached, read, write_short, write_long, output }
    }

    pub fn narrow(self) -> Tokens<u32> {
        self.map(narrow)
    }
}

/// Converts a count to `u32`, capping it. No real prompt has four billion tokens, but a damaged log
/// may claim that.
pub fn narrow(tokens: u64) -> u32 {
    tokens.try_into().unwrap_or(u32::MAX)
}

/// The nearest integer. On most processors `f64::round` is a call into a library, and slower.
pub fn nearest(amount: f64) -> i64 {
    (amount + 0.5_f64.next_down().copysign(amount)) as i64
}

impl Add for Tokens {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            uncached: self.uncached + other.uncached,
            read: self.read + other.read,
            write_short: self.write_short + other.write_short,
            write_long: self.write_long + other.write_long,
            output: self.output + other.output,
        }
    }
}

impl AddAssign for Tokens {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Tokens {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), Add::add)
    }
}
