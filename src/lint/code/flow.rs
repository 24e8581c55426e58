//! Runs a program in the abstract: variables, branches, loops and the file's own functions.

use rustc_hash::FxHashMap;

use super::holders::Holders;
use super::languages::Language;
use super::library;
use super::sinks::Sinks;
use super::tree::{Expr, Function, Kind, Loop, Program};
use super::value::{Value, merge_into};

use crate::lint::volatile::Volatile;

/// How many calls deep a value is followed.
const MAX_CALLS: usize = 64;
/// Expressions within expressions, over all those calls. It bounds the stack.
const MAX_NESTING: usize = 1000;
/// Steps per byte of source. Once half are spent, functions are no longer run again for each caller.
const FUEL_PER_BYTE: usize = 6;

/// Also tells whether the run got to the end without giving up on anything.
pub fn run<'a>(
    program: &'a Program<'a>,
    text: &'a str,
    language: &'static Language,
    sinks: Sinks,
) -> (Sinks, Holders<'a>, bool) {
    let mut holders = Holders::default();
    let mut named = FxHashMap::<_, Vec<_>>::default();
    for (index, function) in program.functions.iter().enumerate() {
        named.entry(function.name).or_default().push(index);
        holders.add(function.name, &function.span);
        holders.add(function.owner, &(function.span.start.saturating_sub(1)..function.span.end));
    }
    let mut flow = Flow {
        program,
        text,
        language,
        sinks,
        holders,
        named,
        frames: Vec::new(),
        members: FxHashMap::default(),
        results: Vec::new(),
        guesses: FxHashMap::default(),
        fuel: 10_000 + FUEL_PER_BYTE * text.len(),
        nesting: 0,
        gave_up: false,
    };
    flow.module();
    // One method may store what another, further up, has already read.
    if flow.members.values().any(Value::changes) {
        flow.sinks.forget_guesses();
        flow.module();
    }
    (flow.sinks, flow.holders, !flow.gave_up)
}

pub struct Flow<'a> {
    pub program: &'a Program<'a>,
    /// The source, with `\n` escapes as line breaks.
    pub text: &'a str,
    pub language: &'static Language,
    pub sinks: Sinks,
    pub holders: Holders<'a>,
    /// The functions of each name.
    pub named: FxHashMap<&'a str, Vec<usize>>,
    /// The fields of objects, by type and name.
    pub members: FxHashMap<(&'a str, &'a str), Value<'a>>,
    pub frames: Vec<Frame<'a>>,
    /// What each function gives when nothing is known of its arguments.
    results: Vec<Option<Value<'a>>>,
    /// Names repeat, and guessing is most of the work on code that holds no prompt.
    pub guesses: FxHashMap<String, Option<Volatile>>,
    fuel: usize,
    nesting: usize,
    gave_up: bool,
}

#[derive(Default)]
pub struct Frame<'a> {
    pub function: Option<&'a Function<'a>>,
    pub variables: FxHashMap<&'a str, Value<'a>>,
    result: Option<Value<'a>>,
    /// Functions defined here, to be run once the variables that they see are set.
    defined: Vec<usize>,
    /// The branches being run, and for each variable the one in which it was last set.
    pub branches: Vec<usize>,
    pub set_in: FxHashMap<&'a str, usize>,
    /// The assignments so far, each with whether it added to the old value.
    pub writes: Vec<(&'a str, bool)>,
}

impl<'a> Flow<'a> {
    fn module(&mut self) {
        self.results = vec![None; self.program.functions.len()];
        self.frames.push(Frame::default());
        self.steps(&self.program.body);
        self.leave();
    }

    pub fn frame(&mut self) -> &mut Frame<'a> {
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

    fn steps(&mut self, steps: &'a [Expr<'a>]) -> Value<'a> {
        steps.iter().fold(Value::default(), |_, step| self.eval(step))
    }

    pub fn eval(&mut self, expr: &'a Expr<'a>) -> Value<'a> {
        if self.fuel == 0 || self.nesting == MAX_NESTING {
            self.gave_up = true;
            return Value::default();
        }
        self.fuel -= 1;
        self.nesting += 1;
        let value = self.value_of(expr);
        self.nesting -= 1;
        value
    }

    fn value_of(&mut self, expr: &'a Expr<'a>) -> Value<'a> {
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
                self.eval(inner).without_order(expr.span.clone(), self.language.prints_sorted)
            }
            Kind::Record(name, fields) => self.record(name, fields),
            Kind::Either(branches) => self.either(branches),
            Kind::Block(steps) => self.steps(steps),
            Kind::Effect(inner) => {
                self.eval(inner);
                Value::constant()
            }
            Kind::Assign { target, value, append } => {
                self.assignment(target, value, *append);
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

    /// Evaluates what is kept under a name.
    pub fn eval_as(&mut self, name: &'a str, expr: &'a Expr<'a>) -> Value<'a> {
        self.holders.add(name, &expr.span);
        self.eval(expr)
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
            || self.fuel < FUEL_PER_BYTE / 2 * self.text.len() + 5000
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
                    value = value.without_order(0..0, self.language.prints_sorted);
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
