//! Runs the rules on one call.

use super::context::{CallContext, RuleOptions};
use super::diagnostic::Diagnostic;
use super::hindsight::Hindsight;
use super::{loss, rules};
use crate::analysis::Analysis;
use crate::model::{AppId, CallId, Exception, Severity};
use rustc_hash::FxHashMap;

/// A finding's new severity, after the replay showed what its fix saves.
pub(super) struct Adjustment {
    pub place: String,
    pub severity: Severity,
    /// The last call of the finding. A raised severity is shown on this call only, because it comes
    /// from the waste of all the calls together.
    pub last_call: Option<CallId>,
}

pub struct Checker<'a> {
    pub analysis: &'a Analysis,
    hindsight: Hindsight,
    options: &'a RuleOptions,
    /// For each rule and application, the findings whose severity the replay of their fix changed.
    by_money: FxHashMap<(&'static str, AppId), Vec<Adjustment>>,
}

impl<'a> Checker<'a> {
    pub fn new(analysis: &'a Analysis, options: &'a RuleOptions) -> Self {
        Self {
            analysis,
            hindsight: Hindsight::new(analysis, options.token_budget),
            options,
            by_money: FxHashMap::default(),
        }
    }

    /// Records a finding's new severity, so that [`Self::diagnostics`] applies it to single calls
    /// too.
    pub(super) fn adjust(&mut self, rule: &'static str, app: AppId, adjustment: Adjustment) {
        self.by_money.entry((rule, app)).or_default().push(adjustment);
    }

    pub fn call(&self, id: CallId) -> CallContext<'_> {
        CallContext::new(self.analysis, &self.hindsight, self.options, id)
    }

    /// What every rule finds on a call. At most one diagnostic is charged with the call's loss.
    pub fn diagnostics(&self, id: CallId) -> Vec<Diagnostic<'_>> {
        let (call, mut found) = (self.call(id), Vec::new());
        rules::check(call, &mut found);
        if found.is_empty() {
            return found;
        }
        loss::assign(call, &mut found);
        for diagnostic in &mut found {
            let places = self.by_money.get(&(diagnostic.rule.id, self.analysis.apps.of(id)));
            match places.into_iter().flatten().find(|it| it.place == diagnostic.place()) {
                Some(it) if it.severity < diagnostic.severity => {
                    diagnostic.severity = it.severity;
                    diagnostic.exception = Some(Exception::FixSavesNothing);
                }
                Some(it) if it.severity > diagnostic.severity && it.last_call == Some(id) => {
                    (diagnostic.severity, diagnostic.exception) = (it.severity, None);
                }
                _ => {}
            }
        }
        found
    }
}
