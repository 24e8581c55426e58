//! Quick searches that spare most files from being parsed.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::pattern;

/// Whether `text` has a name or a wording that marks a system prompt.
pub fn names_system_prompt(text: &str) -> bool {
    static CUE: LazyLock<Regex> = pattern!(
        r#"(?x-u) (?:[Ss]ys(?:tem)?|SYS(?:TEM)?|[Dd]eveloper) [_-]?
          (?i: prompt | instruction | message | msg | template | content | text | parts | lines | blocks
             | role | description )
        | ["'](?:system|developer)["'] | role:\ *(?:system|developer) | \[system\] | [.:]system\(
        | \b(?:[Ss]ystem|SYSTEM) \ ? (?:\+?=|:=?) [^=:] | (?:Role|MessageType)(?:::|\.)?(?:System|SYSTEM)
        | (?:nstructions?|NSTRUCTIONS?|ackstory|reamble|REAMBLE|ersona|ERSONA) ["']? \ ? (?:[=:(,]|\+=|\n\s*(?:async\ )?def)
        | [Yy]ou(?:\ are|'re)\ (?:an?\ |the\ |[A-Z{$]) | Act\ as\  | Your\ (?:task|job|role)\ is | As\ an\ AI
        | \xE4\xBD\xA0\xE6\x98\xAF\xE4\xB8\x80 | messages\[0\]"#
    );
    CUE.is_match(text.as_bytes())
}

/// Whether `text` names a prompt or defines tools.
pub fn names_prompt_or_tools(text: &str) -> bool {
    static CUE: LazyLock<Regex> = pattern!(
        r#"(?x-u) (?:[Pp]rompt|PROMPT) \w* ["']? \ ? (?:\+?=|:=?|\(|\])
        | (?:[Tt]ool|TOOL) (?i: s?_?(?:desc|def|schema|spec|decl) | s["']?\]?\ ?[=:(] | \ ?[({] | \ for\  | \): )
        | input_?[Ss]chema | type["']?:\ ?["']function["']"#
    );
    CUE.is_match(text.as_bytes())
}

/// Whether code may read a clock, make up an id or hold a collection without an order.
pub fn has_source(text: &str) -> bool {
    static CUE: LazyLock<Regex> = pattern!(
        r#"(?x-u) [nN]ow[(_}\ ] | [tT]oday | Date\(\) | time(?:_ns)?\( | dayjs | moment\( | uuid | UUID | nanoid
        | \brand | token_hex | (?:urrent|URRENT)_?(?i:date|time) | (?:equest|race)_?[iI][dD]
        | \b(?:frozen)?[sS]et[(\[] | \{"[^"\n]*"[,}] | Hash(?:Map|Set) | map\[ | (?:list|scan|iter|read_?)dir | glob\("#
    );
    CUE.is_match(text.as_bytes())
}

/// Whether `text` has to do with language models, so that `system` or `instructions` may be theirs.
pub fn mentions_models(text: &str) -> bool {
    static CUE: LazyLock<Regex> = pattern!(
        r#"(?x-u) [Oo]pen[Aa][Ii] | OPENAI | [Aa]nthropic | ANTHROPIC | [Cc]laude | [Gg]emini | gpt- | genai
        | LLM | (?:\b|_|lite)llm | [Oo]llama | [Bb]edrock | lang(?:chain|graph) | [Aa]ssistant | \bAgent[(:\ ]
        | ["']ai["'] | ai-sdk | \bagents?[:\]] | crewai | \brig:: | \bmcp\b | [Mm]ax_?[Tt]okens | input_?[Ss]chema
        | [Ss]ystem_?[Pp]rompt | SYSTEM_PROMPT | ChatCompletion | completions\.create | messages\.(?:create|stream)
        | role:\ system\n | You\ are\ (?:an?|the)\  | \[\s*\{\s*["']?role["']?: | type["']?:\ ?["']function["']"#
    );
    CUE.is_match(text.as_bytes())
}

/// Whether `text` is the report of an earlier run, in any format, which only quotes prompts.
pub fn is_own_report(text: &str) -> bool {
    let marks = ["\n  \"caveats\": [", "\"name\": \"ctxlint\"", "<testsuites name=\"ctxlint\""];
    let concludes = |line: &str| line.starts_with("Found ") || line.starts_with("No ");
    marks.iter().any(|mark| text.contains(mark))
        || (text.lines().any(|line| line.starts_with("Checked "))
            && text.lines().next_back().is_some_and(concludes))
}
