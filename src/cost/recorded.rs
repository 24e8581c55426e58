//! The report for logged calls.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::advice::{AllAdvice, AppAdvice, ContextSearch, lossless, tools};
use super::attribution::Attribution;
use super::caveats::CostCaveat;
use super::charts::{Charts, Detail};
use super::compaction_sizes::CompactionSizes;
use super::conversation_map::ConversationMap;
use super::costs::{AppBill, Costs, RuleLoss};
use super::groups::BillGroups;
use super::scenarios::ScenarioBuilder;
use super::settings::ScenarioSettings;
use crate::analysis::Analysis;
use crate::analysis::replay::{CacheSetup, CallOrder, Transformation};
use crate::analysis::windows::Windows;
use crate::check::savings::{AppSavings, FindingMisses, Savings, SetupAdvice};
use crate::model::{AppId, Finding, Follows, PricedRef, Usd};

/// The report shows this many applications one by one.
const MOST_APPS: usize = 12;
/// A log that spans this share of a day counts as a whole day, because its first and last calls are
/// a little less than 24 hours apart.
const NEARLY_A_DAY: f64 = 0.97;

/// Analysed logs, with what `check` has found in them.
pub struct RecordedCalls<'a> {
    pub analysis: &'a Analysis,
    pub order: &'a CallOrder,
    pub windows: &'a Windows,
    /// `findings` and `misses` are in the same order, and `savings` refers to them by index.
    pub findings: &'a [Finding],
    pub misses: &'a [FindingMisses],
    pub savings: &'a Savings,
    /// An application's name as the report shows it.
    pub app_name: &'a (dyn Fn(AppId) -> String + Sync),
}

impl RecordedCalls<'_> {
    /// `by` is the key to split the bill by. It is an error if no call has it.
    pub fn costs(
        &self,
        settings: &ScenarioSettings,
        by: Option<&str>,
        detail: Detail,
    ) -> Result<Costs, String> {
        let (analysis, calls) = (self.analysis, &self.analysis.costs);
        let by = by.map(|key| BillGroups::by(key, analysis, self.app_name)).transpose()?;
        let workload = self.order.all(calls);
        let sizes = match settings.options.summary_tokens {
            Some(tokens) => CompactionSizes::of_summary(Some(tokens)),
            None => CompactionSizes::measured(analysis, &workload),
        };
        let scenarios = || {
            let models = BillGroups::by_model(calls);
            let caveats = CostCaveat::all(analysis, &models);
            let builder = ScenarioBuilder::new(&workload, settings, &sizes, self.windows.common());
            (caveats, models, builder.table(), builder)
        };
        let advice_by_app = || {
            let bills = Attribution::by_app(analysis, self.order);
            let advise = |(app, bill)| self.advise(AppId(app as u32), bill, settings, &sizes);
            (bills.par_iter().enumerate().filter_map(advise).collect(), bills)
        };
        let ((caveats, models, table, builder), (advice, bills)) =
            rayon::join(scenarios, advice_by_app);
        let mut bill = Attribution::default();
        bills.iter().for_each(|own| bill += own);

        let runs_per_day = settings.options.runs_per_day.or_else(|| Some(1.0 / self.days()?));
        let advice = AllAdvice::new(advice, bill.usd());
        let mut costs = Costs::new(calls, models, &bill, table, advice, runs_per_day);
        costs.by = by;
        costs.losses = RuleLoss::all(self.findings);
        costs.apps = self.largest_apps(bills);
        costs.caveats = caveats;
        let (thread_of, window_of) = (|id| analysis.threads[id], |call: &_| self.windows.of(call));
        costs.charts = Charts::new(calls, &builder, &costs.table, detail, thread_of, window_of);
        if let Some(timeline) = &mut costs.charts.timeline {
            timeline.days = BillGroups::by_day(analysis).groups;
            timeline.mark_breaks(calls, self.misses);
            let rules = self.findings.iter().map(|finding| finding.rule.id);
            let causes: Vec<_> = rules.zip(self.misses).collect();
            costs.charts.maps =
                ConversationMap::most_expensive(analysis, &workload, &causes, self.app_name);
        }
        Ok(costs)
    }

    /// The priced model that took the most prompt tokens.
    pub fn main_model(&self) -> Option<PricedRef> {
        let mut tokens = FxHashMap::<PricedRef, u64>::default();
        for (call, count) in self.analysis.costs.counted() {
            *tokens.entry(call.model).or_default() += call.tokens.prompt() * count;
        }
        let priced = tokens.iter().filter(|(model, _)| model.tariff.is_some());
        priced.max_by_key(|&(model, tokens)| (tokens, &model.spec.name)).map(|(model, _)| *model)
    }

    /// The days from the first call to the last. Returns `None` for less than a day, which is too
    /// short to estimate a month from.
    fn days(&self) -> Option<f64> {
        let times = self.analysis.log.calls.par_iter().filter_map(|call| call.time);
        let span = times.map(|time| (time, time)).reduce_with(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let days = span.map(|(first, last)| last.seconds_since(first))? / 86_400.0;
        (days >= NEARLY_A_DAY).then_some(days.max(1.0))
    }

    fn advise(
        &self,
        app: AppId,
        bill: &Attribution,
        settings: &ScenarioSettings,
        sizes: &CompactionSizes,
    ) -> Option<AppAdvice> {
        let (analysis, savings) = (self.analysis, self.savings.of_app(app));
        let workload = self.order.of_app(&analysis.costs, app);
        let example = savings.map(|it| it.example).or(workload.slots.last().map(|it| it.call))?;
        let (call, api) =
            (analysis.log.call(example), SetupAdvice::for_call(self.analysis, example));
        let search = ContextSearch {
            workload: &workload,
            fixed: savings.map_or_else(Transformation::default, AppSavings::transformation),
            api,
            uses_threads: matches!(call.follows.as_deref(), Some(Follows::Thread(_))),
            options: settings.options,
            sizes,
        };
        let mut advice = AppAdvice { context: search.run(), ..AppAdvice::default() };
        if call.config.agent.is_none() {
            advice.tools = tools::of(analysis, &workload, bill);
        }
        if let Some(savings) = savings {
            advice.lossless = lossless::of(analysis, (self.findings, self.misses), savings);
            advice.lossless_saving = savings.saving;
            if savings.setup() != CacheSetup::default() {
                advice.write_payback =
                    lossless::write_payback(&analysis.costs[example].model, savings.setup().expiry);
            }
        }
        advice.name_app(|| (self.app_name)(app));
        Some(advice)
    }

    /// The most expensive applications, and one row for all the others.
    fn largest_apps(&self, bills: Vec<Attribution>) -> Vec<AppBill> {
        let mut ranked: Vec<_> = (0..).map(AppId).zip(bills).collect();
        ranked.sort_by_cached_key(|(_, bill)| std::cmp::Reverse(bill.usd()));
        let others =
            ranked.split_off(if ranked.len() > MOST_APPS { MOST_APPS - 1 } else { ranked.len() });
        let saving = |app| self.savings.of_app(app).map_or(Usd::ZERO, |it| it.saving);
        let calls = |app| self.analysis.apps[app].calls;
        let row = |(app, bill)| AppBill {
            name: (self.app_name)(app),
            calls: calls(app),
            saving: saving(app),
            bill,
        };
        let mut rows: Vec<_> = ranked.into_iter().map(row).collect();
        if !others.is_empty() {
            let mut rest =
                AppBill { name: format!("({} more)", others.len()), ..AppBill::default() };
            for (app, bill) in &others {
                (rest.calls, rest.saving) = (rest.calls + calls(*app), rest.saving + saving(*app));
                rest.bill += bill;
            }
            rows.push(rest);
        }
        rows
    }
}
