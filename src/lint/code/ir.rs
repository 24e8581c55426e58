//! A program, reduced to what matters for following text through it. Every language is lowered to
//! these few kinds of expression, so the rest of the analysis knows no syntax.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

/// The name of a method's own object. Every language's name for it, such as `this`, is lowered to
/// this one.
pub const SELF: &str = "self";
/// The name of an argument or a parameter that stands for many named ones, as `**kwargs` does.
pub const SPREAD: &str = "**";

/// Code that nests deeper than this is cut off, so that it cannot overflow the stack.
pub const MAX_DEPTH: usize = 400;

/// Runs one level of a recursion, on a new piece of stack if the current one is nearly full. Giving
/// every thread a large stack instead would use up a limit such as `ulimit -v`.
pub fn with_enough_stack<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(512 << 10, 4 << 20, level)
}

pub struct Expr {
    pub range: Range<usize>,
    pub kind: ExprKind,
}

pub enum ExprKind {
    /// A number, a boolean or the like.
    Constant,
    /// The inside of a string literal.
    Text,
    Name(String),
    /// `a.b`, and also `a["b"]`.
    Member(Box<Expr>, String),
    /// An element or a slice. The index is the source text after the inner expression.
    Index(Box<Expr>),
    Call(Box<Expr>, Vec<NamedExpr>),
    /// An interpolated string, or the operands of `+`.
    Concat(Vec<Expr>),
    /// Python's `text % values`.
    Percent(Box<[Expr; 2]>),
    List(Vec<Expr>),
    /// A dictionary, an object or a struct, with the name of its type if it has one.
    Object(String, Vec<NamedExpr>),
    /// A value whose type is declared.
    Typed(DeclaredType, Box<Expr>),
    /// `a or b`, where `b` is used only if `a` is missing.
    Fallback(Box<[Expr; 2]>),
    /// `a / b` for numbers. Dividing a time may round it to any unit.
    Quotient(Box<[Expr; 2]>),
    /// A condition and its branches. One of the branches gives the value.
    Branches(Box<Expr>, Vec<Expr>),
    /// A sequence of steps. The last one gives the value.
    Block(Vec<Expr>),
    /// Something that runs but gives no text, such as a comparison.
    Discard(Box<Expr>),
    /// A target and its new value.
    Assign(Box<[Expr; 2]>),
    /// `target += value`.
    Append(Box<[Expr; 2]>),
    /// The initial value of a field, in the body of its class.
    InitialField {
        class: String,
        name: String,
        is_static: bool,
        value: Box<Expr>,
    },
    Return(Box<Expr>),
    /// A loop or a comprehension. Its value is the list of its body's values.
    Loop {
        items: Vec<String>,
        over: Box<Expr>,
        body: Box<Expr>,
    },
    /// An index into [`Program::functions`].
    Function(usize),
}

/// An argument, or an entry of an object. The name is empty if it has none.
pub struct NamedExpr {
    pub name: String,
    pub value: Expr,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum DeclaredType {
    #[default]
    Unknown,
    /// A set or a map whose order changes between runs.
    Unordered,
    /// A collection that keeps itself sorted.
    Sorted,
    Class(String),
}

#[derive(Default)]
pub struct FunctionDef {
    /// Empty for a closure.
    pub name: String,
    /// The class or type that it belongs to, or empty.
    pub class: String,
    /// The last name of each decorator, such as `system_prompt` for `@agent.system_prompt`.
    pub decorators: Vec<String>,
    /// Whether it is called by reading it as a field.
    pub is_getter: bool,
    pub parameters: Vec<ParameterDef>,
    /// Where its return type is written.
    pub return_type: Range<usize>,
    pub body: Vec<Expr>,
    /// Whether the last expression of the body is the result.
    pub returns_last: bool,
    /// Whether it is defined inside another function, whose variables it can see.
    pub is_nested: bool,
    pub range: Range<usize>,
}

impl FunctionDef {
    pub fn is_constructor(&self) -> bool {
        let name = self.name.as_str();
        !name.is_empty()
            && (["__init__", "__post_init__", "constructor", "new"].contains(&name)
                || name == self.class
                || name.starts_with("New"))
    }
}

pub struct ParameterDef {
    /// A destructured parameter, such as `{ a, b }`, has several names.
    pub names: Vec<String>,
    pub is_destructured: bool,
    /// Whether it collects the named arguments that no other parameter takes.
    pub is_rest: bool,
    pub declared: DeclaredType,
    pub default: Option<Expr>,
}

/// A piece of code that can be run by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CodeUnit {
    /// An index into [`Program::statements`].
    Statement(usize),
    /// An index into [`Program::functions`].
    Function(usize),
}

/// A function, variable or argument whose name describes the code in `range`.
pub struct NamedRange {
    pub name: String,
    pub range: Range<usize>,
    /// The index of the enclosing range in [`Program::named_ranges`].
    pub parent: Option<usize>,
}

#[derive(Default)]
pub struct Program {
    /// The statements at the top level of the file.
    pub statements: Vec<Expr>,
    pub functions: Vec<FunctionDef>,
    pub functions_by_name: FxHashMap<String, Vec<usize>>,
    /// The declared fields of each class, in order.
    pub classes: FxHashMap<String, Vec<(String, DeclaredType)>>,
    /// The code that writes each global variable or field. It is run when that name is read.
    pub writers: FxHashMap<String, Vec<CodeUnit>>,
    /// The paths, such as `self.step`, of the variables and fields that are incremented somewhere.
    pub counters: FxHashSet<String>,
    /// Sorted by start, outermost first.
    pub named_ranges: Vec<NamedRange>,
    /// The offset of the first part that nested too deeply to be kept.
    pub too_deep_at: Option<usize>,
}

impl Program {
    /// The functions of this name.
    pub fn functions_named(
        &self,
        name: &str,
    ) -> impl Iterator<Item = (usize, &FunctionDef)> + use<'_> {
        let indices = self.functions_by_name.get(name).into_iter().flatten();
        indices.map(|&index| (index, &self.functions[index]))
    }

    /// The index of the function that computes a field.
    pub fn getter(&self, class: &str, field: &str) -> Option<usize> {
        let mut functions = self.functions_named(field);
        functions.find(|(_, f)| f.is_getter && f.class == class).map(|(index, _)| index)
    }

    pub fn field_type(&self, class: &str, field: &str) -> Option<&DeclaredType> {
        self.classes
            .get(class)?
            .iter()
            .find(|(name, _)| name == field)
            .map(|(_, declared)| declared)
    }

    /// The names of the functions, variables and arguments around `offset`, outermost first.
    pub fn names_around(&self, offset: usize) -> Vec<&str> {
        let last = self.named_ranges.partition_point(|named| named.range.start <= offset);
        let candidates =
            std::iter::successors(last.checked_sub(1), |&at| self.named_ranges[at].parent);
        let around = candidates.map(|at| &self.named_ranges[at]).filter(|n| n.range.end > offset);
        let mut names: Vec<_> = around.map(|named| named.name.as_str()).collect();
        names.reverse();
        names
    }
}

impl Expr {
    pub fn new(range: Range<usize>, kind: ExprKind) -> Self {
        Self { range, kind }
    }

    /// An expression about which nothing is known.
    pub fn unknown(range: Range<usize>) -> Self {
        Self::new(range, ExprKind::Block(Vec::new()))
    }

    /// A call that the source does not spell out, such as the `str()` in an f-string.
    pub fn implicit_call(range: Range<usize>, name: &str, arguments: Vec<Self>) -> Self {
        let callee = Self::new(range.start..range.start, ExprKind::Name(name.to_owned()));
        let arguments = arguments.into_iter().map(NamedExpr::unnamed).collect();
        Self::new(range, ExprKind::Call(Box::new(callee), arguments))
    }

    /// Returns `c` for `a.b.c` or `a::b::c`.
    pub fn last_name(&self) -> &str {
        match &self.kind {
            ExprKind::Name(name) | ExprKind::Member(_, name) => name,
            _ => "",
        }
    }

    /// The dotted names that end the expression, such as `a.b.c`. For `f().b.c` it is `.b.c`.
    pub fn path(&self) -> String {
        match &self.kind {
            ExprKind::Member(object, name) => object.path() + "." + name,
            _ => self.last_name().to_owned(),
        }
    }

    pub fn is_self(&self) -> bool {
        matches!(&self.kind, ExprKind::Name(name) if name == SELF)
    }
}

impl NamedExpr {
    pub fn unnamed(value: Expr) -> Self {
        Self { name: String::new(), value }
    }
}
