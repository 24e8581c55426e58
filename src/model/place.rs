//! The position of each part of a prompt in its request body.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Section {
    Tools,
    System,
    History,
}

impl Section {
    pub const ALL: [Self; 3] = [Self::Tools, Self::System, Self::History];
}

/// A field of a request body that holds part of the prompt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Field(pub(super) u8);

/// The JSON paths of the fields that can hold a prompt, in the order in which the model reads them.
/// Some belong to an API, and some are names that loggers use instead.
const FIELDS: [(&str, Section); 34] = [
    ("tools", Section::Tools),
    ("toolConfig.tools", Section::Tools),
    ("functions", Section::Tools),
    ("tool_definitions", Section::Tools),
    ("toolDefinitions", Section::Tools),
    ("tool_schemas", Section::Tools),
    ("tool_specs", Section::Tools),
    ("available_tools", Section::Tools),
    ("system", Section::System),
    ("instructions", Section::System),
    ("systemInstruction", Section::System),
    ("system_instruction", Section::System),
    ("system_instructions", Section::System),
    ("system_prompt", Section::System),
    ("systemPrompt", Section::System),
    ("system_message", Section::System),
    ("systemMessage", Section::System),
    ("sys_prompt", Section::System),
    ("developer_prompt", Section::System),
    ("history", Section::History),
    ("chat_history", Section::History),
    ("chatHistory", Section::History),
    ("conversation_history", Section::History),
    ("message_history", Section::History),
    ("input_messages", Section::History),
    ("request_messages", Section::History),
    ("prompt_messages", Section::History),
    ("prompt", Section::History),
    ("user_prompt", Section::History),
    ("userPrompt", Section::History),
    ("user_message", Section::History),
    ("messages", Section::History),
    ("input", Section::History),
    ("contents", Section::History),
];

/// For each length of a key and each first letter, a bit for each field that has both.
static CANDIDATES: [[u64; 32]; 24] = {
    let (mut candidates, mut index) = ([[0; 32]; 24], 0);
    while index < FIELDS.len() {
        let path = FIELDS[index].0.as_bytes();
        candidates[path.len()][path[0] as usize % 32] |= 1 << index;
        index += 1;
    }
    candidates
};

impl Field {
    /// This is asked about most keys of every request, so a wrong key is turned down quickly.
    #[inline]
    pub fn named(key: &str) -> Option<Self> {
        let mut candidates = CANDIDATES.get(key.len())?[usize::from(key.as_bytes().first()? % 32)];
        while let Some((path, _)) = FIELDS.get(candidates.trailing_zeros() as usize) {
            if *path == key {
                return Some(Self(candidates.trailing_zeros() as u8));
            }
            candidates &= candidates - 1;
        }
        None
    }

    /// The default field for a section. It is used for a rebuilt prompt, which has no request body.
    pub fn usual(section: Section) -> Self {
        let path = match section {
            Section::Tools => "tools",
            Section::System => "system",
            Section::History => "messages",
        };
        Self::named(path).unwrap_or(Self(0))
    }

    pub fn path(self) -> &'static str {
        FIELDS[usize::from(self.0)].0
    }

    pub fn section(self) -> Section {
        FIELDS[usize::from(self.0)].1
    }
}

/// The position of a message or tool in its request, such as `messages[3]`.
///
/// Every node has one, so it is packed: the low byte is the field, and the rest is the index plus
/// one, or zero for none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place(pub(super) u32);

impl Place {
    /// `index` is `None` where the field holds one value, not a list.
    pub fn new(field: Field, index: Option<u32>) -> Self {
        let position = index.map_or(0, |index| index.saturating_add(1).min(0xff_ffff));
        Self(position << 8 | u32::from(field.0))
    }

    pub fn field(self) -> Field {
        Field(self.0 as u8)
    }

    pub fn index(self) -> Option<u32> {
        (self.0 >> 8).checked_sub(1)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.field().path())?;
        self.index().map_or(Ok(()), |index| write!(f, "[{index}]"))
    }
}
