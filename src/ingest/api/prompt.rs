//! Finds the fields of a request that hold its prompt, and lists their elements in the model's order.

use smallvec::SmallVec;

use super::elements::ElementReader;
use super::parsed_call::PromptItem;
use super::protocol::Protocol;
use super::registry::split;
use crate::ingest::json::{Arena, Json};
use crate::model::{Field, Kind, Place, Role, Section};

/// The value of a prompt field such as `messages`, or null if the value has the wrong type for that
/// field.
pub fn part<'j>(field: Field, value: Json<'j>, arena: Arena<'j>) -> Json<'j> {
    match value {
        Json::List(_) => value,
        // Databases and CSV files keep these lists as strings of JSON.
        _ if value.is_text() && matches!(field.path(), "tools" | "messages" | "contents") => {
            Some(arena.unquote_or_keep(value)).filter(Json::is_list).unwrap_or(value)
        }
        _ if value.is_text() || (field.section() == Section::System && value.is_object()) => value,
        _ => Json::Null,
    }
}

/// The prompt fields that a body has, whichever API or logger they belong to.
pub fn parts<'j>(body: Json<'j>, arena: Arena<'j>) -> impl Iterator<Item = (Field, Json<'j>)> {
    let nested = ("toolConfig.tools", body["toolConfig"]["tools"]);
    let candidates = body.fields().chain([nested]).filter(|(_, value)| value.exists());
    candidates.filter_map(move |(key, value)| {
        let field = Field::named(key)?;
        Some((field, part(field, value, arena))).filter(|(_, part)| part.exists())
    })
}

/// Adds the elements of a request to `items`. `ignores_attribution` says whether the server drops
/// Claude Code's billing header from the prompt.
pub fn read(
    body: Json,
    protocol: &dyn Protocol,
    ignores_attribution: impl Fn() -> bool,
    elements: &mut ElementReader,
    arena: Arena,
    items: &mut Vec<PromptItem>,
) {
    let (found, mut parts) = (parts(body, arena), SmallVec::<[_; 4]>::new());
    parts.extend(found);
    parts.sort_by_key(|(field, _)| *field);
    parts.dedup_by_key(|(field, _)| *field);
    let is_own = |field: Field| protocol.prompt_fields().contains(&field.path());
    let own = || parts.iter().filter(|(field, _)| is_own(*field));

    // A home-made logger may use its own field names, such as `system_prompt` or `history`. Such a
    // field is read unless it repeats one of the API's own fields.
    let is_repeat = |field: Field, part: Json| match field.section() {
        Section::System => {
            let text = opening_text(field, part);
            text.is_some() && own().any(|&(field, part)| opening_text(field, part) == text)
        }
        // Beside a `history` field, `input` is only the newest turn, so both are read.
        section => own().any(|(own, _)| own.section() == section && own.path() != "input"),
    };

    for &(field, part) in &parts {
        if parts.len() > 1 && !is_own(field) && is_repeat(field, part) {
            continue;
        }
        let listed = if part.is_list() { part.as_slice() } else { std::slice::from_ref(&part) };
        for (index, &item) in (0..).zip(listed) {
            let element = elements.read(field.section(), item);
            let is_first = index == 0 || field.section() == Section::History;
            items.push(PromptItem {
                place: Place::new(field, part.is_list().then_some(index)),
                element,
                skips_first_block: is_first
                    && element.traits().attribution
                    && ignores_attribution(),
            });
        }
    }
}

/// The text of a part's first block, if that block is system text.
fn opening_text(field: Field, part: Json<'_>) -> Option<&str> {
    let blocks = split(field.section(), if part.is_list() { part[0] } else { part });
    let first = blocks.blocks.first()?;
    (first.role == Role::System && first.kind == Kind::Text).then(|| first.text())
}
