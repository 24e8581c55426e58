//! Changes to all that comes before the history: the model, settings, tools and system prompt.

use rustc_hash::FxHashMap;

use super::change::{Change, ChangeKind};
use super::pair::Pair;
use super::{align, block, text};
use crate::model::{Api, BILLING_HEADER, Kind, NodeId, Provider, Section, Setting, Weight};

/// At most this many changed blocks of a section are compared. More would rarely reveal another
/// cause.
const MOST_BLOCKS_READ: usize = 64;

pub fn changes(pair: Pair) -> Vec<Change> {
    let (old, new) = pair.calls();
    let to_model = |what| Change::to_field(what, Section::Tools, "model", Weight::ZERO);
    let destination = destination_change(pair);
    if moves_to_another_api(pair) {
        let is_rerouted = destination == Some(ChangeKind::Route);
        return vec![to_model(if is_rerouted { ChangeKind::Route } else { ChangeKind::Api })];
    }
    let mut changes = Vec::from_iter(destination.map(to_model));
    if old.prompt.is_none() || new.prompt.is_none() {
        return changes;
    }
    settings(pair, &mut changes);
    if !old.config.unlogged.tools && !new.config.unlogged.tools {
        tools(pair, &mut changes);
    }
    if !old.config.unlogged.system && !new.config.unlogged.system {
        system(pair, &mut changes);
    }
    changes.sort_by_key(|change| change.intact);
    changes
}

/// Without a URL the API is guessed from the body, and Messages and Chat bodies can look the same.
/// A move between those two counts only if the provider changed as well.
fn moves_to_another_api(pair: Pair) -> bool {
    let (old, new) = pair.calls();
    let look_alike = [old, new].iter().all(|c| matches!(c.config.api, Api::Messages | Api::Chat));
    let same_provider = old.config.billing.provider == new.config.billing.provider;
    old.config.api != new.config.api && !(look_alike && same_provider) && new.config.agent.is_none()
}

/// Whether the call went to another model, or to the same model by another route.
fn destination_change(pair: Pair) -> Option<ChangeKind> {
    let (old, new) = (&pair.calls().0.config, &pair.calls().1.config);
    if std::sync::Arc::ptr_eq(old, new) || old.model.is_empty() || new.model.is_empty() {
        return None;
    }
    let same_model = pair.profiles.spec(pair.old).name == pair.profiles.spec(pair.new).name
        && snapshot(&old.model).zip(snapshot(&new.model)).is_none_or(|(a, b)| a == b);
    // If both calls requested the same model, `model` can differ for two reasons: a router chose
    // another model, or one call has no response and so keeps the requested name. Only the first is
    // a change.
    let renamed = old.model != new.model
        && (old.requested_model != new.requested_model
            || [old, new].iter().all(|route| route.model != route.requested_model));
    let providers = [old.billing.provider, new.billing.provider];
    let other_provider = (providers[0] != providers[1] && !providers.contains(&Provider::Unstated))
        || old.upstream.as_ref().zip(new.upstream.as_ref()).is_some_and(|(a, b)| a != b);
    if renamed && !same_model {
        Some(ChangeKind::Model)
    } else if other_provider || (renamed && old.requested_model != new.requested_model) {
        Some(ChangeKind::Route)
    } else {
        None
    }
}

/// The digits of the release date in a model's id, as in `claude-3-5-sonnet-20241022`.
fn snapshot(model: &str) -> Option<String> {
    let (_, date) = model.rsplit_once("-202").or_else(|| model.rsplit_once("@202"))?;
    Some(date.chars().filter(char::is_ascii_digit).take(5).collect())
}

fn settings(pair: Pair, changes: &mut Vec<Change>) {
    let (old, new) = (&pair.profiles.of(pair.old).settings, &pair.profiles.of(pair.new).settings);
    let lacks = |list: &[Setting], wanted: &Setting| {
        !list.iter().any(|setting| setting.kind == wanted.kind && setting.value == wanted.value)
    };
    let added = new.iter().filter(|setting| lacks(old, setting));
    for setting in added.chain(old.iter().filter(|setting| lacks(new, setting))) {
        let what = ChangeKind::Setting(setting.kind);
        if changes.iter().all(|change| change.what != what) {
            let intact = pair.prompts().weight_before(pair.new_prompt(), setting.level);
            changes.push(Change::to_field(what, setting.level, setting.path, intact));
        }
    }
}

/// The tools of two requests, matched by name. Tools in the common prefix are left out.
#[derive(Default)]
pub struct ToolChanges {
    pub added: Vec<NodeId>,
    pub removed: Vec<NodeId>,
    /// The old and the new node of each tool that both have, in the new order.
    kept: Vec<(NodeId, NodeId)>,
}

impl ToolChanges {
    pub fn of(pair: Pair) -> Self {
        let (prompts, (old, new)) = (pair.prompts(), pair.after_common_prefix(Section::Tools));
        let mut unmatched: FxHashMap<_, _> =
            old.iter().map(|&node| (prompts.block(node).identity, node)).collect();
        let mut tools = Self::default();
        for node in new {
            match unmatched.remove(&prompts.block(node).identity) {
                Some(was) => tools.kept.push((was, node)),
                None => tools.added.push(node),
            }
        }
        tools.removed = unmatched.into_values().collect();
        tools.removed.sort_by_key(|&node| prompts[node].depth);
        tools
    }

    /// Treats the removed and added tools as renamed, if they differ only in a counter or an id, as
    /// when `search_7` becomes `search_8`. `None` if any tool was really added or removed.
    fn as_renamed(&self, pair: Pair) -> Option<Vec<Change>> {
        if self.added.len() != self.removed.len() {
            return None;
        }
        let mut all = Vec::new();
        for (&old, &new) in self.removed.iter().zip(&self.added).take(MOST_BLOCKS_READ) {
            let found = block::changes(pair, Section::Tools, old, new);
            if !found.iter().all(|change| matches!(change.what, ChangeKind::Volatile(_))) {
                return None;
            }
            all.extend(found);
        }
        Some(all)
    }
}

fn tools(pair: Pair, changes: &mut Vec<Change>) {
    let (prompts, (old_end, new_end)) = (pair.prompts(), pair.ends(Section::Tools));
    if prompts[old_end].key == prompts[new_end].key {
        return;
    }
    let (tools, depth) = (ToolChanges::of(pair), |node: NodeId| prompts[node].depth);
    if let Some(renamed) = tools.as_renamed(pair) {
        renamed.into_iter().for_each(|change| change.add_to(changes));
    } else if let Some(first) = tools.added.iter().chain(&tools.removed).map(|&n| depth(n)).min() {
        let at_first = |end| prompts.back_from(end).find(|&node| depth(node) == first);
        let (old, new) = (at_first(old_end), at_first(new_end));
        let rewritten = tools.added.iter().map(|&node| prompts.block(node).weight).sum();
        let change = pair.change_at(ChangeKind::ToolSet, Section::Tools, old, new);
        changes.push(Change { rewritten, ..change });
    }
    let mut old_order: Vec<_> = tools.kept.iter().map(|(old, _)| *old).collect();
    old_order.sort_by_key(|&node| depth(node));
    let out_of_order = old_order.iter().zip(&tools.kept).find(|(due, (old, _))| *due != old);
    if let Some((&old, &(_, new))) = out_of_order {
        changes.push(pair.change_at(ChangeKind::ToolOrder, Section::Tools, Some(old), Some(new)));
    }
    let hash = |node| prompts.block(node).hash;
    let edited = tools.kept.into_iter().filter(|&(old, new)| hash(old) != hash(new));
    for (old, new) in edited.take(MOST_BLOCKS_READ) {
        block::changes(pair, Section::Tools, old, new).into_iter().for_each(|c| c.add_to(changes));
    }
}

fn system(pair: Pair, changes: &mut Vec<Change>) {
    let (old, new) = pair.after_common_prefix(Section::System);
    // If the old call had no messages, as in a warm-up, added system text only extends its prompt
    // and breaks nothing.
    if old.is_empty() && (new.is_empty() || pair.ends(Section::History).0.is_empty()) {
        return;
    }
    let hunks = align::hunks(pair.prompts(), &old, &new);
    let steps = hunks
        .iter()
        .flat_map(|hunk| (0..hunk.old.len().max(hunk.new.len())).map(move |step| (hunk, step)));
    for (hunk, step) in steps.take(MOST_BLOCKS_READ) {
        let was = old[hunk.old.clone()].get(step).copied();
        let is = new[hunk.new.clone()].get(step).copied();
        if let (Some(was), Some(is)) = (was, is) {
            let found = block::changes(pair, Section::System, was, is);
            found.into_iter().for_each(|change| change.add_to(changes));
        } else if !is_only_read_differently(pair, was.or(is)) {
            let at = is.or(new.get(hunk.new.end).copied());
            let rewritten = is.map_or(Weight::ZERO, |node| pair.prompts().block(node).weight);
            Change { rewritten, ..pair.change_at(ChangeKind::Edit, Section::System, was, at) }
                .add_to(changes);
        }
    }
}

/// Whether the block is Claude Code's billing block, and the calls name different models. That block
/// is kept in a prompt only if a model other than Claude answered. So a call whose answer is not in
/// the log can seem to lack the block although it was sent.
fn is_only_read_differently(pair: Pair, block: Option<NodeId>) -> bool {
    let (old, new) = pair.calls();
    old.config.model != new.config.model && pair.log.text(block).starts_with(BILLING_HEADER)
}

/// If the history was sent again with another agent's tools and system prompt, returns one change
/// to report instead of all of `changes`.
pub fn replacement(pair: Pair, changes: &[Change]) -> Option<Change> {
    let find = |section, what| changes.iter().find(|c| (c.section, c.what) == (section, what));
    let system = find(Section::System, ChangeKind::Edit)?;
    let tools = find(Section::Tools, ChangeKind::ToolSet);
    let is_replaced = hands_off(pair) || (tools.is_some() && system_likeness(pair) < 0.5);
    is_replaced
        .then(|| Change { what: ChangeKind::OtherPreamble, ..tools.unwrap_or(system).clone() })
}

/// Whether the old call handed the conversation to another agent. Agents often share most of their
/// system prompt, so its text is no guide. The signs are a new `agent` label, a tool call to a tool
/// that the new agent lacks, or a tool call with a name such as `transfer_to_billing`.
fn hands_off(pair: Pair) -> bool {
    let (prompts, (old, new)) = (pair.prompts(), pair.calls());
    if pair
        .log
        .labels(old)
        .get("agent")
        .zip(pair.log.labels(new).get("agent"))
        .is_some_and(|(a, b)| a != b)
    {
        return true;
    }
    let added = pair.after_common_prefix(Section::History).1.into_iter();
    let used =
        pair.log.tool_names(added.filter(|&node| prompts.block(node).kind == Kind::ToolCall));
    if used.is_empty() {
        return false;
    }
    let removed = pair.log.tool_names(ToolChanges::of(pair).removed);
    used.iter().any(|name| {
        let plain = name.to_lowercase().replace(['_', '-'], "");
        removed.contains(name) || plain.starts_with("transferto") || plain.contains("handoff")
    })
}

/// The share of the longer system prompt that the other one has too, from 0 to 1.
pub fn system_likeness(pair: Pair) -> f64 {
    let (old, new) = pair.ends(Section::System);
    let [old, new] = [old, new].map(|end| pair.log.text(pair.prompts().beyond(0, end)));
    text::likeness(&old, &new)
}
