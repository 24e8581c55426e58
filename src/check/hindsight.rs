//! Facts about a call that only its whole conversation or application can show.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::Analysis;
use crate::analysis::diff::ChangeKind;
use crate::analysis::diff::history::HistoryChange;
use crate::model::{AppId, CallId, Role, Section, mix};

/// The smallest prefix, in tokens, whose hits and misses are counted. Best-effort caches often skip
/// shorter prompts, so a miss on those proves little.
const TELLING_PREFIX: u32 = 2048;
/// No provider's cache entries expire sooner than this.
const SHORTEST_LIFETIME_SECONDS: u32 = 300;

#[derive(Default)]
pub struct Hindsight {
    /// Empty if no call continues another.
    calls: Vec<CallOutlook>,
    /// Keyed by the conversation's number. Conversations of one call are left out.
    conversations: FxHashMap<u32, ConversationFacts>,
    /// Indexed by [`AppId`].
    apps: Vec<AppFacts>,
    last_compaction: FxHashMap<CallId, CallId>,
    /// Maps the last call before a compaction to the side call that wrote the summary.
    summary_writer: FxHashMap<CallId, CallId>,
    exceeds_budget: FxHashSet<CallId>,
    retries_without_history: FxHashSet<CallId>,
    /// The number of dead ends with each [`Self::dead_end_key`].
    dead_ends: FxHashMap<u64, u32>,
    /// Calls whose prompts differ in a clock or an id form a group. This maps each call to the
    /// first call of its group, and to the number of different values in the group so far.
    value_group_of: FxHashMap<CallId, (CallId, u32)>,
    value_groups: FxHashMap<CallId, VaryingValue>,
}

/// How a conversation went on after a call.
#[derive(Clone, Copy, Debug, Default)]
pub struct CallOutlook {
    /// The number of later calls that send this call's history again.
    pub resends: u32,
    pub compacts_later: bool,
    /// A later call, other than a summary call, continues this one without changing its prompt.
    is_resumed: bool,
    /// The call's system prompt differs from its parent's, and the conversation continues from the
    /// parent instead of from this call.
    pub is_side_branch: bool,
    /// The call has another model than its parent, and the conversation goes on without it.
    pub uses_second_model: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ConversationFacts {
    /// All prompt and output tokens.
    pub tokens: u64,
    /// Hits and misses among the calls that have real usage and a long prefix to read.
    pub reads: HitCount,
    /// How many of the calls in `reads` only append to their parent, and yet read no more than the
    /// parent did.
    pub stalled_reads: u32,
    pub copies: RepeatedText,
    /// The conversation changes its system prompt, and later goes back to one that it had left.
    pub returns_to_prompt: bool,
}

/// Text that was appended to a history that already had it.
#[derive(Clone, Copy, Debug, Default)]
pub struct RepeatedText {
    pub calls: u32,
    /// The size of the copies, counted once for each call that sends them.
    pub tokens: u64,
}

#[derive(Clone, Debug, Default)]
pub struct AppFacts {
    pub has_conversations: bool,
    /// The largest prompt that the application is known to have sent.
    pub largest_prompt: u32,
    /// Hits and misses among the calls that only append to their parent, and append a system
    /// message.
    pub with_system_message: HitCount,
    pub without_system_message: HitCount,
    /// Hits and misses among the calls that have real usage and are forecast to read a long prefix.
    pub expected_reads: HitCount,
    /// Hits and misses among the calls that have real usage and no parent, and that share a long
    /// prefix with a recent call.
    pub shared_reads: HitCount,
    /// The number of replies that ended before the output limit, and the sum of their tokens.
    pub finished_replies: u64,
    pub finished_output: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct HitCount {
    pub hits: u32,
    pub misses: u32,
}

impl HitCount {
    fn add(&mut self, is_hit: bool) {
        *(if is_hit { &mut self.hits } else { &mut self.misses }) += 1;
    }
}

/// A clock or an id in which the tools or system prompts of separate conversations differ.
#[derive(Clone, Copy, Debug, Default)]
pub struct VaryingValue {
    /// The number of different values that were seen.
    pub values: u32,
    /// The value may be fixed within each conversation. Either some conversation kept it for two
    /// calls, or the log lacks earlier calls that might have.
    pub may_be_kept: bool,
    /// Two calls have the same value.
    pub is_reused: bool,
}

impl Hindsight {
    pub fn new(analysis: &Analysis, token_budget: Option<u64>) -> Self {
        let mut this =
            Self { apps: vec![AppFacts::default(); analysis.apps.all().len()], ..Self::default() };
        // The two halves need nothing from each other, so each fills in a copy of its own.
        let ((), later) = rayon::join(
            || {
                this.add_up(analysis, token_budget);
                this.group_varying_values(analysis);
                this.find_bare_retries(analysis);
            },
            || Self::of_later_calls(analysis),
        );
        for (thread, facts) in later.conversations {
            let own = this.conversations.entry(thread).or_default();
            (own.copies, own.returns_to_prompt) = (facts.copies, facts.returns_to_prompt);
        }
        Self { calls: later.calls, dead_ends: later.dead_ends, ..this }
    }

    /// The facts that depend on how conversations go on.
    fn of_later_calls(analysis: &Analysis) -> Self {
        let mut this = Self::default();
        if analysis.links.distinct().any(|link| link.parent().is_some()) {
            this.look_ahead(analysis);
            this.find_second_models(analysis);
            this.count_copies(analysis);
            this.count_dead_ends(analysis);
        }
        this
    }

    /// Goes through the calls in order, and keeps running totals.
    fn add_up(&mut self, analysis: &Analysis, token_budget: Option<u64>) {
        for (id, link) in analysis.links.enumerate() {
            let (cost, scale) = (&analysis.costs[id], &analysis.scales[id]);
            let app = &mut self.apps[analysis.apps.of(id).index()];
            if scale.trusted {
                app.largest_prompt = app.largest_prompt.max(scale.tokens);
            }
            if cost.tokens.output > 0 && !analysis.log.call(id).answer.cut_off {
                app.finished_replies += 1;
                app.finished_output += u64::from(cost.tokens.output);
            }
            let expected = analysis.forecasts[id].read.unwrap_or(0);
            if scale.trusted && expected >= TELLING_PREFIX {
                app.expected_reads.add(cost.tokens.read >= expected - expected / 4);
            }
            let is_recent = u32::from(cost.reuse.idle) < SHORTEST_LIFETIME_SECONDS;
            if scale.trusted
                && link.parent().is_none()
                && is_recent
                && cost.ideal_read >= TELLING_PREFIX
            {
                app.shared_reads.add(cost.tokens.read > 0);
            }
            let mut single = ConversationFacts::default();
            let conversation = if link.continued || link.parent().is_some() {
                self.conversations.entry(analysis.threads[id]).or_default()
            } else {
                &mut single
            };
            let before = conversation.tokens;
            conversation.tokens += cost.billed().prompt() + cost.billed().output;
            if token_budget.is_some_and(|budget| (before..conversation.tokens).contains(&budget)) {
                self.exceeds_budget.insert(id);
            }
            let Some(parent) = link.parent() else { continue };
            app.has_conversations = true;
            if scale.trusted && cost.ideal_read >= TELLING_PREFIX {
                conversation.reads.add(cost.tokens.read > cost.ideal_read / 20);
            }
            let only_appends = analysis.changes[id].is_empty()
                && link.relation.shape == HistoryChange::Appends
                && analysis.forecasts[id].obstacle.is_none();
            if scale.trusted && only_appends && cost.ideal_read >= TELLING_PREFIX {
                conversation.stalled_reads += u32::from(repeats_parents_read(analysis, id));
            }
            if scale.trusted && only_appends && cost.ideal_read > 0 {
                let is_hit = cost.tokens.read >= cost.ideal_read - cost.ideal_read / 4;
                match appends_system_message(analysis, id) {
                    true => app.with_system_message.add(is_hit),
                    false => app.without_system_message.add(is_hit),
                }
            }
            let compacted = analysis.costs[parent].compacted.then_some(parent);
            if let Some(earlier) = compacted.or_else(|| self.last_compaction(parent)) {
                self.last_compaction.insert(id, earlier);
            }
            if link.writes_summary {
                self.summary_writer.insert(parent, id);
            }
        }
    }

    /// Goes through the calls backwards, so that each parent learns what came after it.
    fn look_ahead(&mut self, analysis: &Analysis) {
        let (log, links) = (&analysis.log, &analysis.links);
        self.calls = vec![CallOutlook::default(); links.len()];
        for (id, link) in links.enumerate().rev() {
            let (Some(parent), child) = (link.parent(), self.calls[id]) else { continue };
            let (parent, compacted) = (&mut self.calls[parent], analysis.costs[id].compacted);
            parent.is_resumed |=
                link.relation.advances && !link.writes_summary && analysis.changes[id].is_empty();
            parent.compacts_later |= compacted || child.compacts_later;
            parent.resends = parent.resends.max(if compacted { 0 } else { child.resends + 1 });
        }
        let system = |id| {
            let prompt = log.call(id).prompt?;
            Some((analysis.apps.of(id), log.prompts[prompt[Section::System]].key))
        };
        let branches = links.enumerate().filter_map(|(id, link)| {
            let parent = link.parent()?;
            (!analysis.changes[id].is_empty() && system(parent) != system(id))
                .then(|| (id, self.calls[parent].is_resumed))
        });
        let branches: Vec<_> = branches.collect();
        let side_prompts: FxHashSet<_> =
            branches.iter().filter(|(_, resumed)| *resumed).map(|&(id, _)| system(id)).collect();
        let mut left = FxHashSet::default();
        for (id, is_resumed) in branches {
            let thread = analysis.threads[id];
            left.extend(links[id].parent().map(|parent| (thread, system(parent))));
            self.conversations.entry(thread).or_default().returns_to_prompt |=
                left.contains(&(thread, system(id)));
            // The log may end on a side call, before the conversation continues. Recognise such a
            // call by its system prompt, which other side calls used too.
            let is_known = !links[id].continued && side_prompts.contains(&system(id));
            self.calls[id].is_side_branch = is_resumed || is_known;
        }
    }

    fn find_second_models(&mut self, analysis: &Analysis) {
        let switches = analysis.links.enumerate().filter_map(|(id, link)| {
            let is_resumed = self.calls[link.parent()?].is_resumed;
            let changes_model = analysis.changes[id].iter().any(|it| it.what == ChangeKind::Model);
            changes_model.then_some((id, is_resumed))
        });
        let switches: Vec<_> = switches.collect();
        let model = |id| (analysis.apps.of(id), &analysis.log.call(id).config.model);
        let known: FxHashSet<_> = switches.iter().filter(|it| it.1).map(|it| model(it.0)).collect();
        for (id, is_resumed) in switches {
            // The log may end on such a call, before the conversation continues.
            let is_known = !analysis.links[id].continued && known.contains(&model(id));
            self.calls[id].uses_second_model = is_resumed || is_known;
        }
    }

    /// Several samples of one answer, or answers that the user had written again, count once.
    fn count_dead_ends(&mut self, analysis: &Analysis) {
        let mut seen = FxHashSet::default();
        for (id, link) in analysis.links.enumerate() {
            if let Some(key) = self.dead_end_key(analysis, id) {
                *self.dead_ends.entry(key).or_default() += u32::from(seen.insert((key, link.turn)));
            }
        }
    }

    /// A dead end is a call whose conversation goes on without its reply. The key is made of that
    /// conversation and of the call's last message.
    fn dead_end_key(&self, analysis: &Analysis, id: CallId) -> Option<u64> {
        let (link, log) = (&analysis.links[id], &analysis.log);
        if link.continued || link.writes_summary || !self.outlook(link.parent()?).is_resumed {
            return None;
        }
        let end = Some(log.call(id).prompt?[Section::History]).filter(|end| !end.is_empty())?;
        Some(mix(analysis.threads[id].into(), log.prompts.block(end).hash))
    }

    fn find_bare_retries(&mut self, analysis: &Analysis) {
        if self.conversations.is_empty() {
            return;
        }
        let (log, mut failed) = (&analysis.log, FxHashSet::default());
        for (id, call) in CallId::enumerate(&log.calls) {
            if !call.failed() && failed.is_empty() {
                continue;
            }
            let end = call.prompt.unwrap_or_default()[Section::History];
            if end.is_empty() {
                continue;
            }
            let request =
                (analysis.apps.of(id), log.labels(call).session(), log.prompts.block(end).hash);
            if call.failed() && analysis.links[id].turn > 1 {
                failed.insert(request);
            } else if failed.remove(&request)
                && log.prompts[end].depth == 1
                && !analysis.links[id].partial
            {
                self.retries_without_history.insert(id);
            }
        }
    }

    fn count_copies(&mut self, analysis: &Analysis) {
        // Repeated text is rare, so a set of hashes rules out most calls before the slower search
        // for copies.
        let mut seen = FxHashSet::default();
        for id in CallId::all(analysis.links.len()) {
            let hash =
                |node| mix(analysis.threads[id].into(), analysis.log.prompts.block(node).hash);
            if analysis.appended_texts(id).filter(|&node| !seen.insert(hash(node))).count() == 0 {
                continue;
            }
            let (tokens, sent) = (analysis.copied_tokens(id), self.outlook(id).resends + 1);
            let copies = &mut self.conversations.entry(analysis.threads[id]).or_default().copies;
            copies.calls += u32::from(tokens > 0);
            copies.tokens += u64::from(tokens) * u64::from(sent);
        }
    }

    fn group_varying_values(&mut self, analysis: &Analysis) {
        if analysis.links.distinct().all(|link| link.peer().is_none()) {
            return;
        }
        let (log, prompts) = (&analysis.log, &analysis.log.prompts);
        let preamble = |id| {
            (analysis.apps.of(id), prompts.preamble_key(log.call(id).prompt.unwrap_or_default()))
        };
        let mut members = FxHashMap::default();
        for (id, link) in analysis.links.enumerate() {
            let Some((peer, _)) = link.peer() else { continue };
            let Some(pair) = analysis.pair(id) else { continue };
            if !analysis.changes[id].iter().any(|c| matches!(c.what, ChangeKind::Volatile(_))) {
                continue;
            }
            let (first, _) = *self.value_group_of.entry(peer).or_insert((peer, 1));
            let group = self.value_groups.entry(first).or_default();
            group.values = group.values.max(1) + 1;
            self.value_group_of.insert(id, (first, group.values));
            members.extend([peer, id].map(|member| (preamble(member), (member, first))));
            // Few-shot examples would be the same in both calls. Replies that differ mean that a
            // conversation has earlier calls which the log lacks, and those may have had the same
            // value.
            let (old, new) = pair.ends(Section::History);
            let replies = |node| prompts[node].assistant_weight;
            group.may_be_kept |= replies(old).max(replies(new)) > replies(prompts.common(old, new));
        }
        if members.is_empty() {
            return;
        }
        for (id, link) in analysis.links.enumerate() {
            if let Some(&(member, first)) = members.get(&preamble(id))
                && member != id
                && !log.call(id).failed()
            {
                let group = self.value_groups.entry(first).or_default();
                group.is_reused = true;
                group.may_be_kept |= link.parent().is_some_and(|p| preamble(p) == preamble(id));
            }
        }
    }

    pub fn outlook(&self, call: CallId) -> CallOutlook {
        self.calls.get(call.index()).copied().unwrap_or_default()
    }

    /// Returns `None` for a conversation of only one call.
    pub fn conversation(&self, thread: u32) -> Option<&ConversationFacts> {
        self.conversations.get(&thread)
    }

    pub fn app(&self, app: AppId) -> &AppFacts {
        &self.apps[app.index()]
    }

    /// Finds the conversation's most recent compaction before `call`, and returns the first call
    /// that sent the compacted history.
    pub fn last_compaction(&self, call: CallId) -> Option<CallId> {
        self.last_compaction.get(&call).copied()
    }

    /// The side call that wrote a summary of the conversation up to `call`.
    pub fn summary_writer(&self, call: CallId) -> Option<CallId> {
        self.summary_writer.get(&call).copied()
    }

    /// How many calls of the conversation end with the same message as `call`, and had their reply
    /// left out of the later history.
    pub fn dead_ends_like(&self, analysis: &Analysis, call: CallId) -> u32 {
        self.dead_end_key(analysis, call).map_or(0, |key| self.dead_ends[&key])
    }

    /// Whether the call sends only the last message of a call that failed.
    pub fn retries_without_history(&self, call: CallId) -> bool {
        self.retries_without_history.contains(&call)
    }

    /// Whether this is the call that takes its conversation over the token budget.
    pub fn exceeds_budget(&self, call: CallId) -> bool {
        self.exceeds_budget.contains(&call)
    }

    /// What is known about the clock or id in which a call differs from its peer. `values` counts
    /// only this call and earlier ones.
    pub fn varying_value(&self, call: CallId) -> VaryingValue {
        let up_to_call =
            |&(first, values): &(CallId, u32)| VaryingValue { values, ..self.value_groups[&first] };
        self.value_group_of.get(&call).map(up_to_call).unwrap_or_default()
    }
}

/// Whether the messages that a call adds to its parent's include a system message.
pub fn appends_system_message(analysis: &Analysis, id: CallId) -> bool {
    analysis.pair(id).is_some_and(|pair| {
        let (prompts, (old, new)) = (pair.prompts(), pair.ends(Section::History));
        let added = prompts[new].depth.saturating_sub(prompts[old].depth) as usize;
        prompts.back_from(new).take(added).any(|node| prompts.block(node).role == Role::System)
    })
}

/// Whether a call read the same number of tokens as its parent, within 1%, although it could have
/// read more.
pub fn repeats_parents_read(analysis: &Analysis, id: CallId) -> bool {
    let (cost, parent) = (&analysis.costs[id], analysis.links[id].parent());
    let read = cost.tokens.read;
    (1..cost.ideal_read).contains(&read)
        && parent
            .is_some_and(|parent| analysis.costs[parent].tokens.read.abs_diff(read) <= read / 100)
}
