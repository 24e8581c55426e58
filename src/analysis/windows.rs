//! Chooses the context window that limits each model's prompts.

use rustc_hash::FxHashMap;

use crate::model::{Basis, CallCost, Column, PricedRef};

/// Some models offer several windows, and a log does not say which one was in use. Each model gets
/// the smallest of its windows that is large enough for every prompt that the model accepted.
pub struct Windows {
    by_model: FxHashMap<PricedRef, Option<u32>>,
}

impl Windows {
    /// A window that the user has `chosen` applies to all models.
    pub fn new(costs: &Column<CallCost>, chosen: Option<u32>) -> Self {
        let mut models = FxHashMap::default();
        for cost in costs.distinct() {
            let (_, largest) = models.entry(cost.model).or_insert((&cost.model.spec, 0));
            if matches!(cost.basis, Basis::Recorded | Basis::RecordedWithoutCache) {
                *largest = cost.prompt().max(*largest);
            }
        }
        // One model has several entries if it was called at several prices.
        let mut largest_by_name = FxHashMap::<&str, u32>::default();
        for (spec, largest) in models.values() {
            let size = largest_by_name.entry(&spec.name).or_default();
            *size = (*largest).max(*size);
        }
        let windows = models.iter().map(|(&model, (spec, _))| {
            let largest = largest_by_name[&*spec.name];
            (model, chosen.or(spec.windows.iter().copied().find(|&size| size >= largest)))
        });
        Self { by_model: windows.collect() }
    }

    /// The window of a call, if it is known.
    pub fn of(&self, cost: &CallCost) -> Option<u32> {
        *self.by_model.get(&cost.model)?
    }

    /// The window, if all models have the same.
    pub fn common(&self) -> Option<u32> {
        self.by_model.values().copied().reduce(|a, b| if a == b { a } else { None })?
    }
}
