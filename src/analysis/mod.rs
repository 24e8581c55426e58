//! Runs the stages in order, and holds what each found out about every call.

mod ideal;
mod outlook;
mod steps;

pub use outlook::{Outlook, Outlooks};

use crate::cache::{self, Forecast, Ruler};
use crate::catalog::Catalog;
use crate::diff::{Change, Changes, Pair, What};
use crate::lineage::{self, Link, Pairing, Peer};
use crate::model::{CallId, Step};
use crate::profile::Profiles;
use crate::traffic::Traffic;

/// Every list is parallel to `traffic.calls`.
pub struct Analysis {
    pub traffic: Traffic,
    pub profiles: Profiles,
    pub links: Vec<Link>,
    /// Against the parent or, for a call that has none, against its peer.
    pub changes: Changes,
    pub rulers: Vec<Ruler>,
    pub forecasts: Vec<Forecast>,
    pub steps: Vec<Step>,
}

impl Analysis {
    pub fn new(mut traffic: Traffic, catalog: &Catalog, pairing: Pairing) -> Self {
        let profiles = Profiles::new(&traffic.calls, catalog);
        let links = lineage::trace(&mut traffic, &profiles, pairing);
        let compare = |new| {
            let link = links[new as usize];
            let pair = |old| Pair { traffic: &traffic, profiles: &profiles, old, new };
            match (link.parent(), link.peer()) {
                (Some(parent), _) => pair(parent).changes(link.relation.shape),
                (None, Some((peer, kind))) => between_conversations(pair(peer), kind),
                (None, None) => Vec::new(),
            }
        };
        let changes = Changes::of_all(links.len() as CallId, compare);
        let rulers = Ruler::for_all(&traffic, &profiles, &links);
        let forecasts = cache::simulate(&traffic, &profiles, &links, &changes, &rulers);
        let mut analysis =
            Self { traffic, profiles, links, changes, rulers, forecasts, steps: Vec::new() };
        analysis.steps = steps::of(&analysis, catalog);
        ideal::fill_in(&mut analysis);
        analysis
    }
}

fn between_conversations(pair: Pair, kind: Peer) -> Vec<Change> {
    match kind {
        Peer::SameHead => pair.stranded_text().into_iter().collect(),
        // Separate conversations may well differ in their settings.
        Peer::Similar => pair
            .head_changes()
            .into_iter()
            .filter(|change| !matches!(change.what, What::Setting(_)))
            .collect(),
        Peer::Unlike => pair.head_changes().into_iter().map(Change::without_volatile).collect(),
    }
}
