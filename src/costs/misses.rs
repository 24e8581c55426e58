//! What `check` has to say of each call's miss.

use rayon::prelude::*;

use crate::model::CallId;
use crate::rules::{Cause, Judge};

/// Both lists go by call.
pub struct Misses {
    /// The call lost tokens to some cause.
    pub breaks: Vec<bool>,
    /// There is more to say of its miss than that caching is off.
    pub reported: Vec<bool>,
}

impl Misses {
    pub fn new(judge: &Judge) -> Self {
        let judged = |call| {
            let step = judge.case(call).step();
            let missed = u64::from(step.ideal_read) > step.tokens.read;
            let causes = if missed { judge.causes(call) } else { Vec::new() };
            let explains =
                |it: &Cause| it.lost_tokens.is_some() && it.rule.id != "cache-not-enabled";
            (causes.iter().any(|it| it.lost_tokens > Some(0)), causes.iter().any(explains))
        };
        let calls = 0..judge.analysis.steps.len() as CallId;
        let (breaks, reported) = calls.into_par_iter().map(judged).collect();
        Self { breaks, reported }
    }
}
