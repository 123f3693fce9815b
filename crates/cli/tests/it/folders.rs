//! Questions about many files: the catalogue, `search` over files, and the parse cache.

use serde_json::json;

use crate::support::model::{Asked, Model, Reply, answer, call, code};
use crate::support::{Sleuth, assert_holds};

/// Sums `units` with the first call of the catalogue that joins files.
fn sum_by_catalogue(asked: &Asked) -> Reply {
    let text = asked.text();
    let load =
        text.split('`').find(|span| span.starts_with("pd.concat(") || span.starts_with("eval("));
    code(&format!(
        "df = {}\nanswer([int(df.units.sum()), df.file.nunique()])",
        load.unwrap_or("None")
    ))
}

fn write_notes(sleuth: &Sleuth, count: usize) {
    for number in 0..count {
        let note =
            format!("Meeting {number}. {}", "The budget was discussed at length. ".repeat(12));
        sleuth.write(&format!("notes/{}/note {number}.txt", 2000 + number % 20), note);
    }
    let minutes =
        "Nothing was decided. ".repeat(2_000) + "\nThe lighthouse keeper is Ingrid Halvorsen.\n";
    sleuth.write("notes/minutes.md", minutes);
}

#[tokio::test]
async fn files_with_the_same_columns_load_with_one_call_however_they_were_saved() {
    let model = Model::start(sum_by_catalogue).await;
    let sleuth = Sleuth::with(&model).await;
    for month in 1..=9 {
        sleuth.write(&format!("shop/[q]/sales-{month}.csv"), "region,units\nNorth,1\nSouth,2\n");
    }
    (sleuth.write(
        "shop/[q]/sales-10.csv",
        "Sales in October\n\nRegion;Units\nNorth;100\nSouth;200\n",
    ))
    .write("shop/[q]/sales-11.csv", "units,region\r\n1000,North\r\n")
    .write("shop/[q]/sales-targets.csv", "region,target\nNorth,7\n")
    .write("shop/logo.bin", [0, 159, 146, 150, 0, 1]);

    let ran = sleuth.run(&["ask", "How many units?", "-f", "shop"]).await.exits(0);
    assert_eq!(ran.stdout, "[1327,11]\n");
    let request = model.asked()[0].text();
    assert_holds(&request, "13 files");
    assert_holds(&request, "shop/[[]q]/sales-*.csv: 11 files with the same columns");
    assert_holds(&request, "- shop/[q]/sales-targets.csv: 1 row. region (text), target (integer)");
    assert_holds(&request, "- shop/logo.bin: unreadable, 6 B");
    assert_holds(&ran.stderr, "could not read shop/logo.bin");
}

#[tokio::test]
async fn a_replay_takes_in_a_file_that_was_added_to_the_folder() {
    let sleuth = Sleuth::with(&Model::start(sum_by_catalogue).await).await;
    sleuth.write("s/a.csv", "region,units\nNorth,1\n").write("s/b.csv", "region,units\nNorth,2\n");
    assert_eq!(sleuth.run(&["ask", "Units?", "-f", "s"]).await.exits(0).stdout, "[3,2]\n");
    let listed = sleuth.run(&["runs", "list"]).await.stdout;
    let id = listed.split_whitespace().next().unwrap();
    sleuth.write("s/c.csv", "region,units\nNorth,40\n");
    let ran = sleuth.run(&["runs", "replay", id, "-f", "s"]).await.exits(0);
    assert_eq!(ran.stdout, "[43,3]\n");
    assert_holds(&ran.stderr, "New: s/c.csv");
}

#[tokio::test]
async fn a_replay_rewrites_the_script_that_loads_many_unlike_files() {
    let model = Model::start(sum_by_catalogue).await;
    let sleuth = Sleuth::with(&model).await;
    let write = |number: usize, rows: usize| {
        let rows = "North,1\n".repeat(rows);
        sleuth.write(
            &format!("s/{number}.csv"),
            format!("region,units\n{rows}\nSource: the tills\n"),
        );
    };
    (3..33).for_each(|number| write(number, number));
    assert_eq!(sleuth.run(&["ask", "Units?", "-f", "s"]).await.exits(0).stdout, "[525,30]\n");
    assert_holds(&model.asked()[0].text(), "load-tables.py");
    let listed = sleuth.run(&["runs", "list"]).await.stdout;
    write(3, 103);
    let replay = ["runs", "replay", listed.split_whitespace().next().unwrap(), "-f", "s"];
    assert_eq!(sleuth.run(&replay).await.exits(0).stdout, "[625,30]\n");
}

#[tokio::test]
async fn an_archive_of_many_tables_is_catalogued_and_the_likeliest_is_previewed() {
    let model = Model::start(sum_by_catalogue).await;
    let sleuth = Sleuth::with(&model).await;
    for number in 0..130 {
        // The note below makes each file's call its own.
        let rows = "North,2\n".repeat(number + 3)
            + &format!("Total,{}\n\nSource: the tills of the shop\n", 2 * (number + 3));
        sleuth.write(&format!("all/day-{number}.csv"), format!("region,units\n{rows}"));
        sleuth.write(&format!("all/other-{number}.csv"), format!("key,figure_{number}\na,1\n"));
    }
    sleuth.write("all/zoo.csv", "animal,weight\nOkapi,250\nTapir,300\n");
    sleuth.run_program("tar", &["czf", "all.tgz", "all"]).await.exits(0);

    let ran = sleuth.run(&["ask", "Units in each region?", "-f", "all.tgz"]).await.exits(0);
    assert_eq!(ran.stdout, "[35100,130]\n");
    assert_holds(
        &model.asked()[0].text(),
        "and likewise 129 other files: Data row 4 looks like a total",
    );
    sleuth.run(&["ask", "What does an okapi weigh?", "-f", "all.tgz"]).await;
    let asked = model.asked().into_iter().find(|asked| asked.text().contains("an okapi")).unwrap();
    assert_holds(&asked.text(), "Tapir");
    assert!((0..130).all(|number| asked.text().contains(&format!("other-{number}.csv"))));
}

#[tokio::test]
async fn the_first_request_counts_every_file_and_holds_the_passage_that_answers() {
    let model = Model::playing([answer("Ingrid")]).await;
    let sleuth = Sleuth::with(&model).await;
    write_notes(&sleuth, 1_499);
    sleuth.write("notes/ingrid-halvorsen.txt", "She was born in Bergen.");
    sleuth.run(&["ask", "Who keeps the lighthouses, by the budget?", "-f", "notes"]).await.exits(0);
    let asked = model.asked().remove(0);
    assert_holds(&asked.text(), "1501 files");
    assert_holds(&asked.text(), "- notes/2007/note *7.txt: 75 text files");
    assert_holds(&asked.text(), "[notes/minutes.md, part 3]");
    assert_holds(&asked.text(), "keeper is Ingrid Halvorsen");
    assert_holds(&asked.text(), "born in Bergen");
    assert!(asked.body.to_string().len() < 60_000);
}

#[tokio::test]
async fn search_ranks_passages_of_all_files_with_their_pages_even_offline() {
    let search = |query| call("search", json!({ "query": query, "source": "files" }));
    let report = code(
        "from matplotlib.backends.backend_pdf import PdfPages\n\
         with PdfPages('report.pdf') as pdf:\n  \
         for line in ['Costs rose.', 'The lighthouse was painted.']:\n    \
         pdf.savefig(plt.figure().text(0.1, 0.5, line).figure)",
    );
    let write = code("Path('later.txt').write_text('A narwhal was seen.')");
    let replies = [
        report,
        search("lighthouse keepers"),
        search("narwhal"),
        write,
        search("narwhal"),
        answer(1),
    ];
    let model = Model::playing(replies).await;
    let sleuth = Sleuth::with(&model).await.env("SLEUTH_NETWORK__OFFLINE", "true");
    write_notes(&sleuth, 3);
    sleuth.run(&["ask", "Go", "-f", "notes"]).await.exits(0);
    let asked = model.asked();
    assert!(asked[0].tools().contains(&"search"));
    assert_holds(&asked[2].news(), "[notes/minutes.md, part 3]");
    assert_holds(&asked[2].news(), "[report.pdf, page 2]");
    assert_holds(&asked[3].news(), "No file holds these words");
    assert_holds(&asked[5].news(), "[later.txt, all of it]\nA narwhal was seen.");
}

#[tokio::test]
async fn parsing_is_cached_by_content_and_goes_with_the_last_run() {
    let model = Model::playing([answer(1)]).await;
    let sleuth = Sleuth::with(&model).await;
    write_notes(&sleuth, 20);
    let entries =
        || Vec::from_iter(std::fs::read_dir(sleuth.home().join("parsed")).unwrap().flatten());
    let ask = async || {
        sleuth.run(&["ask", "Who is the lighthouse keeper?", "-f", "notes"]).await.exits(0);
        model.asked().pop().unwrap().text()
    };
    assert_holds(&ask().await, "Ingrid");
    // Only an answer from the cache can hold this name.
    for entry in entries() {
        let text = std::fs::read_to_string(entry.path()).unwrap();
        std::fs::write(entry.path(), text.replace("Ingrid", "Sigrid")).unwrap();
    }
    assert_holds(&ask().await, "Sigrid");
    sleuth.write("notes/minutes.md", "The lighthouse keeper is Astrid.");
    assert_holds(&ask().await, "Astrid");

    for run in sleuth.run(&["runs", "list", "--json"]).await.json_lines() {
        sleuth.run(&["runs", "delete", run["id"].as_str().unwrap()]).await.exits(0);
    }
    assert!(entries().is_empty());
}
