//! The tables of a sheet, loaded by the calls that its preview prints.

use crate::support::{Fixture, assert_tables, case, previewing};

const HELPERS: &str = r#"
import datetime as dt, openpyxl
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
def up(text, mark):
    return CellRichText(text, TextBlock(InlineFont(vertAlign="superscript"), mark))
def save(name, rows, merged="", formats={}):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged.split():
        book.active.merge_cells(cells)
    for cell, code in formats.items():
        book.active[cell].number_format = code
    book.save(name)
_ = None
"#;

/// The workbooks that `save` makes of each list of arguments.
async fn books<const N: usize>(arguments: [&str; N]) -> [Vec<u8>; N] {
    let fixture = Fixture::new();
    let calls = arguments.iter().enumerate().map(|(n, rest)| format!("save('{n}.xlsx', {rest})\n"));
    fixture.python(&format!("{HELPERS}{}", calls.collect::<String>())).await;
    std::array::from_fn(|n| fixture.bytes(&format!("{n}.xlsx")))
}

#[tokio::test]
async fn each_table_of_a_sheet_gets_a_call() {
    let [beside, titled, indented, short] = books([
        "[['Fruit','N',_,'Depot','N'], ['Plum',4,_,'North',30], ['Fig',6,_,'South',50], [_,_,_,'West',7]]",
        "[['Stock'], ['id','item','n'], [1,'a',3], [], [2,'b',4], [5,'c',9], [], ['Staff'], ['name','since'], ['Al',2019], ['Bo',2021]]",
        "[['Report'], [], [_,'item','n'], [_,'a',1], [_,'b',2], [], ['Source: us']]",
        "[['Land','People'], ['Peru',34], ['1 In millions.'], ['2 At the last census.'], ['Source: us']]",
    ])
    .await;
    let cases = [
        (
            case("xlsx-two-tables.xlsx"),
            "Fruit,Crates,Price\nPlum,4,2.5\nPear,6,1.5\nFig,10,3.0\n--\nDepot,Staff,Rent\nNorth,30,900\nSouth,50,700\n",
            "Table 2, A7:C9",
        ),
        (
            beside,
            "Fruit,N\nPlum,4\nFig,6\n--\nDepot,N\nNorth,30\nSouth,50\nWest,7\n",
            "Table 2, D1:E4",
        ),
        (titled, "id,item,n\n1,a,3\n2,b,4\n5,c,9\n--\nname,since\nAl,2019\nBo,2021\n", "2 tables"),
        (indented, "item,n\na,1\nb,2\n", ""),
        (short, "Land,People\nPeru,34\n", "3 rows of notes"),
    ];
    assert_tables("xlsx", &cases).await;
}

#[tokio::test]
async fn merged_headings_and_labels_reach_every_cell() {
    let [deep, words, nested] = books([
        "[['Title'], ['Land',2024,_,_,_], [_,'H1',_,'H2',_], [_,'in','out','in','out'], ['Peru',1,2,3,4], ['Chad',5,6,7,9]], 'A1:E1 A2:A4 B2:E2 B3:C3 D3:E3'",
        "[['Name','Address',_], [_,'Street','Town'], ['Al','High St','Ely'], ['Bo','Low Rd','Rye']], 'A1:A2 B1:C1'",
        "[['Year','Team','Who','Fee'], [2023,'Red','a',50], [_,_,'b',_], [_,_,'c',7], [2024,'Blue','d',8], [_,_,'e',9]], 'A2:A4 A5:A6 B2:B3 B5:B6 D2:D3'",
    ])
    .await;
    let cases = [
        (
            case("xlsx-two-headers.xlsx"),
            "School,Boys Passed,Boys Failed,Girls Passed,Girls Failed\nHill,31,4,35,2\nVale,22,7,28,3\nCove,18,1,17,5\n",
            "",
        ),
        (
            deep,
            "Land,2024 H1 in,2024 H1 out,2024 H2 in,2024 H2 out\nPeru,1,2,3,4\nChad,5,6,7,9\n",
            "",
        ),
        (words, "Name,Address Street,Address Town\nAl,High St,Ely\nBo,Low Rd,Rye\n", ""),
        (
            case("xlsx-merged-regions.xlsx"),
            "Region,Shop,Sales\nNorth,n1,10\nNorth,n2,20\nNorth,n3,30\nSouth,s1,5\nSouth,s2,7\n",
            "",
        ),
        (
            nested,
            "Year,Team,Who,Fee\n2023,Red,a,50.0\n2023,Red,b,\n2023,,c,7.0\n2024,Blue,d,8.0\n2024,Blue,e,9.0\n",
            "loaded in the first only",
        ),
    ];
    assert_tables("xlsx", &cases).await;
}

#[tokio::test]
async fn raised_marks_are_not_digits() {
    let [marked] = books([
        "[['Town',up('Area km','2'),up('Rate','a')], [up('Ely','b'),up('1.5×10','3'),up('12.5','*')], ['Rye',up('1','2'),3], ['Bath','12',4]]",
    ])
    .await;
    let cases = [
        (
            case("xlsx-footnote-mark.xlsx"),
            "Town,People\nAldby,4120\nBrigg,3300\nCorve,980\n",
            "| 4120^1 |",
        ),
        (
            marked,
            "Town,Area km^2,Rate\nEly,1500.0,12.5\nRye,1.0,3.0\nBath,12.0,4.0\n",
            "| Ely^b | 1.5×10^3 | 12.5* |",
        ),
    ];
    assert_tables("xlsx", &cases).await;
}

#[tokio::test]
async fn times_and_formats_keep_their_detail() {
    let [times, formats] = books([
        "[['at','took'], [dt.datetime(2024,1,2,3,4,5,250000), dt.timedelta(hours=25, milliseconds=5)]]",
        "[['zip','size'], [501,1.75]], '', {'A2':'00000', 'B2':'# ?/?'}",
    ])
    .await;
    let cases = [
        (
            case("xlsx-lap-times.xlsx"),
            "Swimmer,Time\nLane 1,00:00:58.420000\nLane 2,00:00:58.070000\nLane 3,00:00:57.610000\n",
            "| 00:00:58.07 |",
        ),
        (
            times,
            "at,took\n2024-01-02 03:04:05.250,1 days 01:00:00.005000\n",
            "| 2024-01-02 03:04:05.25 | 25:00:00.005 |",
        ),
        (formats, "zip,size\n501,1.75\n", "| 501 [00501] | 1.75 [1 3/4] |"),
    ];
    assert_tables("xlsx", &cases).await;
}

#[tokio::test]
async fn totals_placeholder_results_and_shared_marks_are_pointed_out() {
    let fixture = Fixture::new();
    let make = r#"
import xlsxwriter
with xlsxwriter.Workbook("mixed.xlsx") as book:
    sheet = book.add_worksheet()
    for index, row in enumerate([["a", "b"], [2, "=A2*2"], [3]]):
        sheet.write_row(index, 0, row)
    sheet.write_formula("B3", "=A3*2", None, 6)
with xlsxwriter.Workbook("shared.xlsx") as book:
    sheet = book.add_worksheet()
    sheet.write_column(0, 0, ["n", "12"])
    sheet.write_rich_string("A3", "1", book.add_format({"font_script": 1}), "2")
with xlsxwriter.Workbook("bold.xlsx") as book:
    sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
    for index, row in enumerate([["Rayon", "n"], ["a", 1], ["b", 2], ["Nord", 3], ["c", 9]]):
        sheet.write_row(index, 0, row, bold if index in (0, 3) else None)
"#;
    fixture.python(make).await;
    for name in ["xlsx-zero-costs.xlsx", "xlsx-subtotals.xlsx"] {
        fixture.put(name, case(name));
    }
    for (name, part) in [
        ("xlsx-zero-costs.xlsx", "The formulas in D2:D4 were never calculated"),
        ("mixed.xlsx", "The formulas in B2 were perhaps never calculated"),
        ("xlsx-subtotals.xlsx", "`.drop(index=[2, 5, 6])`"),
        ("shared.xlsx", "| 2 | 12 |\n| 3 | 1^2 |"),
        ("bold.xlsx", "Data row 3 looks like a total"),
    ] {
        let markdown = fixture.open(name, &previewing()).await.unwrap().markdown;
        assert!(markdown.contains(part), "{markdown}");
    }
}

#[tokio::test]
async fn the_older_formats_keep_what_is_beside_their_values() {
    let loaded = "Region,Zip,Share\nNorth,501,0.25\nNorth,1234,0.5\n";
    let parts = ["| 501 [00501] | 0.25 [25%] |", "Comments: B2 Check ő", "Merged: A2:A3"];
    assert_tables("xls", &parts.map(|part| (case("annotated.xls"), loaded, part))).await;
    let towns = "Town,People\nAldby,4120\nBrigg,3300\nCorve,980\n";
    assert_tables("ods", &[(case("footnote-mark.ods"), towns, "| 4120^1 |")]).await;
}

#[tokio::test]
async fn every_call_runs_and_gives_the_stated_size() {
    let fixture = Fixture::new();
    fixture.python(include_str!("random_sheets.py")).await;
    let mut tables = Vec::new();
    for (name, _) in fixture.folder.files() {
        tables.extend(fixture.open(&name, &previewing()).await.unwrap().tables);
    }
    fixture.put("tables.json", serde_json::to_vec(&tables).unwrap());
    let check = r#"
import json
for table in json.load(open("tables.json")):
    frame = eval(table["load"])
    stated = (table["rows"], [column["name"] for column in table["columns"]])
    assert (len(frame), list(frame)) == stated, (table["load"], frame, stated)
"#;
    fixture.python(check).await;
    assert!(tables.len() > 100);
}
