//! Certificates are checked, by fetches and by the browser.

use std::process::Stdio;

use sleuth_platform::child;
use sleuth_web::{Fetch, Policy};
use tokio::io::{AsyncBufReadExt, BufReader};
use url::Url;

use crate::chromium::{limits, run, session_with};
use crate::lifecycle::{ROLE, again};
use crate::site::{later, session};

const MAKE: &str = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test \
                    -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE \
                    -keyout key.pem -out cert.pem";
const SERVE: &str = "s_server -www -accept 127.0.0.1:0 -key key.pem -cert cert.pem";

fn target(host: &str) -> (Url, Policy) {
    let policy = Policy { allow: vec![host.parse().unwrap()], ..Policy::default() };
    (format!("https://{host}/").parse().unwrap(), policy)
}

#[test]
fn a_certificate_counts_only_if_the_system_trusts_it() {
    run(async {
        if let Ok(host) = std::env::var(ROLE) {
            let (url, policy) = target(&host);
            return assert_eq!(
                session(policy).await.send(Fetch::get(url), later()).await.unwrap().status,
                200
            );
        }
        let folder = tempfile::tempdir().unwrap();
        let openssl = |arguments: &str| {
            let mut command = child::command(child::find(&["openssl"]).expect("install openssl"));
            command.args(arguments.split_whitespace()).current_dir(&folder).stderr(Stdio::null());
            command
        };
        assert!(openssl(MAKE).status().await.unwrap().success());
        let mut server = openssl(SERVE).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
        let host = loop {
            if let Some(host) = lines.next_line().await.unwrap().unwrap().strip_prefix("ACCEPT ") {
                break host.to_owned();
            }
        };

        let (url, policy) = target(&host);
        let session = session_with(policy, limits()).await;
        let error = session.send(Fetch::get(url.clone()), later()).await.unwrap_err();
        assert!(!error.is_transient() && error.to_string().contains("certificate"), "{error}");
        let problem = session.render(&url, later()).await.unwrap_err();
        assert_eq!(problem.message, format!("cannot load {url}: net::ERR_CERT_AUTHORITY_INVALID"));
        drop(session);

        let mut trusting = again("tls::a_certificate_counts_only_if_the_system_trusts_it", &host);
        let outcome =
            trusting.env("SSL_CERT_FILE", folder.path().join("cert.pem")).output().await.unwrap();
        assert!(String::from_utf8_lossy(&outcome.stdout).contains("1 passed"), "{outcome:?}");
    });
}
