//! Follows a chain from task to task.

use sleuth_agent::{Answer, Event, Problem, RunStatus, TaskStatus};
use sleuth_session::{Services, Session};
use tokio::time::Instant;
use tracing::Instrument;

use super::chain::{self, Chain};
use super::clock::Clock;
use super::grader::Grader;
use super::task::{Safeguards, Task};
use super::{QuizConfig, QuizJob};
use crate::{Run, RunOutcome};

pub struct Quiz<'a> {
    pub run: &'a Run,
    pub job: &'a QuizJob,
    pub services: Services,
    pub config: QuizConfig,
}

impl Quiz<'_> {
    pub async fn execute(&self) -> Result<RunOutcome, Problem> {
        let Run { summary, store, mask, .. } = self.run;
        // A worker that wakes from a freeze may have an answer half sent.
        let runs = std::sync::Arc::clone(&store.runs);
        self.services.network.web.close_when(move || runs.has_lost_lease());
        let mut chain = chain::replayed(
            &self.job.url,
            summary.created,
            store.records(&summary.id).await?,
            mask,
        );
        let (mut safeguards, first) = (Safeguards::default(), chain.number());
        while !chain.ended {
            let number = chain.number();
            let span = tracing::info_span!("task", number);
            let clock = Clock::new(&self.config, &chain.current, number == first);
            sleuth_agent::set_due(clock.deadline);
            if let Err(problem) =
                self.task(&mut chain, &clock, &mut safeguards).instrument(span).await
            {
                let resume = format!("go on with `sleuth runs resume {}`", summary.id);
                let hint = problem
                    .hint
                    .map_or_else(|| resume.clone(), |hint| format!("{hint}; then {resume}"));
                let message = format!("the chain stopped at task {number}: {}", problem.message);
                return Err(Problem::new(message).hint(hint));
            }
        }
        let all_right = chain.earlier.iter().all(|task| task.correct);
        Ok(if all_right { RunStatus::Done } else { RunStatus::Partial }.into())
    }

    /// Works on the current task until the chain moves on or ends. An error means that it cannot.
    async fn task(
        &self,
        chain: &mut Chain,
        clock: &Clock,
        safeguards: &mut Safeguards,
    ) -> Result<(), Problem> {
        let Self { run, job, services, config } = self;
        let (started, log) = (Instant::now(), &run.log.for_task(chain.number()));
        let folder = run.store.files.fresh_task(&run.summary.id, chain.number())?;
        let input = chain.current.page.clone();
        chain.record(log, Event::TaskStarted { input, seconds: clock.seconds_left() });

        let (web, mask) = (services.network.web.as_ref(), run.mask.as_ref());
        let grader = Grader { web, mask, email: &job.email, secret: &config.secret, log, clock };
        let session = Session::new(services.clone(), folder, log.clone());
        let task = Task { run, job, config, log, clock, grader, session, chain, safeguards };
        let result = task.solve().await;
        web.close_page().await;

        let current = &chain.current;
        let answer =
            current.real_answers().next_back().map(|sent| Answer::Json(sent.answer.clone()));
        let status = match answer {
            _ if current.correct => TaskStatus::Correct,
            Some(_) => TaskStatus::Wrong,
            None => TaskStatus::Failed,
        };
        let problem = result.clone().err().filter(|_| !current.correct);
        let (moves_on, millis) = (current.can_move_on(), started.elapsed().as_millis() as u64);
        chain.record(log, Event::TaskFinished { status, answer, problem, millis });
        // With the next URL in hand, trouble with this task is no reason to stop.
        if moves_on { Ok(()) } else { result }
    }
}
