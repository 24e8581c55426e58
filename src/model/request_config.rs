//! Where a call went and how it was set up: the part that many calls share.

use std::sync::Arc;

use super::sensitive::disguised;
use super::spec::Family;
use super::{Agent, Place, Section};

/// The shape of a request body.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Api {
    Messages,
    #[default]
    Chat,
    Responses,
    /// Google's generateContent.
    Gemini,
    /// Google's Interactions API.
    Interactions,
    Converse,
    Ollama,
}

/// Who served and billed a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Provider {
    /// The log does not say.
    #[default]
    Unstated,
    /// A host that the user runs, such as a gateway, a mock or vLLM.
    Other,
    Anthropic,
    OpenAi,
    Azure,
    Google,
    Vertex,
    Bedrock,
    OpenRouter,
    DeepSeek,
    XAi,
    Moonshot,
    Qwen,
    Groq,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Tier {
    #[default]
    Standard,
    Batch,
    Flex,
    Priority,
    /// Anthropic's `speed: "fast"`.
    Fast,
    Ultrafast,
}

impl Tier {
    /// Parses the name of a tier in a response. Most APIs use the same names.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "batch" => Some(Self::Batch),
            "flex" | "ON_DEMAND_FLEX" => Some(Self::Flex),
            "priority" | "fast" | "ON_DEMAND_PRIORITY" => Some(Self::Priority),
            "ultrafast" => Some(Self::Ultrafast),
            _ => None,
        }
    }
}

/// What decides the price of a call, besides its model and its date.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Billing {
    pub provider: Provider,
    pub tier: Tier,
    /// The call is restricted to one region, which costs more. The request's `inference_geo` or its
    /// endpoint shows this, or on Bedrock the model's id.
    pub regional: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum SettingKind {
    Effort,
    Thinking,
    ToolChoice,
    OutputSchema,
    Verbosity,
    Speed,
    CacheKey,
    TaskBudget,
    StoredContent,
}

/// A request field that the provider's cache is keyed on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Setting {
    pub kind: SettingKind,
    pub path: &'static str,
    /// The field's value, as JSON without white space.
    pub value: String,
    /// A change of the setting invalidates the cache from this section on.
    pub level: Section,
}

/// Anthropic's `compact_20260112` edit, as the request configures it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ServerCompaction {
    pub path: String,
    pub trigger: Option<u64>,
    pub instructions: Option<String>,
    /// Headers were logged, and the compaction beta is not among them.
    pub lacks_beta: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct RequestConfig {
    pub api: Api,
    pub billing: Billing,
    /// The host in the request's URL, without its port.
    pub host: Option<Arc<str>>,
    /// The provider that a router such as OpenRouter says it passed the call on to, or that an
    /// agent says it called.
    pub upstream: Option<Box<str>>,
    /// The request's `User-Agent` header, which may name the framework that sent it.
    pub user_agent: Option<String>,
    /// The context window in tokens, if the log states it, as Ollama's `num_ctx` does.
    pub window: Option<u32>,
    /// The model that answered, or else the requested model. Empty if the log gives neither.
    pub model: String,
    /// The model as the request or its URL names it.
    pub requested_model: String,
    pub settings: Vec<Setting>,
    /// A top-level setting of the request asks for a breakpoint on the last block, with this
    /// lifetime.
    pub automatic_breakpoint: Option<Lifetime>,
    /// GPT-5.6's `prompt_cache_options.mode` is `explicit`.
    pub explicit_only: bool,
    /// The place of a cache breakpoint that is set where the API does not allow one.
    pub forbidden_breakpoint: Option<Place>,
    /// The request asks for no output, only for the cache to be written.
    pub warm_up: bool,
    /// The request went to the provider's own compaction endpoint.
    pub compaction_endpoint: bool,
    pub server_compaction: Option<ServerCompaction>,
    /// The server may shorten the prompt by itself: context editing, automatic truncation.
    pub server_edits: bool,
    /// The agent whose transcript the call comes from.
    pub agent: Option<Agent>,
    pub unlogged: Unlogged,
}

impl RequestConfig {
    /// How this API spells a cache breakpoint for a model of this `family`, for use in a sentence.
    pub fn breakpoint_syntax(&self, family: Family) -> &'static str {
        match (self.api, family) {
            (Api::Converse, _) => "a `cachePoint`",
            (_, Family::ImplicitBreakpoints) => "a `prompt_cache_breakpoint`",
            _ => "`cache_control`",
        }
    }

    /// A copy in which an API key that was given as the model's name is replaced by its hash.
    pub fn without_secrets(&self) -> Self {
        let (model, requested_model) = (disguised(&self.model), disguised(&self.requested_model));
        Self { model, requested_model, ..self.clone() }
    }

    /// If the log names only the requested model or only the one that answered, uses that name for
    /// both.
    pub fn settle_models(&mut self) {
        // A Bedrock model id in the request is kept, because only it says which region's price
        // applies.
        let is_bedrock_id =
            self.billing.provider == Provider::Bedrock && self.requested_model.contains('.');
        if self.model.is_empty() || is_bedrock_id {
            self.model.clone_from(&self.requested_model);
        } else if self.requested_model.is_empty() {
            self.requested_model.clone_from(&self.model);
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Lifetime {
    #[default]
    Short,
    Long,
}

/// The parts of a request that the logger left out. A rule must not assume that they were not sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Unlogged {
    pub tools: bool,
    pub system: bool,
    /// The logger left out the cache breakpoints.
    pub breakpoints: bool,
    /// The logger cut or redacted long strings, so a difference in the text does not prove that the
    /// prompt changed.
    pub text: bool,
}

impl Unlogged {
    pub fn any(self) -> bool {
        self != Self::default()
    }
}
