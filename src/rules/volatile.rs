//! Clocks and ids in text that should stay the same.

use crate::model::{Rule, Severity};

pub static TIMESTAMP_IN_PREFIX: Rule = Rule {
    id: "timestamp-in-prefix",
    severity: Severity::Error,
    summary: "A time, a date or an age changes in text that should stay the same",
    explanation: "\
The cache matches a prompt byte for byte from its start. A clock in the system prompt, a tool or \
an old message makes everything after it new on every tick, the whole history included, so the \
end of the system prompt is no safer than its start.

Put the time in the newest user message and store that message as it was sent, or give the model \
a tool that tells the time. A date alone costs one miss a day, and is a warning.",
};

pub static ID_IN_PREFIX: Rule = Rule {
    id: "id-in-prefix",
    severity: Severity::Error,
    summary: "A UUID, counter, temporary path or signature changes in text that should stay the same",
    explanation: "\
A request id, a step counter, a temporary folder or a signed URL is new each time, and so is \
everything that follows it in the prompt.

Send ids in `metadata` or a header, which the model never sees. If the model needs the value, put \
it in the newest user message, or derive it from the content so that it repeats. An id that is \
fixed for each conversation only stops conversations from sharing their head, and is a warning.",
};
