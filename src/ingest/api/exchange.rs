//! Reads one request and its response into a call.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::counts::{BadCount, count};
use super::elements::ElementReader;
use super::endpoint::{Endpoint, Purpose};
use super::parsed_call::{ParsedCall, PromptItem};
use super::protocol::{Protocol, Request};
use super::registry::{PROTOCOLS, protocol, split_reply};
use super::usage::{self, LoggedUsage};
use super::vocabulary::CounterNames;
use super::{anthropic, block, converse, gemini, prompt, resellers};
use crate::ingest::json::{Arena, Json, keys};
use crate::model::{Api, Field, Outcome, Provider, Section, Time, Uncounted, Usage, hash, narrow};

/// A request and its response. The parts that the log did not record are null or empty.
#[derive(Clone, Default)]
pub struct Exchange<'j> {
    pub time: Option<Time>,
    /// A whole URL, or only its path.
    pub url: &'j str,
    /// The request's headers: an object, or a list of names and values.
    pub headers: Json<'j>,
    /// The request's body.
    pub request: Json<'j>,
    pub status: Option<u16>,
    /// A JSON body, a list of stream events, or the text of an event stream.
    pub response: Json<'j>,
    pub metadata: LogMetadata<'j>,
}

/// What a logger wrote beside the bodies. It fills in whatever the bodies do not say.
#[derive(Clone, Default)]
pub struct LogMetadata<'j> {
    pub id: Option<&'j str>,
    pub model: &'j str,
    /// Unlike the other fields, this one overrides the URL, which may be that of a gateway.
    pub provider: Option<Provider>,
    pub usage: LoggedUsage<'j>,
    /// The logger says that the call failed, and this is its reason.
    pub error: Json<'j>,
}

pub enum Parsed {
    Call(Box<ParsedCall>),
    /// A request that generates no text, such as one for a token count or an embedding. It has the
    /// kind of charge, unless the request is free.
    NoGeneration(Option<Uncounted>),
}

/// Reads the exchanges of one chunk.
pub struct CallParser<'r> {
    pub elements: ElementReader<'r>,
    /// The endpoints parsed so far, by the hash of their URL. A log has only a few.
    endpoints: FxHashMap<u64, Rc<Endpoint>>,
    /// The memory of an earlier call, its prompt and its id, for the next call to use.
    spare_call: Option<Box<ParsedCall>>,
    spare_prompt: Vec<PromptItem>,
    spare_id: String,
}

/// Whether a value is the body of a generation request, in an API's shape or a logger's own.
pub fn is_request(body: Json, arena: Arena) -> bool {
    if body["messages"].items().len() + body["contents"].items().len() > 0 {
        return true;
    }
    let names_model = body.one_of(keys!["model", "modelId"]).is_text();
    if !names_model && !body.has("messages") && !body.has("contents") {
        return false;
    }
    let is_system = |(field, _): (Field, Json)| field.section() == Section::System;
    let is_history = |(field, part): (Field, Json)| match field.path() {
        "messages" | "contents" => names_model || part.items().len() > 0,
        _ if !names_model || field.section() != Section::History => false,
        "input" => true,
        // A single string in a field such as `prompt` could be a request for an image, so it counts
        // only beside a system prompt.
        _ => part.is_list() || prompt::parts(body, arena).any(is_system),
    };
    prompt::parts(body, arena).any(is_history)
        || (names_model && body["previous_response_id"].exists() && !body["output"].exists())
}

impl<'r> CallParser<'r> {
    pub fn new(elements: ElementReader<'r>) -> Self {
        let (endpoints, spare_call, spare_prompt, spare_id) = Default::default();
        Self { elements, endpoints, spare_call, spare_prompt, spare_id }
    }

    /// Takes back a call that is no longer needed, so that the next one allocates nothing.
    pub fn recycle(&mut self, mut call: Box<ParsedCall>) {
        self.spare_prompt = call.prompt.take().unwrap_or_default();
        self.spare_id = call.id.take().unwrap_or_default();
        call.clear();
        self.spare_call = Some(call);
    }

    pub fn parse(&mut self, exchange: &Exchange, arena: Arena) -> Result<Parsed, BadCount> {
        let endpoint = self.endpoint(exchange.url);
        let (body, metadata) = (exchange.request, &exchange.metadata);
        let in_body = body.one_of(keys!["model", "modelId"]).text();
        let logged = Some(metadata.model).filter(|name| !name.is_empty());
        let model = in_body.or(logged).or(endpoint.model.as_deref()).unwrap_or_default();
        match purpose(&endpoint, body, model) {
            Purpose::Generation | Purpose::Compaction => {}
            Purpose::Free => return Ok(Parsed::NoGeneration(None)),
            Purpose::Charged(charge) => return Ok(Parsed::NoGeneration(Some(charge))),
        }

        let mut call = self.spare_call.take().unwrap_or_default();
        call.time = exchange.time;
        let reply = ResponseBody::new(exchange.response, arena);
        let answered_in = reply.protocol.map(Protocol::api);
        let config = &mut call.config;
        config.api = endpoint.api.unwrap_or_else(|| api_by_shape(body, model, answered_in));
        config.requested_model.push_str(model);
        config.host.clone_from(&endpoint.host);
        config.billing.provider = metadata.provider.unwrap_or(endpoint.provider);
        config.billing.regional = endpoint.regional;
        config.compaction_endpoint = endpoint.purpose == Purpose::Compaction;

        let message = self.read_answer(exchange, &reply, endpoint.api, &mut call)?;
        // A request to count tokens may be logged without its URL. It is recognised by its
        // response, which has `input_tokens` at the top level.
        if call.answer.outcome == Outcome::Unanswered && exchange.response["input_tokens"].exists()
        {
            return Ok(Parsed::NoGeneration(None));
        }
        call.id = call.id.take().or_else(|| metadata.id.map(str::to_owned));
        call.config.settle_models();
        let is_bare_prompt = call.config.api == Api::Ollama && body["prompt"].is_text();
        if is_request(body, arena) || is_bare_prompt {
            self.read_request(Request { body, headers: exchange.headers }, &mut call, arena);
            if ends_with_reply(body["messages"], message) {
                call.prompt.as_mut().and_then(Vec::pop);
            }
        }
        Ok(Parsed::Call(call))
    }

    fn endpoint(&mut self, url: &str) -> Rc<Endpoint> {
        self.endpoints.entry(hash(url)).or_insert_with(|| Endpoint::parse(url).into()).clone()
    }

    fn read_request(&mut self, request: Request, call: &mut ParsedCall, arena: Arena) {
        let (protocol, model) = (protocol(call.config.api), &call.config.model);
        // These vendors accept Claude's model names, but serve their own models instead.
        let is_other_vendor = matches!(
            call.config.billing.provider,
            Provider::DeepSeek | Provider::Moonshot | Provider::Qwen | Provider::XAi
        );
        let is_claude = || !is_other_vendor && (model.is_empty() || model.contains("claude"));
        let mut items = std::mem::take(&mut self.spare_prompt);
        items.clear();
        prompt::read(request.body, protocol, is_claude, &mut self.elements, arena, &mut items);
        let forbidden = items.iter().find(|item| item.element.traits().forbidden_breakpoint);
        call.config.forbidden_breakpoint = forbidden.map(|item| item.place);
        call.prompt = Some(items);
        call.config.user_agent = Some(request.header("user-agent")).filter(|it| !it.is_empty());
        call.labels.add("session", anthropic::claude_code_session(request).as_deref());
        protocol.read_request(request, call);
    }

    /// Returns the model's message, or null. `stated_api` is the API that the URL names.
    fn read_answer<'j>(
        &mut self,
        exchange: &Exchange<'j>,
        response: &ResponseBody<'j>,
        stated_api: Option<Api>,
        call: &mut ParsedCall,
    ) -> Result<Json<'j>, BadCount> {
        let body = response.body;
        let protocol = response.protocol.unwrap_or(protocol(call.config.api));
        let read = protocol.read_response(body);
        // Fall back on top-level `model` and `usage` fields, because some loggers write a summary
        // of the response that follows no API.
        let model = read.model.or_else(|| body["model"].text()).unwrap_or_default();
        let mut counts = read.usage;
        if !counts.exists() {
            counts = body.one_of(keys!["usage", "usageMetadata", "usage_metadata"]);
        }
        let billed_model = if model.is_empty() { &call.config.requested_model } else { model };
        let mut usage = usage::read_usage(counts, billed_model)?;

        let failed = exchange.status.is_some_and(|status| status >= 400)
            || exchange.metadata.error.exists()
            || (usage.is_none() && response.has_error);
        if failed {
            call.answer.outcome = failure(exchange);
            return Ok(Json::Null);
        }
        if usage.is_none() {
            (usage, counts) = match exchange.metadata.usage {
                LoggedUsage::Missing => (None, counts),
                LoggedUsage::Object(object) => (usage::read_usage(object, billed_model)?, object),
                LoggedUsage::Record(record) => {
                    (usage::read(record, billed_model, CounterNames::InRecord)?, record)
                }
                LoggedUsage::Read(ref usage) => (Some(usage.clone()), counts),
            };
        }
        let message = if response.protocol.is_some() { read.reply } else { Json::Null };
        let reply = self.elements.read_reply(message, read.has_referable_items);
        if let Some(usage) = &mut usage {
            usage.server_work |= reply.has_server_work;
            if response.protocol.map(Protocol::api).or(stated_api) == Some(Api::Converse) {
                converse::correct_usage(usage, billed_model, response.is_streamed);
            }
            if usage::is_ai_sdk_5_on_claude(counts, billed_model) {
                add_ai_sdk_5_writes(body, usage)?;
            }
            protocol.add_charges(body, usage)?;
            if let Some(charge) = resellers::charge(body, call.config.billing.provider) {
                usage.extra().charge = Some(charge);
            }
        }

        let has_status = exchange.status.is_some_and(|status| status > 0);
        if response.protocol.is_some() || usage.is_some() || has_status {
            call.answer.outcome = Outcome::Answered;
        }
        (call.answer.usage, call.answer.cut_off) = (usage, read.cut_off);
        call.reply = reply;
        call.id = read.id.or_else(|| body["id"].text()).map(|id| {
            id.clone_into(&mut self.spare_id);
            std::mem::take(&mut self.spare_id)
        });
        call.time = call.time.or(read.created);
        let config = &mut call.config;
        config.model.push_str(model);
        if response.protocol.is_some() {
            config.upstream = resellers::upstream(body).map(Box::from);
        }
        let tier = anthropic::tier_in_usage(counts).or_else(|| gemini::tier_in_usage(counts));
        config.billing.tier = tier.or(read.tier).unwrap_or_default();
        config.billing.regional |= anthropic::is_regional(counts);
        Ok(message)
    }
}

/// Whether the last logged message is the reply to this very request. If so, it was never sent: the
/// application appended the reply to its list of messages before it logged the list.
fn ends_with_reply(messages: Json, reply: Json) -> bool {
    let last = messages.items().next_back().unwrap_or_default();
    if !reply.is_object() || last["role"].str() != "assistant" {
        return false;
    }
    let [logged, answered] = [last, reply].map(|message| {
        Vec::from_iter(split_reply(message).blocks.iter().map(|raw| block::reduce(raw, false).hash))
    });
    logged == answered
}

/// A response as one object, even if it was streamed.
struct ResponseBody<'j> {
    body: Json<'j>,
    /// The API whose shape it has.
    protocol: Option<&'static dyn Protocol>,
    is_streamed: bool,
    has_error: bool,
}

impl<'j> ResponseBody<'j> {
    fn new(response: Json<'j>, arena: Arena<'j>) -> Self {
        let events = match response.text() {
            // Server-sent events start with `data:`. Ollama streams bare lines of JSON.
            Some(stream) => {
                let payloads =
                    stream.lines().map(|line| line.strip_prefix("data:").unwrap_or(line));
                let objects = payloads.filter(|payload| payload.trim_start().starts_with('{'));
                arena.list(objects.filter_map(|payload| arena.parse(payload))).as_slice()
            }
            None => response.as_slice(),
        };
        let values = || events.iter().copied().chain([response]).filter(Json::is_object);
        let protocol = values()
            .find_map(|value| PROTOCOLS.iter().copied().find(|api| api.recognises_response(value)));
        let body = match (protocol, events.last()) {
            (Some(protocol), Some(_)) => protocol.assemble(events, arena),
            (None, Some(&last)) => last,
            (_, None) => response,
        };
        let is_error = |value: Json| value["error"].exists() || value["type"].str() == "error";
        let has_error = is_error(body) || events.iter().copied().any(is_error);
        Self { body, protocol, is_streamed: !events.is_empty(), has_error }
    }
}

/// What a request is for. If the URL does not say, the model's name does, as in
/// `text-embedding-3-small`. A request with `messages` is taken to generate text.
fn purpose(endpoint: &Endpoint, body: Json, model: &str) -> Purpose {
    match endpoint.purpose {
        Purpose::Generation if body.has("messages") => Purpose::Generation,
        Purpose::Generation if model.contains("embed") => Purpose::Charged(Uncounted::Embeddings),
        Purpose::Generation if model.contains("tts") => Purpose::Charged(Uncounted::Speech),
        Purpose::Generation if model.contains("moderation") => Purpose::Free,
        ref stated => stated.clone(),
    }
}

/// Guesses the API of a request that has no URL.
fn api_by_shape(body: Json, model: &str, answered_in: Option<Api>) -> Api {
    let has = |keys| body.one_of(keys).exists();
    match answered_in {
        Some(api @ (Api::Interactions | Api::Ollama)) => api,
        _ if has(keys!["contents"]) => Api::Gemini,
        _ if has(keys!["previous_interaction_id"]) => Api::Interactions,
        _ if has(keys!["input", "previous_response_id"]) && !has(keys!["messages"]) => {
            Api::Responses
        }
        _ if has(keys!["modelId", "inferenceConfig", "toolConfig"]) => Api::Converse,
        Some(Api::Converse) => Api::Converse,
        _ if body["options"].has("num_ctx") => Api::Ollama,
        _ if has(keys!["system", "anthropic_version"]) => Api::Messages,
        Some(api) => api,
        None if model.starts_with("claude") => Api::Messages,
        None => Api::Chat,
    }
}

/// Why a call failed.
fn failure(exchange: &Exchange) -> Outcome {
    const TOO_LONG: [&str; 8] = [
        "exceeds the available context size",
        "maximum prompt length",
        "prompt is too long",
        "input is too long",
        "context_length_exceeded",
        "maximum context length",
        "exceeds the context window",
        "exceeds the maximum number of tokens",
    ];
    const INVALID: [&str; 4] =
        ["invalid_request", "invalid_argument", "validationexception", "badrequest"];
    const CACHE_SETTINGS: [&str; 5] =
        ["cache_control", "cachepoint", "prompt_cache", "prompt caching", "cached content"];
    let said = format!("{} {}", exchange.response, exchange.metadata.error).to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
    match exchange.status {
        _ if says(&TOO_LONG) => Outcome::TooLong,
        Some(413) if !says(&["rate_limit"]) => Outcome::TooLong,
        Some(400 | 403 | 422) if says(&CACHE_SETTINGS) => Outcome::CachingRejected,
        Some(400 | 422) => Outcome::Rejected,
        // OpenAI also calls a wrong key or model an invalid request, but gives those another status.
        None | Some(..400) if says(&INVALID) => Outcome::Rejected,
        _ => Outcome::Failed,
    }
}

/// Before version 6, Vercel's AI SDK keeps Claude's cache writes apart from the usage.
fn add_ai_sdk_5_writes(result: Json, usage: &mut Usage) -> Result<(), BadCount> {
    if usage.tokens.written() == 0 {
        let written = count(result.at("providerMetadata.anthropic.cacheCreationInputTokens"))?;
        usage.tokens.write_short = narrow(written.unwrap_or(0));
    }
    Ok(())
}
