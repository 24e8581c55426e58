//! The cache of GPT-5.6 and later. It writes at explicit breakpoints and at the end of the last
//! user message, and it looks for entries only where the new request has such a boundary too.

use super::entries::Lookup;
use super::simulated_call::SimulatedCall;
use super::view::{Point, Writes};
use crate::model::{Role, Section};

/// A request writes at most this many entries, the implicit one included.
const MOST_WRITES: usize = 4;
/// Besides the last message, the provider tries the ends of this many earlier ones.
const EARLIER_MESSAGES: u32 = 20;

/// Where the call writes entries: at the last few `explicit` breakpoints, and at the implicit
/// breakpoint unless the request turns that off.
pub(super) fn writes(request: &SimulatedCall, mut explicit: Writes) -> Writes {
    let config = &request.call.config;
    let has_implicit = !config.explicit_only;
    explicit.drain(..explicit.len().saturating_sub(MOST_WRITES - usize::from(has_implicit)));
    if has_implicit
        && let Some((last, _)) = points(request).find(|&(_, is_boundary)| is_boundary)
        && explicit.last().is_none_or(|(point, _)| point.weight < last.weight)
    {
        explicit.push((last, config.automatic_breakpoint.unwrap_or_default()));
    }
    explicit
}

/// The explicit breakpoints and the boundaries of the request, last first.
pub(super) fn lookups<'a>(request: &'a SimulatedCall) -> impl Iterator<Item = Lookup> + 'a {
    let has_implicit = !request.call.config.explicit_only;
    let mut boundaries_seen = 0;
    points(request).filter_map(move |(point, is_boundary)| {
        boundaries_seen += u32::from(is_boundary);
        let is_implicit = has_implicit && is_boundary;
        let is_explicit = request.view.prompts[point.node].breakpoint.is_some();
        let always_searched = is_explicit || (is_implicit && point.section != Section::History);
        let distance = boundaries_seen.saturating_sub(1);
        let out_of_reach = (distance > EARLIER_MESSAGES && !always_searched).then_some(distance);
        (is_explicit || is_implicit).then_some(Lookup { point, out_of_reach })
    })
}

/// Every point, last first, and whether it is a boundary: the end of a user message, of a run of
/// tool results, or of the system prompt.
fn points(request: &SimulatedCall) -> impl Iterator<Item = (Point, bool)> {
    let (view, mut later) = (&request.view, None);
    view.back().map(move |point| {
        let block = view.prompts.block(point.node);
        let next = later.replace((point.section, block.kind));
        let is_boundary = match point.section {
            Section::History => {
                let ends_run = next.is_none_or(|(_, kind)| kind != block.kind);
                block.role == Role::User
                    && block.ends_message()
                    && (block.edges().is_some() || ends_run)
            }
            Section::System => next.is_none_or(|(section, _)| section == Section::History),
            Section::Tools => false,
        };
        (point, is_boundary)
    })
}
