use std::path::Path;

use rustix::process::{Pid, Signal, kill_process};
use sleuth_platform::Folder;
use sleuth_sandbox::Backend;

use crate::support::{Run, after, child_folder, eventually, this_test_again, under_each_backend};

under_each_backend!(
    dropping_a_session_ends_its_tree,
    killing_the_parent_ends_every_process,
    a_dead_process_is_restarted_and_the_loss_is_told,
);

const DAEMON: &str = "import os, time
os.system('setsid nohup sleep 120 >/dev/null 2>&1 &')
Path('started').touch()";

/// The state and the parent of a process.
fn status(pid: i32) -> Option<(String, i32)> {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    Some((fields.next()?.to_owned(), fields.next()?.parse().ok()?))
}

fn is_gone(pid: &i32) -> bool {
    status(*pid).is_none_or(|(state, _)| state == "Z")
}

/// `pid` and all that descend from it, parents first.
fn tree(pid: i32) -> Vec<i32> {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let children: String =
        threads.flat_map(|t| std::fs::read_to_string(t.path().join("children"))).collect();
    let below = children.split_whitespace().flat_map(|child| tree(child.parse().unwrap()));
    std::iter::once(pid).chain(below).collect()
}

/// The keeper of the session that this test has started in `folder`.
fn keeper(folder: &Path) -> i32 {
    let is_there =
        |pid: &i32| std::fs::read_link(format!("/proc/{pid}/cwd")).is_ok_and(|d| d == folder);
    let parents = tree(std::process::id() as i32).into_iter().filter(is_there).flat_map(status);
    let is_keeper = |pid: &i32| {
        std::fs::read_to_string(format!("/proc/{pid}/comm")).unwrap().starts_with("python")
    };
    parents.map(|(_, parent)| parent).find(|pid| !is_there(pid) && is_keeper(pid)).unwrap()
}

fn kill(pid: i32) {
    kill_process(Pid::from_raw(pid).unwrap(), Signal::KILL).unwrap();
}

async fn dropping_a_session_ends_its_tree(backend: Backend) {
    let run = Run::new(backend).await;
    run.output(DAEMON).await;
    let pids = tree(keeper(run.folder.path()));
    assert!(pids.len() >= 3, "a keeper, a worker and a daemon");
    drop(run.session);
    eventually("the tree ends", || pids.iter().all(|pid| status(*pid).is_none())).await;
}

async fn killing_the_parent_ends_every_process(backend: Backend) {
    if let Some(folder) = child_folder() {
        let run = Run::new(backend).await;
        std::fs::remove_dir_all(run.home.path()).unwrap();
        let workspace = run.sandbox.workspace(folder.join("packages"), None);
        let [idle, busy] =
            ["idle", "busy"].map(|n| workspace.session(Folder::at(&folder.join(n)).unwrap()));
        idle.run(DAEMON, after(120.0)).await.unwrap();
        busy.run(&format!("{DAEMON}\ntime.sleep(120)"), after(120.0)).await.unwrap();
        return;
    }
    let run = Run::new(backend).await;
    let mut parent = this_test_again(run.home.path()).spawn().unwrap();
    eventually("both sessions run", || run.home.path().join("busy/started").exists()).await;
    let pids = tree(parent.id().unwrap() as i32);
    assert!(pids.len() >= 8, "the parent, the zygote, and two keepers, workers and daemons");
    parent.kill().await.unwrap();
    eventually("every process ends", || pids.iter().all(is_gone)).await;
}

async fn a_dead_process_is_restarted_and_the_loss_is_told(backend: Backend) {
    let lost = "Variables and imports are lost; files are kept.]";
    let run = Run::new(backend).await;
    let crashed =
        format!("last words\n[Python was stopped: it crashed (Segmentation fault). {lost}");
    assert_eq!(
        run.failure("import ctypes\nprint('last words')\nctypes.string_at(0)").await,
        crashed
    );

    assert_eq!(run.output(DAEMON).await, "");
    let pids = tree(keeper(run.folder.path()));
    let (_, zygote) = status(pids[0]).unwrap();
    kill(pids[0]);
    eventually("the keeper's tree ends", || pids.iter().all(is_gone)).await;
    let restarted = format!("[Python was restarted before this call. {lost}\nTrue");
    assert_eq!(run.output("Path('started').exists()").await, restarted);

    kill(zygote);
    assert_eq!(run.output("1").await, "1");
    assert_eq!(run.task("next").run("2", after(120.0)).await.unwrap().output, "2");
}

#[tokio::test]
async fn a_cancelled_call_is_interrupted_and_the_session_goes_on() {
    let run = Run::new(Backend::Auto).await;
    tokio::select! {
        _ = run.run("import time\nkept = 1\nprint('old')\nPath('started').touch()\ntime.sleep(120)") => panic!(),
        () = eventually("the code runs", || run.folder.open("started").is_ok()) => {}
    }
    assert_eq!(run.output("kept").await, "1");
}
