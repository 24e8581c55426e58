//! The `result` line with which `claude -p` and the Claude Agent SDK end a turn.
//!
//! The line has the session's exact totals by model. They are higher than the sum of the replies in
//! the stream, because the stream omits calls outside the conversation, and counts only the first
//! few output tokens of most replies.

use crate::ingest::format::entry::{Damage, Entry};
use crate::ingest::format::own_totals::total;
use crate::ingest::format::sink::{LogFormat, Sink};
use crate::ingest::format::values;
use crate::ingest::json::{Json, keys};
use crate::ingest::transcript::{ModelTotal, SessionTotal};
use crate::model::Tokens;

pub const FORMAT: LogFormat = LogFormat {
    keys: &["modelUsage"],
    recognises: |line| line.has("modelUsage") && line.has("session_id"),
    read,
};

fn read(line: Json, sink: &mut Sink) -> Result<(), Damage> {
    let turn = line["usage"];
    // In newer versions, `modelUsage` includes the session that was resumed or forked, whose calls
    // may be in another log. Those versions also log the usage of this turn alone, so prefer that.
    let own_share = line["model_usage_since_last_result"];
    let by_model = own_share.or(line["modelUsage"]).fields();
    let mut models: Vec<_> = by_model.map(|(name, usage)| model_total(name, usage)).collect();
    // Older versions split the cache writes by lifetime only for the main conversation. Apply that
    // split to the model that wrote the most.
    if let Some(main) = models.iter_mut().max_by_key(|model| model.tokens.written())
        && main.tokens.write_long == 0
    {
        let long =
            total(turn["cache_creation"]["ephemeral_1h_input_tokens"]).min(main.tokens.write_short);
        (main.tokens.write_short, main.tokens.write_long) = (main.tokens.write_short - long, long);
    }
    let prompt = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
    sink.add(Entry::SessionTotal(Box::new(SessionTotal {
        session: line["session_id"].str().to_owned(),
        id: line.one_of(keys!["uuid", "modelUsage"]).fingerprint(),
        models,
        is_running: !own_share.exists(),
        prompt_of_turn: prompt.iter().map(|key| total(turn[*key])).sum(),
    })));
    Ok(())
}

fn model_total(name: &str, usage: Json) -> ModelTotal {
    let written = total(usage["cacheCreationInputTokens"]);
    let write_long = total(usage["cacheCreationEphemeral1hInputTokens"]).min(written);
    // For a model that it does not know, Claude Code guesses with the price of its default model.
    let is_priced =
        usage["costBasis"].text().map_or(name.contains("claude"), |basis| basis != "unknown");
    ModelTotal {
        // `[1m]` after a name asks for the long context window.
        model: name.trim_end_matches("[1m]").to_owned(),
        tokens: Tokens {
            uncached: total(usage["inputTokens"]),
            read: total(usage["cacheReadInputTokens"]),
            write_short: written - write_long,
            write_long,
            output: total(usage["outputTokens"]),
        },
        web_searches: total(usage["webSearchRequests"]),
        client_cost: if is_priced { values::dollars(usage["costUSD"]) } else { None },
    }
}
