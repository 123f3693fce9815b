//! One suite for the run store, on SQLite and on a real PostgreSQL.

use serde_json::json;
use sleuth_agent::{Answer, Event, Json, RunKind, RunStatus, TaskStatus, Usage};
use sleuth_cluster::{Database, PostgresStore};
use sleuth_store::{NewRecord, RunFilter, RunStore, RunSummary, Store};

use crate::postgres::server::Postgres;

#[tokio::test]
async fn sqlite_keeps_runs() {
    let home = tempfile::tempdir().unwrap();
    suite(Store::in_home(home.path()).runs.as_ref()).await;
}

#[tokio::test]
async fn postgres_keeps_runs() {
    let postgres = Postgres::start();
    suite(&PostgresStore::new(Database::new(&postgres.url()).unwrap())).await;
}

async fn suite(store: &dyn RunStore) {
    a_run_comes_back_as_it_was_stored(store).await;
    totals_follow_the_log(store).await;
    writers_at_once_leave_no_gap(store).await;
    runs_are_filtered_and_searched(store).await;
    a_finished_run_has_a_size_and_can_be_reopened(store).await;
    parts_go_with_their_run(store).await;
}

fn queued(id: &str, kind: RunKind, input: &str) -> RunSummary {
    RunSummary { created: 1_000, ..RunSummary::queued(id, kind, input.into()) }
}

async fn add(store: &dyn RunStore, id: &str, task: Option<u32>, events: Vec<Event>) {
    let record = |event| NewRecord { task, ..NewRecord::unmasked(2_000, event) };
    store.append(id, events.into_iter().map(record).collect()).await.unwrap();
}

async fn get(store: &dyn RunStore, id: &str) -> RunSummary {
    store.get(id).await.unwrap().unwrap()
}

async fn ids(store: &dyn RunStore, filter: RunFilter) -> Vec<String> {
    store.list(filter).await.unwrap().into_iter().map(|run| run.id).collect()
}

fn reply(cost: Option<f64>) -> Event {
    let usage = Usage { input_tokens: 100, output_tokens: 10, ..Usage::default() };
    Event::ModelReply {
        model: "m".into(),
        text: String::new(),
        calls: vec![],
        usage,
        cost,
        millis: 1,
    }
}

fn answered(status: TaskStatus, answer: &str) -> Event {
    let answer = Some(Answer::Json(Json::string(answer)));
    Event::TaskFinished { status, answer, problem: None, millis: 1 }
}

fn finished(status: RunStatus) -> Event {
    Event::RunFinished { status, problem: None }
}

async fn a_run_comes_back_as_it_was_stored(store: &dyn RunStore) {
    let run = RunSummary { served: true, ..queued("plain", RunKind::Ask, "Größe?") };
    let job = json!({ "question": "Größe?\0", "follows": "before", "files": ["Sales.csv"] });
    store.create(&run, &job).await.unwrap();
    let (follows, files) = (Some("before".into()), vec!["Sales.csv".into()]);
    assert_eq!(get(store, "plain").await, RunSummary { follows, files, ..run });
    assert_eq!(store.job("plain").await.unwrap(), job.to_string());

    let (mut changes, notice) = (store.changes(), Event::Notice { text: "a\0b".into() });
    changes.mark_unchanged();
    add(store, "plain", None, vec![notice.clone()]).await;
    assert!(changes.has_changed().unwrap());
    let record = store.records_after("plain", 0, 9).await.unwrap().remove(0);
    assert_eq!((record.seq, record.at, record.task, &record.event), (1, 2_000, None, &notice));
    assert_eq!(store.log_size("plain").await.unwrap(), (1, json!(notice).to_string().len() as u64));

    assert_eq!(store.get("un\0known").await.unwrap(), None);
    assert!(store.append("unknown", vec![NewRecord::unmasked(1, notice)]).await.is_err());
}

async fn totals_follow_the_log(store: &dyn RunStore) {
    store.create(&queued("whole", RunKind::Eval, "set"), &json!({})).await.unwrap();
    let part =
        RunSummary { parent: Some("whole".into()), ..queued("part", RunKind::Ask, "Where?") };
    store.create(&part, &json!({})).await.unwrap();
    add(
        store,
        "part",
        None,
        vec![Event::RunStarted { kind: RunKind::Ask, input: "Where?".into() }],
    )
    .await;
    let started = Event::TaskStarted { input: String::new(), seconds: 1 };
    let steps =
        vec![started, reply(Some(0.1)), reply(Some(0.2)), answered(TaskStatus::Correct, "ΟΔΟΣ 5")];
    add(store, "part", Some(3), steps).await;
    let (calls, input_tokens, output_tokens, cost) = (2, 200, 20, Some(0.3));
    let spent = |run| RunSummary { calls, input_tokens, output_tokens, cost, ..run };
    let running = RunSummary { status: RunStatus::Running, tasks: 3, correct: 1, ..spent(part) };
    assert_eq!(get(store, "part").await, running);
    assert_eq!(get(store, "whole").await, spent(queued("whole", RunKind::Eval, "set")));
    assert_eq!(store.task_records("part", 3).await.unwrap().len(), 4);

    add(store, "part", None, vec![reply(None), reply(Some(1.0)), finished(RunStatus::Done)]).await;
    let done = get(store, "part").await;
    assert_eq!((done.status, done.finished, done.cost), (RunStatus::Done, Some(2_000), None));
    assert_eq!(done.answer_preview.as_deref(), Some("ΟΔΟΣ 5"));
    assert_eq!(get(store, "whole").await.cost, None);
}

async fn writers_at_once_leave_no_gap(store: &dyn RunStore) {
    store.create(&queued("busy", RunKind::Quiz, "http://quiz/"), &json!({})).await.unwrap();
    let writers =
        (1..=20).map(|task| add(store, "busy", Some(task), vec![reply(None), reply(None)]));
    futures::future::join_all(writers).await;
    let records = store.records_after("busy", 0, u32::MAX).await.unwrap();
    assert!(records.iter().map(|record| record.seq).eq(1..=40));
    assert!(records.chunks(2).all(|pair| pair[0].task == pair[1].task));
    assert_eq!(store.records_after("busy", 10, 5).await.unwrap(), records[10..15]);
    assert_eq!(get(store, "busy").await.calls, 40);
}

async fn runs_are_filtered_and_searched(store: &dyn RunStore) {
    let all = || RunFilter { with_parts: true, ..RunFilter::default() };
    for (filter, wanted) in [
        (RunFilter::default(), &["busy", "whole", "plain"][..]),
        (RunFilter { limit: Some(2), offset: 1, ..all() }, &["part", "whole"]),
        (RunFilter { only_open: true, ..all() }, &["busy", "whole", "plain"]),
        (RunFilter { kind: Some(RunKind::Ask), ..all() }, &["part", "plain"]),
        (RunFilter { status: Some(RunStatus::Done), ..all() }, &["part"]),
        (RunFilter { follows: Some("before".into()), ..all() }, &["plain"]),
        (RunFilter { id_prefix: Some("p".into()), ..all() }, &["part", "plain"]),
        (RunFilter { id_prefix: Some("_".into()), ..all() }, &[]),
        (RunFilter::searching("GRÖSSE sales"), &["plain"]),
        (RunFilter::searching("οδος where"), &["part"]),
        (RunFilter::searching("οδος sales"), &[]),
        (RunFilter::searching("%"), &[]),
    ] {
        assert_eq!(ids(store, filter.clone()).await, wanted, "{filter:?}");
    }
}

async fn a_finished_run_has_a_size_and_can_be_reopened(store: &dyn RunStore) {
    let size = async || {
        let sizes = store.sizes().await.unwrap();
        sizes.into_iter().find(|size| size.id == "busy").map(|size| size.bytes)
    };
    add(store, "busy", None, vec![finished(RunStatus::Failed)]).await;
    store.set_size("busy", 77).await.unwrap();
    assert_eq!(size().await, Some(Some(77)));
    store.reopen("busy").await.unwrap();
    assert_eq!((get(store, "busy").await.status, size().await), (RunStatus::Queued, None));
    add(store, "busy", None, vec![finished(RunStatus::Done)]).await;
    assert_eq!(size().await, Some(None));
}

async fn parts_go_with_their_run(store: &dyn RunStore) {
    store.delete("whole").await.unwrap();
    assert_eq!(
        ids(store, RunFilter { with_parts: true, ..RunFilter::default() }).await,
        ["busy", "plain"]
    );
    assert_eq!(store.log_size("part").await.unwrap(), (0, 0));
}
