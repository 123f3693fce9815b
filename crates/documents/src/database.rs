//! Describing any database: every table with its columns, keys and size, and only then some rows.

use serde::{Deserialize, Serialize};
use sleuth_agent::text::one_line;

use crate::markdown::{self, count};
use crate::table::literal;

/// The most rows that are shown of one table.
pub(crate) const SAMPLE_ROWS: usize = 5;
const CELL_CHARS: usize = 40;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct DatabaseTable {
    pub name: String,
    pub is_view: bool,
    pub columns: Vec<DatabaseColumn>,
    pub primary_key: Vec<String>,
    pub foreign_keys: Vec<ForeignKey>,
    /// `None` if they were not counted.
    pub rows: Option<u64>,
    /// Whether `rows` comes from the database's statistics, and not from a count.
    pub rows_are_estimated: bool,
    /// Its first rows, with a cell for each column. NULL is an empty cell.
    pub sample: Vec<Vec<String>>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DatabaseColumn {
    pub name: String,
    /// As the database names it. It may be empty.
    pub declared_type: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ForeignKey {
    pub columns: Vec<String>,
    pub target_table: String,
    pub target_columns: Vec<String>,
}

/// A line for each table, in about `schema_bytes`; then, if they all had room, up to five rows of
/// each, in about `sample_bytes`. A schema that is too long loses columns before it loses names.
pub fn describe_database(
    tables: &[DatabaseTable],
    schema_bytes: usize,
    sample_bytes: usize,
) -> String {
    let (schema, is_whole) = schema(tables, schema_bytes);
    if is_whole { schema + &samples(tables, sample_bytes) } else { schema }
}

pub(crate) fn how_to_query(file: &str) -> String {
    format!("Query it in Python: `sql(query, database={})` gives a DataFrame.", literal(file))
}

/// The lines, and whether they say everything.
fn schema(tables: &[DatabaseTable], bytes: usize) -> (String, bool) {
    let headings: Vec<_> = tables.iter().map(heading).collect();
    let mut spare = bytes.saturating_sub(headings.iter().map(|heading| heading.len() + 3).sum());
    let (mut out, mut bare) = (String::new(), 0);
    for (index, (table, heading)) in tables.iter().zip(headings).enumerate() {
        if out.len() + heading.len() > bytes {
            out += &format!("- … and {}\n", count(tables.len() - index, "more table"));
            bare += tables.len() - index;
            break;
        }
        let details = Some(details(table)).filter(|details| details.len() <= spare);
        bare += usize::from(details.is_none());
        let details = details.unwrap_or_default();
        spare -= details.len();
        out += &format!("- {heading}{details}\n");
    }
    if bare > 0 {
        out +=
            &format!("[the columns of {} are not shown; query for them]\n", count(bare, "table"));
    }
    (out, bare == 0)
}

fn heading(table: &DatabaseTable) -> String {
    let about = if table.rows_are_estimated { "about " } else { "" };
    let size = table.rows.map(|rows| format!("{about}{}", count(rows, "row")));
    let size = match (table.is_view, size) {
        (true, Some(size)) => format!("view, {size}"),
        (true, None) => "view".to_owned(),
        (false, size) => size.unwrap_or_else(|| "rows not counted".to_owned()),
    };
    format!("{} ({size})", identifier(&table.name))
}

fn details(table: &DatabaseTable) -> String {
    let list =
        |names: &[String]| names.iter().map(|name| identifier(name)).collect::<Vec<_>>().join(", ");
    let column = |column: &DatabaseColumn| {
        format!("{} {}", identifier(&column.name), one_line(&column.declared_type, 60))
            .trim_end()
            .to_owned()
    };
    let mut parts = vec![table.columns.iter().map(column).collect::<Vec<_>>().join(", ")];
    if !table.primary_key.is_empty() {
        parts.push(format!("primary key ({})", list(&table.primary_key)));
    }
    parts.extend(table.foreign_keys.iter().map(|key| {
        let (from, to) = (list(&key.columns), list(&key.target_columns));
        format!("({from}) references {}({to})", identifier(&key.target_table))
    }));
    if table.columns.is_empty() { String::new() } else { format!(": {}", parts.join("; ")) }
}

/// As a query must write it. A dot is left to part a schema from a table, and a name that comes
/// quoted is left as it is.
fn identifier(name: &str) -> String {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "_.".contains(c))
        && name.starts_with(|c: char| !c.is_ascii_digit());
    if is_plain || name.contains('"') {
        one_line(name, 200)
    } else {
        format!("\"{}\"", name.replace(char::is_control, " "))
    }
}

/// Every table gets its first row before any gets its second.
fn samples(tables: &[DatabaseTable], bytes: usize) -> String {
    let (mut shown, mut spare) = (vec![String::new(); tables.len()], bytes);
    for index in 0..SAMPLE_ROWS {
        for (table, shown) in tables.iter().zip(&mut shown) {
            let Some(row) = table.sample.get(index).filter(|_| index == 0 || !shown.is_empty())
            else {
                continue;
            };
            let mut line =
                if index == 0 { format!("{}:\n", identifier(&table.name)) } else { String::new() };
            markdown::push_row(&mut line, row.iter().map(|cell| one_line(cell, CELL_CHARS)), 0);
            if let Some(left) = spare.checked_sub(line.len()) {
                spare = left;
                *shown += &line;
            }
        }
    }
    match shown.concat() {
        rows if rows.is_empty() => rows,
        rows => format!("\nSome rows, with the columns in that order:\n{rows}"),
    }
}
