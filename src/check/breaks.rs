//! Helpers for the rules that report a change between two requests.

use super::context::{CallContext, Reuse};
use super::diagnostic::{Diagnostic, LossPriority, Wording};
use super::exceptions;
use super::remedy::Remedy;
use crate::analysis::cache::Obstacle;
use crate::analysis::diff::history::{Compaction, DOCUMENT_WEIGHT, HistoryChange};
use crate::analysis::diff::turns::HistoryAlignment;
use crate::analysis::diff::{self, Change, ChangeKind};
use crate::analysis::lineage::Peer;
use crate::catalog::agents::AgentFacts;
use crate::model::humanize::tokens;
use crate::model::{AgentEvent, Evidence, Exception, Family, Follows, Kind, Rule, Section, Weight};

/// The diagnostic for one of a call's changes, with its position, excerpt, evidence and severity.
pub fn diagnostic<'a>(
    call: CallContext<'a>,
    change: &'a Change,
    rule: &'static Rule,
    wording: fn(CallContext, &Change) -> Wording,
) -> Diagnostic<'a> {
    let evidence =
        if call.reuse() == Reuse::All { Evidence::Contradicted } else { call.evidence_of_loss() };
    let full_wording = move || {
        let excerpt = call.pair().map(|pair| diff::excerpt(pair, change)).unwrap_or_default();
        let is_too_short = call.scale().tokens < call.cache().minimum
            && call.lost_tokens() == 0
            && call.cache().family != Family::Unknown;
        let wording = about_compaction(call, change).unwrap_or_else(|| wording(call, change));
        Wording { excerpt, ..wording }.note_if(
            is_too_short,
            "this prompt is too short to be cached, but in a longer one the same change costs money",
        )
    };
    let mut found =
        Diagnostic::new(rule, evidence, full_wording).except(exceptions::for_change(call, change));
    (found.path, found.offset) = (Some(change.path.as_str().into()), change.offset);
    if call.link().parent().is_some() || change.what.is_accidental() {
        found =
            found.explains_miss(LossPriority::Break(change.intact)).fixed_by(Remedy::KeepUnchanged);
    } else if is_only_obstacle_to_sharing(call, change) {
        found = found.fixed_by(Remedy::ShareFixedText);
    }
    if change.section == Section::History && !matches!(change.what, ChangeKind::Setting(_)) {
        found = found.grouped_as(without_indices(&change.path));
    }
    found
}

/// Whether this change is all that stops a new conversation from sharing its tools and system
/// prompt with an earlier one. Accidental changes are ignored, because they have their own fix.
fn is_only_obstacle_to_sharing(call: CallContext, change: &Change) -> bool {
    let lasting = call.changes.iter().filter(|it| !it.what.is_accidental());
    matches!(call.link().peer(), Some((peer, Peer::SimilarPreamble)) if call.is_near(peer))
        && lasting.count() == 1
        && call.stranded_tokens(change) > 0
}

/// Special wording for an edit or a truncation that a faulty compaction caused. Returns `None` for
/// any other change.
fn about_compaction(call: CallContext, change: &Change) -> Option<Wording> {
    if !matches!(change.what, ChangeKind::Edit | ChangeKind::Truncation) {
        return None;
    }
    if change.what == ChangeKind::Edit && drops_summary(call, change) {
        return Some(Wording::new(
            "the summary of the last compaction is no longer sent, so the model has lost all that came before it",
            "Keep the summary in every later prompt. Look for code that rebuilds the system prompt or the history at each turn.",
        ));
    }
    let pair = call.pair().filter(|_| change.section == Section::History)?;
    let inserted = change
        .new
        .filter(|&node| change.old.is_none() && pair.prompts().block(node).kind == Kind::Text);
    if inserted
        .is_some_and(|node| call.log().text([node]).lines().next().is_some_and(mentions_summary))
    {
        return Some(Wording::new(
            "a summary was inserted into the history, but the messages that it stands for are still sent",
            "Remove the summarised messages when you add the summary. If they must stay, add the summary at the end.",
        ));
    }
    let (old, new) = HistoryAlignment::new(pair).replaced_turns()?;
    (new > old / 3 && new >= DOCUMENT_WEIGHT).then(|| {
        let [old, new] = [old, new].map(|weight| tokens(call.scale().span(weight).into()));
        Wording::new(
            format!("a compaction replaced about {old} tokens of history with {new}, so it broke the cache and made little or no room"),
            "Measure the prompt after compacting it, and keep the old history unless the new one is much smaller.",
        )
    })
}

/// Whether a text speaks of a summary. A notice such as "[40 messages omitted]" does not.
pub fn mentions_summary(text: &str) -> bool {
    const STEMS: [&str; 10] = [
        "summar",
        "résum",
        "resumen",
        "resumo",
        "zusammenfass",
        "riassun",
        "摘要",
        "总结",
        "要約",
        "요약",
    ];
    let text = text.to_lowercase();
    STEMS.iter().any(|stem| text.contains(stem))
}

/// Whether the change removes the summary that the conversation's last compaction added.
fn drops_summary(call: CallContext, change: &Change) -> bool {
    let Some((old, compaction)) = change.old.zip(call.hindsight.last_compaction(call.id)) else {
        return false;
    };
    let (prompts, after) = (call.prompts(), call.other(compaction));
    let position = |call: CallContext| {
        let nodes = prompts.beyond(0, call.record().prompt?[change.section]);
        nodes.iter().position(|&node| prompts.block(node).hash == prompts.block(old).hash)
    };
    let is_newest_turn = change.section == Section::History && position(after) > Some(1);
    let is_edited = change.rewritten > Weight::ZERO && change.section == Section::System;
    after.history_change() == HistoryChange::Compacts(Compaction::Summary)
        && !call.cost().compacted
        && !is_newest_turn
        && !is_edited
        && position(after).is_some()
        && after.parent().and_then(position).is_none()
        && position(call).is_none()
}

/// The changes of a call that `wanted` accepts.
pub fn changes<'a>(
    call: CallContext<'a>,
    wanted: impl Fn(ChangeKind, Section) -> bool,
) -> impl Iterator<Item = &'a Change> {
    call.changes.iter().filter(move |change| wanted(change.what, change.section))
}

/// Turns `messages[3].content[0].text` into `messages[].content`, so that the same fault on
/// different calls forms one finding. The indices move from call to call, and the same text may be
/// sent as a string or as a block.
fn without_indices(path: &str) -> String {
    let parts = path.split('[').map(|part| part.trim_start_matches(|c: char| c.is_ascii_digit()));
    parts.collect::<Vec<_>>().join("[").replace(".content[].text", ".content")
}

/// The list that a change is in, such as `tools`. Findings are grouped by the list, because the
/// first index that differs is a matter of chance.
pub fn list_of(change: &Change) -> &str {
    change.path.split('[').next().unwrap_or_default()
}

/// Points a diagnostic at the block that has the call's last breakpoint.
pub fn at_last_breakpoint<'a>(call: CallContext, found: Diagnostic<'a>) -> Diagnostic<'a> {
    match call.last_explicit_breakpoint() {
        Some(point) => found.at(call.prompts()[point.node].place),
        None => found,
    }
}

/// What a transcript says that the agent did just before this call.
pub fn agent_event(call: CallContext) -> Option<AgentEvent> {
    match call.record().follows.as_deref()? {
        Follows::Transcript { event, .. } => *event,
        _ => None,
    }
}

/// Where a change is, for use in a sentence.
pub fn site(change: &Change) -> &'static str {
    match change.section {
        Section::Tools => "a tool definition",
        Section::System => "the system prompt",
        Section::History => "an earlier message",
    }
}

/// Whether this is a side call, such as a request for a title: its system prompt is very different
/// from its parent's, and the conversation continues without it.
pub fn is_side_call(call: CallContext) -> bool {
    call.hindsight.outlook(call.id).is_side_branch
        && call.pair().is_some_and(|pair| diff::system_likeness(pair) < 0.5)
}

/// Whether, by this change, a call sends its conversation's history after another prefix.
pub fn leaves_prefix(call: CallContext, change: &Change) -> bool {
    match (change.what, change.section) {
        (ChangeKind::Edit, Section::System) => is_side_call(call),
        (ChangeKind::OtherPreamble, _) => {
            let has_replies = call.prompts()[call.history()].assistant_weight > Weight::ZERO;
            call.link().relation.advances || has_replies
        }
        // Quoting the history as text loses nothing if the prompt is too short to be cached.
        (ChangeKind::Flattening, _) => call.scale().tokens >= call.cache().minimum,
        _ => false,
    }
}

/// Reports a miss that the provider or the agent blames on a change to `what`. Their statement is
/// trusted even though the logged requests show no such change. Returns `None` if the requests do
/// show a change in or before `section`, because that change gets its own diagnostic.
pub fn reported<'a>(
    call: CallContext<'a>,
    rule: &'static Rule,
    section: Section,
    what: &'static str,
) -> Option<Diagnostic<'a>> {
    let is_shown = call.changes.iter().any(|change| change.section <= section);
    let has_expired = matches!(call.forecast().obstacle, Some(Obstacle::Expired { .. }));
    let is_miss = call.link().parent().is_some() && call.usage().is_some() && call.is_real_miss();
    if is_shown || has_expired || !is_miss {
        return None;
    }
    let wording = move || {
        Wording::new(format!("{what} changed in the middle of a conversation"), unlogged_fix(call))
    };
    let found = Diagnostic::new(rule, Evidence::Confirmed, wording);
    Some(found.except(Exception::ChangeNotLogged).explains_miss(LossPriority::Reported))
}

/// What to do about a change that the log does not show.
pub fn unlogged_fix(call: CallContext) -> &'static str {
    if let Some(advice) =
        AgentFacts::of(&call.record().config).and_then(|agent| agent.keep_prefix.as_deref())
    {
        advice
    } else if call.agent().is_some() {
        "Connect MCP servers, and choose the mode and the effort, before the first message of a \
         session. To see exactly what changed, run the agent under `ctxlint record` and check that log."
    } else if call.is_fully_logged() {
        "Look for a gateway that rewrites requests after they are logged. If you add tools with \
         `defer_loading`, declare at least one such tool from the first call."
    } else {
        "Log the whole requests, for example with `ctxlint record`, and check that log."
    }
}
