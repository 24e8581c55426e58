//! Works out the sizes and the price of every call.

use super::result::Analysis;
use crate::catalog::Catalog;
use crate::model::{
    Basis, Block, CacheUse, Call, CallCost, CallId, Column, ExtraUsage, Extras, Kind, Lifetime,
    Priced, RequestConfig, Section, SettingKind, Tier, Tokens, Usd, narrow,
};

/// What to do with usage that does not show what the cache did.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DoubtfulUsage {
    /// Use the logged counts unchanged. The reported cost is computed this way.
    Priced,
    /// Use simulated counts if the usage comes from a mock or has no cache counters.
    Simulated,
}

/// One [`CallCost`] for each call, from what is known about that call alone. The size of its
/// preamble and its ideal use of the cache are corrected afterwards.
pub fn of(analysis: &Analysis, catalog: &Catalog, doubtful: DoubtfulUsage) -> Column<CallCost> {
    Column::in_parallel(analysis.links.len(), |id| {
        (cost_of(analysis, catalog, id, doubtful), analysis.links[id].sharing())
    })
}

#[inline]
fn cost_of(
    analysis: &Analysis,
    catalog: &Catalog,
    id: CallId,
    doubtful: DoubtfulUsage,
) -> CallCost {
    let call = analysis.log.call(id);
    let (link, forecast) = (&analysis.links[id], &analysis.forecasts[id]);
    let model = analysis.profiles.of(id).model.at(call.time);
    let reply = analysis.log.prompts.reply(call.answer.reply);
    let (basis, tokens) = billed_tokens(analysis, id, doubtful);
    let cache = match basis {
        Basis::RecordedWithoutCache => CacheUse::of(&forecast.split(narrow(tokens.prompt()), 0)),
        _ => CacheUse::of(&tokens.wide()),
    };
    let lifetime = match (tokens.write_short, tokens.write_long) {
        (0, 0) => forecast.lifetime,
        (0, _) => Lifetime::Long,
        _ => Lifetime::Short,
    };
    let extras = |extra| Box::new(extras(extra, call, &model, &tokens.wide(), catalog));
    let mut cost = CallCost {
        parent: link.parent(),
        is_late_turn: link.turn >= 2,
        is_dated: call.time.is_some(),
        basis,
        tokens,
        extras: call.extra_usage().map(extras),
        cache,
        ideal_read: tokens.read,
        ideal_cached: tokens.read,
        lifetime,
        compacted: basis != Basis::Empty && follows_compaction(analysis, id),
        writes_summary: link.writes_summary
            || call.config.compaction_endpoint
            || matches!(reply, [only] if only.kind == Kind::Compaction),
        accepts_pings: accepts_pings(&call.config),
        ..CallCost::empty(model)
    };
    (cost.preamble, cost.preamble_breakpoint) = measure_preamble(analysis, id, &cost);
    if let Some(parent) = cost.parent {
        cost.new_results = new_results(analysis, (parent, id), cost.prompt(), doubtful);
    }
    cost
}

#[inline]
fn billed_tokens(analysis: &Analysis, id: CallId, doubtful: DoubtfulUsage) -> (Basis, Tokens<u32>) {
    let (call, scale, forecast) =
        (analysis.log.call(id), &analysis.scales[id], &analysis.forecasts[id]);
    match &call.answer.usage {
        Some(usage)
            if doubtful == DoubtfulUsage::Simulated
                && (scale.is_mock() || !usage.has_cache_counters) =>
        {
            (Basis::Estimated, forecast.split(scale.tokens, usage.tokens.output.into()).narrow())
        }
        Some(usage) if usage.has_cache_counters => (Basis::Recorded, usage.tokens),
        Some(usage) => (Basis::RecordedWithoutCache, usage.tokens),
        None if call.failed() || scale.tokens == 0 => (Basis::Empty, Tokens::default()),
        None => {
            let reply = analysis.log.prompts.reply(call.answer.reply);
            let output = reply.iter().map(|block| u64::from(block.weight.0)).sum();
            (Basis::Estimated, forecast.split(scale.tokens, output).narrow())
        }
    }
}

/// The size of the tools and system prompt, and the position of their last breakpoint.
fn measure_preamble(analysis: &Analysis, id: CallId, cost: &CallCost) -> (u32, u32) {
    let (log, call) = (&analysis.log, analysis.log.call(id));
    let Some(prompt) = call.prompt else { return (cost.prompt(), 0) };
    // An image or a PDF can have many times the tokens that its weight suggests, which inflates the
    // scale. So the preamble's size is capped at 125% of the estimate for its text.
    let is_opaque = |section| log.prompts[prompt[section]].opaque;
    let only_history_is_opaque =
        is_opaque(Section::History) && !is_opaque(Section::Tools) && !is_opaque(Section::System);
    let scale = analysis.scales[id].as_billed(cost.tokens.prompt());
    let tokens_at = |weight| {
        let plausible = scale.estimate(weight, &cost.model.spec).saturating_mul(5) / 4;
        if only_history_is_opaque { scale.at(weight).min(plausible) } else { scale.at(weight) }
    };
    let preamble_weight = log.prompts.weight_before(prompt, Section::History);
    let preamble = tokens_at(preamble_weight);
    let last_breakpoint = |section| {
        let node = log.prompts.breakpoints(prompt[section]).next()?;
        Some(log.prompts.weight_before(prompt, section) + log.prompts[node].weight)
    };
    let breakpoint = last_breakpoint(Section::System).or_else(|| last_breakpoint(Section::Tools));
    let Some(breakpoint) = breakpoint else { return (preamble, 0) };

    // If this is the last breakpoint of the request, usage gives its exact position.
    let is_last = cost.needs_breakpoints()
        && call.config.automatic_breakpoint.is_none()
        && last_breakpoint(Section::History).is_none();
    let position = match cost.cache.cached {
        cached @ 1.. if is_last => cached,
        _ => tokens_at(breakpoint),
    };
    let ends_preamble = breakpoint == preamble_weight;
    (if ends_preamble { position } else { preamble.max(position) }, position)
}

/// The tokens of the tool results that a prompt of this `size` has, and its parent's had not.
fn new_results(
    analysis: &Analysis,
    (parent, id): (CallId, CallId),
    size: u32,
    doubtful: DoubtfulUsage,
) -> u32 {
    let log = &analysis.log;
    match (log.call(parent).prompt, log.call(id).prompt) {
        (Some(old), Some(new)) => {
            let results = log.prompts.added_results(old[Section::History], new[Section::History]);
            analysis.scales[id].as_billed(size.into()).span(results)
        }
        // Without requests, all growth besides the parent's reply is taken to be tool results.
        (_, None) => {
            let (_, before) = billed_tokens(analysis, parent, doubtful);
            size.saturating_sub(narrow(before.prompt())).saturating_sub(before.output)
        }
        (None, Some(_)) => 0,
    }
}

/// Whether this call is the first to work from a compacted context.
fn follows_compaction(analysis: &Analysis, id: CallId) -> bool {
    let (log, link) = (&analysis.log, &analysis.links[id]);
    let compacts_itself =
        |call: &Call| continues_after_summary(log.prompts.reply(call.answer.reply));
    let call = log.call(id);
    compacts_itself(call)
        || link.parent().map(|parent| log.call(parent)).is_some_and(|parent| {
            call.cleared_by_server() > parent.cleared_by_server()
                || (link.relation.shape.is_compaction() && !compacts_itself(parent))
        })
}

/// Whether a reply has more blocks after a server's summary. Those blocks were generated from the
/// compacted prompt.
fn continues_after_summary(reply: &[Block]) -> bool {
    reply.iter().rev().skip(1).any(|block| block.kind == Kind::Compaction)
}

/// Whether the request can be repeated with `max_tokens: 0` to keep its cache entry alive.
/// Anthropic rejects that together with some settings. A ping cannot leave those settings out,
/// because they are part of the cache key.
fn accepts_pings(config: &RequestConfig) -> bool {
    let has_conflict = config.settings.iter().any(|setting| match setting.kind {
        SettingKind::Thinking => setting.value.contains("enabled"),
        SettingKind::ToolChoice => !["auto", "none"].iter().any(|it| setting.value.contains(it)),
        SettingKind::OutputSchema => true,
        _ => false,
    });
    !has_conflict && config.server_compaction.is_none() && config.billing.tier != Tier::Batch
}

fn extras(
    extra: &ExtraUsage,
    call: &Call,
    model: &Priced,
    main_pass: &Tokens,
    catalog: &Catalog,
) -> Extras {
    let passes = extra.passes.iter().filter(|pass| !pass.free).map(|pass| match &pass.model {
        Some(name) => {
            catalog.model(name, call.config.billing).at(call.time).price_or_zero(&pass.tokens)
        }
        None => model.price_or_zero(&pass.tokens),
    });
    let tokens: Tokens = extra.passes.iter().map(|pass| pass.tokens).sum();
    let usd = match (extra.charge, &model.tariff) {
        (Some(charge), _) => charge - model.price_or_zero(main_pass),
        (None, Some(tariff)) if extra.is_sum => {
            tariff.base.price(&tokens) + extra.surcharge(tariff)
        }
        (None, Some(tariff)) => passes.sum::<Usd>() + extra.surcharge(tariff),
        (None, None) => extra.client_cost.unwrap_or_default(),
    };
    let is_client_figure = extra.charge.is_none() && model.tariff.is_none() && usd > Usd::ZERO;
    Extras { tokens, usd, is_client_figure }
}
