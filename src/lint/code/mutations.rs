//! Models the calls that add to a variable or sort it.

use super::calls::Call;
use super::flow::Flow;
use super::strings::{Argument, Style};
use super::tree::Kind;
use super::value::{Messages, Value};
use crate::lint::volatile::Volatile;

#[rustfmt::skip]
const APPENDS: &[&str] = &[
    "append", "extend", "push", "push str", "add", "write", "write string", "write str", "insert",
    "unshift", "insert str", "replace range",
];

impl<'a> Flow<'a> {
    pub fn mutation(
        &mut self,
        call: &Call<'a>,
        receiver: &Value<'a>,
        arguments: &[Argument<'a>],
    ) -> Option<Value<'a>> {
        let first = call.fields.first().map(|field| &field.value);
        let is_package = call.object.is_some_and(|object| {
            ["sort", "slices", "random", "rand"].contains(&object.last_name())
        });
        let is_macro = self.text[call.callee.span.end..].starts_with('!');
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
        } else if ["Execute", "ExecuteTemplate"].contains(&call.callee.last_name()) {
            let text =
                self.fill(receiver.clone(), arguments.get(1..).filter(|data| !data.is_empty())?);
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
}
