//! A question from its files to its answer.

use std::time::Duration;

use sleuth_agent::{Answer, Event, Events, Outcome, Problem, RunStatus, TaskStatus, prompts};
use sleuth_session::{
    Evidence, Input, PromptBuilder, ReadOptions, Services, Session, gathering_deadline, urls,
};
use sleuth_store::RunLog;
use tokio::time::Instant;

use super::vote::{self, Sample};
use super::{AnswerFormat, AskJob, format};
use crate::{Examples, Run, RunOutcome};

/// URLs in a question that are read before the model is asked.
const MAX_URLS: usize = 3;

pub struct Ask<'a> {
    pub run: &'a Run,
    pub job: &'a AskJob,
    pub services: Services,
    pub examples: Examples<'a>,
    /// For each sample.
    pub time: Duration,
}

impl Ask<'_> {
    pub async fn execute(&self) -> Result<RunOutcome, Problem> {
        let winner = vote::best_of(self.job.samples, &self.run.log, |number| self.sample(number));
        let Sample { answer, folder, .. } = winner.await?;
        Ok(RunOutcome { answer: Some((answer, folder)), ..RunStatus::Done.into() })
    }

    /// Solves the question once, as a task of its own.
    async fn sample(&self, number: u32) -> Result<Sample, Problem> {
        let (files, id) = (&self.run.store.files, &self.run.summary.id);
        // A resumed run starts afresh, in a folder of its own.
        let task = self.run.summary.tasks + 1 + number;
        let (folder, log, started) =
            (files.task(id, task)?, self.run.log.for_task(task), Instant::now());
        log.emit(Event::TaskStarted {
            input: self.job.question.clone(),
            seconds: self.time.as_secs(),
        });

        let session = Session::new(self.services.clone(), folder.clone(), log.clone());
        let result = self.solve(session, &log, number.into()).await;
        files.release_inputs(id, &folder).await?;
        log.emit(Event::TaskFinished {
            status: if result.is_ok() { TaskStatus::Answered } else { TaskStatus::Failed },
            answer: result.as_ref().ok().cloned(),
            problem: result.as_ref().err().cloned(),
            millis: started.elapsed().as_millis() as u64,
        });
        Ok(Sample { task, folder, answer: result? })
    }

    async fn solve(
        &self,
        mut session: Session,
        log: &RunLog,
        seed: u64,
    ) -> Result<Answer, Problem> {
        let job = self.job;
        session.warm_python();
        // This may have a model to download, so the clock starts after it.
        let examples = self.examples.for_question(job, &session.profile(), log).await;
        let deadline = Instant::now() + self.time;

        let mut targets =
            self.run.store.files.copy_inputs(&self.run.summary.id, session.folder()).await?;
        let urls = urls::urls_in(&job.question, None).into_iter().take(MAX_URLS);
        targets.extend(urls.map(|(_, url)| url.to_string()));
        let (options, gathered_by) =
            (ReadOptions::for_preview(&session.profile()), gathering_deadline(deadline));
        let (mut evidence, reader) = (Evidence::default(), session.reader());
        evidence.gather(log, targets, |target| reader.read(target, options, gathered_by)).await;

        let prompt = PromptBuilder {
            opening: opening(job, examples),
            question: job.question.clone(),
            evidence: &evidence,
            quiz: None,
            feedback: Vec::new(),
            seed,
        };
        match session.turn(Input::Task(prompt), deadline).await {
            Outcome::Answered(solution) if job.format == AnswerFormat::Gaia => {
                // The solver may have used all its time, and its work is not thrown away for that.
                let (work, deadline) = (session.history().messages(), Instant::now() + self.time);
                format::gaia(
                    &self.services.models,
                    log,
                    &job.question,
                    work,
                    &solution.answer,
                    deadline,
                )
                .await
            }
            Outcome::Answered(solution) => Ok(solution.answer),
            Outcome::Unanswered(problem) => Err(problem),
            Outcome::ModelFailed(error) => Err(error.into()),
        }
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
