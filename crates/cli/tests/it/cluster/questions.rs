use reqwest::Method;
use serde_json::json;

use super::Cluster;
use crate::api_client::{Exchange, cookie};
use crate::support::model::{Model, code};
use crate::support::{ADMIN_TOKEN, assert_holds};

#[tokio::test]
async fn files_follow_ups_and_sign_ins_reach_every_machine_through_a_bucket() {
    share_files(&Cluster::start().await).await;
}

#[tokio::test]
async fn a_shared_folder_serves_as_well_and_is_emptied_with_its_runs() {
    let (mut cluster, folder) = (Cluster::start().await, tempfile::tempdir().unwrap());
    cluster.set("SLEUTH_CLUSTER__FILES_URL", &format!("file://{}", folder.path().display()));
    share_files(&cluster).await;
    assert_eq!(sleuth_platform::files::walk(folder.path()).len(), 0);
}

async fn share_files(cluster: &Cluster) {
    let model = Model::playing([
        code("total = int(open('data/n #1.txt').read())\nopen('big.txt', 'w').write('x' * 12_000_000)\nanswer(total)"),
        code("answer(total + len(open('big.txt').read()))"),
        code("answer(open('data/n #1.txt').read())"),
    ])
    .await;
    let (asker, one, other) = (
        cluster.machine(&model).await,
        cluster.machine(&model).await,
        cluster.machine(&model).await,
    );
    let (first, second, _worker) =
        (one.serve().await, other.serve().await, cluster.worker(&model).await);

    asker.write("data/n #1.txt", "42");
    let asked = asker.run(&["ask", "How many?", "-f", "data", "--out", "out"]).await;
    assert_eq!(asked.exits(0).stdout, "42\n");
    assert_eq!(asker.path().join("out/big.txt").metadata().unwrap().len(), 12_000_000);
    assert!(!asker.path().join("out/data").exists());

    let id = first.get("/api/runs").value(200).await[0]["id"].as_str().unwrap().to_owned();
    let signed_in = cookie(
        &first.stranger(Method::POST, "/login").form(&[("token", ADMIN_TOKEN)]).reply().await,
    );
    let page = || second.stranger(Method::GET, &format!("/runs/{id}")).header("cookie", &signed_in);
    assert_holds(&page().text(200).await, "big.txt");
    let signing_out = first.stranger(Method::POST, "/logout").header("cookie", &signed_in);
    signing_out.header("origin", &first.origin).reply().await;
    assert_ne!(page().reply().await.status(), 200);

    let file = first.get(&format!("/api/runs/{id}/tasks/1/files/big.txt")).text(200).await;
    assert_eq!(file.len(), 12_000_000);
    let follow_up =
        second.post(&format!("/api/runs/{id}/ask")).json(&json!({ "question": "And?" }));
    assert_eq!(follow_up.value(200).await["answer"], 12_000_042);
    let again = first.post(&format!("/api/runs/{id}/again?wait=true")).value(200).await;
    assert_eq!(again["answer"], "42");

    for run in first.get("/api/runs").value(200).await.as_array().unwrap() {
        asker.run(&["runs", "delete", run["id"].as_str().unwrap()]).await.exits(0);
    }
    assert_eq!(second.get("/api/runs").value(200).await, json!([]));
}
