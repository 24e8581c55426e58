//! Recognises where a value becomes a system prompt or a tool definition.

use super::calls::RENDERS;
use super::exposures::Exposures;
use super::strings::Argument;
use super::value::{Messages, Value};

use crate::lint::names::Words;
use crate::lint::role::{Claim, Role, Tone, claim};
use crate::lint::volatile::Volatile;

const SCHEMAS: &[&str] = &["parameters", "input schema", "args schema", "parameters json schema"];

/// What a file's path says about its long strings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ByPath {
    Unknown,
    /// Its name or folder speaks of prompts.
    Named,
    /// The user says that they are system prompts.
    Declared,
}

pub struct Sinks {
    /// Whether the file has to do with language models at all.
    about_models: bool,
    by_path: ByPath,
    pub found: Exposures,
}

impl Sinks {
    pub fn new(about_models: bool, by_path: ByPath) -> Self {
        Self { about_models, by_path, found: Exposures::default() }
    }

    /// A value is kept under a name: a variable's, a field's, an argument's or a function's.
    pub fn bind(&mut self, name: &str, value: &Value) {
        if !value.changes() && (self.found.saw_prompt || value.text.fixed == 0) {
            return;
        }
        let mut draft = value.clone().ordered().text;
        let is_prose = value.composed && draft.tone > Tone::Other;
        let is_clock_or_id =
            draft.marks.iter().all(|mark| mark.kind.is_none_or(Volatile::is_time_or_id));
        let is_system_text = draft.fixed > 2
            && is_clock_or_id
            && ["system", "system_template"].contains(&name.to_lowercase().as_str());
        let is_plausible = is_prose || is_system_text || (value.composed && self.about_models);
        let name = Words::of(name);
        let opens_request =
            value.messages == Messages::System && name.has(&["messages", "msgs", "prompt"]);
        match claim(&name) {
            _ if opens_request && value.composed => self.found.expose(&draft, Role::System, true),
            Some(Claim { role: Role::Tools, .. }) if self.about_models => self.tools(value),
            Some(Claim { role, certain: true })
                if value.composed
                    || role == Role::Turn
                    || (name.ends_with(&["prompt"]) && is_clock_or_id) =>
            {
                self.found.expose(&draft, role, true)
            }
            Some(Claim { role: Role::System, .. }) if is_plausible => {
                // People get `instructions` too, so one doubtful name is not stacked on another.
                let is_doubtful = !is_prose && name.has(&["instructions", "instruction"]);
                draft.marks.retain(|mark| {
                    !is_doubtful || !mark.guessed || mark.kind.is_some_and(Volatile::is_time_or_id)
                });
                self.found.expose(&draft, Role::System, true)
            }
            _ if self.by_path == ByPath::Declared && value.composed && draft.fixed > 8 => {
                self.found.expose(&draft, Role::System, false)
            }
            Some(Claim { role: Role::Prompt, .. }) if is_prose => {
                self.found.expose(&draft, draft.role_by_tone(), false)
            }
            _ if draft.tone == Tone::Persona || (is_prose && self.by_path != ByPath::Unknown) => {
                self.found.expose(&draft, draft.role_by_tone(), false)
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
        let is_system = |name: &str| match name {
            "system" | "instructions" => {
                has(&["model", "messages", "tools"]) || owner.ends_with("Agent")
            }
            "goal" => has(&["backstory"]),
            "prompt" => Words::of(owner).ends_with(&["create react agent"]),
            _ => false,
        };
        for (name, value) in values.iter().filter(|(_, value)| !value.is_blank()) {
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
            } else if is_system(name) {
                // An agent may yet fill a template, but a request goes out as it is.
                if value.literal.is_some()
                    && has(&["model"])
                    && has(&["messages", "input", "prompt"])
                {
                    self.found.send_verbatim(&value.text);
                }
                self.found.expose(&value.clone().ordered().text, Role::System, true);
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
            self.found.expose(&value.clone().printed(), Role::Tools, true);
        }
        is_it
    }

    fn tools(&mut self, value: &Value) {
        self.order(value);
        if value.composed {
            self.found.expose(&value.text, Role::Tools, true);
        }
    }

    /// Tools are objects that carry much that is never sent, so only their order counts here.
    fn order(&mut self, tools: &Value) {
        let mut draft = tools.clone().ordered().text;
        draft.marks.retain(|mark| {
            mark.kind == Some(Volatile::Unordered)
                || (mark.kind == Some(Volatile::Random) && !tools.composed)
        });
        self.found.expose(&draft, Role::Tools, true);
    }

    pub fn message<'a>(&mut self, role: Role, content: Value<'a>) -> Value<'a> {
        let content = content.ordered();
        if role == Role::Turn || self.about_models || content.text.tone > Tone::Other {
            self.found.expose(&content.text, role, true);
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
            texts.for_each(|(_, text)| self.found.expose(&text.text, Role::Tools, true));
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
