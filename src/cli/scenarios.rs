//! Flags that `cost` and `plan` share.

use std::sync::Arc;

use anyhow::ensure;
use ctxlint::catalog::Catalog;
use ctxlint::costs::{Costs, Curves};
use ctxlint::model::{Billing, Priced, Report};
use ctxlint::output::costs::{self, Format, Options};
use ctxlint::replay::{ResultSettings, Settings, Source, Threshold};

/// Far above any window, and low enough that sums of sizes cannot overflow.
pub const MOST_TOKENS: u32 = 1_000_000_000;

#[derive(clap::Args)]
pub struct OutputArgs {
    /// How to print the report
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// Spell out what each scenario assumes (always in JSON, Markdown and HTML)
    #[arg(long)]
    assumptions: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Scenarios")]
pub struct ScenarioArgs {
    /// Compact at this size: tokens (150k) or a share of the window [default: 70%]
    #[arg(long, value_name = "SIZE", value_parser = threshold)]
    compact_at: Option<Threshold>,
    /// The size of a compaction's summary
    #[arg(long, value_name = "TOKENS", value_parser = tokens, default_value_t = 4000)]
    summary_tokens: u32,
    /// The context window [default: the model's smallest that holds every accepted prompt]
    #[arg(long, value_name = "TOKENS", value_parser = some_tokens)]
    window: Option<u32>,
    /// Turns that a compaction keeps as they are
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=100), default_value_t = 0)]
    keep_turns: u32,
    /// The system prompt has no breakpoint of its own, so server compaction writes it again
    #[arg(long)]
    no_system_breakpoint: bool,
    /// Say at which call server compactions add up to this many tokens
    #[arg(long, value_name = "TOKENS", value_parser = some_tokens)]
    token_budget: Option<u32>,
    /// Clear or summarise tool results from this size [default: --compact-at, or else 100k]
    #[arg(long, value_name = "SIZE", value_parser = threshold)]
    clear_at: Option<Threshold>,
    /// A batch of tool results waits until it frees this much
    #[arg(long, value_name = "TOKENS", value_parser = tokens, default_value_t = 20_000)]
    clear_at_least: u32,
    /// Turns whose tool results stay
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100), default_value_t = 3)]
    keep_results: u32,
    /// The size of one tool result's summary
    #[arg(long, value_name = "TOKENS", value_parser = tokens, default_value_t = 200)]
    result_summary_tokens: u32,
    /// The model that summarises tool results [default: the vendor's small one]
    #[arg(long, value_name = "MODEL")]
    summarizer: Option<String>,
}

impl OutputArgs {
    /// The curves that the format draws.
    pub fn curves<'a>(&self, breaks: &'a [bool]) -> Curves<'a> {
        match self.format {
            Format::Text => Curves::Conversation,
            Format::Html => Curves::All(breaks),
            Format::Json | Format::Markdown | Format::Csv => Curves::None,
        }
    }

    pub fn print(&self, costs: &Costs, findings: Option<&Report>) -> anyhow::Result<()> {
        let options = Options { format: self.format, assumptions: self.assumptions, findings };
        super::print(|out| costs::write(out, costs, options))
    }
}

impl ScenarioArgs {
    /// `model` is the one that does most of the work.
    pub fn settings(
        &self,
        source: Source,
        catalog: &Catalog,
        model: Option<&Arc<Priced>>,
    ) -> anyhow::Result<Settings> {
        let summarizer = match &self.summarizer {
            Some(name) => Some(priced_model(catalog, name)?),
            None => model.and_then(|it| catalog.cheaper_sibling(&it.spec)).map(|it| it.at(None)),
        };
        Ok(Settings {
            source,
            window: self.window,
            compact_at: self.compact_at,
            summary_tokens: self.summary_tokens,
            keep_turns: self.keep_turns,
            system_breakpoint: !self.no_system_breakpoint,
            token_budget: self.token_budget,
            reported_misses: Vec::new(),
            results: ResultSettings {
                clear_at: self.clear_at,
                clear_at_least: self.clear_at_least,
                keep: self.keep_results,
                summary_tokens: self.result_summary_tokens,
                summarizer,
            },
        })
    }
}

/// A model that the user named, at today's list price.
pub fn priced_model(catalog: &Catalog, name: &str) -> anyhow::Result<Arc<Priced>> {
    let model = catalog.model(name, Billing::default()).at(None);
    ensure!(
        model.tariff.is_some(),
        "no price is known for `{name}`: give its exact id, such as claude-sonnet-4-6, or its \
         dollars per million tokens with --price IN,OUT"
    );
    Ok(model)
}

/// Reads `2000`, `2,000`, `150k` or `1.5M`.
pub fn tokens(text: &str) -> Result<u32, String> {
    let digits = text.trim().replace([',', '_'], "");
    let (number, unit) = match digits.strip_suffix(['k', 'K']) {
        Some(number) => (number, 1e3),
        None => digits.strip_suffix(['m', 'M']).map_or((&*digits, 1.0), |number| (number, 1e6)),
    };
    // A comma that does not mark thousands is a decimal one, and would be misread.
    let grouped = |group: &str| group.bytes().take_while(u8::is_ascii_digit).count() == 3;
    let count = number.parse::<f64>().ok().filter(|_| text.split(',').skip(1).all(grouped));
    match count.map(|count| count * unit) {
        Some(count) if count > MOST_TOKENS.into() => {
            Err("the limit is a billion tokens".to_owned())
        }
        Some(count) if count >= 0.0 && (count - count.round()).abs() < 1e-6 => {
            Ok(count.round() as u32)
        }
        _ => Err("expected a whole number of tokens, such as 2000 or 150k".to_owned()),
    }
}

pub fn some_tokens(text: &str) -> Result<u32, String> {
    Some(tokens(text)?).filter(|&count| count > 0).ok_or_else(|| "must be above 0".to_owned())
}

/// Reads tokens, or a share as `70%` or `0.7`.
fn threshold(text: &str) -> Result<Threshold, String> {
    let share = match text.trim().strip_suffix('%') {
        Some(percent) => Some(percent.trim().parse::<f64>().map_or(f64::NAN, |it| it / 100.0)),
        None => text.trim().parse().ok().filter(|&share| share <= 1.0),
    };
    match share {
        Some(share) if share > 0.0 && share <= 1.0 => Ok(Threshold::Share(share)),
        Some(_) => Err("a share of the window must be above 0% and at most 100%".to_owned()),
        None => match tokens(text)? {
            small @ ..=100 => {
                Err(format!("too few tokens; for a share of the window, write {small}%"))
            }
            count => Ok(Threshold::Tokens(count)),
        },
    }
}
