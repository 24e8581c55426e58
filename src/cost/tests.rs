//! Tests the scenarios on made-up calls, for cases that the flags of `plan` cannot describe.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::compaction_sizes::CompactionSizes;
use super::reprice::reprice;
use super::scenarios::{ScenarioBuilder, ScenarioName};
use super::settings::{ScenarioOptions, ScenarioSettings, Threshold};
use crate::analysis::replay::Transformation;
use crate::analysis::replay::testing::{call, model, order, sonnet};
use crate::model::{
    Basis, CacheUse, CallCost, Column, Extras, Family, Priced, PricedRef, Tokens, Usd,
};

fn with_builder<T>(
    calls: &[CallCost],
    options: &ScenarioOptions,
    look: impl Fn(&ScenarioBuilder) -> T,
) -> T {
    let calls = &Column::from(calls.to_vec());
    let (order, sizes) = (order(calls), CompactionSizes::of_summary(None));
    let settings =
        ScenarioSettings { options, summarizer: Some(model("claude-haiku-4-5")), restarts: None };
    look(&ScenarioBuilder::new(&order.all(calls), &settings, &sizes, None))
}

fn usd(calls: &[CallCost], name: ScenarioName) -> Option<Usd> {
    with_builder(calls, &ScenarioOptions::default(), |builder| {
        builder.table().get(name).unwrap().usd
    })
}

#[test]
fn undoing_a_compaction_drops_its_summary_call() {
    let model = model("claude-sonnet-4-6");
    let calls = [
        call(model, None, 0, 10_000),
        CallCost { writes_summary: true, ..call(model, Some(0), 10_000, 15_000) },
        CallCost { compacted: true, ..call(model, Some(1), 0, 2000) },
    ];
    assert_eq!(usd(&calls, ScenarioName::NoCompaction), Some(sonnet(5000, 10_000, 10_000, 0)));
}

#[test]
fn an_extra_pass_loses_its_cache_too() {
    let tokens = Tokens { read: 50_000, output: 100, ..Tokens::default() };
    let extras =
        Some(Box::new(Extras { tokens, usd: sonnet(0, 50_000, 0, 100), is_client_figure: false }));
    let calls = [CallCost { extras, ..call(model("claude-sonnet-4-6"), None, 0, 2000) }];
    assert_eq!(usd(&calls, ScenarioName::NoCache), Some(sonnet(52_000, 0, 0, 100)));
}

#[test]
fn a_charge_without_rates_is_billed_but_not_replayed() {
    let extras = Extras { usd: Usd::from_dollars(0.25), ..Extras::default() };
    let calls =
        [CallCost { extras: Some(Box::new(extras)), ..call(model("acme-1"), None, 0, 2000) }];
    assert_eq!(usd(&calls, ScenarioName::Recorded), Some(extras.usd));
    assert_eq!(usd(&calls, ScenarioName::NoCache), None);
}

/// The cost, in plain input tokens, of a loop with a preamble of 10,000 tokens. Each step adds an
/// action of 200 tokens and a result of 1,000, and the last ten results are kept.
fn loop_cost(name: ScenarioName, (steps, family): (u32, Family), clear_at_least: u32) -> i128 {
    let mut priced = Priced::clone(&model("claude-sonnet-4-6"));
    priced.spec.cache.family = family;
    let model = PricedRef::from(priced);
    let size = |done: u32| 10_000 + 1200 * done;
    let step = |done: u32| {
        let parent = done.checked_sub(1);
        let call = call(model, parent.map(|it| it as usize), parent.map_or(0, size), size(done));
        let cacheable = |tokens| model.spec.cache.cacheable(tokens);
        let (ideal_read, ideal_cached) = (cacheable(call.ideal_read), cacheable(call.ideal_cached));
        CallCost {
            preamble: 10_000,
            new_results: 1000 * done.min(1),
            ideal_read,
            ideal_cached,
            ..call
        }
    };
    let clear_at = Some(Threshold::Tokens(0));
    let options =
        ScenarioOptions { clear_at, clear_at_least, keep_results: 10, ..Default::default() };
    let calls = Vec::from_iter((0..steps).map(step));
    let usd =
        with_builder(&calls, &options, |builder| builder.table().get(name).unwrap().usd.unwrap());
    (usd.0 as f64 / model.tariff.as_ref().unwrap().base.input as f64).round_ties_even() as i128
}

#[test]
fn clearing_on_every_step_loses_money_once_caching_is_on_but_batches_win() {
    let (any_prefix, breakpoints) = (Family::Automatic { step: 1 }, Family::Breakpoints);
    let loops = [
        (50, Family::None),
        (50, any_prefix),
        (50, breakpoints),
        (200, any_prefix),
        (200, breakpoints),
    ];
    let table = [
        (ScenarioName::IdealCache, 0, [1_970_000, 276_120, 276_120, 2_874_120, 2_874_120]),
        (ScenarioName::ClearToolResults, 1, [1_197_800, 683_728, 871_650, 3_446_128, 7_780_088]),
        (
            ScenarioName::ClearToolResults,
            20 * 990,
            [1_574_000, 253_540, 253_770, 1_423_500, 1_599_450],
        ),
    ];
    for (name, batch, expected) in table {
        assert_eq!(loops.map(|shape| loop_cost(name, shape, batch)), expected, "{name:?}, {batch}");
    }
}

/// Conversations that branch, shrink, compact, fail and change model.
fn log() -> impl Strategy<Value = Vec<CallCost>> {
    let models = ["claude-sonnet-4-6", "claude-opus-4-8", "gpt-4.1", "gpt-6-sol", "new"].map(model);
    let drawn = prop::collection::vec((0..4usize, 0..40_000u32, 0..4000u16, 0..24usize), 1..60);
    drawn.prop_map(move |drawn| {
        let mut calls = Vec::<CallCost>::new();
        for (calls_back, size, pause, kind) in drawn {
            let parent = calls.len().checked_sub(calls_back).filter(|_| calls_back > 0);
            let before = parent.map_or(0, |parent| calls[parent].prompt());
            let (read, prompt) = if kind < 4 { (0, size) } else { (before, before + size) };
            let mut new = call(models[kind % 5], parent, read, prompt);
            new.is_dated = true;
            (new.preamble, new.new_results, new.reuse.idle) = (prompt.min(3000), size / 2, pause);
            (new.compacted, new.writes_summary) = (kind < 2, kind == 5);
            if kind == 3 {
                (new.basis, new.tokens, new.cache) =
                    (Basis::Empty, Tokens::default(), CacheUse::default());
            }
            calls.push(new);
        }
        calls
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_replay_that_changes_nothing_reproduces_the_bill(calls in log()) {
        let bill: Usd = calls.iter().filter_map(CallCost::usd).sum();
        let calls = Column::from(calls);
        prop_assert_eq!(order(&calls).all(&calls).replay(Transformation::default()).total.usd, bill);
    }

    /// A total skips the conversations that never reach the trigger, while a chart replays every
    /// call. The two must agree.
    #[test]
    fn the_calls_of_a_scenario_add_up_to_its_total(calls in log(), keep_turns in 0..3u32) {
        let compact_at = Some(Threshold::Tokens(60_000));
        let options = ScenarioOptions { keep_turns, compact_at, ..Default::default() };
        with_builder(&calls, &options, |builder| {
            for scenario in builder.table().scenarios {
                let sum: Usd = builder.calls(scenario.name, &|_| true).iter().map(|call| call.usd).sum();
                assert_eq!(sum, scenario.usd.unwrap_or_default(), "{:?}", scenario.name);
            }
        });
    }

    #[test]
    fn repricing_on_the_same_tokenizer_keeps_every_prompt_whole(mut calls in log()) {
        calls.retain(|call| call.model.spec.name != "claude-opus-4-8");
        let before: Vec<_> = calls.iter().map(CallCost::prompt).collect();
        let mut calls = Column::from(calls);
        reprice(&mut calls, model("claude-haiku-4-5"));
        prop_assert_eq!(calls.iter().map(CallCost::prompt).collect::<Vec<_>>(), before);
    }
}
