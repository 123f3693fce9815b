//! Tables whose cells span rows and columns.

use sleuth_agent::text;

use crate::markdown;

const MAX_SPAN: usize = 1_000;
/// Past this many, and a few more for each cell that the table has, spans are no longer followed.
const MAX_COPIES: usize = 200_000;
const COPIES_PER_CELL: usize = 4;
const MAX_COPY_CHARS: usize = 120;

pub(crate) struct Cell {
    pub text: String,
    pub columns: usize,
    pub rows: usize,
}

/// A table that is written row by row.
///
/// A spanning cell is repeated in each place that it covers, so that every row reads alone.
/// One that fills its row is a heading or a note, and is written once.
pub(crate) struct Grid {
    /// `None` until the first row, in a table that has a header.
    header: Option<Vec<String>>,
    body: String,
    width: usize,
    /// For each column, the cell that reaches down from above and how many more rows it covers.
    spans: Vec<(String, usize)>,
    copies_left: usize,
}

impl Grid {
    pub(crate) fn new(has_header: bool) -> Self {
        let header = (!has_header).then(Vec::new);
        Self { header, body: String::new(), width: 0, spans: Vec::new(), copies_left: MAX_COPIES }
    }

    pub(crate) fn push(&mut self, cells: Vec<Cell>) {
        self.copies_left += cells.len() * COPIES_PER_CELL;
        let mut row = self.cells_from_above();
        let is_alone = cells.len() == 1 && row.is_empty();
        let mut left = 0;
        for cell in cells {
            while row.get(left).is_some_and(Option::is_some) {
                left += 1;
            }
            let most = MAX_SPAN.min(self.copies_left).max(1);
            let width = if is_alone && cell.rows <= 1 { 1 } else { cell.columns.clamp(1, most) };
            self.copies_left -= width - 1;
            let spans = width > 1 || cell.rows > 1;
            let copy =
                if spans { text::one_line(&cell.text, MAX_COPY_CHARS) } else { String::new() };
            let mut original = Some(cell.text);
            row.resize(row.len().max(left + width), None);
            for place in row.iter_mut().skip(left).take(width) {
                *place = original.take().or_else(|| Some(copy.clone()));
            }
            if cell.rows > 1 {
                self.spans.resize(self.spans.len().max(left + width), Default::default());
                let covered = self.spans.iter_mut().skip(left).take(width);
                covered.for_each(|span| *span = (copy.clone(), cell.rows - 1));
            }
            left += width;
        }
        let row: Vec<_> = row.into_iter().map(Option::unwrap_or_default).collect();
        if row.iter().all(|cell| cell.trim().is_empty()) {
            return;
        }
        self.width = self.width.max(row.len());
        match self.header {
            None => self.header = Some(row),
            // Padding every row to the widest would let one row multiply a table's size.
            Some(_) => markdown::push_row(&mut self.body, row, 0),
        }
    }

    fn cells_from_above(&mut self) -> Vec<Option<String>> {
        while self.spans.pop_if(|(_, rows)| *rows == 0).is_some() {}
        match self.copies_left.checked_sub(self.spans.len()) {
            Some(left) => self.copies_left = left,
            None => self.end_spans(),
        }
        let take = |(text, rows): &mut (String, usize)| {
            *rows = rows.checked_sub(1)?;
            Some(text.clone())
        };
        self.spans.iter_mut().map(take).collect()
    }

    /// No cell so far reaches into the rows that follow.
    pub(crate) fn end_spans(&mut self) {
        self.spans.clear();
    }

    pub(crate) fn finish(mut self) -> String {
        let Some(header) = self.header.filter(|_| self.width > 0) else { return String::new() };
        let mut head = String::new();
        markdown::push_row(&mut head, header, self.width);
        markdown::push_rule(&mut head, self.width);
        self.body.insert_str(0, &head);
        self.body.pop();
        self.body
    }
}

pub(crate) fn table(rows: Vec<Vec<Cell>>, has_header: bool) -> String {
    let mut grid = Grid::new(has_header);
    rows.into_iter().for_each(|row| grid.push(row));
    grid.finish()
}
