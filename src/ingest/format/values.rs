//! Single values as loggers write them: providers, times, statuses and ids.

use crate::ingest::api::ParsedCall;
use crate::ingest::json::Json;
use crate::model::{Api, Provider, Time, Usd, hash};

/// The provider with a name such as `anthropic`, `aws.bedrock` or `vertex_ai`.
pub fn provider(name: &str) -> Option<Provider> {
    // Resellers come first, because their names may also contain a vendor's, as `azure_openai` does.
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
    let name = name.to_ascii_lowercase();
    NAMES.iter().find(|(word, _)| name.contains(word)).map(|(_, provider)| *provider)
}

/// Sets the provider that an agent names for a call. The name is kept too, so that a move to a
/// provider that ctxlint does not know still shows as a change of route.
pub fn set_agents_provider(name: &str, call: &mut ParsedCall) {
    call.config.billing.provider = provider(name).unwrap_or_default();
    call.config.upstream = (!name.is_empty()).then(|| name.into());
}

/// A time as text or as a number since 1970.
pub fn time(value: Json) -> Option<Time> {
    value.text().map_or_else(|| Time::from_epoch(value.number()?), time_of)
}

/// Also reads a time with a space before its zone, as SQL, Ruby and Go write it.
pub fn time_of(text: &str) -> Option<Time> {
    let joined = || text.trim().trim_end_matches(" UTC").replace(" +", "+").replace(" -", "-");
    Time::parse(text).or_else(|| Time::parse(&joined()))
}

/// An HTTP status.
pub fn status(value: Json) -> Option<u16> {
    value.number().map(|status| status as u16)
}

/// An id, which may be a string or a number.
pub fn id(value: Json<'_>) -> Option<&str> {
    match *value.resolved() {
        Json::Text(id) | Json::Number(id) if !id.is_empty() => Some(id),
        _ => None,
    }
}

pub fn id_hash(value: Json) -> Option<u64> {
    id(value).map(hash)
}

/// The API that a model is usually called through, for a log that does not say.
pub fn usual_api(model: &str) -> Api {
    match model {
        _ if model.contains("claude") => Api::Messages,
        _ if model.contains("gemini") => Api::Gemini,
        _ => Api::Chat,
    }
}

/// A cost that a client worked out. Clients write zero when they do not know the price.
pub fn dollars(value: Json) -> Option<Usd> {
    value.number().filter(|&dollars| dollars > 0.0 && dollars < 1e6).map(Usd::from_dollars)
}

pub fn add_client_cost(value: Json, call: &mut ParsedCall) {
    if let (Some(cost), Some(usage)) = (dollars(value), &mut call.answer.usage) {
        usage.extra().client_cost = Some(cost);
    }
}
