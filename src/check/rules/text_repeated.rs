use crate::analysis::diff::Excerpt;
use crate::check::context::CallContext;
use crate::check::diagnostic::{Diagnostic, Wording};
use crate::check::remedy::Remedy;
use crate::model::humanize::{percent, tokens};
use crate::model::{Exception, NodeId, Rule, Severity, Snippet};

pub static RULE: Rule = Rule {
    id: "text-repeated",
    severity: Severity::Warning,
    summary: "Calls keep appending text that the history already has",
    explanation: r#"
## What it does

Finds a conversation in which at least three calls append a message or an attachment that is
already in the history, and the copies make up a quarter of all its tokens. From a tenth, it is a
note.

## Why it is bad

The cache hits, so nothing looks wrong. But each copy is paid for once in full and again on every
later call, and it fills the context window. The usual causes are instructions or a document that
are added on every turn and stored, and a client that sends the whole history to a server that
already keeps it.

## Example

Before:

```jsonc
{"messages": [{"role": "user", "content": "<the project's rules>"}, /* the first turn */
              {"role": "user", "content": "<the project's rules>"}, /* the second turn */]}
```

Add the text once, and again only when it changes or after a compaction. After:

```jsonc
{"messages": [{"role": "user", "content": "<the project's rules>"}, /* both turns */]}
```
"#,
};

const LEAST_CALLS: u32 = 3;
const LEAST_SHARE: f64 = 0.1;
const LARGE_SHARE: f64 = 0.25;
/// Copies that cost fewer tokens than this in all are not worth a finding.
const LEAST_TOKENS: u64 = 10_000;

pub fn check<'a>(call: CallContext<'a>, found: &mut Vec<Diagnostic<'a>>) {
    let Some(facts) = call.hindsight.conversation(call.thread()) else { return };
    let share = facts.copies.tokens as f64 / facts.tokens.max(1) as f64;
    if facts.copies.calls < LEAST_CALLS || facts.copies.tokens < LEAST_TOKENS || share < LEAST_SHARE
    {
        return;
    }
    let copies = call.analysis.copies(call.id);
    let Some(largest) = copies.into_iter().max_by_key(|&node| call.prompts().block(node).weight)
    else {
        return;
    };
    found.push(
        Diagnostic::new(&RULE, call.evidence_of_size(), move || wording(call, largest, share))
            .except((share < LARGE_SHARE).then_some(Exception::SmallShare))
            .at(call.prompts()[largest].place)
            .grouped_as("")
            .fixed_by(Remedy::SendOnce),
    );
}

fn wording(call: CallContext, copy: NodeId, share: f64) -> Wording {
    let size = tokens(call.scale().span(call.prompts().block(copy).weight).into());
    let text = call.log().text([copy]);
    let after = (!text.is_empty()).then(|| Snippet::around(&text, 0..text.len()));
    let wording = Wording::new(
        format!("the call appends a block of about {size} tokens that the history already has"),
        "Add such text once, and again only when it changes. If whole turns are repeated, check whether two parts of the program each keep the history.",
    );
    Wording { excerpt: Excerpt { after, ..Excerpt::default() }, ..wording }
        .note(format!("copies make up {} of the conversation's tokens", percent(share.min(1.0))))
}
