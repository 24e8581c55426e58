//! One unit of a prompt, reduced to what is needed to compare and weigh it.

use twox_hash::XxHash3_64;

use super::{Lifetime, Weight};

pub type BlockId = u32;

pub fn hash(bytes: impl AsRef<[u8]>) -> u64 {
    XxHash3_64::oneshot(bytes.as_ref())
}

/// Extends a running hash. The order of the arguments matters.
pub fn mix(so_far: u64, next: u64) -> u64 {
    let x = (so_far.rotate_left(23) ^ next).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (x ^ (x >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The system prompt. Tool definitions and `developer` messages have this role too.
    System,
    /// The user's messages. Tool results have this role too.
    User,
    Assistant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Tool,
    Text,
    ToolCall,
    ToolResult,
    Thinking,
    /// A tool call or tool result of a tool that the provider runs, such as web search.
    ServerTool,
    Compaction,
    /// The id of an earlier output item that the server stores. A reply has one such block for each
    /// item that a later request may refer to.
    Reference,
    /// An image, a document, audio or video.
    Media,
    /// A type of block that ctxlint does not know.
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub struct Block {
    /// Two blocks have the same hash if the model sees the same content, however the JSON is
    /// spelled.
    pub hash: u64,
    /// A hash that identifies the block even after an edit. It is the hash of a tool's name, a tool
    /// call's id, or a reply's first paragraph. For any other text, it is the packed [`Edges`].
    pub identity: u64,
    pub weight: Weight,
    pub role: Role,
    pub kind: Kind,
    /// The lifetime that the block's cache breakpoint asks for, if it has one.
    pub breakpoint: Option<Lifetime>,
    pub flags: Flags,
}

/// Yes-or-no facts about a block. They are bits, so that a block takes only 24 bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Flags(u8);

impl Flags {
    pub const DISTINCTIVE: Self = Self(1);
    pub const OPAQUE: Self = Self(2);
    pub const ENDS_MESSAGE: Self = Self(4);
    pub const PENDING: Self = Self(8);
    /// The block comes from a response, so its text cannot be read again.
    pub const IN_REPLY: Self = Self(16);

    /// Returns these flags, with `flag` added if `is_set` is true.
    pub fn with(self, flag: Self, is_set: bool) -> Self {
        if is_set { Self(self.0 | flag.0) } else { self }
    }

    pub(super) fn has(self, flag: Self) -> bool {
        self.0 & flag.0 != 0
    }
}

/// Hashes of the first and the last kilobyte of a text. If two blocks agree in either hash, their
/// texts are worth comparing. Both hashes are zero for a text under one kilobyte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edges {
    pub lead: u32,
    pub trail: u32,
}

impl Edges {
    const BYTES: usize = 1024;

    pub fn of(text: &str) -> Self {
        let bytes = text.as_bytes();
        let edge = |bytes: Option<&[u8; Self::BYTES]>| bytes.map_or(0, |edge| hash(edge) as u32);
        Self { lead: edge(bytes.first_chunk()), trail: edge(bytes.last_chunk()) }
    }

    pub fn pack(self) -> u64 {
        u64::from(self.lead) << 32 | u64::from(self.trail)
    }
}

impl Block {
    pub fn edges(&self) -> Option<Edges> {
        let has_edges = self.kind == Kind::Text && self.role != Role::Assistant;
        has_edges
            .then_some(Edges { lead: (self.identity >> 32) as u32, trail: self.identity as u32 })
    }

    /// Whether the block is unlikely to recur by chance, unlike "OK" or `call_0`.
    pub fn is_distinctive(&self) -> bool {
        self.flags.has(Flags::DISTINCTIVE)
    }

    /// Whether this is a compaction block that holds a summary. An empty one does not count.
    pub fn is_summary(&self) -> bool {
        self.kind == Kind::Compaction && self.is_distinctive()
    }

    /// Whether the block's text says little about its tokens, as for an image or a built-in tool.
    pub fn is_opaque(&self) -> bool {
        self.flags.has(Flags::OPAQUE)
    }

    pub fn ends_message(&self) -> bool {
        self.flags.has(Flags::ENDS_MESSAGE)
    }

    /// Whether this is an asynchronous tool call, whose result may come in a later request, or a
    /// partial tool result, which more results may follow.
    pub fn is_pending(&self) -> bool {
        self.flags.has(Flags::PENDING)
    }

    pub fn by_assistant(&self) -> bool {
        self.role == Role::Assistant
    }
}

/// Hashes of two 48-byte samples of a reply's text. A later prompt that contains either sample
/// quotes the reply, so the text itself need not be kept. A hash is zero if the reply is too short.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Quotes(pub [u32; 2]);

impl Quotes {
    const BYTES: usize = 48;

    /// The samples come from the second half of the reply, since clients often remove the start of
    /// a summary.
    pub fn of(reply: &str) -> Self {
        let reply = reply.trim_end().as_bytes();
        let last_start = reply.len().saturating_sub(Self::BYTES + 16);
        let from = |start: usize| Self::runs(&reply[start.min(last_start)..]).next().unwrap_or(0);
        Self([from(reply.len() / 2), from(reply.len() - reply.len() / 5)])
    }

    /// The hash of every possible sample of `text`. A sample starts at a space or, for scripts that
    /// are written without spaces, at a character of three bytes or more.
    pub fn runs(text: &[u8]) -> impl Iterator<Item = u32> {
        let runs = text.windows(Self::BYTES).filter(|run| run[0] == b' ' || run[0] >= 0xE0);
        runs.map(|run| hash(run) as u32)
    }
}
