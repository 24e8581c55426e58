use crate::analysis::diff::history::HistoryChange;
use crate::check::context::CallContext;
use crate::check::diagnostic::{Diagnostic, LossPriority, Wording};
use crate::check::hindsight::HitCount;
use crate::check::remedy::Remedy;
use crate::model::{Evidence, Rule, SettingKind, Severity};

pub static RULE: Rule = Rule {
    id: "unexplained-miss",
    severity: Severity::Note,
    summary: "Usage shows a miss, and the requests show no cause",
    explanation: r#"
## What it does

Reports a miss on a call whose prefix was unchanged and should still have been in the cache.

It is a warning if at least four calls of an application miss in this way, and they are at least a
tenth of those that should have hit. On a best-effort cache it takes eight calls, and a third.

## Why it is bad

Providers evict entries and route calls to other machines. A gateway may also spread calls over
accounts or regions, or rewrite them after they are logged. An occasional miss is normal, above all
on a best-effort cache, but frequent ones cost real money.

## Example

Before:

```jsonc
{"model": "gpt-5.4", "messages": [/* the history */]}
```

If it happens often, keep each conversation on one route. On OpenAI a cache key does that, and
on xAI the `x-grok-conv-id` header. On Gemini, store a fixed prefix as a named cache. Otherwise,
give the provider the response ids from `ctxlint calls`. After:

```jsonc
{"model": "gpt-5.4", "prompt_cache_key": "conversation-42", "messages": [/* the history */]}
```
"#,
};

pub fn check<'a>(call: CallContext<'a>, found: &mut Vec<Diagnostic<'a>>) {
    if !call.is_surprising_miss()
        || !call.is_compared_in_full()
        || call.history_change() == HistoryChange::DropsThinking
    {
        return;
    }
    let has_source = call.link().parent().is_some()
        || call.shared_prefix().is_some_and(|shared| call.is_near(shared.by));
    if !has_source {
        return;
    }
    let is_frequent = frequent_misses(call).is_some();
    let mut miss = Diagnostic::new(&RULE, Evidence::Confirmed, move || wording(call))
        .explains_miss(LossPriority::Unexplained);
    if is_frequent {
        miss = miss.with_severity(Severity::Warning).fixed_by(Remedy::KeepUnchanged);
    }
    found.push(miss);
}

/// The hits and misses among the application's calls that should have hit. Returns `None` if the
/// misses are few enough to be chance.
fn frequent_misses(call: CallContext) -> Option<HitCount> {
    let (least_misses, hits_per_miss) = if call.cache().is_best_effort() { (8, 2) } else { (4, 9) };
    let reads = call.hindsight.app(call.analysis.apps.of(call.id)).expected_reads;
    (reads.misses >= least_misses && reads.misses * hits_per_miss >= reads.hits).then_some(reads)
}

/// What a provider offers to make the hits of its best-effort cache reliable.
#[derive(Clone, Copy)]
pub(super) enum SteadierHits<'a> {
    CacheKey,
    RoutingHeader(&'a str),
    NamedCache,
}

impl<'a> SteadierHits<'a> {
    pub(super) fn for_call(call: CallContext<'a>) -> Option<Self> {
        let (spec, settings) = (call.spec(), &call.record().config.settings);
        let has_key = settings.iter().any(|setting| setting.kind == SettingKind::CacheKey);
        if has_key || !call.cache().is_best_effort() || call.agent().is_some() {
            None
        } else if spec.takes_cache_key {
            Some(Self::CacheKey)
        } else if spec.has_named_caches && call.parent().is_none() {
            // A named cache (Gemini's `cachedContents`) cannot grow with a conversation, so suggest
            // it only for a call with no parent.
            Some(Self::NamedCache)
        } else {
            spec.routing_header.as_deref().map(Self::RoutingHeader)
        }
    }

    pub(super) fn advice(self) -> String {
        match self {
            Self::CacheKey => {
                "To make hits more likely, send a `prompt_cache_key` for each conversation.".to_owned()
            }
            Self::RoutingHeader(header) => format!(
                "Each of this provider's servers has its own cache, so make sure that all calls of a conversation send the same `{header}` header."
            ),
            Self::NamedCache => {
                "To be sure of a hit, store the shared prefix with `cachedContents`, and name it in each request's `cachedContent`. Its storage is billed by the hour, on top of the calls.".to_owned()
            }
        }
    }
}

fn wording(call: CallContext) -> Wording {
    let frequent = frequent_misses(call);
    let fix = match SteadierHits::for_call(call) {
        Some(option) => format!("The prompt needs no change. {}", option.advice()),
        None if frequent.is_some() => {
            "Check whether a gateway spreads the calls over accounts, regions or providers, or changes them after they are logged.".to_owned()
        }
        None if call.cache().is_best_effort() => {
            "The prompt needs no change. This provider's cache is best effort, so some misses are normal.".to_owned()
        }
        None => {
            "If this happens often, check whether a gateway spreads the calls over accounts, regions or providers.".to_owned()
        }
    };
    let mut wording =
        Wording::new("the cache missed although the start of the prompt had not changed", fix);
    if let Some(HitCount { hits, misses }) = frequent {
        wording = wording.note(format!(
            "this is a warning because it is frequent: {misses} of the {} calls that should have hit missed",
            hits + misses
        ));
    }
    wording.note_if(
        call.cost().preamble == 0,
        "the log has no tools and no system prompt; if the request had them, they are the likelier cause",
    )
}
