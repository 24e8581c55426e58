//! Reads the arguments of Rust's macros, which the grammar leaves as bare tokens.

use tree_sitter::Node;

use super::{Lowering, MAX_DEPTH};
use crate::lint::code::languages::Shape;
use crate::lint::code::tree::{Expr, Field, Kind};

impl<'a> Lowering<'a> {
    /// `name!(a, b = c)` becomes the call `name(a, b = c)`.
    pub fn macro_call(&mut self, node: Node) -> Expr<'a> {
        let (Some(name), Some(tokens)) =
            (node.named_child(0), node.child(node.child_count().saturating_sub(1)))
        else {
            return Expr::nothing(node.byte_range());
        };
        let callee = Box::new(self.expr(name));
        Expr::new(node.byte_range(), Kind::Call(callee, self.token_fields(tokens)))
    }

    fn token_fields(&mut self, tree: Node) -> Vec<Field<'a>> {
        let tokens: Vec<_> =
            tree.children(&mut tree.walk()).filter(|token| !token.is_extra()).collect();
        let inside = tokens.get(1..tokens.len().saturating_sub(1)).unwrap_or_default();
        let text = self.text;
        let is = |token: &Node, marks: &[&str]| {
            text.get(token.byte_range()).is_some_and(|t| marks.contains(&t))
        };
        let field = |tokens: &[Node]| match tokens {
            [key, mark, value @ ..] if is(mark, &["=", ":", "=>"]) => {
                Some(Field { name: self.source(*key).trim_matches('"'), value: self.chain(value)? })
            }
            _ => self.chain(tokens).map(Field::unnamed),
        };
        inside.split(|token| is(token, &[","])).filter_map(field).collect()
    }

    /// A value followed by fields and calls. Operators and closures end it.
    fn chain(&mut self, tokens: &[Node]) -> Option<Expr<'a>> {
        let outer = self.depth;
        let mut value: Option<Expr<'a>> = None;
        let mut in_type = 0;
        for &token in tokens {
            let source = self.source(token);
            in_type +=
                i32::from(source == "<") - i32::from(source == ">") - 2 * i32::from(source == ">>");
            if in_type > 0
                || ["&", "*", "mut", "!", ".", "::", "?", ">", ">>", "await"].contains(&source)
            {
                continue;
            }
            self.depth += 1;
            if self.depth >= MAX_DEPTH {
                self.program.cut_at.get_or_insert(token.start_byte());
                break;
            }
            let span = value.as_ref().map_or(token.start_byte(), |value| value.span.start)
                ..token.end_byte();
            let is_tree = token.kind() == "token_tree";
            let is_name = matches!(self.language.shape(token), Shape::Name);
            let kind = match value.take() {
                None if is_tree && source.starts_with('{') => {
                    Kind::Record("", self.token_fields(token))
                }
                None if is_tree => {
                    Kind::List(self.token_fields(token).into_iter().map(|f| f.value).collect())
                }
                None if token.is_named() => {
                    value = Some(self.expr(token));
                    continue;
                }
                Some(object)
                    if is_tree && source.starts_with('[') && object.last_name() != "vec" =>
                {
                    Kind::Index(Box::new(object))
                }
                Some(callee) if is_tree => Kind::Call(Box::new(callee), self.token_fields(token)),
                Some(object) if is_name => Kind::Member(Box::new(object), source),
                finished => {
                    value = finished;
                    break;
                }
            };
            value = Some(Expr::new(span, kind));
        }
        self.depth = outer;
        value
    }
}
