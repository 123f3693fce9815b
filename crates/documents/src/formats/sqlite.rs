//! SQLite databases: the schema and every table. Views are shown as SQL, never run.

use std::fs::File;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, Row};
use sleuth_agent::{Problem, text};

use crate::format::{Format, Match};
use crate::input::InputFile;
use crate::table::{literal, typed};
use crate::{Column, Document, Table};

pub(super) const FORMAT: Format = Format {
    name: "sqlite",
    labels: &["sqlite", "sqlite3"],
    is_text: false,
    recognise: |input| Match::sure_if(input.detected_type() == Some("application/vnd.sqlite3")),
    read,
};

const SCHEMA: &str = "select type, name, sql from sqlite_schema
    where type in ('table', 'view') and name not glob 'sqlite_*'";

fn read(input: &InputFile) -> Result<Document, Problem> {
    let corrupt = |error| input.corrupt("SQLite database", error);
    let copy = private_copy(input)?;
    let database = Connection::open(copy.path().join("db")).map_err(corrupt)?;
    database.pragma_update(None, "trusted_schema", false).map_err(corrupt)?;
    let entry = |row: &Row| <(String, String, String)>::try_from(row);
    let entries: Vec<_> = (database.prepare(SCHEMA))
        .and_then(|mut schema| schema.query_map([], entry)?.collect())
        .map_err(corrupt)?;

    let mut document = Document::new(String::new());
    for (kind, name, sql) in &entries {
        document.markdown += &format!("## {kind} {name}\n{}\n", text::one_line(sql, usize::MAX));
        if kind == "table" {
            match table(input, &database, name, input.share(entries.len())) {
                Ok(table) => {
                    document.markdown += &table.markdown;
                    document.complete &= table.complete;
                    document.tables.extend(table.tables);
                }
                Err(problem) => document.markdown += &format!("Not read: {}.\n", problem.message),
            }
        }
        document.markdown.push('\n');
    }
    if entries.is_empty() {
        document.markdown += "A SQLite database with no tables.\n";
    }
    Ok(document)
}

/// SQLite opens files by path, follows links and writes beside them, so it is given a copy.
fn private_copy(input: &InputFile) -> Result<tempfile::TempDir, Problem> {
    let failed = |error| Problem::caused(format!("cannot copy {}", input.name), &error);
    let directory = tempfile::tempdir().map_err(failed)?;
    let log = input.context.folder.open(&format!("{}-wal", input.name)).ok();
    for (name, file) in [("db", Some(input.open()?)), ("db-wal", log)] {
        let Some(file) = file else { continue };
        let mut file =
            std::io::Read::take(file, crate::limits::bytes(input.context.limits.file_mb));
        let copy = File::create(directory.path().join(name));
        copy.and_then(|mut copy| std::io::copy(&mut file, &mut copy)).map_err(failed)?;
    }
    Ok(directory)
}

fn table(
    input: &InputFile,
    database: &Connection,
    name: &str,
    share: (usize, usize),
) -> Result<Document, Problem> {
    let corrupt = |error| input.corrupt("SQLite database", error);
    let query = format!("select * from \"{}\"", name.replace('"', "\"\""));
    let count = format!("select count(*) from ({query})");
    let rows: i64 = database.query_row(&count, [], |row| row.get(0)).map_err(corrupt)?;
    let column = |row: &Row| {
        let (name, declared): (String, String) = row.try_into()?;
        Ok(Column { name, kind: kind(&declared).to_owned(), ..Column::default() })
    };
    let columns: Vec<_> = (database
        .prepare("select name, type from pragma_table_xinfo(?) where hidden != 1"))
    .and_then(|mut columns| columns.query_map([name], column)?.collect())
    .map_err(corrupt)?;
    let width = columns.len();
    let connection = format!("__import__('sqlite3').connect({})", literal(input.name));
    let load = format!("pd.read_sql({}, {connection})", literal(&query));
    let mut statement = database.prepare(&query).map_err(corrupt)?;
    let cells = |row: &Row| (0..width).map(|column| row.get_ref(column).map(cell)).collect();
    let all = statement.query_map([], cells).map_err(corrupt)?.map(|row| row.map_err(corrupt));
    typed::present(Table { load, columns, rows: rows.unsigned_abs() }, all, share)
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

fn cell(value: ValueRef) -> String {
    match value {
        ValueRef::Null => String::new(),
        ValueRef::Integer(number) => number.to_string(),
        ValueRef::Real(number) => number.to_string(),
        ValueRef::Text(text) => String::from_utf8_lossy(text).into_owned(),
        ValueRef::Blob(bytes) => format!("[{} of bytes]", text::size(bytes.len() as u64)),
    }
}
