//! Findings for a person at a terminal.

use std::io::{self, Write};

use anstyle::Style;
use textwrap::{Options, WordSeparator, WordSplitter, WrapAlgorithm};

use super::excerpt::{GUTTER, excerpt};
use super::wording::{self, safe};
use crate::gate::Verdict;
use crate::model::{Finding, Summary};
use crate::output::style::{self, BOLD, GREEN, RED, WIDTH};

const PLAIN: Style = Style::new();

pub fn write(out: &mut dyn Write, verdict: &Verdict) -> io::Result<()> {
    for finding in &verdict.report.findings {
        write_finding(out, finding, &verdict.report.summary)?;
    }
    write_summary(out, verdict)
}

pub fn write_summary(out: &mut dyn Write, verdict: &Verdict) -> io::Result<()> {
    for sentence in wording::scope(verdict) {
        paragraph(out, ("", PLAIN), (&sentence, PLAIN))?;
    }
    for caveat in &verdict.report.caveats {
        paragraph(out, ("- ", PLAIN), (caveat, PLAIN))?;
    }
    for gate in &verdict.gates {
        let (outcome, style) = if gate.passed { ("passed", GREEN) } else { ("failed", RED) };
        paragraph(
            out,
            (&format!("{outcome}[{}]: ", gate.name), style.bold()),
            (&gate.message, PLAIN),
        )?;
    }
    paragraph(out, ("", PLAIN), (&wording::conclusion(verdict), BOLD))
}

fn write_finding(out: &mut dyn Write, finding: &Finding, summary: &Summary) -> io::Result<()> {
    let first = &finding.occurrences[0];
    let title = format!("{}[{}]: ", finding.severity, finding.rule.id);
    paragraph(out, (&title, style::of(finding.severity).bold()), (&finding.message, BOLD))?;
    paragraph(out, ("  --> ", GUTTER), (&wording::position(first), PLAIN))?;
    write!(out, "{}", excerpt(first.before.as_ref(), first.after.as_ref()))?;
    for fact in wording::facts(finding, summary) {
        paragraph(out, ("   = ", GUTTER), (&fact, PLAIN))?;
    }
    writeln!(out)
}

/// Wraps at spaces only, so that a path can still be copied or clicked.
fn paragraph(
    out: &mut dyn Write,
    (label, label_style): (&str, Style),
    (text, style): (&str, Style),
) -> io::Result<()> {
    let indent = " ".repeat(label.len().min(6));
    // A build runner obeys a line that starts with `::`.
    let text = safe(text).replace(" ::", " \\::");
    let options = Options::new(WIDTH)
        .initial_indent(label)
        .subsequent_indent(&indent)
        .break_words(false)
        .word_separator(WordSeparator::AsciiSpace)
        .word_splitter(WordSplitter::NoHyphenation)
        .wrap_algorithm(WrapAlgorithm::FirstFit);
    for (number, line) in textwrap::wrap(&text, options).iter().enumerate() {
        let (label, rest) =
            line.split_at(if number == 0 { label.len().min(line.len()) } else { 0 });
        writeln!(out, "{label_style}{label}{label_style:#}{style}{rest}{style:#}")?;
    }
    Ok(())
}
