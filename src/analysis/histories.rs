//! Measures each block of a conversation's history in tokens.
//!
//! Weights only estimate a block's size, and they are far off for images and documents. Usage is
//! more exact: the blocks that a call adds have as many tokens as its prompt grew by. So each block
//! is measured on the call that first sends it, and keeps that size on all later calls.

use rustc_hash::FxHashMap;

use super::replay::Batch;
use super::result::Analysis;
use crate::model::{CallId, NodeId, Section, ToolId, Weight, narrow, nearest, prefetch};

/// The histories of a batch of conversations. A call shares the blocks that its parent had.
pub struct Histories {
    /// The blocks of all histories. A block's `previous` always has a lower index than the block
    /// itself.
    pub blocks: Vec<SizedBlock>,
    /// One for each call of the batch.
    pub calls: Vec<SizedHistory>,
}

#[derive(Clone, Copy)]
pub struct SizedBlock {
    /// The index of the block before this one in the history.
    pub previous: Option<u32>,
    pub content: BlockContent,
    pub tokens: u32,
    /// The tokens of the history up to the end of this block.
    pub end: u32,
    /// An earlier call had this block at another position.
    pub is_moved: bool,
}

/// What is known about a block.
#[derive(Clone, Copy)]
pub enum BlockContent {
    Logged(NodeId),
    /// In a log without requests: the previous call's reply.
    Reply,
    /// In a transcript: what this tool returned.
    ToolResult(ToolId),
    /// In a log without requests: anything else that a call added, or a summary.
    Unknown,
}

/// One call's history.
#[derive(Clone, Copy, Default)]
pub struct SizedHistory {
    /// The index of its last block.
    pub last: Option<u32>,
    /// The index of the first block that this call adds to its parent's history.
    first_added: u32,
    /// The tokens of the parent's history that this call no longer sends, less the tokens of any
    /// text that replaces them.
    pub dropped: u32,
}

impl Histories {
    pub fn of(analysis: &Analysis, batch: &Batch) -> Self {
        let mut all = Self {
            blocks: Vec::with_capacity(2 * batch.slots.len()),
            calls: Vec::with_capacity(batch.slots.len()),
        };
        prefetch_histories(analysis, batch);
        let mut added = Vec::new();
        for (index, slot) in batch.slots.iter().enumerate() {
            let parent = slot.parent(index).map(|at| (batch.slots[at].call, all.calls[at].last));
            let history = match analysis.log.call(slot.call).prompt {
                Some(prompt) => all.add_logged(
                    analysis,
                    slot.call,
                    prompt[Section::History],
                    parent,
                    &mut added,
                ),
                None => all.add_unlogged(analysis, slot.call, parent),
            };
            all.calls.push(history);
        }
        all
    }

    /// The indices of a history's blocks, last first.
    pub fn back_from(&self, last: Option<u32>) -> impl Iterator<Item = usize> {
        let indices = std::iter::successors(last, |&index| self.blocks[index as usize].previous);
        indices.map(|index| index as usize)
    }

    /// The blocks of a history that follow those that it shares with its parent's.
    pub fn added_by(&self, history: &SizedHistory) -> &[SizedBlock] {
        let end = history.last.map_or(0, |last| last as usize + 1);
        self.blocks.get(history.first_added as usize..end).unwrap_or_default()
    }

    /// The tokens in the history that ends with this block.
    pub fn size(&self, last: Option<u32>) -> u32 {
        last.map_or(0, |index| self.blocks[index as usize].end)
    }

    fn push(&mut self, previous: Option<u32>, content: BlockContent, tokens: u32) -> Option<u32> {
        let end = self.size(previous).saturating_add(tokens);
        self.blocks.push(SizedBlock { previous, content, tokens, end, is_moved: false });
        Some(self.blocks.len() as u32 - 1)
    }

    /// `parent` is the parent call and the last block of its history. `added` is only a buffer.
    fn add_logged(
        &mut self,
        analysis: &Analysis,
        call: CallId,
        end: NodeId,
        parent: Option<(CallId, Option<u32>)>,
        added: &mut Vec<NodeId>,
    ) -> SizedHistory {
        let (log, cost) = (&analysis.log, &analysis.costs[call]);
        let prompts = &log.prompts;
        let parent = parent.and_then(|(id, last)| Some((log.call(id).prompt?, last)));
        let (old_end, mut last) =
            parent.map(|(prompt, last)| (prompt[Section::History], last)).unwrap_or_default();
        let common = prompts.common(old_end, end);

        // The parent's blocks after the common prefix are gone, unless they come back further on.
        let (mut gone, mut gone_tokens) = (FxHashMap::default(), 0u32);
        let diverged = prompts[old_end].depth - prompts[common].depth;
        for node in prompts.back_from(old_end).take(diverged as usize) {
            let Some(block) = last.map(|index| self.blocks[index as usize]) else { break };
            gone.insert(prompts.block(node).hash, block.tokens);
            gone_tokens = gone_tokens.saturating_add(block.tokens);
            last = block.previous;
        }
        added.clear();
        added.extend(
            prompts.back_from(end).take((prompts[end].depth - prompts[common].depth) as usize),
        );
        added.reverse();
        let known = |node| {
            if gone.is_empty() { None } else { gone.get(&prompts.block(node).hash).copied() }
        };
        let mut unknown = UnknownBlocks::default();
        let mut room = cost.prompt().saturating_sub(cost.preamble).saturating_sub(self.size(last));
        for &node in &*added {
            match (known(node), prompts.block(node)) {
                (Some(tokens), _) => room = room.saturating_sub(tokens),
                (None, block) if block.is_opaque() => unknown.opaque += block.weight,
                (None, block) => unknown.text += block.weight,
            }
        }
        let (text_scale, opaque_scale) = unknown.scales(room, cost.model.spec.tokenizer.factor());

        let first_added = self.blocks.len() as u32;
        let old_turns = analysis.links[call].relation.reusable;
        for &node in &*added {
            let block = prompts.block(node);
            let scale = if block.is_opaque() { opaque_scale } else { text_scale };
            let tokens = known(node).unwrap_or(
                nearest(f64::from(block.weight.0) * scale).clamp(0, u32::MAX.into()) as u32,
            );
            if known(node).is_some() || prompts[node].weight <= old_turns {
                gone_tokens = gone_tokens.saturating_sub(tokens);
            }
            last = self.push(last, BlockContent::Logged(node), tokens);
            self.blocks.last_mut().into_iter().for_each(|it| it.is_moved = known(node).is_some());
        }
        SizedHistory { last, first_added, dropped: gone_tokens }
    }

    /// Adds the history of a call whose request is not logged. The growth of the prompt is split
    /// into the parent's reply, the results of that reply's tool calls, and an unknown rest.
    fn add_unlogged(
        &mut self,
        analysis: &Analysis,
        call: CallId,
        parent: Option<(CallId, Option<u32>)>,
    ) -> SizedHistory {
        let (log, costs) = (&analysis.log, &analysis.costs);
        let (cost, mut last, mut reply, mut tools) = (&costs[call], None, 0, &[][..]);
        let size = cost.prompt().saturating_sub(cost.preamble);
        if let Some((parent, parents_last)) = parent
            && !cost.compacted
        {
            (last, reply) = (parents_last, costs[parent].tokens.output);
            tools = log.prompts.tool_uses(log.call(parent).answer.reply);
        }
        let growth = size.saturating_sub(self.size(last));
        let bytes: u64 = tools.iter().map(|it| u64::from(it.result_bytes)).sum();
        let in_results = result_tokens(bytes, growth, reply);
        let reply = reply.min(growth - in_results);

        // Each result takes its share of the remaining tokens, so that rounding loses no token.
        let (mut bytes_left, mut tokens_left) = (bytes, u64::from(in_results));
        let results = tools.iter().map(|it| {
            let tokens = tokens_left * u64::from(it.result_bytes) / bytes_left.max(1);
            bytes_left -= u64::from(it.result_bytes);
            tokens_left -= tokens;
            (BlockContent::ToolResult(it.tool), narrow(tokens))
        });
        let rest = (BlockContent::Unknown, growth - reply - in_results);
        let parts = [(BlockContent::Reply, reply)].into_iter().chain(results).chain([rest]);
        let first_added = self.blocks.len() as u32;
        for (content, tokens) in parts.filter(|&(_, tokens)| tokens > 0) {
            last = self.push(last, content, tokens);
        }
        SizedHistory { last, first_added, dropped: 0 }
    }
}

/// Prefetches the calls of a batch and the newest blocks of their histories, which are scattered
/// over the log. Each round needs the addresses that the one before it has fetched.
fn prefetch_histories(analysis: &Analysis, batch: &Batch) {
    /// A call usually adds a reply and a message or two.
    const NEWEST_BLOCKS: usize = 3;
    let (log, ids) = (&analysis.log, batch.slots.iter().map(|slot| slot.call));
    for id in ids.clone() {
        prefetch(log.call(id));
        prefetch(&analysis.costs[id]);
        prefetch(&analysis.links[id]);
        prefetch(&analysis.scales[id]);
    }
    let end = |id| log.call(id).prompt.unwrap_or_default()[Section::History];
    let mut nodes: Vec<_> = ids.map(end).inspect(|&end| prefetch(&log.prompts[end])).collect();
    for _ in 0..NEWEST_BLOCKS {
        nodes.retain(|node| !node.is_empty());
        for node in &mut nodes {
            prefetch(log.prompts.block(*node));
            *node = log.prompts[*node].parent;
            prefetch(&log.prompts[*node]);
        }
    }
}

/// The tokens in `bytes` of tool results, given the `growth` of the prompt and the `reply` before it.
///
/// The estimate is `growth - reply`, limited to between 2 and 5 bytes per token. The limits are
/// needed because the prompt may also have gained a user's message, or may lack the reply's
/// reasoning.
fn result_tokens(bytes: u64, growth: u32, reply: u32) -> u32 {
    growth.saturating_sub(reply).clamp(narrow(bytes / 5), narrow(bytes / 2)).min(growth)
}

/// The weights of the blocks that a call sends for the first time.
#[derive(Default)]
struct UnknownBlocks {
    text: Weight,
    /// Images, documents and other blocks whose weight says little about their size.
    opaque: Weight,
}

impl UnknownBlocks {
    /// The tokens per unit of weight for text and for opaque blocks, such that together they have
    /// `room` tokens. If there are both kinds, text gets the tokenizer's `usual` scale, and the
    /// opaque blocks get the remaining tokens.
    fn scales(&self, room: u32, usual: f64) -> (f64, f64) {
        let [text, opaque, room] = [self.text.0, self.opaque.0, room].map(f64::from);
        if opaque == 0.0 || text * usual >= room {
            let scale = room / (text + opaque).max(1.0);
            return (scale, scale);
        }
        (usual, (room - text * usual) / opaque)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_take_the_growth_that_their_text_can_explain() {
        let table = [
            ("a reply and its result", 3000, 1100, 100, 1000),
            ("a pasted document too", 3000, 50_000, 100, 1500),
            ("reasoning that is not sent again", 3000, 1100, 8000, 600),
            ("a result that the agent cut short", 90_000, 1100, 100, 1100),
            ("no tool", 0, 1100, 100, 0),
        ];
        for (name, bytes, growth, reply, tokens) in table {
            assert_eq!(result_tokens(bytes, growth, reply), tokens, "{name}");
        }
    }

    #[test]
    fn opaque_blocks_take_up_what_text_does_not_explain() {
        let table = [
            ("text alone", 100, 0, 150, (1.5, 1.5)),
            ("a PDF of 30,000 tokens", 100, 1000, 30_100, (1.0, 30.0)),
            ("less room than the text needs", 1000, 1000, 500, (0.25, 0.25)),
            ("nothing new", 0, 0, 0, (0.0, 0.0)),
        ];
        for (name, text, opaque, room, scales) in table {
            let blocks = UnknownBlocks { text: Weight(text), opaque: Weight(opaque) };
            assert_eq!(blocks.scales(room, 1.0), scales, "{name}");
        }
    }
}
