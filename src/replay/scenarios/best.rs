//! The search for the cheapest settings that a user could really apply.

use rayon::prelude::*;

use super::{
    Absent, Scenario, Setup, clear_tool_results, compaction, find, is_priced, ladder, lifetimes,
    require, server_compaction,
};
use crate::replay::advice::{Advice, Choice, Context};
use crate::replay::bench::{Bench, Trial};
use crate::replay::caching::{Caching, Expiry, Writes};
use crate::replay::engine::Untouched;
use crate::replay::outcome::Outcome;
use crate::replay::{LOWEST_TRIGGER, Source, Threshold};

pub(super) fn set_up(bench: &Bench, earlier: &[Scenario]) -> Result<Setup, Absent> {
    let model = bench.main_model.filter(|_| is_priced(bench));
    let model = model.ok_or(Absent::Unsupported("no model has a price".to_owned()))?;
    let (choice, outcome) = search(bench, earlier);
    require(
        outcome.overflows_at.is_none(),
        "no trigger from 50,000 tokens up stays inside the window",
    )?;

    let mut setup = Setup::new(
        trial(bench, choice),
        choice.summary(model),
        "The cheapest lifetime, breakpoints and trigger found that stay inside the window, with \
         every break fixed and no trigger under 50,000 tokens.",
    );
    if lifetimes::is_timed(bench) {
        setup.assumptions.push("Entries expire in the pauses, as in ttl-5m and ttl-1h.".to_owned());
    }
    let cheaper =
        |it: &Scenario| it.usd.is_some_and(|usd| usd.dollars() < 0.98 * outcome.usd.dollars());
    setup.remark = earlier.iter().any(cheaper).then(|| {
        "A row can beat best by ignoring expiry, by a trigger under 50k or by changing the agent.".to_owned()
    });
    setup.trigger = choice.context.trigger().map(Threshold::Tokens);
    setup.advice =
        earlier.first().map(|baseline| Advice::new(bench, model, (choice, outcome), baseline));
    Ok(setup)
}

/// The two choices barely interact, so they are made in turn and not in every combination.
fn search(bench: &Bench, earlier: &[Scenario]) -> (Choice, Outcome) {
    let cachings = cachings(bench, earlier);
    let best_caching = |context| {
        let tried = cachings.par_iter().map(|&caching| run(bench, Choice { caching, context }));
        tried.reduce_with(better)
    };
    let mut best = run(bench, Choice { caching: cachings[0], context: Context::AsRecorded });
    let mut searched = None;
    loop {
        best = best_caching(best.0.context).into_iter().fold(best, better);
        if searched.replace(best.0.caching) == Some(best.0.caching) {
            return best;
        }
        best = contexts(bench, earlier, best.0.caching).into_iter().fold(best, better);
    }
}

fn run(bench: &Bench, choice: Choice) -> (Choice, Outcome) {
    (choice, bench.run(&trial(bench, choice)))
}

/// Of equals, the first.
fn better(first: (Choice, Outcome), second: (Choice, Outcome)) -> (Choice, Outcome) {
    if second.1.rank() < first.1.rank() { second } else { first }
}

fn trial(bench: &Bench, Choice { caching, context }: Choice) -> Trial {
    let settings = bench.settings;
    match context {
        Context::AsRecorded => Trial::as_recorded(caching),
        Context::Whole => Trial::managed(Untouched, caching),
        Context::Compact(at) => compaction::trial(settings, Threshold::Tokens(at), caching),
        Context::ServerCompact(at) => {
            server_compaction::trial(settings, Threshold::Tokens(at), caching)
        }
        Context::Clear(at) => clear_tool_results::trial(settings, Threshold::Tokens(at), caching),
    }
}

fn cachings(bench: &Bench, earlier: &[Scenario]) -> Vec<Caching> {
    // Without timestamps nothing says that the log's own lifetime is the wrong one.
    if !lifetimes::is_timed(bench) {
        return vec![Caching::Ideal, Caching::Off];
    }
    let writes = if builds_requests(bench) { Writes::Needed } else { Writes::AsRecorded };
    let timed = |expiry| Caching::Timed(expiry, writes);
    let mut cachings = vec![timed(Expiry::Short), timed(Expiry::Long)];
    if builds_requests(bench) {
        cachings.extend(find(earlier, "keep-alive").map(|_| timed(Expiry::KeptAlive)));
        cachings.push(Caching::Off);
    }
    cachings
}

/// Each way of managing context, at its cheapest trigger.
fn contexts(bench: &Bench, earlier: &[Scenario], caching: Caching) -> Vec<(Choice, Outcome)> {
    let climb = |name, context: fn(u32) -> Context| {
        let choice = |at| Choice { caching, context: context(at) };
        let own = find(earlier, name)?.trigger_tokens;
        let found = ladder::climb(bench, LOWEST_TRIGGER, own, |at| trial(bench, choice(at)));
        found.map(|(at, outcome)| (choice(at), outcome))
    };
    let whole = Choice { caching, context: Context::Whole };
    let mut found = vec![bench.did_compact().then(|| run(bench, whole))];
    found.push(climb("compaction", Context::Compact));
    if builds_requests(bench) {
        found.push(climb("server-compaction", Context::ServerCompact));
        found.push(climb("clear-tool-results", Context::Clear));
    }
    found.into_iter().flatten().collect()
}

/// The user of someone else's agent can compact sooner, but cannot move its breakpoints.
fn builds_requests(bench: &Bench) -> bool {
    !matches!(bench.settings.source, Source::Transcript)
}
