//! The cheapest settings, as things to do and as request fields to paste.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::bench::{Bench, Trial};
use super::caching::{Caching, Expiry, PING_SECONDS};
use super::outcome::Outcome;
use super::scene::price;
use super::turn::Turn;
use super::{Scenario, Settings, Source};
use crate::model::{Family, Lifetime, Priced, Tokenizer, Usd};
use crate::words;

/// A saving under this share of the bill is not worth a change.
const NEGLIGIBLE: f64 = 0.02;

/// Settings that a user could apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Choice {
    pub caching: Caching,
    pub context: Context,
}

/// What is done about a growing context, and at how many tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Context {
    AsRecorded,
    Whole,
    Compact(u32),
    ServerCompact(u32),
    Clear(u32),
}

#[derive(Clone, Debug, Serialize)]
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

impl Context {
    pub fn trigger(self) -> Option<u32> {
        match self {
            Self::AsRecorded | Self::Whole => None,
            Self::Compact(at) | Self::ServerCompact(at) | Self::Clear(at) => Some(at),
        }
    }
}

impl Choice {
    pub fn summary(self, bench: &Bench) -> String {
        let caching = match (self.caching, bench.main_model.and_then(|it| self.seconds(it))) {
            (Caching::Off, _) => "no cache".to_owned(),
            (Caching::Timed(Expiry::KeptAlive, _), _) => "pings".to_owned(),
            (_, Some(seconds)) => format!("{} cache", lifetime_name(seconds)),
            (_, None) => "cache".to_owned(),
        };
        let at = words::tokens(self.context.trigger().unwrap_or(0).into());
        match self.context {
            Context::AsRecorded => caching,
            Context::Whole => format!("{caching}, no compaction"),
            Context::Compact(_) => format!("{caching}, summary at {at}"),
            Context::ServerCompact(_) => format!("{caching}, by API at {at}"),
            Context::Clear(_) => format!("{caching}, clearing at {at}"),
        }
    }

    /// The lifetime to ask for, where the model offers a choice.
    fn seconds(self, model: &Priced) -> Option<u32> {
        let rules = &model.spec.cache;
        match self.caching {
            Caching::Timed(Expiry::Long, _) => rules.long_lifetime,
            Caching::Timed(..) => rules.long_lifetime.and(rules.short_lifetime),
            _ => None,
        }
    }
}

impl Advice {
    pub(super) fn new(bench: &Bench, choice: Choice, best: &Outcome, baseline: &Scenario) -> Self {
        let bill = baseline.usd.unwrap_or_default();
        let mut advice = Self {
            saving_usd: bill - best.usd,
            payback_calls: None,
            actions: Vec::new(),
            request: Map::new(),
            beta: None,
        };
        let slack = Usd::from_dollars(bill.dollars() * NEGLIGIBLE) + last_writes(bench);
        let worthwhile = advice.saving_usd > slack || baseline.overflows_at_call.is_some();
        let Some(model) = bench.main_model.filter(|_| worthwhile) else { return advice };

        let cached = bench.run(&Trial::as_recorded(choice.caching));
        if bill - cached.usd > slack {
            advice.add_caching(bench, model, choice, bill - cached.usd);
        }
        advice.add_context(bench.settings, model, choice.context, cached.usd - best.usd, best);
        if advice.actions.is_empty() {
            advice.add_caching(bench, model, choice, bill - cached.usd);
        }
        advice
    }

    fn add_caching(&mut self, bench: &Bench, model: &Priced, choice: Choice, saving: Usd) {
        if choice.caching == Caching::Off {
            self.actions
                .push(format!("Turn caching off: too little is read again. Saves {saving}."));
            return;
        }
        let lifetime = bench.turns().next().map(|turn| choice.caching.lifetime(turn));
        let source = bench.settings.source;
        let converses = mostly_converses(bench);
        let asked = choice.seconds(model).map(lifetime_name);
        let mut parts = vec![
            match (source, model.spec.cache.family) {
                (Source::Plan(_), Family::Breakpoints) => {
                    "Put breakpoints on the head and on the last block"
                }
                (Source::Plan(_), _) => "Only ever append to the prompt",
                _ => "Fix the cache misses that `ctxlint check` explains",
            }
            .to_owned(),
        ];
        parts.extend(asked.as_ref().map(|ttl| match ttl.as_str() {
            "12h" => "ask the Responses API for a lifetime of 12h".to_owned(),
            _ => format!("use a lifetime of {ttl}"),
        }));
        if matches!(choice.caching, Caching::Timed(Expiry::KeptAlive, _)) {
            parts.push(format!(
                "resend the prompt with `max_tokens: 0` every {PING_SECONDS} s until the work resumes"
            ));
        }
        self.actions.push(format!("{}. Saves {saving}.", parts.join("; ")));
        self.payback_calls = write_payback(model, lifetime.unwrap_or_default());

        if !is_native(source) {
            return;
        }
        if is_claude(model) {
            let mut mark = json!({"type": "ephemeral"});
            if let Some(ttl) = asked.filter(|ttl| ttl != "5m") {
                mark["ttl"] = ttl.into();
            }
            if bench.turns().any(|turn| turn.cacheable(turn.head) > 0) {
                let system = json!([{"type": "text", "text": "...", "cache_control": mark}]);
                self.request.insert("system".into(), system);
            }
            // On single calls, a mark at the end pays for writes that nothing reads.
            if converses {
                self.request.insert("cache_control".into(), mark);
            }
        } else if let (Family::ImplicitBreakpoints, Some(ttl)) = (model.spec.cache.family, asked) {
            self.request.insert("prompt_cache_options".into(), json!({"ttl": ttl}));
        }
    }

    fn add_context(
        &mut self,
        settings: &Settings,
        model: &Priced,
        context: Context,
        saving: Usd,
        best: &Outcome,
    ) {
        let tokens = |value: u32| json!({"type": "input_tokens", "value": value});
        let (action, edit) = match context {
            Context::AsRecorded => return,
            Context::Whole => ("Stop compacting".to_owned(), None),
            Context::Compact(at) => (
                format!("Compact when the context passes {} tokens", words::grouped(at.into())),
                None,
            ),
            Context::ServerCompact(at) => {
                let mut edit = json!({"type": "compact_20260112", "trigger": tokens(at)});
                if settings.keep_turns > 0 {
                    edit["pause_after_compaction"] = true.into();
                }
                let action = format!("Let the API compact at {} tokens", words::grouped(at.into()));
                (action, Some((edit, "compact-2026-01-12")))
            }
            Context::Clear(at) => {
                let edit = json!({
                    "type": "clear_tool_uses_20250919",
                    "trigger": tokens(at),
                    "keep": {"type": "tool_uses", "value": settings.results.keep},
                    "clear_at_least": tokens(settings.results.clear_at_least),
                });
                let at = words::grouped(at.into());
                let action = format!("Clear old tool results in batches from {at} tokens");
                (action, Some((edit, "context-management-2025-06-27")))
            }
        };
        let effect = if saving >= Usd::ZERO {
            format!("Saves {saving}{}", if self.actions.is_empty() { "" } else { " more" })
        } else {
            format!("Costs {} more, but stays inside the window", Usd::ZERO - saving)
        };
        let payback = best.payback_calls();
        let pays = payback.map_or_else(String::new, |calls| match calls {
            0 => "; each cut pays for itself at once".to_owned(),
            _ => format!("; each cut pays for itself in {}", words::plural(calls, "call")),
        });
        self.actions.push(format!("{action}. {effect}{pays}."));
        self.payback_calls = payback.or(self.payback_calls);
        if let Some((edit, beta)) = edit.filter(|_| is_native(settings.source) && is_claude(model))
        {
            self.request.insert("context_management".into(), json!({"edits": [edit]}));
            self.beta = Some(beta);
        }
    }
}

/// What the last call of each conversation paid to write in vain. No client can avoid that.
fn last_writes(bench: &Bench) -> Usd {
    let waste = |turn: &Turn| {
        let sizes = turn.sizes;
        let cost = |cached| {
            price(
                turn.model,
                &Caching::Ideal.tokens(turn, sizes.prompt, sizes.ideal_read, cached, 0),
            )
        };
        cost(sizes.really_cached.max(sizes.ideal_cached)) - cost(sizes.ideal_cached)
    };
    bench.turns().filter(|turn| turn.parent.is_some() && !turn.goes_on).map(waste).sum()
}

/// Whether most calls are continued, so that marking their ends pays.
fn mostly_converses(bench: &Bench) -> bool {
    bench.turns().map(|turn| if turn.goes_on { 1i64 } else { -1 }).sum::<i64>() >= 0
}

/// The reads that it takes to win back the premium on a write.
fn write_payback(model: &Priced, lifetime: Lifetime) -> Option<u64> {
    let rates = model.tariff.as_ref()?.base;
    let write = if lifetime == Lifetime::Long { rates.write_long } else { rates.write_short };
    let saved_per_read = rates.input.checked_sub(rates.read).filter(|&saved| saved > 0)?;
    Some(write.saturating_sub(rates.input).div_ceil(saved_per_read))
}

fn is_native(source: Source) -> bool {
    matches!(source, Source::Plan(_) | Source::Requests { native: true })
}

fn is_claude(model: &Priced) -> bool {
    model.spec.tokenizer != Tokenizer::Other
}

/// `5m`, `1h`: as the APIs spell it.
fn lifetime_name(seconds: u32) -> String {
    match seconds % 3600 {
        0 => format!("{}h", seconds / 3600),
        _ => format!("{}m", seconds / 60),
    }
}
