//! Made-up calls for unit tests.

use super::order::CallOrder;
use crate::catalog::{Catalog, Overrides};
use crate::model::{
    AppId, Basis, Billing, CacheUse, CallCost, CallId, Column, PrefixReuse, PricedRef, Tokens, Usd,
};

pub fn model(name: &str) -> PricedRef {
    Catalog::new(Overrides::default()).model(name, Billing::default()).at(None)
}

/// A call that reads `read` tokens, which is all that it could, and writes the rest.
pub fn call(model: PricedRef, parent: Option<usize>, read: u32, prompt: u32) -> CallCost {
    let has_parent = parent.is_some();
    CallCost {
        parent: parent.map(CallId::new),
        is_late_turn: parent.is_some_and(|parent| parent > 0),
        basis: Basis::Recorded,
        tokens: Tokens { read, write_short: prompt - read, ..Tokens::default() },
        cache: CacheUse { read, cached: prompt },
        ideal_read: read,
        ideal_cached: prompt,
        reuse: PrefixReuse {
            appends: has_parent,
            shares_preamble: has_parent,
            ..PrefixReuse::default()
        },
        accepts_pings: true,
        ..CallCost::empty(model)
    }
}

/// The order of calls that all belong to one application, and have no window.
pub fn order(costs: &Column<CallCost>) -> CallOrder {
    CallOrder::new(costs, 1, |_| AppId(0), |_| None)
}

/// Claude Sonnet 4.6's price for plain input, reads, five-minute writes and output.
pub fn sonnet(plain: u64, read: u64, written: u64, output: u64) -> Usd {
    Usd((plain * 3_000_000 + read * 300_000 + written * 3_750_000 + output * 15_000_000).into())
}
