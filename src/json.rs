//! JSON that borrows its text from the log and keeps the order of its keys.

use std::borrow::Cow;
use std::fmt;
use std::ops::Index;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};
use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::ser::{Serialize, Serializer};
use serde_json::Number;

use crate::model::Part;

#[derive(Clone, Debug, Default)]
pub enum Json<'a> {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    Text(Cow<'a, str>),
    List(Vec<Json<'a>>),
    Object(Vec<(Cow<'a, str>, Json<'a>)>),
    /// A field that may be part of a prompt, already decoded, and its raw bytes in case it is not.
    Part(Box<(Part, &'a [u8])>),
}

static NULL: Json<'static> = Json::Null;

/// Why some bytes are not JSON.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    #[error("the JSON ends early")]
    Unfinished,
    #[error("the JSON is nested deeper than the limit of 128 levels")]
    TooDeep,
    #[error("invalid JSON: {0}")]
    Syntax(String),
}

impl From<serde_json::Error> for Malformed {
    fn from(error: serde_json::Error) -> Self {
        // The position counts from the start of one value, which would only mislead.
        let message = error.to_string();
        match message.split(" at line ").next().unwrap_or_default() {
            _ if error.is_eof() => Self::Unfinished,
            "recursion limit exceeded" => Self::TooDeep,
            reason if reason.starts_with("control character") => {
                Self::Syntax("a string is not closed".into())
            }
            reason => Self::Syntax(reason.to_owned()),
        }
    }
}

fn first_value<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<(T, usize), Malformed> {
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter();
    let value = values.next().ok_or(Malformed::Unfinished)??;
    Ok((value, values.byte_offset()))
}

/// Clients that cut text by UTF-16 units send half an emoji, which no Rust string can hold.
fn without_lone_surrogates(json: &[u8]) -> Cow<'_, [u8]> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)").expect("a valid pattern")
    });
    ESCAPE.replace_all(json, |escape: &Captures| match escape.get(1) {
        Some(_) => br"\ufffd".to_vec(),
        None => escape[0].to_vec(),
    })
}

impl<'a> Json<'a> {
    /// The value that `bytes` start with, and its length.
    pub fn parse_first(bytes: &'a [u8]) -> Result<(Self, usize), Malformed> {
        match first_value(bytes) {
            Err(Malformed::Syntax(reason)) if reason.contains("hex escape") => {
                let (IgnoredAny, len) = first_value(bytes)?;
                let mended = without_lone_surrogates(&bytes[..len]);
                Ok((first_value::<Json>(&mended)?.0.into_owned(), len))
            }
            parsed => parsed,
        }
    }

    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (value, len) = Self::parse_first(bytes).ok()?;
        bytes[len..].trim_ascii().is_empty().then_some(value)
    }

    pub fn object<const N: usize>(fields: [(&'a str, Self); N]) -> Self {
        Self::Object(fields.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }

    /// The value as plain JSON, even if it was decoded as part of a prompt.
    pub fn plain(&self) -> Cow<'_, Self> {
        match self {
            Self::Part(part) => Cow::Owned(Self::parse(part.1).unwrap_or_default()),
            _ => Cow::Borrowed(self),
        }
    }

    pub fn into_owned(self) -> Json<'static> {
        let owned = |text: Cow<str>| Cow::Owned(text.into_owned());
        match self {
            Self::Null => Json::Null,
            Self::Bool(value) => Json::Bool(value),
            Self::Number(value) => Json::Number(value),
            Self::Text(text) => Json::Text(owned(text)),
            Self::List(items) => Json::List(items.into_iter().map(Self::into_owned).collect()),
            Self::Object(fields) => {
                Json::Object(fields.into_iter().map(|(k, v)| (owned(k), v.into_owned())).collect())
            }
            Self::Part(_) => self.plain().into_owned().into_owned(),
        }
    }

    /// Anything but null. Missing fields read as null.
    pub fn exists(&self) -> bool {
        !matches!(self, Self::Null)
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Self::Bool(true))
    }

    pub fn is_object(&self) -> bool {
        matches!(self, Self::Object(_))
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The text, or nothing if this is no string.
    pub fn str(&self) -> &str {
        self.text().unwrap_or_default()
    }

    /// A number, or a string that holds one.
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => number.as_f64(),
            _ => self.text()?.parse().ok(),
        }
    }

    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub fn fields(&self) -> &[(Cow<'a, str>, Self)] {
        if let Self::Object(fields) = self { fields } else { &[] }
    }

    pub fn part(&self) -> Option<&Part> {
        if let Self::Part(part) = self { Some(&part.0) } else { None }
    }

    /// The value at a path such as `usage.input_tokens`.
    pub fn at(&self, path: &str) -> &Self {
        path.split('.').fold(self, |value, key| &value[key])
    }

    /// The first of these paths that has a value.
    pub fn any(&self, paths: &[&str]) -> &Self {
        paths.iter().map(|path| self.at(path)).find(|value| value.exists()).unwrap_or(&NULL)
    }

    /// A field to write to, added if it is missing. Anything but an object becomes one.
    pub fn entry(&mut self, key: &str) -> &mut Self {
        if !self.is_object() {
            *self = Self::Object(Vec::new());
        }
        let Self::Object(fields) = self else { unreachable!("made an object above") };
        let at = fields.iter().position(|(name, _)| name == key).unwrap_or_else(|| {
            fields.push((key.to_owned().into(), Self::Null));
            fields.len() - 1
        });
        &mut fields[at].1
    }

    /// Takes over every field of `newer` that is not null.
    pub fn update(&mut self, newer: &Self) {
        for (key, value) in newer.fields().iter().filter(|(_, value)| value.exists()) {
            *self.entry(key) = value.clone();
        }
    }

    /// Appends to a string. Anything else becomes one.
    pub fn append(&mut self, more: &str) {
        match self {
            Self::Text(text) => text.to_mut().push_str(more),
            _ => *self = Self::Text(more.to_owned().into()),
        }
    }
}

impl<'a> From<&'a str> for Json<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.into())
    }
}

impl<'a> Index<&str> for Json<'a> {
    type Output = Json<'a>;

    fn index(&self, key: &str) -> &Json<'a> {
        self.fields().iter().find(|(name, _)| name == key).map_or(&NULL, |(_, value)| value)
    }
}

impl<'a> Index<usize> for Json<'a> {
    type Output = Json<'a>;

    fn index(&self, index: usize) -> &Json<'a> {
        self.items().get(index).unwrap_or(&NULL)
    }
}

/// Compact JSON.
impl fmt::Display for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(value) => value.serialize(serializer),
            Self::Number(value) => value.serialize(serializer),
            Self::Text(text) => text.serialize(serializer),
            Self::List(items) => items.serialize(serializer),
            Self::Object(fields) => {
                serializer.collect_map(fields.iter().map(|(key, value)| (key, value)))
            }
            Self::Part(_) => self.plain().serialize(serializer),
        }
    }
}

impl<'a> Deserialize<'a> for Json<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

struct AnyValue;

impl<'a> Visitor<'a> for AnyValue {
    type Value = Json<'a>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any JSON value")
    }

    fn visit_unit<E>(self) -> Result<Json<'a>, E> {
        Ok(Json::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Json<'a>, E> {
        Ok(Json::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Json<'a>, E> {
        Ok(Json::Number(value.into()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Json<'a>, E> {
        Ok(Json::Number(value.into()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Json<'a>, E> {
        Ok(Number::from_f64(value).map_or(Json::Null, Json::Number))
    }

    fn visit_borrowed_str<E>(self, text: &'a str) -> Result<Json<'a>, E> {
        Ok(text.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Json<'a>, E> {
        Ok(Json::Text(text.to_owned().into()))
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut list: A) -> Result<Json<'a>, A::Error> {
        std::iter::from_fn(|| list.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Json::List)
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Json<'a>, A::Error> {
        let mut fields = Vec::new();
        while let Some((Json::Text(key), value)) = map.next_entry()? {
            fields.push((key, value));
        }
        Ok(Json::Object(fields))
    }
}
