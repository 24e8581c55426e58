//! Joins each request configuration with what the catalog knows about its model.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::catalog::{Catalog, Model};
use crate::model::{Api, Call, CallId, ModelSpec, RequestConfig, Setting, SettingKind, hash, mix};

pub struct Profile {
    pub model: Model,
    /// The request's settings, without those that only state the model's default.
    pub settings: Vec<Setting>,
    /// For each section of the prompt, a hash of everything besides the prompt's text that its
    /// cache entries depend on: the provider, the model and some settings.
    pub salts: [u64; 3],
    /// The context window, if the log states it.
    pub window: Option<u32>,
}

/// The profile of every call. Most calls share one of a few.
pub struct Profiles {
    distinct: Vec<Profile>,
    of_call: Vec<u32>,
}

impl Profiles {
    pub fn new(calls: &[Call], catalog: &Catalog) -> Self {
        let (mut distinct, mut known) = (Vec::new(), FxHashMap::default());
        let of_call = calls.iter().map(|call| {
            *known.entry(Arc::as_ptr(&call.config)).or_insert_with(|| {
                distinct.push(Profile::new(&call.config, catalog));
                distinct.len() as u32 - 1
            })
        });
        Self { of_call: of_call.collect(), distinct }
    }

    pub fn of(&self, call: CallId) -> &Profile {
        &self.distinct[self.of_call[call] as usize]
    }

    /// The profile of some call, for each distinct configuration.
    pub fn distinct(&self) -> &[Profile] {
        &self.distinct
    }

    pub fn spec(&self, call: CallId) -> &ModelSpec {
        self.of(call).model.spec()
    }
}

impl Profile {
    fn new(route: &RequestConfig, catalog: &Catalog) -> Self {
        let model = catalog.model(&route.model, route.billing);
        let mut settings = route.settings.clone();
        settings.retain(|setting| !states_default(setting, model.spec()));
        // OpenAI's two APIs turn the same messages into different prompts.
        let server = mix(route.billing.provider as u64, u64::from(route.api == Api::Responses));
        let server = mix(server, route.upstream.as_deref().map_or(0, hash));
        let mut salts = [mix(server, hash(&route.requested_model)), 0, 0];
        for setting in &settings {
            let salt = &mut salts[setting.level as usize];
            *salt = mix(*salt, mix(setting.kind as u64, hash(&setting.value)));
        }
        Self { model, settings, salts, window: route.window }
    }

    /// Whether the model's default for this kind of setting is known.
    pub fn knows_default(&self, kind: SettingKind) -> bool {
        match kind {
            SettingKind::Effort => self.model.spec().default_effort.is_some(),
            SettingKind::Thinking => self.model.spec().default_thinking.is_some(),
            _ => true,
        }
    }
}

fn states_default(setting: &Setting, spec: &ModelSpec) -> bool {
    match setting.kind {
        SettingKind::Effort => {
            Some(setting.value.trim_matches('"')) == spec.default_effort.as_deref()
        }
        SettingKind::Thinking => {
            let default = spec.default_thinking.as_deref().unwrap_or("disabled");
            setting.value == format!(r#"{{"type":"{default}"}}"#)
        }
        _ => false,
    }
}
