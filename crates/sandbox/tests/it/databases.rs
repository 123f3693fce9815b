//! `sql()`, and DuckDB within the limits.

use std::sync::Arc;

use sleuth_agent::Problem;
use sleuth_sandbox::{Backend, Config, Limits, SqlHandler, SqlRows};
use tokio::time::Instant;

use crate::support::{Run, after, config, under_each_backend};

under_each_backend!(
    files_are_queried_read_only,
    a_server_is_queried_through_the_host,
    duckdb_keeps_to_the_limits
);

async fn files_are_queried_read_only(backend: Backend) {
    let run = Run::new(backend).await;
    assert!(run.failure("sql('select 1')").await.contains("this task has no database"));
    let make = "import contextlib, duckdb, sqlite3
with contextlib.closing(sqlite3.connect('my shop?#1.db')) as db:
    pd.DataFrame({'n': [1, 2]}).to_sql('t', db)";
    run.output(make).await;
    let execution = run.run("sql = 'select sum(n) as n from t'\nsql(sql).n[0]").await;
    assert_eq!((execution.output.as_str(), execution.used_network), ("3", false));
    assert!(run.failure("sql('delete from t')").await.contains("readonly database"));
    let endless =
        "sql('with recursive r as (select 1 union all select 1 from r) select count(*) from r')";
    let stopped = run.session.run(endless, after(1.0)).await.unwrap().output;
    assert!(stopped.ends_with("Variables are kept.]"), "{stopped}");

    run.output("with duckdb.connect('Stock.duckdb') as db: db.sql('create table t as select 7 n')")
        .await;
    let unnamed = run.failure("sql('select 1')").await;
    assert!(unnamed.ends_with("one of 'Stock.duckdb', 'my shop?#1.db'"), "{unnamed}");
    assert_eq!(run.output("sql('select n from t', 'stock').n[0]").await, "7");
    assert!(run.failure("sql('delete from t', 'Stock.duckdb')").await.contains("read-only"));
    assert!(run.failure("sql('select 1', 'x.db')").await.contains("there is no database 'x.db'"));
}

struct Server;

#[async_trait::async_trait]
impl SqlHandler for Server {
    fn names(&self) -> Vec<String> {
        vec!["shop".into()]
    }

    async fn query(&self, _: &str, query: &str, _: Instant) -> Result<SqlRows, Problem> {
        let columns = [
            ("int4", "7", Some("-1")),
            ("int8", "9007199254740993", None),
            ("numeric", "1.50", None),
            ("numeric", "100000000000000000000", Some("1")),
            ("bool", "t", Some("f")),
            ("date", "2024-02-29", None),
            ("timestamptz", "2024-02-29 08:00:00+05:30", Some("2024-02-29 08:00:00.5+00")),
            ("date", "infinity", None),
            ("jsonb", r#"{"a": 1}"#, None),
            ("text", "007", None),
        ];
        let rows = vec![
            columns.map(|(_, first, _)| Some(first.into())).into(),
            columns.map(|(.., second)| second.map(Into::into)).into(),
        ];
        let types: Vec<_> = columns.map(|(kind, ..)| kind.into()).into();
        match query {
            "hang" => std::future::pending().await,
            "wrong" => Err(Problem::new("syntax error at \"wrong\"")),
            "empty" => Ok(SqlRows { columns: types.clone(), types, rows: Vec::new() }),
            _ => Ok(SqlRows { columns: types.clone(), types, rows }),
        }
    }
}

async fn a_server_is_queried_through_the_host(backend: Backend) {
    let run = Run::new(backend).await;
    run.session.set_sql_handler(Arc::new(Server));
    let code = "t = sql('rows')\nprint(*(kind.kind for kind in t.dtypes), t.isna().sum().sum())
print(*t.iloc[0], sep='|')";
    let execution = run.run(code).await;
    let expected = "i i f O b M M O O O 6\n7|9007199254740993|1.5|100000000000000000000|True|\
                    2024-02-29 00:00:00|2024-02-29 02:30:00+00:00|infinity|{'a': 1}|007\n";
    assert_eq!((execution.output.as_str(), execution.used_network), (expected, true));
    assert!(!run.run("t.shape").await.used_network);
    assert!(run.failure("sql('wrong', 'shop')").await.ends_with("syntax error at \"wrong\""));

    let stopped = run.session.run("sql('hang')", after(1.0)).await.unwrap().output;
    assert!(stopped.ends_with("Variables are kept.]"), "{stopped}");
    assert_eq!(run.output("sql('empty').shape, t.shape").await, "((0, 10), (2, 10))");
}

async fn duckdb_keeps_to_the_limits(backend: Backend) {
    let limits = Limits { memory_mb: 1024, ..Limits::default() };
    let run = Run::with(Config { limits, ..config(backend) }, None).await;
    let code = "import sys
assert 'duckdb' not in sys.modules
import duckdb
frame = pd.DataFrame({'n': range(1000)})
frame.to_csv('t.csv')
limit = \"select current_setting('memory_limit')\"
print(duckdb.sql(limit).fetchall(), duckdb.connect().sql(limit).fetchall())
duckdb.sql(\"select sum(t.n) from 't.csv' t join frame using (n)\").fetchall()";
    assert_eq!(run.output(code).await, "[('512.0 MiB',)] [('512.0 MiB',)]\n[(499500,)]");
}
