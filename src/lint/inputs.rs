//! Turns the paths of a run into its files.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::settings::Declared;
use super::{files, memory};

pub struct Input {
    pub path: PathBuf,
    /// Whether it was named itself, and not found in a folder.
    pub named: bool,
    /// Whether the user says that it is a prompt.
    pub declared: bool,
}

/// Each file once, in the order of their paths.
pub fn find(paths: &[PathBuf], prompts: &Declared, problems: &mut Vec<String>) -> Vec<Input> {
    let mut named = BTreeMap::new();
    for path in paths {
        if path.is_dir() {
            for found in files::walk(path) {
                match found {
                    Ok(file) => _ = named.entry(file).or_insert(false),
                    Err(error) => problems.push(error.to_string()),
                }
            }
        } else {
            let path = files::tidy(path);
            named.extend(memory::index_of(&path).map(|index| (index, true)));
            named.insert(path, true);
        }
    }
    let input =
        |(path, named): (PathBuf, _)| Input { declared: prompts.includes(&path), path, named };
    named.into_iter().map(input).collect()
}
