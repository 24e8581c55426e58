//! Parses records, skipping the prompt elements that earlier records already held.
//!
//! Each line of an agent's log repeats the conversation so far, and only a few percent of it is
//! new. That is where the speed comes from.

mod cursor;
mod memo;

use std::borrow::Cow;

use cursor::Cursor;
use memo::Memo;

use crate::input::Store;
use crate::json::{Json, Malformed};

pub struct Decoder<'s> {
    store: &'s Store,
    memo: Option<Memo>,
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
    ) -> Result<(Json<'a>, usize), Malformed> {
        Cursor::new(self, bytes, origin).record()
    }

    /// A body that may have been logged as a string of JSON. Other values stay as they are.
    pub fn unquote<'a>(&self, body: &'a Json<'a>) -> Result<Cow<'a, Json<'a>>, Malformed> {
        match body.text() {
            Some(text) if text.trim_start().starts_with(['{', '[']) => {
                Ok(Cow::Owned(self.record(text.as_bytes(), None)?.0))
            }
            _ => Ok(Cow::Borrowed(body)),
        }
    }
}
