//! Findings for scripts.

use std::io::{self, Write};

use serde_json::{Value, json};

use crate::gate::{Accepted, Verdict};
use crate::model::{Finding, Location, Occurrence, Time};
use crate::words::inert;

pub fn write(out: &mut dyn Write, verdict: &Verdict) -> io::Result<()> {
    let report = &verdict.report;
    let document = json!({
        "summary": report.summary,
        "passed": verdict.passed(),
        "findings": report.findings.iter().map(finding).collect::<Value>(),
        "accepted": verdict.accepted.iter().map(accepted).collect::<Value>(),
        "gates": verdict.gates,
        "caveats": report.caveats,
    });
    write_value(out, &document)
}

/// Also escapes what JSON allows in a string but a terminal or a build runner would act on.
pub fn write_value(out: &mut dyn Write, value: &Value) -> io::Result<()> {
    let text = format!("{value:#}").replace("##[", "##\\u005b").replace("##vso[", "##vso\\u005b");
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c > '~' && inert(&c.to_string()).is_ascii() {
            shown.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            shown.push(c);
        }
    }
    writeln!(out, "{shown}")
}

fn finding(finding: &Finding) -> Value {
    let first = &finding.occurrences[0];
    json!({
        "rule": finding.rule.id,
        "severity": finding.severity,
        "evidence": finding.evidence,
        "place": finding.place,
        "message": finding.message,
        "notes": finding.notes,
        "fix": finding.fix,
        "count": finding.count,
        "lost_tokens": finding.lost_tokens,
        "lost_usd": finding.lost_usd,
        "first_seen": sighting(&first.at, first.time),
        "last_seen": sighting(&finding.last.0, finding.last.1),
        "occurrences": finding.occurrences.iter().map(occurrence).collect::<Value>(),
    })
}

fn accepted(Accepted { finding: known, by }: &Accepted) -> Value {
    let mut value = finding(known);
    value["accepted"] = json!(by);
    value
}

fn sighting(at: &Location, time: Option<Time>) -> Value {
    json!({"file": at.file, "line": at.line, "time": time})
}

fn occurrence(seen: &Occurrence) -> Value {
    json!({
        "file": seen.at.file,
        "line": seen.at.line,
        "column": seen.column,
        "time": seen.time,
        "compared_with": seen.compared_with,
        "path": seen.path,
        "offset": seen.offset,
        "before": seen.before.as_ref().map(|snippet| &snippet.text),
        "after": seen.after.as_ref().map(|snippet| &snippet.text),
        "source": seen.source,
    })
}
