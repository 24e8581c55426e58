use crate::analysis::diff::history::DOCUMENT_WEIGHT;
use crate::analysis::diff::turns::LEAST_SUMMARY;
use crate::analysis::diff::{Change, ChangeKind};
use crate::check::breaks;
use crate::check::context::CallContext;
use crate::check::diagnostic::{Diagnostic, Wording};
use crate::model::humanize::tokens;
use crate::model::{Exception, Kind, Rule, Section, Severity};

pub static RULE: Rule = Rule {
    id: "system-changed",
    severity: Severity::Error,
    summary: "The system prompt changes in the middle of a conversation",
    explanation: r#"
## What it does

Finds any change to the system prompt that is not a clock or an id. The usual cause is live state
that is written into it on each call: a memory file, a to-do list, retrieved documents or the git
status.

## Why it is bad

The system prompt comes before the whole history. Any edit, even one more line at its end, makes the
provider process every message again.

## Example

Before:

```jsonc
// The second call. The first had no "Memory" line.
{"system": "You are a support agent. Memory: prefers e-mail.",
 "messages": [/* the history */, {"role": "user", "content": "Thanks."}]}
```

Build the system prompt once for each conversation, and put later updates in a new message. You can
build it again at a compaction, when the history is rewritten anyway. After:

```jsonc
{"system": "You are a support agent.",
 "messages": [/* the history */,
              {"role": "user", "content": "[Memory: prefers e-mail.] Thanks."}]}
```
"#,
};

/// Files that agents load into their system prompt, in lower case.
const MEMORY_FILES: [&str; 9] = [
    "memory.md",
    "claude.md",
    "agents.md",
    "gemini.md",
    "user.md",
    "soul.md",
    ".cursorrules",
    "/memories/",
    "/rules/",
];
const WRITING_WORDS: [&str; 10] =
    ["write", "edit", "save", "add", "update", "create", "append", "replace", "patch", "remember"];
/// How many recent blocks are searched for a write to memory. Some agents rebuild the system prompt
/// only at the next user message, several tool calls after the write.
const RECENT_BLOCKS: usize = 16;

pub fn check<'a>(call: CallContext<'a>, found: &mut Vec<Diagnostic<'a>>) {
    for change in breaks::changes(call, |what, section| {
        (what, section) == (ChangeKind::Edit, Section::System)
    }) {
        // A compaction may put its summary at the end of the system prompt. That costs no more than
        // putting it at the start of the history.
        let holds_summary = call.history_change().is_compaction()
            && change.rewritten >= LEAST_SUMMARY
            && call.ends_system_prompt(change);
        // Text that differs between conversations also belongs at the end of the system prompt.
        let is_own_text =
            call.link().parent().is_none() && call.read() > 0 && call.ends_system_prompt(change);
        if !holds_summary && !is_own_text && !breaks::is_side_call(call) {
            let mut changed = breaks::diagnostic(call, change, &RULE, wording);
            if swaps_prompt(call, change) {
                // Sending one prompt throughout tells the model something else, so it is not replayed.
                changed.remedy = None;
                changed = changed.except(Exception::PromptsAlternate);
            }
            found.push(changed);
        }
    }
    if call.record().verdict() == Some("system_changed") {
        found.extend(breaks::reported(call, &RULE, Section::System, "the system prompt"));
    }
}

/// Whether the conversation goes back and forth between long system prompts that have little in
/// common. Retrieved text can also replace most of a prompt, but it does not come back.
fn swaps_prompt(call: CallContext, change: &Change) -> bool {
    let system = call.prompts()[call.record().prompt.unwrap_or_default()[Section::System]].weight;
    call.link().parent().is_some()
        && change.rewritten >= DOCUMENT_WEIGHT.max(system / 2)
        && call.hindsight.conversation(call.thread()).is_some_and(|it| it.returns_to_prompt)
}

fn wording(call: CallContext, change: &Change) -> Wording {
    if swaps_prompt(call, change) {
        return Wording::new(
            "the conversation goes back and forth between quite different system prompts",
            "If this is one agent, choose its system prompt once for each conversation. If several agents share the history, give them one system prompt and state each role in a message.",
        );
    }
    if call.link().parent().is_none() {
        let stranded = call.stranded_tokens(change);
        let fix = if call.cache().is_best_effort() {
            "Put the fixed text of the system prompt first, and move the part that varies to its end or into the first user message.".to_owned()
        } else {
            format!(
                "Send the fixed text of the system prompt first, as a block of its own with {}. Put the part that varies in a block after it, or in the first user message.",
                call.breakpoint_syntax()
            )
        };
        return Wording::new("the system prompt differs from that of an earlier conversation", fix)
            .note_if(
                stranded > 0,
                format!(
                    "because of this, about {} tokens that are the same in both cannot be shared",
                    tokens(stranded.into())
                ),
            );
    }
    if call.record().prompt.is_some_and(|prompt| prompt[Section::System].is_empty()) {
        return Wording::new(
            "the system prompt is no longer sent, so the model has lost its instructions",
            "Keep the system prompt apart from the messages that you trim or summarise, and send it on every call.",
        );
    }
    let message = match memory_write(call) {
        Some(tool) => {
            format!("the system prompt changed after the agent wrote to its memory with `{tool}`")
        }
        None => "the system prompt changed in the middle of a conversation".to_owned(),
    };
    Wording::new(
        message,
        "Build the system prompt once for each conversation. Put text that changes later in a new message at the end of the history.",
    )
}

/// The name of the tool with which the agent has just written a memory or rules file.
fn memory_write(call: CallContext) -> Option<String> {
    let recent = call.prompts().back_from(call.history()).take(RECENT_BLOCKS);
    recent.filter(|&node| call.prompts().block(node).kind == Kind::ToolCall).find_map(|node| {
        let (name, input) = (call.log().tool_name(node), call.log().text([node]).to_lowercase());
        let is_memory = ["memor", "remember"].iter().any(|word| name.to_lowercase().contains(word))
            || MEMORY_FILES.iter().any(|file| input.contains(file));
        let writes = WRITING_WORDS.iter().any(|word| input.contains(word)) || input.contains('>');
        (is_memory && writes).then_some(name)
    })
}
