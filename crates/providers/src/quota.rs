//! quota.json: each model's calls today and its cooldown, kept across restarts.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use sleuth_agent::Problem;

use crate::lock;

const MAX_FILE_BYTES: u64 = 1_000_000;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) calls: u64,
    /// When `calls` starts again from zero.
    pub(crate) day_ends: Timestamp,
    #[serde(rename = "rest")]
    pub(crate) cooldown: Option<Cooldown>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Cooldown {
    pub(crate) until: Timestamp,
    pub(crate) why: Problem,
}

type Records = BTreeMap<String, Record>;

pub(crate) struct QuotaStore {
    records: Mutex<Records>,
    file: Option<Arc<Mutex<PathBuf>>>,
}

impl QuotaStore {
    pub(crate) fn open(file: Option<PathBuf>) -> Self {
        let records = file.as_deref().map(load).unwrap_or_default();
        Self { records: Mutex::new(records), file: file.map(|path| Arc::new(Mutex::new(path))) }
    }

    pub(crate) fn get(&self, account: &str) -> Record {
        lock(&self.records).get(account).cloned().unwrap_or_default().current()
    }

    /// Makes the change here and in the file, which other processes change too.
    pub(crate) async fn update(
        &self,
        account: &str,
        change: impl Fn(&mut Record) + Send + 'static,
    ) {
        let account = account.to_owned();
        let apply = move |records: &mut Records| {
            let mut record = records.remove(&account).unwrap_or_default().current();
            change(&mut record);
            records.insert(account.clone(), record);
        };
        apply(&mut lock(&self.records));
        let Some(file) = self.file.clone() else { return };
        let write = move || {
            let path = lock(&file);
            let mut records = load(&path);
            apply(&mut records);
            // Without the file, the only loss is one wasted request after a restart.
            if let Err(error) = save(&path, &records) {
                tracing::warn!(%error, path = %path.display(), "cannot save the models' quotas");
            }
        };
        tokio::task::spawn_blocking(write).await.ok();
    }
}

impl Record {
    fn current(mut self) -> Self {
        let now = Timestamp::now();
        self.cooldown.take_if(|cooldown| cooldown.until <= now);
        if self.day_ends <= now {
            self.calls = 0;
        }
        self
    }
}

/// A missing or damaged file counts as empty.
fn load(path: &Path) -> Records {
    let mut bytes = Vec::new();
    std::fs::File::open(path).and_then(|f| f.take(MAX_FILE_BYTES).read_to_end(&mut bytes)).ok();
    let records: Records = serde_json::from_slice(&bytes).unwrap_or_default();
    let current = records.into_iter().map(|(account, record)| (account, record.current()));
    current.filter(|(_, record)| record.calls > 0 || record.cooldown.is_some()).collect()
}

fn save(path: &Path, records: &Records) -> std::io::Result<()> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    sleuth_platform::files::replace(path, &serde_json::to_vec_pretty(records)?)
}

pub(crate) fn next_midnight(posix_zone: &str) -> Timestamp {
    let now = Timestamp::now();
    let today = now.to_zoned_datetime(TimeZone::posix(posix_zone).unwrap_or(TimeZone::UTC));
    today.tomorrow().and_then(|day| day.start_of_day()).map_or(now, |start| start.timestamp())
}
