//! The rules for logs. Each file has a `RULE`, which describes it, and a `check` function, which
//! looks at one call and adds what it finds.

pub mod breakpoint_invalid;
pub mod breakpoint_misplaced;
pub mod breakpoints_ignored;
pub mod cache_expired;
pub mod cache_not_enabled;
pub mod cache_reads_stalled;
pub mod cold_fan_out;
pub mod compaction_block_altered;
pub mod compaction_evicts_system;
pub mod compaction_misconfigured;
pub mod compaction_thrash;
pub mod content_moved;
pub mod context_near_limit;
pub mod history_edited;
pub mod history_truncated;
pub mod id_in_prefix;
pub mod lookback_exceeded;
pub mod model_switched;
pub mod no_cache_reads;
pub mod orphaned_tool_result;
pub mod oversized_tool_result;
pub mod prefix_changed;
pub mod prefix_not_shared;
pub mod prefix_too_short;
pub mod route_changed;
pub mod runaway_output;
pub mod serialization_drift;
pub mod setting_changed;
pub mod side_call_off_prefix;
pub mod summary_incomplete;
pub mod system_changed;
pub mod system_message_in_history;
pub mod text_repeated;
pub mod thinking_block_altered;
pub mod timestamp_in_prefix;
pub mod token_budget_exceeded;
pub mod tools_changed;
pub mod tools_reordered;
pub mod unexplained_miss;

use super::context::CallContext;
use super::diagnostic::Diagnostic;
use crate::model::Rule;

/// Defines [`all`] and [`check`]. The rules are called by name and not through a list of pointers,
/// so that the compiler can share the work of their first tests, which rule out most calls.
macro_rules! registry {
    ($($rule:ident),+ $(,)?) => {
        pub fn all() -> impl Iterator<Item = &'static Rule> {
            [$(&$rule::RULE),+].into_iter()
        }

        /// Runs every rule on a call.
        pub(super) fn check<'a>(call: CallContext<'a>, found: &mut Vec<Diagnostic<'a>>) {
            $($rule::check(call, found);)+
        }
    };
}

// The order is the one in which rules are listed. No rule depends on what another has found.
registry![
    timestamp_in_prefix,
    id_in_prefix,
    system_changed,
    side_call_off_prefix,
    tools_changed,
    tools_reordered,
    model_switched,
    route_changed,
    setting_changed,
    history_edited,
    history_truncated,
    content_moved,
    serialization_drift,
    cache_not_enabled,
    prefix_too_short,
    breakpoints_ignored,
    breakpoint_invalid,
    cache_expired,
    cold_fan_out,
    lookback_exceeded,
    breakpoint_misplaced,
    prefix_not_shared,
    system_message_in_history,
    no_cache_reads,
    cache_reads_stalled,
    unexplained_miss,
    prefix_changed,
    context_near_limit,
    oversized_tool_result,
    text_repeated,
    runaway_output,
    token_budget_exceeded,
    compaction_block_altered,
    compaction_misconfigured,
    compaction_evicts_system,
    compaction_thrash,
    summary_incomplete,
    orphaned_tool_result,
    thinking_block_altered,
];
