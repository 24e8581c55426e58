//! JavaScript and TypeScript.

use std::sync::OnceLock;

use super::{Language, Shape};

use crate::lint::volatile::Volatile::*;

pub static JAVASCRIPT: Language = script(|| tree_sitter_javascript::LANGUAGE.into());
pub static TYPESCRIPT: Language = script(|| tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into());
pub static TSX: Language = script(|| tree_sitter_typescript::LANGUAGE_TSX.into());

const fn script(grammar: fn() -> tree_sitter::Language) -> Language {
    Language {
        grammar,
        shapes: &[
            ("comment import_statement type_annotation type_arguments", Shape::Skip),
            ("interface_declaration type_alias_declaration ambient_declaration", Shape::Skip),
            ("number true false regex", Shape::Constant),
            ("identifier this property_identifier private_property_identifier", Shape::Name),
            (
                "shorthand_property_identifier shorthand_property_identifier_pattern",
                Shape::Shorthand,
            ),
            ("string template_string", Shape::String),
            ("template_substitution", Shape::Interpolation),
            ("as_expression satisfies_expression spread_element", Shape::First),
            (
                "unary_expression throw_statement jsx_element jsx_self_closing_element",
                Shape::Effect,
            ),
            ("member_expression", Shape::Member("object", "property")),
            ("subscript_expression", Shape::Index("object", "index")),
            ("call_expression", Shape::Call("function")),
            ("new_expression", Shape::Call("constructor")),
            ("binary_expression", Shape::Binary),
            ("array array_pattern", Shape::List),
            ("object object_pattern", Shape::Record),
            ("pair pair_pattern", Shape::Pair("key", "value")),
            (
                "if_statement ternary_expression switch_body try_statement",
                Shape::Branch("condition"),
            ),
            (
                "assignment_expression augmented_assignment_expression",
                Shape::Assign("left", "right"),
            ),
            ("variable_declarator public_field_definition", Shape::Assign("name", "value")),
            ("object_assignment_pattern", Shape::Assign("left", "right")),
            ("field_definition", Shape::Assign("property", "value")),
            ("update_expression", Shape::Increment),
            ("return_statement", Shape::Return),
            (
                "for_in_statement for_statement while_statement do_statement",
                Shape::Loop("left", "right"),
            ),
            ("function_declaration function_expression arrow_function", Shape::Function),
            ("method_definition generator_function_declaration", Shape::Function),
            ("class_declaration abstract_class_declaration class", Shape::Class("name")),
        ],
        sources: &[
            ("now Date() dayjs() moment() moment.utc() dayjs.utc() DateTime.local()", Clock),
            ("DateTime.utc() Now.instant Now.zonedDateTimeISO Now.plainDateTimeISO hrtime", Clock),
            ("Now.plainDateISO startOfToday", Date),
            (
                "Math.random randomUUID randomBytes randomInt uuid() uuidv4 uuidv7 v4() nanoid",
                Random,
            ),
            ("ulid() createId() generateId() mkdtemp mkdtempSync", Random),
            ("process.cwd homedir os.hostname", Place),
            ("userInfo()", User),
            // Sets and maps keep their order here.
            ("readdir readdirSync", Unordered),
        ],
        unordered_types: &[],
        prints_sorted: false,
        returns_tail: false,
        tables: OnceLock::new(),
    }
}
