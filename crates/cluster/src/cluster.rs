//! The three servers together, as the runner uses them.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::Value;
use sleuth_agent::{Event, Problem, RunStatus};
use sleuth_platform::files::blocking;
use sleuth_platform::temp::TempFolder;
use sleuth_providers::SharedQuotas;
use sleuth_store::{NewRecord, RunFiles, RunStore, RunSummary, Store, now_millis};
use sleuth_workflows::{Cluster, Lease, Offer};
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::bucket::{Bucket, BucketConfig};
use crate::database::Database;
use crate::files::BucketFiles;
use crate::lease::{keep_alive, keep_saving};
use crate::ownership::Fence;
use crate::quotas::PostgresQuotas;
use crate::runs::PostgresStore;
use crate::sign_ins::PostgresSignIns;
use crate::temporal::{Activity, Temporal};
use crate::watcher::{Watch, Watcher};

/// A run that kills each worker must not go round for ever.
const MAX_ATTEMPTS: i64 = 25;
const COPIES_KEPT: Duration = Duration::from_secs(24 * 3600);
const DAY_MILLIS: i64 = 86_400_000;

pub struct Config {
    pub temporal_url: Url,
    pub database_url: String,
    pub files: BucketConfig,
    pub home: PathBuf,
}

#[derive(Clone)]
pub struct Servers {
    temporal: Arc<Temporal>,
    db: Database,
    bucket: Bucket,
    runs: PostgresStore,
    watcher: Watcher,
    home: PathBuf,
    store: Store,
}

impl Servers {
    /// Uses no network.
    pub fn new(config: Config) -> Result<Self, Problem> {
        let Config { temporal_url, database_url, files, home } = config;
        let (db, bucket) = (Database::new(&database_url)?, Bucket::new(files)?);
        // Apart from the runs that this home holds of its own.
        let (runs, local) =
            (PostgresStore::new(db.clone()), RunFiles::new(&home, &home.join("cluster")));
        let store = Store {
            runs: Arc::new(runs.clone()),
            files: local.clone(),
            shared_files: Some(Arc::new(BucketFiles::new(db.clone(), bucket.clone(), local, None))),
            sign_ins: Arc::new(PostgresSignIns(db.clone())),
        };
        let (temporal, watcher) =
            (Arc::new(Temporal::new(&temporal_url)), Watcher::new(db.clone()));
        Ok(Self { temporal, db, bucket, runs, watcher, home, store })
    }

    pub fn store(&self) -> Store {
        self.store.clone()
    }

    pub fn quotas(&self) -> Arc<dyn SharedQuotas> {
        Arc::new(PostgresQuotas(self.db.clone()))
    }

    /// Fetches the files that the run has so far.
    async fn lease(
        &self,
        fence: Fence,
        files: RunFiles,
        release: BoxFuture<'static, ()>,
    ) -> Result<Lease, Problem> {
        let Fence { id, opening, attempt, lost, .. } = fence.clone();
        self.watcher.add(Watch {
            id: id.clone(),
            owner: Some((opening, attempt)),
            signal: lost.clone(),
        });
        let (db, bucket) = (self.db.clone(), self.bucket.clone());
        let shared = Arc::new(BucketFiles::new(db, bucket, files.clone(), Some(fence.clone())));
        let runs = Arc::new(self.runs.fenced(&fence));
        let store = Store { runs, files, shared_files: Some(shared.clone()), ..self.store() };
        store.fetch_files(&id).await?;
        keep_saving(shared, fence);
        Ok(Lease { id, store, lost, release })
    }

    async fn accept(self, activity: Activity) -> Result<Option<Lease>, Problem> {
        let fence = Fence::new(&activity.run, activity.opening, activity.attempt);
        let activity = Some((Arc::clone(&self.temporal), activity));
        let release = keep_alive(self.db.clone(), fence.clone(), activity);
        if !fence.claim(&self.db).await? {
            return Ok(None);
        }
        if fence.attempt > MAX_ATTEMPTS {
            let problem = Problem::new(format!(
                "{MAX_ATTEMPTS} workers have stopped during this run"
            ))
            .hint(format!("see their logs, then go on with `sleuth runs resume {}`", fence.id));
            return self.end(&fence.id, RunStatus::Failed, Some(problem)).await.map(|()| None);
        }
        // Of its own, since an earlier attempt may be frozen on this machine.
        let folder = TempFolder::new()
            .map_err(|error| Problem::caused("cannot make a temporary folder", &error))?;
        let files = RunFiles::new(&self.home, folder.path());
        let release = async move {
            release.await;
            let _ = tokio::task::spawn_blocking(move || drop(folder)).await;
        };
        self.lease(fence, files, release.boxed()).await.map(Some)
    }

    async fn end(
        &self,
        id: &str,
        status: RunStatus,
        problem: Option<Problem>,
    ) -> Result<(), Problem> {
        let record = NewRecord::unmasked(now_millis(), Event::RunFinished { status, problem });
        self.runs.append_if(id, true, &[record]).await.map(drop)
    }

    async fn remove_old_copies(&self) -> Result<(), Problem> {
        let files = self.store.files.clone();
        let remove = move || {
            for entry in std::fs::read_dir(files.path("")).into_iter().flatten().flatten() {
                let age = entry
                    .metadata()
                    .and_then(|it| it.modified())
                    .ok()
                    .and_then(|it| it.elapsed().ok());
                let id = entry.file_name().to_string_lossy().into_owned();
                if age > Some(COPIES_KEPT)
                    && let Ok(Some(_lock)) = files.lock(&id)
                {
                    let _ = std::fs::remove_dir_all(entry.path());
                }
            }
            Ok(())
        };
        blocking(remove).await?;
        self.store.files.collect_garbage().await?;
        // The parse cache lies in the home itself.
        RunFiles::new(&self.home, &self.home).collect_garbage().await
    }
}

#[async_trait::async_trait]
impl Cluster for Servers {
    async fn create(&self, run: &RunSummary, job: &Value) -> Result<String, Problem> {
        self.runs.insert(run, job).await
    }

    async fn hand_over(&self, run: &RunSummary) -> Result<(), Problem> {
        let fence = Fence::of_starter(&self.db, &run.id).await?;
        let holding = keep_alive(self.db.clone(), fence.clone(), None);
        let started = async {
            // If a resumed run has files in the bucket, the copies here may be old.
            if self
                .db
                .query("SELECT FROM files WHERE run = $1 LIMIT 1", &[&run.id])
                .await?
                .is_empty()
            {
                self.store.save_files(&run.id).await?;
            }
            self.temporal.start(run, fence.opening).await
        };
        if let Err(problem) = started.await {
            self.end(&run.id, RunStatus::Failed, Some(problem.clone())).await?;
            return Err(problem);
        }
        fence.hold(&self.db, "NULL").await?;
        drop(holding);
        Ok(())
    }

    async fn keep(&self, id: &str) -> Result<Lease, Problem> {
        let fence = Fence::of_starter(&self.db, id).await?;
        let release = keep_alive(self.db.clone(), fence.clone(), None);
        self.lease(fence, self.store.files.clone(), release).await
    }

    async fn next_offer(&self) -> Result<Option<Offer>, Problem> {
        Ok(self.temporal.poll().await?.map(|activity| self.clone().accept(activity).boxed()))
    }

    async fn cancel(&self, id: &str) -> Result<(), Problem> {
        self.end(id, RunStatus::Cancelled, None).await
    }

    async fn ended(&self, id: &str) {
        let signal = CancellationToken::new();
        let _end_watch = signal.clone().drop_guard();
        self.watcher.add(Watch { id: id.to_owned(), owner: None, signal: signal.clone() });
        signal.cancelled().await;
    }

    async fn waiting(&self) -> Result<usize, Problem> {
        let sql = "SELECT count(*) FROM runs WHERE finished IS NULL AND status = 'queued' AND parent IS NULL";
        Ok(self.db.column::<i64>(sql, &[]).await?.pop().unwrap_or(0).unsigned_abs() as usize)
    }

    async fn prune(&self, days: u32) -> Result<(), Problem> {
        let sql = "SELECT id FROM runs WHERE finished < $1 AND parent IS NULL AND $2 LIMIT 100";
        let oldest_kept = now_millis() - i64::from(days) * DAY_MILLIS;
        for id in self.db.column::<String>(sql, &[&oldest_kept, &(days > 0)]).await? {
            if let Some(run) = self.runs.get(&id).await? {
                self.store.delete(&run).await?;
            }
        }
        self.remove_old_copies().await
    }

    async fn check(&self) -> Vec<(&'static str, Result<String, Problem>)> {
        let (temporal, database, files) =
            tokio::join!(self.temporal.check(), self.db.check(), self.bucket.check());
        vec![("temporal", temporal), ("database", database), ("files", files)]
    }

    async fn workers(&self) -> Result<usize, Problem> {
        self.temporal.workers().await
    }
}
