//! A database of runs together with their folders.

use std::path::Path;
use std::sync::Arc;

use futures::Stream;
use serde::de::DeserializeOwned;
use sleuth_agent::{Event, Problem, RunKind, RunStatus};

use crate::sign_ins::{SignInFolder, SignIns};
use crate::sqlite::SqliteStore;
use crate::{NewRecord, Record, RunFiles, RunFilter, RunStore, RunSummary, follow};

/// The files of runs that many machines share. Each machine works on copies in its `RunFiles`.
#[async_trait::async_trait]
pub trait SharedFiles: Send + Sync {
    async fn fetch(&self, id: &str) -> Result<(), Problem>;

    async fn save(&self, id: &str) -> Result<(), Problem>;

    async fn remove(&self, id: &str) -> Result<(), Problem>;
}

#[derive(Clone)]
pub struct Store {
    pub runs: Arc<dyn RunStore>,
    pub files: RunFiles,
    pub shared_files: Option<Arc<dyn SharedFiles>>,
    pub sign_ins: Arc<dyn SignIns>,
}

impl Store {
    /// Touches nothing until it is used, so commands that keep no run work in any home.
    pub fn in_home(home: &Path) -> Self {
        Self {
            runs: Arc::new(SqliteStore::new(home)),
            files: RunFiles::new(home, home),
            shared_files: None,
            sign_ins: Arc::new(SignInFolder(home.join("sessions"))),
        }
    }

    /// Call this before reading the files of a run that another machine may have worked on.
    pub async fn fetch_files(&self, id: &str) -> Result<(), Problem> {
        let Some(shared) = &self.shared_files else { return Ok(()) };
        shared.fetch(id).await
    }

    /// Gives other machines the run's files as they are here.
    pub async fn save_files(&self, id: &str) -> Result<(), Problem> {
        let Some(shared) = &self.shared_files else { return Ok(()) };
        shared.save(id).await
    }

    pub async fn remove_files(&self, id: &str) -> Result<(), Problem> {
        if let Some(shared) = &self.shared_files {
            shared.remove(id).await?;
        }
        self.files.remove(id).await
    }

    /// Whether a store can be opened in `home`. Blocks.
    pub fn check(home: &Path) -> Result<(), Problem> {
        SqliteStore::check(home)
    }

    /// The one run whose id starts with `prefix`.
    pub async fn find(&self, prefix: &str) -> Result<RunSummary, Problem> {
        let (id_prefix, limit) = (Some(prefix.to_owned()), Some(2));
        let filter = RunFilter { with_parts: true, id_prefix, limit, ..RunFilter::default() };
        let mut runs = self.runs.list(filter).await?;
        match (runs.pop(), runs.is_empty()) {
            (Some(run), true) => Ok(run),
            (Some(_), false) => Err(Problem::new(format!("several runs start with `{prefix}`"))
                .hint("give more of the id")),
            (None, _) => Err(Problem::new(format!("there is no run `{prefix}`"))
                .hint("`sleuth runs list` shows the ids")),
        }
    }

    pub async fn job<Job: DeserializeOwned>(&self, id: &str) -> Result<Job, Problem> {
        serde_json::from_str(&self.runs.job(id).await?)
            .map_err(|error| Problem::caused(format!("cannot read the job of run {id}"), &error))
    }

    pub async fn records(&self, id: &str) -> Result<Vec<Record>, Problem> {
        self.runs.records_after(id, 0, u32::MAX).await
    }

    /// The records of a run that follow record `after`, live. It ends once the run has finished.
    pub fn follow(&self, id: &str, after: u32) -> impl Stream<Item = Record> + Send + use<> {
        follow::follow(Arc::clone(&self.runs), id.to_owned(), after)
    }

    /// The newest first, the questions of evaluations included.
    pub async fn open_runs(&self) -> Result<Vec<RunSummary>, Problem> {
        self.runs
            .list(RunFilter { with_parts: true, only_open: true, ..RunFilter::default() })
            .await
    }

    /// Those of `open_runs` that nothing in a cluster has.
    pub async fn unheld_runs(&self) -> Result<Vec<RunSummary>, Problem> {
        let (mut runs, held) = (self.open_runs().await?, self.runs.held_runs().await?);
        runs.retain(|run| !held.contains(&run.id));
        Ok(runs)
    }

    /// Closes the open runs whose process has died, but for those that a server will resume.
    pub async fn close_abandoned(&self) -> Result<(), Problem> {
        for run in self.unheld_runs().await?.iter().filter(|run| !run.served) {
            let problem = Problem::new("the process was stopped before the run finished")
                .hint(format!("go on with `sleuth runs resume {}`", run.id));
            self.fail_if_abandoned(&run.id, problem).await?;
        }
        Ok(())
    }

    /// Ends an open run with `problem`, unless some process is working on it.
    pub async fn fail_if_abandoned(&self, id: &str, problem: Problem) -> Result<(), Problem> {
        self.end_if_abandoned(id, RunStatus::Failed, Some(problem)).await
    }

    /// The run ends when it was last heard of, and not when that was noticed.
    pub async fn end_if_abandoned(
        &self,
        id: &str,
        status: RunStatus,
        problem: Option<Problem>,
    ) -> Result<(), Problem> {
        // With no folder to lock, nobody can be working on it.
        let lock = self.files.lock(id).map(|lock| lock.ok_or(())).ok();
        let is_free = !matches!(lock, Some(Err(()))) && !self.runs.held_runs().await?.contains(id);
        // It may have finished between the listing and the lock.
        if is_free && let Some(run) = self.runs.get(id).await?.filter(|run| run.status.is_open()) {
            let (records, _) = self.runs.log_size(id).await?;
            let last = self.runs.records_after(id, records.saturating_sub(1), 1).await?.pop();
            let at = last.map_or(run.created, |record| record.at);
            self.add_event(id, at, Event::RunFinished { status, problem }).await?;
        }
        Ok(())
    }

    /// Deletes a run with its parts, their files, and the uploads that no other run has.
    pub async fn delete(&self, run: &RunSummary) -> Result<(), Problem> {
        if let Some(parent) = &run.parent {
            return Err(Problem::new(format!("run {} is a part of evaluation {parent}", run.id))
                .hint("delete that evaluation"));
        }
        let at_work =
            || Problem::new(format!("run {} is still running", run.id)).hint("cancel it first");
        let _lock = self.files.lock(&run.id)?.ok_or_else(at_work)?;
        if self.runs.held_runs().await?.contains(&run.id) {
            return Err(at_work());
        }
        let parts =
            RunFilter { with_parts: true, kind: Some(RunKind::Ask), ..RunFilter::default() };
        let parts =
            if run.kind == RunKind::Eval { self.runs.list(parts).await? } else { Vec::new() };
        // Files go first, so that none is orphaned.
        for part in parts.iter().filter(|part| part.parent.as_ref() == Some(&run.id)).chain([run]) {
            self.remove_files(&part.id).await?;
        }
        self.runs.delete(&run.id).await?;
        self.files.collect_garbage().await
    }

    /// For an event that holds no secret.
    pub(crate) async fn add_event(&self, id: &str, at: i64, event: Event) -> Result<(), Problem> {
        self.runs.append(id, vec![NewRecord::unmasked(at, event)]).await
    }
}
