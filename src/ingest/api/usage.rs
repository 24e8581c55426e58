//! Reads a usage object, whichever API or library it comes from.

use super::counts::{BadCount, Convention, Counts};
use super::registry::USAGE_SHAPES;
use super::vocabulary::{CounterNames, NamedCounts};
use super::{anthropic, converse, gemini, gemini_interactions};
use crate::ingest::json::Json;
use crate::model::Usage;

/// Usage that a logger wrote beside the response, or in place of it.
#[derive(Clone, Default)]
pub enum LoggedUsage<'j> {
    #[default]
    Missing,
    /// A usage object of some API or library.
    Object(Json<'j>),
    /// A record that has the counters among its other fields.
    Record(Json<'j>),
    /// Usage that the format's reader has already converted from the logger's own counters.
    Read(Usage),
}

impl LoggedUsage<'_> {
    /// For a logger that keeps the counters under names of its own.
    pub fn from_counts(counts: Counts, convention: Convention, model: &str) -> Self {
        counts.into_usage(convention, model).map_or(Self::Missing, Self::Read)
    }
}

/// The usage in a usage object, or `None` if it has no input count.
///
/// The object's keys determine what its counters mean. `model` matters only for the few libraries
/// and gateways that count differently for different models.
pub fn read_usage(object: Json, model: &str) -> Result<Option<Usage>, BadCount> {
    read(object, model, CounterNames::InUsage)
}

pub(super) fn read(
    object: Json,
    model: &str,
    names: CounterNames,
) -> Result<Option<Usage>, BadCount> {
    let Some(mut usage) = read_pass(object, model, names)? else { return Ok(None) };
    anthropic::add_usage_details(object, &mut usage, |pass| read_pass(pass, model, names))?;
    gemini::add_usage_details(object, &mut usage)?;
    gemini_interactions::add_usage_details(object, &mut usage)?;
    Ok(Some(usage))
}

fn read_pass(object: Json, model: &str, names: CounterNames) -> Result<Option<Usage>, BadCount> {
    if !object.is_object() {
        return Ok(None);
    }
    let shape = USAGE_SHAPES.iter().find(|shape| (shape.recognises)(object));
    let mut named = NamedCounts::default();
    named.add(object, shape.map_or(|_, _| None, |shape| shape.counter), names)?;
    let convention = match shape {
        _ if is_ai_sdk_5_on_claude(object, model) => Convention::ExcludesCache,
        Some(shape) if named.has_own_cache_counters() => shape.convention,
        // A library that renames the cache counters may also have changed what the input includes.
        _ => Convention::Unstated,
    };
    let mut counts = named.merged();
    counts.write_long = converse::long_writes(object)?.or(counts.write_long);
    if shape.is_some_and(|shape| shape.omits_zeros) {
        counts.read.get_or_insert(0);
    }
    Ok(counts.into_usage(convention, model))
}

/// Before version 6, Vercel's AI SDK passes on Anthropic's input count, which excludes the cache.
pub(super) fn is_ai_sdk_5_on_claude(object: Json, model: &str) -> bool {
    object.has("cachedInputTokens")
        && !object.has("inputTokenDetails")
        && model.starts_with("claude")
}

#[cfg(test)]
mod tests {
    use bumpalo::Bump;

    use super::*;
    use crate::ingest::json::Arena;
    use crate::model::Uncounted;

    fn usage(json: &str) -> Usage {
        let bump = Bump::new();
        read_usage(Arena::new(&bump, None).parse(json).unwrap(), "").unwrap().unwrap()
    }

    #[test]
    fn every_api_gives_the_same_buckets_for_the_same_call() {
        for json in [
            r#"{"input_tokens":100,"cache_read_input_tokens":4000,"cache_creation_input_tokens":0,"output_tokens":50}"#,
            r#"{"prompt_tokens":4100,"completion_tokens":50,"total_tokens":4150,"prompt_tokens_details":{"cached_tokens":4000},"completion_tokens_details":{"reasoning_tokens":30}}"#,
            r#"{"prompt_tokens":4100,"completion_tokens":50,"prompt_cache_hit_tokens":4000,"prompt_cache_miss_tokens":100}"#,
            r#"{"input_tokens":4100,"input_tokens_details":{"cached_tokens":4000},"output_tokens":50}"#,
            r#"{"inputTokens":100,"cacheReadInputTokens":4000,"outputTokens":50,"totalTokens":4150}"#,
            r#"{"promptTokenCount":4100,"cachedContentTokenCount":4000,"candidatesTokenCount":20,"thoughtsTokenCount":30,"totalTokenCount":4150}"#,
            r#"{"total_input_tokens":4100,"total_cached_tokens":4000,"total_output_tokens":20,"total_thought_tokens":30,"total_tokens":4150}"#,
            r#"{"input":100,"output":50,"cache":{"read":4000,"write":0}}"#,
        ] {
            let Usage { tokens, extra, .. } = usage(json);
            let found = (tokens.uncached, tokens.read, tokens.written(), tokens.output, extra);
            assert_eq!(found, (100, 4000, 0, 50, None), "{json}");
        }
    }

    #[test]
    fn writes_are_split_by_lifetime() {
        for json in [
            r#"{"input_tokens":1,"cache_creation_input_tokens":30,"cache_creation":{"ephemeral_5m_input_tokens":10,"ephemeral_1h_input_tokens":20}}"#,
            r#"{"input_tokens":31,"input_tokens_details":{"cache_write_tokens":30,"cache_write_tokens_details":{"ttl_30m_tokens":10,"ttl_12h_tokens":20}}}"#,
            r#"{"inputTokens":1,"cacheWriteInputTokens":30,"cacheDetails":[{"ttl":"1h","inputTokens":20},{"ttl":"5m","inputTokens":10}]}"#,
        ] {
            let tokens = usage(json).tokens;
            assert_eq!(
                (tokens.uncached, tokens.write_short, tokens.write_long),
                (1, 10, 20),
                "{json}"
            );
        }
    }

    #[test]
    fn an_unknown_counter_is_named_unless_it_is_zero() {
        let uncounted = |count| {
            let json = format!(r#"{{"prompt_tokens":9,"details":{{"citation_tokens":{count}}}}}"#);
            usage(&json).extra.map(|extra| extra.uncounted)
        };
        assert_eq!(uncounted(5), Some(vec![Uncounted::Counter("details.citation_tokens".into())]));
        assert_eq!(uncounted(0), None);
    }
}
