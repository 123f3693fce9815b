//! Turns a URL into a file in the task's folder: plainly if that is enough, else by browser.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use jiff::civil::Date;
use sleuth_agent::{Events, Problem, text};
use sleuth_web::sources::{Located, Sources};
use sleuth_web::{Browser, Fetch, FetchError, Rendered, Response, WebSession};
use tokio::time::Instant;
use url::Url;

use super::masked_folder::MaskedFolder;
use super::{PageCache, SavedFile};

const TRIES: u32 = 5;
const SNIFFED_BYTES: u64 = 2_000_000;
/// Of JSON that a page fetched. The rest is in its file.
const SHOWN_JSON_BYTES: usize = 1_500;

/// A run's way to the web.
#[derive(Clone)]
pub struct Network {
    pub web: Arc<WebSession>,
    pub sources: Arc<Sources>,
    pub browser: Browser,
    pub fetch_timeout: Duration,
    pub offline: bool,
    pub page_cache: Option<PageCache>,
}

pub struct Fetcher {
    pub(crate) network: Network,
    pub(super) files: MaskedFolder,
    pub(super) events: Arc<dyn Events>,
}

pub enum DownloadError {
    /// The page is gone, so an archive may have it.
    Gone(Problem),
    /// The same request may work in a moment.
    Transient(Problem),
    Permanent(Problem),
}

impl From<FetchError> for DownloadError {
    fn from(error: FetchError) -> Self {
        if error.is_transient() {
            Self::Transient(error.into())
        } else {
            Self::Permanent(error.into())
        }
    }
}

impl From<DownloadError> for Problem {
    fn from(
        (DownloadError::Gone(problem)
        | DownloadError::Transient(problem)
        | DownloadError::Permanent(problem)): DownloadError,
    ) -> Self {
        problem
    }
}

impl Fetcher {
    pub(super) async fn fetch(
        &self,
        url: &Url,
        as_of: Option<Date>,
        download_by: Instant,
        deadline: Instant,
    ) -> Result<SavedFile, Problem> {
        let (sources, web) = (&self.network.sources, &self.network.web);
        if let Some(located) = sources.locate(web, url, as_of, deadline).await? {
            return self.save_located(located).await;
        }
        let problem = match self.download(url, download_by).await {
            Ok(saved) => return Ok(self.with_scripts_run(saved, deadline).await),
            Err(_) if download_by < deadline && download_by <= Instant::now() => {
                return Err(
                    Problem::new("it has not arrived yet").hint("`read` it if the task needs it")
                );
            }
            Err(DownloadError::Permanent(problem)) => return Err(problem),
            Err(DownloadError::Gone(problem) | DownloadError::Transient(problem)) => problem,
        };
        match sources.archived(web, url, download_by).await {
            Ok(Some(located)) => {
                Ok(self.save_located(located).await?.after_fault(&problem.message))
            }
            Ok(None) | Err(_) => Err(problem),
        }
    }

    async fn save_located(&self, located: Located) -> Result<SavedFile, Problem> {
        let about_video = |markdown: &str| {
            self.files.save("video.md", markdown.as_bytes()).map(|name| SavedFile::file(&name))
        };
        match located {
            Located::Html { url, html, note } => {
                Ok(SavedFile { all_content: true, ..self.save_page(&url, &html)? }.with_note(&note))
            }
            Located::Address { url, note, response } => {
                Ok(SavedFile { url: Some(url), ..self.save_response(*response).await? }
                    .with_note(&note))
            }
            Located::Text { markdown } => about_video(&markdown),
            Located::Video { url, title, why } => {
                let title = title.map_or(String::new(), |title| format!("# {title}\n\n"));
                Ok(SavedFile {
                    video: Some(url),
                    ..about_video(&format!("{title}There is no transcript: {why}"))?
                })
            }
        }
    }

    /// Fetches plainly, whatever the address holds, and retries after a transient fault.
    pub(crate) async fn download(
        &self,
        url: &Url,
        deadline: Instant,
    ) -> Result<SavedFile, DownloadError> {
        let mut pause = Duration::from_millis(50);
        for _ in 1..TRIES {
            // After a request that hung, another would likely use up the time as well.
            let started = Instant::now();
            match self.download_once(url, deadline).await {
                Err(DownloadError::Transient(_))
                    if Instant::now() + pause + started.elapsed() < deadline
                        && started.elapsed() < self.network.fetch_timeout =>
                {
                    tokio::time::sleep(pause).await;
                }
                settled => return settled,
            }
            pause *= 3;
        }
        self.download_once(url, deadline).await
    }

    pub(super) async fn download_once(
        &self,
        url: &Url,
        deadline: Instant,
    ) -> Result<SavedFile, DownloadError> {
        let response = self.network.web.send(Fetch::get(url.clone()), deadline).await?;
        if response.status >= 400 {
            let status = response.status;
            return Err(refused(url, status, &response.text(20_000).await.unwrap_or_default()));
        }
        Ok(self.save_response(response).await?)
    }

    pub(super) async fn save_response(&self, response: Response) -> Result<SavedFile, FetchError> {
        let (url, media_type) =
            (response.url.clone(), response.header("content-type").map(str::to_owned));
        let name = response.save(&self.files.folder).await?.name;
        let name = self.files.mask_download(name).await.map_err(FetchError::Permanent)?;
        Ok(SavedFile { url: Some(url), media_type, ..SavedFile::file(&name) })
    }

    /// The rendered page if this one needs its scripts, else the same file.
    async fn with_scripts_run(&self, saved: SavedFile, deadline: Instant) -> SavedFile {
        let Some(url) = saved.url.as_ref().filter(|_| self.needs_scripts(&saved)) else {
            return saved;
        };
        let rendered =
            self.network.web.render(url, deadline).await.and_then(|page| match page.status {
                400.. => Err(refused(url, page.status, &page.html).into()),
                _ => self.save_rendered(page),
            });
        match rendered {
            Ok(rendered) => rendered,
            Err(problem) => {
                saved.after_fault(&format!("The page's scripts could not be run: {problem}"))
            }
        }
    }

    pub(super) fn needs_scripts(&self, saved: &SavedFile) -> bool {
        let mut start = Vec::new();
        saved.media_type.as_ref().is_some_and(|media_type| media_type.contains("html"))
            && self
                .files
                .folder
                .open(&saved.file)
                .is_ok_and(|file| file.take(SNIFFED_BYTES).read_to_end(&mut start).is_ok())
            && sleuth_web::needs_scripts(&String::from_utf8_lossy(&start))
    }

    pub(super) fn save_page(&self, url: &Url, html: &str) -> Result<SavedFile, Problem> {
        let file = self.save_text(url, "html", html)?;
        Ok(SavedFile {
            url: Some(url.clone()),
            media_type: Some("text/html; charset=utf-8".into()),
            ..SavedFile::file(&file)
        })
    }

    /// Saves what `url` gave under the last step of its path.
    fn save_text(&self, url: &Url, extension: &str, text: &str) -> Result<String, Problem> {
        let step = url.path_segments().and_then(|mut steps| steps.rfind(|step| !step.is_empty()));
        let stem = step.unwrap_or("index").trim_end_matches(&format!(".{extension}"));
        self.files.save(&format!("{stem}.{extension}"), text.as_bytes())
    }

    pub(crate) fn save_rendered(&self, page: Rendered) -> Result<SavedFile, Problem> {
        let mut saved = self.save_page(&page.url, &page.html)?;
        let shown =
            |text: &str, max_bytes| text::clip(&self.files.mask.masked(text.trim()), max_bytes);
        if !page.console.is_empty() {
            saved
                .notes
                .push(format!("Console output:\n{}", shown(&page.console.join("\n"), 3_000)));
        }
        for (url, json) in &page.fetched {
            let file = self.save_text(url, "json", json)?;
            saved.notes.push(format!(
                "The page fetched {url} (saved as {file}):\n{}",
                shown(json, SHOWN_JSON_BYTES)
            ));
            saved.fetched.push(file);
        }
        saved.notes.extend(page.notes.iter().map(|note| format!("[{note}]")));
        saved.screenshot = page
            .screenshot
            .map(|png| self.files.folder.save("screenshot.png", &png))
            .transpose()?;
        Ok(saved)
    }
}

/// A short error page often says what the request lacked.
pub(super) fn refused(url: &Url, status: u16, body: &str) -> DownloadError {
    let mut in_tag = false;
    let words = body.chars().take(5_000).map(|c| {
        let was_in_tag = in_tag;
        in_tag = c == '<' || (was_in_tag && c != '>');
        if in_tag || was_in_tag { ' ' } else { c }
    });
    let says = text::one_line(&words.collect::<String>(), 300);
    let problem = Problem::new(format!("{url} answered HTTP {status} {says}").trim_end());
    match status {
        404 | 410 => DownloadError::Gone(problem),
        408 | 429 | 500.. => DownloadError::Transient(problem),
        _ => DownloadError::Permanent(problem),
    }
}
