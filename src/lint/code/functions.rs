//! Runs the file's own functions.

use super::flow::{Flow, Frame, Limit, fuel_for};
use super::strings::{Argument, by_name};
use super::tree::Kind;
use super::value::{Value, merge_into};

impl<'a> Flow<'a> {
    /// What a function gives whatever its arguments are.
    pub fn result(&mut self, index: usize) -> Value<'a> {
        if self.results[index].is_none() {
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
    pub fn apply(&mut self, index: usize, arguments: &[Argument<'a>]) -> Value<'a> {
        let function = &self.program.functions[index];
        let is_running =
            self.frames.iter().any(|frame| frame.function.is_some_and(|f| f.span == function.span));
        let matters = |(_, value): &(_, Value)| {
            value.unordered.is_some()
                || value.text.fixed > 12
                || value.marks().any(|mark| !mark.guessed)
        };
        if is_running || !arguments.iter().any(matters) {
            return self.result(index);
        }
        if self.fuel < fuel_for(self.text) / 2 {
            self.stopped.get_or_insert((function.span.start, Limit::Fuel));
            return self.result(index);
        }
        self.enter(index, arguments)
    }

    fn enter(&mut self, index: usize, arguments: &[Argument<'a>]) -> Value<'a> {
        let function = &self.program.functions[index];
        let mut frame = Frame { function: Some(function), ..Frame::default() };
        let mut positional =
            arguments.iter().filter(|(name, _)| name.is_empty()).map(|(_, value)| value);
        let named = by_name(arguments);
        for parameter in &function.parameters {
            let given = positional.next();
            for &name in &parameter.names {
                let by_position =
                    if parameter.is_pattern { given.and_then(|v| v.field(name)) } else { given };

                let mut value =
                    named.get(name).copied().or(by_position).cloned().unwrap_or_default();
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
