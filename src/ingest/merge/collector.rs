//! Turns parsed calls into compact ones, which share their blocks, settings and labels.

use std::collections::hash_map::Entry;
use std::hint::black_box;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ingest::api::{Element, ElementBlocks, NewElement, NewElements, NewReply, PromptItem};
use crate::ingest::json::Memo;
use crate::ingest::packed_calls::{PackedCall, PackedCalls};
use crate::model::{
    Answer, BlockId, Call, LabelSets, Labels, LabelsId, Prompt, PromptTree, ReplyId, RequestConfig,
    ResponseIds, Section, Span, hash,
};

/// The map of elements is cleared at this size, to bound the memory for a very long log. An element
/// that appears again afterwards is added to the tree a second time.
const MOST_REMEMBERED: usize = 400_000;

/// Most short elements, such as a user's one-line question, never come again. Telling the other
/// threads about one takes longer than reading it, so they are told only when it does come again.
const SHORT_ELEMENT_BYTES: u32 = 128;

/// More would push each other out of the processor's cache.
const MOST_PREFETCHED: usize = 1024;

struct AddedElement {
    first_block: BlockId,
    /// It was put into the memo.
    is_announced: bool,
}

/// All the threads share one collector, behind a lock that each takes once per chunk.
pub struct Collector<'c> {
    pub prompts: PromptTree,
    pub ids: ResponseIds,
    pub labels: LabelSets,
    /// The elements in the tree, by their key.
    elements: FxHashMap<u64, AddedElement>,
    /// The short replies, by the hash of their only block.
    common_replies: FxHashMap<u64, ReplyId>,
    /// Tells the parsing threads which elements they need not decode.
    memo: Option<&'c Memo>,
    /// How many elements came since the memo was last considered for growth, and how many of
    /// those it had forgotten.
    recent_elements: usize,
    forgotten_elements: usize,
    routes: FxHashSet<Arc<RequestConfig>>,
    /// By the hash that the labels had in the log.
    label_ids: FxHashMap<u64, LabelsId>,
    /// The blocks of each new element of the current chunk, and the shared copy of each of its routes.
    chunk_elements: Vec<Range<BlockId>>,
    chunk_routes: Vec<Arc<RequestConfig>>,
}

impl<'c> Collector<'c> {
    pub fn new(memo: Option<&'c Memo>) -> Self {
        Self {
            prompts: PromptTree::default(),
            ids: ResponseIds::default(),
            elements: FxHashMap::default(),
            common_replies: FxHashMap::default(),
            memo,
            recent_elements: 0,
            forgotten_elements: 0,
            routes: FxHashSet::default(),
            labels: LabelSets::default(),
            label_ids: FxHashMap::default(),
            chunk_elements: Vec::new(),
            chunk_routes: Vec::new(),
        }
    }

    /// Adds the new elements of a chunk. Its calls can be admitted until the lock is released.
    pub fn start_chunk(&mut self, chunk: &PackedCalls, new: &NewElements) {
        self.chunk_routes.clear();
        self.chunk_elements.clear();
        let known_blocks = chunk.items.iter().filter_map(|item| match item.element.blocks() {
            ElementBlocks::Known { first, count: 1.. } => Some(first),
            _ => None,
        });
        let known_blocks = known_blocks.take(MOST_PREFETCHED);
        known_blocks.clone().for_each(|block| self.prompts.prefetch_block(block));
        if let Some(Memo { elements: known, .. }) = self.memo {
            let announced = new.elements.iter().filter(|it| it.span.len >= SHORT_ELEMENT_BYTES);
            announced.for_each(|element| known.prefetch(element.key));
        }
        // These maps are too large for the processor's cache. A short loop waits for many lookups
        // at once, where admitting the calls would wait for each in turn.
        for call in &chunk.waiting {
            black_box(self.label_ids.contains_key(&call.labels_hash));
        }
        for element in &new.elements {
            black_box(self.elements.contains_key(&element.key));
        }
        known_blocks.for_each(|block| self.prompts.prefetch_first_node(block));
        for element in &new.elements {
            self.add_element(element, new);
        }
        self.grow_memo();
    }

    /// Adds the element's blocks, unless they were added before.
    fn add_element(&mut self, element: &NewElement, new: &NewElements) {
        if self.elements.len() == MOST_REMEMBERED {
            self.elements.clear();
        }
        let (first_block, was_announced, is_announced) = match self.elements.entry(element.key) {
            Entry::Occupied(known) => {
                let known = known.into_mut();
                (known.first_block, std::mem::replace(&mut known.is_announced, true), true)
            }
            Entry::Vacant(slot) => {
                let first_block = self.prompts.next_block();
                let is_announced = element.span.len >= SHORT_ELEMENT_BYTES;
                slot.insert(AddedElement { first_block, is_announced });
                self.add_blocks(&element.blocks, Some(&element.span), new);
                (first_block, false, is_announced)
            }
        };
        let blocks = first_block..first_block + element.blocks.len() as BlockId;
        if let Some(Memo { elements: known, .. }) = self.memo.filter(|_| is_announced)
            && let Some(Element(entry)) = Element::known(&blocks, element.traits)
        {
            self.recent_elements += 1;
            self.forgotten_elements +=
                usize::from(was_announced && known.get(element.key).is_none());
            known.put(element.key, entry);
        }
        self.chunk_elements.push(blocks);
    }

    /// Makes the memo larger if many elements had to be read a second time.
    fn grow_memo(&mut self) {
        let Some(memo) = self.memo else { return };
        let is_too_small = self.forgotten_elements > memo.elements.capacity() / 32;
        if is_too_small {
            memo.grow();
        }
        if is_too_small || self.recent_elements > memo.elements.capacity() {
            (self.recent_elements, self.forgotten_elements) = (0, 0);
        }
    }

    /// Frees the indexes that are needed only while files are being read.
    pub fn finish_reading(&mut self) {
        self.prompts.finish_reading();
        (self.elements, self.common_replies) = Default::default();
    }

    /// `chunk` and `new` hold the lists and the blocks of the chunk that the call was read from.
    #[inline]
    pub fn admit(
        &mut self,
        file: u32,
        line: u32,
        parsed: PackedCall,
        chunk: &PackedCalls,
        new: &NewElements,
    ) -> Call {
        for config in &chunk.routes[self.chunk_routes.len()..] {
            let config = self.share_route(config);
            self.chunk_routes.push(config);
        }
        let is_whole = parsed.follows.is_none();
        let mut call = Call {
            file,
            line,
            time: parsed.time,
            config: self.chunk_routes[parsed.config].clone(),
            labels: self.share_encoded(parsed.labels_hash, &chunk.text[parsed.labels]),
            prompt: parsed.prompt.map(|items| self.add_prompt(&chunk.items[items], is_whole)),
            follows: parsed.follows,
            id: self.ids.add(&chunk.text[parsed.id]),
            answer: Answer { reply: self.add_reply(&parsed.reply, new), ..parsed.answer },
        };
        self.settle_write_lifetime(&mut call);
        call
    }

    /// If the usage does not split its cache writes by lifetime, takes the lifetime from the
    /// request's breakpoints.
    pub fn settle_write_lifetime(&self, call: &mut Call) {
        if let (Some(usage), Some(prompt)) = (&mut call.answer.usage, call.prompt) {
            let marked = Section::ALL
                .into_iter()
                .flat_map(|section| self.prompts.breakpoints(prompt[section]));
            let lifetimes = marked.filter_map(|node| self.prompts[node].breakpoint);
            usage.take_lifetime_from(lifetimes.chain(call.config.automatic_breakpoint));
        }
    }

    /// The shared copy of a route. Only a new one is searched for secrets, which is slow.
    pub fn share_route(&mut self, config: &RequestConfig) -> Arc<RequestConfig> {
        self.routes.get(config).cloned().unwrap_or_else(|| {
            let config = Arc::new(config.without_secrets());
            self.routes.get(&config).cloned().unwrap_or_else(|| {
                self.routes.insert(config.clone());
                config
            })
        })
    }

    /// The same for labels.
    pub fn share_labels(&mut self, labels: &Labels) -> LabelsId {
        self.share_encoded(hash(labels.encoded()), labels.encoded())
    }

    fn share_encoded(&mut self, hash: u64, labels: &str) -> LabelsId {
        *self
            .label_ids
            .entry(hash)
            .or_insert_with(|| self.labels.add(Labels::without_secrets(labels)))
    }

    /// `is_whole` is false if the request continues a conversation that the server stores, and so
    /// lacks the earlier messages.
    fn add_prompt(&mut self, items: &[PromptItem], is_whole: bool) -> Prompt {
        let mut prompt = Prompt::default();
        for &PromptItem { place, element, skips_first_block } in items {
            if let Some(lifetime) = element.traits().breakpoint_on_previous {
                self.prompts.mark_last(&mut prompt, place.field().section(), lifetime);
            }
            let blocks = match element.blocks() {
                ElementBlocks::Known { first, count } => first..first + count,
                ElementBlocks::New(index) => self.chunk_elements[index as usize].clone(),
            };
            for id in blocks.skip(usize::from(skips_first_block)) {
                let breakpoint = self.prompts.blocks(&(id..id + 1))[0].breakpoint;
                self.prompts.push(&mut prompt, id, place, breakpoint, is_whole);
            }
        }
        prompt
    }

    fn add_reply(&mut self, reply: &NewReply, new: &NewElements) -> ReplyId {
        let common = match new.blocks[reply.blocks.start as usize..reply.blocks.end as usize] {
            [] => return ReplyId::default(),
            // Store a short, common reply only once. A classifier may give the same few answers a
            // million times.
            [only] if !only.is_distinctive() => Some(only.hash),
            _ => None,
        };
        if let Some(&known) = common.and_then(|hash| self.common_replies.get(&hash)) {
            return known;
        }
        let blocks = self.add_blocks(&reply.blocks, None, new);
        let id = self.prompts.add_reply(blocks, reply.quotes);
        if self.common_replies.len() == MOST_REMEMBERED {
            self.common_replies.clear();
        }
        self.common_replies.extend(common.map(|hash| (hash, id)));
        id
    }

    fn add_blocks(
        &mut self,
        blocks: &Range<u32>,
        span: Option<&Span>,
        new: &NewElements,
    ) -> Range<BlockId> {
        let ids =
            self.prompts.add_blocks(&new.blocks[blocks.start as usize..blocks.end as usize], span);
        let names =
            &new.tool_names[new.tool_names.partition_point(|(index, _)| *index < blocks.start)..];
        for (index, name) in names.iter().take_while(|(index, _)| *index < blocks.end) {
            self.prompts.name_tool(ids.start + (index - blocks.start), name);
        }
        ids
    }
}
