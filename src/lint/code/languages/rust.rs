//! Rust.

use std::sync::OnceLock;

use super::{Language, Shape};

use crate::lint::volatile::Volatile::*;

pub static RUST: Language = Language {
    grammar: || tree_sitter_rust::LANGUAGE.into(),
    shapes: &[
        ("line_comment block_comment use_declaration macro_definition type_arguments", Shape::Skip),
        ("mutable_specifier match_pattern enum_item", Shape::Skip),
        ("attribute_item", Shape::Attribute),
        ("integer_literal float_literal boolean_literal", Shape::Constant),
        ("identifier self field_identifier", Shape::Name),
        ("shorthand_field_initializer", Shape::Shorthand),
        ("string_literal raw_string_literal", Shape::String),
        ("type_cast_expression reference_expression generic_function", Shape::First),
        ("field_expression", Shape::Member("value", "field")),
        ("scoped_identifier", Shape::Member("path", "name")),
        ("index_expression", Shape::Index("", "")),
        ("call_expression", Shape::Call("function")),
        ("macro_invocation", Shape::Macro),
        ("binary_expression", Shape::Binary),
        ("array_expression tuple_expression", Shape::List),
        ("struct_expression", Shape::Struct("name")),
        ("field_initializer", Shape::Pair("field", "value")),
        ("if_expression match_block", Shape::Branch("condition")),
        ("let_declaration let_condition", Shape::Assign("pattern", "value")),
        ("assignment_expression compound_assignment_expr", Shape::Assign("left", "right")),
        ("const_item static_item", Shape::Assign("name", "value")),
        ("return_expression", Shape::Return),
        ("for_expression while_expression loop_expression", Shape::Loop("pattern", "value")),
        ("function_item closure_expression", Shape::Function),
        ("impl_item", Shape::Class("type")),
        ("field_declaration", Shape::Declaration),
    ],
    sources: &[
        ("now() now_utc now_local", Clock),
        ("today()", Date),
        ("fetch_add", Counter),
        (
            "new_v4 now_v7 Ulid.new rand.random random_range gen_range nanoid process.id tempdir",
            Random,
        ),
        ("current_dir() home_dir() hostname.get gethostname", Place),
        ("whoami.username", User),
        ("read_dir HashMap.new HashSet.new HashMap.from HashSet.from HashMap.default", Unordered),
        (
            "HashSet.default HashMap.with_capacity HashSet.with_capacity HashSet.from_iter",
            Unordered,
        ),
    ],
    unordered_types: &["HashMap<", "HashSet<", "FxHashMap<", "FxHashSet<", "DashMap<"],
    prints_sorted: false,
    returns_tail: true,
    tables: OnceLock::new(),
};
