//! Decides what a call did to the history of its parent, from a few measured facts.

use crate::model::Weight;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum HistoryChange {
    /// Nothing in the old history changed.
    #[default]
    Appends,
    /// Only text at the very end is gone, such as a temporary reminder. It was never meant to be
    /// cached.
    DropsTail,
    /// Old thinking is gone, on a model that drops it anyway.
    DropsThinking,
    /// A failed reply and the message that corrected it are gone.
    Retries,
    /// The later turns are gone, because the user went back or the conversation branched.
    Forks,
    Compacts(Compaction),
    /// The history is quoted as text, as summarisers and some hand-offs do.
    Flattens,
    /// An earlier message changed, and later ones survive.
    Edits,
    /// The oldest messages are gone: a sliding window.
    Truncates,
    /// A large document was removed from the history and is sent again with the newest turn.
    Moves,
    /// Part of one of the histories is not in the log.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compaction {
    /// The client replaced old turns with a summary.
    Summary,
    /// The client cleared much old content in one batch, with no summary.
    Prune,
    /// The API's own compaction.
    Server,
}

impl HistoryChange {
    pub fn is_compaction(self) -> bool {
        matches!(self, Self::Compacts(_))
    }

    /// Whether the change loses cached history that could have been kept.
    pub fn is_break(self) -> bool {
        matches!(self, Self::Edits | Self::Truncates | Self::Moves)
    }
}

/// How a call's history relates to its parent's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct HistoryDiff {
    pub shape: HistoryChange,
    /// The new history has a reply that the old one did not have.
    pub advances: bool,
    /// The weight of the history that the new call would read from the cache if nothing broke it.
    pub reusable: Weight,
}

/// Measurements of two histories, for the case that the new one does not simply extend the old one.
#[derive(Clone, Copy, Debug)]
pub struct HistoryFacts {
    pub removed: Removed,
    pub replacement: Replacement,
    /// The weight of the old history.
    pub before: Weight,
    /// The weight of the new history, without the turns that came after the old call.
    pub after: Weight,
    /// The weight of the largest removed block that the newest turn sends again.
    pub moved: Weight,
    /// How many fewer replies the new history has than the old one. Replies that came after the old
    /// call are not counted.
    pub dropped_replies: usize,
    /// The previous or the next call of the conversation also drops old turns.
    pub recurs: bool,
}

/// The part of the old history that was changed or removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Removed {
    /// Blocks of the last turn that no cache entry depends on.
    UncachedTail,
    /// Thinking that the model would drop anyway.
    Thinking,
    /// The last replies and the text messages that answered them.
    FailedAttempt,
    /// The end of the history: the new one has neither the old call's last turn nor the reply to
    /// it.
    LaterTurns,
    /// The oldest turns. The opening exchange may have been kept before them.
    OldestTurns,
    /// Whole turns elsewhere.
    MiddleTurns,
    /// Single blocks, or text inside them.
    Blocks,
}

/// What replaces the removed turns, in the history or in the system prompt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replacement {
    Nothing,
    /// One line, which may be only a notice such as "[4 earlier messages omitted]".
    ShortText,
    LongText,
    /// Text that an earlier call in the log was asked to write.
    WrittenSummary,
}

/// A block of at least this weight counts as a document. A smaller block that moves is an ordinary
/// edit.
pub const DOCUMENT_WEIGHT: Weight = Weight(1000);
/// Dropping this much at once counts as a compaction even without a summary.
const LARGE_PRUNE: Weight = Weight(10_000);
/// Dropping this many replies at once counts as a compaction too, since the history needs as many
/// calls to grow back.
const MANY_REPLIES: usize = 10;

impl HistoryFacts {
    pub fn classify(&self) -> HistoryChange {
        let dropped = self.before - self.after;
        let drops_a_third = dropped >= self.before / 3;
        let is_summary = match self.replacement {
            Replacement::WrittenSummary => dropped > Weight::ZERO,
            Replacement::LongText => drops_a_third,
            Replacement::ShortText => drops_a_third && !self.recurs,
            Replacement::Nothing => false,
        };
        let is_large = dropped >= LARGE_PRUNE || self.dropped_replies >= MANY_REPLIES;
        let is_prune = drops_a_third && is_large && !self.recurs;
        match self.removed {
            Removed::LaterTurns if self.replacement != Replacement::WrittenSummary => {
                HistoryChange::Forks
            }
            _ if is_summary => HistoryChange::Compacts(Compaction::Summary),
            Removed::LaterTurns => HistoryChange::Forks,
            _ if self.moved >= DOCUMENT_WEIGHT => HistoryChange::Moves,
            Removed::UncachedTail => HistoryChange::DropsTail,
            Removed::Thinking => HistoryChange::DropsThinking,
            Removed::FailedAttempt => HistoryChange::Retries,
            _ if is_prune => HistoryChange::Compacts(Compaction::Prune),
            Removed::OldestTurns => HistoryChange::Truncates,
            Removed::MiddleTurns | Removed::Blocks => HistoryChange::Edits,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::HistoryChange::*;
    use super::Removed::*;
    use super::Replacement::*;
    use super::{Compaction, HistoryFacts, Weight};

    #[test]
    fn each_pattern_has_its_name() {
        let (summary, prune) = (Compacts(Compaction::Summary), Compacts(Compaction::Prune));
        #[rustfmt::skip]
        let table = [
            // pattern, removed, replacement, before, after, moved, recurs, expected
            ("a reminder comes and goes", UncachedTail, Nothing, 5000, 4980, 20, false, DropsTail),
            ("old thinking is left out", Thinking, Nothing, 5000, 3000, 0, false, DropsThinking),
            ("a retry", FailedAttempt, Nothing, 5000, 4800, 0, true, Retries),
            ("a rewind", LaterTurns, Nothing, 50_000, 1000, 0, false, Forks),
            ("a rewind with a long new question", LaterTurns, LongText, 9000, 1000, 0, false, Forks),
            ("a summary that keeps nothing", LaterTurns, WrittenSummary, 9000, 300, 0, false, summary),
            ("a summary that keeps most turns", OldestTurns, WrittenSummary, 9000, 8500, 0, true, summary),
            ("a summary that saves nothing", OldestTurns, WrittenSummary, 900, 950, 0, false, Truncates),
            ("a summariser outside the log", OldestTurns, LongText, 9000, 3000, 0, true, summary),
            ("a mock's one-line summary", OldestTurns, ShortText, 2000, 40, 0, false, summary),
            ("a window with a notice", OldestTurns, ShortText, 120, 70, 0, true, Truncates),
            ("a window", OldestTurns, Nothing, 9000, 8000, 0, true, Truncates),
            ("one large cut", OldestTurns, Nothing, 90_000, 30_000, 0, false, prune),
            ("a window over huge turns", OldestTurns, Nothing, 90_000, 30_000, 0, true, Truncates),
            ("results cleared in a batch", Blocks, Nothing, 90_000, 30_000, 0, false, prune),
            ("one result cleared", Blocks, Nothing, 90_000, 85_000, 0, false, Edits),
            ("a turn deleted", MiddleTurns, Nothing, 9000, 8000, 0, false, Edits),
            ("a document follows the question", Blocks, Nothing, 31_000, 100, 30_000, false, Moves),
            ("a document is always last", UncachedTail, Nothing, 3000, 1000, 2000, false, Moves),
        ];
        for (pattern, removed, replacement, before, after, moved, recurs, expected) in table {
            let [before, after, moved] = [before, after, moved].map(Weight);
            let facts = HistoryFacts {
                removed,
                replacement,
                before,
                after,
                moved,
                dropped_replies: 1,
                recurs,
            };
            assert_eq!(facts.classify(), expected, "{pattern}");
        }
    }
}
