//! The ways in which the same exchanges are saved.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use niffler::{Format, Level};
use serde_json::json;

use crate::traffic::Exchange;

fn plain(Exchange { time, request, response }: Exchange) -> String {
    format!("{{\"timestamp\":\"{time}\",\"request\":{request},\"response\":{response}}}\n")
}

fn write(path: &Path, mut parts: impl Iterator<Item = String>) -> io::Result<()> {
    let format = match path.extension().and_then(|ending| ending.to_str()) {
        Some("gz") => Format::Gzip,
        Some("zst") => Format::Zstd,
        _ => Format::No,
    };
    let mut out =
        niffler::get_writer(Box::new(BufWriter::new(File::create(path)?)), format, Level::Three)
            .map_err(io::Error::other)?;
    parts.try_for_each(|part| out.write_all(part.as_bytes()))
}

pub fn lines(path: &Path, calls: impl Iterator<Item = Exchange>) -> io::Result<()> {
    write(path, calls.map(plain))
}

pub fn bodies_in_strings(path: &Path, calls: impl Iterator<Item = Exchange>) -> io::Result<()> {
    let line = |call: Exchange| {
        format!(
            "{}\n",
            json!({"timestamp": call.time.to_string(), "request": call.request, "response": call.response})
        )
    };
    write(path, calls.map(line))
}

pub fn har(path: &Path, calls: impl Iterator<Item = Exchange>) -> io::Result<()> {
    let entries = calls.enumerate().map(|(index, call)| {
        let request = json!({"method": "POST", "url": "https://api.anthropic.com/v1/messages", "postData": {"text": call.request}});
        let response = json!({"status": 200, "content": {"text": call.response}});
        let entry = json!({"startedDateTime": call.time.to_string(), "request": request, "response": response});
        format!("{}{entry}", if index > 0 { "," } else { "" })
    });
    write(
        path,
        [r#"{"log":{"version":"1.2","entries":["#.to_owned()]
            .into_iter()
            .chain(entries)
            .chain(["]}}\n".to_owned()]),
    )
}

pub fn file_per_call(folder: &Path, calls: impl Iterator<Item = Exchange>) -> io::Result<()> {
    fs::create_dir(folder)?;
    calls
        .enumerate()
        .try_for_each(|(index, call)| fs::write(folder.join(format!("{index}.json")), plain(call)))
}
