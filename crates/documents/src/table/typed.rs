//! Showing a table whose file states its types, as a database does.

use sleuth_agent::Problem;

use super::excerpt::Excerpt;
use super::summary::Summary;
use crate::{Column, Document, Table};

/// `table` comes without samples. A preview stops taking `rows` once it has no room for them.
pub(crate) fn present(
    mut table: Table,
    rows: impl Iterator<Item = Result<Vec<String>, Problem>>,
    (room, aim): (usize, usize),
) -> Result<Document, Problem> {
    let mut excerpt = Excerpt::new(room, table.columns.len());
    for row in rows {
        let row = row?;
        for (column, cell) in table.columns.iter_mut().zip(&row) {
            if column.sample.is_empty() {
                column.sample = sleuth_agent::text::one_line(cell, 40);
            }
        }
        excerpt.push(&row);
        if excerpt.skip_to_end(table.rows) {
            break;
        }
    }
    let line = |Column { name, kind, .. }: &Column| (format!("{name}: {kind}"), None);
    let columns = table.columns.iter().map(line).collect();
    let summary =
        Summary { table, notes: Vec::new(), columns, unshown_columns: 0, is_partial: false };
    Ok(summary.present(&excerpt, None, (room, aim)))
}
