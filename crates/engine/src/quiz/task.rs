//! One task of a chain: answer, submit, and try again or move on.

use std::sync::Arc;

use sleuth_agent::{Attempt, Model, ModelError, Outcome, Problem, Toolbox, prompts, text};
use tokio::time::Instant;
use url::Url;

use super::chain::placeholder;
use super::clock::Clock;
use super::endpoints::Endpoints;
use super::grader::{Delivery, Undelivered, no_endpoint};
use super::wording::bare_question;
use super::{Driver, page};
use crate::brief::Brief;
use crate::desk::Desk;
use crate::evidence::Evidence;
use crate::tools::{self, QuizSite};
use crate::web_address;

/// Fresh starts at one task. The second comes before the task is skipped, the third after that fails.
const CONVERSATIONS: u64 = 3;
/// Answers in one conversation that are not fit to send, before it is given up.
const UNFIT_ANSWERS: u32 = 2;
/// A model that fails on task after task would throw the whole chain away by skipping.
const TASKS_LOST_TO_THE_MODEL: u32 = 2;
const SIGHTINGS_OF_A_LOOP: u32 = 3;

/// What stays the same through all tries at a task.
pub(super) struct Setting<'a> {
    pub(super) desk: &'a Desk,
    pub(super) brief: Brief<'a>,
    pub(super) endpoints: &'a Endpoints,
    clock: &'a Clock,
    tools: Toolbox,
    /// Answers that were sent before a restart do not count against the fresh allowance.
    most_sent: usize,
}

/// Why a conversation ended with the task still open.
enum DeadEnd {
    NoAnswer(Problem),
    Model(ModelError),
    /// Nothing more can be done for this task.
    Stop(Problem),
}

impl Driver<'_> {
    /// Works until the task is right or is given up. An error says why it was given up.
    pub(super) async fn work(&mut self, desk: &Arc<Desk>, clock: &Clock) -> Result<(), Problem> {
        if let Some((endpoint, answer)) = self.chain.current.pending.clone() {
            desk.events.notice("The last submission has no recorded verdict, so it is sent again.");
            // If that address fails, solving the task anew finds the others.
            let addresses = &[web_address(&endpoint)?];
            let _ = self
                .submit(desk, clock, Delivery { answer: &answer, addresses, can_change: true })
                .await;
        }
        if self.is_settled(clock) {
            return Ok(());
        }
        let page = web_address(&self.chain.current.page)?;
        desk.warm_python();
        let (evidence, endpoints) = self.gather(desk, clock, &page).await?;
        let answering = self.answer_page(desk, clock, &page, &evidence, &endpoints);
        futures::future::join(answering, desk.log_photograph()).await.0
    }

    async fn answer_page(
        &mut self,
        desk: &Arc<Desk>,
        clock: &Clock,
        page: &Url,
        evidence: &Evidence,
        endpoints: &Endpoints,
    ) -> Result<(), Problem> {
        self.check_for_loop(page, evidence)?;
        if endpoints.is_empty() {
            return Err(no_endpoint());
        }
        let site = QuizSite {
            pages: [web_address(&self.job.url)?, page.clone()],
            submit_address: endpoints.sure_address(),
        };
        let setting = Setting {
            desk,
            clock,
            brief: self.brief(desk, page, evidence)?,
            tools: tools::for_task(desk, Some(site)),
            endpoints,
            most_sent: self.chain.current.sent.len()
                + desk.engine().settings.quiz_stuck_attempts.0 as usize,
        };
        self.persevere(&setting).await.map_err(|problem| self.with_last_verdict(problem))
    }

    async fn persevere(&mut self, setting: &Setting<'_>) -> Result<(), Problem> {
        let Setting { desk, clock, endpoints, .. } = setting;
        let mut conversations = 0;
        while let Err(dead_end) = self.converse(setting, conversations).await {
            conversations += 1;
            let model_failed = matches!(dead_end, DeadEnd::Model(_));
            let nothing_sent = self.chain.current.sent.is_empty();
            let problem = match dead_end {
                DeadEnd::Stop(problem) | DeadEnd::Model(ModelError::Unavailable(problem)) => {
                    return Err(problem);
                }
                DeadEnd::Model(ModelError::OutOfTime(problem)) if nothing_sent => {
                    // Skipping sooner would only start the next task's clock with no model to use.
                    tokio::time::sleep_until(clock.in_time).await;
                    problem
                }
                DeadEnd::Model(error) => error.into(),
                DeadEnd::NoAnswer(problem) => problem,
            };
            self.lost_to_the_model *= u32::from(model_failed);
            let may_skip = self.lost_to_the_model < TASKS_LOST_TO_THE_MODEL;
            if nothing_sent && may_skip && (conversations > 1 || clock.is_late()) {
                self.lost_to_the_model += u32::from(model_failed);
                desk.events
                    .notice(&format!("Asking for the next task, because {}.", problem.message));
                let (answer, addresses) = (&placeholder(), &endpoints.in_order(None));
                self.submit(desk, clock, Delivery { answer, addresses, can_change: false }).await?;
            }
            if self.chain.current.can_move_on()
                || conversations >= CONVERSATIONS
                || Instant::now() >= clock.overtime
            {
                return Err(problem);
            }
            desk.events.notice(&format!("Starting the task afresh, because {}.", problem.message));
        }
        self.lost_to_the_model = 0;
        Ok(())
    }

    /// Whether the task is right, or wrong with the next address held and no more to spend on it.
    fn is_settled(&self, clock: &Clock) -> bool {
        let current = &self.chain.current;
        let attempts = self.run.engine.settings.quiz_attempts.0 as usize;
        let spent = current.sent.len() >= attempts || clock.limit(current) <= Instant::now();
        current.correct || (current.next.is_some() && spent)
    }

    async fn converse(&mut self, setting: &Setting<'_>, seed: u64) -> Result<(), DeadEnd> {
        let Setting { desk, clock, brief, tools, most_sent, .. } = setting;
        let model = self.run.solver();
        let mut attempt = Attempt::new(
            brief.task(&model.profile(), seed),
            &model,
            tools,
            *desk,
            desk.events.as_ref(),
        );
        let (mut told, mut unfit, mut can_change) = (0, 0, true);
        while !self.is_settled(clock) {
            let current = &self.chain.current;
            if current.sent.len() >= *most_sent || Instant::now() >= clock.overtime {
                return Err(DeadEnd::Stop(Problem::new("its tries or its time are used up")));
            }
            for wrong in current.real_answers().skip(told) {
                attempt.tell(&wrong.rebuke());
                told += 1;
            }
            let solution = match attempt.run(self.run.budget(clock.limit(current))).await {
                Outcome::Answered(solution) => solution,
                Outcome::Unanswered(problem) => return Err(DeadEnd::NoAnswer(problem)),
                Outcome::ModelFailed(error) => return Err(DeadEnd::Model(error)),
            };
            let problem = match self.vet(setting, solution, seed > 0) {
                Ok((answer, addresses)) => {
                    match self
                        .submit(
                            desk,
                            clock,
                            Delivery { answer: &answer, addresses: &addresses, can_change },
                        )
                        .await
                    {
                        Ok(()) => continue,
                        Err(Undelivered::Failed(problem)) => return Err(DeadEnd::Stop(problem)),
                        Err(Undelivered::CrashesGrader(problem)) => {
                            can_change = false;
                            problem.hint("the grader may want another type; if not, give the same answer again")
                        }
                    }
                }
                Err(problem) => {
                    unfit += 1;
                    problem
                }
            };
            desk.events.notice(&format!("Not taken: {}.", problem.message));
            if unfit >= UNFIT_ANSWERS {
                return Err(DeadEnd::NoAnswer(Problem::new(problem.message)));
            }
            attempt.tell(&format!("Not taken: {problem}"));
        }
        Ok(())
    }

    fn brief<'a>(
        &self,
        desk: &Desk,
        page: &Url,
        evidence: &'a Evidence,
    ) -> Result<Brief<'a>, Problem> {
        let mut opening = prompts::fill(prompts::QUIZ, &[("email", &self.job.email)]);
        if !self.chain.earlier.is_empty() {
            let save =
                |name, text: &str| desk.folder.save(name, desk.engine().masked(text).as_bytes());
            let (answers, entry) = (
                save("earlier-answers.json", &self.chain.answers())?,
                save("first-page.md", &self.chain.entry_text)?,
            );
            let values =
                [("answers", answers.as_str()), ("entry", &entry), ("notes", &self.chain.notes())];
            opening.extend(["\n\n", &prompts::fill(prompts::EARLIER_TASKS, &values)]);
        }
        let stated = evidence.readings().next().map_or("", |page| &page.document.markdown);
        Ok(Brief {
            opening,
            question: text::clip(&bare_question(stated, page), 2_000),
            evidence,
            is_quiz: true,
        })
    }

    fn check_for_loop(&mut self, page: &Url, evidence: &Evidence) -> Result<(), Problem> {
        let sightings = self.sightings.entry(page::fingerprint(page, evidence)).or_default();
        *sightings += 1;
        let same_address =
            self.chain.earlier.iter().any(|task| task.page == self.chain.current.page);
        if *sightings >= SIGHTINGS_OF_A_LOOP || (same_address && *sightings > 1) {
            return Err(Problem::new(format!(
                "the chain loops: it has led back to {page}, with the same task"
            )));
        }
        Ok(())
    }

    fn with_last_verdict(&self, problem: Problem) -> Problem {
        let current = &self.chain.current;
        let Some(last) = current.real_answers().next_back() else { return problem };
        let reason = last
            .reason
            .as_ref()
            .map_or(String::new(), |reason| format!(" ({})", text::one_line(reason, 200)));
        let stuck = if current.next.is_none() { " and the chain is stuck on it" } else { "" };
        Problem {
            message: format!("the answer is still wrong{reason}{stuck}; {}", problem.message),
            ..problem
        }
    }
}
