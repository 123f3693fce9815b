//! Tables whose cells are bordered by rules.

use std::collections::BTreeSet;

use hayro::kurbo::Rect;

use super::grid::{self, Cell, Grid};
use super::rows::{self, PrintedLine};
use super::spans::{self, Filled};
use crate::block::Table;
use crate::index::Index;
use crate::rules::Rules;
use crate::text::kinds;
use crate::text::lines::Line;
use crate::text::words::{Word, WordKind};

/// A cell across the whole grid with more lines than this is prose between two tables.
const MAX_LABEL_LINES: usize = 2;
/// The rows of a header that may hold headings over several columns.
const MAX_GROUP_ROWS: usize = 2;

/// Takes the words of each table out of `words`, and puts in one word that marks its place.
pub(crate) fn extract(words: &mut Vec<Word>, rules: &Rules) -> Vec<Table> {
    let grids = grid::find(rules);
    if grids.is_empty() {
        return Vec::new();
    }
    let index = Index::new(words.iter().map(Word::centre));
    let (mut tables, mut places, mut taken) = (Vec::new(), Vec::new(), BTreeSet::new());
    for grid in grids {
        let inside: BTreeSet<_> = index.within(grid.bounds()).collect();
        let inside: Vec<_> = inside.into_iter().filter_map(|at| words.get(at)).collect();
        // A grid around another table is a frame.
        if inside.iter().any(|word| taken.contains(&word.order))
            || inside.iter().all(|word| word.kind == WordKind::Turned)
        {
            continue;
        }
        let turned: Vec<_> =
            inside.iter().filter(|word| word.kind == WordKind::Turned).copied().collect();
        let cells = spans::fill(&grid, inside.into_iter().cloned().collect());
        for section in sections(&grid, &cells) {
            let Some((table, area)) = table(&grid, section) else { continue };
            let phrases =
                section.iter().flat_map(|cell| &cell.lines).flat_map(|line| &line.phrases);
            let orders: Vec<_> =
                phrases.flat_map(|phrase| &phrase.words).map(|word| word.order).collect();
            let (order, kind) =
                (orders.iter().min().copied().unwrap_or_default(), WordKind::Table(tables.len()));
            places.push(Word {
                left: area.x0,
                right: area.x1,
                y: area.y0 + 1.0,
                size: 1.0,
                order,
                kind,
                ..Word::default()
            });
            taken.extend(orders);
            taken.extend(
                turned.iter().filter(|word| area.contains(word.centre())).map(|word| word.order),
            );
            tables.push(table);
        }
    }
    words.retain(|word| !taken.contains(&word.order));
    words.extend(places);
    tables
}

/// A form's frame joins several tables and the text between them. This parts them, and leaves out
/// the titles and notes that run across the top and the foot of each.
fn sections<'a>(grid: &Grid, cells: &'a [Filled]) -> Vec<&'a [Filled]> {
    let is_across =
        |cell: &Filled| grid.walls(cell.rows.start).is_empty() && cell.columns.len() > 1;
    let (mut sections, mut start, mut end, mut at) = (Vec::new(), 0, 0, 0);
    let mut walls = Vec::new();
    for row in cells.chunk_by(|a, b| a.rows.start == b.rows.start) {
        let Some(first) = row.first() else { continue };
        let own = grid.walls(first.rows.start);
        let is_label = is_across(first);
        let is_break = match is_label {
            true => first.lines.len() > MAX_LABEL_LINES,
            false => {
                !own.is_empty()
                    && !walls.is_empty()
                    && !own.iter().any(|wall| walls.binary_search(wall).is_ok())
            }
        };
        if is_break {
            sections.extend(cells.get(start..end));
            (start, end) = (at, at);
            walls.clear();
        }
        at += row.len();
        if !is_label {
            (end, walls) = (at, own);
        } else if start == end {
            (start, end) = (at, at);
        }
    }
    sections.extend(cells.get(start..end));
    sections
}

fn table(grid: &Grid, cells: &[Filled]) -> Option<(Table, Rect)> {
    let columns = column_starts(cells);
    let row_starts: Vec<_> = cells.chunk_by(|a, b| a.rows.start == b.rows.start).collect();
    let lines = cells.iter().map(|cell| cell.lines.len()).sum::<usize>();
    let paired = row_starts.iter().filter(|row| row.len() > 1).count();
    if columns.len() < 2
        || paired * 4 < row_starts.len()
        || has_unruled_columns(cells, row_starts.len())
    {
        return None;
    }
    let column = |cell: &Filled| {
        columns.partition_point(|start| *start <= cell.columns.start).saturating_sub(1)
    };
    let (mut rows, mut spanning) = (Vec::new(), Vec::<&Filled>::new());
    for (position, row) in row_starts.iter().enumerate() {
        let number = row.first()?.rows.start;
        let is_most = row.iter().map(|cell| cell.lines.len()).sum::<usize>() * 3 > lines * 2
            && row_starts.len() <= 3;
        let (tall, own): (Vec<_>, Vec<_>) = row.iter().partition(|cell| cell.rows.len() > 1);
        let mut texts = vec![String::new(); columns.len()];
        let mut records = if tall.is_empty() && holds_records(&own, is_most) {
            rows::join_wrapped(&printed_lines(&own, column, columns.len()), false)
        } else {
            for cell in row.iter() {
                *texts.get_mut(column(cell))? = text(cell);
            }
            vec![texts]
        };
        // A label beside several rows is given in each, so that every row stands alone.
        spanning.retain(|cell| cell.rows.contains(&number));
        for cell in &spanning {
            for place in records
                .iter_mut()
                .filter_map(|record| record.get_mut(column(cell)))
                .filter(|text| text.is_empty())
            {
                *place = text(cell);
            }
        }
        let is_label = |cell: &&Filled| {
            cell.columns.start == *columns.first().unwrap_or(&0) || !kinds::is_number(&text(cell))
        };
        spanning.extend(
            tall.into_iter()
                .filter(is_label)
                .filter(|cell| cell.lines.len() <= MAX_LABEL_LINES && !rows.is_empty()),
        );
        // So is a heading over several columns.
        if let ([record], Some(below)) = (
            records.as_mut_slice(),
            row_starts.get(position + 1).filter(|_| position < MAX_GROUP_ROWS),
        ) {
            for cell in row.iter().filter(|cell| {
                cell.columns.len() > 1 && cell.columns.start > *columns.first().unwrap_or(&0)
            }) {
                let under = below.iter().filter(|under| {
                    cell.columns.contains(&under.columns.start)
                        && under.columns.end <= cell.columns.end
                });
                for under in under.filter(|under| {
                    under.rows.start == cell.rows.end
                        && (position == 0 || !kinds::is_number(&text(cell)))
                }) {
                    *record.get_mut(column(under))? = text(cell);
                }
            }
        }
        rows.append(&mut records);
    }
    // Boxes side by side with much text are columns of a page.
    if rows.len() == 1 && cells.iter().any(|cell| cell.lines.len() > 2 * MAX_LABEL_LINES) {
        return None;
    }
    let (top, bottom) = (cells.first()?.rows.start, cells.iter().map(|cell| cell.rows.end).max()?);
    let ends =
        columns.iter().skip(1).copied().chain(cells.iter().map(|cell| cell.columns.end).max());
    let areas: Vec<_> = columns
        .iter()
        .zip(ends)
        .map(|(start, end)| grid.area(&Cell { rows: top..bottom, columns: *start..end }))
        .collect();
    let columns = areas.iter().map(|area| (area.x0, area.x1)).collect();
    Some((Table { rows, columns }, areas.first()?.union(*areas.last()?)))
}

/// The fewest columns that keep apart all cells which do not overlap.
fn column_starts(cells: &[Filled]) -> Vec<usize> {
    let starts: BTreeSet<_> = cells.iter().map(|cell| cell.columns.start).collect();
    let ends: BTreeSet<_> = cells.iter().map(|cell| cell.columns.end).collect();
    let mut starts: Vec<_> = starts.into_iter().collect();
    starts.dedup_by(|next, kept| ends.range(*kept + 1..=*next).next().is_none());
    starts
}

fn text(cell: &Filled) -> String {
    let mut text = String::new();
    cell.lines.iter().for_each(|line| kinds::append_line(&mut text, &line.text()));
    text
}

/// Whether cells hold columns of their own, so that the rules do not say what the table is.
fn has_unruled_columns(cells: &[Filled], rows: usize) -> bool {
    let is_parted = |line: &&Line| {
        line.phrases.len() > 1
            && line.phrases.first().is_some_and(|first| !kinds::is_list_marker(&first.text))
    };
    let has_figure =
        |line: &&Line| line.phrases.iter().skip(1).any(|phrase| kinds::is_number(&phrase.text));
    let with_figures =
        cells.iter().flat_map(|cell| &cell.lines).filter(is_parted).filter(has_figure).count();
    let has_list = |cell: &Filled| {
        let starts: Vec<_> = cell
            .lines
            .iter()
            .filter(is_parted)
            .filter_map(|line| Some(line.phrases.get(1)?.left))
            .collect();
        starts.chunk_by(|a, b| (a - b).abs() < 1.0).any(|aligned| aligned.len() >= 3)
    };
    with_figures >= 2 && with_figures * 2 >= rows || rows <= 12 && cells.iter().any(has_list)
}

/// Whether one ruled row is really several: it has lists of figures, or it is the whole body.
fn holds_records(row: &[&Filled], is_most: bool) -> bool {
    let is_figures = |cell: &&&Filled| {
        let figures = cell
            .lines
            .iter()
            .map(Line::text)
            .filter(|text| {
                kinds::is_number(text)
                    && !text.starts_with('(')
                    && !text.ends_with(['-', '–', '/', ','])
            })
            .count();
        figures >= 2 && figures * 2 > cell.lines.len()
    };
    let (Some(first), lists) = (row.first(), row.iter().filter(is_figures).count()) else {
        return false;
    };
    let tall = row.iter().filter(|cell| cell.lines.len() > 1).count();
    let starts =
        first.lines.iter().filter(|line| !line.text().starts_with(char::is_lowercase)).count();
    tall > 1 && (lists > 1 || lists == 1 && starts > 1 || is_most && starts > 2)
}

fn printed_lines(
    row: &[&Filled],
    column: impl Fn(&Filled) -> usize,
    columns: usize,
) -> Vec<PrintedLine> {
    let mut lines: Vec<_> =
        row.iter().flat_map(|cell| cell.lines.iter().map(|line| (column(cell), line))).collect();
    lines.sort_by(|a, b| a.1.y.total_cmp(&b.1.y));
    let mut printed: Vec<PrintedLine> = Vec::new();
    for (column, line) in lines {
        if printed.last().is_none_or(|last| line.y - last.y > 0.45 * line.size) {
            printed.push(PrintedLine::new(line, columns));
        }
        if let Some(last) = printed.last_mut() {
            line.phrases.iter().for_each(|phrase| last.put(column, phrase));
        }
    }
    printed
}
