//! Ollama's own API: `/api/chat` and `/api/generate`. Its messages are those of Chat Completions.

use super::counts::{Convention, Counter};
use super::parsed_call::ParsedCall;
use super::protocol::{Protocol, Request, Response, UsageShape};
use crate::ingest::json::{Arena, Json, ObjectBuilder, keys};
use crate::model::{Api, Time};

pub struct Ollama;

/// The counters stand at the top level of the response.
pub static USAGE: UsageShape = UsageShape {
    recognises: |usage| usage["prompt_eval_count"].exists(),
    counter: |_, key| match key {
        "prompt_eval_count" => Some(Counter::Input),
        "eval_count" => Some(Counter::Output),
        "message" | "response" => Some(Counter::Informational),
        _ => None,
    },
    convention: Convention::IncludesCache,
    omits_zeros: false,
};

impl Protocol for Ollama {
    fn api(&self) -> Api {
        Api::Ollama
    }

    fn prompt_fields(&self) -> &'static [&'static str] {
        &["tools", "system", "prompt", "messages"]
    }

    fn read_request(&self, request: Request, call: &mut ParsedCall) {
        let window = request.body["options"]["num_ctx"].number().map(|tokens| tokens as u32);
        call.config.window = window.filter(|&tokens| tokens > 0);
    }

    fn recognises_response(&self, value: Json) -> bool {
        value.has("done") && value.one_of(keys!["message", "response"]).exists()
    }

    fn assemble<'j>(&self, events: &[Json<'j>], arena: Arena<'j>) -> Json<'j> {
        let mut message = ObjectBuilder::default();
        for event in events {
            message.append("content", event["message"]["content"].or(event["response"]).str());
        }
        let calls = events.iter().flat_map(|event| event["message"]["tool_calls"].items());
        message.set("tool_calls", arena.list(calls));
        arena.with(events.last().copied().unwrap_or_default(), [("message", message.build(arena))])
    }

    fn read_response<'j>(&self, body: Json<'j>) -> Response<'j> {
        Response {
            model: body["model"].text(),
            created: Time::parse(body["created_at"].str()),
            cut_off: body["done_reason"].str() == "length",
            reply: body.one_of(keys!["message", "response"]),
            usage: if body.has("prompt_eval_count") { body } else { Json::Null },
            ..Response::default()
        }
    }
}
