//! Which fix is advised, and how its saving changes a finding.

use serde_json::{Value, json};

use super::agent::{Agent, chat, clock, gpt, varying};
use super::promised::PROGRAMS;
use super::provider::{Provider, prose};
use super::{number, on_records, scenario};

fn findings(records: Vec<Value>) -> Vec<Value> {
    on_records("check", records, &[])["findings"].as_array().unwrap().clone()
}

#[test]
fn two_breaks_that_hide_each_other_are_both_errors() {
    let found = findings(Agent::new().run(|agent, turn| {
        agent.tools[0]["description"] = format!("{} {}", clock(turn), prose(900, 200)).into();
        agent.system = format!("{}\n{}", clock(turn), prose(0, 3000));
    }));
    assert_eq!(found.len(), 2);
    for finding in found {
        assert_eq!(
            (&finding["severity"], &finding["needs_other_fixes"]),
            (&json!("error"), &json!(true))
        );
        assert!(number(&finding["saving_usd"]) > 0.1);
    }
}

#[test]
fn an_edit_that_pays_is_a_warning_and_is_left_alone() {
    // Each large result is dropped after one use. Keeping it would cost more than the misses.
    let records = Agent::new().run(|agent, turn| {
        let last = agent.history.len() - 1;
        if turn % 2 == 1 {
            agent.history[last]["content"][0]["content"] = prose(600 + turn, 9000).into();
        } else if turn > 0 {
            agent.history.drain(last - 3..last - 1);
        }
    });
    let found = findings(records.clone());
    let edit = found.iter().find(|it| it["rule"].as_str().unwrap().starts_with("history")).unwrap();
    assert_eq!(
        (&edit["severity"], &edit["exception"]),
        (&json!("warning"), &json!("fix-saves-nothing"))
    );
    assert!(
        number(&edit["saving_usd"]) < 0.0 && edit["fix"].as_str().unwrap().starts_with("Leave")
    );
    let fixes = on_records("cost", records, &[])["fixes"].to_string();
    assert!(!fixes.contains("history-"), "{fixes}");
}

#[test]
fn a_breakpoint_that_wastes_a_quarter_of_the_bill_is_an_error() {
    let severity = |system_tokens| {
        let agent = Agent { system: prose(0, system_tokens), ..Agent::new() };
        findings(agent.run(|agent, _| agent.breakpoints[1] = Value::Null))[0]["severity"].clone()
    };
    assert_eq!([severity(3000), severity(60_000)], ["error", "warning"]);
}

#[test]
fn breakpoints_are_not_advised_where_they_would_expire_unread() {
    let agent = Agent { pause: 7200.0, breakpoints: Default::default(), ..Agent::new() };
    let finding = &findings(agent.run(|_, _| ()))[0];
    assert!(number(&finding["saving_usd"]) < 0.0, "{finding}");
    assert!(finding["fix"].as_str().unwrap().starts_with("Leave"), "{finding}");
}

#[test]
fn pings_are_advised_only_where_the_api_accepts_them() {
    let kinds = |settings| {
        let records = Agent { settings, ..Agent::new() }.run(|agent, turn| {
            agent.pause = if turn % 3 == 2 { 400.0 } else { 20.0 };
        });
        on_records("cost", records, &[])["fixes"][0]["kind"].clone()
    };
    let thinking = json!({"thinking": {"type": "enabled", "budget_tokens": 2000}});
    assert_eq!([kinds(json!({})), kinds(thinking)], ["keep-alive", "lifetime"]);
}

#[test]
fn check_mentions_a_saving_that_no_rule_reports() {
    let long = json!({"type": "ephemeral", "ttl": "1h"});
    let records = Agent { breakpoints: [long.clone(), long], ..Agent::new() }.run(|_, _| ());
    let (check, cost) =
        (on_records("check", records.clone(), &[]), on_records("cost", records, &[]));
    let real = number(&cost["total"]["usd"])
        - number(&on_records("cost", Agent::new().run(|_, _| ()), &[])["total"]["usd"]);
    assert_eq!(check["findings"], json!([]));
    assert_eq!(check["summary"]["further_saving"]["usd"], cost["saving_usd"]);
    assert!((number(&cost["saving_usd"]) - real).abs() < 1e-9);
}

#[test]
fn a_fix_names_the_setting_of_a_known_framework() {
    let records = Agent::new().run(|agent, turn| {
        let note =
            format!("<additional_information>\n- The current time is 2026-12-14 09:{turn:02}:07.");
        agent.system = format!("{}\n{note}", prose(0, 3000));
    });
    assert!(
        findings(records)[0]["fix"]
            .to_string()
            .contains("In Agno: Remove `add_datetime_to_context")
    );
}

#[test]
fn the_parts_add_up_to_the_bill_and_each_tool_gets_its_share() {
    for (_, program) in PROGRAMS {
        let report = on_records("cost", program(false), &[]);
        let parts: f64 =
            report["makeup"].as_array().unwrap().iter().map(|it| number(&it["usd"])).sum();
        let total = &report["total"];
        assert!((parts + number(&total["output_usd"]) - number(&total["usd"])).abs() < 1e-9);
        let best = number(&scenario(&report, "best")["usd"]);
        let reachable =
            report["scenarios"].as_array().unwrap().iter().filter(|it| it["bound"] == false);
        assert!(reachable.into_iter().all(|it| number(&it["usd"]) >= best - 1e-9));
    }
    // Nine results of about 620 tokens are each written once, and are read 36 times in all.
    let report = on_records("cost", Agent::new().run(|_, _| ()), &[]);
    let (used, unused) = (&report["tools"][0], &report["tools"][1]);
    let expected = 620.0 * (9.0 * 3.75 + 36.0 * 0.3) / 1e6;
    assert!((number(&used["result_usd"]) / expected - 1.0).abs() < 0.05, "{used}");
    assert_eq!(
        (&used["name"], &used["calls"], &unused["calls"]),
        (&json!("tool_a"), &json!(10), &json!(0))
    );
    let fix = &report["fixes"][0];
    assert_eq!(
        (&fix["kind"], &fix["lossless"], &report["saving_usd"]),
        (&json!("unused-tools"), &json!(false), &json!(0.0))
    );
}

#[test]
fn a_tool_call_counts_once_whether_a_reply_or_a_history_shows_it() {
    let calls = |records| -> f64 {
        let report = on_records("cost", records, &[]);
        report["tools"].as_array().unwrap().iter().map(|tool| number(&tool["calls"])).sum()
    };
    // Some frameworks retell a hand-off as text, so no history has the tool call.
    let retold = Agent::new().run(|agent, turn| {
        if let [.., call, result] = &mut agent.history[..] {
            call["content"] = json!([{"type": "text", "text": prose(700 + turn, 40)}]);
            result["content"] = json!([{"type": "text", "text": prose(800 + turn, 40)}]);
        }
    });
    assert_eq!(calls(retold), 10.0);
    let mut unanswered = Agent::new().run(|_, _| ());
    unanswered.iter_mut().for_each(|record| record["response"]["content"] = json!([]));
    assert_eq!(calls(unanswered), 9.0);
}

#[test]
fn another_application_changes_no_saving() {
    let alone = varying(false, clock);
    let mixed = [
        alone.clone(),
        chat(Provider::default(), |provider, history, _| {
            provider.seconds += 1.0;
            history[0]["content"] = prose(42, 2000).into();
            gpt(history)
        }),
    ];
    assert_eq!(findings(alone)[0]["saving_usd"], findings(mixed.concat())[0]["saving_usd"]);
}

#[test]
fn a_longer_lifetime_is_no_fix_for_pauses_that_mostly_outlast_it() {
    let records = Agent::new().run(|agent, turn| {
        agent.pause = if turn == 8 { 600.0 } else { 20_000.0 };
    });
    let found = findings(records);
    assert_eq!(
        (&found[0]["rule"], &found[0]["saving_usd"]),
        (&json!("cache-expired"), &Value::Null)
    );
    assert!(found[0]["fix"].as_str().unwrap().contains("Compact the history"), "{}", found[0]);
}

#[test]
fn cost_says_where_a_fix_applies_and_what_the_misses_cost() {
    let (report, found) =
        (on_records("cost", varying(false, clock), &[]), findings(varying(false, clock)));
    let fixes = report["fixes"].as_array().unwrap();
    let fix = fixes.iter().find(|fix| fix["kind"] == "finding").unwrap();
    assert!(fix["seen_at"].as_str().unwrap().ends_with(".jsonl:2, system[0].text"), "{fix}");
    assert_eq!(
        report["losses"],
        json!([{"rule": found[0]["rule"], "lost_usd": found[0]["lost_usd"]}])
    );
}
