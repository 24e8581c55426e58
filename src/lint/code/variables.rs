//! Reads and writes variables and the fields of objects.

use std::ops::Range;

use super::flow::Flow;
use super::library;
use super::tree::{Expr, Field, Kind};
use super::value::{Messages, Value, merge_into};
use crate::lint::volatile::Volatile;

impl<'a> Flow<'a> {
    pub fn owner(&self) -> &'a str {
        self.frames.last().and_then(|frame| frame.function).map_or("", |function| function.owner)
    }

    pub fn is_self(&self, expr: &Expr) -> bool {
        let receiver = self
            .frames
            .iter()
            .rev()
            .filter_map(|frame| frame.function)
            .find(|f| !f.name.is_empty());
        let Kind::Name(name) = expr.kind else { return false };
        ["self", "this", "cls", "Self"].contains(&name)
            || receiver.is_some_and(|f| f.receiver == name)
    }

    /// Whether `expr` starts from a variable, and not from a module.
    pub fn is_variable(&self, expr: &Expr) -> bool {
        match &expr.kind {
            Kind::Member(object, _) => self.is_variable(object),
            Kind::Name(name) => self.is_self(expr) || self.holder(name).is_some(),
            _ => true,
        }
    }

    /// The frame that holds `name`, among those whose code surrounds the running function.
    fn holder(&self, name: &str) -> Option<usize> {
        let here = self.frames.last()?.function.map_or(0, |function| function.span.start);
        self.frames.iter().rposition(|frame| {
            frame.function.is_none_or(|f| f.span.contains(&here))
                && frame.variables.contains_key(name)
        })
    }

    pub fn stored(&self, name: &str) -> Option<&Value<'a>> {
        self.frames[self.holder(name)?].variables.get(name)
    }

    pub fn variable(&mut self, name: &'a str, span: Range<usize>) -> Value<'a> {
        let mut value = self.stored(name).cloned().unwrap_or_default();
        if ["self", "this"].contains(&name) {
            value.type_name = self.owner();
        }
        // Parameters and loops set these up before they have a place.
        for mark in
            value.text.marks.iter_mut().chain(&mut value.unordered).filter(|m| m.origin.is_empty())
        {
            (mark.origin, mark.at) = (span.clone(), span.clone());
        }
        self.or_guess(value, name, name, span)
    }

    pub fn member(&mut self, expr: &'a Expr<'a>, object: &'a Expr<'a>, name: &'a str) -> Value<'a> {
        let is_own = self.is_self(object);
        let base = self.eval(object);
        let owner = if is_own { self.owner() } else { object.last_name() };
        let stored = base.field(name).or(self.members.get(&(owner, name))).cloned();
        let method = self.owned.get(&(owner, name)).copied();
        let mut value = match (stored, method.filter(|&index| is_own && self.is_getter(index))) {
            (Some(value), _) => value,
            (None, Some(getter)) => self.result(getter),
            (None, None) => library::property(base, name),
        };
        if self.program.unordered_fields.get(name) == Some(&true) {
            value = value.without_order(expr.span.clone(), self.language.prints_sorted);
        }
        self.or_guess(value, name, &expr.path(), expr.span.clone())
    }

    fn is_getter(&self, index: usize) -> bool {
        let function = &self.program.functions[index];
        function.decorator.ends_with("property")
            || self.text[function.span.clone()].starts_with("get ")
    }

    /// Where nothing is known about a value, its name may tell.
    fn or_guess(
        &mut self,
        mut value: Value<'a>,
        name: &str,
        path: &str,
        span: Range<usize>,
    ) -> Value<'a> {
        let is_lasting = path.starts_with("self.") || path.starts_with("this.");
        if self.program.counters.contains(name)
            && (is_lasting || library::counts_steps(name))
            && !value.changes()
        {
            return Value::changing(Volatile::Counter, span, false);
        }
        if !value.is_unknown() {
            return value;
        }
        if ["istory", "essages", "onversation"].iter().any(|end| name.ends_with(end))
            && value.messages == Messages::None
        {
            value.messages = Messages::Turns;
        }
        self.guess(path).map_or(value, |kind| Value::changing(kind, span, true))
    }

    pub fn guess(&mut self, path: &str) -> Option<Volatile> {
        if let Some(&kind) = self.guesses.get(path) {
            return kind;
        }
        *self.guesses.entry(path.to_owned()).or_insert(library::guess(path))
    }

    pub fn assignment(&mut self, target: &'a Expr<'a>, value: &'a Expr<'a>, append: bool) {
        if let (Kind::Block(targets) | Kind::List(targets), Kind::List(values)) =
            (&target.kind, &value.kind)
            && targets.len() == values.len()
        {
            return targets
                .iter()
                .zip(values)
                .for_each(|(target, value)| self.assignment(target, value, false));
        }
        // `x = x + y`, `x = append(x, y)` and `x = [...x, y]` add to `x` as `x += y` does.
        let source =
            self.text[value.span.clone()].trim_start_matches("append(").trim_start_matches("[...");
        let rest = source.strip_prefix(&self.text[target.span.clone()]);
        let grows = rest.is_some_and(|rest| rest.starts_with([',', ' ']));
        let value = self.eval_as(target.last_name(), value);
        if append { self.append(target, value) } else { self.assign(target, value, grows) }
    }

    fn assign(&mut self, target: &'a Expr<'a>, mut value: Value<'a>, grows: bool) {
        match &target.kind {
            Kind::Name(name) => {
                let frame = self.frame();
                let branch = frame.branches.last().copied().unwrap_or_default();
                let is_conditional =
                    frame.set_in.insert(name, branch) != Some(branch) && branch != 0;
                frame.writes.push((name, grows));
                if let Some(old) = frame.variables.remove(name) {
                    let old = Value { unordered: None, ..old };
                    self.sinks.bind(name, &old);
                    if is_conditional && !grows {
                        value.merge(old);
                    }
                }
                self.frame().variables.insert(name, value);
            }
            Kind::Member(object, name) => {
                self.sinks.assign_field(&self.text[object.span.clone()], name, &value);
                if self.is_self(object) {
                    self.store(self.owner(), name, value);
                } else {
                    self.update(object, |record| record.set_field(name, value));
                }
            }
            // `Some(whole)`
            Kind::Block(parts)
                if parts.len() == 2 && parts[0].last_name().starts_with(char::is_uppercase) =>
            {
                self.assign(&parts[1], value, false)
            }
            Kind::Block(parts) | Kind::List(parts) => {
                for (index, part) in parts.iter().enumerate() {
                    let own = value.field(part.last_name()).or(value.element(index));
                    self.assign(part, own.cloned().unwrap_or_default(), false);
                }
            }
            Kind::Record(_, fields) => {
                for Field { name, value: part } in fields {
                    let own = value.field(name).cloned();
                    let own = own.unwrap_or_else(|| library::property(value.clone(), name));
                    self.assign(part, own, false);
                }
            }
            // A default in a pattern.
            Kind::Assign { .. } => _ = self.eval(target),
            _ => {}
        }
    }

    pub fn store(&mut self, owner: &'a str, name: &'a str, value: Value<'a>) {
        let mut old = self.members.remove(&(owner, name));
        merge_into(&mut old, value);
        self.members.extend(old.map(|value| ((owner, name), value)));
    }

    pub fn append(&mut self, target: &'a Expr<'a>, next: Value<'a>) {
        let mut value = self.eval(target);
        self.extend(&mut value, next);
        match &target.kind {
            Kind::Name(name) => {
                let holder = self.holder(name).unwrap_or(self.frames.len() - 1);
                self.frames[holder].writes.push((name, true));
                self.frames[holder].variables.insert(name, value);
            }
            _ => self.assign(target, value, true),
        }
    }

    /// Changes a variable or one of the running object's fields in place.
    pub fn update(&mut self, target: &Expr<'a>, change: impl FnOnce(&mut Value<'a>)) {
        let value = match &target.kind {
            Kind::Name(name) => {
                self.holder(name).and_then(|at| self.frames[at].variables.get_mut(name))
            }
            Kind::Member(object, name) if self.is_self(object) => {
                self.members.get_mut(&(self.owner(), *name))
            }
            _ => None,
        };
        value.map(change);
    }
}
