//! The shortcuts that make reading fast never change the result.

use serde_json::{Value, json};

use super::{lines, read};

const TURNS: usize = 4;

/// A conversation that grows, and whose last call rewrites its first answer.
fn history(turn: usize) -> Value {
    let answer = |index| match (index, turn + 1) {
        (0, TURNS) => "Shortened.".to_owned(),
        _ => format!("Order {index} left the \"north\" warehouse on Monday, and arrives soon."),
    };
    let text = |role, text| json!({"role": role, "parts": [{"type": "text", "content": text}]});
    let earlier = (0..turn).flat_map(|index| {
        [text("assistant", answer(index)), text("user", format!("And order {}?", index + 1))]
    });
    [text("user", "Where is order 0?".to_owned())].into_iter().chain(earlier).collect()
}

fn generation(turn: usize, input: Value) -> Value {
    json!({"id": format!("g{turn}"), "type": "GENERATION", "model": "gpt-4o", "input": input,
        "startTime": format!("2026-12-14T09:00:0{turn}Z")})
}

fn span(turn: usize, prompt: impl IntoIterator<Item = (String, Value)>) -> Value {
    let attributes: Value = [("gen_ai.request.model".to_owned(), "gpt-4o".into())]
        .into_iter()
        .chain(prompt)
        .map(|(key, text)| json!({"key": key, "value": {"stringValue": text}}))
        .collect();
    let span = json!({"spanId": format!("s{turn}"), "attributes": attributes,
        "startTime": format!("2026-12-14T09:00:0{turn}Z")});
    json!({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]})
}

fn flattened(turn: usize) -> Vec<(String, Value)> {
    let fields = |(index, message): (usize, &Value)| {
        let part = &message["parts"][0];
        [
            ("role", &message["role"]),
            ("contents.0.type", &part["type"]),
            ("contents.0.text", &part["content"]),
        ]
        .map(|(path, value)| (format!("llm.input_messages.{index}.message.{path}"), value.clone()))
    };
    history(turn).as_array().unwrap().iter().enumerate().flat_map(fields).collect()
}

#[test]
fn an_edit_is_found_in_a_trace_however_its_messages_are_held() {
    let records: [fn(usize) -> Value; 8] = [
        |turn| generation(turn, history(turn)),
        |turn| generation(turn, history(turn).to_string().into()),
        |turn| generation(turn, json!({"messages": history(turn)})),
        |turn| generation(turn, json!({"messages": history(turn)}).to_string().into()),
        |turn| generation(turn, format!("{:#}", json!({"messages": history(turn)})).into()),
        |turn| span(turn, [("gen_ai.input.messages".into(), history(turn).to_string().into())]),
        |turn| {
            span(turn, [("gen_ai.input.messages".into(), format!("{:#}", history(turn)).into())])
        },
        |turn| span(turn, flattened(turn)),
    ];
    for (index, record) in records.into_iter().enumerate() {
        let rows = read(lines((0..TURNS).map(record))).rows;
        let paths: Vec<_> = rows.iter().map(|row| row["causes"][0]["path"].as_str()).collect();
        assert_eq!(paths, [None, None, None, Some("messages[1].content[0].text")], "{index}");
    }
}

#[test]
fn a_long_table_keeps_its_lines_and_names_a_bad_row() {
    let request = json!({"model": "gpt-4o", "messages": [{"role": "user", "content": "Hi. ".repeat(20_000)}]});
    let row = format!("\"a\",\"{}\"\n", format!("{request:#}").replace('"', "\"\""));
    let reading = read(format!("\"user\",\"request\"\n{}one,too,many\n", row.repeat(20)));
    let starts: Vec<_> = (0..=20).map(|index| 2 + index * row.lines().count()).collect();
    assert_eq!(
        reading.rows.iter().map(|row| row["line"].clone()).collect::<Vec<_>>(),
        starts[..20]
    );
    assert!(
        reading.complaints.starts_with(&format!("log:{}: ", starts[20])),
        "{}",
        reading.complaints
    );
}

#[test]
fn an_alias_reaches_into_an_earlier_interaction() {
    let reading = read(
        "interactions:\n\
         - request: &same {uri: /v1/messages, body: {model: m, messages: [{role: user, content: Hi}]}}\n  \
           response: {status: {code: 200}}\n\
         - request: *same\n  \
           response: {status: {code: 200}}\n",
    );
    assert_eq!(reading.rows.iter().map(|row| row["line"].clone()).collect::<Vec<_>>(), [2, 4]);
}

#[test]
fn a_transcript_reads_the_same_when_it_cannot_be_skimmed() {
    let reply = r#"{"id":"98b30b64-9492-42d4-bee3-0503a112fa53","timestamp":"2026-12-14T09:00:30.000Z","type":"gemini","content":"","model":"gemini-2.5-flash","tokens":{"input":9900,"cached":0,"output":20},"toolCalls":[{"result":[],"timestamp":"2026-12-14T09:00:31.000Z"}]}"#;
    let result = r#"{"type":"message","timestamp":"2026-12-14T09:00:31.000Z","message":{"role":"toolResult","content":[],"timestamp":1}}"#;
    let event = r#"{"timestamp":"2026-12-14T09:00:31.000Z","type":"event_msg","payload":{"type":"agent_message","message":"Done."}}"#;
    for (log, more) in [
        (include_str!("../../../fixtures/formats/gemini-cli.jsonl"), reply),
        (include_str!("../../../fixtures/formats/pi.jsonl"), result),
        (include_str!("../../../fixtures/formats/codex/parent.jsonl"), event),
    ] {
        let log = log.replacen('\n', &format!("\n{more}\n"), 1);
        let (skimmed, parsed) = (read(&log), read(log.replace("\n{", "\n{ ")));
        assert!(!skimmed.rows.is_empty());
        assert_eq!((skimmed.rows, skimmed.complaints), (parsed.rows, parsed.complaints));
    }
}

#[test]
fn a_running_total_may_pass_the_limit_on_one_call() {
    let count = |total: u64| {
        json!({"timestamp": "2026-12-14T09:00:00Z", "type": "event_msg", "payload": {"type": "token_count", "info": {
            "total_token_usage": {"input_tokens": total}, "last_token_usage": {"input_tokens": 9000, "output_tokens": 5}}}})
    };
    let reading = read(lines([5_000_000_000, 5_000_000_000, 5_000_009_000].map(count)));
    assert_eq!((reading.status, reading.rows.len()), (0, 2), "{}", reading.complaints);
}
