//! Runs the binary from the top of the repository, where the fixtures are.

use std::process::Command;

use serde_json::Value;

pub fn ctxlint(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ctxlint"));
    command.args(arguments).current_dir(env!("CARGO_MANIFEST_DIR")).env_clear();
    command
}

pub fn json(arguments: &[&str]) -> Value {
    let output = ctxlint(arguments).args(["--format", "json"]).output().unwrap();
    serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|error| panic!("{error}: {}", String::from_utf8_lossy(&output.stderr)))
}
