//! Loads a task's tables on a small model's behalf, and describes them as they then are.

use std::collections::BTreeSet;
use std::time::Duration;

use sleuth_agent::text::{self, count};
use sleuth_documents::{Column, Table, python_literal};
use tokio::time::Instant;

use super::small::{shared_words, words};
use crate::LoadedDocument;
use crate::python::Python;

const TIDY: &str = include_str!("../../python/tidy_table.py");
const DESCRIBE: &str = include_str!("../../python/describe_table.py");
const TO_NUMBERS: &str = include_str!("../../python/to_numbers.py");
const MAX_TABLES: usize = 6;
const MAX_COLUMNS: usize = 24;
const MAX_TIDIED_ROWS: u64 = 500_000;
/// A query loads its table twice, and DuckDB keeps the order of rows only within one row group.
const MAX_QUERIED_ROWS: u64 = 100_000;
const TIDYING_TIME: Duration = Duration::from_secs(30);

pub(crate) struct PreparedTable {
    pub(crate) variable: String,
    /// Python that sets the variable.
    pub(crate) code: String,
    pub(super) description: String,
    /// Some rows and a `CREATE TABLE` statement, if a query on this table alone can answer.
    pub(crate) rows_and_schema: Option<String>,
}

pub(super) async fn prepare(
    files: &[&LoadedDocument],
    question: &str,
    python: Option<&Python>,
    deadline: Instant,
) -> Vec<PreparedTable> {
    let (tables, mut prepared) = (most_relevant(files, question), Vec::new());
    let deadline = deadline.min(Instant::now() + TIDYING_TIME);
    let is_alone = tables.len() == 1 && files.iter().all(|it| !it.document.tables.is_empty());
    for (&(file, table), number) in tables.iter().zip(1..) {
        let variable = if tables.len() == 1 { "df".to_owned() } else { format!("df{number}") };
        let with_rows = is_alone && table.rows <= MAX_QUERIED_ROWS;
        let tidied = match python.filter(|_| table.rows <= MAX_TIDIED_ROWS) {
            Some(python) => tidy(python, &variable, table, question, with_rows, deadline).await,
            None => None,
        };
        let (code, rows, columns, rows_and_schema) = tidied.unwrap_or_else(|| {
            let columns = table.columns.iter().take(MAX_COLUMNS).map(describe).collect();
            (format!("{variable} = {}", table.load), table.rows, columns, None)
        });
        // A name that the model does not need would tempt it to load the file again.
        let label = match tables.len() {
            _ if table.load.contains("__import__('duckdb')") => " (a DuckDB relation)".to_owned(),
            1 => String::new(),
            _ => format!(" ({})", python_literal(&label(file, table))),
        };
        let description =
            format!("{variable}{label} has {}:\n{}", count(rows, "row"), columns.join("\n"));
        prepared.push(PreparedTable { variable, code, description, rows_and_schema });
    }
    prepared
}

/// In their own order. A catalogue's table stands for the files that it joins.
fn most_relevant<'a>(
    files: &[&'a LoadedDocument],
    question: &str,
) -> Vec<(&'a LoadedDocument, &'a Table)> {
    let names = |table: &Table| -> BTreeSet<_> {
        table.columns.iter().map(|column| column.name.trim().to_lowercase()).collect()
    };
    let (mut joined, mut tables) = (Vec::new(), Vec::new());
    for &file in files {
        for table in &file.document.tables {
            if file.document.format == "catalogue" {
                joined.push(names(table));
            } else if joined.contains(&names(table)) {
                continue;
            }
            tables.push((tables.len(), file, table));
        }
    }
    let asked = words(question);
    tables.sort_by_cached_key(|(_, file, table)| {
        let about = format!("{} {:?}", label(file, table), names(table));
        std::cmp::Reverse(shared_words(&about, &asked))
    });
    tables.truncate(MAX_TABLES);
    tables.sort_by_key(|(place, ..)| *place);
    tables.into_iter().map(|(_, file, table)| (file, table)).collect()
}

/// Where a file holds several tables, only their calls tell them apart.
fn label(file: &LoadedDocument, table: &Table) -> String {
    if file.document.tables.len() == 1 && file.document.format != "catalogue" {
        return file.saved.file.clone();
    }
    let strings = table.load.split('\'').skip(1).step_by(2).take(2);
    text::one_line(&Vec::from_iter(strings).join(" "), 80)
}

/// The code, the count of rows, a line for each column and, if asked, the table for a query.
async fn tidy(
    python: &Python,
    variable: &str,
    table: &Table,
    question: &str,
    with_rows: bool,
    deadline: Instant,
) -> Option<(String, u64, Vec<String>, Option<String>)> {
    let [variable, load, to_numbers, question] =
        [variable, &table.load, TO_NUMBERS.trim_end(), question].map(python_literal);
    let rows_and_schema = if with_rows { "rows_and_schema(frame, asked)" } else { "None" };
    let script = format!(
        "{TIDY}\n{DESCRIBE}\n\
         table = Tidier({variable}, {load}, {to_numbers}, given)\n\
         table.tidy()\n\
         asked = words({question})\n\
         frame = shown_columns(table.frame, asked, table.originals)\n\
         lines = column_lines(frame, asked, table.written)\n\
         given['answer'](['\\n'.join(table.lines), len(frame), lines, {rows_and_schema}])"
    );
    python.evaluate(&script, deadline).await
}

fn describe(Column { name, kind, sample, .. }: &Column) -> String {
    format!("{}: {kind}, e.g. {}", python_literal(name), text::one_line(sample, 60))
}
