//! Defines when two blocks are the same to the model. Both hashing and diffing use this walk.
//!
//! A block's envelope is the fields that the API defines, such as `type` and `content`. The
//! provider parses these, so key order, cache breakpoints, default values and bookkeeping fields
//! make no difference there. A schema or a tool's input is shown to the model as it was sent, so
//! inside those everything counts, even the order of keys.

use std::fmt::Write;

use smallvec::SmallVec;

use crate::ingest::json::Json;

/// One significant piece of a block.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Leaf<'j> {
    Key(&'j str),
    Text(&'j str),
    /// Base64 data or a signature. Its length does not tell how many tokens it costs.
    Data(&'j str),
    Number(f64),
    /// `true`, `false`, `null`, a bracket inside a schema, or an integer too long for a float.
    Literal(&'j str),
}

impl<'j> Leaf<'j> {
    pub fn string(&self) -> Option<&'j str> {
        if let Self::Text(text) | Self::Data(text) = self { Some(text) } else { None }
    }
}

/// One step of a JSON path.
#[derive(Clone, Copy, Debug)]
pub enum Segment<'j> {
    Key(&'j str),
    Index(usize),
}

/// A path as reports show it, such as `.content[0].text`.
pub fn spell(path: &[Segment]) -> String {
    path.iter().fold(String::new(), |mut spelled, segment| {
        let _ = match segment {
            Segment::Index(index) => write!(spelled, "[{index}]"),
            Segment::Key(key) if key.chars().all(|c| c.is_alphanumeric() || "_$-".contains(c)) => {
                write!(spelled, ".{key}")
            }
            Segment::Key(key) => write!(spelled, "[{}]", Json::from(*key)),
        };
        spelled
    })
}

/// Calls `visit` with every leaf of a block, and with the path to it as it was logged.
pub fn walk<'j>(block: Json<'j>, visit: impl FnMut(&[Segment<'j>], Leaf<'j>)) {
    Walk { path: SmallVec::new(), visit }.envelope(block);
}

struct Walk<'j, F> {
    path: SmallVec<[Segment<'j>; 8]>,
    visit: F,
}

impl<'j, F: FnMut(&[Segment<'j>], Leaf<'j>)> Walk<'j, F> {
    fn envelope(&mut self, value: Json<'j>) {
        let value = *value.resolved();
        if value.is_list() {
            return self.items(value, Self::envelope);
        }
        if !value.is_object() {
            return self.verbatim(value);
        }
        let mut fields = SmallVec::<[_; 6]>::new();
        fields.extend(value.fields().filter(|&(key, inner)| is_significant(value, key, inner)));
        fields.sort_by_key(|&(key, _)| key);
        for &(key, inner) in &fields {
            self.path.push(Segment::Key(key));
            // Leaving this key out makes `{"type": "text", "text": "Hi"}` equal to `"Hi"`.
            if key != "text" {
                self.emit(Leaf::Key(key));
            }
            match inner.text() {
                Some(text) if is_data(key, text) => self.emit(Leaf::Data(text)),
                _ if is_verbatim(key) => self.verbatim(inner),
                _ => self.envelope(inner),
            }
            self.path.pop();
        }
    }

    fn verbatim(&mut self, value: Json<'j>) {
        match *value.resolved() {
            Json::Text(text) => self.emit(Leaf::Text(text)),
            Json::List(_) => {
                self.emit(Leaf::Literal("["));
                self.items(value, Self::verbatim);
                self.emit(Leaf::Literal("]"));
            }
            Json::Object(_) => {
                self.emit(Leaf::Literal("{"));
                for (key, inner) in value.fields() {
                    self.path.push(Segment::Key(key));
                    self.emit(Leaf::Key(key));
                    self.verbatim(inner);
                    self.path.pop();
                }
                self.emit(Leaf::Literal("}"));
            }
            Json::Number(digits) if is_long_integer(digits) => self.emit(Leaf::Literal(digits)),
            Json::Number(_) => self.emit(Leaf::Number(value.number().unwrap_or_default())),
            Json::True => self.emit(Leaf::Literal("true")),
            Json::False => self.emit(Leaf::Literal("false")),
            Json::Null | Json::Lazy(_) => self.emit(Leaf::Literal("null")),
        }
    }

    fn items(&mut self, list: Json<'j>, each: fn(&mut Self, Json<'j>)) {
        for (index, item) in list.items().enumerate() {
            self.path.push(Segment::Index(index));
            each(self, item);
            self.path.pop();
        }
    }

    fn emit(&mut self, leaf: Leaf<'j>) {
        (self.visit)(&self.path, leaf);
    }
}

/// Whether an integer has more digits than the 15 that a float keeps exactly. Such a number is
/// compared as text, so that two different 64-bit ids do not look equal.
fn is_long_integer(digits: &str) -> bool {
    digits.len() > 15 && !digits.contains(['.', 'e', 'E'])
}

/// Whether the field `key` of the object `holder` changes what the model sees.
fn is_significant(holder: Json, key: &str, value: Json) -> bool {
    match (key, value) {
        (_, Json::Null | Json::False | Json::List([])) => false,
        // `custom` is the default type of an Anthropic tool.
        ("type", _) if value.str() == "custom" => !holder["input_schema"].exists(),
        ("type", _) => !matches!(value.str(), "text" | "input_text" | "output_text"),
        // The Responses API gives each item an id, which clients may keep or drop.
        ("id", _) => !holder["call_id"].exists() && !holder["encrypted_content"].exists(),
        ("encrypted_content", _) => !holder["content"].is_text(),
        ("status", _) => value.str() == "error",
        (
            "cache_control"
            | "cacheControl"
            | "providerOptions"
            | "prompt_cache_breakpoint"
            | "role"
            | "index"
            | "caller"
            | "annotations"
            | "logprobs"
            | "parsed"
            | "parsed_arguments"
            | "eager_input_streaming"
            | "thoughtSignature"
            | "thought_signature"
            | "metadata"
            | "internal_chat_message_metadata_passthrough",
            _,
        ) => false,
        _ => true,
    }
}

/// Whether a field holds a schema or a tool's own JSON.
fn is_verbatim(key: &str) -> bool {
    matches!(
        key,
        "input"
            | "input_schema"
            | "parameters"
            | "parametersJsonSchema"
            | "parameters_json_schema"
            | "arguments"
            | "args"
            | "response"
            | "json"
    )
}

fn is_data(key: &str, text: &str) -> bool {
    match key {
        "signature" | "encrypted_content" | "encrypted_index" | "bytes" | "file_data" => true,
        "url" | "image_url" => text.starts_with("data:"),
        // A plain-text document also keeps its content under this key, but base64 has no spaces.
        "data" => !text.bytes().take(200).any(|byte| byte == b' '),
        _ => false,
    }
}
