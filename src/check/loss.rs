//! Charges a call's lost tokens to one of its diagnostics, so that no loss is counted twice.

use super::context::CallContext;
use super::diagnostic::Diagnostic;
use crate::model::{Evidence, Tokens, Usd};

pub fn assign(call: CallContext, diagnostics: &mut Vec<Diagnostic>) {
    // A change that usage contradicts explains nothing.
    let claim =
        |d: &Diagnostic| if d.evidence == Evidence::Contradicted { None } else { d.priority };
    let first = diagnostics.iter().filter_map(claim).min();
    diagnostics.retain(|d| d.priority == first || !d.priority.is_some_and(|p| p.is_last_resort()));
    // A mock's counts are made up, so the size of the loss is unknown.
    if call.is_priced_by_mock() {
        return;
    }
    let mut loss = first.map(|_| (call.lost_tokens(), lost_usd(call)));
    for diagnostic in diagnostics.iter_mut().filter(|d| d.priority.is_some()) {
        let nothing = (0, call.cost().model.tariff.as_ref().map(|_| Usd::ZERO));
        let (tokens, usd) = loss.take_if(|_| claim(diagnostic) == first).unwrap_or(nothing);
        (diagnostic.lost_tokens, diagnostic.lost_usd) = (Some(tokens), usd);
    }
}

/// The price that was paid for the lost tokens, minus the price of reading them. If no earlier call
/// cached those tokens, a hit would have needed a cache write, so the extra price of that write is
/// subtracted too.
fn lost_usd(call: CallContext) -> Option<Usd> {
    let (cost, paid, lost) = (call.cost(), call.billed(), call.lost_tokens());
    let tariff = cost.model.tariff.as_ref()?;
    // A prompt is billed in the order: read, long writes, short writes, plain input. The lost
    // tokens directly follow those that were read.
    let mut left = lost;
    let [write_long, write_short, uncached] = [paid.write_long, paid.write_short, paid.uncached]
        .map(|bucket| {
            let taken = bucket.min(left);
            left -= taken;
            bucket - taken
        });
    let fixed = Tokens { read: paid.read + lost - left, write_long, write_short, uncached, ..paid };

    let source = call.link().parent().or(call.shared_prefix().map(|shared| shared.by));
    let unwritten = source.map(|id| call.other(id)).map_or(0, |source| {
        let cached = source.billed().cached().max(source.cost().ideal_read.into());
        u64::from(cost.ideal_read).saturating_sub(cached).min(lost)
    });
    let rates = tariff.rates(paid.prompt());
    let write_premium = rates.write(cost.lifetime).saturating_sub(rates.input);
    let missing_write = Usd(i128::from(unwritten) * i128::from(write_premium));
    Some((tariff.price(&paid) - tariff.price(&fixed) - missing_write).max(Usd::ZERO))
}
