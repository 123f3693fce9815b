//! Where the tables of a CSV file lie.

use crate::support::{TableCase, assert_tables, case};

fn same<'a>(file: &'a str, part: &'a str) -> TableCase<'a> {
    (file.into(), file, part)
}

#[tokio::test]
async fn a_blank_row_does_not_end_a_table() {
    let people = "name,town,score\nAsh,Leeds,4\nBay,York,6\nCy,Hull,absent\nDee,Bath,9\nEve,Ely,7\nFay,Rye,5\n";
    let cases = [
        (case("csv-blank-row-then-word.csv"), people, ""),
        (
            "Name,Score\nAsh,4\n\nCy,Absent\nDee,9\nEve,3\n".into(),
            "Name,Score\nAsh,4\nCy,Absent\nDee,9\nEve,3\n",
            "row 4 follows a blank one",
        ),
        (
            "name,town,n\n\nCy,Hull,ill\nDee,Bath,9\nEve,Ely,7\n".into(),
            "name,town,n\nCy,Hull,ill\nDee,Bath,9\nEve,Ely,7\n",
            "",
        ),
        (
            "Name,Town\nAl,Ely\nBo,York\n\nCy,Hull\nDi,Bath\n".into(),
            "Name,Town\nAl,Ely\nBo,York\nCy,Hull\nDi,Bath\n",
            "",
        ),
        (
            "Item,2023,2024\nAssets,,\nCash,5,6\n,,\nDebts,,\nLoan,3,2\n".into(),
            "Item,2023,2024\nAssets,,\nCash,5.0,6.0\nDebts,,\nLoan,3.0,2.0\n",
            "",
        ),
    ];
    assert_tables("csv", &cases).await;
}

#[tokio::test]
async fn each_table_of_a_file_gets_a_call() {
    let cases = [
        (
            "2023\nItem,N\nA,4\nB,6\n\n2024\nItem,N\nA,30\nB,50\n".into(),
            "Item,N\nA,4\nB,6\n--\nItem,N\nA,30\nB,50\n",
            "2 tables",
        ),
        (
            "id,name,n\n1,Al,3\n2,Bo,4\n\nkey,value\nx,4\ny,6\n".into(),
            "id,name,n\n1,Al,3\n2,Bo,4\n--\nkey,value\nx,4\ny,6\n",
            "Table 2, rows 5 to 7",
        ),
        (
            "Fruit,N,,Depot,N\nPlum,4,,North,30\nPear,6,,South,50\nFig,7,,,\n".into(),
            "Fruit,N\nPlum,4\nPear,6\nFig,7\n--\nDepot,N\nNorth,30\nSouth,50\n",
            "2 tables",
        ),
        (
            "Name,Q1,,Q2,Q3\nAl,1,,2,3\nBo,4,,5,6\n".into(),
            "Name,Q1,Unnamed: 2,Q2,Q3\nAl,1,,2,3\nBo,4,,5,6\n",
            "",
        ),
        (",,\n,a,b\n,x,1\n,y,2\n".into(), "a,b\nx,1\ny,2\n", "| a | b |\n|---|---|\n| x | 1 |"),
    ];
    assert_tables("csv", &cases).await;
}

#[tokio::test]
async fn titles_and_notes_are_not_data() {
    let rain: String =
        (1..=12).map(|hour| format!("{hour},{:.1}\n", f64::from(hour) / 2.0)).collect();
    let (rain, sales) =
        (format!("hour,mm\n{rain}"), "region,units,price\nN,1,2.5\nS,4,3.5\nE,9,1.0\n");
    let titles = [
        "Sales report,Q1 2024,draft",
        "Sales for north, south",
        "Export,2024,3",
        "Shop,Ely\nYear,2024\n",
        ",\"As of May 31,\",",
    ];
    let mut cases = Vec::from(
        titles.map(|title| (format!("{title}\n{sales}").into(), sales, "Above the table")),
    );
    cases.extend([
        (case("csv-title-with-commas.csv"), &*rain, "Above the table: Rain gauge log"),
        (
            "land,n\nPeru,5\n\n1 Estimate\n2 Older census\nSource: ONS, 2024\n".into(),
            "land,n\nPeru,5\n",
            "3 rows of notes",
        ),
        (
            "land,n,m\nPeru,5,6\nFigures are rounded, and may not add up\n* new\n".into(),
            "land,n,m\nPeru,5,6\n",
            "2 rows of notes",
        ),
        same("Name,Lap 1,Lap 2\nCy,DNF,DNS\nDee,4,9\nEve,5,7\nFay,5,8\n", "it may be a header"),
    ]);
    assert_tables("csv", &cases).await;
}

#[tokio::test]
async fn a_header_of_several_rows_names_each_column() {
    let body = "Hill,31,4,35,2\nVale,22,7,28,3\n";
    let headers = [
        (
            "School,Boys,,Girls,\n,Passed,Failed,Passed,Failed",
            "School,Boys Passed,Boys Failed,Girls Passed,Girls Failed",
        ),
        (
            "School,Boys,Boys,Girls,Girls\n,In,Out,In,Out",
            "School,Boys In,Boys Out,Girls In,Girls Out",
        ),
        (
            "Results,,,,\n,Maths,,Art,\nSchool,2023,2024,2023,2024",
            "School,Maths 2023,Maths 2024,Art 2023,Art 2024",
        ),
        ("Site,Heat,Wind,Rain,Sun\n,°C,m/s,mm,h", "Site,Heat °C,Wind m/s,Rain mm,Sun h"),
        (
            ",Home,,Away,\n,\"May 31,\",,\"May 30,\",\nTeam,W,L,W,L",
            "Team,\"Home May 31, W\",\"Home May 31, L\",\"Away May 30, W\",\"Away May 30, L\"",
        ),
    ];
    let files =
        headers.map(|(header, names)| (format!("{header}\n{body}"), format!("{names}\n{body}")));
    let cases =
        files.each_ref().map(|(file, loaded)| (file.clone().into(), &**loaded, "are joined"));
    assert_tables("csv", &cases).await;
}

#[tokio::test]
async fn row_names_do_not_shift_the_columns() {
    let cases = [
        (
            case("csv-row-names.csv"),
            "row_name,height,mass\nalder,12.5,300\nbirch,9.5,210\ncedar,20.5,800\n",
            "row names",
        ),
        (
            "\"a\" \"b\"\n\"1\" 2.5 3\n\"2\" 3.5 4\n".into(),
            "row_name,a,b\n1,2.5,3\n2,3.5,4\n",
            "row names",
        ),
        ("a,b\nx,1,\ny,2,\n".into(), "a,b\nx,1\ny,2\n", ""),
    ];
    assert_tables("csv", &cases).await;
}

#[tokio::test]
async fn other_quoting_is_read_as_it_was_written() {
    let filler = "plain and long enough to pass the sample,1\n".repeat(4_000);
    let late = format!("text,n\n{filler}\"say \"\"hi\"\"\",2\n");
    let cases = [
        (
            case("csv-backslash-quotes.csv"),
            "id,text,qty\n1,\"a 5\"\" nail, steel\",4\n2,plain,6\n3,\"say \"\"hi\"\", then go\",9\n",
            "",
        ),
        (
            "text,n\n'a nail, steel',4\n'it''s',6\n".into(),
            "text,n\n\"a nail, steel\",4\nit's,6\n",
            "",
        ),
        ("text,n\na\\, b,4\nc,6\n".into(), "text,n\n\"a, b\",4\nc,6\n", ""),
        (format!("text,n\n{filler}\"say \\\"hi\\\"\",2\n").into(), &late, ""),
        (
            "item\tn\n\"Big\t1\nbolt\t2\n5\" screw\t3\n".into(),
            "item,n\n\"\"\"Big\",1\nbolt,2\n\"5\"\" screw\",3\n",
            "Quotes do not pair up",
        ),
        ("id,dir\n1,\"C:\\a\\\"\n2,\"D:\\b\\\"\n".into(), "id,dir\n1,C:\\a\\\n2,D:\\b\\\n", ""),
        same("name,n\n'Tis,1\nO'Neil,2\n'07,4\n", ""),
    ];
    assert_tables("csv", &cases).await;
}
