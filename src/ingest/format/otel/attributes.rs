//! A span's attributes, however an exporter lays them out.

use crate::ingest::json::{Arena, Json, keys};

/// The attributes as one object, whose keys contain dots.
///
/// The console exporter writes them that way. OTLP and Jaeger write a list of keys and values, and
/// OTLP wraps each value in its type, as in `{"intValue": 7}`.
pub fn of<'j>(holder: Json<'j>, arena: Arena<'j>) -> Json<'j> {
    let listed = holder.one_of(keys!["attributes", "tags"]);
    if !listed.is_list() {
        return listed;
    }
    let untyped = |value: Json<'j>| value.fields().next().map_or(value, |(_, inner)| inner);
    arena.object(listed.items().map(|pair| (pair["key"].str(), untyped(pair["value"]))))
}

/// The attributes whose keys start with `prefix` and a dot, with that removed.
pub fn under<'j>(attributes: Json<'j>, prefix: &str) -> impl Iterator<Item = (&'j str, Json<'j>)> {
    (attributes.fields())
        .filter_map(move |(key, value)| Some((key.strip_prefix(prefix)?.strip_prefix('.')?, value)))
}

/// The first of these lists that the span has: as one attribute, or flattened as `key.0.role`.
pub fn list<'j>(attributes: Json<'j>, keys: &[&str], arena: Arena<'j>) -> Json<'j> {
    let list = |key: &&str| match attributes[*key] {
        Json::Null => unflatten(&mut Vec::from_iter(under(attributes, key)), 0, arena),
        whole => whole,
    };
    keys.iter().map(list).find(Json::exists).unwrap_or_default()
}

/// Builds a nested value from dotted paths. For example, `0.role = "user"` becomes `[{"role":
/// "user"}]`.
fn unflatten<'j>(leaves: &mut [(&'j str, Json<'j>)], depth: u32, arena: Arena<'j>) -> Json<'j> {
    const DEEPEST: u32 = 12;
    match *leaves {
        [] => return Json::Null,
        [(path, value), ..] if path.is_empty() || depth == DEEPEST => return value,
        _ => {}
    }
    let split = |path: &'j str| match path.bytes().position(|byte| byte == b'.') {
        Some(dot) => (&path[..dot], &path[dot + 1..]),
        None => (path, ""),
    };
    let is_list =
        leaves.iter().all(|(path, _)| split(path).0.bytes().all(|it| it.is_ascii_digit()));
    // Sorting indices by their length first puts 9 before 10.
    leaves.sort_by_key(|(path, _)| (if is_list { split(path).0.len() } else { 0 }, split(path).0));
    let members = leaves.chunk_by_mut(|a, b| split(a.0).0 == split(b.0).0).map(|group| {
        let key = split(group[0].0).0;
        group.iter_mut().for_each(|(path, _)| *path = split(path).1);
        (key, unflatten(group, depth + 1, arena))
    });
    if is_list { arena.list(members.map(|(_, item)| item)) } else { arena.object(members) }
}
