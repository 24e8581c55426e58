//! The bill, split by application, model, day, conversation, file or label.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::hash::Hash;

use indexmap::IndexMap;
use jiff::civil::Date;
use rustc_hash::FxBuildHasher;
use serde::Serialize;

use crate::analysis::Analysis;
use crate::model::humanize::grouped;
use crate::model::{AppId, CallCost, CallId, Column, Time, Totals};

#[derive(Clone, Debug, Serialize)]
pub struct BillGroup {
    pub name: String,
    #[serde(flatten)]
    pub totals: Totals,
}

#[derive(Clone, Debug, Serialize)]
pub struct BillGroups {
    /// The key by which the bill is split, such as `day` or `project`.
    pub by: String,
    /// The most expensive comes first, except that days are in order.
    pub groups: Vec<BillGroup>,
}

impl BillGroups {
    /// It is an error if `key` is neither built in nor a label of any call.
    pub fn by(
        key: &str,
        analysis: &Analysis,
        app_name: impl Fn(AppId) -> String,
    ) -> Result<Self, String> {
        let (log, costs) = (&analysis.log, &analysis.costs);
        Ok(match key {
            "app" => Self::new(key, costs, |id| analysis.apps.of(id), |app, _| app_name(app)),
            "model" => Self::by_model(costs),
            "day" => Self::by_day(analysis),
            "thread" | "conversation" => {
                let name = |thread, first| format!("{thread} ({})", log.location(first));
                Self::new(key, costs, |id| analysis.threads[id], name)
            }
            "file" => {
                let name = |_, first| log.file_name(log.call(first)).to_owned();
                Self::new(key, costs, |id| log.call(id).file, name)
            }
            label if log.calls.iter().any(|call| log.labels(call).get(label).is_some()) => {
                let name = |value: Option<&str>, _| value.unwrap_or("(none)").to_owned();
                Self::new(key, costs, |id| log.labels(log.call(id)).get(label), name)
            }
            label => {
                let mut known = BTreeSet::from(["app", "conversation", "day", "file", "model"]);
                known.extend(
                    log.calls.iter().flat_map(|it| log.labels(it).iter()).map(|(name, _)| name),
                );
                let known = Vec::from_iter(known).join(", ");
                return Err(format!("no call has a `{label}`; these logs can be split by {known}"));
            }
        })
    }

    pub fn by_model(costs: &Column<CallCost>) -> Self {
        let mut by_name = IndexMap::<&str, Totals, FxBuildHasher>::default();
        for (cost, calls) in costs.counted() {
            *by_name.entry(&cost.model.spec.name).or_default() += Totals::of(cost).times(calls);
        }
        let name = |name: &str| if name.is_empty() { "(unnamed)" } else { name }.to_owned();
        Self::ranked("model", by_name.into_iter().map(|(key, totals)| (name(key), totals)))
    }

    pub fn by_day(analysis: &Analysis) -> Self {
        let name = |day: Option<Date>, _| day.map_or("(undated)".to_owned(), |day| day.to_string());
        let day_of = |id| analysis.log.call(id).time.map(Time::day);
        let mut days = Self::new("day", &analysis.costs, day_of, name);
        days.groups.sort_by(|a, b| a.name.cmp(&b.name));
        days
    }

    /// `name` makes the label of a group from its key and its first call.
    fn new<K: Copy + Hash + Eq>(
        by: &str,
        costs: &Column<CallCost>,
        key_of: impl Fn(CallId) -> K,
        name: impl Fn(K, CallId) -> String,
    ) -> Self {
        let mut by_key = IndexMap::<K, (String, Totals), FxBuildHasher>::default();
        for (id, cost) in costs.enumerate() {
            let key = key_of(id);
            let new_group = || (name(key, id), Totals::default());
            by_key.entry(key).or_insert_with(new_group).1 += Totals::of(cost);
        }
        Self::ranked(by, by_key.into_values())
    }

    fn ranked(by: &str, groups: impl Iterator<Item = (String, Totals)>) -> Self {
        let mut groups: Vec<_> = groups.map(|(name, totals)| BillGroup { name, totals }).collect();
        groups.sort_by_cached_key(|it| Reverse((it.totals.usd, it.totals.tokens.prompt())));
        Self { by: by.to_owned(), groups }
    }

    /// At most `limit` rows: the most expensive groups or the latest days, and one for the rest.
    pub fn shortened(&self, limit: usize) -> Vec<BillGroup> {
        let rest = |groups: &[BillGroup], which: &str| BillGroup {
            name: format!("({} {which})", grouped(groups.len() as u64)),
            totals: groups.iter().map(|group| group.totals).sum(),
        };
        if self.groups.len() <= limit {
            self.groups.clone()
        } else if self.by == "day" {
            let (earlier, latest) = self.groups.split_at(self.groups.len() + 1 - limit);
            [&[rest(earlier, "earlier")], latest].concat()
        } else {
            let (largest, others) = self.groups.split_at(limit - 1);
            [largest, &[rest(others, "more")]].concat()
        }
    }
}
