//! Gives lists and records their values, and recognises the messages among them.

use super::flow::Flow;
use super::strings::Argument;
use super::tree::{Expr, Field, Kind};
use super::value::{Messages, Value};
use crate::lint::names::Words;
use crate::lint::role::{Role, claim};

const MAX_TUPLE: usize = 6;

impl<'a> Flow<'a> {
    pub fn list(&mut self, elements: &'a [Expr<'a>]) -> Value<'a> {
        if let [speaker, content] = elements
            && let Some(role) = self.speaker("", speaker)
        {
            let content = self.eval(content);
            return self.sinks.message(role, content);
        }
        let values = elements.iter().map(|element| self.eval(element)).collect::<Vec<_>>();
        let is_tuple = values.len() <= MAX_TUPLE && values.iter().any(Value::changes);
        // One level is enough, and keeps nested lists from holding copies of each other.
        let flat = |value: &Value<'a>| Value { elements: None, ..value.clone() };
        let elements = is_tuple.then(|| values.iter().map(flat).collect());
        Value { elements, ..self.sequence(values) }
    }

    pub fn sequence(&mut self, values: impl IntoIterator<Item = Value<'a>>) -> Value<'a> {
        let mut list = Value::constant();
        values.into_iter().for_each(|value| self.extend(&mut list, value));
        list
    }

    pub fn arguments(&mut self, fields: &'a [Field<'a>]) -> Vec<Argument<'a>> {
        let argument = |field: &'a Field<'a>| {
            let mut value =
                self.callback(field).unwrap_or_else(|| self.eval_as(field.name, &field.value));
            // Should the template be in another file, this is the nearest place to it.
            let bare = value
                .text
                .marks
                .iter_mut()
                .filter(|mark| mark.literal.is_none() && !field.name.is_empty());
            bare.for_each(|mark| mark.at = field.value.span.clone());
            (field.name, value)
        };
        fields.iter().map(argument).collect()
    }

    /// What the function gives that `instructions=describe` hands over to be called.
    fn callback(&mut self, field: &Field<'a>) -> Option<Value<'a>> {
        let is_named = match &field.value.kind {
            Kind::Name(_) => !self.is_variable(&field.value),
            Kind::Member(object, _) => self.is_self(object),
            _ => false,
        };
        let [index] = self.named.get(field.value.last_name()).filter(|_| is_named)?[..] else {
            return None;
        };
        claim(&Words::of(field.name)).filter(|claim| claim.role != Role::Tools)?;
        Some(self.result(index))
    }

    pub fn record(&mut self, name: &'a str, fields: &'a [Field<'a>]) -> Value<'a> {
        let values = self.arguments(fields);
        let is_list = !fields.is_empty() && fields.iter().all(|field| field.name.is_empty());
        if is_list
            && (name.starts_with('[') || values.iter().all(|(_, value)| value.fields.is_none()))
        {
            return self.sequence(values.into_iter().map(|(_, value)| value));
        }
        for (field, value) in &values {
            if !name.is_empty() && !field.is_empty() && !value.is_blank() {
                self.store(name, field, value.clone());
            }
        }
        let record = self.construct(name, fields, &values).unwrap_or_else(|| object(&values));
        Value { type_name: name, ..record }
    }

    /// Shows the named values to the sinks, and gives the message that they make up, if they do.
    pub fn construct(
        &mut self,
        name: &str,
        fields: &'a [Field<'a>],
        values: &[Argument<'a>],
    ) -> Option<Value<'a>> {
        self.sinks.fields(name, values);
        // Gemini's SDK wants a role even for the system instruction.
        if name.ends_with("FromText") {
            return values.first().map(|(_, text)| text.clone());
        }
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
}

/// A record of the named values, and of the fields of those that are spread into it.
pub fn object<'a>(values: &[Argument<'a>]) -> Value<'a> {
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
