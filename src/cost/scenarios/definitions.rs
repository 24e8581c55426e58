//! What each scenario changes, and what it assumes.

use super::name::ScenarioName;
use super::table::ScenarioText;
use crate::analysis::replay::{
    AnyPolicy, Caching, Expiry, PING_SECONDS, Replay, Transformation, Workload,
    has_claude_lifetimes,
};
use crate::cost::compaction_sizes::{CompactionSizes, SizeEvidence};
use crate::cost::policies::{
    ClientCompaction, CompactOnServer, Notes, OldResults, PLACEHOLDER_TOKENS, SubAgents,
    WORTHWHILE_RATIO, cheapest_trigger,
};
use crate::cost::settings::{DEFAULT_COMPACTION, LOWEST_TRIGGER, ScenarioSettings, Threshold};
use crate::model::humanize::{grouped, plural};
use crate::model::{CallCost, CallId, narrow};

/// The defaults of Anthropic's `compact_20260112` and `clear_tool_uses_20250919`.
const DEFAULT_SERVER_COMPACTION: Threshold = Threshold::Tokens(150_000);
const DEFAULT_CLEARING: Threshold = Threshold::Tokens(100_000);

/// A scenario before it is priced.
pub struct UnpricedScenario<'a> {
    pub transformation: Transformation<'a>,
    pub policy: Option<Box<dyn AnyPolicy + 'a>>,
    pub text: ScenarioText,
}

impl<'a> UnpricedScenario<'a> {
    fn new(caching: Caching, summary: impl Into<String>, assumption: impl Into<String>) -> Self {
        let (summary, assumptions) = (summary.into(), vec![assumption.into()]);
        let text = ScenarioText { summary, assumptions, ..ScenarioText::default() };
        Self { transformation: Transformation::of(caching), policy: None, text }
    }

    fn managed(mut self, policy: impl AnyPolicy + 'a, trigger: Option<Threshold>) -> Self {
        self.text.trigger = trigger;
        Self { policy: Some(Box::new(policy)), ..self }
    }
}

/// Why there is no such scenario.
pub enum Absence {
    /// The scenario applies only to the other command (`cost` or `plan`), or to another kind of
    /// log.
    Irrelevant,
    Unsupported(&'static str),
}

fn require(holds: bool, otherwise: &'static str) -> Result<(), Absence> {
    if holds { Ok(()) } else { Err(Absence::Unsupported(otherwise)) }
}

/// The inputs from which the scenarios of one workload are defined.
pub struct ScenarioDefinitions<'a> {
    pub workload: &'a Workload<'a>,
    pub settings: &'a ScenarioSettings<'a>,
    sizes: &'a CompactionSizes<'a>,
    /// The window, if all models have the same.
    window: Option<u32>,
    /// The ideal cache with no compaction at all. Policies are measured against it.
    pub unmanaged: Replay<'a>,
    /// The same with no cache.
    pub uncached: Replay<'a>,
    pub did_compact: bool,
    /// The call with the largest prompt.
    largest: Option<CallId>,
    pub typical_restart: Option<u32>,
    pub compact_at: Threshold,
}

impl<'a> ScenarioDefinitions<'a> {
    pub fn new(
        workload: &'a Workload<'a>,
        settings: &'a ScenarioSettings<'a>,
        sizes: &'a CompactionSizes<'a>,
        window: Option<u32>,
    ) -> Self {
        let undo_compactions = workload.any_call(|call| call.compacted);
        let ideal = Transformation { undo_compactions, ..Transformation::of(Caching::Ideal) };
        let calls = workload.slots.iter().map(|slot| slot.call);
        let mut all = Self {
            workload,
            settings,
            sizes,
            window,
            unmanaged: workload.replay(ideal),
            uncached: workload.replay(Transformation { caching: Caching::Off, ..ideal }),
            did_compact: undo_compactions,
            largest: calls.max_by_key(|&call| workload.costs[call].prompt()),
            typical_restart: sizes.typical_restart(workload),
            compact_at: settings.options.compact_at.unwrap_or(DEFAULT_COMPACTION),
        };
        // Few conversations reach 70% of a million-token window. If the default trigger is never
        // reached, use the cheapest lower one, so that the table still shows the effect of
        // compaction.
        let replay = |at| all.unmanaged.with_policy(&all.client_compaction(at));
        if settings.options.compact_at.is_none() && replay(DEFAULT_COMPACTION).compactions == 0 {
            let peak = all.unmanaged.total.peak_continued;
            let just_under_peak = peak.saturating_sub(1) / 1000 * 1000;
            let range = all.typical_restart.unwrap_or(0)..peak;
            let found =
                cheapest_trigger(range, Some(just_under_peak), |at| replay(Threshold::Tokens(at)));
            all.compact_at = found.map_or(DEFAULT_COMPACTION, |(at, _)| Threshold::Tokens(at));
        }
        all
    }

    /// Defines one scenario. If it has a context policy, the recorded compactions are undone before
    /// that policy is applied.
    pub fn definition(&self, name: ScenarioName) -> Result<UnpricedScenario<'a>, Absence> {
        let mut definition = self.define(name)?;
        definition.transformation.undo_compactions |=
            self.did_compact && definition.policy.is_some();
        Ok(definition)
    }

    fn define(&self, name: ScenarioName) -> Result<UnpricedScenario<'a>, Absence> {
        match name {
            ScenarioName::Recorded if self.settings.restarts.is_none() => {
                Ok(UnpricedScenario::new(
                    Caching::Billed,
                    "as it was billed",
                    "The usage in the log, at the prices of each call's date.",
                ))
            }
            ScenarioName::NoCache => Ok(UnpricedScenario::new(
                Caching::Off,
                "no caching at all",
                "Every prompt token is billed at the plain input price.",
            )),
            ScenarioName::IdealCache => Ok(UnpricedScenario::new(
                Caching::Ideal,
                "no break and no expiry",
                "Every break is fixed and nothing expires. A call reads the longest prefix that it \
                 shares with an earlier call. It writes only what a later call reads, at the \
                 lifetime that the calls ask for.",
            )),
            ScenarioName::NoCompaction if self.did_compact => Ok(UnpricedScenario {
                transformation: self.unmanaged.transformation,
                ..UnpricedScenario::new(
                    Caching::Ideal,
                    "compactions undone",
                    "An estimate. It is ideal-cache with everything that the recorded compactions \
                     removed put back, and without their summary calls. The scenarios that manage \
                     the context start from this one.",
                )
            }),
            ScenarioName::Compaction => Ok(self.compaction()),
            ScenarioName::CompactionNoCache => {
                let mut definition = self.compaction();
                definition.transformation.caching = Caching::Off;
                definition.text.summary.push_str(", no cache");
                let same =
                    "The same compactions, with every prompt token at the plain input price.";
                definition.text.assumptions = vec![same.to_owned()];
                Ok(definition)
            }
            ScenarioName::ServerCompaction => self.server_compaction(),
            ScenarioName::ClearToolResults => self.old_results(false),
            ScenarioName::SummarizeToolResults => self.old_results(true),
            ScenarioName::Notes => self.notes(),
            ScenarioName::SubAgents => self.sub_agents(),
            ScenarioName::Ttl5m => self.lifetime(Expiry::Short, "5 minutes"),
            ScenarioName::Ttl1h => self.lifetime(Expiry::Long, "1 hour"),
            ScenarioName::KeepAlive => self.keep_alive(),
            ScenarioName::Recorded | ScenarioName::NoCompaction | ScenarioName::Best => {
                Err(Absence::Irrelevant)
            }
        }
    }

    fn client_compaction(&self, at: Threshold) -> ClientCompaction<'a> {
        ClientCompaction { at, sizes: self.sizes, options: self.settings.options }
    }

    /// Converts a share of the window to tokens if all models have the same window. Otherwise the
    /// threshold is returned unchanged.
    pub fn in_tokens(&self, threshold: Threshold) -> Threshold {
        self.window.map_or(threshold, |window| Threshold::Tokens(narrow(threshold.tokens(window))))
    }

    fn require_conversations(&self) -> Result<(), Absence> {
        require(
            self.unmanaged.total.peak_continued > 0,
            "the log has no conversation of two calls or more",
        )
    }

    fn compaction(&self) -> UnpricedScenario<'a> {
        let (at, shown) = (self.compact_at, self.in_tokens(self.compact_at));
        let kept = match self.settings.options.keep_turns {
            0 => String::new(),
            turns => format!(", the last {}", plural(turns.into(), "turn")),
        };
        let assumption = format!(
            "Like ideal-cache, but the agent compacts whenever the next prompt would pass {at}. An \
             extra call reads the previous prompt and outputs a summary. The next prompt reads the \
             tools and system prompt, and writes the summary{kept} and the new step."
        );
        let definition = UnpricedScenario::new(
            Caching::Ideal,
            format!("summary at {}", shown.brief()),
            assumption,
        );
        self.with_restart_size(definition.managed(self.client_compaction(at), Some(shown)))
    }

    /// Adds a sentence on the assumed size of a compacted prompt. The size is that of the
    /// application with the largest prompt.
    fn with_restart_size(&self, mut definition: UnpricedScenario<'a>) -> UnpricedScenario<'a> {
        let Some(size) = self.largest.map(|call| self.sizes.of(call)) else { return definition };
        let (summary, kept) = (grouped(size.summary.into()), grouped(size.kept.into()));
        let leaves =
            format!("A compaction outputs {summary} tokens and leaves {kept} tokens of history");
        definition.text.assumptions.push(match size.evidence {
            SizeEvidence::SummaryOnly => format!("The summary has {summary} tokens."),
            SizeEvidence::SameAgent(agent) => {
                format!("{leaves}, as {agent} does in public transcripts.")
            }
            SizeEvidence::OwnCompactions => format!("{leaves}, as those in this log did."),
        });
        definition.text.restart_tokens = self.typical_restart;
        definition
    }

    fn server_compaction(&self) -> Result<UnpricedScenario<'a>, Absence> {
        self.require_conversations()?;
        require(
            self.workload.any_call(CompactOnServer::is_offered),
            "it needs Claude 4.6 or later",
        )?;
        let options = self.settings.options;
        let asked = self.in_tokens(options.compact_at.unwrap_or(DEFAULT_SERVER_COMPACTION));
        let at = asked.fixed().map_or(asked, |at| Threshold::Tokens(at.max(LOWEST_TRIGGER)));
        let mut definition = UnpricedScenario::new(
            Caching::Ideal,
            format!("by the API at {}", at.brief()),
            format!(
                "Like ideal-cache, but the API compacts a prompt that passes {at}. The same model \
                 reads that prompt and outputs a summary, which is billed as an extra pass."
            ),
        );
        definition.text.assumptions.push(String::from(if options.system_breakpoint {
            "The system prompt has its own breakpoint, so it stays cached."
        } else {
            "The system prompt has no breakpoint of its own, so it is written again."
        }));
        if options.keep_turns > 0 {
            let turns = plural(options.keep_turns.into(), "turn");
            definition
                .text
                .assumptions
                .push(format!("`pause_after_compaction` keeps the last {turns}."));
        }
        let policy = CompactOnServer { at, sizes: self.sizes, options };
        Ok(self.with_restart_size(definition.managed(policy, Some(at))))
    }

    fn old_results(&self, summarises: bool) -> Result<UnpricedScenario<'a>, Absence> {
        self.require_conversations()?;
        require(self.workload.any_call(|call| call.new_results > 0), "there are no tool results")?;
        let options = self.settings.options;
        let at =
            self.in_tokens(options.clear_at.or(options.compact_at).unwrap_or(DEFAULT_CLEARING));
        let summarizer = self.settings.summarizer.as_deref().filter(|it| it.tariff.is_some());
        let (summary, action) = match summarizer {
            _ if !summarises => (
                format!("cleared from {}", at.brief()),
                format!("Each becomes a placeholder of {PLACEHOLDER_TOKENS} tokens."),
            ),
            Some(model) => (
                format!("summarised from {}", at.brief()),
                format!(
                    "A call to {} cuts each one that is longer than {} tokens down to {}.",
                    model.spec.name,
                    grouped(u64::from(options.result_summary_tokens) * u64::from(WORTHWHILE_RATIO)),
                    grouped(options.result_summary_tokens.into())
                ),
            ),
            None => {
                return Err(Absence::Unsupported(
                    "no cheaper model is known; name one with --summarizer",
                ));
            }
        };
        let assumption = format!(
            "Like ideal-cache, but once a prompt passes {at} and at least {} tokens can be freed, \
             all tool results older than the last {} are shortened in one batch. {action} The \
             results of one turn count as one, and each batch writes the history again.",
            grouped(options.clear_at_least.into()),
            plural(options.keep_results.into(), "turn")
        );
        let policy =
            OldResults { at, options, summarizer: if summarises { summarizer } else { None } };
        Ok(UnpricedScenario::new(Caching::Ideal, summary, assumption).managed(policy, Some(at)))
    }

    fn notes(&self) -> Result<UnpricedScenario<'a>, Absence> {
        let sizes = self.settings.restarts.ok_or(Absence::Irrelevant)?;
        self.require_conversations()?;
        let steps = plural(sizes.notes_every.into(), "step");
        let assumption = format!(
            "Like ideal-cache, but after every {steps} an extra call outputs {} tokens of notes. The \
             agent then starts again from its tools, its system prompt and those notes.",
            grouped(sizes.notes_tokens.into())
        );
        let definition =
            UnpricedScenario::new(Caching::Ideal, format!("restart every {steps}"), assumption);
        Ok(definition.managed(Notes(sizes), None))
    }

    fn sub_agents(&self) -> Result<UnpricedScenario<'a>, Absence> {
        let sizes = self.settings.restarts.ok_or(Absence::Irrelevant)?;
        self.require_conversations()?;
        let steps = plural(sizes.sub_agent_steps.into(), "step");
        let assumption = format!(
            "Like ideal-cache, but a fresh sub-agent does each stretch of {steps}. It starts from \
             the tools, the system prompt and a brief of {} tokens, and ends with a report of {} \
             tokens. A lead agent writes the briefs and reads the reports.",
            grouped(sizes.brief_tokens.into()),
            grouped(sizes.handback_tokens.into())
        );
        let definition =
            UnpricedScenario::new(Caching::Ideal, format!("one for every {steps}"), assumption);
        Ok(definition.managed(SubAgents(sizes), None))
    }

    fn require_lifetimes(&self) -> Result<(), Absence> {
        let is_offered = self.workload.any_call(|call| has_claude_lifetimes(&call.model));
        require(is_offered, "the model offers no choice between 5 minutes and 1 hour")?;
        require(self.workload.any_call(|call| call.is_dated), "the log has no timestamps")
    }

    fn lifetime(&self, expiry: Expiry, length: &str) -> Result<UnpricedScenario<'a>, Absence> {
        self.require_lifetimes()?;
        let assumption = format!(
            "Every break is fixed, and entries last {length}. Cache hits that the log shows on \
             the tools and system prompt still count after an expiry."
        );
        Ok(UnpricedScenario::new(
            Caching::Unbroken(expiry),
            format!("no break, {length}"),
            assumption,
        ))
    }

    fn keep_alive(&self) -> Result<UnpricedScenario<'a>, Absence> {
        self.require_lifetimes()?;
        let can_be_pinged =
            |call: &CallCost| call.accepts_pings && has_claude_lifetimes(&call.model);
        require(
            self.workload.any_call(can_be_pinged),
            "the API rejects `max_tokens: 0` together with the settings of these requests",
        )?;
        Ok(UnpricedScenario::new(
            Caching::Unbroken(Expiry::KeptAlive(u8::MAX)),
            format!("ttl-5m, a ping every {PING_SECONDS} s"),
            format!(
                "Like ttl-5m, but a ping reads the prompt every {PING_SECONDS} seconds of a pause, \
                 until the pings would cost more than writing it again. No ping is sent after the \
                 last call of a conversation."
            ),
        ))
    }
}
