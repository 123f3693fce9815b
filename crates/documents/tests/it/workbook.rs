use crate::support::{Fixture, previewing, refusal, survives_damage, zip};

fn ods(sheets: &str) -> Vec<u8> {
    let content = format!(
        "<office:document-content xmlns:office='o' xmlns:table='t' xmlns:text='x'><office:body>\
         <office:spreadsheet>{sheets}</office:spreadsheet></office:body></office:document-content>"
    );
    let kind = "application/vnd.oasis.opendocument.spreadsheet";
    zip(&[("mimetype", kind), ("META-INF/manifest.xml", "<m/>"), ("content.xml", &content)])
}

#[tokio::test]
async fn a_sheet_keeps_what_is_beside_its_values() {
    let fixture = Fixture::new();
    let make = r##"
import datetime, openpyxl
from openpyxl.comments import Comment
from openpyxl.styles import Font, PatternFill
book = openpyxl.Workbook()
sheet = book.active
sheet.title = "Q1"
for row in [["Sales"], [], ["item", "share", "price", "day"],
            ["tea", 0.256, 1234.5, datetime.date(2024, 1, 15)],
            ["jam", 0.5, "=C4*2", datetime.datetime(2024, 2, 1, 9, 30)]]:
    sheet.append(row)
sheet.merge_cells("A1:D1")
sheet["B4"].number_format = "0%"
sheet["C4"].number_format = '"$"#,##0.00'
sheet["A4"].comment = Comment("green\nonly", "")
sheet["A5"].font = Font(strike=True, color="FF0000")
sheet.row_dimensions[5].hidden = sheet.column_dimensions["B"].hidden = True
plots = book.create_sheet("Map")
plots.sheet_state = "hidden"
for address in ["B2", "C2", "B3", "C3", "AA9"]:
    plots[address].fill = PatternFill("solid", fgColor="00B050")
book.save("a.xlsx")
"##;
    fixture.python(make).await;
    let expected = "\
## Sheet Q1, A1:D5
2 rows, 4 columns. Load: `pd.read_excel('a.xlsx', engine='calamine', sheet_name='Q1', skiprows=2)`
- item: text
- share: number
- price: number; 1 missing
- day: date

| | A | B | C | D |
|---|---|---|---|---|
| 1 | Sales | | | |
| 3 | item | share | price | day |
| 4 | tea | 0.256 [26%] | 1234.5 [$1,234.50] | 2024-01-15 |
| 5 | jam | 0.5 | | 2024-02-01 09:30:00 |

Brackets show a number as displayed.
Merged: A1:D1
Hidden: column B; row 5
Comments: A4 green only
Formulas: C5 =C4*2 (no stored value)
Struck out: A5
Text colour #FF0000: A5

## Sheet Map (hidden), no values

Fill #00B050: B2:C3; AA9
";
    let document = fixture.open("a.xlsx", &previewing()).await.unwrap();
    assert_eq!((document.markdown.as_str(), document.complete), (expected, true));
    fixture.loaded(&document.tables).await;

    let bytes = fixture.bytes("a.xlsx");
    assert!(refusal("a.xlsx", &bytes[..900]).await.starts_with("a.xlsx is damaged or cut short"));
    // Damage to compressed parts would never reach the XML.
    let mut archive = ::zip::ZipArchive::new(std::io::Cursor::new(bytes)).unwrap();
    let parts: Vec<_> = (0..archive.len())
        .map(|index| {
            let part = archive.by_index(index).unwrap();
            (part.name().unwrap().into_owned(), std::io::read_to_string(part).unwrap())
        })
        .collect();
    let parts: Vec<_> = parts.iter().map(|(name, text)| (name.as_str(), text)).collect();
    survives_damage("a.xlsx", &zip(&parts), 60).await;
}

#[tokio::test]
async fn a_sheet_loads_the_same_however_it_was_laid_out() {
    let fixture = Fixture::new();
    let make = r#"
head, one, two = ["code", "n"], ["007", 1.5], ["NA", 2]
layouts = [
    [head, one, two],
    [["Report"], [], head, one, [], two, [], ["Source: us"]],
    [[], [], [], [" code", "n "], one, [], two],
    [head, one, head, two],
]
with pd.ExcelWriter("a.xlsx") as book:
    for index, rows in enumerate(layouts):
        pd.DataFrame(rows).to_excel(book, sheet_name=f"it's {index}", header=False, index=False)

def tag(name, parts, attributes=""):
    return f"<table:{name} {attributes}>{''.join(parts)}</table:{name}>"
def cell(value):
    kind = "'string'" if isinstance(value, str) else f"'float' office:value='{value}'"
    return tag("table-cell", f"<text:p>{value}</text:p>", f"office:value-type={kind}")
def row(cells):
    return tag("table-row", [*map(cell, cells), "<table:table-cell/>"])
sheets = [tag("table", map(row, rows), f"table:name='{n}'") for n, rows in enumerate(layouts)]
print(*sheets)
with pd.ExcelWriter("long.xlsx") as book:
    for name in "ab":
        pd.DataFrame({2023: range(900), "x": "y"}).to_excel(book, sheet_name=name, index=False)
"#;
    fixture.put("a.ods", ods(&fixture.python(make).await));
    let mut tables = Vec::new();
    for name in ["a.xlsx", "a.ods"] {
        tables.extend(fixture.open(name, &previewing()).await.unwrap().tables);
    }
    let long = fixture.open("long.xlsx", &previewing()).await.unwrap();
    assert_eq!((long.markdown.matches("894 more rows").count(), long.complete), (2, false));
    let loaded = fixture.loaded(&[tables, long.tables].concat()).await;
    assert_eq!(loaded[..8], ["code,n\n007,1.5\nNA,2.0\n"; 8]);
    assert!(loaded[8].starts_with("2023,x\n0,y\n"));
}

#[tokio::test]
async fn an_ods_sheet_keeps_spans_comments_and_displayed_values() {
    let sheet = r#"<table:table table:name="S"><table:table-row><table:table-cell
 table:number-columns-spanned="2" office:value-type="string"><office:annotation><text:p>Check</text:p
></office:annotation><text:p>rate</text:p></table:table-cell><table:covered-table-cell/></table:table-row
><table:table-row table:visibility="collapse"><table:table-cell table:formula="of:=1/4"
 office:value-type="percentage" office:value="0.25"><text:p>25%</text:p></table:table-cell></table:table-row
></table:table>"#;
    let file = ods(sheet);
    let expected = "| 1 | rate |\n| 2 | 0.25 [25%] |\n\nBrackets show a number as displayed.\n\
                    Merged: A1:B1\nHidden: row 2\nComments: A1 Check\nFormulas: A2 =1/4\n";
    let markdown = crate::support::read("download", &file).await.markdown;
    assert!(markdown.ends_with(expected), "{markdown}");
    survives_damage("a.ods", &file, 100).await;
}
