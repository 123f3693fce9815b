//! Runs an evaluation: a few questions at a time, each saved as it starts and as it ends.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use sleuth_agent::{Answer, Event, Events, Json, Problem, RunStatus, TaskStatus};
use sleuth_platform::files::blocking;
use sleuth_store::Upload;
use tokio::sync::Mutex;

use super::output::{self, Output};
use super::questions::Question;
use super::{EvalConfig, EvalJob, LoadedSet, Report, Row, RowStatus, Submitter, submit};
use crate::ask::{AnswerFormat, AskJob};
use crate::{Job, JobQueue, Run, RunHandle, RunOutcome, RunRequest};

pub struct Eval<'a> {
    pub run: &'a Run,
    pub job: &'a EvalJob,
    pub config: EvalConfig,
    pub queue: &'a dyn JobQueue,
}

/// An evaluation whose questions have been read.
struct Evaluation<'a> {
    eval: &'a Eval<'a>,
    set: LoadedSet,
    outputs: Arc<Vec<Output>>,
    report: Mutex<Report>,
    /// The tasks that this run's log had answers for when it was resumed.
    logged: HashSet<u32>,
}

impl Eval<'_> {
    pub async fn execute(&self) -> Result<RunOutcome, Problem> {
        let Self { run, job, config, queue } = self;
        let set = LoadedSet::open(&job.set, job.split.as_deref(), config).await?;
        let folders = job.out.iter().cloned().chain([run.store.files.eval(&run.summary.id)]);
        let (outputs, report) =
            begin(folders.collect(), &chosen(&set.questions, job)?, run).await?;
        let rows = report.tasks.clone();
        let (answered, total) = (report.totals.answered, report.totals.total);
        let logged = run.store.records(&run.summary.id).await?.into_iter().filter_map(|record| {
            record
                .task
                .filter(|_| matches!(record.event, Event::TaskFinished { answer: Some(_), .. }))
        });
        let (outputs, report, logged) = (Arc::new(outputs), Mutex::new(report), logged.collect());
        let evaluation = Evaluation { eval: self, set, outputs, report, logged };
        evaluation.save(&*evaluation.report.lock().await).await?;

        if answered > 0 {
            run.log.notice(&format!("{answered} of {total} tasks keep their earlier answers."));
        }
        if answered < total {
            queue.prepare().await?;
        }
        (futures::stream::iter((1..).zip(rows)).map(Ok))
            .try_for_each_concurrent(config.concurrent, |(task, row)| evaluation.work_on(task, row))
            .await?;
        if let Some(submitter) = &job.submit {
            evaluation.submit(submitter).await?;
        }
        Ok(outcome(&evaluation.report.into_inner(), job))
    }
}

fn chosen(questions: &[Question], job: &EvalJob) -> Result<Vec<Question>, Problem> {
    let wanted =
        questions.iter().filter(|question| job.level.is_none() || question.level == job.level);
    let chosen: Vec<_> =
        wanted.take(job.limit.map_or(usize::MAX, |n| n as usize)).cloned().collect();
    if chosen.is_empty() {
        return Err(Problem::new(format!(
            "none of the set's {} questions was chosen",
            questions.len()
        ))
        .hint("give another level or limit, or none"));
    }
    Ok(chosen)
}

/// Locks the folders, and makes a report that goes on from the one in the first of them.
async fn begin(
    folders: Vec<PathBuf>,
    questions: &[Question],
    run: &Run,
) -> Result<(Vec<Output>, Report), Problem> {
    let (outputs, earlier) = blocking(move || {
        let outputs =
            folders.iter().map(|folder| Output::lock(folder)).collect::<Result<_, _>>()?;
        Ok((outputs, folders.first().map_or(Ok(None), |folder| output::load(folder))?))
    })
    .await?;
    let (earlier, submission) =
        earlier.map(|report| (report.tasks, report.submission)).unwrap_or_default();
    let mut left: HashMap<_, _> = earlier.iter().map(|row| (&row.task_id, row)).collect();
    let mut rows = Vec::new();
    for question in questions {
        let mut row = Row::new(question, left.remove(&question.id).cloned());
        if row.status == RowStatus::Running {
            // Its run may have ended just before the evaluation was stopped.
            row.fill_from_log(&run.store).await?;
        }
        if row.status == RowStatus::Failed {
            (row.status, row.problem) = (RowStatus::Waiting, None);
        }
        rows.push(row);
    }
    if let Some(lost) =
        left.values().filter(|row| row.answer.is_some()).map(|row| &row.task_id).min()
    {
        return Err(Problem::new(format!(
            "the output folder holds answers to other questions, such as `{lost}`"
        ))
        .hint("give another --out, so that they are not lost"));
    }
    let mut report = Report::new(&run.summary.id, &run.summary.input, rows);
    report.submission = submission.filter(|_| report.tasks == earlier);
    Ok((outputs, report))
}

impl Evaluation<'_> {
    async fn work_on(&self, task: u32, mut row: Row) -> Result<(), Problem> {
        let Eval { run, config, .. } = self.eval;
        let log = run.log.for_task(task);
        let started = Event::TaskStarted {
            input: row.question.clone(),
            seconds: config.question_time.as_secs(),
        };
        let file = match &row.file_name {
            Some(name) if row.answer.is_none() || row.missing_file.is_some() => {
                let path = self.set.attachment(&row.task_id, name).await;
                let name =
                    Path::new(name).file_name().unwrap_or_default().to_string_lossy().into_owned();
                Some(path.map(|path| Upload { name, path }))
            }
            _ => None,
        };
        // An answer stands, unless it was given without a file that can now be had.
        if row.answer.is_some() && !matches!(file, Some(Ok(_))) {
            if !self.logged.contains(&task) {
                log.emit(started);
                log.emit(finished(&row));
            }
            return Ok(());
        }

        row.missing_file =
            file.clone().and_then(Result::err).map(|problem| run.mask.problem(&problem));
        (row.answer, row.status) = (None, RowStatus::Running);
        let child = self.ask(&row, file.and_then(Result::ok)).await;
        row.run = child.as_ref().ok().map(|Child(run)| run.id.clone());
        self.put(task, &mut row).await?;
        log.emit(started);
        if let Some(problem) = &row.missing_file {
            log.notice(&format!("Task {task} is asked without its file: {problem}"));
        }
        match child {
            Ok(child) => {
                child.0.wait().await;
                row.fill_from_log(&run.store).await?;
            }
            Err(problem) => {
                (row.status, row.problem) = (RowStatus::Failed, Some(run.mask.problem(&problem)))
            }
        }
        self.put(task, &mut row).await?;
        log.emit(finished(&row));
        Ok(())
    }

    async fn ask(&self, row: &Row, file: Option<Upload>) -> Result<Child, Problem> {
        let job = Job::Ask(AskJob {
            question: row.question.clone(),
            format: AnswerFormat::Gaia,
            samples: self.eval.job.samples,
            task_id: Some(row.task_id.clone()),
            missing_file: row.file_name.clone().filter(|_| file.is_none()),
            ..AskJob::default()
        });
        let request = RunRequest {
            files: file.into_iter().collect(),
            parent: Some(self.eval.run.summary.id.clone()),
            ..job.into()
        };
        Ok(Child(self.eval.queue.enqueue(request).await?))
    }

    /// Scores `row`, and saves the report with it.
    async fn put(&self, task: u32, row: &mut Row) -> Result<(), Problem> {
        row.grade();
        let mut report = self.report.lock().await;
        let mut rows = std::mem::take(&mut report.tasks);
        if let Some(place) = rows.get_mut(task as usize - 1) {
            *place = row.clone();
        }
        *report = Report::new(&report.run, &report.set, rows);
        self.save(&report).await
    }

    async fn submit(&self, submitter: &Submitter) -> Result<(), Problem> {
        let mut report = self.report.lock().await;
        report
            .submit_warning()
            .inspect(|warning| self.eval.run.log.notice(&format!("warning: {warning}")));
        report.submission =
            Some(submit::send(&self.eval.config, self.eval.job, &report, submitter).await?);
        self.save(&report).await
    }

    async fn save(&self, report: &Report) -> Result<(), Problem> {
        let (outputs, report) = (Arc::clone(&self.outputs), report.clone());
        blocking(move || outputs.iter().try_for_each(|output| output.save(&report))).await
    }
}

/// A question's run, which stops when the evaluation does.
struct Child(RunHandle);

impl Drop for Child {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

fn finished(row: &Row) -> Event {
    let status = match (&row.answer, row.correct) {
        (None, _) => TaskStatus::Failed,
        (_, None) => TaskStatus::Answered,
        (_, Some(true)) => TaskStatus::Correct,
        (_, Some(false)) => TaskStatus::Wrong,
    };
    let answer = row.answer.as_deref().map(|answer| Answer::Json(Json::string(answer)));
    Event::TaskFinished { status, answer, problem: row.problem.clone(), millis: row.cost.millis }
}

fn outcome(report: &Report, job: &EvalJob) -> RunOutcome {
    let Some(first) = report.tasks.iter().find_map(|row| row.problem.as_ref()) else {
        return RunStatus::Done.into();
    };
    let (failed, total) = (report.totals.failed, report.totals.total);
    let retry = match job.out {
        Some(_) => "run the same command again to retry them".to_owned(),
        None => format!("retry them with `sleuth runs resume {}`", report.run),
    };
    let hint = first.hint.as_ref().map_or(retry.clone(), |hint| format!("{hint}; then {retry}"));
    let problem = Problem::new(format!(
        "{failed} of {total} tasks failed, the first because {}",
        first.message
    ));
    RunOutcome { status: RunStatus::Partial, ..problem.hint(hint).into() }
}
