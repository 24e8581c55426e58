//! A short quotation of users' text, cut to show one spot.

use std::ops::Range;

/// Bytes of context on each side of the spot, and the most of the spot that is shown.
const CONTEXT: usize = 36;
const SPOT: usize = 44;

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
        Self { text: format!("{lead}{}{trail}", &text[from..to]), spot: shift(start)..shift(end) }
    }
}
