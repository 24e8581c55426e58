//! A span's attributes, however an exporter lays them out.

use std::collections::BTreeMap;

use crate::json::{Json, NULL};

pub struct Attributes<'j>(Vec<(&'j str, &'j Json<'j>)>);

impl<'j> Attributes<'j> {
    /// From a map, or from a list of keys and typed values.
    pub fn of(holder: &'j Json<'j>) -> Self {
        let listed = holder.one_of(&["attributes", "tags"]);
        let untyped =
            |value: &'j Json<'j>| value.fields().first().map_or(value, |(_, inner)| inner);
        let pairs = listed.items().iter().map(|pair| (pair["key"].str(), untyped(&pair["value"])));
        Self(listed.fields().iter().map(|(key, value)| (&**key, value)).chain(pairs).collect())
    }

    pub fn get(&self, keys: &[&str]) -> &'j Json<'j> {
        let value_of = |key: &&str| self.0.iter().find(|(name, _)| name == key);
        keys.iter().find_map(value_of).map_or(&NULL, |(_, value)| value)
    }

    /// The first of these that is there, as a list: in one string, or flattened as `key.0.role`.
    pub fn list(&self, keys: &[&str]) -> Json<'j> {
        let lists = keys.iter().map(|key| match self.get(&[key]) {
            Json::Null => {
                let below = self.0.iter().filter_map(|(name, value)| {
                    Some((name.strip_prefix(key)?.strip_prefix('.')?, *value))
                });
                unflatten(below.collect(), 0)
            }
            whole => whole.clone(),
        });
        lists.into_iter().find(Json::exists).unwrap_or_default()
    }
}

fn unflatten<'j>(leaves: Vec<(&'j str, &'j Json<'j>)>, depth: u32) -> Json<'j> {
    const DEEPEST: u32 = 12;
    match leaves[..] {
        [] => return Json::Null,
        [(path, value), ..] if path.is_empty() || depth == DEEPEST => {
            return value.text().map_or_else(|| value.clone(), Json::from);
        }
        _ => {}
    }
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (path, value) in leaves {
        let (key, rest) = path.split_once('.').unwrap_or((path, ""));
        groups.entry((key.parse::<u32>().ok(), key)).or_default().push((rest, value));
    }
    let is_list = groups.keys().all(|(index, _)| index.is_some());
    let fields =
        groups.into_iter().map(|((_, key), leaves)| (key.into(), unflatten(leaves, depth + 1)));
    if is_list {
        Json::List(fields.map(|(_, item)| item).collect())
    } else {
        Json::Object(fields.collect())
    }
}
