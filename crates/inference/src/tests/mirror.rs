//! A stand-in for the hub. As the real one does, it redirects to a storage server elsewhere.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use axum::body::Body;
use axum::extract::Request;
use axum::http::Response;
use futures::StreamExt;
use sleuth_agent::{Progress, Update};
use sleuth_platform::sha256;
use tempfile::TempDir;
use tokio::net::TcpListener;

use crate::{Hub, HubConfig};

#[derive(Clone, Copy)]
pub(super) enum Fault {
    /// The hub answers with this status and header.
    Status(u16, &'static str, &'static str),
    /// The storage server hangs up after this many bytes.
    Break(usize),
    Damage,
    IgnoreRange,
}

#[derive(Default)]
struct State {
    files: HashMap<String, Vec<u8>>,
    faults: VecDeque<Fault>,
    requests: Vec<String>,
    notes: Vec<String>,
}

pub(super) struct Mirror {
    pub(super) cache: TempDir,
    address: String,
    state: Arc<Mutex<State>>,
}

impl Mirror {
    pub(super) async fn start() -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let storage = serve(&state, |state, request| state.store(&request)).await;
        let address = serve(&state, move |state, request| state.resolve(&request, &storage)).await;
        Self { cache: TempDir::new().unwrap(), address, state }
    }

    pub(super) fn hub(&self) -> Hub {
        let state = Arc::clone(&self.state);
        let progress = Progress::new(move |update| {
            if let Update::Note(note) = update {
                state.lock().unwrap().notes.push(note.to_owned());
            }
        });
        let (endpoint, token) = (Some(self.address.clone()), Some("hf_test".to_owned()));
        Hub::new(HubConfig { cache: self.cache.path().into(), endpoint, token }, progress)
    }

    pub(super) fn put(&self, repo: &str, file: &str, bytes: impl Into<Vec<u8>>) {
        let path = format!("/{repo}/resolve/main/{file}");
        self.state.lock().unwrap().files.insert(path, bytes.into());
    }

    /// Each of the next downloads meets one of these.
    pub(super) fn fail(&self, faults: &[Fault]) {
        self.state.lock().unwrap().faults.extend(faults);
    }

    /// The server, the file's name, and any token and range.
    pub(super) fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().requests)
    }

    pub(super) fn take_notes(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().notes)
    }
}

async fn serve(
    state: &Arc<Mutex<State>>,
    answer: impl Fn(&mut State, Request) -> Response<Body> + Clone + Send + Sync + 'static,
) -> String {
    let (listener, state) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::clone(state));
    let address = format!("http://{}", listener.local_addr().unwrap());
    let handler = move |request| std::future::ready(answer(&mut state.lock().unwrap(), request));
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
    address
}

fn header<'a>(request: &'a Request, name: &str) -> Option<&'a str> {
    request.headers().get(name)?.to_str().ok()
}

impl State {
    fn log(&mut self, server: &str, request: &Request) {
        let file = request.uri().path().rsplit('/').next();
        let parts =
            [Some(server), file, header(request, "authorization"), header(request, "range")];
        self.requests.push(parts.into_iter().flatten().collect::<Vec<_>>().join(" "));
    }

    fn resolve(&mut self, request: &Request, storage: &str) -> Response<Body> {
        self.log("hub", request);
        let (path, response) = (request.uri().path(), Response::builder());
        let repo = path.split_once("resolve/").unwrap().0;
        let response = if let Some(&Fault::Status(status, name, value)) = self.faults.front() {
            self.faults.pop_front();
            response.status(status).header(name, value)
        } else if let Some(file) = self.files.get(path) {
            (response.status(302).header("location", format!("{storage}{path}")))
                .header("x-linked-etag", format!("\"{}\"", sha256::of(file)))
        } else if self.files.keys().any(|known| known.starts_with(repo)) {
            response.status(404).header("x-error-code", "EntryNotFound")
        } else {
            response.status(401).header("x-error-code", "RepoNotFound")
        };
        response.body(Body::empty()).unwrap()
    }

    fn store(&mut self, request: &Request) -> Response<Body> {
        self.log("storage", request);
        let (mut bytes, fault) =
            (self.files[request.uri().path()].clone(), self.faults.pop_front());
        let mut response = Response::builder().header("etag", "0".repeat(64));
        let range = header(request, "range").filter(|_| !matches!(fault, Some(Fault::IgnoreRange)));
        if let Some(range) = range {
            let start: usize = range.trim_matches(|c: char| !c.is_numeric()).parse().unwrap();
            if start >= bytes.len() {
                return response.status(416).body(Body::empty()).unwrap();
            }
            let range = format!("bytes {start}-{}/{}", bytes.len() - 1, bytes.len());
            response = response.status(206).header("content-range", range);
            bytes.drain(..start);
        }
        response = response.header("content-length", bytes.len());
        match fault {
            Some(Fault::Break(len)) => bytes.truncate(len),
            Some(Fault::Damage) => bytes[0] ^= 1,
            _ => {}
        }
        // A stream, which may end short of the length. It pauses first, so that all is sent.
        let pause = futures::stream::once(tokio::task::yield_now()).filter_map(async |()| None);
        let body = futures::stream::iter([std::io::Result::Ok(bytes)]).chain(pause);
        response.body(Body::from_stream(body)).unwrap()
    }
}
