//! Writing the DuckDB call for a table that is too large for pandas.

use super::column::{ColumnType, TypedColumn};
use super::notation::Notation;
use super::python::{join, literal};
use super::scan::Scan;
use crate::{Limits, limits};

pub(crate) const NOTE: &str = "Too large for pandas, so the call gives a DuckDB relation, which reads \
    the file as needed: `df.query('t', 'select count(*) from t').df()`";

/// Whether pandas would need too much memory for so many cells, which take `bytes` uncompressed.
pub(crate) fn is_needed(cells: u64, bytes: u64, limits: &Limits) -> bool {
    // While it loads, pandas holds each cell twice.
    cells.saturating_mul(8).saturating_add(bytes).saturating_mul(2) > limits::bytes(limits.frame_mb)
}

/// A file's name for DuckDB, which would take some characters for wildcards.
pub(crate) fn path(name: &str) -> String {
    literal(&name.replace('[', "[[]").replace('*', "[*]").replace('?', "[?]"))
}

pub(crate) fn parquet(name: &str) -> String {
    format!("__import__('duckdb').read_parquet({})", path(name))
}

pub(super) fn csv(
    arguments: &str,
    scan: &Scan,
    columns: &[TypedColumn],
    notation: Notation,
) -> String {
    let is_ragged = scan.ends_early() || !scan.skipped.is_empty();
    let name = |column: &TypedColumn| format!("\"{}\"", column.name.replace('"', "\"\""));
    let conversion = |column| conversion(column, &name(column), notation, is_ragged);
    let entry = |column| {
        let kind = if conversion(column).is_some() { "varchar" } else { sql_type(column) };
        format!("{}: '{kind}'", literal(&column.name))
    };
    let first = scan.area().1.start;
    let unused = |index| format!("'_{index}': 'varchar'");
    let entries = (0..first)
        .map(unused)
        .chain(columns.iter().map(entry))
        .chain((first + columns.len()..scan.longest).map(unused));
    let mut call = format!(
        "__import__('duckdb').read_csv({arguments}, header=False, skiprows={}, auto_detect=False, \
         strict_mode=False, null_padding=True, columns={{{}}})",
        scan.layout.header.end,
        join(entries)
    );
    if !scan.skipped.is_empty() {
        let mut tests = vec![format!("trim(concat({})) != ''", join(columns.iter().map(name)))];
        let named = columns
            .iter()
            .zip(scan.layout.names.iter().skip(first))
            .filter(|(_, text)| !text.is_empty());
        let differs: Vec<_> = named
            .map(|(column, text)| format!("{} is distinct from {}", name(column), text_value(text)))
            .collect();
        tests.extend((scan.repeated_headers > 0).then(|| format!("({})", differs.join(" or "))));
        call += &format!(".filter({})", literal(&tests.join(" and ")));
    }
    if scan.ends_early() {
        call += &format!(".limit({})", scan.rows);
    }
    if columns.len() < scan.longest || columns.iter().any(|column| conversion(column).is_some()) {
        let item = |column| {
            conversion(column).map_or(name(column), |value| format!("{value} as {}", name(column)))
        };
        call += &format!(".select({})", literal(&join(columns.iter().map(item))));
    }
    call
}

fn sql_type(column: &TypedColumn) -> &'static str {
    match column.kind {
        ColumnType::Integer => "bigint",
        ColumnType::Number => "double",
        ColumnType::Boolean => "boolean",
        _ => "varchar",
    }
}

/// The SQL that makes values of the column's text, if DuckDB cannot read them as they stand.
fn conversion(
    column: &TypedColumn,
    name: &str,
    notation: Notation,
    is_ragged: bool,
) -> Option<String> {
    let numbers = column.stats.numbers_in(notation);
    let mut text = name.to_owned();
    match &column.kind {
        ColumnType::Date(format) => {
            return Some(format!("try_strptime(trim({name}), {})", text_value(format)));
        }
        ColumnType::Integer | ColumnType::Number => {
            if let Some(group) = numbers.group {
                text =
                    format!("replace({text}, {}, '')", text_value(&char::from(group).to_string()));
            }
            if notation.decimal_comma && numbers.has_fractions {
                text = format!("replace({text}, ',', '.')");
            }
        }
        ColumnType::Boolean => {}
        _ => return None,
    }
    let is_plain = text == name && !is_ragged && column.stats.marks.is_empty();
    (!is_plain).then(|| format!("try_cast({text} as {})", sql_type(column)))
}

fn text_value(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}
