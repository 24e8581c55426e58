//! Models any other call, which at most passes on its receiver or an argument.

use super::calls::Call;
use super::flow::Flow;
use super::library;
use super::records::object;
use super::strings::Argument;
use super::value::Value;

impl<'a> Flow<'a> {
    pub fn other_call(
        &mut self,
        call: &Call<'a>,
        receiver: Value<'a>,
        arguments: &[Argument<'a>],
    ) -> Value<'a> {
        let values = || arguments.iter().map(|(_, value)| value.clone());
        let last = call.callee.last_name();
        if let Some(value) = self.collection_call(call, &receiver, arguments) {
            return value;
        }
        if wraps_argument(call, arguments) {
            return values().next().unwrap_or_default();
        }
        // `", ".join(names)`, `str(now)` and `json.dumps(state)` work on their argument.
        let is_separator = call.name.is(&["join"]) && receiver.literal.is_some();
        let is_method = call.object.is_some_and(|object| self.is_variable(object))
            && !call.name.has(&["join", "format"]);
        let works_on_receiver = (is_method || !receiver.is_blank()) && !is_separator;
        let written = receiver.literal.clone();
        let subject =
            if works_on_receiver { receiver } else { values().next().unwrap_or_default() };
        let mut value = library::property(subject, last);
        if call.name.has(&["map"])
            && let Some(mapped) =
                values().next_back().filter(|mapped| mapped.composed || mapped.changes())
        {
            value.merge(Value { fields: None, literal: None, ..mapped });
        }
        self.apply_format(call, written, &mut value, arguments);
        // What else is given may have been filled in.
        value.literal.take_if(|_| arguments.len() > usize::from(!works_on_receiver));
        value
    }

    /// A call that makes a list or a record, reads a record or updates one.
    fn collection_call(
        &mut self,
        call: &Call<'a>,
        receiver: &Value<'a>,
        arguments: &[Argument<'a>],
    ) -> Option<Value<'a>> {
        let values = arguments.iter().map(|(_, value)| value.clone());
        let is_named = arguments.iter().any(|(name, _)| !name.is_empty());
        let last = call.callee.last_name();
        match call.name.as_str() {
            "append" | "vec" | "concat" | "new replacer" => {
                Some(self.sequence(call.object.map(|_| receiver.clone()).into_iter().chain(values)))
            }
            "sprint" | "sprintln" => {
                Some(Value { composed: true, ..self.sequence(values).stringified() })
            }
            "field"
                if let Some((_, default)) =
                    arguments.iter().find(|(key, _)| key.starts_with("default")) =>
            {
                Some(default.clone())
            }
            "dict" | "context" if is_named || last == "dict" => Some(object(arguments)),
            _ if is_named && last.starts_with(char::is_uppercase) => Some(object(arguments)),
            "locals" => {
                let variables = self.frame().variables.iter().filter(|(_, value)| value.changes());
                Some(object(&Vec::from_iter(variables.map(|(name, value)| (*name, value.clone())))))
            }
            "get" => {
                let key = arguments.first()?.1.literal.clone();
                Some(
                    key.and_then(|key| receiver.field(&self.text[key]).cloned())
                        .unwrap_or_default(),
                )
            }
            "update" => {
                let added = object(arguments).fields.unwrap_or_default();
                self.update(call.object?, |record| {
                    added.iter().for_each(|(name, value)| record.set_field(name, value.clone()))
                });
                Some(Value::default())
            }
            // A field that holds a closure holds its result.
            _ => receiver.field(last).cloned(),
        }
    }
}

/// Whether the call gives its first argument back as another type.
fn wraps_argument(call: &Call, arguments: &[Argument]) -> bool {
    match call.name.as_str() {
        "compile" | "parse" | "must" | "from string" => {
            arguments.first().is_some_and(|(_, template)| template.has_placeholders())
        }
        "new" | "from" => arguments.len() == 1 && !call.path.contains("Error"),
        "json" => call.object.is_none(),
        name => name == "from messages" || call.path == "Promise.all",
    }
}
