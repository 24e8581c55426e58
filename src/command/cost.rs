//! `cost` and `plan`, which both report a bill and what it would be under other settings.

use std::io::{self, Write};

use serde::{Serialize, Serializer};

use super::{Error, Logs};
use crate::catalog::{Catalog, Model};
use crate::check::{Checker, Findings};
use crate::config::Config;
use crate::cost::plan::Loop;
use crate::cost::recorded::RecordedCalls;
use crate::cost::reprice::reprice;
use crate::cost::settings::{Restarts, ScenarioOptions, ScenarioSettings};
use crate::cost::{CostCaveat, Costs, planned};
use crate::ingest::Notice;
use crate::model::{self, AppId, Billing, CallId, Priced};
use crate::report::cost::CostView;
use crate::report::gate::Verdict;
use crate::report::{self, Format, Report, redact};

/// The options of [`cost`].
#[derive(Clone, Debug, Default)]
pub struct CostOptions {
    /// Split the bill by `app`, `conversation`, `day`, `file`, or a label in the log.
    pub by: Option<String>,
    /// Price the same calls on this model.
    pub model: Option<String>,
    pub scenarios: ScenarioOptions,
    pub view: CostView,
}

/// The options of [`plan`].
#[derive(Clone, Debug)]
pub struct PlanOptions {
    pub model: String,
    pub shape: Loop,
    pub restarts: Restarts,
    pub scenarios: ScenarioOptions,
    pub view: CostView,
}

/// A bill, what would lower it, where it goes, and what it would be under other settings.
pub struct CostReport {
    costs: Costs,
    view: CostView,
    /// What `check` finds in the same logs, for the HTML page.
    findings: Option<model::FindingList>,
    problems: Vec<Notice>,
}

/// Adds up what the logs cost, and replays them to find the changes that would lower that.
///
/// ```
/// use ctxlint::{Config, CostOptions, Logs};
///
/// let logs = Logs::from_paths(["fixtures/examples/loop.jsonl.zst"]);
/// let report = ctxlint::cost(logs, &CostOptions::default(), &Config::default())?;
/// assert_eq!(serde_json::to_value(&report)?["total"]["calls"], 30);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn cost(logs: Logs, options: &CostOptions, config: &Config) -> Result<CostReport, Error> {
    let mut logs = logs.analyse(config)?;
    let model = options.model.as_ref().map(|name| priced_model(&logs.catalog, name)).transpose()?;
    let checker = Checker::new(&logs.analysis, &config.rule_options);
    let mut found = Findings::of(&checker);
    let summary = (options.view.format == Format::Html).then(|| found.summary(&checker));
    drop(checker);
    // The rules judge the calls as they were sent. Only the prices are those of the other model.
    let repriced = model.as_ref().map(|model| reprice(&mut logs.analysis.costs, model.at(None)));
    let (analysis, catalog) = (&logs.analysis, &logs.catalog);
    let (order, windows) = analysis.replay_order(options.scenarios.window);
    let savings = found.test_fixes(analysis, &order);
    let app_name = |id: AppId| {
        let app = &analysis.apps[id];
        if config.policy.no_text { app.name_without_text.clone() } else { app.name.clone() }
    };

    let recorded = RecordedCalls {
        analysis,
        order: &order,
        windows: &windows,
        findings: &found.findings,
        misses: &found.misses,
        savings: &savings,
        app_name: &app_name,
    };
    let settings = settings(&options.scenarios, None, catalog, recorded.main_model().as_deref())?;
    let mut costs = recorded
        .costs(&settings, options.by.as_deref(), options.view.detail())
        .map_err(Error::new)?;
    if repriced.is_some() {
        // The findings' losses are at the prices of the logged models.
        costs.losses.clear();
    }
    costs.repriced = repriced;
    let models = CallId::all(analysis.costs.len()).map(|call| &analysis.profiles.of(call).model);
    costs.caveats.extend(given_price(catalog, models.map(|own| model.as_ref().unwrap_or(own))));
    let findings = summary.map(|it| Verdict::new(found.into_report(it), &config.policy).report);
    let mut about_input = Vec::new();
    let problems = logs.report_notices(&mut about_input);
    let is_inexact = problems.iter().any(Notice::makes_total_inexact);
    let inexact = is_inexact.then_some(CostCaveat::UncountedInput);
    costs
        .caveats
        .splice(..0, inexact.into_iter().chain(about_input.into_iter().map(CostCaveat::Other)));
    logs.discard();
    Ok(CostReport { costs, view: options.view, findings, problems })
}

/// Prices an agent loop that is not built yet.
pub fn plan(options: &PlanOptions, config: &Config) -> Result<CostReport, Error> {
    /// Far above any context window, and low enough that sums of sizes cannot overflow.
    const LARGEST_PROMPT: u128 = 1_000_000_000;

    let catalog = config.catalog();
    let listed = priced_model(&catalog, &options.model)?;
    let model = listed.at(None);
    if options.shape.largest_prompt() > LARGEST_PROMPT {
        return Err(Error::new(
            "the last prompt would pass the limit of a billion tokens: plan fewer or smaller steps",
        ));
    }
    let settings = settings(&options.scenarios, Some(options.restarts), &catalog, Some(&model))?;
    let mut costs = planned::costs(options.shape, model, &settings, options.view.detail());
    costs.caveats.extend(given_price(&catalog, [&listed].into_iter()));
    Ok(CostReport { costs, view: options.view, findings: None, problems: Vec::new() })
}

/// A model that the user named, at today's list price.
fn priced_model(catalog: &Catalog, name: &str) -> Result<Model, Error> {
    let model = catalog.model(name, Billing::default());
    if model.at(None).tariff.is_none() {
        return Err(Error::new(format!(
            "no price is known for `{name}`: give its exact id, such as claude-sonnet-4-6, or its \
             dollars per million tokens with --price IN,OUT"
        )));
    }
    Ok(model)
}

/// Says how `--price` was applied, if any of the `models` needed it.
fn given_price<'a>(
    catalog: &Catalog,
    mut models: impl Iterator<Item = &'a Model>,
) -> Option<CostCaveat> {
    let price = catalog.fallback()?;
    models.any(Model::uses_fallback).then(|| CostCaveat::Other(price.assumption()))
}

/// `main_model` is the one that does most of the work. Its vendor's small model is the default for
/// summarising tool results.
fn settings<'a>(
    options: &'a ScenarioOptions,
    restarts: Option<Restarts>,
    catalog: &Catalog,
    main_model: Option<&Priced>,
) -> Result<ScenarioSettings<'a>, Error> {
    let summarizer = match &options.summarizer {
        Some(name) => Some(priced_model(catalog, name)?),
        None => main_model.and_then(|model| catalog.cheaper_sibling(&model.spec)),
    };
    Ok(ScenarioSettings { options, restarts, summarizer: summarizer.map(|model| model.at(None)) })
}

impl Report for CostReport {
    const FORMATS: &[Format] = report::cost::FORMATS;

    fn write(&self, out: &mut dyn Write, format: Format) -> io::Result<()> {
        report::cost::write(
            out,
            &self.costs,
            self.findings.as_ref(),
            CostView { format, ..self.view },
        )
    }

    fn problems(&self) -> Vec<Notice> {
        self.problems.clone()
    }
}

impl Serialize for CostReport {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        redact::serialize(&self.costs, serializer)
    }
}
