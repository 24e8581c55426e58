//! Context policies, such as compaction: how a policy can change a call, and how that call is
//! priced.

use super::batch::{Batch, Slot};
use super::caching::Caching;
use super::outcome::ReplayTotals;
use super::resized::SentCall;
use crate::model::{CacheUse, CallCost, Tokens, Usd};

/// A way of keeping the context small.
pub trait ContextPolicy: Send + Sync {
    /// What the policy remembers from one call of a conversation to the next.
    type Memory: Copy + Default;

    /// The policy does nothing while prompts are at most this large. `None` if it always acts.
    fn trigger(&self, window: u32) -> Option<u64>;

    /// Runs before each call is sent.
    fn prepare(&self, call: &mut PendingCall, memory: &mut Self::Memory);
}

/// The policy that leaves every prompt as it is.
pub(super) struct Unmanaged;

impl ContextPolicy for Unmanaged {
    type Memory = ();

    fn trigger(&self, _: u32) -> Option<u64> {
        Some(u64::MAX)
    }

    fn prepare(&self, _: &mut PendingCall, (): &mut ()) {}
}

/// A call that is about to be sent, and what a [`ContextPolicy`] can do to it.
pub struct PendingCall<'a> {
    pub cost: &'a CallCost,
    pub slot: Slot,
    pub caching: Caching,
    /// The size at which the parent was sent, or `None` on the first call of a conversation.
    pub previous: Option<u32>,
    pub prompt: u32,
    pub preamble: u32,
    pub cache: CacheUse,
    pub outcome: &'a mut ReplayTotals,
    pub(super) unmanaged: u32,
    pub(super) batch: &'a Batch<'a>,
    /// The earlier calls of the batch. This call comes next.
    pub(super) sent: &'a [SentCall],
}

impl PendingCall<'_> {
    /// Whether the prompt has a history and is larger than `trigger`.
    pub fn exceeds(&self, trigger: u64) -> bool {
        self.previous.is_some() && u64::from(self.prompt) > trigger
    }

    pub fn cacheable(&self, prefix: u32) -> u32 {
        self.cost.model.spec.cache.cacheable(prefix)
    }

    /// The tokens that this call adds to the previous prompt.
    pub fn new_step(&self) -> u32 {
        self.prompt.saturating_sub(self.previous.unwrap_or(0))
    }

    /// The call `turns` before this one in its conversation, and the tokens added since then.
    pub fn ancestor(&self, turns: u32) -> Option<(&CallCost, u32)> {
        let slots = self.batch.slots;
        let index = (0..turns).try_fold(self.sent.len(), |index, _| slots[index].parent(index))?;
        let size = self.sent.get(index).map_or(self.unmanaged, |sent| sent.unmanaged);
        Some((&self.batch.costs[slots[index].call], self.unmanaged.saturating_sub(size)))
    }

    /// The tokens that this call and the `turns` calls before it added to the history.
    pub fn recent(&self, turns: u32) -> u32 {
        let whole_history = self.unmanaged.saturating_sub(self.preamble);
        self.ancestor(turns + 1).map_or(whole_history, |(_, added)| added)
    }

    /// Adds the cost of one run of the conversation's own model to the totals.
    #[inline(always)]
    pub fn pay(&mut self, prompt: u32, cache: CacheUse, output: u32) {
        self.pay_for(self.caching.tokens(self.cost, prompt, cache, output), 1);
    }

    /// Pays for an extra call that reads the previous prompt, writes nothing and outputs a summary.
    pub fn summarize_previous(&mut self, summary: u32) {
        self.pay(self.previous.unwrap_or(0), CacheUse { cached: 0, ..self.cache }, summary);
    }

    /// Adds the cost of work that does not count against the conversation's context window, such as
    /// a call to another model.
    pub fn pay_aside(&mut self, usd: Usd, prompt_tokens: u64) {
        self.outcome.usd += usd;
        self.outcome.prompt_tokens += prompt_tokens;
    }

    /// Replaces the prompt by one of `prompt` tokens, of which the first `intact` are unchanged.
    pub fn rewrite(&mut self, prompt: u32, intact: u32) {
        let read = self.cacheable(self.cache.read.min(intact).min(prompt));
        let uncached_tail = self.prompt.saturating_sub(self.cache.cached);
        let writes = self.slot.is_continued || self.cache.cached > self.cache.read;
        let cached = if self.cache.cached <= intact && matches!(self.caching, Caching::SetUp(_)) {
            self.cache.cached
        } else if writes {
            self.cacheable(prompt.saturating_sub(uncached_tail))
        } else {
            read
        };
        (self.prompt, self.cache) = (prompt, CacheUse { read, cached });
        self.outcome.compactions += 1;
    }

    /// Appends `tokens` to the end of the prompt.
    pub fn grow(&mut self, tokens: u32) {
        self.prompt = self.prompt.saturating_add(tokens);
        if self.cache.cached > self.cache.read.max(self.preamble) {
            self.cache.cached = self.cache.cached.saturating_add(tokens);
        }
    }

    fn price(&self, prompt: u32, cache: CacheUse, output: u32) -> Usd {
        self.cost.model.price_or_zero(&self.caching.tokens(self.cost, prompt, cache, output))
    }

    #[inline(always)]
    fn pay_for(&mut self, tokens: Tokens, times: u32) {
        let context = tokens.prompt();
        self.outcome.peak_context = self.outcome.peak_context.max(context);
        if context > self.slot.window.into() {
            self.outcome.note_overflow(self.slot.call);
        }
        let usd = Usd(self.cost.model.price_or_zero(&tokens).0 * i128::from(times));
        self.pay_aside(usd, context * u64::from(times));
    }

    #[inline(always)]
    pub(super) fn ping(&mut self, prompt: u32, cached: u32, times: u32) {
        if times > 0 {
            let tokens =
                self.caching.tokens(self.cost, prompt, CacheUse { read: cached, cached }, 0);
            self.pay_for(tokens, times);
        }
    }

    /// Lets the policy change the call, and pays for it.
    #[inline(always)]
    pub(super) fn send<P: ContextPolicy>(&mut self, policy: &P, memory: &mut P::Memory) {
        let (prompt, cache, spent) = (self.prompt, self.cache, self.outcome.usd);
        let output = self.cost.tokens.output;
        policy.prepare(self, memory);
        match self.caching {
            Caching::Billed => self.pay_for(self.cost.tokens.wide(), 1),
            _ => self.pay(self.prompt, self.cache, output),
        }
        if let removed @ 1.. = prompt.saturating_sub(self.prompt) {
            let invested = self.outcome.usd - spent - self.price(prompt, cache, output);
            let saved = self.price(removed, CacheUse { read: removed, cached: removed }, 0);
            self.outcome.payback.invested += invested;
            self.outcome.payback.saved_per_call += saved;
        }
    }

    /// Adds the logged cost of the call's extra passes and fees. With `Caching::Off`, those passes
    /// are priced as uncached. `spent` is the replay's total before this call.
    #[inline(always)]
    pub(super) fn pay_extras(&mut self, spent: Usd) {
        let Some(extras) = &self.cost.extras else { return };
        let (mut usd, prompt, model) = (extras.usd, extras.tokens.prompt(), &self.cost.model);
        if self.caching == Caching::Off {
            let output = extras.tokens.output;
            let plain = Tokens { uncached: prompt, output, ..Tokens::default() };
            usd += model.price_or_zero(&plain) - model.price_or_zero(&extras.tokens);
        }
        // `usd` is negative if the logged charge was below the catalog price. That discount must
        // not make the replayed call cost less than zero.
        self.pay_aside(usd.max(spent - self.outcome.usd), prompt);
        if self.cost.compacted {
            self.outcome.peak_context = self.outcome.peak_context.max(prompt);
        }
    }
}
