//! `sleuth chat`, from a pipe and on a terminal.

use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::model::{Model, answer, code};
use crate::support::{PATIENCE, Sleuth, assert_holds, eventually};

const SALES: &str = "city,units\nOslo,12\nLima,30\n";

#[tokio::test]
async fn a_pipe_gives_one_question_a_line() {
    let model = Model::playing([
        code("sales = pd.read_csv('sales.csv'); answer(len(sales))"),
        code("sales.plot.bar(); plt.savefig('chart.png'); answer(len(open('more.txt').read()))"),
    ])
    .await;
    let sleuth = Sleuth::with(&model).await;
    sleuth
        .write("sales.csv", SALES)
        .write("more.txt", "12345")
        .write("questions", "Rows?\r\n\n/file more.txt\nA chart?");
    let ran = sleuth
        .run_program(
            "sh",
            &["-c", "$0 chat -f sales.csv < questions", env!("CARGO_BIN_EXE_sleuth")],
        )
        .await
        .exits(0);

    assert_eq!(
        ran.stdout,
        "2\n\nThe answer was computed by code.\n5\n\nThe answer was computed by code.\n"
    );
    let chart = ran.stderr.lines().find_map(|line| line.strip_prefix("Saved ")).unwrap();
    assert!(std::fs::read(chart).unwrap().starts_with(b"\x89PNG"));
}

#[tokio::test]
async fn a_later_turn_knows_the_earlier_answer_and_saves_no_file_twice() {
    let first = code("Path('note.txt').write_text('kept'); answer(6 * 7)");
    let model = Model::playing([first, code("answer(1 + 1)")]).await;
    let sleuth = Sleuth::with(&model).await;
    sleuth.write("questions", "First?\nSecond?");
    let chat = ["-c", "$0 chat --out made < questions", env!("CARGO_BIN_EXE_sleuth")];
    sleuth.run_program("sh", &chat).await.exits(0);
    assert!(model.asked()[1].text().contains("Answer given: 42"));
    let made =
        ["note.txt", "note-2.txt"].map(|name| sleuth.path().join("made").join(name).exists());
    assert_eq!(made, [true, false]);
}

#[tokio::test]
async fn on_a_terminal_tables_are_drawn_and_ctrl_c_stops_only_the_turn() {
    let model = Model::start(|asked| match asked.news() {
        news if news.contains("Slowly") && !news.contains("Show") => {
            answer(0).after(Duration::from_secs(3_600))
        }
        news if news.contains("Load") => {
            code("sales = pd.read_csv('sales.csv'); answer('**loaded** it')")
        }
        _ => code("answer(sales)"),
    })
    .await;
    let sleuth = Sleuth::with(&model).await.env("TERM", "xterm").env("NO_COLOR", "1");
    sleuth.write("sales.csv", SALES);
    let in_terminal = "import pty, sys; sys.exit(pty.spawn(sys.argv[1:]) >> 8)";
    let mut command = sleuth.program(
        "python3",
        &["-c", in_terminal, env!("CARGO_BIN_EXE_sleuth"), "chat", "-f", "sales.csv"],
    );
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut keys, mut screen) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    // The editor turns on bracketed paste when it starts to read a line.
    let mut until_prompt = async || {
        let mut shown = Vec::new();
        while !shown.ends_with(b"\x1b[?2004h") {
            shown.push(tokio::time::timeout(PATIENCE, screen.read_u8()).await.unwrap().unwrap());
        }
        String::from_utf8_lossy(&shown).into_owned()
    };

    until_prompt().await;
    keys.write_all(b"Load it\r").await.unwrap();
    assert_holds(&until_prompt().await, "loaded it");
    keys.write_all(b"Slowly\r").await.unwrap();
    eventually("the slow request", async || model.asked().get(1).cloned()).await;
    keys.write_all(b"\x03").await.unwrap();
    assert_holds(&until_prompt().await, "cancelled");
    keys.write_all(b"Show it\r").await.unwrap();
    assert_holds(&until_prompt().await, "│Lima│   30│");
    keys.write_all(b"\x04").await.unwrap();

    assert_eq!(child.wait().await.unwrap().code(), Some(0));
    assert_holds(
        &std::fs::read_to_string(sleuth.home().join("chat-history.txt")).unwrap(),
        "Load it\nSlowly\nShow it",
    );
}
