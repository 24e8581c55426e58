//! Finds a repository's files, and reads them as text.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use ignore::WalkBuilder;

pub const MAX_BYTES: u64 = 32 << 20;

/// Other people's code and version control, which ignore files do not always list.
const FOREIGN: &[&str] =
    &[".git", ".hg", ".jj", ".svn", ".tox", ".venv", "node_modules", "site-packages", "vendor"];

/// Every file under `folder` that no ignore file excludes, in no order.
/// Hidden folders count: that is where agents keep their prompts and memories.
pub fn walk(folder: &Path) -> impl Iterator<Item = Result<PathBuf, ignore::Error>> {
    WalkBuilder::new(folder)
        .hidden(false)
        .require_git(false)
        .git_global(false)
        .filter_entry(|entry| !FOREIGN.iter().any(|name| entry.file_name() == *name))
        .build()
        .filter(|entry| !entry.as_ref().is_ok_and(|e| !e.file_type().is_some_and(|t| t.is_file())))
        .map(|entry| entry.map(|entry| tidy(entry.path())))
}

/// `path` without `./` and doubled slashes, so that one file has one name.
pub fn tidy(path: &Path) -> PathBuf {
    path.components().filter(|part| *part != Component::CurDir).collect()
}

pub fn name(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

pub enum Content {
    /// With `\n` for every line ending, and plain spaces for no-break ones.
    Text(String),
    Binary,
    TooLarge,
}

pub fn read(path: &Path) -> io::Result<Content> {
    let file = File::open(path)?;
    let mut decoded = DecodeReaderBytesBuilder::new().strip_bom(true).build(file);
    let mut bytes = Vec::with_capacity(8192);
    decoded.by_ref().take(8192).read_to_end(&mut bytes)?;
    if bytes.contains(&0) {
        return Ok(Content::Binary);
    }
    decoded.take(MAX_BYTES).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Ok(Content::TooLarge);
    }
    let text = String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
    let is_plain = !text.contains('\r') && !text.contains('\u{a0}');
    Ok(Content::Text(if is_plain {
        text
    } else {
        text.replace("\r\n", "\n").replace('\u{a0}', " ")
    }))
}
