//! The report for an agent loop that is not built yet.

use super::advice::{Advice, AdviceKind, AllAdvice, AppAdvice, ContextSearch, lossless};
use super::charts::{Charts, Detail};
use super::compaction_sizes::CompactionSizes;
use super::costs::Costs;
use super::groups::BillGroups;
use super::plan::{INDEX_LINE_TOKENS, Loop, MemoryCost, PlannedLoop};
use super::scenarios::ScenarioBuilder;
use super::settings::ScenarioSettings;
use crate::analysis::replay::{
    Breakpoints, CacheSetup, Caching, CallOrder, Expiry, MOST_USEFUL_PINGS, PING_SECONDS,
    SharedPart, Transformation, Workload,
};
use crate::check::savings::SetupAdvice;
use crate::model::{Api, AppId, CallCost, Priced, PricedRef, RequestConfig, Tokenizer};

pub fn costs(shape: Loop, model: PricedRef, settings: &ScenarioSettings, detail: Detail) -> Costs {
    let options = settings.options;
    let run = |memory, reads| shape.calls(model, options.runs_per_day, memory, reads);
    let calls = run(shape.memory.map_or(0, |memory| memory.entries * memory.entry_tokens), 0);
    let memory_costs = shape.memory.map_or_else(Vec::new, |memory| {
        let indexed = run(memory.entries * INDEX_LINE_TOKENS, memory.reads);
        vec![MemoryCost::new("loaded whole", &calls), MemoryCost::new("index", &indexed)]
    });
    let window = options.window.or(model.spec.windows.first().copied());
    let order = CallOrder::new(&calls, 1, |_| AppId(0), |_| window);
    let workload = order.all(&calls);
    let sizes = CompactionSizes::of_summary(options.summary_tokens);
    let builder = ScenarioBuilder::new(&workload, settings, &sizes, window);

    let bill = shape.attribution(&calls);
    let advice = AllAdvice::new(vec![advise(&workload, &model, settings, &sizes)], bill.usd());
    let mut costs = Costs::new(
        &calls,
        BillGroups::by_model(&calls),
        &bill,
        builder.table(),
        advice,
        options.runs_per_day,
    );
    costs.charts = Charts::new(&calls, &builder, &costs.table, detail, |_| 1, |_| window);
    costs.plan = Some(PlannedLoop {
        model: model.spec.name.clone(),
        window_tokens: window,
        shape,
        runs_per_day: options.runs_per_day,
        memory_costs,
    });
    costs
}

/// The advice for a planned loop. It assumes that the loop never breaks the cache, and that its
/// last call writes nothing to the cache.
fn advise(
    workload: &Workload,
    model: &Priced,
    settings: &ScenarioSettings,
    sizes: &CompactionSizes,
) -> AppAdvice {
    let api = if model.spec.tokenizer == Tokenizer::Other { Api::Responses } else { Api::Messages };
    let config = RequestConfig { api, ..RequestConfig::default() };
    let api = SetupAdvice { config: &config, model: &model.spec };
    // Compaction makes a miss after a pause cheaper, so each lifetime is tried with its own best
    // way of managing the context.
    let with_context = |caching| {
        let (fixed, options) = (Transformation::of(caching), settings.options);
        (caching, ContextSearch { workload, fixed, api, uses_threads: false, options, sizes }.run())
    };
    let has_pauses = workload.any_call(|call| u32::from(call.reuse.idle) > PING_SECONDS);
    let for_pauses =
        [Expiry::Long, Expiry::KeptAlive(MOST_USEFUL_PINGS)].into_iter().filter(|_| has_pauses);
    let cached = [Expiry::Short].into_iter().chain(for_pauses).map(Caching::Unbroken);
    let tried = [Caching::Off].into_iter().chain(cached).map(with_context);
    let Some((caching, context)) = tried.min_by_key(|(_, it)| it.outcome.rank()) else {
        return AppAdvice::default();
    };
    let mut advice = AppAdvice { context, ..AppAdvice::default() };
    let Caching::Unbroken(expiry) = caching else { return advice };
    let [uncached, usd] =
        [Caching::Off, caching].map(|it| workload.replay(Transformation::of(it)).total.usd);

    let breakpoints = Breakpoints::SharedPartAndLastBlock(SharedPart::Preamble);
    let mut message = if workload.calls().all(CallCost::needs_breakpoints) {
        api.breakpoints(breakpoints)
    } else {
        "Only ever append to the prompt, so that it stays cached.".to_owned()
    };
    let expiry = if expiry == Expiry::Short { Expiry::AsLogged } else { expiry };
    if expiry != Expiry::AsLogged {
        message = format!("{message} {}", api.lifetime(expiry));
    }
    let fields = api.fields(CacheSetup { breakpoints, expiry });
    advice.lossless_saving = uncached - usd;
    advice.lossless =
        vec![Advice { fields, ..Advice::new(AdviceKind::Breakpoints, uncached - usd, message) }];
    advice.write_payback = lossless::write_payback(model, expiry);
    advice
}
