//! The results of a stored evaluation: loading them, and sending them to the course.

use std::path::Path;

use sleuth_agent::{Event, Problem, RunStatus};
use sleuth_platform::files::blocking;
use sleuth_store::{NewRecord, Store, now_millis};

use super::course::Course;
use super::output::{self, Output};
use super::{EvalConfig, EvalJob, QuestionSet, Report, Submission, Submitter, outcome};
use crate::{Job, RunOutcome};

/// The results so far, or `None` until the questions have been read. It changes before each
/// task's start and end are logged, so following the run's log tells when to load it again.
pub async fn load_report(store: &Store, run: &str) -> Result<Option<Report>, Problem> {
    let id = store.find(run).await?.id;
    store.fetch_files(&id).await?;
    let folder = store.files.eval(&id);
    blocking(move || output::load(&folder)).await
}

/// Submits an evaluation that has ended. The verdict is kept in its report.
pub async fn submit_answers(
    store: &Store,
    config: &EvalConfig,
    run: &str,
    submitter: &Submitter,
) -> Result<Submission, Problem> {
    let run = store.find(run).await?;
    let (Job::Eval(job), false) = (store.job(&run.id).await?, run.status.is_open()) else {
        return Err(Problem::new(format!("run {} is not an evaluation that has ended", run.id)));
    };
    store.fetch_files(&run.id).await?;
    let (folder, out) = (store.files.eval(&run.id), job.out.clone());
    let (outputs, mut report) = blocking(move || {
        let own = Output::lock(&folder)?;
        let report = output::load(&folder)?.ok_or_else(nothing_to_submit)?;
        let out = out.and_then(|out| lock_if_it_holds(&out, &report));
        Ok((out.into_iter().chain([own]).collect::<Vec<_>>(), report))
    })
    .await?;
    let submission = send(config, &job, &report, submitter).await?;
    report.submission = Some(submission.clone());
    let report = blocking(move || output::save(&outputs, &mut report).map(|()| report)).await?;
    store.save_files(&run.id).await?;
    let all_ended = report.tasks.iter().all(|row| row.status.has_ended());
    if run.status == RunStatus::Failed && job.submit.is_some() && all_ended {
        // Only its submission had failed. The run keeps its time.
        let RunOutcome { status, problem, .. } = outcome::of(&report, &job, None);
        let event = Event::RunFinished { status, problem };
        let at = run.finished.unwrap_or_else(now_millis);
        store.runs.append(&run.id, vec![NewRecord::unmasked(at, event)]).await?;
    }
    Ok(submission)
}

/// A folder that is gone, or that a later evaluation has taken over, is left alone.
fn lock_if_it_holds(folder: &Path, report: &Report) -> Option<Output> {
    let output = folder.is_dir().then(|| Output::lock(folder))?.ok()?;
    (output::load(folder).ok()??.run == report.run).then_some(output)
}

/// To the API that set the questions, or else to the course's.
pub(super) async fn send(
    config: &EvalConfig,
    job: &EvalJob,
    report: &Report,
    submitter: &Submitter,
) -> Result<Submission, Problem> {
    if report.totals.answered == 0 {
        return Err(nothing_to_submit());
    }
    let url = match &job.set {
        QuestionSet::Course(url) => url,
        QuestionSet::Dataset(_) | QuestionSet::Path(_) => &config.course_url,
    };
    Course::at(url)?.submit(report, submitter).await
}

fn nothing_to_submit() -> Problem {
    Problem::new("no task has an answer, so nothing was submitted")
        .hint("see why the tasks failed, then run the evaluation again")
}
