//! The same calls on another model.

use serde::Serialize;

use crate::model::humanize::{grouped, plural};
use crate::model::{
    CacheUse, CallCost, Column, Extras, Family, Lifetime, Priced, PricedRef, Tokens, Totals, Usd,
    narrow,
};

/// Says that the figures are for another model than the one that ran.
#[derive(Serialize)]
pub struct Repriced {
    pub model: String,
    /// The real bill.
    pub billed_usd: Option<Usd>,
    pub assumption: String,
}

/// Prices every call as if `model` had served it. Each call keeps its cache hits and misses.
pub fn reprice(costs: &mut Column<CallCost>, model: PricedRef) -> Repriced {
    let billed_usd = Totals::of_all(costs).usd;
    let rescaled = costs.distinct().find(|cost| token_ratio(cost, &model) != 1.0);
    let scaling = rescaled.map_or_else(String::new, |cost| {
        format!(
            " Token counts from {} are multiplied by {:.2}, because its tokenizer differs.",
            cost.model.spec.name,
            token_ratio(cost, &model)
        )
    });
    let hits = |costs: &Column<CallCost>| costs.count(|cost| cost.tokens.read > 0);
    let before = hits(costs);
    costs.distinct_mut().for_each(|cost| move_to(cost, model));
    let kept = match (before - hits(costs), model.spec.cache.family) {
        (0, _) => " and their cache hits".to_owned(),
        (_, Family::None) => ", but lose their cache hits, because it has no cache".to_owned(),
        (lost, _) => format!(
            ", but lose {} of {}, because it caches nothing under {} tokens",
            grouped(lost),
            plural(before, "cache hit"),
            grouped(model.spec.cache.minimum.into())
        ),
    };
    let assumption = format!(
        "On {}, at today's list price, the calls keep their replies{kept}. Fees for searches are \
         left out.{scaling}",
        model.spec.name
    );
    Repriced { model: model.spec.name.clone(), billed_usd, assumption }
}

/// The tokens that `model` needs for each token of the call's own model.
fn token_ratio(cost: &CallCost, model: &Priced) -> f64 {
    model.spec.tokenizer.factor() / cost.model.spec.tokenizer.factor()
}

fn move_to(cost: &mut CallCost, model: PricedRef) {
    let (ratio, rules) = (token_ratio(cost, &model), &model.spec.cache);
    let scaled = |count: u64| (count as f64 * ratio).round() as u64;
    let size = |count: u32| narrow(scaled(count.into()));
    let cached = |prefix: u32| rules.cacheable(size(prefix));
    let lifetime = if rules.long_lifetime.is_some() { cost.lifetime } else { Lifetime::Short };
    // An automatic cache reports no writes. If the new model bills for writes, the call must be
    // charged for writing what later calls read.
    let needed = if cost.writes_entries() { 0 } else { cost.ideal_cached };
    let moved = |old: CacheUse, needed: u32| {
        let read = cached(old.read);
        CacheUse {
            read,
            cached: if rules.is_best_effort() { read } else { cached(old.cached.max(needed)) },
        }
    };
    let split = |old: &Tokens, needed| {
        let CacheUse { read, cached } = moved(CacheUse::of(old), needed);
        Tokens::split(
            scaled(old.prompt()),
            read.into(),
            cached.into(),
            lifetime,
            scaled(old.output),
        )
    };
    *cost = CallCost {
        model,
        tokens: split(&cost.tokens.wide(), needed).narrow(),
        extras: cost.extras.as_ref().map(|extras| {
            let tokens = split(&extras.tokens, 0);
            Box::new(Extras { tokens, usd: model.price_or_zero(&tokens), is_client_figure: false })
        }),
        cache: moved(cost.cache, needed),
        preamble: size(cost.preamble),
        preamble_breakpoint: size(cost.preamble_breakpoint),
        new_results: size(cost.new_results),
        ideal_read: cached(cost.ideal_read),
        ideal_cached: cached(cost.ideal_cached),
        lifetime,
        ..*cost
    };
}
