//! A call reduced to its sizes and its price. The bill and every replay work from these.

use super::{CallId, Family, Lifetime, PricedRef, Tokens, Usd, narrow};

/// The most tokens that a provider adds to close a prompt. They are never cached.
pub const CLOSING_TOKENS: u32 = 16;

/// The sizes and the price of one call. Positions are in tokens from the start of the prompt.
///
/// A parent always comes before its children in the list of all calls. A conversation is a tree,
/// because a rewind or a side call gives one parent several children.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CallCost {
    pub parent: Option<CallId>,
    /// Its conversation had two replies or more before it.
    pub is_late_turn: bool,
    /// The log gives the time of the call.
    pub is_dated: bool,
    pub model: PricedRef,
    pub basis: Basis,
    /// The billed tokens of the pass (one run of the model) that produced the reply. Any other
    /// passes are in `extras`.
    pub tokens: Tokens<u32>,
    pub extras: Option<Box<Extras>>,
    /// What the call read from the cache and left in it. This agrees with `tokens`, unless the
    /// usage has no cache counters. In that case it is simulated.
    pub cache: CacheUse,
    /// The size of the tools and system prompt. A transcript does not show them, so the size of the
    /// conversation's first prompt is used instead.
    pub preamble: u32,
    /// The position of the last breakpoint in the tools or system prompt, or zero.
    pub preamble_breakpoint: u32,
    /// The tokens of the tool results that the parent's prompt did not have.
    pub new_results: u32,
    /// What the call would read with every break fixed and nothing expired. At least `tokens.read`.
    pub ideal_read: u32,
    /// The size of the prefix that later calls would read from this call in that ideal cache. At
    /// least `ideal_read`.
    pub ideal_cached: u32,
    pub reuse: PrefixReuse,
    /// The lifetime that the request asks for at its last breakpoint.
    pub lifetime: Lifetime,
    /// This prompt is the first after a recorded compaction.
    pub compacted: bool,
    /// The only purpose of this call was to write the summary that a later prompt starts from.
    pub writes_summary: bool,
    /// The API would accept this request with `max_tokens: 0`. Such a request is a ping: it keeps
    /// the cache entry alive and produces no output.
    pub accepts_pings: bool,
}

/// Where a call's token counts come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Basis {
    Recorded,
    /// The usage has no cache counters, so the whole prompt is priced as uncached.
    RecordedWithoutCache,
    /// The log has no usage, so the counts are estimated from the text.
    Estimated,
    /// The call failed and cost nothing, or nothing is known about its size. Replays skip it.
    Empty,
}

/// What a call paid for besides its main pass: compaction and advisor passes, and web searches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Extras {
    pub tokens: Tokens,
    /// The cost of the extras. If the log states what the provider or reseller charged, this is
    /// that charge minus the catalog price of the main pass, and can be negative.
    pub usd: Usd,
    /// The model has no price, so `usd` is the cost that the client logged for the whole call.
    pub is_client_figure: bool,
}

/// How much of a prompt a call reads from the cache, and how much is in the cache afterwards.
/// The tokens in between are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CacheUse {
    pub read: u32,
    pub cached: u32,
}

impl CacheUse {
    pub fn of(tokens: &Tokens) -> Self {
        Self { read: narrow(tokens.read), cached: narrow(tokens.cached()) }
    }
}

/// How a call's `ideal_read` relates to earlier calls. A replay sees only sizes and no text, so it
/// needs these facts to decide which cache entries the call can read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct PrefixReuse {
    /// Seconds since any call last used the prefix that this call would read. Zero if unknown.
    pub idle: u16,
    /// Seconds since any call, in any conversation, last used the same tools and system prompt.
    pub preamble_idle: u16,
    /// The call's history starts with its parent's whole history.
    pub appends: bool,
    /// An earlier call sent the same tools and system prompt, or would have if every break were
    /// fixed.
    pub shares_preamble: bool,
    /// The prefix comes from a call other than the parent, and that call wrote an entry for it.
    pub written_by_other: bool,
}

impl CallCost {
    /// A call that has no parent and no size, as a base for struct update syntax.
    pub fn empty(model: PricedRef) -> Self {
        Self {
            parent: None,
            is_late_turn: false,
            is_dated: false,
            model,
            basis: Basis::Empty,
            tokens: Tokens::default(),
            extras: None,
            cache: CacheUse::default(),
            preamble: 0,
            preamble_breakpoint: 0,
            new_results: 0,
            ideal_read: 0,
            ideal_cached: 0,
            reuse: PrefixReuse::default(),
            lifetime: Lifetime::Short,
            compacted: false,
            writes_summary: false,
            accepts_pings: false,
        }
    }

    /// The size of the prompt.
    pub fn prompt(&self) -> u32 {
        narrow(self.tokens.prompt())
    }

    /// All the tokens that were billed, over all passes.
    pub fn billed(&self) -> Tokens {
        self.tokens.wide()
            + self.extras.as_ref().map_or_else(Tokens::default, |extras| extras.tokens)
    }

    /// `None` if nothing is known about the call, or if it has neither a price nor a logged charge.
    pub fn usd(&self) -> Option<Usd> {
        let extra = self.extras.as_ref().map(|extras| extras.usd);
        match &self.model.tariff {
            _ if self.basis == Basis::Empty => None,
            Some(tariff) => Some(tariff.price(&self.tokens) + extra.unwrap_or_default()),
            None => extra.filter(|&charge| charge > Usd::ZERO),
        }
    }

    pub fn is_client_figure(&self) -> bool {
        self.extras.as_ref().is_some_and(|extras| extras.is_client_figure)
    }

    /// Whether the cache has entries only where a call explicitly writes them. If not, the cache
    /// keeps every prefix of every prompt.
    pub fn writes_entries(&self) -> bool {
        !self.model.spec.cache.is_best_effort() || self.cache.cached > self.cache.read
    }

    /// Whether the cache writes only at the breakpoints in the request, as on Claude.
    pub fn needs_breakpoints(&self) -> bool {
        self.model.spec.cache.family == Family::Breakpoints
    }

    /// Whether any of the call's writes has the long lifetime.
    pub fn uses_long_lifetime(&self) -> bool {
        self.lifetime == Lifetime::Long || self.tokens.write_long > 0
    }
}
