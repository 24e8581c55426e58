//! Sums over calls.

use std::iter::Sum;
use std::ops::AddAssign;

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::{Basis, CallCost, Column, Tokens, Usd};

/// The tokens and dollars of any number of calls, with counts of those that are not fully known.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub calls: u64,
    pub tokens: Tokens,
    /// The sum over the calls that have a price, or `None` if no call has one.
    pub usd: Option<Usd>,
    pub unpriced_calls: u64,
    /// Calls whose model has no price, and whose cost is the one that their client logged.
    pub client_priced_calls: u64,
    /// Calls with no usage, whose tokens are estimated from their text.
    pub estimated_calls: u64,
    /// Calls whose usage has no cache counters.
    pub uncounted_calls: u64,
    /// Calls that failed, or whose size is unknown.
    pub empty_calls: u64,
    /// The reads and the prompt tokens of the calls whose usage has cache counters.
    counted_reads: u64,
    counted_prompts: u64,
}

impl Totals {
    pub fn of(call: &CallCost) -> Self {
        let (usd, tokens, is_empty) = (call.usd(), call.billed(), call.basis == Basis::Empty);
        let counted = if call.basis == Basis::Recorded { tokens } else { Tokens::default() };
        Self {
            calls: 1,
            tokens,
            usd,
            unpriced_calls: (usd.is_none() && !is_empty).into(),
            client_priced_calls: call.is_client_figure().into(),
            estimated_calls: (call.basis == Basis::Estimated).into(),
            uncounted_calls: (call.basis == Basis::RecordedWithoutCache).into(),
            empty_calls: is_empty.into(),
            counted_reads: counted.read,
            counted_prompts: counted.prompt(),
        }
    }

    /// The totals of all calls.
    pub fn of_all(costs: &Column<CallCost>) -> Self {
        costs.counted().map(|(cost, calls)| Self::of(cost).times(calls)).sum()
    }

    /// The totals if every call had been made this many times.
    pub fn times(self, count: u64) -> Self {
        Self {
            calls: self.calls * count,
            tokens: self.tokens.map(|tokens| tokens * count),
            usd: self.usd.map(|usd| Usd(usd.0 * i128::from(count))),
            unpriced_calls: self.unpriced_calls * count,
            client_priced_calls: self.client_priced_calls * count,
            estimated_calls: self.estimated_calls * count,
            uncounted_calls: self.uncounted_calls * count,
            empty_calls: self.empty_calls * count,
            counted_reads: self.counted_reads * count,
            counted_prompts: self.counted_prompts * count,
        }
    }

    /// The share of prompt tokens that was read from the cache. Only calls whose usage has cache
    /// counters count.
    pub fn hit_rate(&self) -> Option<f64> {
        (self.counted_prompts > 0).then(|| self.counted_reads as f64 / self.counted_prompts as f64)
    }

    /// The share of prompt tokens that was read from the cache, with simulated calls included.
    pub fn simulated_hit_rate(&self) -> Option<f64> {
        let prompts = self.tokens.prompt();
        (prompts > 0).then(|| self.tokens.read as f64 / prompts as f64)
    }

    /// The calls that sent a prompt but are not part of the hit rate.
    pub fn calls_outside_hit_rate(&self) -> u64 {
        self.estimated_calls + self.uncounted_calls
    }
}

impl AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        self.calls += other.calls;
        self.tokens += other.tokens;
        self.usd = Usd::add_known(self.usd, other.usd);
        self.unpriced_calls += other.unpriced_calls;
        self.client_priced_calls += other.client_priced_calls;
        self.estimated_calls += other.estimated_calls;
        self.uncounted_calls += other.uncounted_calls;
        self.empty_calls += other.empty_calls;
        self.counted_reads += other.counted_reads;
        self.counted_prompts += other.counted_prompts;
    }
}

impl Sum for Totals {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut sum = Self::default();
        parts.for_each(|part| sum += part);
        sum
    }
}

impl Serialize for Totals {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("calls", &self.calls)?;
        map.serialize_entry("uncached_tokens", &self.tokens.uncached)?;
        map.serialize_entry("read_tokens", &self.tokens.read)?;
        map.serialize_entry("write_tokens", &self.tokens.written())?;
        map.serialize_entry("output_tokens", &self.tokens.output)?;
        map.serialize_entry("hit_rate", &self.hit_rate())?;
        map.serialize_entry("calls_outside_hit_rate", &self.calls_outside_hit_rate())?;
        map.serialize_entry("usd", &self.usd)?;
        map.serialize_entry("unpriced_calls", &self.unpriced_calls)?;
        map.serialize_entry("estimated_calls", &self.estimated_calls)?;
        if self.client_priced_calls > 0 {
            map.serialize_entry("client_priced_calls", &self.client_priced_calls)?;
        }
        map.end()
    }
}
