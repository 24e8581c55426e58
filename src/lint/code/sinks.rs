//! Recognises where a value becomes a system prompt or a tool definition.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::calls::RENDERS;
use super::strings::Argument;
use super::value::{Messages, Value};
use crate::lint::draft::{Draft, Exposure, Mark};
use crate::lint::names::Words;
use crate::lint::role::{Claim, Role, Tone, claim};
use crate::lint::volatile::Volatile;

const SCHEMAS: &[&str] = &["parameters", "input schema", "args schema", "parameters json schema"];

#[derive(Default)]
pub struct Sinks {
    /// Whether the file has to do with language models at all.
    about_models: bool,
    /// What the user or the file's path says that its long strings are.
    by_path: Option<Claim>,
    pub saw_prompt: bool,
    /// By offset and rule, each with whether more than its wording says where it goes.
    found: BTreeMap<(usize, &'static str), (Exposure, bool)>,
    /// The offsets of values that were seen to go into a user's turn.
    in_turns: FxHashSet<usize>,
    /// Those of system messages that follow the history.
    behind_history: FxHashSet<usize>,
    /// Those of placeholders in system prompts, which may be filled after the message is made.
    system_slots: FxHashSet<usize>,
    /// Those of placeholders that were filled with something fixed.
    resolved: FxHashSet<usize>,
    /// Those of placeholders that were sent as they stand, for the model to read.
    verbatim: FxHashSet<usize>,
}

impl Sinks {
    pub fn new(about_models: bool, by_path: Option<Claim>) -> Self {
        Self { about_models, by_path, ..Self::default() }
    }

    pub fn exposures(&self) -> impl Iterator<Item = &Exposure> {
        let stands = |((at, _), (exposure, is_placed)): &(&(usize, _), &(Exposure, bool))| {
            let is_in_turn = !is_placed && self.in_turns.contains(at);
            let is_fixed = exposure.mark.guessed && self.resolved.contains(at);
            let is_verbatim = exposure.mark.slot.is_some() && self.verbatim.contains(at);
            !(is_in_turn || is_fixed || is_verbatim || self.behind_history.contains(at))
        };
        self.found.iter().filter(stands).map(|(_, (exposure, _))| exposure)
    }

    pub fn forget_guesses(&mut self) {
        self.found.retain(|_, (exposure, _)| !exposure.mark.guessed);
    }

    pub fn resolve<'m>(&mut self, slots: impl Iterator<Item = &'m Mark>) {
        self.resolved.extend(slots.map(|slot| slot.at.start));
    }

    pub fn fill(&mut self, slot: usize, text: &Draft) {
        if self.system_slots.contains(&slot) {
            self.expose(text, Role::System, true);
        }
    }

    /// Messages are followed by the conversation.
    pub fn precede_history(&mut self, messages: &Value) {
        self.expose(&messages.text, Role::System, true);
    }

    pub fn follow_history(&mut self, message: &Value) {
        self.behind_history.extend(message.text.marks.iter().map(|mark| mark.at.start));
    }

    fn expose(&mut self, draft: &Draft, role: Role, is_placed: bool) {
        if role == Role::Turn {
            return self.in_turns.extend(draft.marks.iter().map(|mark| mark.at.start));
        }
        if role == Role::System && is_placed {
            self.system_slots.extend(
                draft.marks.iter().filter(|mark| mark.slot.is_some()).map(|mark| mark.at.start),
            );
        }
        self.saw_prompt |= draft.fixed > 0 || !draft.marks.is_empty();
        let counts = |new: &Exposure| match role {
            // A one-shot prompt is there to carry data, so only times and ids count in it.
            Role::Prompt => new.kind >= Volatile::Date,
            // Tools describe formats, so braces that nothing here fills are for the model to read.
            Role::Tools => new.mark.slot.is_none(),
            _ => true,
        };
        for new in draft.exposed(role).filter(counts) {
            let key = (new.mark.at.start, new.kind.rule().id);
            let (old, was_placed) =
                self.found.entry(key).or_insert_with(|| (new.clone(), is_placed));
            let rank = |e: &Exposure| {
                (!e.mark.guessed, e.kind, e.role, e.tokens, std::cmp::Reverse(e.mark.origin.start))
            };
            *was_placed |= is_placed;
            if rank(&new) > rank(old) {
                *old = new;
            }
        }
    }

    /// A value is kept under a name: a variable's, a field's, an argument's or a function's.
    pub fn bind(&mut self, name: &str, value: &Value) {
        if !value.changes() && (self.saw_prompt || value.text.fixed == 0) {
            return;
        }
        let mut draft = value.clone().ordered().text;
        let is_prose = value.composed && draft.tone > Tone::Other;
        let is_clock_or_id =
            draft.marks.iter().all(|mark| mark.kind.is_none_or(|kind| kind >= Volatile::Date));
        let is_long = draft.fixed > 2
            && is_clock_or_id
            && ["system", "system_template"].contains(&name.to_lowercase().as_str());
        let is_plausible = is_prose || is_long || (value.composed && self.about_models);
        let name = Words::of(name);
        let opens_request = value.messages == Messages::System && name.has(&["messages", "prompt"]);
        match claim(&name) {
            _ if opens_request && value.composed => self.expose(&draft, Role::System, true),
            Some(Claim { role: Role::Tools, .. }) if self.about_models => self.tools(value),
            Some(Claim { role, certain: true })
                if value.composed
                    || role == Role::Turn
                    || (name.ends_with(&["prompt"]) && is_clock_or_id) =>
            {
                self.expose(&draft, role, true)
            }
            Some(Claim { role: Role::System, .. }) if is_plausible => {
                // People get `instructions` too, so one doubtful name is not stacked on another.
                let is_doubtful = !is_prose && name.has(&["instructions", "instruction"]);
                draft.marks.retain(|mark| {
                    !is_doubtful || !mark.guessed || mark.kind > Some(Volatile::Session)
                });
                self.expose(&draft, Role::System, true)
            }
            _ if self.by_path.is_some_and(|claim| claim.certain)
                && value.composed
                && draft.fixed > 8 =>
            {
                self.expose(&draft, Role::System, false)
            }
            Some(Claim { role: Role::Prompt, .. }) if is_prose => {
                self.expose(&draft, draft.role_by_tone(), false)
            }
            _ if draft.tone == Tone::Persona || (is_prose && self.by_path.is_some()) => {
                self.expose(&draft, draft.role_by_tone(), false)
            }
            _ => {}
        }
    }

    /// A function returns a value. `SystemPrompt::build` goes by the name of its type.
    pub fn give_back(&mut self, owner: &str, function: &str, value: &Value) {
        let is_general = !owner.is_empty() && value.changes() && Words::of(function).is(RENDERS);
        if !self.is_tool_text(owner, function, value) {
            self.bind(if is_general { owner } else { function }, value);
        }
    }

    pub fn assign_field(&mut self, object: &str, name: &str, value: &Value) {
        if name.eq_ignore_ascii_case("tools")
            && self.about_models
            && !["self", "this"].contains(&object)
        {
            return self.order(value);
        }
        let is_head = self.about_models && object.ends_with("messages[0]") && name == "content";
        self.bind(if is_head { "system_prompt" } else { name }, value);
    }

    /// The named arguments of a call to `owner`, or the fields of a record of that type.
    pub fn fields(&mut self, owner: &str, values: &[Argument]) {
        // Requests and tools have few fields, while a table of data may have any number.
        let has = |keys: &[&str]| values.iter().take(40).any(|(name, _)| Words::of(name).is(keys));
        for (name, value) in
            values.iter().filter(|(_, value)| value.changes() || value.text.fixed > 0)
        {
            if name.is_empty() {
                // `tool({ description })`
                let inner = value.fields.iter().flat_map(|fields| fields.iter());
                inner.for_each(|(name, value)| _ = self.is_tool_text(owner, name, value));
            } else if !value.changes() {
                self.bind(name, value);
            } else if name.eq_ignore_ascii_case("tools")
                && (has(&["model", "messages", "llm", "instructions", "system"])
                    || (self.about_models
                        && Words::of(owner).has(&["agent", "create", "request", "config"])))
            {
                self.order(value);
            } else if ["system", "instructions"].contains(name)
                && (has(&["model", "messages", "tools"]) || owner.ends_with("Agent"))
            {
                // An agent may yet fill a template, but a request goes out as it is.
                if value.literal.is_some()
                    && has(&["model"])
                    && has(&["messages", "input", "prompt"])
                {
                    self.verbatim.extend(value.text.marks.iter().map(|mark| mark.at.start));
                }
                self.expose(&value.clone().ordered().text, Role::System, true);
            } else if self.about_models && has(SCHEMAS) && has(&["description"]) {
                _ = self.is_tool_text("tool", name, value);
            } else if !self.is_tool_text(owner, name, value) {
                self.bind(name, value);
            }
        }
    }

    /// Exposes `value` if it is a tool's description or schema, and tells whether it is.
    fn is_tool_text(&mut self, owner: &str, name: &str, value: &Value) -> bool {
        let is_it = value.changes()
            && Words::of(owner)
                .without(&["new", "from", "function", "param", "def", "definition", "spec"])
                .ends_with(&["tool"])
            && (Words::of(name).is(&["description", "parameters schema"])
                || Words::of(name).is(SCHEMAS));
        if is_it {
            self.expose(&value.clone().printed(), Role::Tools, true);
        }
        is_it
    }

    fn tools(&mut self, value: &Value) {
        self.order(value);
        if value.composed {
            self.expose(&value.text, Role::Tools, true);
        }
    }

    /// Tools are objects that carry much that is never sent, so only their order counts here.
    fn order(&mut self, tools: &Value) {
        let mut draft = tools.clone().ordered().text;
        draft.marks.retain(|mark| {
            mark.kind == Some(Volatile::Unordered)
                || (mark.kind == Some(Volatile::Random) && !tools.composed)
        });
        self.expose(&draft, Role::Tools, true);
    }

    pub fn message<'a>(&mut self, role: Role, content: Value<'a>) -> Value<'a> {
        let content = content.ordered();
        if role == Role::Turn || self.about_models || content.text.tone > Tone::Other {
            self.expose(&content.text, role, true);
        }
        match role {
            Role::Turn => Value { messages: Messages::Turns, ..Value::constant() },
            _ => Value { messages: Messages::System, ..content },
        }
    }

    /// A call whose name says what its arguments become: `SystemMessage(text)`, `.preamble(text)`.
    pub fn call<'a>(&mut self, path: &str, arguments: &[Argument<'a>]) -> Option<Value<'a>> {
        if !arguments.iter().any(|(_, value)| value.composed || value.changes()) {
            return None;
        }
        let mut names = path
            .rsplit('.')
            .filter(|name| !["new", "from_template", "fromTemplate"].contains(name));
        let name = Words::of(names.next()?);
        let texts = arguments.iter().filter(|(key, value)| {
            value.composed && ["", "content", "template", "text"].contains(key)
        });
        if name.is(&["bind tools", "with tools", "tools"]) && self.about_models {
            arguments.iter().for_each(|(_, tools)| self.order(tools));
            return None;
        }
        if name.is(&["tool", "with description", "describe"]) && self.about_models {
            texts.for_each(|(_, text)| self.expose(&text.text, Role::Tools, true));
            return None;
        }
        let Claim { role, certain } =
            claim(&name).filter(|claim| [Role::System, Role::Turn].contains(&claim.role))?;
        let holds_variables = name.ends_with(&["args", "vars", "variables", "context"]);
        let mut content = Value::default();
        texts.for_each(|(_, text)| content.append(text.clone()));
        // A builder from another file is given the time so that it can print it. A record, which
        // has its text already or a time of saving, only keeps it.
        let is_record = arguments.iter().any(|(key, _)| {
            ["content", "text"].contains(key)
                || Words::of(key).has(&["created", "updated", "modified"])
        });
        for (_, value) in arguments.iter().filter(|_| certain && !is_record) {
            let mut draft = value.clone().printed();
            draft.marks.retain(|mark| {
                !mark.guessed
                    && mark.kind.is_some_and(|kind| {
                        kind.is_time() || (holds_variables && kind == Volatile::Unordered)
                    })
            });
            content.text.merge(draft.settled());
        }
        content.composed |= content.changes();
        content.composed.then(|| self.message(role, content))
    }
}
