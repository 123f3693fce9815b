//! Copies a run's folder to and from the bucket.
//!
//! Each version of a file is an object of its own, and the table `files` says which are current. So
//! a worker that has lost its run can add objects, but cannot change what others see.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, UNIX_EPOCH};

use futures::{StreamExt, TryStreamExt};
use sleuth_agent::Problem;
use sleuth_agent::lock;
use sleuth_platform::Folder;
use sleuth_platform::files::blocking;
use sleuth_platform::sha256;
use sleuth_store::{RunFiles, SharedFiles, copies, now_millis};

use crate::bucket::Bucket;
use crate::database::{Database, Values, cell};
use crate::ownership::Fence;

const AT_ONCE: usize = 8;
const LARGE_BYTES: i64 = 1_000_000;

/// A file counts as unchanged while both stay the same. The time is in nanoseconds since 1970.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Version {
    bytes: i64,
    modified: i64,
}

impl Version {
    fn of(folder: &Folder, name: &str) -> Option<Self> {
        let file = folder.path().join(name).symlink_metadata().ok()?;
        let modified = file.modified().ok()?.duration_since(UNIX_EPOCH).unwrap_or_default();
        let modified = modified.as_nanos().try_into().unwrap_or(i64::MAX);
        Some(Self { bytes: file.len().try_into().ok()?, modified })
    }

    /// It may be half written, or change again within the same tick of the clock.
    fn is_fresh(self) -> bool {
        let settles_in = if self.bytes > LARGE_BYTES { 2_000 } else { 50 };
        (now_millis() - self.modified / 1_000_000).abs() < settles_in
    }
}

type Listing = BTreeMap<String, (Version, String)>;

pub(crate) struct BucketFiles {
    db: Database,
    bucket: Bucket,
    local: RunFiles,
    fence: Option<Fence>,
    /// One copy at a time for each run.
    turns: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
}

impl BucketFiles {
    pub(crate) fn new(db: Database, bucket: Bucket, local: RunFiles, fence: Option<Fence>) -> Self {
        Self { db, bucket, local, fence, turns: Mutex::default() }
    }

    async fn turn(&self, id: &str) -> tokio::sync::OwnedMutexGuard<()> {
        let turn = {
            let mut turns = lock(&self.turns);
            turns.retain(|_, turn| turn.strong_count() > 0);
            let turn: Arc<_> = turns.get(id).and_then(Weak::upgrade).unwrap_or_default();
            turns.insert(id.to_owned(), Arc::downgrade(&turn));
            turn
        };
        turn.lock_owned().await
    }

    async fn listing(&self, id: &str) -> Result<Listing, Problem> {
        let sql = "SELECT name, bytes, modified, object FROM files WHERE run = $1";
        let entry = |row| {
            let version = Version { bytes: cell(row, 1)?, modified: cell(row, 2)? };
            Ok((cell(row, 0)?, (version, cell(row, 3)?)))
        };
        self.db.query(sql, &[&id]).await?.iter().map(entry).collect()
    }

    /// While the run `is_at_work`, files that have only just changed are left for the next time.
    pub(crate) async fn save_changes(&self, id: &str, is_at_work: bool) -> Result<(), Problem> {
        let (_turn, folder) = (self.turn(id).await, Folder::at(&self.local.path(id))?);
        let (before, mut now) = (self.listing(id).await?, local_listing(&folder).await?);
        let gone: Vec<_> = before.keys().filter(|name| !now.contains_key(*name)).collect();
        now.retain(|name, (version, _)| {
            !(is_at_work && version.is_fresh())
                && before.get(name).is_none_or(|it| it.0 != *version)
        });
        if gone.is_empty() && now.is_empty() {
            return Ok(());
        }
        let stored: HashSet<_> = before.values().map(|(_, object)| object.as_str()).collect();
        let new = now.iter().map(|(name, (_, object))| (object.clone(), name.clone()));
        let new: HashMap<_, _> =
            new.filter(|(object, _)| !stored.contains(object.as_str())).collect();
        let folder = &folder;
        let upload = |(object, name): (String, String)| async move {
            self.bucket.upload(id, &object, folder.open(&name)?).await
        };
        futures::stream::iter(new).map(Ok).try_for_each_concurrent(AT_ONCE, upload).await?;
        self.record(id, &now, &gone).await?;

        let kept = before
            .iter()
            .filter(|(name, _)| !now.contains_key(*name) && gone.binary_search(name).is_err());
        let used: HashSet<_> = kept.chain(&now).map(|(_, (_, object))| object.as_str()).collect();
        self.bucket.delete(id, &stored.difference(&used).copied().collect::<Vec<_>>()).await
    }

    async fn record(&self, id: &str, changed: &Listing, gone: &[&String]) -> Result<(), Problem> {
        const SQL: &str = "
            WITH run AS (
                SELECT id FROM runs WHERE id = $1
                    AND ($2::bigint IS NULL OR (opening = $2 AND attempt = $3 AND finished IS NULL))
                FOR SHARE
            ), gone AS (DELETE FROM files WHERE run = (SELECT id FROM run) AND name = ANY ($4)
            ), changed AS (
                INSERT INTO files SELECT id, sha256(convert_to(name, 'UTF8')), name, bytes, modified, object
                FROM run, unnest($5::text[], $6::bigint[], $7::bigint[], $8::text[]) AS new (name, bytes, modified, object)
                ON CONFLICT (run, name_digest)
                DO UPDATE SET bytes = excluded.bytes, modified = excluded.modified, object = excluded.object)
            SELECT FROM run";
        let (opening, attempt) = self.fence.as_ref().map(|it| (it.opening, it.attempt)).unzip();
        let names: Vec<_> = changed.keys().collect();
        let ((bytes, modified), objects): ((Vec<_>, Vec<_>), Vec<_>) =
            changed.values().map(|(it, object)| ((it.bytes, it.modified), object)).unzip();
        let values: Values<'_> =
            &[&id, &opening, &attempt, &gone, &names, &bytes, &modified, &objects];
        match (self.db.query(SQL, values).await?.is_empty(), &self.fence) {
            (false, _) => Ok(()),
            (true, Some(fence)) => Err(fence.lose()),
            (true, None) => Err(Problem::new(format!("run {id} has been deleted"))),
        }
    }

    /// Says whether the object was still there.
    async fn download(
        &self,
        id: &str,
        folder: &Folder,
        name: &str,
        entry: &(Version, String),
    ) -> Result<bool, Problem> {
        let unwritten = |error| Problem::caused(format!("cannot copy {name}"), &error);
        let draft =
            tempfile::NamedTempFile::new_in(folder.path().parent().unwrap_or(folder.path()))
                .map_err(unwritten)?;
        let found = self.bucket.download(id, &entry.1, draft.reopen().map_err(unwritten)?).await?;
        if found {
            let modified = UNIX_EPOCH + Duration::from_nanos(entry.0.modified.unsigned_abs());
            draft.as_file().set_modified(modified).map_err(unwritten)?;
            folder.link(name, draft.path())?;
        }
        Ok(found)
    }
}

#[async_trait::async_trait]
impl SharedFiles for BucketFiles {
    async fn fetch(&self, id: &str) -> Result<(), Problem> {
        let is_own = self.fence.as_ref().is_some_and(|fence| fence.id == id);
        let _turn = self.turn(id).await;
        // A second round finds the files that were replaced during the first.
        for _ in 0..2 {
            let mut wanted = self.listing(id).await?;
            if wanted.is_empty() {
                break;
            }
            let folder = &Folder::at(&self.local.path(id))?;
            let here = local_listing(folder).await?;
            // A run that was at work on this machine may have left files newer than those it saved.
            wanted.retain(|name, (version, _)| {
                here.get(name).is_none_or(|(it, _)| {
                    it != version && !(is_own && it.modified > version.modified)
                })
            });
            if wanted.is_empty() || (!is_own && self.local.lock(id)?.is_none()) {
                break;
            }
            let download = |(name, entry): (String, _)| async move {
                self.download(id, folder, &name, &entry).await
            };
            let found = futures::stream::iter(wanted).map(download).buffer_unordered(AT_ONCE);
            if found.try_collect::<Vec<_>>().await?.into_iter().all(|found| found) {
                break;
            }
        }
        Ok(())
    }

    async fn save(&self, id: &str) -> Result<(), Problem> {
        self.save_changes(id, false).await
    }

    async fn remove(&self, id: &str) -> Result<(), Problem> {
        self.bucket.delete_run(id).await
    }
}

/// A task's unchanged copy of an input shares that input's object.
async fn local_listing(folder: &Folder) -> Result<Listing, Problem> {
    let folder = folder.clone();
    let entry = |folder: &Folder, name: String| {
        let version = Version::of(folder, &name).filter(|_| name != "lock")?;
        let input = name.split_once('/').map(|(_, rest)| format!("input/{rest}"));
        let input = input.filter(|input| Version::of(folder, input) == Some(version));
        let key =
            format!("{} {} {}", version.bytes, version.modified, input.as_ref().unwrap_or(&name));
        Some((name, (version, sha256::of(key))))
    };
    blocking(move || {
        Ok(copies::all_files(&folder).into_iter().filter_map(|name| entry(&folder, name)).collect())
    })
    .await
}
