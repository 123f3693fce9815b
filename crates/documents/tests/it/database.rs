use sleuth_documents::{DatabaseColumn, DatabaseTable, describe_database};

use crate::support::{Fixture, previewing};

#[tokio::test]
async fn a_preview_names_every_table_before_any_row() {
    let fixture = Fixture::new();
    let make = r#"
import duckdb, sqlite3
with sqlite3.connect("shop.db") as database:
    database.execute('create table "order lines" (a int, b text, up int references t0, primary key (b, a))')
    database.execute('create table notes (x, y, foreign key (x, y) references "order lines" (b, a))')
    for n in range(24):
        columns = ", ".join(f"a_long_column_name_{c} text" for c in range(9))
        database.execute(f"create table t{n} (id integer primary key, {columns})")
        database.executemany(f"insert into t{n} (a_long_column_name_0) values (?)", [[f"v{n}"]] * 300)
    database.execute("create view few as select id from t1")
duckdb.connect("facts.db").execute("create table t as select 1").close()
"#;
    fixture.python(make).await;
    let document = fixture.open("shop.db", &previewing()).await.unwrap();
    let (schema, rows) = document.markdown.split_once("\nSome rows").unwrap();
    let start = "SQLite database of 26 tables. \
        Query it in Python: `sql(query, database='shop.db')` gives a DataFrame.\n\n\
        - \"order lines\" (0 rows): a INT, b TEXT, up INT; primary key (b, a); (up) references t0(id)\n\
        - notes (0 rows): x, y; (x, y) references \"order lines\"(b, a)\n";
    assert!(
        schema.starts_with(start) && schema.ends_with("- few (view): id INTEGER\n"),
        "{schema}"
    );
    assert_eq!(schema.matches("a_long_column_name_8 TEXT; primary key (id)\n").count(), 24);
    for n in 0..24 {
        assert!(schema.contains(&format!("- t{n} (300 rows): id INTEGER, ")));
        assert!(rows.contains(&format!("t{n}:\n| 1 | v{n} |")), "{rows}");
    }
    assert!(!document.complete && document.tables.len() == 26 && document.markdown.len() < 32_500);

    let duckdb = fixture.open("facts.db", &previewing()).await.unwrap();
    assert_eq!(duckdb.format, "duckdb");
    assert!(duckdb.markdown.contains("`sql(query, database='facts.db')`"));
}

#[test]
fn a_schema_without_room_loses_columns_before_names() {
    let table = |name: &str| DatabaseTable {
        name: name.to_owned(),
        columns: vec![DatabaseColumn {
            name: "id".into(),
            declared_type: "bigint".into(),
            ..Default::default()
        }],
        rows: Some(9),
        rows_are_estimated: true,
        sample: vec![vec![Some("1".into())], vec![None]],
        ..DatabaseTable::default()
    };
    let tables = [table("a"), table("s.b")];
    assert_eq!(
        describe_database(&tables, 62),
        "- a (about 9 rows): id bigint\n- s.b (about 9 rows)\n\
         [the columns of 1 table are not shown; query for them]\n"
    );
    assert!(describe_database(&tables, 92).ends_with("order:\na:\n| 1 |\n| NULL |\ns.b:\n| 1 |\n"));
}
