//! Questions about SQLite and DuckDB files.

use crate::support::model::{Model, code};
use crate::support::{Sleuth, assert_holds};

const MAKE: &str = r#"import duckdb, sqlite3
schema = '''create table city (id integer primary key, name text);
create table "order lines" (city integer references city (id), units bigint);
insert into city values (1, 'Oslo'), (2, 'Lima');
insert into "order lines" values (1, 9007199254740993), (1, null);
create view busy as select city from "order lines";'''
duckdb.connect('stock.duckdb').execute(schema).close()
sqlite3.connect('shop.db').executescript(schema).close()
"#;

#[tokio::test]
async fn both_kinds_are_described_and_give_exact_sums() {
    let sums = r#"q = 'select name, sum(units) as n from city left join "order lines" on id = city group by 1 order by 1'
answer([sql(q, 'stock'), sql(q, 'shop')])"#;
    let model = Model::playing([code(&format!("{MAKE}answer(1)")), code(sums)]).await;
    let sleuth = Sleuth::with(&model).await;
    sleuth.run(&["ask", "Make them", "--out", "made"]).await.exits(0);
    let ask = ["ask", "Units?", "-f", "made/stock.duckdb", "-f", "made/shop.db"];
    let table = r#"[{"name":"Lima","n":null},{"name":"Oslo","n":9007199254740993}]"#;
    assert_eq!(sleuth.run(&ask).await.exits(0).stdout, format!("[{table},{table}]\n"));
    for line in [
        "DuckDB database of 2 tables. Query it in Python: `sql(query, database='stock.duckdb')`",
        "- busy (view): city INTEGER\n- city (2 rows): id INTEGER, name VARCHAR; primary key (id)\n\
         - \"order lines\" (2 rows): city INTEGER, units BIGINT; (city) references city(id)\n",
        "\"order lines\" (all):\n| 1 | 9007199254740993 |\n| 1 | NULL |",
        "SQLite database of 2 tables.",
    ] {
        assert_holds(&model.asked()[1].text(), line);
    }
}
