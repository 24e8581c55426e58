use super::Project;

fn with(config: impl AsRef<[u8]>) -> Project {
    let project = Project::new();
    project.write("ctxlint.toml", config);
    project
}

#[test]
fn the_nearest_file_applies_and_flags_win() {
    let project = with("fail-on = 'never'\nmin-hit-rate = 0.9");
    project.write("a/b/strict.toml", "");
    let status = |arguments| project.run_in("a/b", &format!("check ../../{arguments}")).status;
    assert_eq!(status("healthy.jsonl"), 1);
    assert_eq!(status("clock.jsonl --min-hit-rate 0"), 0);
    assert_eq!(status("clock.jsonl --min-hit-rate 0 --fail-on error"), 1);
    assert_eq!(status("healthy.jsonl --config strict.toml"), 0);
    assert_eq!(status("healthy.jsonl --config none.toml"), 2);
}

#[test]
fn an_exception_covers_one_rule_at_one_place() {
    let status = |command, place| {
        let config =
            format!("[[allow]]\nrule = 'timestamp-in-prefix'\nplace = '{place}'\nreason = 'Demo'");
        with(config).run(command).status
    };
    assert_eq!(
        ["system", "sys*", "tools", "sys"].map(|p| status("check clock.jsonl", p)),
        [0, 0, 1, 1]
    );
    assert_eq!(["desk.py", "*.py", "app"].map(|place| status("lint desk.py", place)), [0, 0, 1]);
    assert_eq!(status("check hostile.jsonl", "*"), 1);
}

#[test]
fn a_rule_can_be_switched_off() {
    let outcome = with("rules.timestamp-in-prefix = 'off'").run("check clock.jsonl");
    assert!(
        outcome.status == 0 && !outcome.stdout.contains("No cache breaks"),
        "{}",
        outcome.stdout
    );
}

#[test]
fn a_model_can_be_another_or_have_its_own_price() {
    let usd = |project: &Project| project.json("cost healthy.jsonl")["total"]["usd"].as_f64();
    let renamed = |config| usd(with(config).edit("healthy.jsonl", "claude-opus-5", "prod"));
    assert_eq!(renamed(""), None);
    assert_eq!(renamed("models.prod.is = 'claude-opus-5'"), usd(&Project::new()));
    // 12 plain, 2,010 read, 730 written and 48 output tokens.
    let own = renamed("models.prod = { input = 1, read = 0.5, write = 2, output = 10 }");
    assert_eq!(own, Some(0.002957));
}

#[test]
fn a_token_budget_is_enforced() {
    let report = with("token-budget = 1000").json("check healthy.jsonl");
    assert_eq!(report["findings"][0]["rule"], "token-budget-exceeded");
}

#[test]
fn a_mistake_is_an_error_that_names_it() {
    for (config, named) in [
        ("\nfail_on = 'note'", "ctxlint.toml:2: unknown field `fail_on`"),
        ("[lint]\npromts = []", "ctxlint.toml:2: unknown field `promts`"),
        (
            "[rules]\ntimestamp-in-prefx = 'off'",
            "ctxlint.toml:2: no rule is called `timestamp-in-prefx`",
        ),
        ("[rules]\ntools-changed = 'warn'", "`warn`"),
        ("[[allow]]\nrule = 'tool-changed'\nreason = 'x'", "`tools-changed`"),
        ("[[allow]]\nrule = 'tools-changed'", "`reason`"),
        ("[[allow]]\nrule = 'tools-changed'\nreason = ' '", "`reason`"),
        ("models.a = { inptu = 1 }", "`inptu`"),
        ("models.a = { input = 1 }", "`output`"),
        ("models.a = { input = -1, output = 1 }", "-1"),
        ("models.a.is = 'gpt-4p'", "`gpt-4p`"),
        ("min-hit-rate = 80", "80%"),
    ] {
        let outcome = with(config).run("check healthy.jsonl");
        assert!(
            outcome.status == 2 && outcome.stderr.contains(named),
            "{config}: {}",
            outcome.stderr
        );
    }
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let text = "\u{feff}# Zürich\r\nfail-on = 'never'\r\n";
    for bytes in [text.into(), text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>()]
    {
        assert_eq!(with(bytes).run("check clock.jsonl").status, 0);
    }
}
