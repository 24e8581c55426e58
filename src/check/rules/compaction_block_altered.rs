use crate::check::context::CallContext;
use crate::check::diagnostic::{Diagnostic, Wording};
use crate::model::{Api, Evidence, Kind, Rule, Severity};

pub static RULE: Rule = Rule {
    id: "compaction-block-altered",
    severity: Severity::Error,
    summary: "A compaction block from the server is dropped or rewritten",
    explanation: r#"
## What it does

Finds a request that leaves out or changes the `compaction` block of the previous response.

## Why it is bad

That block stands for everything before it. A client that keeps only text and tool calls sends the
whole history again, and pays for another compaction. A client that edits the block is refused, or
loses what the block held.

## Example

Before:

```jsonc
{"role": "assistant", "content": [{"type": "text", "text": "Done."}]}
```

Append the response's content to the history unchanged. You may drop the messages before the block.
After:

```jsonc
{"role": "assistant", "content": [{"type": "compaction", "content": "..."},
                                  {"type": "text", "text": "Done."}]}
```
"#,
};

pub fn check<'a>(call: CallContext<'a>, found: &mut Vec<Diagnostic<'a>>) {
    found.extend(altered(call));
}

fn altered(call: CallContext) -> Option<Diagnostic> {
    let prompts = call.prompts();
    let received = prompts
        .reply(call.log().call(call.link().parent()?).answer.reply)
        .iter()
        .rfind(|block| block.is_summary())?;
    if !call.is_fully_logged() || !call.link().relation.advances {
        return None;
    }
    let sent = prompts
        .back_from(call.history())
        .find(|&node| prompts.block(node).kind == Kind::Compaction);
    let message = match sent {
        Some(node) if prompts.block(node).identity == received.identity => return None,
        // OpenAI encrypts the summary again for each event of a stream, so a different value does
        // not prove that the client changed it.
        Some(_)
            if call.history_change().is_compaction()
                && call.record().config.api == Api::Responses =>
        {
            return None;
        }
        Some(_) if call.history_change().is_compaction() => {
            "the server's compaction block was changed before it was sent back"
        }
        _ => "the server's compaction block was left out of the next request",
    };
    let wording = move || {
        Wording::new(
            message,
            "Append the response's content to the history unchanged, including the compaction block.",
        )
    };
    let place = prompts[sent.or(call.added().first().copied())?].place;
    Some(Diagnostic::new(&RULE, Evidence::Confirmed, wording).at(place).grouped_as(""))
}
