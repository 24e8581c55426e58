//! Finds the placeholders in a template, in whichever syntax it uses.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::draft::{Draft, Mark};
use super::sighting::lines;
use super::volatile::Volatile;
use super::{guess, pattern};
use crate::model::weigh;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Syntax {
    /// `{{ x }}`: Jinja, Handlebars, Go, Liquid.
    Double,
    /// `{% if x %}` and `{{#each x}}`.
    Control,
    /// `{x}`.
    Single,
    /// `${x}` and `$x`.
    Dollar,
    /// `%(x)s`.
    Percent,
}

struct Tag<'a> {
    syntax: Syntax,
    whole: Range<usize>,
    inner: &'a str,
    inner_start: usize,
}

fn tags(text: &str, range: Range<usize>) -> Vec<Tag<'_>> {
    static TAG: LazyLock<Regex> = pattern!(
        r#"(?x) \{\{\{? [-~]? ([^{}"\\\n][^{}\n]*?) [-~]? \}\}\}? | \{% [-+]? ([^\n]*?) -? %\}
        | \{ ([a-zA-Z_][a-zA-Z0-9_.\[\]]* (?:![rsa])? (?::[^\ "'{}\n][^{}\n]*)?) \}
        | \$\{ ([^{}\n]+) \} | \$ ([a-zA-Z_][a-zA-Z0-9_]*) | %\( ([a-zA-Z0-9_]+) \)[sdr]
        | \{\{ | \$\$"#
    );
    use Syntax::*;
    let part = &text[range.clone()];
    if !part.contains(['{', '$', '%']) {
        return Vec::new();
    }
    let tag = |found: regex::Captures<'_>| {
        let syntaxes = [Double, Control, Single, Dollar, Dollar, Percent].into_iter();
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

/// The template that stands in `text` at `range`.
pub fn draft(text: &str, range: Range<usize>) -> Draft {
    let mut tags = tags(text, range.clone());
    keep_live(text, &range, &mut tags);
    let mut draft = Draft { tone: super::role::tone(&text[range.clone()]), ..Draft::default() };
    let mut scope = Scope::default();
    let mut from = range.start;
    for tag in &tags {
        let before = &text[from..tag.whole.start];
        draft.append(fixed(text, from..tag.whole.start));
        from = tag.whole.end;
        if tag.syntax == Syntax::Control && !tag.inner.starts_with("now ") {
            scope.steer(tag.inner);
        } else if !scope.raw {
            let (name, kind) = scope.value(tag.inner);
            let label = guess::from_label(before);
            let origin = tag.inner_start + name.start..tag.inner_start + name.end;
            let mut value = Draft::of_mark(Mark {
                // `/traces/{trace_id}` documents a route.
                kind: kind
                    .filter(|_| tag.syntax != Syntax::Single || !before.ends_with('/'))
                    .or(label.filter(|_| !scope.is_item(&tag.inner[name.clone()]))),
                guessed: true,
                slot: Some(origin.clone()),
                origin,
                at: tag.whole.clone(),
                literal: None,
                after: 0,
            });
            value.behind_input = guess::is_input(&tag.inner[name]).then_some(0);
            draft.append(value);
        }
    }
    draft.append(fixed(text, from..range.end));
    draft
}

/// Text without placeholders, in which only a written-out current time is worth a note.
fn fixed(text: &str, range: Range<usize>) -> Draft {
    let mut draft = Draft::default();
    for (at, line) in lines(&text[range.clone()]).filter(|(_, line)| !line.trim().is_empty()) {
        let digit = line.find(|c: char| c.is_ascii_digit()).filter(|&at| is_time(&line[at..]));
        let label = digit.and_then(|digit| {
            let end = line[..digit]
                .rfind(": ")
                .map(|at| at + 2)
                .or(line[..digit].rfind(" is ").map(|at| at + 4))?;
            guess::from_label(&line[..end])
                .filter(|kind| kind.is_time() && digit - end < 24)
                .map(|_| end)
        });
        if let Some(end) = label {
            let spot = range.start + at + end..range.start + at + line.len();
            let kind = Some(Volatile::Rendered);
            draft.append(Draft::of_mark(Mark {
                kind,
                origin: spot.clone(),
                at: spot,
                ..Mark::default()
            }));
        }
        draft.pad(weigh(line.trim_start()));
    }
    draft
}

/// Whether `text` has a year of this century or a time of day.
fn is_time(text: &str) -> bool {
    let digit = u8::is_ascii_digit;
    text.as_bytes()
        .windows(4)
        .any(|four| matches!(four, [b'2', b'0', a, b] | [a, b':', b, _] if digit(a) && digit(b)))
}

/// What the template's own statements have set up so far.
#[derive(Default)]
struct Scope<'a> {
    raw: bool,
    /// For each open block: the names of its items if it is a loop, and none if they go unnamed.
    blocks: Vec<Option<Vec<&'a str>>>,
    assigned: rustc_hash::FxHashMap<&'a str, Option<Volatile>>,
}

impl<'a> Scope<'a> {
    fn steer(&mut self, statement: &'a str) {
        let (keyword, rest) = statement.split_once(' ').unwrap_or((statement, ""));
        match keyword {
            "raw" | "endraw" => self.raw = keyword == "raw",
            "for" => {
                let items = rest.split(" in ").next().unwrap_or(rest);
                self.blocks.push(Some(items.split(',').map(str::trim).collect()));
            }
            "#each" | "range" => self.blocks.push(Some(Vec::new())),
            "if" | "with" | "define" => self.blocks.push(None),
            "end" | "endif" | "endfor" | "endwith" | "/each" => drop(self.blocks.pop()),
            "set" | "assign" => {
                if let Some((name, value)) = rest.split_once('=') {
                    self.assigned.insert(name.trim(), self.value(value.trim()).1);
                }
            }
            _ => {}
        }
    }

    fn is_item(&self, path: &str) -> bool {
        let head = path.split('.').next().unwrap_or(path);
        let mut loops = self.blocks.iter().rev().take(16).flatten();
        loops.any(|items| items.is_empty() || items.contains(&head))
    }

    /// The name that an expression starts with, and what kind of value it gives.
    fn value(&self, expression: &str) -> (Range<usize>, Option<Volatile>) {
        let in_name = |c: char| c.is_alphanumeric() || "_.".contains(c);
        let bare = expression
            .strip_prefix("new ")
            .unwrap_or(expression)
            .trim_start_matches(['$', '.', '"', '\'', '@']);
        let start = expression.len() - bare.len();
        let (path, rest) = bare.split_at(bare.find(|c| !in_name(c)).unwrap_or(bare.len()));
        let quoted = expression.starts_with(['"', '\'']) && !rest.contains("date");
        let kind = match self.assigned.get(path) {
            _ if quoted || self.is_item(path) => None,
            Some(kind) => *kind,
            None if (path == "Date" && rest.starts_with("()"))
                || path == "Date.now"
                || path == "strftime_now" =>
            {
                Some(Volatile::Clock)
            }
            // `date` is a filter or helper here, and what it formats decides.
            None if rest.starts_with(' ') && rest.split(' ').any(|word| word == "now") => {
                Some(Volatile::Clock)
            }
            None => guess::from_name(path).or_else(|| {
                let (head, _) = path.split_once('.')?;
                guess::from_name(head).filter(|kind| kind.is_time())
            }),
        };
        let grain = guess::from_format(rest).or(rest.contains(".date()").then_some(Volatile::Date));
        (
            start..start + path.len(),
            kind.map(|kind| grain.filter(|_| kind.is_time()).unwrap_or(kind)),
        )
    }
}

/// `text` with each `\n` escape as a line break of the same length, so that offsets hold.
pub fn unescape(text: &str) -> String {
    text.replace("\\n", " \n")
}
