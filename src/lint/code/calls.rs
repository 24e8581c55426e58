//! Gives calls, lists and records their values.

use super::flow::Flow;
use super::library;
use super::strings::{Argument, Style};
use super::tree::{Expr, Field, Kind};
use super::value::{Messages, Value};
use crate::lint::guess;
use crate::lint::names::Words;
use crate::lint::role::Role;
use crate::lint::volatile::Volatile;

const APPENDS: &[&str] = &[
    "append",
    "extend",
    "push",
    "push str",
    "add",
    "write",
    "write string",
    "write str",
    "insert",
    "unshift",
    "insert str",
    "replace range",
];
/// Methods that every kind of prompt section has, so that a call may mean any of them.
pub const RENDERS: &[&str] = &["build", "render", "to string", "string", "str"];

impl<'a> Flow<'a> {
    pub fn list(&mut self, elements: &'a [Expr<'a>]) -> Value<'a> {
        if let [speaker, content] = elements
            && let Some(role) = self.speaker("", speaker)
        {
            let content = self.eval(content);
            return self.sinks.message(role, content);
        }
        let values = elements.iter().map(|element| self.eval(element)).collect::<Vec<_>>();
        self.sequence(values)
    }

    fn sequence(&mut self, values: impl IntoIterator<Item = Value<'a>>) -> Value<'a> {
        let mut list = Value::constant();
        values.into_iter().for_each(|value| self.extend(&mut list, value));
        list
    }

    fn arguments(&mut self, fields: &'a [Field<'a>]) -> Vec<Argument<'a>> {
        fields.iter().map(|field| (field.name, self.eval(&field.value))).collect()
    }

    pub fn record(&mut self, name: &'a str, fields: &'a [Field<'a>]) -> Value<'a> {
        let values = self.arguments(fields);
        let is_list = !fields.is_empty() && fields.iter().all(|field| field.name.is_empty());
        if is_list
            && (name.starts_with('[') || values.iter().all(|(_, value)| value.fields.is_none()))
        {
            return self.sequence(values.into_iter().map(|(_, value)| value));
        }
        for (field, value) in
            values.iter().filter(|(field, _)| !name.is_empty() && !field.is_empty())
        {
            if value.changes() || value.text.fixed > 0 {
                self.store(name, field, value.clone());
            }
        }
        self.construct(name, fields, &values).unwrap_or_else(|| object(&values))
    }

    /// Shows the named values to the sinks, and gives the message that they make up, if they do.
    fn construct(
        &mut self,
        name: &str,
        fields: &'a [Field<'a>],
        values: &[Argument<'a>],
    ) -> Option<Value<'a>> {
        self.sinks.fields(name, values);
        let (index, role) = fields
            .iter()
            .enumerate()
            .find_map(|(index, field)| Some((index, self.speaker(field.name, &field.value)?)))?;
        Some(match values.get(index + 1) {
            // Some agents report to the model in `Message("system", text)`, so its place decides.
            Some(("", content)) if fields[index].name.is_empty() && role == Role::System => {
                Value { messages: Messages::System, ..content.clone().ordered() }
            }
            Some(("", content)) if fields[index].name.is_empty() => {
                self.sinks.message(role, content.clone())
            }
            _ => self.sinks.message(role, object(values)),
        })
    }

    /// The role that `"system"`, `Role.SYSTEM` or `role: Role::System.into()` names.
    fn speaker(&self, key: &str, expr: &Expr) -> Option<Role> {
        let source = Some(&self.text[expr.span.clone()]).filter(|source| source.len() < 60)?;
        let is_role = key.eq_ignore_ascii_case("role");
        if !is_role
            && (!key.is_empty()
                || !(matches!(expr.kind, Kind::Text)
                    || source.contains("Role")
                    || source.contains("MessageType")))
        {
            return None;
        }
        match expr.kind {
            Kind::Text => {
                Role::of_speaker(source).filter(|_| is_role || !["model", "tool"].contains(&source))
            }
            _ => Role::of_speaker(
                Words::of(source)
                    .without(&["to", "string", "into", "owned", "value", "as", "const"])
                    .iter()
                    .next_back()?,
            ),
        }
    }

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
            name: Words::of(callee.last_name()),
            path: callee.path(),
            object,
            fields,
        };
        if call.is_logging() {
            return Value::constant();
        }
        let message = self.construct(&call.path, fields, &arguments);
        let value = (self.own_call(callee, &call, &arguments))
            .filter(|value| value.changes() || message.is_none())
            .or(message)
            .or_else(|| self.source(&call, &arguments))
            .or_else(|| self.mutation(&call, &arguments))
            .or_else(|| self.text_call(&call, &receiver, &arguments))
            .or_else(|| self.sinks.call(call.builder(self.text).unwrap_or(&call.path), &arguments))
            .unwrap_or_else(|| self.other_call(&call, receiver, &arguments));
        let is_unknown = !value.known && !value.composed && !value.changes();
        // `timestamp()` can only tell the time, while `event.timestamp()` reads a record.
        let guess =
            if object.is_none() && fields.is_empty() { guess::from_name } else { library::guess };
        let guessed = is_unknown.then(|| guess(callee.last_name())).flatten();
        guessed.map_or(value, |kind| Value::changing(kind, whole.span.clone(), true))
    }

    /// A call to a function in this file.
    fn own_call(
        &mut self,
        callee: &Expr<'a>,
        call: &Call<'a>,
        arguments: &[Argument<'a>],
    ) -> Option<Value<'a>> {
        let functions = &self.program.functions;
        let is_type = call.object.is_none() && callee.last_name().starts_with(char::is_uppercase);
        let constructor = ["__init__", "constructor"]
            .into_iter()
            .filter(|_| is_type)
            .flat_map(|name| self.named.get(name));
        if let Some(&index) =
            constructor.flatten().find(|&&index| functions[index].owner == callee.last_name())
        {
            self.apply(index, arguments);
            return None;
        }
        let all = self.named.get(callee.last_name()).filter(|_| !callee.last_name().is_empty())?;
        let owner = call.object.map_or("", |object| {
            if self.is_self(object) { self.owner() } else { object.last_name() }
        });
        let is_it = |index: &usize| match call.object {
            None => functions[*index].owner.is_empty() || functions[*index].owner == self.owner(),
            Some(_) => functions[*index].owner == owner && !owner.is_empty(),
        };
        let is_distinct = all.len() == 1 && call.name.iter().count() > 1 && !call.name.is(RENDERS);
        let is_section = call.name.is(&RENDERS[..2])
            && all.len() > 1
            && Words::of(owner).has(&["section", "s", "part"]);
        let candidates: Vec<_> = match all.iter().copied().take(64).find(is_it) {
            Some(index) => vec![index],
            None if is_distinct || is_section => all.iter().copied().take(64).collect(),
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
            self.apply_format(call, &mut value, arguments);
        }
        Some(value)
    }

    /// A call that adds to a variable or sorts it.
    fn mutation(&mut self, call: &Call<'a>, arguments: &[Argument<'a>]) -> Option<Value<'a>> {
        let first = call.fields.first().map(|field| &field.value);
        let is_package = call.object.is_some_and(|object| {
            ["sort", "slices", "random", "rand"].contains(&object.last_name())
        });
        let is_macro = self.text[call.whole.span.clone()].split('(').next()?.ends_with('!');
        if call.name.starts_with(&["sort"]) || call.path.starts_with("sort.") {
            let target = if is_package { first? } else { call.object? };
            self.update(target, |value| value.unordered = None);
            return None;
        } else if call.name.is(&["shuffle"]) {
            let random = Value::changing(Volatile::Random, call.whole.span.clone(), false);
            self.update(if is_package { first? } else { call.object? }, |value| {
                value.merge(random)
            });
        } else if call.name.is(&["fprintf", "fprint", "fprintln"])
            || (is_macro && call.name.is(&["write", "writeln"]))
        {
            let ((_, format), rest) = arguments.get(1..)?.split_first()?;
            let mut text = self.format(
                format.clone(),
                rest,
                if is_macro { Style::Braces } else { Style::Verbs },
            );
            if call.name.is(&["fprint", "fprintln"]) {
                rest.iter().for_each(|(_, value)| text.append(value.clone().stringified()));
            }
            self.append(first?, text);
        } else if call.name.is(APPENDS)
            && call.object.is_some_and(|object| !object.last_name().is_empty())
        {
            let (target, (_, added)) = (call.object?, arguments.last()?);
            match (&first?.kind, arguments.len()) {
                (_, 2..) if call.name.is(&["write"]) => return None,
                (_, 2) if call.name.is(&["replace range"]) => self.append(target, added.clone()),
                (Kind::Text, 2) if call.name.is(&["insert"]) => {
                    let key = &self.text[first?.span.clone()];
                    self.update(target, |record| record.set_field(key, added.clone()));
                }
                // What goes in at the front follows no history.
                _ if call.name.has(&["insert", "unshift"]) => {
                    self.append(target, Value { messages: Messages::None, ..added.clone() })
                }
                _ => arguments.iter().for_each(|(_, value)| self.append(target, value.clone())),
            }
        } else {
            return None;
        }
        Some(Value::default())
    }

    /// A call that formats text or fills a template.
    fn text_call(
        &mut self,
        call: &Call<'a>,
        receiver: &Value<'a>,
        arguments: &[Argument<'a>],
    ) -> Option<Value<'a>> {
        let is_time = !receiver.composed && receiver.changes();
        let is_function = call.object.is_none()
            || call.path.starts_with("fmt.")
            || call.path.starts_with("util.");
        if call.name.is(&["sprintf", "format", "formatdoc"]) && is_function {
            let ((_, format), rest) = arguments
                .split_first()
                .filter(|((_, format), _)| !format.changes() || format.composed)?;
            let has_braces = call.object.is_none();
            Some(self.format(
                format.clone(),
                rest,
                if has_braces { Style::Braces } else { Style::Verbs },
            ))
        } else if call.name.is(&["format"])
            && receiver.literal.is_some()
            && arguments.iter().any(|(name, v)| name.is_empty() && v.fields.is_none())
        {
            Some(self.format(receiver.clone(), arguments, Style::Braces))
        } else if call.name.starts_with(&["replace", "replacen"]) && arguments.len() >= 2 {
            let skipped = usize::from(call.path.starts_with("strings."));
            let text = if skipped == 1 { &arguments[0].1 } else { receiver };
            let (needle, (_, value)) = (&call.fields[skipped].value, arguments.get(skipped + 1)?);
            Some(self.replace(text.clone(), &self.text[needle.span.clone()], value))
        } else if call.name.is(&["replace"]) {
            Some(receiver.clone())
        } else if call.name.has(&[
            "format",
            "render",
            "substitute",
            "partial",
            "template",
            "fill",
            "interpolate",
        ]) && !is_time
        {
            let given = arguments
                .first()
                .filter(|(name, value)| name.is_empty() && value.composed && value.text.fixed > 8);
            let named =
                arguments.iter().any(|(name, value)| !name.is_empty() || value.fields.is_some());
            let template = given.map_or(receiver, |(_, value)| value);
            let formats_time = arguments.first().is_some_and(|(name, v)| {
                name.is_empty() && v.fields.is_none() && !v.composed && v.changes()
            });
            ((named || given.is_some()) && !formats_time)
                .then(|| self.fill(template.clone(), arguments))
        } else {
            None
        }
    }

    fn other_call(
        &mut self,
        call: &Call<'a>,
        receiver: Value<'a>,
        arguments: &[Argument<'a>],
    ) -> Value<'a> {
        let values = || arguments.iter().map(|(_, value)| value.clone());
        let is_named = arguments.iter().any(|(name, _)| !name.is_empty());
        let last = call.path.rsplit('.').next().unwrap_or_default();
        if call.name.is(&["append", "vec", "concat"]) {
            return self.sequence(call.object.map(|_| receiver).into_iter().chain(values()));
        }
        if call.name.is(&["sprint", "sprintln"]) {
            return Value { composed: true, ..self.sequence(values()).stringified() };
        }
        if call.name.is(&["from messages"])
            || call.name.is(&["json"]) && call.object.is_none()
            || call.name.is(&["new", "from"])
                && arguments.len() == 1
                && !call.path.contains("Error")
        {
            return values().next().unwrap_or_default();
        }
        if last == "dict" || (is_named && last.starts_with(char::is_uppercase)) {
            return object(arguments);
        }
        if call.name.is(&["get"])
            && let Some((_, key)) = arguments.first()
        {
            return key
                .literal
                .clone()
                .and_then(|key| receiver.field(&self.text[key]).cloned())
                .unwrap_or_default();
        }
        if call.name.is(&["update"])
            && let Some(target) = call.object
        {
            let added = object(arguments).fields.unwrap_or_default();
            self.update(target, |record| {
                added.iter().for_each(|(name, value)| record.set_field(name, value.clone()))
            });
        }
        // `", ".join(names)`, `str(now)` and `json.dumps(state)` work on their argument.
        let is_separator = call.name.is(&["join"]) && receiver.literal.is_some();
        let is_method = call.object.is_some_and(|object| self.is_variable(object))
            && !call.name.has(&["join", "format"]);
        let works_on_receiver =
            (is_method || receiver.changes() || receiver.text.fixed > 0) && !is_separator;
        let subject =
            if works_on_receiver { receiver } else { values().next().unwrap_or_default() };
        let mut value = library::property(subject, last);
        if call.name.has(&["map"])
            && let Some(mapped) =
                values().next_back().filter(|mapped| mapped.composed || mapped.changes())
        {
            value.merge(Value { fields: None, literal: None, ..mapped });
        }
        self.apply_format(call, &mut value, arguments);
        value
    }

    /// Makes a time as coarse as the call's format, options or bounds say.
    fn apply_format(&self, call: &Call<'a>, value: &mut Value<'a>, arguments: &[Argument<'a>]) {
        if !value
            .text
            .marks
            .iter()
            .any(|mark| mark.literal.is_none() && mark.kind.is_some_and(Volatile::is_time))
        {
            return;
        }
        let spans = call.fields.iter().zip(arguments).filter(|(_, (_, value))| !value.changes());
        let formats = spans
            .map(|(field, (_, value))| value.literal.clone().unwrap_or(field.value.span.clone()));
        let mut format: String = formats.map(|span| &self.text[span]).collect::<Vec<_>>().join(" ");
        let formatter = call
            .object
            .and_then(|object| self.text[object.span.clone()].split_once("DateTimeFormat"));
        if let Some((_, options)) = formatter {
            format = if options.contains('{') { options.to_owned() } else { "day".to_owned() };
        }
        let is_cut = call.name.has(&["slice", "substring", "substr"]) && format == "0 10";
        match guess::from_format(&format).or(is_cut.then_some(Volatile::Date)) {
            Some(grain) => value.coarsen(grain),
            None if ["%Z", "%z", "%:z", "MST"].contains(&format.as_str()) => {
                *value = Value::constant()
            }
            None if call.name.is(&["format date"]) => value.coarsen(Volatile::Date),
            // The format is out of sight, so a label may yet say how fine it is.
            None if call.name.has(&["strftime", "format"]) => {
                value.text.marks.iter_mut().for_each(|mark| mark.guessed = true)
            }
            None => {}
        }
    }
}

struct Call<'a> {
    whole: &'a Expr<'a>,
    /// The words of the function's or method's own name.
    name: Words,
    path: String,
    /// What stands before the last dot.
    object: Option<&'a Expr<'a>>,
    fields: &'a [Field<'a>],
}

impl Call<'_> {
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

/// A record of the named values, and of the fields of those that are spread into it.
fn object<'a>(values: &[Argument<'a>]) -> Value<'a> {
    let mut record = Value { fields: Some(Default::default()), ..Value::constant() };
    for (name, value) in values {
        match (&value.fields, name.is_empty()) {
            (Some(spread), true) => {
                spread.iter().for_each(|(name, value)| record.set_field(name, value.clone()))
            }
            (None, true) => {}
            _ => record.set_field(name, value.clone()),
        }
    }
    record
}
