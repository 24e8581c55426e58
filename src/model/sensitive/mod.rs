//! Recognises secrets and personal data by their shape, and hides them.

mod personal;
mod secrets;

use std::borrow::Cow;
use std::ops::Range;

use super::hash;
pub use secrets::{api_keys, may_hold_api_key};

/// What a hidden value starts with, once it has been replaced by a hash.
const HASH_MARK: &str = "***";

/// Replaces each byte of a secret or of personal data with `*`, so that byte offsets stay valid.
pub fn masked(text: &str) -> String {
    let mut shown = text.to_owned();
    for hidden in secrets::all(text).chain(personal::find(text)) {
        shown.replace_range(hidden.clone(), &"*".repeat(hidden.len()));
    }
    shown
}

/// Replaces each range by a short hash of its text, which keeps different values apart.
pub fn with_hashes(text: &str, ranges: impl IntoIterator<Item = Range<usize>>) -> Cow<'_, str> {
    let mut ranges = Vec::from_iter(ranges);
    if ranges.is_empty() {
        return Cow::Borrowed(text);
    }
    ranges.sort_by_key(|range| range.start);
    let (mut shown, mut done) = (String::new(), 0);
    for range in ranges {
        if range.start >= done {
            let digest = hash(&text[range.clone()]) >> 16;
            shown += &format!("{}{HASH_MARK}{digest:012x}", &text[done..range.start]);
        }
        done = done.max(range.end);
    }
    Cow::Owned(shown + &text[done..])
}

/// Replaces the end of `name`, from its first secret on, with a hash. Baselines store the result,
/// so it must not change between releases.
pub fn disguised(name: &str) -> String {
    cut_at_first(name, secrets::all(name)).into_owned()
}

/// Like [`disguised`], for a label's value. Session ids look random too, so a random value counts
/// as a secret only if the label has a name such as `api_key`.
pub fn disguised_label<'v>(name: &str, value: &'v str) -> Cow<'v, str> {
    /// A longer value is hashed whole. Nobody groups calls by such a value, and searching it for
    /// secrets would be slow.
    const LONGEST: usize = 4096;
    let name = name.to_ascii_lowercase();
    if value.len() > LONGEST || secrets::names_password(&name) {
        cut_at_first(value, std::iter::once(0..value.len()))
    } else if secrets::names_key(&name) {
        disguised(value).into()
    } else {
        cut_at_first(value, secrets::announced(value))
    }
}

fn cut_at_first(text: &str, secrets: impl Iterator<Item = Range<usize>>) -> Cow<'_, str> {
    // A value that was disguised before stays as it is.
    let starts =
        secrets.map(|secret| secret.start).filter(|&at| !text[at..].starts_with(HASH_MARK));
    match starts.min() {
        Some(start) => format!("{}{HASH_MARK}{:012x}", &text[..start], hash(text) >> 16).into(),
        None => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_and_personal_data_are_masked() {
        for (text, expected) in [
            ("key sk-ant-api03-Qz7Qz7 ok", "key sk-**************** ok"),
            ("password=hunter2 ok", "password=******* ok"),
            ("curl -u ann:hunter2 https://x.test", "curl -u ann:******* https://x.test"),
            ("curl --user 'ann:pa ss' -s", "curl --user 'ann:*****' -s"),
            ("curl -uann:hunter2 -s", "curl -uann:******* -s"),
            ("<password>two words</password>", "<password>*********</password>"),
            (
                "<db:Password type=\"x\">abc</db:Password>",
                "<db:Password type=\"x\">***</db:Password>",
            ),
            ("<apiKey>abcd1234efgh</apiKey>", "<apiKey>************</apiKey>"),
            ("mail ann.lee+a@example.co.uk.", "mail ***********************."),
            ("\\nann@example.com", "\\n***************"),
            ("card 4111 1111 1111 1111 exp", "card ******************* exp"),
            ("card 4111111111111111 12/29", "card **************** 12/29"),
            ("card 3782-822463-10005,", "card *****************,"),
            ("卡号5555555555554444。", "卡号****************。"),
            ("SSN 078-05-1120.", "SSN ***********."),
            ("ssn: 078051120", "ssn: *********"),
            ("NI AB 12 34 56 C", "NI *************"),
            ("CPF 529.982.247-25", "CPF **************"),
            ("ID 11010519491231002X", "ID ******************"),
            ("call +44 20 7946 0958 now", "call **************** now"),
            ("call +1 (415) 555-0132", "call *****************"),
            ("tel:+14155550132", "tel:************"),
            ("IBAN DE89 3704 0044 0532 0130 00", "IBAN ***************************"),
        ] {
            assert_eq!(masked(text), expected);
        }
    }

    #[test]
    fn clocks_ids_and_ordinary_text_are_not_masked() {
        for text in [
            "Request 3f2b8c1e-9d4a-4e6b-8a7c-5d1e2f3a4b5c at 2026-12-14T09:00:12Z",
            "Request 41111111-1111-1111-8a7c-411111111111 at 2026-12-14T09:00:12.123456+01:00",
            "Mon Dec 14 09:00:12 +0100 2026, or 2026-12-14 09:00:12 +0530 2026-12-15",
            "now 1797238812 1797238812123 1797238812123456789 20261214090012 20261214090012123",
            "order 4111111111111112, step 12 of 40, version 1.2.3, +12.5% and +1,234,567.89",
            "the task-management-system and hf_hub_download in /Users/Ann/project2/src/components/Header",
            "api_key=os.environ[\"NAME\"], max_tokens: 100000000. Your password is private.",
            "The first pass: run with --max-tokens 100 --password --verbose",
            "https://example.com:8443/a@b getCustomerAccountBalanceForLast30Days react@18.2.0",
            "docker run -u 1000:1000 app; date -u +%H:%M; write <password> in the form",
        ] {
            assert_eq!(masked(text), text);
        }
    }

    #[test]
    fn names_lose_only_their_api_keys() {
        let shown = |text: &str| with_hashes(text, api_keys(text)).into_owned();
        for name in [
            "pplx-70b-online",
            "xai-grok-4-fast-reasoning",
            "logs/ASIA_PACIFIC_2026.jsonl",
            "sk-learn-notes.jsonl",
            "chatcmpl-9xeyJ4hT2mQpL8vN3kR7sW1bY6cZ",
            "resp_67ccd2bed1ec8190b14f964abc0542670bb6a6b452d3795b",
        ] {
            assert_eq!(shown(name), name);
        }
        let [first, second] = ["a", "b"].map(|end| shown(&format!("m sk-ant-api03-Qz7Qz7{end} x")));
        assert!(first.starts_with("m sk-***") && first.ends_with(" x") && !first.contains("Qz7"));
        assert_ne!(first, second);
        assert_eq!(shown(&first), first);
        assert!(!shown("sk-Qz7Qz7Qz7Qz7Qz7Qz7Qz7").contains("Qz7"));
    }
}
