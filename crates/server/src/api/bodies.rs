//! What the API says of a run.

use serde::Serialize;
use serde_json::value::RawValue;
use sleuth_agent::{Answer, Explanation, Problem, RunKind};
use sleuth_store::RunSummary;
use utoipa::ToSchema;

use crate::app::App;
use crate::failure::Failure;
use crate::files;
use crate::timeline::{TaskLog, Timeline};

/// A run and its totals so far.
#[derive(Serialize, ToSchema)]
pub(super) struct Run {
    id: String,
    /// `ask`, `quiz` or `eval`
    kind: &'static str,
    /// `queued`, `running`, `done`, `partial`, `failed` or `cancelled`
    status: &'static str,
    /// The question, the address or the question set
    input: String,
    /// The evaluation that this run is a part of
    parent: Option<String>,
    /// The run whose conversation this question continues
    follows: Option<String>,
    /// One line of a question's answer
    answer_preview: Option<String>,
    /// The first ten files that came with a question
    files: Vec<String>,
    /// Milliseconds since 1970
    created: i64,
    finished: Option<i64>,
    /// Tasks begun
    tasks: u32,
    correct: u32,
    /// Model calls
    calls: u32,
    input_tokens: u64,
    output_tokens: u64,
    /// In US dollars; null if the cost of some model call is unknown
    cost: Option<f64>,
}

impl From<RunSummary> for Run {
    fn from(run: RunSummary) -> Self {
        Self {
            kind: run.kind.as_str(),
            status: run.status.as_str(),
            id: run.id,
            input: run.input,
            parent: run.parent,
            follows: run.follows,
            answer_preview: run.answer_preview,
            files: run.files,
            created: run.created,
            finished: run.finished,
            tasks: run.tasks,
            correct: run.correct,
            calls: run.calls,
            input_tokens: run.input_tokens,
            output_tokens: run.output_tokens,
            cost: run.cost,
        }
    }
}

/// A run with what came of it. Only a question has an `answer` or a `file` of its own.
#[derive(Serialize, ToSchema)]
pub(super) struct RunDetail {
    #[serde(flatten)]
    run: Run,
    #[serde(flatten)]
    outcome: Outcome,
    #[serde(flatten)]
    #[schema(value_type = Object)]
    explanation: Option<Explanation>,
    results: Vec<TaskResult>,
}

#[derive(Default, Serialize, ToSchema)]
struct Outcome {
    /// Any JSON value, exactly as it was computed
    #[schema(value_type = Option<Value>)]
    answer: Option<Box<RawValue>>,
    /// Where to download an answer that is a file
    file: Option<String>,
    /// Why it failed: a `message`, and perhaps a `hint`
    #[schema(value_type = Option<Object>)]
    problem: Option<Problem>,
}

#[derive(Serialize, ToSchema)]
struct TaskResult {
    /// Counts from 1
    task: u32,
    input: String,
    /// `answered`, `correct`, `wrong`, `failed` or `unfinished`
    status: &'static str,
    #[serde(flatten)]
    outcome: Outcome,
    /// The grader's words on the last submission
    reason: Option<String>,
    millis: u64,
}

impl Outcome {
    fn of(run: &str, task: &TaskLog) -> Self {
        let Some(ending) = task.ending() else { return Self::default() };
        let (answer, file) = match ending.answer {
            Some(Answer::Json(json)) => (Some(json.raw().to_owned()), None),
            Some(Answer::File(name)) => (None, Some(files::address(run, task.number, name))),
            None => (None, None),
        };
        Self { answer, file, problem: ending.problem.cloned() }
    }
}

impl RunDetail {
    pub(super) async fn load(app: &App, id: String) -> Result<Self, Failure> {
        // The status comes first, so that a finished run is never told without its answer.
        let run = app.run(&id).await?;
        let timeline = Timeline::load(&app.engine.store, &id).await?;
        let result = |task: &TaskLog| TaskResult {
            task: task.number,
            input: task.input().to_owned(),
            status: task.ending().map_or("unfinished", |ending| ending.status.as_str()),
            outcome: Outcome::of(&id, task),
            reason: task.judged().last().and_then(|judged| judged.reason).map(str::to_owned),
            millis: task.millis(),
        };
        let last = timeline.latest().filter(|_| run.kind == RunKind::Ask);
        let outcome = last.map(|task| Outcome::of(&id, task)).unwrap_or_default();
        let explanation = last.and_then(TaskLog::explanation).cloned();
        let results = timeline.tasks.values().map(result).collect();
        Ok(Self {
            run: run.into(),
            outcome: Outcome { problem: timeline.problem, ..outcome },
            explanation,
            results,
        })
    }
}
