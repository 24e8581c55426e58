//! Decides when a change to a request is less than an error.
//!
//! A break inside a conversation is an error even if the prompt is too small to cache. Tests often
//! use short prompts, and the same bug costs money in production. So the severity is lowered only
//! if the log shows that the condition of an [`Exception`] is met.

use super::context::{COLD_SECONDS, CallContext, Reuse};
use crate::analysis::diff::{Change, ChangeKind, Volatile};
use crate::model::{Exception, Family, Kind, Section, SettingKind, Time};

pub fn for_change(call: CallContext, change: &Change) -> Option<Exception> {
    if call.reuse() == Reuse::All {
        return Some(Exception::CacheWasHit);
    }
    match call.parent() {
        Some(parent) => within_conversation(call, parent, change),
        None => between_conversations(call, change),
    }
}

fn within_conversation(
    call: CallContext,
    parent: CallContext,
    change: &Change,
) -> Option<Exception> {
    let (record, what) = (call.record(), change.what);
    // A clock or an id will change again on the next call, so it is a fault even if this call
    // would have missed anyway.
    let is_volatile = matches!(what, ChangeKind::Volatile(_));
    let is_compaction_call =
        record.config.compaction_endpoint || parent.record().config.compaction_endpoint;
    let edits_at_compaction = what == ChangeKind::Edit && call.history_change().is_compaction();
    let is_second_model = call.hindsight.outlook(call.id).uses_second_model;
    let premises = [
        (Exception::LastMessageOnly, edits_last_message(call, parent, change)),
        (Exception::OtherApi, what == ChangeKind::Api),
        (Exception::AgentBuildsRequests, call.agent().is_some()),
        (Exception::HistoryNotLogged, call.link().partial),
        (Exception::TextNotLogged, record.config.unlogged.text),
        (Exception::UnknownBlock, is_of_unknown_block(call, change)),
        (Exception::DateRolledOver, is_new_day(call, parent, change)),
        (Exception::DuringCompaction, is_compaction_call || edits_at_compaction),
        (Exception::NoNewReply, may_be_evaluation(call, parent, what)),
        (Exception::SecondModel, !is_volatile && is_second_model),
        (Exception::CacheWasCold, !is_volatile && was_cold(call, parent)),
    ];
    premises.into_iter().find(|(_, holds)| *holds).map(|(exception, _)| exception)
}

/// Whether only the parent's last message was edited, on an automatic cache. Such a cache keeps
/// every prefix, so only that message is lost. This happens when retrieved text is sent with a
/// question but is not stored in the history.
fn edits_last_message(call: CallContext, parent: CallContext, change: &Change) -> bool {
    matches!(call.cache().family, Family::Automatic { .. })
        && change.what == ChangeKind::Edit
        && change.old == Some(parent.history())
        && call.prompts().block(parent.history()).kind == Kind::Text
        && call.readable() > 0
        && !call.is_real_miss()
}

/// Whether the change is to a block of an unknown type, and the usage shows no miss. The APIs often
/// add new types, and some of them are not part of the cached prompt.
fn is_of_unknown_block(call: CallContext, change: &Change) -> bool {
    let is_unknown = |node| call.prompts().block(node).kind == Kind::Unknown;
    change.what != ChangeKind::Truncation
        && change.old.or(change.new).is_some_and(is_unknown)
        && call.reuse() != Reuse::Less
}

/// Whether a date changed because a day ended, and not because the text is rebuilt on each call.
fn is_new_day(call: CallContext, parent: CallContext, change: &Change) -> bool {
    const MOST_OF_A_DAY: f64 = 20.0 * 3600.0;
    let is_date = |change: &Change| change.what == ChangeKind::Volatile(Volatile::Date);
    let changed_recently = parent.link().parent().is_some()
        && parent.changes.iter().any(is_date)
        && call.pause().zip(parent.pause()).is_none_or(|(a, b)| a + b < MOST_OF_A_DAY);
    let times = parent.record().time.zip(call.record().time);
    is_date(change) && !changed_recently && times.is_none_or(|(a, b)| has_midnight_between(a, b))
}

/// Whether midnight in some time zone lies between the two times. The application's zone is
/// unknown, so every whole or half hour of UTC counts. Midnight UTC also counts if it is up to two
/// minutes before `earlier`, because a logger may record the time of the response.
fn has_midnight_between(earlier: Time, later: Time) -> bool {
    const MINUTE: i64 = 60_000;
    let crosses =
        |from: i64, period: i64| from.div_euclid(period) != later.millis().div_euclid(period);
    crosses(earlier.millis(), 30 * MINUTE) || crosses(earlier.millis() - 2 * MINUTE, 1440 * MINUTE)
}

/// Whether the two calls may be separate runs of an evaluation, which sends the same messages with
/// several prompts or models. They are not if they share a session, or if the change is to a clock,
/// a UUID or a cache key, which no evaluation varies on purpose.
fn may_be_evaluation(call: CallContext, parent: CallContext, what: ChangeKind) -> bool {
    let session = call.labels().session();
    let is_one_session = session.is_some() && session == parent.labels().session();
    let is_a_variant = !matches!(
        what,
        ChangeKind::Volatile(Volatile::Time | Volatile::Uuid)
            | ChangeKind::Setting(SettingKind::CacheKey)
    );
    is_a_variant && !call.link().relation.advances && !is_one_session
}

fn was_cold(call: CallContext, parent: CallContext) -> bool {
    let lifetime = parent.cache().seconds(parent.cost().lifetime).map_or(0.0, f64::from);
    call.pause().is_some_and(|pause| pause > COLD_SECONDS.max(lifetime))
}

/// The exception for a change between two conversations, which are allowed to differ. Only a value
/// that is new on every call is an error, because then no call can read what another cached.
fn between_conversations(call: CallContext, change: &Change) -> Option<Exception> {
    let value = call.hindsight.varying_value(call.id);
    let (values_needed, is_fixed) = match change.what {
        // `is_reused` is ignored for a clock, because a busy service makes several calls in the
        // same second.
        ChangeKind::Volatile(Volatile::Time) => (2, value.may_be_kept),
        ChangeKind::Volatile(kind @ (Volatile::Uuid | Volatile::Id | Volatile::Counter)) => {
            let needed = match kind {
                _ if has_other_owner(call) => 8,
                Volatile::Uuid => 2,
                _ => 3,
            };
            (needed, value.may_be_kept || value.is_reused)
        }
        _ if strands_fixed_text(call, change) => return Some(Exception::NoCallsContinue),
        _ => return Some(Exception::SeparateConversations),
    };
    let premises = [
        (Exception::AfterLastBreakpoint, is_after_last_breakpoint(call, change)),
        (Exception::SeparateConversations, is_fixed && follows_shared_text(call, change)),
        (Exception::HistoryNotLogged, call.link().partial),
        (Exception::FixedPerConversation, is_fixed),
        (Exception::FewValues, value.values < values_needed),
    ];
    premises.into_iter().find(|(_, holds)| *holds).map(|(exception, _)| exception)
}

/// Whether the changed value is at the end of the system prompt, and the call read the shared text
/// before it from the cache. That is the right place for a value that differs between
/// conversations.
fn follows_shared_text(call: CallContext, change: &Change) -> bool {
    call.read() > 0 && call.ends_system_prompt(change)
}

/// Whether the two calls have different users or tenants. If so, the id that changed may just
/// identify the user or the tenant.
fn has_other_owner(call: CallContext) -> bool {
    call.pair().is_some_and(|pair| {
        let [old, new] = [pair.old, pair.new].map(|id| call.other(id).labels());
        ["user", "tenant"].iter().any(|name| old.get(name) != new.get(name))
    })
}

/// Whether the change comes before enough fixed text to cache, in an application that makes only
/// single calls. This matters more there, because sharing fixed text is the only way in which such
/// an application can use the cache.
fn strands_fixed_text(call: CallContext, change: &Change) -> bool {
    let app = call.hindsight.app(call.analysis.apps.of(call.id));
    // The provider writes the text of a built-in tool, so the application cannot move that text.
    let is_built_in = change.new.is_some_and(|node| call.prompts().block(node).is_opaque());
    !app.has_conversations
        && !is_built_in
        && change.section != Section::History
        && call.link().compared_with().is_some_and(|peer| call.is_near(peer))
        && call.stranded_tokens(change) >= call.cache().minimum.max(1024)
}

fn is_after_last_breakpoint(call: CallContext, change: &Change) -> bool {
    let position = |section, node| (section, call.prompts()[node].depth);
    call.cache().family == Family::Breakpoints
        && call.last_explicit_breakpoint().zip(change.new).is_some_and(|(last, new)| {
            position(last.section, last.node) < position(change.section, new)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_day_needs_a_midnight_in_some_time_zone() {
        let at = |time: &str| Time::parse(&format!("2026-12-{time}Z")).expect("a valid time");
        for (earlier, later, expected) in [
            ("14T23:59:50", "15T00:00:10", true),
            ("15T00:00:05", "15T00:00:25", true),
            ("15T04:59:50", "15T05:00:10", true),
            ("15T18:29:50", "15T18:30:10", true),
            ("15T10:00:00", "15T10:00:20", false),
            ("15T10:05:00", "15T10:25:00", false),
        ] {
            assert_eq!(has_midnight_between(at(earlier), at(later)), expected, "{earlier}");
        }
    }
}
