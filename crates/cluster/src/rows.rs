//! Runs and records, from the rows that hold them.

use sleuth_agent::{Problem, RunKind, RunStatus};
use sleuth_store::{Record, RunSummary};
use tokio_postgres::Row;

use crate::database::cell;

pub(crate) const SELECT_RUNS: &str = "
    SELECT id, kind, status, input, parent, served, created, finished, tasks, correct, calls,
        input_tokens, output_tokens, follows, CASE WHEN status = 'done' THEN answer END, files, cost
    FROM runs";
pub(crate) const SELECT_RECORDS: &str = "SELECT seq, at, task, body FROM events";

pub(crate) fn run(row: &Row) -> Result<RunSummary, Problem> {
    Ok(RunSummary {
        id: cell(row, 0)?,
        kind: RunKind::from_word(cell(row, 1)?).ok_or_else(unreadable)?,
        status: RunStatus::from_word(cell(row, 2)?).ok_or_else(unreadable)?,
        input: cell(row, 3)?,
        parent: cell(row, 4)?,
        served: cell(row, 5)?,
        created: cell(row, 6)?,
        finished: cell(row, 7)?,
        tasks: count(row, 8)?,
        correct: count(row, 9)?,
        calls: count(row, 10)?,
        input_tokens: count(row, 11)?,
        output_tokens: count(row, 12)?,
        follows: cell(row, 13)?,
        answer_preview: cell(row, 14)?,
        files: serde_json::from_str(cell(row, 15)?).unwrap_or_default(),
        cost: cell(row, 16)?,
    })
}

pub(crate) fn record(row: &Row) -> Result<Record, Problem> {
    let task = cell::<Option<i64>>(row, 2)?.and_then(|task| task.try_into().ok());
    Ok(Record::stored(count(row, 0)?, cell(row, 1)?, task, cell(row, 3)?))
}

pub(crate) fn count<T: TryFrom<i64>>(row: &Row, column: usize) -> Result<T, Problem> {
    cell::<i64>(row, column)?.try_into().map_err(|_| unreadable())
}

fn unreadable() -> Problem {
    Problem::new("the database holds a run that this Sleuth cannot read").hint("upgrade Sleuth")
}
