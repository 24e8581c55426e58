//! The providers' APIs: a request becomes blocks and settings, a response becomes usage and a reply.
//!
//! Each API has one module, which implements [`protocol::Protocol`] and names its usage counters.
//! To add an API, write such a module and list it in `registry.rs`.

mod anthropic;
mod block;
pub mod canonical;
mod converse;
mod counts;
mod elements;
mod endpoint;
mod exchange;
mod gemini;
mod gemini_interactions;
mod ollama;
mod openai_chat;
mod openai_responses;
mod parsed_call;
mod prompt;
mod protocol;
mod raw_block;
mod registry;
mod resellers;
mod settings;
mod usage;
mod vocabulary;

pub use counts::{BadCount, Convention, Counts, MissingInput, count};
pub use elements::ElementReader;
pub use exchange::{CallParser, Exchange, LogMetadata, Parsed, is_request};
pub use parsed_call::{
    Element, ElementBlocks, NewElement, NewElements, NewReply, ParsedCall, PromptItem,
};
pub use raw_block::RawBlock;
pub use registry::split;
pub use usage::{LoggedUsage, read_usage};
pub use vocabulary::{CounterNames, library_counts, mentions_tokens, names_input_count};
