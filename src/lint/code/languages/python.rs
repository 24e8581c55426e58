//! Python.

use std::sync::OnceLock;

use super::{Language, Shape};

use crate::lint::volatile::Volatile::*;

pub static PYTHON: Language = Language {
    grammar: || tree_sitter_python::LANGUAGE.into(),
    shapes: &[
        ("comment import_statement import_from_statement type line_continuation", Shape::Skip),
        ("integer float true false", Shape::Constant),
        ("identifier", Shape::Name),
        ("string", Shape::String),
        ("interpolation", Shape::Interpolation),
        ("list_splat dictionary_splat", Shape::First),
        ("comparison_operator not_operator raise_statement assert_statement", Shape::Effect),
        ("attribute", Shape::Member("object", "attribute")),
        ("subscript", Shape::Index("value", "subscript")),
        ("call", Shape::Call("function")),
        ("binary_operator boolean_operator", Shape::Binary),
        ("concatenated_string", Shape::Join),
        ("list tuple expression_list", Shape::List),
        ("set", Shape::Set),
        ("dictionary", Shape::Record),
        ("pair", Shape::Pair("key", "value")),
        ("keyword_argument", Shape::Pair("name", "value")),
        ("if_statement elif_clause try_statement case_clause", Shape::Branch("condition")),
        ("conditional_expression", Shape::Conditional),
        ("assignment augmented_assignment", Shape::Assign("left", "right")),
        ("named_expression", Shape::Assign("name", "value")),
        ("return_statement yield", Shape::Return),
        ("for_statement while_statement generator_expression", Shape::Loop("left", "right")),
        ("list_comprehension set_comprehension", Shape::Loop("left", "right")),
        ("dictionary_comprehension", Shape::Loop("left", "right")),
        ("function_definition lambda", Shape::Function),
        ("decorated_definition", Shape::Decorated),
        ("class_definition", Shape::Class("name")),
    ],
    sources: &[
        ("now utcnow time.time time() time_ns monotonic perf_counter datetime.today", Clock),
        ("ctime() asctime() localtime() gmtime()", Clock),
        ("today", Date),
        ("itertools.count", Counter),
        ("uuid1 uuid4 uuid7 ULID() token_hex token_urlsafe urandom getpid mkdtemp", Random),
        ("random() randint randrange random.choice random.choices random.sample", Random),
        ("random.uniform secrets.choice getrandbits", Random),
        ("getcwd Path.cwd Path.home gethostname platform.node", Place),
        ("getuser getlogin", User),
        ("set frozenset listdir scandir iterdir glob iglob rglob os.walk as_completed", Unordered),
    ],
    unordered_types: &["set[", "Set[", "frozenset[", "FrozenSet[", "AbstractSet["],
    prints_sorted: false,
    returns_tail: false,
    tables: OnceLock::new(),
};
