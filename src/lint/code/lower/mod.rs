//! Reduces a syntax tree to a [`Program`], as the language's table directs.

mod builder;
mod nodes;
mod rust_macros;

use std::ops::Range;

use tree_sitter::{Node, Parser};

use super::ir::{
    CodeUnit, DeclaredType, Expr, ExprKind, FunctionDef, MAX_DEPTH, NamedExpr, ParameterDef,
    Program, SELF, SPREAD, with_enough_stack,
};
use super::languages::{ChildSelector, ImportStyle, Language, Syntax};
use crate::lint::text::{leading_identifier, trailing_identifier};
use builder::ProgramBuilder;
use nodes::NodeReader;
use rust_macros::MacroReader;

pub fn parse(text: &str, language: &'static Language) -> Program {
    let mut parser = Parser::new();
    parser.set_language(&language.grammar()).expect("the grammar fits this tree-sitter");
    let tree = parser.parse(without_test_module(text), None).expect("parsing is never cancelled");
    let mut lowering = Lowering {
        nodes: NodeReader { text, language },
        builder: ProgramBuilder::default(),
        depth: 0,
        context: LoweringContext::default(),
    };
    for node in lowering.nodes.parts(tree.root_node()) {
        let statement = lowering.expr(node);
        lowering.builder.add_statement(statement);
    }
    lowering.builder.finish()
}

/// Removes the module of tests at the end of a Rust file. It is often most of the file, and would
/// be slow to parse.
pub fn without_test_module(source: &str) -> &str {
    let start = memchr::memmem::find(source.as_bytes(), b"\n#[cfg(test)]\nmod tests {");
    let is_last = |&start: &usize| !source[start..].contains("\n}\n\npub ");
    &source[..start.filter(is_last).unwrap_or(source.len())]
}

struct Lowering<'t> {
    nodes: NodeReader<'t>,
    builder: ProgramBuilder,
    depth: usize,
    context: LoweringContext<'t>,
}

/// What surrounds the node that is being lowered.
#[derive(Clone, Copy, Default)]
struct LoweringContext<'t> {
    class: &'t str,
    /// Whether the node is directly in a class, where an assignment declares a field.
    is_in_class_body: bool,
    is_in_function: bool,
    /// The name of a Go method's receiver, such as `b` in `func (b *Builder)`.
    receiver: &'t str,
    /// The type that the enclosing declaration gives to its variables.
    shared_type: &'t str,
}

impl<'t> Lowering<'t> {
    /// Whether a plain name must be a local variable. In a language that can leave out `this`, it
    /// may be a field instead.
    fn names_are_local(&self) -> bool {
        self.context.is_in_function && !self.nodes.language.has_implicit_self()
    }

    /// Lowers the children that matter, apart from `except`.
    fn children(&mut self, node: Node, except: &[Option<Node>]) -> Vec<Expr> {
        let parts =
            self.nodes.parts(node).into_iter().filter(|part| !except.contains(&Some(*part)));
        parts.map(|part| self.expr(part)).collect()
    }

    fn child(&mut self, node: Node, selector: ChildSelector) -> Expr {
        self.optional(self.nodes.select(node, selector), node)
    }

    fn optional(&mut self, child: Option<Node>, parent: Node) -> Expr {
        let end = parent.end_byte();
        child.map_or(Expr::unknown(end..end), |child| self.expr(child))
    }

    fn block(&mut self, node: Node, except: &[Option<Node>]) -> Expr {
        let mut steps = self.children(node, except);
        match steps.len() {
            1 => steps.remove(0),
            _ => Expr::new(node.byte_range(), ExprKind::Block(steps)),
        }
    }

    fn expr(&mut self, node: Node) -> Expr {
        if self.depth >= MAX_DEPTH {
            self.builder.program.too_deep_at.get_or_insert(node.start_byte());
            return Expr::unknown(node.byte_range());
        }
        self.depth += 1;
        let expr = with_enough_stack(|| self.by_syntax(node));
        self.depth -= 1;
        expr
    }

    fn by_syntax(&mut self, node: Node) -> Expr {
        let range = node.byte_range();
        let kind = match self.nodes.language.syntax(node) {
            // C# does not count `this` among the named nodes of its grammar.
            Syntax::Block if node.kind() == "this" => ExprKind::Name(SELF.to_owned()),
            Syntax::Block | Syntax::Interpolation | Syntax::Argument | Syntax::Spread => {
                return self.block(node, &[]);
            }
            Syntax::Pair(_, value) => return self.child(node, value),
            Syntax::Wrapper(inner) => return self.child(node, inner),
            Syntax::Skip | Syntax::Attribute => ExprKind::Block(Vec::new()),
            Syntax::Import => self.text_import(node),
            Syntax::Constant => ExprKind::Constant,
            Syntax::Name | Syntax::Shorthand => self.name(self.nodes.source(node)),
            Syntax::String => return self.string(node),
            Syntax::Discard => ExprKind::Discard(Box::new(self.block(node, &[]))),
            Syntax::Member(object, name) => {
                let name = without_generics(self.nodes.source_of(node, name)).to_owned();
                ExprKind::Member(Box::new(self.child(node, object)), name)
            }
            Syntax::Index(object, index) => self.index(node, object, index),
            Syntax::Call(callee) => return self.call(node, callee),
            Syntax::MethodCall => self.method_call(node),
            Syntax::New => return self.construction(node),
            Syntax::Macro => self.macro_call(node),
            Syntax::JsxElement => self.jsx_element(node),
            Syntax::Binary => self.binary(node),
            Syntax::Concat => ExprKind::Concat(self.children(node, &[])),
            Syntax::List => ExprKind::List(self.children(node, &[])),
            Syntax::Set => {
                let items = Expr::new(range.clone(), ExprKind::List(self.children(node, &[])));
                ExprKind::Typed(DeclaredType::Unordered, Box::new(items))
            }
            Syntax::Object => ExprKind::Object(String::new(), self.entries(node)),
            Syntax::Struct(name) => return self.struct_literal(node, name),
            Syntax::Branches(condition) => {
                let condition = self.nodes.select(node, condition);
                let test = Box::new(self.optional(condition, node));
                ExprKind::Branches(test, self.children(node, &[condition]))
            }
            Syntax::Assign(target, value) => self.assignment(node, target, value),
            Syntax::Declarations => {
                self.context.shared_type = self.nodes.source_of(node, "type");
                return self.block(node, &[self.nodes.select(node, "type")]);
            }
            Syntax::Unary => {
                let operand = self.child(node, "0");
                if self.nodes.source(node).starts_with("++")
                    || self.nodes.source(node).ends_with("++")
                {
                    self.builder.program.counters.insert(operand.path());
                }
                return operand;
            }
            Syntax::Return => ExprKind::Return(Box::new(self.block(node, &[]))),
            Syntax::Loop(item, over) => self.repetition(node, item, over),
            Syntax::Function | Syntax::Getter => return self.function(node),
            Syntax::Decorated => self.decorated(node),
            Syntax::Class(name) => self.class(node, name),
        };
        Expr::new(range, kind)
    }

    fn name(&self, name: &str) -> ExprKind {
        ExprKind::Name(match without_generics(name) {
            "this" | "cls" => SELF.to_owned(),
            "Self" => self.context.class.to_owned(),
            name if name == self.context.receiver => SELF.to_owned(),
            name => name.to_owned(),
        })
    }

    fn string(&mut self, node: Node) -> Expr {
        let inside = self.nodes.string_content(node);
        let (mut parts, mut from) = (Vec::new(), inside.start);
        for child in node.named_children(&mut node.walk()) {
            if !matches!(self.nodes.language.syntax(child), Syntax::Interpolation)
                || child.start_byte() < from
            {
                continue;
            }
            self.add_text(&mut parts, from..child.start_byte(), node);
            let mut value = self.child(child, "0");
            // `{now:%F}` means `str(now, "%F")`.
            if let Some(format) =
                self.nodes.select(child, "format_specifier|#interpolation_format_clause")
            {
                let range = value.range.start..format.end_byte();
                let format = Expr::new(format.start_byte() + 1..format.end_byte(), ExprKind::Text);
                value = Expr::implicit_call(range, "str", vec![value, format]);
            }
            parts.push(value);
            from = child.end_byte();
        }
        self.add_text(&mut parts, from..inside.end.max(from), node);
        match parts.len() {
            1 => parts.remove(0),
            _ => Expr::new(node.byte_range(), ExprKind::Concat(parts)),
        }
    }

    /// Adds a stretch of a string literal. Kotlin's grammar leaves `$name` in it as plain text.
    fn add_text(&self, parts: &mut Vec<Expr>, range: Range<usize>, literal: Node) {
        let mut from = range.start;
        let is_kotlin = literal.named_child(0).is_some_and(|part| part.kind() == "string_content")
            && self.nodes.language.imports == ImportStyle::Jvm;
        let text =
            if is_kotlin { self.nodes.text.get(range.clone()).unwrap_or_default() } else { "" };
        for (at, _) in text.match_indices('$') {
            let name = leading_identifier(&text[at + 1..]);
            if name.starts_with(|c: char| !c.is_numeric()) && !text[..at].ends_with('\\') {
                let start = range.start + at + 1;
                parts.push(Expr::new(from..start - 1, ExprKind::Text));
                from = start + name.len();
                parts.push(Expr::new(start..from, self.name(name)));
            }
        }
        parts.push(Expr::new(from..range.end, ExprKind::Text));
    }

    /// `import rules from "./rules.md"` means `rules = read("./rules.md")`.
    fn text_import(&mut self, node: Node) -> ExprKind {
        let clause = self.nodes.select(node, "#import_clause");
        let name = clause.and_then(|clause| self.nodes.select(clause, "#identifier"));
        let path = self.nodes.source_of(node, "source");
        let (Some(name), true) =
            (name, [".md", ".txt", ".hbs", ".j2"].iter().any(|e| path.contains(e)))
        else {
            return ExprKind::Constant;
        };
        let (target, path) = (self.expr(name), self.child(node, "source"));
        self.builder.note_write(&target, self.names_are_local());
        ExprKind::Assign(Box::new([
            target,
            Expr::implicit_call(path.range.clone(), "read", vec![path]),
        ]))
    }

    /// The value of a Go variable that follows a `//go:embed` comment.
    fn embedded_file(&self, declaration: Node) -> Option<Expr> {
        let start =
            self.nodes.text.floor_char_boundary(declaration.start_byte().saturating_sub(200));
        let (above, _) = self.nodes.text[start..declaration.start_byte()].rsplit_once('\n')?;
        let path = above.rsplit('\n').next()?.trim_start().strip_prefix("//go:embed ")?;
        let range = start + above.len() - path.len()..start + above.len();
        Some(Expr::implicit_call(range.clone(), "read", vec![Expr::new(range, ExprKind::Text)]))
    }

    fn index(&mut self, node: Node, object: ChildSelector, index: ChildSelector) -> ExprKind {
        let object = Box::new(self.child(node, object));
        let key = self.nodes.source_of(node, index).trim_matches(['[', ']']);
        if key.starts_with(['"', '\'']) {
            ExprKind::Member(object, key.trim_matches(['"', '\'']).to_owned())
        } else {
            ExprKind::Index(object)
        }
    }

    fn call(&mut self, node: Node, callee: ChildSelector) -> Expr {
        let mut function = self.child(node, callee);
        let mut arguments = self.arguments(node);
        if let Some(lambda) = self.nodes.select(node, "#annotated_lambda") {
            // Kotlin's `f(a) { ... }` passes the block as a last argument.
            if let ExprKind::Call(inner, earlier) = function.kind {
                (function, arguments) = (*inner, earlier);
            }
            arguments.push(NamedExpr::unnamed(self.expr(lambda)));
        }
        self.builder.note_method_call(&function, self.names_are_local());
        let call = Expr::new(node.byte_range(), ExprKind::Call(Box::new(function), arguments));
        // Go's `make(map[K]V)` and Rust's `collect::<HashSet<_>>()` name the type of their result.
        let made = self.nodes.source(node).strip_prefix("make(");
        let method = self.nodes.source_of(node, callee).rsplit(')').next().unwrap_or_default();
        let collected = method.split_once("collect::<").map(|(_, name)| name);
        self.typed(call, made.or(collected).unwrap_or_default())
    }

    fn method_call(&mut self, node: Node) -> ExprKind {
        let name = self.nodes.source_of(node, "name").to_owned();
        let end = self.nodes.select(node, "name").map_or(node.end_byte(), |name| name.end_byte());
        let kind = match self.nodes.select(node, "object") {
            Some(object) => ExprKind::Member(Box::new(self.expr(object)), name),
            None => ExprKind::Name(name),
        };
        let callee = Expr::new(node.start_byte()..end, kind);
        self.builder.note_method_call(&callee, self.names_are_local());
        ExprKind::Call(Box::new(callee), self.arguments(node))
    }

    fn arguments(&mut self, call: Node) -> Vec<NamedExpr> {
        match self.nodes.select(call, "arguments|#value_arguments|#argument_list") {
            Some(list) if matches!(self.nodes.language.syntax(list), Syntax::Block) => {
                self.entries(list)
            }
            // A tagged template, or a generator that is the only argument.
            Some(only) => vec![NamedExpr::unnamed(self.expr(only))],
            None => Vec::new(),
        }
    }

    /// `new T(a) { B = c }` becomes the call `T(a, B = c)`.
    fn construction(&mut self, node: Node) -> Expr {
        let written = self.nodes.source_of(node, "type|#user_type");
        let type_name = if written.is_empty() { self.context.shared_type } else { written };
        let class = trailing_identifier(without_generics(type_name)).to_owned();
        let callee = Expr::new(node.start_byte()..node.start_byte(), ExprKind::Name(class));
        let mut arguments = self.arguments(node);
        if let Some(initializer) = self.nodes.select(node, "#initializer_expression") {
            arguments.extend(self.entries(initializer));
        }
        // The methods of Java's anonymous classes can see the variables around them.
        if let Some(body) = self.nodes.select(node, "#class_body") {
            arguments.push(NamedExpr::unnamed(self.expr(body)));
        }
        self.typed(
            Expr::new(node.byte_range(), ExprKind::Call(Box::new(callee), arguments)),
            type_name,
        )
    }

    fn struct_literal(&mut self, node: Node, name: ChildSelector) -> Expr {
        let entries =
            self.nodes.select(node, "body").map(|body| self.entries(body)).unwrap_or_default();
        let name = match self.nodes.source_of(node, name) {
            "Self" => self.context.class,
            name => name,
        };
        for entry in entries.iter().filter(|entry| !entry.name.is_empty()) {
            self.builder.written.push((entry.name.clone(), entry.value.range.start));
        }
        self.typed(Expr::new(node.byte_range(), ExprKind::Object(name.to_owned(), entries)), name)
    }

    /// The arguments of a call, or the entries of an object.
    fn entries(&mut self, list: Node) -> Vec<NamedExpr> {
        let mut entries = Vec::new();
        let mut pending_name = "";
        for part in self.nodes.parts(list) {
            // C# writes an anonymous object as a flat list: `role`, `=`, `"system"`.
            if list.kind().starts_with("anonymous")
                && part.next_sibling().is_some_and(|next| next.kind() == "=")
            {
                pending_name = self.nodes.source(part);
                continue;
            }
            let (name, mut value) = self.entry(part, list);
            let name = if name.is_empty() { std::mem::take(&mut pending_name) } else { name };
            let name = name.trim_matches(['"', '\'', '`', '[', ']']);
            if name == "default_factory" && !matches!(value.kind, ExprKind::Function(_)) {
                value = Expr::new(value.range.clone(), ExprKind::Call(Box::new(value), Vec::new()));
            }
            self.builder.name_range(name, &value);
            entries.push(NamedExpr { name: name.to_owned(), value });
        }
        entries
    }

    fn entry(&mut self, node: Node, list: Node) -> (&'t str, Expr) {
        match self.nodes.language.syntax(node) {
            Syntax::Pair(key, value) => (self.nodes.source_of(node, key), self.child(node, value)),
            Syntax::Assign(key, value) if list.kind() == "initializer_expression" => {
                (self.nodes.source_of(node, key), self.child(node, value))
            }
            Syntax::Argument => match self.nodes.parts(node)[..] {
                [name, value] => (self.nodes.source(name), self.expr(value)),
                [value] => self.entry(value, node),
                _ => ("", self.expr(node)),
            },
            Syntax::Shorthand => (self.nodes.source(node), self.expr(node)),
            Syntax::Spread => (SPREAD, self.expr(node)),
            _ => ("", self.expr(node)),
        }
    }

    /// `<Tag a={b}>children</Tag>` becomes the call `Tag({a: b, children})`.
    fn jsx_element(&mut self, node: Node) -> ExprKind {
        let tag = self.nodes.select(node, "open_tag").unwrap_or(node);
        let mut children = Vec::new();
        if tag != node {
            let closing = self.nodes.select(node, "close_tag");
            for part in
                self.nodes.parts(node).into_iter().filter(|&p| p != tag && Some(p) != closing)
            {
                children.push(match part.kind() {
                    "jsx_text" => Expr::new(part.byte_range(), ExprKind::Text),
                    _ => self.expr(part),
                });
            }
        }
        let children = Expr::new(node.byte_range(), ExprKind::Concat(children));
        let name = self.nodes.source_of(tag, "name");
        if name.is_empty() {
            return children.kind;
        } else if !name.starts_with(char::is_uppercase) {
            return ExprKind::Discard(Box::new(children));
        }
        let mut props = self.entries(tag);
        props.retain(|prop| !prop.name.is_empty());
        props.push(NamedExpr { name: "children".to_owned(), value: children });
        let props = Expr::new(node.byte_range(), ExprKind::Object(String::new(), props));
        Expr::implicit_call(node.byte_range(), name, vec![props]).kind
    }

    fn binary(&mut self, node: Node) -> ExprKind {
        // A long sum nests to the left, so it is walked in a loop rather than by recursion.
        let (mut operands, mut left) = (Vec::new(), Some(node));
        while let Some(sum) = left
            && matches!(self.nodes.language.syntax(sum), Syntax::Binary)
            && self.nodes.source_of(sum, "operator") == "+"
        {
            operands.push(self.nodes.select(sum, "right"));
            left = self.nodes.select(sum, "left");
        }
        if !operands.is_empty() {
            operands.push(left);
            let operands = operands.into_iter().rev().map(|operand| self.optional(operand, node));
            return ExprKind::Concat(operands.collect());
        }
        let both = [self.child(node, "left"), self.child(node, "right")];
        let no_condition = || Box::new(Expr::unknown(node.start_byte()..node.start_byte()));
        match self.nodes.source_of(node, "operator") {
            "%" => ExprKind::Percent(Box::new(both)),
            "or" | "||" | "??" | "?:" => ExprKind::Fallback(Box::new(both)),
            // For Python's `folder / "system.md"`, keep the last part, which is enough to find the
            // file.
            "/" if matches!(both[1].kind, ExprKind::Text) => ExprKind::Block(both.into()),
            "/" | "//" if self.nodes.source_of(node, "right") != "1000" => {
                ExprKind::Quotient(Box::new(both))
            }
            "|" | "&" | "-" | "*" | "/" | "//" => ExprKind::Branches(no_condition(), both.into()),
            "and" | "&&" => {
                let [condition, value] = both;
                ExprKind::Branches(Box::new(condition), vec![value])
            }
            _ => ExprKind::Discard(Box::new(Expr::new(
                node.byte_range(),
                ExprKind::Block(both.into()),
            ))),
        }
    }

    fn assignment(&mut self, node: Node, target: ChildSelector, value: ChildSelector) -> ExprKind {
        let (target_node, value_node) =
            (self.nodes.select(node, target), self.nodes.select(node, value));
        let target = self.optional(target_node, node);
        let operator = self.nodes.source_of(node, "operator");
        if operator == "+=" && self.nodes.source_of(node, value) == "1" {
            self.builder.program.counters.insert(target.path());
            return ExprKind::Constant;
        }
        const TYPE: ChildSelector = "type|#user_type|#nullable_type";
        let written_type =
            self.nodes.select(node, TYPE).or_else(|| self.nodes.select(target_node?, TYPE));
        let is_declarator =
            node.kind() == "variable_declarator" && self.nodes.language.has_implicit_self();
        let shared_type = if is_declarator { self.context.shared_type } else { "" };
        let type_name = written_type.map_or(shared_type, |written| self.nodes.source(written));

        let outer = self.context;
        self.context.shared_type = type_name;
        // The methods of `const prompts = { ... }` belong to `prompts`, as if it were a class.
        if outer.class.is_empty() && value_node.is_some_and(|value| value.kind() == "object") {
            self.context.class = self.nodes.text.get(target.range.clone()).unwrap_or_default();
        }
        self.context.is_in_class_body = false;
        let value = match value_node {
            Some(value) => self.expr(value),
            None => self.embedded_file(node).unwrap_or_else(|| self.optional(None, node)),
        };
        self.context = outer;

        if let ExprKind::Function(index) = value.kind
            && (matches!(target.kind, ExprKind::Name(_)) || target.path().contains("exports."))
        {
            self.builder.program.functions[index].name = target.last_name().to_owned();
            return value.kind;
        }
        self.builder.name_range(target.last_name(), &value);
        self.builder.note_write(&target, self.names_are_local());
        let value = self.typed(value, type_name);
        if outer.is_in_class_body {
            self.field_declaration(node, target.last_name(), type_name, value)
        } else if ["+=", "|="].contains(&operator) {
            ExprKind::Append(Box::new([target, value]))
        } else if ["??=", "||="].contains(&operator) {
            let old = self.optional(target_node, node);
            let value = Expr::new(value.range.clone(), ExprKind::Assign(Box::new([target, value])));
            // This is `if (!target) target = value`.
            ExprKind::Branches(Box::new(old), vec![value])
        } else {
            ExprKind::Assign(Box::new([target, value]))
        }
    }

    fn field_declaration(
        &mut self,
        node: Node,
        name: &str,
        type_name: &str,
        value: Expr,
    ) -> ExprKind {
        let (class, name) = (self.context.class.to_owned(), name.to_owned());
        let declared = self.nodes.language.declared_type(type_name);
        self.builder
            .program
            .classes
            .entry(class.clone())
            .or_default()
            .push((name.clone(), declared));
        let start = self.nodes.text.floor_char_boundary(node.start_byte().saturating_sub(80));
        let before = self.nodes.text[start..value.range.start.max(start)]
            .rsplit('\n')
            .next()
            .unwrap_or_default();
        let is_static = match self.nodes.language.imports {
            ImportStyle::Python => !self.nodes.source(node).contains("default_factory"),
            _ => before.contains("static ") || before.contains("const "),
        };
        ExprKind::InitialField { class, name, is_static, value: Box::new(value) }
    }

    fn typed(&self, value: Expr, type_name: &str) -> Expr {
        match self.nodes.language.declared_type(type_name) {
            DeclaredType::Unknown => value,
            declared => Expr::new(value.range.clone(), ExprKind::Typed(declared, Box::new(value))),
        }
    }

    fn repetition(&mut self, node: Node, item: ChildSelector, over: ChildSelector) -> ExprKind {
        let has_collection = |part: &Node| {
            part.kind().ends_with("_clause") && self.nodes.select(*part, over).is_some()
        };
        let clause = self.nodes.parts(node).into_iter().find(has_collection);
        let head = clause.unwrap_or(node);
        let (pattern, collection) = (self.nodes.select(head, item), self.nodes.select(head, over));
        let items = pattern.map(|pattern| self.nodes.bound_names(pattern)).unwrap_or_default();
        if collection.is_some_and(|c| {
            ["range(", "0..", "1.."].iter().any(|s| self.nodes.source(c).starts_with(s))
        }) {
            self.builder.program.counters.extend(items.iter().cloned());
        }
        let over = Box::new(self.optional(collection, node));
        // A comprehension starts with its body, which must run last to give the value.
        let body = self.nodes.select(node, "body");
        let mut steps = self.children(node, &[pattern, collection, clause, body]);
        steps.extend(body.map(|body| self.expr(body)));
        let body = Box::new(Expr::new(node.byte_range(), ExprKind::Block(steps)));
        let repetition = ExprKind::Loop { items, over, body };
        if node.kind() != "set_comprehension" {
            return repetition;
        }
        ExprKind::Typed(DeclaredType::Unordered, Box::new(Expr::new(node.byte_range(), repetition)))
    }

    fn function(&mut self, node: Node) -> Expr {
        let name = self.nodes.source_of(node, "name");
        if name.starts_with("test_") {
            return Expr::unknown(node.byte_range());
        }
        let outer = self.context;
        self.context = LoweringContext { is_in_class_body: false, is_in_function: true, ..outer };
        if let Some((receiver, class)) =
            self.nodes.source_of(node, "receiver").trim_matches(['(', ')']).split_once(' ')
        {
            self.context.receiver = receiver;
            self.context.class = leading_identifier(class.trim_start_matches('*'));
        }
        let first_write = self.builder.written.len();
        // Java's annotations can hold a prompt: `@SystemMessage("...")`.
        let annotations =
            self.nodes.select(node, "#modifiers").map(|modifiers| self.block(modifiers, &[]));
        let list = self
            .nodes
            .select(node, "parameters|parameter|#function_value_parameters|#lambda_parameters");
        let parameters = list.map(|list| self.parameters(list)).unwrap_or_default();
        let (body, returns_last) = self.function_body(node, list);
        let return_type = self.nodes.select(node, "return_type|result|returns|type|#user_type");
        let index = self.builder.program.functions.len();
        self.builder.program.functions.push(FunctionDef {
            name: name.to_owned(),
            class: self.context.class.to_owned(),
            decorators: Vec::new(),
            is_getter: matches!(self.nodes.language.syntax(node), Syntax::Getter)
                || self.nodes.source(node).starts_with("get "),
            parameters,
            return_type: return_type.map(|written| written.byte_range()).unwrap_or_default(),
            body: annotations.into_iter().chain(body).collect(),
            returns_last,
            is_nested: outer.is_in_function,
            range: node.byte_range(),
        });
        self.context = outer;
        if !outer.is_in_function {
            self.builder.assign_writes(first_write, CodeUnit::Function(index));
        }
        Expr::new(node.byte_range(), ExprKind::Function(index))
    }

    /// The steps of a function, and whether the last one is its result.
    fn function_body(&mut self, node: Node, parameters: Option<Node>) -> (Vec<Expr>, bool) {
        let Some(mut body) = self.nodes.select(node, "body|#function_body|#block") else {
            let is_all_body = ["lambda_literal", "arrow_expression_clause"].contains(&node.kind());
            return (
                if is_all_body { self.children(node, &[parameters]) } else { Vec::new() },
                true,
            );
        };
        if ["function_body", "arrow_expression_clause"].contains(&body.kind()) {
            body = self.nodes.select(body, "0").unwrap_or(body);
        }
        let is_block = body.kind().ends_with("block") || body.kind() == "constructor_body";
        (vec![self.expr(body)], !is_block || self.nodes.language.imports == ImportStyle::Rust)
    }

    fn parameters(&mut self, list: Node) -> Vec<ParameterDef> {
        let is_single = matches!(self.nodes.language.syntax(list), Syntax::Name);
        let mut parameters: Vec<ParameterDef> = Vec::new();
        for node in if is_single { vec![list] } else { self.nodes.parts(list) } {
            // Kotlin puts a default value beside its parameter, rather than inside it.
            if list.kind() == "function_value_parameters" && node.kind() != "parameter" {
                continue;
            }
            let mut names = self.nodes.bound_names(node);
            if self.nodes.language.has_implicit_self() {
                names.truncate(1);
            }
            let is_destructured = self.nodes.source(node).starts_with('{');
            let declared =
                self.nodes.language.declared_type(self.nodes.source_of(node, "type|#user_type"));
            // TypeScript's `constructor(private texts: Texts)` also declares a field.
            let has = |word: &&str| self.nodes.source(node).contains(word);
            if node.kind() == "required_parameter"
                && ["private ", "public ", "protected ", "readonly "].iter().any(has)
            {
                let fields = self.builder.program.classes.entry(self.context.class.to_owned());
                fields
                    .or_default()
                    .extend(names.last().map(|name| (name.clone(), declared.clone())));
            }
            let mut default =
                self.nodes.select(node, "value|right").map(|default| self.expr(default));
            // In Go, several parameters can share one type.
            for names in names.chunks(if is_destructured { usize::MAX } else { 1 }) {
                if names != ["self"] && names != ["cls"] {
                    parameters.push(ParameterDef {
                        names: names.to_vec(),
                        is_destructured,
                        is_rest: self.nodes.source(node).starts_with(SPREAD),
                        declared: declared.clone(),
                        default: default.take(),
                    });
                }
            }
        }
        parameters
    }

    fn decorated(&mut self, node: Node) -> ExprKind {
        let steps = self.children(node, &[]);
        if let [decorators @ .., Expr { kind: ExprKind::Function(index), .. }] = &steps[..] {
            let function = &mut self.builder.program.functions[*index];
            for decorator in decorators {
                let path =
                    self.nodes.text[decorator.range.clone()].split('(').next().unwrap_or_default();
                function.decorators.push(trailing_identifier(path).to_owned());
                function.is_getter |= path.ends_with("property");
            }
        }
        ExprKind::Block(steps)
    }

    fn class(&mut self, node: Node, name: ChildSelector) -> ExprKind {
        let outer = self.context;
        self.context.class =
            trailing_identifier(without_generics(self.nodes.source_of(node, name)));
        self.context.is_in_class_body = true;
        // An `impl` block only adds methods to a type that may be declared in another file.
        if node.kind() != "impl_item" {
            self.builder.program.classes.entry(self.context.class.to_owned()).or_default();
        }
        let members = self.children(
            node,
            &[self.nodes.select(node, name), self.nodes.select(node, "superclasses")],
        );
        self.context = outer;
        ExprKind::Block(members)
    }

    /// Rust's `name!(a, b = c)` becomes the call `name(a, b = c)`.
    fn macro_call(&mut self, node: Node) -> ExprKind {
        let callee = self.child(node, "macro");
        let tokens = self.nodes.select(node, "#token_tree");
        let (nodes, class, depth) = (self.nodes, self.context.class, self.depth);
        let mut reader = MacroReader { nodes, builder: &mut self.builder, class, depth };
        let arguments = tokens.map(|tokens| reader.arguments(callee.last_name(), tokens));
        ExprKind::Call(Box::new(callee), arguments.unwrap_or_default())
    }
}

fn without_generics(name: &str) -> &str {
    name.split('<').next().unwrap_or(name)
}
