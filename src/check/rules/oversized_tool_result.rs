use crate::check::context::CallContext;
use crate::check::diagnostic::{Diagnostic, Wording};
use crate::model::humanize::{percent, plural, tokens};
use crate::model::{Kind, Rule, Severity};

pub static RULE: Rule = Rule {
    id: "oversized-tool-result",
    severity: Severity::Note,
    summary: "One tool result, sent again on every later call, makes up much of a conversation's tokens",
    explanation: r#"
## What it does

Finds a tool result of at least 10,000 tokens that accounts for a quarter or more of all the tokens
of its conversation.

## Why it is bad

A result stays in the history, so it is paid for again on every later call, and it fills the context
window.

## Example

Before:

```jsonc
{"role": "tool", "content": "<all 40,000 tokens of the build log>"}
```

Have the tool filter its output or return it in pages. Or write the output to a file and return the
path. After:

```jsonc
{"role": "tool", "content": "2 errors: ... The full log is in build/output.log."}
```
"#,
};

const LEAST_TOKENS: u32 = 10_000;
const LEAST_SHARE: f64 = 0.25;
const LEAST_RESENDS: u32 = 3;

pub fn check<'a>(call: CallContext<'a>, found: &mut Vec<Diagnostic<'a>>) {
    if call.hindsight.outlook(call.id).resends >= LEAST_RESENDS
        && call.scale().tokens >= LEAST_TOKENS
    {
        found.extend(oversized(call));
    }
}

fn oversized(call: CallContext) -> Option<Diagnostic> {
    let (prompts, resends) = (call.prompts(), call.hindsight.outlook(call.id).resends);
    let growth = prompts.added_results(call.parent()?.history(), call.history());
    if call.scale().span(growth) < LEAST_TOKENS {
        return None;
    }
    let results =
        call.added().into_iter().filter(|&node| prompts.block(node).kind == Kind::ToolResult);
    let largest = results.max_by_key(|&node| prompts.block(node).weight)?;
    let size = call.scale().span(prompts.block(largest).weight);
    let share = f64::from(size) * f64::from(resends + 1)
        / call.hindsight.conversation(call.thread())?.tokens as f64;
    let wording = move || {
        let (size, calls) = (tokens(size.into()), plural(resends.into(), "later call"));
        Wording::new(
            format!(
                "a tool result of about {size} tokens is sent again on {calls}, and makes up {} of the conversation's tokens",
                percent(share)
            ),
            "Have the tool filter its output or return it in pages. Or write the output to a file and return the path.",
        )
    };
    (size >= LEAST_TOKENS && share >= LEAST_SHARE).then(|| {
        Diagnostic::new(&RULE, call.evidence_of_size(), wording)
            .at(prompts[largest].place)
            .grouped_as("")
    })
}
