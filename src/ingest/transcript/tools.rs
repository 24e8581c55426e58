//! The tools that an agent called, and the size of what each returned.
//!
//! A transcript's usage shows how much each prompt grew. The sizes of the results show which tools
//! caused that growth.

use rustc_hash::FxHashMap;

use crate::ingest::json::Json;
use crate::model::{Call, PromptTree, ToolUse, hash, narrow};

/// The usual size of the JSON around a tool result. `Skimmer` includes that JSON in its sizes, so
/// it is added to parsed results too.
const WRAPPER_BYTES: usize = 100;
/// An image takes about as many tokens as this much text, however long its encoding is.
const IMAGE_BYTES: usize = 5000;

/// `id` is the hash of the id that a tool call and its result share.
pub enum ToolEvent {
    Called { id: u64, name: Box<str>, by: Caller },
    Returned { id: u64, bytes: u32 },
}

/// The model call whose reply holds a tool call.
#[derive(Clone, Copy)]
pub enum Caller {
    /// The call on the latest line that had one.
    Latest,
    /// The next call to be logged. Some transcripts log a call's usage after its tool calls.
    Next,
}

impl ToolEvent {
    pub fn called(id: &str, name: &str, by: Caller) -> Self {
        Self::Called { id: hash(id), name: name.into(), by }
    }

    pub fn returned(id: &str, result: Json) -> Self {
        Self::returned_bytes(id, text_bytes(result) + WRAPPER_BYTES)
    }

    pub fn returned_bytes(id: &str, bytes: usize) -> Self {
        Self::Returned { id: hash(id), bytes: narrow(bytes as u64) }
    }

    /// The events in a message's blocks, as Anthropic, Gemini or pi spell them.
    pub fn in_blocks(blocks: Json) -> impl Iterator<Item = Self> {
        blocks.items().filter_map(|block| {
            let called =
                |call: Json| Self::called(call["id"].str(), call["name"].str(), Caller::Latest);
            let (call, response) = (block["functionCall"], block["functionResponse"]);
            match block["type"].str() {
                "tool_use" | "toolCall" => Some(called(block)),
                "tool_result" => Some(Self::returned(block["tool_use_id"].str(), block["content"])),
                _ if call.exists() => Some(called(call)),
                _ if response.exists() => {
                    Some(Self::returned(response["id"].str(), response["response"]))
                }
                _ => None,
            }
        })
    }
}

/// The length of all the strings in a value. Long ones are measured without decoding them.
fn text_bytes(value: Json) -> usize {
    match value {
        Json::Lazy(lazy) if value.is_text() => lazy.spelling().raw.len(),
        Json::Text(text) => text.len(),
        _ if value["type"].str().ends_with("image") || value.has("inlineData") => IMAGE_BYTES,
        _ => value.items().chain(value.fields().map(|(_, inner)| inner)).map(text_bytes).sum(),
    }
}

/// The tool calls of one transcript file.
#[derive(Default)]
pub struct ToolCalls {
    all: Vec<ToolCall>,
    /// The latest tool call with each id.
    by_id: FxHashMap<u64, u32>,
}

struct ToolCall {
    /// The index of the model call.
    caller: u32,
    name: Box<str>,
    result_bytes: u32,
}

impl ToolCalls {
    /// `latest` and `next` are the indices of the model calls that [`Caller`] refers to.
    pub fn add(&mut self, event: ToolEvent, latest: Option<u32>, next: u32) {
        match event {
            ToolEvent::Called { id, name, by } => {
                let Some(caller) = (match by {
                    Caller::Latest => latest,
                    Caller::Next => Some(next),
                }) else {
                    return;
                };
                // Some agents write a message again each time that it changes.
                let known = self.by_id.get(&id).map(|&index| &self.all[index as usize]);
                if known.is_none_or(|known| known.caller != caller || known.name != name) {
                    self.by_id.insert(id, self.all.len() as u32);
                    self.all.push(ToolCall { caller, name, result_bytes: 0 });
                }
            }
            ToolEvent::Returned { id, bytes } => {
                if let Some(&index) = self.by_id.get(&id) {
                    self.all[index as usize].result_bytes = bytes;
                }
            }
        }
    }

    /// Gives each of the file's `calls` the tools that it called.
    pub fn attach(mut self, calls: &mut [Call], prompts: &mut PromptTree) {
        self.all.sort_by_key(|tool| tool.caller);
        for tools in self.all.chunk_by(|a, b| a.caller == b.caller) {
            if let Some(call) = calls.get_mut(tools[0].caller as usize) {
                let uses = tools.iter().map(|it| ToolUse {
                    tool: prompts.tool_named(&it.name),
                    result_bytes: it.result_bytes,
                });
                let uses: smallvec::SmallVec<[ToolUse; 8]> = uses.collect();
                call.answer.reply = prompts.with_tool_uses(call.answer.reply, &uses);
            }
        }
    }
}
