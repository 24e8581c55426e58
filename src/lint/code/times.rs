//! Tells how fine a time is once it has been formatted or cut.

use std::ops::Range;

use super::calls::Call;
use super::flow::Flow;
use super::strings::Argument;
use super::value::Value;
use crate::lint::guess;
use crate::lint::volatile::Volatile;

const FORMATTER: &str = "DateTimeFormat";

impl<'a> Flow<'a> {
    /// A call whose effect on a time cannot be told from its name alone.
    pub fn time_call(
        &self,
        call: &Call<'a>,
        receiver: &Value<'a>,
        arguments: &[Argument<'a>],
    ) -> Option<Value<'a>> {
        if call.callee.last_name() == FORMATTER {
            return Some(Value { literal: Some(call.whole.span.clone()), ..Value::constant() });
        } else if call.path == "Date" {
            return arguments.first().map(|(_, time)| time.clone()).filter(Value::is_bare_time);
        } else if !receiver.is_bare_time() || receiver.composed {
            return None;
        }
        let first = call.fields.first().map_or("", |field| &self.text[field.value.span.clone()]);
        let mut date = receiver.clone();
        date.coarsen(Volatile::Date);
        if call.name.is(&["split"]) && ["T", " ", ""].contains(&first) {
            Some(Value { elements: Some([date, receiver.clone()].into()), ..receiver.clone() })
        } else if call.name.is(&["replace"]) {
            arguments.iter().any(|(key, _)| *key == "hour").then_some(date)
        } else {
            let shows_hour = arguments.iter().any(|(_, options)| options.field("hour").is_some());
            (shows_hour && call.name.is(&["to locale date string"])).then(|| receiver.clone())
        }
    }

    /// Makes a time as coarse as the call's format, options or bounds say.
    /// `receiver` is where the object that was called stands written, as a formatter does.
    pub fn apply_format(
        &self,
        call: &Call<'a>,
        receiver: Option<Range<usize>>,
        value: &mut Value<'a>,
        arguments: &[Argument<'a>],
    ) {
        if !value.is_bare_time() {
            return;
        }
        let spans = call.fields.iter().zip(arguments).filter(|(_, (_, value))| !value.changes());
        let formats = spans
            .map(|(field, (_, value))| value.literal.clone().unwrap_or(field.value.span.clone()));
        let mut format: String = formats.map(|span| &self.text[span]).collect::<Vec<_>>().join(" ");
        let formatter = receiver.and_then(|span| self.text[span].split_once(FORMATTER));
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
