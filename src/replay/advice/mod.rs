//! The cheapest settings, as things to do and as request fields to paste.

mod choice;
mod request;

use serde::Serialize;
use serde_json::{Map, Value};

use super::bench::{Bench, Trial};
use super::caching::{Caching, Expiry, PING_SECONDS};
use super::outcome::Outcome;
use super::scene::price;
use super::turn::Turn;
use super::{Scenario, Source};
use crate::model::{Basis, Family, Lifetime, Priced, Step, Usd};
use crate::words::{grouped, plural};
pub(super) use choice::{Choice, Context};

/// A saving under this share of the bill is not worth a change.
const NEGLIGIBLE: f64 = 0.02;
/// Fewer lone calls than this may be conversations that the log cut short.
const FEWEST_LONE_CALLS: usize = 10;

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
        let (mut actions, changes_marks) = case.caching_actions(cached);
        actions.extend(context_action(choice.context, &best).map(|it| (it, cached - best.usd)));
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
    /// What brings the bill down to `cached`, and whether that takes other breakpoints.
    fn caching_actions(&self, cached: Usd) -> (Vec<Action>, bool) {
        let Self { bench, choice, bill, negligible, .. } = *self;
        let has_cache = bench.turns().any(|turn| turn.sizes.really_cached > 0);
        let lifetime = self.lifetime_action();
        if choice.caching == Caching::Off {
            let action = ("Turn caching off: too little is read again.".to_owned(), bill - cached);
            return (Vec::from_iter(has_cache.then_some(action)), false);
        }
        let needs_marks = self.model.spec.cache.family == Family::Breakpoints;
        if !has_cache && (needs_marks || matches!(bench.settings.source, Source::Plan(_))) {
            let start = match needs_marks {
                true if request::mostly_converses(bench) => {
                    "Put cache breakpoints after the system prompt and on the last block."
                }
                true => "Put a cache breakpoint at the end of what the prompts share.",
                false => "Only ever append to the prompt, so that it stays cached.",
            };
            let text = lifetime.map_or(start.to_owned(), |lifetime| format!("{start} {lifetime}"));
            let pays = cached != bill;
            return (Vec::from_iter(pays.then_some((text, bill - cached))), pays);
        }

        let own = match choice.caching {
            Caching::Timed(_, writes) => Caching::Timed(self.own_expiry(), writes),
            untimed => untimed,
        };
        let fixed = bench.run(&Trial::as_recorded(own)).usd;
        let (lone_calls, lone_waste) = self.unread_writes(own, |turn| turn.parent.is_none());
        let (_, last_waste) = self.unread_writes(own, |turn| turn.parent.is_some());
        let unseen = self.shortfall(is_unseen);
        let at_cuts =
            self.shortfall(|step| !is_unseen(step) && (step.compacted || step.writes_summary));
        let misses = bill - fixed - lone_waste - last_waste - unseen - at_cuts;
        let shortfalls = [
            (
                "Avoid the cache misses. `ctxlint check` names the causes that the log shows.",
                misses,
            ),
            (
                "Let summary calls, and the prompts after them, read what is already cached.",
                at_cuts,
            ),
            ("Make sure that the cache is hit: the log has no cache counters to show it.", unseen),
        ];
        let material = shortfalls.into_iter().filter(|&(_, saving)| saving > negligible);
        let mut actions: Vec<_> =
            material.map(|(text, saving)| (text.to_owned(), saving)).collect();
        if lone_waste > negligible && lone_calls >= FEWEST_LONE_CALLS {
            let text = "On calls that nothing continues, cache only what the prompts share.";
            actions.push((text.to_owned(), lone_waste));
        }
        let changes_marks = lifetime.is_some();
        actions.extend(lifetime.map(|text| (text, fixed.min(bill) - cached)));
        (actions, changes_marks)
    }

    /// The lifetime that most prompt tokens were sent with.
    fn own_expiry(&self) -> Expiry {
        let vote = |turn: &Turn| {
            i64::from(turn.sizes.prompt) * if turn.lifetime == Lifetime::Long { 1 } else { -1 }
        };
        if self.bench.turns().map(vote).sum::<i64>() > 0 { Expiry::Long } else { Expiry::Short }
    }

    fn lifetime_action(&self) -> Option<String> {
        let Caching::Timed(expiry, _) = self.choice.caching else { return None };
        let ttl = self.choice.ttl(self.model).filter(|_| expiry != self.own_expiry())?;
        Some(match expiry {
            Expiry::KeptAlive => format!(
                "Cache for {ttl}, and in a pause resend the prompt with `max_tokens: 0` every \
                 {PING_SECONDS} s."
            ),
            Expiry::Long if !request::is_claude(self.model) => {
                format!("Cache for {ttl}, which takes the Responses API.")
            }
            _ => format!("Cache for {ttl}."),
        })
    }

    /// How many calls that nothing continues paid for a write that `caching` leaves out, and what.
    fn unread_writes(&self, caching: Caching, which: fn(&Turn) -> bool) -> (usize, Usd) {
        let waste = |turn: &Turn| {
            let (sizes, usage) = (turn.sizes, caching.usage(turn, &turn.sizes));
            let cost = |cached| {
                price(turn.model, &caching.tokens(turn, sizes.prompt, usage.read, cached, 0))
            };
            cost(sizes.really_cached.max(usage.cached)) - cost(usage.cached)
        };
        let last_calls = self.bench.turns().filter(|turn| !turn.goes_on && which(turn));
        let wastes = last_calls.map(waste).filter(|&waste| waste > Usd::ZERO);
        wastes.fold((0, Usd::ZERO), |(calls, sum), waste| (calls + 1, sum + waste))
    }

    /// What some calls paid for the tokens that they could have read.
    fn shortfall(&self, which: fn(&Step) -> bool) -> Usd {
        let gap = |turn: &Turn| {
            let (model, step) = (turn.model, turn.step);
            let missed = turn.sizes.ideal_read > turn.sizes.really_read;
            missed.then(|| price(model, &step.tokens) - price(model, &step.ideal()))
        };
        self.bench.turns().filter(|turn| which(turn.step)).filter_map(gap).sum()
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

/// Whether a call is priced as uncached only for want of evidence.
fn is_unseen(step: &Step) -> bool {
    match step.basis {
        Basis::Estimated => step.model.spec.cache.family == Family::Unknown,
        basis => basis == Basis::RecordedWithoutCache,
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

fn context_action(context: Context, best: &Outcome) -> Option<String> {
    let action = match context {
        Context::AsRecorded => return None,
        Context::Whole => return Some("Stop compacting.".to_owned()),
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
