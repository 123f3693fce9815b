//! Downloading one file: resumed after a break, checked, and put in place only when whole.
//!
//! Written here because the hf-hub crate would bring in 280 more.

use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::{Client, Method, Response, StatusCode, Url, header, redirect};
use sleuth_agent::{Problem, Progress};
use sleuth_platform::sha256;
use tokio::fs;
use tokio::io::AsyncWriteExt;

use super::config::{HubConfig, cannot_write};
use crate::work;

const ENDPOINT: &str = "https://huggingface.co";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const STALL_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 10;
/// Tries in a row that get no further into the file.
const MAX_TRIES: u32 = 3;
const PAUSE: Duration = Duration::from_millis(500);
const MAX_PAUSE: Duration = Duration::from_secs(30);
/// Smaller files pass too quickly for a progress bar.
pub(super) const WORTH_SHOWING: u64 = 1_000_000;

pub(super) enum DownloadError {
    /// The hub will not give us this repository.
    Refused(Problem),
    NoSuchFile(Problem),
    /// Worth another try after the pause.
    Transient(Problem, Duration),
    Other(Problem),
}

impl DownloadError {
    pub(super) fn into_problem(self) -> Problem {
        let (Self::Refused(problem)
        | Self::NoSuchFile(problem)
        | Self::Transient(problem, _)
        | Self::Other(problem)) = self;
        problem
    }
}

impl From<Problem> for DownloadError {
    fn from(problem: Problem) -> Self {
        Self::Other(problem)
    }
}

/// One repository of the hub.
pub(super) struct Remote<'a> {
    config: &'a HubConfig,
    progress: &'a Progress,
    client: Client,
    endpoint: Url,
    repo: String,
}

impl<'a> Remote<'a> {
    pub(super) fn new(
        config: &'a HubConfig,
        progress: &'a Progress,
        repo: &str,
    ) -> Result<Self, Problem> {
        let endpoint = Url::parse(config.endpoint.as_deref().unwrap_or(ENDPOINT)).ok();
        let endpoint = endpoint.filter(|url| matches!(url.scheme(), "http" | "https"));
        let endpoint = endpoint.ok_or_else(|| {
            Problem::new("the hub's address is not valid").hint(format!("give one like {ENDPOINT}"))
        })?;
        let client = Client::builder()
            .http1_only()
            .user_agent(concat!("sleuth/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .no_gzip()
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(STALL_TIMEOUT)
            .build()
            .map_err(|error| Problem::caused("cannot set up downloads", &error))?;
        Ok(Self { config, progress, client, endpoint, repo: repo.to_owned() })
    }

    /// Does nothing if `target` exists. The caller holds the folder's lock.
    pub(super) async fn download(&self, file: &str, target: &Path) -> Result<(), DownloadError> {
        let partial = Partial::beside(target);
        let (mut tries, mut furthest) = (0, partial.len().await);
        while !target.is_file() {
            let (problem, pause) = match self.transfer(file, &partial, target).await {
                Err(DownloadError::Transient(problem, pause)) => (problem, pause),
                result => return result,
            };
            let reached = partial.len().await;
            tries = if reached > furthest { 1 } else { tries + 1 };
            furthest = furthest.max(reached);
            if tries == MAX_TRIES || pause > MAX_PAUSE {
                return Err(DownloadError::Other(problem));
            }
            tokio::time::sleep(pause).await;
        }
        Ok(())
    }

    /// In bytes, if the hub tells.
    pub(super) async fn size(&self, file: &str) -> Option<u64> {
        let (response, _) = self.request(Method::HEAD, file, 0).await.ok()?;
        text(&response, "content-length").filter(|_| response.status().is_success())?.parse().ok()
    }

    async fn transfer(
        &self,
        file: &str,
        partial: &Partial,
        target: &Path,
    ) -> Result<(), DownloadError> {
        let what = format!("{}/{file}", self.repo);
        let cannot = |error| cannot_write(target, &error);
        let held = partial.len().await;
        let (mut response, mut version) = self.request(Method::GET, file, held).await?;
        // Some mirrors name the version only when asked for the headers alone.
        if version.is_none() && response.status().is_success() {
            version = self.request(Method::HEAD, file, 0).await?.1;
        }
        let mut done = match response.status() {
            StatusCode::OK => {
                partial.start(version.as_deref().unwrap_or_default()).await.map_err(cannot)?;
                0
            }
            StatusCode::PARTIAL_CONTENT if partial.goes_on_in(&response, version).await => held,
            StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE => {
                partial.discard().await;
                let problem = Problem::new(format!("{what} changed while it was downloaded"));
                return Err(DownloadError::Transient(problem, Duration::ZERO));
            }
            _ => return Err(self.refusal(file, &response)),
        };
        let total = response.content_length().map(|rest| done.saturating_add(rest));
        let mut out = fs::File::options().append(true).open(&partial.data).await.map_err(cannot)?;
        let ending = loop {
            match response.chunk().await {
                Ok(Some(chunk)) => {
                    out.write_all(&chunk).await.map_err(cannot)?;
                    done += chunk.len() as u64;
                    if let Some(total @ WORTH_SHOWING..) = total {
                        self.progress.bytes(&what, done, total);
                    }
                }
                ending => break ending,
            }
        };
        out.flush().await.map_err(cannot)?;
        ending.map_err(|error| self.broken(file, error))?;
        out.sync_all().await.map_err(cannot)?;
        if !partial.matches_checksum().await? {
            partial.discard().await;
            let problem = Problem::new(format!("{what} does not match its checksum"));
            return Err(problem.hint("try again; it will be downloaded afresh").into());
        }
        fs::rename(&partial.data, target).await.map_err(cannot)?;
        partial.discard().await;
        Ok(())
    }

    /// The file from byte `offset` on, and the version that the hub says it has.
    async fn request(
        &self,
        method: Method,
        file: &str,
        offset: u64,
    ) -> Result<(Response, Option<String>), DownloadError> {
        let mut url = self.endpoint.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            let parts = self.repo.split('/').chain(["resolve", "main"]).chain(file.split('/'));
            path.pop_if_empty().extend(parts);
        }
        let mut version = None;
        for _ in 0..=MAX_REDIRECTS {
            let on_hub = url.origin() == self.endpoint.origin();
            let mut request = self.client.request(method.clone(), url.clone());
            if let Some(token) = self.config.token.as_ref().filter(|_| on_hub) {
                request = request.bearer_auth(token.trim());
            }
            if offset > 0 {
                request = request.header(header::RANGE, format!("bytes={offset}-"));
            }
            let response = request.send().await.map_err(|error| self.broken(file, error))?;
            // A storage server's tag may look like a checksum without being one.
            if on_hub && version.is_none() {
                let own = text(&response, "etag").filter(|_| response.status().is_success());
                let tag = text(&response, "x-linked-etag").or(own);
                version = tag.map(|tag| tag.trim_matches('"').to_owned());
            }
            let next = text(&response, "location").and_then(|next| url.join(next).ok());
            match next.filter(|_| response.status().is_redirection()) {
                Some(next) => url = next,
                None => return Ok((response, version)),
            }
        }
        Err(Problem::new(format!("too many redirects for {}/{file}", self.repo)).into())
    }

    fn broken(&self, file: &str, error: reqwest::Error) -> DownloadError {
        // The address of a storage server is signed, and so a secret.
        let error = error.without_url();
        let problem = Problem::caused(format!("cannot download {}/{file}", self.repo), &error);
        DownloadError::Transient(
            problem.hint("check the network and try again; it will resume"),
            PAUSE,
        )
    }

    fn refusal(&self, file: &str, response: &Response) -> DownloadError {
        let (repo, status) = (&self.repo, response.status());
        let problem = |message: String, hint: &str| Problem::new(message).hint(hint);
        match (text(response, "x-error-code"), status.as_u16()) {
            (Some("GatedRepo"), _) => DownloadError::Refused(problem(
                format!("{repo} is gated"),
                &format!("ask for access at {ENDPOINT}/{repo}, then set HF_TOKEN to your token"),
            )),
            (Some("RepoNotFound" | "RevisionNotFound"), _) => DownloadError::Refused(problem(
                format!("the hub has no {repo}"),
                "check the name; if it is private, set HF_TOKEN",
            )),
            (_, 404) => {
                DownloadError::NoSuchFile(Problem::new(format!("{repo} has no file {file}")))
            }
            (_, 401 | 403) => DownloadError::Refused(problem(
                format!("the hub refused {repo} ({status})"),
                "check the name, and that HF_TOKEN is valid and may read it",
            )),
            (_, 429) => {
                let seconds = seconds_to_wait(response).unwrap_or(5);
                let hint = format!("try again in {seconds} s; HF_TOKEN raises the limit");
                let message = "the hub's rate limit is reached".to_owned();
                DownloadError::Transient(problem(message, &hint), Duration::from_secs(seconds))
            }
            _ => {
                let message = format!("the hub answered {status} for {repo}/{file}");
                DownloadError::Transient(problem(message, "try again later"), PAUSE)
            }
        }
    }
}

fn text<'a>(response: &'a Response, header: &str) -> Option<&'a str> {
    response.headers().get(header)?.to_str().ok()
}

fn seconds_to_wait(response: &Response) -> Option<u64> {
    let mut fields = text(response, "ratelimit").unwrap_or_default().split([';', ',']);
    let reset = fields.find_map(|field| field.trim().strip_prefix("t="));
    reset.or(text(response, "retry-after"))?.parse().ok()
}

/// The start of a file, with a note of the version that it is the start of.
struct Partial {
    data: PathBuf,
    note: PathBuf,
}

impl Partial {
    fn beside(target: &Path) -> Self {
        Self {
            data: target.with_added_extension("part"),
            note: target.with_added_extension("etag"),
        }
    }

    async fn len(&self) -> u64 {
        fs::metadata(&self.data).await.map_or(0, |metadata| metadata.len())
    }

    async fn version(&self) -> String {
        fs::read_to_string(&self.note).await.unwrap_or_default()
    }

    async fn start(&self, version: &str) -> std::io::Result<()> {
        if let Some(folder) = self.data.parent() {
            fs::create_dir_all(folder).await?;
        }
        fs::write(&self.data, "").await?;
        fs::write(&self.note, version).await
    }

    async fn goes_on_in(&self, response: &Response, version: Option<String>) -> bool {
        let (start, noted) = (format!("bytes {}-", self.len().await), self.version().await);
        text(response, "content-range").is_some_and(|range| range.starts_with(&start))
            && version.is_none_or(|version| version == noted)
    }

    /// The version of a large file is its SHA-256.
    async fn matches_checksum(&self) -> Result<bool, Problem> {
        let (version, path) = (self.version().await, self.data.clone());
        if version.len() != 64 || !version.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(true);
        }
        work::run("cannot check the download", move |_| {
            Ok(sha256::of_reader(std::fs::File::open(path)?)?.eq_ignore_ascii_case(&version))
        })
        .await
    }

    async fn discard(&self) {
        for path in [&self.data, &self.note] {
            fs::remove_file(path).await.ok();
        }
    }
}
