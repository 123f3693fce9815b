//! Searching a table for rows that are the sum of those before them, too well to be chance.

use super::notation::Notation;

/// How many earlier starts of a group are tried for each row.
const MAX_STARTS: usize = 12;

/// A row of a table.
pub(super) struct Line {
    /// Each cell with a decimal point, and with a decimal comma.
    pub numbers: Vec<[Option<f64>; 2]>,
    pub filled: usize,
    pub has_words: bool,
    /// Whether its label or its bold type suggests a total.
    pub is_marked: bool,
    pub follows_gap: bool,
}

/// For each column: a sum, and how many of its terms are not zero.
type Sums = Vec<(f64, usize)>;

/// Rows that a later one may add up, with all that follow them.
struct Group {
    /// Where it starts among the rows with numbers.
    start: usize,
    /// The sums before it: without the rows taken for totals, and with them.
    before: [Sums; 2],
    /// Rows in it that add up, though perhaps by chance.
    unsure: Vec<usize>,
    /// Whether a total has closed it.
    is_closed: bool,
}

/// How well a row fits as the sum of a group.
#[derive(Default)]
struct Fit {
    right: usize,
    wrong: usize,
    /// How many significant digits agree: a chance fit has about one in ten to this power.
    digits: f64,
}

pub(super) struct Search {
    notation: Notation,
    is_whole: bool,
    sums: [Sums; 2],
    groups: Vec<Group>,
    sure: Vec<usize>,
}

impl Search {
    /// `is_whole` if the rows to be searched are all that the table has.
    pub(super) fn new(width: usize, notation: Notation, is_whole: bool) -> Self {
        let sums = [vec![(0.0, 0); width], vec![(0.0, 0); width]];
        Self { notation, is_whole, sums, groups: Vec::new(), sure: Vec::new() }
    }

    fn numbers<'l>(&self, line: &'l Line) -> impl Iterator<Item = Option<f64>> + use<'l> {
        let is_comma = self.notation.decimal_comma;
        line.numbers.iter().map(move |[point, comma]| if is_comma { *comma } else { *point })
    }

    /// The indexes of the totals among `all`.
    pub(super) fn run(mut self, all: &[(usize, &Line)]) -> Vec<usize> {
        let lines: Vec<_> =
            all.iter().filter(|(_, line)| self.numbers(line).any(|n| n.is_some())).collect();
        let least_digits = 2.5 + (lines.len() as f64).log10();
        let mut previous: Option<(usize, &Line)> = None;
        for (place, &&(row, line)) in lines.iter().enumerate() {
            let is_last = self.is_whole && place + 1 == lines.len();
            let lacks_cells = previous.is_some_and(|(_, above)| line.filled < above.filled);
            let is_marked = line.is_marked
                && !previous
                    .is_some_and(|(row, above)| above.is_marked && !self.sure.contains(&row));
            let is_plausible = |fit: &Fit| {
                fit.right > 0
                    && (fit.right >= fit.wrong
                        || is_marked
                        || fit.digits >= 3.0
                        || lacks_cells && fit.digits >= 1.0)
            };
            if let Some((group, is_raw, fit)) = self.best_fit(line, place, is_plausible) {
                let start = self.groups.get(group).map_or(0, |group| group.start);
                let closed = self.groups.iter().skip(group).filter(|group| group.is_closed).count();
                let terms = place - start;
                // 10, 20, 30 is more likely a series.
                let is_series = terms == 2
                    && lines.get(start).is_some_and(|(_, first)| {
                        self.numbers(first).zip(self.numbers(line)).any(|(a, c)| {
                            a.zip(c).is_some_and(|(a, c)| a != 0.0 && (a * 3.0 - c).abs() < 1e-9)
                        })
                    });
                let is_large = self.numbers(line).flatten().any(|number| number.abs() >= 10.0);
                let closes_table =
                    is_last && start == 0 && is_large && (line.has_words || lacks_cells);
                let is_sure = is_marked
                    || closed > 1 && !is_raw && (closes_table || fit.digits >= 2.0)
                    || terms > 1
                        && !is_series
                        && (fit.digits >= least_digits
                            || closes_table && (terms > 2 || fit.digits >= 1.3)
                            || lacks_cells && fit.digits >= least_digits - 2.0);
                self.close(group, is_raw, row, is_sure);
                self.add(line, 1);
            } else {
                let is_apart =
                    previous.is_some_and(|(above, _)| above.abs_diff(row) > 1) || line.follows_gap;
                if is_apart || self.groups.last().is_none_or(|group| group.is_closed) {
                    self.groups.push(Group {
                        start: place,
                        before: self.sums.clone(),
                        unsure: Vec::new(),
                        is_closed: false,
                    });
                }
                self.add(line, 0);
            }
            previous = Some((row, line));
        }
        // Groups that each end in their sum, and leave no row out, are no accident.
        let has_labels = lines.iter().all(|(_, line)| line.has_words);
        if has_labels && self.groups.len() > 1 && self.groups.iter().all(|group| group.is_closed) {
            self.sure.extend(self.groups.iter().flat_map(|group| &group.unsure));
        }
        self.sure
    }

    /// Adds a row to the sums from `first` on.
    fn add(&mut self, line: &Line, first: usize) {
        for which in first..2 {
            let numbers = self.numbers(line);
            for ((sum, terms), number) in
                self.sums.get_mut(which).into_iter().flatten().zip(numbers)
            {
                let number = number.unwrap_or(0.0);
                (*sum, *terms) = (*sum + number, *terms + usize::from(number != 0.0));
            }
        }
    }

    /// The latest group from which on `line` is the sum, and whether that counts earlier totals as data.
    fn best_fit(
        &self,
        line: &Line,
        place: usize,
        is_plausible: impl Fn(&Fit) -> bool,
    ) -> Option<(usize, bool, Fit)> {
        let recent = self.groups.len().saturating_sub(MAX_STARTS);
        let starts = || {
            self.groups
                .iter()
                .enumerate()
                .skip(recent)
                .rev()
                .chain(self.groups.iter().enumerate().take(recent.min(1)))
        };
        let has_unsure = starts().any(|(_, group)| !group.unsure.is_empty());
        let attempts = [false, true].into_iter().filter(|is_raw| has_unsure || !is_raw);
        attempts.flat_map(|is_raw| starts().map(move |start| (is_raw, start))).find_map(
            |(is_raw, (index, group))| {
                let which = usize::from(is_raw);
                // A group of one row has a subtotal too, where other groups have.
                let is_single = place - group.start == 1
                    && (line.is_marked || index > 0 && self.groups.get(index - 1)?.is_closed);
                let mut fit = Fit::default();
                let sums = self.sums.get(which)?.iter().zip(group.before.get(which)?);
                for (((now, terms), (before, earlier)), number) in sums.zip(self.numbers(line)) {
                    let Some(number) = number.filter(|number| *number != 0.0 || now != before)
                    else {
                        continue;
                    };
                    match agreement(number, now - before) {
                        Some(digits) if terms - earlier > 1 || is_single => {
                            (fit.right, fit.digits) =
                                (fit.right + 1, fit.digits + if is_single { 0.0 } else { digits });
                        }
                        Some(_) => {}
                        None => fit.wrong += 1,
                    }
                }
                (is_plausible(&fit) && !(is_single && fit.wrong > 0))
                    .then_some((index, is_raw, fit))
            },
        )
    }

    /// Makes one closed group of those from `first` on, with `row` as its total.
    fn close(&mut self, first: usize, is_raw: bool, row: usize, is_sure: bool) {
        let inner: Vec<_> = self.groups.drain(first + 1..).flat_map(|group| group.unsure).collect();
        let Some(group) = self.groups.last_mut() else { return };
        group.unsure.extend(inner);
        if is_raw {
            group.unsure.clear();
            let ([sums, raw], [before, raw_before]) = (&mut self.sums, &group.before);
            for (((sum, raw), before), raw_before) in
                sums.iter_mut().zip(raw).zip(before).zip(raw_before)
            {
                *sum = (before.0 + raw.0 - raw_before.0, before.1 + raw.1 - raw_before.1);
            }
        }
        group.is_closed = true;
        group.unsure.push(row);
        if is_sure {
            self.sure.append(&mut group.unsure);
        }
    }
}

/// The significant digits of `number`, if it is `sum` but for the rounding of its last digit.
fn agreement(number: f64, sum: f64) -> Option<f64> {
    let (size, error) = (number.abs(), (number - sum).abs());
    if error > size / 200.0 || size == 0.0 {
        return None;
    }
    let is_multiple =
        |unit: &f64| (size / unit - (size / unit).round()).abs() < 1e-6 && size / unit > 0.5;
    let unit = (-6..=9).rev().map(|power| 10_f64.powi(power)).find(is_multiple).unwrap_or(1e-6);
    let digits = (size / unit).log10();
    if error <= size * 1e-9 {
        Some(digits)
    } else {
        (error <= unit.min(1.0) * 1.01).then_some(digits - 1.0)
    }
}
