//! Charges each block for every call that sent it.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::bill::{Attribution, BillPart, RESULT_LIMIT, Spend};
use crate::analysis::Analysis;
use crate::analysis::histories::{BlockContent, Histories, SizedBlock};
use crate::analysis::replay::{Batch, CallOrder, Workload};
use crate::model::{
    AppId, CallCost, CallId, Kind, NodeId, Section, Tokens, ToolId, Usd, Weight, nearest, prefetch,
};

impl Attribution {
    /// The bill of each application, in the order of their ids.
    pub fn by_app(analysis: &Analysis, order: &CallOrder) -> Vec<Self> {
        let apps = (0..analysis.apps.all().len() as u32).into_par_iter().map(AppId);
        apps.map(|app| Self::of(analysis, &order.of_app(&analysis.costs, app))).collect()
    }

    pub fn of(analysis: &Analysis, workload: &Workload) -> Self {
        let batches = workload.batches.par_iter().map(|batch| Self::of_batch(analysis, batch));
        batches.reduce(Self::default, |mut sum, batch| {
            sum += &batch;
            sum
        })
    }

    fn of_batch(analysis: &Analysis, batch: &Batch) -> Self {
        let histories = Histories::of(analysis, batch);
        let mut ledger = BatchLedger {
            analysis,
            blocks: vec![BlockCharge::default(); histories.blocks.len()],
            histories: &histories,
            toolsets: FxHashMap::default(),
            called_in_replies: FxHashSet::default(),
            result: Self::default(),
            bill: Usd::ZERO,
        };
        let replies = batch.slots.iter().map(|slot| analysis.log.call(slot.call).answer.reply);
        replies.flat_map(|reply| analysis.log.prompts.reply(reply)).for_each(prefetch);
        batch.slots.iter().for_each(|slot| ledger.count_tool_calls_in_reply(slot.call));
        for (index, (slot, history)) in batch.slots.iter().zip(&histories.calls).enumerate() {
            let parent = slot.parent(index).map(|at| batch.slots[at].call);
            ledger.charge_call(slot.call, history.last);
            ledger.count_tool_calls_in_history(parent, histories.added_by(history));
        }
        ledger.settle_toolsets();
        ledger.settle_blocks();
        let (mut result, bill) = (ledger.result, ledger.bill);

        // Rounding leaves a few pico-dollars, which go to the largest part.
        let rest = bill - result.usd();
        result
            .parts
            .iter_mut()
            .max_by_key(|spend| spend.usd)
            .into_iter()
            .for_each(|it| it.usd += rest);
        result
    }
}

/// The price of each position in one call's prompt, in pico-dollars per token.
struct PriceSteps {
    /// Pairs of an end position in tokens and the rate up to that position. Reads come first, then
    /// writes, then plain input.
    steps: [(f64, f64); 4],
    output: f64,
}

impl PriceSteps {
    /// `factor` scales the catalog's rates to what the biller really charged.
    fn new(cost: &CallCost, factor: f64) -> Self {
        let tariff = cost.model.tariff.as_ref();
        let rates = tariff.map(|it| *it.rates(cost.tokens.prompt())).unwrap_or_default();
        let Tokens { read, write_long, write_short, uncached, .. } = cost.tokens;
        let mut end = 0.0;
        let steps = [
            (read, rates.read),
            (write_long, rates.write_long),
            (write_short, rates.write_short),
            (uncached, rates.input),
        ];
        let steps = steps.map(|(tokens, rate)| {
            end += f64::from(tokens);
            (end, rate as f64 * factor)
        });
        Self { steps, output: rates.output as f64 * factor }
    }

    /// The price of the first `tokens` of the prompt.
    fn up_to(&self, tokens: u32) -> f64 {
        let (tokens, mut start, mut price) = (f64::from(tokens), 0.0, 0.0);
        for (end, rate) in self.steps {
            if tokens > start {
                price += (if end < tokens { end } else { tokens } - start) * rate;
            }
            start = end;
        }
        price
    }
}

/// What the calls of a batch paid for one block of history.
#[derive(Clone, Copy, Default)]
struct BlockCharge {
    /// A price per token that applies to this block and to every block before it. A call charges
    /// only a few blocks, and `settle_blocks` later adds each charge to the earlier blocks. That
    /// keeps the work linear in the length of a conversation.
    rate: f64,
    /// How often this block and those before it were sent. In `scaled_sends`, each send is
    /// multiplied by the history's billed size divided by its estimated size.
    sends: u64,
    scaled_sends: f64,
    /// A correction for this block alone, for calls on which the rate changed in the middle of the
    /// block.
    own: f64,
}

struct BatchLedger<'a> {
    analysis: &'a Analysis,
    histories: &'a Histories,
    /// One for each block of `histories`.
    blocks: Vec<BlockCharge>,
    /// The spend on each distinct list of tools.
    toolsets: FxHashMap<u64, (NodeId, Spend)>,
    /// Each call, with each tool that its reply calls.
    called_in_replies: FxHashSet<(CallId, ToolId)>,
    result: Attribution,
    /// The exact cost of the calls so far.
    bill: Usd,
}

impl BatchLedger<'_> {
    fn charge_call(&mut self, id: CallId, last_block: Option<u32>) {
        let (log, cost) = (&self.analysis.log, &self.analysis.costs[id]);
        let (call, listed) = (log.call(id), cost.model.price_or_zero(&cost.tokens.wide()));
        let extras = cost.extras.as_deref().copied().unwrap_or_default();
        let has_own_charge = call.extra_usage().is_some_and(|extra| extra.charge.is_some());
        let (factor, fees) = if has_own_charge && listed > Usd::ZERO {
            ((listed + extras.usd).dollars() / listed.dollars(), Usd::ZERO)
        } else {
            (1.0, extras.usd)
        };
        self.bill += if cost.extras.is_some() { cost.usd().unwrap_or_default() } else { listed };
        let prices = PriceSteps::new(cost, factor);
        let output = u64::from(cost.tokens.output);
        self.result.output += spend(output, 0, output as f64 * prices.output);
        self.result
            .add(BillPart::Extras, Spend { tokens: extras.tokens.prompt(), weight: 0, usd: fees });
        self.result.uncached_usd += picos(f64::from(cost.prompt()) * prices.steps[3].1);

        // With no history to charge, the whole prompt counts as the preamble.
        let size = self.histories.size(last_block);
        let preamble = if size == 0 { cost.prompt() } else { cost.preamble.min(cost.prompt()) };
        self.charge_preamble(id, preamble, &prices);
        if let Some(last) = last_block.filter(|_| size > 0 && preamble < cost.prompt()) {
            self.charge_history(last, preamble, cost.prompt(), &prices);
        }
    }

    fn count_tool_calls_in_reply(&mut self, id: CallId) {
        let (log, prompts) = (&self.analysis.log, &self.analysis.log.prompts);
        for tool in prompts.tools_called(log.call(id).answer.reply) {
            self.called_in_replies.insert((id, tool));
            self.result.tool(tool, prompts.tool_name(tool)).calls += 1;
        }
    }

    /// Counts the tool calls that a call has `added` to its history, and that the log has no reply
    /// for.
    fn count_tool_calls_in_history(&mut self, parent: Option<CallId>, added: &[SizedBlock]) {
        let prompts = &self.analysis.log.prompts;
        for block in added.iter().filter(|block| !block.is_moved) {
            if let BlockContent::Logged(node) = block.content
                && let Some(tool) = prompts.tool_called(prompts[node].block)
                && !parent.is_some_and(|parent| self.called_in_replies.contains(&(parent, tool)))
            {
                self.result.tool(tool, prompts.tool_name(tool)).calls += 1;
            }
        }
    }

    fn charge_preamble(&mut self, id: CallId, tokens: u32, prices: &PriceSteps) {
        let log = &self.analysis.log;
        let Some(prompt) = log.call(id).prompt else {
            return self
                .result
                .add(BillPart::FirstPrompt, spend(tokens.into(), 0, prices.up_to(tokens)));
        };
        let [tools, system] =
            [Section::Tools, Section::System].map(|it| log.prompts[prompt[it]].weight);
        let scale = self.analysis.scales[id];
        let share = match tools {
            Weight::ZERO => 0.0,
            _ => f64::from(scale.at(tools)) / f64::from(scale.at(tools + system).max(1)),
        };
        let tool_tokens = nearest(f64::from(tokens) * share) as u32;
        let for_tools = prices.up_to(tool_tokens);
        if !prompt[Section::Tools].is_empty() {
            let end = prompt[Section::Tools];
            let (_, toolset) =
                self.toolsets.entry(log.prompts[end].key).or_insert((end, Spend::default()));
            *toolset += spend(tool_tokens.into(), tools.0.into(), for_tools);
        }
        let for_system = prices.up_to(tokens) - for_tools;
        self.result.add(
            BillPart::System,
            spend((tokens - tool_tokens).into(), system.0.into(), for_system),
        );
    }

    /// Charges the history that ends with block `last`. That history occupies the tokens from
    /// `start` to `end` of the prompt.
    fn charge_history(&mut self, last: u32, start: u32, end: u32, prices: &PriceSteps) {
        let histories = self.histories;
        let size = f64::from(histories.size(Some(last)));
        let scale = f64::from(end - start) / size;
        let charge = &mut self.blocks[last as usize];
        (charge.sends, charge.scaled_sends) = (charge.sends + 1, charge.scaled_sends + scale);

        // Go through the price steps from last to first. At the block where each step ends, record
        // the difference from the next step's rate, which then applies to all earlier blocks too.
        let (mut later_rate, mut blocks) = (0.0, histories.back_from(Some(last)).peekable());
        for &(position, rate) in prices.steps.iter().rev() {
            let (position, change) =
                ((position - f64::from(start)) / scale, (rate - later_rate) * scale);
            if position <= 0.0 {
                break;
            }
            later_rate = rate;
            let starts_later = |&index: &usize| {
                let block = &histories.blocks[index];
                f64::from(block.end - block.tokens.min(block.end)) >= position
            };
            while blocks.next_if(starts_later).is_some() {}
            let Some(&index) = blocks.peek() else { break };
            let past_position = (f64::from(histories.blocks[index].end) - position).max(0.0);
            self.blocks[index].rate += change;
            self.blocks[index].own -= change * past_position;
        }
    }

    /// Splits the spend on each list of tools among its tools, by weight.
    fn settle_toolsets(&mut self) {
        let log = &self.analysis.log;
        for &(end, toolset) in self.toolsets.values() {
            self.result.add(BillPart::Tools, toolset);
            let whole = f64::from(log.prompts[end].weight.0.max(1));
            for node in log.prompts.back_from(end) {
                let block = log.prompts.block(node);
                let share = f64::from(block.weight.0) / whole;
                let part = |amount: u64| (amount as f64 * share).round() as u64;
                let Some((_, tool)) = self.result.tool_of(&log.prompts, log.prompts[node].block)
                else {
                    continue;
                };
                tool.definition +=
                    spend(part(toolset.tokens), part(toolset.weight), toolset.usd.0 as f64 * share);
                tool.is_built_in |= block.is_opaque();
            }
        }
    }

    fn settle_blocks(&mut self) {
        let (log, sized) = (&self.analysis.log, &self.histories.blocks);
        for (index, block) in sized.iter().enumerate().rev() {
            let BlockCharge { rate, sends, scaled_sends, .. } = self.blocks[index];
            if let Some(previous) = block.previous.map(|at| &mut self.blocks[at as usize]) {
                previous.rate += rate;
                previous.sends += sends;
                previous.scaled_sends += scaled_sends;
            }
        }
        // Maps the id of a tool call, which its result repeats, to the tool.
        let mut tool_of_call = FxHashMap::default();
        for (block, charge) in sized.iter().zip(&self.blocks) {
            let tokens = f64::from(block.tokens);
            let mut spent = spend(
                nearest(tokens * charge.scaled_sends) as u64,
                0,
                tokens * charge.rate + charge.own,
            );
            let (part, tool) = match block.content {
                BlockContent::Reply => (BillPart::Assistant, None),
                BlockContent::ToolResult(tool) => (BillPart::ToolResults, Some(tool)),
                BlockContent::Unknown => (BillPart::LaterHistory, None),
                BlockContent::Logged(node) => {
                    let logged = log.prompts.block(node);
                    spent.weight = u64::from(logged.weight.0) * charge.sends;
                    if let Some(tool) = log.prompts.tool_called(log.prompts[node].block) {
                        tool_of_call.insert(logged.identity, tool);
                    }
                    match logged.kind {
                        Kind::ToolResult => {
                            (BillPart::ToolResults, tool_of_call.get(&logged.identity).copied())
                        }
                        _ if logged.by_assistant() => (BillPart::Assistant, None),
                        _ => (BillPart::User, None),
                    }
                }
            };
            self.result.add(part, spent);
            if let Some(tool) = tool.map(|id| self.result.tool(id, log.prompts.tool_name(id))) {
                let excess = f64::from(block.tokens.saturating_sub(RESULT_LIMIT)) / tokens.max(1.0);
                tool.results += spent;
                tool.over_limit += picos(spent.usd.0 as f64 * excess);
            }
        }
    }
}

fn picos(amount: f64) -> Usd {
    // A float this large is an integer already.
    Usd(if amount.abs() < 1e18 { nearest(amount).into() } else { amount as i128 })
}

fn spend(tokens: u64, weight: u64, pico_dollars: f64) -> Spend {
    Spend { tokens, weight, usd: picos(pico_dollars) }
}
