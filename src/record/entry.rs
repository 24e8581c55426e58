//! One line of the log, and how it is made from the bytes of an HTTP request and its response.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Read};

use hyper::body::Bytes;
use hyper::header::{CONTENT_ENCODING, CONTENT_TYPE};
use hyper::{HeaderMap, Method, StatusCode};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use url::Url;

use super::credentials::{Credentials, SERVER_SETTINGS};
use crate::catalog::frameworks::Framework;

/// The largest body that is held in memory for the log. Readers refuse longer lines.
pub const BODY_LIMIT: usize = 256 << 20;

/// One line of the log. Bodies keep their exact spelling, since key order matters to a cache.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LogEntry {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timestamp: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub headers: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response: Option<Box<RawValue>>,
    /// Only in a replayed log, where it replaces the token counts inside `response`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub simulated_usage: Option<Value>,
}

impl LogEntry {
    pub fn to_line(&self) -> String {
        let mut line = serde_json::to_string(self).expect("a log entry is valid JSON");
        // A body may be indented. In JSON, a raw line break can only be white space.
        if memchr::memchr2(b'\n', b'\r', line.as_bytes()).is_some() {
            line = line.replace(['\n', '\r'], "");
        }
        line + "\n"
    }

    /// The top-level fields of the request, unparsed.
    pub fn request_fields(&self) -> BTreeMap<String, &RawValue> {
        let fields = self.request.as_ref().map(|request| serde_json::from_str(request.get()));
        fields.and_then(Result::ok).unwrap_or_default()
    }

    /// The last part of the URL, such as `messages` or `generateContent`.
    pub fn operation(&self) -> &str {
        let path = self.url.as_deref().unwrap_or_default().split('?').next().unwrap_or_default();
        path.rsplit(['/', ':']).next().unwrap_or_default()
    }

    /// Whether the client asked for a stream, in the body or, as for Gemini, in the URL.
    pub fn asks_for_stream(&self) -> bool {
        self.operation().contains("stream")
            || self.request_fields().get("stream").is_some_and(|value| value.get() == "true")
    }
}

/// A request as it arrived from the client.
pub struct CapturedRequest {
    pub time: Timestamp,
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
}

/// As much of a response as the upstream has sent.
pub struct CapturedResponse {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl CapturedRequest {
    /// The request's half of a log entry, or `None` if such requests are not logged.
    ///
    /// We log what is addressed to a model, including embeddings and token counts, because a replay
    /// has to answer those too. Other endpoints can return credentials or whole files.
    /// The request's credentials are added to `credentials`, but not yet redacted.
    pub fn to_entry(&self, credentials: &mut Credentials) -> Option<LogEntry> {
        credentials.add_from_request(&self.url, &self.headers);
        let entry = LogEntry {
            timestamp: Some(format!("{:.3}", self.time).into()),
            url: Some(public_url(&self.url)),
            headers: Some(self.logged_headers()),
            request: decode(&self.headers, &self.body)
                .ok()
                .and_then(|body| serde_json::from_slice(&body).ok()),
            ..LogEntry::default()
        };
        let fields = entry.request_fields();
        for name in SERVER_SETTINGS {
            if let Some(Ok(value)) = fields.get(name).map(|raw| serde_json::from_str(raw.get())) {
                credentials.add_from_settings(name, &value);
            }
        }
        let has_segment = |name| self.url.path().split('/').any(|segment| segment == name);
        let is_logged = match self.method {
            Method::GET => has_segment("models"),
            // The realtime endpoints take a model and return a new credential.
            Method::POST if has_segment("realtime") => false,
            Method::POST if has_segment("models") || has_segment("model") => !fields.is_empty(),
            Method::POST => ["model", "messages", "input"].iter().any(|&k| fields.contains_key(k)),
            _ => false,
        };
        is_logged.then_some(entry)
    }

    /// The betas, and the words of the user agent that name a framework, so that `check` can advise
    /// that framework's own settings. An empty object tells `check` that no beta was sent.
    fn logged_headers(&self) -> Value {
        let values = |name| self.headers.get_all(name).iter().flat_map(|value| value.to_str());
        let betas: Vec<_> = values("anthropic-beta").collect();
        let words = values("user-agent").flat_map(|agent| agent.split(' '));
        let frameworks: Vec<_> =
            words.filter(|word| Framework::of_user_agent(word).is_some()).collect();
        let headers = [("anthropic-beta", betas.join(",")), ("user-agent", frameworks.join(" "))];
        headers.into_iter().filter(|(_, value)| !value.is_empty()).collect()
    }

    /// Names the request in a message, as in `POST /v1/files`.
    pub fn describe(&self) -> String {
        format!("{} {}", self.method, self.url.path())
    }
}

impl CapturedResponse {
    /// The body for the log: its JSON, or else its text, as for an event stream. `None` if
    /// the body must not be logged, or is JSON that was cut off.
    pub fn to_json(&self) -> io::Result<Option<Box<RawValue>>> {
        // An authentication error may quote part of the key, which redaction would not find.
        if matches!(self.status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            return Ok(None);
        }
        if self
            .headers
            .get(CONTENT_TYPE)
            .is_some_and(|it| it == "application/vnd.amazon.eventstream")
        {
            return Err(io::Error::other("it is a binary stream; turn streaming off for Bedrock"));
        }
        let body = decode(&self.headers, &self.body)?;
        let text = String::from_utf8_lossy(&body);
        match serde_json::from_str(&text) {
            Ok(json) => Ok(Some(json)),
            // Half of a JSON body would look like damage to every reader of the log.
            Err(error) if error.is_eof() && text.starts_with(['{', '[']) => Ok(None),
            Err(_) => Ok(Some(to_raw_value(&text)?)),
        }
    }
}

/// The URL without its user name, password and query, any of which can hold a key.
fn public_url(url: &Url) -> String {
    url.origin().ascii_serialization() + url.path()
}

/// Undoes the body's compression. A body that was cut off gives the part that did arrive.
fn decode<'b>(headers: &HeaderMap, body: &'b [u8]) -> io::Result<Cow<'b, [u8]>> {
    let encoding = headers.get(CONTENT_ENCODING).and_then(|value| value.to_str().ok());
    let decoder: Box<dyn Read> = match encoding.unwrap_or_default().to_ascii_lowercase().as_str() {
        "" | "identity" => return Ok(Cow::Borrowed(body)),
        "gzip" | "x-gzip" => Box::new(flate2::read::MultiGzDecoder::new(body)),
        "deflate" => Box::new(flate2::read::ZlibDecoder::new(body)),
        "br" => Box::new(brotli_decompressor::Decompressor::new(body, 4096)),
        "zstd" => Box::new(zstd::Decoder::new(body)?),
        other => return Err(io::Error::other(format!("its encoding `{other}` is unknown"))),
    };
    let mut decoded = Vec::new();
    match decoder.take(BODY_LIMIT as u64).read_to_end(&mut decoded) {
        Ok(BODY_LIMIT) => Err(io::Error::other("it is over the limit of 256 MiB")),
        Err(error) if decoded.is_empty() && !body.is_empty() => Err(error),
        _ => Ok(Cow::Owned(decoded)),
    }
}
