use std::path::Path;

use sleuth_agent::RunStatus;
use sleuth_engine::Engine;
use sleuth_store::Upload;
use sleuth_workflows::ask::{AskJob, question_to_follow};
use sleuth_workflows::quiz::QuizJob;
use sleuth_workflows::{Job, JobQueue, RunHandle, RunRequest};

use crate::{Answer, Error};

/// The agent. Clones share its browser, Python and quotas, and may work at the same time.
///
/// Dropping the future of a question or a quiz cancels its run. Private hosts are out of reach,
/// even when named, unless the setting `network.allow` lists them.
#[derive(Clone)]
pub struct Sleuth {
    pub(crate) engine: Engine,
    pub(crate) explain: bool,
}

/// How a chain that was followed to its end went.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Score {
    /// Tasks met.
    pub tasks: u32,
    /// Tasks that the grader marked right.
    pub correct: u32,
    /// For `sleuth runs show`.
    pub run_id: String,
}

impl Sleuth {
    /// Answers a question.
    pub async fn ask(&self, question: &str) -> Result<Answer, Error> {
        self.ask_about(question, std::iter::empty::<&Path>()).await
    }

    /// Answers a question about files and folders. It works on copies of them. A `postgresql://` URL among them
    /// attaches that database, read-only.
    pub async fn ask_about(
        &self,
        question: &str,
        files: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Result<Answer, Error> {
        self.submit(question, files, None).await
    }

    /// Answers a further question, with the turns, files and Python variables of the run `run_id`,
    /// which is an earlier [`Answer::run_id`]. It may add `files`.
    pub async fn follow_up(
        &self,
        run_id: &str,
        question: &str,
        files: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Result<Answer, Error> {
        let follows =
            question_to_follow(&self.engine.store, Some(run_id)).await.map_err(self.masked())?;
        self.submit(question, files, Some(follows)).await
    }

    async fn submit(
        &self,
        question: &str,
        files: impl IntoIterator<Item = impl AsRef<Path>>,
        follows: Option<String>,
    ) -> Result<Answer, Error> {
        let (databases, files): (Vec<_>, Vec<_>) =
            (files.into_iter().map(|it| it.as_ref().to_owned()))
                .partition(|path| path.to_str().is_some_and(sleuth_engine::is_database_url));
        let databases: Vec<_> = databases.iter().map(|url| url.display().to_string()).collect();
        let files = Upload::from_paths(files).map_err(self.masked())?;
        let mut job = AskJob {
            question: question.to_owned(),
            follows,
            explain: self.explain,
            ..AskJob::default()
        };
        self.engine.attach(&mut job, &databases).await.map_err(self.masked())?;
        let run = self.start(RunRequest { files, ..Job::Ask(job).into() }).await?;
        let outcome = run.wait_or_cancel().await;
        let explanation = self.engine.masked(&outcome.explanation.to_text());
        let answer = outcome
            .into_answer()
            .and_then(|(answer, folder)| Answer::new(answer, &folder, explanation, run.id));
        answer.map_err(self.masked())
    }

    /// Solves the chain that starts at `url`, submitting under the settings `email` and `secret`.
    /// A chain that cannot be followed to its end is an error.
    pub async fn quiz(&self, url: &str) -> Result<Score, Error> {
        let settings = &self.engine.settings;
        let job = QuizJob::new(url, settings.email.as_deref(), false).map_err(self.masked())?;
        if settings.secret.is_none() {
            return Err(Error::new("there is no secret to submit answers with", "set SECRET"));
        }
        self.engine.shared.warm_browser().await;
        let run = self.start(Job::Quiz(job).into()).await?;
        let finished = run.wait_or_cancel().await;
        if !matches!(finished.status, RunStatus::Done | RunStatus::Partial) {
            return Err(self.masked()(finished.into_problem()));
        }
        let summary = self.engine.store.find(&run.id).await.map_err(self.masked())?;
        Ok(Score { tasks: summary.tasks, correct: summary.correct, run_id: run.id })
    }

    /// Cancels what is running, in every clone, and stops the browser and any MCP servers.
    pub async fn close(self) {
        self.engine.shut_down().await;
    }

    async fn start(&self, request: RunRequest) -> Result<RunHandle, Error> {
        self.engine.runner.prepare().await.map_err(self.masked())?;
        self.engine.runner.submit(request).await.map_err(|refusal| self.masked()(refusal.into()))
    }

    fn masked(&self) -> impl Fn(sleuth_agent::Problem) -> Error {
        |problem| Error(self.engine.shared.mask.problem(&problem))
    }
}

impl std::fmt::Debug for Sleuth {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Sleuth").finish_non_exhaustive()
    }
}
