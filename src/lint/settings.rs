//! What users can tell `lint` that it cannot find out.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// Globs for files that are system prompts, whatever they look like.
    /// As in `.gitignore`, one without a slash matches in any folder.
    pub prompts: Vec<String>,
    /// The folder that the globs start from, besides the working folder: the configuration's own.
    pub root: PathBuf,
    /// How much of `MEMORY.md` gets loaded.
    pub memory_max_lines: usize,
    pub memory_max_bytes: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            prompts: Vec::new(),
            root: PathBuf::new(),
            memory_max_lines: 200,
            memory_max_bytes: 25_000,
        }
    }
}

/// The files that were named as prompts outright.
pub(super) struct Declared {
    globs: GlobSet,
    root: Option<PathBuf>,
}

impl Declared {
    pub fn new(settings: &Settings) -> Result<Self, globset::Error> {
        let mut globs = GlobSetBuilder::new();
        for glob in &settings.prompts {
            let folders = if glob.trim_end_matches('/').contains('/') { "" } else { "**/" };
            let glob = glob.trim_start_matches("./").trim_end_matches('/');
            for inside in ["", "/**"] {
                let pattern = format!("{folders}{glob}{inside}");
                globs.add(GlobBuilder::new(&pattern).literal_separator(true).build()?);
            }
        }
        Ok(Self { globs: globs.build()?, root: std::path::absolute(&settings.root).ok() })
    }

    pub fn includes(&self, path: &Path) -> bool {
        let from_root = || {
            let whole = std::path::absolute(path).ok()?;
            Some(self.globs.is_match(whole.strip_prefix(self.root.as_ref()?).ok()?))
        };
        !self.globs.is_empty() && (self.globs.is_match(path) || from_root() == Some(true))
    }
}
