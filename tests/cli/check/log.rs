//! Builds small logs, and reads what the binary makes of them.

use std::io::Write;

use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::run::{self, ctxlint};

pub struct Log(NamedTempFile);

impl Log {
    pub fn new(records: &[Value]) -> Self {
        let mut file = NamedTempFile::new().unwrap();
        records.iter().for_each(|record| writeln!(file, "{record}").unwrap());
        Self(file)
    }

    pub fn path(&self) -> &str {
        self.0.path().to_str().unwrap()
    }

    pub fn json(&self, command: &str) -> Value {
        run::json(&[command, self.path()])
    }

    pub fn rows(&self) -> Vec<Value> {
        let output = ctxlint(&["calls", self.path(), "--format", "jsonl"]).output().unwrap();
        serde_json::Deserializer::from_slice(&output.stdout)
            .into_iter()
            .map(Result::unwrap)
            .collect()
    }

    /// Every error and warning, as `LINE SEVERITY RULE`.
    pub fn alarms(&self) -> Vec<String> {
        let of_row = |row: &Value| {
            let causes = row["causes"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|cause| cause["severity"] != "note");
            causes
                .map(|cause| {
                    format!("{} {} {}", row["line"], cause["severity"], cause["rule"])
                        .replace('"', "")
                })
                .collect::<Vec<_>>()
        };
        self.rows().iter().flat_map(of_row).collect()
    }
}

pub fn alarms(records: &[Value]) -> Vec<String> {
    Log::new(records).alarms()
}

/// Messages that alternate from the user.
pub fn turns(texts: &[&str]) -> Value {
    let roles = ["user", "assistant"].into_iter().cycle();
    roles.zip(texts).map(|(role, text)| json!({"role": role, "content": text})).collect()
}

pub fn body(system: &str, texts: &[&str]) -> Value {
    json!({"model": "claude-sonnet-4-6", "system": system, "messages": turns(texts)})
}

pub fn with(mut value: Value, pointer: &str, key: &str, new: Value) -> Value {
    value.pointer_mut(pointer).unwrap()[key] = new;
    value
}

/// An exchange with a text reply, and usage as uncached, read and written tokens.
pub fn answered(request: Value, reply: &str, [uncached, read, written]: [u64; 3]) -> Value {
    let usage = json!({"input_tokens": uncached, "cache_read_input_tokens": read, "cache_creation_input_tokens": written, "output_tokens": 9});
    json!({"request": request, "response": {"content": [{"type": "text", "text": reply}], "usage": usage}})
}

/// About 2,000 tokens.
pub fn long(topic: &str) -> String {
    format!(
        "When the customer asks about {topic}, look the order up and quote the rule that applies.\n"
    )
    .repeat(110)
}

pub fn marked(text: &str) -> Value {
    json!([{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}])
}
