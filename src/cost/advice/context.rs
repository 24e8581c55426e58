//! Finds the cheapest way for one application to keep its context small.

use serde_json::{Map, json};

use super::change::{Advice, AdviceKind};
use crate::analysis::replay::{ContextPolicy, Replay, ReplayTotals, Transformation, Workload};
use crate::catalog::agents::AgentFacts;
use crate::check::savings::{RequestFields, SetupAdvice};
use crate::cost::compaction_sizes::CompactionSizes;
use crate::cost::policies::{
    ClientCompaction, CompactOnServer, OldResults, WithRereading, cheapest_trigger,
};
use crate::cost::settings::{DEFAULT_COMPACTION, LOWEST_TRIGGER, ScenarioOptions, Threshold};
use crate::model::humanize::grouped;

/// The ways of shortening the context that save money or avoid an overflow. They are measured with
/// the application's lossless fixes already made.
#[derive(Default)]
pub struct ContextAdvice {
    /// At most one way of compacting and one of clearing results. The better one comes first.
    pub options: Vec<Advice>,
    /// The outcome with the first option, or with the lossless fixes alone if there is none.
    pub outcome: ReplayTotals,
    pub trigger: Option<u32>,
    pub restart_tokens: Option<u32>,
}

/// What the search needs to know about an application.
pub struct ContextSearch<'a> {
    pub workload: &'a Workload<'a>,
    /// The application's lossless fixes.
    pub fixed: Transformation<'a>,
    pub api: SetupAdvice<'a>,
    /// The history is stored in a thread on the server, where Anthropic's context management does
    /// not work.
    pub uses_threads: bool,
    pub options: &'a ScenarioOptions,
    pub sizes: &'a CompactionSizes<'a>,
}

struct ContextOption {
    advice: Advice,
    outcome: ReplayTotals,
    trigger: Option<u32>,
}

impl ContextAdvice {
    /// The option that the `best` scenario takes.
    pub fn chosen(&self) -> Option<&Advice> {
        self.options.first()
    }
}

impl ContextSearch<'_> {
    pub fn run(&self) -> ContextAdvice {
        let as_logged = self.workload.replay(self.fixed);
        let base = as_logged.total;
        let did_compact = base.compactions > 0;
        if !did_compact && base.peak_continued <= LOWEST_TRIGGER {
            return ContextAdvice { outcome: base, ..ContextAdvice::default() };
        }
        let undone = Transformation { undo_compactions: did_compact, ..self.fixed };
        let whole = if did_compact { self.workload.replay(undone) } else { as_logged };
        let restart_tokens = self.sizes.typical_restart(self.workload);
        let lowest = LOWEST_TRIGGER.max(restart_tokens.unwrap_or(0));

        let never = did_compact.then(|| {
            let message =
                "Compact less often. These conversations cost less with their whole history.";
            let advice =
                Advice::new(AdviceKind::Compaction, base.usd - whole.total.usd, message.into());
            ContextOption { advice, outcome: whole.total, trigger: None }
        });
        let compactions =
            [never, self.by_client(&whole, &base, lowest), self.by_server(&whole, &base, lowest)];
        let compaction = compactions.into_iter().flatten().min_by_key(|it| it.outcome.rank());
        let mut found: Vec<_> =
            compaction.into_iter().chain(self.clearing(&whole, &base)).collect();
        found.retain(|it| match (base.overflows_at, it.outcome.overflows_at) {
            (_, Some(_)) => false,
            (Some(_), None) => true,
            (None, None) => it.outcome.beats(&base),
        });
        found.sort_by_key(|it| it.outcome.usd);
        if base.overflows_at.is_some() {
            found
                .iter_mut()
                .for_each(|it| it.advice.message += " This keeps the prompt inside the window.");
        }
        let compacts = found.first().is_some_and(|it| it.advice.kind == AdviceKind::Compaction);
        ContextAdvice {
            outcome: found.first().map_or(base, |it| it.outcome),
            trigger: found.first().and_then(|it| it.trigger),
            restart_tokens: if compacts { restart_tokens } else { None },
            options: found.into_iter().map(|it| it.advice).collect(),
        }
    }

    /// Finds the cheapest trigger for a policy, of at least `lowest` tokens. The policy is applied
    /// to `whole`, which has no compactions, and its saving is measured against `base`. `action` is
    /// the start of the advice's message.
    fn cheapest<P: ContextPolicy>(
        &self,
        (whole, base): (&Replay, &ReplayTotals),
        (kind, action): (AdviceKind, &str),
        lowest: u32,
        policy: impl Fn(Threshold) -> P,
    ) -> Option<ContextOption> {
        let window = self.workload.slots.iter().map(|slot| slot.window).min()?;
        let asked = self.options.compact_at.unwrap_or(DEFAULT_COMPACTION).tokens(window);
        let replay = |at| whole.with_policy(&policy(Threshold::Tokens(at)));
        let (at, outcome) =
            cheapest_trigger(lowest..whole.total.peak_continued, asked.try_into().ok(), replay)?;
        let rereading = WithRereading { policy: policy(Threshold::Tokens(at)), sizes: self.sizes };
        let message = format!("{action} when the prompt passes {} tokens.", grouped(at.into()));
        let saving = base.usd - outcome.usd;
        let advice = Advice {
            least_saving_usd: Some(saving.min(base.usd - whole.with_policy(&rereading).usd)),
            payback_calls: outcome.payback.calls().filter(|&calls| calls > 0),
            ..Advice::new(kind, saving, message)
        };
        Some(ContextOption { advice, outcome, trigger: Some(at) })
    }

    fn by_client(&self, whole: &Replay, base: &ReplayTotals, lowest: u32) -> Option<ContextOption> {
        let in_agent = AgentFacts::of(self.api.config).and_then(|agent| agent.compact.as_deref());
        // For a ready-made agent, advise compaction only if the catalog says how its user can
        // compact.
        let action = match self.api.config.agent {
            Some(_) => in_agent?,
            None => "Replace the history by a summary",
        };
        let policy = |at| ClientCompaction { at, sizes: self.sizes, options: self.options };
        self.cheapest((whole, base), (AdviceKind::Compaction, action), lowest, policy)
    }

    fn by_server(&self, whole: &Replay, base: &ReplayTotals, lowest: u32) -> Option<ContextOption> {
        if !self.takes_context_edits() || !self.workload.any_call(CompactOnServer::is_offered) {
            return None;
        }
        let policy = |at| CompactOnServer { at, sizes: self.sizes, options: self.options };
        let action = (AdviceKind::Compaction, "Let the API compact");
        let mut found = self.cheapest((whole, base), action, lowest, policy)?;
        let mut edit = json!({"type": "compact_20260112", "trigger": input_tokens(found.trigger?)});
        if self.options.keep_turns > 0 {
            edit["pause_after_compaction"] = true.into();
        }
        found.advice.fields = context_management(edit, "compact-2026-01-12");
        Some(found)
    }

    fn clearing(&self, whole: &Replay, base: &ReplayTotals) -> Option<ContextOption> {
        if self.api.config.agent.is_some() || self.uses_threads {
            return None;
        }
        let options = self.options;
        let policy = |at| OldResults { at, options, summarizer: None };
        let action = (AdviceKind::ClearToolResults, "Clear old tool results in one batch");
        let mut found = self.cheapest((whole, base), action, LOWEST_TRIGGER, policy)?;
        if self.takes_context_edits() {
            let edit = json!({
                "type": "clear_tool_uses_20250919",
                "trigger": input_tokens(found.trigger?),
                "keep": {"type": "tool_uses", "value": options.keep_results},
                "clear_at_least": input_tokens(options.clear_at_least),
            });
            found.advice.fields = context_management(edit, "context-management-2025-06-27");
        }
        Some(found)
    }

    fn takes_context_edits(&self) -> bool {
        self.api.takes_anthropic_fields() && !self.uses_threads
    }
}

fn input_tokens(value: u32) -> serde_json::Value {
    json!({"type": "input_tokens", "value": value})
}

fn context_management(edit: serde_json::Value, beta: &'static str) -> RequestFields {
    let request = Map::from_iter([("context_management".to_owned(), json!({"edits": [edit]}))]);
    RequestFields { request, beta: Some(beta) }
}
