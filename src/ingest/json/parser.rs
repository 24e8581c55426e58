//! Parses JSON into an arena, skipping the parts of prompts that it has seen before.

use std::cell::OnceCell;

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;

use super::key::{KeyFilter, KeyHash};
use super::layouts::{KnownKey, NextKeys};
use super::memo::{KnownValue, Memo, MemoKeys};
use super::strings::{StringEnd, first_special_byte, string_end, unescape};
use super::value::{HashedMember, Json, LazyJson, Object, Spelling};
use crate::model::{Field, Section, hash};

const DEEPEST: u16 = 128;

/// Twice the number of messages that Anthropic accepts in one request.
const MOST_PROMPT_ITEMS: usize = 200_000;

/// Why some bytes are not JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    #[error("the JSON ends early")]
    Unfinished,
    #[error("the JSON is nested deeper than the limit of 128 levels")]
    TooDeep,
    #[error("a prompt has more than the limit of 200,000 messages or tools")]
    TooMany,
    #[error("the text is not valid UTF-8")]
    NotUtf8,
    #[error("invalid JSON: {0}")]
    Syntax(&'static str),
}

/// A failure to parse, with enough context to read the rest of a long document item by item.
#[derive(Debug)]
pub struct ParseError<'a> {
    pub reason: Malformed,
    /// The fields that were open, outermost first: each key, and where its value starts.
    pub open_fields: Vec<(&'a str, usize)>,
    /// The offset of the first prompt field, such as `messages` or `system`, if there was one.
    pub first_prompt_field: Option<usize>,
}

/// A value, and how much of the text it took.
pub struct ParsedValue<'a> {
    pub value: Json<'a>,
    pub len: usize,
    /// If this is false, the value has no line end in it.
    pub may_span_lines: bool,
}

/// What the parser has to do besides building the tree.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Zone {
    /// Outside any prompt: look for the fields that hold one.
    Envelope,
    /// Inside a message or a tool definition: do nothing extra.
    Content,
}

/// Where in a record a value is.
#[derive(Clone, Copy)]
struct Level<'a> {
    zone: Zone,
    /// The keys that objects at this place began with in earlier records.
    first_keys: Option<&'a NextKeys>,
}

impl Level<'_> {
    const UNKNOWN_CONTENT: Self = Self { zone: Zone::Content, first_keys: None };

    /// Most objects have no more members than this, so their list need not be moved as it grows.
    fn usual_members(self) -> usize {
        if self.zone == Zone::Envelope { 8 } else { 4 }
    }
}

/// `QUOTED` says that the parser is inside a string that holds JSON, where every quote is written
/// `\"`.
pub struct Parser<'a, const QUOTED: bool> {
    text: &'a str,
    at: usize,
    bump: &'a Bump,
    memo: Option<&'a Memo>,
    /// Where `text` starts in its chunk, if it is part of one.
    offset: Option<u32>,
    /// How many objects and lists are open.
    depth: u16,
    /// The position after the latest line end, or after a skipped value that has one.
    last_line_end: usize,
    /// Why parsing failed. It is stored here so that the parsing functions can return a small
    /// `Option` instead of a `Result`.
    failure: Malformed,
    open_fields: Vec<(&'a str, usize)>,
    first_prompt_field: Option<usize>,
}

impl<'a, const QUOTED: bool> Parser<'a, QUOTED> {
    const QUOTE: &'static [u8] = if QUOTED { b"\\\"" } else { b"\"" };

    #[inline]
    pub fn new(text: &'a str, offset: Option<u32>, bump: &'a Bump, memo: Option<&'a Memo>) -> Self {
        Self {
            text,
            at: 0,
            bump,
            memo,
            offset,
            depth: 0,
            last_line_end: 0,
            failure: Malformed::Unfinished,
            open_fields: Vec::new(),
            first_prompt_field: None,
        }
    }

    /// The value that the text starts with.
    #[inline]
    pub fn first_value(&mut self) -> Result<ParsedValue<'a>, ParseError<'a>> {
        let Some(value) = self.outermost() else {
            let mut open_fields = std::mem::take(&mut self.open_fields);
            open_fields.reverse();
            let (reason, first_prompt_field) = (self.failure, self.first_prompt_field);
            return Err(ParseError { reason, open_fields, first_prompt_field });
        };
        Ok(ParsedValue { value, len: self.at, may_span_lines: self.last_line_end > 0 })
    }

    fn outermost(&mut self) -> Option<Json<'a>> {
        let layouts = self.memo.map(|memo| &memo.layouts);
        let first_keys = layouts.map(|all| if QUOTED { &all.quoted } else { &all.plain });
        let level = Level { zone: Zone::Envelope, first_keys };
        match self.peek()? {
            // A top-level list is probably the messages of a trace or the events of a stream, so
            // its items may repeat and can be skipped.
            b'[' => self.prompt_list(level).map(Json::List),
            opening => self.value(opening, level),
        }
    }

    #[cold]
    fn fail<T>(&mut self, reason: Malformed) -> Option<T> {
        self.failure = reason;
        None
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// The next byte that is not white space.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        match self.text.as_bytes().get(self.at) {
            Some(&byte) if byte > b' ' => Some(byte),
            _ => self.skip_white_space(),
        }
    }

    #[inline(never)]
    fn skip_white_space(&mut self) -> Option<u8> {
        loop {
            match self.text.as_bytes().get(self.at) {
                Some(b' ' | b'\r' | b'\t') => {}
                Some(b'\n') => self.last_line_end = self.at + 1,
                Some(&byte) => return Some(byte),
                None => return self.fail(Malformed::Unfinished),
            }
            self.at += 1;
        }
    }

    /// `opening` is the value's first byte. The functions that this calls return references, which
    /// stay in registers. A whole `Json` would come back through memory, which is much slower.
    #[inline(always)]
    fn value(&mut self, opening: u8, level: Level<'a>) -> Option<Json<'a>> {
        if let Some(text) = self.short_string(opening) {
            return Some(Json::Text(text));
        }
        match opening {
            b'"' | b'\\' => self.long_string(level).map(LazyValue::json),
            b'{' => self.object(level).map(Json::Object),
            b'[' => self.list(1, |parser, opening| parser.value(opening, level)).map(Json::List),
            b'0'..=b'9' => self.number().map(Json::Number),
            _ => self.word(),
        }
    }

    fn object(&mut self, level: Level<'a>) -> Option<&'a Object<'a>> {
        let (start, bump) = (self.at, self.bump);
        let mut members = BumpVec::with_capacity_in(level.usual_members(), bump);
        let (mut keys, mut expected) = (KeyFilter::EMPTY, level.first_keys);
        self.enter()?;
        loop {
            let rest = self.rest();
            if let [b'}', ..] = rest {
                self.at += 1;
                break;
            }
            let (key, hash, prompt_field, known);
            if let Some(found) = expected.and_then(|expected| expected.find(rest)) {
                self.at += found.spelling.len();
                (key, hash, prompt_field) = (&*found.key, found.hash, found.prompt_field);
                known = Some(found);
            } else if let Some(found) = self.next_key(self.at == start + 1, expected)? {
                (key, known) = found;
                (hash, prompt_field) = (KeyHash::of(key), Field::named(key));
            } else {
                break;
            }
            expected = known.map(|known| &known.after);
            let inner = Level { first_keys: known.map(|known| &known.inside), ..level };
            let (opening, value_start) = (self.peek()?, self.at);
            let value = match prompt_field.filter(|&field| may_be_prompt(field, opening, level)) {
                Some(_) => self.prompt_field(opening, inner),
                None => self.value(opening, inner),
            };
            let Some(value) = value else {
                self.open_fields.push((key, value_start));
                return None;
            };
            keys.add(hash);
            members.push(HashedMember { key, hash, value });
        }
        self.depth -= 1;
        let (members, offset) = (members.into_bump_slice(), self.offset_of(start));
        Some(bump.alloc_with(|| Object { members, keys, offset }))
    }

    /// Steps over a key that was not `expected`, up to its value, and learns it. Returns
    /// `Some(None)` if the object ends instead.
    #[inline(never)]
    fn next_key(
        &mut self,
        is_first: bool,
        expected: Option<&'a NextKeys>,
    ) -> Option<Option<(&'a str, Option<&'a KnownKey>)>> {
        let start = self.at;
        let Some(opening) = self.next_member(b'}', is_first)? else { return Some(None) };
        let key = match self.short_string(opening) {
            Some(key) => key,
            None if matches!(opening, b'"' | b'\\') => {
                self.long_string(Level::UNKNOWN_CONTENT)?.json().text()?
            }
            None => return self.fail(Malformed::Syntax("expected a key")),
        };
        if self.peek()? != b':' {
            return self.fail(Malformed::Syntax("expected `:`"));
        }
        self.at += 1;
        self.peek()?;
        let learn = |(memo, position): (&Memo, _)| {
            memo.layouts.learn(position, &self.text[start..self.at], key)
        };
        Some(Some((key, self.memo.zip(expected).and_then(learn))))
    }

    /// `item` parses one item, given its first byte.
    #[inline(never)]
    fn list(
        &mut self,
        usual_items: usize,
        mut item: impl FnMut(&mut Self, u8) -> Option<Json<'a>>,
    ) -> Option<&'a [Json<'a>]> {
        let mut items = BumpVec::with_capacity_in(usual_items, self.bump);
        self.enter()?;
        while let Some(opening) = self.next_member(b']', items.is_empty())? {
            items.push(item(self, opening)?);
        }
        self.depth -= 1;
        Some(items.into_bump_slice())
    }

    /// Steps into an object or a list.
    #[inline(always)]
    fn enter(&mut self) -> Option<()> {
        (self.at, self.depth) = (self.at + 1, self.depth + 1);
        if self.depth <= DEEPEST { Some(()) } else { self.fail(Malformed::TooDeep) }
    }

    /// Steps to the next member of an object or a list, and returns its first byte. If there is
    /// none, steps over `close` and returns `Some(None)`.
    #[inline(always)]
    fn next_member(&mut self, close: u8, is_first: bool) -> Option<Option<u8>> {
        match self.peek()? {
            byte if byte == close => {
                self.at += 1;
                Some(None)
            }
            byte if is_first => Some(Some(byte)),
            b',' => {
                self.at += 1;
                match self.peek()? {
                    byte if byte == close => self.fail(Malformed::Syntax("trailing comma")),
                    byte => Some(Some(byte)),
                }
            }
            _ if close == b'}' => self.fail(Malformed::Syntax("expected `,` or `}`")),
            _ => self.fail(Malformed::Syntax("expected `,` or `]`")),
        }
    }

    /// Steps over the value that starts with `opening`, if it is a short string with no escapes.
    #[inline(always)]
    fn short_string(&mut self, opening: u8) -> Option<&'a str> {
        if opening != Self::QUOTE[0] || (QUOTED && !self.rest().starts_with(Self::QUOTE)) {
            return None;
        }
        let start = self.at + Self::QUOTE.len();
        let content = self.text.get(start..)?;
        let (string, after) = content.split_at_checked(first_special_byte(content.as_bytes())?)?;
        after.as_bytes().strip_prefix(Self::QUOTE)?;
        self.at = start + string.len() + Self::QUOTE.len();
        Some(string)
    }

    /// Any string. It is not unescaped until a reader asks for its text.
    #[inline(never)]
    fn long_string(&mut self, level: Level) -> Option<&'a LazyValue<'a>> {
        let start = self.at;
        let embedded = if level.zone == Zone::Envelope { self.embedded_json() } else { None };
        if embedded.is_none() {
            self.skip_string()?;
        }
        Some(self.lazy(start, None, None, embedded))
    }

    fn skip_string(&mut self) -> Option<()> {
        let Some(content) = self.rest().strip_prefix(Self::QUOTE) else {
            return self.fail(Malformed::Syntax("expected a value"));
        };
        match string_end(content, QUOTED) {
            StringEnd::After(len) => self.at += Self::QUOTE.len() + len,
            StringEnd::NotClosed => return self.fail(Malformed::Syntax("a string is not closed")),
            StringEnd::Unfinished => return self.fail(Malformed::Unfinished),
        }
        Some(())
    }

    fn holds_json(&self) -> bool {
        !QUOTED && (self.rest().starts_with(b"\"{\\\"") || self.rest().starts_with(b"\"[{\\\""))
    }

    /// Parses the JSON inside a string in place, as for a HAR file's request bodies. Repeated
    /// messages can then be skipped without being unescaped. Returns `None` on any failure, and the
    /// caller then reads a plain string.
    fn embedded_json(&mut self) -> Option<Json<'a>> {
        if !self.holds_json() {
            return None;
        }
        let mut inner = Parser::<true>::new(self.text, self.offset, self.bump, self.memo);
        (inner.at, inner.depth) = (self.at + 1, self.depth);
        let value = inner.outermost()?;
        inner.rest().strip_prefix(b"\"")?;
        self.at = inner.at + 1;
        self.last_line_end = self.last_line_end.max(inner.last_line_end);
        Some(value)
    }

    /// Parses the value of a field such as `messages` or `system`, which later records probably
    /// repeat. If the field is not really a prompt, the parsed value is still right.
    #[inline(always)]
    fn prompt_field(&mut self, opening: u8, level: Level<'a>) -> Option<Json<'a>> {
        self.first_prompt_field.get_or_insert(self.at);
        match opening {
            b'[' => self.prompt_list(level).map(Json::List),
            _ if self.holds_json() => self.long_string(level).map(LazyValue::json),
            _ => self.prompt_item(opening, &mut 0, level).map(LazyValue::json),
        }
    }

    fn prompt_list(&mut self, level: Level<'a>) -> Option<&'a [Json<'a>]> {
        let (mut count, mut previous) = (0, 0);
        let inner = Level { zone: Zone::Content, ..level };
        self.list(16, |parser, opening| {
            count += 1;
            match opening {
                _ if count > MOST_PROMPT_ITEMS => parser.fail(Malformed::TooMany),
                b'{' | b'"' | b'\\' => {
                    parser.prompt_item(opening, &mut previous, inner).map(LazyValue::json)
                }
                _ => parser.value(opening, inner),
            }
        })
    }

    /// A message, a tool or a system prompt, as an object or a string. `previous` holds the hash of
    /// the item before it.
    fn prompt_item(
        &mut self,
        opening: u8,
        previous: &mut u64,
        level: Level<'a>,
    ) -> Option<&'a LazyValue<'a>> {
        let (start, rest) = (self.at, self.rest());
        let memo = self.memo.zip(MemoKeys::new(rest, *previous, QUOTED));
        if let Some(known) = memo.and_then(|(memo, keys)| memo.recall(keys, rest)) {
            (self.at, *previous) = (start + known.len, known.hash);
            if known.spans_lines {
                self.last_line_end = self.at;
            }
            return Some(self.lazy(start, Some(known.hash), None, None));
        }
        let object = match opening {
            b'{' => Some(self.object(Level { zone: Zone::Content, ..level })?),
            _ => self.skip_string().map(|()| None)?,
        };
        let (len, spans_lines) = (self.at - start, self.last_line_end > start);
        *previous = hash(&rest[..len]);
        self.memo.inspect(|memo| memo.prefetch_after(*previous));
        if let Some((memo, keys)) = memo {
            memo.learn(keys, KnownValue { len, hash: *previous, spans_lines });
        }
        Some(self.lazy(start, Some(*previous), object, None))
    }

    /// The value from `start` up to the current position.
    #[inline(always)]
    fn lazy(
        &self,
        start: usize,
        hash: Option<u64>,
        object: Option<&'a Object<'a>>,
        embedded: Option<Json<'a>>,
    ) -> &'a LazyValue<'a> {
        let raw = &self.text[start..self.at];
        let spelling = Spelling { raw, is_quoted: QUOTED, offset: self.offset_of(start), hash };
        let value = || object.map(Json::Object).map_or_else(OnceCell::new, OnceCell::from);
        self.bump.alloc_with(|| LazyValue { spelling, bump: self.bump, value: value(), embedded })
    }

    fn offset_of(&self, at: usize) -> Option<u32> {
        self.offset.map(|offset| offset + at as u32)
    }

    /// A number that starts with a digit.
    #[inline(always)]
    fn number(&mut self) -> Option<&'a str> {
        let rest = self.rest();
        let mut len = leading_digits(rest);
        if let [b'.', b'0'..=b'9', ..] = rest[len..] {
            len += 1 + leading_digits(&rest[len + 1..]);
        }
        if rest.get(len).is_some_and(is_in_word) {
            return if let Json::Number(digits) = self.word()? { Some(digits) } else { None };
        }
        self.at += len;
        self.text.get(self.at - len..self.at)
    }

    /// A keyword, or a number with a sign or an exponent. Python writes `NaN` and `Infinity`, which
    /// become null.
    #[inline(always)]
    fn word(&mut self) -> Option<Json<'a>> {
        let (start, rest) = (self.at, self.rest());
        self.at += rest.iter().take_while(|byte| is_in_word(byte)).count();
        match &self.text[start..self.at] {
            "null" | "NaN" | "Infinity" | "-Infinity" => Some(Json::Null),
            "true" => Some(Json::True),
            "false" => Some(Json::False),
            word if is_number(word) => Some(Json::Number(word)),
            word if word.len() == rest.len() => self.fail(Malformed::Unfinished),
            _ => self.fail(Malformed::Syntax("expected a value")),
        }
    }
}

/// Whether a value that starts with `opening` has a type that this field of a prompt can have.
fn may_be_prompt(field: Field, opening: u8, level: Level) -> bool {
    level.zone == Zone::Envelope
        && (matches!(opening, b'"' | b'\\' | b'[')
            || (opening == b'{' && field.section() == Section::System))
}

fn is_in_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.')
}

fn leading_digits(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

fn is_number(word: &str) -> bool {
    let digit = |character: char| character.is_ascii_digit();
    word.strip_prefix('-').unwrap_or(word).starts_with(digit)
        && word.ends_with(digit)
        && word.parse::<f64>().is_ok()
}

/// A string that has not been unescaped, or a prompt item that may not have been parsed.
struct LazyValue<'a> {
    spelling: Spelling<'a>,
    bump: &'a Bump,
    value: OnceCell<Json<'a>>,
    embedded: Option<Json<'a>>,
}

impl<'a> LazyValue<'a> {
    fn json(&'a self) -> Json<'a> {
        Json::Lazy(self)
    }

    fn decode(&self) -> Json<'a> {
        let Spelling { raw, is_quoted, offset, .. } = self.spelling;
        if raw.starts_with('{') {
            let level = Level::UNKNOWN_CONTENT;
            let object = match is_quoted {
                true => Parser::<true>::new(raw, offset, self.bump, None).object(level),
                false => Parser::<false>::new(raw, offset, self.bump, None).object(level),
            };
            // The same bytes were parsed before, so this does not fail.
            return object.map_or(Json::Null, Json::Object);
        }
        let string = if is_quoted { unescape(raw, self.bump) } else { raw };
        Json::Text(unescape(&string[1..string.len() - 1], self.bump))
    }
}

impl LazyJson for LazyValue<'_> {
    fn value(&self) -> &Json<'_> {
        self.value.get_or_init(|| self.decode())
    }

    fn object(&self) -> Option<&Object<'_>> {
        match self.spelling.raw.starts_with('{').then(|| self.value())? {
            Json::Object(object) => Some(object),
            _ => None,
        }
    }

    fn spelling(&self) -> Spelling<'_> {
        self.spelling
    }

    fn embedded(&self) -> Option<Json<'_>> {
        self.embedded
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    fn parse(text: &str, memo: Option<&Memo>) -> Result<String, Malformed> {
        let bump = Bump::new();
        let parsed = Parser::<false>::new(text, Some(0), &bump, memo).first_value();
        parsed.map(|parsed| parsed.value.to_string()).map_err(|error| error.reason)
    }

    #[test]
    fn repairs_what_common_writers_get_wrong() {
        for (text, repaired) in [
            (r#"{"a":NaN,"b":[-Infinity,Infinity,"NaN"]}"#, r#"{"a":null,"b":[null,null,"NaN"]}"#),
            (r#"{"a":"\ud83d"}"#, "{\"a\":\"\u{fffd}\"}"),
            ("{\"a\":\"raw\ttab\"}", r#"{"a":"raw\ttab"}"#),
            ("[12345678901234567891,-1.5e3]", "[12345678901234567891,-1.5e3]"),
        ] {
            assert_eq!(parse(text, None).as_deref(), Ok(repaired));
        }
    }

    #[test]
    fn names_what_cannot_be_repaired() {
        for (text, reason) in [
            (r#"{"a":1,}"#, Malformed::Syntax("trailing comma")),
            (r#"{"a" 1}"#, Malformed::Syntax("expected `:`")),
            (r#"{a:1}"#, Malformed::Syntax("expected a key")),
            (r#"{"a":OK}"#, Malformed::Syntax("expected a value")),
            (r#"{"a":1.2.3}"#, Malformed::Syntax("expected a value")),
            (r#"[1 2]"#, Malformed::Syntax("expected `,` or `]`")),
            ("{\"a\":\"cut\n{\"a\":1}", Malformed::Syntax("a string is not closed")),
            (r#"{"a":"cut"#, Malformed::Unfinished),
            (r#"{"a":tr"#, Malformed::Unfinished),
            (&"[".repeat(200), Malformed::TooDeep),
        ] {
            assert_eq!(parse(text, None), Err(reason), "{text}");
        }
    }

    fn values() -> impl Strategy<Value = Value> {
        let text = || r#"([a-z ]{0,40}["\\\n{}\[\],é😀]){0,6}"#;
        let leaf = prop_oneof![
            text().prop_map(Value::from),
            any::<i64>().prop_map(Value::from),
            any::<Option<bool>>().prop_map(Value::from),
        ];
        leaf.prop_recursive(3, 24, 4, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((text(), inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: prop::test_runner::RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn agrees_with_serde_json_whatever_is_skipped(items in prop::collection::vec(values(), 0..5)) {
            let body = json!({"messages": items, "system": items.first()});
            let record = json!({"request": body, "text": body.to_string()}).to_string();
            let memo = Memo::new(64);
            for memo in [None, Some(&memo), Some(&memo)] {
                let bump = Bump::new();
                let parsed = Parser::<false>::new(&record, Some(0), &bump, memo).first_value().unwrap().value;
                prop_assert_eq!(parsed.to_string(), record.clone());
                let Json::Lazy(text) = parsed["text"] else { panic!("the string has escapes") };
                prop_assert_eq!(text.embedded().unwrap().to_string(), body.to_string());
            }
        }
    }
}
