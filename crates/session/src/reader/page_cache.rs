//! Fetched pages that the tasks of one evaluation, or the samples of one question, share.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use jiff::civil::Date;
use sleuth_agent::Problem;
use sleuth_agent::lock;
use sleuth_platform::Folder;
use sleuth_platform::files::blocking;
use tokio::time::Instant;
use url::Url;

use super::SavedFile;

const MAX_FILE_BYTES: u64 = 20_000_000;
const MAX_BYTES: usize = 200_000_000;
/// What an entry takes besides its files, so that empty pages cannot pile up.
const ENTRY_BYTES: usize = 10_000;

type Key = (Url, Option<Date>);
/// Locked while its page is being fetched, so that others wait for that fetch.
type Slot = Arc<tokio::sync::Mutex<Option<Arc<Page>>>>;

/// The caches in use in this process, by the run that they belong to.
#[derive(Default)]
pub struct PageCaches(Mutex<HashMap<String, Weak<Mutex<Pages>>>>);

/// One run's access to a cache, which lasts as long as some run holds it.
#[derive(Clone)]
pub struct PageCache {
    pages: Arc<Mutex<Pages>>,
    is_bypassed: Arc<AtomicBool>,
}

#[derive(Default)]
struct Pages {
    slots: HashMap<Key, Slot>,
    /// The oldest first, each with its size.
    filled: VecDeque<(Key, usize)>,
    bytes: usize,
}

struct Page {
    saved: SavedFile,
    files: Vec<(String, Vec<u8>)>,
}

impl PageCaches {
    pub fn open(&self, run: &str) -> PageCache {
        let mut caches = lock(&self.0);
        caches.retain(|_, pages| pages.strong_count() > 0);
        let pages = caches.get(run).and_then(Weak::upgrade).unwrap_or_default();
        caches.insert(run.to_owned(), Arc::downgrade(&pages));
        PageCache { pages, is_bypassed: Arc::default() }
    }
}

impl PageCache {
    /// A run that may have logged in sees pages of its own, so it neither takes nor gives any more.
    pub(super) fn bypass(&self) {
        self.is_bypassed.store(true, Relaxed);
    }

    /// Copies the page into `folder`, or else lets `fetch` put it there.
    pub(super) async fn get_or_fetch(
        &self,
        key: Key,
        folder: &Folder,
        wait_until: Instant,
        fetch: impl Future<Output = Result<SavedFile, Problem>>,
    ) -> Result<SavedFile, Problem> {
        if self.is_bypassed.load(Relaxed) {
            return fetch.await;
        }
        let slot = Arc::clone(lock(&self.pages).slots.entry(key.clone()).or_default());
        let Ok(mut kept) = tokio::time::timeout_at(wait_until, slot.lock()).await else {
            return fetch.await;
        };
        let folder = folder.clone();
        if let Some(page) = kept.clone() {
            return blocking(move || page.copy_into(&folder)).await;
        }
        let fetched = fetch.await;
        if let Some(saved) = fetched.clone().ok().filter(|saved| !saved.is_fallback) {
            *kept = blocking(move || Page::read(saved, &folder)).await.ok().map(Arc::new);
        }
        let bytes = kept.iter().flat_map(|page| &page.files).map(|(_, bytes)| bytes.len()).sum();
        lock(&self.pages).account(key, bytes);
        fetched
    }
}

impl Pages {
    fn account(&mut self, key: Key, file_bytes: usize) {
        self.filled.push_back((key, file_bytes + ENTRY_BYTES));
        self.bytes += file_bytes + ENTRY_BYTES;
        while self.bytes > MAX_BYTES
            && let Some((oldest, bytes)) = self.filled.pop_front()
        {
            self.slots.remove(&oldest);
            self.bytes -= bytes;
        }
    }
}

impl Page {
    fn read(saved: SavedFile, folder: &Folder) -> Result<Self, Problem> {
        let names = [&saved.file].into_iter().chain(&saved.screenshot).chain(&saved.fetched);
        let read = |name: &String| Ok((name.clone(), folder.read(name, MAX_FILE_BYTES)?));
        let files = names.map(read).collect::<Result<_, Problem>>()?;
        Ok(Self { saved, files })
    }

    /// A file gets another name where its own is taken.
    fn copy_into(&self, folder: &Folder) -> Result<SavedFile, Problem> {
        let mut saved = self.saved.clone();
        let names = [&mut saved.file].into_iter().chain(&mut saved.screenshot);
        for (name, (old, bytes)) in names.chain(&mut saved.fetched).zip(&self.files) {
            *name = folder.save(old, bytes)?;
            let (before, now) = (format!("(saved as {old})"), format!("(saved as {name})"));
            for (note, original) in saved.notes.iter_mut().zip(&self.saved.notes) {
                if original.contains(&before) {
                    *note = original.replacen(&before, &now, 1);
                }
            }
        }
        Ok(saved)
    }
}
