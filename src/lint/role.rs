//! Tells whether text is a prompt, and which part of a request, from its name or its wording.

use std::sync::LazyLock;

use regex::Regex;

use super::names::Words;
use super::pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// A user's turn or a tool's result. The newest one is where changing values belong.
    Turn,
    /// A prompt whose place in the request is unknown.
    Prompt,
    Tools,
    System,
}

impl Role {
    /// The role that a chat API means by this word.
    pub fn of_speaker(word: &str) -> Option<Self> {
        match word.to_ascii_lowercase().as_str() {
            "system" | "developer" => Some(Self::System),
            "user" | "human" | "assistant" | "ai" | "model" | "tool" => Some(Self::Turn),
            _ => None,
        }
    }
}

/// What the name of a variable, key or function says about its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Claim {
    pub role: Role,
    /// Whether only language models have such a thing. `system` and `prompt` mean much else.
    pub certain: bool,
}

/// Words that name a piece of text and say no more about it.
const TEXT: &[&str] = &[
    "text", "content", "template", "tmpl", "tpl", "str", "string", "parts", "lines", "blocks",
    "block", "sections", "section", "prefix", "suffix", "header", "body", "base", "builder",
];
const MESSAGE: &[&str] =
    &["prompt", "prompts", "message", "messages", "msg", "instruction", "instructions"];
/// Words that make a name mean something about a prompt, not its text.
#[rustfmt::skip]
const ABOUT: &[&str] = &[
    "id", "ids", "path", "paths", "file", "files", "dir", "name", "names", "key", "keys", "hash",
    "tokens", "count", "length", "len", "size", "time", "at", "cache", "version", "url", "index",
    "log", "meta", "metadata", "stats", "type", "event", "record", "row", "step", "timestamp",
];
#[rustfmt::skip]
const TURN: &[&str] = &[
    "user", "human", "instance", "observation", "question", "query", "reply", "response", "result",
    "output", "error", "reminder", "notification", "turn",
];

/// Names for a system prompt that also name other things.
#[rustfmt::skip]
const DOUBTFUL: &[&str] = &[
    "system", "sys", "instructions", "instruction", "agent instructions", "backstory", "preamble",
    "persona", "system role", "system description",
];
#[rustfmt::skip]
const DEFINITION: &[&str] = &[
    "description", "descriptions", "definition", "definitions", "defs", "schema", "schemas",
    "specs", "declarations",
];

pub fn claim(name: &Words) -> Option<Claim> {
    let claim = |role, certain| Some(Claim { role, certain });
    if name.ends_with(ABOUT) || name.starts_with(&["is", "has", "should", "log", "print"]) {
        return None;
    }
    let mut next =
        name.iter().skip_while(|word| !["system", "sys", "developer"].contains(word)).skip(1);
    let after_system = next.next();
    let subject = name.without(MESSAGE).without(TEXT);
    // A `query_prompt` asks for a query, while a `query_text` is one.
    let is_turn = subject.ends_with(&TURN[..3]) && (subject != *name || name.is(TURN))
        || (subject != *name && subject.ends_with(TURN) && !name.has(&["prompt", "instructions"]));
    if name.has(&["systemprompt", "sysprompt"])
        || after_system.is_some_and(|w| w.starts_with("prompt"))
    {
        claim(Role::System, true)
    } else if is_turn {
        claim(Role::Turn, true)
    } else if after_system.is_some_and(|word| MESSAGE.contains(&word)) {
        claim(Role::System, name.has(&["instruction", "instructions"]))
    } else if name
        .without(TEXT)
        .without(&["build", "get", "make", "with", "set", "default"])
        .is(DOUBTFUL)
    {
        claim(Role::System, false)
    } else if name.has(&["tool", "tools"]) && name.ends_with(DEFINITION) {
        claim(Role::Tools, false)
    } else if name.has(&["prompt", "prompts", "instructions"]) {
        claim(Role::Prompt, false)
    } else {
        None
    }
}

/// How much a text reads like words meant for a model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tone {
    #[default]
    Other,
    /// It gives the kind of orders that prompts give.
    Orders,
    /// It tells a model who it is, as system prompts do.
    Persona,
}

pub fn tone(text: &str) -> Tone {
    static PERSONA: LazyLock<Regex> = pattern!(
        r#"(?x) (?: ^ | [\n.!:>"] ) [\ \t*\#-]* (?:
          (?: You\ are | You're | you\ are | Act\ as ) \ (?: an? | the | [A-Z{$][a-zA-Z0-9_{}$.-]* ) ,?\ (?:[^\ \n.]+\ ){0,9}?
          (?: [Aa]ssistant | [Aa]gent | AI | LLM | [a-z]*[Bb]ot | [Cc]opilot | language\ model | [Ee]xpert
            | helpful | specialist | analyst | engineer | [Pp]lanner | [Rr]esearcher | tutor | translator
            | classifier | summari[sz]er | generator | evaluator | advis[eo]r | concierge | orchestrator ) (?-u:\b)
        | Your\ (?:task|job|role)\ is\ to\ | As\ an\ AI[\ ,] )"#
    );
    #[rustfmt::skip]
    const ORDERS: &[&str] = &[
        "you are a", "you are the", "the user", "respond ", "answer ", "you must", "you should",
        "you will be", "your task", "your response", "your goal", "step by step", "do not ",
        "never ", "always ", "based on", "the following", "json", "summar", "be concise",
        "assistant", "extract ",
    ];
    /// What a web page or a letter tells its reader that they are.
    #[rustfmt::skip]
    const PEOPLE: &[&str] = &[
        "admin", "member", "valued", "customer", "winner", "subscriber", "user", "few", "step",
        "guest", "new ", "registered", "verified",
    ];
    if text.len() < 12 {
        return Tone::Other;
    }
    let lower = text[..text.floor_char_boundary(4000)].to_ascii_lowercase();
    let may_have_persona =
        ["you are", "you're", "act as", "your ", "as an"].iter().any(|w| lower.contains(w));
    let orders = ORDERS.iter().filter(|order| lower.contains(*order)).take(2).count();
    let opening = lower.trim_start_matches(['f', '"', '`', '\\', ' ', '\n']);
    let part = ["you are a ", "you are an "].iter().find_map(|start| opening.strip_prefix(start));
    if part.is_some_and(|part| !PEOPLE.iter().any(|word| part.starts_with(word)))
        || (may_have_persona && PERSONA.is_match(&text[..lower.len()]))
        || lower.contains("你是一")
    {
        Tone::Persona
    } else if orders >= 2 {
        Tone::Orders
    } else {
        Tone::Other
    }
}
