//! Finds the format of a record without asking every format about it.

use rustc_hash::FxHashMap;

use super::sink::LogFormat;
use crate::ingest::json::{Json, KeyHash};

/// A bit for each format, by its position in the list.
type FormatSet = u64;

pub struct FormatIndex {
    formats: &'static [LogFormat],
    /// The formats that name each key in [`LogFormat::keys`], and those that name none.
    by_key: FxHashMap<KeyHash, FormatSet>,
    without_keys: FormatSet,
}

impl FormatIndex {
    pub fn new(formats: &'static [LogFormat]) -> Self {
        let (mut by_key, mut without_keys) = (FxHashMap::default(), 0);
        for (position, format) in formats.iter().enumerate() {
            without_keys |= FormatSet::from(format.keys.is_empty()) << position;
            for key in format.keys {
                *by_key.entry(KeyHash::of(key)).or_default() |= 1 << position;
            }
        }
        Self { formats, by_key, without_keys }
    }

    /// The first format in the list that recognises the record.
    pub fn find(&self, record: Json) -> Option<&'static LogFormat> {
        let named = record.key_hashes().filter_map(|key| self.by_key.get(&key));
        let mut candidates = named.fold(self.without_keys, |all, more| all | more);
        let mut positions = std::iter::from_fn(|| {
            let first = (candidates != 0).then(|| candidates.trailing_zeros() as usize)?;
            candidates &= candidates - 1;
            Some(first)
        });
        let found = positions.find(|&position| (self.formats[position].recognises)(record));
        debug_assert_eq!(
            found,
            self.formats.iter().position(|format| (format.recognises)(record)),
            "a format recognises a record that has none of its `keys`"
        );
        found.map(|position| &self.formats[position])
    }
}
