//! The advised settings really cost what `best` says, and the notes on them are true.

use serde_json::{Value, json};

use super::{assert_usd, on_records, scenario, sonnet};

fn cost(lines: impl IntoIterator<Item = Value>, flags: &[&str]) -> Value {
    on_records("cost", lines, flags)
}

fn usage([plain, read, written, output]: [u64; 4]) -> Value {
    json!({
        "input_tokens": plain, "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written, "output_tokens": output,
    })
}

/// An uncached chat whose prompts have these sizes.
fn chat(name: &str, prompts: &[u64]) -> Vec<Value> {
    let (mut messages, mut sent) = (Vec::new(), 2000);
    let words = |tokens: u64| "word ".repeat(tokens as usize);
    let call = |(turn, &prompt): (usize, &u64)| {
        messages.push(
            json!({"role": "user", "content": format!("{name} {turn} {}", words(prompt - sent))}),
        );
        let reply = json!([{"type": "text", "text": format!("Reply {turn} to {name}")}]);
        let system = format!("{name} {}", words(2000));
        let line = json!({
            "timestamp": format!("2026-12-14T09:00:{turn:02}Z"),
            "request": {"model": "claude-sonnet-4-6", "max_tokens": 9, "system": system, "messages": messages},
            "response": {"type": "message", "content": reply, "usage": usage([prompt, 0, 0, 0])},
        });
        messages.push(json!({"role": "assistant", "content": reply}));
        sent = prompt;
        line
    };
    prompts.iter().enumerate().map(call).collect()
}

/// Claude Code's calls, each as its minute and its usage.
fn transcript(calls: &[(u32, [u64; 4])]) -> Vec<Value> {
    let line = |(place, &(minute, counts)): (usize, &(u32, [u64; 4]))| {
        json!({
            "type": "assistant", "uuid": format!("a{place}"), "sessionId": "s",
            "parentUuid": place.checked_sub(1).map(|parent| format!("a{parent}")),
            "timestamp": format!("2026-12-14T09:{minute:02}:00Z"),
            "message": {
                "id": format!("msg_{place}"), "role": "assistant", "model": "claude-sonnet-4-6",
                "content": [], "usage": usage(counts),
            },
        })
    };
    calls.iter().enumerate().map(line).collect()
}

#[test]
fn a_breakpoint_on_the_last_block_pays_for_the_last_call() {
    let report = cost(chat("Ada", &[3000, 6000, 9000, 12_000]), &[]);
    let best = scenario(&report, "best");
    assert_eq!(best["request"]["cache_control"], json!({"type": "ephemeral"}));
    assert_usd(best, sonnet(0, 18_000, 12_000, 0));
}

#[test]
fn once_an_edit_is_fixed_the_last_block_is_worth_marking() {
    let mut calls = chat("Ada", &[3000, 6000, 9000, 12_000, 15_000, 18_000]);
    for (turn, call) in calls.iter_mut().enumerate() {
        let old = turn.saturating_sub(1);
        for earlier in 1..old {
            call["request"]["messages"][2 * earlier]["content"] = "(cleared)".into();
        }
        let prompt = 3000 * (turn + 1 - old.saturating_sub(1)) + 20 * turn;
        call["response"]["usage"] = usage([prompt as u64, 0, 0, 0]);
    }
    let report = cost(calls, &[]);
    let best = scenario(&report, "best");
    assert!(best["request"]["cache_control"].is_object(), "{best}");
}

#[test]
fn a_breakpoint_that_already_ends_the_system_prompt_is_not_advised() {
    let mut calls = chat("Ada", &[2100, 4500]);
    for (call, counts) in calls.iter_mut().zip([[400, 0, 1700, 0], [2800, 1700, 0, 0]]) {
        let text = call["request"]["system"].take();
        call["request"]["system"] =
            json!([{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]);
        call["response"]["usage"] = usage(counts);
    }
    let actions = scenario(&cost(calls, &[]), "best")["actions"].to_string();
    assert!(!actions.contains("no breakpoint after"), "{actions}");
}

#[test]
fn long_last_turns_are_not_marked() {
    let report = cost(chat("Ada", &[2100, 14_000]), &[]);
    let best = scenario(&report, "best");
    assert!(best["request"]["system"].is_array() && best["request"]["cache_control"].is_null());
    assert!(best["usd"].as_f64() > scenario(&report, "ideal-cache")["usd"].as_f64());
}

#[test]
fn no_trigger_is_shown_that_a_compacted_prompt_would_pass() {
    let compaction = |sizes: &[u64], flags: &[&str]| {
        let calls = Vec::from_iter((0..).zip(sizes.iter().map(|&size| [size, 0, 0, 50])));
        scenario(&cost(transcript(&calls), flags), "compaction").clone()
    };
    let short = [32_000, 36_500, 38_000];
    let summary = ["--summary-tokens", "4k"];
    assert_eq!(compaction(&short, &summary)["compactions"], 0);
    assert_eq!(compaction(&[32_000, 36_500, 38_000, 42_000], &summary)["trigger_tokens"], 40_000);
    let forced = compaction(&short, &["--compact-at", "5k", summary[0], summary[1]]);
    assert!(forced["remark"].to_string().contains("already passes 5,000 tokens"), "{forced}");
}

#[test]
fn a_miss_with_no_known_cause_is_no_saving() {
    let report = cost(transcript(&[(0, [0, 0, 30_000, 50]), (1, [0, 0, 41_000, 50])]), &[]);
    assert_eq!((&report["fixes"], &report["saving_usd"]), (&json!([]), &json!(0.0)));
}

#[test]
fn a_compaction_leaves_what_the_best_evidence_says() {
    let restart = |sizes: &[u64], flags: &[&str]| {
        let calls = Vec::from_iter((0..).zip(sizes.iter().map(|&size| [size, 0, 0, 50])));
        let mut lines = transcript(&calls);
        if let Some(at) = (1..sizes.len()).find(|&at| sizes[at] < sizes[at - 1]) {
            let parent = std::mem::replace(&mut lines[at]["parentUuid"], "c".into());
            let boundary = json!({"type": "system", "subtype": "compact_boundary", "uuid": "c", "parentUuid": parent});
            lines.insert(at, boundary);
        }
        scenario(&cost(lines, flags), "compaction")["restart_tokens"].clone()
    };
    let growing = [10_000, 40_000, 45_000, 50_000, 55_000, 60_000];
    let compacted = [10_000, 80_000, 85_000, 90_000, 95_000, 42_000, 47_000];
    assert_eq!(restart(&growing, &[]), 10_000 + 19_200);
    assert_eq!(restart(&compacted, &[]), 42_000);
    assert_eq!(restart(&compacted, &["--summary-tokens", "1k"]), 10_000 + 1000 + 5000);
}

#[test]
fn a_lossy_saving_is_a_range_and_stays_out_of_the_headline() {
    let size = |turn: u32| 10_000 + 5000 * u64::from(turn);
    let call = |turn: u32| {
        (turn, if turn == 0 { [0, 0, size(0), 50] } else { [0, size(turn - 1), 5000, 50] })
    };
    let report = cost(transcript(&Vec::from_iter((0..59).map(call))), &[]);
    let fix = &report["fixes"][0];
    assert_eq!((&fix["kind"], &fix["lossless"]), (&json!("compaction"), &json!(false)));
    assert!(fix["least_saving_usd"].as_f64().unwrap() < fix["saving_usd"].as_f64().unwrap());
    assert!(fix["message"].to_string().contains("`/compact`"));
    assert_eq!(report["saving_usd"], 0.0);
}

#[test]
fn a_tail_that_the_agent_left_unmarked_is_no_miss() {
    let calls = [(0, [4000, 0, 10_000, 50]), (1, [0, 10_000, 5000, 50])];
    let report = cost(transcript(&calls), &[]);
    assert_eq!(scenario(&report, "best")["actions"], json!([]));
    assert_eq!(scenario(&report, "best")["usd"], report["total"]["usd"]);
}

#[test]
fn one_call_is_no_ground_for_a_saving() {
    let report = cost(transcript(&[(0, [0, 0, 30_000, 50])]), &[]);
    assert_eq!(scenario(&report, "best")["usd"], report["total"]["usd"]);
}

#[test]
fn claude_code_is_told_which_setting_to_change() {
    let calls = [0, 10, 20, 30].map(|minute| (minute, [0, 0, 30_000 + u64::from(minute), 50]));
    let report = cost(transcript(&calls), &[]);
    assert!(scenario(&report, "best")["actions"][0].to_string().contains("`promptCacheTtl`"));
}

#[test]
fn gaps_in_the_bill_are_named_only_where_they_apply() {
    let caveats = |counts| cost(transcript(&[(0, counts)]), &[])["caveats"].to_string();
    assert_eq!(caveats([500, 0, 0, 50]), "[]");
    assert!(caveats([500, 0, 0, 2]).contains("lower bound"));
    assert!(caveats([0, 0, 5000, 50]).contains("priced at 5 minutes"));
}

#[test]
fn calls_copied_into_a_fork_are_named_with_their_share() {
    let line = |second: u32, kind: &str, payload: Value| json!({"timestamp": format!("2026-12-14T09:00:{second:02}.000Z"), "type": kind, "payload": payload});
    let count = |second, total: u64| {
        let used =
            |tokens| json!({"input_tokens": tokens, "cached_input_tokens": 0, "output_tokens": 0});
        let info = json!({"last_token_usage": used(1000), "total_token_usage": used(total)});
        line(second, "event_msg", json!({"type": "token_count", "info": info}))
    };
    let fork = line(0, "session_meta", json!({"id": "b", "forked_from_id": "a"}));
    let context = line(0, "turn_context", json!({"model": "gpt-5.4"}));
    let report = cost([fork, context, count(0, 1000), count(30, 2000)], &[]);
    assert!(report["caveats"].to_string().contains("1 call ($0.0025, 50% of the total)"));
}

#[test]
fn requests_that_were_answered_and_sent_again_are_named_with_their_share() {
    let caveats = |status: u16| {
        let mut calls = chat("a", &[3000, 4000]);
        calls.push(calls[1].clone());
        calls[1]["status"] = status.into();
        calls[2]["timestamp"] = "2026-12-14T09:00:05Z".into();
        cost(calls, &[])["caveats"].to_string()
    };
    assert!(caveats(200).contains("36% of the total) with the same prompt"), "{}", caveats(200));
    assert!(!caveats(529).contains("the same prompt"));
}

#[test]
fn hits_under_another_models_minimum_are_said_to_be_lost() {
    let calls = [(0, [0, 0, 2000, 50]), (1, [0, 2000, 100, 50])];
    let report = cost(transcript(&calls), &["--model", "claude-haiku-4-5"]);
    assert!(report["repriced"]["assumption"].to_string().contains("lose 1 of 1 cache hit"));
}
