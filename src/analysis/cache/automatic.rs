//! The cache of Gemini, DeepSeek and GPT models before 5.6. It keeps any prefix for free, in steps
//! of a fixed size, but a hit is not guaranteed.

use super::forecast::{Forecast, SharedPrefix, expiry};
use super::scale::TokenScale;
use crate::analysis::diff::Change;
use crate::ingest::CallLog;
use crate::model::{CacheRules, Call, CallId, Column};

/// `whole_blocks` is the longest run of whole blocks that an earlier call sent too. `first_change`
/// is where the call differs from its parent or peer.
#[inline]
pub(super) fn forecast(
    call: &Call,
    rules: &CacheRules,
    whole_blocks: Option<SharedPrefix>,
    first_change: Option<(CallId, &Change)>,
    log: &CallLog,
    scales: &Column<TokenScale>,
) -> Forecast {
    // This cache matches token by token, so a hit can end inside the block that changed.
    let up_to_change = first_change.map(|(by, change)| SharedPrefix { weight: change.intact, by });
    let Some(shared) = whole_blocks.into_iter().chain(up_to_change).max_by_key(|it| it.weight)
    else {
        return Forecast { read: Some(0), ..Forecast::default() };
    };
    let tokens = rules.cacheable(scales[shared.by].at(shared.weight));
    let obstacle = match tokens {
        0 => None,
        _ => expiry(call.time, log.call(shared.by).time, rules.short_lifetime),
    };
    let read = if obstacle.is_some() { 0 } else { tokens };
    Forecast { read: Some(read), cached: read, obstacle, ..Forecast::default() }
}
