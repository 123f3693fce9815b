//! Which printed lines make one row, where no grid says so.

use crate::index::quantile;
use crate::text::kinds;
use crate::text::lines::Line;
use crate::text::phrases::Phrase;

/// In ems between baselines: lines this close overlap, and a cell's lines are no further apart.
const OVERLAP: f64 = 0.85;
const LINE_SPACING: f64 = 1.6;
const MAX_HEADER_LINES: usize = 5;

/// One line of a table, sorted into its columns.
pub(super) struct PrintedLine {
    pub cells: Vec<CellText>,
    pub y: f64,
    pub size: f64,
    /// The share of the table's width that is ruled just above it.
    pub ruled_above: f64,
    /// Whether some text in it stands over several columns.
    pub has_span: bool,
}

#[derive(Clone, Default)]
pub(super) struct CellText {
    pub text: String,
    /// Of its last line.
    width: f64,
    first_word_width: f64,
}

impl PrintedLine {
    pub(super) fn new(line: &Line, columns: usize) -> Self {
        Self {
            cells: vec![CellText::default(); columns],
            y: line.y,
            size: line.size,
            ruled_above: 0.0,
            has_span: false,
        }
    }

    pub(super) fn put(&mut self, column: usize, phrase: &Phrase) {
        let Some(cell) = self.cells.get_mut(column) else { return };
        if cell.text.is_empty() {
            cell.first_word_width = phrase.words.first().map_or(0.0, |word| word.right - word.left);
        } else {
            cell.text += "  ";
        }
        cell.text += &phrase.text;
        cell.width += phrase.width();
    }

    pub(super) fn text(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| &cell.text)
    }

    fn filled(&self) -> impl Iterator<Item = (usize, &CellText)> {
        self.cells.iter().enumerate().filter(|(_, cell)| !cell.text.is_empty())
    }

    fn is_label_only(&self) -> bool {
        self.filled().all(|(column, _)| column == 0)
    }

    fn is_ruled_off(&self) -> bool {
        self.ruled_above > 0.6
    }

    fn step_from(&self, above: &Self) -> f64 {
        (self.y - above.y) / self.size.max(above.size)
    }
}

/// The rows, with the lines of each wrapped cell joined.
pub(super) fn join_wrapped(lines: &[PrintedLine], has_header: bool) -> Vec<Vec<String>> {
    let shape = Shape::of(lines);
    let header = if has_header { shape.header_lines(lines) } else { 0 };
    let (mut rows, mut above) = (Vec::<Vec<CellText>>::new(), None::<&PrintedLine>);
    for (number, line) in lines.iter().enumerate() {
        let joins = |row: &&mut Vec<CellText>| match above {
            Some(above) if number < header => {
                !above.has_span
                    && !line.has_span
                    && line.ruled_above < 0.1
                    && line.step_from(above) < LINE_SPACING
            }
            Some(above) => (number != header || header == 0) && shape.continues(row, above, line),
            None => false,
        };
        match rows.last_mut().filter(joins) {
            Some(row) => {
                for (held, cell) in
                    row.iter_mut().zip(&line.cells).filter(|(_, cell)| !cell.text.is_empty())
                {
                    kinds::append_line(&mut held.text, &cell.text);
                    held.width = cell.width;
                }
            }
            None => rows.push(line.cells.clone()),
        }
        above = Some(line);
    }
    rows.into_iter().map(|row| row.into_iter().map(|cell| cell.text).collect()).collect()
}

/// What the table as a whole says about its rows.
struct Shape {
    widths: Vec<f64>,
    /// The columns that mostly hold figures.
    figures: Vec<usize>,
    /// The usual step in ems from the last line of a row to the first of the next.
    row_step: f64,
    has_ruled_rows: bool,
}

impl Shape {
    fn of(lines: &[PrintedLine]) -> Self {
        let columns = 0..lines.first().map_or(0, |line| line.cells.len());
        let cells = |column: usize| {
            lines
                .iter()
                .filter_map(move |line| line.cells.get(column))
                .filter(|cell| !cell.text.is_empty())
        };
        let numbers =
            |column: usize| cells(column).filter(|cell| kinds::is_number(&cell.text)).count();
        let figures: Vec<_> = columns
            .clone()
            .filter(|column| {
                numbers(*column) >= 2 && numbers(*column) * 2 >= cells(*column).count()
            })
            .collect();
        // Each row has one line in its fullest column of figures, or else in its first column.
        let key = figures.iter().copied().max_by_key(|column| numbers(*column)).unwrap_or(0);
        let (mut steps, mut widest) = (Vec::new(), 0.0_f64);
        for (above, line) in lines.iter().zip(lines.iter().skip(1)) {
            widest = widest.max(line.step_from(above));
            if !line.text(key).is_empty() {
                steps.push(std::mem::take(&mut widest));
            }
        }
        let ruled = lines.iter().skip(1).filter(|line| line.is_ruled_off()).count();
        Self {
            widths: columns
                .map(|column| cells(column).map(|cell| cell.width).fold(0.0, f64::max))
                .collect(),
            has_ruled_rows: ruled >= 2 && ruled * 5 >= steps.len() * 3,
            row_step: quantile(steps, 0.5).unwrap_or(0.0),
            figures,
        }
    }

    /// How many lines stand above the first figures, or above the rule that ends the header.
    fn header_lines<'a>(&self, lines: &'a [PrintedLine]) -> usize {
        let has_figure = |line: &PrintedLine| {
            self.figures.iter().any(|column| {
                kinds::is_number(line.text(*column)) && !kinds::is_year(line.text(*column))
            })
        };
        let ruled = lines
            .iter()
            .take(MAX_HEADER_LINES + 1)
            .skip(1)
            .position(PrintedLine::is_ruled_off)
            .map(|at| at + 1);
        let ruled =
            ruled.filter(|end| !self.figures.is_empty() && lines.iter().skip(*end).any(has_figure));
        if let Some(end) = ruled.filter(|end| {
            !lines.iter().take(*end).any(has_figure)
                && lines
                    .iter()
                    .take(*end)
                    .filter(|line| self.figures.iter().any(|c| kinds::is_year(line.text(*c))))
                    .count()
                    < 2
        }) {
            return end;
        }
        // With no rule, only one line of the header may name the first column.
        let (mut labels, mut above) = (0, None);
        let is_header = |line: &&'a PrintedLine| {
            labels += usize::from(!line.text(0).is_empty());
            let overlaps =
                above.replace(*line).is_some_and(|above| line.step_from(above) < OVERLAP);
            let heads_figures = self.figures.iter().any(|column| !line.text(*column).is_empty());
            labels < 2 && !has_figure(line) && (heads_figures || overlaps)
        };
        lines.iter().take(MAX_HEADER_LINES).take_while(is_header).count()
    }

    /// Whether `line` belongs to `row`, whose last line is `above`.
    fn continues(&self, row: &[CellText], above: &PrintedLine, line: &PrintedLine) -> bool {
        let pairs = line
            .filled()
            .filter_map(|(column, cell)| Some(Wrap { column, held: row.get(column)?, cell }));
        let wraps: Vec<_> = pairs.filter(|wrap| !wrap.held.text.is_empty()).collect();
        let is_second_figure = |wrap: &Wrap| {
            self.figures.contains(&wrap.column)
                || kinds::is_number(&wrap.cell.text) && kinds::is_number(&wrap.held.text)
        };
        let step = line.step_from(above);
        if line.is_ruled_off()
            || above.has_span
            || line.has_span
            || wraps.iter().any(is_second_figure)
            || !(0.0..2.0).contains(&step)
        {
            return false;
        }
        // Text wraps only where its next word would not have fitted.
        let had_no_room = |wrap: &Wrap| {
            let room = self.widths.get(wrap.column).copied().unwrap_or(0.0) - wrap.held.width;
            0.3 * line.size + wrap.cell.first_word_width > room && !wrap.held.text.ends_with(':')
        };
        let label = wraps.first().filter(|wrap| wrap.column == 0);
        let is_wrapped = wraps.iter().all(had_no_room);
        let adds_cells = wraps.len() < line.filled().count();
        let is_full_row = wraps.len() > 1
            && wraps.len() == row.iter().filter(|cell| !cell.text.is_empty()).count();
        if step < OVERLAP {
            // Cells that are centred beside a wrapped one stand between its lines.
            return is_wrapped && wraps.iter().all(|wrap| above.text(wrap.column).is_empty());
        }
        if self.has_ruled_rows || step < LINE_SPACING && step < 0.85 * self.row_step {
            return label.is_none_or(|label| {
                had_no_room(label) && (self.has_ruled_rows || !is_full_row || is_wrapped)
            });
        }
        if step > LINE_SPACING || step > 1.1 * self.row_step || wraps.is_empty() || !is_wrapped {
            return false;
        }
        let reads_on = wraps.iter().all(Wrap::reads_on);
        match (label.is_some(), adds_cells) {
            // A long label whose figures stand on its last line.
            (true, true) => wraps.len() == 1 && above.is_label_only() && reads_on,
            (true, false) => !is_full_row && reads_on,
            (false, true) => false,
            (false, false) => {
                reads_on
                    || !self.figures.is_empty()
                        && wraps.iter().all(|wrap| wrap.held.text.split(' ').count() > 2)
            }
        }
    }
}

/// A line's `cell` in a column where the row already has text.
struct Wrap<'a> {
    column: usize,
    held: &'a CellText,
    cell: &'a CellText,
}

impl Wrap<'_> {
    fn reads_on(&self) -> bool {
        let before = &self.held.text;
        before.contains(' ')
            && (self.cell.text.starts_with(char::is_lowercase) || before.ends_with([',', '&']))
    }
}
