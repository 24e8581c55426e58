//! Reduces a syntax tree to a [`Program`], as its language's table directs.

mod macros;
mod statements;

use tree_sitter::{Node, Parser};

use super::languages::{Language, Shape};
use super::tree::{Expr, Field, Kind, Program};

pub const MAX_DEPTH: usize = 400;

pub fn parse<'a>(text: &'a str, language: &'static Language) -> Option<Program<'a>> {
    let mut parser = Parser::new();
    parser.set_language(&language.grammar()).ok()?;
    let tree = parser.parse(text, None)?;
    let program = Program::default();
    let mut lowering =
        Lowering { text, language, program, owner: "", depth: 0, counted: Vec::new() };
    lowering.program.body = lowering.children(tree.root_node());
    Some(lowering.program)
}

struct Lowering<'a> {
    text: &'a str,
    language: &'static Language,
    program: Program<'a>,
    depth: usize,
    owner: &'a str,
    /// What has been counted up since the innermost loop began.
    counted: Vec<&'a str>,
}

impl<'a> Lowering<'a> {
    fn source(&self, node: Node) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    fn source_of(&self, node: Node, field: &str) -> &'a str {
        self.language.field(node, field).map_or("", |child| self.source(child))
    }

    /// The children that mean something, tests left out.
    fn parts<'t>(&self, node: Node<'t>) -> Vec<Node<'t>> {
        let mut is_test = false;
        let matters = |child: &Node| match self.language.shape(*child) {
            Shape::Skip => false,
            Shape::Attribute => {
                let attribute = self.source(*child);
                is_test |= attribute.ends_with("test]") || attribute.contains("cfg(test)");
                false
            }
            _ => !std::mem::take(&mut is_test),
        };
        node.named_children(&mut node.walk()).filter(matters).collect()
    }

    fn children(&mut self, node: Node) -> Vec<Expr<'a>> {
        self.parts(node).into_iter().map(|child| self.expr(child)).collect()
    }

    fn child(&mut self, node: Node, field: &str) -> Expr<'a> {
        self.optional(self.language.field(node, field), node)
    }

    fn optional(&mut self, child: Option<Node>, parent: Node) -> Expr<'a> {
        child.map_or(Expr::nothing(parent.byte_range()), |child| self.expr(child))
    }

    fn expr(&mut self, node: Node) -> Expr<'a> {
        if self.depth >= MAX_DEPTH {
            self.program.cut_at.get_or_insert(node.start_byte());
            return Expr::nothing(node.byte_range());
        }
        self.depth += 1;
        let expr = self.by_shape(node);
        self.depth -= 1;
        expr
    }

    fn by_shape(&mut self, node: Node) -> Expr<'a> {
        let span = node.byte_range();
        let block = |mut steps: Vec<Expr<'a>>| match steps.len() {
            1 => steps.remove(0),
            _ => Expr::new(node.byte_range(), Kind::Block(steps)),
        };
        let kind = match self.language.shape(node) {
            Shape::Block | Shape::Pair(..) | Shape::Interpolation => {
                return block(self.children(node));
            }
            Shape::First => return self.optional(self.parts(node).first().copied(), node),
            Shape::Skip | Shape::Attribute => Kind::Block(Vec::new()),
            Shape::Constant => Kind::Constant,
            Shape::Name | Shape::Shorthand => Kind::Name(self.source(node)),
            Shape::String => return self.string(node),
            Shape::Effect => Kind::Effect(Box::new(block(self.children(node)))),
            Shape::Member(object, name) => {
                Kind::Member(Box::new(self.child(node, object)), self.source_of(node, name))
            }
            Shape::Index(object, index) => {
                let object = Box::new(
                    self.optional(self.language.field(node, object).or(node.named_child(0)), node),
                );
                match self.child(node, index) {
                    Expr { kind: Kind::Text, span } => Kind::Member(object, &self.text[span]),
                    _ => Kind::Index(object),
                }
            }
            Shape::Call(callee) => self.call(node, callee),
            Shape::Macro => return self.macro_call(node),
            Shape::Binary => self.binary(node),
            Shape::Join => Kind::Join(self.children(node)),
            Shape::List => Kind::List(self.children(node)),
            Shape::Set => {
                Kind::Unordered(Box::new(Expr::new(span.clone(), Kind::List(self.children(node)))))
            }
            Shape::Record => Kind::Record("", self.fields(node)),
            Shape::Struct(name) => {
                let fields = self.language.field(node, "body").map(|body| self.fields(body));
                let name = self.source_of(node, name);
                let record = Kind::Record(
                    if name == "Self" { self.owner } else { name },
                    fields.unwrap_or_default(),
                );
                return self.typed(Expr::new(span, record), name);
            }
            Shape::Branch(condition) => self.branches(node, self.language.field(node, condition)),
            Shape::Conditional => self.branches(node, self.parts(node).get(1).copied()),
            Shape::Assign(target, value) => self.assignment(node, target, value),
            Shape::Increment => {
                let counter = self.optional(node.named_child(0), node);
                self.count(counter.last_name());
                return counter;
            }
            Shape::Return => Kind::Return(Box::new(block(self.children(node)))),
            Shape::Loop(item, over) => self.repetition(node, item, over),
            Shape::Function => self.function(node),
            Shape::Decorated => {
                let steps = self.children(node);
                if let [decorator, .., Expr { kind: Kind::Function(index), .. }] = &steps[..] {
                    let decorator = self.text[decorator.span.clone()]
                        .split('(')
                        .next()
                        .and_then(|path| path.rsplit('.').next());
                    self.program.functions[*index].decorator = decorator.unwrap_or_default();
                }
                Kind::Block(steps)
            }
            Shape::Class(name) => {
                let name = self.source_of(node, name).split('<').next().unwrap_or_default();
                let outer = std::mem::replace(&mut self.owner, name);
                let members = self.language.field(node, "body").map(|body| self.children(body));
                self.owner = outer;
                Kind::Record(name, members.into_iter().flatten().map(|m| self.member(m)).collect())
            }
            Shape::Declaration => {
                let is_unordered = self.is_unordered(self.source_of(node, "type"));
                let name = self.source_of(node, "name");
                *self.program.unordered_fields.entry(name).or_insert(true) &= is_unordered;
                Kind::Constant
            }
        };
        Expr::new(span, kind)
    }

    /// The quotes are the children without a name, or whose kind says so.
    fn string(&mut self, node: Node) -> Expr<'a> {
        let last = node.child(node.child_count().saturating_sub(1));
        let content = node.named_child(0).filter(|_| node.kind() == "raw_string_literal");
        let start = node.child(0).map_or(node.start_byte(), |quote| quote.end_byte());
        let end = last.map_or(start, |quote| quote.start_byte()).max(start);
        let inside = content.map_or(start..end, |content| content.byte_range());
        let (mut parts, mut from) = (Vec::new(), inside.start);
        for child in node.named_children(&mut node.walk()) {
            if matches!(self.language.shape(child), Shape::Interpolation)
                && child.start_byte() >= from
            {
                parts.push(Expr::new(from..child.start_byte(), Kind::Text));
                let mut value = self.optional(child.named_child(0), child);
                // `{now:%F}` is `format(now, "%F")`.
                if let Some(format) = self.language.field(child, "format_specifier") {
                    let arguments =
                        [value, Expr::new(format.byte_range(), Kind::Text)].map(Field::unnamed);
                    let callee = Expr::new(format.byte_range(), Kind::Name("str"));
                    let span = arguments[0].value.span.start..format.end_byte();
                    value = Expr::new(span, Kind::Call(Box::new(callee), arguments.into()));
                }
                parts.push(value);
                from = child.end_byte();
            }
        }
        let rest = Expr::new(from..inside.end.max(from), Kind::Text);
        if parts.is_empty() {
            return rest;
        }
        parts.push(rest);
        Expr::new(node.byte_range(), Kind::Join(parts))
    }

    fn call(&mut self, node: Node, callee: &str) -> Kind<'a> {
        let function = self.child(node, callee);
        let arguments = match self.language.field(node, "arguments") {
            Some(list) if matches!(self.language.shape(list), Shape::Block) => self.fields(list),
            // A tagged template, or a generator that is the only argument.
            Some(one) => vec![Field::unnamed(self.expr(one))],
            None => Vec::new(),
        };
        let call = Expr::new(node.byte_range(), Kind::Call(Box::new(function), arguments));
        let made = self.source(node).strip_prefix("make(");
        let method = self.source_of(node, callee).rsplit(')').next().unwrap_or_default();
        let collected = method.split_once("collect::<");
        self.typed(call, made.or(collected.map(|(_, name)| name)).unwrap_or_default()).kind
    }

    fn binary(&mut self, node: Node) -> Kind<'a> {
        // A long sum nests to the left, so it is walked and not recursed into.
        let (mut operands, mut left) = (Vec::new(), Some(node));
        while let Some(sum) = left.filter(|n| {
            matches!(self.language.shape(*n), Shape::Binary)
                && self.source_of(*n, "operator") == "+"
        }) {
            operands.push(self.language.field(sum, "right"));
            left = self.language.field(sum, "left");
        }
        if !operands.is_empty() {
            operands.push(left);
            return Kind::Join(
                operands.into_iter().rev().map(|operand| self.optional(operand, node)).collect(),
            );
        }
        let both = [self.child(node, "left"), self.child(node, "right")];
        match self.source_of(node, "operator") {
            "%" => Kind::Percent(Box::new(both)),
            "or" | "||" | "??" | "|" | "&" | "-" | "*" | "/" | "//" => Kind::Either(both.into()),
            "and" | "&&" => Kind::Block(both.into()),
            _ => Kind::Effect(Box::new(Expr::new(node.byte_range(), Kind::Block(both.into())))),
        }
    }

    fn fields(&mut self, node: Node) -> Vec<Field<'a>> {
        let parts = self.parts(node);
        let field = |child: Node| match self.language.shape(child) {
            Shape::Pair(key, value) => {
                let name = self.source_of(child, key).trim_matches(['"', '\'', '`']);
                let mut value = self.child(child, value);
                if name == "default_factory" && !matches!(value.kind, Kind::Function(_)) {
                    value = Expr::new(value.span.clone(), Kind::Call(Box::new(value), Vec::new()));
                }
                Field { name, value }
            }
            Shape::Shorthand => Field { name: self.source(child), value: self.expr(child) },
            _ => Field::unnamed(self.expr(child)),
        };
        parts.into_iter().map(field).collect()
    }

    /// A class is a record of the values that its body assigns.
    fn member(&self, member: Expr<'a>) -> Field<'a> {
        match member.kind {
            Kind::Assign { target, value, .. } => Field { name: target.last_name(), value: *value },
            _ => Field::unnamed(Expr::new(member.span.clone(), Kind::Effect(Box::new(member)))),
        }
    }
}
