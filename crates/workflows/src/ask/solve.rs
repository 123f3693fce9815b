//! A question from its files to its answer.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use sleuth_agent::{
    Answer, Event, Events, Explanation, Outcome, Problem, RunStatus, TaskStatus, UnreadableFile,
    Verification, prompts,
};
use sleuth_platform::files::{blocking, replace};
use sleuth_session::{Evidence, Input, PromptBuilder, Services, Session};
use sleuth_store::{RunLog, copies};
use tokio::time::Instant;

use super::follow_up::{self, Earlier};
use super::opening::Opening;
use super::verify::{self, Verifier};
use super::vote::{self, Sample};
use super::{AnswerFormat, AskJob, databases, findings, format, gather};
use crate::{Examples, Run, RunOutcome};

const MAX_OBJECTIONS: u32 = 2;

pub struct Ask<'a> {
    pub run: &'a Run,
    pub job: &'a AskJob,
    pub services: Services,
    pub examples: Examples<'a>,
    /// The user's standing instructions.
    pub instructions: Option<&'a str>,
    /// For each sample.
    pub time: Duration,
}

impl Ask<'_> {
    pub async fn execute(&self) -> Result<RunOutcome, Problem> {
        // A resumed run starts afresh, in folders of its own.
        let next_task = AtomicU32::new(self.run.summary.tasks + 1);
        let sample = |number| self.sample(number, &next_task);
        let winner =
            vote::best_of(self.job, &self.services.models, self.time, &self.run.log, sample);
        let Sample { answer, folder, explanation, .. } = winner.await?;
        Ok(RunOutcome { answer: Some((answer, folder)), explanation, ..RunStatus::Done.into() })
    }

    /// Solves the question once, as a task of its own.
    async fn sample(&self, number: u32, next_task: &AtomicU32) -> Result<Sample, Problem> {
        let (files, id) = (&self.run.store.files, &self.run.summary.id);
        let task = next_task.fetch_add(1, Relaxed);
        let (folder, log, started) =
            (files.task(id, task)?, self.run.log.for_task(task), Instant::now());
        log.emit(Event::TaskStarted {
            input: self.job.question.clone(),
            seconds: self.time.as_secs(),
        });

        let mut session = Session::new(self.services.clone(), folder.clone(), log.clone());
        let earlier = match &self.job.follows {
            Some(follows) => follow_up::restore(self.run, follows, &mut session).await?,
            None => None,
        };
        let result =
            self.solve(&mut session, earlier.as_ref(), &log, number.into(), next_task).await;
        let work = findings::latest_steps(session.history().messages());
        self.close(session, task, earlier).await?;
        if let Ok((_, explanation)) = &result
            && (self.job.explain
                || self.job.verify
                || explanation.forced.is_some()
                || !explanation.method.is_empty()
                || !explanation.sources.is_empty())
        {
            log.emit(Event::Explanation(Explanation::clone(explanation)));
        }
        log.emit(Event::TaskFinished {
            status: if result.is_ok() { TaskStatus::Answered } else { TaskStatus::Failed },
            answer: result.as_ref().ok().map(|(answer, _)| answer.clone()),
            problem: result.as_ref().err().cloned(),
            millis: started.elapsed().as_millis() as u64,
        });
        result.map(|(answer, explanation)| Sample { task, folder, answer, explanation, work })
    }

    async fn solve(
        &self,
        session: &mut Session,
        earlier: Option<&Earlier>,
        log: &RunLog,
        seed: u64,
        next_task: &AtomicU32,
    ) -> Result<(Answer, Box<Explanation>), Problem> {
        let job = self.job;
        let inputs = gather::copy_inputs(self.run, job, session).await?;
        session.warm_python();
        // This may have a model to download, so the clock starts after it.
        let examples = match earlier {
            None => self.examples.for_question(job, &session.profile(), log).await,
            Some(_) => None,
        };
        let (deadline, queued) = (Instant::now() + self.time, sleuth_agent::QueueTime::start());

        let keeps_history = earlier.is_some_and(|earlier| earlier.keeps_history);
        let unseen = if keeps_history { job.files.clone() } else { inputs };
        let mut evidence = gather::evidence(session, job, unseen, log, deadline).await;
        let attached = &self.services.databases;
        let previews = databases::previews(attached, job, earlier, session, log, deadline).await;
        evidence.0.splice(..0, previews.0);
        let deadline = queued.extend(deadline);
        let opening = Opening { job, instructions: self.instructions, examples, earlier };
        let (opening, question, feedback) = (opening.text(), opening.bare_question(), Vec::new());
        let (run, services, time) = (self.run, &self.services, self.time);
        let verifier = Verifier { run, job, services, question: question.clone(), time };
        let prompt =
            PromptBuilder { opening, question, evidence: &evidence, quiz: None, feedback, seed };
        let input = if keeps_history { Input::FollowUp(prompt) } else { Input::Task(prompt) };
        let outcome = session.turn(input, deadline).await;
        let mut answered =
            explained(session.rounded(outcome, &job.question), session, &evidence).await?;
        if job.verify {
            answered = verified(answered, &verifier, session, &evidence, log, next_task).await?;
        }
        let (mut answer, explanation) = answered;
        if job.format == AnswerFormat::Gaia {
            // The solver may have used all its time, and its work is not thrown away for that.
            let (work, deadline) = (session.history().messages(), Instant::now() + self.time);
            answer =
                format::gaia(&self.services.models, log, &job.question, work, &answer, deadline)
                    .await?;
        }
        Ok((answer, explanation))
    }

    /// Saves the session for a follow-up, ends its Python, and frees the room that its copies took.
    async fn close(
        &self,
        session: Session,
        task: u32,
        earlier: Option<Earlier>,
    ) -> Result<(), Problem> {
        let (Run { summary, store, .. }, folder) = (self.run, session.folder().clone());
        // An evaluation's question can still be followed up from its log.
        if summary.parent.is_none() && !session.history().messages().is_empty() {
            let (bytes, path) =
                (session.save().await?, store.files.saved_session(&summary.id, task));
            if let Err(error) = blocking(move || Ok(replace(&path, &bytes))).await? {
                tracing::warn!("the conversation was not saved for a follow-up: {error}");
            }
        }
        drop(session);
        for original in earlier
            .map(|earlier| earlier.folder)
            .into_iter()
            .chain([store.files.input(&summary.id)?])
        {
            copies::link_unchanged(&original, &folder).await?;
        }
        Ok(())
    }
}

/// Has the answer checked, and sends objections back to the solver.
async fn verified(
    (mut answer, mut explanation): (Answer, Box<Explanation>),
    verifier: &Verifier<'_>,
    solver: &mut Session,
    evidence: &Evidence,
    log: &RunLog,
    next_task: &AtomicU32,
) -> Result<(Answer, Box<Explanation>), Problem> {
    for objections in 0.. {
        let task = next_task.fetch_add(1, Relaxed);
        let verification = verifier.check(task, solver, &answer, &explanation).await;
        explanation.verification = Some(verification.clone());
        let Verification::Objected(objection) = verification else { break };
        if objections == MAX_OBJECTIONS {
            break;
        }
        log.notice(&format!("An objection goes back to the solver: {objection}"));
        let feedback = prompts::fill(prompts::OBJECTION, &[("objection", &objection)]);
        let outcome = solver.turn(Input::Feedback(feedback), Instant::now() + verifier.time).await;
        // An answer with an objection beside it is worth more than a failure.
        if matches!(outcome, Outcome::Unanswered(_) | Outcome::ModelFailed(_)) {
            break;
        }
        let (revised, its_explanation) = explained(outcome, solver, evidence).await?;
        // A file may have changed under its name.
        if matches!(revised, Answer::Json(_)) && verify::is_same(&revised, &answer) {
            break;
        }
        (answer, explanation) = (revised, its_explanation);
    }
    let verification = explanation.verification.iter();
    verification.filter_map(Verification::warning).for_each(|text| log.notice(&text));
    Ok((answer, explanation))
}

/// The turn's answer. Its explanation gains what code knows better than the model.
async fn explained(
    outcome: Outcome,
    session: &Session,
    evidence: &Evidence,
) -> Result<(Answer, Box<Explanation>), Problem> {
    let (answer, mut explanation) = match outcome {
        Outcome::Answered(solution, explanation) => (solution.answer, explanation),
        Outcome::GaveUp(reason) => {
            return Err(Problem::new(format!("the question cannot be answered: {reason}")));
        }
        Outcome::Unanswered(problem) => return Err(problem),
        Outcome::ModelFailed(error) => return Err(error.into()),
    };
    session.check_citations(&mut explanation.sources).await;
    explanation.made_files = session.made_files();
    if let Answer::File(name) = &answer {
        explanation.computed = explanation.made_files.contains(name);
    }
    let unreadable = evidence.0.iter().filter_map(|item| {
        Some(UnreadableFile {
            source: item.target.clone(),
            reason: item.loaded.as_ref().err()?.message.clone(),
        })
    });
    explanation.unreadable = unreadable.collect();
    Ok((answer, explanation))
}
