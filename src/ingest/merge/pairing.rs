//! Joins what was logged apart: a request and its response, or a span and the span inside it.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::collector::Collector;
use crate::ingest::format::Correlation;
use crate::model::{Api, Call, Provider, Tier};

/// A record's index among the calls, and how it may belong with another.
type Correlated = (usize, Correlation);

/// What [`join`] found.
pub struct Joined {
    /// For each record, whether to drop it because it is not a separate call.
    pub dropped: Vec<bool>,
    /// The responses that have usage, but were dropped because they have no request and no model.
    /// The user is warned about them.
    pub orphans: Vec<usize>,
    /// How many other responses were dropped because they are not calls.
    pub skipped: u64,
}

/// Moves each response into its request.
pub fn join(calls: &mut [Call], correlations: &[Correlated], collector: &mut Collector) -> Joined {
    let (mut dropped, mut orphans, mut skipped) = (vec![false; calls.len()], Vec::new(), 0);
    if correlations.is_empty() {
        return Joined { dropped, orphans, skipped };
    }
    for (request, response) in pairs(calls, correlations) {
        if let Ok([asked, answered]) = calls.get_disjoint_mut([request, response]) {
            join_pair(asked, answered, collector);
            dropped[response] = true;
        }
    }
    let tokens = |call: &Call| call.answer.usage.as_ref().map(|usage| usage.tokens.output);
    let mut logs = FxHashSet::default();
    for in_file in calls.chunk_by(|a, b| a.file == b.file) {
        if in_file.iter().any(|call| call.prompt.is_some() || call.answer.usage.is_some()) {
            logs.insert(in_file[0].file);
        }
    }
    for &(index, correlation) in correlations {
        if matches!(correlation, Correlation::Response(_))
            && !dropped[index]
            && !stands_alone(&calls[index], logs.contains(&calls[index].file))
        {
            dropped[index] = true;
            // Do not warn if a nearby call has the same output count. The record then only repeats
            // that call's usage.
            let mut nearby =
                (index.saturating_sub(2)..calls.len().min(index + 2)).filter(|&it| !dropped[it]);
            let own = tokens(&calls[index]);
            if own > Some(0) && !nearby.any(|other| tokens(&calls[other]) == own) {
                orphans.push(index);
            } else {
                skipped += 1;
            }
        }
    }
    redundant_spans(calls, correlations).for_each(|index| dropped[index] = true);
    Joined { dropped, orphans, skipped }
}

/// The index of each request and of its response.
fn pairs(calls: &[Call], correlations: &[Correlated]) -> Vec<(usize, usize)> {
    if !correlations.iter().any(|(_, it)| matches!(it, Correlation::Response(_))) {
        return Vec::new();
    }
    let mut pairs = Vec::new();
    let unpaired = |pairs: &[(usize, usize)]| {
        let mut is_paired = vec![false; calls.len()];
        for &(request, response) in pairs {
            (is_paired[request], is_paired[response]) = (true, true);
        }
        Vec::from_iter(correlations.iter().copied().filter(|&(index, _)| !is_paired[index]))
    };

    // An id may be used again, so a response belongs to the last request with that id in its file.
    let mut open = FxHashMap::default();
    for &(index, correlation) in correlations {
        match correlation {
            Correlation::Request(Some(id)) => _ = open.insert((calls[index].file, id), index),
            Correlation::Response(Some(id)) => {
                pairs.extend(open.remove(&(calls[index].file, id)).map(|request| (request, index)))
            }
            _ => {}
        }
    }

    // Next come the responses that stand before their requests, or in another file.
    let left = unpaired(&pairs);
    let mut waiting: FxHashMap<u64, VecDeque<usize>> = FxHashMap::default();
    for &(index, correlation) in &left {
        if let Correlation::Request(Some(id)) = correlation {
            waiting.entry(id).or_default().push_back(index);
        }
    }
    for &(index, correlation) in &left {
        if let Correlation::Response(Some(id)) = correlation {
            let request = waiting.get_mut(&id).and_then(VecDeque::pop_front);
            pairs.extend(request.map(|request| (request, index)));
        }
    }

    // With no id in common, a response answers the request just above it.
    for neighbours in unpaired(&pairs).windows(2) {
        if let [(request, Correlation::Request(_)), (response, Correlation::Response(_))] =
            *neighbours
            && response == request + 1
            && calls[request].file == calls[response].file
        {
            pairs.push((request, response));
        }
    }
    pairs
}

/// Whether a response without a request still counts as a call. Unless it is from a batch, it needs
/// a model, and either usage or an error. An error counts only in a file that has requests or
/// usage, because any application logs errors.
fn stands_alone(response: &Call, is_among_calls: bool) -> bool {
    let has_outcome = response.answer.usage.is_some() || (response.failed() && is_among_calls);
    response.config.billing.tier == Tier::Batch
        || (!response.config.model.is_empty() && has_outcome)
}

/// The spans to drop, which are of two kinds. One encloses a child span with usage, and that child
/// is the real call. The other was exported without usage when it began, and again with usage when
/// it ended.
fn redundant_spans(calls: &[Call], correlations: &[Correlated]) -> impl Iterator<Item = usize> {
    let spans = correlations.iter().filter_map(|&(index, correlation)| match correlation {
        Correlation::Span { id, parent, end } => Some((index, id, parent, end)),
        _ => None,
    });
    let (mut first_child, mut with_usage) = (FxHashMap::default(), FxHashSet::default());
    for (index, id, parent, _) in spans.clone() {
        if calls[index].answer.usage.is_some() {
            with_usage.insert((id, calls[index].time));
            let start = first_child.entry(parent).or_insert(calls[index].time);
            *start = calls[index].time.min(*start);
        }
    }
    spans.filter_map(move |(index, id, _, end)| {
        let call = &calls[index];
        let wraps = first_child.get(&id).is_some_and(|&start| end.is_none() || start < end);
        let is_early_copy = call.answer.usage.is_none() && with_usage.contains(&(id, call.time));
        (wraps || is_early_copy).then_some(index)
    })
}

fn join_pair(request: &mut Call, response: &mut Call, collector: &mut Collector) {
    let (mut config, answered) = ((*request.config).clone(), &response.config);
    if !answered.model.is_empty() {
        config.model.clone_from(&answered.model);
    }
    if config.requested_model.is_empty() {
        config.requested_model.clone_from(&answered.requested_model);
    }
    if config.billing.provider == Provider::Unstated {
        config.billing.provider = answered.billing.provider;
        // The requests of these APIs look alike, so trust the API that was recognised from the
        // response.
        let is_alike = |api| matches!(api, Api::Messages | Api::Chat | Api::Converse);
        if is_alike(config.api)
            && is_alike(answered.api)
            && !collector.prompts.reply(response.answer.reply).is_empty()
        {
            config.api = answered.api;
        }
    }
    config.upstream.clone_from(&answered.upstream);
    config.billing.tier = answered.billing.tier;
    config.billing.regional |= answered.billing.regional;
    let mut labels = collector.labels[request.labels].clone();
    collector.labels[response.labels]
        .iter()
        .for_each(|(name, value)| labels.add(name, Some(value)));
    (request.config, request.labels) =
        (collector.share_route(&config), collector.share_labels(&labels));
    request.time = request.time.or(response.time);
    request.id = response.id;
    request.answer = std::mem::take(&mut response.answer);
    collector.settle_write_lifetime(request);
}
