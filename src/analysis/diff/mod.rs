//! Finds where two requests differ, as the cache sees them, and classifies each change.
//!
//! Blocks are compared by their hashes. Text is read from the log again only for the few blocks
//! that differ.

mod align;
mod block;
mod change;
mod excerpt;
pub mod history;
mod pair;
mod preamble;
mod sharing;
mod text;
pub mod turns;
mod volatile;

pub use change::{Change, ChangeKind, Changes, Drift};
pub use excerpt::{Excerpt, excerpt};
pub use pair::Pair;
pub use preamble::{ToolChanges, system_likeness};
pub use sharing::{may_share_text, stranded_weight, unshared_text};
pub use text::NEARLY_EQUAL;
pub use volatile::Volatile;

use crate::model::{Section, SettingKind, Weight};
use history::{DOCUMENT_WEIGHT, HistoryChange};
use turns::HistoryAlignment;

/// Every change that a call makes to the request of its parent, in the prompt's order.
pub fn within_conversation(pair: Pair, history: HistoryChange) -> Vec<Change> {
    if history == HistoryChange::Flattens {
        return vec![pair.change_at_start(ChangeKind::Flattening)];
    }
    let mut changes = preamble::changes(pair);
    // Nothing else can be compared across two APIs, or when the server stores the preamble.
    let hides_the_rest = |change: &&Change| {
        matches!(change.what, ChangeKind::Api | ChangeKind::Setting(SettingKind::StoredContent))
    };
    if let Some(change) = changes.iter().find(hides_the_rest) {
        return vec![change.clone()];
    }
    if history == HistoryChange::Unknown {
        // A system message that seems to be missing may be in the part that was not logged.
        let in_history = |node| pair.prompts()[node].place.field().section() == Section::History;
        changes.retain(|change| !change.old.into_iter().chain(change.new).any(in_history));
    }
    if let Some(replacement) = preamble::replacement(pair, &changes) {
        return vec![replacement];
    }
    if history.is_break() {
        HistoryAlignment::new(pair).add_changes(history, &mut changes);
    }
    changes
}

/// How the tools and system prompts of two separate conversations differ. Changes are returned only
/// if the two are versions of one prompt, and not if they are different prompts.
pub fn between_conversations(pair: Pair) -> Vec<Change> {
    /// A clock or an id this close to other varying text is part of that text, like the date of a
    /// retrieved document. Removing it would gain nothing.
    const SAME_PASSAGE: Weight = Weight(64);
    let mut changes = preamble::changes(pair);
    if pair.has_same_preamble() {
        changes.retain(|change| change.what == ChangeKind::Setting(SettingKind::CacheKey));
        return changes;
    }
    // Separate conversations are free to use other models, routes and settings.
    changes.retain(|change| {
        !matches!(
            change.what,
            ChangeKind::Api | ChangeKind::Model | ChangeKind::Route | ChangeKind::Setting(_)
        )
    });
    let is_volatile = |change: &Change| matches!(change.what, ChangeKind::Volatile(_));
    let rewritten: Weight = changes.iter().filter(|c| !is_volatile(c)).map(|c| c.rewritten).sum();
    if rewritten > pair.prompts().weight_before(pair.new_prompt(), Section::History) / 5 {
        // Over a fifth of the preamble is new, which suggests a different prompt. The exception is
        // retrieved text that keeps at least as much fixed text from being cached.
        changes.retain(|change| !is_volatile(change));
        let strands_much = matches!(&changes[..], [edit]
            if edit.section == Section::System && stranded_weight(pair, edit) >= rewritten.max(DOCUMENT_WEIGHT));
        return if strands_much { changes } else { Vec::new() };
    }
    if let Some(edit) = changes.iter().filter(|change| !is_volatile(change)).map(|c| c.intact).min()
    {
        changes.retain(|change| !is_volatile(change) || change.intact + SAME_PASSAGE <= edit);
    }
    changes
}

/// The changes of model, settings, tools and system prompt between two calls that may be unrelated.
/// A time or an id that differs between such calls is reported as an ordinary edit.
pub fn between_strangers(pair: Pair) -> Vec<Change> {
    let mut changes = preamble::changes(pair);
    for change in changes.iter_mut().filter(|c| matches!(c.what, ChangeKind::Volatile(_))) {
        change.what = ChangeKind::Edit;
    }
    changes.dedup_by_key(|change| (change.section, change.what));
    changes
}
