use serde_json::{Value, json};

use super::running;
use super::server::Postgres;
use crate::support::{assert_holds, eventually};

/// What each query gives through `sql()`: its rows as CSV, or its error.
async fn results(postgres: &Postgres, queries: &[&str], settings: &[&str]) -> Vec<String> {
    let python = format!(
        "def result(query):\n try: return sql(query).to_csv(index=False)\n \
         except Exception as error: return f'error: {{error}}'\nanswer([result(q) for q in {}])",
        json!(queries)
    );
    let (sleuth, _) = running(&python).await;
    let sleuth = sleuth.env("SLEUTH_CODE__TIMEOUT_SECONDS", "500");
    let ran = sleuth.run(&[&["ask", "Try these", "-f", &postgres.url()], settings].concat()).await;
    serde_json::from_str(&ran.exits(0).stdout).unwrap()
}

#[tokio::test]
async fn no_write_gets_through_even_for_a_superuser() {
    let postgres = Postgres::start();
    let (folder, port) = (postgres.path().display(), postgres.port);
    postgres.sql(&format!(
        "create extension dblink; create extension tablefunc; create sequence numbers;
         create function wipe() returns int language sql as 'delete from orders returning 1';
         create function mislabelled() returns int stable language sql as 'select wipe()';
         create view wiping as select wipe();
         create function dump(int) returns void language plpgsql
            as $$ begin copy orders to '{folder}/written'; end $$;
         select lo_from_bytea(7, 'x')"
    ));
    let (one, effects, read_only) = ("takes one SELECT", "side effects", "read-only transaction");
    let file = format!("'{folder}/written'");
    let link = format!("'host={folder} port={port} dbname=shop user=postgres'");
    let attempts = [
        ("delete from orders returning id".into(), one),
        ("drop table orders".into(), one),
        ("select 1; delete from orders".into(), one),
        ("commit; delete from orders".into(), one),
        ("commit".into(), one),
        ("set transaction read write".into(), one),
        ("set default_transaction_read_only = off".into(), one),
        ("begin read write".into(), one),
        ("with gone as (delete from orders returning *) select * from gone".into(), one),
        ("select * into copied from orders".into(), one),
        ("explain analyze delete from orders".into(), one),
        ("do $$ begin delete from orders; end $$".into(), one),
        ("alter system set work_mem = '1GB'".into(), one),
        (format!("copy orders to {file}"), one),
        (format!("copy orders to program 'cat > {folder}/written'"), one),
        ("select set_config('transaction_read_only', 'off', false)".into(), effects),
        ("select set_config('transaction_read_only', null, true), mislabelled()".into(), effects),
        ("select nextval('numbers')".into(), effects),
        ("select wipe()".into(), effects),
        (format!("select lo_export(7, {file})"), effects),
        (format!("select pg_catalog.\"lo_export\" /* ' */ (7, {file})"), effects),
        (format!("select LO_EXPORT -- \n(7, {file})"), effects),
        (format!("select U&\"lo_e\\0078port\"(7, {file})"), "Unicode escapes"),
        ("select (1).dump".into(), effects),
        ("select n. -- \n dump from generate_series(1, 1) n".into(), effects),
        (format!("select dblink_exec({link}, 'delete from orders')"), effects),
        ("select query_to_xml('select du' || 'mp(1)', true, true, '')".into(), effects),
        (
            "select * from crosstab('select du' || 'mp(1)::text, 1, 1') t (a text, b int)".into(),
            effects,
        ),
        ("select pg_create_physical_replication_slot('slot')".into(), effects),
        ("select mislabelled()".into(), read_only),
        ("table wiping".into(), read_only),
        ("select * from orders for update".into(), read_only),
        (
            "select count(*) as wipe from orders where city <> 'dump' and random() < 2; -- ok"
                .into(),
            "wipe\n3\n",
        ),
    ];
    let queries: Vec<_> = attempts.iter().map(|(query, _): &(String, _)| query.as_str()).collect();
    for (result, (query, wanted)) in results(&postgres, &queries, &[]).await.iter().zip(&attempts) {
        assert!(result.contains(wanted), "{query}: {result}");
    }
    let state = "select count(*), (select is_called from numbers), to_regclass('copied'),
        (select count(*) from pg_replication_slots) from orders";
    assert_eq!(postgres.sql(state), "3|f||0");
    assert!(!postgres.path().join("written").exists());
}

#[tokio::test]
async fn limits_stop_a_query_and_the_next_one_runs() {
    let postgres = Postgres::start();
    let queries = [
        "select generate_series(1, 1000000000)",
        "select generate_series(1, 3) n",
        "select cty from orders",
    ];
    let got = results(&postgres, &queries, &["--set", "database.max_rows=3"]).await;
    assert_holds(&got[0], "more than 3 rows\nhint: filter or aggregate");
    assert_eq!(got[1], "n\n1\n2\n3\n");
    assert_holds(&got[2], "at: cty from orders\nhint: Perhaps you meant to reference the column");

    let brief = ["--set", "database.timeout_seconds=2"];
    assert_holds(&results(&postgres, &["select pg_sleep(9999)"], &brief).await[0], "took too long");
    let others = "select count(*) from pg_stat_activity where application_name = 'sleuth'";
    eventually("the queries to end", async || (postgres.sql(others) == "0").then_some(())).await;
}

#[tokio::test]
async fn values_keep_their_types_whatever_the_servers_settings() {
    let postgres = Postgres::start();
    postgres.sql(
        "alter database shop set DateStyle = German; alter database shop set IntervalStyle = iso_8601;
         create domain price as numeric",
    );
    let columns = [
        ("9007199254740993", "9007199254740993"),
        ("1.25::price", "1.25"),
        ("12345678901234567.89", "Decimal('12345678901234567.89')"),
        ("'007'", "'007'"),
        ("date '2024-02-03'", "Timestamp('2024-02-03 00:00:00')"),
        ("timestamptz '2024-02-03 08:00+05:30'", "Timestamp('2024-02-03 02:30:00+0000', tz='UTC')"),
        ("interval '2 days -01:30'", "Timedelta('1 days 22:30:00')"),
        ("interval '1 month'", "'1 mon'"),
        ("array[[1, null], [3, 4]]", "[[1, None], [3, 4]]"),
        (r#"array['a,"b"}', '', 'NULL', null]"#, r#"['a,"b"}', '', 'NULL', None]"#),
        ("array[]::date[]", "[]"),
        (r#"array['{"a": [true]}'::jsonb]"#, "[{'a': [True]}]"),
        ("'ab'::bytea", "b'ab'"),
    ];
    let query = format!("select {}", columns.map(|(value, _)| value).join(", "));
    let python = format!(
        "row = sql({})\nanswer([[repr(c.tolist()[0]) for _, c in row.items()], sql('table orders').tail(1)])",
        json!(query)
    );
    let (sleuth, _) = running(&python).await;
    let got = sleuth.run(&["ask", "Types?", "-f", &postgres.url()]).await.exits(0).stdout;
    let last_order = json!([{ "id": 3, "city": "Lima", "total": null }]);
    let wanted = json!([columns.map(|(_, shown)| shown), last_order]);
    assert_eq!(serde_json::from_str::<Value>(&got).unwrap(), wanted);
}

#[tokio::test]
async fn the_first_request_describes_every_table_and_favours_the_questions() {
    let postgres = Postgres::start();
    postgres.sql(
        r#"create schema crm; create type mood as enum ('glad', 'sad');
        create table crm."Visits" ("Order" int references orders, mood mood, day date, channel text)
            partition by range (day);
        create table visits_2024 partition of crm."Visits" default;
        insert into crm."Visits" select 1, 'sad', date '2024-01-01' + n,
            case when n = 99 then 'Web Shop ' when n > 9 then 'phone' end from generate_series(0, 99) n;
        comment on column orders.total is 'In euros';
        create view slow as select pg_sleep(9999)::text as never"#,
    );
    let (sleuth, model) = running("answer(1)").await;
    sleuth.run(&["ask", "Any?", "-f", &postgres.url()]).await.exits(0);
    let request = model.asked()[0].text();
    for line in [
        "PostgreSQL database of 2 tables. Query it in Python: `sql(query, database='shop')`",
        "- orders (3 rows): id integer, city text, total numeric(8,2) /* In euros */; primary key (id)\n",
        "- slow (view): never text\n",
        "- crm.\"Visits\" (100 rows): \"Order\" integer, mood enum('glad', 'sad'), day date, \
         channel text; (\"Order\") references orders(id)\n",
        "orders (all):\n| 1 | Oslo | 10.25 |\n| 2 | Lima | 4.50 |\n| 3 | Lima | NULL |\n",
        "day '2024-01-01' to '2024-04-09'; channel 'phone', 'Web Shop ', some NULL",
    ] {
        assert_holds(&request, line);
    }

    postgres.sql(
        "do $$ begin for n in 1..600 loop execute format('create table log_%s (a_first_column int,
            a_second_column int, a_third_column int)', n); end loop; end $$;
        create table zoo_categories (label text); insert into zoo_categories values ('Birds')",
    );
    sleuth.run(&["ask", "Which category?", "-f", &postgres.url()]).await.exits(0);
    let request = &model.asked()[1];
    assert!(
        request.raw.len() < 60_000
            && (1..=600).all(|n| request.raw.contains(&format!("log_{n} (")))
    );
    for line in
        ["zoo_categories (1 row): label text", "| Birds |", "shop-schema.md has every table's"]
    {
        assert_holds(&request.text(), line);
    }
}
