//! The cheapest settings, as things to do and as request fields to paste.

mod choice;
mod request;

use serde::Serialize;
use serde_json::{Map, Value};

use super::bench::{Bench, Trial};
use super::caching::{Caching, Expiry, PING_SECONDS};
use super::outcome::Outcome;
use super::scene::price;
use super::settings::Miss;
use super::turn::Turn;
use super::writes::Writes;
use super::{Scenario, Source};
use crate::model::{Family, Priced, Usd};
use crate::words::{grouped, plural, tokens};
pub(super) use choice::{Choice, Context};

/// A saving under this share of the bill is not worth a change.
pub(super) const NEGLIGIBLE: f64 = 0.02;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Advice {
    /// Against the first scenario. Negative where staying inside the window costs more.
    pub saving_usd: Usd,
    /// The calls after which a compaction, or else a cache write, has paid for itself.
    pub payback_calls: Option<u64>,
    /// Empty if no change is worth making.
    pub actions: Vec<String>,
    /// Fields to merge into the request body.
    pub request: Map<String, Value>,
    /// The `anthropic-beta` header that those fields need.
    pub beta: Option<&'static str>,
}

/// Something to do, and what it saves once the actions before it are taken.
type Action = (String, Usd);

/// The work as it is, and the settings that it should have.
struct Case<'a> {
    bench: &'a Bench<'a>,
    model: &'a Priced,
    choice: Choice,
    bill: Usd,
    negligible: Usd,
}

impl Advice {
    pub(super) fn new(
        bench: &Bench,
        model: &Priced,
        (choice, best): (Choice, Outcome),
        baseline: &Scenario,
    ) -> Self {
        let bill = baseline.usd.unwrap_or_default();
        let negligible = Usd::from_dollars(bill.dollars() * NEGLIGIBLE);
        let case = Case { bench, model, choice, bill, negligible };
        let mut advice = Self { saving_usd: bill - best.usd, ..Self::default() };
        let cached = bench.run(&Trial::as_recorded(choice.caching)).usd;
        let mut actions = case.caching_actions(cached);
        let changes_marks = choice.caching.moves_breakpoints()
            || case.lifetime_action().is_some()
            || (case.is_plan() && !actions.is_empty());
        actions.extend(
            context_action(choice.context, &best, bench.settings.source)
                .map(|it| (it, cached - best.usd)),
        );
        let worth = actions.iter().map(|&(_, saving)| saving).sum::<Usd>().min(advice.saving_usd);
        if worth <= negligible && baseline.overflows_at_call.is_none() {
            return advice;
        }

        advice.actions = sentences(actions, baseline.overflows_at_call.is_some());
        advice.payback_calls = best.payback_calls().or_else(|| case.write_payback());
        if matches!(bench.settings.source, Source::Plan(_) | Source::Requests { native: true }) {
            if changes_marks {
                advice.request = request::caching(bench, model, choice);
            }
            let edits = request::context(bench.settings, choice.context);
            if let Some((edits, beta)) = edits.filter(|_| request::is_claude(model)) {
                advice.request.insert("context_management".into(), edits);
                advice.beta = Some(beta);
            }
        }
        advice
    }
}

impl Case<'_> {
    fn is_plan(&self) -> bool {
        matches!(self.bench.settings.source, Source::Plan(_))
    }

    /// What brings the bill down to `cached`.
    fn caching_actions(&self, cached: Usd) -> Vec<Action> {
        let Self { bench, choice, bill, negligible, .. } = *self;
        let Caching::Timed(_, writes) = choice.caching else {
            let action = ("Turn caching off: too little is read again.".to_owned(), bill - cached);
            return Vec::from_iter(bench.has_cache().then_some(action));
        };
        let lifetime = self.lifetime_action();
        if let Some(placement) = self.placement(writes) {
            let breaks = bench.turns().any(|turn| {
                bench.settings.is_reported(turn.call) && turn.pause < PING_SECONDS as f32
            });
            let fix = breaks.then(|| "Also fix what `ctxlint check` reports.".to_owned());
            let parts: Vec<_> = [Some(placement), lifetime, fix].into_iter().flatten().collect();
            return Vec::from_iter((cached != bill).then(|| (parts.join(" "), bill - cached)));
        }

        let own = Caching::Timed(bench.own_expiry(), writes);
        let shortfalls = [
            (Miss::Plain, "Avoid the cache misses that `ctxlint check` reports."),
            (
                Miss::AtCut,
                "Let summary calls, and the prompts after them, read what is already cached.",
            ),
            (
                Miss::Unseen,
                "Make sure that the cache is hit: the log has no cache counters to show it.",
            ),
        ];
        // Those too small to mention cannot add up to a saving that matters.
        let mut actions: Vec<_> = (shortfalls.into_iter())
            .map(|(miss, text)| (text.to_owned(), self.shortfall(own, miss)))
            .filter(|(_, saving)| saving.0 > negligible.0 / 4)
            .collect();
        let fixed = || bench.run(&Trial::as_recorded(own)).usd;
        actions.extend(lifetime.map(|text| (text, fixed().min(bill) - cached)));
        actions
    }

    /// Where the breakpoints should go, unless they stay.
    fn placement(&self, writes: Writes) -> Option<String> {
        let takes_marks = self.model.spec.cache.family == Family::Breakpoints;
        Some(match writes {
            Writes::Kept | Writes::NeededOrRecorded => return None,
            Writes::Needed if !takes_marks => {
                "Only ever append to the prompt, so that it stays cached.".to_owned()
            }
            Writes::Needed | Writes::Everything if self.bench.peak() > 0 => {
                "Put cache breakpoints after the system prompt and on the last block.".to_owned()
            }
            Writes::Shared(mark) => format!(
                "Put one cache breakpoint where the prompts stop being alike, about {} tokens in, \
                 and none later.",
                tokens(mark.into())
            ),
            _ => "Put one cache breakpoint after the system prompt, and none later.".to_owned(),
        })
    }

    fn lifetime_action(&self) -> Option<String> {
        let Caching::Timed(expiry, writes) = self.choice.caching else { return None };
        let ttl = self.choice.ttl(self.model).filter(|_| expiry != self.bench.own_expiry())?;
        Some(match expiry {
            Expiry::KeptAlive => format!(
                "Cache for {ttl}, and in a pause resend the prompt with `max_tokens: 0` every \
                 {PING_SECONDS} s."
            ),
            _ if !self.bench.settings.builds_requests() => format!(
                "Cache for {ttl}: set `promptCacheTtl` and `subagentPromptCacheTtl` to \"{ttl}\" \
                 in Claude Code's settings.json (2.1.243 or later)."
            ),
            Expiry::Long if !request::is_claude(self.model) => {
                format!("Cache for {ttl}, which takes the Responses API.")
            }
            _ if writes == Writes::Kept && request::is_claude(self.model) => {
                format!("Cache for {ttl}: set `\"ttl\": \"{ttl}\"` on every breakpoint.")
            }
            _ => format!("Cache for {ttl}."),
        })
    }

    /// What the calls with this kind of miss paid beyond their price under `caching`.
    fn shortfall(&self, caching: Caching, miss: Miss) -> Usd {
        let gap = |turn: &Turn| {
            let (sizes, usage) = (turn.sizes, caching.usage(turn, &turn.sizes));
            let fixed = caching.tokens(turn, sizes.prompt, usage.read, usage.cached, turn.output);
            price(turn.model, &turn.step.tokens) - price(turn.model, &fixed)
        };
        self.bench.turns().filter(|turn| Miss::of(turn.step) == miss).map(gap).sum()
    }

    /// The reads that it takes to win back the premium on a write.
    fn write_payback(&self) -> Option<u64> {
        let rates = self.model.tariff.as_ref()?.base;
        let write = match self.choice.caching {
            Caching::Timed(Expiry::Long, _) => rates.write_long,
            Caching::Timed(..) | Caching::Ideal => rates.write_short,
            Caching::Off | Caching::Recorded => return None,
        };
        let saved_per_read = rates.input.checked_sub(rates.read).filter(|&saved| saved > 0)?;
        Some(write.saturating_sub(rates.input).div_ceil(saved_per_read))
    }
}

fn sentences(actions: Vec<Action>, overflowed: bool) -> Vec<String> {
    // Where one action only pays together with another, separate figures would mislead.
    let apart = actions.len() > 1 && actions.iter().all(|&(_, saving)| saving > Usd::ZERO);
    let last = actions.len().saturating_sub(1);
    let sentence = |(place, (text, saving)): (usize, Action)| match saving > Usd::ZERO {
        true if apart => format!("{text} Saves {saving}."),
        false if place < last => format!("{text} This pays only together with the next step."),
        false if overflowed => format!("{text} This keeps the prompt inside the window."),
        _ => text,
    };
    actions.into_iter().enumerate().map(sentence).collect()
}

fn context_action(context: Context, best: &Outcome, source: Source) -> Option<String> {
    let action = match context {
        Context::AsRecorded => return None,
        Context::Whole => return Some("Stop compacting.".to_owned()),
        Context::Compact(_) if matches!(source, Source::Transcript { claude_code: true }) => {
            "Run `/compact`"
        }
        Context::Compact(_) => "Compact",
        Context::ServerCompact(_) => "Let the API compact",
        Context::Clear(_) => "Clear old tool results",
    };
    let payback = best.payback_calls().map_or_else(String::new, |calls| match calls {
        0 => ", which pays back at once".to_owned(),
        _ => format!(", which pays back in {}", plural(calls, "call")),
    });
    Some(format!("{action} at {} tokens{payback}.", grouped(context.trigger()?.into())))
}
