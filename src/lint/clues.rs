//! What a path gives away about its file.

use std::path::Path;

use super::names::Words;

const TEST_FOLDERS: &[&str] = &["test", "tests", "__tests__", "__mocks__", "testdata", "e2e"];

/// The parts of a path that say something about the file, in lower case.
#[derive(Clone)]
pub struct Clues {
    pub folders: Vec<String>,
    pub file: String,
    /// The words of the file's name, without its last extension.
    pub stem: Words,
    pub extension: String,
}

impl Clues {
    pub fn of(path: &Path) -> Self {
        let lower = |part: &std::ffi::OsStr| part.to_string_lossy().to_lowercase();
        // Where a project happens to be checked out says nothing about its files.
        let near = if path.is_absolute() { 2 } else { usize::MAX };
        Self {
            folders: path.iter().rev().skip(1).take(near).map(lower).collect(),
            file: path.file_name().map(lower).unwrap_or_default(),
            stem: Words::of(&path.file_stem().unwrap_or_default().to_string_lossy()),
            extension: path.extension().map(lower).unwrap_or_default(),
        }
    }

    pub fn is_under(&self, folders: &[&str]) -> bool {
        self.folders.iter().any(|folder| folders.contains(&folder.as_str()))
    }

    pub fn is_test(&self) -> bool {
        self.is_under(TEST_FOLDERS)
            || (self.file.starts_with("test_") && self.extension == "py")
            || ["conftest.py", "tests.py", "tests.rs"].contains(&self.file.as_str())
            || ["_test.go", "_test.py", "_test.rs", "_tests.rs"]
                .iter()
                .any(|s| self.file.ends_with(s))
            || [".test.", ".spec."].iter().any(|infix| self.file.contains(infix))
    }

    /// Whether it is a TypeScript declaration file, which holds no values.
    pub fn declares_types(&self) -> bool {
        [".d.ts", ".d.mts", ".d.cts"].iter().any(|end| self.file.ends_with(end))
    }

    /// Whether it is source code that there is no grammar for.
    pub fn is_other_code(&self) -> bool {
        const EXTENSIONS: &str = "java kt scala cs swift rb php dart ex lua cpp ipynb vue svelte";
        EXTENSIONS.split(' ').any(|extension| extension == self.extension)
    }

    pub fn is_documentation(&self) -> bool {
        self.stem.has(&["readme", "changelog", "contributing", "license"])
            || (self.is_under(&["doc", "docs"])
                && ["md", "mdx", "rst", "adoc", "html"].contains(&self.extension.as_str()))
    }
}
