//! The breakpoints and lifetimes that are worth trying for an application.

use crate::analysis::Analysis;
use crate::analysis::diff::history::HistoryChange;
use crate::analysis::replay::{
    Breakpoints, Expiry, MOST_USEFUL_PINGS, PING_SECONDS, SharedPart, Slot, Workload,
    has_claude_lifetimes,
};
use crate::catalog::agents::AgentFacts;
use crate::model::{CallCost, Lifetime};

/// Other setups are not tried for an application with fewer calls than this, unless a finding asks
/// for one.
const FEWEST_CALLS: usize = 10;
/// The limits on the pings in one pause that are tried.
const PING_LIMITS: [u8; 3] = [1, 3, MOST_USEFUL_PINGS];

/// The settings that the owner of an application could choose instead of the logged ones. In each
/// list, the usual advice comes first.
#[derive(Default)]
pub struct SetupOptions {
    pub breakpoints: Vec<Breakpoints>,
    pub expiries: Vec<Expiry>,
}

impl SetupOptions {
    /// `has_finding` says that a rule has found fault with the setup.
    pub fn of(analysis: &Analysis, workload: &Workload, has_finding: bool) -> Self {
        let converses = workload.any_call(|call| call.parent.is_some());
        let Some(first) = workload.slots.first() else { return Self::default() };
        if !has_finding && workload.slots.len() < FEWEST_CALLS {
            return Self::default();
        }
        // The user of someone else's agent cannot move its breakpoints or send pings.
        let config = &analysis.log.call(first.call).config;
        if config.agent.is_none() {
            let breakpoints = breakpoints(analysis, workload, converses);
            Self { breakpoints, expiries: expiries(workload, true) }
        } else if AgentFacts::of(config).is_some_and(|agent| agent.set_lifetime.is_some()) {
            Self { expiries: expiries(workload, false), ..Self::default() }
        } else {
            Self::default()
        }
    }

    /// Removes the options that cache less. They would make misses cheaper, but the right advice is
    /// to remove the cause of the misses.
    pub fn without_caching_less(mut self) -> Self {
        self.breakpoints.retain(|it| *it != Breakpoints::Removed);
        if matches!(self.breakpoints.first(), Some(Breakpoints::SharedPartAndLastBlock(_))) {
            self.breakpoints.retain(|it| !matches!(it, Breakpoints::SharedPartOnly(_)));
        }
        self
    }

    pub fn is_empty(&self) -> bool {
        self.breakpoints.is_empty() && self.expiries.is_empty()
    }
}

fn breakpoints(analysis: &Analysis, workload: &Workload, converses: bool) -> Vec<Breakpoints> {
    // If the log lacks the request or its breakpoints, the advice might describe what the
    // application already does. So advise on such a call only if it cached nothing.
    let is_open_to_advice = |slot: &Slot| {
        let (call, cost) = (analysis.log.call(slot.call), &workload.costs[slot.call]);
        let is_visible = call.prompt.is_some() && !call.config.unlogged.breakpoints;
        !cost.model.spec.cache.is_best_effort() && (is_visible || cost.cache.cached == 0)
    };
    let takes_breakpoints = workload.any_call(|cost| !cost.model.spec.cache.is_best_effort());
    if !takes_breakpoints || !workload.slots.iter().any(is_open_to_advice) {
        return Vec::new();
    }
    let parts = || [SharedPart::Preamble].into_iter().chain(other_shared_part(workload));
    let mut options = Vec::new();
    if converses {
        options.extend(parts().map(Breakpoints::SharedPartAndLastBlock));
    }
    let drops_tail =
        |slot: &Slot| analysis.links[slot.call].relation.shape == HistoryChange::DropsTail;
    if workload.slots.iter().any(drops_tail) {
        options.push(Breakpoints::BeforeTemporaryText);
    }
    options.extend(parts().map(Breakpoints::SharedPartOnly));
    if workload.any_call(|call| call.cache.cached > 0) {
        options.push(Breakpoints::Removed);
    }
    options
}

/// The median size of the prefix that a new conversation shares with earlier ones. Conversations
/// that share just the preamble are left out.
fn other_shared_part(workload: &Workload) -> Option<SharedPart> {
    let is_preamble = |call: &CallCost| {
        call.reuse.shares_preamble && call.ideal_read.abs_diff(call.preamble) <= call.preamble / 20
    };
    let takes_breakpoints = workload.calls().filter(|it| !it.model.spec.cache.is_best_effort());
    let first_calls = takes_breakpoints.filter(|call| call.parent.is_none() && call.ideal_read > 0);
    let mut sizes: Vec<_> =
        first_calls.filter(|call| !is_preamble(call)).map(|call| call.ideal_read).collect();
    let middle = sizes.len().checked_sub(1)? / 2;
    Some(SharedPart::Tokens(*sizes.select_nth_unstable(middle).1))
}

fn expiries(workload: &Workload, can_ping: bool) -> Vec<Expiry> {
    let any_call = |holds: &dyn Fn(&CallCost) -> bool| {
        workload.any_call(|call| {
            let has_choice = call.model.spec.cache.long_lifetime.is_some();
            call.is_dated && has_choice && call.writes_entries() && holds(call)
        })
    };
    let outlasts_short = |call: &CallCost| {
        let idle = u32::from(call.reuse.idle.max(call.reuse.preamble_idle));
        call.lifetime == Lifetime::Short
            && call.model.spec.cache.short_lifetime.is_some_and(|seconds| idle > seconds)
    };
    let could_be_pinged = |call: &CallCost| {
        call.accepts_pings
            && call.parent.is_some()
            && u32::from(call.reuse.idle) > PING_SECONDS
            && has_claude_lifetimes(&call.model)
    };
    let has_pauses = any_call(&outlasts_short);
    let mut options = Vec::from_iter(has_pauses.then_some(Expiry::Long));
    if any_call(&CallCost::uses_long_lifetime) {
        options.push(Expiry::Short);
    } else if has_pauses && can_ping && any_call(&could_be_pinged) {
        options.extend(PING_LIMITS.map(Expiry::KeptAlive));
    }
    options
}
