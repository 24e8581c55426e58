//! Holds all the calls that were read, and reads a block's text from the log again on demand.

use std::sync::{Mutex, PoisonError};

use bumpalo::Bump;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::api::canonical::{self, Leaf};
use super::api::{RawBlock, split};
use super::file_reader;
use super::json::{Arena, Memo};
use super::merge::{self, Collector, TimeSpan};
use super::notice::{Notice, NoticeKind};
use super::scanner::Scanner;
use super::source::{self, Input, Source, TextStore};
use crate::model::{
    Call, CallId, LabelSets, Labels, Location, NodeId, PromptTree, ResponseId, ResponseIds, Time,
};

pub struct CallLog {
    /// In time order. A [`CallId`] is an index into this.
    pub calls: Vec<Call>,
    pub prompts: PromptTree,
    ids: Option<ResponseIds>,
    pub label_sets: LabelSets,
    /// If this is false, no call has [`Call::follows`].
    pub states_parents: bool,
    store: TextStore,
    notices: Vec<Notice>,
}

pub struct ReadOptions<'a> {
    pub since: Option<Time>,
    pub until: Option<Time>,
    /// Skip the parts of prompts that were seen before. Tests turn this off, to show that it changes
    /// nothing but the speed.
    pub use_memo: bool,
    /// A callback that gets the bytes read since it was last called, and the total size of all
    /// files.
    pub progress: &'a (dyn Fn(u64, u64) + Sync),
}

impl Default for ReadOptions<'_> {
    fn default() -> Self {
        Self { since: None, until: None, use_memo: true, progress: &|_, _| {} }
    }
}

impl CallLog {
    pub fn read(inputs: Vec<Input>, options: &ReadOptions) -> Self {
        let (sources, mut notices) = source::walk(inputs);
        let total_bytes = sources.iter().map(|source| source.bytes).sum();
        let progress = |bytes| (options.progress)(bytes, total_bytes);
        let memo = options.use_memo.then(|| Memo::new(cache_entries(&sources)));
        let memo = memo.as_ref();
        let store = TextStore::new(sources);

        let collector = Mutex::new(Collector::new(memo));
        let read = |(file, source): (usize, &Source)| {
            let scanner = Scanner { file: file as u32, store: &store, memo };
            file_reader::read(source, scanner, &collector, &progress)
        };
        let files = store.sources().par_iter().with_max_len(1).enumerate().map(read).collect();

        let mut collector = collector.into_inner().unwrap_or_else(PoisonError::into_inner);
        collector.finish_reading();
        let period = TimeSpan { since: options.since, until: options.until };
        let (calls, found) = merge::merge(files, &mut collector, store.sources(), period);
        notices.extend(found);
        let Collector { prompts, ids, labels: label_sets, .. } = collector;
        let states_parents = calls.par_iter().any(|call| call.follows.is_some());
        Self { calls, prompts, ids: Some(ids), label_sets, states_parents, store, notices }
    }

    pub fn call(&self, id: CallId) -> &Call {
        &self.calls[id]
    }

    pub fn labels(&self, call: &Call) -> &Labels {
        &self.label_sets[call.labels]
    }

    pub fn response_id(&self, id: Option<ResponseId>) -> Option<&str> {
        Some(&self.ids.as_ref()?[id?])
    }

    /// Frees the ids, unless some call refers to another by its id. Otherwise only a list of calls
    /// needs them.
    pub fn forget_response_ids(&mut self) {
        if !self.states_parents {
            self.ids = None;
        }
    }

    pub fn files(&self) -> &[Source] {
        self.store.sources()
    }

    /// How many of the files are logs.
    pub fn log_count(&self) -> u64 {
        let skipped = self.notices.iter().find(|notice| notice.kind == NoticeKind::SkippedFiles);
        self.files().len() as u64 - skipped.map_or(0, |notice| notice.count)
    }

    pub fn file_name(&self, call: &Call) -> &str {
        &self.files()[call.file as usize].name
    }

    pub fn location(&self, id: CallId) -> Location {
        Location { file: self.file_name(self.call(id)).to_owned(), line: self.call(id).line }
    }

    /// The notices so far. Call this after the analysis, because reading a block's text again can
    /// fail and add a notice.
    pub fn notices(&self) -> Vec<Notice> {
        self.store.notices().into_iter().chain(self.notices.iter().cloned()).collect()
    }

    /// Reads a node's block from the log again, and passes it to `look`. Returns `None` if there is
    /// no text, as for a reply that only the server stores.
    pub fn with_block<T>(&self, node: NodeId, look: impl FnMut(&RawBlock) -> T) -> Option<T> {
        self.with_blocks([node], look).pop()
    }

    fn with_blocks<T>(
        &self,
        nodes: impl IntoIterator<Item = NodeId>,
        mut look: impl FnMut(&RawBlock) -> T,
    ) -> Vec<T> {
        let source = |node| {
            let (span, index) = self.prompts.source(node)?;
            Some((self.prompts[node].place.field().section(), span, index))
        };
        let sources: SmallVec<[_; 2]> = nodes.into_iter().filter_map(source).collect();
        let mut seen = Vec::new();
        // One element may have thousands of blocks, so parse it once for each run of its blocks.
        for run in sources.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let (section, span, _) = run[0];
            let Some(text) = self.store.fetch(span) else { continue };
            let bump = Bump::with_capacity(text.len() + 2048);
            let Some(element) = Arena::new(&bump, None).parse(&text) else { continue };
            let blocks = split(section, element).blocks;
            seen.extend(run.iter().filter_map(|&(.., index)| blocks.get(index)).map(&mut look));
        }
        seen
    }

    /// For each node, all the strings of its block, each on its own line.
    pub fn texts(&self, nodes: impl IntoIterator<Item = NodeId>) -> Vec<String> {
        self.with_blocks(nodes, |block| {
            let mut text = String::new();
            canonical::walk(block.value, |_, leaf| {
                if let Leaf::Text(more) = leaf {
                    text.extend([more, "\n"]);
                }
            });
            text
        })
    }

    pub fn text(&self, nodes: impl IntoIterator<Item = NodeId>) -> String {
        self.texts(nodes).into_iter().collect()
    }

    /// The name of the tool, for a node that is a tool definition, a tool call or a tool result.
    pub fn tool_name(&self, node: NodeId) -> String {
        match self.prompts.tool(self.prompts[node].block) {
            Some(tool) => self.prompts.tool_name(tool).to_owned(),
            None => self.with_block(node, |block| block.name().to_owned()).unwrap_or_default(),
        }
    }

    pub fn tool_names(&self, nodes: impl IntoIterator<Item = NodeId>) -> Vec<String> {
        nodes.into_iter().map(|node| self.tool_name(node)).collect()
    }
}

/// How many prompt elements the memo can grow to hold. A small log gets a small memo, because
/// zeroing a large one takes a millisecond or two.
fn cache_entries(sources: &[Source]) -> usize {
    const MOST: u64 = 1 << 17;
    let entries = |source: &Source| if source.bytes == 0 { MOST / 4 } else { source.bytes / 256 };
    sources.iter().map(entries).sum::<u64>().clamp(1 << 10, MOST) as usize
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::model::{Answer, Section};

    /// Each call with the blocks and the text of its prompt, and then every notice.
    fn reading(input: Input, use_memo: bool) -> Vec<String> {
        let log = CallLog::read(vec![input], &ReadOptions { use_memo, ..ReadOptions::default() });
        let describe = |call: &Call| {
            let prompt = call.prompt.unwrap_or_default();
            let nodes = Section::ALL.map(|section| log.prompts.beyond(0, prompt[section])).concat();
            let blocks = nodes.iter().map(|&node| {
                (log.prompts[node].place, log.prompts[node].breakpoint, log.prompts.block(node))
            });
            let Answer { outcome, usage, reply, .. } = &call.answer;
            let answer = (outcome, usage, log.prompts.reply(*reply));
            let facts = (call.line, call.time, &call.config, answer, Vec::from_iter(blocks));
            format!("{facts:?} {}", log.text(nodes))
        };
        log.calls.iter().map(describe).chain(log.notices().iter().map(Notice::to_string)).collect()
    }

    #[test]
    fn skipping_changes_nothing_in_any_format() {
        let list = |name| std::fs::read_dir(format!("{}/{name}", env!("CARGO_MANIFEST_DIR")));
        for entry in
            ["fixtures/agents", "fixtures/formats"].into_iter().flat_map(|it| list(it).unwrap())
        {
            let input = || Input::Path(entry.as_ref().unwrap().path());
            assert_eq!(reading(input(), true), reading(input(), false));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 12, rng_seed: prop::test_runner::RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        /// The messages have long openings in common, so that the memo often guesses wrong, and the
        /// log is longer than a chunk.
        #[test]
        fn skipping_changes_nothing_however_messages_repeat(
            texts in prop::collection::vec(r#"[a-c"\\\né]{0,3}"#, 1..6),
            calls in prop::collection::vec((prop::collection::vec(0..6_usize, 1..8), any::<bool>()), 20..30),
        ) {
            let message = |&index: &usize| {
                let text = format!("{}{}", "word ".repeat(4000), texts[index % texts.len()]);
                let breakpoint = (index % 2 == 0).then(|| json!({"type": "ephemeral"}));
                json!({"role": "user", "content": [{"type": "text", "text": text, "cache_control": breakpoint}]})
            };
            let line = |(messages, in_string): &(Vec<usize>, bool)| {
                let body = json!({"model": "m", "messages": Value::from_iter(messages.iter().map(message))});
                format!("{}\n", json!({"request": if *in_string { body.to_string().into() } else { body }}))
            };
            let log: String = calls.iter().map(line).collect();
            let input = || Input::reader("log", Cursor::new(log.clone()));
            prop_assert_eq!(reading(input(), true), reading(input(), false));
        }
    }
}
