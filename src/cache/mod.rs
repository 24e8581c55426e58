//! Simulates the providers' caches: what each call should read, given the calls before it.
//!
//! A forecast never looks at the call's own usage. Afterwards the simulator does learn from it,
//! so that later forecasts rest on exact sizes.

mod breakpoints;
mod entries;
mod implicit;
mod prefixes;
mod ruler;
mod view;

pub use prefixes::Shared;
pub use ruler::Ruler;
pub use view::{Point, View};

use crate::diff::Change;
use crate::diff::history::Shape;
use crate::lineage::Link;
use crate::model::{Api, CacheRules, Call, CallId, Family, Lifetime, Time};
use crate::profile::Profiles;
use crate::traffic::Traffic;
use entries::Entries;
use prefixes::Prefixes;

#[derive(Clone, Copy, Debug, Default)]
pub struct Forecast {
    /// `None` where the cache cannot be simulated.
    pub read: Option<u32>,
    /// Whether `read` is a size that usage has revealed, not an estimate.
    pub exact: bool,
    /// The prefix that is in the cache afterwards.
    pub cached: u32,
    /// The size of the prefix at the last breakpoint, if there is one.
    pub marked: Option<u32>,
    pub lifetime: Lifetime,
    /// Why a longer entry that an earlier call wrote is of no use.
    pub obstacle: Option<Obstacle>,
    /// The longest prefix that any earlier call sent too, cached or not.
    pub shared: Option<Shared>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Obstacle {
    Expired {
        idle: f32,
        lifetime: u32,
    },
    /// This many positions behind the nearest breakpoint.
    OutOfReach(u32),
    /// Written so shortly before by a parallel call that it may not have been ready.
    Young,
}

/// The cache that a call meets. For an unknown model, the request shows which kind it expects.
pub fn family(call: &Call, rules: &CacheRules, marked: bool) -> Family {
    match rules.family {
        Family::Unknown if marked && call.route.api != Api::Responses => Family::Breakpoints,
        family => family,
    }
}

/// One call, as the simulators see it.
struct Request<'a> {
    id: CallId,
    call: &'a Call,
    link: &'a Link,
    view: View<'a>,
    ruler: Ruler,
    rules: CacheRules,
}

pub fn simulate(
    traffic: &Traffic,
    profiles: &Profiles,
    links: &[Link],
    changes: &[Box<[Change]>],
    rulers: &[Ruler],
) -> Vec<Forecast> {
    let (mut entries, mut prefixes) = (Entries::default(), Prefixes::default());
    let mut forecasts: Vec<Forecast> = Vec::with_capacity(links.len());
    for (id, call) in (0..).zip(&traffic.calls) {
        let (link, ruler, rules) =
            (&links[id as usize], rulers[id as usize], profiles.spec(id).cache);
        let inherited =
            link.parent.map(|parent| forecasts[parent as usize].lifetime).unwrap_or_default();
        let Some(view) = View::new(traffic, profiles, id) else {
            let switched = !changes[id as usize].is_empty();
            forecasts.push(from_usage(traffic, link, call, &rules, inherited, switched));
            continue;
        };
        let request = Request { id, call, link, view, ruler, rules };
        let shared = prefixes.longest(&request);
        let marks = view.marks();
        let mut forecast =
            match family(call, &rules, !marks.is_empty() || call.route.automatic_mark.is_some()) {
                _ if link.partial || call.route.unlogged != Default::default() => from_usage(
                    traffic,
                    link,
                    call,
                    &rules,
                    inherited,
                    !changes[id as usize].is_empty(),
                ),
                Family::Breakpoints => entries.serve(&request, breakpoints::plan(&request, marks)),
                Family::ImplicitBreakpoints => {
                    entries.serve(&request, implicit::plan(&request, marks))
                }
                Family::Automatic { .. } => {
                    // Such a cache can stop inside the block that changed.
                    let base = link.parent.or(link.peer.map(|(peer, _)| peer));
                    let part = base
                        .zip(changes[id as usize].first())
                        .map(|(by, change)| Shared { weight: change.intact, by });
                    automatic(
                        traffic,
                        &request,
                        rulers,
                        shared.into_iter().chain(part).max_by_key(|shared| shared.weight),
                    )
                }
                Family::None => Forecast { read: Some(0), ..Forecast::default() },
                Family::Unknown => Forecast::default(),
            };
        if link.relation.shape == Shape::DropsThinking {
            forecast.read = forecast.read.map(|read| {
                read.min(ruler.at(view.head_weight().saturating_add(link.relation.reusable)))
            });
            forecast.exact = false;
        }
        forecasts.push(Forecast { shared, ..forecast });
    }
    forecasts
}

pub fn expiry(
    now: Option<Time>,
    last_used: Option<Time>,
    lifetime: Option<u32>,
) -> Option<Obstacle> {
    let (idle, lifetime) = (now?.seconds_since(last_used?), lifetime?);
    (idle > f64::from(lifetime)).then_some(Obstacle::Expired { idle: idle as f32, lifetime })
}

fn automatic(
    traffic: &Traffic,
    request: &Request,
    rulers: &[Ruler],
    shared: Option<Shared>,
) -> Forecast {
    let rules = &request.rules;
    let tokens =
        shared.map_or(0, |shared| rules.floor(rulers[shared.by as usize].at(shared.weight)));
    let last_used = shared.and_then(|shared| traffic.call(shared.by).time);
    let obstacle =
        expiry(request.call.time, last_used, rules.short_lifetime).filter(|_| tokens > 0);
    let read = if obstacle.is_some() { 0 } else { tokens };
    Forecast { read: Some(read), cached: read, obstacle, ..Forecast::default() }
}

/// Without the whole request, all that can be said is that a call reads what its parent left.
fn from_usage(
    traffic: &Traffic,
    link: &Link,
    call: &Call,
    rules: &CacheRules,
    inherited: Lifetime,
    changed: bool,
) -> Forecast {
    let lifetime = match call.answer.usage.as_ref().map(|usage| usage.tokens) {
        Some(tokens) if tokens.write_long > 0 => Lifetime::Long,
        Some(tokens) if tokens.write_short > 0 => Lifetime::Short,
        _ => inherited,
    };
    let parent = link.parent.map(|parent| traffic.call(parent));
    let obstacle =
        expiry(call.time, parent.and_then(|parent| parent.time), rules.seconds(inherited));
    let left = parent
        .filter(|_| link.relation.shape == Shape::Appends)
        .and_then(|parent| left_by(parent, rules));
    let read = left.map(|left| if obstacle.is_some() || changed { 0 } else { left });
    Forecast { read, exact: !rules.is_best_effort(), lifetime, obstacle, ..Forecast::default() }
}

/// What a call's usage shows to be in the cache after it.
pub fn left_by(call: &Call, rules: &CacheRules) -> Option<u32> {
    let usage = call
        .answer
        .usage
        .as_ref()
        .filter(|usage| usage.has_cache_counters && !usage.server_work)?;
    Some(match rules.family {
        Family::Automatic { .. } if usage.tokens.written() == 0 => {
            rules.floor(usage.tokens.prompt() as u32)
        }
        _ => usage.tokens.cached() as u32,
    })
}
