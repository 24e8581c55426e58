//! For each rule with a lossless fix, the saving that `check` promises is the one that comes true.
//!
//! Each case is one program with a switch for its fix. It is run twice against a [`Provider`], and
//! the real saving is the difference between the two bills.

use serde_json::{Value, json};

use super::agent::{Agent, TURNS, chat, clock, gpt, message, text, tool, varying};
use super::provider::{Provider, prose};
use super::{number, on_records, report};

fn tools_change(fixed: bool, before: usize, after: usize) -> Vec<Value> {
    Agent::new().run(|agent, turn| {
        let count = if fixed {
            4
        } else if turn < 6 {
            before
        } else {
            after
        };
        agent.tools = (0..count).map(|number| tool(number, [200, 200, 200, 900][number])).collect();
    })
}

/// Separate calls that share their system prompt.
fn single_calls(
    mut agent: Agent,
    question: impl Fn(&mut Agent, usize) -> Vec<Value>,
) -> Vec<Value> {
    for number in 0..12 {
        let blocks = question(&mut agent, number);
        agent.send(agent.request(&[message("user", blocks)]));
    }
    agent.provider.records
}

fn lookback(fixed: bool) -> Vec<Value> {
    Agent::new().run_with(|agent, turn| {
        (0..25)
            .for_each(|part| agent.add_to_last_message(text(prose(1000 + 30 * turn + part, 20))));
        let mut request = agent.request(&agent.history);
        if let Some(previous) = agent.history.len().checked_sub(3).filter(|_| fixed) {
            let blocks = request["messages"][previous]["content"].as_array_mut().unwrap();
            blocks.last_mut().unwrap()["cache_control"] = json!({"type": "ephemeral"});
        }
        request
    })
}

/// The last call asks for a summary, under another system prompt or as one more turn.
fn side_call(fixed: bool) -> Vec<Value> {
    Agent::new().run(|agent, turn| {
        if turn + 1 == TURNS {
            agent.add_to_last_message(text("Summarise the conversation so far."));
            if !fixed {
                (agent.tools, agent.system) = (Vec::new(), "You write short summaries.".into());
            }
        }
    })
}

/// The same, but the side call also shortens some tool results, and has no breakpoints.
fn shortened_side_call(fixed: bool) -> Vec<Value> {
    Agent::new().run(|agent, turn| {
        if turn + 1 == TURNS {
            agent.add_to_last_message(text("Summarise the conversation so far."));
            if !fixed {
                (agent.tools, agent.system) = (Vec::new(), "You write short summaries.".into());
                agent.breakpoints = Default::default();
                agent.history[2]["content"][0]["content"] = "[shortened]".into();
            } else {
                agent.breakpoints[1] = Value::Null;
                agent.history[2 * turn - 2]["content"][0]["cache_control"] =
                    json!({"type": "ephemeral"});
            }
        }
    })
}

/// The day changes long after the first call, while later calls have kept the cache warm.
fn date_in_single_calls(fixed: bool) -> Vec<Value> {
    let breakpoints = [json!({"type": "ephemeral"}), Value::Null];
    single_calls(Agent { breakpoints, pause: 100.0, ..Agent::new() }, |agent, number| {
        let date = format!("Today is 2026-12-{}.", 14 + number / 8);
        let [in_system, in_message] = if fixed { ["", &date] } else { [&date, ""] };
        agent.system = format!("{in_system}\n{}", prose(0, 3000));
        vec![text(format!("{in_message}\n{}", prose(300 + number, 200)))]
    })
}

/// Each call ends with a status line that the next call leaves out.
fn status_line(fixed: bool) -> Vec<Value> {
    Agent::new().run_with(|agent, turn| {
        let status = text(prose(700 + turn, 1500));
        let mut request = agent.request(&agent.history);
        let blocks =
            request["messages"][agent.history.len() - 1]["content"].as_array_mut().unwrap();
        blocks.push(status);
        if !fixed {
            let [.., before, last] = &mut blocks[..] else { unreachable!() };
            last["cache_control"] =
                before.as_object_mut().unwrap().shift_remove("cache_control").unwrap();
        }
        request
    })
}

/// The API compacts once. In the broken run, only the last block has a breakpoint.
fn server_compaction(fixed: bool) -> Vec<Value> {
    let mut agent = Agent::new();
    agent.settings = json!({"context_management": {"edits": [{"type": "compact_20260112"}]}});
    if !fixed {
        agent.breakpoints[0] = Value::Null;
    }
    agent.run(|agent, turn| {
        if turn == 6 {
            let summary = [json!({"type": "compaction", "content": prose(9, 300)})];
            agent.provider.messages(agent.request(&agent.history), &json!(summary));
            agent.provider.seconds += agent.pause;
            agent.history = vec![message("assistant", summary), message("user", [text("Go on.")])];
        }
    })
}

pub type Program = fn(bool) -> Vec<Value>;

pub const PROGRAMS: &[(&str, Program)] = &[
    ("timestamp-in-prefix", |fixed| varying(fixed, clock)),
    ("timestamp-in-prefix", |fixed| {
        chat(Provider::default(), |_, history, turn| {
            let (place, old) = if fixed {
                (history.len() - 1, prose(200 + turn, 600))
            } else {
                (0, prose(0, 2000))
            };
            history[place]["content"] = format!("{}\n{old}", clock(turn)).into();
            gpt(history)
        })
    }),
    ("timestamp-in-prefix", |fixed| {
        let agent =
            Agent { breakpoints: [json!({"type": "ephemeral"}), Value::Null], ..Agent::new() };
        single_calls(agent, |agent, number| {
            let [in_system, in_message] =
                if fixed { [String::new(), clock(number)] } else { [clock(number), String::new()] };
            agent.system = in_system + &prose(0, 3000);
            vec![text(in_message + &prose(300 + number, 200))]
        })
    }),
    ("id-in-prefix", |fixed| {
        varying(fixed, |turn| {
            format!("Request 3f2a{turn}c1e-7b4d-4e8a-9c{turn}f-5d6e7f8a9b0{turn}")
        })
    }),
    ("system-changed", |fixed| {
        varying(fixed, |turn| format!("Open tasks: {}", prose(500 + turn, 100)))
    }),
    ("tools-changed", |fixed| tools_change(fixed, 3, 4)),
    ("tools-changed", |fixed| tools_change(fixed, 4, 3)),
    ("tools-reordered", |fixed| {
        Agent::new().run(|agent, _| agent.tools.rotate_left(usize::from(!fixed)))
    }),
    ("tools-reordered", |fixed| {
        let mut agent = Agent::new();
        agent.breakpoints[1] = Value::Null;
        agent.tools.push(tool(3, 200));
        single_calls(agent, |agent, number| {
            if !fixed {
                agent.tools.swap(number % 3, 3);
            }
            vec![text(prose(300 + number, 200))]
        })
    }),
    ("setting-changed", |fixed| {
        Agent::new().run(|agent, turn| {
            let is_forced = !fixed && turn % 4 == 3;
            agent.settings =
                if is_forced { json!({"tool_choice": {"type": "any"}}) } else { json!({}) };
        })
    }),
    ("serialization-drift", |fixed| {
        Agent::new().run(|agent, turn| {
            if !fixed && turn == 7 {
                agent.history[1]["content"][1]["input"] = json!({"page": 1, "id": "x"});
            }
        })
    }),
    ("history-edited", |fixed| {
        Agent::new().run(|agent, turn| {
            if !fixed && turn >= 4 {
                agent.history[2 * (turn - 3)]["content"][0]["content"] = "(cleared)".into();
            }
        })
    }),
    ("history-edited", status_line),
    ("history-truncated", |fixed| {
        Agent::new().run(|agent, _| {
            if !fixed && agent.history.len() > 9 {
                agent.history.drain(1..3);
            }
        })
    }),
    ("content-moved", |fixed| {
        chat(Provider::default(), |_, history, _| {
            let mut messages = history.clone();
            let place = if fixed { 1 } else { messages.len() - 1 };
            messages.insert(place, json!({"role": "user", "content": prose(7, 5000)}));
            gpt(&messages)
        })
    }),
    ("side-call-off-prefix", side_call),
    ("side-call-off-prefix", shortened_side_call),
    ("timestamp-in-prefix", date_in_single_calls),
    ("system-message-in-history", |fixed| {
        let mut provider = Provider::default();
        provider.hoists_system_messages = true;
        chat(provider, |_, history, turn| {
            if turn % 3 == 2 {
                let role = if fixed { "user" } else { "system" };
                history.push(json!({"role": role, "content": prose(800 + turn, 30)}));
            }
            gpt(history)
        })
    }),
    ("no-cache-reads", |fixed| {
        chat(Provider::default(), |provider, history, _| {
            if !fixed {
                provider.forget();
            }
            gpt(history)
        })
    }),
    ("cache-reads-stalled", |fixed| {
        Agent::new().run(|agent, _| agent.provider.drops_history_breakpoints = !fixed)
    }),
    ("text-repeated", |fixed| {
        Agent::new().run(|agent, turn| {
            if !fixed || turn == 0 {
                agent.add_to_last_message(text(prose(9, 3000)));
            }
        })
    }),
    ("system-changed", |fixed| {
        let agent =
            Agent { breakpoints: [json!({"type": "ephemeral"}), Value::Null], ..Agent::new() };
        single_calls(agent, |agent, number| {
            let profile = prose(600 + number, 100);
            let [in_system, in_message] = if fixed { ["", &profile] } else { [&profile, ""] };
            agent.system = format!("{in_system}\n{}", prose(0, 3000));
            vec![text(format!("{in_message}\n{}", prose(300 + number, 200)))]
        })
    }),
    ("prefix-not-shared", |fixed| {
        let agent =
            Agent { breakpoints: [json!({"type": "ephemeral"}), Value::Null], ..Agent::new() };
        single_calls(agent, |_, number| {
            let (mut rules, document) = (text(prose(5, 2500)), text(prose(300 + number, 500)));
            if !fixed {
                return vec![document, rules];
            }
            rules["cache_control"] = json!({"type": "ephemeral"});
            vec![rules, document]
        })
    }),
    ("cache-not-enabled", |fixed| {
        let agent = Agent::new();
        Agent {
            breakpoints: if fixed { agent.breakpoints.clone() } else { Default::default() },
            ..agent
        }
        .run(|_, _| ())
    }),
    ("breakpoints-ignored", |fixed| {
        Agent::new().run(|agent, _| agent.provider.drops_breakpoints = !fixed)
    }),
    ("breakpoint-misplaced", |fixed| {
        Agent::new().run(|agent, _| {
            agent.breakpoints[1] = if fixed { json!({"type": "ephemeral"}) } else { Value::Null }
        })
    }),
    ("breakpoint-misplaced", |fixed| {
        let mut agent = Agent::new();
        agent.breakpoints[usize::from(fixed)] = Value::Null;
        single_calls(agent, |_, number| vec![text(prose(300 + number, 800))])
    }),
    ("breakpoint-misplaced", |fixed| {
        Agent::new().run_with(|agent, turn| {
            agent.breakpoints[1] = if fixed { json!({"type": "ephemeral"}) } else { Value::Null };
            let mut request = agent.request(&agent.history);
            let last = request["messages"][agent.history.len() - 1]["content"].as_array_mut();
            last.unwrap().push(text(prose(700 + turn, 1500)));
            request
        })
    }),
    ("lookback-exceeded", lookback),
    ("compaction-evicts-system", server_compaction),
    ("route-changed", |fixed| {
        chat(Provider::default(), |provider, history, turn| {
            provider.upstream = Some(if fixed || turn < 6 { "OpenAI" } else { "Azure" });
            gpt(history)
        })
    }),
    ("unexplained-miss", |fixed| {
        // Without a key, every second call reaches a server that has not seen the conversation.
        let mut provider = Provider::default();
        let mut history = vec![json!({"role": "system", "content": prose(0, 3000)})];
        for turn in 0..2 * TURNS {
            history.push(json!({"role": "user", "content": prose(200 + turn, 600)}));
            let mut request = gpt(&history);
            if fixed {
                request["prompt_cache_key"] = "chat-1".into();
            } else if turn % 2 == 1 {
                provider.forget();
            }
            history.push(json!({"role": "assistant", "content": prose(100 + turn, 60)}));
            provider.chat(request, &history[history.len() - 1]);
            provider.seconds += 20.0;
        }
        provider.records
    }),
    ("cache-expired", |fixed| {
        let breakpoint = json!({"type": "ephemeral", "ttl": if fixed { "1h" } else { "5m" }});
        Agent { pause: 2400.0, breakpoints: [breakpoint.clone(), breakpoint], ..Agent::new() }
            .run(|_, _| ())
    }),
    ("cold-fan-out", |fixed| {
        let agent =
            Agent { breakpoints: [json!({"type": "ephemeral"}), Value::Null], ..Agent::new() };
        single_calls(agent, |agent, number| {
            agent.pause = if fixed && number == 0 { 15.0 } else { 0.05 };
            vec![text(prose(300 + number, 200))]
        })
    }),
];

#[test]
fn the_promised_saving_is_within_five_percent_of_the_real_one() {
    let mut failures = Vec::new();
    for (index, (rule, program)) in PROGRAMS.iter().enumerate() {
        let [broken, fixed] = [false, true].map(|fixed| on_records("check", program(fixed), &[]));
        let real = number(&broken["summary"]["usd"]) - number(&fixed["summary"]["usd"]);
        let findings = broken["findings"].as_array().unwrap();
        let own =
            findings.iter().filter(|it| it["rule"] == *rule).map(|it| number(&it["saving_usd"]));
        let promises = [own.fold(f64::NAN, f64::max), number(&broken["summary"]["saving_usd"])];
        if !promises.iter().all(|promised| (promised / real - 1.0).abs() <= 0.05) {
            failures.push(format!("{index} {rule}: promised {promises:.4?}, saved {real:.4}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_side_call_with_a_prefix_of_its_own_needs_no_breakpoint() {
    let report = on_records("check", shortened_side_call(false), &[]);
    let rules = report["findings"].as_array().unwrap().iter().map(|it| &it["rule"]);
    assert_eq!(Vec::from_iter(rules), ["side-call-off-prefix"]);
}

/// Each rule has a log in `fixtures/rules`, so a new rule with a replayed fix needs a program here.
#[test]
fn every_rule_that_promises_a_saving_has_a_program() {
    let report = report("check fixtures/rules");
    let findings = report["findings"].as_array().unwrap();
    let promising: Vec<_> = findings.iter().filter(|it| it["saving_usd"].is_number()).collect();
    assert!(!promising.is_empty());
    for finding in promising {
        assert!(PROGRAMS.iter().any(|(rule, _)| finding["rule"] == *rule), "{}", finding["rule"]);
    }
}
