//! Gathering words into lines.

use std::collections::BTreeMap;

use super::direction;
use super::phrases::{self, Phrase};
use super::words::{self, Word, WordKind};
use crate::content::drawing::Glyph;

/// In ems between the baselines of words on one line.
const MAX_OFFSET: f64 = 0.45;

/// The phrases on one baseline, from left to right.
#[derive(Clone)]
pub(crate) struct Line {
    pub phrases: Vec<Phrase>,
    pub y: f64,
    pub size: f64,
}

impl Line {
    /// Two spaces part its phrases.
    pub(crate) fn text(&self) -> String {
        let mut texts: Vec<_> = self.phrases.iter().map(|phrase| phrase.text.as_str()).collect();
        if texts.len() > 1 && direction::is_right_to_left(texts.iter().copied()) {
            texts.reverse();
        }
        texts.join("  ")
    }

    pub(crate) fn left(&self) -> f64 {
        self.phrases.first().map_or(0.0, |phrase| phrase.left)
    }

    pub(crate) fn right(&self) -> f64 {
        self.phrases.last().map_or(0.0, |phrase| phrase.right)
    }

    /// The step down from `above` in ems; negative at the top of a new column.
    pub(crate) fn step_from(&self, above: &Self) -> f64 {
        (self.y - above.y) / self.size.max(above.size)
    }

    /// The number of the ruled table that it stands for.
    pub(crate) fn table(&self) -> Option<usize> {
        if let WordKind::Table(number) = self.phrases.first()?.words.first()?.kind {
            Some(number)
        } else {
            None
        }
    }
}

pub(crate) fn of_glyphs(glyphs: Vec<Glyph>) -> Vec<Line> {
    of_words(words::of_glyphs(glyphs))
}

/// The lines from the top down. Text printed over other text gets a line of its own.
pub(crate) fn of_words(mut words: Vec<Word>) -> Vec<Line> {
    words.sort_by_key(|word| word.order);
    let mut runs: Vec<Run> = Vec::new();
    for word in words {
        match runs
            .last_mut()
            .filter(|run| run.words.last().is_some_and(|last| word.continues(last)))
        {
            Some(run) => {
                (run.right, run.size) = (run.right.max(word.right), run.size.max(word.size));
                run.words.push(word);
            }
            None => runs.push(Run {
                left: word.left,
                right: word.right,
                y: word.y,
                size: word.size,
                words: vec![word],
            }),
        }
    }
    runs.sort_by(|a, b| a.y.total_cmp(&b.y));
    let mut lines: Vec<OpenLine> = Vec::new();
    for run in runs {
        match lines.iter_mut().rev().take(3).filter(|line| line.takes(&run)).last() {
            Some(line) => line.add(run),
            None => {
                let mut line = OpenLine { y: run.y, size: run.size, ..OpenLine::default() };
                line.add(run);
                lines.push(line);
            }
        }
    }
    lines.into_iter().map(OpenLine::close).collect()
}

/// Words that were drawn one after the other.
struct Run {
    words: Vec<Word>,
    left: f64,
    right: f64,
    y: f64,
    size: f64,
}

#[derive(Default)]
struct OpenLine {
    words: Vec<Word>,
    /// The right end of each run, by its left end in whole points.
    taken: BTreeMap<i64, f64>,
    y: f64,
    size: f64,
}

impl OpenLine {
    fn takes(&self, run: &Run) -> bool {
        let is_table = |words: &[Word]| {
            words.first().is_some_and(|word| matches!(word.kind, WordKind::Table(_)))
        };
        let overlaps = |(left, right): (&i64, &f64)| {
            right.min(run.right) - run.left.max(*left as f64) > 1.0 + run.size
        };
        // A large initial or title does not gather the small lines beside it.
        let size = self.size.max(run.size).min(1.5 * self.size.min(run.size));
        run.y - self.y < MAX_OFFSET * size
            && !is_table(&self.words)
            && !is_table(&run.words)
            && !self.taken.range(..run.right as i64).rev().take(4).any(overlaps)
    }

    fn add(&mut self, run: Run) {
        if run.size > 1.05 * self.size {
            (self.y, self.size) = (run.y, run.size);
        }
        self.taken.insert(run.left as i64, run.right);
        self.words.extend(run.words);
    }

    fn close(mut self) -> Line {
        self.words.sort_by(|a, b| a.left.total_cmp(&b.left));
        Line { phrases: phrases::of_words(self.words), y: self.y, size: self.size }
    }
}
