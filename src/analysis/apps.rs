//! Decides which application each call belongs to.
//!
//! A label such as `app` or `service` decides, if the call has one. Otherwise a call belongs to the
//! application of its conversation, and conversations are grouped by the tools and system prompt
//! that they start with.

use std::ops::Index;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::ingest::CallLog;
use crate::model::{
    App, AppId, Call, CallId, Fingerprint, Labels, Prompt, Section, fixed_words, hash, mix,
    sensitive, sentences,
};

/// The labels that name an application, in order of precedence.
const APP_LABELS: [&str; 4] = ["app", "service", "agent", "project"];
/// Prompts are read in parallel, this many at a time, to bound the memory that their text takes.
const PROMPTS_PER_BATCH: usize = 4096;

pub struct Apps {
    apps: Vec<Arc<App>>,
    of_call: Vec<AppId>,
}

impl Index<AppId> for Apps {
    type Output = Arc<App>;

    fn index(&self, id: AppId) -> &Arc<App> {
        &self.apps[id.index()]
    }
}

/// A provisional grouping of calls into applications, made before all parents are known.
pub struct AppGrouping {
    candidates: Vec<App>,
    of_call: Vec<AppId>,
}

impl AppGrouping {
    /// `parent_of` must give an earlier call.
    pub fn new(log: &CallLog, parent_of: impl Fn(CallId) -> Option<CallId>) -> Self {
        // First, each label and each distinct preamble gets an id of its own.
        let (mut by_label, mut by_preamble) = (FxHashMap::default(), FxHashMap::default());
        let mut by_label_set = vec![None; log.label_sets.all().len()];
        let mut first_calls = Vec::new();
        let mut of_call: Vec<AppId> = Vec::with_capacity(log.calls.len());
        for (id, call) in CallId::enumerate(&log.calls) {
            let mut new_app = || {
                first_calls.push((call, 0));
                AppId(first_calls.len() as u32 - 1)
            };
            let labelled = *by_label_set[call.labels.index()].get_or_insert_with(|| {
                Some(*by_label.entry(app_label(log.labels(call))?).or_insert_with(&mut new_app))
            });
            let app = match (labelled, parent_of(id)) {
                (Some(app), _) => app,
                (None, Some(parent)) => {
                    of_call.push(of_call[parent]);
                    continue;
                }
                (None, None) => {
                    let preamble = log.prompts.preamble_key(call.prompt.unwrap_or_default());
                    *by_preamble.entry(preamble).or_insert_with(new_app)
                }
            };
            first_calls[app.index()].1 += 1;
            of_call.push(app);
        }
        // Then similar preambles are merged.
        let mut clusters = Clusters::default();
        let mut merged = Vec::with_capacity(first_calls.len());
        for batch in first_calls.chunks(PROMPTS_PER_BATCH) {
            let described: Vec<_> =
                batch.par_iter().map(|&(call, starts)| Cluster::of(log, call, starts)).collect();
            merged.extend(described.into_iter().map(|cluster| clusters.add(cluster)));
        }
        let leaders = clusters.leaders();
        of_call.iter_mut().for_each(|app| *app = leaders[merged[app.index()].index()]);
        Self { candidates: clusters.all.into_iter().map(|cluster| cluster.app).collect(), of_call }
    }

    pub fn of(&self, call: CallId) -> AppId {
        self.of_call[call]
    }

    /// Moves each unlabelled call to the application of its parent, now that all links are known,
    /// and gives the applications unique names.
    pub fn finish(mut self, log: &CallLog, parent_of: impl Fn(CallId) -> Option<CallId>) -> Apps {
        for id in CallId::all(log.calls.len()) {
            if let Some(parent) = parent_of(id)
                && self.of_call[id] != self.of_call[parent]
                && app_label(log.labels(log.call(id))).is_none()
            {
                self.of_call[id] = self.of_call[parent];
            }
        }
        let mut uses = FxHashMap::<String, u32>::default();
        Apps::of_calls(self.of_call, self.candidates.len(), |id| {
            let mut app = self.candidates[id.index()].clone();
            if !app.is_labelled() {
                app.name = sensitive::masked(&app.name);
            }
            let count = uses.entry(app.name.clone()).or_default();
            *count += 1;
            if *count > 1 {
                app.name = format!("{} ({count})", app.name);
                app.name_without_text = format!("{}-{count}", app.name_without_text);
            }
            app
        })
    }
}

impl Apps {
    /// Drops those of the `count` applications that have no call, and renumbers the rest.
    fn of_calls(mut of_call: Vec<AppId>, count: usize, mut app: impl FnMut(AppId) -> App) -> Self {
        let (mut new_ids, mut apps) = (vec![None; count], Vec::new());
        for id in &mut of_call {
            *id = *new_ids[id.index()].get_or_insert_with(|| {
                apps.push(App { calls: 0, ..app(*id) });
                AppId(apps.len() as u32 - 1)
            });
            apps[id.index()].calls += 1;
        }
        Self { apps: apps.into_iter().map(Arc::new).collect(), of_call }
    }

    /// Restricts the applications to these calls. The applications keep their names.
    pub fn only(&self, calls: impl Iterator<Item = CallId>) -> Self {
        let of_call = calls.map(|call| self.of(call)).collect();
        Self::of_calls(of_call, self.apps.len(), |id| App::clone(&self[id]))
    }

    pub fn of(&self, call: CallId) -> AppId {
        self.of_call[call]
    }

    /// Gives each application a name that holds no prompt text.
    pub fn hide_prompt_text(&mut self) {
        self.apps.iter_mut().for_each(|app| Arc::make_mut(app).hide_prompt_text());
    }

    /// Every application, in the order of their ids.
    pub fn all(&self) -> &[Arc<App>] {
        &self.apps
    }
}

pub fn app_label(labels: &Labels) -> Option<&str> {
    let ranked = labels.iter().filter_map(|(name, value)| {
        Some((APP_LABELS.iter().position(|label| *label == name)?, value))
    });
    ranked.min().map(|(_, value)| value)
}

/// The fingerprint of a prompt's tools and system prompt.
pub fn fingerprint(log: &CallLog, prompt: Prompt) -> Fingerprint {
    Fingerprint::of(&system_text(log, prompt), tool_identities(log, prompt))
}

fn system_text(log: &CallLog, prompt: Prompt) -> String {
    log.text(log.prompts.beyond(0, prompt[Section::System]))
}

fn tool_identities(log: &CallLog, prompt: Prompt) -> impl Iterator<Item = u64> {
    log.prompts.back_from(prompt[Section::Tools]).map(|tool| log.prompts.block(tool).identity)
}

/// Conversations whose tools and system prompts are nearly the same.
struct Cluster {
    app: App,
    /// A hash of the first `OPENING_WORDS` words of the system prompt. `None` if it has fewer
    /// words.
    opening: Option<u64>,
    conversations: u64,
}

impl Cluster {
    const OPENING_WORDS: usize = 24;

    fn of(log: &CallLog, call: &Call, conversations: u64) -> Self {
        let prompt = call.prompt.unwrap_or_default();
        let is_bare = prompt[Section::Tools].is_empty() && prompt[Section::System].is_empty();
        if let Some(name) = app_label(log.labels(call)).or(is_bare.then_some(App::UNNAMED)) {
            let (name, name_without_text) = (name.to_owned(), name.to_owned());
            let app =
                App { name, name_without_text, fingerprint: None, calls: 0, hidden_name: None };
            return Self { app, opening: None, conversations };
        }
        let text = system_text(log, prompt);
        let name = first_words(&text).unwrap_or_else(|| {
            let first_tools = log.prompts.beyond(0, prompt[Section::Tools]).into_iter().take(3);
            match log.tool_names(first_tools).join(", ") {
                names if names.is_empty() => App::UNNAMED.to_owned(),
                names => format!("tools: {names}"),
            }
        });
        let app = App {
            name_without_text: format!("app-{:06x}", hash(&name) >> 40),
            name,
            fingerprint: Some(Fingerprint::of(&text, tool_identities(log, prompt))),
            calls: 0,
            hidden_name: None,
        };
        let opening: Vec<_> = fixed_words(&text).take(Self::OPENING_WORDS).map(hash).collect();
        let opening =
            (opening.len() == Self::OPENING_WORDS).then(|| opening.into_iter().fold(0, mix));
        Self { app, opening, conversations }
    }
}

/// The start of the first sentence that has no digit. Sentences with digits are skipped, so that a
/// clock or an id at the top of the prompt does not rename the application in every recording.
fn first_words(system_prompt: &str) -> Option<String> {
    const MOST_CHARACTERS: usize = 48;
    const SENTENCES_TRIED: usize = 4;
    let has_digit = |text: &str| text.bytes().any(|byte| byte.is_ascii_digit());
    let worded = || sentences(system_prompt).filter(|text| fixed_words(text).next().is_some());
    let sentence = worded().take(SENTENCES_TRIED).find(|text| !has_digit(text));
    let mut name = String::new();
    for word in sentence.or(worded().next())?.split_whitespace().filter(|word| !has_digit(word)) {
        if !name.is_empty() && name.chars().count() + word.chars().count() >= MOST_CHARACTERS {
            break;
        }
        name.extend(word.chars().take(MOST_CHARACTERS).chain([' ']));
    }
    let name = name.trim_matches(|c: char| c.is_whitespace() || "#*.,:;。".contains(c));
    (!name.is_empty()).then(|| name.to_owned())
}

#[derive(Default)]
struct Clusters {
    all: Vec<Cluster>,
    /// Maps each fingerprint sample to the first cluster that has that sample.
    by_sample: FxHashMap<(u8, u16), AppId>,
}

impl Clusters {
    /// How many samples of each fingerprint are indexed. A similar prompt shares at least a third
    /// of all samples, so it almost surely shares one of these.
    const SAMPLES_INDEXED: usize = 24;

    /// Adds a prompt to the cluster that it resembles most, or starts a cluster with it.
    fn add(&mut self, new: Cluster) -> AppId {
        let id = AppId(self.all.len() as u32);
        if let Some(fingerprint) = &new.app.fingerprint {
            if let Some(similar) = self.most_similar(fingerprint) {
                self.all[similar.index()].conversations += new.conversations;
                return similar;
            }
            for sample in fingerprint.samples().take(Self::SAMPLES_INDEXED) {
                self.by_sample.entry(sample).or_insert(id);
            }
        }
        self.all.push(new);
        id
    }

    fn most_similar(&self, fingerprint: &Fingerprint) -> Option<AppId> {
        let mut candidates: Vec<_> =
            fingerprint.samples().filter_map(|sample| self.by_sample.get(&sample)).collect();
        candidates.sort_unstable();
        candidates.dedup();
        let similar = candidates.into_iter().rev().filter_map(|&id| {
            let other = self.all[id.index()].app.fingerprint.as_ref()?;
            other.resembles(fingerprint).then(|| (other.agreement(fingerprint), id))
        });
        similar.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, id)| id)
    }

    /// For each cluster, the id of the cluster that represents its application.
    ///
    /// A system prompt that is mostly retrieved text forms many small clusters with the same
    /// opening, and these are one application. A few large clusters with the same opening are
    /// separate applications that share a company's standard introduction.
    fn leaders(&self) -> Vec<AppId> {
        const MANY_CLUSTERS: u64 = 4;
        let mut by_opening = FxHashMap::default();
        for (id, cluster) in (0..).map(AppId).zip(&self.all) {
            if let Some(opening) = cluster.opening {
                let (_, clusters, conversations) = by_opening.entry(opening).or_insert((id, 0, 0));
                *clusters += 1;
                *conversations += cluster.conversations;
            }
        }
        let leader = |(id, cluster): (AppId, &Cluster)| match cluster
            .opening
            .map(|opening| by_opening[&opening])
        {
            Some((first, clusters, conversations))
                if clusters >= MANY_CLUSTERS && clusters * clusters >= conversations =>
            {
                first
            }
            _ => id,
        };
        (0..).map(AppId).zip(&self.all).map(leader).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::first_words;

    #[test]
    fn an_application_is_named_after_its_first_fixed_words() {
        for (prompt, name) in [
            ("You are Acme's shop bot. Be brief.", Some("You are Acme's shop bot")),
            ("Now: 2026-12-15T10:00:20Z. You are a tutor. Be kind.", Some("You are a tutor")),
            ("# Support agent\n\nBe brief.", Some("Support agent")),
            ("Request 7 for the tutor", Some("Request for the tutor")),
            ("你是商店的客服。请简短回答。", Some("你是商店的客服")),
            (
                "You answer questions about orders and about refunds for a shop",
                Some("You answer questions about orders and about"),
            ),
            ("09:00", None),
        ] {
            assert_eq!(first_words(prompt).as_deref(), name, "{prompt}");
        }
    }
}
