//! A short quotation of users' text, cut to show one spot, with keys masked.

mod secrets;

use std::ops::Range;

pub use secrets::masked;

/// Bytes of context on each side of the spot, and the most of the spot that is shown.
const CONTEXT: usize = 36;
const SPOT: usize = 44;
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
        let to = if end < spot.end { end } else { text.ceil_char_boundary(end + CONTEXT / 3) };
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
