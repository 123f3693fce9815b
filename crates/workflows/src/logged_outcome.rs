//! How a run ended in another process, as its log tells.

use sleuth_agent::{Event, Problem, RunKind, RunStatus};
use sleuth_store::Store;

use crate::RunOutcome;
use crate::ask::Turn;

/// The answer is masked, as the log is. Only a question that stands alone comes with its answer and files.
pub async fn logged_outcome(store: &Store, id: &str) -> Result<RunOutcome, Problem> {
    let run = store.runs.get(id).await?;
    let run = run.ok_or_else(|| Problem::new(format!("run {id} has been deleted")))?;
    let has_answer = run.kind == RunKind::Ask && run.parent.is_none();
    let mut outcome = RunOutcome::from(run.status);
    if !has_answer && run.status == RunStatus::Done {
        return Ok(outcome);
    }
    let records = store.records(id).await?;
    if let Some(Event::RunFinished { problem, .. }) = records.last().map(|record| &record.event) {
        outcome.problem.clone_from(problem);
    }
    if has_answer {
        store.fetch_files(id).await?;
        let turn = Turn::new(store.job(id).await?, &records, run.id);
        if let Some(answer) = turn.answer.filter(|_| run.status == RunStatus::Done) {
            outcome.answer = Some((answer, store.files.task(id, turn.task)?));
            outcome.explanation = Box::new(turn.explanation.unwrap_or_default());
        }
    }
    Ok(outcome)
}
