//! Go.

use std::sync::OnceLock;

use super::{Language, Shape};

use crate::lint::volatile::Volatile::*;

pub static GO: Language = Language {
    grammar: || tree_sitter_go::LANGUAGE.into(),
    shapes: &[
        ("comment import_declaration type_arguments", Shape::Skip),
        ("int_literal float_literal true false", Shape::Constant),
        ("identifier field_identifier", Shape::Name),
        ("interpreted_string_literal raw_string_literal", Shape::String),
        (
            "literal_element unary_expression variadic_argument type_assertion_expression",
            Shape::First,
        ),
        ("selector_expression", Shape::Member("operand", "field")),
        ("index_expression", Shape::Index("operand", "index")),
        ("slice_expression", Shape::Index("operand", "end")),
        ("call_expression", Shape::Call("function")),
        ("binary_expression", Shape::Binary),
        // The first of several results is the value, and the rest an error.
        ("expression_list", Shape::First),
        ("literal_value", Shape::Record),
        ("composite_literal", Shape::Struct("type")),
        ("keyed_element", Shape::Pair("key", "value")),
        ("if_statement expression_switch_statement select_statement", Shape::Branch("condition")),
        ("short_var_declaration assignment_statement", Shape::Assign("left", "right")),
        ("var_spec const_spec", Shape::Assign("name", "value")),
        ("inc_statement", Shape::Increment),
        ("return_statement", Shape::Return),
        ("for_statement", Shape::Loop("left", "right")),
        ("function_declaration method_declaration func_literal", Shape::Function),
        ("field_declaration", Shape::Declaration),
    ],
    sources: &[
        ("Now() time.Since", Clock),
        ("uuid.New uuid.NewString uuid.NewRandom uuid.NewV7 ulid.Make xid.New MkdirTemp", Random),
        ("rand.Int rand.Intn rand.IntN rand.Int63 rand.Float64 rand.Text Getpid", Random),
        ("Getwd UserHomeDir os.Hostname", Place),
        ("user.Current", User),
        ("Readdir Readdirnames", Unordered),
    ],
    // Results come out of a channel in the order that goroutines finish.
    unordered_types: &["map[", "chan "],
    prints_sorted: true,
    returns_tail: false,
    tables: OnceLock::new(),
};
