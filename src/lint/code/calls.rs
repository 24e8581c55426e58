//! Decides what a call is: a message, a function of this file, a source, or something else.

use super::flow::Flow;
use super::library;
use super::strings::Argument;
use super::tree::{Expr, Field, Kind};
use super::value::Value;
use crate::lint::guess;
use crate::lint::names::Words;
use crate::lint::volatile::Volatile;

/// Methods that every kind of prompt section has, so that a call may mean any of them.
pub const RENDERS: &[&str] = &["build", "render", "to string", "string", "str"];

const MAX_SECTIONS: usize = 64;

impl<'a> Flow<'a> {
    pub fn call(
        &mut self,
        whole: &'a Expr<'a>,
        callee: &'a Expr<'a>,
        fields: &'a [Field<'a>],
    ) -> Value<'a> {
        let object = match &callee.kind {
            Kind::Member(object, _) => Some(&**object),
            _ => None,
        };
        let receiver = match (object, &callee.kind) {
            (Some(object), _) => self.eval(object),
            (None, Kind::Name(_)) => Value::default(),
            (None, _) => self.eval(callee),
        };
        let arguments = self.arguments(fields);
        let call = Call {
            whole,
            callee,
            name: Words::of(callee.last_name()),
            path: callee.path(),
            object,
            fields,
        };
        if call.is_logging() {
            return Value::constant();
        }
        let message = self.construct(&call.path, fields, &arguments);
        let mut value = (self.own_call(&call, receiver.type_name, &arguments))
            .filter(|value| value.changes() || message.is_none())
            .or(message)
            .or_else(|| self.source(&call, &arguments))
            .or_else(|| self.mutation(&call, &receiver, &arguments))
            .or_else(|| self.time_call(&call, &receiver, &arguments))
            .or_else(|| self.text_call(&call, &receiver, &arguments))
            .or_else(|| self.sinks.call(call.builder(self.text).unwrap_or(&call.path), &arguments))
            .unwrap_or_else(|| self.other_call(&call, receiver, &arguments));

        value.type_name = call.type_name().unwrap_or(value.type_name);
        // `timestamp()` can only tell the time, while `event.timestamp()` reads a record.
        let guessed = match (value.is_unknown(), object.is_none() && fields.is_empty()) {
            (false, _) => None,
            (true, true) => guess::from_name(callee.last_name()),
            (true, false) => self.guess(callee.last_name()),
        };
        guessed.map_or(value, |kind| Value::changing(kind, whole.span.clone(), true))
    }

    /// A call to a function in this file.
    fn own_call(
        &mut self,
        call: &Call<'a>,
        type_name: &'a str,
        arguments: &[Argument<'a>],
    ) -> Option<Value<'a>> {
        if let Some(class) = call.type_name()
            && let Some(&index) =
                self.owned.get(&(class, "__init__")).or(self.owned.get(&(class, "constructor")))
        {
            self.apply(index, arguments);
            return None;
        }
        let name = call.callee.last_name();
        let all = self.named.get(name).filter(|_| !name.is_empty())?;
        let is_own = call.object.is_some_and(|object| self.is_self(object));
        let owner = match call.object {
            Some(object) if !is_own && type_name.is_empty() => object.last_name(),
            Some(_) if !is_own => type_name,
            _ => self.owner(),
        };
        let free = self.owned.get(&("", name)).filter(|_| call.object.is_none());
        let method = self.owned.get(&(owner, name)).filter(|_| !owner.is_empty());
        // Of an unknown object's methods, only one with a telling name is taken to be this one.
        let is_telling = call.name.iter().count() > 1 && !call.name.is(RENDERS);
        let is_only = all.len() == 1 && (is_own || is_telling);
        let is_section = call.name.is(&RENDERS[..2])
            && all.len() > 1
            && Words::of(owner).has(&["section", "s", "part"]);
        let candidates = match free.or(method) {
            Some(&index) => vec![index],
            None if is_only || is_section => all.iter().copied().take(MAX_SECTIONS).collect(),
            None => return None,
        };
        let results: Vec<_> =
            candidates.into_iter().map(|index| self.apply(index, arguments)).collect();
        results.into_iter().reduce(|mut all, next| {
            all.append(next);
            all
        })
    }

    /// A clock, a random value, a listing or a look at git.
    fn source(&self, call: &Call<'a>, arguments: &[Argument<'a>]) -> Option<Value<'a>> {
        let source = &self.text[call.whole.span.clone()];
        let runs_git =
            call.name.has(&["run", "output", "exec", "execa", "command", "spawn", "popen", "git"])
                && source.len() < 400
                && Words::of(source).has(&["git"])
                && Words::of(source).has(&["status", "log", "branch", "diff"]);
        let formats_now = ["strftime", "time.strftime"].contains(&call.path.as_str())
            && arguments.len() == 1
            && !call.object.is_some_and(|object| self.is_variable(object));
        let kind = library::source(self.language, &call.path, !arguments.is_empty())
            .or(formats_now.then_some(Volatile::Clock))
            .or(runs_git.then_some(Volatile::State))?;
        let mut value = Value::changing(kind, call.whole.span.clone(), false);
        if formats_now {
            self.apply_format(call, None, &mut value, arguments);
        }
        Some(value)
    }
}

pub struct Call<'a> {
    pub whole: &'a Expr<'a>,
    pub callee: &'a Expr<'a>,
    /// The words of the function's or method's own name.
    pub name: Words,
    pub path: String,
    /// What stands before the last dot.
    pub object: Option<&'a Expr<'a>>,
    pub fields: &'a [Field<'a>],
}

impl<'a> Call<'a> {
    /// The class that it makes an object of, going by its capital.
    fn type_name(&self) -> Option<&'a str> {
        let Kind::Name(name) = self.callee.kind else { return None };
        name.starts_with(char::is_uppercase).then_some(name)
    }

    /// The type that `SystemMessageArgs::default().content(text)` builds.
    fn builder<'t>(&self, text: &'t str) -> Option<&'t str> {
        let chain = &text[self.object.filter(|_| self.name.is(&["content"]))?.span.clone()];
        chain.split([':', '.', '(']).take(4).find(|name| name.starts_with(char::is_uppercase))
    }

    fn is_logging(&self) -> bool {
        let object = Words::of(self.object.map_or("", Expr::last_name));
        object.ends_with(&["log", "logger", "logging", "console", "tracing", "slog"])
            || self.name.is(&["print", "println", "eprintln", "printf", "debug", "info", "warn"])
            || self.path == "os.system"
    }
}
