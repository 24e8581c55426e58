//! Dated prices, windows and cache rules per model, as embedded data that users can override.

pub mod agents;
pub mod frameworks;
mod listing;
mod name;
mod overrides;
mod rules;
mod schedule;
mod table;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use dashmap::DashMap;
use jiff::civil::Date;

use crate::model::{Billing, ModelSpec, Priced, PricedRef, Provider, Tariff, Time};
use listing::Listing;
pub use overrides::{CustomModel, Overrides, Price};
use schedule::Validity;

pub struct Catalog {
    overrides: Overrides,
    /// The models looked up so far, since many calls use the same one.
    found: DashMap<(String, Billing), Model>,
}

/// One model on one host and service tier, with its prices over time. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Model {
    /// The prices, each with the period in which it applies. If periods overlap, the last one wins.
    periods: Arc<[(Validity, PricedRef)]>,
    /// The user's own price, or no price, for a moment that no period covers.
    otherwise: PricedRef,
    /// The moment at which a call without a time is priced, in milliseconds since 1970.
    undated: i64,
    uses_fallback: bool,
}

impl Catalog {
    pub fn new(overrides: Overrides) -> Self {
        Self { overrides, found: DashMap::new() }
    }

    /// The day on which the price table was made.
    pub fn date() -> Date {
        table::date()
    }

    /// The price that `--price` gives to models that have none.
    pub fn fallback(&self) -> Option<&Price> {
        self.overrides.fallback.as_ref()
    }

    /// Looks a model up by its exact id or an alias. Any other name gives a model with no price,
    /// because a guess could be far off.
    pub fn model(&self, name: &str, billing: Billing) -> Model {
        let entry = self.found.entry((name.to_owned(), billing));
        entry.or_insert_with(|| self.look_up(name, billing)).clone()
    }

    /// The same vendor's small model, if it is cheaper than `spec`.
    pub fn cheaper_sibling(&self, spec: &ModelSpec) -> Option<Model> {
        let billing = Billing::default();
        let sibling = self.model(&Listing::find(&spec.name, billing).rules.sibling?, billing);
        let input = |model: &Model| model.at(None).tariff.as_ref().map(|tariff| tariff.base.input);
        (input(&sibling)? < input(&self.model(&spec.name, billing))?).then_some(sibling)
    }

    fn look_up(&self, name: &str, billing: Billing) -> Model {
        let custom = self.overrides.model(name);
        let listing = match custom.and_then(|custom| custom.is.as_deref()) {
            // The configured name replaces the logged host too, as in `is = "groq/llama-3.3"`.
            Some(is) => Listing::find(is, Billing { provider: Provider::Unstated, ..billing }),
            None => Listing::find(name, billing),
        };
        let mut spec = listing.spec();
        if let Some(window) = custom.and_then(|custom| custom.window) {
            spec.windows = vec![window];
        }
        let own_price = custom.and_then(CustomModel::price);
        let periods = if own_price.is_some() { Vec::new() } else { listing.periods() };
        let uses_fallback = own_price.is_none() && periods.is_empty() && self.fallback().is_some();
        let price = own_price.or(self.overrides.fallback);
        let priced =
            |tariff: Option<Tariff>| PricedRef::from(Priced { spec: spec.clone(), tariff });
        Model {
            periods: periods.into_iter().map(|(when, cost)| (when, priced(Some(cost)))).collect(),
            otherwise: priced(price.map(|price| price.tariff(&listing.rules))),
            undated: schedule::midnight(Self::date()),
            uses_fallback,
        }
    }
}

impl Model {
    pub fn spec(&self) -> &ModelSpec {
        &self.otherwise.spec
    }

    /// The model as it was priced at `time`, or on the catalog's date.
    pub fn at(&self, time: Option<Time>) -> PricedRef {
        let millis = time.map_or(self.undated, Time::millis);
        let period = self.periods.iter().rev().find(|(when, _)| when.holds(millis));
        period.map_or(self.otherwise, |&(_, priced)| priced)
    }

    /// Whether the price is the one from `--price`, so that [`Price::assumption`] applies.
    pub fn uses_fallback(&self) -> bool {
        self.uses_fallback
    }
}
