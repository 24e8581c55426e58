//! Finds the credentials that a request carries, so that they can be kept out of the log.
//!
//! Query strings are not logged, nor is any header that could hold a key. But a key can still
//! reach the log: a server may quote it in a response, a tool may print it into the history, and
//! the settings for an MCP server are part of the request body.

use hyper::HeaderMap;
use serde_json::Value;
use url::Url;

/// The top-level fields of a request that can hold the credentials of another server.
pub const SERVER_SETTINGS: [&str; 5] =
    ["tools", "mcp_servers", "data_sources", "api_key", "extra_headers"];

#[derive(Clone, Default)]
pub struct Credentials(Vec<String>);

impl Credentials {
    pub fn add(&mut self, value: &str) {
        // The scheme in "Bearer KEY" is no secret, and the key may be quoted without it.
        let secret = value.split_whitespace().next_back().unwrap_or_default();
        if could_be_secret(secret) && !self.0.iter().any(|known| known == secret) {
            self.0.push(secret.to_owned());
            // If one key contains another, the longer must be replaced first.
            self.0.sort_by_key(|known| std::cmp::Reverse(known.len()));
        }
    }

    pub fn add_from_request(&mut self, url: &Url, headers: &HeaderMap) {
        self.add(url.password().unwrap_or(url.username()));
        for (_, value) in url.query_pairs().filter(|(name, _)| names_credential(name)) {
            self.add(&value);
        }
        for (_, value) in headers.iter().filter(|(name, _)| names_credential(name.as_str())) {
            self.add(value.to_str().unwrap_or_default());
        }
    }

    /// Collects the credentials in `value` and in everything inside it. `name` is the JSON key that
    /// holds `value`.
    pub fn add_from_settings(&mut self, name: &str, value: &Value) {
        match value {
            // A tool's schema may well describe a parameter called `api_key`.
            _ if matches!(name, "input_schema" | "parameters" | "input_examples") => {}
            Value::String(text) if names_credential(name) => self.add(text),
            Value::String(text) if name.ends_with("url") => {
                if let Ok(url) = Url::parse(text) {
                    self.add_from_request(&url, &HeaderMap::new());
                }
            }
            Value::Array(items) => items.iter().for_each(|item| self.add_from_settings(name, item)),
            Value::Object(fields) => {
                fields.iter().for_each(|(name, value)| self.add_from_settings(name, value));
            }
            _ => {}
        }
    }

    pub fn redact(&self, mut text: String) -> String {
        for secret in &self.0 {
            if memchr::memmem::find(text.as_bytes(), secret.as_bytes()).is_some() {
                text = text.replace(secret, "[redacted]");
            }
        }
        text
    }
}

fn names_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let endings = ["authorization", "auth", "key", "token", "secret", "password", "cookie"];
    endings.iter().any(|ending| name.ends_with(ending)) && !name.contains("idempotency")
}

/// Local servers accept dummy keys such as "ollama", "anything" or "12345678". Replacing those
/// would alter the prompts, and replacing a number, a quote or a backslash could break the JSON.
fn could_be_secret(text: &str) -> bool {
    let is_word = text.len() < 16 && text.bytes().all(|byte| byte.is_ascii_lowercase());
    let is_number = text.bytes().all(|byte| byte.is_ascii_digit());
    text.len() >= 8 && !is_word && !is_number && !text.contains(['"', '\\'])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn redacts_credentials_but_not_dummy_keys_or_schemas() {
        let schema = json!({"properties": {"a": {"default": {"page_token": "page-0001"}}}});
        for (tool, text, expected) in [
            (json!({"authorization": "made-up-1"}), "a made-up-1 b", "a [redacted] b"),
            (json!({"headers": {"X-Auth": "Bearer made-up-2"}}), "made-up-2", "[redacted]"),
            (json!({"server_url": "https://a.test/?key=made-up-3"}), "made-up-3", "[redacted]"),
            (json!({"authentication": {"key": "made-up-4"}}), "made-up-4", "[redacted]"),
            (json!({"authorization": "anything"}), "ask anything", "ask anything"),
            (json!({"authorization": "12345678"}), "[12345678]", "[12345678]"),
            (json!({"input_schema": schema}), "page-0001", "page-0001"),
        ] {
            let mut credentials = Credentials::default();
            credentials.add_from_settings("tools", &json!([tool]));
            assert_eq!(credentials.redact(text.into()), expected);
        }
    }
}
