//! What a finished scan found.

use std::collections::HashSet;

use sleuth_agent::text::one_line;

use super::column::{self, ColumnStats, ColumnType, Notation, TypedColumn};
use super::scan::{Origin, Scan};
use super::{Summary, pandas};
use crate::{Column, Table};

impl Scan {
    /// The names that pandas gives the columns, or that the call gives them where it would not do.
    fn names(&self) -> Vec<String> {
        let mut taken = HashSet::new();
        let name = |index| match self.header.get(index).map(|name: &String| name.trim()) {
            None => format!("column_{}", index + 1),
            Some("") => format!("Unnamed: {index}"),
            Some(name) => name.to_owned(),
        };
        let unique = |name: String| {
            let copies = (1..).map(|copy| format!("{name}.{copy}"));
            std::iter::once(name.clone()).chain(copies).find(|name| taken.insert(name.clone()))
        };
        (0..self.columns.len()).map(name).filter_map(unique).collect()
    }

    /// `call` is the pandas call up to, but without, the arguments found here.
    pub(crate) fn finish(&self, call: &str) -> Summary {
        let expect_comma = self.origin == Origin::Text { delimiter: b';' };
        let has_point = |stats: &ColumnStats| stats.numbers_in(Notation::default()).has_fractions;
        let (mut notation, doubt) = column::notation(&self.columns, expect_comma);
        if self.origin == Origin::Sheet
            && notation.decimal_comma
            && self.columns.iter().any(has_point)
        {
            // A sheet's real numbers come with a point, so its notation cannot be changed.
            notation = Notation::default();
        }
        let typed: Vec<_> = (self.names().into_iter().zip(&self.columns))
            .map(|(name, stats)| TypedColumn { name, kind: stats.kind(notation), stats })
            .collect();
        let column = |typed: &TypedColumn| Column {
            name: typed.name.clone(),
            kind: self.kind_name(&typed.kind).to_owned(),
            sample: typed.stats.first.clone(),
            values: typed.stats.early.clone(),
        };
        let describe = |TypedColumn { name, kind, stats }: &TypedColumn| {
            let mut parts = vec![format!("{}: {}", one_line(name, 60), self.kind_name(kind))];
            parts.extend(stats.warnings(kind, notation, self.rows));
            (parts.join("; "), stats.spread(kind, notation))
        };
        Summary {
            table: Table {
                load: pandas::call(call, self, &typed, notation),
                columns: typed.iter().map(column).collect(),
                rows: self.rows,
            },
            notes: self.notes().into_iter().chain(doubt).collect(),
            columns: typed.iter().map(describe).collect(),
        }
    }

    fn kind_name(&self, kind: &ColumnType) -> &'static str {
        match kind {
            ColumnType::Empty => "empty",
            ColumnType::Integer => "integer",
            ColumnType::Number => "number",
            ColumnType::Boolean => "boolean",
            ColumnType::IsoDate if self.origin == Origin::Sheet => "date",
            ColumnType::Date(_) => "date",
            ColumnType::IsoDate | ColumnType::Text => "text",
        }
    }
}
