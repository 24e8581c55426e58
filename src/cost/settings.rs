//! What the user can choose about the scenarios.

use std::fmt;

use crate::model::{PricedRef, humanize};

/// The lowest trigger that Anthropic's compaction accepts. No lower trigger is ever advised.
pub const LOWEST_TRIGGER: u32 = 50_000;
/// The default of `--compact-at`.
pub const DEFAULT_COMPACTION: Threshold = Threshold::Share(0.7);

/// The sizes that the scenarios assume. `ctxlint cost --help` describes the flag that sets each
/// field.
#[derive(Clone, Debug)]
pub struct ScenarioOptions {
    pub compact_at: Option<Threshold>,
    /// `None` takes the size from the log's own compactions, if it has any.
    pub summary_tokens: Option<u32>,
    pub window: Option<u32>,
    pub keep_turns: u32,
    pub system_breakpoint: bool,
    pub token_budget: Option<u32>,
    pub clear_at: Option<Threshold>,
    pub clear_at_least: u32,
    pub keep_results: u32,
    pub result_summary_tokens: u32,
    /// The name of the model that summarises tool results.
    pub summarizer: Option<String>,
    /// How often a day the logged or planned run happens. It gives a monthly figure.
    pub runs_per_day: Option<f64>,
}

impl Default for ScenarioOptions {
    fn default() -> Self {
        Self {
            compact_at: None,
            summary_tokens: None,
            window: None,
            keep_turns: 0,
            system_breakpoint: true,
            token_budget: None,
            clear_at: None,
            clear_at_least: 20_000,
            keep_results: 3,
            result_summary_tokens: 200,
            summarizer: None,
            runs_per_day: None,
        }
    }
}

/// The user's options, together with the summariser model and the settings that only `plan` has.
pub struct ScenarioSettings<'a> {
    pub options: &'a ScenarioOptions,
    /// The model that summarises tool results, if a cheaper one is known.
    pub summarizer: Option<PricedRef>,
    /// Set for `plan`, and not for a log.
    pub restarts: Option<Restarts>,
}

/// The sizes for the `notes` and `sub-agents` scenarios, which only `plan` prices.
#[derive(Clone, Copy, Debug)]
pub struct Restarts {
    pub notes_every: u32,
    pub notes_tokens: u32,
    pub sub_agent_steps: u32,
    pub brief_tokens: u32,
    pub handback_tokens: u32,
}

/// The context size at which a policy acts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Threshold {
    Tokens(u32),
    /// A share of the model's window, from 0 to 1.
    Share(f64),
}

impl Threshold {
    pub(crate) fn tokens(self, window: u32) -> u64 {
        match self {
            Self::Tokens(tokens) => tokens.into(),
            Self::Share(share) => (share * f64::from(window) + 0.5) as u64,
        }
    }

    /// The size in tokens, unless it depends on the window.
    pub(crate) fn fixed(self) -> Option<u32> {
        if let Self::Tokens(tokens) = self { Some(tokens) } else { None }
    }

    /// A short form for tables: `140k` or `70%`.
    pub(crate) fn brief(self) -> String {
        match self {
            Self::Tokens(tokens) => humanize::tokens(tokens.into()),
            Self::Share(share) => humanize::percent(share),
        }
    }
}

impl fmt::Display for Threshold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Tokens(tokens) => write!(f, "{} tokens", humanize::grouped(tokens.into())),
            Self::Share(share) => write!(f, "{} of the window", humanize::percent(share)),
        }
    }
}
