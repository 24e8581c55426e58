//! What a log says about who made a call: `session`, `project`, `user`, `team` and the like.

use std::num::NonZeroU64;
use std::ops::Index;

use super::hash;
use super::sensitive::disguised_label;

/// A call's labels, as pairs of a name and a value. Each name occurs only once.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Labels {
    /// The pairs are kept in one string, so that they take one allocation and compare quickly. Each
    /// name and each value is preceded by its length in bytes, encoded as one `char`.
    text: String,
    /// The hash of the value of each [`OwnerLabel`]. Linking compares these many times for each call.
    owners: [Option<NonZeroU64>; OwnerLabel::ALL.len()],
}

/// The position of a call's labels in [`LabelSets`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LabelsId(u32);

impl LabelsId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The labels of all calls. Calls with the same labels share one set.
#[derive(Default)]
pub struct LabelSets(Vec<Labels>);

impl LabelSets {
    pub fn add(&mut self, labels: Labels) -> LabelsId {
        self.0.push(labels);
        LabelsId(self.0.len() as u32 - 1)
    }

    /// Every set, in the order of their ids. Some may belong to calls that were left out.
    pub fn all(&self) -> &[Labels] {
        &self.0
    }
}

impl Index<LabelsId> for LabelSets {
    type Output = Labels;

    fn index(&self, id: LabelsId) -> &Labels {
        &self.0[id.index()]
    }
}

/// A label that says whose call it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OwnerLabel {
    Session,
    User,
    Tenant,
    Service,
    App,
}

impl OwnerLabel {
    pub const ALL: [Self; 5] = [Self::Session, Self::User, Self::Tenant, Self::Service, Self::App];

    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "session" => Self::Session,
            "user" => Self::User,
            "tenant" => Self::Tenant,
            "service" => Self::Service,
            "app" => Self::App,
            _ => return None,
        })
    }
}

/// The greatest length that can safely be encoded as a `char`: the surrogates come next. A longer
/// name or value is truncated.
const LONGEST: usize = 0xd7ff;

impl Labels {
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        Self::decode(&self.text)
    }

    #[inline]
    fn decode(mut rest: &str) -> impl Iterator<Item = (&str, &str)> {
        let mut next_part = move || {
            let mut chars = rest.chars();
            let len = chars.next()? as usize;
            let part;
            (part, rest) = chars.as_str().split_at_checked(len)?;
            Some(part)
        };
        std::iter::from_fn(move || Some((next_part()?, next_part()?)))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.iter().find(|(own, _)| *own == name).map(|(_, value)| value)
    }

    pub fn session(&self) -> Option<&str> {
        self.owner(OwnerLabel::Session).and_then(|_| self.get("session"))
    }

    /// The hash of a label's value.
    pub fn owner(&self, label: OwnerLabel) -> Option<u64> {
        self.owners[label as usize].map(NonZeroU64::get)
    }

    /// All the names and values in one string, which [`Self::without_secrets`] reads.
    pub fn encoded(&self) -> &str {
        &self.text
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.owners = Default::default();
    }

    /// Adds a label, unless `value` is missing or empty, or a label with this name exists already.
    #[inline]
    pub fn add(&mut self, name: &str, value: Option<&str>) {
        if let Some(value) = value.filter(|value| !value.is_empty() && self.get(name).is_none()) {
            self.text.reserve(112_usize.saturating_sub(self.text.len()));
            self.push(name, value);
        }
    }

    #[inline]
    fn push(&mut self, name: &str, value: &str) {
        let [name, value] = [name, value].map(|part| &part[..part.floor_char_boundary(LONGEST)]);
        if let Some(label) = OwnerLabel::named(name) {
            self.owners[label as usize] = NonZeroU64::new(hash(value));
        }
        for part in [name, value] {
            self.text.push(char::from_u32(part.len() as u32).unwrap_or_default());
            self.text.push_str(part);
        }
    }

    /// Adds all the labels of `others`. Each replaces any label of the same name.
    pub fn overwrite(&mut self, others: &Self) {
        if !self.text.starts_with(&others.text) {
            let own = std::mem::replace(self, others.clone());
            own.iter().for_each(|(name, value)| self.add(name, Some(value)));
        }
    }

    /// The `encoded` labels, with any API key or password replaced by its hash.
    pub fn without_secrets(encoded: &str) -> Self {
        let mut copy = Self { text: String::with_capacity(encoded.len()), ..Self::default() };
        Self::decode(encoded)
            .for_each(|(name, value)| copy.push(name, &disguised_label(name, value)));
        copy
    }
}
