//! Loopback servers for the tests.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::middleware::{self, Next};
use sleuth_platform::Folder;
use sleuth_web::{Browser, Fetch, HostPort, Limits, Policy, WebSession};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio::time::Instant;
use url::Url;

pub(crate) struct Site {
    base: Url,
    seen: Arc<Mutex<Vec<String>>>,
}

impl Site {
    pub(crate) async fn serve(routes: Router) -> Self {
        let (site, listener) = Self::bind().await;
        let seen = site.seen.clone();
        let routes = routes.layer(middleware::from_fn(move |request: Request, next: Next| {
            seen.lock().unwrap().push(request.uri().to_string());
            next.run(request)
        }));
        tokio::spawn(async { axum::serve(listener, routes).await });
        site
    }

    /// Answers every connection with `reply`, byte for byte, and records what it was sent.
    pub(crate) async fn raw(reply: impl Into<Vec<u8>>) -> Self {
        let (site, listener) = Self::bind().await;
        let (seen, reply) = (site.seen.clone(), reply.into());
        tokio::spawn(async move {
            while let Ok((mut stream, _)) = listener.accept().await {
                let mut request = vec![0; 8192];
                let size = stream.read(&mut request).await.unwrap_or(0);
                seen.lock().unwrap().push(String::from_utf8_lossy(&request[..size]).into_owned());
                let _ = stream.write_all(&reply).await;
            }
        });
        site
    }

    async fn bind() -> (Self, TcpListener) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let base = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
        (Self { base, seen: Arc::default() }, listener)
    }

    pub(crate) fn url(&self, path: &str) -> Url {
        self.base.join(path).unwrap()
    }

    pub(crate) fn get(&self, path: &str) -> Fetch {
        Fetch::get(self.url(path))
    }

    pub(crate) fn host(&self) -> HostPort {
        HostPort::of(&self.base).unwrap()
    }

    pub(crate) fn seen(&self) -> Vec<String> {
        self.seen.lock().unwrap().clone()
    }
}

pub(crate) fn allowing(sites: &[&Site]) -> Policy {
    Policy { allow: sites.iter().map(|site| site.host()).collect(), ..Policy::default() }
}

pub(crate) async fn session(policy: Policy) -> WebSession {
    WebSession::open(policy, Browser::new(None), Limits::default()).await.unwrap()
}

pub(crate) fn later() -> Instant {
    Instant::now() + Duration::from_secs(120)
}

pub(crate) async fn text(session: &WebSession, fetch: Fetch) -> String {
    session.send(fetch, later()).await.unwrap().text(1 << 20).await.unwrap()
}

pub(crate) fn folder() -> (tempfile::TempDir, Folder) {
    let temporary = tempfile::tempdir().unwrap();
    let folder = Folder::at(temporary.path()).unwrap();
    (temporary, folder)
}
