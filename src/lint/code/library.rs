//! What functions from outside the file do with a value, judged by their names.
//!
//! A value survives only the calls that are known to pass it on. A search that is given the time
//! returns results, not the time.

use super::languages::Language;
use super::value::Value;
use crate::lint::guess;
use crate::lint::names::Words;
use crate::lint::volatile::Volatile;

/// Words in the names of functions that give back their input in another form.
#[rustfmt::skip]
const CONVERTS: &[&str] = &[
    "next", "strip", "lstrip", "rstrip", "trim", "dedent", "cleandoc", "indent", "lower", "upper",
    "encode", "decode", "hex", "int", "itoa", "round", "floor", "some", "ok", "unwrap", "expect",
    "clone", "copy", "deepcopy", "cloned", "copied", "owned", "into", "as", "ref", "ptr", "box",
    "cow", "list", "tuple", "vec", "array", "iter", "keys", "values", "items", "entries", "map",
    "filter", "flatten", "collect", "enumerate", "reversed", "rev", "take", "union", "difference",
    "intersection", "lock", "slice", "substring", "substr", "split", "splitlines", "pad", "stdout",
    "output", "display", "resolve", "absolute", "abspath", "simple", "build", "freeze", "lossy",
    "capitalize", "asdict", "memo",
];
#[rustfmt::skip]
const PRINTS: &[&str] = &[
    "str", "string", "repr", "dumps", "dump", "stringify", "marshal", "json", "join", "sprint",
    "sprintln", "concat", "pformat", "getvalue",
];
/// Words that may stand beside those without changing what they mean.
const GLUE: &[&str] = &[
    "to", "from", "get", "or", "else", "default", "pretty", "safe", "model", "start", "end",
    "left", "right", "case", "space", "mut", "of", "by", "flat", "async", "matches", "path", "buf",
    "utf", "use",
];
#[rustfmt::skip]
const TIME: &[&str] = &[
    "format", "strftime", "isoformat", "iso", "rfc", "utc", "local", "locale", "naive", "in",
    "zoned", "astimezone", "time", "datetime", "timestamp", "ctime", "unix", "hour", "hours",
    "minute", "minutes", "second", "seconds", "secs", "millis", "since", "add", "sub", "subtract",
    "truncate", "fromtimestamp", "tz", "with", "zone", "localtime", "gmtime", "shift", "plus",
    "minus",
];
const DAY: &[&str] = &["date", "day", "days", "weekday", "today"];
const MONTH: &[&str] = &["year", "month"];

/// The kind of value that a call to `path` gives, where that changes.
pub fn source(language: &Language, path: &str, has_arguments: bool) -> Option<Volatile> {
    let matches = |end: &str| {
        let (end, is_allowed) =
            end.strip_suffix("()").map_or((end, true), |end| (end, !has_arguments));
        is_allowed
            && path.strip_suffix(end).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    };
    let name = path.rsplit('.').next()?;
    let lists =
        |ends: &str| !name.is_empty() && ends.contains(name) && ends.split(' ').any(matches);
    language.sources.iter().find(|(ends, _)| lists(ends)).map(|(_, kind)| *kind)
}

/// What a name of unknown origin holds. Bare words such as `time` are also modules and data.
pub fn guess(path: &str) -> Option<Volatile> {
    const VAGUE: &[&str] =
        &["time", "date", "datetime", "timestamp", "uuid", "random", "user", "customer"];
    #[rustfmt::skip]
    const SPELLING: &[&str] = &[
        "str", "text", "info", "format", "formatted", "get", "to", "iso", "string", "local", "utc",
    ];
    let name = path.rsplit('.').next()?;
    guess::from_name(path).filter(|_| !Words::of(name).without(SPELLING).is(VAGUE))
}

pub fn counts_steps(name: &str) -> bool {
    const STEPS: &[&str] =
        &["step", "turn", "turns", "iteration", "round", "calls", "call", "request", "counter"];
    Words::of(name).has(STEPS)
}

/// `value.name`, or what the method or function `name` makes of `value`.
pub fn property<'a>(mut value: Value<'a>, name: &str) -> Value<'a> {
    if value.is_blank() {
        return Value::default();
    }
    let name = Words::of(name);
    let is_time = value.text.marks.iter().any(|mark| mark.kind.is_some_and(Volatile::is_time));
    if name.has(&["sorted", "sort"]) {
        Value { unordered: None, ..value }
    } else if name.starts_with(&["is", "has"])
        || (name.has(&["offset", "zone"]) && !name.has(&["set", "with", "in"]))
        || name.is(&["format tz", "tz"])
    {
        Value::constant()
    } else if is_time
        && !value.composed
        && value.fields.is_none()
        && (name.has(TIME) || name.is(&["to"]) || name.has(DAY) || name.has(MONTH))
    {
        if name.has(DAY) && !name.has(&["time"]) && !name.is(&["format date"]) {
            value.coarsen(Volatile::Date);
        } else if name.has(MONTH) {
            value.coarsen(Volatile::Month);
        }
        value
    } else if !name.without(PRINTS).without(CONVERTS).without(GLUE).is(&[""]) {
        Value::default()
    } else if name.has(PRINTS) {
        value.stringified()
    } else if name.has(CONVERTS) {
        value.prints_sorted &= !name.has(&["keys", "values"]);
        value
    } else {
        Value::default()
    }
}

/// `value[index]`. A slice keeps the order, and the first ten characters of a time are its date.
pub fn element<'a>(mut value: Value<'a>, index: &str) -> Value<'a> {
    if let Some(element) =
        index.trim_matches(['[', ']']).parse().ok().and_then(|at| value.element(at))
    {
        return element.clone();
    }
    let is_slice = index.contains(':') || index.contains("..");
    if index.ends_with("10]") {
        value.coarsen(Volatile::Date);
    }
    let is_part = is_slice || (!value.composed && value.unordered.is_none());
    if is_part { Value { fields: None, elements: None, ..value } } else { Value::default() }
}
