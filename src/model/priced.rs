//! A model with its prices.

use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::{LazyLock, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::{ModelSpec, Tariff, Tokens, Usd};

/// A model, and its prices at the time of a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Priced {
    pub spec: ModelSpec,
    /// `None` if the model has no known price.
    pub tariff: Option<Tariff>,
}

/// A reference to the only copy of a [`Priced`].
///
/// Every call has one. Threads would take turns at the reference count of an `Arc`, so each
/// distinct model and price is kept until the process ends instead.
#[derive(Clone, Copy, Debug, Eq)]
pub struct PricedRef(&'static Priced);

impl From<Priced> for PricedRef {
    fn from(model: Priced) -> Self {
        static BY_NAME: LazyLock<Mutex<FxHashMap<String, Vec<PricedRef>>>> =
            LazyLock::new(Mutex::default);
        let mut by_name = BY_NAME.lock().unwrap_or_else(PoisonError::into_inner);
        let known = by_name.entry(model.spec.name.clone()).or_default();
        known
            .iter()
            .copied()
            .find(|known| **known == model)
            .unwrap_or_else(|| *known.push_mut(Self(Box::leak(Box::new(model)))))
    }
}

impl Deref for PricedRef {
    type Target = Priced;

    fn deref(&self) -> &Priced {
        self.0
    }
}

impl PartialEq for PricedRef {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Hash for PricedRef {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

impl Priced {
    /// The price of one prompt and its output, or zero if the model has no known price.
    #[inline(always)]
    pub fn price_or_zero(&self, tokens: &Tokens) -> Usd {
        self.tariff.as_ref().map_or(Usd::ZERO, |tariff| tariff.price(tokens))
    }
}
