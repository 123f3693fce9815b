//! What an evaluation's log says of a task, and of the whole.

use sleuth_agent::{Answer, Event, Json, Problem, RunStatus, TaskStatus};

use super::{EvalJob, Report, Row};
use crate::RunOutcome;

pub(super) fn task_status(row: &Row) -> TaskStatus {
    match (&row.answer, row.right) {
        (None, _) => TaskStatus::Failed,
        (_, None) => TaskStatus::Answered,
        (_, Some(true)) => TaskStatus::Correct,
        (_, Some(false)) => TaskStatus::Wrong,
    }
}

pub(super) fn task_finished(row: &Row) -> Event {
    Event::TaskFinished {
        status: task_status(row),
        answer: row.answer.as_deref().map(|answer| Answer::Json(Json::string(answer))),
        problem: row.problem.clone(),
        millis: row.cost.millis,
    }
}

/// `judge_problem` is the judge's first failure.
pub(super) fn of(report: &Report, job: &EvalJob, judge_problem: Option<&Problem>) -> RunOutcome {
    let (totals, total) = (&report.totals, report.totals.total);
    let retry = match job.out {
        Some(_) => "run the same command again to retry them".to_owned(),
        None => format!("retry them with `sleuth runs resume {}`", report.run),
    };
    let because = |what: String, first: &Problem| {
        let hint =
            first.hint.as_ref().map_or(retry.clone(), |hint| format!("{hint}; then {retry}"));
        Problem::new(format!("{what}, the first because {}", first.message)).hint(hint)
    };
    let problem = match report.tasks.iter().find_map(|row| row.problem.as_ref()) {
        Some(first) if job.asks() => {
            because(format!("{} of {total} tasks failed", totals.failed), first)
        }
        _ if totals.unjudged > 0 => {
            let what = format!("{} of {total} answers were not marked", totals.unjudged);
            judge_problem.map_or(Problem::new(&what).hint(&retry), |first| because(what, first))
        }
        _ if totals.answered < total => {
            Problem::new(format!("{} of {total} tasks have no answer", total - totals.answered))
                .hint("leave out --score-only to ask them")
        }
        _ => return RunStatus::Done.into(),
    };
    RunOutcome { status: RunStatus::Partial, ..problem.into() }
}
