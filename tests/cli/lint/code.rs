//! Values that reach a prompt in source code.

use super::{Project, json, sightings, sightings_in_every_file, text};

#[test]
fn finds_every_volatile_pattern() {
    insta::assert_snapshot!(sightings_in_every_file("fixtures/lint/volatile"));
}

#[test]
fn is_quiet_on_look_alikes() {
    let report = json(&["lint", "fixtures/lint/harmless"]);
    assert_eq!(sightings(&report), [""; 0]);
    assert_eq!(report["summary"]["files"], 21);
}

#[test]
fn judges_the_common_forms() {
    let cases = include_str!("../../../fixtures/lint/forms.cases").split("\n=== ").skip(1);
    let cases: Vec<_> = cases.map(|case| case.split_once('\n').unwrap()).collect();
    let files: Vec<_> =
        cases.iter().map(|(head, code)| (head.split(' ').next().unwrap(), code)).collect();
    let found = Project::with(&files).lint(&["."]);
    for ((head, _), (name, _)) in cases.iter().zip(files) {
        let has = |severity: &&str| {
            found
                .iter()
                .any(|line| line.starts_with(&format!("{name}:")) && line.contains(severity))
        };
        let worst = ["error", "warning", "note"].into_iter().find(has).unwrap_or("none");
        assert_eq!(format!("{name} {worst}"), *head);
    }
}

#[test]
fn explains_each_rule() {
    for (rule, file) in [
        ("timestamp_in_prefix", "arrow_function.ts"),
        ("id_in_prefix", "tool_description.py"),
        ("variable_in_prefix", "git_state.py"),
        ("unordered_in_prefix", "map_of_tools.go"),
    ] {
        insta::assert_snapshot!(rule, text(&["lint", &format!("fixtures/lint/volatile/{file}")]));
    }
}

#[test]
fn an_ignore_comment_silences_one_rule_in_one_place() {
    let code = "a = dict(system_prompt=f'It is {now()}')  # ctxlint: ignore[timestamp-in-prefix]\n\
                b = dict(system_prompt=f'It is {now()}')\n\
                c = dict(system_prompt=f'It is {now()}')  # ctxlint: ignore[id-in-prefix]\n";
    assert_eq!(
        Project::with(&[("a.py", code)]).lint(&["a.py"]),
        ["a.py:2 error timestamp-in-prefix", "a.py:3 error timestamp-in-prefix"]
    );
}

#[test]
fn a_baseline_survives_moved_lines() {
    let code = "SYSTEM_PROMPT = f'It is {datetime.now()}.'\n";
    let project = Project::with(&[("a.py", code)]);
    project.run(&["lint", "a.py", "--write-baseline", "known.json"]);
    std::fs::write(project.0.path().join("a.py"), format!("import os\n\n{code}")).unwrap();
    assert_eq!(project.run(&["lint", "a.py"]).status.code(), Some(1));
    assert_eq!(project.run(&["lint", "a.py", "--baseline", "known.json"]).status.code(), Some(0));
}

#[test]
fn a_baseline_does_not_hide_the_same_fault_in_another_prompt() {
    for (file, prompt) in [
        ("a.py", "NAME_SYSTEM_PROMPT = f'It is {datetime.now()}.'\n"),
        ("a.py", "def NAME():\n    system_prompt = f'It is {datetime.now()}.'\n"),
        ("a.yaml", "NAME:\n  system_prompt: It is {{ now }} here.\n"),
    ] {
        let [old, new] = ["OLD", "NEW"].map(|name| prompt.replace("NAME", name));
        let project = Project::with(&[(file, &old)]);
        project.run(&["lint", file, "--write-baseline", "known.json"]);
        std::fs::write(project.0.path().join(file), new + &old).unwrap();
        let report = project.json(&["lint", file, "--baseline", "known.json"]);
        assert!(report["findings"][0]["place"].as_str().unwrap().contains("#NEW"), "{report}");
        assert!(report["accepted"][0]["place"].as_str().unwrap().contains("#OLD"), "{report}");
    }
}
