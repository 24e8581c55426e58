//! The blocks of a message or a list of tools, each still with its JSON.

use smallvec::SmallVec;

use super::canonical::{self, Segment};
use super::parsed_call::ElementTraits;
use crate::ingest::json::{Json, keys};
use crate::model::{Kind, Lifetime, Role};

/// A block together with its JSON.
#[derive(Clone, Copy, Debug)]
pub struct RawBlock<'j> {
    /// The field of the element that holds the block. Empty if the block is the whole element.
    pub field: &'static str,
    /// The block's position in that field, if the field is a list.
    pub index: Option<usize>,
    pub value: Json<'j>,
    pub role: Role,
    pub kind: Kind,
    pub breakpoint: Option<Lifetime>,
    pub(super) meaning: Meaning<'j>,
}

/// The facts about a block that depend on its API, such as its kind, its name and its id.
#[derive(Clone, Copy, Debug)]
pub struct Meaning<'j> {
    pub kind: Kind,
    /// The name of the tool, for a block that is a tool definition, a tool call or a tool result.
    pub name: Option<&'j str>,
    /// What identifies the block: a tool call's id, a thinking block's signature, a summary's text.
    pub id: Option<&'j str>,
    /// The provider supplies the tool's definition, so its JSON says little about its size.
    pub is_built_in: bool,
    /// The tool is still running, so a later request may supply or extend its result.
    pub is_pending: bool,
}

impl<'j> Meaning<'j> {
    pub fn of(kind: Kind) -> Self {
        Self { kind, name: None, id: None, is_built_in: false, is_pending: false }
    }

    pub fn identified(kind: Kind, name: Json<'j>, id: Json<'j>) -> Self {
        Self { name: name.text(), id: id.text(), ..Self::of(kind) }
    }

    /// A tool, given the object that holds its name and schema.
    pub fn tool(definition: Json<'_>) -> Meaning<'_> {
        let described = keys!["description", "input_schema", "parameters", "inputSchema"];
        let is_built_in = !definition.one_of(described).exists();
        Meaning { name: definition["name"].text(), is_built_in, ..Meaning::of(Kind::Tool) }
    }
}

impl<'j> RawBlock<'j> {
    /// The text of a text block, whether it is a bare string or an object.
    pub fn text(&self) -> &'j str {
        self.value.text().unwrap_or_else(|| self.value["text"].str())
    }

    /// The name of a tool or of the tool called. A built-in tool is named by its type or its key.
    pub fn name(&self) -> &'j str {
        let first_key = || self.value.fields().next().map_or("", |(key, _)| key);
        self.meaning.name.or(self.value["type"].text()).unwrap_or_else(first_key)
    }

    /// The JSON path from the element to one leaf of this block. `leaf` counts from 0, in the order
    /// of `canonical::walk`.
    pub fn path_to(&self, leaf: usize) -> String {
        let mut path = Vec::new();
        if !self.field.is_empty() {
            path.push(Segment::Key(self.field));
        }
        path.extend(self.index.map(Segment::Index));
        let mut count = 0;
        canonical::walk(self.value, |inner, _| {
            if count == leaf {
                path.extend(inner);
            }
            count += 1;
        });
        canonical::spell(&path)
    }
}

/// A function that recognises the kind of a block.
pub type Classify = for<'j> fn(Json<'j>) -> Meaning<'j>;

/// Collects the blocks of one element.
pub struct RawBlocks<'j> {
    pub blocks: SmallVec<[RawBlock<'j>; 2]>,
    pub traits: ElementTraits,
    /// Recognises the content blocks of every API.
    pub classify: Classify,
}

impl<'j> RawBlocks<'j> {
    pub fn new(classify: Classify) -> Self {
        Self { blocks: SmallVec::new(), traits: ElementTraits::default(), classify }
    }

    /// Adds an element that is a single block.
    pub fn add_whole(&mut self, element: Json<'j>, role: Role, meaning: Meaning<'j>) {
        self.add("", None, element, role, meaning);
    }

    /// Adds the content blocks in a field, which may be those of any API.
    pub fn add_content(&mut self, holder: Json<'j>, field: &'static str, role: Role) {
        self.add_field(holder, field, role, self.classify);
    }

    /// Adds a field's value, or each of its items if it is a list.
    pub fn add_field(
        &mut self,
        holder: Json<'j>,
        field: &'static str,
        role: Role,
        meaning: Classify,
    ) {
        match holder[field] {
            Json::Null => {}
            Json::List(items) => {
                for (index, &item) in items.iter().enumerate() {
                    self.add(field, Some(index), item, role, meaning(item));
                }
            }
            value => self.add(field, None, value, role, meaning(value)),
        }
    }

    fn add(
        &mut self,
        field: &'static str,
        index: Option<usize>,
        value: Json<'j>,
        role: Role,
        meaning: Meaning<'j>,
    ) {
        // Bedrock writes a breakpoint as a block of its own, after the block that it applies to.
        if let point @ Some(_) = lifetime(value["cachePoint"]) {
            match self.blocks.last_mut() {
                Some(last) => last.breakpoint = point,
                None => self.traits.breakpoint_on_previous = point,
            }
            return;
        }
        let kind = meaning.kind;
        let mut inner = value["content"].items().chain(value["output"].items());
        let breakpoint = breakpoint(value).or_else(|| inner.find_map(breakpoint));
        let is_empty =
            value.text() == Some("") || (kind == Kind::Text && value["text"].text() == Some(""));
        let is_unseen = is_empty || value["defer_loading"].is_true();
        self.traits.forbidden_breakpoint |=
            breakpoint.is_some() && (is_unseen || kind == Kind::Thinking);
        if !is_unseen {
            self.blocks.push(RawBlock { field, index, value, role, kind, breakpoint, meaning });
        }
    }
}

/// The lifetime that a breakpoint such as `{"type": "ephemeral", "ttl": "1h"}` asks for.
#[inline]
pub fn lifetime(breakpoint: Json) -> Option<Lifetime> {
    breakpoint.exists().then(|| match breakpoint["ttl"].str() {
        "1h" | "12h" => Lifetime::Long,
        _ => Lifetime::Short,
    })
}

/// The cache breakpoint of a block, a message or a whole request.
///
/// Gateways and client libraries carry these from one API to another, so every spelling is read.
pub fn breakpoint(holder: Json) -> Option<Lifetime> {
    const IN_AI_SDK_OPTIONS: [&str; 4] = [
        "anthropic.cacheControl",
        "anthropic.cache_control",
        "openrouter.cacheControl",
        "bedrock.cachePoint",
    ];
    if !holder.is_object() {
        return None;
    }
    let own = holder.one_of(keys!["cache_control", "prompt_cache_breakpoint", "cacheControl"]);
    let options = holder["providerOptions"];
    lifetime(if options.exists() { own.or(options.any(&IN_AI_SDK_OPTIONS)) } else { own })
}
