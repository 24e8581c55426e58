use crate::check::context::CallContext;
use crate::check::diagnostic::{Diagnostic, Wording};
use crate::model::humanize::tokens;
use crate::model::{Rule, Severity};

pub static RULE: Rule = Rule {
    id: "token-budget-exceeded",
    severity: Severity::Error,
    summary: "A conversation goes past the token budget in the configuration",
    explanation: r#"
## What it does

Reports the call at which a conversation passes `token-budget` in `ctxlint.toml`. The budget counts
all prompt and output tokens, whether cached or not.

## Why it is bad

The cost of a conversation grows with the square of its length, so an agent that does not stop can
spend far more than you planned.

## Example

Before:

```python
while not done:
    reply = call_model(history)
```

Limit the number of steps, compact earlier, or tell the agent to finish when the budget runs low.
After:

```python
while not done and tokens_used < BUDGET:
    reply = call_model(history)
    tokens_used += reply.usage.total_tokens
```
"#,
};

pub fn check<'a>(call: CallContext<'a>, found: &mut Vec<Diagnostic<'a>>) {
    if let Some(budget) = call.options.token_budget
        && call.hindsight.exceeds_budget(call.id)
    {
        found.push(Diagnostic::new(&RULE, call.evidence_of_size(), move || wording(call, budget)));
    }
}

fn wording(call: CallContext, budget: u64) -> Wording {
    let own = call.cost().billed();
    let total = call
        .hindsight
        .conversation(call.thread())
        .map_or(own.prompt() + own.output, |facts| facts.tokens);
    Wording::new(
        format!(
            "a conversation passed its budget of {} tokens here, and used {} in all",
            tokens(budget),
            tokens(total)
        ),
        "Limit the number of steps, compact earlier, or tell the agent to finish when the budget runs low.",
    )
}
