use crate::analysis::diff::ChangeKind;
use crate::check::breaks;
use crate::check::context::{CallContext, Reuse};
use crate::check::diagnostic::{Diagnostic, LossPriority, Wording};
use crate::check::remedy::Remedy;
use crate::model::{Evidence, Rule, Severity};

pub static RULE: Rule = Rule {
    id: "route-changed",
    severity: Severity::Warning,
    summary: "One model is served by another host or provider, which has its own cache",
    explanation: r#"
## What it does

Finds a conversation that keeps its model but moves to another provider or host. Gateways and
routers do this when they balance load or fail over.

## Why it is bad

Each provider, and often each region or account, has its own cache. The new one has never seen the
conversation, and charges for all of it.

## Example

Before:

```jsonc
{"model": "anthropic/claude-sonnet-4.6", "messages": [/* the history */]}
// The responses say "provider": "Anthropic", then "Google", then "Amazon Bedrock".
```

Pin the provider, or turn on sticky routing so that a conversation stays where it started. This
example is for OpenRouter. After:

```jsonc
{"model": "anthropic/claude-sonnet-4.6",
 "provider": {"order": ["anthropic"], "allow_fallbacks": false},
 "messages": [/* the history */]}
```
"#,
};

pub fn check<'a>(call: CallContext<'a>, found: &mut Vec<Diagnostic<'a>>) {
    // Two routes can share one cache, so a change of route is not reported if the usage shows a
    // hit.
    for change in breaks::changes(call, |what, _| what == ChangeKind::Route) {
        if call.reuse() != Reuse::All {
            found.push(breaks::diagnostic(call, change, &RULE, |call, _| wording(call)));
        }
    }
    // Two hosts may also share one cache, so a change of host is reported only if the usage shows
    // an unexpected miss.
    let Some(parent) = call.link().parent() else { return };
    let hosts =
        call.log().call(parent).config.host.as_ref().zip(call.record().config.host.as_ref());
    if hosts.is_some_and(|(old, new)| old != new) && call.is_surprising_miss() {
        let moved = Diagnostic::new(&RULE, Evidence::Confirmed, move || wording(call));
        found.push(moved.explains_miss(LossPriority::Correlation).fixed_by(Remedy::KeepUnchanged));
    }
}

fn wording(call: CallContext) -> Wording {
    let old = call.pair().map_or(call.record(), |pair| pair.calls().0);
    let [old, new] = [&old.config, &call.record().config]
        .map(|route| [route.upstream.as_deref(), route.host.as_deref(), Some(&*route.model)]);
    let names = old
        .into_iter()
        .zip(new)
        .filter_map(|(from, to)| from.zip(to))
        .find(|(from, to)| from != to);
    let message = match names {
        Some((from, to)) => {
            format!("the route to the model changed from {from} to {to}, which has its own cache")
        }
        None => "the model was served by another provider, which has its own cache".to_owned(),
    };
    let fix = match call.agent() {
        Some(_) => "Choose the provider before the first message of a session, and keep it.",
        None => {
            "Pin the provider, or turn on sticky routing in your gateway so that each conversation stays on one route."
        }
    };
    Wording::new(message, fix)
}
