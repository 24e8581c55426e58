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
///
/// It is one word, which the memo can store: 32 bits for the first block or the index, 24 for the
/// number of blocks, one to tell a new element from a known one, and 7 for the traits.
#[derive(Clone, Copy, Debug)]
pub struct Element(pub u64);

impl Element {
    const IS_NEW: u64 = 1 << 7;

    /// The element at this index in [`NewElements::elements`].
    pub fn new(index: u32, traits: ElementTraits) -> Self {
        Self(u64::from(index) << 32 | Self::IS_NEW | traits.bits())
    }

    /// An element whose blocks are in the prompt tree. Returns `None` if they are too many to pack.
    pub fn known(blocks: &Range<BlockId>, traits: ElementTraits) -> Option<Self> {
        let (first, count) = (u64::from(blocks.start), blocks.len() as u64);
        (count < 1 << 24).then_some(Self(first << 32 | count << 8 | traits.bits()))
    }

    pub fn blocks(self) -> ElementBlocks {
        let high = (self.0 >> 32) as u32;
        match self.0 & Self::IS_NEW {
            0 => ElementBlocks::Known { first: high, count: self.0 as u32 >> 8 },
            _ => ElementBlocks::New(high),
        }
    }

    #[inline]
    pub fn traits(self) -> ElementTraits {
        let bits = self.0 as usize;
        ElementTraits {
            section: Section::ALL.get(bits & 3).copied(),
            breakpoint_on_previous: [Lifetime::Short, Lifetime::Long].get(bits >> 2 & 3).copied(),
            forbidden_breakpoint: bits & 1 << 4 != 0,
            attribution: bits & 1 << 5 != 0,
            is_system: bits & 1 << 6 != 0,
        }
    }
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

impl ElementTraits {
    /// The reverse of [`Element::traits`].
    fn bits(self) -> u64 {
        self.section.map_or(3, |section| section as u64)
            | self.breakpoint_on_previous.map_or(3, |lifetime| lifetime as u64) << 2
            | u64::from(self.forbidden_breakpoint) << 4
            | u64::from(self.attribution) << 5
            | u64::from(self.is_system) << 6
    }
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
