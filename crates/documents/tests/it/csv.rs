use sleuth_documents::Options;

use crate::support::{Fixture, preview, previewing, read, refusal, survives_damage};

const CLEAN: &str = "id,city,day,amount\n1,Zürich,2024-01-15,1234.5\n2,Köln,2024-02-20,20.25\n\
                     3,São Paulo,2024-03-05,-3.75\n";

/// Loads each file by its suggested call, and compares the table with the one expected.
async fn assert_loads(cases: Vec<(Vec<u8>, &str)>) {
    let (fixture, mut tables) = (Fixture::new(), Vec::new());
    for (index, (bytes, _)) in cases.iter().enumerate() {
        let name = format!("it's {index}.csv");
        tables.extend(fixture.read_with(&name, bytes, &previewing()).await.unwrap().tables);
    }
    assert_eq!(tables.len(), cases.len());
    for ((loaded, table), (_, expected)) in
        fixture.loaded(&tables).await.iter().zip(tables).zip(cases)
    {
        assert_eq!(loaded, expected, "{}", table.load);
    }
}

#[tokio::test]
async fn a_table_loads_the_same_however_it_was_saved() {
    let german = "id;city;day;amount\n1;Zürich;15.01.2024;1.234,5\n2;Köln;20.02.2024;20,25\n\
                  3;São Paulo;05.03.2024;-3,75\n";
    let american = "id,city,day,amount\n1,Zürich,1/15/24,\"1,234.50\"\n2,Köln,2/20/24,20.25\n\
                    3,São Paulo,3/5/24,-3.75";
    let texts = [
        CLEAN.to_owned(),
        german.to_owned(),
        american.to_owned(),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', ", "),
        CLEAN.replace('\n', ",,\n"),
        CLEAN.replace('\n', "\n\n"),
        CLEAN.replace('\n', "\n,,,\n"),
        CLEAN.replace("5\n", "5,\n"),
        CLEAN.replace("city", " city "),
        CLEAN.replace("\n3,", "\nid,city,day,amount\n3,"),
        format!("\"{}\"", CLEAN.trim().replace(',', "\",\"").replace('\n', "\"\n\"")),
        format!("sep=;\n{german}"),
        format!("Sales, by city\nMade:,2024-05-01\n\n{CLEAN}\nSource: our own books\n"),
        format!("\"Two\nlines\",,,\n,,,\n{CLEAN},,,\n* provisional,,,\n"),
        format!("# made by a tool\n# units: a, b\n{CLEAN}"),
        format!("{CLEAN}{}", ",,,\n".repeat(100)),
        CLEAN.replace("5\n", &format!("5\n{}", ",,,\n".repeat(40))) + "Source: us,,,",
        format!("```csv\n{CLEAN}```"),
    ];
    let mut files: Vec<_> = texts.into_iter().map(String::into_bytes).collect();
    files.push(encoding_rs::WINDOWS_1252.encode(german).0.into_owned());
    files.push(format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect());
    files.push(CLEAN.encode_utf16().flat_map(u16::to_be_bytes).collect());
    assert_loads(files.into_iter().map(|file| (file, CLEAN)).collect()).await;
}

#[tokio::test]
async fn awkward_tables_lose_nothing() {
    let cases = [
        ("5\n7\n9\n", "column_1\n5\n7\n9\n"),
        ("a,1\nb,2\n", "column_1,column_2\na,1\nb,2\n"),
        ("price\n1,5\n2,25\n", "price\n1.5\n2.25\n"),
        ("land,2020,2021\nPeru,5,6\nChad,7,8\n", "land,2020,2021\nPeru,5,6\nChad,7,8\n"),
        (",x,x\nr,1,2\ns,3,4\n", "Unnamed: 0,x,x.1\nr,1,2\ns,3,4\n"),
        ("zip,n\n01234,1\n99999,2\n", "zip,n\n01234,1\n99999,2\n"),
        ("code,n\nNA,NA\nFR,2\n,-\n", "code,n\nNA,\nFR,2.0\n,\n"),
        ("a,b\n1,2\n3,4,5\n6\n7,8\n", "a,b,column_3\n1,2.0,\n3,4.0,5.0\n6,,\n7,8.0,\n"),
        ("a,b\n\"x\ny, \"\"z\"\"\",1\nw,2\n", "a,b\n\"x\ny, \"\"z\"\"\",1\nw,2\n"),
        ("a,b\n\"x,1\ny,2\n", "a,b\n\"\"\"x\",1\ny,2\n"),
        ("id,n\n9007199254740993,1\n,2\n", "id,n\n9007199254740993,1\n,2\n"),
        ("x    y\n 1  2.5\n10  3.5\n", "x,y\n1,2.5\n10,3.5\n"),
        ("v;n\n1.2.3;1.000,5\n4.5.6;2,5\n", "v,n\n1.2.3,1000.5\n4.5.6,2.5\n"),
        ("tags,n\na;b,1\nc;d,2\n", "tags,n\na;b,1\nc;d,2\n"),
        (
            "ok,at\nTRUE,13/01/2024 09:30\nfalse,02/01/2024 10:00\n",
            "ok,at\nTrue,2024-01-13 09:30:00\nFalse,2024-01-02 10:00:00\n",
        ),
        ("a'),b\\\n007,01\n008,02\n", "a'),b\\\n007,01\n008,02\n"),
        ("rank\n1.\n02.5\n", "rank\n1.0\n2.5\n"),
        ("a,b\n", "a,b\n"),
    ];
    assert_loads(cases.map(|(file, table)| (file.into(), table)).to_vec()).await;
}

#[tokio::test]
async fn the_encoding_is_judged_on_the_whole_file() {
    let text = format!("name,n\n{}Müller Straße,2\n", "plain and long enough,1\n".repeat(50_000));
    let document = preview("a.csv", encoding_rs::WINDOWS_1252.encode(&text).0).await;
    assert_eq!(document.tables[0].load, "pd.read_csv('a.csv', encoding='cp1252')");
    assert!(document.markdown.ends_with("| Müller Straße | 2 |\n"), "{}", document.markdown);
}

#[tokio::test]
async fn what_is_dirty_or_ambiguous_is_named() {
    let file = "day,price,n,side,size\n01/02/2024,$5,1,North,\"1,234\"\n03/04/2024,$6,two,north ,12\n\
                05/06/2024,$7,3,,14\nTotal,$18,6,,\n";
    let expected = "\
4 rows, 5 columns. Load: `pd.read_csv('a.csv', thousands=',', dtype={'day': str, 'price': str, 'n': str})`
Data row 4 looks like a total, and is loaded with the rest.
AMBIGUOUS numbers in the column starting \"1,234\": the comma is read as a thousands mark.
- day: text; AMBIGUOUS dates: day first or month first, and 1 like \"Total\"
- price: text; numbers written like \"$5\": clean before arithmetic
- n: text; numbers, but 1 like \"two\"
- side: text; 2 missing; 1 with outer spaces; some values differ only in case
- size: integer; 1 missing
";
    assert_eq!(preview("a.csv", file).await.markdown.split("\n|").next(), Some(expected));
}

#[tokio::test]
async fn a_file_that_is_split_in_batches_loses_no_cell() {
    let rows = || (1..=30_000).map(|n| (n, "é".repeat(n % 7)));
    let file: String = rows().map(|(n, text)| format!("{n},\"a,{text}\"\n")).collect();
    let table: String = rows().map(|(n, text)| format!("| {n} | a,{text} |\n")).collect();
    assert!(read("a.csv", format!("n,text\n{file}")).await.markdown.ends_with(&table));
}

#[tokio::test]
async fn a_long_table_is_previewed_by_its_ends_and_read_whole() {
    let rows: String = (1..=2000).map(|n| format!("{n},{}\n", ["a|b", "c"][n % 2])).collect();
    let file = format!("n,kind\n{rows}");
    let expected = "\
2000 rows, 2 columns. Load: `pd.read_csv('a.csv')`
- n: integer; 1 to 2000
- kind: text; \"c\" ×1000, \"a|b\" ×1000

| n | kind |
|---|---|
| 1 | c |
| 2 | a\\|b |
| 3 | c |
| 4 | a\\|b |
| 5 | c |
| … 1993 more rows | |
| 1999 | c |
| 2000 | a\\|b |
";
    let (short, whole) = (preview("a.csv", &file).await, read("a.csv", &file).await);
    assert_eq!((short.markdown.as_str(), short.complete), (expected, false));
    assert_eq!((whole.markdown.matches("\n| ").count(), whole.complete), (2001, true));
}

#[tokio::test]
async fn a_wide_table_counts_the_columns_it_leaves_out() {
    let row =
        |cell: &str| (0..500).map(|n| format!("{cell}{n}")).collect::<Vec<_>>().join(",") + "\n";
    let document = preview("a.csv", row("name") + &row("1").repeat(20)).await;
    assert!(document.markdown.len() < 4500 && document.markdown.contains("more columns not shown"));
    assert_eq!(document.tables[0].columns.len(), 500);
}

#[tokio::test]
async fn a_table_is_known_by_content_or_by_its_server() {
    assert_eq!(read("export", CLEAN).await.format, "csv");
    assert_eq!(read("a.xls", CLEAN).await.format, "csv");
    assert_eq!(read("a.txt", "Well, well.\nYes, yes.\nNo, no.\n").await.format, "text");
    let served =
        Options { media_type: Some("text/csv; charset=KOI8-R".into()), ..Options::default() };
    let document = Fixture::new().read_with("x", b"a\n\xc4\xc1\n", &served).await.unwrap();
    assert_eq!(document.tables[0].columns[0].sample, "да");
    assert_eq!(refusal("a.csv", ",,\n\n").await, "a.csv is empty but for blank rows");
}

#[tokio::test]
async fn damaged_tables_do_no_harm() {
    survives_damage("a.csv", format!("Title\n\n{CLEAN}\"4\",,1/2/24 1:00,1e9\n").as_bytes(), 300)
        .await;
}
