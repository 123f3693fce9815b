//! Reads a task's page, and then what it links.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use sleuth_agent::{Event, Events, Problem, QueueTime, text};
use sleuth_session::urls::parse_url;
use sleuth_session::{
    ContextItem, DownloadError, Evidence, LoadedDocument, PendingScreenshot, ReadOptions,
    TaskReader, gathering_deadline,
};
use sleuth_store::RunLog;
use sleuth_web::Screenshots;
use tokio::time::Instant;
use url::Url;

use super::chain::Chain;
use super::clock::{Clock, backoff};
use super::endpoints::Endpoints;
use super::links;

/// A page with less text than this has not shown its task.
const BLANK_BYTES: usize = 30;
const TRIES: u32 = 7;
/// From the start of a task until the model is asked without the downloads that have not come.
const DOWNLOAD_TIME: Duration = Duration::from_secs(13);
/// What downloads still get after a slow page.
const MIN_DOWNLOAD_TIME: Duration = Duration::from_secs(6);
const MAX_UNFETCHED: usize = 10;

pub(super) struct TaskPage {
    /// The page comes first in it.
    pub(super) evidence: Evidence,
    pub(super) endpoints: Endpoints,
    /// What the page names and the evidence lacks.
    pub(super) unfetched: Vec<String>,
}

pub(super) struct PageReader<'a> {
    pub(super) reader: Arc<TaskReader>,
    pub(super) log: &'a RunLog,
    pub(super) clock: &'a Clock,
    pub(super) email: &'a str,
    pub(super) submit_url: Option<&'a Url>,
    pub(super) options: ReadOptions,
    pub(super) screenshots: Screenshots,
}

impl PageReader<'_> {
    pub(super) async fn gather(
        &self,
        chain: &mut Chain,
        page: &Url,
        screenshot: &mut Option<PendingScreenshot>,
    ) -> Result<TaskPage, Problem> {
        let (started, queued) = (Instant::now(), QueueTime::start());
        let loaded = self.open_page(page, chain.earlier.is_empty(), screenshot).await?;
        let endpoints = Endpoints::new(page, &loaded, chain, self.submit_url);
        chain.record_page(&loaded.opening(usize::MAX));
        let item = ContextItem { target: chain.current.page.clone(), loaded: Ok(loaded) };
        let mut evidence = Evidence(vec![item.logged(self.log, started)]);

        let (deadline, gathering) =
            (gathering_deadline(self.clock.limit(&chain.current)), QueueTime::start());
        let mut guesses = Vec::new();
        // A linked page often only points at the file, so files are followed one step further.
        for files_only in [false, true] {
            let (links, _) = links::unread(&evidence, page, chain, &endpoints, files_only);
            let targets = links.iter().map(|link| link.url.to_string()).collect();
            guesses.extend(
                links.into_iter().filter(|link| link.is_guess).map(|link| link.url.to_string()),
            );
            let deadline = gathering.extend(deadline);
            let download_by = queued
                .extend(started + DOWNLOAD_TIME)
                .max(Instant::now() + MIN_DOWNLOAD_TIME)
                .min(deadline);
            evidence
                .gather(self.log, targets, |target| {
                    self.read_link(page, target, download_by, deadline)
                })
                .await;
        }
        let (wanted, left) = links::unread(&evidence, page, chain, &endpoints, false);
        let mut unfetched: Vec<_> =
            wanted.iter().chain(&left).map(|link| text::one_line(&link.written, 100)).collect();
        if let more @ 1.. = unfetched.len().saturating_sub(MAX_UNFETCHED) {
            unfetched.splice(MAX_UNFETCHED.., [format!("and {more} more")]);
        }
        // A path that is not on the site was no URL, so nothing is missing.
        evidence.0.retain(|item| {
            !(guesses.contains(&item.target)
                && item.loaded.as_ref().is_err_and(|problem| problem.message.contains("HTTP 404")))
        });
        Ok(TaskPage { evidence, endpoints, unfetched })
    }

    pub(super) async fn save_screenshot(&self, pending: Option<PendingScreenshot>) {
        if let Some(pending) = pending
            && let Ok(Some(png)) = pending.await
            && let Ok(file) = self.reader.folder().save("screenshot.png", &png)
        {
            self.log.emit(Event::Screenshot { file });
        }
    }

    /// Nothing can be done without the page, so a server's fault is waited out.
    async fn open_page(
        &self,
        page: &Url,
        is_first: bool,
        screenshot: &mut Option<PendingScreenshot>,
    ) -> Result<Arc<LoadedDocument>, Problem> {
        // An address that has never worked is more likely wrong than slow.
        let (tries_at_a_fault, tries_at_a_404) =
            if is_first { (TRIES, 1) } else { (u32::MAX, TRIES) };
        let (reader, clock) = (&self.reader, self.clock);
        let options = ReadOptions { whole_page: true, ..self.options };
        let (mut url, mut tries, mut without_email) = (page.clone(), 0, None);
        loop {
            tries += 1;
            let deadline = Instant::now() + clock.one_request() * tries.min(4);
            let result = match reader
                .fetcher
                .task_page(&url, self.screenshots, screenshot, deadline)
                .await
            {
                Ok(saved) => reader.convert(saved, options, clock.overtime()).await,
                Err(failure) => {
                    let most_tries = match failure {
                        DownloadError::Transient(_) => tries_at_a_fault,
                        DownloadError::Gone(_) => tries_at_a_404,
                        DownloadError::Permanent(_) => 1,
                    };
                    let problem = Problem::from(failure);
                    if tries < most_tries && Instant::now() + backoff(tries) < clock.overtime() {
                        self.log.notice(&format!(
                            "Loading the page again, because {}.",
                            problem.message
                        ));
                        tokio::time::sleep(backoff(tries)).await;
                        continue;
                    }
                    Err(problem)
                }
            };
            if let Some(first) = without_email {
                return fuller(first, result);
            }
            match self.with_email(&url, &result) {
                Some(with_email) => (url, without_email) = (with_email, Some(result)),
                None => return result,
            }
        }
    }

    async fn read_link(
        &self,
        page: &Url,
        target: String,
        download_by: Instant,
        deadline: Instant,
    ) -> Result<Arc<LoadedDocument>, Problem> {
        let url = parse_url(&target)?;
        let same_origin = url.origin() == page.origin();
        let options = ReadOptions { whole_page: same_origin, ..self.options };
        let queued = QueueTime::start();
        let first = self.reader.read_url(&url, options, download_by, deadline).await;
        match self.with_email(&url, &first).filter(|_| same_origin) {
            Some(url) => {
                let [download_by, deadline] = [download_by, deadline].map(|at| queued.extend(at));
                fuller(first, self.reader.read_url(&url, options, download_by, deadline).await)
            }
            None => first,
        }
    }

    /// Some pages stay blank, or only ask for it, until the address holds `email`.
    fn with_email(&self, url: &Url, result: &Result<Arc<LoadedDocument>, Problem>) -> Option<Url> {
        let wanted = match result {
            Ok(loaded) => {
                loaded.document.format == "html"
                    && (is_blank(loaded) || asks_for_email(loaded.own_text()))
            }
            Err(problem) => asks_for_email(&problem.message),
        };
        let mut url = Some(url.clone())
            .filter(|url| wanted && url.query_pairs().all(|(name, _)| name != "email"))?;
        url.query_pairs_mut().append_pair("email", self.email);
        Some(url)
    }
}

type Read = Result<Arc<LoadedDocument>, Problem>;

/// The loaded with `email`, unless it shows no more than the one without.
fn fuller(without: Read, with: Read) -> Read {
    match (&without, &with) {
        (Ok(without), Ok(with))
            if !is_blank(with) && with.document.markdown != without.document.markdown =>
        {
            Ok(Arc::clone(with))
        }
        (Ok(_), _) | (_, Err(_)) => without,
        (Err(_), Ok(_)) => with,
    }
}

fn is_blank(loaded: &LoadedDocument) -> bool {
    let body = loaded.document.markdown.lines().filter(|line| !line.starts_with('#'));
    body.map(|line| line.trim().len()).sum::<usize>() < BLANK_BYTES
}

fn asks_for_email(text: &str) -> bool {
    let text = text.to_lowercase();
    let asks = text.contains("email")
        && ["missing", "required", "provide", "add "].iter().any(|word| text.contains(word));
    (text.contains("?email=") && text.len() < 1_500) || (asks && text.len() < 400)
}

/// The same for the same task, whatever ids its address carries.
pub(super) fn fingerprint(page: &Url, evidence: &Evidence) -> u64 {
    const ID_BYTES: usize = 8;
    let (ids, plain): (Vec<_>, Vec<_>) =
        page.query_pairs().partition(|(_, value)| value.len() >= ID_BYTES);
    let mut hasher = DefaultHasher::new();
    (page.path(), plain).hash(&mut hasher);
    for loaded in evidence.documents() {
        ids.iter()
            .fold(loaded.document.markdown.clone(), |text, (_, id)| text.replace(id.as_ref(), ""))
            .hash(&mut hasher);
    }
    hasher.finish()
}
