//! The line and bar charts of the page.

use super::plot::{Plot, round_step};
use crate::cost::Costs;
use crate::cost::charts::{CallBucket, ConversationCurves, Curve, Timeline};
use crate::cost::groups::BillGroup;
use crate::cost::scenarios::ScenarioName;
use crate::model::humanize::{grouped, percent, plural, tokens};
use crate::model::{Tokens, Usd};
use crate::report::cost::wording::{self, round_dollars};

const MOST_DAYS: usize = 180;

pub fn all(costs: &Costs) -> Vec<Plot> {
    let Some(timeline) = &costs.charts.timeline else { return Vec::new() };
    let (calls, is_log) = (costs.total.totals.calls, costs.plan.is_none());
    let plots = [
        cumulative(&timeline.curves, calls),
        is_log.then(|| per_call(timeline, calls)),
        costs.charts.conversation.as_ref().map(|conversation| context(costs, conversation)),
        hit_rate(&timeline.days),
    ];
    plots.into_iter().flatten().collect()
}

fn token_label(count: f64) -> String {
    tokens(count.round() as u64)
}

/// Labels the axis at round call numbers. An `offset` of 0.5 centres a label under its call's bar.
fn number_calls(plot: &mut Plot, calls: u64, offset: f64) {
    let step = round_step(calls as f64 / 8.0).max(1.0) as usize;
    for call in (step as u64..=calls).step_by(step) {
        let word = if call == step as u64 { "call " } else { "" };
        plot.tick((call as f64 - offset) / calls as f64, format!("{word}{}", grouped(call)));
    }
}

/// Pairs each value with an evenly spaced horizontal position from 0 to 1. The last is at 1.
fn spread(values: impl ExactSizeIterator<Item = f64>) -> impl Iterator<Item = (f64, f64)> {
    let count = values.len() as f64;
    values.enumerate().map(move |(place, value)| ((place + 1) as f64 / count, value))
}

fn cumulative(curves: &[Curve], calls: u64) -> Option<Plot> {
    let mut priced: Vec<_> = curves.iter().filter_map(|it| Some((*it.usd.last()?, it))).collect();
    priced.sort_by_key(|&(total, _)| std::cmp::Reverse(total));
    let caption = "A cache lowers the price of the history. Compaction shortens it.".to_owned();
    let dollars = |value| round_dollars(Usd::from_dollars(value));
    let mut plot =
        Plot::new("Cost so far".to_owned(), caption, priced.first()?.0.dollars(), dollars);
    for (total, curve) in priced {
        let points =
            [(0.0, 0.0)].into_iter().chain(spread(curve.usd.iter().map(|it| it.dollars())));
        let name = curve.name.as_str();
        plot.line(name, format!("{name} {total}"), points);
    }
    number_calls(&mut plot, calls, 0.0);
    Some(plot)
}

fn per_call(timeline: &Timeline, calls: u64) -> Plot {
    let buckets = &timeline.buckets;
    let largest = buckets.iter().map(|it| it.mean(it.totals.tokens.prompt())).fold(5.0, f64::max);
    let caption = match calls.div_ceil(buckets.len().max(1) as u64) {
        0 | 1 => "In a healthy conversation, nearly all of each bar is read.".to_owned(),
        each => format!("Each bar is the mean of up to {} calls.", grouped(each)),
    };
    let mut plot = Plot::new("Prompt tokens per call".to_owned(), caption, largest, token_label);
    let parts =
        |it: Tokens| [("read", it.read), ("written", it.written()), ("uncached", it.uncached)];
    plot.legend.extend(parts(Tokens::default()).map(|(class, _)| (class, class.to_owned())));
    for (place, bucket) in buckets.iter().enumerate() {
        let (which, mut below) = (name(bucket), 0.0);
        for (class, count) in parts(bucket.totals.tokens) {
            let size = bucket.mean(count);
            let tip = format!("{which}: {} {class}", token_label(size));
            plot.bar(class, (place, buckets.len()), [below, below + size], &tip);
            below += size;
        }
    }
    flag_events(&mut plot, buckets, ("break", "cache break"), 0, |bucket| bucket.breaks);
    flag_events(&mut plot, buckets, ("compacted", "compaction"), 1, |bucket| bucket.compactions);
    number_calls(&mut plot, calls, 0.5);
    plot
}

/// Draws a triangle over each bucket in which `count` finds an event.
fn flag_events(
    plot: &mut Plot,
    buckets: &[CallBucket],
    (class, noun): (&'static str, &str),
    row: u8,
    count: fn(&CallBucket) -> u64,
) {
    for (place, bucket) in buckets.iter().enumerate().filter(|(_, bucket)| count(bucket) > 0) {
        let tip = format!("{}: {}", name(bucket), plural(count(bucket), noun));
        plot.triangle(class, (place as f64 + 0.5) / buckets.len() as f64, row, tip);
    }
    if let total @ 1.. = buckets.iter().map(count).sum() {
        plot.legend.push((class, plural(total, noun)));
    }
}

fn name(bucket: &CallBucket) -> String {
    match bucket.totals.calls {
        1 => format!("call {}", grouped(bucket.first_call)),
        calls => format!("{} calls from {}", grouped(calls), grouped(bucket.first_call)),
    }
}

fn context(costs: &Costs, conversation: &ConversationCurves) -> Plot {
    let base = if costs.plan.is_some() { ScenarioName::NoCache } else { ScenarioName::Recorded };
    let mut curves: Vec<&Curve> = Vec::new();
    for curve in
        conversation.curves.iter().filter(|it| [base, ScenarioName::Compaction].contains(&it.name))
    {
        if curves.iter().all(|drawn| drawn.context != curve.context) {
            curves.push(curve);
        }
    }
    let largest = f64::from(curves.iter().map(|curve| curve.peak()).max().unwrap_or(0).max(5));
    // The context window is drawn only if the prompts come near it. Otherwise it would stretch the
    // axis, and the curves would look flat.
    let window = conversation.window.map(f64::from).filter(|&window| window <= 4.0 * largest);
    let caption = match conversation.window.map(f64::from) {
        Some(size) => format!(
            "The largest prompt takes {} of the window of {} tokens.",
            percent(curves.first().map_or(0.0, |base| f64::from(base.peak()) / size)),
            token_label(size)
        ),
        None => "The model's window is not known.".to_owned(),
    };
    let title = format!("Context size{}", wording::which_conversation(costs, conversation));
    let mut plot = Plot::new(title, caption, window.unwrap_or(0.0).max(largest), token_label);
    for curve in curves {
        let label = format!("{}, up to {}", curve.name.as_str(), tokens(curve.peak().into()));
        plot.line(
            curve.name.as_str(),
            label,
            spread(curve.context.iter().map(|&size| size.into())),
        );
    }
    if let Some(size) = window {
        plot.line("window", "window".to_owned(), [(0.0, size), (1.0, size)].into_iter());
    }
    number_calls(&mut plot, conversation.calls, 0.0);
    plot
}

fn hit_rate(days: &[BillGroup]) -> Option<Plot> {
    let dated = days.iter().filter(|day| !day.name.starts_with('('));
    let rated: Vec<_> = dated.filter_map(|day| Some((day, day.totals.hit_rate()?))).collect();
    let shown = &rated[rated.len().saturating_sub(MOST_DAYS)..];
    if shown.len() < 2 {
        return None;
    }
    let caption = format!(
        "The share of prompt tokens read from the cache on each day (UTC), starting on {}.",
        shown.first()?.0.name
    );
    let mut plot = Plot::new("Hit rate by day".to_owned(), caption, 1.0, percent);
    // The chart has at least seven slots, so that a log of a few days does not get very wide bars.
    let slots = shown.len().max(7);
    for (place, (day, rate)) in shown.iter().enumerate() {
        let tip =
            format!("{}: {} over {}", day.name, percent(*rate), plural(day.totals.calls, "call"));
        plot.bar("read", (place, slots), [0.0, rate.max(0.005)], &tip);
        if place % slots.div_ceil(7) == 0 {
            plot.tick((place as f64 + 0.5) / slots as f64, day.name.clone());
        }
    }
    Some(plot)
}
