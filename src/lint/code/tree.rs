//! A program, reduced to what matters for following text through it.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

pub struct Expr<'a> {
    pub span: Range<usize>,
    pub kind: Kind<'a>,
}

pub enum Kind<'a> {
    /// A number, a boolean or the like.
    Constant,
    /// The inside of a string.
    Text,
    Name(&'a str),
    Member(Box<Expr<'a>>, &'a str),
    /// An element or a slice.
    Index(Box<Expr<'a>>),
    Call(Box<Expr<'a>>, Vec<Field<'a>>),
    /// An interpolated string, or the operands of `+`.
    Join(Vec<Expr<'a>>),
    /// Python's `text % values`.
    Percent(Box<[Expr<'a>; 2]>),
    List(Vec<Expr<'a>>),
    /// A collection with no order of its own.
    Unordered(Box<Expr<'a>>),
    /// A dictionary, an object or a struct, with the name of its type.
    Record(&'a str, Vec<Field<'a>>),
    /// Branches, of which one gives the value.
    Either(Vec<Expr<'a>>),
    /// Steps, of which the last gives the value.
    Block(Vec<Expr<'a>>),
    /// Something to run, whose value is no text: a comparison, a condition.
    Effect(Box<Expr<'a>>),
    Assign {
        target: Box<Expr<'a>>,
        value: Box<Expr<'a>>,
        append: bool,
    },
    Return(Box<Expr<'a>>),
    /// Its value is the list of its body's values.
    Loop(Box<Loop<'a>>),
    /// An index into [`Program::functions`].
    Function(usize),
}

/// An argument, or an entry of a record. The name is empty where there is none.
pub struct Field<'a> {
    pub name: &'a str,
    pub value: Expr<'a>,
}

pub struct Loop<'a> {
    pub items: Vec<&'a str>,
    /// The names that count its rounds.
    pub counters: Vec<&'a str>,
    pub over: Expr<'a>,
    pub body: Expr<'a>,
}

pub struct Function<'a> {
    /// Empty for a closure.
    pub name: &'a str,
    /// The name of its decorator, which may say what it is for.
    pub decorator: &'a str,
    /// The class or type that it belongs to.
    pub owner: &'a str,
    /// What it calls its own object, besides `self` and `this`.
    pub receiver: &'a str,
    pub parameters: Vec<Parameter<'a>>,
    pub body: Expr<'a>,
    pub span: Range<usize>,
}

pub struct Parameter<'a> {
    /// Several, if it takes an object apart.
    pub names: Vec<&'a str>,
    pub is_pattern: bool,
    pub is_unordered: bool,
    pub default: Option<Expr<'a>>,
}

#[derive(Default)]
pub struct Program<'a> {
    pub body: Vec<Expr<'a>>,
    pub functions: Vec<Function<'a>>,
    /// For each declared field, whether every field of that name is a set or a map.
    pub unordered_fields: FxHashMap<&'a str, bool>,
    /// The variables and fields that are counted up somewhere.
    pub counters: FxHashSet<&'a str>,
    /// Where the first part starts that nested too deeply to be kept.
    pub cut_at: Option<usize>,
}

impl<'a> Expr<'a> {
    pub fn new(span: Range<usize>, kind: Kind<'a>) -> Self {
        Self { span, kind }
    }

    pub fn nothing(span: Range<usize>) -> Self {
        Self::new(span, Kind::Block(Vec::new()))
    }

    /// `c` for `a.b.c` or `a::b::c`.
    pub fn last_name(&self) -> &'a str {
        match self.kind {
            Kind::Name(name) | Kind::Member(_, name) => name,
            _ => "",
        }
    }

    /// `a.b.c`, as far back as it is made of names.
    pub fn path(&self) -> String {
        match &self.kind {
            Kind::Member(object, name) => format!("{}.{name}", object.path()),
            _ => self.last_name().to_owned(),
        }
    }
}

impl<'a> Field<'a> {
    pub fn unnamed(value: Expr<'a>) -> Self {
        Self { name: "", value }
    }
}
