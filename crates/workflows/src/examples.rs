//! Worked examples: the index of solved questions, and what the solver is shown from it.

use sleuth_agent::{ActionMode, Event, Events, Problem, Profile, prompts, text};
use sleuth_recall::{Example, Hit, Indexed, Query, Recall};
use tokio::time::Instant;

use crate::ask::AskJob;
use crate::eval::{EvalConfig, LoadedSet, QuestionSet};

/// The format that the log gives an example, among a task's evidence.
pub(crate) const EXAMPLE: &str = "example";
const QUESTION_BYTES: usize = 1_500;
const STEPS_BYTES: usize = 1_500;
const ANSWER_BYTES: usize = 300;

/// Adds the questions of `set` to the index. `progress` hears how many are written, of how many.
pub async fn index_examples(
    recall: &Recall,
    set: &QuestionSet,
    split: Option<&str>,
    config: &EvalConfig,
    progress: impl Fn(usize, usize),
) -> Result<Indexed, Problem> {
    let questions = LoadedSet::open(set, split, config).await?.questions;
    let examples = questions.into_iter().map(|question| Example {
        id: question.id,
        question: question.text,
        answer: question.answer.unwrap_or_default(),
        steps: question.steps.unwrap_or_default(),
    });
    recall.index(examples.collect(), progress).await
}

pub struct Examples<'a> {
    /// Or what is wrong with its settings.
    pub index: Result<&'a Recall, Problem>,
    /// Shown with each question.
    pub count: usize,
}

impl Examples<'_> {
    /// The examples for a question, as a section of its first request. A question
    /// can do without them, so a failure is only reported.
    pub(crate) async fn for_question(
        &self,
        job: &AskJob,
        model: &Profile,
        events: &dyn Events,
    ) -> Option<String> {
        // The short prompt of a small model has no room for them.
        if self.count == 0 || model.action_mode() != ActionMode::ToolCalls {
            return None;
        }
        let started = Instant::now();
        let query = Query::Task { question: &job.question, id: job.task_id.as_deref() };
        let hits = async { self.index.clone()?.search(query, self.count).await }
            .await
            .unwrap_or_else(|problem| {
                events.notice(&format!("No worked examples are shown: {problem}"));
                Vec::new()
            });
        let (solved, bare): (Vec<Hit>, Vec<Hit>) = hits
            .into_iter()
            .partition(|hit| !hit.example.answer.is_empty() || !hit.example.steps.is_empty());
        if solved.is_empty() {
            if !bare.is_empty() {
                events.notice(
                    "The nearest examples have no answers. `sleuth recall index` adds them.",
                );
            }
            return None;
        }
        let shown = solved.into_iter().map(|Hit { example, .. }| {
            let (text, millis) = (written(&example), started.elapsed().as_millis() as u64);
            events.emit(Event::Evidence {
                source: example.id,
                format: EXAMPLE.into(),
                file: None,
                text: text.clone(),
                millis,
            });
            text
        });
        Some(prompts::fill(
            prompts::EXAMPLES,
            &[("examples", &shown.collect::<Vec<_>>().join("\n\n"))],
        ))
    }
}

fn written(example: &Example) -> String {
    let parts = [
        ("Question", &example.question, QUESTION_BYTES),
        ("Steps", &example.steps, STEPS_BYTES),
        ("Answer", &example.answer, ANSWER_BYTES),
    ];
    let known = parts.into_iter().filter(|(_, text, _)| !text.is_empty());
    known
        .map(|(name, text, most)| format!("{name}: {}", text::clip(text, most)))
        .collect::<Vec<_>>()
        .join("\n")
}
