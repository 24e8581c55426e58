//! Advice on an application's tools: those that it never calls, and those that return too much.

use rustc_hash::FxHashMap;

use super::change::{Advice, AdviceKind};
use crate::analysis::Analysis;
use crate::analysis::replay::{Caching, ReplayTotals, Workload};
use crate::cost::attribution::{Attribution, RESULT_LIMIT, ToolSpend};
use crate::model::humanize::{grouped, plural, some_of};
use crate::model::{CacheUse, CallCost, CallId, NodeId, Section, Usd};

/// Unused tools are reported only if the log shows at least this many replies. In a shorter log, a
/// tool may just not have been needed yet.
const FEWEST_REPLIES: usize = 10;
const MOST_NAMED: usize = 5;

/// The advice on one application's tools. Each saving is measured against the recorded bill, with
/// no other fix made.
pub fn of(analysis: &Analysis, workload: &Workload, bill: &Attribution) -> Vec<Advice> {
    let negligible = Usd::from_dollars(bill.usd().dollars() * ReplayTotals::NEGLIGIBLE);
    let found = [unused_tools(analysis, workload, bill), large_results(bill)];
    found.into_iter().flatten().filter(|advice| advice.saving_usd > negligible).collect()
}

fn unused_tools(analysis: &Analysis, workload: &Workload, bill: &Attribution) -> Option<Advice> {
    let log = &analysis.log;
    let is_unused =
        |tool: &ToolSpend| tool.calls == 0 && !tool.is_built_in && tool.definition.tokens > 0;
    let mut unused: Vec<_> = bill.tools.values().filter(|tool| is_unused(tool)).collect();
    let shows_reply = |call: CallId| {
        !log.prompts.reply(log.call(call).answer.reply).is_empty() || analysis.links[call].continued
    };
    let replies = workload.slots.iter().filter(|slot| shows_reply(slot.call));
    if unused.is_empty() || replies.take(FEWEST_REPLIES).count() < FEWEST_REPLIES {
        return None;
    }
    // For each distinct list of tools, the weight of the unused ones.
    let mut unused_weights = FxHashMap::default();
    let savings = workload.slots.iter().filter_map(|slot| {
        let tools = log.call(slot.call).prompt?[Section::Tools];
        let weight = *unused_weights.entry(tools).or_insert_with(|| {
            let spend = |node: NodeId| bill.tools.get(&log.prompts.tool(log.prompts[node].block)?);
            let unused =
                log.prompts.back_from(tools).filter(|&node| spend(node).is_some_and(is_unused));
            unused.map(|node| log.prompts.block(node).weight).sum()
        });
        let cost = &workload.costs[slot.call];
        let tokens = analysis.scales[slot.call].as_billed(cost.tokens.prompt()).span(weight);
        Some(price_without(cost, 0) - price_without(cost, tokens))
    });
    let saving = savings.sum();
    unused.sort_by_key(|tool| (std::cmp::Reverse(tool.definition.usd), &tool.name));
    let names =
        some_of(unused.iter().take(MOST_NAMED).map(|it| format!("`{}`", it.name)), unused.len());
    let message = format!(
        "Remove the {} that the model never called in this log: {names}.",
        if unused.len() == 1 { "tool".to_owned() } else { plural(unused.len() as u64, "tool") }
    );
    Some(Advice::new(AdviceKind::UnusedTools, saving, message))
}

/// The price of a call without the first `tokens` of its prompt. What is left of a cached prefix
/// may be under the model's minimum, and is then not cached at all.
fn price_without(cost: &CallCost, tokens: u32) -> Usd {
    let rules = &cost.model.spec.cache;
    let shortened = |prefix: u32| match prefix.saturating_sub(tokens) {
        rest if tokens > 0 && rest < rules.minimum => 0,
        rest => rest,
    };
    let billed = CacheUse::of(&cost.tokens.wide());
    let cache = CacheUse { read: shortened(billed.read), cached: shortened(billed.cached) };
    let prompt = cost.prompt().saturating_sub(tokens);
    cost.model.price_or_zero(&Caching::Billed.tokens(cost, prompt, cache, 0))
}

fn large_results(bill: &Attribution) -> Option<Advice> {
    let tool = bill.tools.values().max_by_key(|tool| (tool.over_limit, &tool.name))?;
    let message = format!(
        "Limit each result of `{}` to {} tokens, for example by paging or filtering. A long result \
         is paid for again on every later call.",
        tool.name,
        grouped(RESULT_LIMIT.into())
    );
    Some(Advice::new(AdviceKind::LargeResults, tool.over_limit, message))
}
