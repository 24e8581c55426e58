//! JSON as logs hold it: a tree that borrows its text, and a parser that skips what it saw before.
//!
//! Each line of an agent's log repeats the conversation so far, and only a few percent of it is new.
//! The parser recognises a repeated message by its hash and steps over it. Readers cannot tell: a
//! skipped value is parsed as soon as anyone looks inside it.

mod arena;
mod key;
mod layouts;
mod memo;
mod parser;
mod strings;
mod value;

pub use arena::{Arena, ObjectBuilder};
pub(crate) use key::keys;
pub use key::{KeyHash, Keys};
pub use memo::Memo;
pub use parser::{Malformed, ParseError};
pub use strings::short_text;
pub use value::Json;
