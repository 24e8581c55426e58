//! Anthropic's Messages API, also as Bedrock's InvokeModel and Vertex serve it.

use super::counts::{BadCount, Convention, Counter, count};
use super::parsed_call::ParsedCall;
use super::protocol::{Protocol, Request, Response, TOP, UsageShape};
use super::raw_block::{Meaning, RawBlock, breakpoint};
use super::settings::{self, SettingField};
use crate::ingest::json::{Arena, Json, ObjectBuilder, keys};
use crate::model::SettingKind::{Effort, OutputSchema, Speed, TaskBudget, Thinking, ToolChoice};
use crate::model::{
    Api, BILLING_HEADER, Follows, Kind, Pass, RequestConfig, Section, ServerCompaction, Tier,
    Uncounted, Usage, Usd,
};

pub struct Messages;

const SETTINGS: [SettingField; 7] = [
    ("speed", Speed, Section::System),
    ("tool_choice", ToolChoice, Section::History),
    ("thinking", Thinking, Section::History),
    ("output_config.effort", Effort, Section::History),
    ("output_config.format", OutputSchema, Section::System),
    ("output_format", OutputSchema, Section::System),
    ("output_config.task_budget", TaskBudget, Section::History),
];

pub static USAGE: UsageShape = UsageShape {
    recognises: |usage| usage["input_tokens"].exists(),
    counter: |holder, key| {
        Some(match (holder, key) {
            (TOP, "input_tokens") => Counter::Input,
            (TOP, "cache_read_input_tokens") => Counter::Read,
            (TOP, "cache_creation_input_tokens") => Counter::Write,
            ("cache_creation", "ephemeral_5m_input_tokens") => Counter::WriteShort,
            ("cache_creation", "ephemeral_1h_input_tokens") => Counter::WriteLong,
            (TOP, "output_tokens") => Counter::Output,
            (TOP, "server_tool_use" | "service_tier" | "inference_geo") => Counter::Informational,
            _ => return None,
        })
    },
    convention: Convention::ExcludesCache,
    omits_zeros: false,
};

impl Protocol for Messages {
    fn api(&self) -> Api {
        Api::Messages
    }

    fn prompt_fields(&self) -> &'static [&'static str] {
        &["tools", "system", "messages"]
    }

    fn read_request(&self, request: Request, call: &mut ParsedCall) {
        let body = request.body;
        call.config.settings = settings::read(body, &SETTINGS);
        call.config.compaction_endpoint |= body["compaction"].exists();
        let previous = body["thread"]["previous_message_id"].text().filter(|id| !id.is_empty());
        call.follows = previous.map(|id| Follows::Thread(id.to_owned()));
        read_forwarded_fields(request, &mut call.config);
    }

    fn block<'j>(&self, block: Json<'j>, type_name: &str) -> Option<Meaning<'j>> {
        let meaning = |kind, id| Meaning::identified(kind, block["name"], block.one_of(id));
        Some(match type_name {
            "tool_use" => meaning(Kind::ToolCall, keys!["id"]),
            "tool_result" => Meaning {
                is_pending: block["status"].str() == "running",
                ..meaning(Kind::ToolResult, keys!["tool_use_id"])
            },
            "thinking" | "redacted_thinking" => meaning(Kind::Thinking, keys!["signature", "data"]),
            "compaction" => meaning(Kind::Compaction, keys!["content", "encrypted_content"]),
            "image" | "document" | "search_result" | "container_upload" => Meaning::of(Kind::Media),
            _ if type_name.ends_with("_tool_use") || type_name.ends_with("_tool_result") => {
                meaning(Kind::ServerTool, keys!["tool_use_id", "id"])
            }
            _ => return None,
        })
    }

    fn recognises_response(&self, value: Json) -> bool {
        value["content"].exists() || value["type"].str().starts_with("message")
    }

    fn assemble<'j>(&self, events: &[Json<'j>], arena: Arena<'j>) -> Json<'j> {
        let (mut message, mut usage) = (ObjectBuilder::default(), ObjectBuilder::default());
        let mut content: Vec<ObjectBuilder> = Vec::new();
        for event in events {
            match (event["type"].str(), content.last_mut()) {
                ("message_start", _) => {
                    (message, usage) = (event["message"].into(), event["message"]["usage"].into());
                }
                ("content_block_start", _) => content.push(event["content_block"].into()),
                ("content_block_delta", Some(block)) => {
                    for (key, more) in event["delta"].fields() {
                        if key != "type"
                            && let Some(more) = more.text()
                        {
                            block.append(key, more);
                        }
                    }
                }
                ("message_delta", _) => {
                    message.update(event["delta"]);
                    // The counts in a stream are running totals, so each replaces the earlier one.
                    usage.update(event["usage"]);
                    message.set("context_management", event["context_management"]);
                }
                _ => {}
            }
        }
        // A tool's input arrives as pieces of JSON text.
        let finish = |block: ObjectBuilder<'j>| {
            let block = block.build(arena);
            let Some(pieces) = block["partial_json"].text() else { return block };
            let input = arena.parse(pieces).unwrap_or(block["input"]);
            arena.with(block, [("input", input), ("partial_json", Json::Null)])
        };
        message.set("content", arena.list(content.into_iter().map(finish)));
        message.set("usage", usage.build(arena));
        message.build(arena)
    }

    fn read_response<'j>(&self, body: Json<'j>) -> Response<'j> {
        Response {
            id: body["id"].text(),
            model: body["model"].text(),
            cut_off: body["stop_reason"].str() == "max_tokens",
            reply: if body["content"].exists() { body } else { Json::Null },
            usage: body["usage"],
            ..Response::default()
        }
    }

    fn add_charges(&self, body: Json, usage: &mut Usage) -> Result<(), BadCount> {
        let edits = body["context_management"]["applied_edits"];
        usage.server_work |= edits.items().len() + body["input_transformations"].items().len() > 0;
        for edit in edits.items() {
            let cleared = count(edit["cleared_input_tokens"])?.unwrap_or(0);
            // Count only the edits that clear tool results. The server clears old thinking on most
            // calls, and that is not a compaction of the history.
            usage.extra().cleared += if edit["cleared_tool_uses"].exists() { cleared } else { 0 };
        }
        if let Some(reason) = body["diagnostics"]["cache_miss_reason"]["type"].text() {
            usage.extra().verdict = Some(reason.into());
        }
        // A refusal before any output is free, except in these categories.
        let category = body["stop_details"]["category"].str();
        if body["stop_reason"].str() == "refusal"
            && usage.tokens.output == 0
            && !matches!(category, "bio" | "frontier_llm" | "reasoning_extraction")
        {
            usage.extra().charge = Some(Usd::ZERO);
        }
        // The response names a container only if code ran in one.
        if body["container"].exists() {
            usage.leave_uncounted(Uncounted::CodeExecution);
        }
        Ok(())
    }
}

/// Reads the fields that gateways also accept in a Chat Completions request, and pass on to Claude.
pub fn read_forwarded_fields(request: Request, route: &mut RequestConfig) {
    let body = request.body;
    route.automatic_breakpoint = breakpoint(body);
    route.warm_up = body["max_tokens"].number() == Some(0.0);
    route.server_edits = body["context_management"].exists();
    let mut edits = body["context_management"]["edits"].items().enumerate();
    if let Some((index, edit)) = edits.find(|(_, edit)| edit["type"].str() == "compact_20260112") {
        let has_beta = request.header("anthropic-beta").contains("compact-2026")
            || body.one_of(keys!["anthropic_beta", "betas"]).mentions("compact-2026");
        route.server_compaction = Some(ServerCompaction {
            path: format!("context_management.edits[{index}]"),
            trigger: edit["trigger"]["value"].number().map(|tokens| tokens as u64),
            instructions: edit["instructions"].text().map(str::to_owned),
            lacks_beta: request.headers.exists() && !has_beta,
        });
    }
}

/// Whether this is the block that Claude Code puts first in its system prompt. It changes on every
/// request, but Anthropic removes it before the prompt is cached.
pub fn is_attribution(block: &RawBlock) -> bool {
    block.value["text"].str().starts_with(BILLING_HEADER)
}

/// Whether the server hides a message once the next user message exists.
pub fn is_temporary(message: Json) -> bool {
    message["clear_at"].str() == "next_user_message"
}

/// Claude Code's session id. Newer versions send it in a header. Older versions put it in
/// `metadata.user_id`, either after `_session_` or as a field of embedded JSON.
pub fn claude_code_session(request: Request) -> Option<String> {
    let header = request.header("x-claude-code-session-id");
    if !header.is_empty() {
        return Some(header);
    }
    let user = request.body["metadata"]["user_id"].text()?;
    let (_, session) =
        user.split_once("\"session_id\":\"").or_else(|| user.split_once("_session_"))?;
    session.split('"').next().map(str::to_owned)
}

pub fn tier_in_usage(usage: Json) -> Option<Tier> {
    match usage["speed"].str() {
        "fast" => Some(Tier::Fast),
        _ => Tier::named(usage["service_tier"].str()),
    }
}

/// Whether the call was pinned to a region, which costs more.
pub fn is_regional(usage: Json) -> bool {
    usage["inference_geo"].str() == "us"
}

/// Adds the extra passes and the server tools that a usage object lists. A pass is one run of the
/// model. A call can have several, as with server compaction.
pub fn add_usage_details(
    object: Json,
    usage: &mut Usage,
    read_pass: impl Fn(Json) -> Result<Option<Usage>, BadCount>,
) -> Result<(), BadCount> {
    // If passes are listed, bill them instead of the top-level counts, which omit some passes and
    // add others together.
    let passes = object["iterations"].as_slice();
    let is_reply = |pass: &Json| matches!(pass["type"].str(), "message" | "fallback_message");
    if !matches!(passes, [only] if is_reply(only)) {
        let reply = passes.iter().rposition(is_reply).unwrap_or(passes.len().saturating_sub(1));
        for (index, &pass) in passes.iter().enumerate() {
            let tokens = read_pass(pass)?.unwrap_or_default().tokens;
            usage.server_work = true;
            if index == reply {
                usage.tokens = tokens;
                continue;
            }
            // An attempt that was refused outright, and handed to a fallback model, is free.
            let next = passes.get(index + 1).map_or("", |next| next["type"].str());
            let free = tokens.output == 0 && next == "fallback_message";
            let model = pass["model"].text().map(str::to_owned);
            usage.extra().passes.push(Pass { model, tokens: tokens.wide(), free });
        }
    }
    let tools = object["server_tool_use"];
    usage.server_work |=
        tools.fields().any(|(_, uses)| uses.number().is_some_and(|uses| uses > 0.0));
    if let Some(searches @ 1..) = count(tools["web_search_requests"])? {
        usage.extra().web_searches = searches;
    }
    Ok(())
}
