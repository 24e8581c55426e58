//! Gathers the calls of all files, sharing what they have in common, and puts them in time order.

use std::hash::Hash;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{PassedOver, ReadOptions, Traffic};
use crate::input::{Problem, Store};
use crate::model::{Call, Draft, Labels, Place, Prompt, Prompts, Route};

#[derive(Default)]
pub struct Collector {
    calls: Vec<Call>,
    prompts: Prompts,
    routes: FxHashSet<Arc<Route>>,
    labels: FxHashSet<Arc<Labels>>,
    pub passed_over: PassedOver,
    pub problems: Vec<Problem>,
}

fn shared<T: Eq + Hash>(known: &mut FxHashSet<Arc<T>>, value: T) -> Arc<T> {
    known.get(&value).cloned().unwrap_or_else(|| {
        let value = Arc::new(value);
        known.insert(value.clone());
        value
    })
}

impl Collector {
    pub fn add(&mut self, file: u32, line: u32, draft: Draft) {
        let prompt = draft.parts.map(|parts| {
            let mut prompt = Prompt::default();
            for (field, part) in parts {
                for (index, element) in (0..).zip(&part.elements) {
                    let place = Place { field, index: part.listed.then_some(index) };
                    self.prompts.push_element(&mut prompt, element, place, draft.follows.is_none());
                }
            }
            prompt
        });
        self.calls.push(Call {
            file,
            line,
            time: draft.time,
            route: shared(&mut self.routes, draft.route),
            labels: shared(&mut self.labels, draft.labels),
            prompt,
            follows: draft.follows.map(Box::new),
            reply: self.prompts.add_blocks(&draft.reply, None),
            answer: draft.answer,
        });
    }

    pub fn finish(self, store: Store, options: &ReadOptions) -> Traffic {
        let Self { mut calls, mut prompts, passed_over, mut problems, .. } = self;
        prompts.forget_elements();
        sort_by_time(&mut calls);
        if options.since.is_some() || options.until.is_some() {
            let in_range = |time| {
                options.since.is_none_or(|since| time >= since)
                    && options.until.is_none_or(|until| time < until)
            };
            calls.retain(|call| call.time.is_some_and(in_range));
        }
        problems.sort();
        Traffic { calls, prompts, passed_over, store, problems }
    }
}

/// An undated call stays behind the call before it in its file.
fn sort_by_time(calls: &mut [Call]) {
    if !calls.is_sorted_by_key(|call| call.file) {
        calls.sort_by_cached_key(|call| call.file);
    }
    let mut last = (0, None);
    // The keys are computed once each, in order.
    calls.sort_by_cached_key(|call| {
        last = (call.file, call.time.or(last.1.filter(|_| last.0 == call.file)));
        last.1
    });
}
