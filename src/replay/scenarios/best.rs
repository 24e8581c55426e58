//! The search for the cheapest settings that a user could really apply.

use rayon::prelude::*;

use super::{
    Absent, Scenario, Setup, clear_tool_results, compaction, find, is_priced, lifetimes, require,
    server_compaction,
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
    let (cachings, contexts) = (cachings(bench, earlier), contexts(bench, earlier));

    let (choice, outcome) = search(bench, &cachings, &contexts);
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
fn search(bench: &Bench, cachings: &[Caching], contexts: &[Context]) -> (Choice, Outcome) {
    let best_caching =
        |context| cheapest(bench, cachings.iter().map(|&caching| Choice { caching, context }));
    let best_context =
        |caching| cheapest(bench, contexts.iter().map(|&context| Choice { caching, context }));
    let mut best = best_caching(Context::AsRecorded);
    for _ in cachings {
        let caching = best.0.caching;
        best = best_caching(best_context(caching).0.context);
        if best.0.caching == caching {
            break;
        }
    }
    best
}

/// Prefers what fits the window, then what is cheap, then what comes first.
fn cheapest(bench: &Bench, choices: impl Iterator<Item = Choice>) -> (Choice, Outcome) {
    let choices: Vec<_> = choices.collect();
    let outcomes: Vec<_> = choices.par_iter().map(|&it| bench.run(&trial(bench, it))).collect();
    let rank = |&place: &usize| (outcomes[place].overflows_at.is_some(), outcomes[place].usd);
    let place = (0..choices.len()).min_by_key(rank).unwrap_or(0);
    (choices[place], outcomes[place])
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

fn contexts(bench: &Bench, earlier: &[Scenario]) -> Vec<Context> {
    let mut contexts = vec![Context::AsRecorded];
    contexts.extend(bench.did_compact().then_some(Context::Whole));
    let mut search = |name, context: fn(u32) -> Context| {
        let Some(scenario) = find(earlier, name) else { return };
        let own = scenario.trigger_tokens.filter(|&at| at >= LOWEST_TRIGGER);
        contexts
            .extend(compaction::ladder(bench, LOWEST_TRIGGER).into_iter().chain(own).map(context));
    };
    search("compaction", Context::Compact);
    if builds_requests(bench) {
        search("server-compaction", Context::ServerCompact);
        search("clear-tool-results", Context::Clear);
    }
    contexts
}

/// The user of someone else's agent can compact sooner, but cannot move its breakpoints.
fn builds_requests(bench: &Bench) -> bool {
    !matches!(bench.settings.source, Source::Transcript)
}
