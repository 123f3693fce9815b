//! Runs an evaluation: a few questions at a time, each saved as it starts and as it ends.

use std::collections::HashMap;
use std::path::Path;
use std::sync::OnceLock;

use futures::{StreamExt, TryStreamExt};
use sleuth_agent::{Event, Events, Problem, TaskStatus};
use sleuth_session::RunModels;
use sleuth_store::{RunLog, Upload};

use super::begin::{begin, chosen};
use super::results::Results;
use super::{
    EvalConfig, EvalJob, LoadedSet, Report, Row, RowStatus, Setup, Submitter, judge, outcome,
    submit,
};
use crate::ask::{AnswerFormat, AskJob};
use crate::{Job, JobQueue, Run, RunHandle, RunOutcome, RunRequest};

/// Answers that are kept could fill the log's queue faster than it is stored.
const TASKS_BETWEEN_FLUSHES: usize = 200;

pub struct Eval<'a> {
    pub run: &'a Run,
    pub job: &'a EvalJob,
    pub config: EvalConfig,
    pub queue: &'a dyn JobQueue,
    /// For the judge.
    pub models: RunModels,
}

/// An evaluation whose questions have been read.
struct Evaluation<'a> {
    eval: &'a Eval<'a>,
    set: LoadedSet,
    setup: Setup,
    results: Results,
    /// How each task had ended in this run's log when it was resumed.
    logged: HashMap<u32, TaskStatus>,
    judge_problem: OnceLock<Problem>,
}

/// A question's files, as far as they can be had.
#[derive(Default)]
struct Attachments {
    found: Vec<Upload>,
    missing: Vec<String>,
    /// Why the first of those is missing.
    problem: Option<Problem>,
}

impl Eval<'_> {
    pub async fn execute(&self) -> Result<RunOutcome, Problem> {
        let Self { run, job, config, queue, .. } = self;
        let set = LoadedSet::open(&job.set, job.split.as_deref(), config).await?;
        let questions = chosen(&set.questions, job)?;
        let results = begin(&questions, run, job, config).await?;
        let Report { totals, tasks, .. } = results.save().await?;
        let evaluation = Evaluation {
            eval: self,
            set,
            setup: self.setup(),
            results,
            logged: self.logged().await?,
            judge_problem: OnceLock::new(),
        };

        let (answered, total) = (totals.answered, totals.total);
        if answered > 0 {
            run.log.notice(&format!("{answered} of {total} tasks keep their earlier answers."));
        }
        if answered < total && job.asks() {
            queue.prepare().await?;
        }
        let files = questions.into_iter().map(|question| question.files);
        (futures::stream::iter(tasks.into_iter().zip(files).enumerate()).map(Ok))
            .try_for_each_concurrent(config.concurrent, |(place, (row, files))| {
                evaluation.work_on(place, row, files)
            })
            .await?;
        let report = evaluation.results.save().await?;
        if let Some(submitter) = &job.submit {
            evaluation.submit(&report, submitter).await?;
        }
        Ok(outcome::of(&report, job, evaluation.judge_problem.get()))
    }

    fn setup(&self) -> Setup {
        let mut settings = self.config.settings.clone();
        settings.values_mut().for_each(|value| self.run.mask.text(value));
        settings.insert("model".into(), self.config.model.clone());
        settings.insert("samples".into(), self.job.samples.to_string());
        settings.insert("verify".into(), self.job.verify.to_string());
        let (version, model) = (env!("CARGO_PKG_VERSION").into(), self.config.model.clone());
        Setup { version: Some(version), model: Some(model), settings }
    }

    async fn logged(&self) -> Result<HashMap<u32, TaskStatus>, Problem> {
        let records = self.run.store.records(&self.run.summary.id).await?;
        let endings = records.into_iter().filter_map(|record| match record.event {
            Event::TaskFinished { status, .. } => Some((record.task?, status)),
            _ => None,
        });
        Ok(endings.collect())
    }
}

impl Evaluation<'_> {
    async fn work_on(&self, place: usize, mut row: Row, files: Vec<String>) -> Result<(), Problem> {
        let Eval { run, job, config, .. } = self.eval;
        let (task, seconds) = (place as u32 + 1, config.question_time.as_secs());
        let (log, started) =
            (run.log.for_task(task), Event::TaskStarted { input: row.question.clone(), seconds });
        if place.is_multiple_of(TASKS_BETWEEN_FLUSHES) {
            log.flush().await;
        }
        match self.to_ask_with(&row, files).await {
            Some(attachments) => {
                let child = self.start(&mut row, attachments).await;
                row.grade(job.scoring);
                self.results.put(place, &row, Some(&self.setup)).await?;
                log.emit(started);
                if let Some(problem) = &row.missing_file {
                    log.notice(&format!("Task {task} is asked without its file: {problem}"));
                }
                self.finish(&mut row, child).await?;
                self.results.put(place, &row, None).await?;
                if let Some(limit) = &row.forced {
                    log.notice(&format!(
                        "The answer to task {task} is a best guess, forced by {limit}."
                    ));
                }
            }
            None if !row.status.has_ended() => return Ok(()),
            None if !row.awaits_judge()
                && self.logged.get(&task) == Some(&outcome::task_status(&row)) =>
            {
                return Ok(());
            }
            None => log.emit(started),
        }
        if row.awaits_judge() {
            self.judge(&mut row, &log).await;
            self.results.put(place, &row, None).await?;
        }
        log.emit(outcome::task_finished(&row));
        Ok(())
    }

    /// `None` if the question is not to be asked. An answer stands, unless it was given without
    /// files that can now be had.
    async fn to_ask_with(&self, row: &Row, files: Vec<String>) -> Option<Attachments> {
        if !self.eval.job.asks() || (row.answer.is_some() && row.missing_file.is_none()) {
            return None;
        }
        let mut attachments = Attachments::default();
        for file in files {
            match self.set.attachment(&row.task_id, &file).await {
                Ok(path) => {
                    let name = Path::new(&file).file_name().unwrap_or_default().to_string_lossy();
                    attachments.found.push(Upload { name: name.into_owned(), path });
                }
                Err(problem) => {
                    attachments.missing.push(file);
                    attachments.problem.get_or_insert(self.eval.run.mask.problem(&problem));
                }
            }
        }
        (row.answer.is_none() || attachments.missing.is_empty()).then_some(attachments)
    }

    async fn start(&self, row: &mut Row, attachments: Attachments) -> Result<Child, Problem> {
        let Attachments { found, missing, problem } = attachments;
        (row.answer, row.judgement, row.forced, row.run) = (None, None, None, None);
        (row.status, row.missing_file) = (RowStatus::Running, problem);
        let job = Job::Ask(AskJob {
            question: row.question.clone(),
            format: AnswerFormat::Gaia,
            samples: self.eval.job.samples,
            verify: self.eval.job.verify,
            task_id: Some(row.task_id.clone()),
            missing_file: (!missing.is_empty()).then(|| missing.join(", ")),
            ..AskJob::default()
        });
        let parent = Some(self.eval.run.summary.id.clone());
        let run =
            self.eval.queue.enqueue(RunRequest { files: found, parent, ..job.into() }).await?;
        row.run = Some(run.id.clone());
        Ok(Child(run))
    }

    async fn finish(&self, row: &mut Row, child: Result<Child, Problem>) -> Result<(), Problem> {
        let Eval { run, job, .. } = self.eval;
        match child {
            Ok(child) => {
                child.0.wait().await;
                row.fill_from_log(&run.store).await?;
            }
            Err(problem) => {
                (row.status, row.problem) = (RowStatus::Failed, Some(run.mask.problem(&problem)))
            }
        }
        row.grade(job.scoring);
        Ok(())
    }

    /// A failure leaves the answer unmarked, for the next run.
    async fn judge(&self, row: &mut Row, log: &RunLog) {
        let Eval { run, job, config, models, .. } = self.eval;
        match judge::mark(row, &config.judge, models, log).await {
            Ok(mut mark) => {
                run.mask.text(&mut mark.reason);
                row.judgement = Some(mark);
                row.grade(job.scoring);
            }
            Err(problem) => drop(self.judge_problem.set(problem)),
        }
    }

    async fn submit(&self, report: &Report, submitter: &Submitter) -> Result<(), Problem> {
        let Eval { run, job, config, .. } = self.eval;
        let sent = report.submission.as_ref().filter(|sent| sent.run.as_ref() == Some(&report.run));
        if sent.is_some_and(|sent| !sent.outdated) {
            run.log.notice("These answers have been submitted, and are not sent again.");
            return Ok(());
        }
        for warning in job.submit_warnings(report) {
            run.log.notice(&format!("warning: {warning}"));
        }
        run.log.flush_to_act().await?;
        self.results.submitted(submit::send(config, job, report, submitter).await?).await
    }
}

/// A question's run, which stops when the evaluation does.
struct Child(RunHandle);

impl Drop for Child {
    fn drop(&mut self) {
        self.0.cancel();
    }
}
