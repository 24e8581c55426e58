//! What the module of each API has to provide.

use super::counts::{BadCount, Convention, Counter};
use super::parsed_call::ParsedCall;
use super::raw_block::{Meaning, RawBlocks};
use crate::ingest::json::{Arena, Json};
use crate::model::{Api, Role, Tier, Time, Usage};

/// The request shape and the response shape of one API.
///
/// The top-level fields of a request are read only by the API that was called. But gateways and
/// libraries copy messages, blocks and usage from one API into another. Each of those is therefore
/// offered to all the APIs, and the first that recognises its shape reads it.
pub trait Protocol: Sync {
    fn api(&self) -> Api;

    /// The fields of a request that hold its tools, system prompt and history.
    fn prompt_fields(&self) -> &'static [&'static str];

    /// Reads the rest of a request: its settings, and any state that the server holds for it.
    fn read_request(&self, request: Request, call: &mut ParsedCall);

    /// Adds the blocks of an item of `tools`, and returns true, if the item has this API's shape.
    fn split_tool<'j>(&self, _tool: Json<'j>, _blocks: &mut RawBlocks<'j>) -> bool {
        false
    }

    /// Like `split_tool`, for an item of the history. `role` comes from the item's `role` field.
    fn split_item<'j>(
        &self,
        _item: Json<'j>,
        _role: Option<Role>,
        _blocks: &mut RawBlocks<'j>,
    ) -> bool {
        false
    }

    /// What a content block is, if it is one of this API's. `type_name` is its `type` field.
    fn block<'j>(&self, _block: Json<'j>, _type_name: &str) -> Option<Meaning<'j>> {
        None
    }

    /// Whether a response, or one event of a stream, is this API's.
    fn recognises_response(&self, value: Json) -> bool;

    /// Joins the events of a stream into the response that the same call gives without streaming.
    fn assemble<'j>(&self, events: &[Json<'j>], arena: Arena<'j>) -> Json<'j>;

    fn read_response<'j>(&self, body: Json<'j>) -> Response<'j>;

    /// Adds what the response says about the bill outside its usage object, such as web searches.
    fn add_charges(&self, _body: Json, _usage: &mut Usage) -> Result<(), BadCount> {
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub struct Request<'j> {
    pub body: Json<'j>,
    /// An object, or a list of names and values. Null if the log has no headers.
    pub headers: Json<'j>,
}

impl Request<'_> {
    /// All the values of a header, joined by commas. Empty if the header is missing.
    pub fn header(&self, name: &str) -> String {
        if !self.headers.exists() {
            return String::new();
        }
        let pairs = self.headers.items().map(|pair| (pair["name"].str(), pair["value"]));
        let named =
            self.headers.fields().chain(pairs).filter(|(key, _)| key.eq_ignore_ascii_case(name));
        let values = named.flat_map(|(_, value)| std::iter::once(value).chain(value.items()));
        values.filter_map(|value| value.text()).collect::<Vec<_>>().join(",")
    }
}

/// The parts of a response that every API has.
#[derive(Default)]
pub struct Response<'j> {
    pub id: Option<&'j str>,
    pub model: Option<&'j str>,
    pub created: Option<Time>,
    /// The reply stopped at the output limit.
    pub cut_off: bool,
    /// What the next request would repeat: one message, or a list of items.
    pub reply: Json<'j>,
    /// A later request may refer to an item of the reply by its id alone.
    pub has_referable_items: bool,
    pub usage: Json<'j>,
    pub tier: Option<Tier>,
}

/// Stands for the key of the usage object itself. An empty string would do, but some processors take
/// hundreds of cycles to compare two of those.
pub const TOP: &str = "$";

/// How one API names its token counters.
pub struct UsageShape {
    /// Whether a usage object has this shape.
    pub recognises: fn(Json) -> bool,
    /// Maps `(parent_key, key)` to a counter, as in `("prompt_tokens_details", "cached_tokens")`.
    /// At the top level, the parent key is [`TOP`].
    pub counter: fn(&str, &str) -> Option<Counter>,
    pub convention: Convention,
    /// The API leaves out counters that are zero, so a missing cache counter means no hit.
    pub omits_zeros: bool,
}
