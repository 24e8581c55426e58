//! Models the calls to libraries that change a variable, format text or pass a value on.

use super::calls::Call;
use super::flow::Flow;
use super::library;
use super::records::object;
use super::strings::{Argument, Style};
use super::tree::Kind;
use super::value::{Messages, Value};
use crate::lint::guess;
use crate::lint::volatile::Volatile;

#[rustfmt::skip]
const APPENDS: &[&str] = &[
    "append", "extend", "push", "push str", "add", "write", "write string", "write str", "insert",
    "unshift", "insert str", "replace range",
];

impl<'a> Flow<'a> {
    /// A call that adds to a variable or sorts it.
    pub fn mutation(&mut self, call: &Call<'a>, arguments: &[Argument<'a>]) -> Option<Value<'a>> {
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
            let shuffled = Value::changing(Volatile::Unordered, call.whole.span.clone(), false);
            self.update(if is_package { first? } else { call.object? }, |value| {
                value.merge(shuffled)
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
    pub fn text_call(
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
            && !call.fields.iter().any(|field| self.text[..field.value.span.start].ends_with("**"))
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

    pub fn other_call(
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
        // What else is given may have been filled in.
        value.literal.take_if(|_| arguments.len() > usize::from(!works_on_receiver));
        value
    }

    /// Makes a time as coarse as the call's format, options or bounds say.
    pub fn apply_format(&self, call: &Call<'a>, value: &mut Value<'a>, arguments: &[Argument<'a>]) {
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
