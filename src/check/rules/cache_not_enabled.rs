use crate::check::breaks;
use crate::check::context::CallContext;
use crate::check::diagnostic::{Diagnostic, LossPriority, Wording};
use crate::check::remedy::Remedy;
use crate::model::humanize::tokens;
use crate::model::{Api, Evidence, Exception, Family, Lifetime, Provider, Rule, Severity};

pub static RULE: Rule = Rule {
    id: "cache-not-enabled",
    severity: Severity::Error,
    summary: "A conversation resends a cacheable prefix with no breakpoint, on an API that needs one",
    explanation: r#"
## What it does

Finds requests to Claude or Nova that have no cache breakpoint, although they repeat a prefix that
is long enough to cache.

It is a warning before a conversation's fourth call, and after a pause that the default lifetime
would not bridge. It is a note for single calls that share a system prompt.

## Why it is bad

These models cache nothing unless the request asks for it, so every call pays the full price for the
whole history.

## Example

Before:

```jsonc
{"system": "You are a support agent. ...", "messages": [/* the history */]}
```

Put a breakpoint at the end of the system prompt, and another on the newest message. On Anthropic's
own API, a top-level `cache_control` adds the second one for you. After:

```jsonc
{"cache_control": {"type": "ephemeral"},
 "system": [{"type": "text", "text": "You are a support agent. ...",
             "cache_control": {"type": "ephemeral"}}],
 "messages": [/* the history */]}
```
"#,
};

pub fn check<'a>(call: CallContext<'a>, found: &mut Vec<Diagnostic<'a>>) {
    let has_no_breakpoint =
        !call.cache().is_best_effort() && call.forecast().last_breakpoint.is_none();
    if !has_no_breakpoint || call.record().failed() || call.readable() == 0 || !is_off(call) {
        return;
    }
    if has_nothing_to_cache(call) {
        return;
    }
    let evidence = call.evidence_of_loss();
    if evidence == Evidence::Confirmed || call.is_surely_cacheable(call.readable()) {
        found.push(
            Diagnostic::new(&RULE, evidence, move || wording(call))
                .except(exception(call))
                .explains_miss(LossPriority::CachingOff)
                .fixed_by(Remedy::PlaceBreakpoints),
        );
    }
}

/// Whether this is a side call with a prefix of its own, in a conversation that does cache. A
/// breakpoint there would only pay for a write that nothing reads.
fn has_nothing_to_cache(call: CallContext) -> bool {
    call.changes.iter().any(|change| breaks::leaves_prefix(call, change))
        && call.parent().is_some_and(|parent| parent.forecast().last_breakpoint.is_some())
}

/// Whether caching really was off. Usage that shows caching overrules the request, because a
/// gateway may add breakpoints after logging. If the request is not fully logged, the usage of this
/// call and of its parent must both show no caching.
fn is_off(call: CallContext) -> bool {
    let usage = call.record().answer.usage.as_ref();
    if !call.scale().is_mock() && usage.is_some_and(|usage| usage.tokens.cached() > 0) {
        return false;
    }
    let parent_usage = call.parent().and_then(CallContext::usage);
    call.is_fully_logged()
        || (call.cache().family == Family::Breakpoints
            && call.usage().is_some()
            && parent_usage.is_some_and(|usage| usage.cached() == 0))
}

/// Why missing breakpoints may be less than an error. For example, a write costs more than plain
/// input, so breakpoints would raise the bill if the entries expired unread.
fn exception(call: CallContext) -> Option<Exception> {
    let outlasts = |lifetime| {
        call.pause()
            .zip(call.cache().seconds(lifetime))
            .is_some_and(|(pause, lasts)| pause > f64::from(lasts))
    };
    let premises = [
        (Exception::SeparateConversations, call.link().parent().is_none()),
        (Exception::PauseOutlastsEveryLifetime, outlasts(Lifetime::Long)),
        (Exception::LongPause, outlasts(Lifetime::Short)),
        (Exception::ShortConversation, call.link().turn < 3),
        (Exception::BreakpointsNotLogged, !call.is_fully_logged()),
    ];
    premises.into_iter().find(|(_, holds)| *holds).map(|(exception, _)| exception)
}

fn wording(call: CallContext) -> Wording {
    let (route, breakpoint) = (&call.record().config, call.breakpoint_syntax());
    let is_anthropic = route.api == Api::Messages
        && matches!(route.billing.provider, Provider::Anthropic | Provider::Unstated);
    let fix = match (exception(call), call.agent()) {
        (Some(Exception::PauseOutlastsEveryLifetime), _) => "Leave caching off if your pauses are usually this long.".to_owned(),
        (Some(Exception::LongPause), _) => "Run `ctxlint cost` to see whether breakpoints with a longer lifetime would pay.".to_owned(),
        (_, Some(agent)) => format!("Check that caching is not switched off in {agent}, and that no gateway removes its breakpoints."),
        (Some(Exception::SeparateConversations), _) => format!("If such calls come within minutes of each other, put {breakpoint} at the end of the part that they share."),
        _ if is_anthropic => r#"Add `"cache_control": {"type": "ephemeral"}` at the top level of the request, and to the last block of `system`."#.to_owned(),
        _ => format!("Put {breakpoint} at the end of the system prompt, and at the end of the newest message."),
    };
    let cause = if call.is_fully_logged() {
        "the request has no cache breakpoint"
    } else {
        "usage shows no caching"
    };
    let size = tokens(call.readable().into());
    let is_unknown_provider =
        route.billing.provider == Provider::Unstated && route.upstream.is_some();
    Wording::new(format!("{cause}, so a prefix of {size} tokens is paid for in full again"), fix).note_if(
        call.agent().is_some() && is_unknown_provider,
        "ctxlint does not know this provider, which may cache without reporting it; compare the cost with its bill",
    )
}
