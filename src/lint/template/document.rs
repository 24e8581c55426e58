//! Splits a text, Markdown or Prompty file into the messages that it becomes.

use std::ops::Range;

use super::{Section, role_by_path, section, without_comments};
use crate::lint::clues::Clues;
use crate::lint::names::Words;
use crate::lint::role::{Role, Tone, claim, tone};
use crate::lint::text::{blank, lines};

#[rustfmt::skip]
pub const TEMPLATES: &[&str] = &[
    "", "txt", "text", "md", "mdx", "markdown", "j2", "jinja", "jinja2", "hbs", "handlebars",
    "mustache", "liquid", "tmpl", "tpl", "gotmpl", "template", "prompt", "prompty", "xml", "poml",
    "st", "ejs", "erb",
];
/// Agents load these as they are, so braces in them are for the model to fill.
const VERBATIM: &[&str] = &["agents.md", "claude.md", "gemini.md", "skill.md"];
/// A prompt says who the model is at its start. A guide that quotes one does so further down.
const OPENING_BYTES: usize = 1200;

/// Empty if the file is no prompt.
pub fn sections(text: &str, clues: &Clues, declared: bool) -> Vec<Section> {
    let body = front_matter(text).map_or(0, |matter| matter.end);
    let opening = &text[body..text.floor_char_boundary(body + OPENING_BYTES)];
    let tone = tone(opening.split("```").next().unwrap_or(opening));
    let is_page =
        ["<html", "<!DOCTYPE", "<div", "{% extends"].iter().any(|tag| opening.contains(tag));
    let is_template =
        TEMPLATES.contains(&clues.extension.as_str()) && !is_page && !text.starts_with("#!");
    let role = match role_by_path(clues) {
        _ if declared => Role::System,
        _ if clues.is_documentation() || VERBATIM.contains(&clues.file.as_str()) => {
            return Vec::new();
        }
        Some(role) if is_template || tone == Tone::Persona => role,
        _ if tone == Tone::Persona => Role::Prompt,
        _ if tone == Tone::Orders
            && lines(opening).any(|(_, l)| speaker(l) == Some(Role::System)) =>
        {
            Role::Prompt
        }
        _ => return Vec::new(),
    };
    let mut text = without_comments(text);
    for range in metadata(&text, clues) {
        blank(&mut text, range);
    }
    let mut starts: Vec<_> =
        lines(&text).filter_map(|(at, line)| Some((at, speaker(line)?))).collect();
    // Without a line that opens the system message, `user:` only labels an example.
    if clues.extension != "prompty" && !starts.iter().any(|(_, role)| *role == Role::System) {
        starts.clear();
    }
    starts.insert(0, (0, role));
    let ends = starts.iter().skip(1).map(|(at, _)| *at).chain([text.len()]);
    let mut in_history = false;
    let message = |(&(start, role), end): (&(usize, Role), usize)| {
        in_history |= role == Role::Turn && start > 0;
        section(&text, start..end, if in_history { Role::Turn } else { role })
    };
    starts.iter().zip(ends).map(message).collect()
}

/// The role that a line opens, as Prompty, Dotprompt, Semantic Kernel and ChatML write it.
fn speaker(line: &str) -> Option<Role> {
    let line = line.trim();
    let openers = ["{{role ", "{{ role ", "<message role=", "{% chat role=", "<|im_start|>", "{{#"];
    let word = match openers.iter().find_map(|opener| line.strip_prefix(opener)) {
        Some(rest) if !line.starts_with("{{#") || rest.contains('~') => {
            rest.trim_start_matches(['"', '\'']).split(|c: char| !c.is_alphabetic()).next()?
        }
        _ => line.trim_start_matches(['#', ' ']).strip_suffix(':')?,
    };
    Role::of_speaker(word)
}

fn front_matter(text: &str) -> Option<Range<usize>> {
    let (at, line) =
        lines(text.strip_prefix("---\n")?).find(|(_, line)| line.trim_end() == "---")?;
    Some(0.."---\n".len() + at + line.len())
}

/// The front matter that is no part of the prompt. Some files open with a header that only looks
/// like front matter and is sent, so keys of unknown meaning stay.
fn metadata(text: &str, clues: &Clues) -> Vec<Range<usize>> {
    const KEYS: &[&str] =
        &["name", "id", "title", "description", "model", "inputs", "sample", "tags"];
    let Some(matter) = front_matter(text) else { return Vec::new() };
    if clues.extension.starts_with("prompt") {
        return vec![matter];
    }
    let mut is_metadata = false;
    let line = |(at, line): (usize, &str)| {
        if let Some((key, _)) = line.split_once(':').filter(|_| !line.starts_with([' ', '-'])) {
            let key = Words::of(key);
            is_metadata = key.is(KEYS) || claim(&key).is_some_and(|claim| claim.role == Role::Turn);
        }
        is_metadata.then_some(at..at + line.len())
    };
    lines(&text[matter]).filter_map(line).collect()
}
