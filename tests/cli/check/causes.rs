//! Misses that look alike in usage, but have different causes and need different fixes.

use serde_json::{Value, json};

use super::log::{Log, answered, body, long, marked, turns, with};

fn at(second: u32, record: Value) -> Value {
    let time = format!("2026-12-14T09:{:02}:{:02}Z", second / 60, second % 60);
    with(record, "", "timestamp", time.into())
}

/// The only error or warning of a log.
fn only_alarm(log: &[Value]) -> Value {
    let report = Log::new(log).json("check");
    let findings = report["findings"].as_array().unwrap();
    let alarms: Vec<_> = findings.iter().filter(|it| it["severity"] != "note").collect();
    assert_eq!(alarms.len(), 1, "{report:#}");
    alarms[0].clone()
}

/// Thirteen questions under one system prompt. Every `period`th call reads nothing.
fn best_effort_log(url: &str, model: &str, period: u32) -> Vec<Value> {
    let call = |n: u32| {
        let messages = json!([{"role": "system", "content": long("refunds").repeat(2)}, {"role": "user", "content": format!("Where is order {n}?")}]);
        let read = if n.is_multiple_of(period) { 0 } else { 4096 };
        let usage = json!({"prompt_tokens": 4200, "completion_tokens": 9, "prompt_tokens_details": {"cached_tokens": read}});
        let response = json!({"choices": [{"message": {"role": "assistant", "content": "Shipped."}}], "usage": usage});
        at(
            20 * n,
            json!({"url": url, "request": {"model": model, "messages": messages}, "response": response}),
        )
    };
    (0..13).map(call).collect()
}

#[test]
fn frequent_misses_on_a_best_effort_cache_get_the_providers_own_fix() {
    for (url, model, fix) in [
        ("https://api.openai.com/v1/chat/completions", "gpt-5.4", "prompt_cache_key"),
        ("https://api.x.ai/v1/chat/completions", "grok-4.7", "x-grok-conv-id"),
        (
            "https://generativelanguage.googleapis.com/v1beta/openai/chat/completions",
            "gemini-2.5-flash",
            "cachedContents",
        ),
    ] {
        let finding = only_alarm(&best_effort_log(url, model, 1));
        assert!(finding["fix"].as_str().unwrap().contains(fix), "{finding:#}");
        assert!(finding["saving_usd"].as_f64() > Some(0.0), "{finding:#}");
        assert!(Log::new(&best_effort_log(url, model, 6)).alarms().is_empty(), "{model}");
    }
}

#[test]
fn an_agents_move_to_an_unknown_provider_is_a_change_of_route() {
    let call = |provider: &str, second: u64, [input, written]: [u32; 2]| {
        let usage = json!({"input": input, "output": 20, "cacheRead": 0, "cacheWrite": written});
        json!({"type": "message", "message": {"role": "assistant", "provider": provider, "usage": usage,
            "model": "claude-sonnet-4-6", "timestamp": 1_797_238_800_000 + 1000 * second}})
    };
    let finding = only_alarm(&[call("anthropic", 0, [3, 20_000]), call("relay", 10, [20_500, 0])]);
    assert!(finding["message"].as_str().unwrap().contains("from anthropic to relay"));
    // 20,000 tokens are read at $0.30 a million, and not sent at $3.
    assert!((finding["saving_usd"].as_f64().unwrap() - 0.054).abs() < 1e-3, "{finding:#}");
}

#[test]
fn a_call_that_read_a_young_entry_did_not_start_too_early() {
    let ask = |question: &str| {
        let mut content = marked(question);
        content.as_array_mut().unwrap().insert(0, json!({"type": "text", "text": long("pages")}));
        let request = with(body("", &[""]), "/messages/0", "content", content);
        with(request, "", "system", marked(&long("refunds")))
    };
    let log = [
        at(0, answered(ask("Why?"), "Because.", [3, 0, 4200])),
        at(5, answered(ask("How?"), "Like so.", [3, 2100, 2100])),
    ];
    assert_eq!(only_alarm(&log)["rule"], "breakpoint-misplaced");
}

#[test]
fn reaching_a_long_lived_entry_saves_that_entry_and_not_the_expired_ones() {
    let page = long("pages");
    let steps: Vec<_> = (0..26).map(|n| format!("This is step {n} of the long task.")).collect();
    let request = |count: usize, breakpoints: &[(usize, &str)]| {
        let texts = [&page].into_iter().chain(&steps[..count]).map(String::as_str);
        let mut messages = turns(&texts.collect::<Vec<_>>());
        for &(index, ttl) in breakpoints {
            let block = marked(messages[index]["content"].as_str().unwrap());
            messages[index]["content"] = with(block, "/0/cache_control", "ttl", ttl.into());
        }
        with(body("Help.", &[]), "", "messages", messages)
    };
    let log = [
        at(0, answered(request(0, &[(0, "1h")]), &steps[0], [3, 0, 2100])),
        at(20, answered(request(24, &[(0, "1h"), (24, "5m")]), &steps[24], [3, 2100, 300])),
        at(620, answered(request(26, &[(26, "1h")]), "Done.", [3, 0, 2425])),
    ];
    let finding = only_alarm(&log);
    assert_eq!(finding["rule"], "lookback-exceeded");
    // 2,100 tokens are read at $0.30 a million, and not written at $6.
    assert!((finding["saving_usd"].as_f64().unwrap() - 0.01197).abs() < 1e-4, "{finding:#}");
}

#[test]
fn compacting_a_prompt_that_was_just_compacted_points_at_the_trigger() {
    let (history, ask) = (long("pages").repeat(8), "Summarize the conversation so far.");
    let summaries = ["refunds", "parcels"].map(|topic| long(topic)[..900].replace("When", topic));
    let call = |texts: &[&str], reply: &str| {
        let response = json!({"content": [{"type": "text", "text": reply}]});
        json!({"request": with(body("Help.", texts), "", "cache_control", json!({"type": "ephemeral"})), "response": response})
    };
    let later = long("invoices");
    let log = [
        call(&[&history], "I have read all the pages about your orders."),
        call(&[&history, "I have read all the pages about your orders.", ask], &summaries[0]),
        call(&[&summaries[0]], &later),
        call(&[&summaries[0], &later, ask], &summaries[1]),
        call(&[&summaries[1]], "Ready."),
    ];
    let finding = only_alarm(&log);
    assert!(finding["fix"].as_str().unwrap().contains("Measure the prompt again"), "{finding:#}");
}

#[test]
fn breakpoints_on_messages_that_write_nothing_do_not_reach_the_model() {
    let texts: Vec<_> = (0..13).map(|n| long(&format!("order {n}"))).collect();
    let call = |turn: usize| {
        let sent: Vec<_> = texts[..=2 * turn].iter().map(String::as_str).collect();
        let request = with(body("", &sent), "", "system", marked(&long("refunds")));
        let request =
            with(request, &format!("/messages/{}", 2 * turn), "content", marked(sent[2 * turn]));
        let (history, read) = (2100 * sent.len() as u64, if turn == 0 { 0 } else { 2100 });
        at(20 * turn as u32, answered(request, &texts[2 * turn + 1], [history, read, 2100 - read]))
    };
    let finding = only_alarm(&Vec::from_iter((0..6).map(call)));
    assert!(finding["fix"].as_str().unwrap().contains("do not reach the model"), "{finding:#}");
    assert!(finding["saving_usd"].as_f64() > Some(0.0), "{finding:#}");
}
