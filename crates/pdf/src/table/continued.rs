//! Tables with no header of their own, such as those that go on from the page before.

use crate::block::{Block, Table};
use crate::text::kinds;

/// The share of a page's height, at its top and at its foot, where running heads stand.
const MARGIN: f64 = 0.1;
/// A footer or a line such as "continued overleaf" is no longer than this.
const MAX_FOOTER_BYTES: usize = 60;
/// Columns whose edges are this close are in the same place.
const TOLERANCE: f64 = 3.0;

/// What the next page needs to know of this one.
#[derive(Default)]
pub(crate) struct PageEnd {
    number: u32,
    /// The table that ends the page.
    table: Option<Table>,
    /// The text above the page's first table, without its digits.
    head: String,
}

impl PageEnd {
    /// Gives a table that starts the page `number` the header that it had on the page before.
    /// Any other table that starts with data gets an empty header.
    pub(crate) fn carry_over(self, blocks: &mut Vec<Block>, number: u32, height: f64) -> Self {
        let is_table = |block: &Block| matches!(block, Block::Table(_));
        let first = blocks.iter().position(is_table).unwrap_or(0);
        let above = blocks.get(..first).unwrap_or_default();
        let is_running_head = |block: &Block| {
            matches!(block, Block::Paragraph(_, y) if *y < MARGIN * height)
                || self.head.contains(&letters(block))
        };
        let (head, starts_page) =
            (above.iter().map(letters).collect(), above.iter().all(is_running_head));
        if let (Some(before), Some(Block::Table(table))) = (&self.table, blocks.get_mut(first))
            && starts_page
            && self.number + 1 == number
            && let Some(whole) = continuation(before, table)
        {
            *table = whole;
            let note = format!(
                "This table seems to go on from page {}, so its header is repeated",
                self.number
            );
            blocks.insert(first, Block::Note(note));
        }
        for block in blocks.iter_mut() {
            if let Block::Table(table) = block
                && table.rows.first().is_some_and(|first| has_no_header(first, table))
            {
                table.rows.insert(0, vec![String::new(); table.columns.len()]);
            }
        }
        let is_footer = |block: &&Block| match block {
            Block::Paragraph(text, y) => {
                *y > (1.0 - 1.5 * MARGIN) * height
                    || text.len() < MAX_FOOTER_BYTES && !text.contains('\n')
            }
            block => matches!(block, Block::Note(_)),
        };
        let table = match blocks.iter().rev().take(4).find(|block| !is_footer(block)) {
            Some(Block::Table(table)) => Some(table.clone()),
            _ => None,
        };
        Self { number, table, head }
    }
}

fn letters(block: &Block) -> String {
    block.markdown().replace(|letter: char| !letter.is_alphabetic(), "")
}

/// `table` under the header of `before`, if it has the same columns and starts with data.
fn continuation(before: &Table, table: &Table) -> Option<Table> {
    let place = |&(left, right): &(f64, f64)| {
        before.columns.iter().position(|&(from, to)| {
            let is_within = from < left && right < to;
            is_within
                || [left - from, right - to, (left + right - from - to) / 2.0]
                    .iter()
                    .any(|offset| offset.abs() < TOLERANCE)
        })
    };
    let places: Option<Vec<_>> = table.columns.iter().map(place).collect();
    let places = places.filter(|places| {
        places.is_sorted_by(|a, b| a < b) && places.len() * 2 > before.columns.len()
    });
    // Facing pages have different margins.
    let shift = table.columns.first()?.0 - before.columns.first()?.0;
    let is_shifted = table.columns.len() == before.columns.len()
        && table.columns.iter().zip(&before.columns).all(|(a, b)| {
            (a.0 - b.0 - shift).abs() < TOLERANCE || (a.1 - b.1 - shift).abs() < TOLERANCE
        });
    let places = if is_shifted { (0..table.columns.len()).collect() } else { places? };
    let widen = |row: &Vec<String>| {
        let mut cells = vec![String::new(); before.columns.len()];
        for (place, text) in places.iter().zip(row) {
            cells.get_mut(*place).into_iter().for_each(|cell| cell.clone_from(text));
        }
        cells
    };
    let rows: Vec<_> = table.rows.iter().map(widen).collect();
    let (header, first) = (before.rows.first()?, rows.first()?);
    let is_repeat = header.iter().zip(first).filter(|(a, b)| a == b && !a.is_empty()).count() * 2
        >= header.len();
    if is_repeat || !is_data(first, before) || !is_data(table.rows.first()?, table) {
        return None;
    }
    let columns = if is_shifted { table.columns.clone() } else { before.columns.clone() };
    Some(Table { rows: std::iter::once(header.clone()).chain(rows).collect(), columns })
}

fn is_figure(text: &str) -> bool {
    kinds::is_number(text) && !kinds::is_year(text)
}

/// The row's cells in the columns where the table's body mostly has figures.
fn among_figures<'a>(row: &'a [String], table: &Table) -> Vec<&'a String> {
    let has_figures = |column: &usize| {
        let cells = table.rows.iter().skip(1).filter_map(|row| row.get(*column));
        cells.filter(|text| is_figure(text)).count() * 2 >= table.rows.len()
    };
    (0..row.len()).filter(has_figures).filter_map(|column| row.get(column)).collect()
}

/// Whether the row has no more words than figures in the columns of figures.
fn is_data(row: &[String], table: &Table) -> bool {
    let vote = |text: &String| {
        if is_figure(text) { 1 } else { -i32::from(text.contains(char::is_alphanumeric)) }
    };
    among_figures(row, table).into_iter().map(vote).sum::<i32>() >= 0
}

/// Whether the first row is like the others: it has a label, and figures where they have them.
fn has_no_header(first: &[String], table: &Table) -> bool {
    let cells = among_figures(first, table);
    !cells.is_empty()
        && cells.into_iter().all(|text| is_figure(text))
        && first.first().is_some_and(|label| !label.is_empty())
}
