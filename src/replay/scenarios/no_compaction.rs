//! A log that did compact, with its compactions undone.

use super::{Absent, Scenario, Setup};
use crate::replay::bench::{Bench, Trial};
use crate::replay::caching::Caching;
use crate::replay::engine::Untouched;
use crate::replay::turn::Turn;
use crate::replay::workload::Batch;

pub(super) fn set_up(bench: &Bench, _: &[Scenario]) -> Result<Setup, Absent> {
    if !bench.did_compact() {
        return Err(Absent::Irrelevant);
    }
    Ok(Setup::new(
        Trial::managed(Untouched, Caching::Ideal),
        "compactions undone (estimate)",
        "An estimate: ideal-cache with what each recorded compaction removed put back, and its \
         summary not paid for. The scenarios that manage context start from this.",
    ))
}

/// The same conversations, with all their history kept.
pub fn undo<'a>(batch: &Batch<'a>) -> Batch<'a> {
    let mut turns: Vec<Turn> = Vec::with_capacity(batch.turns.len());
    for recorded in &batch.turns {
        let mut turn = Turn { compacted: false, ..*recorded };
        if let Some(place) = recorded.parent.map(|place| place as usize) {
            let whole = turns[place].sizes.prompt;
            if recorded.compacted {
                // The step that came with the summary cannot be told from it. The one before
                // stands in for it.
                let earlier = turns[place].parent.map(|at| turns[at as usize].sizes.prompt);
                let step = whole.saturating_sub(earlier.unwrap_or(whole));
                let parent = &mut turns[place];
                parent.sizes.ideal_cached = parent.cacheable(whole).max(parent.sizes.ideal_cached);
                continue_from(&mut turn, whole, whole.saturating_add(step));
            } else {
                let restored = whole - batch.turns[place].sizes.prompt;
                turn.sizes = recorded.resized(recorded.sizes.prompt.saturating_add(restored));
            }
        }
        turns.push(turn);
    }
    Batch::new(turns)
}

/// Makes a compacted prompt an ordinary continuation of a parent of `parent` tokens.
fn continue_from(turn: &mut Turn, parent: u32, prompt: u32) {
    turn.sizes = turn.resized(prompt.max(turn.sizes.prompt));
    turn.sizes.ideal_read = turn.cacheable(parent).max(turn.sizes.ideal_read);
    turn.sizes.ideal_cached = turn.sizes.ideal_cached.max(turn.sizes.ideal_read);
    let server_wrote_summary = turn.step.extras.as_ref().is_some_and(|it| it.tokens.output > 0);
    turn.has_extras &= !server_wrote_summary;
}
