//! Finds where a tool is defined, by its name.

use std::cmp::Reverse;

use super::Source;
use crate::model::Location;

/// Outside tests first, then the surest kind of definition, then the first tool named.
pub type Rank = (bool, Definition, Reverse<usize>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Definition {
    /// `def search(`, in a file that speaks of tools.
    Function,
    /// `name: "search"` or `tool("search"`.
    Named,
}

pub fn find(source: &Source, tools: &[String]) -> Vec<(Rank, Location)> {
    let text = &source.text;
    let speaks_of_tools =
        || ["tool", "Tool", "TOOL", "description"].iter().any(|w| text.contains(w));
    let mut found = Vec::new();
    for (index, tool) in tools.iter().enumerate() {
        // Clients put the server's name in front: `mcp__github__create_issue`.
        let name = tool.rsplit("__").next().filter(|name| !name.is_empty()).unwrap_or(tool);
        let definitions = text
            .match_indices(name)
            .filter_map(|(at, _)| Some((at, definition(&text[..at], &text[at + name.len()..])?)));
        for (at, definition) in definitions.take(3).filter(|_| speaks_of_tools()) {
            found.push(((source.primary, definition, Reverse(index)), source.locate(at)));
        }
    }
    found
}

fn definition(before: &str, after: &str) -> Option<Definition> {
    let in_name = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
    if before.ends_with(in_name) || after.starts_with(in_name) {
        return None;
    }
    let head = before.trim_end_matches(|c: char| c.is_whitespace() || "\"'`:=(".contains(c));
    let (gap, keyword) =
        (&before[head.len()..], head.rsplit(|c| !in_name(c)).next()?.to_lowercase());
    let quoted = gap.ends_with(['"', '\'', '`']);
    let is_value = (quoted || after.starts_with('\n')) && !gap.contains("==");
    if is_value && (keyword.ends_with("name") || keyword.ends_with("tool")) {
        return Some(Definition::Named);
    }
    let declares = ["def", "fn", "func", "function"].contains(&keyword.as_str()) && !quoted;
    let assigned = after.trim_start_matches([' ', ':', '=']).starts_with("tool(");
    (declares || assigned).then_some(Definition::Function)
}
