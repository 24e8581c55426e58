//! All that is known about the calls of a log.

use super::apps::Apps;
use super::cache::{Forecast, SharedPrefix, TokenScale};
use super::diff::{Changes, Pair};
use super::lineage::Link;
use super::profile::Profiles;
use super::replay::CallOrder;
use super::windows::Windows;
use crate::ingest::CallLog;
use crate::model::{Basis, CallCost, CallId, Column, Prompt};

/// All that is known about the calls of a log. Each public list has one value for each call, and is
/// indexed by [`CallId`].
pub struct Analysis {
    pub log: CallLog,
    pub profiles: Profiles,
    pub links: Column<Link>,
    /// The number of each call's conversation, from 1.
    pub threads: Vec<u32>,
    pub apps: Apps,
    /// How each call differs from its parent or, if it has none, from its peer.
    pub changes: Changes,
    pub scales: Column<TokenScale>,
    /// The longest prefix that an earlier call sent too, whether or not it was cached.
    pub shared_prefixes: Vec<Option<SharedPrefix>>,
    pub forecasts: Column<Forecast>,
    pub costs: Column<CallCost>,
    /// The prompts as they were logged, for the calls whose history the server holds. Linking
    /// replaces these with the whole prompts.
    pub(super) logged_prompts: Vec<(CallId, Prompt)>,
}

impl Analysis {
    /// Whether a call's token counts were simulated, either by this analysis or by `record
    /// --replay`.
    pub fn is_simulated(&self, id: CallId) -> bool {
        self.costs[id].basis == Basis::Estimated || self.log.call(id).is_replayed()
    }

    /// Whether a call is priced by a mock's made-up counts, and not by the simulation.
    pub fn is_priced_by_mock(&self, id: CallId) -> bool {
        self.scales[id].is_mock() && self.costs[id].basis != Basis::Estimated
    }

    /// Prepares the calls for replay. If `window` is given, it is the context window of every call.
    /// Otherwise the window in the log is used, or else the one in the catalog.
    pub fn replay_order(&self, window: Option<u32>) -> (CallOrder, Windows) {
        let (costs, apps, windows) = (&self.costs, &self.apps, Windows::new(&self.costs, window));
        let window_of =
            |id| window.or(self.profiles.of(id).window).or_else(|| windows.of(&costs[id]));
        (CallOrder::new(costs, apps.all().len(), |id| apps.of(id), window_of), windows)
    }

    /// A call together with the call that its changes are measured against.
    pub fn pair(&self, new: CallId) -> Option<Pair<'_>> {
        let old = self.links[new].compared_with()?;
        Some(Pair { log: &self.log, profiles: &self.profiles, old, new })
    }
}
