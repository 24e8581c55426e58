//! Whole applications as people build them: those that are sound, and faults with a name of their own.

use serde_json::Value;

use super::chat::{Chat, message, words};

fn start() -> (Chat, Vec<Value>) {
    (Chat::default(), vec![message("system", &words("rules", 2000))])
}

/// Asserts that there is one error or warning, and that this field of it has this text.
#[track_caller]
fn assert_one_alarm(chat: &Chat, field: &str, text: &str) {
    let alarms = chat.alarms();
    let is_expected = |it: &Value| it[field].as_str().is_some_and(|it| it.contains(text));
    assert!(alarms.len() == 1 && is_expected(&alarms[0]), "{:#}", Value::from(alarms));
}

#[track_caller]
fn assert_quiet(chat: &Chat) {
    assert_eq!(chat.alarms(), [] as [Value; 0]);
}

#[test]
fn a_summary_may_end_the_system_prompt_but_must_stay_there() {
    let (mut chat, mut messages) = start();
    chat.talk(&mut messages, 8, 1500);
    let summary = chat.summarise(&messages);
    messages.splice(1..15, [message("system", &summary)]);
    chat.talk(&mut messages, 3, 1500);
    assert_quiet(&chat);
    messages.remove(1);
    chat.talk(&mut messages, 2, 1500);
    assert_one_alarm(&chat, "message", "the summary of the last compaction is no longer sent");
}

#[test]
fn compactions_that_keep_most_of_the_history_are_told_to_keep_less() {
    let (mut chat, mut messages) = start();
    chat.talk(&mut messages, 10, 1500);
    for _ in 0..2 {
        let summary = chat.summarise(&messages);
        messages.splice(1..4, [message("user", &summary)]);
        chat.talk(&mut messages, 2, 1500);
    }
    assert_one_alarm(&chat, "fix", "keeps most of the history");
}

#[test]
fn a_compaction_that_enlarges_the_prompt_is_named() {
    let (mut chat, mut messages) = start();
    chat.talk(&mut messages, 6, 500);
    messages.splice(1..8, [message("user", &words("archive", 3000))]);
    chat.talk(&mut messages, 2, 500);
    assert_one_alarm(&chat, "message", "made little or no room");
}

#[test]
fn a_short_chat_may_cut_many_replies_at_once() {
    let (mut chat, mut messages) = start();
    chat.talk(&mut messages, 20, 30);
    messages.drain(1..25);
    chat.talk(&mut messages, 5, 30);
    assert_quiet(&chat);
}

#[test]
fn a_guard_on_a_small_model_is_no_change_of_model() {
    let (mut chat, mut messages) = start();
    for _ in 0..5 {
        chat.talk(&mut messages, 1, 60);
        let recent = messages.iter().skip(1).rev().take(4).rev().cloned();
        let rules = message("system", "Say whether this conversation is safe.");
        chat.call("gpt-5.4-mini", &Vec::from_iter([rules].into_iter().chain(recent)), "safe");
    }
    assert_quiet(&chat);
}

#[test]
fn a_second_model_is_an_error_only_if_the_first_is_given_up() {
    let (mut chat, mut messages) = start();
    chat.talk(&mut messages, 2, 200);
    let ask = message("user", "Do you agree with that answer?");
    chat.call("gpt-5.2", &[&messages[..], &[ask]].concat(), "I do.");
    chat.last_record()["request"]["reasoning_effort"] = "high".into();
    let field =
        |chat: &Chat, name: &str| Vec::from_iter(chat.alarms().iter().map(|it| it[name].clone()));
    assert_eq!(field(&chat, "severity"), ["error"; 2]);
    chat.talk(&mut messages, 1, 200);
    assert_eq!(field(&chat, "exception"), ["second-model"; 2]);
    let ask = message("user", "And with this one?");
    chat.call("gpt-5.2", &[&messages[..], &[ask]].concat(), "That too.");
    assert_eq!(field(&chat, "exception"), ["second-model"; 2]);
}

#[test]
fn retrieved_text_may_travel_with_the_newest_question_on_an_automatic_cache() {
    let (mut chat, mut messages) = start();
    for turn in 0..6 {
        let [found, question, answer] = [("found", 1500), ("question", 40), ("answer", 90)]
            .map(|(it, size)| words(&format!("{it} {turn}"), size));
        let asked = message("user", &format!("{found}\n{question}"));
        let reply = chat.call("gpt-5.4", &[&messages[..], &[asked]].concat(), &answer);
        messages.extend([message("user", &question), reply]);
    }
    assert_quiet(&chat);
}

#[test]
fn the_start_time_of_a_conversation_belongs_after_the_shared_text() {
    let log = |system: fn(&str, &str) -> String| {
        let mut chat = Chat::default();
        for minute in 0..3 {
            let text = system(&words("rules", 3000), &format!("Started at 09:0{minute}:00."));
            chat.talk(&mut vec![message("system", &text)], 3, 100);
        }
        chat
    };
    assert_quiet(&log(|rules, time| format!("{rules}\n{time}")));
    assert_one_alarm(&log(|rules, time| format!("{time}\n{rules}")), "rule", "timestamp-in-prefix");
}

#[test]
fn a_clock_is_not_charged_for_other_text_that_changes_beside_it() {
    let saving = |clock_ticks: u32| {
        let (mut chat, mut messages) = start();
        for turn in 0..8 {
            let (rules, found) = (words("rules", 2000), words(&format!("found {turn}"), 400));
            let time = format!("The time is 09:0{}:00.", turn * clock_ticks);
            messages[0] = message("system", &format!("{time}\n{rules}\n{found}"));
            chat.talk(&mut messages, 1, 300);
        }
        let report = chat.log().json("check");
        let [bill, saving] =
            ["usd", "saving_usd"].map(|it| report["summary"][it].as_f64().unwrap());
        let mut findings = report["findings"].as_array().unwrap().iter();
        assert!(findings.all(|it| it["saving_usd"].as_f64().unwrap() <= saving), "{report:#}");
        bill - saving
    };
    let (with_clock, without) = (saving(1), saving(0));
    assert!((with_clock / without - 1.0).abs() < 0.05, "{with_clock} and {without}");
}

/// Asserts that the saving which `check` promises is within a tenth of the real one.
#[track_caller]
fn assert_saving(faulty: &Chat, fixed: &Chat) {
    let (promised, real) = (faulty.total("saving_usd"), faulty.total("usd") - fixed.total("usd"));
    assert!((promised / real - 1.0).abs() < 0.1, "promised {promised}, but really {real}");
    assert_quiet(fixed);
}

#[test]
fn text_that_varies_ahead_of_the_shared_text_has_a_saving() {
    for (size, turns) in [(10, 2), (1500, 1)] {
        let [faulty, fixed] = [true, false].map(|is_first| {
            let mut chat = Chat::default();
            for user in 0..8 {
                let (own, rules) = (words(&format!("user {user}"), size), words("rules", 5000));
                let text =
                    if is_first { format!("{own}\n{rules}") } else { format!("{rules}\n{own}") };
                chat.talk(&mut vec![message("system", &text)], turns, 100);
            }
            chat
        });
        assert_one_alarm(&faulty, "rule", "system-changed");
        assert_saving(&faulty, &fixed);
    }
}

#[test]
fn a_cache_key_for_each_single_call_is_a_fault_if_nothing_is_read() {
    let log = |read: u32| {
        let mut chat = Chat::default();
        for key in 0..6 {
            chat.talk(&mut start().1, 1, 100);
            let record = chat.last_record();
            record["request"]["prompt_cache_key"] = format!("request-{key}").into();
            record["response"]["usage"]["prompt_tokens_details"]["cached_tokens"] = read.into();
        }
        chat
    };
    assert_one_alarm(&log(0), "message", "`prompt_cache_key` changed");
    assert_quiet(&log(1792));
}

#[test]
fn rules_that_are_appended_on_every_turn_have_a_saving() {
    let [faulty, fixed] = [8, 1].map(|copies| {
        let (mut chat, mut messages) = start();
        for turn in 0..8 {
            messages.extend((turn < copies).then(|| message("user", &words("handbook", 3000))));
            chat.talk(&mut messages, 1, 100);
        }
        chat
    });
    assert_one_alarm(&faulty, "rule", "text-repeated");
    assert_saving(&faulty, &fixed);
}

#[test]
fn copies_that_are_a_small_part_of_a_conversation_get_a_note() {
    let (mut chat, mut messages) = start();
    for _ in 0..8 {
        messages.push(message("user", &words("reminder", 500)));
        chat.talk(&mut messages, 1, 1500);
    }
    let finding = &chat.log().json("check")["findings"][0];
    assert_eq!([&finding["rule"], &finding["severity"]], ["text-repeated", "note"]);
}

#[test]
fn an_error_message_is_no_summary_but_a_notice_is_a_deliberate_cut() {
    let log = |text: &str| {
        let (mut chat, mut messages) = start();
        chat.talk(&mut messages, 8, 1500);
        messages.splice(1..14, [message("user", text)]);
        chat.talk(&mut messages, 2, 1500);
        chat
    };
    assert_one_alarm(&log("Summary: the request timed out."), "message", "a summary of only");
    assert_quiet(&log("[13 earlier messages omitted]"));
}

#[test]
fn a_failed_summary_call_must_be_retried_with_its_history() {
    let log = |kept: usize| {
        let (mut chat, mut messages) = start();
        chat.talk(&mut messages, 4, 500);
        let ask = [message("user", "Summarize the conversation so far.")];
        chat.fail(&[&messages[..], &ask].concat(), 500, "server_error");
        chat.call("gpt-5.4", &[&messages[..kept], &ask].concat(), &words("summary", 200));
        chat
    };
    assert_one_alarm(&log(1), "message", "sent again without the history");
    assert_quiet(&log(9));
}

#[test]
fn compaction_is_not_advised_when_one_message_overflows() {
    let (mut chat, mut messages) = start();
    messages.push(message("user", &words("transcript", 9000)));
    chat.fail(&messages, 400, "context_length_exceeded");
    assert_one_alarm(&chat, "fix", "Shorten that message");
}

#[test]
fn a_refusal_is_reported_if_it_names_a_size_or_a_cache_setting() {
    let log = |status, code| {
        let (mut chat, mut messages) = start();
        chat.talk(&mut messages, 2, 100);
        messages.push(message("user", "And then?"));
        chat.fail(&messages, status, code);
        chat
    };
    assert_one_alarm(&log(413, "request_too_large"), "rule", "context-near-limit");
    assert_one_alarm(&log(400, "unknown field prompt_cache_options"), "rule", "breakpoint-invalid");
    assert_quiet(&log(413, "rate_limit_exceeded"));
    assert_quiet(&log(400, "unknown field top_k"));
}

#[test]
fn a_compaction_must_keep_the_system_prompt_and_drop_the_summarised_messages() {
    let log = |replaced: std::ops::Range<usize>| {
        let (mut chat, mut messages) = start();
        chat.talk(&mut messages, 8, 1500);
        let summary = chat.summarise(&messages);
        messages.splice(replaced, [message("user", &format!("Summary:\n{summary}"))]);
        chat.talk(&mut messages, 2, 1500);
        chat
    };
    assert_quiet(&log(1..13));
    assert_one_alarm(&log(0..13), "message", "the system prompt is no longer sent");
    assert_one_alarm(&log(1..1), "message", "that it stands for are still sent");
}

#[test]
fn summaries_that_are_never_used_are_reported() {
    let log = |summaries: usize| {
        let (mut chat, mut messages) = start();
        chat.talk(&mut messages, 4, 1500);
        for _ in 0..summaries {
            chat.summarise(&messages);
            chat.talk(&mut messages, 1, 1500);
        }
        chat
    };
    assert_quiet(&log(1));
    assert_one_alarm(&log(4), "message", "went on with its whole history");
}

#[test]
fn several_samples_of_a_summary_that_the_user_asked_for_are_not_wasted() {
    let (mut chat, mut messages) = start();
    chat.talk(&mut messages, 3, 500);
    let samples = Vec::from_iter((0..5).map(|_| chat.summarise(&messages)));
    let ask = message("user", "Summarize the conversation so far.");
    messages.extend([ask, message("assistant", &samples[0])]);
    chat.talk(&mut messages, 2, 500);
    assert_quiet(&chat);
}

#[test]
fn a_compaction_after_which_the_prompt_is_larger_is_reported() {
    let (mut chat, mut messages) = start();
    chat.talk(&mut messages, 4, 1000);
    let summary = chat.summarise(&messages);
    messages.splice(1..6, [message("user", &summary)]);
    chat.talk(&mut messages, 1, 9000);
    assert_one_alarm(&chat, "message", "so it made no room");
}

#[test]
fn separate_calls_to_an_unknown_model_that_never_hit_are_reported() {
    let log = |hits: bool| {
        let mut chat = Chat::default();
        for number in 0..8 {
            let messages = [
                message("system", &words("rules", 3000)),
                message("user", &words(&format!("question {number}"), 50)),
            ];
            chat.call("house-model", &messages, "Done.");
            if !hits {
                chat.last_record()["response"]["usage"]["prompt_tokens_details"]["cached_tokens"] =
                    0.into();
            }
        }
        chat
    };
    assert_one_alarm(&log(false), "rule", "no-cache-reads");
    assert_quiet(&log(true));
}

#[test]
fn whole_prompts_that_take_turns_are_a_warning_but_new_text_each_time_is_an_error() {
    let log = |variants: usize| {
        let (mut chat, mut messages) = start();
        for turn in 0..6 {
            messages[0] = message("system", &words(&format!("role {}", turn % variants), 2000));
            chat.talk(&mut messages, 1, 4000);
        }
        chat
    };
    assert_one_alarm(&log(2), "exception", "prompts-alternate");
    assert_one_alarm(&log(6), "severity", "error");
}

#[test]
fn calls_that_start_together_on_an_automatic_cache_are_told_to_wait() {
    let log = |seconds: u32| {
        let mut chat = Chat::default();
        for number in 0..4 {
            chat.talk(&mut vec![message("system", &words("rules", 4000))], 1, 50);
            let record = chat.last_record();
            if number < 3 {
                record["timestamp"] = format!("2026-12-14T09:00:{:02}Z", number * seconds).into();
                record["response"]["usage"]["prompt_tokens_details"]["cached_tokens"] = 0.into();
            }
        }
        chat
    };
    assert_one_alarm(&log(1), "rule", "cold-fan-out");
    assert_quiet(&log(10));
}

fn transcript(messages: &[Value]) -> String {
    messages
        .iter()
        .map(|it| format!("{}: {}\n", it["role"], it["content"].as_str().unwrap()))
        .collect()
}

#[test]
fn a_transcript_in_place_of_the_history_is_no_hand_off() {
    let (mut chat, mut messages) = start();
    chat.talk(&mut messages, 6, 500);
    let text = transcript(&messages.split_off(1));
    messages.push(message("user", &text));
    chat.talk(&mut messages, 3, 100);
    assert_one_alarm(&chat, "message", "replaced by its own transcript");
}

#[test]
fn a_second_pass_over_the_same_history_is_reported() {
    let is_reported = |passes: usize| {
        let (mut chat, mut messages) = start();
        chat.talk(&mut messages, 8, 1000);
        let ask = [
            message("system", "You write summaries."),
            message("user", &transcript(&messages[1..])),
        ];
        let summaries = (0..passes)
            .map(|pass| chat.call("gpt-5.4", &ask, &words(&format!("summary {pass}"), 300)));
        let summary = summaries.last().unwrap();
        messages.splice(1..14, [message("user", summary["content"].as_str().unwrap())]);
        chat.talk(&mut messages, 2, 100);
        chat.alarms().iter().any(|it| it["rule"] == "compaction-thrash")
    };
    assert_eq!([1, 2].map(is_reported), [false, true]);
}

#[test]
fn a_host_that_caches_nothing_is_not_blamed_on_the_breakpoints() {
    let (mut chat, mut messages) = start();
    for turn in 0..7 {
        messages.push(message("user", &words(&format!("question {turn}"), 1000)));
        let reply = chat.call("gpt-5.6-sol", &messages, &words(&format!("answer {turn}"), 60));
        chat.last_record()["response"]["usage"]["prompt_tokens_details"]["cached_tokens"] =
            0.into();
        messages.push(reply);
    }
    assert_one_alarm(&chat, "rule", "no-cache-reads");
    assert!(chat.total("saving_usd") > chat.total("usd") / 2.0);
}

#[test]
fn a_breakpoint_does_not_lower_the_minimum_of_an_automatic_cache() {
    let mut chat = Chat::default();
    let system =
        serde_json::json!({"role": "system", "content": super::log::marked(&words("rules", 1000))});
    chat.call("gemini-2.5-flash", &[system, message("user", &words("page", 3000))], "Done.");
    assert_eq!(chat.log().json("check")["findings"][0]["rule"], "prefix-too-short");
}
