//! What code does on a small model's behalf. The model is scripted, so this shows no accuracy.

use serde_json::{Value, json};

use crate::support::model::{Model, say};
use crate::support::{Sleuth, assert_holds};

const ORDERS: &str = "Day,Shop,\"Net\nprice\",Weight,Units\n\
    3 March 2024,North,\"$1,200.50\",2 kg,1\n\
    2024-03-04,north ,($200),lost,2\n\
    25/04/2024,North,$1.5k,4 kg,3\n\
    5 May 2024,South,n/a,6 kg,4\n\
    6 May 2024,South,$10,1 kg,5\n\
    ,Total,,,15\n";

async fn small(code: &str) -> (Model, Sleuth) {
    let model = Model::playing([say(&format!("```python\n{code}\n```"))]).await;
    let sleuth = Sleuth::with(&model).await.env("SLEUTH_TOOL_CALLING", "false");
    (model, sleuth)
}

#[tokio::test]
async fn a_dirty_table_is_loaded_and_tidied_for_the_model_and_again_for_a_follow_up() {
    let (model, sleuth) = small(
        "north = df[df['Shop'] == 'North']\n\
         answer(f\"{north['Net price'].sum()} {north['Day'].dt.month.tolist()} \
         {df['Weight'].sum()} {df['Units'].sum()}\")",
    )
    .await;
    let ran = sleuth.write("o.csv", ORDERS).run(&["ask", "How did it go?", "-f", "o.csv"]).await;
    assert_eq!(ran.exits(0).stdout, "2500.5 [3, 3, 4] 13.0 15\n");
    let asked = model.asked()[0].news();
    assert_holds(&asked, "df has 5 rows:\n'Day': datetime, 2024-03-03 to 2024-05-06");
    assert_holds(&asked, "'Net price': number, -200 to 1500 (in $)");
    assert!(!asked.contains("o.csv"), "{asked}");

    let again = sleuth.run(&["ask", "--continue", "Sure?"]).await;
    assert_eq!(again.exits(0).stdout, "2500.5 [3, 3, 4] 13.0 15\n");
}

#[tokio::test]
async fn the_like_tables_of_a_folder_are_loaded_as_one() {
    let (model, sleuth) = small("answer(df['units'].sum())").await;
    for month in 1..=9 {
        sleuth.write(&format!("sales/{month}.csv"), format!("shop,units\nOslo,{month}\nLima,1\n"));
    }
    assert_eq!(sleuth.run(&["ask", "How many?", "-f", "sales"]).await.exits(0).stdout, "54\n");
    assert_holds(&model.asked()[0].news(), "df has 18 rows");
}

#[tokio::test]
async fn the_sentences_of_a_long_text_that_match_the_question_are_shown() {
    let (model, sleuth) = small("answer('noon')").await;
    let filler = "Nothing happens here. ".repeat(80);
    sleuth.write("a.txt", format!("{filler}The ferry leaves at noon. {filler}"));
    sleuth.run(&["ask", "When does the ferry leave?", "-f", "a.txt"]).await.exits(0);
    assert_holds(&model.asked()[0].news(), "The ferry leaves at noon.");
}

#[tokio::test]
async fn a_number_is_rounded_as_the_question_asks() {
    let (_model, sleuth) = small("answer(20 / 3)").await;
    for (question, expected) in [
        ("What is the mean? Round to 2 decimal places.", "6.67\n"),
        ("What is the mean, to one decimal?", "6.7\n"),
        ("Give the mean to the nearest whole number.", "7\n"),
        ("Round each price to the nearest integer and give the mean.", "6.666666666666667\n"),
        ("What is the mean of the 2 decimals?", "6.666666666666667\n"),
    ] {
        assert_eq!(sleuth.run(&["ask", question]).await.exits(0).stdout, expected, "{question}");
    }
}

#[tokio::test]
async fn spans_of_years_are_split_and_a_column_of_one_number_answers_how_many() {
    let (model, sleuth) =
        small("row = df[df['Mayor'] == 'Ito']\nanswer(row['Term end'] - row['Term start'])").await;
    sleuth.write("m.csv", "Mayor,Term\nAbe,1950–1961\nIto,1961-1975\nUno,1975–present\n");
    for (question, expected) in [("How many years had Ito?", "14\n"), ("List all.", "[14.0]\n")] {
        let ran = sleuth.run(&["ask", question, "-f", "m.csv"]).await;
        assert_eq!(ran.exits(0).stdout, expected, "{question}");
    }
    assert_holds(&model.asked()[0].news(), "'Term end': integer, 1961 to 1975");
    assert_holds(&model.asked()[0].news(), "'Term length': integer, 11 to 14");
}

#[tokio::test]
async fn spellings_of_yes_are_evened_out_and_units_and_short_forms_are_shown() {
    let (model, sleuth) = small("answer(len(df[df['Paid'] == 'Yes']))").await;
    sleuth.write(
        "c.csv",
        "Paid,Place,Load,Fund,Party\n\
         Yes,1st,2 kg,$1.5k,Workers Alliance\n\
         Y,2nd,3 kg,$2k,Workers Alliance\n\
         Yes,3rd,4 kg,$2k,Farmers Union\n\
         yes,4th,5 kg,$3k,Ind.\n\
         N,5th,6 kg,$4k,Coastal League\n",
    );
    let ran = sleuth.run(&["ask", "How many paid, independent or not?", "-f", "c.csv"]).await;
    assert_eq!(ran.exits(0).stdout, "4\n");
    assert_holds(
        &model.asked()[0].news(),
        "'Paid': text, one of 'Yes', 'N'\n\
         'Place': integer, 1 to 5 (1 is 1st)\n\
         'Load': integer, 2 to 6 (in kg)\n\
         'Fund': integer, 1500 to 4000 (in $)\n\
         'Party': text, one of 'Workers Alliance', 'Farmers Union', 'Ind.', 'Coastal League'",
    );
}

#[tokio::test]
async fn the_row_with_the_largest_value_is_found_without_loc() {
    let (_model, sleuth) = small("answer(df[df['Units'].idxmax()]['Shop'])").await;
    let ran = sleuth.write("o.csv", ORDERS).run(&["ask", "Who sold most?", "-f", "o.csv"]).await;
    assert_eq!(ran.exits(0).stdout, "South\n");
}

const SEASON: &str = "Rank,Result,Driver\n#4,W 21–7,Ito\nT2,L 3–10,Abe\n9,W 14-13 (OT),Ito\n";

#[tokio::test]
async fn scores_are_split_and_shared_places_are_numbers() {
    let (_model, sleuth) =
        small("answer([(df['Result left'] - df['Result right']).sum(), df['Rank'].sum()])").await;
    let ran = sleuth.write("s.csv", SEASON).run(&["ask", "How did it go?", "-f", "s.csv"]).await;
    assert_eq!(ran.exits(0).stdout, "[8,15]\n");
}

/// What `code` answers about `table`, and what the model was shown.
async fn answer_of(code: &str, table: &str) -> (String, String) {
    let (model, sleuth) = small(&format!("answer({code})")).await;
    let ran = sleuth.write("t.csv", table).run(&["ask", "What of Belgians?", "-f", "t.csv"]).await;
    (ran.exits(0).stdout.trim().to_owned(), model.asked()[0].news())
}

#[tokio::test]
async fn common_mistakes_in_pandas_are_mended() {
    let table = "Town,Shops,Rent\nEly,2,10\nRye,5,20\nWem,9,30\n";
    let [ely, rye] = ["Ely", "Rye"].map(|town| format!("df[df['Town'] == '{town}']"));
    let programs = [
        format!("{rye}['Shops'] - {ely}['Shops']"),
        format!("({rye}['Shops'] + {ely}['Shops']).sum()"),
        format!("({rye}['Rent'] - {rye}['Shops']).iloc[0]"),
        format!("len(df[df['Shops'] > {ely}['Shops']])"),
        "len(df[df['Shops'] >= 2 & df['Shops'] <= 5 & df['Town'] != 'Ely'])".into(),
        "df[df['Town'] != 'Wem']['Shops' * 'Rent'].sum()".into(),
    ];
    assert_eq!(answer_of(&format!("[{}]", programs.join(", ")), table).await.0, "[3,7,15,2,1,120]");
}

#[tokio::test]
async fn a_total_under_any_label_and_repeated_headers_are_dropped() {
    for (rows, expected) in [
        ("a,120\nb,35\nc,71\nTotaal,226", "226"),
        ("a,120\nShop,Sum\nb,35\nc,71\nAll shops,226", "226"),
        ("a,120\nb,35\nc,71\nd,227", "453"),
        ("a,20\nb,30\nc,50\nd,100", "200"),
        ("a,1\nb,2\nc,3\nd,6", "12"),
    ] {
        let answer = answer_of("df['Sum'].sum()", &format!("Shop,Sum\n{rows}\n")).await.0;
        assert_eq!(answer, expected, "{rows}");
    }
}

#[tokio::test]
async fn a_column_is_described_as_what_its_cells_mean() {
    let table = "Land,Height,Stars,Sold,Lap,Days,Record,Best,Note\n\
        Chile,\"900 m (2,953 ft)\",7.5/10,\"1,200\",2 h 5 min,19-22 Mar,1-0,9-4,\u{2014}\n\
        Belgium,694 m (2277 ft),6/10,\u{2212},1 h 50 min,1-3 May,1-1,2-7,\u{2014}\n\
        Peru,120 m (394 ft),8.1/10,\u{2212},3 h 12 min,4-6 May,2-1,5-5,\u{2014}\n\
        Mali,80 m (262 ft),5/10,30,4 h 1 min,7-9 May,3-1,6-1,\u{2014}\n";
    assert_holds(
        &answer_of("len(df)", table).await.1,
        "'Land': text, e.g. 'Belgium'\n\
         'Height': integer, 80 to 900\n\
         'Stars': number, 5 to 8.1\n\
         'Sold': integer, 30 to 1200\n\
         'Lap': text, e.g. '2 h 5 min'\n\
         'Days': text, e.g. '19-22 Mar'\n\
         'Record': text, e.g. '1-0'\n\
         'Best': text, e.g. '9-4'\n\
         'Note': empty\n\
         'Best left': integer, 2 to 9\n\
         'Best right': integer, 1 to 7\nQuestion",
    );
    let seasons = "Year,Men's Record\n2001,9-4\n2002,2-7\n2003,5-5\n";
    assert_eq!(answer_of("df['Mens Record losses'].sum()", seasons).await.0, "16");
}

#[tokio::test]
async fn a_dash_is_no_value_unless_it_is_a_sign() {
    let table = "Donor,Name,Rhesus\n1,Ida,+\n2,\u{2014},-\n3,Rose,+\n4,-,-\n";
    assert_eq!(answer_of("[df['Name'].count(), df['Rhesus'].count()]", table).await.0, "[2,4]");
}

/// What `code` answers about `table`. Only the embedded model is asked for SQL, and it cannot be
/// scripted, so a program hands the queries over.
async fn with_query_modules(table: &str, code: &str) -> Value {
    let modules = json!(concat!(
        include_str!("../../../session/python/mend_query.py"),
        include_str!("../../../session/python/run_query.py")
    ));
    let (_model, sleuth) = small(&format!("exec({modules})\nanswer({code})")).await;
    let ran = sleuth.write("t.csv", table).run(&["ask", "What?", "-f", "t.csv"]).await;
    serde_json::from_str(&ran.exits(0).stdout).unwrap()
}

/// Whether each query's meaning was guessed, and its value on `table`.
async fn queried(table: &str, queries: &[String]) -> Value {
    let mended = format!("[mend(it, df) for it in {}]", json!(queries));
    let value = "try_query(sql, df, '', False)['value']";
    with_query_modules(table, &format!("[[guessed, {value}] for sql, guessed in {mended}]")).await
}

#[tokio::test]
async fn only_an_unsigned_difference_loses_its_sign() {
    let code = "[try_query('SELECT 1 - n FROM df', df, '', it)['value'] for it in (False, True)]";
    assert_eq!(with_query_modules("day,n\n1,3\n", code).await, json!([-2, 2]));
}

#[tokio::test]
async fn a_count_of_rows_is_doubted_where_the_counted_column_repeats() {
    let table = "Country,customer_id,Order,Units\nPeru,a,1,2\nPeru,a,2,2\nMali,b,3,2\nMali,c,4,1\n";
    let doubt = |rows, name, values| {
        json!(format!("The count of rows is {rows}, and of different {name} values {values}"))
    };
    let cases = [
        ("How many countries?", "", json!([2, doubt(4, "Country", 2)])),
        ("Number of customers?", " WHERE Units = 2", json!([3, doubt(3, "customer_id", 2)])),
        ("How many orders?", "", json!([4, null])),
        ("How many units?", "", json!([4, null])),
        ("How many rows has each country?", "", json!([4, null])),
        ("How many countries are Peru?", r#" WHERE "Country" = 'Peru'"#, json!([2, null])),
    ];
    let asked = cases.each_ref().map(|it| (it.0, format!("SELECT COUNT(*) FROM df{};", it.1)));
    let trials = format!("[try_query(sql, df, asked, False) for asked, sql in {}]", json!(asked));
    let code = format!("[[it['value'], it.get('doubt')] for it in {trials}]");
    assert_eq!(with_query_modules(table, &code).await, json!(cases.map(|it| it.2)));
}

#[tokio::test]
async fn the_longest_run_in_a_query_is_broken_by_a_miss_or_a_blank() {
    let queries = [0, 9].map(|least| format!("SELECT LONGEST_RUN(n > {least}) FROM df;"));
    let table = "day,n\n1,1\n2,1\n3,\n4,1\n5,1\n6,1\n7,0\n8,1\n";
    assert_eq!(queried(table, &queries).await, json!([[false, 3], [false, 0]]));
}

#[tokio::test]
async fn a_condition_in_a_query_selects_the_cells_that_it_means() {
    let table = "Place,Day,Built,Crew,Sum\n\
        Land's End,May 3,March 1947,Zoë Park; Al Roy,1\n\
        York,April 20,October 1875,Al Royle,2\n\
        New York,December 2,May 2000,\"Li \"\"\"\"\"\" Wen\",4\n\
        \"\"\"Ely\"\"\",June 11,June 1899,Al Roy (captain of the second boat since 1990),8\n";
    let cases = [
        (r#""Place" = 'York'"#, false, json!(2)),
        (r#""Place" = 'Land's End'"#, false, json!(1)),
        (r#""Place" = 'Land''s End'"#, false, json!(1)),
        (r#""Place" = 'Paris'"#, false, json!(null)),
        (r#""Place" LIKE '%York%'"#, false, json!(6)),
        (r#""Place" LIKE 'L%End'"#, false, json!(1)),
        (r#""Place" LIKE 'yor%'"#, true, json!(2)),
        (r#""Place" NOT IN ('york', 'Ely')"#, true, json!(5)),
        (r#""Place" IN ('york', 'Ely')"#, true, json!(10)),
        (r#""Place" != 'YORK'"#, true, json!(13)),
        (r#""Place" > 'P'"#, false, json!(2)),
        (r#""Crew" = 'Al Roy'"#, true, json!(9)),
        (r#""Crew" LIKE '%Zoe%'"#, true, json!(1)),
        (r#""Crew" = 'Li Wen'"#, true, json!(4)),
        (r#""Crew" = 'Al Roy (captain of the second boat sin'"#, true, json!(8)),
        (r#""Day" > 'May 1'"#, true, json!(13)),
        (r#""Day" < 'April 1'"#, true, json!(null)),
        (r#""Day" BETWEEN '2006-04-01' AND '2006-05-31'"#, true, json!(3)),
        (r#""Built" >= '1900-01-01'"#, true, json!(5)),
        (r#"YEAR("Built") < 1900"#, true, json!(10)),
        (r#""Year" = 1977 AND "Sum" > 2"#, true, json!(12)),
        (r#""sum" = 2000"#, false, json!(null)),
        (r#"EXISTS (FROM (SELECT 1 AS "n") WHERE "n" = 2000)"#, false, json!(null)),
    ];
    let queries = cases.each_ref().map(|it| format!("SELECT SUM(\"Sum\") FROM df WHERE {};", it.0));
    let results = queried(table, &queries).await;
    for (at, (condition, is_guessed, sum)) in cases.iter().enumerate() {
        assert_eq!(results[at], json!([is_guessed, sum]), "{condition}");
    }
}
