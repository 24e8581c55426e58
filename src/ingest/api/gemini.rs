//! Google's generateContent API, on the Gemini API and on Vertex.
//!
//! The wire format uses camelCase. Google's Python SDK dumps the same objects in snake_case.

use rustc_hash::FxHashSet;

use super::counts::{BadCount, Convention, Counter, count};
use super::parsed_call::ParsedCall;
use super::protocol::{Protocol, Request, Response, UsageShape};
use super::raw_block::{Meaning, RawBlocks};
use super::settings::{self, SettingField};
use crate::ingest::json::{Arena, Json, Keys, ObjectBuilder, keys};
use crate::model::{Api, Kind, Role, Section, SettingKind, Tier, Uncounted, Usage};

pub struct GenerateContent;

const SETTINGS: [SettingField; 1] = [("cachedContent", SettingKind::StoredContent, Section::Tools)];

const TOOL_INPUT: &Keys = keys!["toolUsePromptTokenCount", "tool_use_prompt_token_count"];

pub static USAGE: UsageShape = UsageShape {
    recognises: |usage| usage.one_of(keys!["promptTokenCount", "prompt_token_count"]).exists(),
    counter: |_, key| {
        Some(match key {
            "promptTokenCount" | "prompt_token_count" => Counter::Input,
            "cachedContentTokenCount" | "cached_content_token_count" => Counter::Read,
            "candidatesTokenCount" | "candidates_token_count" => Counter::Output,
            "thoughtsTokenCount" | "thoughts_token_count" => Counter::Thoughts,
            "totalTokenCount" | "total_token_count" => Counter::Total,
            _ if TOOL_INPUT.contains(key) => Counter::ToolInput,
            _ => return None,
        })
    },
    convention: Convention::IncludesCache,
    omits_zeros: true,
};

impl Protocol for GenerateContent {
    fn api(&self) -> Api {
        Api::Gemini
    }

    fn prompt_fields(&self) -> &'static [&'static str] {
        &["tools", "systemInstruction", "system_instruction", "contents"]
    }

    fn read_request(&self, Request { body, .. }: Request, call: &mut ParsedCall) {
        call.config.settings = settings::read(body, &SETTINGS);
        if body.one_of(keys!["cachedContent", "cached_content"]).exists()
            && let Some(usage) = &mut call.answer.usage
        {
            usage.leave_uncounted(Uncounted::CacheStorage);
        }
    }

    fn split_tool<'j>(&self, tool: Json<'j>, blocks: &mut RawBlocks<'j>) -> bool {
        let fields = ["functionDeclarations", "function_declarations"];
        let Some(field) = fields.into_iter().find(|key| tool[*key].exists()) else { return false };
        blocks.add_field(tool, field, Role::System, Meaning::tool);
        true
    }

    fn split_item<'j>(
        &self,
        item: Json<'j>,
        role: Option<Role>,
        blocks: &mut RawBlocks<'j>,
    ) -> bool {
        if !item["parts"].exists() {
            return false;
        }
        for field in ["content", "parts"] {
            blocks.add_content(item, field, role.unwrap_or(Role::User));
        }
        true
    }

    /// A part has no `type` field, so its kind comes from its key, such as `functionCall`.
    fn block<'j>(&self, part: Json<'j>, type_name: &str) -> Option<Meaning<'j>> {
        if !type_name.is_empty() {
            return None;
        }
        part.fields().filter(|(_, inner)| inner.exists()).find_map(|(key, inner)| {
            let tool = |kind| Meaning::identified(kind, inner["name"], inner["id"]);
            Some(match key {
                "text" if part["thought"].is_true() => Meaning::of(Kind::Thinking),
                "text" => Meaning::of(Kind::Text),
                "functionCall" | "function_call" => tool(Kind::ToolCall),
                "functionResponse" | "function_response" => tool(Kind::ToolResult),
                "executableCode" | "codeExecutionResult" => Meaning::of(Kind::ServerTool),
                "inlineData" | "inline_data" | "fileData" | "file_data" => Meaning::of(Kind::Media),
                _ => return None,
            })
        })
    }

    fn recognises_response(&self, value: Json) -> bool {
        value.one_of(keys!["candidates", "usageMetadata"]).exists()
    }

    fn assemble<'j>(&self, events: &[Json<'j>], arena: Arena<'j>) -> Json<'j> {
        let (mut response, mut candidate) = (ObjectBuilder::default(), ObjectBuilder::default());
        let mut parts: Vec<ObjectBuilder> = Vec::new();
        for event in events {
            response.update(*event);
            candidate.update(event["candidates"][0]);
            for part in event["candidates"][0]["content"]["parts"].items() {
                match (parts.last_mut(), part["text"].text()) {
                    (Some(last), Some(more))
                        if last.get("text").exists()
                            && last.get("thought").is_true() == part["thought"].is_true() =>
                    {
                        last.append("text", more)
                    }
                    _ => parts.push(part.into()),
                }
            }
        }
        let parts = arena.list(parts.into_iter().map(|part| part.build(arena)));
        candidate.set("content", arena.object([("parts", parts)]));
        response.set("candidates", arena.list([candidate.build(arena)]));
        response.build(arena)
    }

    fn read_response<'j>(&self, body: Json<'j>) -> Response<'j> {
        let candidate = body["candidates"][0];
        Response {
            id: body.one_of(keys!["responseId", "response_id"]).text(),
            model: body.one_of(keys!["modelVersion", "model_version"]).text(),
            cut_off: candidate.one_of(keys!["finishReason", "finish_reason"]).str() == "MAX_TOKENS",
            reply: candidate["content"],
            usage: usage_of(body),
            ..Response::default()
        }
    }

    fn add_charges(&self, body: Json, usage: &mut Usage) -> Result<(), BadCount> {
        let candidate = body["candidates"][0];
        let grounding = candidate.one_of(keys!["groundingMetadata", "grounding_metadata"]);
        if grounding["groundingChunks"].items().any(|chunk| chunk["maps"].exists()) {
            usage.leave_uncounted(Uncounted::MapsGrounding);
        }
        // Google charges once for a query that is listed twice, and not for an empty one.
        let queries = grounding.one_of(keys!["webSearchQueries", "web_search_queries"]).items();
        let queries: FxHashSet<_> =
            queries.map(|query| query.str().trim()).filter(|query| !query.is_empty()).collect();
        if !queries.is_empty() {
            usage.extra().web_searches = queries.len() as u64;
            // Search results are free, but fetched pages and the output of code are billed as input.
            let ran_code =
                candidate["content"]["parts"].items().any(|part| part.has("executableCode"));
            if !ran_code && !candidate["urlContextMetadata"].exists() {
                usage.make_input_free(count(usage_of(body).one_of(TOOL_INPUT))?.unwrap_or(0));
            }
        }
        Ok(())
    }
}

fn usage_of(body: Json) -> Json {
    body.one_of(keys!["usageMetadata", "usage_metadata"])
}

pub fn tier_in_usage(usage: Json) -> Option<Tier> {
    Tier::named(usage.one_of(keys!["serviceTier", "trafficType"]).str())
}

/// Adds how much of the prompt is audio.
pub fn add_usage_details(object: Json, usage: &mut Usage) -> Result<(), BadCount> {
    let all = audio_tokens(object.one_of(keys!["promptTokensDetails", "prompt_tokens_details"]))?;
    if all > 0 {
        let cached = object.one_of(keys!["cacheTokensDetails", "cache_tokens_details"]);
        usage.add_audio(all, audio_tokens(cached)?);
    }
    Ok(())
}

/// The count for audio in a list of counts by modality.
#[inline]
pub fn audio_tokens(by_modality: Json) -> Result<u64, BadCount> {
    let is_audio = |entry: &Json| entry["modality"].str().eq_ignore_ascii_case("audio");
    let Some(audio) = by_modality.items().find(is_audio) else { return Ok(0) };
    Ok(count(audio.one_of(keys!["tokenCount", "token_count", "tokens"]))?.unwrap_or(0))
}
