//! Makes a call of an exchange and of what a logger wrote beside it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::Damage;
use crate::input::unpacked;
use crate::json::{Json, NULL};
use crate::model::{Draft, Outcome, Provider, Time, Usage, hash};
use crate::providers::usage::count;
use crate::providers::{Exchange, is_request};

/// Stands in for whatever the bodies do not say.
#[derive(Clone, Copy)]
pub struct Beside<'j> {
    pub model: &'j str,
    /// A name such as `anthropic` or `aws.bedrock`.
    pub provider: &'j str,
    /// In the shape of some provider's usage.
    pub usage: &'j Json<'j>,
}

impl Default for Beside<'_> {
    fn default() -> Self {
        Self { model: "", provider: "", usage: &NULL }
    }
}

/// The call in a record that is known to be of one, even if it has no request.
pub fn call(exchange: Exchange, beside: Beside) -> Result<Option<Draft>, Damage> {
    let has_request = is_request(exchange.request);
    let lacks_model =
        !beside.model.is_empty() && !exchange.request.one_of(&["model", "modelId"]).exists();
    let completed = (!has_request || lacks_model).then(|| {
        let mut request = if has_request { exchange.request.clone() } else { empty_request() };
        *request.entry("model") = exchange.request["model"].text().unwrap_or(beside.model).into();
        request
    });
    let exchange = Exchange { request: completed.as_ref().unwrap_or(exchange.request), ..exchange };
    let Some(mut draft) = exchange.call()? else { return Ok(None) };
    let failed = draft.answer.outcome.is_failure();
    if draft.answer.usage.is_none() && !failed && beside.usage.exists() {
        let response = Json::object([("usage", beside.usage.clone())]);
        let counted = Exchange { response: &response, ..exchange }.call()?;
        if let Some(counted) = counted.filter(|counted| counted.answer.usage.is_some()) {
            draft.answer.outcome = Outcome::Answered;
            draft.answer.usage = counted.answer.usage;
            draft.route.billing = counted.route.billing;
        }
    }
    recount_ai_sdk_5(&mut draft, exchange.response, beside.usage)?;
    let route = &mut draft.route;
    route.billing.provider = provider(beside.provider).unwrap_or(route.billing.provider);
    route.settle_models();
    draft.labels.add("session", claude_code_session(exchange.request));
    draft.parts = draft.parts.filter(|_| has_request);
    Ok(Some(draft))
}

/// Before version 6, Vercel's AI SDK passes on Anthropic's input count, which leaves out the cached
/// tokens, and keeps the writes apart from the usage.
fn recount_ai_sdk_5(draft: &mut Draft, response: &Json, beside: &Json) -> Result<(), Damage> {
    let counts = Some(&response["usage"]).filter(|counts| counts.exists()).unwrap_or(beside);
    if draft.route.model.starts_with("claude")
        && counts.has("cachedInputTokens")
        && !counts.has("inputTokenDetails")
        && let Some(Usage { tokens, .. }) = &mut draft.answer.usage
    {
        let written = response.at("providerMetadata.anthropic.cacheCreationInputTokens");
        tokens.uncached = count(&counts["inputTokens"])?.map_or(tokens.uncached, |it| it as u32);
        if tokens.written() == 0 {
            tokens.write_short = count(written)?.unwrap_or(0) as u32;
        }
    }
    Ok(())
}

/// Claude Code puts its session into the user's id: at its end, or as a field of JSON.
fn claude_code_session<'j>(request: &'j Json<'j>) -> Option<&'j str> {
    let user = request["metadata"]["user_id"].text()?;
    let (_, session) =
        user.split_once("\"session_id\":\"").or_else(|| user.split_once("_session_"))?;
    session.split('"').next()
}

fn empty_request() -> Json<'static> {
    Json::object([("messages", Json::Part(Box::default()))])
}

pub fn provider(name: &str) -> Option<Provider> {
    const NAMES: [(&str, Provider); 13] = [
        ("bedrock", Provider::Bedrock),
        ("vertex", Provider::Vertex),
        ("azure", Provider::Azure),
        ("openrouter", Provider::OpenRouter),
        ("anthropic", Provider::Anthropic),
        ("openai", Provider::OpenAi),
        ("gemini", Provider::Google),
        ("google", Provider::Google),
        ("deepseek", Provider::DeepSeek),
        ("xai", Provider::XAi),
        ("moonshot", Provider::Moonshot),
        ("dashscope", Provider::Qwen),
        ("groq", Provider::Groq),
    ];
    let name = Some(name).filter(|name| !name.is_empty())?.to_ascii_lowercase();
    NAMES.iter().find(|(word, _)| name.contains(word)).map(|(_, provider)| *provider)
}

/// Token counts that a logger keeps under names of its own.
pub struct Counts<'j> {
    pub input: &'j Json<'j>,
    pub read: &'j Json<'j>,
    pub write: &'j Json<'j>,
    pub write_long: &'j Json<'j>,
    pub output: &'j Json<'j>,
}

impl<'j> Counts<'j> {
    /// As a usage object, where `input` leaves out the cached tokens.
    pub fn apart(&self) -> Json<'j> {
        Json::object([
            ("input_tokens", self.input.clone()),
            ("cache_read_input_tokens", self.read.clone()),
            ("cache_creation_input_tokens", self.write.clone()),
            ("cache_creation", self.lifetimes()),
            ("output_tokens", self.output.clone()),
        ])
    }

    /// As a usage object, where `input` holds the cached tokens unless it is too small to.
    pub fn inclusive(&self) -> Json<'j> {
        let number = |count: &Json| count.number().unwrap_or(0.0);
        if number(self.input) < number(self.read) + number(self.write) {
            return self.apart();
        }
        let details = Json::object([
            ("cached_tokens", self.read.clone()),
            ("cache_write_tokens", self.write.clone()),
            ("cache_creation_token_details", self.lifetimes()),
        ]);
        Json::object([
            ("prompt_tokens", self.input.clone()),
            ("prompt_tokens_details", details),
            ("completion_tokens", self.output.clone()),
        ])
    }

    fn lifetimes(&self) -> Json<'j> {
        Json::object([("ephemeral_1h_input_tokens", self.write_long.clone())])
    }
}

pub fn time(value: &Json) -> Option<Time> {
    value.text().map_or_else(|| Time::from_epoch(value.number()?), time_of)
}

/// Also reads a zone that stands apart, as SQL, Ruby and Go write it.
pub fn time_of(text: &str) -> Option<Time> {
    let joined = || text.trim().trim_end_matches(" UTC").replace(" +", "+").replace(" -", "-");
    Time::parse(text).or_else(|| Time::parse(&joined()))
}

pub fn status(value: &Json) -> Option<u16> {
    value.number().map(|status| status as u16)
}

/// An id that may be a string or a number, hashed.
pub fn key(id: &Json) -> Option<u64> {
    match id {
        Json::Text(text) if !text.is_empty() => Some(hash(&**text)),
        Json::Number(number) => Some(hash(number.to_string())),
        _ => None,
    }
}

/// Tells keys apart without giving them away.
pub fn fingerprint(secret: &str) -> Option<String> {
    (!secret.is_empty()).then(|| format!("{:08x}", hash(secret) as u32))
}

/// A body in base64, perhaps compressed, perhaps as a JSON list of pieces.
pub fn from_base64(encoded: &str) -> Result<String, Damage> {
    let mut bytes = Vec::new();
    for piece in encoded.split(['[', ']', '"', ',']) {
        let piece: String = piece.split_ascii_whitespace().collect();
        STANDARD.decode_vec(piece, &mut bytes).map_err(std::io::Error::other)?;
    }
    Ok(unpacked(&bytes)?)
}
