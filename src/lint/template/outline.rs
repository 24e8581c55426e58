//! Reads YAML, JSON and TOML into one flat shape that keeps where each string stands.

use std::ops::Range;

use saphyr_parser::{Event, Parser};
use toml::de::{DeTable, DeValue};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Yaml,
    Json,
    Toml,
}

impl Format {
    pub fn of(extension: &str) -> Option<Self> {
        match extension {
            "yaml" | "yml" => Some(Self::Yaml),
            "json" | "jsonc" | "json5" => Some(Self::Json),
            "toml" => Some(Self::Toml),
            _ => None,
        }
    }
}

/// A string, or a container of further nodes.
pub struct Node {
    pub parent: Option<usize>,
    /// Empty in a list.
    pub key: String,
    pub string: Option<Range<usize>>,
    /// Where a container opens. Only JSON has this.
    start: usize,
}

/// The nodes, each after its parent.
#[derive(Default)]
pub struct Outline {
    pub nodes: Vec<Node>,
    /// The line at which the syntax went wrong. What stood before it is kept.
    pub broken_at: Option<usize>,
    /// The containers being read, each with whether it has keys.
    open: Vec<(usize, bool)>,
    key: Option<String>,
}

impl Outline {
    pub fn parse(text: &str, format: Format) -> Self {
        let mut outline = Self::default();
        match format {
            Format::Yaml => outline.yaml(text),
            Format::Json => outline.json(text),
            Format::Toml => {
                let (table, errors) = DeTable::parse_recoverable(text);
                let first = errors.first().and_then(|error| error.span());
                outline.broken_at =
                    first.map(|span| text[..text.floor_char_boundary(span.start)].lines().count());
                outline.toml(&DeValue::Table(table.into_inner()), 0..0);
            }
        }
        outline
    }

    /// Where the string or container at a path such as `system[0].text` starts.
    pub fn find(&self, path: &str) -> Option<usize> {
        let mut steps = path.split(['.', '[']).filter(|step| !step.is_empty());
        let found = steps.try_fold(0, |parent, step| {
            let mut children =
                (parent..self.nodes.len()).filter(|&at| self.nodes[at].parent == Some(parent));
            match step.strip_suffix(']') {
                Some(index) => children.nth(index.parse().ok()?),
                None => children.find(|&at| self.nodes[at].key == step),
            }
        })?;
        let node = self.nodes.get(found)?;
        Some(node.string.as_ref().map_or(node.start, |string| string.start))
    }

    fn push(&mut self, string: Option<Range<usize>>) {
        let parent = self.open.last().map(|(index, _)| *index);
        self.nodes.push(Node {
            parent,
            key: self.key.take().unwrap_or_default(),
            string,
            start: 0,
        });
    }

    fn enter(&mut self, keyed: bool) {
        self.push(None);
        self.open.push((self.nodes.len() - 1, keyed));
    }

    fn leave(&mut self) {
        self.open.pop();
        self.key = None;
    }

    fn scalar(&mut self, value: &str, range: Range<usize>) {
        if self.key.is_none() && self.open.last().is_some_and(|(_, keyed)| *keyed) {
            self.key = Some(value.to_owned());
        } else {
            self.push(Some(range));
        }
    }

    fn yaml(&mut self, text: &str) {
        // The parser counts characters.
        let offsets: Vec<_> = if text.is_ascii() {
            Vec::new()
        } else {
            text.char_indices().map(|(at, _)| at).collect()
        };
        let byte = |index: usize| match offsets.is_empty() {
            true => index.min(text.len()),
            false => offsets.get(index).copied().unwrap_or(text.len()),
        };
        for event in Parser::new_from_str(text) {
            match event {
                Ok((Event::Scalar(value, ..), span)) => {
                    let start = byte(span.start.index());
                    self.scalar(&value, start..byte(span.end.index()).max(start));
                }
                Ok((Event::Alias(_), _)) => self.scalar("", 0..0),
                Ok((Event::MappingStart(..), _)) => self.enter(true),
                Ok((Event::SequenceStart(..), _)) => self.enter(false),
                Ok((Event::MappingEnd | Event::SequenceEnd, _)) => self.leave(),
                Ok(_) => {}
                Err(error) => return self.broken_at = Some(error.marker().line()),
            }
        }
    }

    /// Settings files have comments and trailing commas, so this takes any JSON-like text.
    fn json(&mut self, text: &str) {
        let mut at = 0;
        while let Some(&byte) = text.as_bytes().get(at) {
            let start = at;
            let past = |end: &str| {
                text[start + 1..].find(end).map_or(text.len(), |n| start + 1 + n + end.len())
            };
            at += 1;
            match byte {
                b'{' | b'[' => {
                    self.enter(byte == b'{');
                    self.nodes.last_mut().into_iter().for_each(|node| node.start = start);
                }
                b'}' | b']' => self.leave(),
                b',' => self.key = None,
                b'/' => at = past(if text[at..].starts_with('*') { "*/" } else { "\n" }),
                b'"' => {
                    let mut escaped = false;
                    let is_end = |byte| {
                        !std::mem::replace(&mut escaped, false) && {
                            escaped = byte == b'\\';
                            byte == b'"'
                        }
                    };
                    let end = text[at..].bytes().position(is_end).map_or(text.len(), |n| at + n);
                    self.scalar(&text[at..end], at..end);
                    at = end + 1;
                }
                _ => {}
            }
        }
    }

    /// The parser refuses deep nesting, which bounds this recursion.
    fn toml(&mut self, value: &DeValue, span: Range<usize>) {
        match value {
            DeValue::Table(table) => {
                self.enter(true);
                for (key, value) in table {
                    self.key = Some(key.get_ref().to_string());
                    self.toml(value.get_ref(), value.span());
                }
                self.leave();
            }
            DeValue::Array(items) => {
                self.enter(false);
                items.iter().for_each(|item| self.toml(item.get_ref(), item.span()));
                self.leave();
            }
            _ => self.push(Some(span)),
        }
    }
}
