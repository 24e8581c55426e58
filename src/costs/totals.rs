//! Sums of calls, whole and in groups.

use std::cmp::Reverse;
use std::hash::Hash;
use std::iter::Sum;
use std::ops::AddAssign;

use rustc_hash::FxHashMap;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use crate::model::{Basis, Step, Tokens, Usd};

#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub calls: u64,
    pub tokens: Tokens,
    /// Over the priced calls; `None` if none was.
    pub usd: Option<Usd>,
    pub unpriced_calls: u64,
    pub estimated_calls: u64,
    pub empty_calls: u64,
    /// Of the calls whose usage has cache counters.
    counted: Tokens,
}

impl Totals {
    pub fn of(step: &Step) -> Self {
        let (usd, tokens, empty) = (step.usd(), step.billed(), step.basis == Basis::Empty);
        Self {
            calls: 1,
            tokens,
            usd,
            unpriced_calls: (usd.is_none() && !empty).into(),
            estimated_calls: (step.basis == Basis::Estimated).into(),
            empty_calls: empty.into(),
            counted: if step.basis == Basis::Recorded { tokens } else { Tokens::default() },
        }
    }

    pub fn hit_rate(&self) -> Option<f64> {
        let prompt = self.counted.prompt();
        (prompt > 0).then(|| self.counted.read as f64 / prompt as f64)
    }
}

impl AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        self.calls += other.calls;
        self.tokens += other.tokens;
        self.usd = Usd::add_known(self.usd, other.usd);
        self.unpriced_calls += other.unpriced_calls;
        self.estimated_calls += other.estimated_calls;
        self.empty_calls += other.empty_calls;
        self.counted += other.counted;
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
        map.serialize_entry("usd", &self.usd)?;
        map.serialize_entry("unpriced_calls", &self.unpriced_calls)?;
        map.serialize_entry("estimated_calls", &self.estimated_calls)?;
        map.end()
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Group {
    pub name: String,
    #[serde(flatten)]
    pub totals: Totals,
}

#[derive(Clone, Debug, Serialize)]
pub struct Groups {
    /// What the groups differ in: `day`, `thread`, `project`.
    pub by: String,
    /// Dearest first, but days in their order.
    pub groups: Vec<Group>,
}

impl Groups {
    /// `key` takes a call's place in `steps`. `name` also gets that of the group's first call.
    pub fn new<K: Hash + Eq>(
        by: &str,
        steps: &[Step],
        key: impl Fn(usize) -> K,
        name: impl Fn(K, usize) -> String,
    ) -> Self {
        let mut sums: FxHashMap<K, (usize, Totals)> = FxHashMap::default();
        for (call, step) in steps.iter().enumerate() {
            sums.entry(key(call)).or_insert((call, Totals::default())).1 += Totals::of(step);
        }
        let mut sums: Vec<_> = sums.into_iter().collect();
        sums.sort_unstable_by_key(|&(_, (first, it))| {
            (Reverse((it.usd, it.tokens.prompt())), first)
        });
        let named = |(key, (first, totals))| Group { name: name(key, first), totals };
        Self { by: by.to_owned(), groups: sums.into_iter().map(named).collect() }
    }

    pub fn by_model(steps: &[Step]) -> Self {
        let name = |name: &str, _| if name.is_empty() { "(unnamed)" } else { name }.to_owned();
        Self::new("model", steps, |call| steps[call].model.spec.name.as_str(), name)
    }

    pub fn by_day(steps: &[Step]) -> Self {
        const MILLIS_A_DAY: i64 = 86_400_000;
        let day = |call: usize| steps[call].time.map(|it| it.millis().div_euclid(MILLIS_A_DAY));
        let name = |_, first: usize| {
            steps[first].time.map_or("(undated)".to_owned(), |time| time.day().to_string())
        };
        let mut days = Self::new("day", steps, day, name);
        days.groups.sort_by(|a, b| a.name.cmp(&b.name));
        days
    }
}

impl Group {
    /// At most `limit` rows: the dearest or the latest days, and one for the rest.
    pub fn shortened(groups: &[Self], by: &str, limit: usize) -> Vec<Self> {
        if groups.len() <= limit {
            return groups.to_vec();
        }
        let rest = |groups: &[Self], which: &str| Self {
            name: format!("({} {which})", crate::words::grouped(groups.len() as u64)),
            totals: groups.iter().map(|group| group.totals).sum(),
        };
        if by == "day" {
            let (earlier, latest) = groups.split_at(groups.len() + 1 - limit);
            [&[rest(earlier, "earlier")], latest].concat()
        } else {
            let (dearest, others) = groups.split_at(limit - 1);
            [dearest, &[rest(others, "more")]].concat()
        }
    }
}
