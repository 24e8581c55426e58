//! An agent loop that is not built yet, and the calls that it would make.

use std::iter;

use serde::Serialize;

use super::attribution::{Attribution, BillPart, Spend};
use crate::analysis::cache::has_expired;
use crate::analysis::replay::{Caching, CallOrder, Transformation};
use crate::model::{AppId, Basis, CallCost, CallId, Column, PrefixReuse, PricedRef, Tokens, Usd};

/// One line of a memory index, which holds a title and a short description.
pub(super) const INDEX_LINE_TOKENS: u32 = 25;
/// The tool call that asks for one memory.
const READ_CALL_TOKENS: u32 = 50;
/// The time for the model to answer and for a quick tool to run.
const STEP_SECONDS: f64 = 10.0;
const SECONDS_PER_DAY: f64 = 86_400.0;

/// The steps, sizes and pauses of one run of the loop.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Loop {
    pub steps: u32,
    /// What each step adds to the prompt, including the reply before it.
    pub step_tokens: u32,
    pub output_tokens: u32,
    /// The size of the tools and system prompt.
    pub prefix_tokens: u32,
    pub pause_seconds: Option<f64>,
    /// The number of steps between two pauses.
    pub pause_every: u32,
    pub memory: Option<MemoryStore>,
}

/// Stored memories, which the agent loads whole or looks up through an index.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct MemoryStore {
    pub entries: u32,
    pub entry_tokens: u32,
    /// The entries that one run needs.
    pub reads: u32,
}

/// The part of the report that only `plan` has.
#[derive(Debug, Serialize)]
pub struct PlannedLoop {
    pub model: String,
    pub window_tokens: Option<u32>,
    #[serde(flatten)]
    pub shape: Loop,
    pub runs_per_day: Option<f64>,
    /// The cost with all memories loaded into the prompt, as the scenarios assume, and then the
    /// cost with an index.
    pub memory_costs: Vec<MemoryCost>,
}

#[derive(Debug, Serialize)]
pub struct MemoryCost {
    pub name: &'static str,
    pub calls: u64,
    #[serde(rename = "head_tokens")]
    pub preamble_tokens: u64,
    pub peak_context_tokens: u64,
    pub no_cache_usd: Usd,
    pub ideal_cache_usd: Usd,
}

impl Loop {
    /// An upper bound on the last prompt, however the memory is loaded.
    pub(crate) fn largest_prompt(&self) -> u128 {
        let memory = self.memory.map_or(0, |memory| {
            let overhead = u128::from(INDEX_LINE_TOKENS + READ_CALL_TOKENS);
            u128::from(memory.entries) * (u128::from(memory.entry_tokens) + overhead)
        });
        u128::from(self.prefix_tokens)
            + memory
            + u128::from(self.steps) * u128::from(self.step_tokens)
    }

    /// The calls of one run, priced with no caching. The system prompt includes `memory` tokens of
    /// memories, and the run starts by fetching `reads` entries.
    pub(super) fn calls(
        &self,
        model: PricedRef,
        runs_per_day: Option<f64>,
        memory: u32,
        reads: u32,
    ) -> Column<CallCost> {
        let (preamble, rules) = (self.prefix_tokens + memory, model.spec.cache);
        let entry = self.memory.map_or(0, |memory| memory.entry_tokens);
        // Each item is a call's output, and what the next prompt gains.
        let fetches = iter::repeat_n((READ_CALL_TOKENS, READ_CALL_TOKENS + entry), reads as usize);
        let work = iter::repeat_n((self.output_tokens, self.step_tokens), self.steps as usize);
        // Runs are spread evenly over the day, so frequent ones find the preamble still cached.
        let starts_warm = runs_per_day
            .zip(rules.short_lifetime)
            .is_some_and(|(runs, lifetime)| !has_expired(SECONDS_PER_DAY / runs, lifetime));

        let (mut prompt, mut new_results) = (preamble + self.step_tokens, 0);
        let mut read = if starts_warm { rules.cacheable(preamble) } else { 0 };
        let call = |(turn, (output, gain)): (u32, (u32, u32))| {
            let is_first = turn == 0;
            let pause = match self.pause_seconds {
                _ if is_first => 0.0,
                Some(pause) if turn % self.pause_every == 0 => pause,
                _ => STEP_SECONDS,
            };
            let idle = pause.ceil() as u16;
            let call = CallCost {
                parent: CallId::new(turn as usize).previous(),
                is_late_turn: turn >= 2,
                is_dated: true,
                basis: Basis::Estimated,
                tokens: Tokens { uncached: prompt, output, ..Tokens::default() },
                preamble,
                new_results,
                ideal_read: read,
                ideal_cached: if turn + 1 == reads + self.steps {
                    read
                } else {
                    rules.cacheable(prompt)
                },
                reuse: PrefixReuse {
                    idle,
                    preamble_idle: idle,
                    appends: !is_first,
                    ..PrefixReuse::default()
                },
                accepts_pings: true,
                ..CallCost::empty(model)
            };
            (read, new_results) = (rules.cacheable(prompt), gain.saturating_sub(output));
            prompt += gain;
            call
        };
        (0..).zip(fetches.chain(work)).map(call).collect::<Vec<_>>().into()
    }

    /// Splits the cost of `calls` by part of the prompt. The first step counts as a user message,
    /// and each later step as a reply and its tool results.
    pub(super) fn attribution(&self, calls: &Column<CallCost>) -> Attribution {
        let (mut bill, mut results) = (Attribution::default(), 0);
        for call in calls.iter() {
            let Some(tariff) = &call.model.tariff else { continue };
            let rates = tariff.rates(call.tokens.prompt());
            let spend = |tokens: u32, rate: u64| Spend {
                tokens: tokens.into(),
                weight: 0,
                usd: Usd(i128::from(tokens) * i128::from(rate)),
            };
            results += call.new_results;
            let replies = call.prompt() - call.preamble - self.step_tokens - results;
            bill.add(BillPart::System, spend(call.preamble, rates.input));
            bill.add(BillPart::User, spend(self.step_tokens, rates.input));
            bill.add(BillPart::Assistant, spend(replies, rates.input));
            bill.add(BillPart::ToolResults, spend(results, rates.input));
            bill.output += spend(call.tokens.output, rates.output);
        }
        bill
    }
}

impl MemoryCost {
    pub(super) fn new(name: &'static str, calls: &Column<CallCost>) -> Self {
        let order = CallOrder::new(calls, 1, |_| AppId(0), |_| None);
        let workload = order.all(calls);
        let outcome = |caching| workload.replay(Transformation::of(caching)).total;
        let uncached = outcome(Caching::Off);
        Self {
            name,
            calls: calls.len() as u64,
            preamble_tokens: calls.iter().next().map_or(0, |call| call.preamble.into()),
            peak_context_tokens: uncached.peak_context,
            no_cache_usd: uncached.usd,
            ideal_cache_usd: outcome(Caching::Ideal).usd,
        }
    }
}
