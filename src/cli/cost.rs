//! `ctxlint cost`.

use std::collections::BTreeSet;

use anyhow::ensure;
use ctxlint::analysis::Analysis;
use ctxlint::catalog::Price;
use ctxlint::check;
use ctxlint::costs::{Costs, Groups, Repriced, Totals, gaps, reprice};
use ctxlint::gate::Verdict;
use ctxlint::model::{Api, Billing, Call, CallId, Provider, Report, Route, Step};
use ctxlint::output::costs::Format;
use ctxlint::replay::{Settings, Source, main_model};
use rayon::prelude::*;

use super::Status;
use super::logs::{LogArgs, Logs};
use super::scenarios::{OutputArgs, ScenarioArgs, priced_model};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    logs: LogArgs,
    /// Split the bill by thread, day, file, or a label in the log such as project, session or user
    #[arg(long, value_name = "KEY")]
    by: Option<String>,
    /// Price the same calls on this model
    #[arg(long)]
    model: Option<String>,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    scenarios: ScenarioArgs,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let mut logs = args.logs.load()?;
    let (findings, breaks) = (args.output.format == Format::Html).then(|| findings(&logs)).unzip();
    let reported_misses = reported_misses(&logs);
    let model = args.model.as_ref().map(|name| priced_model(&logs.catalog, name)).transpose()?;
    let repriced = model.map(|model| {
        let billed_usd = logs.analysis.steps.iter().map(Totals::of).sum::<Totals>().usd;
        let assumption = reprice(&mut logs.analysis.steps, &model);
        Repriced { model: model.spec.name.clone(), billed_usd, assumption }
    });

    let (analysis, steps) = (&logs.analysis, &logs.analysis.steps);
    let by = args.by.as_deref().map(|key| group(analysis, key)).transpose()?;
    let settings = args.scenarios.settings(source(analysis), &logs.catalog, main_model(steps))?;
    let settings = Settings { reported_misses, ..settings };
    let curves = args.output.curves(breaks.as_deref().unwrap_or_default());
    let mut costs = Costs { by, repriced, ..Costs::new(steps, &settings, curves) };
    costs.caveats.extend(gaps(analysis));
    if uses_given_price(&logs, args.model.as_deref()) {
        costs.caveats.extend(logs.catalog.fallback().map(Price::assumption));
    }
    args.output.print(&costs, findings.as_ref())?;
    Ok(logs.finish(Status::Clean))
}

fn uses_given_price(Logs { analysis, catalog, .. }: &Logs, repriced_on: Option<&str>) -> bool {
    let mut calls = 0..analysis.steps.len() as CallId;
    match repriced_on {
        Some(name) => catalog.model(name, Billing::default()).uses_fallback(),
        None => calls.any(|call| analysis.profiles.of(call).model.uses_fallback()),
    }
}

/// What `check` would report, and the calls on which the cache broke.
fn findings(logs: &Logs) -> (Report, Vec<bool>) {
    let judge = logs.judge();
    let broke = |call| judge.causes(call).iter().any(|cause| cause.lost_tokens > Some(0));
    let calls = 0..logs.analysis.steps.len() as CallId;
    let verdict = Verdict::new(check::report(&judge), &logs.config.policy);
    (verdict.report, calls.into_par_iter().map(broke).collect())
}

/// By call, whether `check` has more to say of a miss than that caching is off.
fn reported_misses(logs: &Logs) -> Vec<bool> {
    let judge = logs.judge();
    let reported = |(call, step): (usize, &Step)| {
        u64::from(step.ideal_read) > step.tokens.read
            && (judge.causes(call as CallId).iter())
                .any(|cause| cause.lost_tokens.is_some() && cause.rule.id != "cache-not-enabled")
    };
    logs.analysis.steps.par_iter().enumerate().map(reported).collect()
}

fn group(Analysis { traffic, steps, .. }: &Analysis, key: &str) -> anyhow::Result<Groups> {
    let calls = &traffic.calls;
    Ok(match key {
        "model" => Groups::by_model(steps),
        "day" => Groups::by_day(steps),
        "thread" | "conversation" => {
            let name = |thread, first| format!("{thread} ({})", traffic.location(first as CallId));
            Groups::new(key, steps, |call| steps[call].thread, name)
        }
        "file" => {
            let name = |_, first| traffic.file_name(&calls[first]).to_owned();
            Groups::new(key, steps, |call| calls[call].file, name)
        }
        label => {
            let labels =
                calls.iter().flat_map(|call| &call.labels.0).map(|(name, _)| name.as_str());
            let known = BTreeSet::from_iter(labels.chain(["day", "file", "model", "thread"]));
            ensure!(
                known.contains(label),
                "no call has a `{label}`; these logs can be split by {}",
                Vec::from_iter(known).join(", ")
            );
            let name = |value: Option<&str>, _| value.unwrap_or("(none)").to_owned();
            Groups::new(key, steps, |call| calls[call].labels.get(label), name)
        }
    })
}

/// Advice is for whatever sent most of the tokens.
fn source(Analysis { traffic, steps, .. }: &Analysis) -> Source {
    let mostly = |holds: fn(&Route) -> bool| {
        let vote = |(call, step): (&Call, &Step)| {
            i128::from(step.tokens.prompt()) * if holds(&call.route) { 1 } else { -1 }
        };
        traffic.calls.iter().zip(steps).map(vote).sum::<i128>() > 0
    };
    if mostly(|route| route.agent.is_some()) {
        return Source::Transcript {
            claude_code: mostly(|route| route.agent == Some("Claude Code")),
        };
    }
    let native = mostly(|route| match route.api {
        Api::Messages => route.billing.provider != Provider::Bedrock,
        api => api == Api::Responses,
    });
    Source::Requests { native }
}
