//! One thing that a check saw at one spot of a file.

use std::ops::Range;

use crate::model::{Rule, Severity};

const LONGEST_NAME: usize = 64;

pub struct Sighting {
    pub rule: &'static Rule,
    pub severity: Severity,
    /// What tells this from the rule's other findings in the file, wherever the lines move.
    pub subject: String,
    pub spot: Range<usize>,
    /// Other offsets where an ignore comment counts, since a string cannot hold one.
    pub related: Vec<usize>,
    pub message: String,
    pub notes: Vec<String>,
    pub fix: String,
    /// The fixed text behind the spot.
    pub tokens: Option<u64>,
}

impl Sighting {
    pub fn new(rule: &'static Rule, spot: Range<usize>, message: String, fix: &str) -> Self {
        Self {
            rule,
            severity: rule.severity,
            subject: String::new(),
            spot,
            related: Vec::new(),
            message,
            notes: Vec::new(),
            fix: fix.to_owned(),
            tokens: None,
        }
    }

    /// Turns the subject `now` into `Desk/answer/system/now`, given the names around it.
    pub fn put_within<'n>(&mut self, names: impl Iterator<Item = &'n str>) {
        // Any other key could be prompt text.
        let in_name = |c: char| c.is_alphanumeric() || "_-$".contains(c);
        let is_name = |name: &&str| name.len() <= LONGEST_NAME && name.chars().all(in_name);
        let mut names: Vec<_> = names.filter(is_name).collect();
        names.push(&self.subject);
        names.retain(|name| !name.is_empty());
        names.dedup();
        self.subject = names.join("/");
    }
}
