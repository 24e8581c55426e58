//! Prompts as the model sees them: blocks in the provider's order.
//!
//! Every prompt of a run lives in one prefix tree, so a call that extends another adds only its
//! new blocks. Each section has a chain of its own, so that prompts with different tools or system
//! prompts still share their history.

use std::num::NonZeroU32;
use std::ops::{Index, Range};

use rustc_hash::FxHashMap;

use super::by_block::ByBlock;
use super::spans::Spans;
use super::{
    Block, BlockId, Field, Flags, Kind, Lifetime, Place, Quotes, Role, Section, Span, Weight, mix,
    prefetch,
};

/// Equal for tools with the same name. The numbers depend on the order of reading, so do not sort by them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ToolId(u32);

/// A tool call in a transcript. A transcript has no prompts, so its tool calls are not blocks.
#[derive(Clone, Copy, Debug)]
pub struct ToolUse {
    pub tool: ToolId,
    /// Zero if the transcript has no result.
    pub result_bytes: u32,
}

/// A node of the prompt tree. It represents the list of blocks from the start of its section up to
/// that node. The default is the empty list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId(NonZeroU32);

impl Default for NodeId {
    fn default() -> Self {
        Self::new(0)
    }
}

impl NodeId {
    /// The id is the index plus one, so that an `Option<Prompt>` takes no extra room.
    fn new(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index as u32))
    }

    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }

    pub fn is_empty(self) -> bool {
        self.index() == 0
    }
}

/// What a model answered.
#[derive(Clone, Debug, Default)]
struct Reply {
    blocks: Range<BlockId>,
    quotes: Quotes,
    /// For a call from a transcript, its tool calls, as a range of `PromptTree::tool_uses`.
    tool_uses: Range<u32>,
}

/// A reply in the prompt tree. The default is the reply that has nothing in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ReplyId(u32);

/// A whole prompt, as the last node of each of its sections: tools, system prompt and history.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Prompt([NodeId; 3]);

impl Index<Section> for Prompt {
    type Output = NodeId;

    fn index(&self, section: Section) -> &NodeId {
        &self.0[section as usize]
    }
}

impl Prompt {
    pub fn set(&mut self, section: Section, node: NodeId) {
        self.0[section as usize] = node;
    }
}

/// A block at one position, with running totals over its section up to and including it.
#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub parent: NodeId,
    pub block: BlockId,
    pub place: Place,
    pub breakpoint: Option<Lifetime>,
    /// A hash of all the blocks of the section up to here. Equal keys mean that the model sees the
    /// same prefix.
    pub key: u64,
    /// The number of blocks in the section, up to and including this one.
    pub depth: u32,
    pub weight: Weight,
    pub assistant_weight: Weight,
    pub opaque: bool,
    /// The nearest node before this one that has a cache breakpoint.
    previous_breakpoint: NodeId,
}

#[derive(Debug)]
pub struct PromptTree {
    nodes: Vec<Node>,
    blocks: Vec<Block>,
    spans: Spans,
    replies: Vec<Reply>,
    /// The blocks that define or call a tool.
    tools: ByBlock<ToolId>,
    tool_uses: Vec<ToolUse>,
    tool_names: Vec<Box<str>>,
    tool_ids: FxHashMap<Box<str>, ToolId>,
    index: NodeIndex,
    has_replies_in_history: bool,
}

/// Looks up existing nodes, so that no node is added twice.
#[derive(Debug, Default)]
struct NodeIndex {
    /// For each block, the first node that was created for it. Most blocks have no other node.
    by_block: Vec<NodeId>,
    /// The other nodes, by a hash of their parent, block, place and breakpoint.
    others: FxHashMap<u64, NodeId>,
}

impl Default for PromptTree {
    fn default() -> Self {
        let empty = Node {
            parent: NodeId::default(),
            block: 0,
            place: Place::new(Field(0), None),
            breakpoint: None,
            key: 0,
            depth: 0,
            weight: Weight::ZERO,
            assistant_weight: Weight::ZERO,
            opaque: false,
            previous_breakpoint: NodeId::default(),
        };
        Self {
            nodes: vec![empty],
            blocks: Vec::new(),
            spans: Spans::default(),
            replies: vec![Reply::default()],
            tools: ByBlock::default(),
            tool_uses: Vec::new(),
            tool_names: Vec::new(),
            tool_ids: FxHashMap::default(),
            index: NodeIndex::default(),
            has_replies_in_history: false,
        }
    }
}

impl Index<NodeId> for PromptTree {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }
}

impl PromptTree {
    /// The block at a node. The node must not be the default one, which has no block.
    pub fn block(&self, node: NodeId) -> &Block {
        &self.blocks[self[node].block as usize]
    }

    pub fn blocks(&self, ids: &Range<BlockId>) -> &[Block] {
        &self.blocks[ids.start as usize..ids.end as usize]
    }

    /// The blocks of a reply.
    pub fn reply(&self, id: ReplyId) -> &[Block] {
        self.blocks(&self.reply_ids(id))
    }

    /// The ids of the blocks of a reply.
    pub fn reply_ids(&self, id: ReplyId) -> Range<BlockId> {
        self.replies[id.0 as usize].blocks.clone()
    }

    pub fn quotes(&self, id: ReplyId) -> Quotes {
        self.replies[id.0 as usize].quotes
    }

    /// Where to read the message or tool that holds a node's block, and the block's index within
    /// it.
    pub fn source(&self, node: NodeId) -> Option<(Span, usize)> {
        self.spans.find(self[node].block).filter(|_| self.has_source(node))
    }

    /// Whether the text of a node's block is in a request. If not, only the server holds it.
    pub fn has_source(&self, node: NodeId) -> bool {
        !self.block(node).flags.has(Flags::IN_REPLY)
    }

    /// Walks from `node` back to the start of its section.
    pub fn back_from(&self, node: NodeId) -> impl Iterator<Item = NodeId> + Clone {
        std::iter::successors(Some(node), |&node| Some(self[node].parent))
            .take_while(|node| !node.is_empty())
    }

    /// The nodes of a section after its first `depth` blocks and up to `end`, in the prompt's
    /// order.
    pub fn beyond(&self, depth: u32, end: NodeId) -> Vec<NodeId> {
        let mut nodes = vec![end; self[end].depth.saturating_sub(depth) as usize];
        nodes.iter_mut().rev().zip(self.back_from(end)).for_each(|(place, node)| *place = node);
        nodes
    }

    /// The last node of the longest prefix that `old` and `new` have in common. The node is from
    /// the chain of `new`.
    pub fn common(&self, mut old: NodeId, mut new: NodeId) -> NodeId {
        while self[old].key != self[new].key {
            let deeper = if self[old].depth > self[new].depth { &mut old } else { &mut new };
            *deeper = self[*deeper].parent;
        }
        new
    }

    /// By how much the tool results in the history `new` outweigh those in `old`.
    pub fn added_results(&self, old: NodeId, new: NodeId) -> Weight {
        let common = self[self.common(old, new)].depth;
        let results = |end: NodeId| -> Weight {
            let blocks = self.back_from(end).take((self[end].depth - common) as usize);
            let blocks = blocks.map(|node| self.block(node));
            blocks.filter(|block| block.kind == Kind::ToolResult).map(|block| block.weight).sum()
        };
        results(new) - results(old)
    }

    /// The nodes of a chain that have a cache breakpoint, last first.
    pub fn breakpoints(&self, end: NodeId) -> impl Iterator<Item = NodeId> {
        let last = if self[end].breakpoint.is_some() { end } else { self[end].previous_breakpoint };
        std::iter::successors(Some(last), |&node| Some(self[node].previous_breakpoint))
            .take_while(|node| !node.is_empty())
    }

    /// Whether any block of a prompt has a cache breakpoint.
    pub fn has_breakpoints(&self, prompt: Prompt) -> bool {
        Section::ALL.into_iter().any(|section| self.breakpoints(prompt[section]).next().is_some())
    }

    /// A hash of the tools and the system prompt.
    pub fn preamble_key(&self, prompt: Prompt) -> u64 {
        mix(self[prompt[Section::Tools]].key, self[prompt[Section::System]].key)
    }

    /// The weight of all that comes before `section`.
    pub fn weight_before(&self, prompt: Prompt, section: Section) -> Weight {
        prompt.0[..section as usize].iter().map(|&end| self[end].weight).sum()
    }

    pub fn weight(&self, prompt: Prompt) -> Weight {
        self.weight_before(prompt, Section::History) + self[prompt[Section::History]].weight
    }

    /// If this is false, no prompt has a block by the assistant.
    pub fn has_replies_in_history(&self) -> bool {
        self.has_replies_in_history
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// Prefetches what [`Self::push`] reads first for a block.
    pub fn prefetch_block(&self, block: BlockId) {
        prefetch(&self.blocks[block as usize]);
        self.index.by_block.get(block as usize).into_iter().for_each(prefetch);
    }

    /// Prefetches what it reads next. That needs the result of [`Self::prefetch_block`].
    pub fn prefetch_first_node(&self, block: BlockId) {
        self.index.by_block.get(block as usize).into_iter().for_each(|&node| prefetch(&self[node]));
    }

    /// The id that the next block will get.
    pub fn next_block(&self) -> BlockId {
        self.blocks.len() as BlockId
    }

    /// `span` is where the blocks can be read again. The blocks of a reply have none.
    pub fn add_blocks(&mut self, blocks: &[Block], span: Option<&Span>) -> Range<BlockId> {
        let ids = self.next_block()..self.next_block() + blocks.len() as BlockId;
        let flags = |block: &Block| block.flags.with(Flags::IN_REPLY, span.is_none());
        self.blocks.extend(blocks.iter().map(|block| Block { flags: flags(block), ..*block }));
        if let Some(span) = span.filter(|_| !ids.is_empty()) {
            self.spans.push(ids.start, span);
        }
        ids
    }

    pub fn add_reply(&mut self, blocks: Range<BlockId>, quotes: Quotes) -> ReplyId {
        self.replies.push(Reply { blocks, quotes, tool_uses: 0..0 });
        ReplyId(self.replies.len() as u32 - 1)
    }

    /// Records the name of the tool that a block defines or calls. Blocks must come in rising order.
    pub fn name_tool(&mut self, block: BlockId, name: &str) {
        let tool = self.tool_named(name);
        self.tools.push(block, tool);
    }

    pub fn tool_named(&mut self, name: &str) -> ToolId {
        self.tool_ids.get(name).copied().unwrap_or_else(|| {
            let tool = ToolId(self.tool_names.len() as u32);
            self.tool_names.push(name.into());
            self.tool_ids.insert(name.into(), tool);
            tool
        })
    }

    /// Returns a reply like `reply`, but with these tool calls from a transcript.
    pub fn with_tool_uses(&mut self, reply: ReplyId, uses: &[ToolUse]) -> ReplyId {
        let start = self.tool_uses.len() as u32;
        self.tool_uses.extend_from_slice(uses);
        let tool_uses = start..self.tool_uses.len() as u32;
        self.replies.push(Reply { tool_uses, ..self.replies[reply.0 as usize].clone() });
        ReplyId(self.replies.len() as u32 - 1)
    }

    pub fn tool_uses(&self, reply: ReplyId) -> &[ToolUse] {
        let range = &self.replies[reply.0 as usize].tool_uses;
        &self.tool_uses[range.start as usize..range.end as usize]
    }

    /// The tool that a block defines or calls.
    pub fn tool(&self, block: BlockId) -> Option<ToolId> {
        self.tools.at_or_before(block).filter(|(own, _)| *own == block).map(|&(_, tool)| tool)
    }

    /// The tool that a block calls.
    pub fn tool_called(&self, block: BlockId) -> Option<ToolId> {
        if self.blocks[block as usize].kind == Kind::ToolCall { self.tool(block) } else { None }
    }

    /// The tool of each tool call in a reply.
    pub fn tools_called(&self, reply: ReplyId) -> impl Iterator<Item = ToolId> {
        // A transcript may list a tool call both in `tool_uses` and in the reply's blocks.
        let uses = self.tool_uses(reply);
        let blocks = if uses.is_empty() { self.reply_ids(reply) } else { 0..0 };
        blocks.filter_map(|block| self.tool_called(block)).chain(uses.iter().map(|it| it.tool))
    }

    pub fn tool_name(&self, tool: ToolId) -> &str {
        &self.tool_names[tool.0 as usize]
    }

    /// Puts a cache breakpoint on the last block of a section, if it has one.
    pub fn mark_last(&mut self, prompt: &mut Prompt, section: Section, lifetime: Lifetime) {
        if !prompt[section].is_empty() {
            let last = self[prompt[section]];
            prompt.set(section, self.child(last.parent, last.block, last.place, Some(lifetime)));
        }
    }

    /// Appends a block. `whole` is true if the prompt includes the start of its conversation. In
    /// that case, system messages at the start of the history count as the system prompt.
    pub fn push(
        &mut self,
        prompt: &mut Prompt,
        id: BlockId,
        place: Place,
        breakpoint: Option<Lifetime>,
        whole: bool,
    ) {
        let block = &self.blocks[id as usize];
        let opens = whole && block.role == Role::System && prompt[Section::History].is_empty();
        let section = match place.field().section() {
            Section::History if opens && block.kind == Kind::Tool => Section::Tools,
            Section::History if opens => Section::System,
            section => section,
        };
        // Anthropic ignores everything before a compaction block with a summary, so the history
        // restarts there. OpenAI's encrypted block does not restart it, because the messages before
        // that block may have been kept.
        let restarts = block.is_summary() && !block.is_opaque();
        let parent = if restarts { NodeId::default() } else { prompt[section] };
        prompt.set(section, self.child(parent, id, place, breakpoint));
    }

    /// Frees the indexes that are needed only while blocks are being added.
    pub fn finish_reading(&mut self) {
        self.index = NodeIndex::default();
        self.nodes.shrink_to_fit();
        self.blocks.shrink_to_fit();
    }

    fn child(
        &mut self,
        parent: NodeId,
        id: BlockId,
        place: Place,
        breakpoint: Option<Lifetime>,
    ) -> NodeId {
        let next = NodeId::new(self.nodes.len());
        if id as usize >= self.index.by_block.len() {
            self.index.by_block.resize(self.blocks.len(), NodeId::default());
        }
        let first_id = &mut self.index.by_block[id as usize];
        let first = &self.nodes[first_id.index()];
        if first_id.is_empty() {
            *first_id = next;
        } else if (first.parent, first.place, first.breakpoint) == (parent, place, breakpoint) {
            return *first_id;
        } else {
            let spelling =
                u64::from(place.0) << 8 | breakpoint.map_or(0, |lifetime| lifetime as u64 + 1);
            let key = mix(mix(0, (parent.index() as u64) << 32 | u64::from(id)), spelling);
            let known = *self.index.others.entry(key).or_insert(next);
            if known != next {
                return known;
            }
        }
        let (above, block) = (self[parent], &self.blocks[id as usize]);
        self.has_replies_in_history |= block.by_assistant();
        let plus = |total: Weight, counts: bool| if counts { total + block.weight } else { total };
        self.nodes.push(Node {
            parent,
            block: id,
            place,
            breakpoint,
            key: mix(above.key, block.hash),
            depth: above.depth + 1,
            weight: plus(above.weight, true),
            assistant_weight: plus(above.assistant_weight, block.by_assistant()),
            opaque: above.opaque || block.is_opaque(),
            previous_breakpoint: if above.breakpoint.is_some() {
                parent
            } else {
                above.previous_breakpoint
            },
        });
        next
    }
}
