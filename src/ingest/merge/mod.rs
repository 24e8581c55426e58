//! Merges the calls of all the files into one list, in time order, with each call in it once.

mod collector;
mod duplicates;
mod other_format;
mod pairing;
mod session_totals;
mod summaries;

use std::collections::BTreeMap;

use rayon::prelude::*;

pub use collector::Collector;

use super::format::{Correlation, SummingRecord};
use super::notice::{Notice, NoticeKind};
use super::source::Source;
use crate::model::humanize::plural;
use crate::model::{Call, Time, Uncounted};
use duplicates::Duplicates;

/// What one file held, or all of them together.
#[derive(Default)]
pub struct FileContents {
    pub calls: Vec<Call>,
    /// The ids that tie a request to its response, each with the index of its call.
    pub correlations: Vec<(usize, Correlation)>,
    /// Charges for requests that are not generation calls, each with its file and line.
    pub uncounted: Vec<(u32, u32, Uncounted)>,
    pub session_totals: Vec<session_totals::PlacedTotal>,
    /// Records that only sum other calls, each with its file and line.
    pub summaries: Vec<(u32, u32, SummingRecord)>,
    pub skipped_records: u64,
    pub skipped_files: u64,
    pub notices: Vec<Notice>,
}

impl FileContents {
    fn append(mut self, file: Self) -> Self {
        let offset = self.calls.len();
        self.correlations
            .extend(file.correlations.into_iter().map(|(index, it)| (offset + index, it)));
        // The calls of a single large file are not copied.
        if self.calls.is_empty() {
            self.calls = file.calls;
        } else {
            self.calls.extend(file.calls);
        }
        self.uncounted.extend(file.uncounted);
        self.session_totals.extend(file.session_totals);
        self.summaries.extend(file.summaries);
        self.skipped_records += file.skipped_records;
        self.skipped_files += file.skipped_files;
        self.notices.extend(file.notices);
        self
    }
}

/// The part of the log to keep: from `since`, and up to but not including `until`.
#[derive(Clone, Copy)]
pub struct TimeSpan {
    pub since: Option<Time>,
    pub until: Option<Time>,
}

/// Returns the calls, and the notices about them and their files.
pub fn merge(
    files: Vec<FileContents>,
    collector: &mut Collector,
    sources: &[Source],
    period: TimeSpan,
) -> (Vec<Call>, Vec<Notice>) {
    let all = files.into_iter().fold(FileContents::default(), FileContents::append);
    let FileContents { mut calls, correlations, uncounted, mut notices, .. } = all;
    let notice_at = |kind, (file, line): (u32, u32), count: u64, message: String| Notice {
        count,
        ..Notice::new(kind, &sources[file as usize].name, Some(line), message)
    };
    let place = |call: &Call| (call.file, call.line);

    let pairing::Joined { mut dropped, orphans, skipped } =
        pairing::join(&mut calls, &correlations, collector);
    drop(correlations);
    for in_file in orphans.chunk_by(|&a, &b| calls[a].file == calls[b].file) {
        let count = in_file.len() as u64;
        let message = format!(
            "skipped {} with token counts but with no model and no request; log the model beside the counts",
            plural(count, "record")
        );
        notices.push(notice_at(
            NoticeKind::PossibleUsage,
            place(&calls[in_file[0]]),
            count,
            message,
        ));
    }

    let mut copies = Duplicates(collector).drop_across_files(&mut calls, &mut dropped);
    copies += other_format::drop_copies(&mut calls, &mut dropped, collector);
    // Do these two steps before the duplicates are removed, because a duplicate may be the only
    // record that has the call's session id.
    let (refused, summary_files) = summaries::check(&all.summaries, &calls, collector, sources);
    for (place, advice) in refused {
        notices.push(notice_at(NoticeKind::Unsupported, place, 1, advice.to_owned()));
    }
    let makers = session_totals::makers(&all.session_totals, &calls, &collector.ids);
    if dropped.contains(&true) {
        let mut dropped = dropped.into_iter();
        calls.retain(|_| dropped.next() == Some(false));
    }

    for place in session_totals::complete(&all.session_totals, &makers, &mut calls, collector) {
        let message = "the session's calls have more prompt tokens than its `result` line, as when it was resumed or interrupted; ctxlint counts the calls";
        notices.push(notice_at(NoticeKind::TotalsDiffer, place, 1, message.to_owned()));
    }

    if period.since.or(period.until).is_some() {
        let mut undated = calls.iter().filter(|call| call.time.is_none());
        if let Some(first) = undated.next() {
            let count = undated.count() as u64 + 1;
            let message = format!(
                "--since and --until left out {}, starting here",
                plural(count, "undated call")
            );
            notices.push(notice_at(NoticeKind::Undated, place(first), count, message));
        }
        calls.retain(|call| call.time.is_some_and(|time| period.contains(time)));
    }
    let is_later = |pair: &[Call]| pair[0].time.is_some() && pair[0].time < pair[1].time;
    if !calls.par_windows(2).all(is_later) {
        sort_by_time(&mut calls);
        copies += Duplicates(collector).drop_redelivered(&mut calls);
    }
    let served_again = Duplicates(collector).served_again(&calls);
    if let Some(first) = served_again.first() {
        let count = served_again.len() as u64;
        let message = format!(
            "counted {} with the id, prompt and token counts of an earlier one, starting here; the real bill is lower if a gateway answered from its own cache",
            plural(count, "response")
        );
        notices.push(notice_at(NoticeKind::RepeatedResponse, place(first), count, message));
    }

    for (charge, (first, count)) in tally_uncounted(&calls, &uncounted) {
        let kind = if charge.is_tokens() {
            NoticeKind::UnknownCounter
        } else {
            NoticeKind::UncountedCharge
        };
        notices.push(notice_at(kind, first, count, charge.describe(count)));
    }
    notices.sort();
    for (kind, count, noun, rest) in [
        (NoticeKind::SkippedRecords, all.skipped_records + skipped, "record", "with no model call"),
        (NoticeKind::SkippedFiles, all.skipped_files + summary_files, "file", "with no model call"),
        (NoticeKind::Duplicates, copies, "duplicate", "of a call that was already counted"),
    ] {
        if count > 0 {
            notices.push(Notice::total(
                kind,
                count,
                format!("skipped {} {rest}", plural(count, noun)),
            ));
        }
    }
    (calls, notices)
}

impl TimeSpan {
    fn contains(self, time: Time) -> bool {
        self.since.is_none_or(|since| time >= since) && self.until.is_none_or(|until| time < until)
    }
}

/// For each thing that is not counted, the file and line where it first occurs, and how often it does.
fn tally_uncounted<'a>(
    calls: &'a [Call],
    other_requests: &'a [(u32, u32, Uncounted)],
) -> BTreeMap<&'a Uncounted, ((u32, u32), u64)> {
    let in_calls = calls.par_iter().flat_map_iter(|call| {
        let uncounted = call.extra_usage().map_or(&[][..], |extra| &extra.uncounted);
        uncounted.iter().map(|charge| (call.file, call.line, charge))
    });
    let in_calls = in_calls.collect::<Vec<_>>().into_iter();
    let mut tally = BTreeMap::new();
    for (file, line, charge) in
        in_calls.chain(other_requests.iter().map(|(file, line, it)| (*file, *line, it)))
    {
        tally.entry(charge).or_insert(((file, line), 0)).1 += 1;
    }
    tally
}

/// Sorts calls by time. A call without a time stays just after the call that precedes it in its
/// file.
fn sort_by_time(calls: &mut [Call]) {
    if calls.is_sorted_by_key(|call| call.time)
        && calls.first().is_none_or(|call| call.time.is_some())
    {
        return;
    }
    let mut order = Vec::with_capacity(calls.len());
    let (mut file, mut time) = (0, None);
    for (index, call) in calls.iter().enumerate() {
        time = if call.file == file { call.time.or(time) } else { call.time };
        file = call.file;
        order.push((time, index));
    }
    order.sort_unstable();
    // Following each cycle of the permutation moves the calls without a second list of them.
    for start in 0..calls.len() {
        let mut place = start;
        while order[place].1 != start {
            let from = std::mem::replace(&mut order[place].1, place);
            calls.swap(place, from);
            place = from;
        }
        order[place].1 = place;
    }
}
