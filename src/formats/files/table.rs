//! A CSV export, whose rows become records with the header's names.

use csv::{ByteRecord, ReaderBuilder};

use super::{Fault, Translation};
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

pub fn translate(bytes: &[u8], out: &mut Translation) -> Result<(), Fault> {
    let fault = |error: csv::Error| Fault {
        line: error.position().map_or(1, |position| position.line() as u32),
        message: error.to_string(),
    };
    let mut reader =
        ReaderBuilder::new().delimiter(separator(bytes).unwrap_or(b',')).from_reader(bytes);
    let names = reader.headers().map_err(fault)?.clone();
    let mut row = ByteRecord::new();
    while reader.read_byte_record(&mut row).map_err(fault)? {
        let cells = names.iter().zip(&row).filter(|(_, cell)| !cell.is_empty());
        let fields = cells.map(|(name, cell)| (name.trim().into(), value(cell)));
        out.go_to_line(row.position().map_or(0, |position| position.line() as usize));
        out.json += &Json::Object(fields.collect()).to_string();
    }
    Ok(())
}

fn value(cell: &[u8]) -> Json<'_> {
    let json = Json::parse(cell).filter(|json| !matches!(json, Json::Number(_)));
    json.unwrap_or_else(|| Json::Text(String::from_utf8_lossy(cell)))
}
