//! A table put into words, within the room that there is.

use sleuth_agent::text::count;

use super::excerpt::Excerpt;
use crate::{Document, Table};

pub(crate) struct Summary {
    pub(super) table: Table,
    /// Whether the table has more rows than were counted.
    pub(super) is_partial: bool,
    pub notes: Vec<String>,
    /// For each column: its type and warnings, and the spread of its values.
    pub(super) columns: Vec<(String, Option<String>)>,
    /// Leading columns that the excerpt lacks, since their first value came late.
    pub(super) unshown_columns: usize,
}

impl Summary {
    /// Every row if that takes at most `room` bytes, or else the ends in about `aim`. The rows
    /// stand under `header`, or under the columns' names.
    pub(crate) fn present(
        &self,
        excerpt: &Excerpt,
        header: Option<&[String]>,
        (room, aim): (usize, usize),
    ) -> Document {
        let names: Vec<_> = self
            .table
            .columns
            .iter()
            .skip(self.unshown_columns)
            .map(|column| column.name.clone())
            .collect();
        let header = header.unwrap_or(&names);
        // A model that sees every row needs no ranges, but a person paging through them does.
        let about = self.describe(room == usize::MAX, usize::MAX);
        let whole = excerpt.whole(header, room.saturating_sub(about.len() + 1));
        let complete = whole.is_some();
        let markdown = whole.map(|rows| format!("{about}\n{rows}")).unwrap_or_else(|| {
            let about = self.describe(true, aim / 3 * 2);
            format!("{about}\n{}", excerpt.ends(header, aim.saturating_sub(about.len())))
        });
        Document { complete, tables: vec![self.table.clone()], ..Document::new(markdown) }
    }

    /// The size, the call, the notes and the columns. `with_spread` adds ranges and value counts;
    /// columns that do not fit in `bytes` are only counted.
    fn describe(&self, with_spread: bool, bytes: usize) -> String {
        let Table { load, columns, rows, .. } = &self.table;
        let (rows, columns) = (count(*rows, "row"), count(columns.len(), "column"));
        let about = if self.is_partial { "At least " } else { "" };
        let mut out = format!("{about}{rows}, {columns}. Load: `{load}`\n");
        out.extend(self.notes.iter().map(|note| format!("{note}.\n")));
        let lines = |with_spread: bool| {
            self.columns.iter().map(move |(line, spread)| match spread {
                Some(spread) if with_spread => format!("- {line}; {spread}\n"),
                _ => format!("- {line}\n"),
            })
        };
        let has_room = out.len() + lines(true).map(|line| line.len()).sum::<usize>() <= bytes;
        for (index, line) in lines(with_spread && has_room).enumerate() {
            if out.len() + line.len() > bytes {
                out += &format!("- … and {}\n", count(self.columns.len() - index, "more column"));
                break;
            }
            out += &line;
        }
        out
    }
}

/// Several tables, each under its number and its `place`. `present` shows one within a room and an aim.
pub(crate) fn present_all<T>(
    tables: &[T],
    (room, aim): (usize, usize),
    place: impl Fn(&T) -> String,
    present: impl Fn(&T, (usize, usize)) -> Document,
) -> Document {
    if let [only] = tables {
        return present(only, (room, aim));
    }
    let within = |share| {
        let mut all = Document::new(String::new());
        for (table, number) in tables.iter().zip(1..) {
            let part = present(table, share);
            let lead = if number == 1 {
                format!("{}, each with its own call.\n", count(tables.len(), "table"))
            } else {
                String::new()
            };
            all.markdown +=
                &format!("{lead}\n### Table {number}, {}\n{}", place(table), part.markdown);
            all.complete &= part.complete;
            all.tables.extend(part.tables);
        }
        all
    };
    let whole = within((room, aim));
    let parts = tables.len().max(1);
    if whole.markdown.len() <= room { whole } else { within((room / parts, aim / parts)) }
}
