//! The same calls give the same result, however the log is spelled or saved.

use std::io::Write;

use aws_smithy_eventstream::frame::write_message_to;
use aws_smithy_types::event_stream::Message;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::write::GzEncoder;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{PLAIN, lines, plain_records, read, read_files};

const WANTED: [&str; 2] = ["09:00:00Z 3/0/2000/20", "09:00:30Z 3/0/2100/20 tools-changed"];

#[track_caller]
fn same(content: impl AsRef<[u8]>) {
    let reading = read(content);
    assert_eq!((reading.status, &*reading.complaints), (0, ""));
    assert_eq!(reading.facts(), WANTED);
}

/// The log with each call rewritten from its index, time, request and response.
fn reshaped<const N: usize>(shape: impl Fn(usize, &Value, &Value, &Value) -> [Value; N]) -> String {
    let records = plain_records().into_iter().enumerate();
    lines(records.flat_map(|(n, r)| shape(n, &r["timestamp"], &r["request"], &r["response"])))
}

#[test]
fn encodings_and_archives() {
    same(format!("\u{feff}{}", PLAIN.replace('\n', "\r\n\r\n")));
    same(format!("\u{feff}{PLAIN}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    same(zstd::encode_all(PLAIN.as_bytes(), 1).unwrap());
    let mut gzip = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(PLAIN.as_bytes()).unwrap();
    same(gzip.finish().unwrap());
}

#[test]
fn what_is_nearly_json() {
    same(PLAIN.replace("You answer", r"\ud83d You answer"));
    same(PLAIN.replace(r#""status""#, r#""score":NaN,"range":[-Infinity,"NaN"],"status""#));
}

#[test]
fn layouts() {
    same(serde_json::to_string_pretty(&plain_records()).unwrap());
    same(json!({"calls": plain_records()}).to_string());
    same(lines(plain_records().into_iter().rev()));
    same(format!(
        "Export {{today}}\n{}",
        PLAIN.replace('\n', "\n{\"level\":\"info\",\"usage\":{\"cpu\":1}}\n")
    ));
}

#[test]
fn other_names_and_wrappers() {
    same(reshaped(|_, t, q, r| {
        [json!({"ts": t, "req": q, "response": "Words.", "raw_response": r})]
    }));
    same(reshaped(|_, t, q, r| [json!({"ts": t, "req": q, "res": r})]));
    same(reshaped(|_, t, q, r| [json!({"ts": t, "sent": q, "received": r})]));
    same(reshaped(|_, t, q, r| [json!({"ts": t, "input": q, "output": r})]));
    same(reshaped(|_, t, q, r| {
        [json!({"ts": t, "input": q.to_string(), "output": r.to_string()})]
    }));
    same(reshaped(|_, t, q, r| {
        [json!({"time": t, "request_body": q.to_string(), "response_body": format!("{r:#}")})]
    }));
    same(reshaped(|_, t, q, r| {
        [
            json!({"time": t, "request": {"json": q}, "response": {"status": 200, "text": r.to_string()}}),
        ]
    }));
    same(reshaped(|_, t, q, r| [json!({"time": t, "extra": {"request": q, "response": r}})]));
    same(reshaped(|_, t, q, r| {
        [json!({"time": t, "log": format!("INFO {}", json!({"request": q, "response": r}))})]
    }));
    same(reshaped(|_, t, q, r| {
        [json!({"time": t, "kwargs": q, "response": "Some words.", "usage": r["usage"]})]
    }));
    same(reshaped(|_, t, q, r| {
        [
            json!({"time": t, "type": "llm", "level": "info", "trace_id": "t", "span_id": "s", "tags": ["a"], "uuid": "u", "session_id": "s", "request": q, "response": r}),
        ]
    }));
}

#[test]
fn a_prompt_held_in_strings() {
    same(reshaped(|_, t, q, r| {
        let mut row = q.clone();
        for (column, cell) in [("time", t.clone()), ("usage", r["usage"].clone())] {
            row[column] = cell;
        }
        for column in ["tools", "messages"] {
            row[column] = q[column].to_string().into();
        }
        [row]
    }));
}

#[test]
fn amazons_event_stream() {
    same(reshaped(|_, t, q, r| {
        let event = json!({"type": "message_start", "message": r});
        let payload = json!({"bytes": STANDARD.encode(event.to_string())}).to_string();
        let mut frame = Vec::new();
        write_message_to(&Message::new(payload), &mut frame).unwrap();
        let request = json!({"url": "/model/m/invoke-with-response-stream", "postData": {"text": q.to_string()}});
        let content = json!({"encoding": "base64", "text": STANDARD.encode(frame)});
        [json!({"startedDateTime": t, "request": request, "response": {"content": content}})]
    }));
}

#[test]
fn times() {
    same(PLAIN.replace("T09", " 09").replace("0Z", "0 UTC"));
    same(PLAIN.replace("T09", " 10").replace("0Z", "0 +0100"));
    same(reshaped(|n, _, q, r| {
        [
            json!({"ts": (1_797_238_800 + 30 * n as u64) * 1_000_000_000, "request": q, "response": r}),
        ]
    }));
    let untimed = reshaped(|_, _, q, r| [json!({"request": q, "response": r})]);
    let (first, second) = untimed.split_once('\n').unwrap();
    same(format!("2026-12-14 09:00:00,000 INFO {first}\n[2026-12-14T09:00:30Z] {second}"));
}

#[test]
fn request_and_response_apart() {
    same(reshaped(|_, t, q, r| [json!({"time": t, "request": q}), json!({"response": r})]));
    same(reshaped(|n, t, q, r| {
        [json!({"id": n, "body": r}), json!({"id": n, "time": t, "body": q})]
    }));
    same(reshaped(|_, t, q, r| {
        [
            json!({"id": 1, "time": t, "data": q}),
            json!({"id": 1, "msg": "waiting"}),
            json!({"id": 1, "data": r}),
        ]
    }));
    same(reshaped(|n, t, q, r| {
        let start =
            json!({"type": "message_start", "message": {"model": r["model"], "usage": r["usage"]}});
        [
            json!({"id": n, "time": t, "data": q}),
            json!({"id": n, "data": [start, {"type": "message_stop"}]}),
        ]
    }));
    let requests = reshaped(|n, t, q, _| [json!({"request_id": n, "time": t, "request": q})]);
    let responses = reshaped(|n, _, _, r| [json!({"request_id": n, "response": r})]);
    assert_eq!(
        read_files(&[("b", requests.as_bytes()), ("a", responses.as_bytes())], &["."]).facts(),
        WANTED
    );
}

#[test]
fn a_refusal_on_its_own_line_costs_nothing() {
    let log = reshaped(|n, _, q, _| {
        [json!({"id": n, "body": q}), json!({"id": n, "status": 529, "body": "Overloaded"})]
    });
    assert_eq!(
        read(log).rows.iter().map(|row| row["usd"].as_f64()).collect::<Vec<_>>(),
        [Some(0.0); 2]
    );
}

#[test]
fn a_copy_counts_once_but_a_mocks_id_proves_nothing() {
    let both = |a: &str, b: &str| {
        read_files(&[("a", a.as_bytes()), ("b", b.as_bytes())], &["."]).rows.len()
    };
    assert_eq!(both(PLAIN, PLAIN), 2);
    assert_eq!(both(PLAIN, &PLAIN.replace("4417", "5528")), 4);
    assert_eq!(both(PLAIN, &PLAIN.replace("2026-12-14", "2026-12-15")), 4);
    let bodies = reshaped(|_, _, q, _| [q.clone()]);
    assert_eq!(both(&bodies, &bodies), 4);
}

#[test]
fn a_period_tells_of_the_undated_calls_that_it_leaves_out() {
    let log = format!("{PLAIN}{}\n", plain_records()[0]["request"]);
    let reading =
        read_files(&[("log", log.as_bytes())], &["log", "--since", "2026-12-14T09:00:10Z"]);
    assert_eq!(reading.rows.len(), 1);
    assert!(
        reading
            .complaints
            .starts_with("log:3: warning: --since and --until left out 1 undated call")
    );
}

/// A conversation of several megabytes, so that it spans several chunks.
fn long_conversation(words: &str) -> Vec<Value> {
    let mut messages = Vec::new();
    let turn = |n: usize| {
        messages.push(
            json!({"role": "user", "content": format!("{n} {}", words.repeat(9000 / words.len()))}),
        );
        let request = json!({"model": "gpt-4o", "seed": -1.5, "messages": messages});
        messages.push(json!({"role": "assistant", "content": format!("Done with {n}.")}));
        if n == 20 {
            messages[4]["content"] = words.into();
        }
        json!({"timestamp": 1_797_238_800 + n, "request": request})
    };
    (0..28).map(turn).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn large_documents_read_like_lines(words in r#"([a-z ]{4}["\\\n{}\[\],é😀]){8}"#) {
        let records = long_conversation(&words);
        let entries: Vec<_> = records.iter().map(|record| json!({
            "startedDateTime": record["timestamp"],
            "request": {"url": "/v1/chat/completions", "postData": {"text": record["request"].to_string()}},
        })).collect();
        let wanted = read(lines(records.clone())).facts();
        prop_assert_eq!(wanted.iter().filter(|call| call.contains("history-edited")).count(), 1);
        for document in [json!(records).to_string(), format!("{:#}", json!({"log": {"entries": entries}}))] {
            let reading = read(document);
            prop_assert_eq!((reading.facts(), &*reading.complaints), (wanted.clone(), ""));
        }
    }
}
