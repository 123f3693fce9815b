//! Keeps the home within its limits of age and size. Bulky files go before any run's log.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use sleuth_agent::{Event, Problem, text};
use sleuth_platform::FileLock;
use sleuth_platform::files::{blocking, walk};

use crate::{RunFiles, RunSize, Store, now_millis};

const DAY_MILLIS: i64 = 86_400_000;
/// A run's files are bulky until they take less than this together.
const BULKY_BYTES: u64 = 1_000_000;
const LOCK_WAIT: Duration = Duration::from_secs(2);

/// Zero turns a limit off.
#[derive(Debug, Clone, Copy)]
pub struct Retention {
    pub days: u32,
    pub megabytes: u32,
}

/// A finished run with its parts.
struct Group {
    /// The run's own comes first.
    ids: Vec<String>,
    finished: i64,
    bytes: u64,
}

/// Open runs and the last to finish are kept whole.
pub async fn prune(store: &Store, keep: Retention) -> Result<(), Problem> {
    let lock = FileLock::acquire(&store.files.home.join("prune.lock"), LOCK_WAIT).await;
    let lock = lock.map_err(|error| Problem::caused("cannot lock the home", &error))?;
    let Some(_lock) = lock else { return Ok(()) };
    let mut groups = measure(store).await?;
    let Some(newest) = groups.pop() else { return Ok(()) };

    let oldest_kept = now_millis() - i64::from(keep.days) * DAY_MILLIS;
    for group in groups
        .extract_if(.., |group| keep.days > 0 && group.finished < oldest_kept)
        .collect::<Vec<_>>()
    {
        delete(store, &group.ids).await?;
    }
    let pool = store.files.pool();
    let (pooled, pool_bytes) = blocking(move || Ok(pool.collect_garbage())).await?;
    let total = pool_bytes + newest.bytes + groups.iter().map(|group| group.bytes).sum::<u64>();
    let limit = u64::from(keep.megabytes) * 1_000_000;
    if limit == 0 || total <= limit {
        return Ok(());
    }

    if drop_bulky_files(store, &mut groups, pooled, total - limit).await? > 0 {
        // No log is given up for bulky files that must stay.
        let mut total = Some(newest.bytes).filter(|bytes| *bytes < BULKY_BYTES).unwrap_or(0);
        let mut deleted = 0;
        for group in groups.iter().rev() {
            total += group.bytes;
            deleted += u32::from(total > limit && delete(store, &group.ids).await?);
        }
        if deleted > 0 {
            tracing::warn!("to stay within runs.keep_mb, the oldest {deleted} run(s) were deleted");
        }
    }
    store.files.collect_garbage().await
}

/// The finished runs, the oldest first. Shared inputs are not in their sizes.
async fn measure(store: &Store) -> Result<Vec<Group>, Problem> {
    let (mut groups, mut parts) = (Vec::new(), HashMap::<_, Vec<_>>::new());
    for RunSize { id, parent, finished, bytes } in store.runs.sizes().await?.into_iter().rev() {
        let bytes = match bytes {
            Some(bytes) => bytes,
            None => record_size(store, &id).await?,
        };
        match parent {
            Some(parent) => parts.entry(parent).or_default().push((id, bytes)),
            None => groups.push(Group { ids: vec![id], finished, bytes }),
        }
    }
    for group in &mut groups {
        for (id, bytes) in group.ids.first().and_then(|id| parts.remove(id)).unwrap_or_default() {
            group.ids.push(id);
            group.bytes += bytes;
        }
    }
    Ok(groups)
}

async fn record_size(store: &Store, id: &str) -> Result<u64, Problem> {
    let path = store.files.path(id);
    let own = move || {
        Ok(walk(&path).iter().filter(|file| file.links == 1).map(|file| file.bytes).sum::<u64>())
    };
    let bytes = blocking(own).await? + store.runs.log_size(id).await?.1;
    store.runs.set_size(id, bytes).await.map(|()| bytes)
}

/// Returns how much of `excess` is left. If any is, each group's size is then all that it holds.
async fn drop_bulky_files(
    store: &Store,
    groups: &mut [Group],
    pooled: HashSet<(u64, u64)>,
    mut excess: u64,
) -> Result<u64, Problem> {
    let mut scan = Scan { files: store.files.clone(), pooled, links: HashMap::new() };
    for group in groups {
        let Some(_lock) = lock(store, &group.ids)?.filter(|_| excess > 0) else { continue };
        let (ids, dropped);
        ids = group.ids.clone();
        (dropped, scan) = blocking(move || Ok((scan.drop_from(&ids), scan))).await?;
        excess = excess.saturating_sub(dropped.freed);
        for (id, names) in dropped.names {
            let names = text::one_line(&Vec::from_iter(names).join(", "), 300);
            tracing::warn!("to stay within runs.keep_mb, files of run {id} were deleted: {names}");
            let text = format!("To stay within runs.keep_mb, these files were deleted: {names}");
            store.add_event(&id, now_millis(), Event::Notice { text }).await?;
            record_size(store, &id).await?;
        }
        group.bytes = dropped.left;
        for id in &group.ids {
            group.bytes += store.runs.log_size(id).await?.1;
        }
    }
    Ok(excess)
}

/// Goes through runs from the oldest. A shared file belongs to the last run that links to it.
struct Scan {
    files: RunFiles,
    pooled: HashSet<(u64, u64)>,
    /// For each inode, the runs and paths met so far.
    links: HashMap<(u64, u64), Vec<(String, PathBuf)>>,
}

#[derive(Default)]
struct Dropped {
    freed: u64,
    left: u64,
    /// By run.
    names: BTreeMap<String, std::collections::BTreeSet<String>>,
}

impl Scan {
    /// Deletes the largest files of these runs until the rest are not bulky. Results of an evaluation stay.
    fn drop_from(&mut self, ids: &[String]) -> Dropped {
        let mut own = Vec::new();
        for id in ids {
            let results = self.files.eval(id);
            for file in walk(&self.files.path(id))
                .into_iter()
                .filter(|file| !file.path.starts_with(&results))
            {
                let links = self.links.entry(file.inode).or_default();
                links.push((id.clone(), file.path));
                if links.len() as u64 + u64::from(self.pooled.contains(&file.inode)) >= file.links {
                    own.push((file.bytes, file.inode));
                }
            }
        }
        own.sort_unstable();
        let mut dropped =
            Dropped { left: own.iter().map(|(bytes, _)| bytes).sum(), ..Dropped::default() };
        while let Some((bytes, inode)) = own.pop().filter(|_| dropped.left >= BULKY_BYTES) {
            (dropped.freed, dropped.left) = (dropped.freed + bytes, dropped.left - bytes);
            for (id, path) in self.links.remove(&inode).unwrap_or_default() {
                // Half a package is worse than none.
                let packages = self.files.packages(&id);
                let path = if path.starts_with(&packages) { packages } else { path };
                if std::fs::remove_file(&path).or_else(|_| std::fs::remove_dir_all(&path)).is_ok() {
                    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
                    dropped.names.entry(id).or_default().insert(name);
                }
            }
        }
        dropped
    }
}

fn lock(store: &Store, ids: &[String]) -> Result<Option<FileLock>, Problem> {
    ids.first().map_or(Ok(None), |id| store.files.lock(id))
}

/// Deletes a run with its parts, unless it has been resumed. Files go first, so none is orphaned.
async fn delete(store: &Store, ids: &[String]) -> Result<bool, Problem> {
    let (Some(id), Some(_lock)) = (ids.first(), lock(store, ids)?) else { return Ok(false) };
    for id in ids.iter().rev() {
        if let Err(problem) = store.files.remove(id).await {
            tracing::warn!(run = id, "{problem}");
        }
    }
    store.runs.delete(id).await.map(|()| true)
}
