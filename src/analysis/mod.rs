//! Works out what happened on each call: its parent, its application, what it changed, what the
//! cache should have done, and what it cost.

pub mod apps;
pub mod cache;
mod call_costs;
mod copies;
pub mod diff;
pub mod histories;
mod ideal;
pub mod lineage;
mod preambles;
pub mod profile;
pub mod replay;
mod result;
pub mod windows;

pub use result::Analysis;

use crate::analysis::cache::{Simulation, TokenScale};
use crate::analysis::call_costs::DoubtfulUsage;
use crate::analysis::diff::{Change, Changes, Pair};
use crate::analysis::lineage::{Lineage, Link, Pairing, Peer};
use crate::analysis::preambles::Preambles;
use crate::analysis::profile::Profiles;
use crate::catalog::Catalog;
use crate::ingest::CallLog;
use crate::model::{App, Basis, CallCost, CallId, Column};

impl Analysis {
    pub fn new(mut log: CallLog, catalog: &Catalog, pairing: Pairing) -> Self {
        if pairing == Pairing::ByContent {
            lineage::put_parents_first(&mut log);
        }
        let continuing = if log.states_parents { &log.calls[..] } else { &[] };
        let continuing = CallId::enumerate(continuing).filter(|(_, call)| call.follows.is_some());
        let logged_prompts = continuing.filter_map(|(id, call)| Some((id, call.prompt?))).collect();
        let stated = lineage::stated_links(&mut log, pairing);
        let profiles = Profiles::new(&log.calls, catalog);
        // Each `join` pairs a step that takes one thread with a step that can use the others.
        let (shared_prefixes, (Lineage { links, threads, apps }, scales)) = rayon::join(
            || cache::shared_prefixes(&log, &profiles),
            || {
                let lineage = lineage::trace(&log, &profiles, pairing, stated);
                let scales = TokenScale::for_all(&log, &profiles, &lineage);
                (lineage, scales)
            },
        );
        let changes_of = |new| {
            let (link, pair) =
                (&links[new], |old| Pair { log: &log, profiles: &profiles, old, new });
            link.compared_with().map_or(Vec::new(), |old| changes_of(pair(old), link))
        };
        let simulation =
            Simulation { log: &log, profiles: &profiles, links: &links, scales: &scales };
        let (from_entries, changes) =
            rayon::join(|| simulation.play_entries(), || Changes::of_all(links.len(), changes_of));
        let forecasts = simulation.forecasts(from_entries, &changes, &shared_prefixes);
        let mut analysis = Self {
            log,
            profiles,
            links,
            threads,
            apps,
            changes,
            scales,
            shared_prefixes,
            forecasts,
            costs: Column::default(),
            logged_prompts,
        };
        analysis.work_out_costs(catalog, DoubtfulUsage::Priced);
        analysis
    }

    fn work_out_costs(&mut self, catalog: &Catalog, doubtful: DoubtfulUsage) {
        self.costs = Column::default();
        self.costs = call_costs::of(self, catalog, doubtful);
        let preambles = Preambles::of(self);
        let ideal = ideal::of(self, |id| preambles.get(&self.costs, id).tokens);
        let patch = |id| (preambles.inherited(id), ideal[id].sizes);
        self.costs.patch(patch, |cost, (preamble, ideal)| {
            if let Some(preamble) = preamble {
                (cost.preamble, cost.preamble_breakpoint) = (preamble.tokens, preamble.breakpoint);
            }
            (cost.ideal_read, cost.ideal_cached, cost.reuse) =
                (ideal.read, ideal.cached, ideal.reuse);
        });
    }

    /// Repeats the analysis for only the applications that `keep` accepts. They keep their names.
    pub fn only_apps(
        self,
        keep: impl Fn(&App) -> bool,
        catalog: &Catalog,
        pairing: Pairing,
    ) -> Self {
        let is_kept: Vec<_> = self.apps.all().iter().map(|app| keep(app)).collect();
        let Self { mut log, apps, logged_prompts, .. } = self;
        for (id, prompt) in logged_prompts {
            log.calls[id].prompt = Some(prompt);
        }
        let is_kept = |&id: &CallId| is_kept[apps.of(id).index()];
        let mut ids = CallId::all(log.calls.len());
        let kept_apps = apps.only(ids.clone().filter(is_kept));
        log.calls.retain(|_| ids.next().is_some_and(|id| is_kept(&id)));
        Self { apps: kept_apps, ..Self::new(log, catalog, pairing) }
    }

    /// Uses simulated token counts for every call whose usage comes from a mock or lacks cache
    /// counters. Such calls then count as estimated.
    pub fn simulate_usage(&mut self, catalog: &Catalog) {
        let is_doubtful = |(id, cost): (CallId, &CallCost)| match cost.basis {
            Basis::Recorded => self.scales[id].is_mock(),
            basis => basis == Basis::RecordedWithoutCache,
        };
        if self.costs.enumerate().any(is_doubtful) {
            self.work_out_costs(catalog, DoubtfulUsage::Simulated);
        }
    }
}

fn changes_of(pair: Pair, link: &Link) -> Vec<Change> {
    match link.peer() {
        None => diff::within_conversation(pair, link.relation.shape),
        Some((_, Peer::SimilarPreamble)) => diff::between_conversations(pair),
        Some((_, Peer::SamePreamble)) => Vec::from_iter(diff::unshared_text(pair)),
        Some((_, Peer::SameOpening)) => diff::between_strangers(pair),
    }
}
