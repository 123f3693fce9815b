use serde_json::json;

use super::{script, sdk_python};
use crate::support::model::{Model, answer, call};
use crate::support::processes::Process;
use crate::support::{Sleuth, assert_holds, eventually};

async fn with_awkward_server(model: &Model) -> Sleuth {
    let command = format!("'{}' '{}'", sdk_python(), script("awkward_server.py"));
    Sleuth::with(model).await.env("SLEUTH_MCP__ODD__COMMAND", &command)
}

async fn none_is_left(sleuth: &Sleuth) {
    let ids = std::fs::read_to_string(sleuth.path().join("pids")).unwrap();
    for id in ids.split_whitespace().map(|id| id.parse().unwrap()) {
        eventually("the server to end", async || Process::read(id).is_none().then_some(())).await;
    }
}

#[tokio::test]
async fn a_server_on_the_official_sdk_adds_its_tool() {
    let model = Model::playing([call("sums_add", json!({ "a": 40, "b": 2 })), answer(42)]).await;
    let sleuth = Sleuth::with(&model).await;
    let command = json!([sdk_python(), script("official_server.py")]);
    sleuth.write("config.yaml", format!("mcp:\n  sums:\n    command: {command}\n"));
    assert_eq!(sleuth.run(&["ask", "40 + 2?"]).await.exits(0).stdout, "42\n");

    let asked = model.asked();
    let tool = &asked[0].body["tools"].as_array().unwrap().last().unwrap()["function"];
    assert_eq!([&tool["name"], &tool["description"]], ["sums_add", "Adds two numbers."]);
    assert_eq!(tool["parameters"]["required"], json!(["a", "b"]));
    assert_eq!(asked[1].news(), "42");
}

#[tokio::test]
async fn an_awkward_server_is_kept_within_bounds() {
    let names = ["odd_show_env", "odd_flood", "odd_crash", "odd_show_env_2"];
    let replies = names.map(|name| call(name, json!({}))).into_iter().chain([answer(1)]);
    let model = Model::playing(replies.collect::<Vec<_>>()).await;
    let sleuth = with_awkward_server(&model).await.env("UNNAMED", "kept back");
    sleuth.write(".env", "ODD_TOKEN=odd-token-81f3\nSLEUTH_MCP__ODD__ENV=ODD_TOKEN,MODE=quick\n");
    sleuth.run(&["ask", "Try them."]).await.exits(0);

    let asked = model.asked();
    let long = format!("odd_{}", "x".repeat(60));
    let offered = ["odd_show_env", "odd_show_env_2", "odd_flood", "odd_crash", "odd_hang", &long];
    assert!(asked[0].tools().ends_with(&offered), "{:?}", asked[0].tools());
    let mut variables: serde_json::Map<_, _> = serde_json::from_str(&asked[1].news()).unwrap();
    // Python sets LC_CTYPE for itself.
    variables
        .retain(|name, _| !"PATH HOME USER LANG TMPDIR LC_CTYPE".split(' ').any(|n| n == name));
    assert_eq!(json!(variables), json!({ "MODE": "quick", "ODD_TOKEN": "{{key}}" }));
    assert_holds(&asked[2].news(), "[… 984000 bytes left out …]");
    assert_holds(&asked[3].news(), "the MCP server `odd` failed");
    assert_eq!(asked[4].news(), "the other one");
    none_is_left(&sleuth).await;
}

#[tokio::test]
async fn a_call_that_hangs_runs_out_of_time() {
    let model = Model::playing([call("odd_hang", json!({})), answer(1)]).await;
    let sleuth = with_awkward_server(&model).await.env("SLEUTH_MCP__ODD__TOOLS", "hang");
    sleuth.run(&["ask", "--set", "mcp.timeout_seconds=0.2", "Try it."]).await.exits(0);

    let asked = model.asked();
    let (built_in, added) = asked[0].tools().into_iter().partition::<Vec<_>, _>(|name| {
        sleuth_session::BUILT_IN_TOOLS.contains(name) || *name == "cannot_answer"
    });
    assert_eq!((built_in.contains(&"run_code"), added), (true, vec!["odd_hang"]));
    assert_holds(&asked[1].news(), "the MCP server `odd` failed: it ran out of time");
    none_is_left(&sleuth).await;
}

#[tokio::test]
async fn servers_that_fail_are_named_and_the_run_goes_on() {
    let model = Model::playing([answer(1)]).await;
    let sleuth = Sleuth::with(&model).await;
    let servers = "mcp:\n  gone: {command: ./gone}\n  keyless: {command: cat, env: [NO_SUCH_KEY]}\n  \
        sad: {command: sh -c 'echo no database >&2'}\n";
    let ran = sleuth.write("config.yaml", servers).run(&["ask", "-q", "One?"]).await.exits(0);
    assert_eq!(ran.stdout, "1\n");
    for notice in [
        "`gone`: cannot run ./gone: No such file",
        "`keyless`: NO_SUCH_KEY is not set",
        "`sad`: it said: no database",
    ] {
        assert_holds(&ran.stderr, &format!("going on without the MCP server {notice}"));
    }
}

#[tokio::test]
async fn servers_start_only_for_solving_and_never_offline() {
    let model = Model::playing([answer(1)]).await;
    let sleuth = with_awkward_server(&model).await;
    sleuth.write("a.txt", "text").run(&["read", "a.txt"]).await.exits(0);
    sleuth.run(&["runs", "list"]).await.exits(0);
    let ran = sleuth.run(&["ask", "--set", "network.offline=true", "One?"]).await.exits(0);
    assert_holds(&ran.stderr, "no MCP server is started, since network.offline is on");
    assert!(!sleuth.path().join("pids").exists());
}

#[tokio::test]
async fn mistaken_server_settings_are_refused() {
    let sleuth = Sleuth::bare().await;
    for (setting, wanted) in [
        ("mcp.files.args=x", "hint: an MCP server has mcp.NAME.command"),
        ("mcp.files.env=TOKEN", "hint: set mcp.files.command"),
        ("mcp.files.command=run 'half", "with quotes in pairs"),
    ] {
        assert_holds(
            &sleuth.run(&["runs", "list", "--set", setting]).await.exits(2).error(),
            wanted,
        );
    }
}
