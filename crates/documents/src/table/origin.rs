//! What a file says about its rows besides their text.

use std::collections::{BTreeMap, BTreeSet, HashSet};

/// A row and a column, from 0.
type Position = (usize, usize);

#[derive(Default)]
pub(crate) struct Origin {
    /// `None` for a sheet.
    pub delimiter: Option<u8>,
    /// The last cell of each merged range, by its first.
    pub merged: BTreeMap<Position, Position>,
    pub bold_rows: HashSet<usize>,
    /// Cells whose text is not what pandas reads, since a raised mark was taken out.
    pub corrected: BTreeSet<Position>,
    /// Whether cells store fractions as numbers, which settles the decimal mark.
    pub has_fractions: bool,
}

impl Origin {
    pub(super) fn is_sheet(&self) -> bool {
        self.delimiter.is_none()
    }

    /// The first column and the last cell of each merged range that starts in `row`.
    pub(super) fn merged_in(&self, row: usize) -> impl Iterator<Item = (usize, Position)> {
        self.merged.range((row, 0)..(row + 1, 0)).map(|((_, column), end)| (*column, *end))
    }

    pub(super) fn corrected_in(&self, row: usize) -> impl Iterator<Item = usize> {
        self.corrected.range((row, 0)..(row + 1, 0)).map(|(_, column)| *column)
    }
}

/// What a pass over a text file learnt of its lines. Rows are known by their index.
#[derive(Default)]
pub(crate) struct Lines {
    /// Whether time ran out before the last.
    pub are_partial: bool,
    /// The first row that `skiprows` would misread.
    pub unskippable: Option<usize>,
    /// The first of those that pandas drops as empty.
    pub empty: Vec<usize>,
}
