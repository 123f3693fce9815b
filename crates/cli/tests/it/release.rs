//! What the first release stored and offered. `fixtures/format-1` is its own output: never edit it.

use std::path::Path;

use serde_json::{Value, json};

use crate::api_client::Exchange;
use crate::eval::{column, questions, report, solver};
use crate::support::model::{Model, answer};
use crate::support::{Sleuth, assert_holds};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1");

fn fixture(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(Path::new(FIXTURE).join(name)).unwrap()).unwrap()
}

fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().unwrap().iter().map(|item| item.as_str().unwrap())
}

/// In a copy of the fixture, whose runs are kept however old they are by now.
pub(crate) async fn in_old_home(model: &Model) -> Sleuth {
    let sleuth = Sleuth::with(model).await.env("SLEUTH_RUNS__KEEP_DAYS", "0");
    sleuth.run_program("cp", &["-R", &format!("{FIXTURE}/."), "."]).await.exits(0);
    sleuth
}

pub(crate) fn old_run(kind: &str) -> String {
    let shown = fixture("shown.json");
    let run = shown["runs"].as_array().unwrap().iter().find(|run| run["kind"] == kind);
    run.unwrap()["id"].as_str().unwrap().to_owned()
}

/// Fields may be added, and none may change.
#[track_caller]
fn assert_extends(now: &[Value], then: &Value) {
    assert_eq!(now.len(), then.as_array().unwrap().len());
    for (now, then) in now.iter().zip(then.as_array().unwrap()) {
        then.as_object().unwrap().iter().for_each(|(name, value)| assert_eq!(&now[name], value));
    }
}

#[tokio::test]
async fn a_home_of_the_first_release_opens_whole() {
    let sleuth = in_old_home(&Model::playing([answer(1)]).await).await;
    let shown = fixture("shown.json");
    assert_extends(&sleuth.run(&["runs", "list", "--json"]).await.json_lines(), &shown["runs"]);
    sleuth.run(&["ask", "A new run, which prunes", "--set", "recall.examples=0"]).await.exits(0);
    for (id, log) in shown["logs"].as_object().unwrap() {
        assert_extends(&sleuth.run(&["runs", "show", id, "--json"]).await.json_lines(), log);
    }

    let server = sleuth.serve().await;
    let file = format!("/api/runs/{}/tasks/1/files/total.txt", old_run("ask"));
    assert_eq!(server.get(&file).text(200).await, "46");
    let sleuth =
        sleuth.env("SLEUTH_RECALL__VECTORS", "false").env("SLEUTH_RECALL__RERANK", "false");
    assert_holds(&sleuth.run(&["recall", "search", "Peru"]).await.exits(0).stdout, "Lima");
}

#[tokio::test]
async fn an_evaluation_of_the_first_release_goes_on() {
    let model = solver(|_| answer(3)).await;
    let sleuth = in_old_home(&model).await.env("SLEUTH_RECALL__EXAMPLES", "0");
    sleuth.run(&["eval", "set.jsonl", "--out", "out"]).await.exits(0);

    assert_eq!(questions(&model), ["Unanswerable, for now"]);
    assert_eq!(column(&report(&sleuth), "answer"), json!(["Lima", "Lima", "3"]));
    assert_eq!(report(&sleuth)["correct"], 2);
}

#[tokio::test]
async fn the_flags_settings_and_routes_of_the_first_release_are_all_there() {
    let interface = fixture("interface.json");
    let sleuth =
        in_old_home(&Model::playing([answer(1)]).await).await.env("SLEUTH_RECALL__EXAMPLES", "0");
    for (command, flags) in interface["flags"].as_object().unwrap() {
        let help =
            sleuth.run(&command.split(' ').chain(["--help"]).collect::<Vec<_>>()).await.exits(0);
        let words: Vec<_> = help.stdout.split([' ', ',', '\n', '[']).collect();
        strings(flags).for_each(|flag| assert!(words.contains(&flag), "{command} {flag}"));
    }

    let settings: Vec<_> =
        strings(&interface["settings"]).map(|key| format!("--set={key}=")).collect();
    let list = ["runs", "list"].into_iter().chain(settings.iter().map(String::as_str));
    sleuth.run(&list.collect::<Vec<_>>()).await.exits(0);
    let fresh = Sleuth::bare().await;
    fresh.run(&["init"]).await.exits(0);
    let dotenv = std::fs::read_to_string(fresh.path().join(".env")).unwrap();
    strings(&interface["variables"]).for_each(|name| assert_holds(&dotenv, &format!("\n{name}=")));

    let server = sleuth.serve().await;
    for route in strings(&interface["routes"]) {
        let route = route.replace("{id}", &old_run("ask")).replace("{eval}", &old_run("eval"));
        let (method, path) = route.split_once(' ').unwrap();
        let request =
            server.stranger(method.parse().unwrap(), path).bearer_auth(crate::support::ADMIN_TOKEN);
        let status = request.reply().await.status().as_u16();
        // A POST with no body may be refused, but not as unknown.
        let is_there =
            status < 400 || (method == "POST" && ![404, 405].contains(&status) && status < 500);
        assert!(is_there, "{route}: {status}");
    }
}
