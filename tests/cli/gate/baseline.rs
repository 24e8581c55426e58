use super::Project;

#[test]
fn known_findings_pass_in_a_new_recording_and_new_ones_fail() {
    let project = Project::new();
    assert_eq!(project.run("check clock.jsonl --write-baseline known.json").status, 0);
    insta::assert_snapshot!("baseline", project.read("known.json"));

    let later =
        project.read("clock.jsonl").replace("12-14T09", "12-21T17").replace("Acme", "Acme Ltd");
    project.write("later.jsonl", format!("\n\n{later}"));
    let outcome = project.run("check later.jsonl --baseline known.json");
    assert!(outcome.status == 0 && outcome.stdout.contains("1 finding in the baseline"));

    let report = project.json("check hostile.jsonl --baseline known.json");
    assert_eq!(report["passed"], false);
    assert_eq!(report["findings"][0]["rule"], "tools-changed");
    assert_eq!(report["accepted"][0]["rule"], "timestamp-in-prefix");

    assert!(
        project.run("check healthy.jsonl --baseline known.json").stdout.contains("did not occur")
    );
}

#[test]
fn a_finding_that_grew_more_severe_is_new() {
    let project = Project::new();
    project.run("check clock.jsonl --write-baseline known.json");
    project.edit("known.json", "error", "warning");
    assert_eq!(project.run("check clock.jsonl --baseline known.json").status, 1);
}

#[test]
fn check_and_lint_share_a_baseline_from_any_folder() {
    let project = Project::new();
    project
        .write("ctxlint.toml", "baseline = 'known.json'")
        .write("app/desk.py", project.read("desk.py"));
    project.run("lint ./app --write-baseline known.json");
    project.run("check clock.jsonl --write-baseline known.json");
    project.edit("app/desk.py", "def ", "\n\ndef ");
    assert_eq!(project.run_in("app", "lint desk.py").status, 0);
    assert_eq!(project.run_in("app", "check ../clock.jsonl").status, 0);
    assert_eq!(project.run("lint desk.py").status, 1);
}

#[test]
fn a_bad_baseline_is_an_error_and_is_not_overwritten() {
    let project = Project::new();
    project.write("next.json", r#"{"version": 2, "all": []}"#).write("empty.jsonl", "");
    let log = project.read("healthy.jsonl");
    for (arguments, complaint) in [
        ("clock.jsonl --baseline none.json", "none.json"),
        ("clock.jsonl --baseline next.json", "version 2"),
        ("clock.jsonl --write-baseline healthy.jsonl", "will not overwrite"),
        ("empty.jsonl --write-baseline new.json", "empty.jsonl"),
    ] {
        let outcome = project.run(&format!("check {arguments}"));
        assert!(outcome.status == 2 && outcome.stderr.contains(complaint), "{}", outcome.stderr);
    }
    assert_eq!(project.read("healthy.jsonl"), log);
    assert!(!project.0.path().join("new.json").exists());
}
