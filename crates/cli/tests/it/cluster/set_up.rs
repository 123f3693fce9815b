use axum::Router;

use super::Cluster;
use crate::support::model::{Model, answer};
use crate::support::{Sleuth, assert_holds, host};

#[tokio::test]
async fn settings_that_cannot_work_are_refused_with_their_remedy() {
    let sleuth = Sleuth::bare().await;
    assert_holds(&sleuth.run(&["worker"]).await.exits(2).error(), "a worker needs a cluster");
    let origin = host(Router::new()).await;
    let sleuth = sleuth.env("SLEUTH_CLUSTER__TEMPORAL_URL", &origin);
    assert_holds(&sleuth.run(&["ask", "Why?"]).await.exits(2).error(), "cluster.database_url too");
    let sleuth = sleuth.env("SLEUTH_CLUSTER__DATABASE_URL", &origin.replace("http", "postgresql"));
    for (url, remedy) in [
        ("files", "file:///FOLDER"),
        (&origin, "https://HOST/BUCKET"),
        (&format!("{origin}/bucket"), "set AWS_ACCESS_KEY_ID"),
    ] {
        let ran = sleuth.run(&["runs", "list", "--set", &format!("cluster.files_url={url}")]).await;
        assert_holds(&ran.exits(2).error(), remedy);
    }
}

#[tokio::test]
async fn the_doctor_checks_each_server() {
    let (cluster, model) = (Cluster::start().await, Model::playing([answer(1)]).await);
    let states = async |machine: &Sleuth| {
        let ran = machine.run(&["doctor", "--json"]).await;
        assert!(!ran.stdout.contains("wrong-password"), "{}", ran.stdout);
        let findings = ran.json_lines();
        let state =
            |name| findings.iter().find(|it| it["name"] == name).map(|it| it["state"].to_string());
        ["temporal", "database", "files", "workers"]
            .map(state)
            .into_iter()
            .flatten()
            .collect::<String>()
    };
    let machine = cluster.machine(&model).await;
    assert_eq!(states(&machine).await, r#""ok""ok""ok""warning""#);
    let _worker = cluster.worker(&model).await;
    machine.run(&["ask", "One?"]).await.exits(0);
    assert_eq!(states(&machine).await, r#""ok""ok""ok""ok""#);

    let setting = |name: &str| &cluster.settings.iter().find(|(key, _)| key == name).unwrap().1;
    let (temporal, database) = ("SLEUTH_CLUSTER__TEMPORAL_URL", "SLEUTH_CLUSTER__DATABASE_URL");
    let machine = machine.env(temporal, &format!("{}/unknown", setting(temporal)));
    // A run that cannot be queued is not left open.
    assert_holds(&machine.run(&["ask", "One?"]).await.exits(2).error(), "check the namespace");
    assert_eq!(machine.run(&["runs", "list", "--json"]).await.json_lines()[0]["status"], "failed");
    let machine = (machine
        .env(database, &setting(database).replacen("sleuth:", "sleuth:wrong-password", 1)))
    .env("AWS_SECRET_ACCESS_KEY", "wrong-password");
    assert_eq!(states(&machine).await, r#""failed""failed""failed""#);
}
