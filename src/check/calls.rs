//! What happened on each call, as one row of `ctxlint calls`.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Serialize;

use super::checker::Checker;
use super::context::CallContext;
use super::diagnostic::Diagnostic;
use crate::analysis::diff::history::{Compaction, HistoryChange};
use crate::analysis::lineage::LinkReason;
use crate::model::{Basis, CallId, Exception, Location, Severity, Time, Tokens, Usd};

/// One call. If the log has no usage for it, the token counts are `None`, and
/// `estimated_prompt_tokens` gives its size instead.
#[derive(Serialize)]
pub struct Row<'a> {
    pub file: &'a str,
    pub line: u32,
    pub id: Option<&'a str>,
    pub time: Option<Time>,
    pub model: Option<&'a str>,
    pub app: &'a str,
    pub labels: BTreeMap<&'a str, &'a str>,
    pub thread: u32,
    pub parent: Option<Location>,
    /// The evidence for `parent`.
    pub link: Option<LinkReason>,
    pub uncached_tokens: Option<u64>,
    pub read_tokens: Option<u64>,
    pub write_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub estimated_prompt_tokens: Option<u64>,
    pub predicted_read_tokens: Option<u32>,
    pub usd: Option<Usd>,
    /// The token counts come from `record --replay`, and not from a provider.
    pub simulated: bool,
    pub event: Option<&'static str>,
    pub provider_verdict: Option<&'a str>,
    pub causes: Vec<RowCause<'a>>,
}

#[derive(Serialize)]
pub struct RowCause<'a> {
    pub rule: &'static str,
    pub severity: Severity,
    pub exception: Option<Exception>,
    pub path: Option<Cow<'a, str>>,
    pub offset: Option<usize>,
    pub lost_tokens: Option<u64>,
    pub lost_usd: Option<Usd>,
}

impl<'a> Row<'a> {
    pub fn new(checker: &'a Checker, id: CallId) -> Self {
        let call = checker.call(id);
        let (log, record, cost, apps) =
            (call.log(), call.record(), call.cost(), &call.analysis.apps);
        let (billed, usd) = match cost.basis {
            _ if record.failed() && record.answer.usage.is_none() => {
                (Some(Tokens::default()), Some(Usd::ZERO))
            }
            Basis::Recorded | Basis::RecordedWithoutCache => (Some(cost.billed()), cost.usd()),
            Basis::Estimated | Basis::Empty => (None, None),
        };
        let with_cache_counts =
            if cost.basis == Basis::RecordedWithoutCache { None } else { billed };
        Self {
            file: log.file_name(record),
            line: record.line,
            id: log.response_id(record.id),
            time: record.time,
            model: Some(record.config.model.as_str()).filter(|name| !name.is_empty()),
            app: &apps[apps.of(id)].name,
            labels: call.labels().iter().collect(),
            thread: call.thread(),
            parent: call.link().parent().map(|parent| log.location(parent)),
            link: call.link().reason(),
            uncached_tokens: billed.map(|tokens| tokens.uncached),
            read_tokens: with_cache_counts.map(|tokens| tokens.read),
            write_tokens: with_cache_counts.map(|tokens| tokens.written()),
            output_tokens: billed.map(|tokens| tokens.output),
            estimated_prompt_tokens: (cost.basis == Basis::Estimated).then(|| cost.tokens.prompt()),
            predicted_read_tokens: call.forecast().read,
            usd,
            simulated: call.is_replayed(),
            event: event(call),
            provider_verdict: record.verdict(),
            causes: checker.diagnostics(id).into_iter().map(RowCause::from).collect(),
        }
    }

    pub fn prompt_tokens(&self) -> Option<u64> {
        Some(self.uncached_tokens? + self.read_tokens.unwrap_or(0) + self.write_tokens.unwrap_or(0))
    }
}

impl<'a> From<Diagnostic<'a>> for RowCause<'a> {
    fn from(found: Diagnostic<'a>) -> Self {
        let Diagnostic { rule, severity, exception, path, offset, lost_tokens, lost_usd, .. } =
            found;
        Self { rule: rule.id, severity, exception, path, offset, lost_tokens, lost_usd }
    }
}

/// Something notable that happened on a call, and that is not a fault.
fn event(call: CallContext) -> Option<&'static str> {
    let (link, cost) = (call.link(), call.cost());
    let is_repeat = link.parent().is_some() && !link.relation.advances && call.changes.is_empty();
    Some(match call.history_change() {
        _ if call.record().failed() => "failed",
        HistoryChange::Compacts(Compaction::Summary) => "compaction",
        HistoryChange::Compacts(Compaction::Prune) => "prune",
        _ if cost.compacted && call.record().cleared_by_server() > 0 => "server-prune",
        _ if cost.compacted => "server-compaction",
        _ if cost.writes_summary => "summary",
        HistoryChange::Forks => "fork",
        HistoryChange::Retries => "retry",
        HistoryChange::DropsThinking => "thinking-dropped",
        _ if is_repeat => "repeat",
        _ => return None,
    })
}
