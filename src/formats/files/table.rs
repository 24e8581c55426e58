//! A CSV export, whose rows become records with the header's names.

use std::borrow::Cow;
use std::io::BufRead;

use csv::{ByteRecord, ReaderBuilder};
use serde::de::IgnoredAny;

use super::translation::{Emit, Fault};
use crate::json::Json;

const TELLING_COLUMNS: [&str; 7] = [
    "request",
    "request_body",
    "messages",
    "usageDetails",
    "usage_details",
    "prompt_tokens",
    "input_tokens",
];

/// The separator under which the first line names a column that a log would have.
fn separator(bytes: &[u8]) -> Option<u8> {
    let header = &bytes[..memchr::memchr(b'\n', bytes)?];
    let is_telling = |name: &[u8]| {
        TELLING_COLUMNS.contains(&String::from_utf8_lossy(name).trim().trim_matches('"'))
    };
    let separates = |separator: &u8| {
        header.contains(separator) && header.split(|byte| byte == separator).any(is_telling)
    };
    b",;\t".iter().copied().filter(|_| !header.contains(&b'{')).find(separates)
}

pub fn is_export(start: &[u8]) -> bool {
    separator(start).is_some()
}

pub fn translate(text: &mut dyn BufRead, emit: Emit) -> Result<(), Fault> {
    let separator = text.fill_buf().ok().and_then(separator).unwrap_or(b',');
    let mut reader = ReaderBuilder::new().delimiter(separator).from_reader(text);
    let names = reader.headers().map_err(|error| Fault::new(1, error))?;
    let keys: Vec<_> = names.iter().map(|name| Json::from(name.trim()).to_string()).collect();
    let mut row = ByteRecord::new();
    loop {
        let read = reader.read_byte_record(&mut row);
        let line = row.position().map_or(1, |position| position.line() as usize);
        if !read.map_err(|error| Fault::new(line, error))? {
            return Ok(());
        }
        let cells = keys.iter().zip(&row).filter(|(_, cell)| !cell.is_empty());
        let fields: Vec<_> = cells.map(|(key, cell)| format!("{key}:{}", json(cell))).collect();
        emit(line, &format!("{{{}}}", fields.join(",")))?;
    }
}

/// A cell as JSON on one line. Digits stay text, as they may be an id.
fn json(cell: &[u8]) -> Cow<'_, str> {
    let text = str::from_utf8(cell).map_or_else(|_| String::from_utf8_lossy(cell), Cow::Borrowed);
    // A body that needs no mending is only checked, which is several times as quick as reading it.
    let is_one_line = text.starts_with(['{', '[']) && !text.contains('\n');
    if is_one_line && serde_json::from_str::<IgnoredAny>(&text).is_ok() {
        return text;
    }
    let value = Json::parse(cell).filter(|value| !matches!(value, Json::Number(_)));
    value.unwrap_or(Json::Text(text)).to_string().into()
}
