//! Damaged and extreme input.

use std::fs;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::Project;

#[test]
fn deep_nesting_is_reported_and_the_rest_is_checked() {
    let code =
        format!("x = {}{}\nSYSTEM_PROMPT = f'{{now()}}'\n", "[".repeat(5000), "]".repeat(5000));
    let report = Project::with(&[("a.py", code)]).json(&["lint", "a.py"]);
    assert_eq!(report["findings"][0]["rule"], "timestamp-in-prefix");
    assert!(report["caveats"][0].as_str().unwrap().contains("a.py nests too deeply"));
}

#[test]
fn calls_that_double_at_each_level_still_finish() {
    let levels = (0..50).map(|n| format!("def f{n}(x): return f{0}(x) + f{0}(x)\n", n + 1));
    let code =
        levels.collect::<String>() + "def f50(x): return f'It is {x}'\nSYSTEM_PROMPT = f0(now())\n";
    assert_eq!(
        Project::with(&[("a.py", code)]).lint(&["."]),
        ["a.py:51 error timestamp-in-prefix"]
    );
}

#[test]
fn oversized_source_is_named() {
    let code = "SYSTEM_PROMPT = ''\n".repeat(120_000);
    let report = Project::with(&[("a.py", code)]).json(&["lint", "."]);
    assert!(report["caveats"][0].as_str().unwrap().contains("a.py was not checked"));
}

fn fixtures() -> Vec<(String, String)> {
    let folders = ["volatile", "harmless", "templates", "memory/untidy"];
    let entries = folders.iter().flat_map(|f| fs::read_dir(format!("fixtures/lint/{f}")).unwrap());
    let mut paths: Vec<_> =
        entries.map(|entry| entry.unwrap().path()).filter(|p| p.is_file()).collect();
    paths.sort();
    let read = |path: &std::path::PathBuf| {
        (
            path.file_name().unwrap().to_string_lossy().into_owned(),
            fs::read_to_string(path).unwrap(),
        )
    };
    paths.iter().map(read).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn damage_never_stops_a_run(at: Index, removed in 0..30usize, noise in r#"[\[\]{}()"'`$%\\é語\n:#]{0,6}"#) {
        let fixtures = fixtures();
        let damage = |text: &str| {
            let start = text.floor_char_boundary(at.index(text.len()));
            format!("{}{noise}{}", &text[..start], &text[text.ceil_char_boundary(start + removed)..])
        };
        let files: Vec<_> = fixtures.iter().map(|(name, text)| (name.as_str(), damage(text))).collect();
        let output = Project::with(&files).run(&["lint", "."]);
        prop_assert_eq!(String::from_utf8_lossy(&output.stderr), "");
        prop_assert_eq!(output.status.code(), Some(1));
    }
}
