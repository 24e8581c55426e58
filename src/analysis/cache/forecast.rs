//! What the cache model predicts for one call, and when an entry expires.

use crate::model::{CallId, Lifetime, Time, Tokens, Weight};

/// What the cache model expects to happen on one call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Forecast {
    /// The tokens read from the cache. `None` if this cache cannot be simulated.
    pub read: Option<u32>,
    /// Whether `read` is a size that earlier usage revealed, and not an estimate.
    pub exact: bool,
    /// The tokens of this prompt that are in the cache after the call.
    pub cached: u32,
    /// The size of the prefix that ends at the last breakpoint, if the request has one.
    pub last_breakpoint: Option<u32>,
    pub lifetime: Lifetime,
    /// Why this call cannot read a longer entry that an earlier call wrote.
    pub obstacle: Option<Obstacle>,
}

impl Forecast {
    /// How a prompt of this size is billed if the forecast comes true.
    pub fn split(&self, prompt: u32, output: u64) -> Tokens {
        let read = self.read.unwrap_or(0).min(prompt);
        let cached = self.cached.clamp(read, prompt);
        Tokens::split(prompt.into(), read.into(), cached.into(), self.lifetime, output)
    }
}

/// What keeps a call from reading an entry whose text it matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Obstacle {
    /// The entry went unused for `idle`, and its lifetime is this many `minutes`.
    Expired { idle: Seconds, minutes: u16 },
    /// An entry of this many `tokens` ends `distance` positions before the nearest breakpoint,
    /// which is further than the provider searches.
    OutOfReach { distance: u16, tokens: u32 },
    /// A parallel call wrote the entry too recently for it to be ready.
    Unready,
    /// Another call wrote the entry some seconds earlier. The forecast reads it, but it may not
    /// have been ready.
    Young,
}

/// The bits of an `f32`, which can be hashed and compared as the number cannot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Seconds(u32);

impl From<f64> for Seconds {
    fn from(seconds: f64) -> Self {
        Self((seconds as f32).to_bits())
    }
}

impl From<Seconds> for f64 {
    fn from(seconds: Seconds) -> Self {
        f32::from_bits(seconds.0).into()
    }
}

/// A prefix that two calls have in common.
#[derive(Clone, Copy, Debug)]
pub struct SharedPrefix {
    pub weight: Weight,
    /// The latest earlier call that sent it.
    pub by: CallId,
}

/// Returns [`Obstacle::Expired`] if an entry that lasts `lifetime` seconds is gone by `now`.
/// An entry is taken to be alive if either time or the lifetime is unknown.
pub fn expiry(
    now: Option<Time>,
    last_used: Option<Time>,
    lifetime: Option<u32>,
) -> Option<Obstacle> {
    let (idle, lifetime) = (now?.seconds_since(last_used?), lifetime?);
    has_expired(idle, lifetime)
        .then_some(Obstacle::Expired { idle: idle.into(), minutes: (lifetime / 60) as u16 })
}

/// Whether an entry that lasts `lifetime` seconds is gone after `idle` seconds without a use.
pub fn has_expired(idle: f64, lifetime: u32) -> bool {
    idle > f64::from(lifetime)
}
