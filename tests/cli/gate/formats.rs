use insta::assert_snapshot;
use serde_json::{Value, json};

use super::Project;

const FORMATS: [&str; 5] = ["text", "json", "sarif", "github", "junit"];

#[test]
fn a_traced_clock() {
    for format in ["text", "json", "github", "junit"] {
        let command = format!("check clock.jsonl --source . --min-hit-rate 50% --format {format}");
        let outcome = Project::new().run(&command);
        assert_eq!(outcome.status, 1);
        assert_snapshot!(format!("clock_{format}"), outcome.stdout);
    }
}

#[test]
fn a_healthy_log_says_what_was_checked() {
    let outcome = Project::new().run("check healthy.jsonl");
    assert_eq!(outcome.status, 0);
    assert_snapshot!("healthy", outcome.stdout);
}

#[test]
fn one_call_is_no_all_clear() {
    let project = Project::new();
    project.write("one.jsonl", project.read("healthy.jsonl").lines().next().unwrap());
    let printed = project.run("check one.jsonl").stdout;
    assert!(printed.contains("no call continues another") && !printed.contains("No cache breaks"));
}

#[test]
fn sarif_points_at_the_code_or_else_the_log() {
    let project = Project::new();
    project.write("a#1/é.jsonl", project.read("clock.jsonl"));
    let location = |command: &str| {
        let printed = project.run(&format!("{command} --format sarif")).stdout;
        let sarif: Value = serde_json::from_str(&printed).unwrap();
        let found = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
        json!([found["artifactLocation"]["uri"], found["region"]["startLine"]])
    };
    assert_eq!(location("check clock.jsonl --source ."), json!(["desk.py", 6]));
    assert_eq!(location("lint ./desk.py"), json!(["desk.py", 6]));
    assert_eq!(location("check a#1"), json!(["a%231/%C3%A9.jsonl", 2]));
}

#[test]
fn one_pass_prints_text_and_writes_reports() {
    let project = Project::new();
    let reports = "--report out/a.sarif --report out/a.xml --report a.txt --report github=notes";
    let printed = project.run(&format!("check clock.jsonl {reports}")).stdout;
    assert_eq!(printed, project.read("a.txt"));
    for (file, format) in [("out/a.sarif", "sarif"), ("out/a.xml", "junit"), ("notes", "github")] {
        let alone = project.run(&format!("check clock.jsonl --format {format}")).stdout;
        assert_eq!(project.read(file), alone);
    }
    assert_eq!(project.run("check --report healthy.jsonl clock.jsonl").status, 2);
}

#[test]
fn logged_text_stays_text() {
    for format in FORMATS {
        let printed = Project::new().run(&format!("check hostile.jsonl --format {format}")).stdout;
        assert!(printed.contains("tools-changed") && printed.contains("timestamp-in-prefix"));
        assert!(!printed.contains(['\x1b', '\r', '\u{9b}', '\u{202e}']), "{printed}");
        assert!(!printed.contains("##["), "{printed}");
        for command in printed.lines().filter(|line| line.trim_start().starts_with("::")) {
            assert!(format == "github" && command.contains(" file=hostile.jsonl,"), "{command}");
        }
        match format {
            "junit" => assert!(!["<i>", "]]>", "\u{ffff}"].iter().any(|bad| printed.contains(bad))),
            "text" => assert!(printed.lines().all(|line| line.chars().count() <= 100)),
            _ => {}
        }
    }
}

#[test]
fn no_text_quotes_nothing() {
    for format in FORMATS {
        for command in ["check clock.jsonl", "lint desk.py"] {
            let run =
                |flag| Project::new().run(&format!("{command} --format {format}{flag}")).stdout;
            assert!(run("").contains("depot"), "{command} {format}");
            let bare = run(" --no-text");
            assert!(bare.contains("timestamp-in-prefix") && !bare.contains("depot"), "{bare}");
        }
    }
}

#[test]
fn keys_and_headers_are_never_printed() {
    let project = Project::new();
    project.edit(
        "clock.jsonl",
        "The time at the depot is",
        "sk-ant-api03-Qq7Zz7Qq7Zz7Qq7Zz7Qq7Zz7Qq7Zz7",
    );
    project.edit("clock.jsonl", r#""url""#, r#""headers": {"cookie": "Zz7"}, "url""#);
    for format in FORMATS {
        let printed = project.run(&format!("check clock.jsonl --format {format}")).stdout;
        assert!(printed.contains("****") && !printed.contains("Zz7"), "{printed}");
    }
}

#[test]
fn a_damaged_log_is_no_all_clear() {
    let project = Project::new();
    project.write("torn.jsonl", project.read("healthy.jsonl") + "{\"request\": {\"model\"\n\n");
    let outcome = project.run("check torn.jsonl --report a.xml --write-baseline known.json");
    assert!(outcome.status == 2 && outcome.stdout.contains("could not be read"));
    assert!(project.read("a.xml").contains("errors=\"1\""));
    assert!(!project.0.path().join("known.json").exists());
}
