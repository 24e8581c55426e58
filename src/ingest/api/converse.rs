//! Amazon Bedrock's Converse API.

use super::counts::{BadCount, Convention, Counter, count};
use super::parsed_call::ParsedCall;
use super::protocol::{Protocol, Request, Response, TOP, UsageShape};
use super::raw_block::{Meaning, RawBlocks};
use super::settings::{self, SettingField};
use crate::ingest::json::{Arena, Json, ObjectBuilder, keys};
use crate::model::SettingKind::{Effort, OutputSchema, Thinking, ToolChoice};
use crate::model::{Api, Kind, Role, Section, Tier, Uncounted, Usage, narrow};

pub struct Converse;

const SETTINGS: [SettingField; 5] = [
    ("toolConfig.toolChoice", ToolChoice, Section::History),
    ("additionalModelRequestFields.thinking", Thinking, Section::History),
    ("additionalModelRequestFields.output_config.effort", Effort, Section::History),
    ("outputConfig.effort", Effort, Section::History),
    ("outputConfig.textFormat", OutputSchema, Section::System),
];

/// The middleware of Vercel's AI SDK also writes `inputTokens`, but as an object of further
/// counters. Such usage must not be read as Converse's.
pub static USAGE: UsageShape = UsageShape {
    recognises: |usage| usage["inputTokens"].exists() && !usage["inputTokens"].is_object(),
    counter: |holder, key| {
        Some(match (holder, key) {
            (TOP, "inputTokens") => Counter::Input,
            (TOP, "outputTokens") => Counter::Output,
            (TOP, "totalTokens") => Counter::Total,
            (TOP, "cacheReadInputTokens" | "cacheReadInputTokenCount") => Counter::Read,
            (TOP, "cacheWriteInputTokens" | "cacheWriteInputTokenCount") => Counter::Write,
            _ => return None,
        })
    },
    convention: Convention::ExcludesCache,
    omits_zeros: false,
};

impl Protocol for Converse {
    fn api(&self) -> Api {
        Api::Converse
    }

    fn prompt_fields(&self) -> &'static [&'static str] {
        &["toolConfig.tools", "system", "messages"]
    }

    fn read_request(&self, request: Request, call: &mut ParsedCall) {
        call.config.settings = settings::read(request.body, &SETTINGS);
    }

    fn split_tool<'j>(&self, tool: Json<'j>, blocks: &mut RawBlocks<'j>) -> bool {
        let definition = tool["toolSpec"];
        if definition.is_object() {
            blocks.add_whole(tool, Role::System, Meaning::tool(definition));
        }
        definition.is_object()
    }

    /// A Converse block has no `type` field, so its kind comes from its key, such as `toolUse`.
    /// Text blocks look the same as Gemini's, and `gemini.rs` recognises them.
    fn block<'j>(&self, block: Json<'j>, type_name: &str) -> Option<Meaning<'j>> {
        if !type_name.is_empty() {
            return None;
        }
        block.fields().filter(|(_, inner)| inner.exists()).find_map(|(key, inner)| {
            let meaning = |kind, id| Meaning::identified(kind, inner["name"], inner.at(id));
            Some(match key {
                "toolUse" => meaning(Kind::ToolCall, "toolUseId"),
                "toolResult" => meaning(Kind::ToolResult, "toolUseId"),
                "reasoningContent" => meaning(Kind::Thinking, "reasoningText.signature"),
                "image" | "document" | "video" | "audio" => Meaning::of(Kind::Media),
                _ => return None,
            })
        })
    }

    fn recognises_response(&self, value: Json) -> bool {
        let keys = keys!["messageStart", "contentBlockDelta", "contentBlockIndex", "stopReason"];
        value["output"]["message"].exists() || value.one_of(keys).exists()
    }

    fn assemble<'j>(&self, events: &[Json<'j>], arena: Arena<'j>) -> Json<'j> {
        let (mut response, mut open_index) = (ObjectBuilder::default(), None);
        let mut content: Vec<ObjectBuilder> = Vec::new();
        for &event in events {
            // An SDK logs an event as `{"messageStop": {...}}`. In a raw stream the event has no
            // such wrapper, because its name is in a header.
            let names = keys!["contentBlockStart", "contentBlockDelta", "messageStop", "metadata"];
            let event = event.one_of(names).or(event);
            let Some(index) = event["contentBlockIndex"].number() else {
                response.update(event);
                continue;
            };
            if open_index.replace(index) != Some(index) {
                content.push(event["start"].into());
            }
            if let (Some(block), Some(more)) = (content.last_mut(), event["delta"]["text"].text()) {
                block.append("text", more);
            }
        }
        let blocks = content.into_iter().map(|block| block.build(arena));
        let content = arena.list(blocks.filter(|block| block.fields().len() > 0));
        response.set("output", arena.object([("message", arena.object([("content", content)]))]));
        response.build(arena)
    }

    fn read_response<'j>(&self, body: Json<'j>) -> Response<'j> {
        Response {
            cut_off: body["stopReason"].str() == "max_tokens",
            reply: body["output"]["message"],
            usage: body["usage"],
            tier: Tier::named(body["serviceTier"]["type"].or(body["serviceTier"]).str()),
            ..Response::default()
        }
    }

    fn add_charges(&self, body: Json, usage: &mut Usage) -> Result<(), BadCount> {
        if body["trace"]["guardrail"].exists() {
            usage.leave_uncounted(Uncounted::Guardrails);
        }
        Ok(())
    }
}

/// The tokens written to the cache for an hour, if the usage lists its writes by lifetime.
pub fn long_writes(usage: Json) -> Result<Option<u64>, BadCount> {
    let details = usage["cacheDetails"];
    match details.items().find(|detail| detail["ttl"].str() == "1h") {
        Some(long) => count(long["inputTokens"]),
        None => Ok(details.exists().then_some(0)),
    }
}

/// Corrects the usage of a call that is known to have used this API.
pub fn correct_usage(usage: &mut Usage, model: &str, is_streamed: bool) {
    // Converse leaves out counters that are zero, so a missing cache counter means no hit. `USAGE`
    // cannot assume this, because some libraries use the same names and drop the cache counters.
    usage.has_cache_counters = true;
    // For GPT models alone, ConverseStream includes the cached tokens in `inputTokens`.
    let cached = narrow(usage.tokens.cached());
    if is_streamed && model.contains("openai.gpt") && usage.tokens.uncached >= cached {
        usage.tokens.uncached -= cached;
    }
}
