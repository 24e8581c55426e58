//! Codex's rollouts, whose counts run on and whose forks begin with a copy of their parent.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::{Parent, Step, Turn, What, after, draft, leading_text};
use crate::formats::{Damage, Entry, Format, Found, logged};
use crate::json::Json;
use crate::model::{AgentEvent, Api, Provider, Tier, Time, Usage, hash, mix};
use crate::providers::usage;

pub(in crate::formats) static FORMAT: Format = Format {
    recognises: |line| {
        let kinds = ["session_meta", "turn_context", "response_item", "event_msg", "compacted"];
        line.has("payload") && kinds.contains(&line["type"].str())
    },
    read,
};

/// A fork's copy is written in one burst, and no model answers as quickly as this.
const BURST_SECONDS: f64 = 0.5;

pub struct Line {
    time: Option<Time>,
    item: Item,
}

impl Line {
    pub fn has_usage(&self) -> bool {
        matches!(self.item, Item::Count { .. })
    }
}

enum Item {
    Session(Box<Session>),
    Context(Box<Context>),
    Tier(Tier),
    /// Something that the next call sends, and whether the user said it.
    Input {
        by_user: bool,
    },
    Output,
    Compacted,
    Count {
        total: u64,
        usage: Box<Usage>,
    },
}

#[derive(Default)]
struct Session {
    id: String,
    project: String,
    provider: Provider,
    is_fork: bool,
    is_sub_agent: bool,
}

#[derive(Default)]
struct Context {
    turn: Option<u64>,
    model: String,
    effort: Option<u64>,
}

/// What follows the time in a line of the history, and in an event.
const ITEM: &[u8] = b"\",\"type\":\"response_item\",\"payload\":{\"type\":";
const EVENT: &[u8] = b"\",\"type\":\"event_msg\",\"payload\":{\"type\":";
const OPENING: &str = "{\"timestamp\":";
const TIME_END: usize = OPENING.len() + "\"2026-12-14T09:00:00.000Z".len();

/// The line's type and its payload's, if no more than these and its time matter.
fn kinds(line: &[u8]) -> Option<(&str, &str)> {
    let rest = line.get(TIME_END..).filter(|_| line.starts_with(OPENING.as_bytes()))?;
    match rest.strip_prefix(ITEM) {
        Some(item) => Some(("response_item", leading_text(item)?)),
        None => Some(("event_msg", leading_text(rest.strip_prefix(EVENT)?)?))
            .filter(|(_, event)| !matches!(*event, "token_count" | "thread_settings_applied")),
    }
}

pub fn opens_item(bytes: &[u8]) -> bool {
    kinds(bytes).is_some()
}

pub fn skim(line: &[u8]) -> Option<Json<'_>> {
    static KEYS: LazyLock<[Finder; 2]> = LazyLock::new(|| ["\"role\":", OPENING].map(Finder::new));
    let ([role, opening], (outer, kind)) = (&*KEYS, kinds(line)?);
    // A second start shows a line that was cut off and written over.
    let time = after(opening, line).filter(|rest| opening.find(rest).is_none())?;
    let role = if kind == "message" { leading_text(after(role, line)?)? } else { "" };
    let payload = Json::object([("type", kind.into()), ("role", role.into())]);
    Some(Json::object([
        ("timestamp", leading_text(time)?.into()),
        ("type", outer.into()),
        ("payload", payload),
    ]))
}

fn read(line: &Json, found: &mut Found) -> Result<(), Damage> {
    let payload = &line["payload"];
    let item = match (line["type"].str(), payload["type"].str()) {
        ("session_meta", _) => Item::Session(Box::new(Session {
            id: payload["id"].str().to_owned(),
            project: payload["cwd"].str().to_owned(),
            provider: logged::provider(payload["model_provider"].str()).unwrap_or_default(),
            is_fork: payload["forked_from_id"].exists(),
            is_sub_agent: payload["source"].has("subagent"),
        })),
        ("turn_context", _) => Item::Context(Box::new(Context {
            turn: logged::key(&payload["turn_id"]),
            model: payload["model"].str().to_owned(),
            effort: logged::key(&payload["effort"]),
        })),
        ("compacted", _) => Item::Compacted,
        ("response_item", "message") if payload["role"].str() != "assistant" => {
            Item::Input { by_user: true }
        }
        ("response_item", kind) if kind.ends_with("_output") => Item::Input { by_user: false },
        ("response_item", _) => Item::Output,
        (_, "thread_settings_applied") => {
            Item::Tier(match payload.at("thread_settings.service_tier").str() {
                "priority" | "fast" => Tier::Priority,
                "flex" => Tier::Flex,
                _ => Tier::Standard,
            })
        }
        (_, "token_count") => {
            let last = payload.at("info.last_token_usage");
            let Some(usage) = usage::read(last)? else { return Ok(()) };
            // Only a mark of progress, which may pass the limit on one call's counts.
            let total = Some(payload.at("info.total_token_usage")).filter(|total| total.exists());
            let counts = ["input_tokens", "cached_input_tokens", "output_tokens"]
                .map(|key| total.unwrap_or(last)[key].number().unwrap_or(0.0) as u64);
            Item::Count { total: counts.into_iter().fold(0, mix), usage: usage.into() }
        }
        _ => return Ok(()),
    };
    found.add(Entry::Rollout(Line { time: logged::time(&line["timestamp"]), item }));
    Ok(())
}

/// What the lines so far have said.
#[derive(Default)]
pub struct Rollout {
    session: Session,
    /// While a fork's copy of its parent is being read: the session that it was copied from.
    copied_from: Option<String>,
    /// The next call is a sub-agent's first.
    starts_afresh: bool,
    context: Context,
    tier: Tier,
    total: u64,
    last_line: Option<Time>,
    last_input: Option<Time>,
    /// When the call that is being answered was sent.
    sent: Option<Time>,
}

impl Rollout {
    pub fn step(&mut self, Line { time, item }: Line) -> Option<Step> {
        let pause = time
            .zip(std::mem::replace(&mut self.last_line, time))
            .map(|(now, last)| now.seconds_since(last));
        if pause.is_none_or(|pause| pause.abs() > BURST_SECONDS)
            && self.copied_from.take().is_some()
        {
            self.starts_afresh = self.session.is_sub_agent;
        }
        match item {
            Item::Session(session) if self.copied_from.is_some() => {
                self.copied_from = Some(session.id)
            }
            Item::Session(session) if session.id == self.session.id => {}
            Item::Session(session) => {
                let copied_from = session.is_fork.then(String::new);
                *self = Self { session: *session, copied_from, last_line: time, ..Self::default() };
                return Some(Step::session(Some(&self.session.id), Some(&self.session.project)));
            }
            Item::Context(context) => self.context = *context,
            Item::Tier(tier) => self.tier = tier,
            Item::Input { by_user } => {
                self.last_input = time;
                self.sent = self.sent.filter(|_| !by_user);
            }
            Item::Output => self.sent = self.sent.or(self.last_input),
            Item::Compacted => {
                self.last_input = time;
                return Some(Step::next(time, What::Event(AgentEvent::Compacted)));
            }
            Item::Count { total, usage } => {
                let moved = std::mem::replace(&mut self.total, total) != total;
                return (moved && usage.tokens.prompt() > 0).then(|| self.call(time, *usage));
            }
        }
        None
    }

    fn call(&mut self, time: Option<Time>, usage: Usage) -> Step {
        // A copy gets the id of its original, and two forks that count alike get different ones.
        let owner = self.copied_from.as_ref().unwrap_or(&self.session.id);
        let id = format!(
            "codex-{:016x}",
            mix(self.context.turn.unwrap_or_else(|| hash(owner)), self.total)
        );
        let mut draft = draft("Codex", Api::Responses, &self.context.model, id, Some(usage));
        draft.route.billing.provider = self.session.provider;
        draft.route.billing.tier = self.tier;
        // A copy bears the time of the fork, so its own is unknown.
        let time = time.filter(|_| self.copied_from.is_none());
        draft.time = time.and(self.sent.take().or(self.last_input).or(time));
        self.last_input = self.last_input.max(time);
        let parent =
            if std::mem::take(&mut self.starts_afresh) { Parent::None } else { Parent::Previous };
        let what = What::Call(Box::new(Turn { draft, lane: 0, effort: self.context.effort }));
        Step { id: None, parent, time, what }
    }
}
