//! Downloads, against a stand-in for the hub.

use sleuth_agent::Problem;

use super::mirror::{Fault, Mirror};
use crate::hub::Kind;

const KIND: Kind =
    Kind { name: "test", defaults: &["a/best", "a/spare"], extras: &["extra"], converted: None };
const DOWN: Fault = Fault::Status(503, "server", "down");

async fn with_data() -> Mirror {
    let mirror = Mirror::start().await;
    mirror.put("datasets/a/b", "2023/data.bin", "0123456789");
    mirror
}

async fn data(mirror: &Mirror) -> Result<String, Problem> {
    let path = mirror.hub().dataset_file("a/b", "2023/data.bin").await?;
    Ok(std::fs::read_to_string(path).unwrap())
}

fn put_model(mirror: &Mirror, id: &str) {
    for name in ["config.json", "tokenizer.json", "model.safetensors"] {
        mirror.put(id, name, "{}");
    }
}

#[tokio::test]
async fn a_file_is_downloaded_once_and_the_token_stays_on_the_hub() {
    let mirror = with_data().await;
    let (one, two) = tokio::join!(data(&mirror), data(&mirror));
    assert_eq!([one, two, data(&mirror).await].map(Result::unwrap), ["0123456789"; 3]);
    assert_eq!(mirror.take_requests(), ["hub data.bin Bearer hf_test", "storage data.bin"]);
}

#[tokio::test]
async fn a_broken_download_resumes_for_as_long_as_it_gains() {
    let mirror = with_data().await;
    mirror.fail(&[Fault::Break(2); 3]);
    assert_eq!(data(&mirror).await.unwrap(), "0123456789");
    assert_eq!(mirror.take_requests().last().unwrap(), "storage data.bin bytes=6-");
}

#[tokio::test]
async fn a_later_run_starts_over_when_it_cannot_resume() {
    for (now, fault) in
        [("0123456789", Some(Fault::IgnoreRange)), ("abcdefghij", None), ("ab", None)]
    {
        let mirror = with_data().await;
        mirror.fail(&[Fault::Break(4), DOWN, DOWN]);
        data(&mirror).await.unwrap_err();
        mirror.put("datasets/a/b", "2023/data.bin", now);
        mirror.fail(fault.as_slice());
        assert_eq!(data(&mirror).await.unwrap(), now);
    }
}

#[tokio::test]
async fn a_damaged_download_is_not_kept() {
    let mirror = with_data().await;
    mirror.fail(&[Fault::Damage]);
    let message = data(&mirror).await.unwrap_err().message;
    assert_eq!(message, "datasets/a/b/2023/data.bin does not match its checksum");
    assert_eq!(data(&mirror).await.unwrap(), "0123456789");
}

#[tokio::test]
async fn each_refusal_has_its_own_message() {
    let mirror = with_data().await;
    let code = |status, code| Fault::Status(status, "x-error-code", code);
    for (fault, message) in [
        (code(401, "GatedRepo"), "datasets/a/b is gated"),
        (code(404, "RepoNotFound"), "the hub has no datasets/a/b"),
        (code(404, "EntryNotFound"), "datasets/a/b has no file 2023/data.bin"),
        (code(403, ""), "the hub refused datasets/a/b (403 Forbidden)"),
        (Fault::Status(429, "ratelimit", "\"api\";r=0;t=240"), "the hub's rate limit is reached"),
    ] {
        mirror.fail(&[fault]);
        assert_eq!(data(&mirror).await.unwrap_err().message, message);
    }
    mirror.fail(&[Fault::Status(429, "ratelimit", "\"api\";r=0;t=0")]);
    assert_eq!(data(&mirror).await.unwrap(), "0123456789");
}

#[tokio::test]
async fn no_name_leads_out_of_the_cache() {
    let mirror = with_data().await;
    for (repo, path) in [("a/b", "../x"), ("a/b", "/x"), ("a/b", ""), ("../b", "x"), ("a/b?", "x")]
    {
        let message = mirror.hub().dataset_file(repo, path).await.unwrap_err().message;
        assert_eq!(message, format!("{repo}/{path} does not name a data set's file"));
    }
    assert_eq!(mirror.take_requests(), [""; 0]);

    put_model(&mirror, "a/best");
    mirror.put("a/best", "model.safetensors.index.json", r#"{"weight_map": {"w": "../x"}}"#);
    let message = mirror.hub().fetch(&KIND, None).await.err().unwrap().message;
    assert_eq!(message, "a/best: model.safetensors.index.json: ../x is not a file name");
}

#[tokio::test]
async fn the_first_default_served_is_announced_and_remembered() {
    let mirror = Mirror::start().await;
    let message = mirror.hub().fetch(&KIND, None).await.err().unwrap().message;
    assert_eq!(message, "the hub does not serve a/best or a/spare");

    put_model(&mirror, "a/spare");
    assert_eq!(mirror.hub().fetch(&KIND, None).await.unwrap().id, "a/spare");
    let note = "Using a/spare as the test model, since the hub did not serve a/best";
    assert_eq!(mirror.take_notes(), [note]);

    put_model(&mirror, "a/best");
    mirror.take_requests();
    assert_eq!(mirror.hub().fetch(&KIND, None).await.unwrap().id, "a/spare");
    assert_eq!(mirror.take_requests(), [""; 0]);
}

#[tokio::test]
async fn an_outage_does_not_settle_the_default() {
    let mirror = Mirror::start().await;
    put_model(&mirror, "a/best");
    put_model(&mirror, "a/spare");
    mirror.hub().fetch(&KIND, Some("a/spare")).await.unwrap();
    mirror.fail(&[DOWN; 3]);
    assert_eq!(mirror.hub().fetch(&KIND, None).await.unwrap().id, "a/spare");
    assert_eq!(mirror.hub().fetch(&KIND, None).await.unwrap().id, "a/best");
}

#[tokio::test]
async fn a_choice_stays_when_the_defaults_change() {
    let mirror = Mirror::start().await;
    put_model(&mirror, "a/best");
    put_model(&mirror, "a/old");
    mirror.hub().fetch(&Kind { defaults: &["a/old"], ..KIND }, None).await.unwrap();
    assert_eq!(mirror.hub().fetch(&KIND, None).await.unwrap().id, "a/old");
}

#[tokio::test]
async fn the_size_of_a_download_is_told_before_it_starts() {
    let mirror = Mirror::start().await;
    put_model(&mirror, "a/whole");
    mirror.put("a/whole", "model.safetensors", vec![0; 1_500_000]);
    put_model(&mirror, "a/split");
    let index = r#"{"metadata": {"total_size": 6150000001}, "weight_map": {"w": "absent"}}"#;
    mirror.put("a/split", "model.safetensors.index.json", index);
    for (id, size) in [("a/whole", "1.5 MB"), ("a/split", "6.2 GB")] {
        mirror.hub().fetch(&KIND, Some(id)).await.ok();
        let notes = mirror.take_notes();
        assert!(notes[0].starts_with(&format!("Downloading {id} ({size}) to ")), "{notes:?}");
    }
}
