//! A short quotation of users' text, cut to show one spot, with keys masked.

mod secrets;

use std::ops::Range;

pub use secrets::{disguised, disguised_label, masked};

/// Bytes of context before the spot, and the most of the spot that is shown.
const CONTEXT: usize = 36;
const SPOT: usize = 44;
/// Bytes for the spot and what follows it, and the fewest that follow it.
const ROOM: usize = 50;
const TRAIL: usize = 12;
/// A key that the cut goes through is known by its label or its first bytes, which lie outside.
const LABEL: usize = 96;
const LONGEST_KEY: usize = 4096;

/// Not yet escaped for any output: it may hold line breaks and control characters.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Snippet {
    pub text: String,
    /// The bytes of `text` to point at. Empty where something is missing.
    pub spot: Range<usize>,
}

impl Snippet {
    pub fn around(text: &str, spot: Range<usize>) -> Self {
        let start = text.floor_char_boundary(spot.start);
        let end = text.ceil_char_boundary(spot.end.min(start + SPOT)).max(start);
        let from = text.floor_char_boundary(start.saturating_sub(CONTEXT));
        let to = if end < spot.end { end } else { trail_end(text, start..end) };
        let lead = if from > 0 { "..." } else { "" };
        let trail = if to < text.len() { "..." } else { "" };
        let shift = |offset: usize| offset - from + lead.len();

        let word = text.as_bytes()[..from].iter().rev().take(LONGEST_KEY);
        let word_start = from - word.take_while(|byte| byte.is_ascii_graphic()).count();
        let first = text.floor_char_boundary(word_start.saturating_sub(LABEL));
        let wider = masked(&text[first..text.ceil_char_boundary(to + LABEL)]);
        let shown = &wider[from - first..to - first];
        Self { text: format!("{lead}{shown}{trail}"), spot: shift(start)..shift(end) }
    }
}

/// As far behind the spot as there is room, and at the end of a word if one is near.
fn trail_end(text: &str, spot: Range<usize>) -> usize {
    let least = text.ceil_char_boundary(spot.end + TRAIL);
    let most = text.floor_char_boundary(spot.start + ROOM).max(least);
    let ends_word = |at: &usize| text.as_bytes().get(*at).is_none_or(u8::is_ascii_whitespace);
    (least..=most).rev().take(TRAIL).find(ends_word).unwrap_or(most)
}
