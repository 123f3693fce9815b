//! Reads a URL or a file of the task's folder into Markdown and attachments.

use std::sync::{Arc, Mutex, MutexGuard};

use sleuth_agent::lock;
use sleuth_agent::{Events, Mask, Media, Problem, QueueTime};
use sleuth_documents::Options;
use sleuth_platform::Folder;
use tokio::time::Instant;
use url::Url;

use super::cache::DocumentCache;
use super::fetcher::Fetcher;
use super::masked_folder::MaskedFolder;
use super::media::MediaReader;
use super::{
    Converters, LoadedDocument, Network, PageCache, ReadOptions, SavedFile, duckdb, tables,
};
use crate::PythonService;
use crate::urls::parse_url;

pub struct TaskReader {
    pub fetcher: Fetcher,
    media: MediaReader,
    python: Option<PythonService>,
    cache: Mutex<DocumentCache>,
}

impl TaskReader {
    pub(crate) fn new(
        folder: Folder,
        network: Network,
        converters: Converters,
        python: Option<PythonService>,
        mask: Arc<Mask>,
        events: Arc<dyn Events>,
    ) -> Self {
        let media = MediaReader { converters, folder: folder.clone(), events: Arc::clone(&events) };
        let fetcher = Fetcher { network, files: MaskedFolder { folder, mask }, events };
        Self { fetcher, media, python, cache: Mutex::default() }
    }

    pub fn folder(&self) -> &Folder {
        &self.files().folder
    }

    pub fn files(&self) -> &MaskedFolder {
        &self.fetcher.files
    }

    /// Reads a URL, or a file in the task's folder.
    pub async fn read(
        &self,
        target: String,
        options: ReadOptions,
        deadline: Instant,
    ) -> Result<Arc<LoadedDocument>, Problem> {
        if target.contains("://") || target.starts_with("file:/") {
            return self.read_url(&parse_url(&target)?, options, deadline, deadline).await;
        }
        let downloaded = self.cache().files.get(&target).cloned();
        self.convert(downloaded.unwrap_or_else(|| SavedFile::file(&target)), options, deadline)
            .await
    }

    /// Converting may go on after `download_by`, since a transcript is slow and worth the wait.
    pub async fn read_url(
        &self,
        url: &Url,
        options: ReadOptions,
        download_by: Instant,
        deadline: Instant,
    ) -> Result<Arc<LoadedDocument>, Problem> {
        let (key, queued) = ((url.clone(), options.as_of), QueueTime::start());
        let cached = self.cache().urls.get(&key).cloned();
        let saved = match cached.filter(|saved| self.folder().open(&saved.file).is_ok()) {
            Some(saved) => saved,
            None => {
                let fetch = Box::pin(self.fetcher.fetch(url, options.as_of, download_by, deadline));
                match &self.fetcher.network.page_cache {
                    Some(shared) => {
                        shared.get_or_fetch(key.clone(), self.folder(), download_by, fetch).await?
                    }
                    None => fetch.await?,
                }
            }
        };
        self.cache().urls.insert(key, saved.clone());
        self.convert(saved, options, queued.extend(deadline)).await
    }

    pub async fn convert(
        &self,
        saved: SavedFile,
        options: ReadOptions,
        deadline: Instant,
    ) -> Result<Arc<LoadedDocument>, Problem> {
        let file = self.folder().open(&saved.file)?.metadata().ok();
        let (size, changed) = file.map_or((0, None), |file| (file.len(), file.modified().ok()));
        let key = (saved.file.clone(), size, changed, options);
        if let Some(loaded) = self.cache().get(&key) {
            return Ok(loaded);
        }
        self.cache().files.insert(saved.file.clone(), saved.clone());

        let parsing = Options {
            preview: options.preview,
            ocr: !options.sees,
            media_type: saved.media_type.clone(),
            url: saved.url.clone(),
            whole_page: options.whole_page || saved.all_content,
        };
        let (converters, queued) = (&self.media.converters, QueueTime::start());
        let mut document = if options.computes && saved.url.is_none() {
            converters.parse_cached(self.folder(), &saved.file, &parsing, deadline).await?
        } else {
            converters.documents.read(self.folder(), &saved.file, &parsing, deadline).await?
        };
        if let ("duckdb", Some(python)) = (document.format.as_str(), &self.python) {
            let bytes = self.database_bytes();
            document = duckdb::preview(python, self.folder(), &saved.file, bytes, deadline).await?;
        }
        if options.computes {
            tables::save_as_csv(self.folder(), &saved.file, &mut document);
        }
        let own_bytes = document.markdown.len();
        for note in &saved.notes {
            document.markdown.extend(["\n\n", note]);
        }
        let mut loaded = LoadedDocument { saved, document, own_bytes, attachments: Vec::new() };
        self.media.attach_or_transcribe(&mut loaded, options, queued.extend(deadline)).await;

        let loaded = Arc::new(loaded);
        self.cache().insert(key, Arc::clone(&loaded));
        Ok(loaded)
    }

    /// The room for the preview of a database.
    pub fn database_bytes(&self) -> usize {
        let usual = self.media.converters.documents.limits().preview_bytes;
        usual.saturating_mul(sleuth_documents::DATABASE_SHARES)
    }

    /// An image, or a page of a PDF, in a form that a model takes.
    pub(crate) async fn picture(
        &self,
        file: &str,
        page: Option<u32>,
        deadline: Instant,
    ) -> Result<Media, Problem> {
        self.media.converters.documents.picture(self.folder(), file, page, deadline).await
    }

    /// The file that holds each URL that was read, before and after any redirect.
    pub(crate) fn downloads(&self) -> Vec<(String, String)> {
        let cache = self.cache();
        let asked = cache.urls.iter().map(|((url, _), saved)| (Some(url), saved));
        let all = cache.files.values().map(|saved| (saved.url.as_ref(), saved)).chain(asked);
        all.filter_map(|(url, saved)| Some((url?.to_string(), saved.file.clone()))).collect()
    }

    /// After a login or a POST, a URL may show something else.
    pub(crate) fn forget_urls(&self) {
        self.cache().urls.clear();
        self.fetcher.network.page_cache.iter().for_each(PageCache::bypass);
    }

    pub fn clear_cache(&self) {
        *self.cache() = DocumentCache::default();
    }

    fn cache(&self) -> MutexGuard<'_, DocumentCache> {
        lock(&self.cache)
    }
}
