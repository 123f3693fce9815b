//! What the cells of a CSV file mean, and what is said when that is open.

use crate::support::{assert_tables, case, preview};

async fn assert_says(cases: &[(&str, &str)]) {
    for (file, part) in cases {
        let markdown = preview("a.csv", file).await.markdown;
        assert!(markdown.contains(part), "no {part:?} in\n{markdown}");
    }
}

#[tokio::test]
async fn a_guessed_encoding_is_called_a_guess() {
    let polish =
        encoding_rs::WINDOWS_1250.encode("miasto;n\nŁódź;1\nBiałystok;2\nŚwinoujście;4\n").0;
    for file in [case("csv-pound-cp1252.csv"), polish.into_owned()] {
        assert!(preview("a.csv", file).await.markdown.contains(", is a guess: check that"));
    }
    for file in ["a,b\n£1,2\n", "\u{feff}a,b\n£1,2\n"] {
        assert!(!preview("a.csv", file).await.markdown.contains("guess"));
    }
}

#[tokio::test]
async fn two_digit_years_never_get_a_century_in_silence() {
    let cases = [
        (
            case("csv-birth-years.csv"),
            "name,born\na,15/03/55\nb,20/07/62\nc,01/01/85\n",
            "62 may be 1962 or 2062",
        ),
        (
            "born,n\n3-Feb-48,1\n9-May-91,2\n".into(),
            "born,n\n3-Feb-48,1\n9-May-91,2\n",
            "48 may be 1948 or 2048",
        ),
        (
            "day,n\n12/31/99,1\n1/2/24,2\n".into(),
            "day,n\n1999-12-31,1\n2024-01-02,2\n",
            "two-digit years, read as 1999 to 2024",
        ),
    ];
    assert_tables("csv", &cases).await;
}

#[tokio::test]
async fn dates_in_mixed_formats_say_what_is_open() {
    assert_says(&[
        (
            "d,n\n02/01/24,1\n2024-01-30,2\n1 Feb 2024,3\n",
            "AMBIGUOUS dates in mixed formats: day first or month first in \"02/01/24\"",
        ),
        (
            "d,n\n3. März 2024,1\n5 août 2024,2\n04.05.2024,3\n",
            "AMBIGUOUS dates: day first or month first",
        ),
        ("d,n\n25/01/2024,1\n02-03-2024,2\n", "day first or month first in \"02-03-2024\""),
        (
            "d,n\n25/01/2024,1\n01/26/2024,2\n03/04/2024,3\n",
            "day first or month first in \"03/04/2024\"",
        ),
        ("d,n\n02/01/2024 10:00:00.5,1\n03/04/2024 9:00 am,2\n", "AMBIGUOUS dates"),
        (
            "d,n\n02/01/2024,1\n25/01/2024,2\n\"March 1, 2024\",3\n",
            "dates in mixed formats; day first in those like \"02/01/2024\"",
        ),
    ])
    .await;
}

#[tokio::test]
async fn a_point_that_may_part_thousands_is_flagged() {
    let cases = [
        (
            case("tsv-dot-thousands.tsv"),
            "Città,Abitanti\nAlba,12400\nBra,3150\nCeva,870\nDogliani,45000\n",
            "the point is read as a thousands mark",
        ),
        (
            "a|b\nx|1.234\ny|2.345\n".into(),
            "a,b\nx,1.234\ny,2.345\n",
            "the point is read as a decimal mark",
        ),
        (
            "a,b,c\nx,2.500,0.5\ny,870,1.5\n".into(),
            "a,b,c\nx,2.5,0.5\ny,870.0,1.5\n",
            "AMBIGUOUS numbers",
        ),
        (
            "a,b\nx,\"21,420\"\ny,7\n".into(),
            "a,b\nx,21420\ny,7\n",
            "the comma is read as a thousands mark",
        ),
        ("a,b\nx,1.234\ny,2.345\n".into(), "a,b\nx,1.234\ny,2.345\n", ""),
    ];
    assert_tables("tsv", &cases).await;
}

#[tokio::test]
async fn full_width_digits_are_known_for_numbers() {
    assert_says(&[("a,n\nx,１２．５\ny,－３\n", "numbers written like \"１２．５\"")]).await;
}

#[tokio::test]
async fn null_is_a_word_among_words() {
    let file = "surname,n\nNULL,1\nSmith,NULL\nnull,3\n";
    assert_tables(
        "csv",
        &[(file.into(), "surname,n\nNULL,1.0\nSmith,\nnull,3.0\n", "\"NULL\" ×1 kept as text")],
    )
    .await;
}

#[tokio::test]
async fn totals_are_found_by_their_arithmetic() {
    let long: String = (1..=30_000).map(|n| format!("a,{n}\n")).collect();
    assert_says(&[
        ("Posten;Betrag\nTinte;12,5\nStift;20\nBüro;32,5\nBus;5\nTaxi;17\nReise;22\nGesamt;54,5\n", "`.drop(index=[2, 5, 6])`"),
        ("g,shop,v\nN,a,14\nN,b,23\nN,,37\nS,c,5\nS,d,6\nS,e,8\nS,,19\n", "Data rows 3, 7 look like totals"),
        ("land,pop\n世界,1234\nA,1000\nB,200\nC,34\n", "Data row 1 looks like a total"),
        ("n,v\na,10\nb,20\nc,30\nd,40\nTous,100\n", "Data row 5 looks like a total"),
        ("n,v\na,\"$1,452.4\"\nb,(44.1)\nNet,\"$1,408.3\"\n", "Data row 3 looks like a total"),
        (&format!("n,v\n{long}Yhteensä,450015000\n"), "Data row 30001 looks like a total"),
    ])
    .await;
}

#[tokio::test]
async fn chance_sums_are_seldom_taken_for_totals() {
    let (mut random, mut flagged) = (fastrand::Rng::with_seed(7), 0);
    for _ in 0..200 {
        let (rows, columns, most) =
            (random.usize(3..80), random.usize(1..5), 10_u32.pow(random.u32(1..4)));
        let mut file = format!("id,name{}\n", ",v".repeat(columns));
        for row in 1..=rows {
            let values: String = (0..columns).map(|_| format!(",{}", random.u32(..most))).collect();
            file += &format!("{row},n{row}{values}\n");
        }
        flagged += usize::from(preview("a.csv", file).await.markdown.contains("total"));
    }
    assert!(flagged <= 2, "{flagged}");
}
