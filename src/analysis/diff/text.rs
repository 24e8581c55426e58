//! Finds the spans in which two strings differ.

use std::ops::Range;

use rustc_hash::FxHashSet;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::volatile::{self, TextPosition, Volatile};
use crate::model::Weight;

/// Texts whose [`likeness`] is at least this count as versions of the same text.
pub const NEARLY_EQUAL: f64 = 0.8;
/// This many spans are enough to see every kind of change in a string.
const MOST_SPANS: usize = 32;

#[derive(Clone, Debug)]
pub struct ChangedSpan {
    /// The kind of value that changed, or `None` for ordinary text.
    pub volatile: Option<Volatile>,
    /// The first byte of the new text that differs.
    pub offset: usize,
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// The number of equal bytes at the start. It may end inside a character.
pub fn common_prefix(a: &str, b: &str) -> usize {
    let (a, b) = (a.as_bytes(), b.as_bytes());
    let whole = 64 * a.chunks_exact(64).zip(b.chunks_exact(64)).take_while(|(x, y)| x == y).count();
    whole + a[whole..].iter().zip(&b[whole..]).take_while(|(x, y)| x == y).count()
}

/// The number of equal bytes at the end, in whole characters.
pub fn common_suffix(a: &str, b: &str) -> usize {
    let (x, y) = (a.as_bytes(), b.as_bytes());
    let whole =
        64 * x.rchunks_exact(64).zip(y.rchunks_exact(64)).take_while(|(x, y)| x == y).count();
    let rest = x.iter().rev().skip(whole).zip(y.iter().rev().skip(whole));
    let bytes = whole + rest.take_while(|(x, y)| x == y).count();
    a.len() - a.ceil_char_boundary(a.len() - bytes)
}

/// Returns a span for each changed clock or id, until ordinary text differs. One last span then
/// covers everything from that difference to the last difference.
pub fn leading_spans(old: &str, new: &str) -> Vec<ChangedSpan> {
    spans_within(old, 0..old.len(), new, 0..new.len())
}

/// Like [`leading_spans`], but also finds the clocks and ids on lines after an ordinary change, so
/// that one cause does not hide another.
pub fn all_spans(old: &str, new: &str) -> Vec<ChangedSpan> {
    let mut spans = leading_spans(old, new);
    let Some(edit) = spans.last().filter(|span| span.volatile.is_none()).cloned() else {
        return spans;
    };
    let ((old_lines, old_starts), (new_lines, new_starts)) =
        (lines(old, edit.old), lines(new, edit.new));
    let ops = capture_diff_slices(Algorithm::Myers, &old_lines, &new_lines);
    for op in ops.iter().filter(|op| op.tag() == DiffTag::Replace) {
        let (a, b) = (op.old_range(), op.new_range());
        // Lines may have been added above or below the clock, so pair them from both ends.
        let from_below = a.clone().rev().zip(b.clone().rev()).take(if a.len() == b.len() {
            0
        } else {
            MOST_SPANS
        });
        for (a, b) in a.zip(b).take(MOST_SPANS).chain(from_below) {
            let found = spans_within(
                old,
                old_starts[a]..old_starts[a + 1],
                new,
                new_starts[b]..new_starts[b + 1],
            );
            if found.iter().all(|span| span.volatile.is_some()) {
                spans.extend(found);
            }
        }
        if spans.len() >= MOST_SPANS {
            break;
        }
    }
    spans
}

/// The lines of a span, and their start offsets followed by the end of the span.
fn lines(text: &str, span: Range<usize>) -> (Vec<&str>, Vec<usize>) {
    let lines: Vec<_> = text[span.clone()].split_inclusive('\n').collect();
    let ends = lines.iter().scan(span.start, |at, line| {
        *at += line.len();
        Some(*at)
    });
    let starts = std::iter::once(span.start).chain(ends).collect();
    (lines, starts)
}

fn spans_within(
    old: &str,
    mut a: Range<usize>,
    new: &str,
    mut b: Range<usize>,
) -> Vec<ChangedSpan> {
    let mut spans = Vec::new();
    while spans.len() < MOST_SPANS && old[a.clone()] != new[b.clone()] {
        let bytes = common_prefix(&old[a.clone()], &new[b.clone()]);
        let offset = b.start + bytes;
        let same = new.floor_char_boundary(offset) - b.start;
        (a.start, b.start) = (a.start + same, b.start + same);
        match volatile::classify(TextPosition(old, a.start), TextPosition(new, b.start)) {
            Some((kind, was, is)) if was.end > a.start || is.end > b.start => {
                (a.start, b.start) = (was.end.min(a.end), is.end.min(b.end));
                spans.push(ChangedSpan { volatile: Some(kind), offset, old: was, new: is });
            }
            _ => {
                let tail = common_suffix(&old[a.clone()], &new[b.clone()]);
                spans.push(ChangedSpan {
                    volatile: None,
                    offset,
                    old: a.start..a.end - tail,
                    new: b.start..b.end - tail,
                });
                break;
            }
        }
    }
    spans
}

/// The weight of the text in `new` that `old` does not have, given the spans in which they differ.
pub fn new_weight(old: &str, new: &str, spans: &[ChangedSpan]) -> Weight {
    let edit = spans.iter().position(|span| span.volatile.is_none());
    let values = &spans[..edit.unwrap_or(spans.len())];
    let values: Weight = values.iter().map(|span| Weight::of(&new[span.new.clone()])).sum();
    let Some(edit) = edit.map(|at| &spans[at]) else { return values };
    let old_lines: FxHashSet<_> = old[edit.old.clone()].lines().collect();
    let added = new[edit.new.clone()].lines().filter(|line| !old_lines.contains(line));
    values + added.map(Weight::of).sum()
}

/// Whether two texts are nearly equal, or one contains the other. The second happens when retrieved
/// text is sent with a question but not stored with it.
pub fn overlap(old: &str, new: &str) -> bool {
    /// Text that is shorter than this can appear inside other text by chance, so it does not count
    /// as quoted.
    const SHORTEST_QUOTE: usize = 12;
    let (short, long) = if old.len() < new.len() { (old.trim(), new) } else { (new.trim(), old) };
    (short.len() >= SHORTEST_QUOTE && long.contains(short)) || likeness(old, new) >= NEARLY_EQUAL
}

/// The share of the longer text that the other has too, from 0 to 1. Clocks and ids count as equal.
pub fn likeness(old: &str, new: &str) -> f64 {
    let Some(edit) = leading_spans(old, new).pop().filter(|span| span.volatile.is_none()) else {
        return 1.0;
    };
    let old_lines: FxHashSet<_> = old[edit.old.clone()].split_inclusive('\n').collect();
    let new_lines = new[edit.new.clone()].split_inclusive('\n');
    let kept: usize = new_lines.filter(|line| old_lines.contains(line)).map(str::len).sum();
    (new.len() - edit.new.len() + kept) as f64 / old.len().max(new.len()) as f64
}
