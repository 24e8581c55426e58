//! One call as the rules see it.

use super::hindsight::Hindsight;
use crate::analysis::Analysis;
use crate::analysis::cache::{self, Forecast, Obstacle, Point, SharedPrefix, TokenScale, View};
use crate::analysis::diff::history::HistoryChange;
use crate::analysis::diff::{self, Change, Pair};
use crate::analysis::lineage::Link;
use crate::ingest::CallLog;
use crate::model::{
    Agent, Block, CacheRules, Call, CallCost, CallId, Evidence, Labels, ModelSpec, NodeId, Outcome,
    PromptTree, Section, Tokens, Weight,
};

/// After this long, every cache is cold unless the request asked for a longer lifetime.
pub const COLD_SECONDS: f64 = 3600.0;

/// A size that is estimated from text can be wrong by this factor.
const ESTIMATE_MARGIN: f64 = 1.25;

/// The parts of the configuration that rules read.
#[derive(Clone, Debug, Default)]
pub struct RuleOptions {
    /// Strings that must survive every compaction.
    pub must_keep: Vec<String>,
    /// The most tokens that one conversation may be billed for.
    pub token_budget: Option<u64>,
}

#[derive(Clone, Copy)]
pub struct CallContext<'a> {
    pub analysis: &'a Analysis,
    pub hindsight: &'a Hindsight,
    pub options: &'a RuleOptions,
    pub id: CallId,
    /// How the request differs from the parent's or, if there is no parent, from the peer's.
    pub changes: &'a [Change],
    record: &'a Call,
    link: &'a Link,
    scale: &'a TokenScale,
    forecast: &'a Forecast,
    cost: &'a CallCost,
    /// Many rules ask for this, so it is worked out once.
    is_real_miss: bool,
}

/// Whether a call read everything that its parent or peer had left in the cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reuse {
    All,
    Less,
    /// Usage is missing, comes from a mock, or is consistent with both `All` and `Less`.
    Unknown,
}

/// Whether the usage agreed with the cache model's forecast.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ForecastOutcome {
    Held,
    ReadLess,
    /// There is nothing to compare, or the call read more because of traffic outside the log.
    NotComparable,
}

impl<'a> CallContext<'a> {
    #[inline]
    pub(super) fn new(
        analysis: &'a Analysis,
        hindsight: &'a Hindsight,
        options: &'a RuleOptions,
        id: CallId,
    ) -> Self {
        let call = Self {
            analysis,
            hindsight,
            options,
            id,
            changes: &analysis.changes[id],
            record: analysis.log.call(id),
            link: &analysis.links[id],
            scale: &analysis.scales[id],
            forecast: &analysis.forecasts[id],
            cost: &analysis.costs[id],
            is_real_miss: false,
        };
        Self { is_real_miss: call.lost_more_than_margin(), ..call }
    }

    pub fn other(self, id: CallId) -> Self {
        Self::new(self.analysis, self.hindsight, self.options, id)
    }

    pub fn parent(self) -> Option<Self> {
        self.link().parent().map(|parent| self.other(parent))
    }

    /// This call together with the one that `changes` are measured against.
    pub fn pair(self) -> Option<Pair<'a>> {
        self.analysis.pair(self.id)
    }

    pub fn log(self) -> &'a CallLog {
        &self.analysis.log
    }

    pub fn prompts(self) -> &'a PromptTree {
        &self.log().prompts
    }

    /// The call as it was read from the log.
    pub fn record(self) -> &'a Call {
        self.record
    }

    pub fn labels(self) -> &'a Labels {
        self.log().labels(self.record())
    }

    pub fn link(self) -> &'a Link {
        self.link
    }

    /// The number of the call's conversation.
    pub fn thread(self) -> u32 {
        self.analysis.threads[self.id]
    }

    /// The longest prefix that an earlier call sent too, whether or not it was cached.
    pub fn shared_prefix(self) -> Option<SharedPrefix> {
        self.analysis.shared_prefixes[self.id]
    }

    pub fn history_change(self) -> HistoryChange {
        self.link().relation.shape
    }

    pub fn scale(self) -> &'a TokenScale {
        self.scale
    }

    pub fn forecast(self) -> &'a Forecast {
        self.forecast
    }

    /// Why the call could not read a longer cache entry. An entry that was written only seconds
    /// earlier counts as an obstacle only if the usage shows a miss.
    pub fn obstacle(self) -> Option<Obstacle> {
        match self.forecast().obstacle? {
            Obstacle::Young if self.forecast_outcome() != ForecastOutcome::ReadLess => None,
            obstacle => Some(obstacle),
        }
    }

    pub fn cost(self) -> &'a CallCost {
        self.cost
    }

    pub fn spec(self) -> &'a ModelSpec {
        &self.cost().model.spec
    }

    pub fn cache(self) -> &'a CacheRules {
        &self.spec().cache
    }

    pub fn view(self) -> Option<View<'a>> {
        View::new(self.log(), &self.analysis.profiles, self.id)
    }

    /// The last breakpoint that the request puts on a block. Returns `None` if the request also
    /// asks for an automatic breakpoint, because that one is always last.
    pub fn last_explicit_breakpoint(self) -> Option<Point> {
        if self.record().config.automatic_breakpoint.is_some() {
            return None;
        }
        let prompt = self.record().prompt?;
        let has_breakpoint =
            |&section: &Section| self.prompts().breakpoints(prompt[section]).next().is_some();
        let section = Section::ALL.into_iter().rfind(has_breakpoint)?;
        self.view()?.breakpoints_in(section).next().map(|(point, _)| point)
    }

    /// The last node of the history.
    pub fn history(self) -> NodeId {
        self.record().prompt.unwrap_or_default()[Section::History]
    }

    /// The nodes of the history after the prefix that it shares with the parent's.
    pub fn added(self) -> Vec<NodeId> {
        let (prompts, old) = (self.prompts(), self.parent().map(Self::history).unwrap_or_default());
        prompts.beyond(prompts[prompts.common(old, self.history())].depth, self.history())
    }

    pub fn reply(self) -> &'a [Block] {
        self.prompts().reply(self.record().answer.reply)
    }

    /// The agent whose transcript this call comes from, such as "Claude Code".
    pub fn agent(self) -> Option<Agent> {
        self.record().config.agent
    }

    /// Whether the log holds the whole request, including its cache breakpoints.
    pub fn is_fully_logged(self) -> bool {
        let record = self.record();
        record.prompt.is_some() && !self.link().partial && !record.config.unlogged.any()
    }

    /// Whether the log holds the whole request of this call, and of its parent if it has one.
    pub fn is_compared_in_full(self) -> bool {
        self.is_fully_logged() && self.parent().is_none_or(Self::is_fully_logged)
    }

    /// Whether the request has a cache breakpoint of any kind.
    pub fn asks_for_caching(self) -> bool {
        self.record().config.automatic_breakpoint.is_some()
            || self.last_explicit_breakpoint().is_some()
    }

    /// Whether `tokens` reaches the model's minimum cacheable size, even if the estimate is too
    /// high.
    pub fn is_surely_cacheable(self, tokens: u32) -> bool {
        f64::from(tokens) >= ESTIMATE_MARGIN * f64::from(self.cache().minimum)
    }

    /// Whether `tokens` is under the model's minimum cacheable size, even if the estimate is too
    /// low.
    pub fn is_surely_too_short(self, tokens: u32) -> bool {
        f64::from(tokens) * ESTIMATE_MARGIN < f64::from(self.cache().minimum)
    }

    /// Whether the two calls are in one file, or both have timestamps. Otherwise they may be months
    /// apart, and one cannot be expected to read what the other cached.
    pub fn is_near(self, other: CallId) -> bool {
        let (this, other) = (self.record(), self.log().call(other));
        this.file == other.file || (this.time.is_some() && other.time.is_some())
    }

    /// If this call follows a compaction: the call that wrote the summary.
    pub fn summary_writer(self) -> Option<Self> {
        let parent = self.parent()?;
        let side_call = || self.hindsight.summary_writer(parent.id).map(|id| self.other(id));
        if parent.cost().writes_summary { Some(parent) } else { side_call() }
    }

    /// The seconds since the parent started.
    pub fn pause(self) -> Option<f64> {
        let parent = self.log().call(self.link().parent()?);
        Some(self.record().time?.seconds_since(parent.time?).max(0.0))
    }

    /// The recorded usage, if it shows what a real cache did.
    pub fn usage(self) -> Option<Tokens> {
        self.scale().trusted.then(|| self.cost().tokens.wide())
    }

    /// How the prompt was billed: as recorded, or as simulated if usage has no cache counts.
    pub fn billed(self) -> Tokens {
        match &self.record().answer.usage {
            Some(usage) if !usage.has_cache_counters => {
                self.forecast().split(usage.tokens.prompt() as u32, usage.tokens.output.into())
            }
            _ => self.cost().tokens.wide(),
        }
    }

    /// The tokens that the call did not read, but would have with no break and no expiry.
    pub fn lost_tokens(self) -> u64 {
        u64::from(self.cost().ideal_read).saturating_sub(self.billed().read)
    }

    /// The tokens that the call would read with no break and no expiry. A mock's usage is
    /// meaningless, so for a mock this is estimated from the text.
    pub fn readable(self) -> u32 {
        if !self.scale().is_mock() {
            return self.cost().ideal_read;
        }
        let shared = self.shared_prefix().map_or(0, |shared| self.scale().at(shared.weight));
        self.cache().cacheable(shared)
    }

    /// The tokens that the call read from the cache. For a mock, this is the forecast.
    pub fn read(self) -> u32 {
        if self.scale().is_mock() {
            self.forecast().read.unwrap_or(0)
        } else {
            self.billed().read as u32
        }
    }

    /// Whether the call lost more tokens than rounding, estimation errors or trimming by the server
    /// can explain.
    pub fn is_real_miss(self) -> bool {
        self.is_real_miss
    }

    #[inline]
    fn lost_more_than_margin(self) -> bool {
        let readable = u64::from(self.readable());
        if readable == 0 {
            return false;
        }
        let margin = if self.is_fully_logged() { 64 } else { (readable / 20).max(2000) };
        readable.saturating_sub(self.read().into()) > self.cache().slack(readable).unwrap_or(margin)
    }

    /// Whether usage shows a miss that the cache model did not expect.
    pub fn is_surprising_miss(self) -> bool {
        self.is_real_miss() && self.forecast_outcome() == ForecastOutcome::ReadLess
    }

    /// `Confirmed` if the usage shows that the call lost tokens.
    pub fn evidence_of_loss(self) -> Evidence {
        self.evidence(self.usage().is_some() && self.lost_tokens() > 0)
    }

    /// `Confirmed` if the log shows that the API rejected the request.
    pub fn evidence_of_rejection(self) -> Evidence {
        self.evidence(matches!(
            self.record().answer.outcome,
            Outcome::Rejected | Outcome::CachingRejected
        ))
    }

    /// `Confirmed` if the call's size comes from its usage, and is not estimated from its text.
    pub fn evidence_of_size(self) -> Evidence {
        self.evidence(self.record().answer.usage.is_some() && !self.scale().misfit)
    }

    /// Whether the API rejected this request as invalid, or the log has no answer. A rate limit or
    /// an overload does not count, because the retry will show whether the request is valid.
    pub fn may_be_rejected(self) -> bool {
        matches!(
            self.record().answer.outcome,
            Outcome::Rejected | Outcome::CachingRejected | Outcome::Unanswered
        )
    }

    /// Whether the usage comes from `record --replay`, and not from a provider.
    pub fn is_replayed(self) -> bool {
        self.record().is_replayed()
    }

    /// Whether the call is priced by a mock's made-up counts, and not by the simulation.
    pub fn is_priced_by_mock(self) -> bool {
        self.analysis.is_priced_by_mock(self.id)
    }

    /// `Confirmed` if the log shows what a rule claims.
    pub fn evidence(self, is_shown: bool) -> Evidence {
        if is_shown && !self.is_replayed() { Evidence::Confirmed } else { Evidence::Predicted }
    }

    pub fn reuse(self) -> Reuse {
        let earlier = self.link().compared_with().map(|id| self.other(id));
        let (Some(usage), Some(earlier)) = (self.usage(), earlier.filter(|e| e.usage().is_some()))
        else {
            return Reuse::Unknown;
        };
        let left = u64::from(cache::left_by(earlier.record(), earlier.cache()).unwrap_or(0));
        let read_all = if self.cache().is_best_effort() {
            // A best-effort cache rounds each read down, so a change near the end of the prompt may
            // cost nothing on this call. Only a read that goes well past the change proves that the
            // change is harmless.
            let sent = u64::from(earlier.scale().tokens);
            let change = self.changes.first().map_or(0, |change| self.scale().at(change.intact));
            (usage.read >= sent && sent >= earlier.cache().minimum.max(1).into())
                || (usage.read * 8 >= sent * 7 && usage.read > u64::from(change) * 5 / 4 + 64)
        } else {
            left > 0 && usage.read >= left
        };
        match read_all {
            true => Reuse::All,
            false if usage.read < left => Reuse::Less,
            false => Reuse::Unknown,
        }
    }

    pub fn forecast_outcome(self) -> ForecastOutcome {
        let forecast = self.forecast();
        let (Some(expected), Some(usage)) = (forecast.read.map(u64::from), self.usage()) else {
            return ForecastOutcome::NotComparable;
        };
        let margin = if forecast.exact { 16 } else { expected / 5 };
        let tolerance = self.cache().slack(expected).unwrap_or(margin);
        let has_nothing_to_read = expected == 0 && self.link().parent().is_none();
        if has_nothing_to_read || self.is_replayed() || usage.read > expected + tolerance {
            ForecastOutcome::NotComparable
        } else if usage.read + tolerance >= expected {
            ForecastOutcome::Held
        } else {
            ForecastOutcome::ReadLess
        }
    }

    /// The unchanged tokens of the tools and system prompt that cannot be read from the cache
    /// because of `change`.
    pub fn stranded_tokens(self, change: &Change) -> u32 {
        self.pair().map_or(0, |pair| self.scale().span(diff::stranded_weight(pair, change)))
    }

    /// Whether a change is at the end of the system prompt, so that hardly any fixed text is lost
    /// with it.
    pub fn ends_system_prompt(self, change: &Change) -> bool {
        const LITTLE: Weight = Weight(128);
        change.section == Section::System
            && self.pair().is_some_and(|pair| diff::stranded_weight(pair, change) < LITTLE)
    }

    /// How this call's API spells a cache breakpoint, for use in a sentence.
    pub fn breakpoint_syntax(self) -> &'static str {
        self.record().config.breakpoint_syntax(self.cache().family)
    }
}
