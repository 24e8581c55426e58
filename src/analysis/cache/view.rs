//! A prompt as a cache sees it: a sequence of points at which an entry can end. The key of each
//! point is a hash of everything before it.

use smallvec::SmallVec;

use crate::analysis::profile::Profiles;
use crate::ingest::CallLog;
use crate::model::{CallId, Kind, Lifetime, NodeId, Prompt, PromptTree, Section, Weight, mix};

/// The end of a block, where a cache entry can end.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    /// Two points have the same key if the model, the settings and all text before them are equal.
    pub key: u64,
    /// The weight of the prompt up to here.
    pub weight: Weight,
    pub section: Section,
    pub node: NodeId,
}

/// The places where a call writes entries, each with its lifetime. The APIs allow four.
pub type Writes = SmallVec<[(Point, Lifetime); 4]>;

/// The points of one call's prompt.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub prompts: &'a PromptTree,
    prompt: Prompt,
    /// For each section, the cache key and the weight of the prompt before that section.
    starts: [(u64, Weight); 3],
}

impl<'a> View<'a> {
    /// Returns `None` if the log does not hold the call's request.
    #[inline]
    pub fn new(log: &'a CallLog, profiles: &Profiles, call: CallId) -> Option<Self> {
        let (prompts, prompt) = (&log.prompts, log.call(call).prompt?);
        let (salts, mut before) = (&profiles.of(call).salts, (0, Weight::ZERO));
        let mut starts = [before; 3];
        for section in Section::ALL {
            let (start, end) = (mix(before.0, salts[section as usize]), &prompts[prompt[section]]);
            starts[section as usize] = (start, before.1);
            before = (mix(start, end.key), before.1 + end.weight);
        }
        Some(Self { prompts, prompt, starts })
    }

    /// The kind of the block that ends at `point`.
    pub fn kind(&self, point: &Point) -> Kind {
        self.prompts.block(point.node).kind
    }

    fn point(&self, section: Section, node: NodeId) -> Point {
        let (key, weight) = self.starts[section as usize];
        Point {
            key: mix(key, self.prompts[node].key),
            weight: weight + self.prompts[node].weight,
            section,
            node,
        }
    }

    /// The points of one section, last first.
    pub fn back_in(&self, section: Section) -> impl Iterator<Item = Point> {
        self.prompts.back_from(self.prompt[section]).map(move |node| self.point(section, node))
    }

    /// All points, last first.
    pub fn back(&self) -> impl Iterator<Item = Point> {
        Section::ALL.into_iter().rev().flat_map(|section| self.back_in(section))
    }

    /// The explicit breakpoints of one section, last first.
    pub fn breakpoints_in(&self, section: Section) -> impl Iterator<Item = (Point, Lifetime)> {
        let nodes = self.prompts.breakpoints(self.prompt[section]);
        nodes.filter_map(move |node| {
            Some((self.point(section, node), self.prompts[node].breakpoint?))
        })
    }

    /// All explicit breakpoints, in the order of the prompt.
    pub fn breakpoints(&self) -> Writes {
        let mut all = Writes::new();
        for section in Section::ALL.into_iter().rev() {
            self.breakpoints_in(section).for_each(|breakpoint| all.push(breakpoint));
        }
        all.reverse();
        all
    }
}
