//! Parses records, skipping the prompt elements that earlier records already held.
//!
//! Each line of an agent's log repeats the conversation so far, and only a few percent of it is
//! new. That is where the speed comes from.

mod cursor;
mod memo;

use std::borrow::Cow;

use cursor::Cursor;
pub use cursor::RECORD_LISTS;
use memo::Memo;

use crate::input::Store;
use crate::json::{Json, Malformed};

pub struct Decoder<'s> {
    store: &'s Store,
    memo: Option<Memo>,
}

/// A record that does not parse.
#[derive(Debug)]
pub struct Broken {
    pub reason: Malformed,
    /// The start of the list of records that the fault lies in, which can be read one by one.
    pub open_list: Option<usize>,
}

impl<'s> Decoder<'s> {
    /// Without the memo every element is parsed, with the same result.
    pub fn new(store: &'s Store, use_memo: bool) -> Self {
        Self { store, memo: use_memo.then(Memo::default) }
    }

    /// The value that `bytes` start with, and its length. `origin` is their file and offset.
    pub fn record<'a>(
        &self,
        bytes: &'a [u8],
        origin: Option<(u32, u64)>,
    ) -> Result<(Json<'a>, usize), Broken> {
        Cursor::new(self, bytes, origin).record()
    }

    /// JSON that was held in a string, or put together from pieces.
    pub fn text<'a>(&self, json: &'a str) -> Result<Json<'a>, Malformed> {
        Ok(self.record(json.as_bytes(), None).map_err(|broken| broken.reason)?.0)
    }

    /// A body that may have been logged as a string of JSON. Other values stay as they are.
    pub fn unquote<'a>(&self, body: &'a Json<'a>) -> Result<Cow<'a, Json<'a>>, Malformed> {
        let text = body.str().trim_start();
        let mut marks = text.bytes().filter(|byte| !byte.is_ascii_whitespace());
        match (marks.next(), marks.next()) {
            (Some(b'{'), Some(b'"' | b'}')) | (Some(b'['), Some(b'{')) => {
                self.text(text).map(Cow::Owned)
            }
            _ => Ok(Cow::Borrowed(body)),
        }
    }
}
