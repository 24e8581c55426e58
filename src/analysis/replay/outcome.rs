//! What a replay adds up.

use std::iter::Sum;

use crate::model::{CallId, Usd};

/// The totals of a replay.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReplayTotals {
    /// The cost of the calls that have a price.
    pub usd: Usd,
    pub prompt_tokens: u64,
    /// The largest prompt, summary calls included.
    pub peak_context: u64,
    /// The largest prompt that continues another. Only such a prompt can be compacted.
    pub peak_continued: u32,
    /// How often the context was shortened, whether by a summary or by clearing results.
    pub compactions: u64,
    /// The first call that does not fit its window.
    pub overflows_at: Option<CallId>,
    /// The first call at which a conversation has used up its token budget.
    pub wraps_up_at: Option<CallId>,
    pub payback: Payback,
    /// Some call has its breakpoints at other positions than in the log.
    pub moves_breakpoints: bool,
}

/// The one-time cost of compactions, and what they save on each later call.
#[derive(Clone, Copy, Debug, Default)]
pub struct Payback {
    pub invested: Usd,
    pub saved_per_call: Usd,
}

/// One call of a replay, including the summary calls and pings that came with it.
#[derive(Clone, Copy, Debug)]
pub struct ReplayedCall {
    pub call: CallId,
    pub usd: Usd,
    pub prompt: u32,
}

impl ReplayTotals {
    /// A saving under this share of the bill is not worth a change.
    pub const NEGLIGIBLE: f64 = 0.02;

    /// A sort key. Replays that never overflow the context window come first, then the cheaper
    /// ones.
    pub fn rank(&self) -> (bool, Usd) {
        (self.overflows_at.is_some(), self.usd)
    }

    /// Whether this is cheaper than `other` by enough to be worth a change.
    pub fn beats(&self, other: &Self) -> bool {
        self.usd.dollars() < other.usd.dollars() * (1.0 - Self::NEGLIGIBLE)
    }

    pub fn note_overflow(&mut self, call: CallId) {
        self.overflows_at = earlier(self.overflows_at, Some(call));
    }

    pub fn note_wrap_up(&mut self, call: CallId) {
        self.wraps_up_at = earlier(self.wraps_up_at, Some(call));
    }
}

impl Sum for ReplayTotals {
    fn sum<I: Iterator<Item = Self>>(outcomes: I) -> Self {
        outcomes.fold(Self::default(), |a, b| Self {
            usd: a.usd + b.usd,
            prompt_tokens: a.prompt_tokens + b.prompt_tokens,
            peak_context: a.peak_context.max(b.peak_context),
            peak_continued: a.peak_continued.max(b.peak_continued),
            compactions: a.compactions + b.compactions,
            overflows_at: earlier(a.overflows_at, b.overflows_at),
            wraps_up_at: earlier(a.wraps_up_at, b.wraps_up_at),
            moves_breakpoints: a.moves_breakpoints || b.moves_breakpoints,
            payback: Payback {
                invested: a.payback.invested + b.payback.invested,
                saved_per_call: a.payback.saved_per_call + b.payback.saved_per_call,
            },
        })
    }
}

impl Payback {
    /// The number of calls after which the investment has paid for itself, if it ever does.
    pub fn calls(&self) -> Option<u64> {
        let saved = u128::try_from(self.saved_per_call.0).ok().filter(|&saved| saved > 0)?;
        u64::try_from(u128::try_from(self.invested.0).unwrap_or(0).div_ceil(saved)).ok()
    }
}

fn earlier(a: Option<CallId>, b: Option<CallId>) -> Option<CallId> {
    a.into_iter().chain(b).min()
}
