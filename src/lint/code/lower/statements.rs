//! Reduces assignments, loops and functions.

use tree_sitter::Node;

use super::Lowering;
use crate::lint::code::languages::Shape;
use crate::lint::code::tree::{Expr, Field, Function, Kind, Loop, Parameter};

impl<'a> Lowering<'a> {
    pub fn branches(&mut self, node: Node, condition: Option<Node>) -> Kind<'a> {
        let test = self.optional(condition, node);
        let others = self.parts(node).into_iter().filter(|child| Some(*child) != condition);
        let branches = others.map(|child| self.expr(child)).collect();
        Kind::Block(vec![test, Expr::new(node.byte_range(), Kind::Either(branches))])
    }

    pub fn assignment(&mut self, node: Node, target: &str, value: &str) -> Kind<'a> {
        let (target, operator) = (self.child(node, target), self.source_of(node, "operator"));
        if operator == "+=" && self.source_of(node, value) == "1" {
            return self.count(target.last_name());
        }
        // The methods of an object belong to its name, as those of a class do.
        let is_object = self
            .language
            .field(node, value)
            .is_some_and(|value| matches!(self.language.shape(value), Shape::Record));
        let outer = self.owner;
        self.owner = if is_object && outer.is_empty() { target.last_name() } else { outer };
        let value = self.child(node, value);
        self.owner = outer;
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

    pub fn count(&mut self, name: &'a str) -> Kind<'a> {
        self.program.counters.insert(name);
        self.counted.push(name);
        Kind::Constant
    }

    pub fn is_unordered(&self, mut name: &str) -> bool {
        let wrappers =
            ["&", "mut ", "Arc<", "Mutex<", "RwLock<", "Optional[", "std::", "collections::"];
        while let Some(inner) = wrappers.iter().find_map(|wrapper| name.strip_prefix(wrapper)) {
            name = inner;
        }
        self.language.unordered_types.iter().any(|start| name.starts_with(start))
    }

    /// `value` as a value of the named type, which may take its order away or give it one.
    pub fn typed(&self, value: Expr<'a>, name: &str) -> Expr<'a> {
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

    pub fn repetition(&mut self, node: Node, item: &str, over: &str) -> Kind<'a> {
        let parts = self.parts(node);
        let is_clause = |part: &Node| {
            part.kind().ends_with("_clause") && self.language.field(*part, over).is_some()
        };
        let clause = parts.iter().copied().find(is_clause).unwrap_or(node);
        let (pattern, collection) =
            (self.language.field(clause, item), self.language.field(clause, over));
        let items = pattern.map(|pattern| self.names(pattern)).unwrap_or_default();
        let outer = std::mem::take(&mut self.counted);
        let over = self.optional(collection, node);
        let last = self.language.field(node, "body");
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
            let others = ["type", "value", "right"].map(|field| self.language.field(node, field));
            pending.extend(
                self.parts(node).into_iter().rev().filter(|part| !others.contains(&Some(*part))),
            );
        }
        names
    }

    pub fn function(&mut self, node: Node) -> Kind<'a> {
        let name = self.source_of(node, "name");
        if name.starts_with("test_") {
            return Kind::Constant;
        }
        let listed = self.language.field(node, "parameters").map(|list| self.parts(list));
        let mut parameters = Vec::new();
        for parameter in listed.into_iter().flatten().chain(self.language.field(node, "parameter"))
        {
            let names = self.names(parameter);
            let is_pattern = self.source(parameter).starts_with('{');
            let is_unordered = self.is_unordered(self.source_of(parameter, "type"));
            // Go lets several parameters share one type.
            let groups = names.chunks(if is_pattern { usize::MAX } else { 1 });
            let own = groups.filter(|names| !matches!(names, ["self" | "cls"]));
            let default =
                ["value", "right"].iter().find_map(|field| self.language.field(parameter, field));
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
            self.language.field(node, "body").is_some_and(|body| body.kind().ends_with("block"));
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
