//! Rebuilds a call from the messages that tracing libraries record in shapes of their own.

use super::Damage;
use super::logged::{self, Beside};
use crate::decode::Decoder;
use crate::json::Json;
use crate::model::{Api, Draft, Unlogged};
use crate::providers::Exchange;

/// A prompt and its reply as a tracer saw them. Each is a list, or missing.
#[derive(Default)]
pub struct Traced<'j> {
    pub tools: Json<'j>,
    pub system: Json<'j>,
    pub messages: Json<'j>,
    pub reply: Json<'j>,
}

/// JSON that may be held in a string. A string that was cut short stays a string.
pub fn parsed<'j>(value: &'j Json<'j>) -> Json<'j> {
    let is_json = value.str().trim_start().starts_with(['[', '{']);
    is_json.then(|| Json::parse(value.str().as_bytes())).flatten().unwrap_or_else(|| value.clone())
}

impl Traced<'_> {
    /// The exchange's own bodies are exact, so they are used where it has them.
    pub fn call(
        &self,
        exchange: Exchange,
        beside: Beside,
        decoder: &Decoder,
    ) -> Result<Option<Draft>, Damage> {
        let reply = self.reply.items().first().map(message).unwrap_or_default();
        let choices =
            Json::object([("choices", Json::List(vec![Json::object([("message", reply)])]))]);
        let rebuilt_reply = !exchange.response.exists() && !self.reply.items().is_empty();
        let exchange = Exchange {
            response: if rebuilt_reply { &choices } else { exchange.response },
            ..exchange
        };
        let mut draft = if exchange.request.exists() {
            logged::call(exchange, beside)?
        } else {
            let (request, unlogged) = self.request();
            let mut draft =
                logged::call(Exchange { request: &decoder.text(&request)?, ..exchange }, beside)?;
            draft
                .iter_mut()
                .filter(|draft| draft.parts.is_some())
                .for_each(|draft| draft.route.unlogged = unlogged);
            draft
        };
        // A rebuilt body's shape says nothing about the API that was called.
        if let Some(draft) = draft.as_mut().filter(|_| !exchange.request.exists()) {
            draft.route.api = match &draft.route.model {
                model if model.contains("claude") => Api::Messages,
                model if model.contains("gemini") => Api::Gemini,
                _ => Api::Chat,
            };
        }
        Ok(draft)
    }

    fn request(&self) -> (String, Unlogged) {
        // LangChain lists the tools among the messages.
        let is_tool = |item: &&Json| {
            item["role"].str() == "tool"
                && item["content"].one_of(&["function", "input_schema"]).exists()
        };
        let (listed, messages): (Vec<_>, Vec<_>) = self.messages.items().iter().partition(is_tool);
        let tools: Vec<_> = self
            .tools
            .items()
            .iter()
            .chain(listed.iter().map(|item| &item["content"]))
            .map(parsed)
            .collect();
        let system = match &self.system {
            Json::List(parts) => Json::List(parts.iter().filter_map(part).collect()),
            text => text.clone(),
        };
        let opens_with_system = messages
            .first()
            .is_some_and(|first| matches!(message(first)["role"].str(), "system" | "developer"));
        let unlogged = Unlogged {
            tools: tools.is_empty(),
            system: !system.exists() && !opens_with_system,
            marks: true,
            text: false,
        };
        let messages = Json::List(
            messages
                .into_iter()
                .map(message)
                .filter(|item| item.one_of(&["role", "type"]).exists())
                .collect(),
        );
        let messages = if messages.items().is_empty() { Json::Null } else { messages };
        let text = Json::object([
            ("tools", Json::List(tools)),
            ("system", system),
            ("messages", messages),
        ])
        .to_string();
        let hidden = text.contains("__REDACTED__");
        (text, Unlogged { text: hidden, ..unlogged })
    }
}

fn message<'j>(traced: &'j Json<'j>) -> Json<'j> {
    let traced = if traced["message"].is_object() { &traced["message"] } else { traced };
    let content = traced.one_of(&["parts", "contents", "content"]);
    // Some instrumentations write a list of blocks as one string.
    let blocks = Some(content.str())
        .filter(|text| text.starts_with("[{\"") && traced["role"].str() != "tool");
    let blocks =
        blocks.and_then(|text| Json::parse(text.as_bytes())).filter(|blocks| blocks[0].has("type"));
    let content = match blocks.as_ref().unwrap_or(content) {
        Json::List(parts) => Json::List(parts.iter().filter_map(part).collect()),
        other => other.clone(),
    };
    let holds_results = content.items().iter().any(|block| block["type"].str() == "tool_result");
    let calls =
        traced.any(&["tool_calls", "additional_kwargs.tool_calls"]).items().iter().map(tool_call);
    match traced["role"].str() {
        // An item of the Responses API.
        "" => traced.clone(),
        "tool" if !holds_results => Json::object([
            ("role", "tool".into()),
            ("tool_call_id", traced["tool_call_id"].clone()),
            ("content", content.into_owned()),
        ]),
        _ => Json::object([
            ("role", if holds_results { "user".into() } else { traced["role"].clone() }),
            ("content", content.into_owned()),
            ("tool_calls", Json::List(calls.collect())),
        ]),
    }
}

fn tool_call<'j>(traced: &'j Json<'j>) -> Json<'j> {
    let call = if traced.has("tool_call") { &traced["tool_call"] } else { traced };
    let function = if call.has("function") { &call["function"] } else { call };
    Json::object([
        ("type", "tool_use".into()),
        ("id", call.one_of(&["id", "toolCallId"]).clone()),
        ("name", function.one_of(&["name", "toolName"]).clone()),
        ("input", parsed(function.one_of(&["arguments", "args", "input"]))),
    ])
}

/// Reasoning is left out: without its signature it is not what was sent.
fn part<'j>(traced: &'j Json<'j>) -> Option<Json<'j>> {
    let traced = if traced.has("message_content") { &traced["message_content"] } else { traced };
    Some(match traced["type"].str() {
        "reasoning" | "thinking" => return None,
        "text" => Json::object([
            ("type", "text".into()),
            ("text", traced.one_of(&["text", "content"]).clone()),
        ]),
        "tool_call" | "tool-call" => tool_call(traced),
        "tool_call_response" | "tool-result" => Json::object([
            ("type", "tool_result".into()),
            ("tool_use_id", traced.one_of(&["id", "toolCallId"]).clone()),
            ("content", traced.one_of(&["response", "result", "output"]).clone()),
        ]),
        _ => traced.clone(),
    })
}
