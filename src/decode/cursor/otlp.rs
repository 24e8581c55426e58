//! Steps through an export of OTLP, where prompts lie deep and each attribute is two objects.

use super::Cursor;
use crate::decode::names;
use crate::json::{Fields, Json, Malformed};

impl<'a> Cursor<'_, 'a> {
    /// A list, from whose items the lists named in `below` lead down to the spans.
    pub(super) fn otlp(&mut self, below: &[&str]) -> Result<Json<'a>, Malformed> {
        self.list(|cursor| {
            cursor.object(|cursor, key, _| match (below, cursor.peek()?) {
                ([], b'[') if key == "attributes" => cursor.attributes(),
                ([next, below @ ..], b'[') if key == *next => cursor.otlp(below),
                _ => cursor.parse(),
            })
        })
    }

    /// Reads `[{"key": "a", "value": {"intValue": 1}}]` as `{"a": 1}`.
    fn attributes(&mut self) -> Result<Json<'a>, Malformed> {
        let mut attributes = Fields::roomy();
        self.each_until(b']', |cursor| {
            if cursor.peek()? != b'{' {
                return cursor.parse().map(drop);
            }
            let (mut name, mut value) = Default::default();
            cursor.each_until(b'}', |cursor| {
                match &*cursor.key()? {
                    "key" => name = cursor.parse()?,
                    "value" => value = cursor.untyped(Json::str(&name))?,
                    _ => _ = cursor.parse()?,
                }
                Ok(())
            })?;
            if let Json::Text(name) = name {
                attributes.push(name, value);
            }
            Ok(())
        })?;
        Ok(Json::Object(attributes))
    }

    fn untyped(&mut self, name: &str) -> Result<Json<'a>, Malformed> {
        if self.peek()? != b'{' {
            return self.parse();
        }
        let mut value = Json::Null;
        self.each_until(b'}', |cursor| {
            cursor.key()?;
            cursor.peek()?;
            value = cursor
                .step_into(names::held_in_attribute(name))
                .map_or_else(|| cursor.parse(), Ok)?;
            Ok(())
        })?;
        Ok(value)
    }
}
