//! Finds progress and to-dos among memories.

use std::sync::LazyLock;

use regex::Regex;

use super::MEMORY_HOLDS_TASK_STATE;
use crate::lint::pattern;
use crate::lint::sighting::Sighting;
use crate::lint::text::{lines, prose};

pub fn find(text: &str) -> Vec<Sighting> {
    static PROGRESS: LazyLock<Regex> = pattern!(
        r"(?xi-u) ^\s*[-*+]\ \[[\ x]\]
        | ^[\s\#*+\[-]* (?: to-?dos? | next\ steps? | current\ (?:task|status|progress) | progress
                          | wip | remaining\ (?:work|tasks?) ) \** \s* (?: : | \] | $ )
        | \b (?: (?-i:TODO): | currently\ (?:working|fixing|debugging|implementing|refactoring)
               | (?:status:\**|is|still)\ in\ progress | \(in\ progress\) | in\ progress:
               | left\ off\ at | blocked\ on | next\ steps?: | step\ \d+\ of\ \d+ )"
    );
    let sighting = |(at, line): (usize, &str)| {
        let found = PROGRESS.find(line)?;
        let message = "this reads as the state of a task, which will go stale".to_owned();
        let fix = "keep lasting preferences, decisions and set-up here, and progress with the task";
        let spot = at + found.start()..at + found.end();
        Some(Sighting::new(&MEMORY_HOLDS_TASK_STATE, spot, message, fix))
    };
    lines(&prose(text)).filter_map(sighting).collect()
}
