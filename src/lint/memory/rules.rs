//! The rules for memory folders.

use crate::model::{Rule, Severity};

pub static MEMORY_INDEX_TOO_LONG: Rule = Rule {
    id: "memory-index-too-long",
    severity: Severity::Error,
    summary: "MEMORY.md is longer than what gets loaded",
    explanation: "\
An agent loads only the start of `MEMORY.md`: 200 lines or 25,000 bytes, unless the configuration \
gives other limits. The rest is cut, and since entries are added at the end, the newest go first.

Keep one line per entry, move bodies into files of their own, and delete what no longer holds.",
};

pub static MEMORY_ENTRY_INLINED: Rule = Rule {
    id: "memory-entry-inlined",
    severity: Severity::Warning,
    summary: "An entry in MEMORY.md holds a body, not a title and a hook",
    explanation: "\
`MEMORY.md` is loaded into every conversation, while a memory file is read only when it is needed. \
An entry of more than 200 characters or two lines is paid for every time, and uses up the room \
that gets loaded.

Move the body into a file of its own, and leave one line that says when to open it: \
`- [Deploys](deploys.md): how to ship and roll back`.",
};

pub static MEMORY_LINK_BROKEN: Rule = Rule {
    id: "memory-link-broken",
    severity: Severity::Error,
    summary: "An entry in MEMORY.md points at no file",
    explanation: "\
The agent sees the entry in every conversation, spends a call on opening the file, and finds \
nothing.

Correct the link, restore the file or delete the entry.",
};

pub static MEMORY_FILE_UNINDEXED: Rule = Rule {
    id: "memory-file-unindexed",
    severity: Severity::Warning,
    summary: "A memory file is never mentioned in MEMORY.md",
    explanation: "\
The index is all that an agent sees of its memory at the start of a conversation. It has no reason \
to open a file that the index leaves out.

Add a line for the file, or delete the file.",
};

pub static MEMORY_HOLDS_TASK_STATE: Rule = Rule {
    id: "memory-holds-task-state",
    severity: Severity::Note,
    summary: "Memory holds progress or to-dos, not lasting knowledge",
    explanation: "\
Progress and to-do lists go stale within days and then mislead. They also change often, and each \
change to the index changes the head of every later conversation.

Keep lasting preferences, decisions and set-up in memory. Put task state in the issue tracker, or \
in a notes file that is deleted with the task.",
};
