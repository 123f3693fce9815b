//! What `-f` takes: folders, several paths and standard input.

use std::os::unix::fs::{MetadataExt, symlink};
use std::process::Stdio;

use serde_json::json;
use tokio::io::AsyncWriteExt;

use crate::support::model::{Model, answer, code};
use crate::support::{Sleuth, assert_holds};

const LIST: &str = "answer(' '.join(sorted(f for f in __import__('glob').glob('**', recursive=True) if Path(f).is_file())))";
const SUM: &str = "answer(sum(pd.read_csv(f).units.sum() for f in Path('july').glob('*.csv')))";

async fn with_months(model: &Model) -> Sleuth {
    let sleuth = Sleuth::with(model).await;
    (sleuth.write("july/sales.csv", "units\n1\n").write("july/web.csv", "units\n2\n"))
        .write("august/sales.csv", "units\n10\n");
    sleuth
}

#[tokio::test]
async fn paths_are_kept_and_the_question_may_stand_anywhere() {
    let model = Model::playing([code(LIST)]).await;
    let sleuth = with_months(&model).await;
    let both = "august/sales.csv july/sales.csv\n";
    let lines: [(&[&str], &str); 6] = [
        (&["-f", "july/sales.csv", "Which files?"], "sales.csv\n"),
        (&["-f", "july/sales.csv", "august/sales.csv", "Which files?"], both),
        (&["-f", "july/sales.csv", "Which files?", "-f", "./august/sales.csv"], both),
        (&["Which files?", "-f", "july/sales.csv", "july/web.csv"], "sales.csv web.csv\n"),
        (&["-f", "july/../august/", "Which files?"], "august/sales.csv\n"),
        (
            &["-f", "july/web.csv", "Which files?", "-f", "august", "july/web.csv"],
            "august/sales.csv july/web.csv\n",
        ),
    ];
    for (arguments, files) in lines {
        assert_eq!(sleuth.run(&[&["ask"], arguments].concat()).await.exits(0).stdout, files);
        assert_holds(&model.asked().pop().unwrap().text(), "# Question\nWhich files?");
    }
    let ran = sleuth.run(&["ask", "-f", "july", "-f", "august"]).await.exits(2);
    assert_holds(&ran.error(), "the question is missing");
}

#[tokio::test]
async fn hidden_files_and_links_that_lead_out_are_left_out_and_counted() {
    let sleuth = with_months(&Model::playing([code(LIST)]).await).await;
    sleuth.write("july/.env", "KEY=1").write("july/.git/config", "").write("none/.keep", "");
    let links =
        [("../august/sales.csv", "out"), ("web.csv", "same.csv"), (".env", "env"), (".", "loop")];
    for (target, name) in links {
        symlink(target, sleuth.path().join("july").join(name)).unwrap();
    }
    let ran = sleuth.run(&["ask", "Go", "-f", "july"]).await.exits(0);
    assert_eq!(ran.stdout, "july/sales.csv july/same.csv july/web.csv\n");
    assert_holds(
        &ran.stderr,
        "Left out: 3 hidden files or folders, 1 link that leads out, 1 link to a folder.",
    );
    assert_holds(
        &sleuth.run(&["ask", "Go", "-f", "none"]).await.exits(2).error(),
        "holds no files",
    );
    let ran = sleuth.run(&["ask", "Go", "-f", "."]).await.exits(0);
    assert!(ran.stdout.contains("/august/sales.csv") && !ran.stdout.contains("/home/"), "{ran:?}");
}

#[tokio::test]
async fn a_folder_is_stored_once_and_code_changes_only_its_own_copy() {
    let spoil = "Path('july/web.csv').write_text('units\\n99\\n'); Path('july/sales.csv').unlink(); answer(0)";
    let sleuth = with_months(&Model::playing([answer(0), code(spoil), code(SUM)]).await).await;
    for printed in ["0\n", "0\n", "3\n"] {
        assert_eq!(sleuth.run(&["ask", "Go", "-f", "july"]).await.exits(0).stdout, printed);
    }
    let own = sleuth.path().join("july/web.csv");
    assert_eq!(std::fs::read_to_string(&own).unwrap(), "units\n2\n");
    assert_eq!(own.metadata().unwrap().nlink(), 1);
    let mut stored = sleuth_platform::files::walk(&sleuth.home().join("runs"));
    stored.retain(|file| file.path.ends_with("july/sales.csv"));
    assert!(stored.len() == 5 && stored.iter().all(|file| file.inode == stored[0].inode));
}

#[tokio::test]
async fn a_folder_replaces_the_earlier_one_in_a_replay_and_a_follow_up() {
    let sleuth = with_months(&Model::playing([code(SUM)]).await).await;
    let lines = sleuth.run(&["ask", "Units?", "-f", "july", "--json"]).await.exits(0).json_lines();
    let run = lines.last().unwrap()["run"].as_str().unwrap();
    assert_eq!(sleuth.run(&["runs", "replay", "-f", "august", run]).await.exits(0).stdout, "10\n");
    let one_file = ["runs", "replay", run, "-f", "august/sales.csv"];
    assert_eq!(sleuth.run(&one_file).await.exits(0).stdout, "12\n");
    assert_holds(&sleuth.run(&["runs", "export", run]).await.exits(0).stdout, "july/web.csv");

    let follow = format!("--continue={run}");
    assert_eq!(sleuth.run(&["ask", &follow, "Again?"]).await.exits(0).stdout, "3\n");
    std::fs::remove_file(sleuth.path().join("july/web.csv")).unwrap();
    assert_eq!(sleuth.run(&["ask", &follow, "Now?", "-f", "july"]).await.exits(0).stdout, "1\n");
}

#[tokio::test]
async fn piped_data_is_read_with_a_dash_and_otherwise_warned_of() {
    let model = Model::playing([code("answer(pd.read_csv('stdin').units.sum())"), answer(1)]).await;
    let sleuth = Sleuth::with(&model).await;
    let piping = async |data: &str, arguments: &[&str]| {
        let mut command = sleuth.command(arguments);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut pipe = child.stdin.take().unwrap();
        pipe.write_all(data.as_bytes()).await.unwrap();
        // Without a dash, the pipe stays open to the end.
        let _pipe = (!arguments.contains(&"-")).then_some(pipe);
        let output = child.wait_with_output().await.unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    assert_eq!(piping("units\n3\n4\n", &["ask", "-q", "-f", "-", "Units?"]).await, "7\n");
    assert_holds(&piping("units\n3\n", &["ask", "-q", "Units?"]).await, "add `-f -`");
    assert_eq!(piping("", &["ask", "-q", "Units?"]).await, "1\n");
    assert_holds(&piping("", &["ask", "Units?", "-f", "-"]).await, "standard input is empty");
}

#[tokio::test]
async fn an_upload_keeps_a_relative_path() {
    let sleuth = Sleuth::with(&Model::playing([code(LIST)]).await).await;
    let mut form = reqwest::multipart::Form::new().text("question", "Go").text("wait", "true");
    for name in ["data/july/a.csv", "data/a.csv", "data/.git/config", "/etc/b.csv", "x/../../c.csv"]
    {
        form = form.part("file", reqwest::multipart::Part::text("n\n1\n").file_name(name));
    }
    let server = sleuth.serve().await;
    let request = server.client.post(format!("{}/api/ask", server.origin));
    let request = request.bearer_auth(crate::support::ADMIN_TOKEN);
    let reply = request.multipart(form.percent_encode_noop()).send().await.unwrap();
    let run: serde_json::Value = reply.json().await.unwrap();
    assert_eq!(run["answer"], json!("b.csv c.csv data/a.csv data/july/a.csv"));
}
