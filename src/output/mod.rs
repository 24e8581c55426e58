//! Results as text. One file per format, and no arithmetic.

pub mod calls;
pub mod comparison;
pub mod costs;
pub mod findings;
mod json;
pub mod rules;
pub mod style;

use crate::words::inert;

/// Users' text for a CSV cell, such that no spreadsheet takes it for a formula.
pub fn cell(text: &str) -> String {
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("{guard}{}", inert(text))
}
