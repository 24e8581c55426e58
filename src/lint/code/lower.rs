//! Reduces a syntax tree to a [`Program`], as its language's table directs.

use tree_sitter::{Node, Parser};

use super::languages::{Language, Shape};
use super::tree::{Expr, Field, Function, Kind, Loop, Parameter, Program};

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

pub struct Lowering<'a> {
    pub text: &'a str,
    pub language: &'static Language,
    pub program: Program<'a>,
    pub depth: usize,
    owner: &'a str,
    /// What has been counted up since the innermost loop began.
    counted: Vec<&'a str>,
}

impl<'a> Lowering<'a> {
    pub fn source(&self, node: Node) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    fn source_of(&self, node: Node, field: &str) -> &'a str {
        node.child_by_field_name(field).map_or("", |child| self.source(child))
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
        self.optional(node.child_by_field_name(field), node)
    }

    fn optional(&mut self, child: Option<Node>, parent: Node) -> Expr<'a> {
        child.map_or(Expr::nothing(parent.byte_range()), |child| self.expr(child))
    }

    pub fn expr(&mut self, node: Node) -> Expr<'a> {
        if self.depth >= MAX_DEPTH {
            self.program.is_cut = true;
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
                    self.optional(node.child_by_field_name(object).or(node.named_child(0)), node),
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
                let fields = node.child_by_field_name("body").map(|body| self.fields(body));
                let name = self.source_of(node, name);
                let record = Kind::Record(
                    if name == "Self" { self.owner } else { name },
                    fields.unwrap_or_default(),
                );
                return self.typed(Expr::new(span, record), name);
            }
            Shape::Branch(condition) => self.branches(node, node.child_by_field_name(condition)),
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
                let members = node.child_by_field_name("body").map(|body| self.children(body));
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
    pub fn string(&mut self, node: Node) -> Expr<'a> {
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
                if let Some(format) = child.child_by_field_name("format_specifier") {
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
        let arguments = match node.child_by_field_name("arguments") {
            Some(list) if matches!(self.language.shape(list), Shape::Block) => self.fields(list),
            // A tagged template, or a generator that is the only argument.
            Some(one) => vec![Field::unnamed(self.expr(one))],
            None => Vec::new(),
        };
        let call = Expr::new(node.byte_range(), Kind::Call(Box::new(function), arguments));
        let made = self.source(node).strip_prefix("make(");
        let collected = self
            .source_of(node, callee)
            .rsplit_once("collect::<")
            .filter(|(_, rest)| !rest.contains('('));
        self.typed(call, made.or(collected.map(|(_, name)| name)).unwrap_or_default()).kind
    }

    fn binary(&mut self, node: Node) -> Kind<'a> {
        // A long sum nests to the left, so it is walked and not recursed into.
        let (mut operands, mut left) = (Vec::new(), Some(node));
        while let Some(sum) = left.filter(|n| {
            matches!(self.language.shape(*n), Shape::Binary)
                && self.source_of(*n, "operator") == "+"
        }) {
            operands.push(sum.child_by_field_name("right"));
            left = sum.child_by_field_name("left");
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
                Field { name, value: self.child(child, value) }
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

    fn branches(&mut self, node: Node, condition: Option<Node>) -> Kind<'a> {
        let test = self.optional(condition, node);
        let others = self.parts(node).into_iter().filter(|child| Some(*child) != condition);
        let branches = others.map(|child| self.expr(child)).collect();
        Kind::Block(vec![test, Expr::new(node.byte_range(), Kind::Either(branches))])
    }

    fn assignment(&mut self, node: Node, target: &str, value: &str) -> Kind<'a> {
        let (target, operator) = (self.child(node, target), self.source_of(node, "operator"));
        if operator == "+=" && self.source_of(node, value) == "1" {
            return self.count(target.last_name());
        }
        let value = self.child(node, value);
        if let Kind::Function(index) = value.kind {
            self.program.functions[index].name = target.last_name();
        }
        let value = self.typed(value, self.source_of(node, "type"));
        Kind::Assign {
            target: Box::new(target),
            value: Box::new(value),
            append: operator.len() > 1 && operator != ":=",
        }
    }

    fn count(&mut self, name: &'a str) -> Kind<'a> {
        self.program.counters.insert(name);
        self.counted.push(name);
        Kind::Constant
    }

    fn is_unordered(&self, mut name: &str) -> bool {
        let wrappers =
            ["&", "mut ", "Arc<", "Mutex<", "RwLock<", "Optional[", "std::", "collections::"];
        while let Some(inner) = wrappers.iter().find_map(|wrapper| name.strip_prefix(wrapper)) {
            name = inner;
        }
        self.language.unordered_types.iter().any(|start| name.starts_with(start))
    }

    /// `value` as a value of the named type, which may take its order away or give it one.
    fn typed(&self, value: Expr<'a>, name: &str) -> Expr<'a> {
        let span = value.span.clone();
        if self.is_unordered(name) {
            Expr::new(span, Kind::Unordered(Box::new(value)))
        } else if name.contains("BTree") {
            let sorted = Expr::new(span.clone(), Kind::Name("sorted"));
            Expr::new(span, Kind::Call(Box::new(sorted), vec![Field::unnamed(value)]))
        } else {
            value
        }
    }

    fn repetition(&mut self, node: Node, item: &str, over: &str) -> Kind<'a> {
        let parts = self.parts(node);
        let is_clause = |part: &Node| {
            part.kind().ends_with("_clause") && part.child_by_field_name(over).is_some()
        };
        let clause = parts.iter().copied().find(is_clause).unwrap_or(node);
        let (pattern, collection) =
            (clause.child_by_field_name(item), clause.child_by_field_name(over));
        let items = pattern.map(|pattern| self.names(pattern)).unwrap_or_default();
        let outer = std::mem::take(&mut self.counted);
        let over = self.optional(collection, node);
        let last = node.child_by_field_name("body");
        let steps = parts
            .into_iter()
            .filter(|&part| ![pattern, collection, last, Some(clause)].contains(&Some(part)));
        let steps = steps.chain(last).map(|step| self.expr(step)).collect();
        let mut counters = std::mem::replace(&mut self.counted, outer);
        let range = collection.map_or("", |collection| self.source(collection));
        if ["range(", "0..", "1..", "itertools.count("].iter().any(|start| range.starts_with(start))
        {
            counters.extend(&items);
        }
        let body = Expr::new(node.byte_range(), Kind::Block(steps));
        let repetition = Kind::Loop(Box::new(Loop { items, counters, over, body }));
        match node.kind().starts_with("set") {
            true => Kind::Unordered(Box::new(Expr::new(node.byte_range(), repetition))),
            false => repetition,
        }
    }

    /// The names that a pattern binds.
    fn names(&self, pattern: Node) -> Vec<&'a str> {
        let (mut names, mut pending) = (Vec::new(), vec![pattern]);
        while let Some(node) = pending.pop() {
            if matches!(self.language.shape(node), Shape::Name | Shape::Shorthand) {
                names.push(self.source(node));
            }
            let others = ["type", "value", "right"].map(|field| node.child_by_field_name(field));
            pending.extend(
                self.parts(node).into_iter().rev().filter(|part| !others.contains(&Some(*part))),
            );
        }
        names
    }

    fn function(&mut self, node: Node) -> Kind<'a> {
        let name = self.source_of(node, "name");
        if name.starts_with("test_") {
            return Kind::Constant;
        }
        let listed = node.child_by_field_name("parameters").map(|list| self.parts(list));
        let mut parameters = Vec::new();
        for parameter in listed.into_iter().flatten().chain(node.child_by_field_name("parameter")) {
            let names = self.names(parameter);
            let is_pattern = self.source(parameter).starts_with('{');
            let is_unordered = self.is_unordered(self.source_of(parameter, "type"));
            // Go lets several parameters share one type.
            let groups = names.chunks(if is_pattern { usize::MAX } else { 1 });
            let own = groups.filter(|names| !matches!(names, ["self" | "cls"]));
            let default =
                ["value", "right"].iter().find_map(|field| parameter.child_by_field_name(field));
            let mut default = default.map(|default| self.expr(default));
            parameters.extend(own.map(|names| Parameter {
                names: names.to_vec(),
                is_pattern,
                is_unordered,
                default: default.take(),
            }));
        }
        let receiver = self.source_of(node, "receiver").trim_matches(['(', ')']).split_once(' ');
        let (receiver, owner) = receiver
            .map_or(("", self.owner), |(name, owner)| (name, owner.trim_start_matches('*')));
        let mut body = self.child(node, "body");
        let is_block =
            node.child_by_field_name("body").is_some_and(|body| body.kind().ends_with("block"));
        if is_block && !self.language.returns_tail {
            body = Expr::new(body.span.clone(), Kind::Effect(Box::new(body)));
        }
        self.program.functions.push(Function {
            name,
            decorator: "",
            owner,
            receiver,
            parameters,
            body,
            span: node.byte_range(),
        });
        Kind::Function(self.program.functions.len() - 1)
    }
}
