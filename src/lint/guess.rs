//! Guesses what a value is from its name or its label, where its origin is out of sight.

use super::names::Words;
use super::volatile::Volatile;

/// Words that say how a value is got or spelled, not what it is.
#[rustfmt::skip]
const FILLER: &[&str] = &[
    "get", "the", "str", "string", "text", "formatted", "format", "fmt", "iso", "utc", "local",
    "locale", "pretty", "readable", "human", "value", "info", "ms", "millis", "upper", "lower",
    "strftime", "isoformat", "rfc", "to", "s", "plugin", "self", "this", "line", "section", "and",
];
/// Names for a bag of values: `ctx.now` means what `now` means, while `order.date` does not.
#[rustfmt::skip]
const BAGS: &[&str] = &[
    "env", "ctx", "context", "sys", "system", "runtime", "vars", "variables", "params", "args",
    "options", "opts", "props", "input", "inputs", "state", "deps", "environment", "config",
];
const NOW: &[&str] = &["current", "cur", "curr", "now", "today", "todays"];

/// `path` is a name, or names joined by dots.
pub fn from_name(path: &str) -> Option<Volatile> {
    let full =
        Some(Words::of(path)).filter(|name| !name.ends_with(&["format", "fmt"]))?.without(FILLER);
    let name: Words = full.iter().skip_while(|word| BAGS.contains(word)).collect();
    time(&name)
        .or_else(|| id(&name))
        .or_else(|| person(&name))
        .or_else(|| surroundings(&full, &name))
}

fn time(name: &Words) -> Option<Volatile> {
    const CLOCK: &[&str] =
        &["time", "datetime", "timestamp", "date time", "time date", "hour", "epoch"];
    const DATE: &[&str] = &["date", "day", "weekday", "day of week", "date day"];
    // `user_current_time` is the time, and so is `time_now`; `last_time` is not.
    let from_now: Words = name.iter().skip_while(|word| !NOW.contains(word)).collect();
    let units = [from_now.without(NOW), name.without(NOW)];
    let is_now = |all: &[&str]| name.has(NOW) && units.iter().any(|unit| unit.is(all));
    if is_now(&["year", "month", "month year"]) {
        Some(Volatile::Month)
    } else if is_now(DATE) || name.is(&["today", "date", "weekday", "day of week"]) {
        Some(Volatile::Date)
    } else if is_now(CLOCK) || name.is(&CLOCK[..5]) || name.is(&["now", "time of day"]) {
        Some(Volatile::Clock)
    } else {
        None
    }
}

fn id(name: &Words) -> Option<Volatile> {
    const RANDOM: &[&str] =
        &["uuid", "guid", "nonce", "random", "random id", "random seed", "random uuid", "uuidv"];
    if name.is(RANDOM)
        || name.ends_with(&["request id", "req id", "trace id", "correlation id", "cache buster"])
    {
        Some(Volatile::Random)
    } else if name.ends_with(&["session id", "conversation id", "chat id", "thread id", "run id"]) {
        Some(Volatile::Session)
    } else {
        let steps = ["step", "turn", "iteration", "message", "steps", "turns", "iterations"];
        let rest = name.without(&steps);
        let counts = rest.is(&["count", "counter", "number", "remaining", "left"])
            || (rest.is(&["current"]) && name.has(&["turn", "iteration"]));
        (counts && name.has(&steps)).then_some(Volatile::Counter)
    }
}

fn person(name: &Words) -> Option<Volatile> {
    const WHO: &[&str] = &["user", "customer", "requester", "caller", "patient"];
    #[rustfmt::skip]
    const WHAT: &[&str] = &[
        "name", "first", "last", "full", "display", "id", "email", "profile", "location", "city",
        "country", "age", "address", "bio", "preferences", "plan", "tier", "timezone", "phone",
    ];
    let detail = name.without(WHO).without(&["current"]);
    let is_detail = detail.iter().all(|word| WHAT.contains(&word));
    let is_personal = (name.has(WHO) && is_detail)
        || name.is(&["username", "first name", "last name", "firstname", "lastname"])
        || (name.has(&["request", "geo", "user"])
            && name.ends_with(&["latitude", "longitude", "city"]));
    is_personal.then_some(Volatile::User)
}

fn surroundings(full: &Words, name: &Words) -> Option<Volatile> {
    const FOLDER: &[&str] = &["dir", "directory", "path", "root", "folder"];
    const OWN: &[&str] = &["working", "work", "workspace", "project", "home", "current", "repo"];
    let is_place = name.ends_with(&["cwd", "pwd", "workdir"])
        || name.is(&["hostname", "host name", "abs path", "absolute path"])
        || full.is(&["env home"])
        || (name.ends_with(FOLDER) && name.without(FOLDER).ends_with(OWN));
    #[rustfmt::skip]
    const STATE: &[&str] = &[
        "git status", "git branch", "git log", "current branch", "recent commits", "file tree",
        "directory tree", "directory listing", "dir listing", "directory structure",
        "folder structure", "dir ls", "search results", "memories",
    ];
    let is_state = name.ends_with(STATE)
        || full.starts_with(&["retrieved"])
        || full.is(&["rag context", "relevant documents", "relevant docs", "relevant context"]);
    (is_place.then_some(Volatile::Place)).or(is_state.then_some(Volatile::State))
}

#[rustfmt::skip]
const LABELS: [(&[&str], Volatile); 4] = [
    (&["current time", "current date time", "current datetime", "current timestamp", "time now"],
        Volatile::Clock),
    (&["today", "today date", "todays date", "current date", "date today"], Volatile::Date),
    (&["working directory"], Volatile::Place),
    (&["git status", "current branch", "git branch"], Volatile::State),
];

/// What the words just before a value say that it is: `The current time is `.
pub fn from_label(before: &str) -> Option<Volatile> {
    let line = &before[before.ceil_char_boundary(before.len().saturating_sub(60))..];
    let line = line.rsplit('\n').next()?;
    let label = line.trim_end_matches([' ', ':', '：', '*', '`', '"', '\'', '=', '>']);
    if !label.ends_with(char::is_alphabetic) {
        return None;
    }
    if let Some(kind) =
        [("当前时间", Volatile::Clock), ("当前日期", Volatile::Date), ("今天是", Volatile::Date)]
            .into_iter()
            .find_map(|(end, kind)| label.ends_with(end).then_some(kind))
    {
        return Some(kind);
    }
    let words = Words::of(label);
    let announces = line[label.len()..].contains([':', '=', '>']) || words.ends_with(&["is"]);
    let words = words.without(&["is", "the", "s", "and", "utc", "local", "system", "right", "iso"]);
    let labelled = LABELS.iter().find(|(phrases, _)| announces && words.ends_with(phrases));
    labelled.map(|(_, kind)| *kind)
}

/// Whether this names what a one-shot prompt is about. Nothing behind that could be cached anyway.
pub fn is_input(path: &str) -> bool {
    #[rustfmt::skip]
    const INPUTS: &[&str] = &[
        "question", "query", "input", "task", "message", "request", "text", "history",
        "chat history", "conversation", "transcript",
    ];
    Words::of(path).without(&["user", "self", "this", "the"]).is(INPUTS)
}

/// How fine a time is once written in `format`: strftime's, Go's or Moment's, or `Intl` options.
pub fn from_format(format: &str) -> Option<Volatile> {
    #[rustfmt::skip]
    const CLOCK: &[&str] = &[
        "%H", "%I", "%M", "%S", "%T", "%X", "%R", "%c", "%s", "%f", "%r", "%+", "%k", "%l", ":04",
        "1504", "HH", "hh", "h:m", "H:m", "hour", "minute", "timeStyle", "RFC", "DateTime",
        "Kitchen",
    ];
    #[rustfmt::skip]
    const DATE: &[&str] = &[
        "%d", "%e", "%F", "%D", "%x", "%A", "%a", "%j", "02", "2,", " 2 ", "2 Jan", "/2/", "Mon",
        "DD", "dd", "D,", "d,", "Do", "day", "dateStyle", "DateOnly",
    ];
    const MONTH: &[&str] = &["%Y", "%y", "%B", "%b", "%m", "2006", "YYYY", "yyyy", "year", "month"];
    let format = format.replace("%-", "%");
    let grains = [(CLOCK, Volatile::Clock), (DATE, Volatile::Date), (MONTH, Volatile::Month)];
    grains
        .into_iter()
        .find(|(marks, _)| marks.iter().any(|m| format.contains(m)))
        .map(|(_, kind)| kind)
}
