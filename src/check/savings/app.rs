//! The tested fixes of one application.

use super::breaks;
use super::fix::TestedFix;
use super::misses::FindingMisses;
use super::search::{FixSearch, TestedFixes};
use super::setups::SetupOptions;
use crate::analysis::Analysis;
use crate::analysis::replay::{
    Break, CacheSetup, Caching, CallOrder, Repair, Repairs, Transformation,
};
use crate::check::remedy::Remedy;
use crate::model::{AppId, Basis, CallId, Totals, Usd};

pub struct AppSavings {
    pub app: AppId,
    pub bill: Usd,
    pub fixes: Vec<TestedFix>,
    /// What all the advised fixes save together.
    pub saving: Usd,
    /// Like `saving`, but without the changes to breakpoints and lifetime that no finding asks for.
    pub saving_from_findings: Usd,
    /// The application's largest priced call. Advice is worded for the API and the model of this
    /// call.
    pub example: CallId,
    breaks: Vec<Break>,
    repairs: Vec<Option<Repair>>,
    setup: CacheSetup,
}

impl AppSavings {
    /// Returns `None` if there is nothing to try, or no bill to measure a saving against.
    pub(super) fn replay(
        analysis: &Analysis,
        order: &CallOrder,
        app: AppId,
        findings: &[(usize, &FindingMisses)],
    ) -> Option<Self> {
        let workload = order.of_app(&analysis.costs, app);
        let remedies = || findings.iter().filter_map(|(_, finding)| finding.remedy);
        let mut options =
            SetupOptions::of(analysis, &workload, remedies().any(Remedy::changes_setup));
        if remedies().count() < findings.len() || remedies().any(|it| it == Remedy::ShareFixedText)
        {
            options = options.without_caching_less();
        }
        if options.is_empty() && remedies().next().is_none() {
            return None;
        }
        let calls = || workload.slots.iter().map(|slot| slot.call);
        let priced = || calls().filter(|&call| has_real_price(analysis, call));
        let mocked = calls().filter(|&call| analysis.is_priced_by_mock(call));
        if mocked.count() > priced().count() {
            return None;
        }
        let example = priced().max_by_key(|&call| analysis.costs[call].prompt())?;
        let bill = workload.calls().map(Totals::of).sum::<Totals>().usd?;

        let misses: Vec<_> = findings.iter().map(|&(_, finding)| finding).collect();
        let breaks = breaks::of(analysis, (order, &workload), &misses);
        let TestedFixes { fixes, saving, saving_from_findings, repairs, setup } =
            FixSearch::new(&workload, findings, &breaks).run(&options);
        let savings = Self {
            app,
            bill,
            fixes,
            saving,
            saving_from_findings,
            example,
            breaks,
            repairs,
            setup,
        };
        (!savings.fixes.is_empty()).then_some(savings)
    }

    /// The advised breakpoints and lifetime.
    pub fn setup(&self) -> CacheSetup {
        self.setup
    }

    /// All the advised fixes together.
    pub fn transformation(&self) -> Transformation<'_> {
        let repairs = Repairs { breaks: &self.breaks, chosen: &self.repairs };
        Transformation { caching: Caching::SetUp(self.setup), repairs, undo_compactions: false }
    }
}

pub(super) fn has_real_price(analysis: &Analysis, call: CallId) -> bool {
    let cost = &analysis.costs[call];
    cost.basis != Basis::Empty && cost.model.tariff.is_some() && !analysis.is_priced_by_mock(call)
}
