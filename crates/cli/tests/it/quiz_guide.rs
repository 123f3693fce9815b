//! The commands of docs/quiz.md, run by a shell as they are written.

use std::path::Path;

use crate::support::model::{Model, answer, code};
use crate::support::quiz::Site;
use crate::support::{Ran, SECRET, Sleuth, assert_holds};

const GUIDE: &str = include_str!("../../../../docs/quiz.md");

async fn shell(sleuth: &Sleuth, script: &str) -> Ran {
    let programs = Path::new(env!("CARGO_BIN_EXE_sleuth")).parent().unwrap();
    let script = format!("PATH='{}':$PATH\n{script}", programs.display());
    sleuth.run_program("sh", &["-ec", &script]).await.exits(0)
}

#[tokio::test]
async fn the_guide_leads_from_set_up_to_a_solved_chain() {
    let blocks = GUIDE.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let [init, doctor, rehearse, serve, grade, recover, by_hand] = blocks.collect::<Vec<_>>()[..]
    else {
        panic!("each block of commands in the guide needs a step here");
    };
    let site = Site::chain(&[("Legs of a spider?", "8"), ("Arms of an octopus?", "8")]).await;
    let model = Model::start(|asked| match asked.text() {
        text if text.contains("the sum of") => code("answer(pd.read_csv('data.csv').value.sum())"),
        text if text.contains("the maximum") => code("answer(pd.read_csv('data.csv').value.max())"),
        _ => answer(8),
    })
    .await;
    let sleuth = Sleuth::with(&model).await.env("SLEUTH_QUIZ__STUCK_ATTEMPTS", "1");
    let on_site = |block: &str| block.replace("https://quiz.example", &site.origin);

    shell(&sleuth, init).await;
    assert_holds(&std::fs::read_to_string(sleuth.path().join(".env")).unwrap(), "\nSECRET=");
    assert_holds(&shell(&sleuth, doctor).await.stdout, "answers");
    assert_holds(&shell(&sleuth, rehearse).await.stdout, "2 of 2");

    // The first model is wrong, so that the chain stops.
    let mistaken = Model::playing([answer(5)]).await;
    let sleuth = sleuth.using(&mistaken);
    let arguments: Vec<_> = serve.split_whitespace().skip(1).chain(["--port", "0"]).collect();
    let server = sleuth.serve_with(&arguments).await;
    let grade = on_site(grade).replace("http://127.0.0.1:7860", &server.origin);
    let graded = shell(&sleuth, &grade.replace("your-secret", SECRET)).await;
    assert_eq!(graded.stdout, r#"{"status":"ok"}"#);
    let listed = sleuth.run(&["runs", "list"]).await.stdout;
    let id = listed.split_whitespace().next().unwrap();
    sleuth.finished(id).await;
    assert_eq!(site.answers(), ["5"]);

    let sleuth = sleuth.using(&model);
    shell(&sleuth, &recover.replace("RUN", id)).await;
    assert_eq!(site.answers(), ["5", "8", "8"]);
    shell(&sleuth, &on_site(by_hand)).await;
    assert_eq!(site.answers(), ["5", "8", "8", "8", "8", "8"]);
}
