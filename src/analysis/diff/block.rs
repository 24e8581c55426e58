//! Finds the bytes in which two blocks differ, and classifies the change.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde_json::Value;

use super::change::{Change, ChangeKind, ChangedString, Drift};
use super::pair::Pair;
use super::text::{self, ChangedSpan};
use super::volatile::{self, Volatile};
use crate::ingest::RawBlock;
use crate::ingest::canonical::{self, Leaf};
use crate::model::{NodeId, Section, Time, Weight};

/// LiteLLM writes this where it has cut a long string out of its log.
static CUT_BY_LOGGER: LazyLock<Finder> = LazyLock::new(|| Finder::new("litellm_truncated"));
/// At most this many changed strings of a block are compared. More would rarely reveal another
/// cause.
const MOST_STRINGS_READ: usize = 64;

/// The changes between two blocks. Each string in the block gives at most one change of each kind.
pub fn changes(pair: Pair, section: Section, old: NodeId, new: NodeId) -> Vec<Change> {
    let whole = Change {
        rewritten: pair.prompts().block(new).weight,
        ..pair.change_at(ChangeKind::Edit, section, Some(old), Some(new))
    };
    let sent = pair.calls().1.time;
    let found =
        pair.log.with_block(old, |a| pair.log.with_block(new, |b| differences(a, b, &whole, sent)));
    let mut found = found.flatten().unwrap_or_else(|| vec![whole]);
    // A built-in tool has only settings, such as a version or the id of a vector store. These can
    // look like a date or a random id, but the user chose them, so a change is an ordinary edit.
    if section == Section::Tools && pair.prompts().block(new).is_opaque() {
        found.iter_mut().for_each(|change| change.what = ChangeKind::Edit);
    }
    found
}

pub fn leaves_of<'j>(piece: &RawBlock<'j>) -> Vec<Leaf<'j>> {
    let mut all = Vec::new();
    canonical::walk(piece.value, |_, leaf| all.push(leaf));
    all
}

fn differences(old: &RawBlock, new: &RawBlock, whole: &Change, sent: Option<Time>) -> Vec<Change> {
    if (old.role, old.kind) != (new.role, new.kind) {
        return vec![whole.clone()];
    }
    let (was, is) = (leaves_of(old), leaves_of(new));
    let in_leaf = |what, leaf| Change {
        what,
        path: whole.path.clone() + &new.path_to(leaf),
        ..whole.clone()
    };
    let mut found = Vec::new();
    let changed = (0..was.len().max(is.len())).filter(|&leaf| was.get(leaf) != is.get(leaf));
    for leaf in changed.take(MOST_STRINGS_READ) {
        let strings = was.get(leaf).and_then(Leaf::string).zip(is.get(leaf).and_then(Leaf::string));
        let Some((a, b)) = strings else {
            // The structure differs, so the later leaves of the two blocks no longer pair up.
            found.push(if sorted_leaves(old) == sorted_leaves(new) {
                Change {
                    rewritten: Weight::ZERO,
                    ..in_leaf(ChangeKind::Drift(Drift::KeyOrder), leaf)
                }
            } else {
                in_leaf(ChangeKind::Edit, leaf)
            });
            break;
        };
        if [a, b].iter().any(|text| CUT_BY_LOGGER.find(text.as_bytes()).is_some()) {
            continue;
        }
        let mut spans = match whole.section {
            Section::History => text::leading_spans(a, b),
            Section::Tools | Section::System => text::all_spans(a, b),
        };
        let rewritten = text::new_weight(a, b, &spans);
        let in_span = |what, span: &ChangedSpan| Change {
            offset: Some(span.offset),
            intact: whole.intact + Weight::of(&b[..span.new.start]),
            rewritten: match what {
                ChangeKind::Volatile(_) => Weight::of(&b[span.new.clone()]),
                _ => rewritten,
            },
            string: Some(ChangedString { leaf, old: span.old.clone(), new: span.new.clone() }),
            ..in_leaf(what, leaf)
        };
        let Some(first) = spans.first() else {
            // The same string is text in one block and binary data in the other.
            found.push(in_leaf(ChangeKind::Edit, leaf));
            continue;
        };
        if let Some(drift) = drift(a, b) {
            found.push(Change {
                rewritten: Weight::ZERO,
                ..in_span(ChangeKind::Drift(drift), first)
            });
        } else if matches!(is[leaf], Leaf::Data(_)) || is_reworded_message(whole.section, &spans) {
            found.push(in_span(ChangeKind::Edit, first));
        } else {
            reclassify_dates_in_data(&mut spans, b, sent);
            found.extend(first_of_each_kind(&spans).map(|(what, span)| in_span(what, span)));
        }
    }
    found
}

/// Whether ordinary text changed in a message. Messages are full of numbers and times, so a clock
/// or an id counts as the cause only if nothing else changed.
fn is_reworded_message(section: Section, spans: &[ChangedSpan]) -> bool {
    section == Section::History
        && spans.iter().any(|span| matches!(span.volatile, None | Some(Volatile::Step)))
}

/// Stops dates in retrieved text from being reported as clocks. If ordinary text changed too, a
/// date counts as part of that edit when it is not the day of the call. If the call has no time,
/// dates count as part of the edit when they are on several lines.
fn reclassify_dates_in_data(spans: &mut [ChangedSpan], new: &str, sent: Option<Time>) {
    if spans.iter().all(|span| span.volatile.is_some()) {
        return;
    }
    let is_clock = |span: &ChangedSpan| span.volatile.is_some_and(Volatile::is_clock);
    let line_start = |span: &ChangedSpan| new[..span.new.start].rfind('\n').map_or(0, |at| at + 1);
    let mut lines: Vec<_> = spans.iter().filter(|span| is_clock(span)).map(line_start).collect();
    lines.dedup();
    for span in spans.iter_mut().filter(|span| is_clock(span)) {
        let is_data = match sent {
            Some(sent) => volatile::is_on_another_day(new, span.new.start, sent),
            None => lines.len() > 1,
        };
        if is_data {
            span.volatile = None;
        }
    }
}

/// The first edit, the first clock and the first id, in the order of the text. If both a date and a
/// time changed, they count as one clock, of the kind `Time`.
fn first_of_each_kind(spans: &[ChangedSpan]) -> impl Iterator<Item = (ChangeKind, &ChangedSpan)> {
    let mut kinds = [None, Some(true), Some(false)].map(|is_clock| {
        let members = spans.iter().filter(|span| span.volatile.map(Volatile::is_clock) == is_clock);
        let most_certain = members.clone().map(|span| span.volatile).min()?;
        let first = members.min_by_key(|span| span.offset)?;
        Some((most_certain.map_or(ChangeKind::Edit, ChangeKind::Volatile), first))
    });
    kinds.sort_by_key(|kind| kind.map(|(_, span)| span.offset));
    kinds.into_iter().flatten()
}

/// How two strings differ, if they are equal apart from white space or the formatting of JSON.
fn drift(old: &str, new: &str) -> Option<Drift> {
    let parse = |text: &str| {
        let looks_like_json = text.trim_start().starts_with(['{', '[']);
        if looks_like_json { serde_json::from_str::<Value>(text).ok() } else { None }
    };
    if parse(old).is_some_and(|old| Some(old) == parse(new)) {
        return Some(Drift::JsonInString);
    }
    let same = new.floor_char_boundary(text::common_prefix(old, new));
    let [a, b] = [old, new].map(|text| text[same..].chars().filter(|c| !c.is_whitespace()));
    a.eq(b).then_some(Drift::WhiteSpace)
}

fn sorted_leaves(piece: &RawBlock) -> Vec<(String, String)> {
    let mut all = Vec::new();
    canonical::walk(piece.value, |path, leaf| {
        all.push((canonical::spell(path), format!("{leaf:?}")))
    });
    all.sort();
    all
}
