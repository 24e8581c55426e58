use crate::analysis::cache::Obstacle;
use crate::check::context::CallContext;
use crate::check::diagnostic::{Diagnostic, LossPriority, Wording};
use crate::check::remedy::Remedy;
use crate::model::{Rule, Severity};

pub static RULE: Rule = Rule {
    id: "cold-fan-out",
    severity: Severity::Warning,
    summary: "Parallel calls each pay to write the same prefix",
    explanation: r#"
## What it does

Finds calls that start within seconds of each other, share a prefix that is not in the cache yet,
and all write it. On a cache that reports no writes, it finds such calls if they read nothing while
others of the application do.

## Why it is bad

An entry can be read only after the response that writes it has begun. Calls that start together all
miss, and all pay the write price.

## Example

Before:

```python
await asyncio.gather(*(ask(question) for question in questions))
```

Send one call, wait for its first token, and then send the rest. On Claude, a call with `max_tokens:
0` warms the cache without any output. After:

```python
await ask(questions[0])
await asyncio.gather(*(ask(question) for question in questions[1:]))
```
"#,
};

pub fn check<'a>(call: CallContext<'a>, found: &mut Vec<Diagnostic<'a>>) {
    let wrote_again = matches!(call.obstacle(), Some(Obstacle::Unready | Obstacle::Young))
        && call.usage().is_some_and(|usage| usage.written() > 0);
    if call.changes.is_empty() && call.is_real_miss() && (wrote_again || started_with_source(call))
    {
        found.push(
            Diagnostic::new(&RULE, call.evidence_of_loss(), wording)
                .explains_miss(LossPriority::Placement)
                .fixed_by(Remedy::KeepUnchanged),
        );
    }
}

/// A best-effort cache reports no writes. There it shows only that the call read nothing, and that
/// the call which had sent the same prefix was still running and had read nothing either.
fn started_with_source(call: CallContext) -> bool {
    const SECONDS: f64 = 2.0;
    let reads_nothing = |call: CallContext| call.usage().is_some_and(|usage| usage.read == 0);
    let Some(source) = call.shared_prefix().map(|shared| call.other(shared.by)) else {
        return false;
    };
    let gap =
        call.record().time.zip(source.record().time).map(|(now, then)| now.seconds_since(then));
    call.cache().is_best_effort()
        && call.link().parent().is_none()
        && gap.is_some_and(|gap| gap < SECONDS)
        && reads_nothing(call)
        && reads_nothing(source)
        && call.hindsight.app(call.analysis.apps.of(call.id)).shared_reads.hits > 0
}

fn wording() -> Wording {
    Wording::new(
        "calls that started together each paid in full for the same prefix",
        "Send one call, wait for its first token, and then send the rest.",
    )
}
