//! OpenAI's Responses API.

use super::counts::{BadCount, Convention, Counter};
use super::openai_chat;
use super::parsed_call::ParsedCall;
use super::protocol::{Protocol, Request, Response, TOP, UsageShape};
use super::raw_block::{Meaning, RawBlocks, breakpoint};
use super::settings::SettingField;
use crate::ingest::json::{Arena, Json, keys};
use crate::model::SettingKind::{CacheKey, Effort, OutputSchema, Speed, ToolChoice, Verbosity};
use crate::model::{Api, Follows, Kind, Role, Section, Tier, Time, Uncounted, Usage};

pub struct Responses;

const SETTINGS: [SettingField; 6] = [
    ("prompt_cache_key", CacheKey, Section::Tools),
    ("service_tier", Speed, Section::Tools),
    ("reasoning.effort", Effort, Section::Tools),
    ("text.verbosity", Verbosity, Section::Tools),
    ("parallel_tool_calls", ToolChoice, Section::Tools),
    ("text.format", OutputSchema, Section::System),
];

/// Anthropic's usage also has `input_tokens`, so this shape is recognised by its cache counters.
/// Codex writes those at the top level, as in `cached_input_tokens`.
pub static USAGE: UsageShape =
    UsageShape {
        recognises: |usage| {
            usage["input_tokens"].exists()
                && usage.one_of(keys!["input_tokens_details", "cached_input_tokens"]).exists()
                && !usage["cache_read_input_tokens"].exists()
        },
        counter: |holder, key| {
            Some(match (holder, key) {
                (TOP, "input_tokens") => Counter::Input,
                (TOP, "output_tokens") => Counter::Output,
                (TOP, "total_tokens") => Counter::Total,
                ("input_tokens_details", "cached_tokens") | (TOP, "cached_input_tokens") => {
                    Counter::Read
                }
                ("input_tokens_details", "cache_write_tokens")
                | (TOP, "cache_write_input_tokens") => Counter::Write,
                ("cache_write_tokens_details", "ttl_30m_tokens") => Counter::WriteShort,
                ("cache_write_tokens_details", "ttl_12h_tokens") => Counter::WriteLong,
                ("output_tokens_details", "reasoning_tokens")
                | (TOP, "reasoning_output_tokens") => Counter::Reasoning,
                _ => return None,
            })
        },
        convention: Convention::IncludesCache,
        omits_zeros: false,
    };

impl Protocol for Responses {
    fn api(&self) -> Api {
        Api::Responses
    }

    fn prompt_fields(&self) -> &'static [&'static str] {
        &["tools", "instructions", "input"]
    }

    fn read_request(&self, Request { body, .. }: Request, call: &mut ParsedCall) {
        call.config.automatic_breakpoint = breakpoint(body);
        openai_chat::read_common_fields(body, &SETTINGS, call);
        call.config.server_edits =
            body["context_management"].exists() || body["truncation"].str() == "auto";
        let id = |value: Json| value.text().filter(|id| !id.is_empty()).map(str::to_owned);
        let conversation = body["conversation"]["id"].or(body["conversation"]);
        call.follows = (id(body["previous_response_id"]).map(Follows::Response))
            .or_else(|| id(conversation).map(Follows::Conversation));
    }

    /// An item that is not a message has a type in place of a role.
    fn split_item<'j>(
        &self,
        item: Json<'j>,
        role: Option<Role>,
        blocks: &mut RawBlocks<'j>,
    ) -> bool {
        match item["type"].str() {
            "additional_tools" => blocks.add_field(item, "tools", Role::System, Meaning::tool),
            "" | "message" => return false,
            _ if role.is_some() => return false,
            _ => {
                let meaning = (blocks.classify)(item);
                let role = match meaning.kind {
                    Kind::ToolResult | Kind::Text | Kind::Media | Kind::Unknown => Role::User,
                    _ => Role::Assistant,
                };
                blocks.add_whole(item, role, meaning);
            }
        }
        true
    }

    fn block<'j>(&self, block: Json<'j>, type_name: &str) -> Option<Meaning<'j>> {
        let tool =
            |kind| Meaning::identified(kind, block["name"], block.one_of(keys!["call_id", "id"]));
        let sealed = |kind| Meaning::identified(kind, Json::Null, block["encrypted_content"]);
        Some(match type_name {
            "input_text" | "output_text" => Meaning::of(Kind::Text),
            "input_image" | "input_file" => Meaning::of(Kind::Media),
            "reasoning" => sealed(Kind::Thinking),
            "compaction_summary" => sealed(Kind::Compaction),
            "item_reference" => tool(Kind::Reference),
            "tool_search_call" | "tool_search_output" if block["execution"].str() != "client" => {
                tool(Kind::ServerTool)
            }
            "program" => tool(Kind::ToolCall),
            _ if type_name.ends_with("_output") => tool(Kind::ToolResult),
            // A tool call that the client must run has a `call_id`. The server runs the others.
            _ if type_name.ends_with("_call") && block["call_id"].exists() => {
                Meaning { is_pending: block["async"].is_true(), ..tool(Kind::ToolCall) }
            }
            _ if type_name.ends_with("_call") || type_name.ends_with("_list_tools") => {
                tool(Kind::ServerTool)
            }
            _ => return None,
        })
    }

    fn recognises_response(&self, value: Json) -> bool {
        value["output"].is_list()
            || ["type", "object"].iter().any(|key| value[*key].str().starts_with("response"))
    }

    fn assemble<'j>(&self, events: &[Json<'j>], arena: Arena<'j>) -> Json<'j> {
        let last = events.iter().map(|event| event["response"]).rfind(Json::exists);
        let response = last.unwrap_or_default();
        if response["output"].items().len() > 0 {
            return response;
        }
        // Some servers leave the output out of the last event.
        let done = events.iter().filter(|event| event["type"].str() == "response.output_item.done");
        arena.with(response, [("output", arena.list(done.map(|event| event["item"])))])
    }

    fn read_response<'j>(&self, body: Json<'j>) -> Response<'j> {
        Response {
            id: body["id"].text(),
            model: body["model"].text(),
            created: body["created_at"].number().and_then(Time::from_epoch),
            cut_off: body["incomplete_details"]["reason"].str() == "max_output_tokens",
            reply: if body["output"].is_list() { body["output"] } else { Json::Null },
            has_referable_items: true,
            usage: body["usage"],
            tier: Tier::named(body["service_tier"].str()),
        }
    }

    fn add_charges(&self, body: Json, usage: &mut Usage) -> Result<(), BadCount> {
        openai_chat::add_miss_reason(body, usage);
        for item in body["output"].items() {
            match item["type"].str() {
                // Opening a page, or finding text in it, is free.
                "web_search_call" if matches!(item["action"]["type"].str(), "" | "search") => {
                    usage.extra().web_searches += 1;
                }
                "code_interpreter_call" => usage.leave_uncounted(Uncounted::CodeExecution),
                "file_search_call" => usage.leave_uncounted(Uncounted::FileSearch),
                "image_generation_call" => usage.leave_uncounted(Uncounted::ImageGeneration),
                _ => {}
            }
        }
        Ok(())
    }
}
