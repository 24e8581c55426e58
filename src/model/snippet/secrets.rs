//! Finds what looks like a key or a password. Written without regexes, which are slow to compile.

use std::ops::Range;

use crate::model::hash;

/// Openings that ordinary words do not have, wherever they stand.
const SURE_OPENINGS: &str = "sk-ant- sk-proj- sk-svcacct- sk-admin- sk-or- sk_live_ sk_test_ \
    rk_live_ AKIA AIza ya29. ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xoxa- xoxb- xoxp- xoxs- \
    whsec_ eyJ";
/// Openings that count at the start of a word that has a digit or a capital.
const LIKELY_OPENINGS: &str =
    "sk- sk_ ASIA ABSK SG. gsk_ hf_ lsv2_ npm_ nvapi- pplx- pypi- r8_ tvly- xai- xapp-";
/// Endings of a name whose value is secret whatever it looks like, and if it has a digit.
const PASSWORD_LABELS: &str = "password passwd passphrase _pass -pass _pwd _pw _secret";
const KEY_LABELS: &str =
    "key token secret pwd signature sig credential credentials authorization auth cookie";
const SHORTEST_KEY: usize = 8;
const SHORTEST_RANDOM: usize = 32;

/// `text` with a `*` for each byte of a secret, so that offsets still hold.
pub fn masked(text: &str) -> String {
    let mut shown = text.to_owned();
    for secret in announced(text).chain(random(text)) {
        shown.replace_range(secret.clone(), &"*".repeat(secret.len()));
    }
    shown
}

/// A name that may hold a key: its start, then a hash that keeps it apart from other such names.
pub fn disguised(name: &str) -> String {
    disguise(name, announced(name).chain(random(name)))
}

/// The same for a label's value. Ids are random too, so that counts only under a name for a key.
pub fn disguised_label(name: &str, value: &str) -> String {
    /// A longer value is no name, and would be slow to search.
    const LONGEST: usize = 4096;
    match name.to_ascii_lowercase().as_str() {
        name if value.len() > LONGEST || ends_among(name, PASSWORD_LABELS) => {
            disguise(value, std::iter::once(0..value.len()))
        }
        name if ends_among(name, KEY_LABELS) => disguised(value),
        _ => disguise(value, announced(value)),
    }
}

fn disguise(text: &str, secrets: impl Iterator<Item = Range<usize>>) -> String {
    // What was disguised before stays as it is.
    let starts = secrets.map(|secret| secret.start).filter(|&at| !text[at..].starts_with("***"));
    match starts.min() {
        Some(start) => format!("{}***{:012x}", &text[..start], hash(text) >> 16),
        None => text.to_owned(),
    }
}

/// Secrets that their opening or their surroundings give away.
fn announced(text: &str) -> impl Iterator<Item = Range<usize>> {
    by_opening(text).chain(by_label(text)).chain(in_url(text))
}

fn ends_among(name: &str, labels: &str) -> bool {
    labels.split(' ').any(|label| name.ends_with(label))
}

/// The characters from `start` on that pass the test.
fn run(text: &str, start: usize, fits: impl Fn(char) -> bool) -> Range<usize> {
    start..text[start..].find(|c| !fits(c)).map_or(text.len(), |length| start + length)
}

fn has_digit(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
}

/// In JSON held inside a string, a word can follow an escape such as `\n`.
fn starts_word(text: &str, at: usize) -> bool {
    match text.as_bytes()[..at] {
        [.., b'\\', _] | [] => true,
        [.., before] => !before.is_ascii_alphanumeric(),
    }
}

fn by_opening(text: &str) -> impl Iterator<Item = Range<usize>> {
    let openings = |list: &'static str, is_sure| list.split(' ').map(move |o| (o, is_sure));
    let all = openings(SURE_OPENINGS, true).chain(openings(LIKELY_OPENINGS, false));
    all.flat_map(move |(opening, is_sure)| {
        text.match_indices(opening).filter_map(move |(at, _)| {
            let in_key = |c: char| c.is_ascii_alphanumeric() || "-_.+/=".contains(c);
            let rest = run(text, at + opening.len(), in_key);
            let key = text[rest.clone()].trim_end_matches('.');
            let is_mixed = has_digit(key) || key.contains(char::is_uppercase);
            let is_key = is_sure || (starts_word(text, at) && (is_mixed || opening == "sk-"));
            (is_key && key.len() >= SHORTEST_KEY).then(|| rest.start..rest.start + key.len())
        })
    })
}

/// `api_key=...`, `"password": "..."`, `the token is ...`, `--token ...`, `Bearer ...`.
fn by_label(text: &str) -> impl Iterator<Item = Range<usize>> {
    let lower = text.to_ascii_lowercase();
    let is_padding = |c| matches!(c, ' ' | '\t' | '"' | '\'' | '`' | '\\');
    let value_after = |at: usize| {
        let in_value = |c: char| !c.is_whitespace() && !"\"'`\\,;&<>{}()[]".contains(c);
        run(text, run(text, at, is_padding).end, in_value)
    };
    let in_flag = |c: char| c.is_ascii_alphabetic() || "-_".contains(c);
    let mut found = Vec::new();
    for separator in [":", "=", " is "] {
        for (at, _) in lower.match_indices(separator) {
            let name = lower[..at].trim_end_matches(is_padding);
            let is_password = ends_among(name, PASSWORD_LABELS);
            if is_password || ends_among(name, KEY_LABELS) {
                let range = value_after(at + separator.len());
                let value = &text[range.clone()];
                // `API_KEY=word` sets a variable of the environment.
                let is_set = separator == "="
                    && text[..at].ends_with(|c: char| c.is_ascii_uppercase())
                    && !value.contains(['.', '$']);
                let is_key = value.len() >= SHORTEST_KEY && (has_digit(value) || is_set);
                let is_prose =
                    separator == " is " && value.chars().all(|c| c.is_lowercase() || c == '.');
                found.extend((is_key || (is_password && !is_prose)).then_some(range));
            }
        }
    }
    for (at, _) in lower.match_indices("--").filter(|(at, _)| !lower[..*at].ends_with(in_flag)) {
        let flag = run(&lower, at, in_flag);
        let name = &lower[flag.clone()];
        if ends_among(name, PASSWORD_LABELS) || ends_among(name, KEY_LABELS) {
            let start = flag.end + usize::from(text[flag.end..].starts_with('='));
            found.extend(
                Some(value_after(start)).filter(|value| !text[value.start..].starts_with('-')),
            );
        }
    }
    for scheme in ["bearer ", "authorization: basic ", "authorization: token "] {
        let values = lower.match_indices(scheme).map(|(at, _)| value_after(at + scheme.len()));
        found.extend(values.filter(|value| value.len() >= SHORTEST_KEY));
    }
    found.into_iter()
}

/// `postgres://user:password@host`.
fn in_url(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices("://").filter_map(|(at, mark)| {
        let authority = run(text, at + mark.len(), |c| !c.is_whitespace() && !"/\"".contains(c));
        let user = text[authority.clone()].rsplit_once('@')?.0;
        Some(authority.start + user.find(':')? + 1..authority.start + user.len())
    })
}

/// Long runs of hex or base 64, which change between digits, capitals and small letters far more
/// often than names and paths do, and the short last line of a PEM block.
fn random(text: &str) -> impl Iterator<Item = Range<usize>> {
    let in_run = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
    let class = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let mut end = 0;
    text.as_bytes().chunk_by(move |a, b| in_run(a) == in_run(b)).filter_map(move |chunk| {
        let start = end;
        end += chunk.len();
        if !in_run(&chunk[0]) {
            return None;
        }
        let opens_word = |pair: &[u8]| pair[0].is_ascii_uppercase() && pair[1].is_ascii_lowercase();
        let is_change = |pair: &&[u8]| class(pair[0]) != class(pair[1]) && !opens_word(pair);
        let changes = chunk.windows(2).filter(is_change).count();
        let often = if chunk.iter().all(u8::is_ascii_hexdigit) { 1 } else { chunk.len() / 4 };
        let is_random = chunk.len() >= SHORTEST_RANDOM && changes >= often;
        let ends_pem = text[end..].trim_start().trim_start_matches("\\n").starts_with("-----END");
        (is_random || ends_pem).then_some(start..end)
    })
}
