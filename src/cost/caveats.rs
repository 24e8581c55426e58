//! The notes on a bill: why it may be inexact, and which calls in it the user may not expect.

use std::fmt;

use rustc_hash::FxHashMap;
use serde::{Serialize, Serializer};

use super::groups::BillGroups;
use crate::analysis::Analysis;
use crate::catalog::agents::AgentFacts;
use crate::model::humanize::{percent, plural, some_of};
use crate::model::{Call, CallCost, CallId, Location, Totals, Usd};

const MOST_NAMED: usize = 3;
/// The cost that a client logged is mentioned if it differs from ctxlint's figure by more than this
/// share.
const TOLERATED_DIFFERENCE: f64 = 0.02;
/// Requests that were sent again are mentioned from this share of the bill. A few are normal, as when
/// a user asks for another answer.
const NOTABLE_RESENT_SHARE: f64 = 0.05;

/// A note on the figures. It is written to every format as a sentence.
#[derive(Clone, Debug, PartialEq)]
pub enum CostCaveat {
    UncountedInput,
    Unpriced {
        calls: u64,
        models: String,
    },
    ChargedWithoutRates {
        calls: u64,
    },
    ClientFigure {
        calls: u64,
    },
    ClientDisagrees {
        calls: u64,
        ours: Usd,
        theirs: Usd,
    },
    Sums {
        calls: u64,
    },
    NoUsage {
        calls: u64,
    },
    NoCacheCounters {
        calls: u64,
    },
    NoSize {
        calls: u64,
    },
    Simulated {
        calls: u64,
    },
    UnknownLifetime {
        calls: u64,
    },
    MissingSummaryCalls {
        compactions: u64,
    },
    StubOutput {
        calls: u64,
    },
    CopiedIntoFork {
        calls: u64,
        cost: Option<(Usd, f64)>,
    },
    Resent {
        calls: u64,
        usd: Usd,
        share: f64,
        first: Location,
    },
    TextDoesNotFitUsage {
        calls: u64,
    },
    /// A sentence from an earlier stage, such as how a price from the command line was applied.
    Other(String),
}

impl CostCaveat {
    /// The caveats that apply to a log.
    pub fn all(analysis: &Analysis, by_model: &BillGroups) -> Vec<Self> {
        let models = &by_model.groups;
        let total: Totals = models.iter().map(|model| model.totals).sum();
        let (mut charged, mut simulated, mut lifetimes, mut compactions) = (0, 0, 0, 0);
        let (mut stubs, mut misfits, mut copied) = (0, 0, Totals::default());
        let (mut sums, mut compared, mut ours, mut theirs) = (0, 0, Usd::ZERO, Usd::ZERO);
        for (id, cost) in analysis.costs.enumerate() {
            let call = analysis.log.call(id);
            charged += u64::from(
                cost.model.tariff.is_none() && cost.usd().is_some() && !cost.is_client_figure(),
            );
            let extra = call.extra_usage();
            sums += u64::from(extra.is_some_and(|extra| extra.is_sum));
            if let Some(client) = extra.and_then(|extra| extra.client_cost)
                && let Some(own) = cost.usd()
                && !cost.is_client_figure()
            {
                (compared, ours, theirs) = (compared + 1, ours + own, theirs + client);
            }
            simulated += u64::from(call.is_replayed());
            lifetimes += u64::from(hides_lifetime(call, cost));
            misfits += u64::from(analysis.scales[id].misfit);
            if let Some(agent) = AgentFacts::of(&call.config)
                && !extra.is_some_and(|extra| extra.in_session_total)
            {
                compactions += u64::from(agent.omits_summary_calls && cost.compacted);
                stubs += u64::from((1..=agent.stub_output_tokens).contains(&cost.tokens.output));
                if agent.forks_copy_calls && call.time.is_none() {
                    copied += Totals::of(cost);
                }
            }
        }
        let unpriced: Vec<_> = models.iter().filter(|it| it.totals.unpriced_calls > 0).collect();
        let models = some_of(unpriced.iter().take(MOST_NAMED).map(|it| &it.name), unpriced.len());
        let with_share = |part: Totals| {
            let (usd, all) = part.usd.zip(total.usd.filter(|&all| all > Usd::ZERO))?;
            Some((usd, usd.dollars() / all.dollars()))
        };
        let resent = resent_calls(analysis);
        let resent = with_share(resent.iter().map(|&id| Totals::of(&analysis.costs[id])).sum())
            .filter(|&(_, share)| share >= NOTABLE_RESENT_SHARE)
            .map(|(usd, share)| {
                let first = analysis.log.location(resent[0]);
                Self::Resent { calls: resent.len() as u64, usd, share, first }
            });
        let differs = (ours - theirs).dollars().abs() > theirs.dollars() * TOLERATED_DIFFERENCE;
        let all = [
            Self::Simulated { calls: simulated },
            Self::Unpriced { calls: total.unpriced_calls, models },
            Self::ChargedWithoutRates { calls: charged },
            Self::ClientFigure { calls: total.client_priced_calls },
            Self::ClientDisagrees { calls: if differs { compared } else { 0 }, ours, theirs },
            Self::Sums { calls: sums },
            Self::NoUsage { calls: total.estimated_calls },
            Self::NoCacheCounters { calls: total.uncounted_calls },
            Self::NoSize { calls: total.empty_calls },
            Self::UnknownLifetime { calls: lifetimes },
            Self::MissingSummaryCalls { compactions },
            Self::StubOutput { calls: stubs },
            Self::CopiedIntoFork { calls: copied.calls, cost: with_share(copied) },
            Self::TextDoesNotFitUsage { calls: misfits },
        ];
        all.into_iter().chain(resent).filter(|caveat| caveat.calls() > 0).collect()
    }

    fn calls(&self) -> u64 {
        match *self {
            Self::Unpriced { calls, .. }
            | Self::ChargedWithoutRates { calls }
            | Self::ClientFigure { calls }
            | Self::ClientDisagrees { calls, .. }
            | Self::Sums { calls }
            | Self::NoUsage { calls }
            | Self::NoCacheCounters { calls }
            | Self::NoSize { calls }
            | Self::Simulated { calls }
            | Self::UnknownLifetime { calls }
            | Self::MissingSummaryCalls { compactions: calls }
            | Self::StubOutput { calls }
            | Self::CopiedIntoFork { calls, .. }
            | Self::Resent { calls, .. }
            | Self::TextDoesNotFitUsage { calls } => calls,
            Self::UncountedInput | Self::Other(_) => 0,
        }
    }
}

/// The calls that send the same prompt to the same model as the last answered call of their
/// conversation.
fn resent_calls(analysis: &Analysis) -> Vec<CallId> {
    let mut last_answered = FxHashMap::default();
    let is_resent = |&id: &CallId| {
        let (link, call) = (&analysis.links[id], analysis.log.call(id));
        let is_in_conversation = link.parent().is_some() || link.continued;
        if !is_in_conversation || call.failed() || call.answer.usage.is_none() {
            return false;
        }
        let is_whole = call.prompt.is_some() && !link.partial && !call.config.unlogged.any();
        last_answered.insert(analysis.threads[id], call).is_some_and(|last| {
            is_whole && last.prompt == call.prompt && last.config.model == call.config.model
        })
    };
    CallId::all(analysis.costs.len()).filter(is_resent).collect()
}

/// Whether the call wrote to the cache, and the log does not show whether the short or the long
/// lifetime's price applies.
fn hides_lifetime(call: &Call, cost: &CallCost) -> bool {
    cost.tokens.write_short > 0
        && call.answer.usage.as_ref().is_some_and(|usage| !usage.has_lifetimes)
        && (call.config.unlogged.breakpoints || call.prompt.is_none())
        && cost.model.spec.cache.long_lifetime.is_some()
        && cost.model.tariff.as_ref().is_some_and(|it| it.base.write_long > it.base.write_short)
}

impl fmt::Display for CostCaveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let calls = plural(self.calls(), "call");
        match self {
            Self::Unpriced { models, .. } => write!(
                f,
                "No price is known for {models}, so the dollar figures leave out {calls}. Give the \
                 dollars per million input and output tokens, such as `--price 3,15`."
            ),
            Self::ChargedWithoutRates { .. } => write!(
                f,
                "For {calls} the log has a charge but the model's rates are unknown, so every \
                 scenario keeps that charge."
            ),
            Self::ClientFigure { .. } => write!(
                f,
                "No price is known for the model of {calls}, so the bill has the client's own figure \
                 for them, and every scenario keeps it. To price them, give the dollars per million \
                 input and output tokens, such as `--price 3,15`."
            ),
            Self::ClientDisagrees { ours, theirs, .. } => write!(
                f,
                "For {calls} the client's own figure is {theirs}, and ctxlint's is {ours}. The \
                 client may use other prices, or count cached tokens in another way."
            ),
            Self::Sums { .. } => write!(
                f,
                "The log has only totals for some usage, such as an agent's side calls. The bill \
                 includes them as {calls}, at the price of a short prompt."
            ),
            Self::NoUsage { .. } => {
                write!(
                    f,
                    "The log has no usage for {calls}, so their cost is estimated from the text."
                )
            }
            Self::NoCacheCounters { .. } => write!(
                f,
                "The log has no cache counts for {calls}. Such a call is billed as uncached, but \
                 savings are worked out from its simulated cache hits."
            ),
            Self::NoSize { .. } => {
                write!(f, "The bill leaves out {calls} that failed, or whose size is not known.")
            }
            Self::Simulated { .. } => write!(
                f,
                "The usage of {calls} was simulated by `ctxlint record --replay`, and not reported \
                 by a provider."
            ),
            Self::UnknownLifetime { .. } => write!(
                f,
                "The log does not give the cache lifetime of {calls}. Their writes are priced at 5 \
                 minutes; at 1 hour they would cost more."
            ),
            Self::MissingSummaryCalls { compactions } => write!(
                f,
                "The transcript does not record the summary calls behind {}, so the bill is a lower \
                 bound.",
                plural(*compactions, "compaction")
            ),
            Self::StubOutput { .. } => write!(
                f,
                "The output count of {calls} is so low that it was probably logged before the reply \
                 ended, so the bill is a lower bound."
            ),
            Self::CopiedIntoFork { cost, .. } => {
                let cost =
                    cost.map(|(usd, share)| format!(" ({usd}, {} of the total)", percent(share)));
                write!(
                    f,
                    "The bill includes {calls}{} that a forked session copied from its parent, whose \
                     own file was not read.",
                    cost.unwrap_or_default()
                )
            }
            Self::Resent { usd, share, first, .. } => write!(
                f,
                "The bill includes {calls} ({usd}, {} of the total) with the same prompt as a call \
                 that had already been answered. The first is at {first}. Unless you wanted several \
                 answers, look for a client that retries.",
                percent(*share)
            ),
            Self::TextDoesNotFitUsage { .. } => write!(
                f,
                "For {calls}, the token counts do not match the amount of logged text, as happens with \
                 a mock or a logger that shortens text. The total is not affected, but its breakdown \
                 and the savings are rough."
            ),
            Self::UncountedInput => f.write_str(
                "The real bill may be higher than this total, because part of the input is not counted.",
            ),
            Self::Other(sentence) => f.write_str(sentence),
        }
    }
}

impl Serialize for CostCaveat {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
