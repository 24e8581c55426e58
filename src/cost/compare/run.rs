//! Reduces the analysis of one run to the sums that a comparison needs.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::AddAssign;
use std::sync::Arc;

use serde::Serialize;

use super::reasons::{PromptPart, ReasonKind, Spending};
use crate::analysis::Analysis;
use crate::cost::attribution::{Attribution, BillPart, Spend};
use crate::model::{App, Basis, Totals, Usd};

pub struct RunCosts {
    pub(super) apps: Vec<AppCosts>,
}

pub(super) struct AppCosts {
    pub app: Arc<App>,
    pub totals: RunTotals,
    pub spending: Spending,
}

/// The totals of a run, or of one application in it.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct RunTotals {
    #[serde(flatten)]
    pub totals: Totals,
    pub threads: u64,
    /// Calls whose token counts were simulated, by this analysis or by `record --replay`.
    pub simulated_calls: u64,
    /// The prompt and output tokens of the calls that have no known price.
    pub unpriced_tokens: u64,
}

impl RunCosts {
    pub fn of(analysis: &Analysis) -> Self {
        let apps = analysis.apps.all();
        let mut totals = vec![RunTotals::default(); apps.len()];
        let mut usd_by_model = vec![BTreeMap::<&str, Usd>::new(); apps.len()];
        for (id, cost) in analysis.costs.enumerate() {
            let (app, call) = (analysis.apps.of(id).index(), Totals::of(cost));
            totals[app] += RunTotals {
                totals: call,
                threads: cost.parent.is_none().into(),
                simulated_calls: analysis.is_simulated(id).into(),
                unpriced_tokens: call.unpriced_calls * (call.tokens.prompt() + call.tokens.output),
            };
            if cost.basis != Basis::Empty {
                *usd_by_model[app].entry(&cost.model.spec.name).or_default() +=
                    call.usd.unwrap_or_default();
            }
        }
        let bills = Attribution::by_app(analysis, &analysis.replay_order(None).0);
        let costs = |(index, (bill, models)): (usize, (&Attribution, BTreeMap<&str, Usd>))| {
            let mut models = Vec::from_iter(models);
            models.sort_by_key(|&(_, usd)| Reverse(usd));
            let prompt_parts = prompt_parts(bill);
            let spending = Spending {
                calls: totals[index].totals.calls - totals[index].totals.empty_calls,
                models: models.into_iter().map(|(name, _)| name.to_owned()).collect(),
                uncached_prompt_usd: bill.uncached_usd,
                hit_rate: totals[index].totals.simulated_hit_rate(),
                output_tokens: bill.output.tokens,
                output_usd: bill.usd() - prompt_parts.iter().map(|part| part.usd).sum(),
                prompt_parts,
            };
            AppCosts { app: apps[index].clone(), totals: totals[index], spending }
        };
        Self { apps: bills.iter().zip(usd_by_model).enumerate().map(costs).collect() }
    }

    pub fn totals(&self) -> RunTotals {
        let mut sum = RunTotals::default();
        self.apps.iter().for_each(|app| sum += app.totals);
        sum
    }
}

/// Splits the input cost into tool definitions, system prompt, tool results and messages. Each tool
/// that the log names gets its own entries.
fn prompt_parts(bill: &Attribution) -> Vec<PromptPart> {
    let mut unnamed = BTreeMap::<ReasonKind, Spend>::new();
    for (part, spend) in bill.parts() {
        let kind = match part {
            BillPart::Tools => ReasonKind::Tools,
            BillPart::System | BillPart::FirstPrompt => ReasonKind::System,
            BillPart::ToolResults => ReasonKind::ToolResults,
            BillPart::User | BillPart::Assistant | BillPart::LaterHistory => ReasonKind::Messages,
            BillPart::Extras => continue,
        };
        *unnamed.entry(kind).or_default() += spend;
    }
    let part =
        |kind, tool, Spend { tokens, weight, usd }| PromptPart { kind, tool, weight, tokens, usd };
    let mut parts = Vec::new();
    for tool in bill.tools.values() {
        let spends =
            [(ReasonKind::Tools, tool.definition), (ReasonKind::ToolResults, tool.results)];
        for (kind, spend) in spends.into_iter().filter(|(_, spend)| spend.tokens > 0) {
            let rest = unnamed.entry(kind).or_default();
            rest.tokens = rest.tokens.saturating_sub(spend.tokens);
            rest.weight = rest.weight.saturating_sub(spend.weight);
            rest.usd = rest.usd - spend.usd;
            parts.push(part(kind, Some(tool.name.clone()), spend));
        }
    }
    parts.extend(unnamed.into_iter().map(|(kind, spend)| part(kind, None, spend)));
    parts
}

impl RunTotals {
    /// The change in cost, as a fraction of the cost of `base`. Returns `None` unless both runs
    /// have a price and `base` cost something.
    pub(super) fn cost_change_from(&self, base: &Self) -> Option<f64> {
        let (before, after) = base.totals.usd.zip(self.totals.usd)?;
        (before > Usd::ZERO).then(|| (after - before).dollars() / before.dollars())
    }

    pub fn usd_per_conversation(&self) -> Option<Usd> {
        self.totals.usd.map(|usd| Usd(usd.0 / i128::from(self.threads.max(1))))
    }
}

impl AddAssign for RunTotals {
    fn add_assign(&mut self, other: Self) {
        self.totals += other.totals;
        self.threads += other.threads;
        self.simulated_calls += other.simulated_calls;
        self.unpriced_tokens += other.unpriced_tokens;
    }
}
