//! Every token counter, charge and record is either in the bill or reported.

use std::io::Write;

use serde_json::{Value, json};

use super::{PLAIN, lines, plain_records, read, read_files};
use crate::run::ctxlint;

const GEMINI: &str = "https://generativelanguage.googleapis.com/v1beta";

fn exchange(url: &str, request: Value, response: Value) -> String {
    let time = "2026-11-01T09:00:00Z";
    lines([json!({"timestamp": time, "url": url, "request": request, "response": response})])
}

fn chat(model: &str, response: Value) -> String {
    exchange("", json!({"model": model, "messages": [{"role": "user", "content": "Hi"}]}), response)
}

fn gemini(model: &str, candidate: Value, usage: Value) -> String {
    exchange(
        &format!("{GEMINI}/models/{model}:generateContent"),
        json!({"contents": [{"parts": [{"text": "Hi"}]}]}),
        json!({"candidates": [candidate], "usageMetadata": usage}),
    )
}

fn generation(model: &str, usage: Value) -> String {
    lines([
        json!({"id": "g", "type": "generation", "startTime": "2026-11-01T09:00:00Z", "model": model, "usageDetails": usage}),
    ])
}

/// The uncached, read, written and output tokens of each call in a log that raises no complaint.
#[track_caller]
fn tokens(log: impl AsRef<[u8]>) -> Vec<String> {
    let reading = read(log);
    assert_eq!((reading.status, &*reading.complaints), (0, ""));
    reading.facts().iter().map(|facts| facts.split(' ').nth(1).unwrap().to_owned()).collect()
}

#[track_caller]
fn assert_usd(log: String, expected: f64) {
    let usd = read(log).rows[0]["usd"].as_f64().unwrap();
    assert!((usd - expected).abs() < 1e-9, "{usd}");
}

#[test]
fn every_command_names_what_it_could_not_count() {
    let usage = json!({"prompt_tokens": 900, "completion_tokens": 9, "citation_tokens": 5000});
    let log = chat("gpt-4o", json!({"choices": [], "usage": usage})) + "{\"level\":\"info\"}\n";
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, log).unwrap();
    for command in ["check", "cost", "calls"] {
        let output = ctxlint(&[command]).arg(file.path()).output().unwrap();
        let said =
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap().to_lowercase();
        assert!(said.contains("`citation_tokens`") && said.contains("skipped 1 record"), "{said}");
        assert_eq!(said.contains("may be higher"), command == "cost");
        assert_eq!(output.status.code(), Some(0));
    }
}

#[test]
fn the_rest_of_a_total_is_thinking_on_gemini_and_reported_elsewhere() {
    let usage = json!({"input": 900, "output": 100, "total": 2500});
    assert_eq!(tokens(generation("gemini-2.5-flash", usage.clone())), ["900/null/null/1600"]);
    let claude = read(generation("claude-sonnet-4-6", usage));
    assert!(claude.complaints.contains("higher than the sum of its counters"));
}

#[test]
fn tracers_cache_writes_are_read_under_their_newer_names() {
    for name in ["input_ephemeral_5m_input_tokens", "input_cache_write_tokens"] {
        let usage =
            json!({"input": 10, "input_cache_creation": 0, name: 990, "output": 5, "total": 1005});
        assert_eq!(tokens(generation("claude-sonnet-4-6", usage)), ["10/0/990/5"]);
    }
    let attributes = json!({"gen_ai.request.model": "claude-sonnet-4-6", "gen_ai.usage.input_tokens": 1000,
        "gen_ai.usage.cache_write.input_tokens": 990, "gen_ai.usage.output_tokens": 5});
    assert_eq!(tokens(lines([json!({"span_id": "s", "attributes": attributes})])), ["10/0/990/5"]);
}

/// A span of trace 7 that names a model, with usage unless `output` is null.
fn span(id: u64, operation: &str, output: Value) -> Value {
    let input = output.as_u64().map(|_| 900);
    let attributes = json!({"gen_ai.operation.name": operation, "gen_ai.request.model": "gpt-4o",
        "gen_ai.usage.input_tokens": input, "gen_ai.usage.output_tokens": output});
    json!({"context": {"trace_id": 7, "span_id": id}, "start_time": 1_797_238_800, "attributes": attributes})
}

#[test]
fn a_span_with_usage_is_a_call_a_sum_of_calls_or_reported() {
    let (call, agent) = (span(1, "call_llm", 9.into()), span(2, "invoke_agent", 9.into()));
    assert_eq!(tokens(lines([call.clone(), agent.clone()])), ["900/null/null/9"]);
    let alone = read_files(&[("a", PLAIN.as_bytes()), ("b", lines([agent]).as_bytes())], &["."]);
    assert!(
        alone.status == 2 && alone.complaints.starts_with("./b:1: this trace has token counts")
    );
    assert!(
        read(lines([call, span(3, "embeddings", Value::Null)])).complaints.contains("embeddings")
    );
}

#[test]
fn a_span_that_is_exported_at_its_start_and_its_end_is_one_call() {
    let log = lines([span(1, "chat", Value::Null), span(1, "chat", 9.into())]);
    assert_eq!(tokens(log), ["900/null/null/9"]);
}

#[test]
fn a_transcript_line_with_tokens_but_no_input_count_is_reported() {
    let line = |id: &str, input: Value| {
        let usage =
            json!({"input_tokens": input, "cache_read_input_tokens": 9000, "output_tokens": 5});
        let message =
            json!({"id": id, "role": "assistant", "model": "claude-sonnet-4-6", "usage": usage});
        json!({"parentUuid": null, "type": "assistant", "sessionId": "s", "message": message, "uuid": id})
    };
    let reading = read(lines([line("a", json!(3)), line("b", Value::Null)]));
    assert_eq!((reading.rows.len(), reading.status), (1, 2));
    assert!(reading.complaints.contains("log:2: the reply's usage has no `input_tokens`"));
}

#[test]
fn a_missing_input_count_is_reported_for_other_agents_too() {
    let usage = json!({"input": null, "output": 5, "cacheRead": 9000, "cacheWrite": 0});
    let message = json!({"role": "assistant", "timestamp": 1, "api": "anthropic-messages", "model": "claude-sonnet-4-6", "usage": usage});
    let pi = json!({"type": "message", "id": "a", "parentId": null, "message": message});
    let usage = json!({"promptTokenCount": null, "candidatesTokenCount": 500});
    let qwen = json!({"uuid": "a", "parentUuid": null, "sessionId": "s", "type": "assistant", "model": "gpt-4o", "message": {"role": "model", "parts": []}, "usageMetadata": usage});
    let info = json!({"last_token_usage": {"input_tokens": null, "output_tokens": 5}});
    let codex = json!({"timestamp": "2026-11-01T09:00:00Z", "type": "event_msg", "payload": {"type": "token_count", "info": info}});
    for line in [pi, qwen, codex] {
        let complaints = read(lines([line])).complaints;
        assert!(
            complaints.contains("log:1: the usage has token counts, but no input"),
            "{complaints}"
        );
    }
}

#[test]
fn errors_alone_do_not_make_a_file_a_log_of_calls() {
    let error = lines([json!({"model": "gpt-4o", "response": {"error": "no JSON in the answer"}})]);
    assert_eq!(read(&error).status, 2);
    let beside = read_files(&[("a", PLAIN.as_bytes()), ("b", error.as_bytes())], &["."]);
    assert!(beside.rows.len() == 2 && beside.notes.contains("skipped 1 record"));
    assert_eq!(read(format!("{PLAIN}{error}")).rows.len(), 3);
}

#[test]
fn a_loggers_own_cost_stands_in_for_an_unknown_price() {
    let logs = |model: &str| {
        let usage = json!({"prompt_tokens": 1000, "completion_tokens": 0});
        [
            json!({"model": model, "usage": usage, "cost_usd": 0.25}),
            json!({"model": model, "call_type": "acompletion", "spend": 0.25, "metadata": {"usage_object": usage}}),
            json!({"model": model, "type": "GENERATION", "startTime": "2026-11-01T09:00:00Z", "usage": usage, "costDetails": {"total": 0.25}}),
        ]
    };
    for (model, expected) in [("our-own-model", 0.25), ("gpt-4o", 0.0025)] {
        logs(model).into_iter().for_each(|log| assert_usd(lines([log]), expected));
    }
}

#[test]
fn gemini_bills_audio_at_its_own_rate() {
    let details = json!([{"modality": "TEXT", "tokenCount": 1000}, {"modality": "AUDIO", "tokenCount": 9000}]);
    let usage = json!({"promptTokenCount": 10_000, "promptTokensDetails": details});
    assert_usd(gemini("gemini-3-flash-preview", json!({}), usage), (1000.0 * 0.5 + 9000.0) / 1e6);
}

#[test]
fn gemini_bills_each_distinct_search_but_not_its_results() {
    let candidate = json!({"groundingMetadata": {"webSearchQueries": ["a", "b", "a", ""]}});
    let usage = json!({"promptTokenCount": 1000, "toolUsePromptTokenCount": 50_000});
    assert_usd(
        gemini("gemini-3-flash-preview", candidate.clone(), usage.clone()),
        0.0005 + 2.0 * 0.014,
    );
    // Gemini 2.5 has one fee for a grounded prompt.
    assert_usd(gemini("gemini-2.5-flash", candidate, usage), 0.0003 + 0.035);
}

#[test]
fn a_charge_that_is_not_priced_is_named() {
    let ran_code = json!({"content": [], "container": {"id": "c"}, "usage": {"input_tokens": 9}});
    let stored = exchange(
        &format!("{GEMINI}/cachedContents"),
        json!({"contents": [{"parts": []}]}),
        json!({}),
    );
    let embedded = exchange("/v1/embeddings", json!({"model": "m", "input": "Hi"}), json!({}));
    for (log, charge) in [
        (chat("claude-sonnet-4-6", ran_code), "code execution"),
        (stored, "named Gemini cache"),
        (embedded, "embeddings"),
        (generation("m", json!({"input": 9})).replace("generation", "EMBEDDING"), "embeddings"),
        (
            exchange("/v1/images/generations", json!({"prompt": "A cat"}), json!({"data": [1]})),
            "image",
        ),
    ] {
        let reading = read(format!("{PLAIN}{log}"));
        assert!(reading.complaints.starts_with("log:3: warning: the total leaves out"), "{charge}");
        assert!(reading.complaints.contains(charge) && reading.status == 0, "{charge}");
    }
}

#[test]
fn a_named_cache_that_could_not_be_created_is_reported() {
    let url = format!("{GEMINI}/cachedContents");
    let refused = json!({"url": url, "request": {"contents": [{"parts": []}]}, "status": 400});
    let reading = read(format!("{PLAIN}{refused}\n"));
    assert!(reading.complaints.starts_with("log:3: warning: a request to create a named Gemini"));
    assert_eq!((reading.status, reading.rows.len()), (0, 2));
}

#[test]
fn usage_is_read_from_the_streams_of_groq_and_moonshot() {
    let usage = json!({"prompt_tokens": 70, "completion_tokens": 7});
    let first = json!({"choices": [{"delta": {"content": "Hello."}}], "usage": null});
    for last in [
        json!({"choices": [{"delta": {}}], "x_groq": {"usage": usage}}),
        json!({"choices": [{"delta": {}, "usage": usage}]}),
    ] {
        let stream = format!("data: {first}\n\ndata: {last}\n\ndata: [DONE]\n\n");
        assert_eq!(tokens(chat("m", stream.into())), ["70/null/null/7"]);
    }
}

#[test]
fn counts_in_a_response_that_were_not_read_are_reported() {
    let response =
        json!({"text": "Hello.", "meta": {"billed": {"input_tokens": 70, "output_tokens": 7}}});
    for response in [format!("{{\"text\":\"\"}}\n{response}\n").into(), response] {
        let complaints = read(chat("m", response)).complaints;
        assert!(complaints.contains("token counts in a layout"), "{complaints}");
    }
}

#[test]
fn ollama_and_gemini_interactions_are_read() {
    let piece = |done| json!({"model": "m", "response": "Hi", "done": done, "prompt_eval_count": 70, "eval_count": 7});
    let stream = json!(format!("{}\n{}\n", piece(false), piece(true)));
    assert_eq!(
        tokens(exchange("/api/generate", json!({"model": "m", "prompt": "Hi"}), stream)),
        ["70/null/null/7"]
    );

    let turn = |id: &str, previous: Value| {
        let usage = json!({"total_input_tokens": 5000, "total_cached_tokens": 4096, "total_output_tokens": 2, "total_thought_tokens": 8});
        let step = json!({"type": "model_output", "content": [{"type": "text", "text": "OK"}]});
        let request =
            json!({"model": "gemini-3.8-flash", "input": id, "previous_interaction_id": previous});
        exchange(
            &format!("{GEMINI}/interactions"),
            request,
            json!({"id": id, "steps": [step], "usage": usage}),
        )
    };
    let log = turn("first", Value::Null) + &turn("second", "first".into());
    assert_eq!(tokens(&log), ["904/4096/0/10"; 2]);
    assert_eq!(read(log).rows[1]["parent"]["line"], 1);
}

#[test]
fn gpt_on_converse_stream_includes_the_cache_in_its_input() {
    let stream = |model: &str| {
        let usage = json!({"inputTokens": 3002, "cacheReadInputTokens": 3000, "outputTokens": 9});
        let events =
            json!([{"messageStart": {"role": "assistant"}}, {"metadata": {"usage": usage}}]);
        let request = json!({"messages": [{"role": "user", "content": [{"text": "Hi"}]}]});
        tokens(exchange(&format!("/model/{model}/converse-stream"), request, events))
    };
    assert_eq!(stream("us.openai.gpt-5.6-luna"), ["2/3000/0/9"]);
    assert_eq!(stream("us.anthropic.claude-sonnet-4-6"), ["3002/3000/0/9"]);
}

#[test]
fn codex_counts_each_call_once_and_its_compaction_too() {
    let usage =
        |input: u64| json!({"input_tokens": input, "cached_input_tokens": 0, "output_tokens": 1});
    let record = |input| json!({"type": "token_usage_record", "payload": {"response_id": format!("resp_{input}"), "usage": usage(input)}});
    let count = |input| json!({"type": "event_msg", "payload": {"type": "token_count", "info": {"last_token_usage": usage(input)}}});
    let log = lines([record(900), count(900), record(950), record(100), count(100)]);
    assert_eq!(tokens(log), ["900/0/0/1", "950/0/0/1", "100/0/0/1"]);
}

#[test]
fn pi_pays_for_its_summaries() {
    let summary = json!({"type": "compaction", "timestamp": "2027-01-01T00:00:00Z", "tokensBefore": 9000,
        "usage": {"input": 9000, "output": 700, "cacheRead": 0, "cacheWrite": 0}});
    let log = format!("{}{summary}\n", include_str!("../../../fixtures/formats/pi.jsonl"));
    assert_eq!(tokens(&log).last().unwrap(), "9000/0/0/700");
    assert!(read(log).rows.last().unwrap()["usd"].is_f64());
}

#[test]
fn usage_in_an_unknown_layout_is_refused_by_name_even_in_a_folder() {
    let usage = json!({"inputTokens": 900, "outputTokens": 9});
    let turn = json!({"role": "assistant", "content": "Done.", "usage": usage});
    let sum = json!({"inputTokens": 1800, "outputTokens": 18});
    for (content, looks_like) in [
        (json!({"messages": [{"role": "user", "content": "Hi"}, turn]}).to_string(), "transcript"),
        (json!({"model": "gpt-4o", "usage": sum, "turns": [turn, turn]}).to_string(), "transcript"),
        (
            "Model,Requests,Prompt Tokens,Completion Tokens\ngpt-4o,1,9,1\ngpt-4o,29,900,90\n"
                .into(),
            "usage report",
        ),
        (json!({"event": {"stats": usage.to_string()}}).to_string(), "token counts in a layout"),
        (
            json!({"request": {"method": "post", "uri": "https://api.openai.com/v1/threads/t/runs"},
                "response": {"status": {"code": 200}, "body": format!("event: done\ndata: {turn}\n\n")}}).to_string(),
            "token counts in a layout",
        ),
    ] {
        let reading = read_files(&[("a", PLAIN.as_bytes()), ("other", content.as_bytes())], &["."]);
        assert_eq!((reading.status, reading.rows.len()), (2, 2), "{content}");
        assert!(
            reading.complaints.starts_with("./other:") && reading.complaints.contains(looks_like),
            "{}",
            reading.complaints
        );
    }
}

#[test]
fn a_call_with_no_input_count_is_reported() {
    let with_cache = [(900, 0), (0, 900), (0, 0)].map(|(read_tokens, written)| {
        let usage = json!({"input_tokens": null, "output_tokens": 77,
            "cache_read_input_tokens": read_tokens, "cache_creation_input_tokens": written});
        json!({"model": "claude-sonnet-4-5", "usage": usage})
    });
    for record in with_cache.into_iter().chain([
        json!({"model": "gpt-4o", "usage": {"prompt_tokens": null, "completion_tokens": 77}}),
        json!({"model": "gpt-4o", "usage": {"completion_tokens": 77}}),
        json!({"model": "gpt-4o", "prompt_tokens": null, "completion_tokens": 77}),
    ]) {
        let reading = read(format!("{PLAIN}{record}\n"));
        assert_eq!((reading.status, reading.rows.len()), (2, 2), "{record}");
        assert!(reading.complaints.contains(":3: "), "{}", reading.complaints);
    }
}

#[test]
fn a_line_that_only_sums_the_calls_above_it_is_no_fault() {
    let summary =
        json!({"msg": "done", "stats": {"model": "m", "input_tokens": 4106, "output_tokens": 40}});
    assert_eq!(tokens(format!("{PLAIN}{summary}\n")).len(), 2);
}

#[test]
fn a_record_that_was_delivered_twice_is_one_call() {
    let reading = read(PLAIN.repeat(2));
    assert_eq!(reading.rows.len(), 2);
    assert!(reading.notes.contains("2 duplicates"));
}

#[test]
fn a_response_that_comes_again_later_counts_again_and_is_named() {
    let again = read(PLAIN.to_owned() + &PLAIN.replace("T09", "T10"));
    assert_eq!(again.rows.len(), 4);
    assert!(
        again.complaints.contains("log:3: note: counted 2 responses with the id"),
        "{}",
        again.complaints
    );
    // A mock gives the same id to other prompts too.
    let mocked = read(PLAIN.to_owned() + &PLAIN.replace("T09", "T10").replace("4417", "5528"));
    assert_eq!((mocked.rows.len(), mocked.complaints.as_str()), (4, ""));
}

#[test]
fn lines_that_a_container_runtime_split_are_joined() {
    let long = PLAIN.replace("You answer", &"word ".repeat(8000));
    let (mut docker, mut kubernetes) = (Vec::new(), String::new());
    for line in long.split_inclusive('\n') {
        for piece in line.as_bytes().chunks(16 << 10).map(|piece| str::from_utf8(piece).unwrap()) {
            docker.push(json!({"log": piece, "stream": "stdout", "time": "2026-12-14T09:00:00Z"}));
            docker.push(json!({"log": "still here\n", "stream": "stderr"}));
            let tag = if piece.ends_with('\n') { "F" } else { "P" };
            kubernetes +=
                &format!("2026-12-14T09:00:00Z stdout {tag} {}\n", piece.trim_end_matches('\n'));
        }
    }
    assert_eq!(tokens(lines(docker)), tokens(PLAIN));
    assert_eq!(tokens(kubernetes), tokens(PLAIN));
    // Any other shipper that cuts a call short is named.
    let cut = read(lines([plain_records().remove(0), json!({"message": &long[..9000]})]));
    assert!(cut.status == 2 && cut.complaints.starts_with("log:2: "), "{}", cut.complaints);
}

#[test]
fn bzip2_and_xz_are_read_and_other_archives_are_named() {
    let mut bzip2 = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    bzip2.write_all(PLAIN.as_bytes()).unwrap();
    assert_eq!(tokens(bzip2.finish().unwrap()), tokens(PLAIN));
    assert_eq!(tokens(include_bytes!("../../../fixtures/formats/plain.jsonl.xz")), tokens(PLAIN));
    let reading = read_files(&[("a", PLAIN.as_bytes()), ("old.7z", b"7z\xbc\xaf\x27\x1c")], &["."]);
    assert!(reading.status == 2 && reading.complaints.starts_with("./old.7z: unpack"));
}

#[test]
fn letter_case_and_line_ends_change_nothing() {
    let table = include_str!("../../../fixtures/formats/langfuse.csv");
    let (header, rows) = table.split_once('\n').unwrap();
    for header in [header.to_uppercase(), header.to_lowercase()] {
        assert_eq!(tokens(format!("{header}\n{rows}")), tokens(table));
    }
    assert_eq!(tokens(table.replace('\n', "\r")), tokens(table));
    let cassette = include_str!("../../../fixtures/formats/go-vcr.yaml");
    assert_eq!(tokens(cassette.replace('\n', "\r")), tokens(cassette));
}

#[test]
fn simulated_usage_replaces_the_served_one() {
    let mut record = plain_records().remove(0);
    record["simulated_usage"] =
        json!({"uncached_tokens": 1, "read_tokens": 2, "write_tokens": 3, "output_tokens": 4});
    assert_eq!(tokens(lines([record])), ["1/2/3/4"]);
}

#[test]
fn agentlens_is_read_from_its_raw_captures() {
    let capture = |record: Value| {
        json!({"request_url": "https://api.anthropic.com/v1/messages", "timestamp": record["timestamp"],
            "request_body": record["request"], "response_body": record["response"], "sse_events": []})
    };
    let summary = json!([{"model": "claude-sonnet-4-6", "usage": {"input_tokens": 2003, "output_tokens": 20}}]);
    let captures: Value = plain_records().into_iter().map(capture).collect();
    let export = json!({"session": {}, "requests": summary, "raw_captures": captures});
    assert_eq!(tokens(export.to_string()), tokens(PLAIN));
}
