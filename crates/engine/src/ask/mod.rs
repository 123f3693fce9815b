//! Answers one question, with its files.

mod format;
mod vote;

use std::sync::Arc;

use sleuth_agent::{
    Answer, Attempt, Event, Model, Outcome, Problem, RunStatus, TaskStatus, prompts,
};
use tokio::time::Instant;

use crate::brief::Brief;
use crate::desk::Desk;
use crate::evidence::{Evidence, gathering_deadline};
use crate::log::Log;
use crate::reading::How;
use crate::run::Run;
use crate::store::RunSummary;
use crate::{AnswerFormat, AskJob, Engine, Finished, Upload, address, tools};
use vote::Sample;

/// Addresses in a question that are read before the model is asked.
const ADDRESSES: usize = 3;

pub(crate) async fn answer(
    engine: &Engine,
    summary: &RunSummary,
    job: &AskJob,
    log: &Log,
) -> Result<Finished, Problem> {
    let mut policy = engine.policy(&job.allow);
    if job.task_id.is_some() {
        policy.blocked.clone_from(&engine.settings.eval_blocked);
    }
    let run = Run::open(engine, summary, policy).await?;
    let solve = |number| sample(&run, summary, job, log, number);
    let Sample { answer, folder, .. } = vote::best_of(job.samples, log, solve).await?;
    Ok(Finished { answer: Some((answer, folder)), ..RunStatus::Done.into() })
}

/// Solves the question once, as a task of its own.
async fn sample(
    run: &Arc<Run>,
    summary: &RunSummary,
    job: &AskJob,
    log: &Log,
    number: u32,
) -> Result<Sample, Problem> {
    // A run that is taken up again starts afresh, in a folder of its own.
    let task = summary.tasks + 1 + number;
    let desk = Desk::new(run, run.engine.store.task_folder(&summary.id, task)?, log.for_task(task));
    let started = Instant::now();
    let seconds = run.engine.settings.ask_deadline.as_secs();
    desk.events.emit(Event::TaskStarted { input: job.question.clone(), seconds });

    let result = solve(&desk, &summary.id, job, number.into()).await;
    desk.events.emit(Event::TaskFinished {
        status: if result.is_ok() { TaskStatus::Answered } else { TaskStatus::Failed },
        answer: result.as_ref().ok().cloned(),
        problem: result.as_ref().err().cloned(),
        millis: started.elapsed().as_millis() as u64,
    });
    Ok(Sample { task, folder: desk.folder.clone(), answer: result? })
}

async fn solve(desk: &Arc<Desk>, run_id: &str, job: &AskJob, seed: u64) -> Result<Answer, Problem> {
    desk.warm_python();
    // This may have a model to download, so the clock starts after it.
    let examples = desk.engine().worked_examples(job, desk.events.as_ref()).await;
    let deadline = Instant::now() + desk.engine().settings.ask_deadline;
    let model = desk.run.solver();
    let profile = model.profile();

    let mut targets = copy_input(desk, run_id).await?;
    let addresses = address::written_in(&job.question, None).into_iter().take(ADDRESSES);
    targets.extend(addresses.map(|(_, url)| url.to_string()));
    let (how, gathered_by) = (How::first_look(&profile), gathering_deadline(deadline));
    let mut evidence = Evidence::default();
    evidence.gather(desk, targets, |target| desk.read(target, how, gathered_by)).await;

    let opening = opening(job, examples);
    let brief =
        Brief { opening, question: job.question.clone(), evidence: &evidence, is_quiz: false };
    let tools = tools::for_task(desk, None);
    let mut attempt = Attempt::new(
        brief.task(&profile, seed),
        &model,
        &tools,
        desk.as_ref(),
        desk.events.as_ref(),
    );
    match attempt.run(desk.run.budget(deadline)).await {
        Outcome::Answered(solution) if job.format == AnswerFormat::Gaia => {
            format::gaia(desk, &job.question, attempt.messages(), &solution.answer).await
        }
        Outcome::Answered(solution) => Ok(solution.answer),
        Outcome::Unanswered(problem) => Err(problem),
        Outcome::ModelFailed(error) => Err(error.into()),
    }
}

fn opening(job: &AskJob, examples: Option<String>) -> String {
    let date = jiff::Timestamp::now().strftime("%Y-%m-%d").to_string();
    let sections = [
        examples,
        Some(prompts::fill(prompts::ASK, &[("date", &date), ("question", &job.question)])),
        job.missing_file
            .as_ref()
            .map(|file| prompts::fill(prompts::MISSING_FILE, &[("file", file)])),
        (job.format == AnswerFormat::Gaia).then(|| prompts::GAIA.to_owned()),
    ];
    sections.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

/// Gives the task its own copies of the question's files, and returns their names.
async fn copy_input(desk: &Desk, run_id: &str) -> Result<Vec<String>, Problem> {
    let (input, folder) = (desk.engine().store.input_folder(run_id)?, desk.folder.clone());
    let copy = move || {
        input
            .files()
            .iter()
            .map(|(name, _)| Upload::from(input.path().join(name)).copy_into(&folder))
            .collect()
    };
    tokio::task::spawn_blocking(copy)
        .await
        .map_err(|error| Problem::caused("cannot copy the files", &error))?
}
