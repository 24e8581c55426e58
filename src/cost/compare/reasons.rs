//! Splits the change in one application's cost into reasons that add up to it.
//!
//! The base run is turned into the new run in four steps, and each step's change in cost is a reason:
//!
//! 1. Make as many calls as the new run.
//! 2. Send the new run's text, at the price that each part had in the base run.
//! 3. Pay the new run's list prices, and count tokens as its models do.
//! 4. Read from the cache as the new run did. This is what remains of the difference.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::model::Usd;
use crate::model::humanize::{grouped, percent, plural};

/// One application's spending in one run.
#[derive(Clone, Debug, Default)]
pub struct Spending {
    pub calls: u64,
    /// The names of its models, the most expensive first.
    pub models: Vec<String>,
    pub prompt_parts: Vec<PromptPart>,
    /// What the prompts would have cost without caching.
    pub uncached_prompt_usd: Usd,
    pub hit_rate: Option<f64>,
    pub output_tokens: u64,
    /// The rest of the cost: the output, and extras such as web searches.
    pub output_usd: Usd,
}

/// One part of the prompts, summed over all the calls that carried it.
#[derive(Clone, Debug)]
pub struct PromptPart {
    pub kind: ReasonKind,
    /// The tool's name, if this part is the definition or the results of one tool.
    pub tool: Option<String>,
    /// The size of the text. Unlike the tokens, it is not scaled to usage, so it is the same in two
    /// runs that sent the same text. It is zero if the log has no requests.
    pub weight: u64,
    pub tokens: u64,
    pub usd: Usd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ReasonKind {
    System,
    Tools,
    ToolResults,
    Messages,
    Output,
    Model,
    Cache,
    Calls,
}

#[derive(Clone, Debug, Serialize)]
pub struct Reason {
    pub kind: ReasonKind,
    /// The tool, the model or the rule that the reason is about, if it is about one.
    pub name: Option<String>,
    pub app: String,
    pub usd: Usd,
    pub message: String,
}

/// How one part of the prompt differs between the runs.
struct PartChange<'a> {
    base: Option<&'a PromptPart>,
    new: Option<&'a PromptPart>,
    /// The tokens that were added to this part, summed over all calls. If the models differ, they
    /// are counted with the base run's tokenizer.
    added_tokens: f64,
}

/// The two runs of an application that made calls in both.
struct Runs<'a> {
    base: &'a Spending,
    new: &'a Spending,
    /// The number of calls in the new run, divided by the number in the base run.
    call_ratio: f64,
}

impl Spending {
    pub fn usd(&self) -> Usd {
        self.prompt_usd() + self.output_usd
    }

    fn prompt_usd(&self) -> Usd {
        self.prompt_parts.iter().map(|part| part.usd).sum()
    }

    fn has_tools(&self) -> bool {
        self.prompt_parts.iter().any(|part| part.kind == ReasonKind::Tools)
    }

    fn prompt_tokens(&self) -> f64 {
        self.prompt_parts.iter().map(|part| part.tokens as f64).sum()
    }

    fn tokens_per_weight(&self) -> Option<f64> {
        ratio(self.prompt_tokens(), self.prompt_parts.iter().map(|part| part.weight as f64).sum())
    }

    fn list_price(&self) -> Option<f64> {
        ratio(self.uncached_prompt_usd.dollars(), self.prompt_tokens())
    }

    /// The average price of one token, in dollars, in the parts that `counts` accepts.
    fn price_paid(&self, counts: impl Fn(&PromptPart) -> bool) -> Option<f64> {
        let parts = || self.prompt_parts.iter().filter(|part| counts(part));
        let usd: Usd = parts().map(|part| part.usd).sum();
        ratio(usd.dollars(), parts().map(|part| part.tokens as f64).sum())
    }
}

fn ratio(amount: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| amount / whole)
}

/// The reasons for the difference between two runs. Their sum is exactly that difference.
pub fn reasons(app: &str, base: &Spending, new: &Spending) -> Vec<Reason> {
    let mut reasons = Vec::new();
    let mut add = |kind, name: Option<&String>, usd: Usd, message| {
        if usd != Usd::ZERO {
            reasons.push(Reason { kind, name: name.cloned(), app: app.to_owned(), usd, message });
        }
        usd
    };
    let difference = new.usd() - base.usd();
    if base.calls == 0 || new.calls == 0 {
        let (run, calls) = if new.calls > 0 { ("new", new.calls) } else { ("base", base.calls) };
        let message =
            format!("only the {run} run has this application ({})", plural(calls, "call"));
        add(ReasonKind::Calls, None, difference, message);
        return reasons;
    }
    let runs = Runs { base, new, call_ratio: new.calls as f64 / base.calls as f64 };
    let scaled = |usd: Usd| Usd::from_dollars(usd.dollars() * (runs.call_ratio - 1.0));
    let calls = format!("it made {} instead of {}", plural(new.calls, "call"), grouped(base.calls));
    let mut explained = add(ReasonKind::Calls, None, scaled(base.usd()), calls);

    let mut prompt_usd = base.prompt_usd() + scaled(base.prompt_usd());
    let (changes, unexplained_tokens) = runs.part_changes();
    for change in changes {
        let Some(part) = change.new.or(change.base) else { continue };
        let usd = Usd::from_dollars(change.added_tokens * runs.base_price_of(part));
        prompt_usd += usd;
        explained += add(part.kind, part.tool.as_ref(), usd, change.describe(part, &runs));
    }

    if unexplained_tokens.abs() >= 1.0 {
        let usd = Usd::from_dollars(unexplained_tokens * base.price_paid(|_| true).unwrap_or(0.0));
        let (kind, message) = runs.describe_unexplained(unexplained_tokens);
        prompt_usd += usd;
        explained += add(kind, None, usd, message);
    }

    let added_output = new.output_tokens as f64 - base.output_tokens as f64 * runs.call_ratio;
    let output_change = new.output_usd - base.output_usd - scaled(base.output_usd);
    let base_output_price = ratio(base.output_usd.dollars(), base.output_tokens as f64);
    let output = match base_output_price {
        Some(price) if base.models != new.models => Usd::from_dollars(added_output * price),
        _ => output_change,
    };
    let replies = format!("the output {}", growth(added_output, new.calls));
    explained += add(ReasonKind::Output, None, output, replies);

    let repriced = Usd::from_dollars(prompt_usd.dollars() * (runs.price_ratio() - 1.0));
    let model = repriced + output_change - output;
    explained += add(ReasonKind::Model, new.models.first(), model, runs.describe_models());

    add(ReasonKind::Cache, None, difference - explained, runs.describe_cache());
    reasons
}

impl<'a> Runs<'a> {
    /// The change of each part, and the change in billed tokens that those do not explain.
    fn part_changes(&self) -> (Vec<PartChange<'a>>, f64) {
        let key = |part: &'a PromptPart| (part.kind, part.tool.as_deref());
        let mut pairs = BTreeMap::<_, [Option<&PromptPart>; 2]>::new();
        for (run, spending) in [self.base, self.new].into_iter().enumerate() {
            for part in &spending.prompt_parts {
                pairs.entry(key(part)).or_default()[run] = Some(part);
            }
        }
        // Each call's tokens are shared out among its parts by estimate, so when one part grows, the
        // token counts of the others move a little too. Only the weights show which text changed.
        let scale = self.new.tokens_per_weight().and(self.base.tokens_per_weight());
        let size = |part: Option<&PromptPart>| match (part, scale) {
            (None, _) => 0.0,
            (Some(part), Some(scale)) => part.weight as f64 * scale,
            (Some(part), None) => part.tokens as f64,
        };
        let change = |[base, new]: [Option<&'a PromptPart>; 2]| PartChange {
            base,
            new,
            added_tokens: size(new) - size(base) * self.call_ratio,
        };
        let mut changes: Vec<_> = pairs.into_values().map(change).collect();
        if self.base.models != self.new.models {
            return (changes, 0.0);
        }
        let billed = self.new.prompt_tokens() - self.base.prompt_tokens() * self.call_ratio;
        fit_to_usage(&mut changes, billed);
        let explained: f64 = changes.iter().map(|change| change.added_tokens).sum();
        (changes, billed - explained)
    }

    /// Providers add instructions of their own to a prompt that has any tool, and bill them.
    fn describe_unexplained(&self, tokens: f64) -> (ReasonKind, String) {
        let size = per_call(tokens, self.new.calls);
        let instructions = |verb| {
            (
                ReasonKind::Tools,
                format!("the provider's instructions for tools were {verb} ({size})"),
            )
        };
        match (self.base.has_tools(), self.new.has_tools()) {
            (false, true) if tokens > 0.0 => instructions("added"),
            (true, false) if tokens < 0.0 => instructions("removed"),
            _ => {
                let growth = growth(tokens, self.new.calls);
                (
                    ReasonKind::Model,
                    format!("the billed prompt {growth}, which its text does not explain"),
                )
            }
        }
    }

    /// The base run's price for one token of this part. For a new part, it is the average price of
    /// the parts of the same kind, or else of all parts.
    fn base_price_of(&self, part: &PromptPart) -> f64 {
        (self.base.price_paid(|old| old.kind == part.kind && old.tool == part.tool))
            .or_else(|| self.base.price_paid(|old| old.kind == part.kind))
            .or_else(|| self.base.price_paid(|_| true))
            .unwrap_or(0.0)
    }

    /// The list price of the same text in the new run, divided by its list price in the base run.
    fn price_ratio(&self) -> f64 {
        /// Prices that are closer than this differ only by rounding.
        const SAME_PRICE: f64 = 1e-6;
        let change = |of: fn(&Spending) -> Option<f64>| {
            of(self.new).zip(of(self.base)).and_then(|(new, base)| ratio(new, base)).unwrap_or(1.0)
        };
        match change(Spending::list_price) {
            price if self.base.models != self.new.models => {
                price * change(Spending::tokens_per_weight)
            }
            price if (price - 1.0).abs() < SAME_PRICE => 1.0,
            price => price,
        }
    }

    fn describe_models(&self) -> String {
        match (&self.base.models[..], &self.new.models[..]) {
            ([_], _) if self.base.models == self.new.models => {
                "the same model was billed at another rate, as for a longer context or another tier"
                    .to_owned()
            }
            (base, new) if base == new => "the work was shared differently among its models".into(),
            (base, new) => {
                format!("the model changed from {} to {}", base.join(" and "), new.join(" and "))
            }
        }
    }

    fn describe_cache(&self) -> String {
        let Some((base, new)) = self.base.hit_rate.zip(self.new.hit_rate) else {
            return "the cache was used differently".to_owned();
        };
        match [percent(base), percent(new)] {
            [from, to] if from == to => {
                format!("the cache hit rate is still {to}, but the cost of writing to it changed")
            }
            [from, to] if new < base => format!("the cache hit rate fell from {from} to {to}"),
            [from, to] => format!("the cache hit rate rose from {from} to {to}"),
        }
    }
}

/// Corrects the estimated changes, so that their sum is the change in tokens that was billed.
///
/// Each estimate is corrected by at most half. A larger gap must have a cause that the requests do
/// not show, and should not be blamed on a part that hardly changed.
fn fit_to_usage(changes: &mut [PartChange], billed_change: f64) {
    const LARGEST_CORRECTION: f64 = 0.5;
    let gap = billed_change - changes.iter().map(|change| change.added_tokens).sum::<f64>();
    let changed = changes.iter().map(|change| change.added_tokens.abs()).sum();
    let correction =
        ratio(gap, changed).unwrap_or(0.0).clamp(-LARGEST_CORRECTION, LARGEST_CORRECTION);
    for change in changes {
        change.added_tokens += correction * change.added_tokens.abs();
    }
}

impl PartChange<'_> {
    fn describe(&self, part: &PromptPart, runs: &Runs) -> String {
        let calls = runs.new.calls;
        let (grew, size) = (growth(self.added_tokens, calls), per_call(self.added_tokens, calls));
        match (part.kind, &part.tool, self.base, self.new) {
            (ReasonKind::Tools, Some(tool), None, _) => {
                format!("the tool `{tool}` was added ({size})")
            }
            (ReasonKind::Tools, Some(tool), _, None) => {
                format!("the tool `{tool}` was removed ({size})")
            }
            (ReasonKind::Tools, Some(tool), ..) => format!("the definition of `{tool}` {grew}"),
            (ReasonKind::Tools, None, ..) => format!("the tool definitions {grew}"),
            (ReasonKind::ToolResults, Some(tool), None, _) => {
                format!("the history now holds results of `{tool}` ({size})")
            }
            (ReasonKind::ToolResults, Some(tool), _, None) => {
                format!("the history no longer holds results of `{tool}` ({size})")
            }
            (ReasonKind::ToolResults, Some(tool), ..) => format!("the results of `{tool}` {grew}"),
            (ReasonKind::ToolResults, None, ..) => format!("the tool results {grew}"),
            (ReasonKind::System, ..) => format!("the system prompt {grew}"),
            _ => format!("the messages in the history {grew}"),
        }
    }
}

/// A phrase such as `grew by 1,500 tokens per call`.
fn growth(added_tokens: f64, calls: u64) -> String {
    let verb = if added_tokens < 0.0 { "shrank" } else { "grew" };
    format!("{verb} by {}", per_call(added_tokens, calls))
}

fn per_call(tokens: f64, calls: u64) -> String {
    match (tokens.abs() / calls as f64).round() as u64 {
        0 => "under 1 token per call".to_owned(),
        count => format!("{} per call", plural(count, "token")),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    /// Ten calls at $1 for a million tokens. Each part is its kind, its tokens, and the share of
    /// the list price that was paid for them.
    fn run(parts: &[(ReasonKind, u64, f64)]) -> Spending {
        let usd = |tokens: u64, share: f64| Usd::from_dollars(tokens as f64 * share / 1e6);
        let part = |&(kind, tokens, share)| PromptPart {
            kind,
            tool: None,
            weight: tokens,
            tokens,
            usd: usd(tokens, share),
        };
        Spending {
            calls: 10,
            models: vec!["small".into()],
            prompt_parts: parts.iter().map(part).collect(),
            uncached_prompt_usd: usd(parts.iter().map(|part| part.1).sum(), 1.0),
            hit_rate: None,
            output_tokens: 1000,
            output_usd: usd(1000, 5.0),
        }
    }

    /// Each reason's kind and its cost in millionths of a dollar.
    fn explained(base: &Spending, new: &Spending) -> Vec<(ReasonKind, i64)> {
        let rounded = |reason: Reason| (reason.kind, (reason.usd.dollars() * 1e6).round() as i64);
        reasons("app", base, new).into_iter().map(rounded).filter(|&(_, usd)| usd != 0).collect()
    }

    #[test]
    fn each_kind_of_change_is_the_only_reason_for_its_cost() {
        use ReasonKind::*;
        let base = run(&[(System, 20_000, 0.2), (Messages, 10_000, 0.5)]);
        let twice_the_price = Spending {
            models: vec!["large".into()],
            uncached_prompt_usd: base.uncached_prompt_usd + base.uncached_prompt_usd,
            output_usd: base.output_usd + base.output_usd,
            ..run(&[(System, 20_000, 0.4), (Messages, 10_000, 1.0)])
        };
        let doubled_output = Spending {
            output_tokens: 2000,
            output_usd: base.output_usd + base.output_usd,
            ..base.clone()
        };
        let twice_the_calls = Spending {
            calls: 20,
            output_tokens: 2000,
            output_usd: doubled_output.output_usd,
            ..run(&[(System, 40_000, 0.2), (Messages, 20_000, 0.5)])
        };
        for (new, expected) in [
            (base.clone(), vec![]),
            (run(&[(System, 35_000, 0.2), (Messages, 10_000, 0.5)]), vec![(System, 3000)]),
            (run(&[(System, 20_000, 0.2), (Messages, 10_000, 1.0)]), vec![(Cache, 5000)]),
            (twice_the_price, vec![(Model, 14_000)]),
            (doubled_output, vec![(Output, 5000)]),
            (twice_the_calls, vec![(Calls, 14_000)]),
            (Spending::default(), vec![(Calls, -14_000)]),
        ] {
            assert_eq!(explained(&base, &new), expected);
        }
    }

    #[test]
    fn a_model_that_needs_more_tokens_for_the_same_text_is_not_a_longer_prompt() {
        let base = run(&[(ReasonKind::System, 20_000, 0.2)]);
        let mut new =
            Spending { models: vec!["next".into()], ..run(&[(ReasonKind::System, 27_000, 0.2)]) };
        new.prompt_parts[0].weight = 20_000;
        assert_eq!(explained(&base, &new), [(ReasonKind::Model, 1400)]);
    }

    #[test]
    fn tokens_that_the_text_does_not_show_are_not_blamed_on_the_cache() {
        use ReasonKind::*;
        let base = run(&[(System, 500, 1.0)]);
        // A first tool of 40 tokens brings 300 tokens of the provider's instructions to each call.
        let mut with_tool = run(&[(System, 500, 1.0), (Tools, 3400, 1.0)]);
        with_tool.prompt_parts[1].weight = 400;
        assert_eq!(explained(&base, &with_tool), [(Tools, 600), (Tools, 2800)]);
        let mut same_text = run(&[(System, 900, 1.0)]);
        same_text.prompt_parts[0].weight = 500;
        assert_eq!(explained(&base, &same_text), [(Model, 400)]);
    }

    fn any_run() -> impl Strategy<Value = Spending> {
        let kinds = [ReasonKind::System, ReasonKind::Tools, ReasonKind::Messages];
        let parts = proptest::collection::vec((0..100_000u64, 0.1..2.0), 0..=3);
        (parts, 0..50u64, "[ab]").prop_map(move |(sizes, calls, model)| {
            let parts =
                kinds.iter().zip(sizes).map(|(&kind, (tokens, share))| (kind, tokens, share));
            Spending { calls, models: vec![model], ..run(&Vec::from_iter(parts)) }
        })
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(16), failure_persistence: None, ..Config::default() })]

        #[test]
        fn the_reasons_add_up_to_the_difference(base in any_run(), new in any_run()) {
            let sum: Usd = reasons("app", &base, &new).iter().map(|reason| reason.usd).sum();
            prop_assert_eq!(sum, new.usd() - base.usd());
        }
    }
}
