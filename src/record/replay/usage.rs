//! Simulates the usage that a provider would have reported for the replayed requests.
//!
//! Neither our token estimates nor our cache model is exact, so we never use their figures as they
//! are. We run both on the recorded requests and on the new ones, and apply only the difference to
//! the recorded usage. A program that has not changed therefore gets exactly its recorded usage,
//! including any misses that the provider caused and any hits on a cache that was already warm.

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::calibration::{Calibration, SizeEstimate};
use super::recording::LogText;
use crate::analysis::Analysis;
use crate::analysis::lineage::Pairing;
use crate::catalog::Catalog;
use crate::model::{CallId, Lifetime, Tokens, Usage};

type ByLine<T> = FxHashMap<u32, T>;

/// Returns the `simulated_usage` for the lines of `replayed`. `counterparts` maps each of its lines
/// to the line of `recorded` that answered it.
pub fn simulate(
    recorded: &LogText,
    replayed: &LogText,
    counterparts: &ByLine<u32>,
    catalog: &Catalog,
) -> ByLine<Value> {
    let billed: ByLine<Usage> = recorded
        .calls()
        .calls
        .into_iter()
        .filter_map(|it| Some((it.line, it.answer.usage?)))
        .collect();
    let old_sizes: ByLine<u64> =
        billed.iter().map(|(&line, it)| (line, it.tokens.prompt())).collect();

    let (old_estimates, new_estimates) = (estimate(recorded, catalog), estimate(replayed, catalog));
    let calibrations = calibrate(&old_estimates, &old_sizes);
    let new_size = |(&new, old): (&u32, &u32)| {
        let (before, after) = (old_estimates.get(old)?, new_estimates.get(&new)?);
        Some((
            new,
            calibrations.get(&before.preamble_key)?.resize(*old_sizes.get(old)?, before, after),
        ))
    };
    let new_sizes: ByLine<u64> = counterparts.iter().filter_map(new_size).collect();

    let (before, after) =
        (predict(recorded, &old_sizes, catalog), predict(replayed, &new_sizes, catalog));
    let usage = |(&new, &prompt): (&u32, &u64)| {
        let old = &counterparts[&new];
        let tokens = split(billed[old].tokens.wide(), prompt, before[old], after[&new]);
        (new, to_json(tokens, billed[old].has_cache_counters))
    };
    new_sizes.iter().map(usage).collect()
}

/// Analyses a log as if each call had reported only the prompt size in `sizes`, or no usage at all.
fn analyse(text: &LogText, sizes: &ByLine<u64>, catalog: &Catalog) -> Analysis {
    let mut log = text.calls();
    for call in &mut log.calls {
        let server_work = call.server_worked();
        call.answer.usage = sizes.get(&call.line).map(|&uncached| Usage {
            tokens: Tokens { uncached, ..Tokens::default() }.narrow(),
            server_work,
            ..Usage::default()
        });
    }
    Analysis::new(log, catalog, Pairing::ByContent)
}

fn estimate(text: &LogText, catalog: &Catalog) -> ByLine<SizeEstimate> {
    let analysis = analyse(text, &ByLine::default(), catalog);
    let lengths: ByLine<usize> = text
        .entries()
        .filter_map(|(line, entry)| Some((line, entry.request?.get().len())))
        .collect();
    let estimates = CallId::enumerate(&analysis.log.calls).map(|(id, call)| {
        let cost = &analysis.costs[id];
        let bytes = lengths.get(&call.line).map_or(0.0, |&bytes| bytes as f64);
        let estimate = SizeEstimate {
            preamble: f64::from(cost.preamble),
            history: cost.tokens.prompt() as f64 - f64::from(cost.preamble),
            length: bytes * cost.model.spec.tokenizer.factor(),
            preamble_key: analysis.log.prompts.preamble_key(call.prompt.unwrap_or_default()),
        };
        (call.line, estimate)
    });
    estimates.collect()
}

/// Calibrates separately for each set of tools and system prompt.
fn calibrate(estimates: &ByLine<SizeEstimate>, sizes: &ByLine<u64>) -> FxHashMap<u64, Calibration> {
    let mut groups = FxHashMap::<u64, Vec<_>>::default();
    for (line, &size) in sizes {
        groups.entry(estimates[line].preamble_key).or_default().push((estimates[line], size));
    }
    groups.into_iter().map(|(key, calls)| (key, Calibration::new(&calls))).collect()
}

/// What the cache model expects of one call.
#[derive(Clone, Copy)]
struct CachePrediction {
    read: u64,
    /// The tokens that are read or written.
    cached: u64,
    lifetime: Lifetime,
}

fn predict(text: &LogText, sizes: &ByLine<u64>, catalog: &Catalog) -> ByLine<CachePrediction> {
    let analysis = analyse(text, sizes, catalog);
    let predictions = CallId::enumerate(&analysis.log.calls).map(|(id, call)| {
        let (forecast, scale) = (&analysis.forecasts[id], &analysis.scales[id]);
        // If the model's cache rules are unknown, assume that the call reads the whole prefix that
        // it shares with an earlier call.
        let shared = || analysis.shared_prefixes[id].map_or(0, |shared| scale.at(shared.weight));
        let read = u64::from(forecast.read.unwrap_or_else(shared));
        let cached = read.max(forecast.cached.into());
        (call.line, CachePrediction { read, cached, lifetime: forecast.lifetime })
    });
    predictions.collect()
}

/// Splits a prompt of `prompt` tokens, given how the recorded call was billed and what the cache
/// model predicted for the recorded call (`before`) and for the new one (`after`).
fn split(billed: Tokens, prompt: u64, before: CachePrediction, after: CachePrediction) -> Tokens {
    let cached = carry_over(billed.cached(), before.cached, after.cached).min(prompt);
    let read = carry_over(billed.read, before.read, after.read).min(cached);
    let mut tokens = Tokens::split(prompt, read, cached, after.lifetime, billed.output);
    // One call can write at both lifetimes, which the cache model does not predict.
    if before.lifetime == after.lifetime && billed.written() > 0 {
        tokens.write_long = (cached - read) * billed.write_long / billed.written();
        tokens.write_short = cached - read - tokens.write_long;
    }
    tokens
}

/// Adjusts a billed count by the change in its prediction from `before` to `after`. For example,
/// 5003 billed tokens become 6503 if the prediction rose from 5000 to 6500.
fn carry_over(billed: u64, before: u64, after: u64) -> u64 {
    if after < before || billed < before {
        // Scale instead of adding, so that a recorded miss stays a miss, and a newly broken cache
        // reads exactly zero.
        billed * after / before
    } else {
        billed + (after - before)
    }
}

fn to_json(tokens: Tokens, has_cache_counters: bool) -> Value {
    if !has_cache_counters {
        return json!({"uncached_tokens": tokens.prompt(), "output_tokens": tokens.output});
    }
    json!({
        "uncached_tokens": tokens.uncached,
        "read_tokens": tokens.read,
        "write_tokens": tokens.written(),
        "long_write_tokens": tokens.write_long,
        "output_tokens": tokens.output,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_billed_count_moves_with_its_prediction() {
        for (case, billed, before, after, expected) in [
            ("nothing changed", 5003, 5000, 5000, 5003),
            ("the prompt grew", 5003, 5000, 6500, 6503),
            ("the cache broke", 5003, 5000, 0, 0),
            ("the cache was repaired", 0, 0, 5000, 5000),
            ("the provider missed", 0, 5000, 6500, 0),
            ("the cache was warm before the run", 3000, 0, 0, 3000),
        ] {
            assert_eq!(carry_over(billed, before, after), expected, "{case}");
        }
    }
}
