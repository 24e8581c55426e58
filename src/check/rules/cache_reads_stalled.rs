use crate::check::context::{CallContext, ForecastOutcome};
use crate::check::diagnostic::{Diagnostic, LossPriority, Wording};
use crate::check::hindsight::repeats_parents_read;
use crate::check::remedy::Remedy;
use crate::model::humanize::tokens;
use crate::model::{Family, Rule, Severity};

pub static RULE: Rule = Rule {
    id: "cache-reads-stalled",
    severity: Severity::Warning,
    summary: "A conversation grows, but every call reads the same short prefix",
    explanation: r#"
## What it does

Finds a conversation that only appends, while usage shows that its calls keep reading the same
number of tokens. This must hold for at least four calls, and for three quarters of those that had
a long prefix to read.

## Why it is bad

The cache works for the start of the prompt, so the hit rate is not zero. But the history is paid
for in full on every call. The cause is between the log and the model. A gateway may keep the
breakpoint on the system prompt and drop those on messages. A host may not move its automatic
breakpoint. A gateway may turn breakpoints into a fixed cache, on a model that caches by itself.

## Example

Before:

```jsonc
// The usage of every call says "cached_tokens": 6400.
{"model": "gpt-5.6-sol", "input": [/* a long history */, {"role": "user", "content": "And then?"}]}
```

The fix depends on the provider, and the finding names it. Here it is to state the breakpoint. After:

```jsonc
{"model": "gpt-5.6-sol", "input": [/* a long history */, {"role": "user", "content": [
   {"type": "input_text", "text": "And then?", "prompt_cache_breakpoint": {"mode": "explicit"}}]}]}
```
"#,
};

const LEAST_CALLS: u32 = 4;

pub fn check<'a>(call: CallContext<'a>, found: &mut Vec<Diagnostic<'a>>) {
    let has_stalled = call.hindsight.conversation(call.thread()).is_some_and(|facts| {
        let long_prefixes = facts.reads.hits + facts.reads.misses;
        facts.stalled_reads >= LEAST_CALLS && facts.stalled_reads * 4 >= long_prefixes * 3
    });
    if !has_stalled || !call.is_compared_in_full() || !call.is_real_miss() {
        return;
    }
    let Some(usage) = call.usage() else { return };
    let is_second_call = call.parent().is_some_and(|parent| parent.link().parent().is_none());
    let is_stalled = repeats_parents_read(call.analysis, call.id) || is_second_call;
    // The forecast is based on what earlier calls really wrote, so it agrees with the usage even if
    // a gateway drops a breakpoint. To detect that, compare what the request asked to cache with
    // what was cached.
    let cached = usage.cached() + u64::from(call.cache().minimum);
    let asked = call
        .last_explicit_breakpoint()
        .map_or(call.scale().tokens, |it| call.scale().at(it.weight));
    let loses_breakpoint =
        !call.cache().is_best_effort() && call.asks_for_caching() && u64::from(asked) > cached;
    if !is_stalled || (call.forecast_outcome() == ForecastOutcome::Held && !loses_breakpoint) {
        return;
    }
    let remedy = match usage.written() == 0 && !call.cache().is_best_effort() {
        true => Remedy::RestoreBreakpoints,
        false => Remedy::KeepUnchanged,
    };
    found.push(
        Diagnostic::new(&RULE, call.evidence_of_loss(), move || wording(call, usage.read))
            .explains_miss(LossPriority::Correlation)
            .fixed_by(remedy),
    );
}

fn wording(call: CallContext, read: u64) -> Wording {
    let syntax = call.breakpoint_syntax();
    let prompt = call.record().prompt.unwrap_or_default();
    let has_breakpoints = call.prompts().has_breakpoints(prompt);
    let fix = match (call.cache().family, has_breakpoints) {
        (Family::ImplicitBreakpoints, false) => format!(
            "This host does not seem to move its automatic breakpoint. Put {syntax} on the last block of the newest message, and keep the earlier ones."
        ),
        (Family::Breakpoints | Family::ImplicitBreakpoints, _) => format!(
            "The breakpoints in the history do not reach the model. Put {syntax} on a content block and not on the message around it, and look for a gateway or an adapter that drops it there."
        ),
        (Family::Automatic { .. }, true) => {
            "Remove the cache breakpoints. This model caches a growing prompt by itself, and a gateway may turn breakpoints into a cache of a fixed size.".to_owned()
        }
        _ => {
            "Look for a gateway or a chat template that changes the prompt after this point, or a server that spreads the calls over several machines.".to_owned()
        }
    };
    let message =
        format!("the conversation grows, but its cache reads stay at {} tokens", tokens(read));
    Wording::new(message, fix)
}
