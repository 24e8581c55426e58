//! Where the values of one record live, whether they are parsed or built by a reader.

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;

use super::key::{KeyFilter, KeyHash};
use super::memo::Memo;
use super::parser::{Malformed, ParseError, ParsedValue, Parser};
use super::value::{HashedMember, Json, Member, Object};

/// Makes [`Json`] values. They are all freed at once, when the record has been read.
#[derive(Clone, Copy)]
pub struct Arena<'a> {
    bump: &'a Bump,
    memo: Option<&'a Memo>,
}

impl<'a> Arena<'a> {
    /// With a `memo`, the parser skips values that it has seen before. The results are the same
    /// without one.
    pub fn new(bump: &'a Bump, memo: Option<&'a Memo>) -> Self {
        Self { bump, memo }
    }

    /// The value that `text` starts with. `offset` is where `text` starts in its
    /// chunk, if it is part of one.
    pub fn parse_first(
        self,
        text: &'a str,
        offset: Option<u32>,
    ) -> Result<ParsedValue<'a>, ParseError<'a>> {
        Parser::<false>::new(text, offset, self.bump, self.memo).first_value()
    }

    /// The value of `text`, if all of it is JSON.
    pub fn parse(self, text: &'a str) -> Option<Json<'a>> {
        let ParsedValue { value, len, .. } = self.parse_first(text, None).ok()?;
        text[len..].trim_ascii().is_empty().then_some(value)
    }

    /// Parses a string that contains a JSON object or a list of objects. Any other value is
    /// returned unchanged.
    ///
    /// Many loggers write a body as a string of JSON. It is an error if that string starts like
    /// JSON but does not parse, as when the logger has cut it short.
    pub fn unquote(self, value: Json<'a>) -> Result<Json<'a>, Malformed> {
        if let Some(embedded) = embedded(value) {
            return Ok(embedded);
        }
        let text = if value.is_text() { value.str() } else { return Ok(value) };
        let mut opening = text.bytes().filter(|byte| !byte.is_ascii_whitespace());
        match (opening.next(), opening.next()) {
            (Some(b'{'), Some(b'"' | b'}')) | (Some(b'['), Some(b'{')) => {
                let ParsedValue { value: first, len, .. } =
                    self.parse_first(text, None).map_err(|error| error.reason)?;
                // Several objects in a row are the events of a stream, which is read as text.
                Ok(if text[len..].trim_start().starts_with('{') { value } else { first })
            }
            _ => Ok(value),
        }
    }

    /// Like `unquote`, but accepts any list, and returns a string unchanged if it does not parse.
    pub fn unquote_or_keep(self, value: Json<'a>) -> Json<'a> {
        let parsed = || match value.is_text() && value.str().trim_start().starts_with(['{', '[']) {
            true => self.parse(value.str()),
            false => None,
        };
        embedded(value).or_else(parsed).unwrap_or(value)
    }

    pub fn str(self, text: &str) -> &'a str {
        self.bump.alloc_str(text)
    }

    pub fn text(self, text: &str) -> Json<'a> {
        Json::Text(self.str(text))
    }

    pub fn list(self, items: impl IntoIterator<Item = Json<'a>>) -> Json<'a> {
        Json::List(BumpVec::from_iter_in(items, self.bump).into_bump_slice())
    }

    pub fn object(self, members: impl IntoIterator<Item = Member<'a>>) -> Json<'a> {
        let hashed = |(key, value)| HashedMember { key, hash: KeyHash::of(key), value };
        let members =
            BumpVec::from_iter_in(members.into_iter().map(hashed), self.bump).into_bump_slice();
        let mut keys = KeyFilter::EMPTY;
        members.iter().for_each(|member| keys.add(member.hash));
        Json::Object(self.bump.alloc(Object { members, keys, offset: None }))
    }

    /// A copy of `object` in which these fields are added or replaced.
    pub fn with(self, object: Json<'a>, changes: impl IntoIterator<Item = Member<'a>>) -> Json<'a> {
        let mut copy = ObjectBuilder::from(object);
        changes.into_iter().for_each(|(key, value)| copy.set(key, value));
        copy.build(self)
    }
}

fn embedded(value: Json) -> Option<Json> {
    if let Json::Lazy(lazy) = value { lazy.embedded() } else { None }
}

/// An object that is put together field by field, as from the events of a stream.
#[derive(Default)]
pub struct ObjectBuilder<'a> {
    members: Vec<Member<'a>>,
    /// The strings that are still growing.
    texts: Vec<(&'a str, String)>,
}

impl<'a> From<Json<'a>> for ObjectBuilder<'a> {
    fn from(object: Json<'a>) -> Self {
        Self { members: object.fields().collect(), texts: Vec::new() }
    }
}

impl<'a> ObjectBuilder<'a> {
    /// The field's value, without any text that was appended to it.
    pub fn get(&self, key: &str) -> Json<'a> {
        self.members.iter().find(|(name, _)| *name == key).map_or(Json::Null, |member| member.1)
    }

    pub fn set(&mut self, key: &'a str, value: Json<'a>) {
        match self.members.iter_mut().find(|(name, _)| *name == key) {
            Some(member) => member.1 = value,
            None => self.members.push((key, value)),
        }
    }

    /// Copies every field of `newer` that is not null, replacing any field of the same name.
    pub fn update(&mut self, newer: Json<'a>) {
        for (key, value) in newer.fields().filter(|(_, value)| value.exists()) {
            self.set(key, value);
        }
    }

    /// Appends to a string field. A missing field starts empty.
    pub fn append(&mut self, key: &'a str, more: &str) {
        match self.texts.iter_mut().find(|(name, _)| *name == key) {
            Some((_, text)) => text.push_str(more),
            None => self.texts.push((key, [self.get(key).str(), more].concat())),
        }
    }

    pub fn build(mut self, arena: Arena<'a>) -> Json<'a> {
        for (key, text) in std::mem::take(&mut self.texts) {
            self.set(key, arena.text(&text));
        }
        arena.object(self.members)
    }
}
