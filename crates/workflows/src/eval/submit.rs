//! The results of a stored evaluation: loading them, and sending them to the course.

use sleuth_agent::Problem;
use sleuth_platform::files::blocking;
use sleuth_store::Store;

use super::course::Course;
use super::output::{self, Output};
use super::{EvalConfig, EvalJob, QuestionSet, Report, Submission, Submitter};
use crate::Job;

/// The results so far, or `None` until the questions have been read. It changes before each
/// task's start and end are logged, so following the run's log tells when to load it again.
pub async fn load_report(store: &Store, run: &str) -> Result<Option<Report>, Problem> {
    let folder = store.files.eval(&store.find(run).await?.id);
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
    let folder = store.files.eval(&run.id);
    let (output, report) =
        blocking(move || Ok((Output::lock(&folder)?, output::load(&folder)?))).await?;
    let mut report = report.ok_or_else(nothing_to_submit)?;
    let submission = send(config, &job, &report, submitter).await?;
    report.submission = Some(submission.clone());
    blocking(move || output.save(&report)).await?;
    Ok(submission)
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
