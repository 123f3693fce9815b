//! Cells of a sheet that pandas would load wrongly: merged labels, and values with a raised mark.

use std::collections::BTreeMap;

use super::cell::{CellType, shape};
use super::origin::Origin;
use super::rows::Row;

/// By column. Rows are counted as in the loaded frame.
pub(super) struct Repairs(pub BTreeMap<usize, Repair>);

#[derive(Default)]
pub(super) struct Repair {
    /// Rows that take the merged label above them.
    pub filled: Vec<u64>,
    /// Rows that are blank in their own right.
    pub blank: Vec<u64>,
    pub corrected: Vec<(u64, String)>,
    /// Whether an amount is merged. To repeat it would multiply it in a sum.
    pub has_merged_amount: bool,
    /// The latest merged label, and the index of its last row.
    label: Option<(String, usize)>,
}

impl Repairs {
    /// For a table whose data starts at the index `first`.
    pub(super) fn new(origin: &Origin, first: usize) -> Self {
        let tall = origin.merged.range((first, 0)..).filter(|(start, end)| end.0 > start.0);
        let cells = tall.map(|(start, _)| start).chain(origin.corrected.range((first, 0)..));
        Self(cells.map(|(_, column)| (*column, Repair::default())).collect())
    }

    /// The row with its merged labels filled in, if the table needs any repair.
    pub(super) fn apply(
        &mut self,
        origin: &Origin,
        (index, loaded_as): (usize, u64),
        row: &[&str],
        first_column: usize,
    ) -> Option<Row> {
        if self.0.is_empty() {
            return None;
        }
        let mut row: Row = row.iter().map(|cell| (*cell).to_owned()).collect();
        let last_column = super::rows::extent(&row).saturating_sub(1);
        for (column, repair) in &mut self.0 {
            let Some(cell) = row.get_mut(*column) else { continue };
            if cell.is_empty() {
                match repair.label.as_ref().filter(|(_, last)| index <= *last) {
                    Some((label, _)) => {
                        cell.clone_from(label);
                        repair.filled.push(loaded_as);
                    }
                    None => repair.blank.push(loaded_as),
                }
                continue;
            }
            if origin.corrected.contains(&(index, *column)) {
                repair.corrected.push((loaded_as, cell.clone()));
            }
            if let Some((last, _)) =
                origin.merged.get(&(index, *column)).filter(|end| end.0 > index)
            {
                let is_key =
                    *column == first_column || *column < last_column && super::rows::is_year(cell);
                let is_amount =
                    !is_key && matches!(shape(cell), CellType::Number(_) | CellType::Amount);
                repair.has_merged_amount |= is_amount;
                repair.label = (!is_amount).then(|| (cell.clone(), *last));
            }
        }
        Some(row)
    }
}
