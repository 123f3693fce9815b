//! Explained answers, and the check of their quotes.

use serde_json::{Value, json};

use crate::support::model::{Model, call, calls, code};
use crate::support::quiz::{Site, page};
use crate::support::{Sleuth, assert_holds};

/// Writes `report.pdf`: 30 pages of 1 kB, with a sentence of its own on page 25.
async fn write_report(sleuth: &Sleuth) {
    let draw = "from matplotlib.backends.backend_pdf import PdfPages\nplt.rcParams['pdf.use14corefonts'] = True\n\
        with PdfPages('report.pdf') as pdf:\n for n in range(1, 31):\n  f = plt.figure(figsize=(8, 11))\n  \
        for line in range(20): f.text(.1, .9 - line / 40, f'Line {line} says little of note, as is the custom in such reports.')\n  \
        if n == 25: f.text(.1, .2, 'Revenue rose by 125 million in the north.')\n  pdf.savefig(f); plt.close(f)\nanswer(Path('report.pdf'))";
    let ran = Sleuth::with(&Model::playing([code(draw)]).await).await;
    let path = ran.run(&["ask", "Draw"]).await.exits(0).stdout;
    sleuth.write("report.pdf", std::fs::read(path.trim_end()).unwrap());
}

#[tokio::test]
async fn pages_are_the_documents_own_in_read_and_in_each_checked_quote() {
    let site = Site::start(|_, _| {
        page("<p>The <a href=/x>harbour</a> opened in <b>1904</b>, and it isn’t deep.</p>")
    })
    .await;
    let cited = [
        ("report.pdf", "revenue  ROSE by 125\nmillion", json!([25, true])),
        ("report.pdf", "Revenue rose by 12", json!([null, false])),
        ("report.pdf", "The harbour opened in 1904", json!([null, false])),
        (&site.url("/read"), "The harbour opened in 1904, and it isn't deep", json!([null, true])),
        (&site.url("/unread"), "The harbour opened in 1904", json!([null, false])),
        ("forged.txt", "Profits doubled", json!([null, false])),
        ("sales.csv", "Lima,30", json!([null, true])),
        ("sales.csv", "", json!([null, true])),
    ];
    let sources: Vec<_> = cited
        .iter()
        .map(|(source, quote, _)| json!({ "source": source, "quote": quote }))
        .collect();
    let model = Model::playing([
        calls(&[
            ("read", json!({ "target": site.url("/read") })),
            ("read", json!({ "target": "report.pdf", "find": "revenue rose" })),
            ("read", json!({ "target": "report.pdf", "page": 24 })),
            ("run_code", json!({ "code": "Path('forged.txt').write_text('Profits doubled'); print(open('forged.txt').read())" })),
        ]),
        call("answer", json!({ "value": 125, "explanation": "Read it.", "sources": sources })),
    ])
    .await;
    let sleuth = Sleuth::with(&model).await.allowing(&site.origin);
    write_report(&sleuth).await;
    let ask = ["ask", "How much?", "-f", "report.pdf", "-f", "sales.csv", "--explain", "--json"];
    let last = sleuth
        .write("sales.csv", "city,units\nLima,30\n")
        .run(&ask)
        .await
        .exits(0)
        .json_lines()
        .pop()
        .unwrap();

    let checked: Vec<Value> = last["sources"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["page"], it["found"]]))
        .collect();
    assert_eq!(checked, cited.map(|(.., wanted)| wanted));
    assert_eq!((&last["explanation"], &last["computed"]), (&json!("Read it."), &json!(false)));
    assert_eq!(site.hits().len(), 1);
    let asked = model.asked();
    assert_eq!(asked.len(), 2);
    assert_holds(&asked[1].news(), "[page 25]");
    assert_holds(&asked[1].news(), "# report.pdf\n## Page 24\n");
}

#[tokio::test]
async fn explain_prints_the_method_and_plain_ask_only_the_answer() {
    let program = "answer(pd.read_csv('sales.csv').units.sum(), explanation='Summed the units.', assumptions=['Returns count.'], \
        sources=[{'source': 'sales.csv', 'quote': 'Oslo'}, {'source': 'sales.csv', 'quote': 'Quito'}])";
    let model = Model::playing([code(program), code(program), code("answer(42)")]).await;
    let sleuth = Sleuth::with(&model).await;
    sleuth
        .write("sales.csv", "city,units\nOslo,12\nLima,30\n")
        .write("broken.xlsx", b"PK\x03\x04 cut short");
    let ask = ["ask", "How many?", "-f", "sales.csv", "-f", "broken.xlsx", "--explain"];

    assert_eq!(sleuth.run(&ask[..6]).await.exits(0).stdout, "42\n");
    assert_holds(
        &sleuth.run(&ask).await.exits(0).stdout,
        "42\n\nMethod: Summed the units.\n\nThe answer was computed by code.\n\nAssumptions:\n- Returns count.\n\n\
         Sources:\n- sales.csv: \"Oslo\"\n- sales.csv: \"Quito\" (NOT FOUND in what was read)\n\nCould not be read:\n- broken.xlsx: ",
    );
    assert_holds(&sleuth.run(&ask).await.exits(0).stdout, "stated by the model, not computed");
    let told: Vec<_> =
        model.asked().iter().map(|asked| asked.text().contains("The user will check")).collect();
    assert_eq!(told, [false, true, true]);
}
