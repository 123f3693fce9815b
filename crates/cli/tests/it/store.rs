//! The run store: its format, its pruning, and runs whose process died.

use std::time::Duration;

use rusqlite::Connection;
use rustix::process::Signal;

use crate::support::model::{Model, answer, code};
use crate::support::processes::signal;
use crate::support::{Sleuth, assert_holds, eventually};

fn database(sleuth: &Sleuth) -> Connection {
    Connection::open(sleuth.home().join("runs.sqlite")).unwrap()
}

async fn listed(sleuth: &Sleuth, field: &str) -> Vec<String> {
    let runs = sleuth.run(&["runs", "list", "--json"]).await.exits(0).json_lines();
    runs.iter().map(|run| run[field].as_str().unwrap().to_owned()).collect()
}

#[tokio::test]
async fn a_store_from_a_newer_sleuth_is_refused_and_left_alone() {
    let sleuth = Sleuth::bare().await;
    sleuth.run(&["runs", "list"]).await.exits(0);
    database(&sleuth).pragma_update(None, "user_version", 99).unwrap();

    assert_holds(
        &sleuth.run(&["runs", "list"]).await.exits(2).error(),
        "has format 99, from a newer Sleuth",
    );
    assert_eq!(
        database(&sleuth).pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0)),
        Ok(99)
    );
}

/// `format-1.sql` is a dump of a store as format 1 wrote it. It must open for ever, so never edit it.
#[tokio::test]
async fn a_store_of_format_1_opens_whole() {
    let sleuth = Sleuth::bare().await;
    std::fs::create_dir(sleuth.home()).unwrap();
    database(&sleuth).execute_batch(include_str!("format-1.sql")).unwrap();

    let db = database(&sleuth);
    for id in listed(&sleuth, "id").await {
        let mut select = db.prepare("SELECT body FROM events WHERE run = ? ORDER BY seq").unwrap();
        let stored: Vec<String> =
            select.query_map([&id], |row| row.get(0)).unwrap().flatten().collect();
        let shown = sleuth.run(&["runs", "show", &id, "--json"]).await.exits(0).json_lines();
        assert_eq!(shown.len(), stored.len());
        for (shown, stored) in shown.iter().zip(stored) {
            let stored: serde_json::Map<_, _> = serde_json::from_str(&stored).unwrap();
            stored.iter().for_each(|(name, value)| assert_eq!(&shown[name], value));
        }
        sleuth_store::Store::in_home(&sleuth.home())
            .job::<sleuth_workflows::Job>(&id)
            .await
            .unwrap();
    }
    assert_eq!(listed(&sleuth, "kind").await, ["quiz", "ask"]);
}

#[tokio::test]
async fn old_runs_are_pruned_by_age_and_by_size() {
    let model = Model::start(|asked| {
        if asked.text().contains("big") {
            code("open('b', 'wb').write(b'x' * 700_000); answer(1)")
        } else {
            answer(1)
        }
    })
    .await;
    let sleuth = Sleuth::with(&model)
        .await
        .env("SLEUTH_RUNS__KEEP_DAYS", "7")
        .env("SLEUTH_RUNS__KEEP_MB", "1");
    for question in ["old", "recent"] {
        sleuth.run(&["ask", question]).await.exits(0);
    }
    database(&sleuth)
        .execute("UPDATE runs SET finished = finished - 8 * 86400000 WHERE input = 'old'", [])
        .unwrap();
    sleuth.run(&["ask", "big one"]).await.exits(0);
    assert_eq!(listed(&sleuth, "input").await, ["big one", "recent"]);

    sleuth.run(&["ask", "big two"]).await.exits(0);
    assert_eq!(listed(&sleuth, "input").await, ["big two"]);
    assert_eq!(std::fs::read_dir(sleuth.home().join("runs")).unwrap().count(), 1);
}

#[tokio::test]
async fn a_run_that_is_interrupted_or_killed_is_not_left_running() {
    for (stop, status) in [(Signal::INT, "cancelled"), (Signal::KILL, "failed")] {
        let model = Model::playing([answer(1).after(Duration::from_secs(3_600)), answer(2)]).await;
        let sleuth = Sleuth::with(&model).await;
        let mut child = sleuth.command(&["ask", "Go", "--quiet"]).spawn().unwrap();
        eventually("the model call", async || model.asked().pop()).await;
        assert_eq!(listed(&sleuth, "status").await, ["running"]);
        signal(child.id().unwrap(), stop);
        child.wait().await.unwrap();

        assert_eq!(listed(&sleuth, "status").await, [status]);
        let id = listed(&sleuth, "id").await.remove(0);
        assert_eq!(sleuth.run(&["runs", "resume", &id]).await.exits(0).stdout, "2\n");
    }
}

/// The bytes under the home's folders, with each file counted once however many names it has.
fn disk_use(sleuth: &Sleuth) -> u64 {
    let files = ["runs", "inputs"]
        .into_iter()
        .flat_map(|name| sleuth_platform::files::walk(&sleuth.home().join(name)));
    files
        .map(|file| (file.inode, file.bytes))
        .collect::<std::collections::HashMap<_, _>>()
        .values()
        .sum()
}

#[tokio::test]
async fn an_input_is_kept_once_and_code_cannot_change_it_for_other_runs() {
    let script = "answer(Path('big.txt').stat().st_size)";
    let spoil = "open('big.txt', 'w').write('spoilt'); answer(0)";
    let model = Model::playing([code(script), code(spoil), code(script)]).await;
    let sleuth = Sleuth::with(&model).await.env("SLEUTH_RUNS__KEEP_MB", "5");
    sleuth.write("big.txt", "some words\n".repeat(300_000));
    for printed in ["3300000\n", "0\n", "3300000\n", "3300000\n"] {
        assert_eq!(sleuth.run(&["ask", "Size?", "-f", "big.txt"]).await.exits(0).stdout, printed);
    }
    assert_eq!(listed(&sleuth, "id").await.len(), 4);
    assert!((3_300_000..3_700_000).contains(&disk_use(&sleuth)), "{}", disk_use(&sleuth));
}

#[tokio::test]
async fn bulky_files_go_before_any_log_and_the_user_is_told() {
    let sleuth =
        Sleuth::with(&Model::playing([answer(1)]).await).await.env("SLEUTH_RUNS__KEEP_MB", "3");
    sleuth
        .write("a.txt", "a\n".repeat(1_000_000))
        .write("b.txt", "b\n".repeat(2_000_000))
        .write("note.txt", "small");
    sleuth.run(&["ask", "plain"]).await.exits(0);
    sleuth.run(&["ask", "about a", "-f", "a.txt", "-f", "note.txt"]).await.exits(0);
    let ran = sleuth.run(&["ask", "about b", "-f", "b.txt"]).await.exits(0);

    assert_eq!(listed(&sleuth, "input").await, ["about b", "about a", "plain"]);
    let id = &listed(&sleuth, "id").await[1];
    assert_holds(&ran.stderr, &format!("files of run {id} were deleted: a.txt"));
    assert_holds(
        &sleuth.run(&["runs", "show", id]).await.stdout,
        "these files were deleted: a.txt",
    );
    assert!(sleuth.home().join(format!("runs/{id}/input/note.txt")).exists());
    assert!(disk_use(&sleuth) < 4_400_000);
}

#[tokio::test]
async fn pruners_at_once_leave_no_folder_behind() {
    let sleuth = Sleuth::with(&Model::playing([answer(1)]).await).await;
    sleuth.run(&["ask", "old"]).await.exits(0);
    let copies = "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 200)
        INSERT INTO runs (id, kind, status, input, job, served, created, finished)
        SELECT 'old' || i, kind, status, input, job, 0, i, i FROM runs, n";
    database(&sleuth).execute(copies, []).unwrap();
    futures::future::join_all([(); 4].map(|()| sleuth.run(&["ask", "new"]))).await;
    sleuth.run(&["ask", "last"]).await.exits(0);

    assert_eq!(listed(&sleuth, "id").await.len(), 6);
    assert_eq!(std::fs::read_dir(sleuth.home().join("runs")).unwrap().count(), 6);
}

#[tokio::test]
async fn a_home_that_cannot_be_written_is_explained_and_read_does_without_it() {
    let sleuth = Sleuth::with(&Model::playing([answer(1)]).await).await;
    // No file may grow, as on a full disk.
    let full = ["-c", "trap '' XFSZ; ulimit -f 0; exec $0 runs list", env!("CARGO_BIN_EXE_sleuth")];
    let error = sleuth.run_program("sh", &full).await.exits(2).error();
    assert_holds(&error, "free space");
    assert!(!error.contains("aside"), "{error}");

    let beneath_a_file = sleuth.write("note.txt", "Still readable").path().join("note.txt/home");
    let sleuth = sleuth.env("SLEUTH_HOME", beneath_a_file.to_str().unwrap());
    assert_holds(
        &sleuth.run(&["ask", "Go"]).await.exits(2).error(),
        "a folder that you can write to",
    );
    assert_eq!(sleuth.run(&["read", "note.txt"]).await.exits(0).stdout, "Still readable\n");
}

#[tokio::test]
async fn a_served_run_that_cannot_be_resumed_is_closed() {
    let sleuth = Sleuth::with(&Model::playing([answer(1)]).await).await;
    sleuth.run(&["ask", "Go"]).await.exits(0);
    let damage = "UPDATE runs SET served = 1, status = 'running', finished = NULL, job = '{}'";
    database(&sleuth).execute(damage, []).unwrap();
    let (_server, id) = (sleuth.serve().await, listed(&sleuth, "id").await.remove(0));

    assert_eq!(sleuth.finished(&id).await.status.as_str(), "failed");
    assert_holds(
        &sleuth.run(&["runs", "show", &id]).await.stdout,
        "could not be resumed: cannot read the job",
    );
}
