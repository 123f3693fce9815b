//! SQLite databases: the schema and every table. Views are shown as SQL, never run.

use std::fs::File;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, Row};
use sleuth_agent::{Problem, text};

use crate::database::{self, DatabaseColumn, DatabaseTable, ForeignKey};
use crate::format::{Format, Match};
use crate::input::InputFile;
use crate::table::{literal, typed};
use crate::{Document, Table};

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

    if entries.is_empty() {
        return Ok(Document::new("A SQLite database with no tables.\n".to_owned()));
    }
    let describe = |(kind, name, _): &(String, String, String)| {
        // Such as a virtual table whose module is missing.
        let unreadable = |_| DatabaseTable { name: name.clone(), ..DatabaseTable::default() };
        let table = describe(&database, name, kind == "view").unwrap_or_else(unreadable);
        DatabaseTable { is_view: kind == "view", ..table }
    };
    let tables: Vec<_> = entries.iter().map(describe).collect();

    let cells =
        |table: &DatabaseTable| table.rows.unwrap_or(0).saturating_mul(table.columns.len() as u64);
    let cells = tables.iter().map(cells).fold(0, u64::saturating_add);
    // Every cell takes at least two bytes.
    if input.fits(usize::try_from(cells.saturating_mul(2)).unwrap_or(usize::MAX)) {
        let introduction = database::introduction("SQLite", input.name, &tables);
        let mut document = Document::new(introduction + &database::whole_schema(&tables));
        for ((kind, name, sql), table) in entries.iter().zip(&tables) {
            document.markdown +=
                &format!("\n## {kind} {name}\n{}\n", text::one_line(sql, usize::MAX));
            match (!table.is_view).then(|| whole_table(input, &database, table)) {
                Some(Ok(table)) => {
                    document.markdown += &table.markdown;
                    document.complete &= table.complete;
                    document.tables.extend(table.tables);
                }
                Some(Err(problem)) => {
                    document.markdown += &format!("Not read: {}.\n", problem.message)
                }
                None => {}
            }
        }
        if input.fits(document.markdown.len()) {
            return Ok(document);
        }
    }
    let bytes = input.preview.unwrap_or(usize::MAX).saturating_mul(database::DATABASE_SHARES);
    let loadable = tables.iter().filter(|table| table.rows.is_some());
    Ok(Document {
        tables: loadable.map(|table| loadable_table(input, table)).collect(),
        ..database::database_preview("SQLite", input.name, &tables, bytes)
    })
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

fn select_all(table: &str) -> String {
    format!("select * from \"{}\"", table.replace('"', "\"\""))
}

fn describe(database: &Connection, name: &str, is_view: bool) -> rusqlite::Result<DatabaseTable> {
    let column = |row: &Row| {
        let (name, declared_type) = row.try_into()?;
        Ok(DatabaseColumn { name, declared_type, comment: String::new() })
    };
    let columns = "select name, type from pragma_table_xinfo(?) where hidden != 1";
    let columns: Vec<_> =
        database.prepare(columns)?.query_map([name], column)?.collect::<Result<_, _>>()?;
    let mut table = DatabaseTable { name: name.to_owned(), columns, ..DatabaseTable::default() };
    if is_view {
        return Ok(table);
    }
    table.primary_key = primary_key(database, name)?;
    table.foreign_keys = foreign_keys(database, name)?;
    let query = select_all(name);
    // A table whose pages are damaged still has a schema.
    let rows = database.query_row(&format!("select count(*) from ({query})"), [], |row| row.get(0));
    table.rows = rows.ok().map(i64::unsigned_abs);
    let mut statement = database.prepare(&query)?;
    let short = |row: &Row| {
        let cell = |value| match value {
            ValueRef::Null => None,
            value => Some(cell(value).chars().take(database::SAMPLE_CELL_CHARS).collect()),
        };
        (0..row.as_ref().column_count()).map(|column| row.get_ref(column).map(cell)).collect()
    };
    let rows = statement.query_map([], short)?.take(database::SAMPLE_ROWS);
    table.sample = rows.map_while(Result::ok).collect();
    Ok(table)
}

fn primary_key(database: &Connection, table: &str) -> rusqlite::Result<Vec<String>> {
    let query = "select name from pragma_table_info(?) where pk > 0 order by pk";
    database.prepare(query)?.query_map([table], |row| row.get(0))?.collect()
}

fn foreign_keys(database: &Connection, table: &str) -> rusqlite::Result<Vec<ForeignKey>> {
    let query = r#"select seq, "table", "from", "to" from pragma_foreign_key_list(?)
        order by id desc, seq"#;
    let mut keys: Vec<ForeignKey> = Vec::new();
    let part = |row: &Row| <(i64, String, String, Option<String>)>::try_from(row);
    for part in database.prepare(query)?.query_map([table], part)? {
        let (place, target_table, from, to) = part?;
        if place == 0 {
            // A key that names no column refers to the primary key.
            let implied = to.is_none().then(|| primary_key(database, &target_table));
            let target_columns = implied.and_then(Result::ok).unwrap_or_default();
            keys.push(ForeignKey { columns: Vec::new(), target_table, target_columns });
        }
        if let Some(key) = keys.last_mut() {
            key.columns.push(from);
            key.target_columns.extend(to);
        }
    }
    Ok(keys)
}

fn loadable_table(input: &InputFile, table: &DatabaseTable) -> Table {
    let connection = format!("__import__('sqlite3').connect({})", literal(input.name));
    let load = format!("pd.read_sql({}, {connection})", literal(&select_all(&table.name)));
    database::loadable_table(table, load)
}

fn whole_table(
    input: &InputFile,
    database: &Connection,
    table: &DatabaseTable,
) -> Result<Document, Problem> {
    let corrupt = |error| input.corrupt("SQLite database", error);
    let mut statement = database.prepare(&select_all(&table.name)).map_err(corrupt)?;
    let rows = statement.query_map([], cells).map_err(corrupt)?.map(|row| row.map_err(corrupt));
    typed::present(loadable_table(input, table), rows, input.share(1))
}

fn cells(row: &Row) -> rusqlite::Result<Vec<String>> {
    (0..row.as_ref().column_count()).map(|column| row.get_ref(column).map(cell)).collect()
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
