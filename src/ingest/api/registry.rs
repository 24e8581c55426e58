//! Lists the APIs, and finds the one that knows the shape of a value.

use super::protocol::{Protocol, UsageShape};
use super::raw_block::{Meaning, RawBlocks, breakpoint};
use super::{
    anthropic, converse, gemini, gemini_interactions, ollama, openai_chat, openai_responses,
};
use crate::ingest::json::{Json, keys};
use crate::model::{Api, Kind, Role, Section};

/// The first API that recognises a value reads it. Anthropic's comes last, because its shapes are
/// the least specific.
pub static PROTOCOLS: [&dyn Protocol; 7] = [
    &openai_chat::ChatCompletions,
    &gemini_interactions::Interactions,
    &openai_responses::Responses,
    &gemini::GenerateContent,
    &converse::Converse,
    &ollama::Ollama,
    &anthropic::Messages,
];

pub static USAGE_SHAPES: [&UsageShape; 7] = [
    &openai_chat::USAGE,
    &openai_responses::USAGE,
    &anthropic::USAGE,
    &converse::USAGE,
    &gemini::USAGE,
    &gemini_interactions::USAGE,
    &ollama::USAGE,
];

pub fn protocol(api: Api) -> &'static dyn Protocol {
    match api {
        Api::Messages => &anthropic::Messages,
        Api::Chat => &openai_chat::ChatCompletions,
        Api::Responses => &openai_responses::Responses,
        Api::Gemini => &gemini::GenerateContent,
        Api::Interactions => &gemini_interactions::Interactions,
        Api::Converse => &converse::Converse,
        Api::Ollama => &ollama::Ollama,
    }
}

/// Splits one element of a request into the blocks that the model sees.
#[inline]
pub fn split(section: Section, element: Json) -> RawBlocks {
    let (element, mut blocks) = (*element.resolved(), RawBlocks::new(classify));
    match section {
        Section::Tools => {
            if !PROTOCOLS.iter().any(|api| api.split_tool(element, &mut blocks)) {
                blocks.add_whole(element, Role::System, Meaning::tool(element));
            }
        }
        Section::System => split_message(element, Some(Role::System), &mut blocks),
        Section::History => split_message(element, role(element), &mut blocks),
    }
    let first = blocks.blocks.first().filter(|first| first.role == Role::System);
    blocks.traits.is_system = first.is_some();
    blocks.traits.attribution = first.is_some_and(anthropic::is_attribution);
    blocks.traits.forbidden_breakpoint |= anthropic::is_temporary(element)
        && blocks.blocks.iter().any(|block| block.breakpoint.is_some());
    blocks.traits.section = Some(section);
    blocks
}

/// Like [`split`], for a message or an item of a response, which may have no role.
#[inline]
pub fn split_reply(element: Json) -> RawBlocks {
    let mut blocks = RawBlocks::new(classify);
    if !matches!(element["type"].str(), "" | "message") {
        split_message(element, role(element), &mut blocks);
    } else if element.one_of(keys!["content", "parts", "tool_calls"]).exists() {
        split_message(element, Some(Role::Assistant), &mut blocks);
    } else if element.is_text() {
        blocks.add_whole(element, Role::Assistant, Meaning::of(Kind::Text));
    }
    blocks
}

fn role(message: Json) -> Option<Role> {
    Some(match message["role"].text()? {
        "assistant" | "model" => Role::Assistant,
        "system" | "developer" => Role::System,
        _ => Role::User,
    })
}

fn split_message<'j>(message: Json<'j>, role: Option<Role>, blocks: &mut RawBlocks<'j>) {
    if !PROTOCOLS.iter().any(|api| api.split_item(message, role, blocks)) {
        let role = role.unwrap_or(Role::User);
        if message.one_of(keys!["role", "content"]).exists() {
            blocks.add_content(message, "content", role);
        } else {
            // A system prompt or a user's turn may be a bare string or a single block.
            return blocks.add_whole(message, role, classify(message));
        }
    }
    // A breakpoint on a whole message applies to its last block.
    if let Some(last) = blocks.blocks.last_mut() {
        last.breakpoint = last.breakpoint.or_else(|| breakpoint(message));
    }
}

fn classify(block: Json) -> Meaning {
    let type_name = block["type"].str();
    if type_name == "text" || block.is_text() {
        return Meaning::of(Kind::Text);
    }
    let known = PROTOCOLS.iter().find_map(|api| api.block(block, type_name));
    known.unwrap_or(Meaning::of(Kind::Unknown))
}
