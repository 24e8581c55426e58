//! Counts what was checked, and says what could not be.

use std::collections::BTreeSet;

use super::checker::Checker;
use super::context::{CallContext, ForecastOutcome};
use crate::analysis::diff::history::HistoryChange;
use crate::model::humanize::{plural, some_of};
use crate::model::{Basis, CallId, Finding, LogSummary, Tokens, Usd};

const MOST_MODELS_NAMED: usize = 5;

/// The summary of a report, and one sentence for each thing that limited the check.
pub fn with_caveats(checker: &Checker, findings: &[Finding]) -> (LogSummary, Vec<String>) {
    let log = &checker.analysis.log;
    let mut tally = Tally::default();
    CallId::all(log.calls.len()).for_each(|id| tally.add(checker.call(id)));
    let caveats = tally.caveats();
    let Tally { summary, with_cache_counts: counted, .. } = tally;
    let summary = LogSummary {
        files: log.log_count(),
        hit_rate: (counted.prompt() > 0).then(|| counted.read as f64 / counted.prompt() as f64),
        lost_tokens: findings.iter().filter_map(|finding| finding.lost_tokens).sum(),
        lost_usd: summary.usd.map(|_| findings.iter().filter_map(|f| f.lost_usd).sum()),
        ..summary
    };
    (summary, caveats)
}

#[derive(Default)]
struct Tally<'a> {
    summary: LogSummary,
    with_cache_counts: Tokens,
    unpriced_models: BTreeSet<&'a str>,
    client_priced: u64,
    held_by_server: u64,
    without_request: u64,
    /// Calls that have no request and do not come from a transcript. Their content cannot link them
    /// to a parent.
    unlinkable: u64,
    partly_logged: u64,
    mocked: u64,
    without_cache_counts: u64,
}

impl<'a> Tally<'a> {
    fn add(&mut self, call: CallContext<'a>) {
        let (summary, record, cost, link) =
            (&mut self.summary, call.record(), call.cost(), call.link());
        let (usd, outcome) = (cost.usd(), call.forecast_outcome());
        let is_compared =
            link.parent().is_some() && call.history_change() != HistoryChange::Unknown;
        summary.calls += 1;
        summary.threads = summary.threads.max(call.thread().into());
        summary.compared_calls += u64::from(is_compared);
        summary.failed_calls += u64::from(record.failed());
        summary.estimated_calls += u64::from(cost.basis == Basis::Estimated);
        summary.replayed_calls += u64::from(call.is_replayed());
        summary.has_real_usage |= call.usage().is_some() && !call.is_replayed();
        summary.compactions += u64::from(cost.compacted);
        summary.usd = Usd::add_known(summary.usd, usd);
        summary.predictions_compared += u64::from(outcome != ForecastOutcome::NotComparable);
        summary.predictions_agreed += u64::from(outcome == ForecastOutcome::Held);
        if cost.basis == Basis::Recorded {
            self.with_cache_counts += cost.billed();
        }
        if cost.basis != Basis::Empty && usd.is_none() {
            summary.unpriced_calls += 1;
            let model = record.config.model.as_str();
            self.unpriced_models.insert(if model.is_empty() { "an unnamed model" } else { model });
        }
        self.client_priced += u64::from(cost.is_client_figure());
        self.held_by_server += u64::from(link.partial && link.parent().is_none());
        self.without_request += u64::from(record.prompt.is_none());
        self.unlinkable += u64::from(record.prompt.is_none() && call.agent().is_none());
        self.partly_logged += u64::from(record.prompt.is_some() && record.config.unlogged.any());
        let is_mocked = call.is_priced_by_mock();
        self.mocked += u64::from(is_mocked);
        self.without_cache_counts +=
            u64::from(cost.basis == Basis::RecordedWithoutCache && !is_mocked);
    }

    fn caveats(&self) -> Vec<String> {
        let counted = [
            (
                self.client_priced,
                "call",
                "no price is known for the model, so the cost is the client's own figure and misses are not priced; give the dollars per million input and output tokens, as in `--price 3,15`",
            ),
            (
                self.held_by_server,
                "conversation",
                "the server holds earlier history that is not in the log, so only later changes were checked",
            ),
            (
                self.without_request,
                "call",
                "the log has usage but no request, so it shows when the cache missed but not what changed",
            ),
            (
                self.partly_logged,
                "call",
                "part of the request was not logged, so that part was not checked",
            ),
            (
                self.mocked,
                "call",
                "the token counts do not match the amount of logged text, as with a mock server or a logger that truncates; the cost uses those counts, but cache hits are simulated",
            ),
            (
                self.summary.estimated_calls,
                "call",
                "the log has no real usage, so tokens are estimated from the text and cache hits are simulated",
            ),
            (
                self.summary.replayed_calls,
                "call",
                "`record --replay` answered from an earlier log, so the tokens and the cost are simulated",
            ),
            (
                self.without_cache_counts,
                "call",
                "the log has no cache counts, so cache hits are simulated",
            ),
        ];
        let sentence =
            |(count, noun, what)| (count > 0).then(|| format!("{}: {what}", plural(count, noun)));
        let mut caveats: Vec<_> = counted.into_iter().filter_map(sentence).collect();
        if self.unlinkable > 1 && self.summary.compared_calls == 0 {
            caveats.push(
                "usage alone does not show which call continues which; log a `session_id`, or pass \
                 --consecutive if each file is one conversation"
                    .to_owned(),
            );
        }
        if !self.unpriced_models.is_empty() {
            let models = &self.unpriced_models;
            let names = some_of(models.iter().take(MOST_MODELS_NAMED), models.len());
            caveats.push(format!("no price is known for {names}; give its dollars per million input and output tokens, as in `--price 3,15`"));
        }
        caveats
    }
}
