//! OpenAI's Chat Completions API, and the many servers and gateways that copy it.

use super::anthropic;
use super::counts::{BadCount, Convention, Counter};
use super::parsed_call::ParsedCall;
use super::protocol::{Protocol, Request, Response, TOP, UsageShape};
use super::raw_block::{Meaning, RawBlocks, lifetime};
use super::settings::{self, SettingField};
use crate::ingest::json::{Arena, Json, ObjectBuilder, keys};
use crate::model::SettingKind::{CacheKey, Effort, OutputSchema, Speed, ToolChoice, Verbosity};
use crate::model::{Api, Kind, Lifetime, Role, Section, Tier, Time, Usage};

pub struct ChatCompletions;

const SETTINGS: [SettingField; 8] = [
    ("prompt_cache_key", CacheKey, Section::Tools),
    ("cache_salt", CacheKey, Section::Tools),
    ("service_tier", Speed, Section::Tools),
    ("reasoning_effort", Effort, Section::Tools),
    ("reasoning.effort", Effort, Section::Tools),
    ("verbosity", Verbosity, Section::Tools),
    ("parallel_tool_calls", ToolChoice, Section::Tools),
    ("response_format", OutputSchema, Section::System),
];

/// Besides OpenAI's own names, this has those that DeepSeek, Moonshot, Qwen and LiteLLM add.
pub static USAGE: UsageShape = UsageShape {
    recognises: |usage| usage["prompt_tokens"].exists(),
    counter: |holder, key| {
        Some(match (holder, key) {
            (TOP, "prompt_tokens") => Counter::Input,
            (TOP, "completion_tokens") => Counter::Output,
            (TOP, "total_tokens") => Counter::Total,
            (TOP | "prompt_tokens_details", "cached_tokens")
            | (TOP, "prompt_cache_hit_tokens" | "cache_read_input_tokens") => Counter::Read,
            ("prompt_tokens_details", "cache_write_tokens" | "cache_creation_tokens")
            | (TOP | "prompt_tokens_details", "cache_creation_input_tokens") => Counter::Write,
            ("completion_tokens_details", "reasoning_tokens") => Counter::Reasoning,
            ("prompt_tokens_details", "audio_tokens") => Counter::AudioInput,
            (_, "audio_tokens" | "accepted_prediction_tokens" | "rejected_prediction_tokens") => {
                Counter::Informational
            }
            _ => return None,
        })
    },
    convention: Convention::IncludesCache,
    omits_zeros: false,
};

impl Protocol for ChatCompletions {
    fn api(&self) -> Api {
        Api::Chat
    }

    fn prompt_fields(&self) -> &'static [&'static str] {
        &["tools", "functions", "messages"]
    }

    fn read_request(&self, request: Request, call: &mut ParsedCall) {
        anthropic::read_forwarded_fields(request, &mut call.config);
        read_common_fields(request.body, &SETTINGS, call);
    }

    fn split_tool<'j>(&self, tool: Json<'j>, blocks: &mut RawBlocks<'j>) -> bool {
        let definition = tool.one_of(keys!["function", "custom"]);
        if definition.is_object() {
            blocks.add_whole(tool, Role::System, Meaning::tool(definition));
        }
        definition.is_object()
    }

    fn split_item<'j>(
        &self,
        item: Json<'j>,
        role: Option<Role>,
        blocks: &mut RawBlocks<'j>,
    ) -> bool {
        if matches!(item["role"].str(), "tool" | "function") && !item["parts"].exists() {
            let result = Meaning::identified(Kind::ToolResult, item["name"], item["tool_call_id"]);
            blocks.add_whole(item, Role::User, result);
            return true;
        }
        if !item.one_of(keys!["tool_calls", "reasoning_content", "function_call"]).exists() {
            return false;
        }
        let role = role.unwrap_or(Role::User);
        blocks.add_field(item, "reasoning_content", role, |_| Meaning::of(Kind::Thinking));
        blocks.add_content(item, "content", role);
        blocks.add_field(item, "tool_calls", role, tool_call);
        blocks.add_field(item, "function_call", role, tool_call);
        true
    }

    fn block<'j>(&self, _block: Json<'j>, type_name: &str) -> Option<Meaning<'j>> {
        match type_name {
            "refusal" => Some(Meaning::of(Kind::Text)),
            "image_url" | "input_audio" | "file" | "video_url" => Some(Meaning::of(Kind::Media)),
            _ => None,
        }
    }

    fn recognises_response(&self, value: Json) -> bool {
        value["choices"].exists()
    }

    fn assemble<'j>(&self, events: &[Json<'j>], arena: Arena<'j>) -> Json<'j> {
        let (mut response, mut message) = (ObjectBuilder::default(), ObjectBuilder::default());
        let mut finish_reason = Json::Null;
        // For each tool call, its first streamed piece and its `function` object, whose arguments
        // grow with each further piece.
        let mut calls: Vec<(Json, ObjectBuilder)> = Vec::new();
        for event in events {
            for key in ["id", "model", "created", "service_tier", "provider", "error"] {
                if event[key].exists() && event[key].text() != Some("") {
                    response.set(key, event[key]);
                }
            }
            if let usage @ Json::Object(_) = *usage_in(*event).resolved() {
                response.set("usage", usage);
            }
            let is_first = |choice: &Json| choice["index"].number().unwrap_or(0.0) == 0.0;
            let Some(choice) = event["choices"].items().find(is_first) else { continue };
            finish_reason = choice["finish_reason"].or(finish_reason);
            for key in ["reasoning_content", "content"] {
                message.append(key, choice["delta"][key].str());
            }
            for piece in choice["delta"]["tool_calls"].items() {
                let (index, id) = (piece["index"].number(), piece["id"].str());
                // Some servers give every tool call the index 0, so a new id also starts a new tool
                // call.
                match calls.iter_mut().rfind(|(call, _)| call["index"].number() == index) {
                    Some((call, function)) if id.is_empty() || id == call["id"].str() => {
                        function.append("arguments", piece["function"]["arguments"].str());
                    }
                    _ => calls.push((piece, piece["function"].into())),
                }
            }
        }
        let finish = |(call, function): (Json<'j>, ObjectBuilder<'j>)| match call["function"] {
            Json::Null => call,
            _ => arena.with(call, [("function", function.build(arena))]),
        };
        message.set("tool_calls", arena.list(calls.into_iter().map(finish)));
        let choice = [("finish_reason", finish_reason), ("message", message.build(arena))];
        response.set("choices", arena.list([arena.object(choice)]));
        response.build(arena)
    }

    fn read_response<'j>(&self, body: Json<'j>) -> Response<'j> {
        let choice = body["choices"][0];
        Response {
            id: body["id"].text(),
            model: body["model"].text(),
            created: body["created"].number().and_then(Time::from_epoch),
            cut_off: matches!(choice["finish_reason"].str(), "length" | "max_tokens"),
            reply: choice["message"],
            usage: usage_in(body),
            tier: Tier::named(body["service_tier"].str()),
            ..Response::default()
        }
    }

    fn add_charges(&self, body: Json, usage: &mut Usage) -> Result<(), BadCount> {
        add_miss_reason(body, usage);
        Ok(())
    }
}

/// The usage in a response or in a chunk of a stream. Groq and Moonshot each have a place of their
/// own for it.
fn usage_in(body: Json) -> Json {
    match body["usage"] {
        Json::Null => body["x_groq"]["usage"].or(body["choices"][0]["usage"]),
        usage => usage,
    }
}

fn tool_call(call: Json) -> Meaning {
    let function = call.one_of(keys!["function", "custom"]).or(call);
    Meaning::identified(Kind::ToolCall, function["name"], call.one_of(keys!["id", "call_id"]))
}

/// Reads the request fields that Chat Completions and the Responses API have in common.
pub fn read_common_fields(body: Json, settings: &[SettingField], call: &mut ParsedCall) {
    let (route, options) = (&mut call.config, body["prompt_cache_options"]);
    route.settings = settings::read(body, settings);
    for setting in &mut route.settings {
        // These are two names for one service tier.
        if setting.kind == Speed && setting.value == "\"fast\"" {
            "\"priority\"".clone_into(&mut setting.value);
        }
    }
    route.warm_up |= options["prewarm"].is_true();
    route.explicit_only = options["mode"].str() == "explicit";
    if lifetime(options) == Some(Lifetime::Long) {
        route.automatic_breakpoint.get_or_insert(Lifetime::Long);
    }
    call.labels.add("user", body.one_of(keys!["user", "safety_identifier"]).text());
}

/// Adds OpenAI's own explanation of a cache miss.
pub fn add_miss_reason(body: Json, usage: &mut Usage) {
    if let Some(reason) = body["prompt_cache_diagnostics"]["reason"].text() {
        usage.extra().verdict = Some(reason.into());
    }
}
