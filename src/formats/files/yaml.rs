//! A cassette in YAML.

use std::ops::Range;

use rustc_hash::FxHashMap;
use saphyr_parser::{Event, Parser, ScalarStyle};

use super::{Fault, Translation};
use crate::formats::logged;
use crate::input::{RECORD_LIMIT, TooLarge};
use crate::json::{Json, Malformed};

const DEEPEST: usize = 128;
/// How many times the size of the file its aliases may repeat.
const ALIAS_GROWTH: usize = 50;

pub fn is_cassette(head: &[u8]) -> bool {
    let mut lines = head.split(|&byte| byte == b'\n').take(8).map(<[u8]>::trim_ascii_end);
    lines.any(|line| matches!(line, b"interactions:" | b"http_interactions:"))
}

/// A mapping or a sequence that has not ended yet.
struct Open {
    is_mapping: bool,
    members: usize,
    anchor: usize,
    start: usize,
}

pub fn translate(bytes: &[u8], out: &mut Translation) -> Result<(), Fault> {
    let text = String::from_utf8_lossy(bytes);
    let mut repeated = 0;
    let mut open: Vec<Open> = Vec::new();
    let mut anchors: FxHashMap<usize, Range<usize>> = FxHashMap::default();
    for event in Parser::new_from_str(&text) {
        let (event, span) = event.map_err(|error| Fault {
            line: error.marker().line() as u32,
            message: format!("invalid YAML: {}", error.info()),
        })?;
        let fault = |message: &dyn ToString| Fault {
            line: span.start.line() as u32,
            message: message.to_string(),
        };
        match event {
            _ if open.len() > DEEPEST => return Err(fault(&Malformed::TooDeep)),
            _ if out.json.len() > RECORD_LIMIT => return Err(fault(&TooLarge)),
            Event::MappingStart(anchor, _) | Event::SequenceStart(anchor, _) => {
                separate(&mut open, out);
                out.go_to_line(span.start.line());
                let is_mapping = matches!(event, Event::MappingStart(..));
                open.push(Open { is_mapping, members: 0, anchor, start: out.json.len() });
                out.json.push(if is_mapping { '{' } else { '[' });
            }
            Event::MappingEnd | Event::SequenceEnd => {
                let Some(closed) = open.pop() else { continue };
                out.json.push(if closed.is_mapping { '}' } else { ']' });
                anchors.insert(closed.anchor, closed.start..out.json.len());
            }
            Event::Scalar(text, style, anchor, tag) => {
                let is_key = separate(&mut open, out);
                let value = if tag.is_some_and(|tag| tag.suffix == "binary") {
                    logged::from_base64(&text).map_err(|damage| fault(&damage))?.into()
                } else if style == ScalarStyle::Plain && !is_key {
                    plain(&text)
                } else {
                    Json::from(&*text)
                };
                let start = out.json.len();
                out.json += &value.to_string();
                anchors.insert(anchor, start..out.json.len());
            }
            Event::Alias(anchor) => {
                separate(&mut open, out);
                let copy = anchors
                    .get(&anchor)
                    .map_or("null", |range| &out.json[range.clone()])
                    .replace('\n', "");
                repeated += copy.len();
                if repeated > bytes.len() * ALIAS_GROWTH {
                    return Err(fault(&format!(
                        "aliases repeat more than the limit of {ALIAS_GROWTH} times the file"
                    )));
                }
                out.json += &copy;
            }
            _ => {}
        }
    }
    Ok(())
}

/// Writes what comes before the next member, and tells whether that member is a key.
fn separate(open: &mut [Open], out: &mut Translation) -> bool {
    let Some(holder) = open.last_mut() else { return false };
    let is_value = holder.is_mapping && holder.members % 2 == 1;
    if holder.members > 0 {
        out.json.push(if is_value { ':' } else { ',' });
    }
    holder.members += 1;
    holder.is_mapping && !is_value
}

fn plain(text: &str) -> Json<'_> {
    match text {
        "" | "~" => Json::Null,
        _ => Json::parse(text.as_bytes()).unwrap_or(text.into()),
    }
}
