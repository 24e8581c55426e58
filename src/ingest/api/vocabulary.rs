//! Understands the names that libraries and home-made loggers give to token counters.
//!
//! There are too many spellings to list, but they are all made of a few words:
//! `cache_read_tokens`, `inputTokenDetails.cacheReadTokens` and `input_cache_read` all mean the same.
//! A name with any other word in it is unknown, and is reported rather than guessed at.

use super::counts::{BadCount, Counter, Counts, count};
use super::protocol::TOP;
use crate::ingest::json::Json;
use crate::model::narrow;

/// Usage objects nest their counters no deeper than this.
const DEEPEST: usize = 3;

/// How to tell which numbers in an object are token counters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CounterNames {
    /// The object is a usage object, so even `input` or `total` is a counter.
    InUsage,
    /// The object is a whole record, so a number is a counter only if its name mentions tokens, or
    /// cache reads or writes.
    InRecord,
}

/// What a counter's name says.
#[derive(Debug, PartialEq, Eq)]
enum NameMeaning {
    Known(Counter),
    /// It counts tokens, but has a word that we do not know.
    UnknownTokens,
    Unrelated,
}

const TOKENS: u32 = 1;
const INPUT: u32 = 1 << 1;
const OUTPUT: u32 = 1 << 2;
const TOTAL: u32 = 1 << 3;
const CACHE: u32 = 1 << 4;
const READ: u32 = 1 << 5;
const WRITE: u32 = 1 << 6;
const SHORT: u32 = 1 << 7;
const LONG: u32 = 1 << 8;
const REASONING: u32 = 1 << 9;
const AUDIO: u32 = 1 << 10;
/// The counter is a part of another one, at the same price.
const PART: u32 = 1 << 11;
/// The number is a price, a limit or a duration.
const NO_COUNT: u32 = 1 << 12;
const OTHER: u32 = 1 << 13;

fn word_bits(word: &[u8]) -> u32 {
    match word {
        b"token" | b"tokens" => TOKENS,
        b"input" | b"prompt" | b"in" => INPUT,
        b"output" | b"completion" | b"out" | b"generated" | b"candidates" | b"response" => OUTPUT,
        b"total" | b"used" => TOTAL,
        b"cache" => CACHE,
        b"cached" => CACHE | READ,
        b"read" | b"reads" | b"hit" => READ,
        b"write" | b"writes" | b"written" | b"creation" => WRITE,
        b"5m" | b"30m" => SHORT,
        b"1h" | b"12h" => LONG,
        b"reasoning" | b"thinking" | b"thought" | b"thoughts" => REASONING,
        b"audio" => AUDIO,
        b"text" | b"image" | b"video" | b"no" | b"non" | b"miss" | b"uncached" | b"prediction"
        | b"accepted" | b"rejected" => PART,
        b"cost" | b"price" | b"usd" | b"max" | b"limit" | b"budget" | b"threshold" | b"window"
        | b"per" | b"rate" | b"ratio" | b"percent" | b"ms" | b"time" | b"seconds" | b"duration"
        | b"latency" | b"id" | b"remaining" => NO_COUNT,
        b"" | b"count" | b"counts" | b"num" | b"n" | b"details" | b"usage" | b"raw"
        | b"content" | b"ephemeral" | b"ttl" | b"priority" | b"flex" | b"eval" => 0,
        _ => OTHER,
    }
}

/// The bitwise OR of [`word_bits`] for all words of a name, whether it is in camelCase, in
/// snake_case or has spaces.
fn name_bits(name: &str) -> u32 {
    let (mut bits, mut word, mut len, mut previous) = (0, [0; 16], 0, 0_u8);
    for byte in name.bytes() {
        // `cacheWrite1h` has the words `cache`, `write` and `1h`.
        let starts_word = (byte.is_ascii_uppercase() && !previous.is_ascii_uppercase())
            || (byte.is_ascii_digit() && !previous.is_ascii_digit());
        if starts_word || !byte.is_ascii_alphanumeric() {
            bits |= word_bits(&word[..std::mem::take(&mut len)]);
        }
        if byte.is_ascii_alphanumeric() && len < word.len() {
            word[len] = byte.to_ascii_lowercase();
            len += 1;
        }
        previous = byte;
    }
    bits | word_bits(&word[..len])
}

/// Whether one of the words of a name, such as a column's, is "token" or "tokens".
pub fn mentions_tokens(name: &str) -> bool {
    name_bits(name) & TOKENS != 0
}

pub fn names_input_count(name: &str, names: CounterNames) -> bool {
    meaning(name_bits(name), names) == NameMeaning::Known(Counter::Input)
}

fn meaning(bits: u32, names: CounterNames) -> NameMeaning {
    let has = |wanted: u32| bits & wanted != 0;
    let is_about_tokens = has(TOKENS)
        || (has(CACHE) && has(READ | WRITE) && !has(OTHER))
        || (names == CounterNames::InUsage && has(INPUT | OUTPUT | CACHE));
    NameMeaning::Known(match () {
        _ if has(NO_COUNT) => return NameMeaning::Unrelated,
        _ if has(OTHER) && is_about_tokens => return NameMeaning::UnknownTokens,
        _ if has(OTHER) => return NameMeaning::Unrelated,
        _ if names == CounterNames::InRecord && !is_about_tokens => return NameMeaning::Unrelated,
        _ if has(PART) || (has(AUDIO) && has(OUTPUT | CACHE)) => Counter::Informational,
        _ if has(AUDIO) => Counter::AudioInput,
        _ if has(LONG) && !has(READ) => Counter::WriteLong,
        _ if has(SHORT) && !has(READ) => Counter::WriteShort,
        _ if has(CACHE) && has(WRITE) => Counter::Write,
        _ if has(CACHE) && has(READ) && !has(SHORT | LONG) => Counter::Read,
        _ if has(CACHE | READ | WRITE) => return NameMeaning::UnknownTokens,
        _ if has(REASONING) => Counter::Reasoning,
        _ if has(INPUT) && has(OUTPUT) => Counter::Total,
        _ if has(INPUT) => Counter::Input,
        _ if has(OUTPUT) => Counter::Output,
        _ if has(TOTAL | TOKENS) => Counter::Total,
        _ => return NameMeaning::Unrelated,
    })
}

/// The counters of one usage object, in two groups by how their names were recognised.
#[derive(Default)]
pub struct NamedCounts {
    /// The counters that have the API's own names.
    own: CountsByCounter,
    /// The counters that were recognised by the words in their names.
    other: CountsByCounter,
    /// The name of the first counter that is unknown.
    unknown: Option<String>,
}

#[derive(Default)]
struct CountsByCounter([Option<u32>; Counter::Informational as usize + 1]);

impl CountsByCounter {
    fn get(&self, counter: Counter) -> Option<u32> {
        self.0[counter as usize]
    }

    /// A gateway may report one count under two names, and leave one of them at zero.
    fn keep_largest(&mut self, counter: Counter, value: Option<u64>) {
        self.0[counter as usize] = value.map(narrow).max(self.get(counter));
    }
}

impl NamedCounts {
    /// Reads every number in `object`. `own_counter` recognises the API's own names.
    pub fn add(
        &mut self,
        object: Json,
        own_counter: fn(&str, &str) -> Option<Counter>,
        names: CounterNames,
    ) -> Result<(), BadCount> {
        self.add_group(object, &mut [""; DEEPEST], 0, own_counter, names)
    }

    /// `path[..depth]` holds the keys that lead to `group`.
    fn add_group<'j>(
        &mut self,
        group: Json<'j>,
        path: &mut [&'j str; DEEPEST],
        depth: usize,
        own_counter: fn(&str, &str) -> Option<Counter>,
        names: CounterNames,
    ) -> Result<(), BadCount> {
        let holder = depth.checked_sub(1).map_or(TOP, |last| path[last]);
        for (key, value) in group.fields() {
            path[depth] = key;
            match (own_counter(holder, key), value) {
                (Some(Counter::Informational), _) | (_, Json::Null) => {}
                (Some(counter), _) => self.own.keep_largest(counter, count(value)?),
                (None, Json::Object(_)) if depth + 1 < DEEPEST => {
                    if names == CounterNames::InUsage || name_bits(key) & (TOKENS | CACHE) != 0 {
                        self.add_group(value, path, depth + 1, own_counter, names)?;
                    }
                }
                (None, _) => self.add_other(&path[..=depth], value, names)?,
            }
        }
        Ok(())
    }

    fn add_other(
        &mut self,
        path: &[&str],
        value: Json,
        names: CounterNames,
    ) -> Result<(), BadCount> {
        let Some(number) = value.number() else { return Ok(()) };
        let bits = path.iter().fold(0, |bits, key| bits | name_bits(key));
        // A fraction under a name such as `total` is a cost.
        if bits & TOKENS == 0 && number.fract() != 0.0 {
            return Ok(());
        }
        match meaning(bits, names) {
            // With several input counts, such as `inputTokens` and `totalInputTokens`, keep the one
            // that was logged first. The cache counters relate to that one.
            NameMeaning::Known(Counter::Input) if self.other.get(Counter::Input).is_some() => {}
            NameMeaning::Known(counter) => self.other.keep_largest(counter, count(value)?),
            NameMeaning::UnknownTokens if number != 0.0 => {
                self.unknown.get_or_insert_with(|| path.join("."));
            }
            NameMeaning::UnknownTokens | NameMeaning::Unrelated => {}
        }
        Ok(())
    }

    /// Whether any cache counter has the API's own name.
    pub fn has_own_cache_counters(&self) -> bool {
        let counters = [Counter::Read, Counter::Write, Counter::WriteShort, Counter::WriteLong];
        counters.into_iter().any(|counter| self.own.get(counter).is_some())
    }

    /// Combines both groups. The API's own counters win, except that cache reads and writes take
    /// the larger count.
    #[inline]
    pub fn merged(&mut self) -> Counts {
        let (own, other) = (&self.own, &self.other);
        let first = |counter| own.get(counter).or(other.get(counter)).map(u64::from);
        let larger = |counter| own.get(counter).max(other.get(counter)).map(u64::from);
        // LangChain logs zero for the total of the cache writes when it logs them by lifetime, so
        // add those up.
        let by_lifetime = match (other.get(Counter::WriteShort), other.get(Counter::WriteLong)) {
            (Some(short), Some(long)) => Some(short + long),
            (short, long) => short.or(long),
        };
        Counts {
            input: first(Counter::Input),
            read: larger(Counter::Read),
            write: larger(Counter::Write).max(by_lifetime.map(u64::from)),
            write_short: first(Counter::WriteShort),
            write_long: first(Counter::WriteLong),
            output: first(Counter::Output),
            reasoning: first(Counter::Reasoning),
            thoughts: first(Counter::Thoughts),
            tool_input: first(Counter::ToolInput),
            audio_input: first(Counter::AudioInput),
            total: first(Counter::Total),
            unknown: self.unknown.take(),
        }
    }
}

/// The counters of an object that follows no API, understood by their words alone.
pub fn library_counts(object: Json, names: CounterNames) -> Result<Counts, BadCount> {
    let mut counts = NamedCounts::default();
    counts.add(object, |_, _| None, names)?;
    Ok(counts.merged())
}

#[cfg(test)]
mod tests {
    use super::Counter::*;
    use super::NameMeaning::*;
    use super::*;

    #[test]
    fn a_name_is_understood_by_its_words() {
        for (name, expected) in [
            ("tokensIn", Known(Input)),
            ("Prompt Tokens", Known(Input)),
            ("generatedTokens", Known(Output)),
            ("input_token_details.priority_cache_read", Known(Read)),
            ("cachedInputTokens", Known(Read)),
            ("input_cache_write_tokens", Known(Write)),
            ("cache_write.input_tokens", Known(Write)),
            ("input_ephemeral_5m_input_tokens", Known(WriteShort)),
            ("cacheWrite1h", Known(WriteLong)),
            ("output_reasoning_tokens", Known(Reasoning)),
            ("inputTokenDetails.noCacheTokens", Known(Informational)),
            ("prompt_cache_miss_tokens", Known(Informational)),
            ("cache_creation.ephemeral_24h_input_tokens", UnknownTokens),
            ("cache_tokens", UnknownTokens),
            ("citation_tokens", UnknownTokens),
            ("max_tokens", Unrelated),
            ("cost.input", Unrelated),
            ("tokens_per_second", Unrelated),
            ("topicPolicyUnits", Unrelated),
        ] {
            assert_eq!(meaning(name_bits(name), CounterNames::InUsage), expected, "{name}");
        }
    }

    #[test]
    fn in_a_whole_record_a_name_must_speak_of_tokens() {
        for name in ["input", "total", "cache_size", "response_code"] {
            assert_eq!(meaning(name_bits(name), CounterNames::InRecord), Unrelated, "{name}");
        }
    }
}
