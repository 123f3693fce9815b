//! JSON, YAML, XML, Parquet, SQLite and molecules.

use serde_json::json;
use sleuth_documents::{Options, parquet_rows};

use crate::support::{Fixture, preview, previewing, read, refusal, survives_damage};

#[tokio::test]
async fn json_records_load_the_same_however_they_were_saved() {
    let (first, second) =
        (r#"{"at": {"x": 0.3}, "name": "Zoë"}"#, r#"{"at": {"x": 2}, "name": "007"}"#);
    let list = format!("[{first},\r\n{second}]");
    let files = [
        ("a.json", list.clone().into_bytes()),
        ("b.txt", format!("\u{feff}{{\"it's\": {{\"rows\": {list}}}}}").into_bytes()),
        ("c.jsonl", format!("{first}\r\n\r\n{second}\r\n").into_bytes()),
        ("d.csv", format!("{first}\n{second}").into_bytes()),
        ("e", format!("\u{feff}{list}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
    ];
    let (fixture, mut tables) = (Fixture::new(), Vec::new());
    for (name, bytes) in files {
        tables.extend(fixture.read_with(name, bytes, &previewing()).await.unwrap().tables);
    }
    assert_eq!(fixture.loaded(&tables).await, ["name,at.x\nZoë,0.3\n007,2.0\n"; 5]);
}

#[tokio::test]
async fn json_keeps_its_digits_and_names_its_faults() {
    let exact = r#"{"n": 123456789012345678901234567890, "x": 1.10}"#;
    assert_eq!(read("a.json", exact).await.markdown, format!("```json\n{exact}\n```\n"));
    let from_python = read("a.json", r#"[{"x": NaN, "y": "\"NaN"}]"#).await;
    assert_eq!(from_python.tables[0].columns[1].sample, "\"NaN");
    assert_eq!(
        read("a.json", "[1,\n]").await.markdown,
        "Not valid JSON: trailing comma at line 2 column 1. As text:\n```\n[1,\n]\n```\n"
    );
}

#[tokio::test]
async fn large_nested_data_is_previewed_by_its_structure() {
    let json = json!({"rows": vec![json!({"id": 7, "tags": ["a", null]}); 400]}).to_string();
    let yaml = format!("rows:\n{}", "- id: 7\n  tags: [a, null]\n".repeat(400));
    let xml = format!("<rows>{}</rows>", "<row id='7'>a</row>\n".repeat(400));
    let paths = "- .rows[].id: integer ×400, like 7\n- .rows[].tags: list ×400\n\
                 - .rows[].tags[]: text ×400, null ×400, like \"a\"\n";
    let elements = "- /rows/row: element ×400, like a\n- /rows/row/@id: attribute ×400, like 7\n";
    for (name, text, outline) in
        [("a.json", json, paths), ("a.yml", yaml, paths), ("a.xml", xml, elements)]
    {
        let document = preview(name, &text).await;
        assert!(document.markdown.contains(outline) && !document.complete, "{}", document.markdown);
        assert!(read(name, &text).await.markdown.contains(text.trim()));
        survives_damage(name, text.as_bytes(), 20).await;
    }
}

#[tokio::test]
async fn parquet_and_sqlite_give_their_tables() {
    let fixture = Fixture::new();
    let make = r#"
import sqlite3
frame = pd.DataFrame({"n": range(1000), "x": 0.5, "name": ["é", None] * 500})
frame.to_parquet("a.parquet")
frame.head(2).assign(day=pd.Timestamp("2024-01-02").date(), tags=[[1], []]).to_parquet("b.parquet")
with sqlite3.connect("a.db") as database:
    frame.head(2).to_sql("order items", database, index=False)
    database.execute("create view loop as with t(n) as (select 1 union all select n from t) select * from t")
"#;
    fixture.python(make).await;
    let long = fixture.open("a.parquet", &previewing()).await.unwrap();
    assert!(
        long.markdown.ends_with("| 4 | 0.5 | é |\n| … 995 more rows | | |\n") && !long.complete
    );
    assert!(fixture.markdown("a.parquet").await.ends_with("| 999 | 0.5 | |\n"));
    let database = fixture.open("a.db", &Options::default()).await.unwrap();
    assert!(
        database.markdown.contains("| 0 | 0.5 | é |\n| 1 | 0.5 | |\n\n## view loop\nCREATE VIEW")
    );
    let loaded = fixture.loaded(&[long.tables, database.tables].concat()).await;
    assert_eq!(loaded[1], "n,x,name\n0,0.5,é\n1,0.5,\n");

    let rows = parquet_rows(fixture.folder.open("b.parquet").unwrap()).unwrap();
    assert_eq!(rows[0], json!({"n": 0, "x": 0.5, "name": "é", "day": "2024-01-02", "tags": [1]}));
    assert!(parquet_rows(fixture.folder.open("a.db").unwrap()).is_err());
    let cut = &fixture.bytes("b.parquet")[..100];
    assert!(refusal("a", cut).await.starts_with("a is not a valid Parquet file: "));
    survives_damage("a.parquet", &fixture.bytes("b.parquet"), 100).await;
    survives_damage("a.db", &fixture.bytes("a.db"), 40).await;
}

#[tokio::test]
async fn a_molecule_is_summed_up_by_chain() {
    let pdb = "\
HEADER    HORMONE
ATOM      1  N   GLY A   1      -8.863  16.944  14.289  1.00 21.88           N
ATOM      2  CA  GLY A   1      -9.929  17.026  13.244  1.00 22.85           C
ATOM      3  N   ILE A   2      -9.782  14.728  12.407  1.00 23.55           N
HETATM    4  O   HOH B   9       1.000   2.000   3.000  1.00 20.00           O
";
    let cif = "data_X\n_entry.id X\nloop_\n_atom_site.group_PDB\n_atom_site.label_comp_id\n\
               _atom_site.auth_asym_id\n_atom_site.auth_seq_id\n\
               ATOM GLY A 1\nATOM GLY A 1\nATOM ILE A 2\nHETATM HOH B 9\n";
    let summary = "1 model; 3 ATOM and 1 HETATM records. The first model:\n\
                   - Chain \"A\": 3 atoms in 2 residues\n- Chain \"B\": 1 atom in 0 residues, HOH ×1\n";
    for (name, text, header) in [("a.pdb", pdb, "HEADER HORMONE"), ("a", cif, "_entry.id X")] {
        assert_eq!(read(name, text).await.markdown, format!("{header}\n{summary}```\n{text}```\n"));
        survives_damage(name, text.as_bytes(), 50).await;
    }
}
