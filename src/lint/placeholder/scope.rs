//! Follows a template's own statements, to tell what its expressions give.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::lint::guess;
use crate::lint::volatile::Volatile;

/// What the template's own statements have set up so far.
#[derive(Default)]
pub struct Scope<'a> {
    pub raw: bool,
    /// For each open block: the names of its items if it is a loop, and none if they go unnamed.
    blocks: Vec<Option<Vec<&'a str>>>,
    assigned: FxHashMap<&'a str, Option<Volatile>>,
}

impl<'a> Scope<'a> {
    pub fn steer(&mut self, statement: &'a str) {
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

    pub fn is_item(&self, path: &str) -> bool {
        let head = path.split('.').next().unwrap_or(path);
        let mut loops = self.blocks.iter().rev().take(16).flatten();
        loops.any(|items| items.is_empty() || items.contains(&head))
    }

    /// The name that an expression starts with, and what kind of value it gives.
    pub fn value(&self, expression: &str) -> (Range<usize>, Option<Volatile>) {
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
