//! The names that people's own loggers choose.

use serde_json::{Value, json};

use super::{lines, read};

fn record(model: &str, more: Value) -> Value {
    let mut record = json!({"model": model, "messages": [{"role": "user", "content": "Hi"}]});
    record.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    record
}

#[test]
fn a_clock_is_found_under_other_names_for_the_prompt() {
    let log = include_str!("../../../fixtures/gate/clock.jsonl");
    let expected = read(log).facts();
    assert!(expected[1].contains("timestamp-in-prefix"));
    for (system, history) in [
        ("system_prompt", "messages"),
        ("systemPrompt", "chat_history"),
        ("system", "request_messages"),
    ] {
        let renamed = log
            .replace("\"system\":", &format!("\"{system}\":"))
            .replace("\"messages\":", &format!("\"{history}\":"));
        assert_eq!(read(renamed).facts(), expected, "{system}");
    }
}

#[test]
fn a_single_turn_may_be_two_texts() {
    let (model, rules) = ("gpt-4.1", "Answer briefly. ".repeat(50));
    let texts = json!({"model": model, "system_prompt": rules, "prompt": "Hi"});
    let listed = record(model, json!({"system_prompt": rules}));
    assert_eq!(read(lines([texts])).facts(), read(lines([listed])).facts());
    assert!(read(lines([json!({"model": "gpt-image-1", "prompt": "A cat"})])).rows.is_empty());
}

#[test]
fn a_part_that_is_logged_twice_counts_once() {
    let rules = "Answer briefly. ".repeat(50);
    let messages = json!([{"role": "system", "content": rules}, {"role": "user", "content": "Hi"}]);
    let once = record("gpt-4.1", json!({"messages": messages}));
    let twice = record(
        "gpt-4.1",
        json!({"system_prompt": rules, "history": messages, "messages": messages}),
    );
    assert_eq!(read(lines([twice])).rows, read(lines([once])).rows);
}

#[test]
fn libraries_cache_counters_are_read() {
    for usage in [
        json!({"input_tokens": 100, "cache_read_tokens": 4000, "cache_write_tokens": 900, "output_tokens": 10}),
        json!({"input_tokens": 5000, "cache_read_tokens": 4000, "cache_write_tokens": 900, "output_tokens": 10}),
        json!({"input_tokens": 5000, "output_tokens": 10, "total_tokens": 5010,
            "input_token_details": {"cache_read": 4000, "cache_creation": 900}}),
        json!({"input_tokens": 5000, "output_tokens": 10,
            "input_token_details": {"cache_read": 4000, "cache_creation": 0, "ephemeral_5m_input_tokens": 900}}),
        json!({"inputTokens": 5000, "outputTokens": 10, "cachedInputTokens": 4000,
            "inputTokenDetails": {"cacheReadTokens": 4000, "cacheWriteTokens": 900}}),
        json!({"promptTokens": 5000, "completionTokens": 10,
            "promptTokensDetails": {"cachedTokens": 4000, "cacheWriteTokens": 900}}),
        json!({"inputTokens": {"total": 5000, "noCache": 100, "cacheRead": 4000, "cacheWrite": 900}, "outputTokens": {"total": 10}}),
        json!({"input": 100, "cacheRead": 4000, "cacheWrite": 900, "output": 10}),
    ] {
        let log = lines([record("claude-sonnet-4-6", json!({"usage": usage}))]);
        assert!(read(log).facts()[0].starts_with("undated 100/4000/900/10"), "{usage}");
    }
}

#[test]
fn the_ai_sdk_5_counts_as_its_provider_does() {
    let more = json!({
        "usage": {"inputTokens": 5000, "outputTokens": 10, "cachedInputTokens": 4000},
        "providerMetadata": {"anthropic": {"cacheCreationInputTokens": 900}},
    });
    for (model, tokens) in
        [("gpt-4.1", "1000/4000/0/10"), ("claude-sonnet-4-6", "5000/4000/900/10")]
    {
        let facts = read(lines([record(model, more.clone())])).facts();
        assert!(facts[0].contains(tokens), "{facts:?}");
    }
}

#[test]
fn a_call_that_the_logger_calls_failed_is_not_billed() {
    let rows = |more| read(lines([record("gpt-4.1", more)])).rows;
    let failed = rows(json!({"error": "429"}));
    for more in [
        json!({"status": "error"}),
        json!({"status": "FAILED", "response": ""}),
        json!({"success": false}),
    ] {
        assert_eq!(rows(more), failed);
    }
    assert_ne!(rows(json!({"status": "ok", "error": ""})), failed);
}

#[test]
fn a_call_with_an_error_is_billed_only_if_it_has_output() {
    for (output, is_billed) in [(0, false), (40, true)] {
        let counts = json!({"model": "gpt-4.1", "input_tokens": 300, "output_tokens": output, "status": "error"});
        for log in [record("gpt-4.1", counts.clone()), counts] {
            let log = lines([log, record("gpt-4.1", json!({}))]);
            assert_eq!(read(log).rows[0]["usd"].as_f64() > Some(0.0), is_billed);
        }
    }
}

#[test]
fn a_reply_that_was_appended_before_logging_is_not_part_of_its_request() {
    let reply = json!({"role": "assistant", "content": "Hello."});
    let sent = record("gpt-4.1", json!({"response": {"choices": [{"message": reply}]}}));
    // Without usage, the size of a prompt is estimated from its text.
    let size = |record: Value| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, lines([record])).unwrap();
        crate::run::json(&["cost", file.path().to_str().unwrap()])["total"]["uncached_tokens"]
            .clone()
    };
    let ending_with = |message: Value| {
        let mut logged = sent.clone();
        logged["messages"].as_array_mut().unwrap().push(message);
        size(logged)
    };
    let expected = size(sent.clone());
    assert_eq!(ending_with(reply), expected);
    // The start of a reply that the application wrote itself was sent.
    assert_ne!(ending_with(json!({"role": "assistant", "content": "Well,"})), expected);
}

#[test]
fn a_breakpoint_on_a_message_that_the_server_clears_is_invalid() {
    let text = json!({"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}});
    for (clear_at, is_invalid) in [("next_user_message", true), ("never", false)] {
        let reminder = json!({"role": "system", "clear_at": clear_at, "content": [text]});
        let mut request = record("claude-opus-4-8", json!({}));
        request["messages"].as_array_mut().unwrap().push(reminder);
        assert_eq!(read(lines([request])).facts()[0].contains("breakpoint-invalid"), is_invalid);
    }
}
