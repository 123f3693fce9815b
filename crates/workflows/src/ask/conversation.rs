//! A conversation is a chain of runs, each of which follows the one before. This reads it from their logs.

use sleuth_agent::{Answer, Event, Explanation, Problem};
use sleuth_store::{Record, Store};

use super::{AskJob, verify};

/// Bounds the work on a conversation. Older turns are left out.
const MAX_TURNS: usize = 1_000;

/// One question of a conversation.
pub struct Turn {
    pub run: String,
    pub job: AskJob,
    /// The solver's task that the log speaks of last. Among samples, that is the winner.
    pub task: u32,
    pub answer: Option<Answer>,
    pub explanation: Option<Explanation>,
    pub problem: Option<Problem>,
    pub cells: Vec<Cell>,
}

/// One call of `run_code`.
pub struct Cell {
    pub code: String,
    pub output: String,
    pub failed: bool,
    /// It was the turn's last call, and the model did not speak after it.
    pub ended_turn: bool,
}

/// The turns up to and including run `id`, the first first. Runs that were deleted end the chain.
/// Their files are here afterwards.
pub async fn turns(store: &Store, id: &str) -> Result<Vec<Turn>, Problem> {
    let (mut turns, mut next) = (Vec::new(), Some(id.to_owned()));
    while let Some(run) = next.take().filter(|_| turns.len() < MAX_TURNS) {
        if store.runs.get(&run).await?.is_some() {
            let job: AskJob = store.job(&run).await?;
            next.clone_from(&job.follows);
            store.fetch_files(&run).await?;
            turns.push(Turn::new(job, &store.records(&run).await?, run));
        }
    }
    turns.reverse();
    Ok(turns)
}

impl Turn {
    /// Whether code worked the answer out, as far as the log tells.
    pub fn is_computed(&self) -> bool {
        let by_code =
            self.answer.is_some() && self.cells.last().is_some_and(|cell| cell.ended_turn);
        by_code && self.explanation.as_ref().is_none_or(|explanation| explanation.computed)
    }

    pub(crate) fn new(job: AskJob, records: &[Record], run: String) -> Self {
        let checks = records.iter().filter_map(|record| match &record.event {
            Event::TaskStarted { input, .. } if job.verify && input == verify::TASK_INPUT => {
                record.task
            }
            _ => None,
        });
        let checks: Vec<_> = checks.collect();
        let mut tasks = records.iter().rev().filter_map(|record| record.task);
        let task = tasks.find(|task| !checks.contains(task)).unwrap_or(0);
        let mut turn = Self {
            run,
            job,
            task,
            answer: None,
            explanation: None,
            problem: None,
            cells: Vec::new(),
        };
        let mut code = None;
        for record in
            records.iter().filter(|record| record.task.is_none_or(|number| number == task))
        {
            match &record.event {
                Event::ToolStarted { call } => code = call.code(),
                Event::ModelRequest { .. } => {
                    turn.cells.iter_mut().for_each(|cell| cell.ended_turn = false)
                }
                // A call that follows the one that answered is not run.
                Event::ToolFinished { output, failed: true, .. }
                    if output.starts_with("not run:") => {}
                Event::ToolFinished { output, failed, .. } => {
                    turn.cells.iter_mut().for_each(|cell| cell.ended_turn = false);
                    let cell = |code| Cell {
                        code,
                        output: output.clone(),
                        failed: *failed,
                        ended_turn: !failed,
                    };
                    turn.cells.extend(code.take().map(cell));
                }
                Event::Explanation(explanation) => turn.explanation = Some(explanation.clone()),
                Event::TaskFinished { answer, .. } => turn.answer.clone_from(answer),
                Event::RunFinished { problem, .. } => turn.problem.clone_from(problem),
                _ => {}
            }
        }
        turn
    }
}
