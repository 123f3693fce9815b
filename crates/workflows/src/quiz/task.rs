//! One task of a chain: answer, submit, and try again or move on.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use sleuth_agent::{Events, ModelError, Outcome, Problem, prompts, text};
use sleuth_session::urls::parse_url;
use sleuth_session::{Evidence, Input, PromptBuilder, QuizSite, ReadOptions, Session};
use sleuth_store::RunLog;
use tokio::time::Instant;
use url::Url;

use super::chain::{Chain, GradedAnswer, placeholder};
use super::clock::Clock;
use super::endpoints::Endpoints;
use super::grader::{Delivery, Grader, Undelivered, no_endpoint};
use super::page::{self, PageReader, TaskPage};
use super::validation::Validator;
use super::wording::bare_question;
use super::{QuizConfig, QuizJob, past_runs};
use crate::Run;

/// Fresh starts at one task. The second comes before the task is skipped, the third after that fails.
const MAX_CONVERSATIONS: u64 = 3;
/// Answers in one conversation that fail validation, before it is given up.
const MAX_INVALID_ANSWERS: u32 = 2;
/// A model that fails on task after task would throw the whole chain away by skipping.
const MAX_SKIPS_FOR_THE_MODEL: u32 = 2;
const REPEATS_OF_A_LOOP: u32 = 3;

/// What is counted from task to task, to stop a chain that gets nowhere.
#[derive(Default)]
pub(super) struct Safeguards {
    /// How often each task's content has been met, to notice a loop behind ever-fresh URLs.
    repeats: HashMap<u64, u32>,
    /// Tasks in a row that were skipped because the model failed.
    skips_for_the_model: u32,
}

pub(super) struct Task<'a> {
    pub(super) run: &'a Run,
    pub(super) job: &'a QuizJob,
    pub(super) config: &'a QuizConfig,
    pub(super) log: &'a RunLog,
    pub(super) clock: &'a Clock,
    pub(super) grader: Grader<'a>,
    pub(super) session: Session,
    pub(super) chain: &'a mut Chain,
    pub(super) safeguards: &'a mut Safeguards,
}

/// Why a conversation ended with the task still open.
enum Unsolved {
    NoAnswer(Problem),
    GaveUp(String),
    Model(ModelError),
    /// Nothing more can be done for this task.
    Stop(Problem),
}

impl Task<'_> {
    /// Works until the task is right or is given up. An error says why it was given up.
    pub(super) async fn solve(mut self) -> Result<(), Problem> {
        if let Some((endpoint, answer)) = self.chain.current.pending.clone() {
            self.log.notice("The last submission has no recorded verdict, so it is sent again.");
            // If that URL fails, solving the task anew finds the others.
            let delivery =
                Delivery { answer: &answer, urls: &[parse_url(&endpoint)?], can_change: true };
            let _ = self.grader.submit(self.chain, delivery).await;
        }
        if self.is_settled() {
            return Ok(());
        }
        let page = parse_url(&self.chain.current.page)?;
        self.session.warm_python();
        let reader = PageReader {
            reader: Arc::clone(self.session.reader()),
            log: self.log,
            clock: self.clock,
            email: &self.job.email,
            submit_url: self.config.submit_url.as_ref(),
            options: ReadOptions::for_preview(&self.session.profile()),
            screenshots: self.config.screenshots,
        };
        let mut screenshot = None;
        let TaskPage { evidence, mut endpoints, unfetched } =
            reader.gather(self.chain, &page, &mut screenshot).await?;
        if !endpoints.has_likely()
            && let Ok(Some(url)) = past_runs::grader_of(self.run, &page).await
        {
            self.log
                .notice(&format!("Answers go to {url}, which has graded for this site before."));
            endpoints.remember(url);
        }
        let answering = async {
            self.check_for_loop(&page, &evidence)?;
            if endpoints.is_empty() {
                return Err(no_endpoint());
            }
            let mut prompt = self.prompt(&page, &evidence, &endpoints)?;
            if !unfetched.is_empty() {
                prompt.opening.extend([
                    "\n\n",
                    &prompts::fill(prompts::UNFETCHED, &[("urls", &unfetched.join(", "))]),
                ]);
            }
            let result = self.solve_with_retries(prompt, &endpoints).await;
            result.map_err(|problem| self.with_last_verdict(problem))
        };
        futures::future::join(answering, reader.save_screenshot(screenshot)).await.0
    }

    async fn solve_with_retries(
        &mut self,
        mut prompt: PromptBuilder<'_>,
        endpoints: &Endpoints,
    ) -> Result<(), Problem> {
        let mut validator =
            Validator { evidence: prompt.evidence, endpoints, questioned: HashSet::new() };
        // Answers that were sent before a restart do not count against the fresh allowance.
        let most_sent = self.chain.current.sent.len() + self.config.stuck_attempts;
        while let Err(unsolved) = self.converse(prompt.clone(), &mut validator, most_sent).await {
            prompt.seed += 1;
            let model_failed = matches!(unsolved, Unsolved::Model(_));
            let gave_up = matches!(unsolved, Unsolved::GaveUp(_));
            let nothing_sent = self.chain.current.sent.is_empty();
            let problem = match unsolved {
                Unsolved::Stop(problem) | Unsolved::Model(ModelError::Unavailable(problem)) => {
                    return Err(problem);
                }
                Unsolved::Model(ModelError::OutOfTime(problem)) if nothing_sent => {
                    // Skipping sooner would only start the next task's clock with no model to use.
                    tokio::time::sleep_until(self.clock.solve_by()).await;
                    problem
                }
                Unsolved::Model(error) => error.into(),
                Unsolved::NoAnswer(problem) => problem,
                Unsolved::GaveUp(reason) => Problem::new(format!(
                    "the model cannot answer: {}",
                    reason.trim_end_matches('.')
                )),
            };
            let skips = &mut self.safeguards.skips_for_the_model;
            *skips *= u32::from(model_failed);
            if nothing_sent
                && *skips < MAX_SKIPS_FOR_THE_MODEL
                && (gave_up || prompt.seed > 1 || self.clock.is_late())
            {
                *skips += u32::from(model_failed);
                self.log.notice(&format!("Asking for the next task, because {}.", problem.message));
                let (answer, urls) = (&placeholder(), &endpoints.in_order(None));
                self.grader
                    .submit(self.chain, Delivery { answer, urls, can_change: false })
                    .await?;
            }
            if self.chain.current.can_move_on()
                || prompt.seed >= MAX_CONVERSATIONS
                || Instant::now() >= self.clock.overtime()
            {
                return Err(problem);
            }
            self.log.notice(&format!("Starting the task afresh, because {}.", problem.message));
        }
        self.safeguards.skips_for_the_model = 0;
        Ok(())
    }

    /// Whether the task is right, or wrong with the next URL held and no more to spend on it.
    fn is_settled(&self) -> bool {
        let current = &self.chain.current;
        let spent = current.sent.len() >= self.config.attempts
            || self.clock.limit(current) <= Instant::now();
        current.correct || (current.next.is_some() && spent)
    }

    /// One conversation: each answer is validated and submitted, and its fault is the next input.
    async fn converse(
        &mut self,
        mut prompt: PromptBuilder<'_>,
        validator: &mut Validator<'_>,
        most_sent: usize,
    ) -> Result<(), Unsolved> {
        prompt.feedback = self.chain.current.sent.iter().map(GradedAnswer::feedback).collect();
        let question = prompt.question.clone();
        let (mut input, mut invalid, mut can_change) = (Input::Task(prompt), 0, true);
        while !self.is_settled() {
            let current = &self.chain.current;
            if current.sent.len() >= most_sent || Instant::now() >= self.clock.overtime() {
                return Err(Unsolved::Stop(Problem::new("its tries or its time are used up")));
            }
            let outcome = self.session.turn(input, self.clock.limit(current)).await;
            let solution = match self.session.rounded(outcome, &question) {
                Outcome::Answered(solution, _) => solution,
                Outcome::GaveUp(reason) => return Err(Unsolved::GaveUp(reason)),
                Outcome::Unanswered(problem) => return Err(Unsolved::NoAnswer(problem)),
                Outcome::ModelFailed(error) => return Err(Unsolved::Model(error)),
            };
            let problem = match validator.validate(solution, &self.session, current, &self.grader) {
                Ok((answer, urls)) => {
                    match self
                        .grader
                        .submit(self.chain, Delivery { answer: &answer, urls: &urls, can_change })
                        .await
                    {
                        Ok(()) => {
                            let graded = self.chain.current.sent.last();
                            input = Input::Feedback(
                                graded.map(GradedAnswer::feedback).unwrap_or_default(),
                            );
                            continue;
                        }
                        Err(Undelivered::Failed(problem)) => return Err(Unsolved::Stop(problem)),
                        Err(Undelivered::CrashesGrader(problem)) => {
                            can_change = false;
                            problem.hint("the grader may want another type; if not, give the same answer again")
                        }
                    }
                }
                Err(problem) => {
                    invalid += 1;
                    problem
                }
            };
            self.log.notice(&format!("Not taken: {}.", problem.message));
            if invalid >= MAX_INVALID_ANSWERS {
                return Err(Unsolved::NoAnswer(Problem::new(problem.message)));
            }
            input = Input::Feedback(format!("Not taken: {problem}"));
        }
        Ok(())
    }

    fn prompt<'e>(
        &self,
        page: &Url,
        evidence: &'e Evidence,
        endpoints: &Endpoints,
    ) -> Result<PromptBuilder<'e>, Problem> {
        let mut opening = prompts::fill(prompts::QUIZ, &[("email", &self.job.email)]);
        if !self.chain.earlier.is_empty() {
            let files = self.session.reader().files();
            let answers = files.save("earlier-answers.json", self.chain.answers().as_bytes())?;
            let entry = files.save("first-page.md", self.chain.entry_text.as_bytes())?;
            let values =
                [("answers", answers.as_str()), ("entry", &entry), ("notes", &self.chain.notes())];
            opening.extend(["\n\n", &prompts::fill(prompts::EARLIER_TASKS, &values)]);
        }
        let stated = evidence.documents().next().map_or("", |page| &page.document.markdown);
        let pages = [parse_url(&self.job.url)?, page.clone()];
        Ok(PromptBuilder {
            opening,
            question: text::clip(&bare_question(stated, page), 2_000),
            evidence,
            quiz: Some(QuizSite { pages, submit_url: endpoints.certain_url() }),
            feedback: Vec::new(),
            seed: 0,
        })
    }

    fn check_for_loop(&mut self, page: &Url, evidence: &Evidence) -> Result<(), Problem> {
        let repeats = self.safeguards.repeats.entry(page::fingerprint(page, evidence)).or_default();
        *repeats += 1;
        let same_url = self.chain.earlier.iter().any(|task| task.page == self.chain.current.page);
        if *repeats >= REPEATS_OF_A_LOOP || (same_url && *repeats > 1) {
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
