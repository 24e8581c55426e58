//! Plays all calls through the cache model, and gives a forecast for each.

use super::entries::EntryStore;
use super::forecast::{Forecast, SharedPrefix};
use super::scale::TokenScale;
use super::simulated_call::SimulatedCall;
use super::view::View;
use super::{automatic, breakpoints, from_usage, implicit};
use crate::analysis::diff::Changes;
use crate::analysis::diff::history::HistoryChange;
use crate::analysis::lineage::Link;
use crate::analysis::profile::Profiles;
use crate::ingest::CallLog;
use crate::model::{Api, CallId, Column, Family, Lifetime, Section};

pub struct Simulation<'a> {
    pub log: &'a CallLog,
    pub profiles: &'a Profiles,
    pub links: &'a Column<Link>,
    pub scales: &'a Column<TokenScale>,
}

/// How a call's forecast is made.
#[derive(Clone, Copy)]
enum Method {
    FromUsage,
    Breakpoints,
    ImplicitBreakpoints,
    Automatic,
    NoCache,
    Unknown,
}

impl Simulation<'_> {
    /// The forecasts of the calls whose cache writes entries at breakpoints, in order. They do not
    /// depend on the changes, so this can run while those are being found.
    pub fn play_entries(&self) -> Vec<Forecast> {
        let (mut entries, mut forecasts) = (EntryStore::default(), Vec::new());
        let has_no_entries = |family| matches!(family, Family::Automatic { .. } | Family::None);
        if self.profiles.distinct().iter().all(|it| has_no_entries(it.model.spec().cache.family)) {
            return forecasts;
        }
        for id in CallId::all(self.links.len()) {
            let method = self.method(id);
            if !matches!(method, Method::Breakpoints | Method::ImplicitBreakpoints) {
                continue;
            }
            let Some(view) = View::new(self.log, self.profiles, id) else { continue };
            let (call, link, scale) = (self.log.call(id), &self.links[id], self.scales[id]);
            let request =
                SimulatedCall { id, call, link, view, scale, rules: self.profiles.spec(id).cache };
            forecasts.push(if let Method::Breakpoints = method {
                let writes = breakpoints::writes(&request, view.breakpoints());
                entries.serve(&request.client(), breakpoints::lookups(&request, &writes), &writes)
            } else {
                let writes = implicit::writes(&request, view.breakpoints());
                entries.serve(&request.client(), implicit::lookups(&request), &writes)
            });
        }
        forecasts
    }

    /// The forecasts of all calls. `from_entries` is the result of [`Self::play_entries`].
    pub fn forecasts(
        &self,
        from_entries: Vec<Forecast>,
        changes: &Changes,
        shared_prefixes: &[Option<SharedPrefix>],
    ) -> Column<Forecast> {
        let mut from_entries = from_entries.into_iter();
        let mut lifetimes: Vec<Lifetime> = Vec::with_capacity(self.links.len());
        Column::in_order(self.links.len(), |id| {
            let (call, link, rules) =
                (self.log.call(id), &self.links[id], &self.profiles.spec(id).cache);
            let mut forecast = match self.method(id) {
                Method::FromUsage => {
                    let inherited =
                        link.parent().map(|parent| lifetimes[parent]).unwrap_or_default();
                    from_usage::forecast(
                        self.log,
                        link,
                        call,
                        rules,
                        inherited,
                        !changes[id].is_empty(),
                    )
                }
                Method::Breakpoints | Method::ImplicitBreakpoints => {
                    from_entries.next().unwrap_or_default()
                }
                Method::Automatic => {
                    let change =
                        link.compared_with().and_then(|by| Some((by, changes[id].first()?)));
                    automatic::forecast(
                        call,
                        rules,
                        shared_prefixes[id],
                        change,
                        self.log,
                        self.scales,
                    )
                }
                Method::NoCache => Forecast { read: Some(0), ..Forecast::default() },
                Method::Unknown => Forecast::default(),
            };
            if let (HistoryChange::DropsThinking, Some(prompt)) = (link.relation.shape, call.prompt)
            {
                let preamble = self.log.prompts.weight_before(prompt, Section::History);
                let kept = self.scales[id].at(preamble + link.relation.reusable);
                (forecast.read, forecast.exact) = (forecast.read.map(|read| read.min(kept)), false);
            }
            lifetimes.push(forecast.lifetime);
            (forecast, link.sharing())
        })
    }

    #[inline]
    fn method(&self, id: CallId) -> Method {
        let (call, prompts) = (self.log.call(id), &self.log.prompts);
        let is_whole = !self.links[id].partial && !call.config.unlogged.any();
        let Some(prompt) = call.prompt.filter(|_| is_whole) else { return Method::FromUsage };
        let has_breakpoints =
            || call.config.automatic_breakpoint.is_some() || prompts.has_breakpoints(prompt);
        match self.profiles.spec(id).cache.family {
            Family::Breakpoints => Method::Breakpoints,
            Family::ImplicitBreakpoints => Method::ImplicitBreakpoints,
            Family::Automatic { .. } => Method::Automatic,
            Family::None => Method::NoCache,
            // A model that is not in the catalog is assumed to cache like Claude if the request has
            // breakpoints.
            Family::Unknown if call.config.api != Api::Responses && has_breakpoints() => {
                Method::Breakpoints
            }
            Family::Unknown => Method::Unknown,
        }
    }
}
