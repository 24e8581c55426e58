//! The steps made ready for replay, with the facts that decide which scenarios apply.

use std::cmp::Reverse;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::caching::{Caching, Expiry};
use super::engine::{Player, Policy, Untouched};
use super::outcome::{Outcome, Point};
use super::scenarios::no_compaction::undo;
use super::settings::{Settings, Threshold};
use super::turn::{NO_WINDOW, Turn, narrow};
use super::workload::{Batch, batches};
use crate::model::{Basis, Lifetime, Priced, Step};

pub struct Bench<'a> {
    pub(super) settings: &'a Settings,
    pub(super) main_model: Option<&'a Priced>,
    recorded: Vec<Batch<'a>>,
    /// With recorded compactions undone, if there were any.
    undone: Option<Vec<Batch<'a>>>,
    windows: FxHashMap<usize, u32>,
}

/// One way of running the work.
#[derive(Clone)]
pub(super) struct Trial {
    pub caching: Caching,
    /// `None` keeps the context as it was recorded, compactions included.
    policy: Option<Arc<dyn Player>>,
}

impl Trial {
    pub fn as_recorded(caching: Caching) -> Self {
        Self { caching, policy: None }
    }

    pub fn managed(policy: impl Policy + 'static, caching: Caching) -> Self {
        Self { caching, policy: Some(Arc::new(policy)) }
    }

    pub fn with(&self, caching: Caching) -> Self {
        Self { caching, ..self.clone() }
    }
}

impl<'a> Bench<'a> {
    pub fn new(steps: &'a [Step], settings: &'a Settings) -> Self {
        let uses = uses(steps);
        let windows = windows(&uses, settings.window);
        let recorded = batches(steps, settings, |step| windows[&address(step)]);
        let compacted = steps.iter().any(|step| step.compacted && step.basis != Basis::Empty);
        let undone = compacted.then(|| recorded.par_iter().map(undo).collect());
        Self { settings, main_model: most_used(&uses), recorded, undone, windows }
    }

    /// The context window that a step is held to, if it is known.
    pub fn window(&self, step: &Step) -> Option<u32> {
        self.windows.get(&address(step)).copied().filter(|&window| window != NO_WINDOW)
    }

    /// A threshold in tokens, if that is the same for every model.
    pub(super) fn in_tokens(&self, threshold: Threshold) -> Option<u32> {
        if let Threshold::Tokens(tokens) = threshold {
            return Some(tokens);
        }
        let window = self.windows.values().copied().max().filter(|&size| size != NO_WINDOW)?;
        self.windows.values().all(|&size| size == window).then(|| narrow(threshold.tokens(window)))
    }

    pub(super) fn did_compact(&self) -> bool {
        self.undone.is_some()
    }

    pub(super) fn turns(&self) -> impl Iterator<Item = &Turn<'a>> {
        self.recorded.iter().flat_map(|batch| &batch.turns)
    }

    pub(super) fn has_cache(&self) -> bool {
        self.turns().any(|turn| turn.sizes.really_cached > 0)
    }

    /// The lifetime that the calls were sent with.
    pub(super) fn own_expiry(&self) -> Expiry {
        let long = |turn: &Turn| turn.lifetime == Lifetime::Long;
        if self.turns().all(long) {
            Expiry::Long
        } else if self.turns().any(|turn| long(turn) || turn.step.tokens.write_long > 0) {
            Expiry::Mixed
        } else {
            Expiry::Short
        }
    }

    /// The largest prompt that continues another, had nothing been compacted.
    pub(super) fn peak(&self) -> u32 {
        self.uncompacted().iter().map(|batch| batch.peak).max().unwrap_or(0)
    }

    pub(super) fn run(&self, trial: &Trial) -> Outcome {
        let (player, batches) = self.cast(trial);
        let outcomes = batches.par_iter().map(|batch| player.outcome(batch, trial.caching));
        outcomes.reduce(Outcome::default, Outcome::merge)
    }

    /// The calls of one conversation, or of all, in no particular order.
    pub(super) fn points(&self, trial: &Trial, thread: Option<u32>) -> Vec<Point> {
        let (player, batches) = self.cast(trial);
        let wanted = |turn: &Turn| thread.is_none_or(|thread| turn.step.thread == thread);
        let batches = batches.par_iter().filter(|batch| batch.turns.iter().any(wanted));
        let points = batches.flat_map_iter(|batch| {
            let points = player.points(batch, trial.caching).into_iter().zip(&batch.turns);
            points.filter(|(_, turn)| wanted(turn)).map(|(point, _)| point)
        });
        points.collect()
    }

    fn uncompacted(&self) -> &[Batch<'a>] {
        self.undone.as_ref().unwrap_or(&self.recorded)
    }

    fn cast<'t>(&self, trial: &'t Trial) -> (&'t dyn Player, &[Batch<'a>]) {
        match &trial.policy {
            Some(policy) => (policy.as_ref(), self.uncompacted()),
            None => (&Untouched, &self.recorded),
        }
    }
}

/// The model that took the most prompt tokens; a priced one if there is any.
pub fn main_model(steps: &[Step]) -> Option<&Priced> {
    most_used(&uses(steps))
}

/// How much one model, at one price, was used.
struct Use<'a> {
    model: &'a Priced,
    first_call: usize,
    prompt_tokens: u64,
    largest_accepted: u32,
}

/// Steps share their models, so an address tells them apart more cheaply than a name.
fn address(step: &Step) -> usize {
    Arc::as_ptr(&step.model).addr()
}

fn uses(steps: &[Step]) -> FxHashMap<usize, Use<'_>> {
    let mut uses = FxHashMap::default();
    for (first_call, step) in steps.iter().enumerate() {
        let unused = Use { model: &step.model, first_call, prompt_tokens: 0, largest_accepted: 0 };
        let entry = uses.entry(address(step)).or_insert(unused);
        entry.prompt_tokens += step.tokens.prompt();
        if matches!(step.basis, Basis::Recorded | Basis::RecordedWithoutCache) {
            entry.largest_accepted = entry.largest_accepted.max(narrow(step.tokens.prompt()));
        }
    }
    uses
}

fn most_used<'a>(uses: &FxHashMap<usize, Use<'a>>) -> Option<&'a Priced> {
    let rank = |it: &&Use| (it.model.tariff.is_some(), it.prompt_tokens, Reverse(it.first_call));
    uses.values().max_by_key(rank).map(|it| it.model)
}

/// Each model's smallest window that holds every prompt that it accepted.
fn windows(uses: &FxHashMap<usize, Use>, chosen: Option<u32>) -> FxHashMap<usize, u32> {
    let mut largest: FxHashMap<&str, u32> = FxHashMap::default();
    for it in uses.values() {
        let size = largest.entry(&it.model.spec.name).or_default();
        *size = it.largest_accepted.max(*size);
    }
    let window = |it: &Use| {
        let spec = &it.model.spec;
        let fitting = spec.windows.iter().copied().find(|&size| size >= largest[&*spec.name]);
        chosen.or(fitting).unwrap_or(NO_WINDOW)
    };
    uses.iter().map(|(&address, it)| (address, window(it))).collect()
}
