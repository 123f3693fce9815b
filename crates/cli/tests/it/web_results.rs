//! How answers and files are shown, in a real browser.

use crate::api_client::Exchange;
use crate::support::model::{Model, answer, code};
use crate::support::{Sleuth, assert_holds};
use crate::web::{MARKUP, assert_all_is_text};
use crate::web_browser::Browser;

#[tokio::test]
async fn a_long_table_is_shown_in_part_and_downloads_whole() {
    let table = format!(
        "answer(pd.DataFrame({{'n': range(5000), 'name': [\"{MARKUP}\", '=é()'] * 2500}}))"
    );
    let sleuth = Sleuth::with(&Model::playing([code(&table)]).await).await;
    let server = sleuth.serve().await;
    let mut browser = Browser::signed_in(&server).await;

    browser.ask("All rows?", None).await;
    assert_eq!(
        browser.texts("#result tr").await[..3],
        ["n name", &format!("0 {MARKUP}"), "1 =é()"]
    );
    browser.wait_for("#result", "200 of 5,000 rows shown, 2 columns.").await;
    let csv = server
        .get(&format!("/api{}/tasks/1/answer", browser.path().await))
        .reply()
        .await
        .bytes()
        .await
        .unwrap();
    let csv = str::from_utf8(&csv).unwrap();
    assert_eq!(
        (csv.lines().count(), csv.lines().next(), csv.lines().last()),
        (5_001, Some("\u{feff}n,name"), Some("4999,'=é()"))
    );
    assert_all_is_text(&mut browser).await;
}

#[tokio::test]
async fn markdown_is_laid_out_and_loads_and_runs_nothing() {
    let text = format!(
        "## Found\n\n{MARKUP}\n\n- *one*\n- [two](https://example.com/) [three](javascript:alert(1))\n\n\
         ![far](https://example.com/p.png) ![near](/status)\n\n|a|b|\n|-:|:-:|\n|1|2|"
    );
    let sleuth = Sleuth::with(&Model::playing([answer(text), answer("2*3*7")]).await).await;
    let server = sleuth.serve().await;
    let mut browser = Browser::signed_in(&server).await;

    browser.ask("A report?", None).await;
    assert_eq!(
        browser.texts(".answer :is(h3, em, a, img, td)").await,
        ["Found", "one", "two", "far", "1", "2"]
    );
    assert_eq!(browser.texts(".origin").await, ["Stated by the model, not computed."]);
    assert_all_is_text(&mut browser).await;
    browser.ask("The factors?", None).await;
    assert_eq!(browser.texts("#result .answer").await, ["2*3*7"]);
}

#[tokio::test]
async fn every_file_can_be_reached_and_inputs_stand_apart() {
    let many =
        "for n in range(70): Path(f'part-{n:02}.txt').write_text(str(n))\nanswer(70 + n - n)";
    let sleuth = Sleuth::with(&Model::playing([code(many)]).await).await;
    let server = sleuth.write("given.csv", "a\n1\n").serve().await;
    let mut browser = Browser::signed_in(&server).await;

    browser.ask("Split it", Some(&sleuth.path().join("given.csv"))).await;
    assert_eq!(browser.texts(".files:not(.made) a").await, ["given.csv"]);
    browser.press("and 10 more").await;
    browser.wait_for("h1", "Files of task 1").await;
    assert_eq!(browser.texts(".made a").await.len(), 70);
    assert_eq!(browser.download("part-69.txt").await, b"69");
}

#[tokio::test]
async fn a_folder_is_uploaded_with_its_paths() {
    let read = code("answer(Path('year/july/n.txt').read_text() + Path('year/n.txt').read_text())");
    let sleuth = Sleuth::with(&Model::playing([read]).await).await;
    let server = sleuth.write("year/july/n.txt", "a").write("year/n.txt", "b").serve().await;
    let mut browser = Browser::signed_in(&server).await;

    browser.choose_file("[name=folder]", &sleuth.path().join("year")).await;
    browser.until("document.forms.ask.folder.files.length == 2").await;
    browser.ask("Join them", None).await;
    assert_eq!(browser.texts("#result .answer").await, ["ab"]);
}

#[tokio::test]
async fn uploads_keep_their_names_and_an_unreadable_one_is_named_beside_the_answer() {
    let model = Model::playing([answer(1)]).await;
    let sleuth = Sleuth::with(&model).await;
    let server = sleuth.serve().await;
    let mut browser = Browser::signed_in(&server).await;

    let long = format!("Start {} end.csv", "é".repeat(120));
    for name in ["say \"hi\".csv", "file: notes.csv", "100%.csv", &long] {
        browser.press("Runs").await;
        browser
            .ask("What is in it?", Some(&sleuth.write(name, "city,n\nLima,1\n").path().join(name)))
            .await;
        let kept = browser.texts(".files a").await.remove(0);
        assert!(
            kept == name
                || (name == long && kept.starts_with("Start é") && kept.ends_with("end.csv")),
            "{kept}"
        );
        assert_holds(&model.asked().pop().unwrap().text(), "Lima");
        assert_eq!(browser.download(&kept).await, b"city,n\nLima,1\n");
    }

    browser
        .ask(
            "And this?",
            Some(&sleuth.write("cut.xlsx", b"PK\x03\x04\x14\0\0\0\x08\0").path().join("cut.xlsx")),
        )
        .await;
    let warning = browser.texts("#result .unreadable").await.remove(0);
    assert_holds(&warning, "cut.xlsx could not be read, so the answer may lack what it holds.");
    assert!(warning.contains("damaged") && !warning.contains("EOCD"), "{warning}");
    assert_eq!(browser.texts("#result .answer").await, ["1"]);
}
