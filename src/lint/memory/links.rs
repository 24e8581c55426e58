//! Finds the files that `MEMORY.md` points at.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashSet;

use crate::lint::text::prose;
use crate::lint::{files, pattern};

pub struct Link {
    pub target: String,
    pub spot: Range<usize>,
}

/// The links to local files, written in place or as a reference.
pub fn links(text: &str) -> Vec<Link> {
    static LINK: LazyLock<Regex> = pattern!(
        r#"(?xm) \]\( (?: <([^>\n]+)> | ((?:[^()"\n]|\([^()\n]*\))+) ) (?:"[^"\n]*")? \)
        | ^\[[^\]^\n]+\]:\ + ([^\ \n]+\.md) $"#
    );
    let link = |found: regex::Captures| {
        let written = found.iter().skip(1).flatten().next()?;
        let target = written.as_str().split(['#', '?']).next()?.trim();
        let is_local = !target.is_empty() && !target.contains(':') && !target.starts_with('~');
        is_local.then(|| Link { target: percent_decode(target), spot: written.range() })
    };
    LINK.captures_iter(&prose(text)).filter_map(link).collect()
}

/// The files and folders that an index names in any way.
pub struct Mentions {
    files: FxHashSet<PathBuf>,
    linked: FxHashSet<PathBuf>,
}

impl Mentions {
    pub fn new(text: &str, links: &[Link]) -> Self {
        let path = |name: &str| files::tidy(Path::new(name.trim_end_matches('.')));
        let names = text.split(|c: char| !c.is_alphanumeric() && !"-_./".contains(c));
        let wiki_links =
            text.split("[[").skip(1).filter_map(|rest| rest.split([']', '|', '#']).next());
        let wiki_files = wiki_links.flat_map(|name| [path(name), path(&format!("{name}.md"))]);
        Self {
            files: names.filter(|name| name.contains('.')).map(path).chain(wiki_files).collect(),
            linked: links.iter().map(|link| path(&link.target)).collect(),
        }
    }

    /// A link to a folder covers all that is in it.
    pub fn include(&self, file: &Path) -> bool {
        let mut places = file.ancestors().filter(|place| !place.as_os_str().is_empty());
        places.any(|place| self.linked.contains(place))
            || self.files.contains(file)
            || file.file_name().is_some_and(|name| self.files.contains(Path::new(name)))
    }
}

fn percent_decode(text: &str) -> String {
    let mut parts = text.split('%');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        match part.get(..2).and_then(|hex| u8::from_str_radix(hex, 16).ok()) {
            Some(byte) => bytes.extend([&[byte], &part.as_bytes()[2..]].concat()),
            None => bytes.extend([b"%", part.as_bytes()].concat()),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
