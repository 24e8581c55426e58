//! Prices the scenarios for one workload.

use super::definitions::{Absence, ScenarioDefinitions, UnpricedScenario};
use super::name::ScenarioName;
use super::remarks;
use super::table::{LeftOut, Scenario, ScenarioTable};
use crate::analysis::replay::{Caching, ReplayTotals, ReplayedCall, Workload};
use crate::cost::compaction_sizes::CompactionSizes;
use crate::cost::settings::ScenarioSettings;
use crate::model::{CallId, Usd};

pub struct ScenarioBuilder<'a> {
    all: ScenarioDefinitions<'a>,
}

impl<'a> ScenarioBuilder<'a> {
    /// `window` is the context window if all models have the same one, and otherwise `None`.
    pub fn new(
        workload: &'a Workload<'a>,
        settings: &'a ScenarioSettings<'a>,
        sizes: &'a CompactionSizes<'a>,
        window: Option<u32>,
    ) -> Self {
        Self { all: ScenarioDefinitions::new(workload, settings, sizes, window) }
    }

    /// Prices every scenario but `best`.
    pub fn table(&self) -> ScenarioTable {
        let mut table = ScenarioTable::default();
        if self.all.workload.slots.is_empty() {
            return table;
        }
        let has_rates = self.all.workload.any_call(|call| call.model.tariff.is_some());
        for (name, _) in ScenarioName::ALL {
            match self.all.definition(name) {
                Ok(mut definition) => {
                    let outcome = self.price(&definition);
                    definition.text.remark = remarks::of(&self.all, name, &outcome, &table);
                    let caching = definition.transformation.caching;
                    let is_charged = caching == Caching::Billed && outcome.usd > Usd::ZERO;
                    let scenario =
                        table.priced(name, definition.text, outcome, has_rates || is_charged);
                    let bound = matches!(caching, Caching::Ideal | Caching::Unbroken(_));
                    table.scenarios.push(Scenario { bound, ..scenario });
                }
                Err(Absence::Unsupported(reason)) => table.left_out.push(LeftOut { name, reason }),
                Err(Absence::Irrelevant) => {}
            }
        }
        table
    }

    /// One scenario call by call, for the calls that are wanted, in no particular order.
    pub fn calls(
        &self,
        name: ScenarioName,
        is_wanted: &(dyn Fn(CallId) -> bool + Sync),
    ) -> Vec<ReplayedCall> {
        let Ok(UnpricedScenario { transformation, policy, .. }) = self.all.definition(name) else {
            return Vec::new();
        };
        self.all.workload.replay_calls(&transformation, policy.as_deref(), is_wanted)
    }

    fn price(
        &self,
        UnpricedScenario { transformation, policy, .. }: &UnpricedScenario,
    ) -> ReplayTotals {
        let is_whole = transformation.undo_compactions || !self.all.did_compact;
        let replay = match transformation.caching {
            Caching::Ideal if is_whole => &self.all.unmanaged,
            Caching::Off if is_whole => &self.all.uncached,
            _ => &self.all.workload.replay(*transformation),
        };
        policy.as_deref().map_or(replay.total, |policy| replay.with_policy(policy))
    }
}
