//! Joins a transcript's lines into calls, and finds the call that each one continues.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::entry::{ParentLine, TranscriptCall, TranscriptEntry, TranscriptEvent};
use super::tools::{ToolCalls, ToolEvent};
use crate::ingest::api::ParsedCall;
use crate::model::{
    Agent, AgentEvent, Answer, Call, Follows, Labels, RequestConfig, Time, hash, is_provider_id,
};

/// A reply is assumed to take at most `WAIT_MILLIS` to begin, plus `TOKEN_MILLIS` for each output
/// token.
const WAIT_MILLIS: i64 = 30_000;
const TOKEN_MILLIS: i64 = 50;

/// How many calls may be logged between a call and a line that repeats it.
const RECENT_CALLS: usize = 16;

/// The lines of one transcript file.
#[derive(Default)]
pub struct TranscriptLinker {
    lines: Vec<LinkedLine>,
    line_by_id: FxHashMap<u64, u32>,
    calls: Vec<Call>,
    /// One for each call.
    details: Vec<CallDetails>,
    call_by_id: FxHashMap<u64, u32>,
    last_in_lane: FxHashMap<u64, u32>,
    /// The call on the latest line that had one.
    latest_call: Option<u32>,
    tools: ToolCalls,
    session: Labels,
    /// The agent that wrote the file, if that is not the one whose layout it has.
    author: Option<Agent>,
}

#[derive(Clone, Copy)]
struct LinkedLine {
    ancestor: Ancestor,
    time: Option<Time>,
    call: Option<u32>,
    event: Option<AgentEvent>,
}

/// What a line continues. At first this is its parent line. `nearest_call` replaces it with the
/// nearest call among the line's ancestors.
#[derive(Clone, Copy)]
enum Ancestor {
    /// The line with this id, which may come later in the file, or never.
    Id(u64),
    Line(u32),
    /// This call, with the most important event between it and the line.
    Call(u32, Option<AgentEvent>),
    Nothing,
    Unknown,
}

struct CallDetails {
    /// When the call's first line was written, which is after the model began to answer.
    written: Option<Time>,
    effort: Option<u64>,
    /// The call that this one continues if its lines do not say.
    previous_in_lane: Option<u32>,
}

/// Picks one of two events between the same pair of calls. A compaction wins, because it explains a
/// cache miss best.
fn more_important(first: Option<AgentEvent>, second: Option<AgentEvent>) -> Option<AgentEvent> {
    if second == Some(AgentEvent::Compacted) { second } else { first.or(second) }
}

impl TranscriptLinker {
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty() && self.calls.is_empty()
    }

    /// Adds the next line. If the line has a new call, `admit` converts it to a compact `Call`.
    pub fn add(&mut self, entry: TranscriptEntry, admit: impl FnOnce(&mut ParsedCall) -> Call) {
        let line_with = |id| self.line_by_id.get(&id).map(|&line| self.lines[line as usize]);
        let is_repeat = entry.id.and_then(line_with).is_some();
        let last = self.lines.len().checked_sub(1);
        let ancestor = match entry.parent {
            ParentLine::None | ParentLine::Detached => Ancestor::Nothing,
            ParentLine::Previous => {
                last.map_or(Ancestor::Nothing, |last| Ancestor::Line(last as u32))
            }
            ParentLine::Id(id) => Ancestor::Id(id),
            ParentLine::SameAs(id) => line_with(id).map_or(Ancestor::Nothing, |line| line.ancestor),
            ParentLine::Unstated => Ancestor::Unknown,
        };
        let mut line = LinkedLine { ancestor, time: entry.time, call: None, event: None };
        match entry.event {
            TranscriptEvent::Other => {}
            TranscriptEvent::WrittenBy(agent) => self.author = Some(agent),
            TranscriptEvent::Session(labels) => self.session = labels,
            TranscriptEvent::Agent(event) => line.event = Some(event),
            TranscriptEvent::Call(call) => {
                line.call = Some(self.add_call(*call, entry.time, admit));
                self.latest_call = line.call;
            }
        }
        if !is_repeat && !matches!(entry.parent, ParentLine::Detached) {
            self.line_by_id.extend(entry.id.map(|id| (id, self.lines.len() as u32)));
            self.lines.push(line);
        }
    }

    pub fn add_tool(&mut self, event: ToolEvent) {
        self.tools.add(event, self.latest_call, self.calls.len() as u32);
    }

    /// Adds a call and returns its index. If an earlier line logged the same call, merges the two
    /// and returns the earlier index.
    fn add_call(
        &mut self,
        TranscriptCall { mut call, lane, effort, may_repeat }: TranscriptCall,
        written: Option<Time>,
        admit: impl FnOnce(&mut ParsedCall) -> Call,
    ) -> u32 {
        let id = call.id.as_deref().unwrap_or_default();
        let size = |answer: &Answer| answer.usage.as_ref().map(|usage| usage.tokens.prompt());
        // A mock server gives every reply the same short id, so with such an id the prompt sizes
        // must match too.
        let is_same = |known: &Call| {
            is_provider_id(id)
                || size(&known.answer).zip(size(&call.answer)).is_none_or(|(a, b)| a == b)
        };
        let repeated = || {
            let mut recent = self.calls.iter().enumerate().rev().take(RECENT_CALLS);
            let is_repeated = |known: &Call| {
                size(&known.answer).is_some() && size(&known.answer) == size(&call.answer)
            };
            recent.find(|(_, known)| is_repeated(known)).map(|(index, _)| index as u32)
        };
        let same_id = self
            .call_by_id
            .get(&hash(id))
            .copied()
            .filter(|&index| is_same(&self.calls[index as usize]));
        if let Some(index) = same_id.or_else(|| if may_repeat { repeated() } else { None }) {
            self.calls[index as usize].answer.absorb(call.answer);
            let details = &mut self.details[index as usize];
            details.written = details.written.into_iter().chain(written).min();
            return index;
        }
        let index = self.calls.len() as u32;
        self.call_by_id.insert(hash(id), index);
        self.label(&mut call.labels);
        call.config.agent = self.author.or(call.config.agent);
        // The line of a keep-alive ping or a summary may lack the model and provider, so copy them
        // from the previous call.
        if let Some(last) = self.calls.last()
            && (call.config.model.is_empty() || call.config.warm_up)
        {
            call.config = RequestConfig { warm_up: call.config.warm_up, ..(*last.config).clone() };
        }
        let previous_in_lane = self.last_in_lane.insert(lane, index);
        self.details.push(CallDetails { written, effort, previous_in_lane });
        self.calls.push(admit(&mut call));
        index
    }

    /// A session keeps the project that it began in, even if the agent changes its folder.
    fn label(&mut self, labels: &mut Labels) {
        if labels.session().is_some_and(|own| Some(own) != self.session.session()) {
            self.session = Labels::default();
            ["session", "project"].iter().for_each(|name| self.session.add(name, labels.get(name)));
        }
        labels.overwrite(&self.session);
    }

    pub fn finish(mut self) -> (Vec<Call>, ToolCalls) {
        // Read the time of each call's parent line first, because `nearest_call` overwrites the
        // links to parent lines.
        let call_lines: Vec<_> = (self.lines.iter().enumerate())
            .filter_map(|(index, line)| Some((index, line.call?, self.time_asked(line))))
            .collect();
        let mut links = vec![None; self.calls.len()];
        for (line, call, asked) in call_lines {
            let ancestor = self.nearest_call(line);
            // When a reply has several lines, the later ones lead back to the same call. Ignore
            // those, since a call cannot be its own parent.
            if !matches!(ancestor, Ancestor::Call(previous, _) if previous == call) {
                links[call as usize].get_or_insert((ancestor, asked));
            }
        }
        // A call is linked only to one that was written earlier, so the links cannot form a circle.
        let mut order: Vec<_> = (0..self.calls.len()).collect();
        order.sort_by_key(|&call| self.details[call].written);
        let mut is_placed = vec![false; self.calls.len()];
        for call in order {
            let (ancestor, asked) = links[call].unwrap_or((Ancestor::Nothing, None));
            let previous = match ancestor {
                Ancestor::Call(previous, event) => Some((previous, event)),
                Ancestor::Unknown => {
                    self.details[call].previous_in_lane.map(|previous| (previous, None))
                }
                _ => None,
            };
            self.estimate_start(call, asked);
            if let Some((previous, event)) = previous
                && is_placed[previous as usize]
            {
                self.link(call, previous as usize, event);
            }
            is_placed[call] = true;
        }
        (self.calls, self.tools)
    }

    fn line_of(&self, ancestor: Ancestor) -> Option<usize> {
        match ancestor {
            Ancestor::Id(id) => self.line_by_id.get(&id).map(|&line| line as usize),
            Ancestor::Line(line) => Some(line as usize),
            _ => None,
        }
    }

    /// The time of the user message or tool result that `line` answers. Returns `None` if the
    /// parent line is itself a reply, because the transcript then omits what came between the two.
    fn time_asked(&self, line: &LinkedLine) -> Option<Time> {
        let parent = self.lines[self.line_of(line.ancestor)?];
        parent.time.filter(|_| parent.call.is_none())
    }

    /// Follows the parents up to the nearest call that has usage. Every line on the way remembers
    /// the result, so no line is visited twice.
    fn nearest_call(&mut self, start: usize) -> Ancestor {
        let (mut path, mut line) = (SmallVec::<[usize; 8]>::new(), start);
        let mut end = loop {
            path.push(line);
            // Each link is removed as it is followed, so that a cycle in a damaged log cannot loop
            // forever.
            let ancestor = std::mem::replace(&mut self.lines[line].ancestor, Ancestor::Nothing);
            let Some(next) = self.line_of(ancestor) else {
                break if matches!(ancestor, Ancestor::Id(_)) {
                    Ancestor::Unknown
                } else {
                    ancestor
                };
            };
            match self.lines[next].call {
                Some(call) if self.calls[call as usize].answer.usage.is_some() => {
                    break Ancestor::Call(call, None);
                }
                _ => line = next,
            }
        };
        for &line in path.iter().rev() {
            if let Ancestor::Call(_, event) = &mut end {
                *event = more_important(*event, self.lines[line].event);
            }
            self.lines[line].ancestor = end;
        }
        end
    }

    /// Estimates when a request was sent, if the log does not say. The estimate is `asked`, the
    /// time of the parent line, but never longer before the reply than a model can take to answer.
    fn estimate_start(&mut self, call: usize, asked: Option<Time>) {
        let (written, call) = (self.details[call].written, &mut self.calls[call]);
        let output = call.answer.usage.as_ref().map_or(0, |usage| i64::from(usage.tokens.output));
        call.time = call.time.or_else(|| {
            let written = written?.millis();
            let asked = asked.map_or(written, Time::millis);
            Time::from_millis(asked.clamp(written - WAIT_MILLIS - output * TOKEN_MILLIS, written))
        });
    }

    fn link(&mut self, call: usize, previous: usize, event: Option<AgentEvent>) {
        let efforts = self.details[call].effort.zip(self.details[previous].effort);
        let changed =
            efforts.is_some_and(|(new, old)| new != old).then_some(AgentEvent::SettingChanged);
        let event = more_important(event, changed);
        // Calls are sorted by time later, and a call must stay after the one that it continues.
        let earliest =
            self.calls[previous].time.and_then(|time| Time::from_millis(time.millis() + 1));
        let previous = self.calls[previous].id;
        let call = &mut self.calls[call];
        call.time = call.time.and(call.time.max(earliest));
        call.follows = previous.map(|previous| Box::new(Follows::Transcript { previous, event }));
    }
}
