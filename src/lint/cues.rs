//! Quick searches that spare most files from being parsed.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::pattern;

/// False only if no name or wording in `text` could make anything in it a prompt.
pub fn may_hold_prompt(text: &str) -> bool {
    static CUE: LazyLock<Regex> = pattern!(
        r#"(?x-u) [Pp]rompt | PROMPT | You\ are | You're | you\ are\ a | Act\ as | Your\ (?:task|job|role)\ is
        | As\ an\ AI | \xE4\xBD\xA0\xE6\x98\xAF\xE4\xB8\x80 | [Ii]nstruction | INSTRUCTION | backstory
        | preamble | PREAMBLE | persona\b | PERSONA\b | ["']developer | Developer[Mm]essage
        | (?:[Ss]ystem|SYSTEM) (?: ["'(,\n] | \ *[:=] | _?(?i:m[es]|te|con|par|lin|blo|rol|des) )
        | sys_?[Mm]sg | [Tt]ools?(?:[^a-z\ .]|\ [:=]) | TOOL | input_?[Ss]chema"#
    );
    CUE.is_match(text.as_bytes())
}

/// Whether `text` has to do with language models, so that `system` or `instructions` may be theirs.
pub fn mentions_models(text: &str) -> bool {
    static CUE: LazyLock<Regex> = pattern!(
        r#"(?x-u) [Oo]pen[Aa][Ii] | OPENAI | [Aa]nthropic | ANTHROPIC | [Cc]laude | [Gg]emini | gpt- | genai
        | LLM | (?:\b|_|lite)llm | [Oo]llama | [Bb]edrock | lang(?:chain|graph) | [Aa]ssistant | \bAgent[(:\ ]
        | ["']ai["'] | ai-sdk | \bagents?[:\]] | crewai | \brig:: | \bmcp\b | [Mm]ax_?[Tt]okens | input_?[Ss]chema
        | [Ss]ystem_?[Pp]rompt | SYSTEM_PROMPT | [Cc]ompletions?[.(] | messages\.(?:create|stream)
        | You\ are\ (?:an?|the)\  | \[\s*\{\s*["']?role["']?: | type["']?:\ ?["']function["']"#
    );
    CUE.is_match(text.as_bytes())
}

/// The same for source code, which is dearer to parse. Where it never mentions a model, only the
/// wording of a string can make that a prompt.
pub fn code_may_hold_prompt(text: &str, about_models: bool) -> bool {
    static CUE: LazyLock<Regex> = pattern!(
        r#"(?x-u) You\ are\  | You're\  | [Aa]ct\ as\  | Your\ (?:task|job|role)\ is | \xE4\xBD\xA0\xE6\x98\xAF
        | (?:[Ss]ys|SYS)(?:tem|TEM)?_?(?i:prompt|instruction|message|template) | ["']system["'] | \b(?:system|SYSTEM)\ ?[=:] | input_?[Ss]chema
        | (?:rompt|ROMPT)[a-zA-Z_]*(?:\ ?\+?=\ ?\(?\s*f?["'`]|\([^\n]*:\s+return\ f")"#
    );
    if about_models { may_hold_prompt(text) } else { CUE.is_match(text.as_bytes()) }
}
