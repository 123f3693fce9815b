//! The report that an evaluation starts from: its chosen questions, with any earlier answers.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use sleuth_agent::{Problem, text};
use sleuth_platform::files::blocking;

use super::fields::bare;
use super::output::{self, Output};
use super::questions::Question;
use super::report::FORMAT;
use super::results::Results;
use super::row::BUILT_IN_FIELDS;
use super::{EvalConfig, EvalJob, Report, Row, RowStatus, Scorer};
use crate::Run;

pub(super) fn chosen(questions: &[Question], job: &EvalJob) -> Result<Vec<Question>, Problem> {
    check_fields(questions, &job.by)?;
    let wanted =
        questions.iter().filter(|question| job.level.is_none() || question.level == job.level);
    let chosen: Vec<_> =
        wanted.take(job.limit.map_or(usize::MAX, |n| n as usize)).cloned().collect();
    if chosen.is_empty() {
        let problem = format!("none of the set's {} questions was chosen", questions.len());
        return Err(Problem::new(problem).hint("give another level or limit, or none"));
    }
    Ok(chosen)
}

fn check_fields(questions: &[Question], wanted: &[String]) -> Result<(), Problem> {
    let own = questions.iter().flat_map(|question| question.fields.keys().map(String::as_str));
    let known: BTreeSet<_> = own.chain(BUILT_IN_FIELDS).collect();
    let is_unknown = |name: &&String| known.iter().all(|known| bare(known) != bare(name));
    let Some(unknown) = wanted.iter().find(is_unknown) else { return Ok(()) };
    let known = text::one_line(&Vec::from_iter(known).join(", "), 400);
    Err(Problem::new(format!("there is no field `{}` to group by", text::one_line(unknown, 80)))
        .hint(format!("choose among {known}")))
}

/// Locks the evaluation's folders, and goes on from the report in the first of them.
pub(super) async fn begin(
    questions: &[Question],
    run: &Run,
    job: &EvalJob,
    config: &EvalConfig,
) -> Result<Results, Problem> {
    let own = run.store.files.eval(&run.summary.id);
    let folders: Vec<_> = job.out.iter().cloned().chain([own]).collect();
    let (outputs, reports) = blocking(move || {
        let outputs: Result<Vec<_>, _> = folders.iter().map(|path| Output::lock(path)).collect();
        let reports: Result<Vec<_>, _> = folders.iter().map(|path| output::load(path)).collect();
        Ok((outputs?, reports?))
    })
    .await?;
    // A submission made afterwards may have reached only the run's own folder.
    let submitted = reports.iter().flatten().find(|report| report.submission.is_some());
    let submitted =
        submitted.and_then(|report| Some((report.submission.clone()?, answers(&report.tasks))));
    let earlier = reports.into_iter().next().flatten();
    if earlier.is_none() && !job.asks() {
        return Err(Problem::new("the output folder holds no answers to score")
            .hint("give the --out of an earlier evaluation, or leave out --score-only"));
    }
    let earlier = earlier.unwrap_or_default();
    let mut tasks = rows(questions, earlier.tasks, run, job).await?;
    for row in tasks.iter_mut().filter(|_| job.scoring.scorer == Scorer::Judge) {
        row.judgement.take_if(|mark| mark.judge != config.judge);
    }
    let submission = submitted.map(|(mut submission, sent)| {
        submission.outdated |= sent != answers(&tasks);
        submission
    });
    let report = Report {
        format: FORMAT,
        run: run.summary.id.clone(),
        set: run.summary.input.clone(),
        scoring: job.scoring,
        by_field: job.by.iter().map(|name| (name.clone(), BTreeMap::new())).collect(),
        submission,
        tasks,
        ..earlier
    };
    Ok(Results::new(outputs, report))
}

fn answers(rows: &[Row]) -> BTreeMap<String, String> {
    rows.iter().filter_map(|row| Some((row.task_id.clone(), row.answer.clone()?))).collect()
}

async fn rows(
    questions: &[Question],
    earlier: Vec<Row>,
    run: &Run,
    job: &EvalJob,
) -> Result<Vec<Row>, Problem> {
    let mut left: HashMap<_, _> = earlier.iter().map(|row| (&row.task_id, row)).collect();
    let mut rows = Vec::new();
    for question in questions {
        let mut row = Row::new(question, left.get(&question.id).copied().cloned());
        // The answer to a question that has changed is given up only for a new one.
        if job.asks() || row.answer.is_some() {
            left.remove(&question.id);
        }
        if row.status == RowStatus::Running {
            // Its run may have ended just before the evaluation was stopped.
            row.fill_from_log(&run.store).await?;
        }
        if row.status == RowStatus::Failed && job.asks() {
            (row.status, row.problem) = (RowStatus::Waiting, None);
        }
        rows.push(row);
    }
    match left.values().filter(|row| row.answer.is_some()).map(|row| &row.task_id).min() {
        Some(lost) => Err(Problem::new(format!(
            "the output folder holds answers to other questions, such as `{lost}`"
        ))
        .hint(
            "choose the same questions as before, or give another --out, so that they are not lost",
        )),
        None => Ok(rows),
    }
}
