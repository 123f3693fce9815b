//! The cells that crossing rules enclose.

use std::collections::BTreeMap;
use std::ops::Range;

use hayro::kurbo::{Point, Rect};

use crate::rules::{Rule, Rules, between};

/// Rules that come this close meet, and parallel ones this close are one border.
const TOLERANCE: f64 = 3.0;
/// A finer grid is graph paper or a map.
const MAX_SLOTS: usize = 250_000;

pub(super) struct Grid {
    /// The borders of the columns and of the rows.
    pub xs: Vec<f64>,
    pub ys: Vec<f64>,
    pub cells: Vec<Cell>,
    /// For each row and column, the number of the cell that takes it.
    slots: Vec<Vec<usize>>,
}

pub(super) struct Cell {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
}

/// Each set of connected rules as a grid, the smallest first.
pub(super) fn find(rules: &Rules) -> Vec<Grid> {
    let Rules { horizontal, vertical } = rules;
    let mut sets = Sets((0..horizontal.len() + vertical.len()).collect());
    for (number, across) in horizontal.iter().enumerate() {
        for (other, down) in between(vertical, across.from - TOLERANCE, across.to + TOLERANCE) {
            if down.from - TOLERANCE <= across.at && across.at <= down.to + TOLERANCE {
                sets.join(number, horizontal.len() + other);
            }
        }
    }
    let mut connected: BTreeMap<usize, (Vec<Rule>, Vec<Rule>)> = BTreeMap::new();
    for (number, rule) in horizontal.iter().chain(vertical).enumerate() {
        let (across, down) = connected.entry(sets.root(number)).or_default();
        if number < horizontal.len() { across } else { down }.push(*rule);
    }
    let mut grids: Vec<_> =
        connected.values().filter_map(|(across, down)| Grid::new(across, down)).collect();
    grids.sort_by(|a, b| a.bounds().area().total_cmp(&b.bounds().area()));
    grids
}

impl Grid {
    fn new(across: &[Rule], down: &[Rule]) -> Option<Self> {
        let (xs, ys) = (borders(down, across), borders(across, down));
        if across.len() < 2 || xs.len() < 3 || ys.len() < 2 || xs.len() * ys.len() > MAX_SLOTS {
            return None;
        }
        let (mut cells, mut slots) = (Vec::<Cell>::new(), Vec::<Vec<usize>>::new());
        for (row, (top, bottom)) in ys.iter().zip(ys.iter().skip(1)).enumerate() {
            let mut taken = Vec::new();
            for (end, right) in xs.iter().enumerate().skip(1) {
                if end + 1 < xs.len() && !is_drawn(down, *right, *top, *bottom) {
                    continue;
                }
                let (columns, left) = (taken.len()..end, *xs.get(taken.len())?);
                let above = slots.last().and_then(|above| above.get(columns.start)).copied();
                let above = above
                    .filter(|above| cells.get(*above).is_some_and(|cell| cell.columns == columns));
                match above.filter(|_| !is_drawn(across, *top, left, *right)) {
                    Some(above) => {
                        cells.get_mut(above)?.rows.end = row + 1;
                        taken.resize(end, above);
                    }
                    None => {
                        taken.resize(end, cells.len());
                        cells.push(Cell { rows: row..row + 1, columns });
                    }
                }
            }
            slots.push(taken);
        }
        Some(Self { xs, ys, cells, slots })
    }

    pub(super) fn bounds(&self) -> Rect {
        self.area(&Cell { rows: 0..self.ys.len() - 1, columns: 0..self.xs.len() - 1 })
    }

    pub(super) fn area(&self, cell: &Cell) -> Rect {
        let at = |borders: &[f64], number: usize| borders.get(number).copied().unwrap_or_default();
        let Cell { rows, columns } = cell;
        Rect::new(
            at(&self.xs, columns.start),
            at(&self.ys, rows.start),
            at(&self.xs, columns.end),
            at(&self.ys, rows.end),
        )
    }

    pub(super) fn column_at(&self, x: f64) -> usize {
        self.xs.partition_point(|border| *border <= x).clamp(1, self.xs.len() - 1) - 1
    }

    pub(super) fn row_at(&self, y: f64) -> usize {
        self.ys.partition_point(|border| *border <= y).clamp(1, self.ys.len() - 1) - 1
    }

    pub(super) fn cell_at(&self, point: Point) -> Option<usize> {
        self.slots.get(self.row_at(point.y))?.get(self.column_at(point.x)).copied()
    }

    /// The borders between columns that are drawn in this row.
    pub(super) fn walls(&self, row: usize) -> Vec<usize> {
        let slots = self.slots.get(row).map_or(&[][..], Vec::as_slice);
        (1..slots.len()).filter(|column| slots.get(*column) != slots.get(column - 1)).collect()
    }
}

/// Where the `parallel` rules stand. A table with open sides ends where its `crossing` rules do.
fn borders(parallel: &[Rule], crossing: &[Rule]) -> Vec<f64> {
    let mut borders: Vec<_> = parallel.iter().map(|rule| rule.at).collect();
    borders.extend(crossing.iter().map(|rule| rule.from).reduce(f64::min));
    borders.extend(crossing.iter().map(|rule| rule.to).reduce(f64::max));
    borders.sort_by(f64::total_cmp);
    borders.dedup_by(|next, kept| *next - *kept <= TOLERANCE);
    borders
}

/// Whether rules at the border `at` cover most of the way from `from` to `to`.
fn is_drawn(rules: &[Rule], at: f64, from: f64, to: f64) -> bool {
    let lengths = between(rules, at, at + TOLERANCE)
        .map(|(_, rule)| (rule.to.min(to) - rule.from.max(from)).max(0.0));
    lengths.sum::<f64>() > (to - from) / 2.0
}

/// Disjoint sets: each member's parent.
struct Sets(Vec<usize>);

impl Sets {
    fn root(&mut self, mut member: usize) -> usize {
        while let Some(parent) = self.0.get(member).copied().filter(|parent| *parent != member) {
            let above = self.0.get(parent).copied().unwrap_or(parent);
            self.0.get_mut(member).into_iter().for_each(|link| *link = above);
            member = above;
        }
        member
    }

    fn join(&mut self, one: usize, other: usize) {
        let (one, other) = (self.root(one), self.root(other));
        self.0.get_mut(one.max(other)).into_iter().for_each(|link| *link = one.min(other));
    }
}
