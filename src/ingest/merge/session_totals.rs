//! Completes a Claude Code session with the totals from its `result` lines.
//!
//! Tokens that are in the totals but in none of the session's calls are added as one more call for
//! each model. This runs after the duplicates are removed, since a folder often has both the stream
//! and the transcript of one session.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::collector::Collector;
use crate::ingest::transcript::{ModelTotal, SessionTotal};
use crate::model::{
    Agent, Answer, Api, Call, Labels, LabelsId, Outcome, RequestConfig, ResponseIds, Tokens, Usage,
    Usd, hash, is_provider_id, narrow,
};

/// A `result` line, with its file and line.
pub type PlacedTotal = (u32, u32, Box<SessionTotal>);

#[derive(Default)]
struct Session<'a> {
    /// The last total of each process that ran the session.
    totals: Vec<&'a PlacedTotal>,
    calls: Vec<usize>,
}

/// The labels of the session that made a call, by the hash of the call's response id.
pub type Makers = FxHashMap<u64, LabelsId>;

/// Finds the session that really made each call. A fork's transcript repeats the original session's
/// calls under the fork's id, but a stream (a file with `result` lines) has only its own calls.
/// Call this before removing duplicates, which may drop the stream's record.
pub fn makers(totals: &[PlacedTotal], calls: &[Call], ids: &ResponseIds) -> Makers {
    let streams: FxHashSet<_> = totals.iter().map(|(file, ..)| *file).collect();
    let in_streams = calls.iter().filter(|call| streams.contains(&call.file));
    let with_id = in_streams.filter_map(|call| Some((&ids[call.id?], call)));
    let with_id = with_id.filter(|(id, _)| is_provider_id(id));
    with_id.map(|(id, call)| (hash(id), call.labels)).collect()
}

/// Adds the missing tokens to `calls`. Returns the file and line of each total that is lower than
/// the sum of its session's calls.
pub fn complete(
    totals: &[PlacedTotal],
    makers: &Makers,
    calls: &mut Vec<Call>,
    collector: &mut Collector,
) -> Vec<(u32, u32)> {
    if totals.is_empty() {
        return Vec::new();
    }
    let (mut sessions, mut seen) = (BTreeMap::<&str, Session>::new(), FxHashSet::default());
    for placed in totals.iter().filter(|(.., total)| seen.insert((&total.session, total.id))) {
        let totals = &mut sessions.entry(&placed.2.session).or_default().totals;
        match totals.last_mut() {
            Some(last) if includes(&placed.2, &last.2) => *last = placed,
            // A lower total from another file is an earlier state of the same process, because
            // files come in any order. Within one file, it means that a new process started.
            Some(last) if last.0 != placed.0 && includes(&last.2, &placed.2) => {}
            _ => totals.push(placed),
        }
    }
    for (index, call) in calls.iter().enumerate() {
        let maker = call.id.and_then(|id| makers.get(&hash(&collector.ids[id])));
        if let Some(session) = collector.labels[*maker.unwrap_or(&call.labels)]
            .session()
            .and_then(|id| sessions.get_mut(id))
        {
            session.calls.push(index);
        }
    }
    let mut too_low = Vec::new();
    for (id, session) in sessions {
        let &&(file, line, _) = session.totals.last().expect("a session starts with a total");
        let mut accounts = accounts(&session.totals);
        let unstated: u64 = session
            .calls
            .iter()
            .map(|&index| charge(&mut calls[index], &mut accounts, index))
            .sum();
        if unstated > 0 {
            too_low.push((file, line));
        }
        for mut account in accounts {
            let last = account.calls.last().map(|&index| &calls[index]);
            let mut labels = Labels::default();
            labels.add("session", Some(id));
            let like = last.or(session.calls.last().map(|&index| &calls[index]));
            let (time, labels) = (
                like.and_then(|call| call.time),
                like.map_or_else(|| collector.share_labels(&labels), |call| call.labels),
            );
            if account.rest.prompt() == 0
                && let Some(&index) = account.calls.last()
            {
                // No call is missing, but the stream had only the first output tokens of some.
                let usage = calls[index].answer.usage.get_or_insert_default();
                usage.tokens.output =
                    usage.tokens.output.saturating_add(narrow(account.rest.output));
                usage.extra().web_searches += account.searches;
            } else if account.rest != Tokens::default() {
                let mut usage = Usage::sum(account.rest);
                usage.extra().web_searches = account.searches;
                let model = account.stated.model.clone();
                let config = RequestConfig {
                    agent: Some(Agent::ClaudeCode),
                    api: Api::Messages,
                    billing: like.map(|call| call.config.billing).unwrap_or_default(),
                    requested_model: model.clone(),
                    model: last.map_or(model, |call| call.config.model.clone()),
                    ..RequestConfig::default()
                };
                let answer =
                    Answer { outcome: Outcome::Answered, usage: Some(usage), ..Answer::default() };
                let config = collector.share_route(&config);
                account.calls.push(calls.len());
                calls.push(Call {
                    file,
                    line,
                    time,
                    config,
                    labels,
                    prompt: None,
                    follows: None,
                    id: None,
                    answer,
                });
            }
            share_cost(&account, calls);
        }
    }
    too_low
}

/// Whether `later` is a running total that already includes `earlier`. Within one process, each
/// `result` line includes those before it. In older versions, a resumed session starts again from
/// zero.
fn includes(later: &SessionTotal, earlier: &SessionTotal) -> bool {
    let sum = |total: &SessionTotal| total.models.iter().map(|model| model.tokens).sum::<Tokens>();
    let (new, old) = (sum(later), sum(earlier));
    later.is_running
        && minus(old, new) == Tokens::default()
        && new.prompt() >= old.prompt() + later.prompt_of_turn
}

/// One model's stated total, and what is left of it after the calls that are known.
struct Account {
    stated: ModelTotal,
    rest: Tokens,
    searches: u64,
    calls: Vec<usize>,
}

/// Makes one account for each model. Totals are merged if one model has two names, such as
/// `claude-opus-4-5` and `claude-opus-4-5-20251101`.
fn accounts(totals: &[&PlacedTotal]) -> Vec<Account> {
    /// No real session uses more models than this. The limit keeps the search short.
    const MOST_MODELS: usize = 64;
    let mut merged = Vec::<ModelTotal>::new();
    for total in totals.iter().flat_map(|(.., total)| &total.models) {
        match merged
            .iter_mut()
            .take(MOST_MODELS)
            .find(|known| is_same_model(&known.model, &total.model))
        {
            Some(known) => {
                known.tokens += total.tokens;
                known.web_searches += total.web_searches;
                known.client_cost = known.client_cost.zip(total.client_cost).map(|(a, b)| a + b);
            }
            None => merged.push(total.clone()),
        }
    }
    let open = |stated: ModelTotal| Account {
        rest: stated.tokens,
        searches: stated.web_searches,
        stated,
        calls: Vec::new(),
    };
    merged.into_iter().map(open).collect()
}

/// Compares names without what a reseller puts around them, and without a date.
fn is_same_model(a: &str, b: &str) -> bool {
    fn family(name: &str) -> &str {
        let name = &name[name.find("claude").unwrap_or(0)..];
        ["@", "-20", "-v1", "-v2"]
            .iter()
            .fold(name, |name, end| name.split(end).next().unwrap_or(name))
    }
    family(a) == family(b)
}

/// Subtracts a call's tokens from its model's account. Returns the prompt tokens by which the call
/// exceeds what the account had left.
fn charge(call: &mut Call, accounts: &mut [Account], index: usize) -> u64 {
    let Some(usage) = &call.answer.usage else { return 0 };
    let tokens = usage.all_passes();
    // Behind a gateway, the response may name a model that has no account. The account with the
    // most tokens left is then used.
    let rank = |account: &&mut Account| {
        (
            is_same_model(&account.stated.model, &call.config.model),
            account.rest.cached(),
            account.rest.prompt(),
        )
    };
    let Some(account) = accounts.iter_mut().max_by_key(rank) else { return 0 };
    let unstated = minus(tokens, account.rest).prompt();
    account.rest = minus(account.rest, tokens);
    account.searches =
        account.searches.saturating_sub(call.extra_usage().map_or(0, |extra| extra.web_searches));
    account.calls.push(index);
    unstated
}

/// Subtracts each count, stopping at zero. The writes are subtracted as a whole, because `a` and
/// `b` may split them by lifetime differently.
fn minus(a: Tokens, b: Tokens) -> Tokens {
    let written = a.written().saturating_sub(b.written());
    let write_long = a.write_long.saturating_sub(b.write_long).min(written);
    Tokens {
        uncached: a.uncached.saturating_sub(b.uncached),
        read: a.read.saturating_sub(b.read),
        write_short: written - write_long,
        write_long,
        output: a.output.saturating_sub(b.output),
    }
}

/// Divides the cost that Claude Code states for a model among that model's calls, by the usual
/// ratios of Claude's prices. Does nothing if the calls have more prompt tokens than the stated
/// total.
fn share_cost(account: &Account, calls: &mut [Call]) {
    let weight = |it: Tokens| {
        i128::from(
            20 * it.uncached
                + 2 * it.read
                + 25 * it.write_short
                + 40 * it.write_long
                + 100 * it.output,
        )
    };
    let tokens =
        |call: &Call| call.answer.usage.as_ref().map(Usage::all_passes).unwrap_or_default();
    let all: Tokens = account.calls.iter().map(|&index| tokens(&calls[index])).sum();
    if all.prompt() > account.stated.tokens.prompt() {
        return;
    }
    for &index in &account.calls {
        let share = |cost: Usd| Usd(cost.0 * weight(tokens(&calls[index])) / weight(all).max(1));
        let cost = account.stated.client_cost.map(share);
        let extra = calls[index].answer.usage.get_or_insert_default().extra();
        (extra.client_cost, extra.in_session_total) = (cost, true);
    }
}
