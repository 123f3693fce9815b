//! Tables, with rules and without.

use super::files::{assert_has, at, case, grid, page, pdf, row};
use crate::support::read;

#[tokio::test]
async fn cells_drawn_as_one_string_are_parted() {
    assert_has(&case("pdf-letter-spacing").await, "| Rovers | 7 | 2 | 1 |\n| United | 5 | 4 | 1 |");
    let header = row(&[20, 80, 120], 80, &["Team", "Won", "Lost"]);
    let stepped = "BT /F 10 Tf 20 66 Td [(City)-4280(12)-2890(3)] TJ ET";
    assert_eq!(
        page(&(header + stepped)).await,
        "| Team | Won | Lost |\n|---|---|---|\n| City | 12 | 3 |"
    );
}

#[tokio::test]
async fn a_rule_parts_figures_that_nearly_touch() {
    assert_has(&case("pdf-narrow-thousands").await, "| North | 120 450 | 133 870 | 141 200 |");
    let cells = row(&[20, 43, 66], 80, &["A", "B", "C"])
        + &row(&[20, 43, 66], 66, &["1204", "1338", "1412"]);
    let expected = "| A | B | C |\n|---|---|---|\n| 1204 | 1338 | 1412 |";
    assert_eq!(page(&format!("{cells} 42.6 60 m 42.6 90 l 65.6 60 m 65.6 90 l S")).await, expected);
}

#[tokio::test]
async fn a_wrapped_cell_is_one_cell() {
    let text = case("pdf-wrapped-centred").await;
    assert_has(&text, "| C3 | Oak desk with two drawers, delivered flat | 1 | 410.00 |");
    let unruled = "| Code | Description | Number of items |\n|---|---|---|\n\
                   | A1 | Steel shelf with four Boards And Fixings for a garage | 4 |\n\
                   | B2 | Lamp | 6 |\n| C3 | Oak desk with two drawers, flat | 1 |";
    assert_has(&case("browser").await, unruled);
}

#[tokio::test]
async fn rows_with_no_rules_between_them_stay_apart() {
    let lines = [["Site", "Litres"], ["North", "12"], ["South", "7"], ["East", "31"]];
    let cells: String =
        lines.iter().zip([80, 64, 52, 40]).map(|(cells, y)| row(&[20, 80], y, cells)).collect();
    let expected = "| Site | Litres |\n|---|---|\n| North | 12 |\n| South | 7 |\n| East | 31 |";
    assert_eq!(page(&(cells + &grid(&[15, 75, 130], &[92, 76, 35]))).await, expected);
}

#[tokio::test]
async fn merged_and_vertical_headings_stand_over_their_columns() {
    let text = case("browser").await;
    assert_has(
        &text,
        "| Region | 2023 | 2023 | 2024 | 2024 |\n|---|---|---|---|---|\n| | Q1 | Q2 | Q1 | Q2 |",
    );
    assert_has(&text, "| North | 1 | 2 | 3 | 4 |\n| North | 5 | | 7 | 8 |");
    assert_has(
        &text,
        "| Name | Reading speed | Mental arithmetic |\n|---|---|---|\n| Ann | 7 | 2 |",
    );
    assert_has(&text, "| Pupil | Art | Music |\n|---|---|---|\n| Bob | 3 | 4 |");
}

#[tokio::test]
async fn accounts_keep_their_signs_labels_and_sections() {
    let lines = [
        row(&[205, 265], 88, &["2024", "2023"]),
        at(20, 76, "Revenues:"),
        row(
            &[20, 185, 200, 245, 260],
            64,
            &["Products ...........................", "$", "1,234", "$", "1,002"],
        ),
        at(20, 52, "Depreciation and impairment of"),
        row(&[20, 208, 268], 40, &["other assets", "321", "\\(45\\)"]),
    ];
    let expected = "| | 2024 | 2023 |\n|---|---|---|\n| Revenues: | | |\n| Products | $ 1,234 | $ 1,002 |\n\
                    | Depreciation and impairment of other assets | 321 | (45) |";
    assert_eq!(page(&lines.concat()).await, expected);
}

#[tokio::test]
async fn a_list_is_not_a_table() {
    let items = row(&[20, 45], 80, &["1.", "Wash"]) + &row(&[20, 45], 68, &["2.", "Dry"]);
    assert_eq!(page(&items).await, "1.  Wash\n2.  Dry");
}

#[tokio::test]
async fn a_table_that_goes_on_keeps_its_header() {
    let note = "[This table seems to go on from page 1, so its header is repeated]";
    let expected =
        format!("{note}\n\n| Day | Site | Litres |\n|---|---|---|\n| 38 | well-3 | 214 |");
    assert_has(&case("pdf-two-pages").await, &expected);

    let table = |top: [&str; 2]| {
        row(&[20, 90], 70, &top)
            + &row(&[20, 90], 56, &["Tea", "12"])
            + &row(&[20, 90], 42, &["Jam", "3"])
    };
    let framed = |top| at(20, 92, "Stock list") + &table(top) + &at(300, 5, "A footer");
    let pages = [framed(["Item", "Count"]), framed(["Rice", "40"]), framed(["Tool", "Price"])];
    let text = read("a.pdf", pdf(&pages)).await.markdown;
    assert_has(&text, &format!("{note}\n\n| Item | Count |\n|---|---|\n| Rice | 40 |"));
    assert_has(&text, "## Page 3\n\nStock list\n\n| Tool | Price |\n|---|---|\n");
    assert_has(&page(&table(["Rice", "40"])).await, "| | |\n|---|---|\n| Rice | 40 |");
}
