//! Rebuilds a call from the messages that tracing libraries record in shapes of their own.

use super::entry::Damage;
use super::sink::Sink;
use super::values;
use crate::ingest::api::{Exchange, ParsedCall, PromptItem};
use crate::ingest::json::{Arena, Json, keys};
use crate::model::{Api, Field, Outcome, Place, Section, Unlogged};

/// A prompt as a tracer saw it. Each part is a list, a list in a string, or missing.
#[derive(Default)]
pub struct TracedPrompt<'j> {
    pub tools: Json<'j>,
    /// This may also be a plain string.
    pub system: Json<'j>,
    pub messages: Json<'j>,
}

/// Builds the call from the exact bodies in `exchange`. The traced `prompt` is used only if the
/// request body is missing, and the traced `reply` only if the response body is.
pub fn parse<'j>(
    exchange: &Exchange,
    prompt: impl FnOnce() -> TracedPrompt<'j>,
    reply: Json,
    sink: &mut Sink,
) -> Result<Option<Box<ParsedCall>>, Damage> {
    let Some(mut call) = sink.parse(exchange)? else { return Ok(None) };
    if !exchange.response.exists() && reply.exists() && !call.answer.outcome.is_failure() {
        set_reply(reply, &mut call, sink);
    }
    if !exchange.request.exists() {
        // Traced messages do not show which API was called, so guess it from the model's name.
        call.config.api = values::usual_api(&call.config.model);
        add_prompt(&prompt(), &mut call, sink);
    }
    Ok(Some(call))
}

/// Gives a call its reply, in the form in which a later traced prompt repeats it.
pub fn set_reply(traced: Json, call: &mut ParsedCall, sink: &mut Sink) {
    call.reply = sink.parser.elements.read_reply(message(traced, sink.arena), false);
    call.answer.outcome = Outcome::Answered;
}

fn add_prompt(traced: &TracedPrompt, call: &mut ParsedCall, sink: &mut Sink) {
    let (arena, is_claude) = (sink.arena, call.config.api == Api::Messages);
    let logged = [traced.tools, traced.system, traced.messages];
    let mut sections: [Vec<PromptItem>; 3] = Default::default();
    let mut add = |section: Section, element, is_listed: bool| {
        let items = &mut sections[section as usize];
        let place = Place::new(Field::usual(section), is_listed.then_some(items.len() as u32));
        items.push(PromptItem {
            place,
            element,
            skips_first_block: is_claude && element.traits().attribution,
        });
    };
    for (section, part) in Section::ALL.into_iter().zip(logged) {
        // A list that the exporter truncated does not parse. It stays a string, and so has no
        // items.
        let part = arena.unquote_or_keep(part);
        for item in part.items() {
            let element = sink.parser.elements.read_rebuilt(section, item, rebuild, arena);
            if let Some(section) = element.traits().section {
                add(section, element, true);
            }
        }
        if section == Section::System && part.exists() && !part.is_list() {
            add(section, sink.parser.elements.read(section, traced.system), false);
        }
    }
    let [tools, _, messages] = &sections;
    let Some(first) = messages.first() else { return };
    call.config.unlogged = Unlogged {
        tools: tools.is_empty(),
        system: !traced.system.exists() && !first.element.traits().is_system,
        breakpoints: true,
        text: logged.iter().any(|part| part.mentions("__REDACTED__")),
    };
    call.prompt = Some(sections.concat());
}

/// Converts a traced item to the shape that a provider's API uses. It also returns the section that
/// the item belongs in, which may differ from the `section` that listed it.
fn rebuild<'j>(section: Section, item: Json<'j>, arena: Arena<'j>) -> Option<(Section, Json<'j>)> {
    let content = item["content"];
    Some(match section {
        Section::Tools if item.has("tool") => {
            (section, arena.unquote_or_keep(item["tool"]["json_schema"]))
        }
        Section::Tools => (section, arena.unquote_or_keep(item)),
        Section::System => (section, block(item, arena)?),
        // LangChain lists the tools among the messages.
        _ if item["role"].str() == "tool"
            && content.one_of(keys!["function", "input_schema"]).exists() =>
        {
            (Section::Tools, content)
        }
        _ => (
            section,
            Some(message(item, arena)).filter(|it| it.one_of(keys!["role", "type"]).exists())?,
        ),
    })
}

fn message<'j>(traced: Json<'j>, arena: Arena<'j>) -> Json<'j> {
    let traced = if traced["message"].is_object() { traced["message"] } else { traced };
    let (role, mut content) =
        (traced["role"].str(), traced.one_of(keys!["parts", "contents", "content"]));
    // An item of the Responses API has no role, and is already in a provider's shape.
    if role.is_empty() {
        return traced;
    }
    // Some instrumentations write a list of blocks as one string.
    if role != "tool" && content.str().starts_with("[{\"") {
        content =
            Some(arena.unquote_or_keep(content)).filter(|it| it[0].has("type")).unwrap_or(content);
    }
    if content.is_list() {
        content = arena.list(content.items().filter_map(|part| block(part, arena)));
    }
    let holds_results = content.items().any(|block| block["type"].str() == "tool_result");
    if role == "tool" && !holds_results {
        let id = traced["tool_call_id"];
        return arena.object([("role", "tool".into()), ("tool_call_id", id), ("content", content)]);
    }
    let calls = traced.any(&["tool_calls", "additional_kwargs.tool_calls"]).items();
    arena.object([
        ("role", if holds_results { "user" } else { role }.into()),
        ("content", content),
        ("tool_calls", arena.list(calls.map(|call| tool_call(call, arena)))),
    ])
}

fn tool_call<'j>(traced: Json<'j>, arena: Arena<'j>) -> Json<'j> {
    let call = traced["tool_call"].or(traced);
    let function = call["function"].or(call);
    arena.object([
        ("type", "tool_use".into()),
        ("id", call.one_of(keys!["id", "toolCallId"])),
        ("name", function.one_of(keys!["name", "toolName"])),
        ("input", arena.unquote_or_keep(function.one_of(keys!["arguments", "args", "input"]))),
    ])
}

/// Reasoning is dropped, because without its signature it is not what was sent.
fn block<'j>(traced: Json<'j>, arena: Arena<'j>) -> Option<Json<'j>> {
    let traced = traced["message_content"].or(traced);
    Some(match traced["type"].str() {
        "reasoning" | "thinking" => return None,
        "text" => arena
            .object([("type", "text".into()), ("text", traced.one_of(keys!["text", "content"]))]),
        "tool_call" | "tool-call" => tool_call(traced, arena),
        "tool_call_response" | "tool-result" => arena.object([
            ("type", "tool_result".into()),
            ("tool_use_id", traced.one_of(keys!["id", "toolCallId"])),
            ("content", traced.one_of(keys!["response", "result", "output"])),
        ]),
        _ => traced,
    })
}
