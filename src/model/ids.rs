//! The ids of all responses in one string, which takes half the memory of one string each.

use std::num::NonZeroU32;
use std::ops::Index;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ResponseId {
    start: u32,
    len: NonZeroU32,
}

#[derive(Default)]
pub struct ResponseIds(String);

impl ResponseIds {
    /// An empty id is none.
    pub fn add(&mut self, id: &str) -> Option<ResponseId> {
        let (start, len) = (self.0.len().try_into().ok()?, NonZeroU32::new(id.len() as u32)?);
        self.0.push_str(id);
        Some(ResponseId { start, len })
    }
}

impl Index<ResponseId> for ResponseIds {
    type Output = str;

    fn index(&self, id: ResponseId) -> &str {
        &self.0[id.start as usize..][..id.len.get() as usize]
    }
}
