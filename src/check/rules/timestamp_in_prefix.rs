use crate::analysis::diff::{Change, ChangeKind, Volatile};
use crate::check::breaks;
use crate::check::context::CallContext;
use crate::check::diagnostic::{Diagnostic, Wording};
use crate::model::{Rule, Section, Severity};

pub static RULE: Rule = Rule {
    id: "timestamp-in-prefix",
    severity: Severity::Error,
    summary: "A time, a date or an age changes in text that should stay the same",
    explanation: r#"
## What it does

Finds a time, a date or an age that changes from call to call in the system prompt, a tool or an
earlier message. `lint` finds the same in templates and source code.

A date that changes only at midnight costs one miss a day, and is a warning.

## Why it is bad

The cache matches a prompt byte for byte from its start. Everything after a clock is new on every
call, and that includes the whole history. So a clock at the end of the system prompt is no safer
than one at its start.

## Example

Before:

```jsonc
{"system": "You are a support agent. Current time: 09:00:31.",
 "messages": [{"role": "user", "content": "Where is my order?"}]}
```

Move the time into each new user message, and store that message unchanged in the history. After:

```jsonc
{"system": "You are a support agent.",
 "messages": [{"role": "user", "content": "[09:00:31] Where is my order?"}]}
```
"#,
};

pub fn check<'a>(call: CallContext<'a>, found: &mut Vec<Diagnostic<'a>>) {
    let clocks = breaks::changes(
        call,
        |what, _| matches!(what, ChangeKind::Volatile(kind) if kind.is_clock()),
    );
    found.extend(clocks.map(|change| breaks::diagnostic(call, change, &RULE, wording)));
}

fn wording(call: CallContext, change: &Change) -> Wording {
    let is_date = change.what == ChangeKind::Volatile(Volatile::Date);
    let fix = if change.section == Section::History {
        "Store each message as it was first sent. Do not build old messages again from a template."
    } else if is_date && call.link().parent().is_none() && !call.ends_system_prompt(change) {
        "Put the date after the text that conversations share, for example in the first user message."
    } else if is_date {
        "Set the date once, when a conversation starts. If the day changes, say so in the next user message."
    } else {
        "Move the time into each new user message, and store that message unchanged in the history."
    };
    let value = if is_date { "a date" } else { "a clock" };
    Wording::new(format!("{value} in {} breaks the cache", breaks::site(change)), fix)
}
