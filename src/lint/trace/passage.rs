//! Finds the fixed text around a change in source code.
//!
//! Code spells text with escapes, placeholders and literals split over lines, so only the words
//! are compared, and a passage may match as several runs with gaps between them.

use std::cmp::Reverse;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Source, sole_best};
use crate::model::{Anchor, Location};

/// Matching letters that rule out chance: about five words.
const CONVINCING: usize = 24;
/// The least that counts, where the whole prompt is shorter than that.
const MINIMUM: usize = 14;
/// Words that may lie between a match and the change, such as a weekday and a month.
const REACH: usize = 3;
/// Runs this many words apart in a file still belong to one prompt.
const NEARBY: usize = 120;
/// Bounds the work on text that repeats itself.
const MAX_RUNS: usize = 500;

struct Word {
    hash: u64,
    at: usize,
    letters: usize,
}

/// The words of `text`, through escapes and string prefixes. Scripts that write no spaces get a
/// word per character. Words with digits are left out, as they may be part of the changed value.
fn words(text: &str) -> Vec<Word> {
    let mut words = Vec::new();
    let mut word = String::new();
    let mut start = 0;
    let mut finish = |word: &mut String, at| {
        if !word.is_empty() && !word.contains(|c: char| c.is_ascii_digit()) {
            let hash = twox_hash::XxHash3_64::oneshot(word.as_bytes());
            words.push(Word { hash, at, letters: word.len() });
        }
        word.clear();
    };
    let mut at = 0;
    while let Some((c, length)) = unescape(&text[at..]) {
        let is_prefix = "\"'#".contains(c) && ["f", "r", "rf", "fr"].contains(&word.as_str());
        if is_prefix {
            word.clear();
        } else if !c.is_alphanumeric() || c >= '\u{2e80}' {
            finish(&mut word, start);
        }
        if c.is_alphanumeric() {
            start = if word.is_empty() { at } else { start };
            word.push(c);
        }
        if c >= '\u{2e80}' {
            finish(&mut word, start);
        }
        at += length;
    }
    finish(&mut word, start);
    words
}

/// The first character that `text` spells, and how many bytes spell it.
fn unescape(text: &str) -> Option<(char, usize)> {
    let coded = |digits: &str| u32::from_str_radix(digits, 16).ok().and_then(char::from_u32);
    let escape = match text.as_bytes() {
        [b'\\' | b'%', b'n' | b'r' | b't' | b's' | b'd' | b'v', ..] => Some((' ', 2)),
        [b'\\', b'u', ..] => text.get(2..6).and_then(coded).map(|c| (c, 6)),
        [b'\\', b'x', ..] => text.get(2..4).and_then(coded).map(|c| (c, 4)),
        _ => None,
    };
    escape.or_else(|| text.chars().next().map(|c| (c, c.len_utf8())))
}

/// The words on both sides of one change.
struct Passage {
    words: Vec<Word>,
    /// How many of them come before the change.
    lead: usize,
    /// Whether a line break parts the last of those from the change.
    starts_line: bool,
}

/// Words that follow each other both in a passage and in a file.
struct Run {
    passage: Range<usize>,
    file: usize,
}

/// How well one file matches one passage.
pub struct Match {
    /// Whether the file holds enough of the passage to rule out chance.
    convincing: bool,
    /// The places that border on the change.
    places: Vec<(Rank, Location)>,
}

/// Outside tests first, then nearest to the change, then by how many letters match around it.
type Rank = (bool, Reverse<usize>, usize);

pub struct Passages {
    passages: Vec<Passage>,
    /// For each pair of words, the passages and positions where it starts.
    pairs: FxHashMap<(u64, u64), Vec<(usize, usize)>>,
}

impl Passages {
    pub fn new(anchors: &[Anchor]) -> Self {
        let passages: Vec<_> = anchors.iter().map(Passage::new).collect();
        let mut pairs = FxHashMap::<_, Vec<_>>::default();
        for (index, passage) in passages.iter().enumerate() {
            for (position, pair) in passage.words.windows(2).enumerate() {
                pairs.entry((pair[0].hash, pair[1].hash)).or_default().push((index, position));
            }
        }
        Self { passages, pairs }
    }

    /// One answer for each anchor.
    pub fn find(&self, source: &Source) -> Vec<Option<Match>> {
        let file = words(&source.text);
        let mut runs: Vec<Vec<Run>> = self.passages.iter().map(|_| Vec::new()).collect();
        for (at, pair) in file.windows(2).enumerate() {
            let starts = self.pairs.get(&(pair[0].hash, pair[1].hash));
            for &(index, start) in starts.into_iter().flatten() {
                let words = &self.passages[index].words;
                let continues = start > 0 && at > 0 && words[start - 1].hash == file[at - 1].hash;
                if !continues && runs[index].len() < MAX_RUNS {
                    let pairs = words[start..].iter().zip(&file[at..]);
                    let length = pairs.take_while(|(a, b)| a.hash == b.hash).count();
                    runs[index].push(Run { passage: start..start + length, file: at });
                }
            }
        }
        self.passages.iter().zip(runs).map(|(p, runs)| p.judge(&runs, &file, source)).collect()
    }
}

impl Passage {
    fn new(anchor: &Anchor) -> Self {
        let mut all = words(&anchor.lead);
        let lead = all.len();
        let starts_line = all.last().is_some_and(|last| anchor.lead[last.at..].contains('\n'));
        all.extend(words(&anchor.trail));
        Self { words: all, lead, starts_line }
    }

    fn judge(&self, runs: &[Run], file: &[Word], source: &Source) -> Option<Match> {
        let whole: usize = self.words.iter().map(|word| word.letters).sum();
        let needed = (whole * 3 / 4).clamp(MINIMUM, CONVINCING);
        let places = runs.iter().filter_map(|run| {
            let (distance, word) = self.border(run, file.len())?;
            let around = runs.iter().filter(|other| other.file.abs_diff(run.file) < NEARBY);
            let rank = (source.primary, Reverse(distance), self.letters(run, around));
            Some((rank, source.locate(file[word].at)))
        });
        let longest = runs.iter().max_by_key(|run| run.passage.len())?;
        let convincing = self.letters(longest, runs.iter()) >= needed;
        Some(Match { convincing, places: places.collect() })
    }

    /// The letters that `run` and the others cover. Two common words meet anywhere by chance, so
    /// other runs that short count only beside the change.
    fn letters<'a>(&self, run: &'a Run, others: impl Iterator<Item = &'a Run>) -> usize {
        let borders = |run: &Run| run.passage.start == self.lead || run.passage.end == self.lead;
        let mut covered = vec![false; self.words.len()];
        for run in others.filter(|other| other.passage.len() > 2 || borders(other)).chain([run]) {
            covered[run.passage.clone()].fill(true);
        }
        self.words.iter().zip(covered).filter(|(_, covered)| *covered).map(|(w, _)| w.letters).sum()
    }

    /// How far `run` is from the change, and the word of the file that is nearest to the change.
    /// The text before a value tells its line better than the text after, so that wins a tie.
    fn border(&self, run: &Run, file_words: usize) -> Option<(usize, usize)> {
        let Range { start, end } = run.passage;
        if start >= self.lead {
            return (start - self.lead <= REACH).then_some((2 * (start - self.lead) + 1, run.file));
        }
        let gap = self.lead.saturating_sub(end);
        let last = run.file + end.min(self.lead) - start - 1;
        let next = usize::from(self.starts_line && last + 1 < file_words);
        (gap <= REACH).then_some((2 * gap, last + next))
    }
}

/// The best place in a file that convinces. Failing that, a prompt may be put together from
/// several files: one holds most of the text, and just one other has the words next to the change.
pub fn choose<'a>(matches: impl Iterator<Item = &'a Match>) -> Option<Location> {
    let (strong, weak): (Vec<_>, Vec<_>) = matches.partition(|found| found.convincing);
    let nearest =
        strong.iter().flat_map(|found| &found.places).map(|((_, near, _), _)| *near).max();
    let closer: Vec<_> = (weak.iter().flat_map(|found| &found.places))
        .filter(|((primary, near, _), _)| *primary && near.0 == 0 && Some(*near) > nearest)
        .collect();
    match closer[..] {
        [(_, only)] if !strong.is_empty() => Some(only.clone()),
        _ => sole_best(strong.iter().flat_map(|found| &found.places)),
    }
}
