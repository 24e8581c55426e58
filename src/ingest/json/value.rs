//! A JSON value and the ways to look into it.
//!
//! Lookups are inlined, so that the hash of a literal key is computed at compile time. A debug
//! build would not compute it, and would only grow.

use std::fmt::{self, Write};
use std::ops::Index;

use memchr::memmem;

use super::key::{KeyFilter, KeyHash, Keys};
use crate::model::{hash, mix};

/// A JSON value that is cheap to copy. Objects keep the order of their keys.
///
/// Looking into a value never fails. A missing field reads as null, and so does any field of null,
/// so `record["usage"]["input_tokens"]` needs no checks on the way.
#[derive(Clone, Copy, Default)]
pub enum Json<'a> {
    #[default]
    Null,
    // A `Bool(bool)` would have a field of one byte, and every value would be copied in odd pieces.
    False,
    True,
    /// The number as it was spelled, so that large integers stay exact.
    Number(&'a str),
    Text(&'a str),
    List(&'a [Json<'a>]),
    Object(&'a Object<'a>),
    /// A value that is decoded when it is first used. Every method sees through it, so only code
    /// that matches on the variants needs [`Json::resolved`].
    Lazy(&'a dyn LazyJson),
}

pub type Member<'a> = (&'a str, Json<'a>);

pub struct Object<'a> {
    pub(super) members: &'a [HashedMember<'a>],
    /// Holds the key of every member.
    pub(super) keys: KeyFilter,
    /// Where the object starts in its chunk, if it was parsed from there.
    pub(super) offset: Option<u32>,
}

#[derive(Clone, Copy)]
pub(super) struct HashedMember<'a> {
    pub key: &'a str,
    pub hash: KeyHash,
    pub value: Json<'a>,
}

/// This is a trait so that the cell inside a lazy value does not make [`Json`] invariant in its
/// lifetime, which would force every reader to spell lifetimes out.
pub trait LazyJson {
    fn value(&self) -> &Json<'_>;
    /// Unlike `value`, this does not unescape a string only to find that it is no object.
    fn object(&self) -> Option<&Object<'_>>;
    fn spelling(&self) -> Spelling<'_>;
    /// The JSON inside a string, if the parser has already stepped through it.
    fn embedded(&self) -> Option<Json<'_>>;
}

/// A value's bytes in the log.
#[derive(Clone, Copy)]
pub struct Spelling<'a> {
    pub raw: &'a str,
    /// The value stands inside a string, so `raw` is escaped once more than JSON is.
    pub is_quoted: bool,
    /// Where `raw` starts in its chunk, if it was parsed from there.
    pub offset: Option<u32>,
    /// The hash of `raw`, if the parser needed it.
    pub hash: Option<u64>,
}

impl<'a> Object<'a> {
    #[inline(never)]
    fn find(&self, key: KeyHash) -> Option<&'a Json<'a>> {
        self.members.iter().find(|member| member.hash == key).map(|member| &member.value)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get(&self, key: KeyHash) -> Option<&'a Json<'a>> {
        if self.keys.may_have(key) { self.find(key) } else { None }
    }

    #[inline(never)]
    fn first_of(&self, keys: &[KeyHash]) -> &'a Json<'a> {
        let mut present = keys.iter().filter_map(|&key| self.get(key));
        present.find(|value| value.exists()).unwrap_or(&Json::Null)
    }
}

impl<'a> Json<'a> {
    /// The same value, but never [`Json::Lazy`].
    #[inline]
    pub fn resolved(&self) -> &Self {
        if let Self::Lazy(lazy) = *self { lazy.value() } else { self }
    }

    /// Whether this is anything but null. A missing field is null.
    #[inline]
    pub fn exists(&self) -> bool {
        !matches!(self, Self::Null)
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Self::True)
    }

    pub fn is_false(&self) -> bool {
        matches!(self, Self::False)
    }

    #[inline]
    pub fn is_object(&self) -> bool {
        self.object().is_some()
    }

    /// The parser builds every list at once, so a lazy value is never one.
    pub fn is_list(&self) -> bool {
        matches!(self, Self::List(_))
    }

    /// Unlike [`Json::text`], this does not unescape the string.
    pub fn is_text(&self) -> bool {
        match self {
            Self::Lazy(lazy) => !lazy.spelling().raw.starts_with('{'),
            _ => matches!(self, Self::Text(_)),
        }
    }

    #[inline]
    fn object(&self) -> Option<&'a Object<'a>> {
        match *self {
            Self::Object(object) => Some(object),
            Self::Lazy(lazy) => lazy.object(),
            _ => None,
        }
    }

    #[inline]
    pub fn text(&self) -> Option<&'a str> {
        if let Self::Text(text) = self.resolved() { Some(text) } else { None }
    }

    /// The text, or an empty string if this is not a string.
    #[inline]
    pub fn str(&self) -> &'a str {
        self.text().unwrap_or_default()
    }

    /// A number, or a string that holds one, as CSV cells and OTLP integers do.
    #[inline]
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Number(digits) | Self::Text(digits) => parse_number(digits),
            // A long text is no number, and need not be unescaped to see that.
            Self::Lazy(lazy) if lazy.spelling().raw.len() < 32 => parse_number(self.text()?),
            _ => None,
        }
    }

    /// The items of a list, or none if this is not a list.
    pub fn as_slice(&self) -> &'a [Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub fn items(
        &self,
    ) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator + Clone + use<'a> {
        self.as_slice().iter().copied()
    }

    /// The keys and values of an object, or none if this is not an object.
    pub fn fields(
        &self,
    ) -> impl DoubleEndedIterator<Item = Member<'a>> + ExactSizeIterator + Clone + use<'a> {
        let members = self.object().map_or(&[][..], |object| object.members);
        members.iter().map(|member| (member.key, member.value))
    }

    pub fn key_hashes(&self) -> impl Iterator<Item = KeyHash> + use<'a> {
        self.object().map_or(&[][..], |object| object.members).iter().map(|member| member.hash)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn field(&self, key: &str) -> Option<&'a Self> {
        self.object()?.get(KeyHash::of(key))
    }

    /// Whether the field is present, even as null.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn has(&self, key: &str) -> bool {
        self.field(key).is_some()
    }

    /// The first of these fields that is not null. A dot is part of the key here; for paths, use
    /// `any`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn one_of(&self, keys: &Keys) -> Self {
        *match self.object() {
            Some(object) if object.keys.may_share_key(&keys.filter) => object.first_of(keys.hashes),
            _ => &Self::Null,
        }
    }

    /// Those of these fields that are not null, in the order of `keys`.
    #[inline]
    pub fn all_of(&self, keys: &Keys) -> impl Iterator<Item = &'a Self> + use<'a> {
        let object = self.object().filter(|object| object.keys.may_share_key(&keys.filter));
        let hashes = if object.is_some() { keys.hashes } else { &[] };
        hashes.iter().filter_map(move |&key| object?.get(key)).filter(|value| value.exists())
    }

    /// The value at a path such as `usage.input_tokens`.
    pub fn at(&self, path: &str) -> Self {
        let (mut value, mut rest) = (self, path);
        while let Some(dot) = rest.bytes().position(|byte| byte == b'.') {
            (value, rest) = (&value[&rest[..dot]], &rest[dot + 1..]);
            if !value.exists() {
                return Self::Null;
            }
        }
        value[rest]
    }

    /// The first of these paths that is not null.
    pub fn any(&self, paths: &[&str]) -> Self {
        paths.iter().map(|path| self.at(path)).find(Self::exists).unwrap_or_default()
    }

    /// This value, or `other` if it is null.
    pub fn or(self, other: Self) -> Self {
        if self.exists() { self } else { other }
    }

    /// Whether any string in this value contains `words`. Lazy values are searched as raw JSON, so
    /// `words` must have no character that JSON escapes.
    pub fn mentions(&self, words: &str) -> bool {
        let has_words = |text: &str| memmem::find(text.as_bytes(), words.as_bytes()).is_some();
        match self {
            Self::Lazy(lazy) => has_words(lazy.spelling().raw),
            Self::Text(text) => has_words(text),
            _ => (self.items().chain(self.fields().map(|(_, value)| value)))
                .any(|inner| inner.mentions(words)),
        }
    }

    /// A hash that is equal for values with the same JSON text. It does not decode lazy values.
    pub fn fingerprint(&self) -> u64 {
        match self {
            Self::Lazy(lazy) => {
                let spelling = lazy.spelling();
                spelling.hash.unwrap_or_else(|| hash(spelling.raw))
            }
            Self::Null => 0,
            Self::False => mix(1, 0),
            Self::True => mix(1, 1),
            Self::Number(digits) => mix(2, hash(digits)),
            Self::Text(text) => mix(3, hash(text)),
            Self::List(items) => items.iter().fold(4, |sum, item| mix(sum, item.fingerprint())),
            Self::Object(object) => object.members.iter().fold(5, |sum, member| {
                mix(mix(sum, member.hash.into()), member.value.fingerprint())
            }),
        }
    }

    /// The value's own bytes and their offset in the chunk, if it can be read from there again.
    pub fn place_in_chunk(&self) -> Option<(&'a str, u32)> {
        let Self::Lazy(lazy) = *self else { return None };
        let spelling = lazy.spelling();
        if spelling.is_quoted { None } else { Some((spelling.raw, spelling.offset?)) }
    }

    /// Where an object starts in its chunk, which gives its line.
    pub fn offset(&self) -> Option<u32> {
        self.object()?.offset
    }
}

/// Most numbers in a log are counts, which are quicker to read as integers.
fn parse_number(digits: &str) -> Option<f64> {
    let count = if digits.len() < 10 { digits.parse::<u32>().ok() } else { None };
    count.map(f64::from).or_else(|| digits.parse().ok())
}

impl<'a> From<&'a str> for Json<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

impl<'a> Index<&str> for Json<'a> {
    type Output = Self;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn index(&self, key: &str) -> &Self {
        self.field(key).unwrap_or(&Json::Null)
    }
}

impl<'a> Index<usize> for Json<'a> {
    type Output = Self;

    fn index(&self, index: usize) -> &Self {
        self.as_slice().get(index).unwrap_or(&Json::Null)
    }
}

/// Writes compact JSON.
impl fmt::Display for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |index: usize| if index > 0 { "," } else { "" };
        match self {
            Self::Lazy(lazy) => lazy.value().fmt(f),
            Self::Null => f.write_str("null"),
            Self::False => f.write_str("false"),
            Self::True => f.write_str("true"),
            Self::Number(digits) => f.write_str(digits),
            Self::Text(text) => f.write_str(&serde_json::to_string(text).map_err(|_| fmt::Error)?),
            Self::List(items) => {
                f.write_char('[')?;
                for (index, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", comma(index))?;
                }
                f.write_char(']')
            }
            Self::Object(_) => {
                f.write_char('{')?;
                for (index, (key, value)) in self.fields().enumerate() {
                    write!(f, "{}{}:{value}", comma(index), Self::Text(key))?;
                }
                f.write_char('}')
            }
        }
    }
}

impl fmt::Debug for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
