//! What the commands print, and how they end.

use std::process::Stdio;

use serde_json::json;

use super::log::{Log, answered, body};
use crate::run::{ctxlint, json};

const TOOLS: &str = "fixtures/examples/tools.jsonl";

fn run(arguments: &[&str]) -> (i32, String) {
    let output = ctxlint(arguments).output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

#[test]
fn the_examples_end_as_their_names_say() {
    for (name, rule) in [
        ("clock", "timestamp-in-prefix"),
        ("tools", "tools-changed"),
        ("model", "model-switched"),
        ("history", "history-edited"),
    ] {
        let (status, text) = run(&["check", &format!("fixtures/examples/{name}.jsonl")]);
        assert!(
            status == 1
                && text.starts_with(&format!("error[{rule}]"))
                && text.contains("Found 1 error."),
            "{text}"
        );
    }
    let (status, text) = run(&["check", "fixtures/examples/healthy.jsonl"]);
    assert_eq!(status, 0);
    insta::assert_snapshot!(text);
}

#[test]
fn calls_in_every_format() {
    for format in ["text", "jsonl", "csv"] {
        insta::assert_snapshot!(
            format!("calls-{format}"),
            run(&["calls", TOOLS, "--format", format]).1
        );
    }
}

#[test]
fn diff_fails_unless_b_extends_a() {
    let line = |number: u32| format!("{TOOLS}:{number}");
    let (status, text) = run(&["diff", &line(3), &line(4)]);
    assert_eq!(status, 1);
    insta::assert_snapshot!(text);
    assert_eq!(json(&["diff", &line(3), &line(4)])["changes"][0]["path"], "tools[3]");
    assert_eq!(
        [run(&["diff", &line(1), &line(3)]).0, run(&["diff", &line(3), &line(1)]).0],
        [0, 1]
    );
    let (status, text) = run(&["diff", TOOLS, &line(1)]);
    assert!(status == 2 && text.contains("holds 5 calls"), "{text}");
}

#[test]
fn explain_lists_rules_and_mends_a_misspelling() {
    let (status, list) = run(&["explain"]);
    assert!(
        status == 0
            && list.contains("memory-link-broken")
            && list.lines().all(|line| line.chars().count() <= 100)
    );
    insta::assert_snapshot!(run(&["explain", "tools-reordered"]).1);
    let (status, text) = run(&["explain", "tools-reorder"]);
    assert!(status == 2 && text.contains("did you mean `tools-reordered`?"), "{text}");
}

#[test]
fn consecutive_pairs_calls_that_share_nothing() {
    let log =
        Log::new(&[body("Be kind.", &["Hi"]), body("Be terse.", &["Why?", "Because.", "Oh"])]);
    assert_eq!(
        [run(&["check", log.path()]).0, run(&["check", log.path(), "--consecutive"]).0],
        [0, 1]
    );
}

#[test]
fn a_bad_count_names_its_line_and_spares_the_rest() {
    for count in [json!(-5), json!(1e30), json!("many")] {
        let mut bad = answered(body("S", &["Hi"]), "Hello", [9, 0, 0]);
        bad["response"]["usage"]["input_tokens"] = count;
        let log = Log::new(&[body("S", &["Hi"]), bad]);
        let (status, text) = run(&["check", log.path()]);
        assert!(
            status == 2
                && text.contains(&format!("{}:2: usage has", log.path()))
                && text.contains("Checked 1 call"),
            "{text}"
        );
    }
}

#[test]
fn a_closed_pipe_keeps_the_status_and_a_full_disk_is_an_error() {
    let mut child =
        ctxlint(&["check", TOOLS]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr.len()), (Some(1), 0));
    if let Ok(full) = std::fs::OpenOptions::new().write(true).open("/dev/full") {
        let output = ctxlint(&["calls", TOOLS]).stdout(full).output().unwrap();
        assert!(
            output.status.code() == Some(2) && output.stderr.starts_with(b"error: cannot write")
        );
    }
}
