//! Turns the elements of prompts and replies into blocks, decoding each distinct element only once.
//! An element is one item of `tools`, `system` or `messages`.

use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::block;
use super::parsed_call::{Element, ElementTraits, NewElement, NewElements, NewReply};
use super::raw_block::RawBlock;
use super::registry::{split, split_reply};
use crate::ingest::json::{Arena, Json};
use crate::ingest::shared_cache::SharedCache;
use crate::ingest::source::TextStore;
use crate::model::{Kind, Quotes, Section, Span, mix};

/// Converts an element from a tracing tool's own shape to an API's shape, and returns it with the
/// section that it belongs in. `None` drops the element.
pub type Rebuild = for<'j> fn(Section, Json<'j>, Arena<'j>) -> Option<(Section, Json<'j>)>;

/// About how many new elements a chunk of mixed traffic has.
const USUAL_NEW_ELEMENTS: usize = 200;

/// Reads the elements of one chunk.
pub struct ElementReader<'r> {
    store: &'r TextStore,
    /// The elements that earlier chunks have put into the prompt tree, by their key.
    known: Option<&'r SharedCache>,
    /// The chunk's file and its offset in it, if its bytes can be read from there again.
    origin: Option<(u32, u64)>,
    new: NewElements,
    new_by_key: FxHashMap<u64, Element>,
    /// The short replies of this chunk, by their fingerprint.
    common_replies: FxHashMap<u64, NewReply>,
}

impl<'r> ElementReader<'r> {
    pub fn new(
        store: &'r TextStore,
        known: Option<&'r SharedCache>,
        origin: Option<(u32, u64)>,
    ) -> Self {
        let (new, common_replies) = Default::default();
        let new_by_key = FxHashMap::with_capacity_and_hasher(USUAL_NEW_ELEMENTS, FxBuildHasher);
        Self { store, known, origin, new, new_by_key, common_replies }
    }

    /// Hands over the elements that were new, for the collector to add to the prompt tree.
    pub fn finish(self) -> NewElements {
        self.new
    }

    pub fn read(&mut self, section: Section, element: Json) -> Element {
        // The low bits do not choose the bucket, so this is in the one that the parser prefetched.
        let key = element.fingerprint() ^ section as u64;
        self.find(key).unwrap_or_else(|| self.add(key, Some((section, element))))
    }

    /// Like [`Self::read`], for an element that has to be rebuilt first.
    pub fn read_rebuilt(
        &mut self,
        section: Section,
        logged: Json,
        rebuild: Rebuild,
        arena: Arena,
    ) -> Element {
        let key = mix(!(section as u64), logged.fingerprint());
        self.find(key).unwrap_or_else(|| self.add(key, rebuild(section, logged, arena)))
    }

    #[inline]
    fn find(&self, key: u64) -> Option<Element> {
        self.known?.get(key).map(Element).or_else(|| self.new_by_key.get(&key).copied())
    }

    fn add(&mut self, key: u64, element: Option<(Section, Json)>) -> Element {
        let (span, blocks, traits) = match element {
            Some((section, element)) => {
                let split = split(section, element);
                (self.keep(element), self.add_blocks(&split.blocks), split.traits)
            }
            None => (Span::default(), 0..0, ElementTraits::default()),
        };
        let added = Element::new(self.new.elements.len() as u32, traits);
        self.new.elements.push(NewElement { key, span, blocks, traits });
        self.new_by_key.insert(key, added);
        added
    }

    /// Makes sure that the element's JSON can be read again later.
    fn keep(&self, element: Json) -> Span {
        match (element.place_in_chunk(), self.origin) {
            (Some((raw, offset)), Some((file, chunk_offset))) => Span {
                file,
                offset: chunk_offset + u64::from(offset),
                len: raw.len() as u32,
                check: element.fingerprint() as u32,
            },
            (Some((raw, _)), None) => self.store.copy(raw),
            (None, _) => self.store.copy(&element.to_string()),
        }
    }

    fn add_blocks(&mut self, raw_blocks: &[RawBlock]) -> Range<u32> {
        let start = self.new.blocks.len() as u32;
        for (number, raw) in (1..).zip(raw_blocks) {
            if matches!(raw.kind, Kind::Tool | Kind::ToolCall) {
                /// No provider accepts a tool name longer than this.
                const LONGEST_NAME: usize = 128;
                let name = &raw.name()[..raw.name().floor_char_boundary(LONGEST_NAME)];
                self.new.tool_names.push((self.new.blocks.len() as u32, name.into()));
            }
            self.new.blocks.push(block::reduce(raw, number == raw_blocks.len()));
        }
        start..self.new.blocks.len() as u32
    }

    /// Reads a reply, which is one message or a list of items.
    pub fn read_reply(&mut self, reply: Json, has_referable_items: bool) -> NewReply {
        // A classifier gives the same few short answers again and again.
        let is_short = matches!(reply["content"], Json::Text(_));
        let key = is_short.then(|| mix(reply.fingerprint(), has_referable_items.into()));
        if let Some(known) = key.and_then(|key| self.common_replies.get(&key)) {
            return known.clone();
        }
        let read = self.add_reply(reply, has_referable_items);
        self.common_replies.extend(key.map(|key| (key, read.clone())));
        read
    }

    fn add_reply(&mut self, reply: Json, has_referable_items: bool) -> NewReply {
        let start = self.new.blocks.len() as u32;
        let mut read = NewReply::default();
        let items = if reply.is_list() { reply.as_slice() } else { std::slice::from_ref(&reply) };
        for &item in items.iter().filter(|item| item.exists()) {
            let blocks = split_reply(item).blocks;
            if has_referable_items
                && blocks.iter().any(|block| block.kind != Kind::Compaction)
                && let Some(id) = item["id"].text()
            {
                self.new.blocks.push(block::reference(id));
            }
            self.add_blocks(&blocks);
            let by_server =
                |block: &RawBlock| matches!(block.kind, Kind::ServerTool | Kind::Compaction);
            read.has_server_work |= blocks.iter().any(by_server);
            // Only a reply that ends in text can be a summary that a later prompt quotes.
            read.quotes = match blocks.last() {
                Some(last) if last.kind == Kind::Text => Quotes::of(last.text()),
                _ => Quotes::default(),
            };
        }
        NewReply { blocks: start..self.new.blocks.len() as u32, ..read }
    }
}
