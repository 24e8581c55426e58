//! Finds the end of a JSON string, and unescapes it.

use bumpalo::Bump;
use bumpalo::collections::String as BumpString;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x16};
use memchr::{memchr, memchr2_iter};

/// Keys, ids and names are shorter than this, and are scanned without setting up a vector search.
const SHORT_BYTES: usize = 64;

/// The position of the first quote, backslash or control character, if it is near the start.
#[inline(always)]
pub fn first_special_byte(bytes: &[u8]) -> Option<usize> {
    let is_special = |byte: &u8| matches!(byte, b'"' | b'\\' | ..b' ');
    let Some(near) = bytes.first_chunk::<SHORT_BYTES>() else {
        return bytes.iter().position(is_special);
    };
    // The baseline is known at compile time, so this costs no call.
    dispatch!(Level::baseline(), simd => first_special_byte_in(simd, near))
}

#[inline(always)]
fn first_special_byte_in<S: Simd>(simd: S, near: &[u8; SHORT_BYTES]) -> Option<usize> {
    for (index, window) in near.as_chunks().0.iter().enumerate() {
        let window = u8x16::load_array_ref(simd, window);
        let found = window.simd_eq(b'"') | window.simd_eq(b'\\') | window.simd_le(b' ' - 1);
        if let found @ 1.. = found.to_bitmask() {
            return Some(index * 16 + found.trailing_zeros() as usize);
        }
    }
    None
}

/// The content of the string at the start of `json`, ignoring leading spaces. Returns `None` if the
/// string is long or has escapes.
pub fn short_text(json: &str) -> Option<&str> {
    let content = json.trim_ascii_start().strip_prefix('"')?;
    let near = &content.as_bytes()[..content.len().min(SHORT_BYTES)];
    let end = memchr::memchr2(b'"', b'\\', near)?;
    (near[end] == b'"').then(|| &content[..end])
}

#[derive(Debug, PartialEq, Eq)]
pub enum StringEnd {
    /// The position just after the closing quote.
    After(usize),
    /// The line ends inside the string, or so does the outer string around it.
    NotClosed,
    /// The text ends inside the string.
    Unfinished,
}

/// Finds the end of a string. `bytes` starts just after the opening quote.
///
/// If the string `is_quoted` inside another one, its closing quote is written `\"`, and each of
/// its own backslashes is written twice.
pub fn string_end(bytes: &[u8], is_quoted: bool) -> StringEnd {
    for at in memchr2_iter(b'"', b'\n', bytes) {
        let backslashes = bytes[..at].iter().rev().take_while(|&&byte| byte == b'\\').count();
        match (bytes[at], is_quoted, backslashes % 4) {
            (b'\n', ..) | (_, true, 0 | 2) => return StringEnd::NotClosed,
            (_, false, 0 | 2) | (_, true, 1) => return StringEnd::After(at + 1),
            _ => {}
        }
    }
    StringEnd::Unfinished
}

/// Replaces the escapes in a string's content.
///
/// Clients that cut text by UTF-16 units send half an emoji, which no Rust string can hold. That
/// becomes U+FFFD, and so does an escape that JSON does not have.
pub fn unescape<'a>(escaped: &'a str, bump: &'a Bump) -> &'a str {
    let Some(mut at) = memchr(b'\\', escaped.as_bytes()) else { return escaped };
    let (mut text, mut rest) = (BumpString::with_capacity_in(escaped.len(), bump), escaped);
    loop {
        text.push_str(&rest[..at]);
        let (character, len) = escape(&rest[at..]);
        text.push(character);
        rest = &rest[at + len..];
        match memchr(b'\\', rest.as_bytes()) {
            Some(next) => at = next,
            None => break,
        }
    }
    text.push_str(rest);
    text.into_bump_str()
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn escape(text: &str) -> (char, usize) {
    let unit = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    match text.as_bytes().get(1) {
        Some(b'n') => ('\n', 2),
        Some(&byte @ (b'"' | b'\\' | b'/')) => (char::from(byte), 2),
        Some(b't') => ('\t', 2),
        Some(b'r') => ('\r', 2),
        Some(b'b') => ('\u{8}', 2),
        Some(b'f') => ('\u{c}', 2),
        _ if let Some(first) = unit(0) => {
            let units = std::iter::once(first).chain(std::iter::once_with(|| unit(6)).flatten());
            match char::decode_utf16(units).next() {
                Some(Ok(character)) => (character, 6 * character.len_utf16()),
                _ => (char::REPLACEMENT_CHARACTER, 6),
            }
        }
        _ => (char::REPLACEMENT_CHARACTER, 1),
    }
}

#[cfg(test)]
mod tests {
    use super::StringEnd::*;
    use super::*;

    #[test]
    fn finds_the_end_of_a_string() {
        for (content, is_quoted, end) in [
            (r#"ab" x"#, false, After(3)),
            (r#"a\"b" x"#, false, After(5)),
            (r#"a\\" x"#, false, After(4)),
            ("a\nb\"", false, NotClosed),
            (r#"a\""#, false, Unfinished),
            (r#"ab\" x"#, true, After(4)),
            (r#"a\\\"b\" x"#, true, After(8)),
            (r#"a\\\\\" x"#, true, After(7)),
            (r#"ab" x"#, true, NotClosed),
        ] {
            assert_eq!(string_end(content.as_bytes(), is_quoted), end, "{content}");
        }
    }

    #[test]
    fn unescapes_and_repairs() {
        for (escaped, text) in [
            (r"a\n\t\\\/b", "a\n\t\\/b"),
            (r"\u00e9\ud83d\ude00", "é😀"),
            (r"\ud83d half", "\u{fffd} half"),
            (r"\ud83d\u0041", "\u{fffd}A"),
            (r"\ude00", "\u{fffd}"),
            (r"\é \u12é", "\u{fffd}é \u{fffd}u12é"),
        ] {
            assert_eq!(unescape(escaped, &Bump::new()), text);
        }
    }
}
