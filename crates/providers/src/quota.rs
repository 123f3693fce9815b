//! quota.json: each model's calls, limits and cooldowns, shared by the processes of one home.
//! A cluster keeps the same records in its database.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sleuth_agent::Problem;
use sleuth_agent::lock;
use sleuth_platform::{FileLock, files};
use tokio::time::{Instant, timeout_at};

use crate::clock::Clock;
use crate::shared_quota::{QuotaRow, SharedQuotas};
use crate::status::LastRequest;

/// A second over a minute, because the provider counts from when a request arrives.
pub(crate) const WINDOW: Duration = Duration::from_secs(61);
const MAX_FILE_BYTES: u64 = 4_000_000;
const LOCK_TIME: Duration = Duration::from_secs(3);
const MAX_TRIES: u64 = 200;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);
const UNUSED_RECORDS_LAST: Duration = Duration::from_secs(30 * 24 * 3600);

/// What a provider has said of its limits.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Limits {
    pub(crate) requests_per_minute: Option<u32>,
    pub(crate) requests_per_day: Option<u32>,
    pub(crate) tokens_per_minute: Option<u32>,
}

/// One model under one address and key.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Record {
    pub(crate) calls: u64,
    /// Those of `calls` that got a 429, and so used no quota.
    pub(crate) rate_limited: u64,
    /// When both counts start again from zero.
    pub(crate) day_ends: Timestamp,
    /// After a daily quota was spent.
    #[serde(rename = "rest")]
    pub(crate) cooldown: Option<Cooldown>,
    /// After the server named a delay.
    pub(crate) retry_after: Option<Cooldown>,
    /// The requests within [`WINDOW`], oldest first.
    pub(crate) recent: Vec<Sent>,
    pub(crate) limits: Limits,
    pub(crate) minute_limits_end: Timestamp,
    /// The model has answered more often in a day than the free tier allows.
    pub(crate) beyond_free_tier: bool,
    pub(crate) last_request: Option<LastRequest>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cooldown {
    pub(crate) until: Timestamp,
    pub(crate) why: Problem,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sent {
    pub(crate) at: Timestamp,
    pub(crate) tokens: u32,
}

type Records = BTreeMap<String, Record>;

/// Where the file cannot be locked or written, the records still hold for this process.
pub(crate) struct QuotaStore {
    pub(crate) clock: Clock,
    file: Option<PathBuf>,
    shared: Option<Arc<dyn SharedQuotas>>,
    state: Mutex<State>,
    /// Queues this process's writers, which would otherwise poll the file's lock.
    writing: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    records: Records,
    /// The file as it was last read or written.
    in_file: Records,
}

impl QuotaStore {
    pub(crate) fn open(file: Option<PathBuf>, shared: Option<Arc<dyn SharedQuotas>>) -> Self {
        let file = file.filter(|_| shared.is_none());
        let (state, writing) = Default::default();
        let store = Self { clock: Clock::new(), file, shared, state, writing };
        store.reload();
        store
    }

    /// Takes in the records that other processes have changed.
    pub(crate) fn reload(&self) {
        let Some(path) = &self.file else { return };
        let State { records, in_file } = &mut *lock(&self.state);
        let latest = load(path);
        records.retain(|account, _| latest.contains_key(account) || !in_file.contains_key(account));
        let changed = latest.iter().filter(|(account, now)| in_file.get(*account) != Some(now));
        records.extend(changed.map(|(account, record)| (account.clone(), record.clone())));
        *in_file = latest;
    }

    /// As `reload`, and for other machines too.
    pub(crate) async fn refresh(&self) {
        let Some(shared) = &self.shared else { return self.reload() };
        for row in shared.load(None).await.into_iter().flatten() {
            self.take_in(row);
        }
    }

    fn take_in(&self, QuotaRow { account, record, .. }: QuotaRow) -> Record {
        let record: Record = serde_json::from_str(&record).unwrap_or_default();
        lock(&self.state).records.insert(account, record.clone());
        record
    }

    pub(crate) fn get(&self, account: &str) -> Record {
        let record = lock(&self.state).records.get(account).cloned();
        record.unwrap_or_default().at(self.clock.now())
    }

    /// Changes a record with the file locked, from reading it to writing it. In a cluster `change`
    /// may run several times, and the default stands for a change that could not be stored.
    pub(crate) async fn update<T: Default>(
        &self,
        account: &str,
        change: impl Fn(&mut Record, Timestamp) -> T,
    ) -> T {
        if let Some(shared) = &self.shared {
            match self.update_shared(shared.as_ref(), account, change).await {
                Ok(result) => return result,
                Err(problem) => tracing::warn!("cannot save the models' quotas: {problem}"),
            }
            tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
            return T::default();
        }
        let Some(path) = self.file.clone() else { return self.change(account, change) };
        let deadline = Instant::now() + LOCK_TIME;
        let _writing = timeout_at(deadline, self.writing.lock()).await;
        let file_lock = lock_file(&path, deadline).await;
        self.reload();
        let result = self.change(account, change);
        if let Err(error) = self.save(path.clone(), file_lock).await {
            tracing::warn!(%error, path = %path.display(), "cannot save the models' quotas");
        }
        result
    }

    async fn update_shared<T>(
        &self,
        shared: &dyn SharedQuotas,
        account: &str,
        change: impl Fn(&mut Record, Timestamp) -> T,
    ) -> Result<T, Problem> {
        let _writing = tokio::time::timeout(LOCK_TIME, self.writing.lock()).await;
        for tries in 0..MAX_TRIES {
            let row = shared.load(Some(account)).await?.pop();
            let (version, now) = (row.as_ref().map_or(0, |row| row.version), self.clock.now());
            let before = row.map(|row| self.take_in(row)).unwrap_or_default().at(now);
            let mut after = before.clone();
            let result = change(&mut after, now);
            let (account, record) = (account.to_owned(), serde_json::json!(after).to_string());
            let row = QuotaRow { account: account.clone(), version, record };
            if after == before || shared.replace(row).await? {
                lock(&self.state).records.insert(account, after);
                return Ok(result);
            }
            tokio::time::sleep(Duration::from_millis(fastrand::u64(..=tries))).await;
        }
        Err(Problem::new("other workers keep changing them"))
    }

    fn change<T>(&self, account: &str, change: impl FnOnce(&mut Record, Timestamp) -> T) -> T {
        let records = &mut lock(&self.state).records;
        let now = self.clock.now();
        let mut record = records.remove(account).unwrap_or_default().at(now);
        let result = change(&mut record, now);
        records.retain(|_, other| now - UNUSED_RECORDS_LAST < other.day_ends);
        records.insert(account.to_owned(), record);
        result
    }

    async fn save(&self, path: PathBuf, held: std::io::Result<FileLock>) -> std::io::Result<()> {
        let (held, records) = (held?, lock(&self.state).records.clone());
        let bytes = serde_json::to_vec_pretty(&records)?;
        // The lock goes with the write, which outlives a cancelled request.
        let write = move || files::replace(&path, &bytes).map(|()| held);
        let _held = tokio::task::spawn_blocking(write).await??;
        lock(&self.state).in_file = records;
        Ok(())
    }
}

impl Record {
    /// Without what has run out by `now`.
    fn at(mut self, now: Timestamp) -> Self {
        self.cooldown.take_if(|cooldown| cooldown.until <= now);
        self.retry_after.take_if(|cooldown| cooldown.until <= now);
        self.recent.retain(|sent| now - WINDOW < sent.at && sent.at < now + WINDOW);
        if self.day_ends <= now {
            (self.calls, self.rate_limited) = (0, 0);
        }
        if self.minute_limits_end <= now {
            (self.limits.requests_per_minute, self.limits.tokens_per_minute) = (None, None);
        }
        self
    }
}

/// The lock is on a file of its own, since quota.json is replaced at each write.
async fn lock_file(path: &Path, deadline: Instant) -> std::io::Result<FileLock> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    let time = deadline.duration_since(Instant::now());
    let held = FileLock::acquire(&path.with_extension("lock"), time).await?;
    held.ok_or_else(|| std::io::Error::other("another process holds its lock"))
}

/// A missing or damaged file counts as empty.
fn load(path: &Path) -> Records {
    let mut bytes = Vec::new();
    std::fs::File::open(path).and_then(|f| f.take(MAX_FILE_BYTES).read_to_end(&mut bytes)).ok();
    serde_json::from_slice(&bytes).unwrap_or_default()
}
