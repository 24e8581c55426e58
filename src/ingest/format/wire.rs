//! Decodes an HTTP body that a recorder kept as it went over the wire.

use std::io;

use aws_smithy_eventstream::frame::read_message_from;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::entry::Damage;
use crate::ingest::json::{Arena, Json};
use crate::ingest::source::decompressed;

/// A body in base64, which may be compressed. Polly.js writes a JSON list of pieces of base64.
pub fn from_base64<'j>(encoded: &str, arena: Arena<'j>) -> Result<Json<'j>, Damage> {
    let mut bytes = Vec::new();
    for piece in encoded.split(['[', ']', '"', ',']) {
        let piece: String = piece.split_ascii_whitespace().collect();
        STANDARD.decode_vec(piece, &mut bytes).map_err(io::Error::other)?;
    }
    from_bytes(&bytes, arena)
}

/// A body that may be compressed.
pub fn from_bytes<'j>(bytes: &[u8], arena: Arena<'j>) -> Result<Json<'j>, Damage> {
    let bytes = decompressed(bytes)?;
    // A frame of Amazon's event stream starts with its length, whose first byte is zero.
    if bytes.first() == Some(&0) {
        return Ok(amazon_events(&bytes, arena)?);
    }
    Ok(arena.text(&String::from_utf8_lossy(&bytes)))
}

/// The events of a response that Bedrock streamed, as a list.
fn amazon_events<'j>(mut frames: &[u8], arena: Arena<'j>) -> io::Result<Json<'j>> {
    let parse = |bytes: &[u8]| arena.parse(arena.str(&String::from_utf8_lossy(bytes)));
    let mut events = Vec::new();
    while !frames.is_empty() {
        let frame = read_message_from(&mut frames).map_err(io::Error::other)?;
        let Some(payload) = parse(frame.payload()) else { continue };
        let is_error = frame.headers().iter().any(|it| it.name().as_str() == ":exception-type");
        events.extend(match payload["bytes"].text() {
            _ if is_error => Some(arena.object([("error", payload)])),
            // InvokeModel wraps each of the model's own events in base64 once more.
            Some(encoded) => parse(&STANDARD.decode(encoded).map_err(io::Error::other)?),
            None => Some(payload),
        });
    }
    Ok(arena.list(events))
}
