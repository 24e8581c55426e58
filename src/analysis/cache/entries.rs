//! The entries of a cache that writes only at breakpoints, each with its own lifetime.

use rustc_hash::FxHashMap;

use super::forecast::{Forecast, Obstacle, expiry};
use super::scale::TokenScale;
use super::view::Point;
use crate::model::{CacheRules, CallId, Lifetime, Time, Tokens};

/// An entry can be read once the response that writes it has begun. That takes at least this long.
const READY_SECONDS: f64 = 1.0;
/// A response seldom takes longer than this to begin, so an older entry counts as surely ready.
const YOUNG_SECONDS: f64 = 10.0;

/// The call that is using the cache.
pub struct CacheClient {
    pub id: CallId,
    pub time: Option<Time>,
    /// The call whose reply this call waited for. Calls after that one may have run in parallel
    /// with this call, so their entries may not be ready.
    pub waited_for: Option<CallId>,
    pub failed: bool,
    /// The recorded usage, if it is plausible. It gives the size of the last entry that this call
    /// writes.
    pub usage: Option<Tokens<u32>>,
    pub scale: TokenScale,
    pub rules: CacheRules,
}

/// A place in the prompt where an entry may end.
pub struct Lookup {
    pub point: Point,
    /// The distance back from the nearest breakpoint, if the provider does not search that far.
    /// `None` if the point is within reach.
    pub out_of_reach: Option<u32>,
}

#[derive(Clone, Copy)]
struct CacheEntry {
    tokens: u32,
    /// Whether `tokens` comes from usage, and not from an estimate.
    exact: bool,
    lifetime: Lifetime,
    writer: CallId,
    written: Option<Time>,
    used: Option<Time>,
}

/// Maps the key of a prefix to its entry.
#[derive(Default)]
pub struct EntryStore(FxHashMap<u64, CacheEntry>);

impl EntryStore {
    /// Predicts what a call reads, and then stores what it writes. `lookups` come last first, and
    /// `writes` in the order of the prompt.
    pub fn serve(
        &mut self,
        client: &CacheClient,
        lookups: impl Iterator<Item = Lookup>,
        writes: &[(Point, Lifetime)],
    ) -> Forecast {
        let (hit, obstacle) = self.look_up(client, lookups);
        let read = hit.map_or(0, |(_, entry)| entry.tokens);
        let last_breakpoint = writes.last().map(|(point, _)| match hit {
            Some((at, _)) => read.saturating_add(client.scale.span(point.weight - at.weight)),
            None => client.scale.at(point.weight),
        });
        // If usage shows that nothing was cached, the breakpoints had no effect.
        if !client.failed && client.usage.is_none_or(|usage| usage.cached() > 0) {
            self.write(client, writes);
            if let Some((point, _)) = hit {
                self.refresh(client, point);
            }
        }
        Forecast {
            read: Some(read),
            exact: hit.is_none_or(|(_, entry)| entry.exact),
            cached: client.rules.cacheable(last_breakpoint.unwrap_or(0)).max(read),
            last_breakpoint,
            lifetime: writes.last().map(|&(_, lifetime)| lifetime).unwrap_or_default(),
            obstacle,
        }
    }

    /// Finds the longest entry that the call can read, and the reason why it cannot read a longer
    /// one.
    fn look_up(
        &self,
        client: &CacheClient,
        lookups: impl Iterator<Item = Lookup>,
    ) -> (Option<(Point, CacheEntry)>, Option<Obstacle>) {
        let (mut hit, mut longest, mut longest_alive) = (None, None, None);
        for Lookup { point, out_of_reach } in lookups {
            let Some(&entry) = self.0.get(&point.key) else { continue };
            let obstacle = entry.obstacle(client, out_of_reach);
            let blocked = obstacle.map(|obstacle| (obstacle, entry.tokens));
            longest = longest.or(blocked);
            match obstacle {
                None | Some(Obstacle::Young) => {
                    hit = Some((point, entry));
                    break;
                }
                Some(Obstacle::Expired { .. }) => {}
                Some(_) => longest_alive = longest_alive.or(blocked),
            }
        }
        // With two lifetimes in one prompt, the longest entry may have expired while a shorter one
        // is alive but out of reach. The obstacle that loses more tokens is the one to report.
        let read = hit.map_or(0, |(_, entry)| entry.tokens);
        let whole = longest.map_or(0, |(_, tokens)| tokens);
        let loses_more = |&(_, tokens): &(Obstacle, u32)| {
            tokens.saturating_sub(read) >= whole.saturating_sub(tokens)
        };
        (hit, longest_alive.filter(loses_more).or(longest).map(|(obstacle, _)| obstacle))
    }

    fn write(&mut self, client: &CacheClient, writes: &[(Point, Lifetime)]) {
        for (index, &(point, lifetime)) in writes.iter().enumerate() {
            // Usage reveals the size of the last entry only.
            let is_last = index + 1 == writes.len();
            let (tokens, exact) = match client.usage {
                Some(usage) if is_last => (usage.cached() as u32, true),
                _ => (client.scale.at(point.weight), false),
            };
            if !exact && tokens < client.rules.minimum {
                continue;
            }
            let (writer, now) = (client.id, client.time);
            let new = CacheEntry { tokens, exact, lifetime, writer, written: now, used: now };
            let entry = self.0.entry(point.key).or_insert(new);
            if entry.expiry(client).is_some() {
                (entry.writer, entry.written) = (writer, now);
            }
            (entry.used, entry.lifetime) = (now, lifetime);
            if exact {
                (entry.tokens, entry.exact) = (tokens, true);
            }
        }
    }

    /// A read restarts the entry's lifetime. If the recorded read is close to the entry's estimated
    /// size, it is taken as the exact size.
    fn refresh(&mut self, client: &CacheClient, hit: Point) {
        let Some(entry) = self.0.get_mut(&hit.key) else { return };
        entry.used = client.time;
        if let Some(usage) = client.usage
            && !entry.exact
            && usage.read.abs_diff(entry.tokens) < entry.tokens / 3
        {
            (entry.tokens, entry.exact) = (usage.read, true);
        }
    }
}

impl CacheEntry {
    fn obstacle(&self, client: &CacheClient, out_of_reach: Option<u32>) -> Option<Obstacle> {
        let too_far = out_of_reach.map(|distance| Obstacle::OutOfReach {
            distance: distance.try_into().unwrap_or(u16::MAX),
            tokens: self.tokens,
        });
        self.expiry(client).or(too_far).or_else(|| match self.age_for_parallel_call(client)? {
            // An age of exactly zero comes from timestamps in whole seconds. Those cannot
            // distinguish parallel calls from consecutive calls, so the entry may well be ready.
            age if age > 0.0 && age < READY_SECONDS => Some(Obstacle::Unready),
            age if age < YOUNG_SECONDS => Some(Obstacle::Young),
            _ => None,
        })
    }

    fn expiry(&self, client: &CacheClient) -> Option<Obstacle> {
        expiry(client.time, self.used, client.rules.seconds(self.lifetime))
    }

    /// Seconds since the entry was written. `None` if this call waited for the writer's reply, so
    /// that the entry is surely ready, or if a time is unknown.
    fn age_for_parallel_call(&self, client: &CacheClient) -> Option<f64> {
        if client.waited_for.is_some_and(|awaited| self.writer <= awaited) {
            return None;
        }
        Some(client.time?.seconds_since(self.written?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Family, NodeId, Section, Weight};

    const RULES: CacheRules = CacheRules {
        family: Family::Breakpoints,
        minimum: 1024,
        short_lifetime: Some(300),
        long_lifetime: Some(3600),
    };

    /// A call in a test. Prefixes of one size have the same text, and a weight is one token.
    #[derive(Clone, Copy)]
    struct Sent {
        at_second: f64,
        breakpoint: u32,
        lifetime: Lifetime,
        out_of_reach: Option<u32>,
        failed: bool,
        /// The read and written tokens in its usage.
        usage: Option<(u32, u32)>,
    }

    fn sent(at_second: f64, breakpoint: u32) -> Sent {
        let lifetime = Lifetime::Short;
        Sent { at_second, breakpoint, lifetime, out_of_reach: None, failed: false, usage: None }
    }

    fn point(tokens: u32) -> Point {
        let (section, node) = (Section::History, NodeId::default());
        Point { key: tokens.into(), weight: Weight(tokens), section, node }
    }

    fn forecast_of_last(calls: &[Sent]) -> Forecast {
        let mut store = EntryStore::default();
        let serve = |(id, call): (CallId, &Sent)| {
            let usage = |(read, write_short)| Tokens { read, write_short, ..Tokens::default() };
            let client = CacheClient {
                id,
                time: Time::from_millis(1000 + (call.at_second * 1e3) as i64),
                waited_for: None,
                failed: call.failed,
                usage: call.usage.map(usage),
                scale: TokenScale::one_to_one(call.breakpoint),
                rules: RULES,
            };
            let ends = (1..=call.breakpoint / 500).rev().map(|block| point(block * 500));
            let lookups = ends.map(|point| Lookup { point, out_of_reach: call.out_of_reach });
            store.serve(&client, lookups, &[(point(call.breakpoint), call.lifetime)])
        };
        CallId::enumerate(calls).map(serve).collect::<Vec<_>>().pop().unwrap()
    }

    #[test]
    fn a_call_reads_the_longest_entry_that_is_alive_ready_and_in_reach() {
        let first = sent(0.0, 2000);
        let expired = |idle: f64, minutes| Some(Obstacle::Expired { idle: idle.into(), minutes });
        let long = Sent { lifetime: Lifetime::Long, ..first };
        let far = Sent { out_of_reach: Some(25), ..sent(60.0, 3000) };
        let too_far = Some(Obstacle::OutOfReach { distance: 25, tokens: 2000 });
        let far_and_late = |breakpoint| Sent { at_second: 660.0, breakpoint, ..far };
        let table = [
            ("mostly too far", vec![long, sent(60.0, 2500), far_and_late(3000)], 0, too_far),
            (
                "mostly expired",
                vec![long, sent(60.0, 8000), far_and_late(9000)],
                0,
                expired(600.0, 5),
            ),
            ("a cold cache", vec![first], 0, None),
            ("a longer prompt", vec![first, sent(60.0, 3000)], 2000, None),
            ("the longest entry", vec![first, sent(60.0, 2500), sent(90.0, 3000)], 2500, None),
            ("the last second", vec![first, sent(300.0, 3000)], 2000, None),
            ("one second late", vec![first, sent(301.0, 3000)], 0, expired(301.0, 5)),
            ("a read renews", vec![first, sent(200.0, 3000), sent(400.0, 2500)], 2000, None),
            ("the long lifetime", vec![long, sent(3000.0, 3000)], 2000, None),
            ("past the long one", vec![long, sent(4000.0, 3000)], 0, expired(4000.0, 60)),
            ("under the minimum", vec![sent(0.0, 1000), sent(60.0, 3000)], 0, None),
            ("too far back", vec![first, far], 0, too_far),
            ("not ready yet", vec![first, sent(0.5, 2000)], 0, Some(Obstacle::Unready)),
            ("perhaps ready", vec![first, sent(3.0, 2000)], 2000, Some(Obstacle::Young)),
            ("a failed writer", vec![Sent { failed: true, ..first }, sent(60.0, 3000)], 0, None),
            ("no write", vec![Sent { usage: Some((0, 0)), ..first }, sent(60.0, 3000)], 0, None),
        ];
        for (name, calls, read, obstacle) in table {
            let forecast = forecast_of_last(&calls);
            assert_eq!((forecast.read, forecast.obstacle), (Some(read), obstacle), "{name}");
        }
    }

    #[test]
    fn usage_makes_later_forecasts_exact_but_not_its_own() {
        let (first, last) = (sent(0.0, 2000), sent(120.0, 2500));
        let writer = Sent { usage: Some((0, 2345)), ..first };
        let reader = Sent { usage: Some((2345, 900)), ..sent(60.0, 3000) };
        let table = [
            (vec![first, last], 2000, false),
            (vec![writer, last], 2345, true),
            (vec![first, reader], 2000, false),
            (vec![first, reader, last], 2345, true),
        ];
        for (calls, read, exact) in table {
            let forecast = forecast_of_last(&calls);
            assert_eq!((forecast.read, forecast.exact), (Some(read), exact));
        }
    }
}
