//! Models the calls that format text or fill a template.

use super::calls::Call;
use super::flow::Flow;
use super::strings::{Argument, Style};
use super::tree::Kind;
use super::value::Value;

const FILLS: &[&str] =
    &["format", "render", "substitute", "partial", "template", "fill", "interpolate"];

impl<'a> Flow<'a> {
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
            let style = if call.object.is_none() { Style::Braces } else { Style::Verbs };
            Some(self.format(format.clone(), rest, style))
        } else if call.name.is(&["format"])
            && receiver.composed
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
        } else if let ("re.sub", [_, (_, value), (_, text), ..]) = (call.path.as_str(), arguments) {
            Some(self.replace(text.clone(), &self.text[call.fields[0].value.span.clone()], value))
        } else if call.name.is(&["replace"]) {
            Some(receiver.clone())
        } else if call.name.is(&["invoke", "ainvoke", "stream", "astream"])
            && receiver.has_placeholders()
        {
            // A chain fills its template, and gives back the model's answer.
            self.fill(receiver.clone(), arguments);
            Some(Value::default())
        } else if let Kind::Name(name) = call.callee.kind
            && let Some(compiled) = self.stored(name).filter(|value| value.has_placeholders())
        {
            Some(self.fill(compiled.clone(), arguments))
        } else if call.name.has(FILLS) && !is_time {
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
}
