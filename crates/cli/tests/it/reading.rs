//! `sleuth read`, the `read` tool, and what reaches the model in its first request.

use serde_json::json;
use sleuth_practice::{ENTRY_PATH, Options};

use crate::support::model::{Asked, Model, answer, call, calls, code, say};
use crate::support::quiz::{Site, page};
use crate::support::{Sleuth, assert_holds, host};

/// The first request for a practice task, with no hosted service to help.
async fn first_request(kind: &str, vision: &str) -> Asked {
    let site = sleuth_practice::Site::new(Options {
        seed: 5,
        kinds: vec![kind.into()],
        ..Options::default()
    })
    .unwrap();
    let model = Model::playing([answer(site.expected(0, crate::support::EMAIL))]).await;
    let entry = format!("{}{ENTRY_PATH}", host(site.router()).await);
    Sleuth::with(&model).await.env("SLEUTH_VISION", vision).run(&["quiz", &entry]).await.exits(0);
    model.asked().remove(0)
}

#[tokio::test]
async fn a_task_that_is_only_spoken_reaches_the_first_request() {
    let request = first_request("spoken-task", "false").await.text();
    let transcript = request.split("Transcript of ").nth(1).unwrap_or_else(|| panic!("{request}"));
    let heard = |words: &&str| transcript.to_lowercase().contains(words);
    assert!(
        ["greater than the limit", "below the limit", "and the minimum"].iter().any(heard),
        "{transcript}"
    );
}

#[tokio::test]
async fn a_task_that_is_only_drawn_reaches_the_first_request() {
    assert_holds(&first_request("canvas-text", "false").await.text(), "Answer with the product.");
    assert_holds(&first_request("canvas-text", "true").await.raw, "data:image/png;base64,");
}

#[tokio::test]
async fn a_table_in_a_pdf_is_loaded_by_code_and_not_retyped() {
    let model = Model::start(|asked| {
        let page = if asked.text().contains("the table on page 2") { 2 } else { 3 };
        code(&format!("answer(pd.read_csv('report_pdf_tables/{page}.csv')['value'].sum())"))
    })
    .await;
    Sleuth::with(&model).await.run(&["practice", "--score", "--kinds", "pdf-table"]).await.exits(0);
    assert_holds(&model.asked()[0].text(), "[This table is saved as report_pdf_tables/3.csv]");
}

#[tokio::test]
async fn read_gives_every_row_and_a_preview_gives_the_count() {
    let rows: String = (1..=5_000).map(|n| format!("{n};r{n}\r\n")).collect();
    let sleuth = Sleuth::bare().await;
    sleuth.write("rows", format!("\u{feff}Report\r\n\r\nn;name\r\n{rows}"));

    let whole = sleuth.run(&["read", "rows"]).await.exits(0).stdout;
    assert!((1..=5_000).all(|n| whole.contains(&format!("r{n} "))));
    let preview = sleuth.run(&["read", "rows", "--preview"]).await.exits(0).stdout;
    assert!(preview.len() < 2_000 && preview.replace(',', "").contains("5000 rows"), "{preview}");
}

#[tokio::test]
async fn read_runs_a_pages_scripts_only_where_it_needs_them() {
    let site = Site::start(|hit, _| match hit.route() {
        "/plain" => page("<p>Nothing here needs a browser at all.</p>"),
        _ => page("<p id=p></p><p style='display:none'>tucked away</p><script>console.log('logged 7'); setTimeout(() => p.textContent = 'late words', 300)</script>"),
    })
    .await;
    let sleuth = Sleuth::bare().await;
    assert_eq!(
        sleuth.run(&["read", &site.url("/plain")]).await.exits(0).stdout,
        "Nothing here needs a browser at all.\n"
    );
    assert_eq!(site.hits().len(), 1);

    let scripted = sleuth.run(&["read", &site.url("/scripted")]).await.exits(0).stdout;
    for wanted in ["late words", "tucked away", "hidden", "logged 7"] {
        assert_holds(&scripted, wanted);
    }
}

#[tokio::test]
async fn a_bad_file_names_its_cause_and_the_run_goes_on() {
    let model = Model::playing([answer("went on")]).await;
    let sleuth = Sleuth::with(&model).await;
    sleuth
        .write("empty.csv", "")
        .write("cut.pdf", "%PDF-1.7\n1 0 obj\n<<")
        .write("good.txt", "sound words");

    assert_holds(&sleuth.run(&["read", "empty.csv"]).await.exits(2).error(), "empty");
    assert_holds(&sleuth.run(&["read", "cut.pdf"]).await.exits(2).error(), "PDF");
    sleuth.run(&["ask", "Go", "-f", "cut.pdf", "-f", "good.txt"]).await.exits(0);
    assert_holds(&model.asked()[0].text(), "# cut.pdf\nThis could not be read: ");
    assert_holds(&model.asked()[0].text(), "sound words");
}

#[tokio::test]
async fn long_text_is_paged_without_loss_and_can_be_searched() {
    // One line of three-byte characters, so that every cut falls near the middle of one.
    let text = format!("a{}Hidden\n  Word{}", "語".repeat(9_000), "語".repeat(3_000));
    let read = |arguments: serde_json::Value| ("read", arguments);
    let pages: Vec<_> =
        (1..=4).map(|page| read(json!({ "target": "long.txt", "page": page }))).collect();
    let model = Model::playing([
        calls(&pages),
        call("read", json!({ "target": "long.txt", "find": "hidden word" })),
        answer(1),
    ])
    .await;
    Sleuth::with(&model)
        .await
        .write("long.txt", text)
        .run(&["ask", "Go", "-f", "long.txt"])
        .await
        .exits(0);

    let asked = model.asked();
    let paged = asked[1].news();
    assert_eq!(paged.matches('語').count(), 12_000);
    assert_holds(&paged, "[Part 1 of 3. For more, `read` long.txt with part=2 or with find.]");
    assert_holds(&paged, "long.txt has no part 4\nhint: ask for a part from 1 to 3");
    assert!(asked[2].news().len() < 1_000);
    assert_holds(&asked[2].news(), "[part 2]");
}

#[tokio::test]
async fn a_plot_is_shown_to_a_model_that_sees_and_analyze_image_asks_the_vision_model() {
    let model = Model::start(|asked| match (asked.body["model"].as_str().unwrap(), asked.turn()) {
        ("eyes", _) => say("One tall bar."),
        (_, 0) => {
            code("import matplotlib.pyplot as plt\nplt.bar([1], [2])\nplt.savefig('bar.png')")
        }
        (_, 1) => call("analyze_image", json!({ "file": "bar.png", "question": "What is drawn?" })),
        _ => answer(asked.news()),
    })
    .await;
    let sleuth = Sleuth::with(&model)
        .await
        .env("SLEUTH_VISION", "true")
        .env("SLEUTH_VISION_MODEL", "openai:eyes");
    assert_eq!(sleuth.run(&["ask", "Go"]).await.exits(0).stdout, "One tall bar.\n");

    let asked = model.asked();
    assert_eq!(
        asked
            .iter()
            .map(|request| request.raw.matches("data:image/png;base64,").count())
            .collect::<Vec<_>>(),
        [0, 1, 1, 1]
    );
    assert_holds(&asked[2].text(), "What is drawn?");
}

#[tokio::test]
#[ignore = "needs TEST_DATA"]
async fn every_public_document_is_read_or_refused_with_its_cause() {
    let folder = std::path::Path::new(&std::env::var("TEST_DATA").unwrap()).join("documents");
    let sleuth = Sleuth::bare().await;
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let ran = sleuth.run(&["read", path.to_str().unwrap()]).await;
        match path.extension().unwrap().to_str().unwrap() {
            "bin" => assert_holds(&ran.exits(2).error(), "format"),
            "mp3" | "m4a" => assert_holds(&ran.exits(0).stdout, "Transcript of "),
            _ => assert!(ran.exits(0).stdout.len() > 50, "{path:?}"),
        }
    }
}

#[tokio::test]
async fn each_limit_on_reading_is_a_setting_that_its_refusal_names() {
    let attached = |name: &str, body: &str| {
        format!("--b\nContent-Disposition: attachment; filename={name}\n\n{body}\n")
    };
    let parts = attached("a.txt", "one") + &attached("b.txt", &"two ".repeat(300_000));
    let mail =
        format!("From: a@example.org\nContent-Type: multipart/mixed; boundary=b\n\n{parts}--b--\n");
    let sleuth = Sleuth::bare().await;
    sleuth.write("a.eml", mail).write("a.html", "<br>".repeat(2_000_000));
    for (file, setting) in [
        ("a.eml", "files.file_mb"),
        ("a.eml", "files.unpacked_mb"),
        ("a.eml", "files.members"),
        ("a.html", "files.memory_mb"),
    ] {
        let value = format!("{setting}={}", if file == "a.html" { 20 } else { 1 });
        let refusal = sleuth.run(&["read", file, "--set", &value]).await.exits(2).stderr;
        assert_holds(&refusal, &format!("raise the setting {setting}"));
    }
    let usual = sleuth.run(&["read", "a.eml", "--preview"]).await.exits(0).stdout;
    let longer = ["read", "a.eml", "--preview", "--set", "files.preview_bytes=12000"];
    assert!(usual.len() < 6_000 && sleuth.run(&longer).await.exits(0).stdout.len() > 10_000);
}
