//! Builds a call for an agent that works with many providers, such as Cline or OpenCode.

use crate::ingest::api::ParsedCall;
use crate::ingest::format::values;
use crate::ingest::json::Json;
use crate::ingest::transcript::agent_call;
use crate::model::{Agent, Tokens, Usage, made_up_id};

/// Builds a call whose log has no response id. An id is made from `key`, which must be unique to
/// the call. Returns `None` if the call used no tokens, as when the user cancelled it.
pub fn client_call(
    agent: Agent,
    model: &str,
    provider: &str,
    key: u64,
    usage: Option<Usage>,
    cost: Json,
) -> Option<ParsedCall> {
    let usage = usage.filter(|usage| usage.all_passes() != Tokens::default())?;
    let mut call = agent_call(agent, values::usual_api(model), model, made_up_id(key), Some(usage));
    values::set_agents_provider(provider, &mut call);
    values::add_client_cost(cost, &mut call);
    Some(call)
}
