//! A fresh conversation checks an answer. It gets the question and the evidence, not the reasoning.

use std::time::Duration;

use serde::Deserialize;
use sleuth_agent::{
    ActionMode, Answer, Event, Events, Explanation, Message, Outcome, Problem, TaskStatus,
    Verification, prompts, text,
};
use sleuth_session::{Input, PromptBuilder, Services, Session};
use sleuth_store::{RunLog, copies};
use tokio::time::Instant;

use super::vote::ballot;
use super::{AskJob, gather};
use crate::Run;
use crate::score::normal_form;

/// The input of a verifier's task, by which it is told from a solver's in the log.
pub(super) const TASK_INPUT: &str = "Verify the answer";
const ANSWER_BYTES: usize = 8_000;
const RESULT_BYTES: usize = 4_000;
const EVIDENCE_BYTES: usize = 32_000;

pub(super) struct Verifier<'a> {
    pub(super) run: &'a Run,
    pub(super) job: &'a AskJob,
    pub(super) services: &'a Services,
    /// With the user's instructions, and the turn before where it is a follow-up.
    pub(super) question: String,
    pub(super) time: Duration,
}

#[derive(Deserialize)]
struct Verdict {
    holds: bool,
    objection: Option<String>,
}

impl Verifier<'_> {
    /// Checks what `solver` has just answered, as task number `task`.
    pub(super) async fn check(
        &self,
        task: u32,
        solver: &Session,
        answer: &Answer,
        explanation: &Explanation,
    ) -> Verification {
        if solver.profile().action_mode() != ActionMode::ToolCalls {
            return Verification::Unchecked("a verifier needs a model with tool calling".into());
        }
        let (log, started) = (self.run.log.for_task(task), Instant::now());
        log.emit(Event::TaskStarted { input: TASK_INPUT.into(), seconds: self.time.as_secs() });
        let result = self.ask(task, &log, solver, answer, explanation).await;
        log.emit(Event::TaskFinished {
            status: if result.is_ok() { TaskStatus::Answered } else { TaskStatus::Failed },
            answer: None,
            problem: result.as_ref().err().cloned(),
            millis: started.elapsed().as_millis() as u64,
        });
        result.unwrap_or_else(|problem| Verification::Unchecked(problem.message))
    }

    async fn ask(
        &self,
        task: u32,
        log: &RunLog,
        solver: &Session,
        answer: &Answer,
        explanation: &Explanation,
    ) -> Result<Verification, Problem> {
        let Self { run, job, question, .. } = self;
        // Its own folder and Python, so that it builds on nothing that the solver changed.
        let folder = run.store.files.task(&run.summary.id, task)?;
        let mut session = Session::new(self.services.clone(), folder.clone(), log.clone());
        let mut files = gather::copy_inputs(run, job, &session).await?;
        if let Answer::File(name) = answer {
            copies::link_files(solver.folder(), vec![name.clone()], &folder).await?;
            files.retain(|file| file != name);
            files.push(name.clone());
        }
        let deadline = Instant::now() + self.time;
        let evidence = gather::evidence(&session, job, files, log, deadline).await;
        let values = [
            ("question", question.as_str()),
            ("answer", &text::clip(&ballot(answer), ANSWER_BYTES)),
            ("evidence", &solvers_evidence(solver, explanation)),
        ];
        let prompt = PromptBuilder {
            opening: prompts::fill(prompts::VERIFY_THIS, &values),
            question: question.clone(),
            evidence: &evidence,
            quiz: None,
            feedback: Vec::new(),
            seed: 0,
        };
        let outcome = session.turn(Input::Verify(prompt), deadline).await;
        drop(session);
        copies::link_unchanged(&run.store.files.input(&run.summary.id)?, &folder).await?;
        match outcome {
            Outcome::Answered(solution, _) => Ok(verification(&solution.answer, answer)),
            Outcome::GaveUp(reason) => Err(Problem::new(reason)),
            Outcome::Unanswered(problem) => Err(problem),
            Outcome::ModelFailed(error) => Err(error.into()),
        }
    }
}

/// Python's `answer(x)` also ends the verifier's turn, and then `x` is its own answer.
fn verification(given: &Answer, checked: &Answer) -> Verification {
    let objection = match serde_json::from_str(&given.plain()) {
        Ok(Verdict { holds: true, .. }) => return Verification::Passed,
        Ok(Verdict { objection, .. }) => objection.unwrap_or_else(|| "it gave no reason".into()),
        Err(_) if is_same(given, checked) => return Verification::Passed,
        Err(_) => format!("its own work gives {}", ballot(given)),
    };
    Verification::Objected(text::clip(&objection, RESULT_BYTES))
}

pub(super) fn is_same(one: &Answer, other: &Answer) -> bool {
    normal_form(&ballot(one)) == normal_form(&ballot(other))
}

/// The quotes that were found, then the latest of what the solver read. Its code and what that
/// printed are reasoning, and stay out.
fn solvers_evidence(solver: &Session, explanation: &Explanation) -> String {
    let quotes = explanation.sources.iter().filter(|it| it.found && !it.quote.is_empty());
    let quotes = quotes.map(|it| format!("{}: \"{}\"", it.source, it.quote));
    let messages = solver.history().unabridged();
    let results = messages.iter().rev().flat_map(|message| match message {
        Message::Tool { results } => results.as_slice(),
        _ => &[],
    });
    let read = results
        .filter(|result| {
            !result.failed && !["run_code", "calculator", "answer"].contains(&result.name.as_str())
        })
        .map(|result| text::clip(&result.text, RESULT_BYTES));
    let all = quotes.chain(read).collect::<Vec<_>>().join("\n\n");
    if all.is_empty() {
        return all;
    }
    format!("# What the solver read, the latest first\n{}", text::head(&all, EVIDENCE_BYTES))
}
