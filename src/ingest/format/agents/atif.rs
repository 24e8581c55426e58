//! The Agent Trajectory Interchange Format, in which Harbor saves the runs of many agents.

use rustc_hash::FxHashMap;

use super::client_call::client_call;
use crate::ingest::api::{Convention, CounterNames, Counts, count, library_counts};
use crate::ingest::format::entry::{Damage, Entry};
use crate::ingest::format::own_totals::{TokenTotals, total};
use crate::ingest::format::sink::{LogFormat, Sink};
use crate::ingest::format::values;
use crate::ingest::json::Json;
use crate::ingest::notice::NoticeKind;
use crate::ingest::transcript::{
    Caller, ParentLine, ToolEvent, TranscriptCall, TranscriptEntry, TranscriptEvent,
};
use crate::model::{Agent, AgentEvent, Usage, hash, mix};

pub const FORMAT: LogFormat = LogFormat {
    keys: &["schema_version"],
    recognises: |file| file["schema_version"].str().starts_with("ATIF"),
    read,
};

const ONLY_TOTALS: &str = "this ATIF trajectory has no token counts on its steps; use the agent's own \
                           log, which Harbor saves in the same folder";

fn read(file: Json, sink: &mut Sink) -> Result<(), Damage> {
    let mut sums = Sums::default();
    read_trajectory(file, file["session_id"], &mut sums, sink);
    let stated = file["final_metrics"];
    let mut stated = TokenTotals {
        prompt: total(stated["total_prompt_tokens"]),
        output: total(stated["total_completion_tokens"]),
    };
    if sums.calls == TokenTotals::default() {
        sink.refuse(ONLY_TOTALS);
    } else if [sums.steps, sums.top_level_steps].contains(&stated) {
        if sums.has_repeats {
            let difference = sums.calls.difference(stated, "final_metrics");
            let message =
                format!("{difference}; that total counts a call again for each step that it has");
            sink.add(Entry::Notice(NoticeKind::TotalsDiffer, message.into()));
        }
    } else if stated.prompt > 0 {
        // The stated total is a sum of the steps. If the steps leave out cache writes, so does the
        // total, so add the writes before comparing.
        stated.prompt += sums.calls.prompt.saturating_sub(sums.steps.prompt);
        sums.calls.compare(stated, "final_metrics", sink);
    }
    Ok(())
}

#[derive(Default)]
struct Sums {
    calls: TokenTotals,
    /// The sums of the counts as logged on the steps. `steps` includes embedded sub-agents, and
    /// `top_level_steps` does not.
    steps: TokenTotals,
    top_level_steps: TokenTotals,
    has_repeats: bool,
}

fn read_trajectory(trajectory: Json, session: Json, sums: &mut Sums, sink: &mut Sink) {
    // A trajectory that continues another starts with a copy of some of its steps.
    let steps = trajectory["steps"].items().filter(|step| !step["is_copied_context"].is_true());
    let agent = trajectory["agent"]["name"].str();
    let is_short_of_writes = |counts: Counts| {
        counts.read <= counts.input
            && counts.input < counts.written().map(|written| written + counts.read.unwrap_or(0))
    };
    let first = steps.clone().find(|step| step["metrics"].exists()).unwrap_or_default();
    let mut reader = StepReader {
        trajectory,
        key: [
            session,
            trajectory["trajectory_id"],
            first["timestamp"],
            first["message"],
            first["metrics"]["prompt_tokens"],
        ]
        .iter()
        .fold(0, |key, part| mix(key, part.fingerprint())),
        // The format says that `prompt_tokens` is the whole prompt, but some converters leave out the writes.
        writes_apart: matches!(agent, "opencode" | "openclaw" | "mimo")
            || steps
                .clone()
                .filter_map(|step| counts(step["metrics"]).ok())
                .any(is_short_of_writes),
        outputs: FxHashMap::default(),
        last_in_lane: FxHashMap::default(),
    };
    let before = sums.steps;
    sink.add_line(TranscriptEntry::session(session.text(), None));
    sink.each(steps, |step, sink| reader.read(step, sums, sink));
    let own = TokenTotals {
        prompt: sums.steps.prompt - before.prompt,
        output: sums.steps.output - before.output,
    };
    for inner in trajectory["subagent_trajectories"].items() {
        read_trajectory(inner, inner["session_id"].or(session), sums, sink);
    }
    sums.top_level_steps = own;
}

struct StepReader<'j> {
    trajectory: Json<'j>,
    /// Differs between trajectories, even if they have the same session id or none.
    key: u64,
    writes_apart: bool,
    /// The output tokens of each call so far, by the call's id.
    outputs: FxHashMap<u64, u64>,
    /// The id of the last call in each conversation.
    last_in_lane: FxHashMap<u64, u64>,
}

impl StepReader<'_> {
    fn read(&mut self, step: Json, sums: &mut Sums, sink: &mut Sink) -> Result<(), Damage> {
        let (metrics, extra, time) =
            (step["metrics"], step["extra"], values::time(step["timestamp"]));
        let agent = self.trajectory["agent"];
        let model = step["model_name"].or(agent["model_name"]).str();
        let mut counts = counts(metrics)?;
        sums.steps.prompt += counts.input.unwrap_or(0);
        sums.steps.output += counts.output.unwrap_or(0);
        if self.writes_apart && counts.read <= counts.input {
            counts.input = counts.input.map(|input| input + counts.written().unwrap_or(0));
        }
        // OpenCode and its fork leave the reasoning out of their output count.
        if matches!(agent["name"].str(), "opencode" | "mimo") {
            counts.thoughts = count(metrics["extra"]["reasoning_tokens"])?;
        }
        let Some(mut usage) = counts.require_input()?.into_usage(Convention::IncludesCache, model)
        else {
            if extra["context_management"].exists() {
                let id = mix(self.key, step["step_id"].fingerprint());
                let parent =
                    self.last_in_lane.insert(0, id).map_or(ParentLine::None, ParentLine::Id);
                let event = TranscriptEvent::Agent(AgentEvent::Compacted);
                sink.add_line(TranscriptEntry { id: Some(id), parent, time, event });
            }
            return Ok(());
        };
        let tokens = usage.tokens.wide();
        // Harbor used to make a step of each block in a reply of Claude Code, each with the counts
        // of the whole call. Nothing but those counts shows that the steps belong together.
        let id = if agent["name"].str() == "claude-code" && !step["llm_call_count"].exists() {
            [hash(model), tokens.uncached, tokens.read, tokens.written()]
                .into_iter()
                .fold(self.key, mix)
        } else {
            mix(self.key, step["step_id"].fingerprint())
        };
        let is_repeat = self.outputs.contains_key(&id);
        let output = self.outputs.entry(id).or_default();
        sums.calls.prompt += if is_repeat { 0 } else { tokens.prompt() };
        sums.calls.output += tokens.output.saturating_sub(*output);
        sums.has_repeats |= is_repeat;
        *output = tokens.output.max(*output);

        // The steps of sub-agents are mixed in with the main agent's. If a step has no agent id,
        // its parent is the call whose cached tokens equal this call's cache reads.
        let (from, to) = match values::id_hash(extra["agent_id"]) {
            _ if !extra["is_sidechain"].is_true() => (0, 0),
            Some(agent) => (agent, agent),
            None => (mix(1, tokens.read), mix(u64::from(tokens.cached() > 0), tokens.cached())),
        };
        let mut parent =
            self.last_in_lane.get(&from).copied().map_or(ParentLine::None, ParentLine::Id);
        if step["llm_call_count"].number() > Some(1.0) {
            (usage, parent) = (Usage::sum(tokens), ParentLine::Detached);
        }
        let Some(call) =
            client_call(Agent::Harbor, model, "", id, Some(usage), metrics["cost_usd"])
        else {
            return Ok(());
        };
        if !is_repeat && !matches!(parent, ParentLine::Detached) {
            self.last_in_lane.insert(to, id);
        }
        let effort = values::id_hash(step["reasoning_effort"]);
        let event = TranscriptEvent::call(TranscriptCall { effort, ..call.into() });
        sink.add_line(TranscriptEntry { id: Some(id), parent, time, event });
        sink.add_tools(step["tool_calls"].items().map(|tool| {
            ToolEvent::called(
                tool["tool_call_id"].str(),
                tool["function_name"].str(),
                Caller::Latest,
            )
        }));
        let results = step["observation"]["results"].items();
        sink.add_tools(
            results.map(|it| ToolEvent::returned(it["source_call_id"].str(), it["content"])),
        );
        Ok(())
    }
}

/// The format has no field for cache writes, so each converter puts them in `extra` under its own name.
fn counts(metrics: Json) -> Result<Counts, Damage> {
    let Counts { write, write_short, write_long, .. } =
        library_counts(metrics["extra"], CounterNames::InRecord)?;
    Ok(Counts {
        input: count(metrics["prompt_tokens"])?,
        read: count(metrics["cached_tokens"])?,
        output: count(metrics["completion_tokens"])?,
        write,
        write_short,
        write_long,
        ..Counts::default()
    })
}
