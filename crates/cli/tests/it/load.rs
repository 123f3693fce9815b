//! Many runs on one machine: what is limited, what waiting costs, and what is let go when idle.

use std::time::Duration;

use sleuth_agent::RunStatus;

use crate::support::model::{Model, answer, code};
use crate::support::processes::descendants;
use crate::support::quiz::Site;
use crate::support::{Server, Sleuth, assert_holds, eventually};

const NEVER: Duration = Duration::from_secs(3_600);
const QUESTION: &str = "<p>This question asks for a one, and no more.</p>";
const DRAWN: &str = "<script>document.write('<p>A script asks for a one, and no more.')</script>";

fn children(server: &Server, named: &str) -> usize {
    let all = descendants(server.child.id().unwrap());
    all.iter().filter(|process| process.command.contains(named)).count()
}

#[tokio::test]
async fn a_hundred_chains_wait_for_the_model_with_no_page_or_python_each() {
    let site = Site::chain(&[(DRAWN, "1")]).await;
    let model = Model::playing([answer(1).after(NEVER)]).await;
    let sleuth = Sleuth::with(&model).await.env("SLEUTH_BROWSER__PAGES", "2");
    let server = sleuth.serve().await;
    for chain in 0..100 {
        server.solve(&site.url(&format!("/1?{chain}"))).await;
    }
    eventually("every model call", async || (model.asked().len() == 100).then_some(())).await;

    assert!(model.asked().iter().all(|asked| asked.text().contains("A script asks")));
    assert_eq!(site.hits().len(), 100, "each page is fetched once");
    assert!(children(&server, "python") <= 1, "only the one that sessions fork from");
    let few = async || (children(&server, "--type=renderer") <= 4).then_some(());
    eventually("no more than the spare tabs", few).await;
}

#[tokio::test]
async fn waiting_for_python_counts_against_no_time_limit() {
    let site = Site::chain(&[(QUESTION, "1")]).await;
    let model = Model::playing([code("import time; time.sleep(5); answer(1)")]).await;
    let sleuth = (Sleuth::with(&model).await)
        .env("SLEUTH_CODE__SESSIONS", "1")
        .env("SLEUTH_QUIZ__DEADLINE_SECONDS", "30");
    let server = sleuth.serve().await;
    eventually("Python", async || server.log().contains(" ready").then_some(())).await;
    let (mut runs, started) = (Vec::new(), std::time::Instant::now());
    for chain in 0..7 {
        runs.push(server.solve(&site.url(&format!("/1?{chain}"))).await);
    }
    for run in runs {
        let run = sleuth.finished(&run).await;
        assert_eq!((run.status, run.calls), (RunStatus::Done, 1));
    }
    assert!(started.elapsed() >= Duration::from_secs(35), "they ran one at a time");
    assert_eq!(site.answers(), ["1"; 7]);
}

#[tokio::test]
async fn a_chain_that_leaves_the_queue_with_little_time_is_solved() {
    let site = Site::chain(&[(QUESTION, "1")]).await;
    let model = Model::playing([answer(1).after(Duration::from_secs(18))]).await;
    let sleuth = (Sleuth::with(&model).await)
        .env("SLEUTH_RUNS__CONCURRENT", "1")
        .env("SLEUTH_QUIZ__DEADLINE_SECONDS", "34");
    let server = sleuth.serve().await;
    let runs = [server.solve(&site.url("/1?a")).await, server.solve(&site.url("/1?b")).await];
    for run in runs {
        assert_eq!(sleuth.finished(&run).await.status, RunStatus::Done);
    }
    assert_eq!(site.answers(), ["1"; 2]);
}

#[tokio::test]
async fn an_idle_server_stops_its_browser_and_python_and_starts_them_again() {
    let site = Site::chain(&[(DRAWN, "1")]).await;
    let model = Model::playing([code("answer(int(pd.Series([1]).sum()))")]).await;
    let sleuth = Sleuth::with(&model).await.env("SLEUTH_SERVE__IDLE_SECONDS", "1");
    let server = sleuth.serve().await;
    eventually("the server", async || server.log().contains(" ready").then_some(())).await;
    for _ in 0..2 {
        eventually("no child", async || (children(&server, "") == 0).then_some(())).await;
        let run = sleuth.finished(&server.solve(&site.url("/1")).await).await;
        assert_eq!(run.status, RunStatus::Done);
    }
    assert_holds(&model.asked()[1].text(), "A script asks");
}
