//! Derives the size of each call's tools and system prompt from its parent's.
//!
//! A separate estimate for each call would drift as the history grows, and the preamble would seem
//! to change in size.

use super::result::Analysis;
use crate::model::{CallCost, CallId, Column, Section};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PreambleSize {
    pub tokens: u32,
    /// The position of the preamble's last breakpoint, or zero.
    pub breakpoint: u32,
}

/// For each call, the size that replaces the call's own estimate. It is empty if no call has a
/// parent.
pub struct Preambles(Vec<Option<PreambleSize>>);

impl Preambles {
    pub fn of(analysis: &Analysis) -> Self {
        let costs = &analysis.costs;
        if costs.distinct().all(|cost| cost.parent.is_none()) {
            return Self(Vec::new());
        }
        let mut all = Self(Vec::with_capacity(costs.len()));
        for (id, cost) in costs.enumerate() {
            let inherited = |parent| inherit(analysis, id, parent, all.get(costs, parent).tokens);
            all.0.push(cost.parent.and_then(inherited));
        }
        all
    }

    pub fn inherited(&self, id: CallId) -> Option<PreambleSize> {
        *self.0.get(id.index())?
    }

    /// The inherited size, or else the call's own estimate.
    pub fn get(&self, costs: &Column<CallCost>, id: CallId) -> PreambleSize {
        self.inherited(id).unwrap_or_else(|| PreambleSize {
            tokens: costs[id].preamble,
            breakpoint: costs[id].preamble_breakpoint,
        })
    }
}

/// `parents_tokens` is the size of the parent's preamble. Returns `None` if that is no guide.
fn inherit(
    analysis: &Analysis,
    id: CallId,
    parent: CallId,
    parents_tokens: u32,
) -> Option<PreambleSize> {
    let (log, cost) = (&analysis.log, &analysis.costs[id]);
    let tokens = match (log.call(parent).prompt, log.call(id).prompt) {
        _ if parents_tokens == 0 => return None,
        (Some(old), Some(new)) => {
            let scale = analysis.scales[id].as_billed(cost.prompt().into());
            let [old, new] = [old, new].map(|it| log.prompts.weight_before(it, Section::History));
            let is_similar = (new - old).max(old - new) <= old / 2
                && analysis.profiles.spec(parent).tokenizer == cost.model.spec.tokenizer;
            if !is_similar || cost.preamble == cost.cache.cached {
                return None;
            }
            let grown = parents_tokens.saturating_add(scale.span(new - old));
            grown.saturating_sub(scale.span(old - new))
        }
        (_, None) => parents_tokens,
        (None, Some(_)) => return None,
    };
    let tokens = tokens.min(cost.prompt());
    let ends_preamble = cost.preamble_breakpoint == cost.preamble;
    let breakpoint = if ends_preamble { tokens } else { cost.preamble_breakpoint.min(tokens) };
    Some(PreambleSize { tokens, breakpoint })
}
