use crate::analysis::diff::{Change, ChangeKind};
use crate::check::breaks;
use crate::check::context::CallContext;
use crate::check::diagnostic::{Diagnostic, Wording};
use crate::check::remedy::Remedy;
use crate::model::{Rule, Section, Severity};

pub static RULE: Rule = Rule {
    id: "side-call-off-prefix",
    severity: Severity::Warning,
    summary: "The history is sent again under another system prompt, or quoted as text",
    explanation: r#"
## What it does

Finds a call that sends a conversation's history again but does not start the way the conversation
does. Examples are a summariser or a title writer with its own system prompt, a hand-off to another
agent, and a transcript that is pasted into one message.

## Why it is bad

The history is already in the cache, but only after the original tools and system prompt. The side
call shares no prefix with it, and pays the full price for all of it.

## Example

Before:

```jsonc
{"system": "You write summaries.",
 "messages": [{"role": "user", "content": "Summarise this: user: ... assistant: ..."}]}
```

Keep the conversation's tools, system prompt and messages, and append the new instruction as a last
user message. After:

```jsonc
{"system": "You are a support agent.",
 "tools": [/* the same tools */],
 "messages": [/* the history */,
              {"role": "user", "content": "Summarise the conversation. Call no tools."}]}
```
"#,
};

pub fn check<'a>(call: CallContext<'a>, found: &mut Vec<Diagnostic<'a>>) {
    for change in call.changes {
        // A short prompt to another model is not reported. It is cheap, and that model could not
        // read the conversation's cache anyway.
        let is_light_work = call.scale().tokens < call.cache().minimum
            && call.parent().is_some_and(|parent| parent.spec().name != call.spec().name);
        if breaks::leaves_prefix(call, change) && !is_light_work {
            let side_call =
                breaks::diagnostic(call, change, &RULE, wording).fixed_by(Remedy::ContinueParent);
            found.push(if change.section == Section::Tools {
                side_call.grouped_as("tools")
            } else {
                side_call
            });
        }
    }
}

fn wording(call: CallContext, change: &Change) -> Wording {
    let link = call.link();
    let takes_over =
        link.continued && !link.writes_summary && !call.hindsight.outlook(call.id).is_side_branch;
    let keeps_system_prompt =
        call.pair().is_some_and(|pair| pair.after_common_prefix(Section::System).0.is_empty());
    if takes_over && keeps_system_prompt && change.what == ChangeKind::Flattening {
        return Wording::new(
            "the history was replaced by its own transcript, which broke the cache and made no room",
            "If this is meant as a compaction, have a model write a short summary. Otherwise keep the messages as they are.",
        );
    }
    if takes_over {
        return Wording::new(
            "a hand-off gave the history to an agent with another system prompt, which pays for all of it again",
            "Give both agents the same tools and system prompt, and state the new role in a message. Or hand over a short summary and not the whole history.",
        );
    }
    let message = match (change.what, link.writes_summary) {
        (ChangeKind::Flattening, true) => {
            "a summariser was given the history as one text, so it could not read the cache"
        }
        (ChangeKind::Flattening, false) => {
            "a side call quotes the history as text, so it could not read the cache"
        }
        _ => "a side call sent the history again under its own system prompt",
    };
    Wording::new(
        message,
        "Send the conversation's own tools, system prompt and messages, and append the new instruction as a last user message.",
    )
}
