//! Parses many files, each content once.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::SystemTime;

use futures::StreamExt;
use sleuth_agent::Problem;
use sleuth_agent::lock;
use sleuth_documents::{Document, Options, parts_folder};
use sleuth_platform::Folder;
use sleuth_platform::files::blocking;
use tokio::time::Instant;

use super::indexed::{Content, IndexedFile};
use crate::Converters;
use crate::reader::CacheEntry;

/// One child process parses this many files, or this many bytes.
const BATCH_FILES: usize = 400;
const BATCH_BYTES: u64 = 500_000;
/// Of a larger table, only the preview is searched. Its rows are for Python.
const MAX_WHOLE_TABLE_BYTES: u64 = 300_000;
/// Past this much text, further files are searched by their previews.
const MAX_TEXT_BYTES: usize = 200_000_000;

/// A file's name, size and time, since Python may change it.
type Version = (String, u64, Option<SystemTime>);

pub(crate) struct FileIndex {
    folder: Folder,
    converters: Converters,
    known: Mutex<HashMap<Version, Arc<Content>>>,
    text_bytes: AtomicUsize,
}

struct Unparsed {
    version: Version,
    entry: Option<CacheEntry>,
}

impl FileIndex {
    pub(crate) fn new(folder: Folder, converters: Converters) -> Self {
        Self { folder, converters, known: Mutex::default(), text_bytes: AtomicUsize::new(0) }
    }

    /// Every file of the task's folder.
    pub(crate) async fn all(self: &Arc<Self>, ocr: bool, deadline: Instant) -> Vec<IndexedFile> {
        self.with_members(self.names().await, ocr, deadline).await
    }

    /// The files `names`, and the members of the archives among them, sorted by name.
    pub(super) async fn with_members(
        self: &Arc<Self>,
        mut names: Vec<String>,
        ocr: bool,
        deadline: Instant,
    ) -> Vec<IndexedFile> {
        let (mut all, mut seen) = (Vec::new(), HashSet::new());
        loop {
            names.retain(|name| seen.insert(name.clone()));
            let files = self.index(names, ocr, deadline).await;
            let archives =
                files.iter().filter(|it| it.content.as_ref().is_ok_and(|it| it.is_archive()));
            let unpacked: HashSet<_> = archives.map(|file| parts_folder(&file.name)).collect();
            all.extend(files);
            if unpacked.is_empty() {
                all.sort_by(|a, b| a.name.cmp(&b.name));
                return all;
            }
            names = self.names().await;
            names.retain(|name| {
                name.match_indices('/').any(|(at, _)| unpacked.contains(name.split_at(at + 1).0))
            });
        }
    }

    pub(super) async fn names(&self) -> Vec<String> {
        let folder = self.folder.clone();
        let names = blocking(move || Ok(folder.files().into_iter().map(|it| it.0).collect()));
        names.await.unwrap_or_default()
    }

    async fn index(
        self: &Arc<Self>,
        names: Vec<String>,
        ocr: bool,
        deadline: Instant,
    ) -> Vec<IndexedFile> {
        let this = Arc::clone(self);
        let look = move || Ok(names.into_iter().map(|name| this.look_up(name, ocr)).collect());
        let looked_up: Vec<_> = blocking(look).await.unwrap_or_default();
        let (mut files, mut unparsed) = (Vec::new(), Vec::new());
        for file in looked_up {
            match file {
                Ok(file) => files.push(file),
                Err(file) => unparsed.push(file),
            }
        }
        let parsing =
            batches(unparsed).into_iter().map(|batch| Arc::clone(self).parse(batch, ocr, deadline));
        let at_once = self.converters.documents.limits().workers.max(1);
        let parsing = futures::stream::iter(parsing.collect::<Vec<_>>()).buffer_unordered(at_once);
        files.extend(parsing.concat().await);
        files
    }

    /// In memory, then on disk. It blocks.
    fn look_up(&self, name: String, ocr: bool) -> Result<IndexedFile, Unparsed> {
        let file = self.folder.open(&name).ok().and_then(|file| file.metadata().ok());
        let (bytes, time) = file.map_or((0, None), |file| (file.len(), file.modified().ok()));
        let version = (name.clone(), bytes, time);
        if let Some(content) = self.known().get(&version).cloned() {
            return Ok(IndexedFile { name, bytes, content: Ok(content) });
        }
        let entry = self.converters.parsed.entry(&self.folder, &name, &format!("index {ocr}"));
        match entry.as_ref().filter(|_| self.has_room()).and_then(CacheEntry::get) {
            Some(content) => Ok(self.remember(version, Ok(content))),
            None => Err(Unparsed { version, entry }),
        }
    }

    async fn parse(
        self: Arc<Self>,
        batch: Vec<Unparsed>,
        ocr: bool,
        deadline: Instant,
    ) -> Vec<IndexedFile> {
        let names: Vec<_> = batch.iter().map(|file| file.version.0.clone()).collect();
        let options = Options { preview: true, ocr, whole_page: true, ..Options::default() };
        let previews = self.read(&names, &options, deadline).await;
        let wants_whole = |file: &Unparsed, preview: &Document| {
            let is_large_table =
                !preview.tables.is_empty() && file.version.1 > MAX_WHOLE_TABLE_BYTES;
            !preview.complete && preview.format != "archive" && !is_large_table
        };
        let long = batch.iter().zip(&previews).filter(|(file, preview)| {
            self.has_room() && preview.as_ref().is_ok_and(|preview| wants_whole(file, preview))
        });
        let long: Vec<_> = long.map(|(file, _)| file.version.0.clone()).collect();
        let wholes = self.read(&long, &Options { ocr, ..Options::default() }, deadline).await;
        let mut wholes: HashMap<_, _> = long.into_iter().zip(wholes).collect();

        let finish = move |(file, preview): (Unparsed, Result<Document, Problem>)| {
            let content = preview.map(|preview| {
                let (name, wanted_whole) = (&file.version.0, wants_whole(&file, &preview));
                let content = Content::new(name, preview, wholes.remove(name).and_then(Result::ok));
                // What ran out of time may do better next time, and each task unpacks its archives.
                if (content.is_whole || !wanted_whole) && !content.is_archive() {
                    file.entry.iter().for_each(|entry| entry.put(&content));
                }
                content
            });
            self.remember(file.version, content)
        };
        let files = blocking(move || Ok(batch.into_iter().zip(previews).map(finish).collect()));
        files.await.unwrap_or_default()
    }

    async fn read(
        &self,
        names: &[String],
        options: &Options,
        deadline: Instant,
    ) -> Vec<Result<Document, Problem>> {
        match names {
            // It may be a long document, which `read` will want too.
            [name] => {
                vec![self.converters.parse_cached(&self.folder, name, options, deadline).await]
            }
            _ => {
                self.converters.documents.read_several(&self.folder, names, options, deadline).await
            }
        }
    }

    fn remember(&self, version: Version, content: Result<Content, Problem>) -> IndexedFile {
        let (name, bytes, content) = (version.0.clone(), version.1, content.map(Arc::new));
        if let Ok(content) = &content {
            self.text_bytes.fetch_add(content.text_bytes(), Relaxed);
            self.known().insert(version, Arc::clone(content));
        }
        IndexedFile { name, bytes, content }
    }

    fn has_room(&self) -> bool {
        self.text_bytes.load(Relaxed) < MAX_TEXT_BYTES
    }

    fn known(&self) -> MutexGuard<'_, HashMap<Version, Arc<Content>>> {
        lock(&self.known)
    }
}

/// Small files go first, so that a deadline leaves out the fewest.
fn batches(mut files: Vec<Unparsed>) -> Vec<Vec<Unparsed>> {
    files.sort_by_key(|file| file.version.1);
    let (mut batches, mut bytes): (Vec<Vec<_>>, _) = (Vec::new(), 0);
    for file in files {
        bytes += file.version.1;
        match batches.last_mut().filter(|it| it.len() < BATCH_FILES && bytes <= BATCH_BYTES) {
            Some(batch) => batch.push(file),
            None => {
                bytes = file.version.1;
                batches.push(vec![file]);
            }
        }
    }
    batches
}
