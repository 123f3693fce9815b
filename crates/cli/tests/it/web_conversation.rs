//! An analyst's conversation, in a real browser.

use serde_json::{Value, json};

use crate::support::model::{Model, code};
use crate::support::{Sleuth, assert_holds};
use crate::web::assert_all_is_text;
use crate::web_browser::Browser;
use crate::web_restart::RestartableServer;

const WORKBOOK: &str = "pd.DataFrame({'region': ['North', 'south ', 'North', 'South'], 'units': [10, 7, 5, 1], \
    'note': ['=1+1', 'late', 'ok', 'ok']}).to_excel('sales.xlsx', index=False)\nanswer(Path('sales.xlsx'))";
const TURNS: [(&str, &str); 4] = [
    (
        "Units by region?",
        "df = pd.read_excel('sales.xlsx')\ndf['region'] = df.region.str.strip().str.title()\n\
         totals = df.groupby('region', as_index=False).units.sum()\n\
         answer(totals, explanation='Summed by region.', assumptions=['south is South'])",
    ),
    (
        "Draw it.",
        "totals.plot.bar(x='region')\nplt.savefig('chart.png')\nanswer(Path('chart.png'))",
    ),
    ("Give me the cleaned rows.", "df.to_csv('clean.csv', index=False)\nanswer(Path('clean.csv'))"),
    (
        "Write a short report.",
        "answer(f'# Sales\\n\\nNorth sold **{totals.units[0]}** units.\\n\\n![Units](chart.png)', sources=[\
         {'source': 'memo.txt', 'quote': 'The target is 12 units'}, {'source': 'memo.txt', 'quote': 'South will close'}])",
    ),
];

#[tokio::test]
async fn a_workbook_a_question_and_three_follow_ups_one_after_a_restart() {
    let model = Model::start(|asked| {
        code(
            TURNS
                .iter()
                .find(|(question, _)| asked.news().contains(question))
                .map_or(WORKBOOK, |turn| turn.1),
        )
    })
    .await;
    let sleuth = Sleuth::with(&model).await;
    let workbook = sleuth.run(&["ask", "Make a workbook"]).await.exits(0).stdout;
    let memo =
        sleuth.write("memo.txt", "Memo. The target is 12 units a region.").path().join("memo.txt");
    let mut site = RestartableServer::start(&sleuth).await;
    let mut browser = Browser::signed_in_at(&site.origin).await;

    browser.ask(TURNS[0].0, Some(workbook.trim_end().as_ref())).await;
    assert_eq!(browser.texts("#result tr").await, ["region units", "North 15", "South 8"]);
    assert_eq!(
        browser.texts("#result :is(.origin, .method, .assumptions)").await,
        ["Computed by code.", "Method Summed by region.", "Assumptions south is South"]
    );
    assert_eq!(browser.download("Download as CSV").await, b"region,units\nNorth,15\nSouth,8\n");

    browser.ask(TURNS[1].0, None).await;
    assert_eq!(browser.colours("#result img").await, json!([[255, 255, 255]]));
    assert!(browser.download("chart.png").await.starts_with(b"\x89PNG"));

    // The page stays open, and the variables come back in the new process.
    site.restart(&sleuth).await;
    browser.ask(TURNS[2].0, None).await;
    let cleaned = String::from_utf8(browser.download("clean.csv").await).unwrap();
    assert_eq!(
        cleaned,
        "region,units,note\nNorth,10,'=1+1\nSouth,7,late\nNorth,5,ok\nSouth,1,ok\n"
    );

    browser.ask(TURNS[3].0, Some(&memo)).await;
    assert_eq!(browser.texts("#result .answer :is(h2, strong)").await, ["Sales", "15"]);
    assert_eq!(browser.colours("#result img").await, json!([[255, 255, 255]]));
    assert_eq!(
        browser.texts("#result .sources li").await,
        [
            "found memo.txt: The target is 12 units",
            "not found memo.txt: South will close These words are not in what was read."
        ]
    );
    assert_eq!(
        browser.texts(".turn > summary").await,
        [
            "1 Units by region? Table of 2 rows: region, units",
            "2 Draw it. chart.png",
            "3 Give me the cleaned rows. clean.csv"
        ]
    );
    assert_eq!(model.asked().len(), 1 + TURNS.len());

    let script = String::from_utf8(browser.download("Python script").await).unwrap();
    ["import pandas as pd", "read_excel", "savefig", "to_csv"]
        .iter()
        .for_each(|it| assert_holds(&script, it));
    let notebook: Value = serde_json::from_slice(&browser.download("notebook").await).unwrap();
    assert_eq!(notebook["nbformat"], 4);
    let page = browser.download("web page").await;

    browser.press("1").await;
    browser.press("Open this turn").await;
    browser.wait_for("#follow-ups", "done Draw it.").await;
    assert_all_is_text(&mut browser).await;

    site.kill().await;
    browser
        .open(&format!("file://{}/all.html", sleuth.write("all.html", page).path().display()))
        .await;
    browser.wait_for(".turn tr", "North 15").await;
    assert_eq!(browser.colours(".result img").await, json!([[255, 255, 255], [255, 255, 255]]));
}
