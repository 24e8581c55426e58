//! The figures behind the charts. Calls are merged into a fixed number of points, so that a chart
//! of a million calls is as small as one of a thousand.

use rustc_hash::{FxHashMap, FxHashSet};

use super::conversation_map::ConversationMap;
use super::groups::BillGroup;
use super::scenarios::{ScenarioBuilder, ScenarioName, ScenarioTable};
use crate::analysis::replay::ReplayedCall;
use crate::check::savings::FindingMisses;
use crate::model::{Basis, CallCost, CallId, Column, Totals, Usd};

const MOST_POINTS: usize = 240;
const CHARTED: [ScenarioName; 5] = [
    ScenarioName::Recorded,
    ScenarioName::NoCache,
    ScenarioName::IdealCache,
    ScenarioName::Compaction,
    ScenarioName::CompactionNoCache,
];

/// Which charts to work out. Each takes further replays, so a format asks only for those it draws.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    NoCharts,
    LargestConversation,
    AllCharts,
}

#[derive(Default)]
pub struct Charts {
    pub conversation: Option<ConversationCurves>,
    pub timeline: Option<Timeline>,
    pub maps: Vec<ConversationMap>,
}

/// The cost and the prompt size of one scenario, over a series of calls.
pub struct Curve {
    pub name: ScenarioName,
    /// The cost up to each point. Empty if no call has a price.
    pub usd: Vec<Usd>,
    /// The largest prompt at each point.
    pub context: Vec<u32>,
}

/// The curves of the scenarios for a single conversation, which shows most clearly how the cost
/// grows.
pub struct ConversationCurves {
    pub thread: u32,
    pub calls: u64,
    pub window: Option<u32>,
    pub curves: Vec<Curve>,
}

/// All the calls, in time order.
pub struct Timeline {
    pub curves: Vec<Curve>,
    pub buckets: Vec<CallBucket>,
    /// Empty for a planned loop, which has no dates.
    pub days: Vec<BillGroup>,
}

/// The neighbouring calls that make one point of a chart.
#[derive(Clone, Copy, Default)]
pub struct CallBucket {
    /// The number of the bucket's first call, counted from 1.
    pub first_call: u64,
    pub totals: Totals,
    pub breaks: u64,
    pub compactions: u64,
}

impl Charts {
    pub(super) fn new(
        calls: &Column<CallCost>,
        builder: &ScenarioBuilder,
        table: &ScenarioTable,
        detail: Detail,
        thread_of: impl Fn(CallId) -> u32 + Sync,
        window_of: impl Fn(&CallCost) -> Option<u32>,
    ) -> Self {
        let names = CHARTED
            .into_iter()
            .filter(|&name| table.get(name).is_some_and(|it| !it.never_triggers()));
        let conversation = || {
            let thread = largest_conversation(calls, &thread_of)?;
            let is_member = |id| thread_of(id) == thread;
            let ids: Vec<_> = CallId::all(calls.len()).filter(|&id| is_member(id)).collect();
            let place = |call| ids.partition_point(|&other| other < call);
            let curve = |name| Curve::new(name, builder.calls(name, &is_member), ids.len(), place);
            let (window, curves) =
                (window_of(&calls[*ids.last()?]), names.clone().map(curve).collect());
            Some(ConversationCurves { thread, calls: ids.len() as u64, window, curves })
        };
        let timeline = || {
            let curve =
                |name| Curve::new(name, builder.calls(name, &|_| true), calls.len(), CallId::index);
            Timeline::new(calls, names.clone().map(curve).collect())
        };
        Self {
            conversation: if detail >= Detail::LargestConversation { conversation() } else { None },
            timeline: (detail == Detail::AllCharts).then(timeline),
            maps: Vec::new(),
        }
    }
}

/// The conversation that sent the most tokens, among those that are long enough to draw.
fn largest_conversation(
    calls: &Column<CallCost>,
    thread_of: impl Fn(CallId) -> u32,
) -> Option<u32> {
    let mut sent: FxHashMap<u32, u64> = FxHashMap::default();
    for (id, call) in
        calls.enumerate().filter(|(_, call)| call.is_late_turn && call.basis != Basis::Empty)
    {
        *sent.entry(thread_of(id)).or_default() += call.tokens.prompt();
    }
    sent.into_iter().max_by_key(|&(thread, tokens)| (tokens, !thread)).map(|(thread, _)| thread)
}

/// The index of the chart point that the call at position `place` is merged into.
fn point(place: usize, calls: usize) -> usize {
    place * calls.min(MOST_POINTS) / calls
}

impl Curve {
    /// `place` gives the index of a call among the `calls` that are drawn.
    fn new(
        name: ScenarioName,
        replayed: Vec<ReplayedCall>,
        calls: usize,
        place: impl Fn(CallId) -> usize,
    ) -> Self {
        let mut usd = vec![Usd::ZERO; calls.min(MOST_POINTS)];
        let mut context = vec![0; usd.len()];
        for call in replayed {
            let at = point(place(call.call), calls);
            usd[at] += call.usd;
            context[at] = call.prompt.max(context[at]);
        }
        for at in 1..usd.len() {
            usd[at] = usd[at] + usd[at - 1];
            // A call that failed, or that the scenario leaves out, does not change the context.
            if context[at] == 0 {
                context[at] = context[at - 1];
            }
        }
        if usd.last() == Some(&Usd::ZERO) {
            usd.clear();
        }
        Self { name, usd, context }
    }

    /// The size of the largest prompt.
    pub fn peak(&self) -> u32 {
        self.context.iter().copied().max().unwrap_or(0)
    }
}

impl Timeline {
    fn new(calls: &Column<CallCost>, curves: Vec<Curve>) -> Self {
        let mut buckets = vec![CallBucket::default(); calls.len().min(MOST_POINTS)];
        for (id, call) in calls.enumerate().rev() {
            let bucket = &mut buckets[point(id.index(), calls.len())];
            bucket.first_call = id.number();
            bucket.totals += Totals::of(call);
            bucket.compactions += u64::from(call.compacted);
        }
        Self { curves, buckets, days: Vec::new() }
    }

    /// Counts the calls that lost tokens to some finding.
    pub(super) fn mark_breaks(&mut self, calls: &Column<CallCost>, findings: &[FindingMisses]) {
        let missed = findings.iter().flat_map(|finding| &finding.misses).map(|miss| miss.call);
        let lost_tokens = |&id: &CallId| calls[id].ideal_read > calls[id].cache.read;
        for id in FxHashSet::from_iter(missed.filter(lost_tokens)) {
            self.buckets[point(id.index(), calls.len())].breaks += 1;
        }
    }
}

impl CallBucket {
    /// Divides `tokens` by the number of calls in the bucket.
    pub fn mean(&self, tokens: u64) -> f64 {
        tokens as f64 / self.totals.calls as f64
    }
}
