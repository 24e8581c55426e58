//! Runs a program in the abstract: variables, branches, loops and the file's own functions.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::languages::Language;
use super::library;
use super::sinks::Sinks;
use super::tree::{Expr, Function, Kind, Loop, Program};
use super::value::{Messages, Value};
use crate::lint::names::Words;
use crate::lint::volatile::Volatile;

/// How many calls deep a value is followed.
const MAX_CALLS: usize = 12;
/// Steps per byte of source, after which functions are no longer run again for each caller.
const FUEL_PER_BYTE: usize = 2;

/// Also tells whether the run got to the end without giving up on anything.
pub fn run<'a>(
    program: &'a Program<'a>,
    text: &'a str,
    language: &'static Language,
    sinks: Sinks,
) -> (Sinks, bool) {
    let mut named = FxHashMap::<_, Vec<_>>::default();
    for (index, function) in program.functions.iter().enumerate() {
        named.entry(function.name).or_default().push(index);
    }
    let mut flow = Flow {
        program,
        text,
        language,
        sinks,
        named,
        frames: Vec::new(),
        members: FxHashMap::default(),
        results: Vec::new(),
        fuel: 10_000 + FUEL_PER_BYTE * text.len(),
    };
    flow.module();
    // One method may store what another, further up, has already read.
    if flow.members.values().any(Value::changes) {
        flow.sinks.forget_guesses();
        flow.module();
    }
    (flow.sinks, flow.fuel > 0)
}

pub struct Flow<'a> {
    pub program: &'a Program<'a>,
    /// The source, with `\n` escapes as line breaks.
    pub text: &'a str,
    pub language: &'static Language,
    pub sinks: Sinks,
    /// The functions of each name.
    pub named: FxHashMap<&'a str, Vec<usize>>,
    /// The fields of objects, by type and name.
    pub members: FxHashMap<(&'a str, &'a str), Value<'a>>,
    frames: Vec<Frame<'a>>,
    /// What each function gives when nothing is known of its arguments.
    results: Vec<Option<Value<'a>>>,
    fuel: usize,
}

#[derive(Default)]
struct Frame<'a> {
    function: Option<&'a Function<'a>>,
    variables: FxHashMap<&'a str, Value<'a>>,
    result: Option<Value<'a>>,
    /// Functions defined here, to be run once the variables that they see are set.
    defined: Vec<usize>,
    /// The branches being run, and for each variable the one in which it was last set.
    branches: Vec<usize>,
    set_in: FxHashMap<&'a str, usize>,
    /// The assignments so far, each with whether it added to the old value.
    writes: Vec<(&'a str, bool)>,
}

impl<'a> Flow<'a> {
    fn module(&mut self) {
        self.results = vec![None; self.program.functions.len()];
        self.frames.push(Frame::default());
        self.steps(&self.program.body);
        self.leave();
    }

    fn frame(&mut self) -> &mut Frame<'a> {
        self.frames.last_mut().expect("the module has a frame")
    }

    fn leave(&mut self) -> Option<Value<'a>> {
        for index in std::mem::take(&mut self.frame().defined) {
            self.result(index);
        }
        let frame = self.frames.pop()?;
        for (name, value) in &frame.variables {
            self.sinks.bind(name, value);
        }
        frame.result
    }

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

    fn steps(&mut self, steps: &'a [Expr<'a>]) -> Value<'a> {
        steps.iter().fold(Value::default(), |_, step| self.eval(step))
    }

    pub fn eval(&mut self, expr: &'a Expr<'a>) -> Value<'a> {
        self.fuel = self.fuel.saturating_sub(1);
        match &expr.kind {
            Kind::Constant => Value::constant(),
            Kind::Text => self.literal(expr.span.clone()),
            Kind::Name(name) => self.variable(name, expr.span.clone()),
            Kind::Member(object, name) => self.member(expr, object, name),
            Kind::Index(object) => library::element(
                self.eval(object),
                &self.text[object.span.end.min(expr.span.end)..expr.span.end],
            ),
            Kind::Call(callee, arguments) => self.call(expr, callee, arguments),
            Kind::Join(parts) => self.join(expr, parts),
            Kind::Percent(both) => self.percent(&both[0], &both[1]),
            Kind::List(elements) => self.list(elements),
            Kind::Unordered(inner) => {
                Value { unordered: None, ..self.eval(inner) }.without_order(expr, self.language)
            }
            Kind::Record(name, fields) => self.record(name, fields),
            Kind::Either(branches) => self.either(branches),
            Kind::Block(steps) => self.steps(steps),
            Kind::Effect(inner) => {
                self.eval(inner);
                Value::constant()
            }
            Kind::Assign { target, value, append } => {
                let source = &self.text[value.span.clone()];
                let source = source.trim_start_matches("append(").trim_start_matches("[...");
                let rest = source.strip_prefix(&self.text[target.span.clone()]);
                let grows = rest.is_some_and(|rest| rest.starts_with([',', ' ']));
                if let (Kind::Block(targets), Kind::List(values)) = (&target.kind, &value.kind)
                    && targets.len() == values.len()
                {
                    for (target, value) in targets.iter().zip(values) {
                        let value = self.eval(value);
                        self.assign(target, value, false);
                    }
                    return Value::default();
                }
                let value = self.eval(value);
                if *append {
                    self.append(target, value)
                } else {
                    self.assign(target, value, grows)
                }
                Value::default()
            }
            Kind::Return(inner) => {
                let value = self.eval(inner);
                merge_into(&mut self.frame().result, value);
                Value::default()
            }
            Kind::Loop(repetition) => self.repeat(repetition),
            Kind::Function(index) if self.program.functions[*index].name.is_empty() => {
                self.result(*index)
            }
            Kind::Function(index) => {
                self.frame().defined.push(*index);
                Value::default()
            }
        }
    }

    pub fn variable(&mut self, name: &'a str, span: Range<usize>) -> Value<'a> {
        let mut value =
            self.holder(name).map(|at| self.frames[at].variables[name].clone()).unwrap_or_default();
        // Parameters and loops set these up before they have a place.
        for mark in
            value.text.marks.iter_mut().chain(&mut value.unordered).filter(|m| m.origin.is_empty())
        {
            (mark.origin, mark.at) = (span.clone(), span.clone());
        }
        self.or_guess(value, name, name, span)
    }

    fn member(&mut self, expr: &'a Expr<'a>, object: &'a Expr<'a>, name: &'a str) -> Value<'a> {
        let is_own = self.is_self(object);
        let owner = if is_own { self.owner() } else { object.last_name() };
        let base = self.eval(object);
        let stored = base.field(name).or(self.members.get(&(owner, name))).cloned();
        let getter = || {
            self.named
                .get(name)?
                .iter()
                .copied()
                .find(|&f| self.program.functions[f].owner == owner)
        };
        let mut value = match (stored, getter().filter(|_| is_own)) {
            (Some(value), _) => value,
            (None, Some(getter)) => self.result(getter),
            (None, None) => library::property(base, name),
        };
        if self.program.unordered_fields.get(name) == Some(&true) {
            value = Value { unordered: None, ..value }.without_order(expr, self.language);
        }
        self.or_guess(value, name, &expr.path(), expr.span.clone())
    }

    /// Where nothing is known about a value, its name may tell.
    fn or_guess(
        &self,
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
        if value.known || value.composed || value.changes() {
            return value;
        }
        if Words::of(name).ends_with(&["history", "messages", "conversation"])
            && value.messages == Messages::None
        {
            value.messages = Messages::Turns;
        }
        library::guess(path).map_or(value, |kind| Value::changing(kind, span, true))
    }

    fn either(&mut self, branches: &'a [Expr<'a>]) -> Value<'a> {
        let mut merged = None;
        for branch in branches {
            self.frame().branches.push(branch.span.start);
            merge_into(&mut merged, self.eval(branch));
            self.frame().branches.pop();
        }
        merged.unwrap_or_default()
    }

    pub fn assign(&mut self, target: &'a Expr<'a>, mut value: Value<'a>, grows: bool) {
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
            // A pattern: a name gets the field that it names, or a lone name the whole.
            Kind::Block(parts) | Kind::List(parts) => {
                for part in parts {
                    let is_lone =
                        parts.len() == 2 && parts[0].last_name().starts_with(char::is_uppercase);
                    let whole = is_lone.then(|| value.clone());
                    self.assign(
                        part,
                        value.field(part.last_name()).cloned().or(whole).unwrap_or_default(),
                        false,
                    );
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

    fn repeat(&mut self, repetition: &'a Loop<'a>) -> Value<'a> {
        let Loop { items, counters, over, body } = repetition;
        let collection = self.eval(over);
        let item = Value { text: collection.text, ..Value::constant() };
        let frame = self.frame();
        let first_write = frame.writes.len();
        frame.variables.extend(items.iter().map(|name| (*name, item.clone())));
        frame.variables.extend(
            counters.iter().map(|name| (*name, Value::changing(Volatile::Counter, 0..0, false))),
        );
        let mut list = self.eval(body);
        // What a loop collects takes its order, while its counters only number the items.
        let collect = |value: &mut Value<'a>| {
            value.text.marks.retain(|m| {
                m.kind != Some(Volatile::Counter) || !body.span.contains(&m.origin.start)
            });
            value.data.marks.retain(|m| {
                m.kind != Some(Volatile::Counter) || !body.span.contains(&m.origin.start)
            });
            if value.unordered.is_none() {
                (value.unordered, value.prints_sorted) = (collection.unordered.clone(), false);
            }
        };
        let frame = self.frame();
        let mut only_grew = FxHashMap::default();
        for (name, grew) in &frame.writes[first_write..] {
            *only_grew.entry(*name).or_insert(true) &= grew;
        }
        for (name, _) in only_grew.into_iter().filter(|(_, grew)| *grew) {
            frame.variables.get_mut(name).map(collect);
        }
        for name in items.iter().chain(counters) {
            frame.variables.insert(name, Value::constant());
        }
        collect(&mut list);
        Value { fields: None, literal: None, ..list }
    }

    /// What a function gives whatever its arguments are.
    pub fn result(&mut self, index: usize) -> Value<'a> {
        if self.results[index].is_none()
            && (self.frames.len() < MAX_CALLS || self.program.functions[index].name.is_empty())
        {
            // Stands in while the function runs, in case it calls itself.
            self.results[index] = Some(Value::default());
            let result = self.enter(index, &[]);
            self.results[index] =
                Some(result.clone()).filter(|_| !self.program.functions[index].name.is_empty());
            return result;
        }
        self.results[index].clone().unwrap_or_default()
    }

    /// What a function gives for these arguments.
    pub fn apply(&mut self, index: usize, arguments: &[(&'a str, Value<'a>)]) -> Value<'a> {
        let function = &self.program.functions[index];
        let is_running =
            self.frames.iter().any(|frame| frame.function.is_some_and(|f| f.span == function.span));
        let matters = |(_, value): &(_, Value)| {
            value.unordered.is_some()
                || value.text.fixed > 12
                || value.text.marks.iter().chain(&value.data.marks).any(|m| !m.guessed)
        };
        if is_running
            || self.fuel == 0
            || self.frames.len() >= MAX_CALLS
            || !arguments.iter().any(matters)
        {
            return self.result(index);
        }
        self.enter(index, arguments)
    }

    fn enter(&mut self, index: usize, arguments: &[(&'a str, Value<'a>)]) -> Value<'a> {
        let function = &self.program.functions[index];
        let mut frame = Frame { function: Some(function), ..Frame::default() };
        let mut positional =
            arguments.iter().filter(|(name, _)| name.is_empty()).map(|(_, value)| value);
        for parameter in &function.parameters {
            let given = positional.next();
            for &name in &parameter.names {
                let by_position =
                    if parameter.is_pattern { given.and_then(|v| v.field(name)) } else { given };
                let by_name =
                    arguments.iter().find(|(key, _)| *key == name).map(|(_, value)| value);
                let mut value = by_name.or(by_position).cloned().unwrap_or_default();
                if let Some(default) = parameter.default.as_ref().map(|default| self.eval(default))
                    && default.changes()
                {
                    value.merge(default);
                }
                if parameter.is_unordered {
                    value = value.without_order(&Expr::nothing(0..0), self.language);
                }
                frame.variables.insert(name, value);
            }
        }
        self.frames.push(frame);
        let tail = self.eval(&function.body);
        let mut result = self.leave();
        if !matches!(function.body.kind, Kind::Effect(_)) {
            merge_into(&mut result, tail);
        }
        let result = result.unwrap_or_default();
        self.sinks.give_back(function.owner, function.name, &result);
        self.sinks.bind(function.decorator, &result);
        result
    }
}

fn merge_into<'a>(merged: &mut Option<Value<'a>>, value: Value<'a>) {
    match merged {
        Some(merged) => merged.merge(value),
        None => *merged = Some(value),
    }
}

impl Value<'_> {
    fn without_order(self, expr: &Expr, language: &Language) -> Self {
        let unordered = Value::changing(Volatile::Unordered, expr.span.clone(), false).unordered;
        Self {
            unordered: self.unordered.or(unordered),
            prints_sorted: language.prints_sorted,
            composed: false,
            ..self
        }
    }
}
