//! Finds, for a call with no parent, an earlier conversation to compare it with.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::Link;
use super::index::{Index, Key, last_exchange};
use crate::diff::{Pair, may_share};
use crate::model::{CallId, Prompt, Prompts, Section, mix};
use crate::profile::Profiles;
use crate::traffic::Traffic;

const RECENT_HEADS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Peer {
    /// Its head has about the same size, and may be the same prompt with a varying part.
    Similar,
    /// It has the same head, and an opening with text in common.
    SameHead,
    /// This call goes on from its messages, but with a reply that it did not give.
    Extended,
    /// Nothing in the run continues anything, and it came just before.
    Previous,
}

pub fn assign(traffic: &Traffic, profiles: &Profiles, index: &Index, links: &mut [Link]) {
    let prompts = &traffic.prompts;
    let nothing_continues = links.iter().all(|link| link.parent.is_none());
    let (mut by_head, mut recent, mut previous) =
        (FxHashMap::default(), VecDeque::<(CallId, Prompt)>::new(), None);
    for (id, link) in (0..).zip(links).filter(|(_, link)| link.parent.is_none() && !link.partial) {
        let call = traffic.call(id);
        let Some(prompt) = call.prompt.filter(|_| !call.failed() && !call.route.unlogged.text)
        else {
            continue;
        };
        let salts = profiles.of(id).salts;
        let extended = || {
            let before = prompts[last_exchange(prompts, prompt[Section::History]).last()?].parent;
            let earlier = |&other: &CallId| other < id && traffic.call(other).file == call.file;
            index
                .get(Key::History(prompts[before].key))
                .find(earlier)
                .filter(|_| !before.is_empty())
        };
        if let Some(same) =
            by_head.insert(salts.into_iter().fold(prompts.head_key(prompt), mix), id)
        {
            link.peer = may_share(Pair { traffic, profiles, old: same, new: id })
                .then_some((same, Peer::SameHead));
        } else {
            let same_model = recent.iter().filter(|(other, _)| {
                traffic.call(*other).route.requested_model == call.route.requested_model
            });
            let similar = same_model
                .filter_map(|&(other, theirs)| {
                    Some((distance(prompts, prompt, theirs)?, !other, other))
                })
                .min();
            link.peer =
                match (previous.filter(|_| nothing_continues), similar.map(|(.., other)| other)) {
                    (Some(previous), similar) => {
                        Some((similar.unwrap_or(previous), Peer::Previous))
                    }
                    (None, similar) => extended()
                        .map(|other| (other, Peer::Extended))
                        .or(similar.map(|other| (other, Peer::Similar))),
                };
            recent.truncate(RECENT_HEADS - 1);
            recent.push_front((id, prompt));
        }
        previous = Some(id);
    }
}

/// How unlike two different heads are, by their sizes alone; `None` if too unlike.
fn distance(prompts: &Prompts, a: Prompt, b: Prompt) -> Option<(usize, u32)> {
    let sections = [Section::Tools, Section::System]
        .map(|section| (&prompts[a[section]], &prompts[b[section]]));
    let changed = sections.iter().filter(|(x, y)| x.key != y.key).count();
    let gap =
        sections.iter().fold(0u32, |gap, (x, y)| gap.saturating_add(x.weight.abs_diff(y.weight)));
    // A clock or an id changes the weight a little, which must not outrank recency.
    (changed > 0 && gap <= 12 + prompts.weight_before(a, Section::History) / 8)
        .then_some((changed, gap / 12))
}
