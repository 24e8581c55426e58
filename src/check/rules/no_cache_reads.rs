use super::unexplained_miss::SteadierHits;
use crate::check::context::CallContext;
use crate::check::diagnostic::{Diagnostic, LossPriority, Wording};
use crate::check::hindsight::HitCount;
use crate::check::remedy::Remedy;
use crate::model::humanize::tokens;
use crate::model::{Family, Rule, Severity};

pub static RULE: Rule = Rule {
    id: "no-cache-reads",
    severity: Severity::Warning,
    summary: "A long conversation never reads from the cache, and no other rule explains it",
    explanation: r#"
## What it does

Finds a conversation in which at least four calls had a long prefix to read, and usage shows that
none of them read it. If ctxlint does not know the model's cache, it finds the same among separate
calls that share a prefix.

## Why it is bad

Every call pays the full price for the whole history. The usual causes are a provider or a server on
which caching must be switched on, a gateway that spreads calls over several machines, and a change
that the log does not show.

## Example

Before:

```jsonc
// The usage of every call says "cached_tokens": 0.
{"model": "qwen3-max", "messages": [/* a long history */]}
```

Look up how caching is switched on for your provider or server. Some need a breakpoint, as in this
example. After:

```jsonc
{"model": "qwen3-max", "messages": [/* a long history */, {"role": "user", "content": [
   {"type": "text", "text": "And then?", "cache_control": {"type": "ephemeral"}}]}]}
```
"#,
};

const LEAST_MISSES: u32 = 4;

pub fn check<'a>(call: CallContext<'a>, found: &mut Vec<Diagnostic<'a>>) {
    if call.usage().is_none() || !call.is_real_miss() {
        return;
    }
    let never_hits = |reads: HitCount| reads.hits == 0 && reads.misses >= LEAST_MISSES;
    let app = call.hindsight.app(call.analysis.apps.of(call.id));
    let applies = match call.hindsight.conversation(call.thread()) {
        Some(facts) => call.link().parent().is_some() && never_hits(facts.reads),
        // Single calls are reported only for an unknown cache. For a known cache, other rules give
        // a more exact cause.
        None => {
            call.cache().family == Family::Unknown
                && call.record().time.is_some()
                && never_hits(app.shared_reads)
        }
    };
    let writes_nothing = !call.cache().is_best_effort() && call.billed().written() == 0;
    let remedy = if writes_nothing { Remedy::RestoreBreakpoints } else { Remedy::KeepUnchanged };
    if applies {
        found.push(
            Diagnostic::new(&RULE, call.evidence_of_loss(), move || wording(call))
                .explains_miss(LossPriority::NeverHits)
                .fixed_by(remedy),
        );
    }
}

fn wording(call: CallContext) -> Wording {
    let message = match call.hindsight.conversation(call.thread()) {
        Some(facts) => format!(
            "a conversation that used {} tokens never read from the cache",
            tokens(facts.tokens)
        ),
        None => format!(
            "calls share a prefix of {} tokens, but none of them read it from the cache",
            tokens(call.readable().into())
        ),
    };
    let fix = "Check whether caching must be switched on for this provider or server, and whether a gateway spreads the calls over several machines.";
    let fix = match SteadierHits::for_call(call) {
        Some(option) => format!("{fix} {}", option.advice()),
        None => fix.to_owned(),
    };
    Wording::new(
        message,
        if call.is_fully_logged() {
            fix
        } else {
            format!(
                "{fix} To rule out a changing prompt, record the requests with `ctxlint record`."
            )
        },
    )
    .note_if(
        call.is_compared_in_full() && call.changes.is_empty(),
        "the requests show no cause, so it lies with the provider or a gateway",
    )
}
