//! Collects the entries of one file in order. At the end of the file, it reports whatever was not
//! understood.

use std::fmt::Display;
use std::io;
use std::sync::Mutex;

use rustc_hash::FxHashSet;

use super::format::{Entry, UnreadLayout, UnreadUsage};
use super::merge::{Collector, FileContents};
use super::notice::{Notice, NoticeKind};
use super::scanner::ChunkContents;
use super::source::{Source, lock};
use super::transcript::TranscriptLinker;
use super::transcript::rollout::Rollout;
use crate::model::Call;
use crate::model::humanize::plural;

const NO_CALL: &str = "no model call found; expected JSON such as \
    {\"request\": {\"model\": ..., \"messages\": [...]}, \"response\": {...}} on each line, or just the request bodies";

/// The most damaged records to report for one file. More would hide the notices about other files.
const MOST_DAMAGE_SHOWN: u64 = 10;

/// An archive may hold this many calls, however small it is.
const CALLS_IN_ANY_ARCHIVE: u64 = 100_000;

pub struct FileLog<'a, 'c> {
    file: u32,
    source: &'a Source,
    collector: &'a Mutex<Collector<'c>>,
    contents: FileContents,
    transcript: TranscriptLinker,
    rollout: Rollout,
    /// Token counts that no reader understood, each with its line.
    unread: Vec<(u32, UnreadUsage)>,
    damaged: u64,
    is_refused: bool,
    /// How many lines come before the next batch.
    pub lines: usize,
    /// The file's first bytes look like a log. Damage is then reported even if the file was found
    /// in a folder and has no readable call.
    pub starts_like_log: bool,
}

impl<'a, 'c> FileLog<'a, 'c> {
    pub fn new(file: u32, source: &'a Source, collector: &'a Mutex<Collector<'c>>) -> Self {
        Self {
            file,
            source,
            collector,
            contents: FileContents::default(),
            transcript: TranscriptLinker::default(),
            rollout: Rollout::default(),
            unread: Vec::new(),
            damaged: 0,
            is_refused: false,
            lines: 0,
            starts_like_log: false,
        }
    }

    /// Takes the next batch. An error ends the reading of the file.
    pub fn take(&mut self, batch: ChunkContents) -> io::Result<()> {
        let ChunkContents { entries, calls: mut packed, elements, lines, skipped, .. } = batch;
        let (file, collector) = (self.file, self.collector);
        // Most entries of a transcript need no lock, so it is taken only when the first call comes.
        let start = |packed: &_| {
            let mut collector = lock(collector);
            collector.start_chunk(packed, &elements);
            collector
        };
        let mut locked = None;
        for (line, entry) in entries {
            let line = (self.lines + line + 1) as u32;
            let mut admit_packed = |call, packed: &_| {
                let collector = locked.get_or_insert_with(|| start(packed));
                collector.admit(file, line, call, packed, &elements)
            };
            let mut admit = |call: &mut _| admit_packed(packed.pack(call), &packed);
            let FileContents { calls, correlations, uncounted, .. } = &mut self.contents;
            match entry {
                Entry::Call(mut call, correlation) => {
                    correlations.extend(correlation.map(|correlation| (calls.len(), correlation)));
                    calls.push(admit(&mut call));
                }
                Entry::PackedCall(correlation) => {
                    correlations.extend(correlation.map(|correlation| (calls.len(), correlation)));
                    let call = packed.waiting.pop_front();
                    calls.extend(call.map(|call| admit_packed(call, &packed)));
                }
                Entry::Transcript(entry) => self.transcript.add(entry, admit),
                Entry::Tool(event) => self.transcript.add_tool(event),
                Entry::Codex(line) => {
                    if let Some(entry) = self.rollout.follow(line) {
                        self.transcript.add(entry, admit);
                    }
                }
                Entry::SessionTotal(total) => {
                    self.contents.session_totals.push((file, line, total))
                }
                Entry::SummingRecord(summary) => {
                    self.contents.summaries.push((file, line, summary))
                }
                Entry::Uncounted(charge) => uncounted.push((file, line, charge)),
                Entry::UnreadUsage(usage) => self.unread.push((line, usage)),
                Entry::Damaged(damage) => {
                    self.damaged += 1;
                    if self.damaged <= MOST_DAMAGE_SHOWN {
                        self.notify(NoticeKind::Damaged, Some(line), damage);
                    }
                }
                Entry::Notice(kind, message) => {
                    self.is_refused |= kind == NoticeKind::Unsupported;
                    // A file may have a notice about totals for each of its tasks. Only the first
                    // is shown, with a count.
                    let is_told = |told: &&mut Notice| {
                        told.message == message || (told.kind == kind && kind.is_about_totals())
                    };
                    match self.contents.notices.iter_mut().find(is_told) {
                        Some(told) => told.count += 1,
                        None => self.notify(kind, Some(line), message),
                    }
                }
            }
        }
        self.lines += lines;
        self.contents.skipped_records += skipped;
        // Calls take memory, so an archive that repeats one without end has to be stopped.
        let bytes = self.source.bytes;
        if bytes > 0 && self.contents.calls.len() as u64 > bytes.max(CALLS_IN_ANY_ARCHIVE) {
            return Err(io::Error::other(
                "this compressed file has more calls than bytes, which is past the limit; decompress it first if it is a real log",
            ));
        }
        Ok(())
    }

    /// Reports that the rest of the file cannot be read.
    pub fn fail(&mut self, error: &io::Error) {
        self.is_refused = true;
        let line = (self.lines > 0).then_some(self.lines as u32 + 1);
        self.notify(NoticeKind::Unreadable, line, error);
    }

    /// Reports that none of the file is read.
    pub fn refuse(&mut self, kind: NoticeKind, advice: &str) {
        self.is_refused = true;
        self.notify(kind, None, advice);
    }

    fn notify(&mut self, kind: NoticeKind, line: Option<u32>, message: impl Display) {
        self.contents.notices.push(Notice::new(kind, &self.source.name, line, message));
    }

    pub fn finish(mut self) -> FileContents {
        let is_transcript = !self.transcript.is_empty();
        if is_transcript {
            let (mut calls, tools) = std::mem::take(&mut self.transcript).finish();
            tools.attach(&mut calls, &mut lock(self.collector).prompts);
            self.contents.calls.extend(calls);
            // Most lines of a transcript are not calls, so do not report them as skipped.
            self.contents.skipped_records = 0;
        }
        if self.damaged > MOST_DAMAGE_SHOWN {
            let more = plural(self.damaged - MOST_DAMAGE_SHOWN, "more damaged record");
            let last = self.contents.notices.iter().filter_map(|notice| notice.line).max();
            self.notify(NoticeKind::Damaged, last, format!("skipped {more} after this one"));
        }
        self.report_unread_usage();
        // These files may have no call without being an error. An agent, for example, writes a
        // transcript even for a session in which nothing was asked.
        let is_accounted_for = self.is_refused
            || is_transcript
            || !self.contents.uncounted.is_empty()
            || !self.contents.session_totals.is_empty()
            || !self.contents.summaries.is_empty();
        if self.contents.calls.is_empty() && !is_accounted_for {
            let is_damaged_log = self.starts_like_log && !self.contents.notices.is_empty();
            if !self.source.named && !is_damaged_log {
                return FileContents { skipped_files: 1, ..FileContents::default() };
            }
            if self.source.named && self.damaged == 0 {
                self.notify(NoticeKind::NoCalls, None, NO_CALL);
            }
        }
        self.contents.calls.shrink_to_fit();
        self.contents
    }

    fn report_unread_usage(&mut self) {
        let mut unread = std::mem::take(&mut self.unread);
        let records = unread.len() as u64;
        if records > 0 && !self.contents.calls.is_empty() {
            let known = output_counts(&self.contents.calls);
            unread.retain(|(_, usage)| !known.contains(&usage.output_tokens));
        }
        self.contents.skipped_records += records - unread.len() as u64;
        let Some(&(line, usage)) = unread.iter().min_by_key(|(_, usage)| usage.layout) else {
            return;
        };
        // In a usage report, a row that covers exactly one request was read as a call. Drop such
        // calls, so that a part of the report is not shown as the whole.
        let is_call =
            |call: &Call| call.prompt.is_some() || call.config.agent.is_some() || call.id.is_some();
        if usage.layout == UnreadLayout::Sums && !self.contents.calls.iter().any(is_call) {
            self.contents.calls.clear();
            self.contents.correlations.clear();
        }
        // Beside real calls, counts with no model are probably the application's own statistics.
        let is_doubtful = usage.layout == UnreadLayout::Counts && !self.contents.calls.is_empty();
        let kind = if is_doubtful { NoticeKind::PossibleUsage } else { NoticeKind::Unsupported };
        let mut notice = Notice::new(kind, &self.source.name, Some(line), usage.layout.advice());
        notice.count = unread.len() as u64;
        self.contents.notices.push(notice);
        self.is_refused = true;
    }
}

/// The output count of each call, and each running total of those counts. An unread record with
/// such a count only repeats known calls, so it need not be reported.
fn output_counts(calls: &[Call]) -> FxHashSet<u64> {
    let (mut known, mut sum) = (FxHashSet::from_iter([0]), 0);
    for usage in calls.iter().filter_map(|call| call.answer.usage.as_ref()) {
        sum += u64::from(usage.tokens.output);
        known.extend([u64::from(usage.tokens.output), sum]);
    }
    known
}
