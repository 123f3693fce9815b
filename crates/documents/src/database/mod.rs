//! Describing any database: every table with its columns, keys and size, and only then some rows.

mod samples;
mod schema;
mod table;

use sleuth_agent::text::count;
use sleuth_agent::text::one_line;

pub use table::{DatabaseColumn, DatabaseTable, ForeignKey};

use crate::table::literal;
use crate::{Column, Document, Table};

/// How many rows of a table to read for its sample, and how much of each cell.
pub const SAMPLE_ROWS: usize = 500;
pub const SAMPLE_CELL_CHARS: usize = 100;
/// The preview of a database may take this many times the room of another file's.
pub const DATABASE_SHARES: usize = 8;

/// A line for each table, and rows in what that leaves of about `bytes`. A schema that is too long
/// loses columns before it loses names, and those of the last tables first.
pub fn describe_database(tables: &[DatabaseTable], bytes: usize) -> String {
    let schema = schema::schema(tables, bytes - bytes / 8);
    let samples = samples::samples(tables, bytes.saturating_sub(schema.len()));
    schema + &samples
}

/// `system` is such as `PostgreSQL`, and `name` is what `sql()` takes.
pub fn database_preview(
    system: &str,
    name: &str,
    tables: &[DatabaseTable],
    bytes: usize,
) -> Document {
    let loadable = tables.iter().filter(|table| table.rows.is_some()).map(|table| {
        let query = format!("select * from {}", schema::identifier(&table.name));
        loadable_table(table, format!("sql({}, {})", literal(&query), literal(name)))
    });
    Document {
        format: system.to_lowercase(),
        markdown: introduction(system, name, tables) + &describe_database(tables, bytes),
        tables: loadable.collect(),
        ..Document::default()
    }
}

pub fn whole_schema(tables: &[DatabaseTable]) -> String {
    schema::schema(tables, usize::MAX)
}

pub(crate) fn introduction(system: &str, name: &str, tables: &[DatabaseTable]) -> String {
    let tables = count(tables.iter().filter(|table| !table.is_view).count(), "table");
    format!("{system} database of {tables}. {}\n\n", how_to_query(name))
}

pub(crate) fn how_to_query(name: &str) -> String {
    format!("Query it in Python: `sql(query, database={})` gives a DataFrame.", literal(name))
}

pub(crate) fn loadable_table(table: &DatabaseTable, load: String) -> Table {
    let column = |(place, column): (usize, &DatabaseColumn)| {
        let mut cells = table.sample.iter().filter_map(|row| row.get(place)?.as_deref());
        Column {
            name: column.name.clone(),
            kind: kind(&column.declared_type).to_owned(),
            sample: one_line(cells.find(|cell| !cell.is_empty()).unwrap_or_default(), 40),
            ..Column::default()
        }
    };
    let columns = table.columns.iter().enumerate().map(column).collect();
    Table { load, columns, rows: table.rows.unwrap_or(0), warnings: Vec::new() }
}

/// By SQLite's rules of affinity, but for dates, which it keeps as text.
fn kind(declared: &str) -> &'static str {
    let declared = declared.to_ascii_uppercase();
    let has = |parts: &[&str]| parts.iter().any(|part| declared.contains(part));
    match () {
        () if has(&["INT", "BOOL"]) => "integer",
        () if has(&["REAL", "FLOA", "DOUB", "NUM", "DEC"]) => "number",
        () if has(&["CHAR", "CLOB", "TEXT", "DATE", "TIME"]) => "text",
        () => "mixed",
    }
}
