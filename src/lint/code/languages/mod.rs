//! One table per language: what its syntax nodes mean, and which calls give changing values.

mod go;
mod python;
mod rust;
mod script;

use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use tree_sitter::Node;

use crate::lint::volatile::Volatile;

/// What a kind of syntax node does. The strings name its fields.
#[derive(Clone, Copy, Default)]
pub enum Shape {
    /// Its children in turn; the last gives the value.
    #[default]
    Block,
    Skip,
    /// Marks the next item as a test, or not.
    Attribute,
    Constant,
    Name,
    /// A name that is also its own key in a record.
    Shorthand,
    /// Text, with any interpolations as children.
    String,
    Interpolation,
    /// Its first child: a cast, a spread, a reference.
    First,
    Effect,
    Member(&'static str, &'static str),
    Index(&'static str, &'static str),
    Call(&'static str),
    Macro,
    Binary,
    Join,
    List,
    Set,
    Record,
    /// A type and a body with fields or elements.
    Struct(&'static str),
    Pair(&'static str, &'static str),
    /// A condition, if it has that field, and then branches.
    Branch(&'static str),
    /// The same, where the condition is the second child.
    Conditional,
    Assign(&'static str, &'static str),
    Increment,
    Return,
    /// The fields for the item and the collection, on the node or on a clause in it.
    Loop(&'static str, &'static str),
    Function,
    /// A function behind its decorators.
    Decorated,
    Class(&'static str),
    /// A field of a struct, with its type.
    Declaration,
}

pub struct Language {
    grammar: fn() -> tree_sitter::Language,
    shapes: &'static [(&'static str, Shape)],
    /// The ends of callees' paths. One that ends in `()` counts only without arguments.
    pub sources: &'static [(&'static str, Volatile)],
    /// How the types without an order start.
    pub unordered_types: &'static [&'static str],
    /// Whether printing a map sorts it, so that only loops show its order.
    pub prints_sorted: bool,
    /// Whether the last expression of a function's block is its result.
    pub returns_tail: bool,
    tables: OnceLock<Tables>,
}

/// The grammar's own look-ups by name are linear searches.
struct Tables {
    shapes: Vec<Shape>,
    fields: FxHashMap<String, u16>,
}

impl Language {
    pub fn of(extension: &str) -> Option<&'static Self> {
        match extension {
            "py" => Some(&python::PYTHON),
            "js" | "mjs" | "cjs" | "jsx" => Some(&script::JAVASCRIPT),
            "ts" | "mts" | "cts" => Some(&script::TYPESCRIPT),
            "tsx" => Some(&script::TSX),
            "go" => Some(&go::GO),
            "rs" => Some(&rust::RUST),
            _ => None,
        }
    }

    pub fn grammar(&self) -> tree_sitter::Language {
        (self.grammar)()
    }

    pub fn shape(&self, node: Node) -> Shape {
        self.tables().shapes.get(usize::from(node.kind_id())).copied().unwrap_or_default()
    }

    pub fn field<'t>(&self, node: Node<'t>, name: &str) -> Option<Node<'t>> {
        node.child_by_field_id(*self.tables().fields.get(name)?)
    }

    fn tables(&self) -> &Tables {
        self.tables.get_or_init(|| {
            let grammar = self.grammar();
            let shape = |id| {
                let kind = grammar.node_kind_for_id(id)?;
                let lists = |(kinds, _): &&(&str, Shape)| kinds.split(' ').any(|k| k == kind);
                self.shapes.iter().find(lists).map(|(_, shape)| *shape)
            };
            let field = |id| Some((grammar.field_name_for_id(id)?.to_owned(), id));
            let kinds = 0..grammar.node_kind_count() as u16;
            Tables {
                shapes: kinds.map(|id| shape(id).unwrap_or_default()).collect(),
                fields: (1..=grammar.field_count() as u16).filter_map(field).collect(),
            }
        })
    }
}
