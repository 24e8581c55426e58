//! The ways of caching that a replay can assume, and what a call reads and writes under each.

use super::resized::ResizedCall;
use crate::analysis::cache::has_expired;
use crate::model::{CLOSING_TOKENS, CacheUse, CallCost, Family, Lifetime, Priced, Tokens};

/// A keep-alive ping goes out this often, a little before a five-minute entry expires.
pub const PING_SECONDS: u32 = 270;
/// At Claude's usual prices, more pings than this cost more than writing the prompt again.
pub const MOST_USEFUL_PINGS: u8 = 11;

/// How the cache behaves in a replay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caching {
    /// Every call costs what it was billed.
    Billed,
    /// Every prompt token is billed at the plain input price.
    Off,
    /// Every break is fixed, nothing expires, and a call writes only what a later call reads.
    Ideal,
    /// Every break is fixed, but entries expire in the recorded pauses.
    Unbroken(Expiry),
    /// The cache has settings that a user can really apply. Breaks remain unless they are repaired,
    /// and a breakpoint writes an entry whether or not a later call reads it.
    SetUp(CacheSetup),
}

/// The cache settings of an application. The default is whatever the log has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CacheSetup {
    pub breakpoints: Breakpoints,
    pub expiry: Expiry,
}

/// Where the requests put their cache breakpoints.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Breakpoints {
    #[default]
    AsLogged,
    /// One after the part that conversations share, and one on the last block.
    SharedPartAndLastBlock(SharedPart),
    /// One after the preamble, and one before the text at the end that the next call leaves out.
    BeforeTemporaryText,
    SharedPartOnly(SharedPart),
    Removed,
}

/// The start of the prompt that an application's conversations have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SharedPart {
    Preamble,
    /// This many tokens: less than the preamble, or the preamble and a document after it.
    Tokens(u32),
}

/// How long entries last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Expiry {
    #[default]
    AsLogged,
    Short,
    Long,
    /// The short lifetime, renewed by at most this many pings in each pause.
    KeptAlive(u8),
}

/// Which of the entries that a call could read have survived the pause before it.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Survivors {
    whole_prefix: bool,
    preamble: bool,
}

impl Caching {
    /// What a call reads and leaves in the cache, and whether its breakpoints are at other
    /// positions than in the log.
    #[inline(always)]
    pub(super) fn cache_use(self, call: &ResizedCall) -> (CacheUse, bool) {
        match self {
            Self::Billed => (CacheUse::of(&call.cost.tokens.wide()), false),
            Self::Off => (CacheUse::default(), false),
            Self::Ideal => (call.ideal(), false),
            Self::Unbroken(expiry) => (unbroken(expiry, call), false),
            Self::SetUp(setup) => {
                let placed = setup.breakpoints.positions(call);
                (setup.cache_use(call, placed), placed.is_some())
            }
        }
    }

    /// The pings that are sent in the pause before a call.
    #[inline(always)]
    pub(super) fn pings_before(self, cost: &CallCost) -> u32 {
        self.expiry().pings_before(cost)
    }

    /// The pings that are sent after the last call of a conversation. A real client cannot know
    /// that no further call will come, so `SetUp` pays for these pings.
    #[inline(always)]
    pub(super) fn pings_after_last(self, cost: &CallCost) -> u32 {
        if let Self::SetUp(setup) = self { setup.expiry.most_pings(cost) } else { 0 }
    }

    /// Splits the tokens of one prompt and its output into the buckets that are billed.
    #[inline(always)]
    pub fn tokens(self, cost: &CallCost, prompt: u32, cache: CacheUse, output: u32) -> Tokens {
        let cache = if self == Self::Off { CacheUse::default() } else { cache };
        let (read, cached) = (cache.read.min(prompt), cache.cached.max(cache.read).min(prompt));
        // A request may ask for the long lifetime at its early breakpoints only.
        let long_until = match self.expiry().lifetime(cost) {
            Lifetime::Long => cached,
            Lifetime::Short if self.keeps_mixed_lifetimes() && cost.tokens.write_long > 0 => {
                cost.tokens.read.saturating_add(cost.tokens.write_long).clamp(read, cached)
            }
            Lifetime::Short => read,
        };
        Tokens {
            uncached: (prompt - cached).into(),
            read: read.into(),
            write_short: (cached - long_until).into(),
            write_long: (long_until - read).into(),
            output: output.into(),
        }
    }

    fn expiry(self) -> Expiry {
        match self {
            Self::Unbroken(expiry) | Self::SetUp(CacheSetup { expiry, .. }) => expiry,
            Self::Billed | Self::Off | Self::Ideal => Expiry::AsLogged,
        }
    }

    fn keeps_mixed_lifetimes(self) -> bool {
        matches!(self, Self::SetUp(CacheSetup { expiry: Expiry::AsLogged, .. }))
    }
}

#[inline(always)]
fn unbroken(expiry: Expiry, call: &ResizedCall) -> CacheUse {
    let (cost, ideal) = (call.cost, call.ideal());
    let really_read = call.moved(cost.tokens.read);
    let read = if expiry.outlasts(cost, cost.reuse.idle, expiry.pings_before(cost)) {
        ideal.read
    } else if expiry.lifetime(cost) >= cost.lifetime {
        // An entry can outlive its lifetime. If it did in the log, it also does with a lifetime
        // that is at least as long.
        really_read
    } else {
        call.cacheable(really_read.min(call.preamble))
    };
    let really_cached = call.moved(CacheUse::of(&cost.tokens.wide()).cached);
    CacheUse { read, cached: ideal.cached.max(really_cached) }
}

impl CacheSetup {
    /// `placed` is the result of [`Breakpoints::positions`].
    #[inline(always)]
    fn cache_use(self, call: &ResizedCall, placed: Option<(u32, u32)>) -> CacheUse {
        let cost = call.cost;
        let read = call.moved(cost.cache.read.max(call.repair.reached_entry));
        let logged = CacheUse { read, cached: call.moved(cost.cache.cached) };
        if let Some(shared) = call.repair.shared.filter(|_| call.repair.limit.is_none()) {
            let read = shared.read.max(logged.read);
            return CacheUse {
                read,
                cached: if cost.writes_entries() { shared.cached.max(read) } else { read },
            };
        }
        let is_affected = call.repair.lifts_miss
            || placed.is_some()
            || call.parent.is_some_and(|parent| parent.has_moved_breakpoints)
            || (self.expiry != Expiry::AsLogged
                && self.expiry.survivors(cost) != Expiry::AsLogged.survivors(cost));
        if !is_affected {
            return logged;
        }
        let survivors = self.expiry.survivors(cost);
        // What the call really read stays readable, although the simulation may not know why.
        let really_read = if call.repair.lifts_miss { cost.cache.read } else { logged.read };
        let still_read = match survivors {
            _ if self.expiry != Expiry::Short || survivors.whole_prefix => really_read,
            Survivors { preamble: true, .. } => call.cacheable(really_read.min(call.preamble)),
            Survivors { preamble: false, .. } => 0,
        };
        if !cost.writes_entries() {
            let read = longest_prefix(call, survivors).max(still_read);
            return CacheUse { read, cached: read };
        }
        // A call that a repair puts after its parent's whole prompt has the parent's breakpoints too.
        let inherited = call.parent.filter(|_| call.repair.extends_parent);
        let last = logged.cached.max(inherited.map_or(0, |it| it.cache.cached.min(call.prompt)));
        let (first, last) = placed.unwrap_or((call.moved(cost.preamble_breakpoint), last));
        let read = longest_entry(call, survivors, (first, last), placed.is_some()).max(still_read);
        CacheUse { read: read.min(last), cached: last }
    }
}

/// What a call reads from a cache that keeps every prefix.
#[inline(always)]
fn longest_prefix(call: &ResizedCall, survivors: Survivors) -> u32 {
    let shared = match survivors {
        Survivors { whole_prefix: true, .. } => call.ideal().read,
        Survivors { preamble: true, .. } => call.ideal().read.min(call.preamble),
        _ => 0,
    };
    call.cacheable(shared.min(call.limit()))
}

/// What a call reads from a cache that has entries only at breakpoints. `first` and `last` are the
/// positions of its own breakpoints. Earlier calls are assumed to place theirs in the same way.
#[inline(always)]
fn longest_entry(
    call: &ResizedCall,
    survivors: Survivors,
    (first, last): (u32, u32),
    has_moved_breakpoints: bool,
) -> u32 {
    let (reuse, shared) = (call.cost.reuse, call.ideal().read);
    let has_parents_prefix = |end: &u32| {
        let repair = &call.repair;
        let starts_alike = reuse.appends || repair.extends_parent;
        starts_alike
            || repair.parents_breakpoint.is_some()
            || end.saturating_sub(shared) <= CLOSING_TOKENS
    };
    let parents = call.parent.map(|parent| parent.cache.cached).filter(has_parents_prefix);
    let others = (reuse.written_by_other && !has_moved_breakpoints).then_some(shared);
    let in_history = [parents, others].into_iter().flatten().filter(|_| survivors.whole_prefix);

    // Unless `first` is the end of the preamble, both `first` and `shared` are estimates, so allow
    // a margin of 5%.
    let shares_first =
        if first == call.preamble { reuse.shares_preamble } else { shared >= first - first / 20 };
    let first_survives =
        if first <= call.preamble { survivors.preamble } else { survivors.whole_prefix };
    let entries = in_history.chain((shares_first && first_survives).then_some(first));
    let reach = call.limit().min(last.saturating_add(CLOSING_TOKENS));
    entries.filter(|&end| end <= reach).max().map_or(0, |end| call.cacheable(end))
}

impl Breakpoints {
    /// The positions of a call's first and last breakpoint, or `None` if they are as in the log.
    #[inline(always)]
    fn positions(self, call: &ResizedCall) -> Option<(u32, u32)> {
        let cost = call.cost;
        // GPT-5.6 and later put a breakpoint on the last message without being asked.
        let is_implicit = cost.model.spec.cache.family == Family::ImplicitBreakpoints;
        if self == Self::AsLogged || !(cost.needs_breakpoints() || is_implicit) {
            return None;
        }
        let logged = (call.moved(cost.preamble_breakpoint), call.moved(cost.cache.cached));
        let end_of = |part| match part {
            SharedPart::Preamble => call.cacheable(call.preamble),
            SharedPart::Tokens(tokens) => call.cacheable(tokens.min(call.prompt)),
        };
        let ends_prompt =
            (is_implicit && logged.1 > 0) || call.prompt.saturating_sub(logged.1) <= CLOSING_TOKENS;
        let last_block = if ends_prompt { logged.1 } else { call.cacheable(call.prompt) };
        let placed = match self {
            Self::SharedPartAndLastBlock(part) => (end_of(part), last_block.max(end_of(part))),
            Self::BeforeTemporaryText => {
                let preamble = end_of(SharedPart::Preamble);
                (preamble, call.ideal().cached.max(preamble))
            }
            Self::SharedPartOnly(part) => (end_of(part), end_of(part)),
            Self::Removed | Self::AsLogged => (0, 0),
        };
        (placed != logged).then_some(placed)
    }
}

impl Expiry {
    fn lifetime(self, cost: &CallCost) -> Lifetime {
        match self {
            Self::AsLogged => cost.lifetime,
            Self::Long if cost.model.spec.cache.long_lifetime.is_some() => Lifetime::Long,
            Self::Long | Self::Short | Self::KeptAlive(_) => Lifetime::Short,
        }
    }

    /// Whether an entry is alive after `idle` seconds, during which it had this many pings.
    #[inline(always)]
    fn outlasts(self, cost: &CallCost, idle: u16, pings: u32) -> bool {
        let lifetime = cost.model.spec.cache.seconds(self.lifetime(cost));
        lifetime.is_none_or(|seconds| !has_expired(idle.into(), seconds + pings * PING_SECONDS))
    }

    #[inline(always)]
    fn survivors(self, cost: &CallCost) -> Survivors {
        // A recorded read proves that something survived, unless the replay shortens the lifetime.
        let did_read = cost.cache.read > 0 && self != Self::Short;
        // Other conversations keep the preamble alive, so reading that proves nothing about the
        // history. The margin is for the error in the preamble's size.
        let read_history = cost.cache.read > cost.preamble.saturating_add(cost.preamble / 8);
        let whole_prefix = self.outlasts(cost, cost.reuse.idle, self.pings_before(cost))
            || (did_read && read_history && !cost.writes_entries());
        let preamble = whole_prefix || did_read || self.outlasts(cost, cost.reuse.preamble_idle, 0);
        Survivors { whole_prefix, preamble }
    }

    #[inline(always)]
    fn pings_before(self, cost: &CallCost) -> u32 {
        match u32::from(cost.reuse.idle) / PING_SECONDS {
            due @ 1.. if cost.parent.is_some() && cost.ideal_read > 0 => {
                due.min(self.most_pings(cost))
            }
            _ => 0,
        }
    }

    /// The most pings to send in one pause. They stop before they would cost more than writing the
    /// prompt again.
    fn most_pings(self, cost: &CallCost) -> u32 {
        let (Self::KeptAlive(most), Some(tariff)) = (self, &cost.model.tariff) else { return 0 };
        if !cost.accepts_pings || !has_claude_lifetimes(&cost.model) {
            return 0;
        }
        let rates = tariff.rates(cost.tokens.prompt());
        let affordable = rates.write_short.saturating_sub(rates.read) / rates.read.max(1);
        affordable.min(most.into()) as u32
    }
}

/// Whether the model's entries last five minutes, or an hour on request.
pub fn has_claude_lifetimes(model: &Priced) -> bool {
    (model.spec.cache.short_lifetime, model.spec.cache.long_lifetime) == (Some(300), Some(3600))
}
