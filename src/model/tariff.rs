//! What one model costs at one moment, on one service tier.

use super::{Lifetime, Tokens, Usd};

/// Prices in pico-dollars per token. For example, $3 per million tokens is 3,000,000.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Rates {
    pub input: u64,
    pub read: u64,
    pub write_short: u64,
    pub write_long: u64,
    pub output: u64,
}

impl Rates {
    #[inline(always)]
    pub fn price<N: Copy + Into<u64>>(&self, tokens: &Tokens<N>) -> Usd {
        let times = |count: N, rate: u64| i128::from(count.into()) * i128::from(rate);
        Usd(times(tokens.uncached, self.input)
            + times(tokens.read, self.read)
            + times(tokens.write_short, self.write_short)
            + times(tokens.write_long, self.write_long)
            + times(tokens.output, self.output))
    }

    pub fn write(&self, lifetime: Lifetime) -> u64 {
        if lifetime == Lifetime::Long { self.write_long } else { self.write_short }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tariff {
    pub base: Rates,
    /// Higher rates for long prompts, each with the prompt size at which it starts, the smallest
    /// first. They apply to all the tokens of the call.
    pub long_context: Vec<(u64, Rates)>,
    /// Pico-dollars per search.
    pub web_search: u64,
    /// A call pays for one search at most, however many queries it runs, as on Gemini 2.5.
    pub search_per_prompt: bool,
    /// Pico-dollars that an uncached token of audio costs on top of the rate for text.
    pub audio_input_surcharge: u64,
    /// The same for a token of audio that is read from the cache.
    pub audio_read_surcharge: u64,
}

impl Tariff {
    pub fn rates(&self, prompt_tokens: u64) -> &Rates {
        let tier = self.long_context.iter().rev().find(|(from, _)| prompt_tokens >= *from);
        tier.map_or(&self.base, |(_, rates)| rates)
    }

    /// The price of one prompt and its output. If the server ran the model several times for one
    /// call, price each run separately, because the rate depends on the size of the prompt.
    #[inline(always)]
    pub fn price<N: Copy + Into<u64>>(&self, tokens: &Tokens<N>) -> Usd {
        self.rates(tokens.prompt()).price(tokens)
    }
}
