//! Everything that a report on costs shows. Its JSON form is the output of `--format json`.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

use super::advice::{Advice, AllAdvice};
use super::attribution::{Attribution, BillPart};
use super::caveats::CostCaveat;
use super::charts::Charts;
use super::groups::BillGroups;
use super::plan::PlannedLoop;
use super::reprice::Repriced;
use super::scenarios::ScenarioTable;
use crate::model::{CallCost, Column, Finding, Totals, Usd};

const DAYS_PER_MONTH: f64 = 30.0;

#[derive(Serialize)]
pub struct Costs {
    pub total: TotalBill,
    pub threads: u64,
    /// What all the lossless fixes save together. `None` if no call has a price.
    pub saving_usd: Option<Usd>,
    /// Multiply any amount by this for its cost over 30 days.
    pub monthly_factor: Option<f64>,
    /// Largest saving first.
    pub fixes: Vec<Advice>,
    /// What cache misses cost, by the rule that explains them. The largest comes first.
    pub losses: Vec<RuleLoss>,
    #[serde(serialize_with = "only_groups")]
    pub models: BillGroups,
    #[serde(flatten)]
    pub by: Option<BillGroups>,
    pub makeup: Vec<PartCost>,
    /// The most expensive first.
    pub tools: Vec<ToolCost>,
    #[serde(flatten)]
    pub table: ScenarioTable,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<PlannedLoop>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repriced: Option<Repriced>,
    pub caveats: Vec<CostCaveat>,
    /// The most expensive applications, and then one entry for all the others.
    #[serde(skip)]
    pub apps: Vec<AppBill>,
    #[serde(skip)]
    pub charts: Charts,
}

#[derive(Serialize)]
pub struct TotalBill {
    #[serde(flatten)]
    pub totals: Totals,
    /// Together with the parts in `makeup`, this adds up to the whole bill.
    pub output_usd: Option<Usd>,
}

/// One part of the prompts, counted each time that it was sent.
#[derive(Serialize)]
pub struct PartCost {
    pub name: BillPart,
    pub tokens: u64,
    /// The share of all prompt tokens.
    pub share: f64,
    pub usd: Option<Usd>,
}

#[derive(Serialize)]
pub struct ToolCost {
    pub name: String,
    /// How often the model called it.
    pub calls: u64,
    /// `None` if no call has a price, or if the log does not hold the definition.
    pub definition_usd: Option<Usd>,
    pub result_usd: Option<Usd>,
    pub definition_tokens: u64,
    pub result_tokens: u64,
}

#[derive(Serialize)]
pub struct RuleLoss {
    pub rule: &'static str,
    pub lost_usd: Usd,
}

impl RuleLoss {
    pub(super) fn all(findings: &[Finding]) -> Vec<Self> {
        let mut by_rule = BTreeMap::<_, Usd>::new();
        for finding in findings {
            *by_rule.entry(finding.rule.id).or_default() += finding.lost_usd.unwrap_or_default();
        }
        by_rule.retain(|_, usd| *usd > Usd::ZERO);
        let mut all: Vec<_> =
            by_rule.into_iter().map(|(rule, lost_usd)| Self { rule, lost_usd }).collect();
        all.sort_by_key(|loss| Reverse(loss.lost_usd));
        all
    }
}

#[derive(Default)]
pub struct AppBill {
    pub name: String,
    pub calls: u64,
    pub bill: Attribution,
    /// What its lossless fixes save together.
    pub saving: Usd,
}

impl Costs {
    /// The parts of the report that a log and a plan have in common.
    pub(super) fn new(
        calls: &Column<CallCost>,
        models: BillGroups,
        bill: &Attribution,
        mut table: ScenarioTable,
        advice: AllAdvice,
        runs_per_day: Option<f64>,
    ) -> Self {
        let totals: Totals = models.groups.iter().map(|group| group.totals).sum();
        let if_priced = |usd| totals.usd.map(|_| usd);
        let prompt_tokens = bill.parts().map(|(_, spend)| spend.tokens).sum::<u64>().max(1);
        let makeup = bill.parts().map(|(name, spend)| PartCost {
            name,
            tokens: spend.tokens,
            share: spend.tokens as f64 / prompt_tokens as f64,
            usd: if_priced(spend.usd),
        });
        let mut tools: Vec<_> = bill.tools.values().collect();
        tools.sort_by_key(|tool| {
            let tokens = tool.definition.tokens + tool.results.tokens;
            (Reverse((tool.definition.usd + tool.results.usd, tokens)), &tool.name)
        });
        let tools = tools.into_iter().map(|tool| ToolCost {
            name: tool.name.clone(),
            calls: tool.calls,
            definition_usd: if tool.definition.tokens > 0 {
                if_priced(tool.definition.usd)
            } else {
                None
            },
            result_usd: if_priced(tool.results.usd),
            definition_tokens: tool.definition.tokens,
            result_tokens: tool.results.tokens,
        });
        if !table.scenarios.is_empty() {
            table.add_best(advice.best, advice.best_text, advice.best_settings);
        }
        Self {
            total: TotalBill { totals, output_usd: if_priced(bill.output.usd) },
            threads: calls.count(|call| call.parent.is_none()),
            saving_usd: if_priced(advice.lossless_saving),
            monthly_factor: runs_per_day.map(|runs| runs * DAYS_PER_MONTH),
            fixes: advice.fixes,
            makeup: makeup.collect(),
            tools: tools.collect(),
            models,
            table,
            losses: Vec::new(),
            by: None,
            plan: None,
            repriced: None,
            caveats: Vec::new(),
            apps: Vec::new(),
            charts: Charts::default(),
        }
    }

    /// What an amount comes to in a month, if that is known.
    pub fn monthly(&self, usd: Usd) -> Option<Usd> {
        Some(Usd::from_dollars(usd.dollars() * self.monthly_factor?))
    }
}

fn only_groups<S: Serializer>(groups: &BillGroups, serializer: S) -> Result<S::Ok, S::Error> {
    groups.groups.serialize(serializer)
}
