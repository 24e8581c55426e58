//! The calls, hit rate and cost of each application.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use crate::analysis::Analysis;
use crate::model::{AppTotals, Basis, Finding, Tokens, Usd};

/// One row for each application. The one that lost the most comes first, then the most expensive.
pub fn app_totals(analysis: &Analysis, findings: &[Finding]) -> Vec<AppTotals> {
    let apps = analysis.apps.all();
    let mut sums = vec![(Tokens::default(), None); apps.len()];
    for (id, cost) in analysis.costs.enumerate() {
        let (counted, usd) = &mut sums[analysis.apps.of(id).index()];
        *usd = Usd::add_known(*usd, cost.usd());
        if cost.basis == Basis::Recorded {
            *counted += cost.billed();
        }
    }
    let mut lost = FxHashMap::<&str, Usd>::default();
    for finding in findings {
        if let Some((app, usd)) = finding.app.as_ref().zip(finding.lost_usd) {
            *lost.entry(&app.name).or_default() += usd;
        }
    }
    let rows = apps.iter().zip(sums).map(|(app, (counted, usd))| AppTotals {
        app: app.name.clone(),
        calls: app.calls,
        hit_rate: (counted.prompt() > 0).then(|| counted.read as f64 / counted.prompt() as f64),
        usd,
        lost_usd: usd.map(|_| lost.get(&*app.name).copied().unwrap_or_default()),
    });
    let mut rows = Vec::from_iter(rows);
    rows.sort_by_key(|row| Reverse((row.lost_usd, row.usd, row.calls)));
    rows
}
