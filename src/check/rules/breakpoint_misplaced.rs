use crate::analysis::diff::ChangeKind;
use crate::analysis::diff::history::HistoryChange;
use crate::check::breaks;
use crate::check::context::{CallContext, ForecastOutcome};
use crate::check::diagnostic::{Diagnostic, LossPriority, Wording};
use crate::check::remedy::Remedy;
use crate::model::humanize::tokens;
use crate::model::{Evidence, Exception, Family, Rule, Section, Severity};

pub static RULE: Rule = Rule {
    id: "breakpoint-misplaced",
    severity: Severity::Warning,
    summary: "The last breakpoint never moves forward, or is on content that never recurs",
    explanation: r#"
## What it does

Finds cache breakpoints that are valid but useless where they are. The last one may stay on the
system prompt while the history grows. Or the only one may be on a question that differs each time.
GPT-5.6 and later put their automatic breakpoint there, so a fixed system prompt before a varying
question needs a breakpoint of its own.

## Why it is bad

Entries are written only at breakpoints. Text after the last one is paid for in full on every call.
An entry that ends in text which never recurs is paid for and never read.

## Example

Before:

```jsonc
{"system": [{"type": "text", "text": "...", "cache_control": {"type": "ephemeral"}}],
 "messages": [/* a long history */, {"role": "user", "content": "And then?"}]}
```

Use two breakpoints: one at the end of the part that all calls share, and one on the last block that
the next call will repeat. After:

```jsonc
{"system": [{"type": "text", "text": "...", "cache_control": {"type": "ephemeral"}}],
 "messages": [/* a long history */, {"role": "user", "content": [
   {"type": "text", "text": "And then?", "cache_control": {"type": "ephemeral"}}]}]}
```
"#,
};

pub fn check<'a>(call: CallContext<'a>, found: &mut Vec<Diagnostic<'a>>) {
    found.extend(warms_nothing(call));
    let Some(covered) = call.forecast().last_breakpoint else { return };
    if call.obstacle().is_some() || !call.is_real_miss() {
        return;
    }
    let misplaced = match (call.parent(), call.history_change()) {
        (_, HistoryChange::Flattens) => None,
        (None, _) | (_, HistoryChange::Forks) => never_recurs(call),
        (Some(parent), _) => stuck(call, parent, covered).or_else(|| never_found(call, parent)),
    };
    found.extend(misplaced.map(|misplaced| {
        breaks::at_last_breakpoint(call, misplaced)
            .explains_miss(LossPriority::Placement)
            .fixed_by(Remedy::PlaceBreakpoints)
    }));
}

/// The parent sent much text after its last breakpoint, and this call's breakpoint has not moved.
fn stuck<'a>(call: CallContext<'a>, parent: CallContext, covered: u32) -> Option<Diagnostic<'a>> {
    let cached = covered.max(call.usage().map_or(0, |usage| usage.cached() as u32));
    // A call that is sent again has no new message that its breakpoint could move to.
    let advances = call.link().relation.advances;
    if !advances || call.readable().saturating_sub(cached) < call.cache().minimum.max(1) {
        return None;
    }
    let (new, old) = (call.last_explicit_breakpoint()?, parent.last_explicit_breakpoint()?);
    // A breakpoint that stays in the tools or the system prompt has not moved, even if that text
    // changed.
    let has_not_moved = new.node == old.node
        || new.key == old.key
        || new.section.max(old.section) < Section::History;
    let wording = move || {
        Wording::new(
            "the last cache breakpoint never moves forward, so the messages after it are paid for in full on every call",
            format!(
                "Also put {} on the last block of the newest message.",
                call.breakpoint_syntax()
            ),
        )
    };
    has_not_moved
        .then(|| Diagnostic::new(&RULE, call.evidence_of_loss(), wording).grouped_as("stuck"))
}

/// On GPT-5.6 and later, the parent paid for an entry that this call has no way to find.
fn never_found<'a>(call: CallContext<'a>, parent: CallContext) -> Option<Diagnostic<'a>> {
    let unread =
        parent.forecast().cached.min(call.readable()).saturating_sub(call.forecast().read?);
    let applies = call.cache().family == Family::ImplicitBreakpoints
        && parent.usage().is_none_or(|usage| usage.cached() > 0)
        && call.changes.is_empty()
        && matches!(call.history_change(), HistoryChange::Appends | HistoryChange::DropsTail)
        && unread >= call.cache().minimum / 2
        && call.forecast_outcome() != ForecastOutcome::ReadLess;
    let wording = move || match call.history_change() {
        HistoryChange::DropsTail => Wording::new(
            "the previous call's cache entry ends with text that this call no longer sends, so the entry is never read",
            format!(
                "Put {} on the last block before the text that varies, and keep the earlier breakpoints.",
                call.breakpoint_syntax()
            ),
        ),
        _ => Wording::new(
            "the previous call's cache breakpoint is gone, and this model looks for entries only at the breakpoints of the new request",
            "Keep the earlier breakpoints when you add a new one.",
        ),
    };
    applies.then(|| Diagnostic::new(&RULE, call.evidence_of_loss(), wording).grouped_as("unread"))
}

/// A call that was made only to warm the cache wrote a prefix that no later call sends.
fn warms_nothing(call: CallContext) -> Option<Diagnostic> {
    if !call.record().config.warm_up || call.id.index() + 1 == call.log().calls.len() {
        return None;
    }
    let cached = call.usage()?.cached();
    let unread = cached.saturating_sub(call.cost().ideal_cached.into());
    let wording = || {
        Wording::new(
            "a warm-up call wrote a prefix that no later call sends",
            "Warm the cache with exactly the tools, system prompt and settings of the real calls, and put the breakpoint at the end of the system prompt.",
        )
    };
    (unread >= call.cache().minimum.into() && unread * 2 > cached)
        .then(|| Diagnostic::new(&RULE, Evidence::Confirmed, wording).grouped_as("warm-up"))
}

/// A recent call sent the same long prefix, but no breakpoint is at the end of it.
fn never_recurs(call: CallContext) -> Option<Diagnostic> {
    let mut in_preamble = call.changes.iter().filter(|change| change.section != Section::History);
    let preambles_differ = in_preamble.clone().next().is_some();
    // If the preambles differ, continue only for a new conversation with some text of its own.
    // Other rules report any other difference, such as a clock.
    if preambles_differ
        && !(call.link().parent().is_none()
            && in_preamble.all(|change| change.what == ChangeKind::Edit))
    {
        return None;
    }
    let shared = call.shared_prefix()?;
    let (record, earlier) = (call.record(), call.log().call(shared.by));
    let was_warm = match record.time.zip(earlier.time) {
        Some((now, then)) => {
            now.seconds_since(then) <= f64::from(call.cache().seconds(call.forecast().lifetime)?)
        }
        None => call.is_near(shared.by),
    };
    let breakpoints = call.view()?.breakpoints().into_iter().map(|(point, _)| point.weight);
    let covered = breakpoints.filter(|&weight| weight <= shared.weight).max().unwrap_or_default();
    let is_worth_caching = call.scale().span(shared.weight - covered) >= call.cache().minimum / 2;
    let was_expected = call.forecast().read? < call.readable() / 2 + call.scale().at(covered) / 2;
    let wording = move || {
        Wording::new(
            format!("several calls share a prefix of {} tokens, but it is never read because no cache breakpoint is at its end", tokens(call.readable().into())),
            format!("Put {} on the last block that the calls share.", call.breakpoint_syntax()),
        )
        .note_if(
            call.cache().family == Family::ImplicitBreakpoints,
            "by default this model writes an entry only at the last message, and top-level `instructions` cannot carry a breakpoint",
        )
    };
    (was_warm && is_worth_caching && was_expected).then(|| {
        Diagnostic::new(&RULE, call.evidence_of_loss(), wording)
            .grouped_as("unshared")
            .except(preambles_differ.then_some(Exception::SeparateConversations))
    })
}
