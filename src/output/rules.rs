//! The list of rules, and one rule's explanation.

use std::io::{self, Write};

use super::terminal::{self, BOLD, WIDTH};
use crate::model::Rule;

const NAME_COLUMNS: usize = 26;
const SEVERITY_COLUMNS: usize = 9;

pub fn list<'a>(out: &mut dyn Write, rules: impl Iterator<Item = &'a Rule>) -> io::Result<()> {
    let indent = NAME_COLUMNS + SEVERITY_COLUMNS;
    for rule in rules {
        let summary =
            textwrap::wrap(rule.summary, WIDTH - indent).join(&format!("\n{:indent$}", ""));
        let colour = terminal::colour(rule.severity);
        writeln!(
            out,
            "{BOLD}{:NAME_COLUMNS$}{BOLD:#}{colour}{:SEVERITY_COLUMNS$}{colour:#}{summary}",
            rule.id, rule.severity
        )?;
    }
    writeln!(out, "\nRun `ctxlint explain RULE` for why it matters and how to fix it.")
}

pub fn explain(out: &mut dyn Write, rule: &Rule) -> io::Result<()> {
    let colour = terminal::colour(rule.severity);
    writeln!(out, "{BOLD}{}{BOLD:#} ({colour}{}{colour:#})", rule.id, rule.severity)?;
    writeln!(
        out,
        "{}",
        textwrap::fill(&format!("{}.\n\n{}", rule.summary, rule.explanation), WIDTH - 12)
    )
}
