//! Reads and tidies text without moving anything in it, so that every offset holds.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::pattern;

/// Each line of `text` with its offset, without its line break.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n').scan(0, |next, line| {
        let at = std::mem::replace(next, *next + line.len());
        Some((at, line.trim_end_matches('\n')))
    })
}

/// Overwrites `range` with spaces, but for its line breaks.
pub fn blank(text: &mut String, range: Range<usize>) {
    let spaces: String =
        text[range.clone()].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect();
    text.replace_range(range, &spaces);
}

/// `text` with each `\n` escape as a line break of the same length.
pub fn unescape(text: &str) -> String {
    text.replace("\\n", " \n")
}

/// Markdown without its code and comments, which only quote what they hold.
pub fn prose(text: &str) -> String {
    static QUOTED: LazyLock<Regex> = pattern!(r"(?s)```.*?```|`[^`\n]*`|<!--(?:[^<]|<[^!])*?-->");
    let mut prose = text.to_owned();
    QUOTED.find_iter(text).for_each(|quoted| blank(&mut prose, quoted.range()));
    prose
}
