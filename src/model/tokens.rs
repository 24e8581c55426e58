//! Token counts, in buckets that never overlap.

use std::iter::Sum;
use std::ops::{Add, AddAssign};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tokens {
    pub uncached: u64,
    pub read: u64,
    /// Written to the cache at the default lifetime.
    pub write_short: u64,
    /// Written at the longer, dearer lifetime: 1 hour on Claude, 12 hours on GPT.
    pub write_long: u64,
    /// All billed output, reasoning included.
    pub output: u64,
}

impl Tokens {
    pub fn written(&self) -> u64 {
        self.write_short + self.write_long
    }

    /// The length of the prefix that is in the cache after the call.
    pub fn cached(&self) -> u64 {
        self.read + self.written()
    }

    pub fn prompt(&self) -> u64 {
        self.uncached + self.cached()
    }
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
