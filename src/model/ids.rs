//! Identifiers for calls and responses.

use std::num::NonZeroU32;
use std::ops::{Index, IndexMut};

use rayon::prelude::*;

/// A call's position in the log, which is sorted by time.
///
/// Each stage of the analysis keeps a list with one value per call. A `CallId` indexes all such
/// lists. It holds the position counted from 1, so that an `Option<CallId>` takes no more room.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CallId(NonZeroU32);

impl Default for CallId {
    fn default() -> Self {
        Self::new(0)
    }
}

impl CallId {
    pub const fn new(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index as u32))
    }

    pub const fn index(self) -> usize {
        self.0.get() as usize - 1
    }

    /// The ids of the first `count` calls, in order.
    pub fn all(count: usize) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator + Clone {
        (0..count).map(Self::new)
    }

    /// The same ids as [`CallId::all`], for work on several threads.
    pub fn all_in_parallel(count: usize) -> impl IndexedParallelIterator<Item = Self> {
        (0..count).into_par_iter().map(Self::new)
    }

    /// The call just before this one in time, in any conversation.
    pub fn previous(self) -> Option<Self> {
        NonZeroU32::new(self.0.get() - 1).map(Self)
    }

    /// The position counted from 1, as reports show it.
    pub fn number(self) -> u64 {
        self.0.get().into()
    }

    /// Pairs each value of a per-call list with the id of its call.
    pub fn enumerate<T>(
        values: &[T],
    ) -> impl DoubleEndedIterator<Item = (Self, &T)> + ExactSizeIterator + Clone {
        Self::all(values.len()).zip(values)
    }
}

impl<T> Index<CallId> for [T] {
    type Output = T;

    fn index(&self, id: CallId) -> &T {
        &self[id.index()]
    }
}

impl<T> IndexMut<CallId> for [T] {
    fn index_mut(&mut self, id: CallId) -> &mut T {
        &mut self[id.index()]
    }
}

impl<T> Index<CallId> for Vec<T> {
    type Output = T;

    fn index(&self, id: CallId) -> &T {
        &self[id.index()]
    }
}

impl<T> IndexMut<CallId> for Vec<T> {
    fn index_mut(&mut self, id: CallId) -> &mut T {
        &mut self[id.index()]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ResponseId(NonZeroU32);

/// Whether a response id is long enough to come from a real provider. Mocks reuse short ids, so a
/// short id does not identify a call.
pub fn is_provider_id(id: &str) -> bool {
    id.len() >= 20
}

const MADE_UP: &str = "local-";

/// An id for a call whose log has none from the provider. Copies of a record get the same `key`.
pub fn made_up_id(key: u64) -> String {
    format!("{MADE_UP}{key:016x}")
}

pub fn is_made_up_id(id: &str) -> bool {
    id.starts_with(MADE_UP)
}

/// The ids of all responses, joined into one string. This takes half the memory of separate
/// strings. Each id is preceded by its length, as one `char`, and a [`ResponseId`] is the offset of
/// that character plus one.
#[derive(Default)]
pub struct ResponseIds(String);

impl ResponseIds {
    /// Stores an id. An empty id counts as no id, and so does one of tens of kilobytes.
    pub fn add(&mut self, id: &str) -> Option<ResponseId> {
        let start = NonZeroU32::new((self.0.len() + 1).try_into().ok()?)?;
        self.0.push(char::from_u32(id.len() as u32).filter(|_| !id.is_empty())?);
        self.0.push_str(id);
        Some(ResponseId(start))
    }
}

impl Index<ResponseId> for ResponseIds {
    type Output = str;

    fn index(&self, id: ResponseId) -> &str {
        let mut chars = self.0[id.0.get() as usize - 1..].chars();
        let len = chars.next().map_or(0, |len| len as usize);
        &chars.as_str()[..len]
    }
}
