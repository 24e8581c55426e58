//! OpenHands: a conversation's `base_state.json`, a benchmark's `output.jsonl`, and events.
//!
//! The two files list the usage of every call. The events of OpenHands 0.x include the response of
//! each call that used a tool. The events of 1.x have no usage.

use rustc_hash::{FxHashMap, FxHashSet};

use super::client_call::client_call;
use crate::ingest::api::{Convention, Counts, Exchange, count};
use crate::ingest::format::entry::{Damage, Entry, SummingRecord};
use crate::ingest::format::own_totals::{TokenTotals, total};
use crate::ingest::format::sink::{LogFormat, Sink};
use crate::ingest::format::values;
use crate::ingest::json::{Json, keys};
use crate::ingest::notice::NoticeKind;
use crate::ingest::transcript::{Caller, ParentLine, ToolEvent, TranscriptEntry, TranscriptEvent};
use crate::model::{Agent, AgentEvent, Labels, Time, mix};

pub const STATE: LogFormat = LogFormat {
    keys: &["stats"],
    recognises: |state| state["stats"].has("usage_to_metrics"),
    read: read_state,
};

pub const TASK: LogFormat = LogFormat {
    keys: &["instance_id"],
    recognises: |task| task.has("instance_id") && task.has("history") && task.has("metrics"),
    read: read_task,
};

pub const EVENT: LogFormat = LogFormat {
    keys: &["source"],
    recognises: |event| {
        event.has("source")
            && event.has("timestamp")
            && (event.has("tool_call_metadata")
                || (event.has("action") && event.has("args"))
                || (event.has("observation") && event.has("extras"))
                || event.has("llm_response_id"))
    },
    read: read_event,
};

const NO_USAGE_IN_EVENTS: &str = "the events of OpenHands 1.x have no token counts; use the \
                                  conversation's `base_state.json`";
const UNCOUNTED_REPLY: &str = "OpenHands' events have no token counts for a reply that uses no \
                               tool, so such calls are not in the total";

fn read_state(state: Json, sink: &mut Sink) -> Result<(), Damage> {
    // Each use of a model, such as the agent or the condenser, has a list of its own.
    for (purpose, metrics) in state["stats"]["usage_to_metrics"].fields() {
        sink.add_line(TranscriptEntry::session(
            state["id"].text(),
            state["workspace"]["working_dir"].text(),
        ));
        read_metrics(metrics, &History::default(), purpose.contains("condenser"), sink);
    }
    Ok(())
}

fn read_task(task: Json, sink: &mut Sink) -> Result<(), Damage> {
    let mut labels = Labels::default();
    labels.add("task", task["instance_id"].text());
    let start = TranscriptEntry::next(None, TranscriptEvent::Session(labels));
    sink.add_line(TranscriptEntry { parent: ParentLine::None, ..start });
    if task["metrics"]["token_usages"][0].exists() {
        read_metrics(task["metrics"], &History::new(task["history"]), false, sink);
    } else {
        sink.each(task["history"].items(), read_event);
    }
    Ok(())
}

/// Details from the events that the list of usage lacks, by response id.
#[derive(Default)]
struct History<'j> {
    /// The first event that each response caused.
    events: FxHashMap<&'j str, Json<'j>>,
    /// The actions that each response asked for, and their observations.
    tools: FxHashMap<&'j str, Vec<Json<'j>>>,
    after_compaction: FxHashSet<&'j str>,
}

impl<'j> History<'j> {
    fn new(events: Json<'j>) -> Self {
        let (mut history, mut was_compacted) = (Self::default(), false);
        let mut latest = "";
        for event in events.items() {
            if let Some(id) =
                event.any(&["llm_response_id", "tool_call_metadata.model_response.id"]).text()
            {
                latest = id;
                history.events.entry(id).or_insert(event);
                if !is_compaction(event) && std::mem::take(&mut was_compacted) {
                    history.after_compaction.insert(id);
                }
            }
            history.tools.entry(latest).or_default().push(event);
            was_compacted |= is_compaction(event);
        }
        history
    }
}

fn is_compaction(event: Json) -> bool {
    event["kind"].str() == "Condensation" || event["action"].str() == "condensation"
}

fn read_metrics(metrics: Json, history: &History, is_condenser: bool, sink: &mut Sink) {
    let usages = metrics["token_usages"].items();
    // A cost of zero is not listed, so costs are matched to calls only if both lists have the same
    // length.
    let costs =
        if metrics["costs"].items().len() == usages.len() { metrics["costs"] } else { Json::Null };
    let latencies = metrics["response_latencies"].items();
    let latencies: FxHashMap<_, _> =
        latencies.map(|it| (it["response_id"].str(), it["latency"].number())).collect();
    let (mut ours, mut index) = (TokenTotals::default(), 0);
    let key = usages.clone().fold(0, |key, usage| mix(key, usage["prompt_tokens"].fingerprint()));
    sink.each(usages, |usage, sink| {
        let (cost, id) = (costs[index], usage["response_id"].str());
        index += 1;
        let event = history.events.get(id).copied().unwrap_or_default();
        let response = event["tool_call_metadata"]["model_response"];
        // Prefer the response's model. The list of usage has the requested name, which may be a
        // gateway's alias.
        let model = response["model"].or(usage["model"]).str();
        let counts = Counts {
            input: count(usage["prompt_tokens"])?,
            read: count(usage["cache_read_tokens"])?,
            write: count(usage["cache_write_tokens"])?,
            output: count(usage["completion_tokens"])?,
            ..Counts::default()
        };
        let tokens = counts.require_input()?.into_usage(Convention::IncludesCache, model);
        let Some(mut call) =
            client_call(Agent::OpenHands, model, "", mix(key, index as u64), tokens, cost["cost"])
        else {
            return Ok(());
        };
        ours.prompt += total(usage["prompt_tokens"]);
        ours.output += total(usage["completion_tokens"]);
        if !id.is_empty() {
            call.id = Some(id.to_owned());
        }
        let took = (latencies.get(id).copied().flatten().unwrap_or(0.0) * 1000.0) as i64;
        let sent = values::time(cost["timestamp"])
            .and_then(|end| Time::from_millis(end.millis().saturating_sub(took)));
        // An event's own time is local and has no zone, so it is the last resort.
        call.time = sent.or_else(|| values::time(response["created"].or(event["timestamp"])));
        if history.after_compaction.contains(id) {
            sink.add_event(AgentEvent::Compacted);
        }
        let parent = if is_condenser || is_compaction(event) {
            ParentLine::Detached
        } else {
            ParentLine::Previous
        };
        sink.add_line(TranscriptEntry {
            parent,
            ..TranscriptEntry::next(None, TranscriptEvent::call(call))
        });
        sink.add_tools(history.tools.get(id).into_iter().flatten().copied().filter_map(tool_event));
        Ok(())
    });
    let stated = metrics["accumulated_token_usage"];
    if stated.exists() {
        let stated = TokenTotals {
            prompt: total(stated["prompt_tokens"]),
            output: total(stated["completion_tokens"]),
        };
        ours.compare(stated, "accumulated_token_usage", sink);
    }
}

fn read_event(event: Json, sink: &mut Sink) -> Result<(), Damage> {
    // An action and its observation both include the response. The call still counts once, because
    // both copies have the same response id.
    let response = event["tool_call_metadata"]["model_response"];
    let exchange = Exchange { response, ..Exchange::default() };
    let mut line = TranscriptEvent::Other;
    if response.is_object()
        && let Some(mut call) = sink.parse(&exchange)?
    {
        call.config.agent = Some(Agent::OpenHands);
        line = TranscriptEvent::call(call);
    } else if let of @ Some(_) = values::id_hash(event["llm_response_id"]) {
        sink.add(Entry::SummingRecord(SummingRecord { of, advice: NO_USAGE_IN_EVENTS }));
    } else if is_compaction(event) {
        line = TranscriptEvent::Agent(AgentEvent::Compacted);
    } else if event["source"].str() == "agent" && event["action"].str() == "message" {
        sink.add(Entry::Notice(NoticeKind::MissingCalls, UNCOUNTED_REPLY.into()));
    }
    sink.add_line(TranscriptEntry::next(None, line));
    sink.add_tools(tool_event(event));
    Ok(())
}

/// An action calls a tool, and its observation is the result.
fn tool_event(event: Json) -> Option<ToolEvent> {
    let metadata = event["tool_call_metadata"];
    let id = metadata["tool_call_id"].or(event["tool_call_id"]).text()?;
    Some(if event.has("action") {
        ToolEvent::called(
            id,
            metadata["function_name"].or(event["tool_name"]).str(),
            Caller::Latest,
        )
    } else {
        ToolEvent::returned(id, event.one_of(keys!["content", "observation", "error"]))
    })
}
