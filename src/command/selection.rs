//! Selects calls by their labels, as `--where` does.

use std::collections::BTreeSet;
use std::str::FromStr;

use wildmatch::WildMatchPattern;

use super::Error;
use crate::analysis::Analysis;
use crate::analysis::lineage::Pairing;
use crate::catalog::Catalog;
use crate::ingest::CallLog;
use crate::model::humanize::some_of;
use crate::model::{App, Call, LabelSets};

/// The label that selects an application, whether the log names it or its prompt does.
const APP: &str = "app";
const MODEL: &str = "model";
/// How many labels or values a message lists when nothing matches.
const MOST_LISTED: usize = 12;

/// A condition on a call, written `LABEL=VALUE`. In the value, `*` stands for any text.
#[derive(Clone, Debug)]
pub struct Condition {
    label: String,
    value: WildMatchPattern<'*', '\0'>,
}

impl FromStr for Condition {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once('=').map(|(label, value)| (label.trim(), value.trim())) {
            Some((label, value)) if !label.is_empty() && !value.is_empty() => {
                Ok(Self { label: label.to_owned(), value: WildMatchPattern::new(value) })
            }
            _ => Err("expected LABEL=VALUE, such as service=checkout"),
        }
    }
}

/// A call is selected if, for each label that is named, it meets one of the conditions on that label.
pub(super) struct Selection<'a>(pub &'a [Condition]);

impl Selection<'_> {
    /// Applies the conditions on all labels but `app`, which is known only after the analysis.
    pub fn keep_calls(&self, log: &mut CallLog) -> Result<(), String> {
        let labels: BTreeSet<_> = self.0.iter().map(|condition| &condition.label).collect();
        for label in labels.into_iter().filter(|&label| label != APP) {
            let is_selected = |call: &Call| {
                value_of(call, label, &log.label_sets)
                    .is_some_and(|value| self.accepts(label, value))
            };
            if !log.calls.iter().any(is_selected) {
                return Err(nothing_matches(label, log));
            }
            log.calls.retain(is_selected);
        }
        Ok(())
    }

    /// Applies the conditions on `app`.
    pub fn keep_apps(
        &self,
        analysis: Analysis,
        catalog: &Catalog,
        pairing: Pairing,
    ) -> Result<Analysis, Error> {
        if !self.0.iter().any(|condition| condition.label == APP) {
            return Ok(analysis);
        }
        let is_selected = |app: &App| app.names().any(|name| self.accepts(APP, name));
        let apps = analysis.apps.all();
        if !apps.iter().any(|app| is_selected(app)) {
            let message = no_such_value(APP, apps.iter().map(|app| app.name.as_str()).collect());
            return Err(Error::new(message).with_problems(analysis.log.notices()));
        }
        Ok(analysis.only_apps(is_selected, catalog, pairing))
    }

    fn accepts(&self, label: &str, value: &str) -> bool {
        self.0.iter().any(|condition| condition.label == label && condition.value.matches(value))
    }
}

fn value_of<'a>(call: &'a Call, label: &str, labels: &'a LabelSets) -> Option<&'a str> {
    labels[call.labels].get(label).or((label == MODEL).then_some(&call.config.model))
}

/// Says which values or labels the calls do have.
fn nothing_matches(label: &str, log: &CallLog) -> String {
    let values: BTreeSet<_> =
        log.calls.iter().filter_map(|call| value_of(call, label, &log.label_sets)).collect();
    if !values.is_empty() {
        return no_such_value(label, values);
    }
    let names = log.calls.iter().flat_map(|call| log.labels(call).iter()).map(|(name, _)| name);
    let names: BTreeSet<_> = names.chain([APP, MODEL]).collect();
    let listed = some_of(names.iter().take(MOST_LISTED), names.len());
    format!("no call has a label named `{label}`; --where can use {listed}")
}

fn no_such_value(label: &str, values: BTreeSet<&str>) -> String {
    let quoted = values.iter().take(MOST_LISTED).map(|value| format!("`{value}`"));
    format!(
        "no call matches --where; the values of `{label}` are {}",
        some_of(quoted, values.len())
    )
}
