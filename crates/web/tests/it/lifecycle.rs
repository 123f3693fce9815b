//! Starting, losing and ending the browser. Each test has a Chromium of its own.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::time::Duration;

use axum::routing::get;
use rustix::process::{Pid, Signal, kill_process};
use sleuth_web::{Browser, WebSession};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use crate::chromium::{body, limits, pages, render};
use crate::site::{Site, allowing, folder, later};

/// Set for a test that runs as the child of itself.
pub(crate) const ROLE: &str = "WEB_TEST_ROLE";

pub(crate) fn again(test: &str, role: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", test, "--nocapture"]).env(ROLE, role).kill_on_drop(true);
    command
}

async fn eventually(holds: impl Fn() -> bool) {
    let wait = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::time::timeout_at(later(), wait).await.unwrap();
}

async fn kill(browser: &Browser) {
    let id = browser.process_id().await.unwrap();
    kill_process(Pid::from_raw(id as i32).unwrap(), Signal::KILL).unwrap();
    while browser.process_id().await == Some(id) {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

#[tokio::test]
async fn a_missing_or_broken_browser_is_explained() {
    let remedy = "hint: install Chromium (on Debian: sudo apt install chromium), or set SLEUTH_BROWSER__PATH";
    let (_keep, folder) = folder();
    let path = folder.path().join("browser");
    let warm = async || Browser::new(Some(path.clone())).warm().await.unwrap_err().to_string();
    assert_eq!(warm().await, format!("there is no browser at {}\n{remedy}", path.display()));
    std::fs::write(
        &path,
        "#!/bin/sh\necho $(env | cut -d= -f1 | grep -vE 'PWD|SHLVL|^_' | sort) >&2",
    )
    .unwrap();
    std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755)).unwrap();
    // What it says on its way out shows that it inherits no variable.
    assert_eq!(
        warm().await,
        format!("cannot start the browser {}: HOME PATH TMPDIR\n{remedy}", path.display())
    );
}

#[tokio::test]
async fn a_dead_browser_is_restarted_and_the_caller_told_what_was_lost() {
    let form = "<body><input name=q><script>document.cookie ||= 'first=' + Math.random()</script>";
    let slow = "<body><script>fetch('/started'); setTimeout(() => document.body.append(document.cookie), 2000)</script>";
    let site = Site::serve(pages(&[("/", form), ("/slow", slow)]).route("/started", get(""))).await;
    let (browser, (_keep, folder)) = (Browser::new(None), folder());
    let session = WebSession::open(allowing(&[&site]), browser.clone(), limits()).await.unwrap();
    let typing =
        [serde_json::from_str(r#"{"action": "type", "target": "q", "value": "x"}"#).unwrap()];
    session.browse(Some(&site.url("/")), &typing, &folder, later()).await.unwrap();

    let interrupt = async {
        eventually(|| site.seen().contains(&"/started".into())).await;
        kill(&browser).await;
    };
    let (page, ()) = tokio::join!(render(&session, &site, "/slow"), interrupt);
    assert!(body(&page).starts_with("first=0."), "{page:?}");

    let after = session.browse(None, &typing, &folder, later()).await.unwrap();
    assert_eq!(
        (after.steps, after.outline),
        (vec!["skipped".into()], r#"[1] text input "q""#.into())
    );
    assert!(after.page.notes[0].starts_with("the browser stopped, and the open page"));
    browser.close().await;
    assert_eq!(browser.process_id().await, None);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn nothing_outlives_a_killed_owner_and_the_next_one_tidies_up() {
    const TEST: &str = "lifecycle::nothing_outlives_a_killed_owner_and_the_next_one_tidies_up";
    if let Ok(role) = std::env::var(ROLE) {
        let browser = Browser::new(None);
        println!("\nstarted {}", browser.warm().await.unwrap());
        if role == "stay" {
            std::future::pending::<()>().await;
        }
        return browser.close().await;
    }
    let temporary = tempfile::tempdir_in("/tmp").unwrap();
    let root = temporary.path().to_str().unwrap();
    let running = || {
        let commands = std::fs::read_dir("/proc").unwrap().flatten();
        let mut commands = commands.flat_map(|entry| std::fs::read(entry.path().join("cmdline")));
        commands.any(|command| String::from_utf8_lossy(&command).contains(root))
    };
    let folders = || std::fs::read_dir(root).unwrap().count();

    let mut owner = again(TEST, "stay").env("TMPDIR", root).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(owner.stdout.take().unwrap()).lines();
    while !lines.next_line().await.unwrap().unwrap().starts_with("started") {}
    assert!(running());
    owner.kill().await.unwrap();
    eventually(|| !running()).await;
    assert_eq!(folders(), 1);

    assert!(again(TEST, "close").env("TMPDIR", root).output().await.unwrap().status.success());
    eventually(|| !running()).await;
    assert_eq!(folders(), 0);
}
