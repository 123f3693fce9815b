//! Tables that are too large for pandas, or to hold at all.

use sleuth_documents::{Limits, Options};

use crate::support::{Fixture, previewing};

#[tokio::test]
async fn a_large_table_gets_a_duckdb_call() {
    let fixture = Fixture::with_limits(Limits { frame_mb: 0, ..Limits::default() });
    let clean = "id,it's \"a\",amount\n1,x,1234.5\n2,NULL,\n";
    let dirty = "Title\n\nid;day;amount;;\n1;15.01.2024;1.234,5;;\n;;;;\nid;day;amount;;\n2;02.03.2024;-;;\n\nSource: us\n";
    fixture.put("clean[1].csv", clean);
    fixture.put("dirty.csv", dirty);
    fixture.python("pd.DataFrame({'n': [1, 2]}).to_parquet('a.parquet')").await;
    let mut tables = Vec::new();
    for name in ["clean[1].csv", "dirty.csv", "a.parquet"] {
        let document = fixture.open(name, &previewing()).await.unwrap();
        assert!(document.markdown.contains("DuckDB relation"), "{}", document.markdown);
        tables.extend(document.tables);
    }
    let count = format!(
        "df = {}\nprint(df.query('t', 'select count(*) from t').df().iat[0, 0])",
        tables[0].load
    );
    assert_eq!(fixture.python(&count).await.trim(), "2");
    tables.iter_mut().for_each(|table| table.load += ".df()");
    let expected = [
        "id,\"it's \"\"a\"\"\",amount\n1,x,1234.5\n2,NULL,\n",
        "id,day,amount\n1,2024-01-15,1234.5\n2,2024-03-02,\n",
        "n\n1\n2\n",
    ];
    assert_eq!(fixture.loaded(&tables).await, expected);

    let legacy = fixture.read_with("b.csv", b"a,b\nK\xf6ln,1\n", &previewing()).await.unwrap();
    assert!(legacy.markdown.contains("chunksize") && legacy.tables[0].load.starts_with("pd."));
}

#[tokio::test]
async fn a_table_past_the_size_limit_is_still_previewed() {
    let fixture = Fixture::with_limits(Limits { file_mb: 1, ..Limits::default() });
    let file = format!("name,n\n{}", "a name that takes some room in the file,1\n".repeat(30_000));
    let document = fixture.read_with("a.csv", &file, &Options::default()).await.unwrap();
    assert_eq!((document.tables[0].rows, document.complete), (30_000, false));
    let refusal = fixture.read_with("a.md", &file, &previewing()).await.unwrap_err();
    assert!(refusal.message.ends_with("over the limit of 1 MB"), "{}", refusal.message);
}
