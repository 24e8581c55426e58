//! Output that cannot be written is named, and leaves nothing half done.

use super::{Ending, Scene};

const COMMANDS: [(&str, i32); 7] = [
    ("check log", 1),
    ("check log --format sarif", 1),
    ("cost log --format html", 0),
    ("calls log --format csv", 0),
    ("diff log:1 log:2", 1),
    ("explain", 0),
    ("completions bash", 0),
];

#[test]
fn a_closed_pipe_changes_no_exit_status() {
    let scene = Scene::new();
    for (command, status) in COMMANDS {
        let (_, closed) = std::io::pipe().unwrap();
        let child = scene.command(&format!("\"$ctxlint\" {command}")).stdout(closed).spawn();
        Ending::of(child.unwrap()).is_quiet(status);
    }
}

#[test]
fn a_full_disk_under_stdout_is_an_error() {
    let scene = Scene::new();
    for (command, _) in COMMANDS {
        let ending = scene.run(&format!("ulimit -f 0; \"$ctxlint\" {command} >out"));
        ending.fails_with("cannot write the output");
    }
}

#[test]
fn a_full_disk_leaves_no_half_report() {
    let scene = Scene::new();
    let ending = scene.run(r#"ulimit -f 1; "$ctxlint" check log --report out.sarif"#);
    ending.fails_with("cannot write out.sarif");
    assert_eq!(scene.files(), ["log"]);
}

#[test]
fn a_full_disk_leaves_the_old_baseline() {
    let (scene, old) = (Scene::new(), r#"{"version": 1}"#);
    scene.write("known.json", old);
    let ending = scene.run(r#"ulimit -f 0; "$ctxlint" check log --write-baseline known.json"#);
    ending.fails_with("cannot write known.json");
    assert_eq!(scene.read("known.json"), old);
    assert_eq!(scene.files(), ["known.json", "log"]);
}

#[test]
fn a_full_disk_under_the_copy_of_piped_input_is_an_error() {
    let scene = Scene::new();
    let call = |word: &str| {
        format!(
            r#"{{"model":"m","messages":[{{"role":"user","content":"{}"}}]}}"#,
            word.repeat(5 << 20)
        )
    };
    scene.write("log", [call("a"), call("b")].join("\n"));
    let ending = scene.run(r#"ulimit -f 1; "$ctxlint" check - <log"#);
    ending.fails_with("cannot keep a copy");
    assert_eq!(scene.files(), ["log"]);
}

#[test]
fn a_report_goes_through_a_link_and_keeps_the_mode() {
    use std::os::unix::fs::PermissionsExt;

    let scene = Scene::new();
    let script = r#"umask 022; : >real; chmod 640 real; ln -s real link.json
        "$ctxlint" check log --report link.json --report new.json"#;
    scene.run(script).is_quiet(1);
    let mode = |name| scene.path(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode("real"), mode("new.json")), (0o640, 0o644));
    assert_eq!(scene.read("real"), scene.read("new.json"));
}

#[test]
fn a_report_can_go_to_a_device() {
    let ending = Scene::new().run(r#""$ctxlint" check log --report sarif=/dev/stdout"#);
    ending.is_quiet(1);
    assert!(ending.stdout.contains("executionSuccessful"));
}
