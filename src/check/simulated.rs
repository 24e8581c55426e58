//! The figures that gates use when a log has no real usage, as in a test run against a mock.

use super::checker::Checker;
use super::{Findings, RuleOptions};
use crate::analysis::Analysis;
use crate::catalog::Catalog;
use crate::model::{Basis, CallId, SimulatedCaching, Totals};

/// Simulates the cache for the calls whose usage does not show what it did, and updates their costs
/// in `analysis`. Returns `None` if such calls are too few to matter, or if too many of them lack
/// the request that a simulation needs.
pub fn simulate_caching(
    analysis: &mut Analysis,
    catalog: &Catalog,
    options: &RuleOptions,
) -> Option<SimulatedCaching> {
    analysis.simulate_usage(catalog);
    let answered = analysis.costs.iter().filter(|cost| cost.basis != Basis::Empty).count() as u64;
    let simulated = || CallId::all(analysis.costs.len()).filter(|&id| analysis.is_simulated(id));
    let calls = simulated().count() as u64;
    let without_request = simulated().filter(|&id| analysis.log.call(id).prompt.is_none());
    let is_few = |count| SimulatedCaching::is_negligible(count, answered);
    if is_few(calls) || !is_few(without_request.count() as u64) {
        return None;
    }
    let totals: Totals = Totals::of_all(&analysis.costs);
    let findings = Findings::of(&Checker::new(analysis, options)).findings;
    Some(SimulatedCaching {
        calls,
        hit_rate: totals.simulated_hit_rate()?,
        lost_usd: totals.usd.map(|_| findings.iter().filter_map(|found| found.lost_usd).sum()),
    })
}
