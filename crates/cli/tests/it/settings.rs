//! Settings as people write them, and one clear message for each way in which set-up goes wrong.

use crate::support::model::{Model, answer};
use crate::support::quiz::Site;
use crate::support::{Sleuth, assert_holds};

/// The email that the settings come to, as `doctor` reports it.
async fn email(sleuth: &Sleuth, flags: &[&str]) -> String {
    let ran =
        sleuth.run(&[&["doctor", "--json", "--set", "browser.path=/none"], flags].concat()).await;
    let findings = ran.json_lines();
    let identity = findings.iter().find(|finding| finding["name"] == "identity");
    identity.unwrap_or_else(|| panic!("{ran:?}"))["detail"].as_str().unwrap().to_owned()
}

async fn sleuth() -> Sleuth {
    Sleuth::with(&Model::playing([answer(1)]).await).await.without("EMAIL")
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[tokio::test]
async fn flags_beat_the_environment_then_dotenv_then_yaml() {
    let sleuth = sleuth().await;
    assert_eq!(email(sleuth.write("config.yaml", "email: yaml@x.org"), &[]).await, "yaml@x.org");
    assert_eq!(email(sleuth.write(".env", "EMAIL=dotenv@x.org"), &[]).await, "dotenv@x.org");
    let sleuth = sleuth.env("EMAIL", "variable@x.org");
    assert_eq!(email(&sleuth, &[]).await, "variable@x.org");
    assert_eq!(email(&sleuth, &["--set", "email=flag@x.org"]).await, "flag@x.org");
}

#[tokio::test]
async fn files_are_read_as_people_save_them() {
    for (name, content) in [
        (".env", "\u{feff}# mine\r\n\r\nEMAIL=zoë$x@x.org\r\n".into()),
        (".env", "export EMAIL = \"zoë$x@x.org\"  # mine\nDATABASE_URL=other\n".into()),
        (".env", "email=“zoë$x@x.org”\rSLEUTH_MODEL=\r".into()),
        (".env", utf16("EMAIL='zoë$x@x.org'\r\n")),
        (".env", b"EMAIL=zo\xeb$x@x.org # caf\xe9 cr\xe8me\n".to_vec()),
        ("config.yaml", "\u{feff}---\r\n\r\nquiz:\r\n  # min_seconds: 2\r\nEmail: 'zoë$x@x.org'\r\nthinking: off\r\n".into()),
        ("config.yaml", utf16("email: zoë$x@x.org\nnetwork.allow: [localhost:80, '[::1]:81']\n")),
    ] {
        assert_eq!(email(sleuth().await.write(name, &content), &[]).await, "zoë$x@x.org", "{}", String::from_utf8_lossy(&content));
    }
}

#[tokio::test]
async fn a_bad_setting_is_named_with_its_remedy() {
    for (name, content, message) in [
        (
            "config.yaml",
            "quiz:\n  dedline_seconds: 9",
            "`quiz.dedline_seconds` in config.yaml is not a setting\nhint: did you mean quiz.deadline_seconds?",
        ),
        (
            "config.yaml",
            "min_seconds: 9",
            "`min_seconds` in config.yaml is not a setting\nhint: did you mean quiz.min_seconds?",
        ),
        (
            "config.yaml",
            "secret: 007",
            "`secret` in config.yaml reads as a number, which may change its digits\nhint: put it in quotes",
        ),
        (
            "config.yaml",
            "runs: {concurrent: 0}",
            "`runs.concurrent` in config.yaml cannot be `0`\nhint: use a whole number of 1 or more",
        ),
        (
            ".env",
            "\nSLEUTH_MODLE=x",
            "SLEUTH_MODLE (line 2 of .env) is not a setting\nhint: did you mean SLEUTH_MODEL?",
        ),
        (
            ".env",
            "GOOGLE_APIKEY=x",
            "GOOGLE_APIKEY (line 1 of .env) is not a setting\nhint: did you mean GOOGLE_API_KEY?",
        ),
        (
            ".env",
            "SLEUTH_CODE__TIMEOUT_SECONDS=1,5",
            "SLEUTH_CODE__TIMEOUT_SECONDS (line 1 of .env) cannot be `1,5`\nhint: use a number of seconds from 0 to 604800",
        ),
        (
            ".env",
            "SECRET: hunter2",
            "line 1 of .env is not a setting\nhint: write NAME=value, or start a comment with #",
        ),
        (
            ".env",
            "SECRET=\"hunter2",
            "line 1 of .env has a quotation mark without its partner\nhint: put the whole value in straight quotes, or in none",
        ),
    ] {
        let ran = sleuth().await.write(name, content).run(&["ask", "Go"]).await;
        assert_eq!(ran.exits(2).stderr, format!("error: {message}\n"));
    }
    let ran = sleuth()
        .await
        .write("config.yaml", "secret: [hunter2\nemail: x")
        .run(&["ask", "Go"])
        .await
        .exits(2);
    assert!(
        ran.error().contains("config.yaml is not valid YAML") && !ran.stderr.contains("hunter2"),
        "{}",
        ran.stderr
    );
    assert_holds(
        &sleuth().await.run(&["ask", "Go", "--model", "gemni:x"]).await.exits(2).error(),
        "gemini",
    );
}

#[tokio::test]
async fn damaged_settings_files_never_crash() {
    let sleuth = sleuth().await;
    let mut random = fastrand::Rng::with_seed(11);
    for (name, clean) in [
        (".env", "export EMAIL=\"a\\\"b\" # c\nSLEUTH_QUIZ__MIN_SECONDS='2'\n"),
        ("config.yaml", "quiz: {min_seconds: 1e3}\nnetwork:\n  allow:\n    - a:1\n"),
    ] {
        for _ in 0..25 {
            let mut bytes = clean.as_bytes()[..random.usize(1..clean.len())].to_vec();
            let at = random.usize(..bytes.len());
            bytes[at] = random.u8(..);
            let ran = sleuth.write(name, &bytes).run(&["runs", "list"]).await;
            assert!(matches!(ran.code, Some(0 | 2)), "{bytes:?}: {ran:?}");
        }
        sleuth.write(name, "");
    }
}

#[tokio::test]
async fn a_missing_file_address_or_identity_is_bad_input() {
    let sleuth = sleuth().await;
    for arguments in [&["ask", "Sum it", "-f", "gone.csv"][..], &["read", "gone.csv"]] {
        let message = "error: cannot read gone.csv: No such file or directory (os error 2)\nhint: check the path, which is relative to the current folder\n";
        assert_eq!(sleuth.run(arguments).await.exits(2).stderr, message);
    }
    assert_holds(
        &sleuth.run(&["quiz", "example.com/quiz"]).await.exits(2).error(),
        "starting with http://",
    );
    assert_holds(&sleuth.run(&["quiz", "http://127.0.0.1/"]).await.exits(2).error(), "set EMAIL");
    assert_holds(&sleuth.run(&["ask", " "]).await.exits(2).error(), "the question is empty");
}

#[tokio::test]
async fn a_missing_browser_matters_only_to_a_page_that_needs_one() {
    let scripted =
        Site::chain(&[("<p id=p></p><script>p.textContent = 'Say one'</script>", "1")]).await;
    let plain = Site::chain(&[("<p>Say one, and nothing more than that.</p>", "1")]).await;
    let model = Model::playing([answer(1)]).await;
    let sleuth = Sleuth::with(&model).await.env("SLEUTH_BROWSER__PATH", "/none/chromium");

    let error = sleuth.run(&["quiz", &scripted.url("/1")]).await.exits(1).error();
    assert_holds(&error, "there is no browser at /none/chromium\nhint: ");
    assert_holds(&error, "SLEUTH_BROWSER__PATH");
    sleuth.run(&["quiz", &plain.url("/1")]).await.exits(0);
    assert!(!model.asked()[0].tools().contains(&"browse"));
    assert_holds(&sleuth.run(&["doctor"]).await.exits(1).stdout, "FAILED   browser");
}

#[tokio::test]
async fn an_unreachable_model_is_one_clear_message() {
    // Bound and never listening, so that nothing else can answer on its port.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = closed.local_addr().unwrap().to_string();
    let ran = sleuth()
        .await
        .env("SLEUTH_BASE_URL", &format!("http://{address}/v1"))
        .run(&["ask", "Go"])
        .await;
    let error = ran.exits(1).error();
    assert_holds(&error, &address);
    assert_holds(&error, "SLEUTH_BASE_URL");
}

#[tokio::test]
async fn an_unknown_key_with_a_number_is_called_unknown() {
    let sleuth = Sleuth::bare().await;
    let error = sleuth
        .write("config.yaml", "max_token: 500\n")
        .run(&["runs", "list"])
        .await
        .exits(2)
        .error();
    assert_eq!(
        error,
        "error: `max_token` in config.yaml is not a setting\nhint: did you mean agent.max_tokens?"
    );
}
