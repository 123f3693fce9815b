//! What a finished scan found.

use std::collections::HashSet;

use sleuth_agent::text::one_line;

use super::column::{ColumnStats, ColumnType, TypedColumn};
use super::notation::{self, Notation};
use super::scan::Scan;
use super::summary::Summary;
use super::{duckdb, pandas};
use crate::{Column, Table};

impl Scan<'_> {
    /// `call` is the pandas call up to, but without, the arguments found here.
    pub(crate) fn for_pandas(&self, call: &str) -> Summary {
        self.summary(|columns, notation| pandas::call(call, self, columns, notation))
    }

    /// `arguments` are those of DuckDB's `read_csv` that name the file and its dialect.
    pub(crate) fn for_duckdb(&self, arguments: &str) -> Summary {
        let mut summary =
            self.summary(|columns, notation| duckdb::csv(arguments, self, columns, notation));
        summary.notes.insert(0, duckdb::NOTE.to_owned());
        summary
    }

    /// The names that pandas gives the columns, or that the call gives them where it would not do.
    fn typed_columns(&self, notation: Notation) -> Vec<TypedColumn<'_>> {
        let (first, mut taken) = (self.area().1.start, HashSet::new());
        let columns = self.columns.iter().enumerate().skip(first).filter_map(|(index, stats)| {
            let name = match self.layout.names.get(index).map(|name| name.trim()) {
                None => format!("column_{}", index - first + 1),
                Some("") => format!("Unnamed: {}", index - first),
                Some(name) => name.to_owned(),
            };
            let mut names =
                std::iter::once(name.clone()).chain((1..).map(|copy| format!("{name}.{copy}")));
            let name = names.find(|name| taken.insert(name.clone()))?;
            Some(TypedColumn {
                name,
                kind: stats.kind(notation),
                stats,
                repair: self.repairs.0.get(&index),
            })
        });
        columns.collect()
    }

    fn summary(&self, call: impl Fn(&[TypedColumn], Notation) -> String) -> Summary {
        let readings: Vec<_> = self.columns.iter().map(ColumnStats::readings).collect();
        let (notation, doubt) = notation::choose(&readings, self.origin);
        let typed = self.typed_columns(notation);
        let column = |typed: &TypedColumn| Column {
            name: typed.name.clone(),
            kind: self.kind_name(&typed.kind).to_owned(),
            sample: typed.stats.first.clone(),
            values: typed.stats.early.clone(),
        };
        let describe =
            |(index, TypedColumn { name, kind, stats, repair }): (usize, &TypedColumn)| {
                let mut parts = vec![format!("{}: {}", one_line(name, 60), self.kind_name(kind))];
                parts.extend(stats.warnings(kind, notation, self.rows));
                let repairs = repair.iter().flat_map(|repair| {
                    [
                        (!repair.filled.is_empty(), "merged labels filled down"),
                        (
                            repair.has_merged_amount,
                            "a number merged over several rows is loaded in the first only",
                        ),
                        (
                            !repair.corrected.is_empty(),
                            "raised marks, shown after ^, are not read as digits or letters",
                        ),
                    ]
                });
                let labels = (
                    index == 0 && typed.len() > 1 && stats.labels_groups(self.rows),
                    "a blank may stand for the label above it, which ffill() would fill in",
                );
                parts.extend(
                    repairs
                        .chain([labels])
                        .filter(|(holds, _)| *holds)
                        .map(|(_, note)| note.to_owned()),
                );
                (parts.join("; "), stats.spread(kind, notation))
            };
        let totals = self.totals.note(&self.columns, notation);
        let doubts: Vec<_> = totals.into_iter().chain(doubt).collect();
        let dirty = typed.iter().filter_map(|TypedColumn { name, kind, stats, .. }| {
            let warnings = stats.warnings(kind, notation, self.rows).join(", ");
            (!warnings.is_empty()).then(|| format!("{}: {warnings}", one_line(name, 60)))
        });
        Summary {
            table: Table {
                load: call(&typed, notation),
                columns: typed.iter().map(column).collect(),
                rows: self.rows,
                warnings: doubts.iter().cloned().chain(dirty).collect(),
            },
            notes: self.notes().into_iter().chain(doubts).collect(),
            columns: typed.iter().enumerate().map(describe).collect(),
            is_partial: self.lines.are_partial,
            unshown_columns: self.layout.columns.start.saturating_sub(self.area().1.start),
        }
    }

    fn kind_name(&self, kind: &ColumnType) -> &'static str {
        match kind {
            ColumnType::Empty => "empty",
            ColumnType::Integer => "integer",
            ColumnType::Number => "number",
            ColumnType::Boolean => "boolean",
            ColumnType::IsoDate if self.origin.is_sheet() => "date",
            ColumnType::Date(_) => "date",
            ColumnType::IsoDate | ColumnType::Text => "text",
        }
    }
}
