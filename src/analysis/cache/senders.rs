//! The latest call that sent each prefix.

use crate::model::{CallId, prefetch};

/// A hash table with linear probing. The standard one cannot prefetch, and this one has an entry
/// for almost every message of the log, so nearly every lookup would wait for main memory.
pub(super) struct Senders {
    slots: Vec<SenderSlot>,
    len: usize,
}

/// The key is in two halves, so that a slot takes 12 bytes and not 16.
#[derive(Clone, Copy, Default)]
struct SenderSlot {
    key: [u32; 2],
    sender: Option<CallId>,
}

impl Senders {
    pub fn with_room_for(keys: usize) -> Self {
        Self { slots: vec![SenderSlot::default(); keys + keys / 2 + 16], len: 0 }
    }

    pub fn prefetch(&self, key: u64) {
        prefetch(&self.slots[self.home(key)]);
    }

    pub fn get(&self, key: u64) -> Option<CallId> {
        self.slots[self.find(key)].sender
    }

    /// Returns the previous sender. `key` must be a well-mixed hash.
    #[inline]
    pub fn insert(&mut self, key: u64, sender: CallId) -> Option<CallId> {
        let (at, slot) = (self.find(key), SenderSlot { key: halves(key), sender: Some(sender) });
        let previous = std::mem::replace(&mut self.slots[at], slot).sender;
        self.len += usize::from(previous.is_none());
        if self.len * 4 > self.slots.len() * 3 {
            self.grow();
        }
        previous
    }

    #[cold]
    fn grow(&mut self) {
        let old = std::mem::replace(self, Self::with_room_for(2 * self.len));
        for SenderSlot { key: [high, low], sender } in old.slots {
            if let Some(sender) = sender {
                self.insert(u64::from(high) << 32 | u64::from(low), sender);
            }
        }
    }

    fn home(&self, key: u64) -> usize {
        ((u128::from(key) * self.slots.len() as u128) >> 64) as usize
    }

    /// The slot that has the key, or the free one where it belongs.
    #[inline]
    fn find(&self, key: u64) -> usize {
        let mut at = self.home(key);
        while self.slots[at].sender.is_some() && self.slots[at].key != halves(key) {
            at = if at + 1 == self.slots.len() { 0 } else { at + 1 };
        }
        at
    }
}

fn halves(key: u64) -> [u32; 2] {
    [(key >> 32) as u32, key as u32]
}

#[cfg(test)]
mod tests {
    use rustc_hash::FxHashMap;

    use super::*;
    use crate::model::mix;

    #[test]
    fn agrees_with_a_map_while_it_grows() {
        let (mut senders, mut map) = (Senders::with_room_for(0), FxHashMap::default());
        for id in CallId::all(5000) {
            let key = mix(1, mix(2, id.number()) % 3000);
            assert_eq!(senders.get(key), map.get(&key).copied());
            assert_eq!(senders.insert(key, id), map.insert(key, id));
        }
    }
}
