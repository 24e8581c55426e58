//! One small log in each format. Those with requests all hold the same two calls.

use std::path::Path;

use super::{Reading, facts, read_in};

fn fixtures(arguments: &[&str]) -> Reading {
    let reading =
        read_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/formats"), arguments);
    assert_eq!((reading.status, &*reading.complaints), (0, ""), "{arguments:?}");
    reading
}

fn table(names: &[&str]) -> String {
    let place =
        |call: &serde_json::Value| format!("{}:{}", call["file"].as_str().unwrap(), call["line"]);
    let row = |row: &serde_json::Value| {
        let parent =
            row["parent"].as_object().map(|_| format!(", after {}", place(&row["parent"])));
        format!("{} {}{}\n", place(row), facts(row), parent.unwrap_or_default())
    };
    names
        .iter()
        .map(|name| fixtures(&[name]).rows.iter().map(row).collect::<String>() + "\n")
        .collect()
}

const RECORDERS: [&str; 8] = [
    "claude-trace.jsonl",
    "claude-tap.jsonl",
    "claude-tap-bundle.json",
    "browser.har",
    "vcrpy.yaml",
    "ruby-vcr.yml",
    "go-vcr.yaml",
    "nock.json",
];

#[test]
fn recorders() {
    insta::assert_snapshot!(table(&RECORDERS));
}

const GATEWAYS_AND_TRACERS: [&str; 10] = [
    "litellm-payload.jsonl",
    "litellm-spend.jsonl",
    "bedrock",
    "otlp-genai.jsonl",
    "otlp-openinference.jsonl",
    "jaeger.json",
    "langfuse.json",
    "langfuse.csv",
    "helicone.jsonl",
    "batch",
];

#[test]
fn gateways_and_tracers() {
    insta::assert_snapshot!(table(&GATEWAYS_AND_TRACERS));
}

#[test]
fn transcripts() {
    insta::assert_snapshot!(table(&[
        "claude-code",
        "codex",
        "codex/fork-a.jsonl",
        "gemini-cli.jsonl",
        "pi.jsonl"
    ]));
}

/// The snapshots also hold these counts, but a snapshot can be accepted by mistake.
#[test]
fn each_format_has_the_token_counts_that_its_file_states() {
    let total = |name: &str| {
        let rows = fixtures(&[name]).rows;
        let sum = |kind| rows.iter().filter_map(|row| row[format!("{kind}_tokens")].as_u64()).sum();
        ["uncached", "read", "write", "output"].map::<_, u64>(sum)
    };
    for name in RECORDERS.iter().chain(&GATEWAYS_AND_TRACERS) {
        assert_eq!(total(name), [3 + 3, 0, 2000 + 2100, 20 + 20], "{name}");
    }
    assert_eq!(total("claude-code"), [18, 28_000, 74_500, 180]);
    assert_eq!(total("codex"), [22_072, 28_928, 0, 130]);
    assert_eq!(total("gemini-cli.jsonl"), [10_100, 17_800, 0, 75]);
    assert_eq!(total("pi.jsonl"), [9, 2000, 44_500, 60]);
}

#[test]
fn a_session_in_which_nothing_was_asked_is_no_fault() {
    assert_eq!(fixtures(&["claude-code/first.jsonl", "claude-code/unused.jsonl"]).rows.len(), 5);
}

#[test]
fn a_batch_costs_half() {
    let usd = |name| fixtures(&[name]).rows[0]["usd"].as_f64().unwrap();
    assert_eq!(usd("batch") * 2.0, usd("plain.jsonl"));
}

#[test]
fn of_several_records_of_a_call_the_fullest_counts() {
    let rows = fixtures(&["litellm-spend.jsonl", "otlp-genai.jsonl", "browser.har"]).rows;
    assert_eq!(rows.iter().map(|row| &row["file"]).collect::<Vec<_>>(), ["browser.har"; 2]);
}

#[test]
fn costs_are_grouped_by_label_and_no_key_is_shown() {
    let by = |label, name: &str| {
        crate::run::json(&["cost", "--by", label, &format!("fixtures/formats/{name}")]).to_string()
    };
    assert!(by("team", "litellm-payload.jsonl").contains("support"));
    assert!(by("key", "litellm-payload.jsonl").contains("checkout"));
    assert!(by("project", "claude-code").contains("/src/shop"));
    assert!(!by("key", "litellm-spend.jsonl").contains("not-a-real-key"));
}
