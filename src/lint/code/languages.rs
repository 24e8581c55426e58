//! One table per language: what its syntax nodes mean, and which calls give changing values.

use std::sync::OnceLock;

use crate::lint::volatile::Volatile::{self, *};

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
    by_id: OnceLock<Vec<Shape>>,
}

impl Language {
    pub fn of(extension: &str) -> Option<&'static Self> {
        match extension {
            "py" => Some(&PYTHON),
            "js" | "mjs" | "cjs" | "jsx" => Some(&JAVASCRIPT),
            "ts" | "mts" | "cts" => Some(&TYPESCRIPT),
            "tsx" => Some(&TSX),
            "go" => Some(&GO),
            "rs" => Some(&RUST),
            _ => None,
        }
    }

    pub fn grammar(&self) -> tree_sitter::Language {
        (self.grammar)()
    }

    pub fn shape(&self, node: tree_sitter::Node) -> Shape {
        let by_id = self.by_id.get_or_init(|| {
            let grammar = self.grammar();
            let shape = |id| {
                let kind = grammar.node_kind_for_id(id)?;
                let lists = |(kinds, _): &&(&str, Shape)| kinds.split(' ').any(|k| k == kind);
                self.shapes.iter().find(lists).map(|(_, shape)| *shape)
            };
            (0..grammar.node_kind_count() as u16).map(|id| shape(id).unwrap_or_default()).collect()
        });
        by_id.get(usize::from(node.kind_id())).copied().unwrap_or_default()
    }
}

static PYTHON: Language = Language {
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
    by_id: OnceLock::new(),
};

static JAVASCRIPT: Language = script(|| tree_sitter_javascript::LANGUAGE.into());
static TYPESCRIPT: Language = script(|| tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into());
static TSX: Language = script(|| tree_sitter_typescript::LANGUAGE_TSX.into());

const fn script(grammar: fn() -> tree_sitter::Language) -> Language {
    Language {
        grammar,
        shapes: &[
            ("comment import_statement type_annotation type_arguments regex", Shape::Skip),
            ("interface_declaration type_alias_declaration ambient_declaration", Shape::Skip),
            ("number true false", Shape::Constant),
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
            ("array", Shape::List),
            ("object", Shape::Record),
            ("pair", Shape::Pair("key", "value")),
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
        by_id: OnceLock::new(),
    }
}

static GO: Language = Language {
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
    by_id: OnceLock::new(),
};

static RUST: Language = Language {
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
    by_id: OnceLock::new(),
};
