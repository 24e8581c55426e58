//! Converts weights to tokens, and decides whether a call's usage can be believed.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::analysis::lineage::{Lineage, Link};
use crate::analysis::profile::Profiles;
use crate::ingest::CallLog;
use crate::model::{
    Api, Call, CallId, Column, ModelSpec, PromptTree, Section, Tokenizer, Usage, Weight,
};

/// When a request has tools, Anthropic adds instructions of about this weight on how to use them.
const TOOL_INSTRUCTIONS_WEIGHT: u16 = 550;
/// If a prompt grows by more than this weight, real usage must show more tokens too.
const NOTICEABLE_GROWTH: Weight = Weight(4);

/// The ratio between the weight of one call's prompt and its size in tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TokenScale {
    /// The size of the prompt. It is estimated if the call has no usage, or only a mock's.
    pub tokens: u32,
    weight: Weight,
    /// The weight that the provider adds at the start of the prompt, which no request shows.
    hidden: u16,
    /// The usage has cache counters and is plausible for this request, so it shows what the cache
    /// did.
    pub trusted: bool,
    /// The token count in the usage is far from the estimate for the text. Either the usage comes
    /// from a mock, or the logger truncated the text.
    pub misfit: bool,
}

impl TokenScale {
    /// One scale for each call.
    pub fn for_all(log: &CallLog, profiles: &Profiles, lineage: &Lineage) -> Column<Self> {
        let links = &lineage.links;
        let column = Column::in_parallel(links.len(), |id| {
            let link = &links[id];
            (Self::new(&log.prompts, log.call(id), profiles.spec(id), link), link.sharing())
        });
        let constant = with_constant_usage(&column, log, links);
        if constant.is_empty() && !column.distinct().any(|scale| scale.misfit) {
            return column;
        }
        let mut scales: Vec<_> = column.iter().copied().collect();
        constant.into_iter().for_each(|id| (scales[id].trusted, scales[id].misfit) = (false, true));
        settle_misfits(&mut scales, log, profiles, lineage);
        Column::in_parallel(links.len(), |id| (scales[id], links[id].sharing()))
    }

    #[inline]
    fn new(prompts: &PromptTree, call: &Call, spec: &ModelSpec, link: &Link) -> Self {
        let prompt = call.prompt.unwrap_or_default();
        let has_tools = !prompt[Section::Tools].is_empty();
        let adds_instructions = has_tools && spec.tokenizer != Tokenizer::Other;
        let mut scale = Self {
            weight: prompts.weight(prompt),
            hidden: if adds_instructions { TOOL_INSTRUCTIONS_WEIGHT } else { 0 },
            ..Self::default()
        };
        let estimate = scale.estimate(scale.weight, spec);
        let Some(usage) = &call.answer.usage else { return Self { tokens: estimate, ..scale } };
        scale.tokens = usage.tokens.prompt() as u32;

        let is_opaque = Section::ALL.iter().any(|&section| prompts[prompt[section]].opaque);
        let is_incomplete = link.partial || call.prompt.is_none() || call.config.unlogged.any();
        let has_settings = !call.config.settings.is_empty();
        let may_be_larger = is_opaque
            || is_incomplete
            || usage.server_work
            || (call.config.api == Api::Gemini && has_settings);
        let may_be_smaller = is_opaque || usage.server_work || call.config.server_edits;
        // Tools and settings, such as an output schema, add text that the request does not show.
        let allowance = if has_tools || has_settings { 1500.0 } else { 200.0 };
        let too_large = f64::from(scale.tokens) > 3.0 * f64::from(estimate) + allowance;
        let too_small = f64::from(scale.tokens) < 0.25 * f64::from(scale.weight.0) - 10.0;
        scale.misfit = (too_large && !may_be_larger) || (too_small && !may_be_smaller);
        scale.trusted = shows_cache(usage) && !scale.misfit;
        scale
    }

    #[cfg(test)]
    pub fn one_to_one(tokens: u32) -> Self {
        Self { tokens, weight: Weight(tokens), ..Self::default() }
    }

    /// The tokens in a prefix of this weight, including the text that the provider adds at the
    /// start.
    pub fn at(&self, weight: Weight) -> u32 {
        if weight == Weight::ZERO { 0 } else { self.span(weight + Weight(self.hidden.into())) }
    }

    /// The tokens in text of this weight from inside the prompt. Unlike [`Self::at`], this leaves
    /// out the text that the provider adds at the start.
    pub fn span(&self, weight: Weight) -> u32 {
        let whole = u64::from(self.weight.0) + u64::from(self.hidden);
        let part = u64::from(weight.0).min(whole);
        (u64::from(self.tokens) * part).checked_div(whole).unwrap_or(0) as u32
    }

    /// The tokens in a prefix of this weight, judged by its text alone and not by any usage.
    pub fn estimate(&self, weight: Weight, spec: &ModelSpec) -> u32 {
        (f64::from(weight.0) * spec.tokenizer.factor() + f64::from(self.hidden)).min(1e9) as u32
    }

    /// The scale of the same prompt if it has this many tokens.
    pub fn as_billed(self, tokens: u64) -> Self {
        Self { tokens: tokens as u32, ..self }
    }

    /// Whether the usage was made up by a mock provider.
    pub fn is_mock(&self) -> bool {
        self.misfit && !self.trusted
    }

    /// Whether a prefix of this weight is the whole prompt.
    pub fn is_whole(&self, weight: Weight) -> bool {
        weight >= self.weight
    }
}

/// Whether the usage has cache counters and covers only the request, with no work by the server.
fn shows_cache(usage: &Usage) -> bool {
    usage.has_cache_counters && !usage.server_work
}

/// The calls whose usage stays the same while the conversation grows, as a mock's often does.
fn with_constant_usage(
    scales: &Column<TokenScale>,
    log: &CallLog,
    links: &Column<Link>,
) -> Vec<CallId> {
    let with_parent = |id| {
        let parent = links[id].parent()?;
        let (before, after) = (scales[parent], scales[id]);
        let is_constant = after.tokens == before.tokens
            && after.tokens > 0
            && after.weight > before.weight + NOTICEABLE_GROWTH
            && [parent, id].iter().all(|&call| log.call(call).answer.usage.is_some());
        is_constant.then_some([parent, id])
    };
    CallId::all_in_parallel(links.len()).filter_map(with_parent).flatten_iter().collect()
}

/// Decides for each misfit whether the usage or the text is wrong. If a call of the conversation
/// reads what its parent cached, the cache is real, so the logger truncated the text. Otherwise the
/// usage comes from a mock, and the size is estimated from the text.
fn settle_misfits(
    scales: &mut [TokenScale],
    log: &CallLog,
    profiles: &Profiles,
    lineage: &Lineage,
) {
    let Lineage { links, threads, .. } = lineage;
    let usage = |call| log.call(call).answer.usage.as_ref().filter(|usage| shows_cache(usage));
    let follows_growth = |(id, link): &(CallId, &Link)| {
        link.parent().and_then(usage).zip(usage(*id)).is_some_and(|(before, after)| {
            let (before, after) = (before.tokens.wide(), after.tokens.wide());
            match before.written() {
                0 => {
                    (before.read + 1..=before.prompt()).contains(&after.read)
                        && after.prompt() > before.prompt()
                }
                _ => after.read == before.cached(),
            }
        })
    };
    let real: FxHashSet<_> =
        links.enumerate().filter(follows_growth).map(|(id, _)| threads[id]).collect();
    for (id, scale) in CallId::all(links.len()).zip(scales).filter(|(_, scale)| scale.misfit) {
        scale.trusted = real.contains(&threads[id]) && usage(id).is_some();
        if !scale.trusted {
            scale.tokens = scale.estimate(scale.weight, profiles.spec(id));
        }
    }
}
