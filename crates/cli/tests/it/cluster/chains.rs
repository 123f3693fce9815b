use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use rustix::process::Signal;
use serde_json::{Value, json};

use super::Cluster;
use crate::api_client::Exchange;
use crate::support::model::{Model, answer};
use crate::support::processes::signal;
use crate::support::quiz::Site;
use crate::support::{API_KEY, PATIENCE, SECRET, Server, assert_holds, eventually};

async fn ended(server: &Server, id: &str) -> Value {
    eventually("the run to end", async || {
        let run = server.get(&format!("/api/runs/{id}")).value(200).await;
        (!run["finished"].is_null()).then_some(run)
    })
    .await
}

#[tokio::test]
async fn a_frozen_worker_s_chain_goes_on_elsewhere_and_it_sends_nothing_when_it_wakes() {
    // The worker is frozen with the model's answer to the second task on its way to it.
    let victim = Arc::new(AtomicU32::new(0));
    let to_freeze = Arc::clone(&victim);
    let model = Model::start(move |asked| {
        if !asked.text().contains("Say two") {
            return answer(1);
        }
        if let id @ 1.. = to_freeze.swap(0, SeqCst) {
            signal(id, Signal::STOP);
        }
        answer(2)
    })
    .await;
    let site = Site::chain(&[("Say one", "1"), ("Say two", "2")]).await;
    let mut cluster = Cluster::start().await;
    cluster.set("SLEUTH_NETWORK__ALLOW", &site.origin.replace("http://", ""));
    let (one, other) = (cluster.machine(&model).await, cluster.machine(&model).await);
    let (first, second) = (one.serve().await, other.serve().await);

    let url = site.url(&format!("/1?secret={SECRET}"));
    let id = first.solve(&url).await;
    assert_eq!(second.solve(&url).await, id);
    drop(first);
    let cancelled = second.post(&format!("/api/runs/{id}/cancel")).value(200).await;
    assert_eq!(cancelled["status"], "cancelled");
    let frozen = cluster.worker(&model).await;
    victim.store(frozen.process.id().unwrap(), SeqCst);
    second.post(&format!("/api/runs/{id}/resume")).value(202).await;
    eventually("the freeze", async || (victim.load(SeqCst) == 0).then_some(())).await;
    let _heir = cluster.worker(&model).await;
    let run = ended(&second, &id).await;
    assert_eq!((&run["status"], &run["correct"]), (&json!("done"), &json!(2)));

    let log = other.last_log().await;
    signal(frozen.process.id().unwrap(), Signal::CONT);
    frozen.logs("gone to another process").await;
    assert_eq!(site.answers(), ["1", "2"]);
    assert_eq!(other.last_log().await, log);
    assert!(cluster.holds("temporal", &id) && cluster.holds("postgres", &id));
    assert!(!cluster.holds("temporal", &site.origin));
    for secret in [SECRET, API_KEY] {
        assert!(!cluster.holds("temporal", secret) && !cluster.holds("postgres", secret));
    }
}

#[tokio::test]
async fn a_quiz_goes_ahead_of_an_evaluation_and_all_workers_share_one_rate_limit() {
    let (model, site) = (Model::playing([answer(1)]).await, Site::chain(&[("Say one", "1")]).await);
    let mut cluster = Cluster::start().await;
    cluster.set("SLEUTH_RUNS__CONCURRENT", "1");
    cluster.set("SLEUTH_REQUESTS_PER_MINUTE", "4");
    let machine = cluster.machine(&model).await;
    let rows = (1..=3).map(|id| json!({ "id": id, "question": "One?", "answer": 1 }).to_string());
    machine.write("set.jsonl", rows.collect::<Vec<_>>().join("\n"));

    let start = site.url("/1");
    let (scored, solved, mut worker) = tokio::join!(
        machine.run(&["eval", "set.jsonl", "--out", "out"]),
        async {
            cluster.has_queued(3).await;
            machine.run(&["quiz", &start]).await
        },
        async {
            cluster.has_queued(4).await;
            cluster.worker(&model).await
        }
    );
    assert_holds(&scored.exits(0).stdout, "3 of 3 correct");
    solved.exits(0);
    assert_holds(&model.asked()[0].text(), "Say one");
    assert!(machine.path().join("out/report.json").exists());

    // Another machine has the report, and knows of the calls that it has not made itself.
    let other = cluster.machine(&model).await;
    let second = other.serve().await;
    let evaluation = &second.get("/api/runs?kind=eval").value(200).await[0]["id"];
    let report = format!("/api/runs/{}/results/report.json", evaluation.as_str().unwrap());
    assert_eq!(second.get(&report).value(200).await["correct"], 3);
    worker.process.kill().await.unwrap();
    cluster.set("SLEUTH_ASK__DEADLINE_SECONDS", "10");
    let _fresh = cluster.worker(&model).await;
    other.run(&["ask", "One more?"]).await;
    let calls = Vec::from_iter(model.asked().iter().map(|asked| asked.at));
    assert!(calls.len() == 4 || (calls[4] - calls[0]).as_secs() >= 60, "{calls:?}");
}

#[tokio::test]
async fn a_run_at_work_is_cancelled_from_any_server_and_outlives_a_worker_that_is_stopped() {
    let model =
        Model::playing([answer(0).after(PATIENCE), answer(0).after(PATIENCE), answer(7)]).await;
    let cluster = Cluster::start().await;
    let (one, other) = (cluster.machine(&model).await, cluster.machine(&model).await);
    let (server, worker) = (other.serve().await, cluster.worker(&model).await);
    let asked = async |count| {
        eventually("a call", async || (model.asked().len() == count).then_some(())).await
    };

    let (cancelled, id) = tokio::join!(one.run(&["ask", "Slow?"]), async {
        asked(1).await;
        let id = server.get("/api/runs").value(200).await[0]["id"].as_str().unwrap().to_owned();
        server.post(&format!("/api/runs/{id}/resume")).text(409).await;
        assert_holds(&other.run(&["runs", "delete", &id]).await.error(), "still running");
        server.post(&format!("/api/runs/{id}/cancel")).value(200).await;
        id
    });
    assert_holds(&cancelled.exits(1).stderr, "cancelled");
    worker.logs("was cancelled").await;

    server.post(&format!("/api/runs/{id}/resume")).value(202).await;
    asked(2).await;
    let _heir = cluster.worker(&model).await;
    signal(worker.process.id().unwrap(), Signal::TERM);
    assert_eq!(ended(&server, &id).await["answer"], 7);
}
