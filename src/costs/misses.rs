//! What `check` has to say of each call's miss.

use rayon::prelude::*;

use crate::model::{CallId, Usd};
use crate::replay::Reported;
use crate::rules::Judge;

pub struct Misses {
    /// By call, whether it lost tokens to some cause.
    pub breaks: Vec<bool>,
    /// Those of which there is more to say than that caching is off.
    pub reported: Reported,
}

impl Misses {
    pub fn new(judge: &Judge) -> Self {
        let judged = |call| {
            let step = judge.case(call).step();
            let missed = u64::from(step.ideal_read) > step.tokens.read;
            let mut causes = if missed { judge.causes(call) } else { Vec::new() };
            causes.retain(|cause| cause.lost_tokens.is_some());
            let broke = causes.iter().any(|cause| cause.lost_tokens > Some(0));
            let reported = causes.iter().any(|cause| cause.rule.id != "cache-not-enabled");
            ((broke, reported), causes.iter().filter_map(|cause| cause.lost_usd).sum::<Usd>())
        };
        let calls = (0..judge.analysis.steps.len() as CallId).into_par_iter();
        let ((breaks, calls), lost): (_, Vec<Usd>) = calls.map(judged).collect();
        Self { breaks, reported: Reported { calls, usd: Some(lost.into_iter().sum()) } }
    }
}
