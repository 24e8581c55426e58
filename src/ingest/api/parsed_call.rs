//! A call as one thread has read it, before it joins the rest of the log.

use std::ops::Range;

use crate::model::{
    Answer, Block, BlockId, Follows, Labels, Lifetime, Place, Quotes, RequestConfig, Section, Span,
    Time,
};

/// What a format reader hands over. The collector turns it into a compact [`crate::model::Call`].
#[derive(Clone, Debug, Default)]
pub struct ParsedCall {
    pub time: Option<Time>,
    pub config: RequestConfig,
    pub labels: Labels,
    /// In the order in which the model reads it. `None` if the log does not hold the request.
    pub prompt: Option<Vec<PromptItem>>,
    pub follows: Option<Follows>,
    pub reply: NewReply,
    /// The response's id.
    pub id: Option<String>,
    pub answer: Answer,
}

impl ParsedCall {
    /// Empties the call, but keeps the memory of its strings for the next one.
    pub(super) fn clear(&mut self) {
        let emptied = |text: &mut String| {
            text.clear();
            std::mem::take(text)
        };
        let (model, requested_model) =
            (emptied(&mut self.config.model), emptied(&mut self.config.requested_model));
        self.config = RequestConfig { model, requested_model, ..RequestConfig::default() };
        self.labels.clear();
        (self.time, self.prompt, self.follows, self.id) = (None, None, None, None);
        (self.reply, self.answer) = Default::default();
    }
}

/// A reply that is not in the prompt tree yet.
#[derive(Clone, Debug, Default)]
pub struct NewReply {
    /// A range in [`NewElements::blocks`].
    pub blocks: Range<u32>,
    pub quotes: Quotes,
    /// The server ran a tool or compacted the conversation while it answered.
    pub has_server_work: bool,
}

/// An element and its place in one request.
#[derive(Clone, Copy, Debug)]
pub struct PromptItem {
    pub place: Place,
    pub element: Element,
    /// The server does not read the element's first block. See [`ElementTraits::attribution`].
    pub skips_first_block: bool,
}

/// One item of `tools`, `system` or `messages`. It holds any number of blocks.
#[derive(Clone, Copy, Debug)]
pub struct Element {
    pub blocks: ElementBlocks,
    pub traits: ElementTraits,
}

#[derive(Clone, Copy, Debug)]
pub enum ElementBlocks {
    /// The blocks are already in the prompt tree, because an earlier chunk had the same element.
    Known { first: BlockId, count: u32 },
    /// An index into [`NewElements::elements`].
    New(u32),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ElementTraits {
    /// The section that the element belongs in. `None` if a reader dropped it while rebuilding it.
    pub section: Option<Section>,
    /// The element starts with Bedrock's `cachePoint`, which puts a breakpoint on the last block of
    /// the previous element.
    pub breakpoint_on_previous: Option<Lifetime>,
    /// It has a cache breakpoint on something that cannot carry one.
    pub forbidden_breakpoint: bool,
    /// Its first block is Claude Code's `x-anthropic-billing-header`, which Anthropic ignores.
    pub attribution: bool,
    /// Its first block has the role `system`.
    pub is_system: bool,
}

/// The blocks that one chunk of a log adds to the prompt tree.
#[derive(Default)]
pub struct NewElements {
    pub elements: Vec<NewElement>,
    /// The blocks of those elements, and of all the replies.
    pub blocks: Vec<Block>,
    /// The name of the tool for each block that defines or calls one, by its index in `blocks`.
    pub tool_names: Vec<(u32, Box<str>)>,
}

pub struct NewElement {
    /// A hash of the element's JSON text and its section.
    pub key: u64,
    pub span: Span,
    pub blocks: Range<u32>,
    pub traits: ElementTraits,
}

impl NewElement {
    /// Packs this element into a value for the cache of known elements: 32 bits for `first`, the id
    /// of its first block, 24 for the number of blocks, and 8 for the traits. Returns `None` if
    /// there are too many blocks.
    pub fn cache_entry(&self, first: BlockId) -> Option<u64> {
        let traits = self.traits;
        let bits = traits.section.map_or(3, |section| section as u64)
            | traits.breakpoint_on_previous.map_or(3, |lifetime| lifetime as u64) << 2
            | u64::from(traits.forbidden_breakpoint) << 4
            | u64::from(traits.attribution) << 5
            | u64::from(traits.is_system) << 6;
        let count = self.blocks.len() as u64;
        (count < 1 << 24).then_some(u64::from(first) << 32 | count << 8 | bits)
    }
}

impl Element {
    /// The reverse of [`NewElement::cache_entry`].
    pub fn from_cache_entry(entry: u64) -> Self {
        let bits = entry as usize;
        Self {
            blocks: ElementBlocks::Known {
                first: (entry >> 32) as BlockId,
                count: entry as u32 >> 8,
            },
            traits: ElementTraits {
                section: Section::ALL.get(bits & 3).copied(),
                breakpoint_on_previous: [Lifetime::Short, Lifetime::Long]
                    .get(bits >> 2 & 3)
                    .copied(),
                forbidden_breakpoint: bits & 1 << 4 != 0,
                attribution: bits & 1 << 5 != 0,
                is_system: bits & 1 << 6 != 0,
            },
        }
    }
}
