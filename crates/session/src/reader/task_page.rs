//! Fetches a task's page, on which any script or style may matter.

use sleuth_agent::{Event, QueueTime};
use sleuth_web::{Fetch, FetchError, Prefetched, Screenshots};
use tokio::task::JoinHandle;
use tokio::time::Instant;
use url::Url;

use super::SavedFile;
use super::fetcher::{DownloadError, Fetcher, refused};

/// As a browser asks, for a site that gives JSON to other clients.
const ACCEPT: &str = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8";

/// A PNG of a page that is still being taken.
pub type PendingScreenshot = JoinHandle<Option<Vec<u8>>>;

impl Fetcher {
    /// Uses the browser unless it is sure to add nothing. `screenshot` is filled if one is taken.
    pub async fn task_page(
        &self,
        url: &Url,
        screenshots: Screenshots,
        screenshot: &mut Option<PendingScreenshot>,
        deadline: Instant,
    ) -> Result<SavedFile, DownloadError> {
        let headers = vec![("accept".into(), ACCEPT.into())];
        let sent =
            self.network.web.send(Fetch { headers, ..Fetch::get(url.clone()) }, deadline).await;
        let prefetched = match sent {
            Err(error @ FetchError::Refused(_)) => return Err(error.into()),
            Err(error) if Instant::now() >= deadline => return Err(error.into()),
            // Some sites turn away all but a real browser.
            Err(_) => None,
            Ok(response) if response.status == 403 => None,
            Ok(response) => match (response.media_type().as_str(), response.status) {
                ("text/html" | "application/xhtml+xml", _) | ("", ..400) => {
                    Prefetched::read(response).await
                }
                (_, status @ 400..) => {
                    return Err(refused(
                        url,
                        status,
                        &response.text(20_000).await.unwrap_or_default(),
                    ));
                }
                _ => return Ok(self.save_response(response).await?),
            },
        };
        let mut address = prefetched.as_ref().map_or(url, |page| &page.url).clone();
        if address.fragment().is_none() {
            address.set_fragment(url.fragment());
        }
        match prefetched.as_ref().and_then(|page| Some((page.status, page.plain_html()?))) {
            Some((status @ 400.., html)) => Err(refused(url, status, html)),
            Some((_, html)) if screenshots != Screenshots::Always => {
                self.save_page(&address, html).map_err(DownloadError::Permanent)
            }
            _ => {
                self.render(&address, prefetched.as_ref(), screenshots, screenshot, deadline).await
            }
        }
    }

    async fn render(
        &self,
        url: &Url,
        prefetched: Option<&Prefetched>,
        screenshots: Screenshots,
        screenshot: &mut Option<PendingScreenshot>,
        deadline: Instant,
    ) -> Result<SavedFile, DownloadError> {
        let (web, queued) = (&self.network.web, QueueTime::start());
        let rendered = web.render_with_screenshot(url, prefetched, screenshots, deadline).await;
        let deadline = queued.extend(deadline);
        let page = match rendered {
            Ok((page, _)) if page.status >= 400 => {
                return Err(refused(url, page.status, &page.html));
            }
            Ok((page, _)) if page.file_type.is_some() => return self.download(url, deadline).await,
            Ok((page, pending)) => {
                *screenshot = pending;
                page
            }
            Err(problem) if Instant::now() >= deadline => {
                return Err(DownloadError::Transient(problem));
            }
            // A plain fetch tells a server's fault from the browser's, and may be enough.
            Err(problem) => {
                let saved = self.download_once(url, deadline).await?;
                return match (self.needs_scripts(&saved), self.network.browser.warm().await) {
                    (false, _) => Ok(saved),
                    (true, Ok(_)) => Err(DownloadError::Transient(problem)),
                    (true, Err(no_browser)) => Err(DownloadError::Permanent(no_browser)),
                };
            }
        };
        let saved = self.save_rendered(page).map_err(DownloadError::Permanent)?;
        if let Some(file) = saved.screenshot.clone() {
            self.events.emit(Event::Screenshot { file });
        }
        Ok(saved)
    }
}
