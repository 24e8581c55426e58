//! The cache of Claude and Nova. It writes an entry at each breakpoint, and searches a short way
//! back from each breakpoint for an entry to read.

use super::entries::Lookup;
use super::simulated_call::SimulatedCall;
use super::view::{Point, Writes};
use crate::model::{Kind, Lifetime};

/// The provider searches a breakpoint's own position and the 19 before it.
const LOOKBACK: u32 = 20;

/// Where the call writes entries: at the `explicit` breakpoints, and at the last block if the
/// request has a top-level `cache_control`.
pub(super) fn writes(request: &SimulatedCall, mut explicit: Writes) -> Writes {
    let view = &request.view;
    if let Some(lifetime) = request.call.config.automatic_breakpoint
        && let Some(last) = view.back().find(|point| view.kind(point) != Kind::Thinking)
        && explicit.last().is_none_or(|(point, _)| point.key != last.key)
    {
        explicit.push((last, lifetime));
    }
    explicit
}

/// Every point up to the last breakpoint, last first. Points that the provider does not search are
/// included, so that a miss can be explained by their distance.
pub(super) fn lookups<'a>(
    request: &'a SimulatedCall,
    writes: &'a [(Point, Lifetime)],
) -> impl Iterator<Item = Lookup> + 'a {
    let view = &request.view;
    let mut breakpoints = writes.iter().rev().map(|(point, _)| point.key).peekable();
    let (mut distance, mut later_kind) = (None, None);
    let points = view.back().take(if writes.is_empty() { 0 } else { usize::MAX });
    points.filter_map(move |point| {
        // A run of tool calls, or of tool results, counts as one position.
        let kind = view.kind(&point);
        let same_run = later_kind.replace(kind) == Some(kind)
            && matches!(kind, Kind::ToolCall | Kind::ToolResult);
        distance = match breakpoints.next_if_eq(&point.key) {
            Some(_) => Some(0),
            None => distance.map(|distance| distance + u32::from(!same_run)),
        };
        let distance = distance?;
        Some(Lookup { point, out_of_reach: (distance >= LOOKBACK).then_some(distance) })
    })
}
