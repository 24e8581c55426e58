//! Blocks that the API wants back exactly, and in pairs.

use super::{Case, Cause, Check, Explanation};
use crate::model::{Api, Evidence, Kind, NodeId, Rule, Severity};

pub(super) static CHECK: Check =
    Check { rules: &[&ORPHANED_TOOL_RESULT, &THINKING_BLOCK_ALTERED], apply };

static ORPHANED_TOOL_RESULT: Rule = Rule {
    id: "orphaned-tool-result",
    severity: Severity::Error,
    summary: "A tool result has no call before it, or a call has no result",
    explanation: "\
The API refuses a history in which a tool call and its result are parted. Trimming or compacting by \
message count cuts between the two sooner or later, and then every retry fails the same way.

Cut only before a user message that holds no tool result. When a tool is interrupted, add a result \
that says so. A call that the API is known to have accepted is not reported.",
};

static THINKING_BLOCK_ALTERED: Rule = Rule {
    id: "thinking-block-altered",
    severity: Severity::Error,
    summary: "A signed thinking block comes back changed",
    explanation: "\
Claude signs its thinking, and refuses a tool loop whose thinking was trimmed, merged or stripped \
of its signature.

Store thinking blocks as they came, `signature` included, and send them back in the same order. A \
call that the API is known to have accepted is not reported.",
};

fn apply<'a>(case: Case<'a>, causes: &mut Vec<Cause<'a>>) {
    if !case.call().accepted() && case.is_fully_logged() {
        causes.extend(orphan(case).into_iter().chain(altered_thinking(case)));
    }
}

fn refusal<'a>(
    case: Case,
    rule: &'static Rule,
    node: NodeId,
    message: &'static str,
    fix: &'static str,
) -> Cause<'a> {
    let evidence = if case.call().failed() { Evidence::Confirmed } else { Evidence::Predicted };
    Cause::new(rule, evidence, move || Explanation::new(message, fix))
        .at(case.prompts()[node].place)
        .grouped_as("")
}

fn orphan(case: Case) -> Option<Cause> {
    let prompts = case.prompts();
    let (mut open, mut in_reply) = (Vec::<NodeId>::new(), false);
    let unanswered = |call| {
        refusal(
            case,
            &ORPHANED_TOOL_RESULT,
            call,
            "a tool call has no result after it",
            "add a result for every call, even one that says the tool was interrupted",
        )
    };
    // What the parent sent has been judged already, up to the reply that the change lies in.
    let changed = prompts[*case.added().first()?].parent;
    let settled = prompts
        .back_from(changed)
        .skip_while(|&node| !prompts.block(node).by_assistant())
        .find(|&node| !prompts.block(node).by_assistant());
    for node in prompts.beyond(settled.map_or(0, |node| prompts[node].depth), case.history()) {
        let block = prompts.block(node);
        if let Some(&call) = open.first().filter(|_| {
            block.by_assistant() && !in_reply && case.call().route.api != Api::Responses
        }) {
            return Some(unanswered(call));
        }
        in_reply = block.by_assistant();
        match (
            block.kind,
            open.iter().position(|&call| prompts.block(call).identity == block.identity),
        ) {
            (Kind::ToolCall, _) => open.push(node),
            (Kind::ToolResult, Some(call)) => drop(open.remove(call)),
            // Gemini pairs by name, and ids on one side only say nothing.
            (Kind::ToolResult, None)
                if case.call().route.api == Api::Gemini && open.pop().is_some() => {}
            (Kind::ToolResult, None) => {
                let fix = "cut the history only before a user message that holds no tool result";
                return Some(refusal(
                    case,
                    &ORPHANED_TOOL_RESULT,
                    node,
                    "a tool result has no call before it",
                    fix,
                ));
            }
            _ => {}
        }
    }
    open.first().filter(|_| !in_reply).map(|&call| unanswered(call))
}

fn altered_thinking(case: Case) -> Option<Cause> {
    let (prompts, parent) =
        (case.prompts(), case.parent().filter(|_| case.call().route.api == Api::Messages)?);
    let earlier = prompts.back_from(parent.history()).map(|node| prompts.block(node));
    let signed: Vec<_> = parent
        .reply()
        .iter()
        .chain(earlier)
        .filter(|block| block.kind == Kind::Thinking && block.distinctive)
        .collect();
    let reply_is_known =
        parent.reply().iter().any(|block| block.kind == Kind::Thinking && block.distinctive);
    let added = case.added();
    let altered = added.iter().copied().find(|&node| {
        let block = prompts.block(node);
        let same_seal = signed.iter().any(|given| given.identity == block.identity);
        block.kind == Kind::Thinking
            && signed.iter().all(|given| given.hash != block.hash)
            && (same_seal || (reply_is_known && case.link().relation.advances))
    });
    // Inside a tool loop, leaving the block out is refused too.
    let in_loop = prompts.block(*added.last()?).kind == Kind::ToolResult;
    let has_thinking = added.iter().any(|&node| prompts.block(node).kind == Kind::Thinking);
    let dropped = added
        .first()
        .copied()
        .filter(|_| reply_is_known && in_loop && !has_thinking && case.call().failed());
    let message = if altered.is_some() {
        "a signed thinking block came back changed"
    } else {
        "a signed thinking block was left out of a tool loop"
    };
    Some(refusal(
        case,
        &THINKING_BLOCK_ALTERED,
        altered.or(dropped)?,
        message,
        "send thinking blocks back exactly as they came, `signature` included",
    ))
}
