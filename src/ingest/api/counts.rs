//! Turns token counters, which may overlap, into buckets that do not. Costs are computed from the
//! buckets.

use crate::ingest::json::Json;
use crate::model::{Tokens, Uncounted, Usage};

/// A thousand times the largest context window, and small enough that no sum can overflow.
const MOST_TOKENS: f64 = 1e9;

#[derive(Debug, thiserror::Error)]
#[error("usage has {0} for a token count; expected a whole number from 0 to 1,000,000,000")]
pub struct BadCount(String);

/// A token count, or `None` if the value is missing.
#[inline]
pub fn count(value: Json) -> Result<Option<u64>, BadCount> {
    match value {
        Json::Null => Ok(None),
        // Nine digits cannot exceed the limit.
        Json::Number(digits) if let (..=9, Ok(count)) = (digits.len(), digits.parse()) => {
            Ok(Some(count))
        }
        _ => unusual_count(value),
    }
}

/// A count that is written as a string or with a fraction, or that is not valid.
fn unusual_count(value: Json) -> Result<Option<u64>, BadCount> {
    match value.number() {
        Some(number) if (0.0..=MOST_TOKENS).contains(&number) && number == number as u32 as f64 => {
            Ok(Some(number as u64))
        }
        Some(number) => Err(BadCount(number.to_string())),
        None => Err(BadCount("something other than a number".into())),
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the usage has token counts, but no input count")]
pub struct MissingInput;

/// What one counter in a usage object means. [`Counts`] describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    Input,
    Read,
    Write,
    WriteShort,
    WriteLong,
    Output,
    Reasoning,
    Thoughts,
    ToolInput,
    AudioInput,
    Total,
    /// A number that does not affect the cost. It is part of another counter, or is not a token
    /// count.
    Informational,
}

/// Whether the logged input count includes the tokens that were read from or written to the cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convention {
    /// As OpenAI and Google count.
    IncludesCache,
    /// As Anthropic and Bedrock count.
    ExcludesCache,
    /// The usage comes from a library or a home-made logger, so the convention is inferred from the
    /// counts.
    Unstated,
}

/// The token counts as logged for one pass, which is one run of the model. A call can have several,
/// as with server compaction. `None` means that the counter is missing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub input: Option<u64>,
    /// Read from the cache.
    pub read: Option<u64>,
    /// Written to the cache, at any lifetime.
    pub write: Option<u64>,
    /// The parts of `write` with the default lifetime and with the long one.
    pub write_short: Option<u64>,
    pub write_long: Option<u64>,
    pub output: Option<u64>,
    /// Reasoning that is part of `output`, unless `total` shows that it is not.
    pub reasoning: Option<u64>,
    /// Reasoning that is never part of `output`.
    pub thoughts: Option<u64>,
    /// What the provider's own tools added to the prompt. It is not part of `input`.
    pub tool_input: Option<u64>,
    /// The part of `input` that is audio.
    pub audio_input: Option<u64>,
    /// The total of all tokens, as it was logged.
    pub total: Option<u64>,
    /// The name of a non-zero token counter whose meaning is unknown.
    pub unknown: Option<String>,
}

impl Counts {
    /// All the tokens written to the cache, if that is reported as a sum or by lifetime.
    pub fn written(&self) -> Option<u64> {
        let parts = [self.write_short, self.write_long].into_iter().flatten();
        self.write.or(parts.reduce(|short, long| short + long))
    }

    /// Fails if tokens were billed but the input count is missing. A transcript has no request from
    /// which to estimate the input, so such a call would otherwise be left out of the bill.
    pub fn require_input(self) -> Result<Self, MissingInput> {
        let is_billed = self.read.max(self.written()).max(self.output) > Some(0);
        if is_billed && self.input.is_none() { Err(MissingInput) } else { Ok(self) }
    }

    /// The usage, or `None` if there is no input count. `model` is the name of the model, if known.
    #[inline]
    pub fn into_usage(self, convention: Convention, model: &str) -> Option<Usage> {
        let mut input = self.input?;
        let [mut read, written, tool_input, reasoning] =
            [self.read, self.written(), self.tool_input, self.reasoning]
                .map(Option::unwrap_or_default);
        let mut output = self.output.unwrap_or(0) + self.thoughts.unwrap_or(0);
        let cached = read + written;

        // `excess` is the part of the total that input and output do not explain. If it equals the
        // cached tokens, for example, then the input count excludes them.
        let mut excess = self.total.unwrap_or(0).saturating_sub(input + tool_input + output);
        let includes_cache = match convention {
            Convention::ExcludesCache => false,
            _ if excess > 0
                && excess != reasoning
                && [cached, cached + reasoning].contains(&excess) =>
            {
                false
            }
            // For a time, LiteLLM added Claude's cache reads to the input, but not its writes.
            Convention::IncludesCache
                if (read..cached).contains(&input)
                    && read != written
                    && !model.contains("gemini") =>
            {
                input += written;
                true
            }
            // Through OpenRouter, Gemini reports the same tokens both as written and as read.
            Convention::IncludesCache => read.max(written) <= input,
            Convention::Unstated => cached <= input,
        };
        let mut uncached = input;
        if !includes_cache {
            excess = excess.saturating_sub(cached);
        } else if cached > input {
            (read, uncached) = (0, input - written);
        } else {
            uncached -= cached;
        }

        // The excess may be reasoning tokens, which are billed as output. xAI leaves them out of
        // its output count, and tracing tools drop Gemini's separate count of them.
        let thinks_apart = || ["gemini", "grok"].iter().any(|family| model.contains(family));
        let more_output = match excess {
            0 => 0,
            _ if self.output.is_none() || thinks_apart() => excess,
            _ => reasoning.min(excess),
        };
        output += more_output;
        excess -= more_output;

        // In a stream, the counts by lifetime may come from an earlier event than the total of the
        // writes, so the total wins.
        let write_long = self.write_long.unwrap_or(0).min(written);
        let (uncached, write_short) = (uncached + tool_input, written - write_long);
        let mut usage = Usage {
            tokens: Tokens { uncached, read, write_short, write_long, output }.narrow(),
            has_cache_counters: self.read.or(self.written()).is_some(),
            has_lifetimes: self.write_long.or(self.write_short).is_some(),
            server_work: tool_input > 0,
            ..Usage::default()
        };
        if let Some(audio @ 1..) = self.audio_input {
            usage.add_audio(audio, audio.saturating_sub(uncached));
        }
        match self.unknown {
            Some(name) => usage.leave_uncounted(Uncounted::Counter(name.into())),
            None if excess > 0 => usage.leave_uncounted(Uncounted::RestOfTotal),
            None => {}
        }
        Some(usage)
    }
}

#[cfg(test)]
mod tests {
    use super::Convention::*;
    use super::*;

    #[test]
    fn overlapping_counters_become_disjoint_buckets() {
        // Logged: input, read, write, output, reasoning, total.
        // Expected: uncached, read, written, output, and whether the total is left unexplained.
        let cases = [
            (IncludesCache, "gpt", [100, 60, 30, 9, 4, 109], [10, 60, 30, 9], false),
            (ExcludesCache, "claude", [100, 60, 30, 9, 0, 199], [100, 60, 30, 9], false),
            (ExcludesCache, "claude", [100, 60, 30, 9, 0, 109], [100, 60, 30, 9], false),
            // The read is too large to be part of the input.
            (IncludesCache, "claude", [10, 60, 30, 9, 0, 0], [10, 60, 30, 9], false),
            // The total shows that the cache counters were added on top.
            (IncludesCache, "claude", [100, 60, 30, 9, 0, 199], [100, 60, 30, 9], false),
            (Unstated, "", [100, 60, 30, 9, 0, 199], [100, 60, 30, 9], false),
            (Unstated, "", [100, 60, 30, 9, 0, 0], [10, 60, 30, 9], false),
            (Unstated, "", [80, 60, 30, 9, 0, 0], [80, 60, 30, 9], false),
            // The input includes the reads, but is too small to include the writes too.
            (IncludesCache, "claude", [70, 60, 30, 9, 0, 79], [10, 60, 30, 9], false),
            (IncludesCache, "claude", [70, 60, 90, 9, 0, 79], [10, 60, 90, 9], false),
            // The same tokens are reported as written and as read.
            (IncludesCache, "gemini", [100, 90, 90, 9, 0, 109], [10, 0, 90, 9], false),
            // Reasoning is in the total, but not in the output.
            (IncludesCache, "qwen", [100, 0, 0, 9, 40, 149], [100, 0, 0, 49], false),
            (IncludesCache, "grok", [100, 40, 0, 9, 40, 149], [60, 40, 0, 49], false),
            (Unstated, "gemini", [100, 0, 0, 9, 0, 149], [100, 0, 0, 49], false),
            // For other models the excess could also be cache reads, so it stays unexplained.
            (Unstated, "claude", [100, 0, 0, 9, 0, 149], [100, 0, 0, 9], true),
        ];
        for (convention, model, logged, expected, is_unexplained) in cases {
            let [input, read, write, output, reasoning, total] = logged.map(Some);
            let counts =
                Counts { input, read, write, output, reasoning, total, ..Counts::default() };
            let usage = counts.into_usage(convention, model).unwrap();
            let tokens = usage.tokens.wide();
            let found = [tokens.uncached, tokens.read, tokens.written(), tokens.output];
            assert_eq!((found, usage.extra.is_some()), (expected, is_unexplained), "{logged:?}");
        }
    }

    #[test]
    fn a_count_is_a_whole_number_in_range() {
        for (digits, expected) in
            [("7", Some(7)), ("7.0", Some(7)), ("-1", None), ("0.5", None), ("1e10", None)]
        {
            assert_eq!(count(Json::Number(digits)).ok().flatten(), expected, "{digits}");
        }
    }
}
