//! Finds the placeholders in a template, in whichever syntax it uses.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::lint::pattern;
use crate::lint::text::lines;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// `{{ x }}`: Jinja, Handlebars, Go, Liquid.
    Double,
    /// `{% if x %}` and `{{#each x}}`.
    Control,
    /// `{x}`.
    Single,
    /// `${x}` and `$x`.
    Dollar,
    /// `%(x)s` and `<%= x %>`.
    Percent,
}

pub struct Tag<'a> {
    pub syntax: Syntax,
    pub whole: Range<usize>,
    pub inner: &'a str,
    pub inner_start: usize,
}

pub fn live(text: &str, range: Range<usize>) -> Vec<Tag<'_>> {
    let mut tags = candidates(text, range.clone());
    if !tags.is_empty() {
        keep_live(text, &range, &mut tags);
    }
    tags
}

fn candidates(text: &str, range: Range<usize>) -> Vec<Tag<'_>> {
    static TAG: LazyLock<Regex> = pattern!(
        r#"(?x) \{\{\{? [-~]? ([^{}"\\\n][^{}\n]*?) [-~]? \}\}\}? | \{% [-+]? ([^\n]*?) -? %\}
        | \{ ([a-zA-Z_][a-zA-Z0-9_.\[\]]* (?:![rsa])? (?::[^\ "'{}\n][^{}\n]*)?) \}
        | \$\{ ([^{}\n]+) \} | \$ ([a-zA-Z_][a-zA-Z0-9_]*) | %\( ([a-zA-Z0-9_]+) \)[sdr]
        | <%[=-] ([^%\n]+) %> | \{\{ | \$\$"#
    );
    use Syntax::*;
    let part = &text[range.clone()];
    if !part.contains(['{', '$', '%']) {
        return Vec::new();
    }
    let tag = |found: regex::Captures<'_>| {
        let syntaxes = [Double, Control, Single, Dollar, Dollar, Percent, Percent].into_iter();
        let (syntax, inner) =
            syntaxes.zip(1..).find_map(|(s, group)| Some((s, found.get(group)?)))?;
        let inner_start = range.start + inner.end() - inner.as_str().trim_start().len();
        let inner = &text[inner_start..inner_start + inner.as_str().trim().len()];
        let keyword = inner.split(' ').next()?;
        let steers = inner.starts_with(['#', '/', '>', '!', '^'])
            || ["if", "else", "end", "endif", "range", "with", "define", "template"]
                .contains(&keyword);
        let whole = found.get(0)?.range();
        let whole = range.start + whole.start..range.start + whole.end;
        Some(Tag {
            syntax: if steers && syntax == Double { Control } else { syntax },
            whole,
            inner,
            inner_start,
        })
    };
    TAG.captures_iter(part).filter_map(tag).collect()
}

/// Drops what only looks like a placeholder, given the syntax that the rest of the text uses.
fn keep_live(text: &str, range: &Range<usize>, tags: &mut Vec<Tag>) {
    let code = code_samples(text, range);
    let is_sample = |tag: &Tag| {
        let index = code.partition_point(|sample| sample.end <= tag.whole.start);
        code.get(index).is_some_and(|s| s.start <= tag.whole.start && s.len() > tag.whole.len() + 2)
    };
    let is_shell = |tag: &Tag| ["HOME", "PWD", "USER", "RANDOM", "HOSTNAME"].contains(&tag.inner);
    tags.retain(|tag| match tag.syntax {
        Syntax::Single => !is_sample(tag),
        Syntax::Dollar => !is_sample(tag) && !is_shell(tag),
        _ => true,
    });
    let count = |syntax| tags.iter().filter(|tag| tag.syntax == syntax).count();
    let is_spaced =
        |tag: &Tag| tag.syntax == Syntax::Double && tag.inner_start > tag.whole.start + 2;
    let is_engine = count(Syntax::Control) > 0 || tags.iter().any(is_spaced);
    let escapes_json =
        ["{{\"", "{{\n", "{{\\\""].iter().any(|open| text[range.clone()].contains(open));
    let is_format = !is_engine && (escapes_json || count(Syntax::Single) >= count(Syntax::Double));
    tags.retain(|tag| match tag.syntax {
        Syntax::Double => !is_format,
        Syntax::Single => is_format,
        _ => true,
    });
}

/// Inline code, and fenced blocks that name a programming language.
fn code_samples(text: &str, range: &Range<usize>) -> Vec<Range<usize>> {
    let mut samples = Vec::new();
    let mut fence = None;
    for (at, line) in lines(&text[range.clone()]) {
        let at = range.start + at;
        if let Some(language) = line.trim().strip_prefix("```") {
            match fence.take() {
                Some((start, true)) => samples.push(start..at),
                Some(_) => {}
                None => fence = Some((at, !["", "text", "markdown", "xml"].contains(&language))),
            }
        } else if fence.is_none() {
            let ticks: Vec<_> = line.match_indices('`').map(|(tick, _)| at + tick).collect();
            samples.extend(ticks.chunks_exact(2).map(|pair| pair[0]..pair[1] + 1));
        }
    }
    samples
}
