use serde_json::Value;

use super::Project;

#[test]
fn fail_on_sets_the_least_severity_that_fails() {
    let project = Project::new();
    assert_eq!(project.run("check clock.jsonl --fail-on never").status, 0);
    project.write("ctxlint.toml", "[rules]\ntimestamp-in-prefix = 'warning'");
    let status = |level| project.run(&format!("check clock.jsonl --fail-on {level}")).status;
    assert_eq!(["error", "warning", "note"].map(status), [0, 1, 1]);
}

#[test]
fn limits_pass_and_fail() {
    let status =
        |arguments| Project::new().run(&format!("check --fail-on never {arguments}")).status;
    assert_eq!(status("healthy.jsonl --min-hit-rate 70% --max-lost-usd 0"), 0);
    assert_eq!(status("healthy.jsonl --min-hit-rate 0.8"), 1);
    assert_eq!(status("clock.jsonl --max-lost-usd 0.001"), 1);
    assert_eq!(status("clock.jsonl --max-lost-usd $1"), 0);
    assert_eq!(status("healthy.jsonl --min-hit-rate 80"), 2);
    assert_eq!(status("healthy.jsonl --max-lost-usd NaN"), 2);
}

#[test]
fn a_gate_without_usage_fails_and_says_why() {
    let project = Project::new();
    let request = |line| serde_json::from_str::<Value>(line).unwrap()["request"].to_string() + "\n";
    project.write(
        "bare.jsonl",
        project.read("healthy.jsonl").lines().map(request).collect::<String>(),
    );
    for gate in ["--min-hit-rate 0", "--max-lost-usd 100"] {
        let outcome = project.run(&format!("check bare.jsonl {gate}"));
        assert_eq!(outcome.status, 1);
        assert!(outcome.stdout.contains("cannot be judged: 4 of 4 calls logged no usage"));
    }
}

#[test]
fn a_gate_on_an_unpriced_model_fails_until_it_has_a_price() {
    let project = Project::new();
    project.edit("healthy.jsonl", "claude-opus-5", "house-model");
    let outcome = project.run("check healthy.jsonl --max-lost-usd 100");
    assert_eq!(outcome.status, 1);
    assert!(outcome.stdout.contains("cannot be judged: no price is known for 4 calls"));
    assert_eq!(project.run("check healthy.jsonl --max-lost-usd 100 --price 3,15").status, 0);
}

#[test]
fn a_limit_on_losses_fails_if_no_call_was_compared() {
    let project = Project::new();
    let call = r#"{"model": "claude-sonnet-4-6", "usage": {"input_tokens": 3, "cache_creation_input_tokens": 4000}}"#;
    project.write("usage.jsonl", format!("{call}\n").repeat(3));
    let outcome = project.run("check usage.jsonl --max-lost-usd 0.001");
    assert_eq!(outcome.status, 1);
    assert!(outcome.stdout.contains("cannot be judged: no call could be compared"));
}
