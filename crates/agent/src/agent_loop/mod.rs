//! The loop: ask the model, parse its reply, execute it, until an answer or the end of the budget.

mod code_block;
mod repair;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tokio::time::Instant;

use crate::action::{self, Action};
use crate::dispatch::Dispatcher;
use crate::{
    ActionMode, Answer, Archive, Budget, Ending, Event, Events, Explanation, History, Json,
    Message, Model, ModelError, Problem, Reply, Request, Solution, ToolCall, ToolChoice,
    ToolOutput, ToolResult, Toolbox, prompts,
};

/// Replies in a row that neither act nor answer, before the turn is given up.
const MAX_IDLE_REPLIES: u32 = 3;
const STEPS_BETWEEN_PLANS: u32 = 5;

#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    Answered(Solution, Box<Explanation>),
    /// The model said that it cannot answer, and why.
    GaveUp(String),
    /// The model had its chance and gave no answer.
    Unanswered(Problem),
    ModelFailed(ModelError),
}

/// What the loop counts and remembers while it works on one question, across any feedback.
#[derive(Default)]
pub struct TurnState {
    seed: u64,
    accepts_prose: bool,
    /// Until the model acts again, its prose is the plan that it was asked for.
    plan_requested: bool,
    /// The model has been told that old results are about to be set aside.
    findings_requested: bool,
    steps: u32,
    tokens: AtomicU64,
    dispatcher: Dispatcher,
    /// The errors of the embedded model's code blocks.
    errors: Vec<String>,
    /// Its replies that failed or were cut off.
    rejected: Vec<String>,
    unsure: bool,
}

impl TurnState {
    /// A `seed` other than zero makes this one of several independent samples. A grader wants a
    /// value, so a quiz accepts no prose.
    pub fn new(seed: u64, accepts_prose: bool) -> Self {
        Self { seed, accepts_prose, ..Self::default() }
    }

    /// Whether the model was unsure of its last reply.
    pub fn is_unsure(&self) -> bool {
        self.unsure
    }

    fn count(&self, event: &Event) {
        let tokens = event.usage().map_or(0, |usage| usage.total());
        self.tokens.fetch_add(tokens.min(u32::MAX.into()), Relaxed);
    }
}

pub struct Agent<'a> {
    pub model: &'a dyn Model,
    pub tools: &'a Toolbox,
    pub archive: &'a dyn Archive,
    pub events: &'a dyn Events,
    pub history: &'a mut History,
    pub state: &'a mut TurnState,
}

enum Step {
    Ended(Ending),
    Acted,
    Idle,
    Stuck(Problem),
}

impl Agent<'_> {
    pub async fn run(mut self, budget: Budget) -> Outcome {
        let (queued, last_call_time) = (crate::QueueTime::start(), budget.last_call_time());
        let mut idle = 0;
        loop {
            let last_call_time = queued.extend(last_call_time);
            let budget = Budget { deadline: queued.extend(budget.deadline), ..budget };
            let limit =
                budget.exceeded(self.state.steps, self.state.tokens.load(Relaxed), last_call_time);
            self.compact();
            self.instruct(limit.is_some());
            let reply = match self.ask(limit.is_some() || idle > 0, budget.deadline).await {
                Ok(reply) => reply,
                Err(error) => return Outcome::ModelFailed(error),
            };
            let action = action::parse(&reply.message, reply.cut_off, self.history.mode);
            let in_time = Instant::now() < last_call_time;
            let deadline = if in_time { last_call_time } else { budget.deadline };
            match self.execute(reply, action, deadline).await {
                Step::Ended(Ending::Answer(solution, mut explanation)) => {
                    explanation.forced = limit.map(|limit| limit.what);
                    explanation.warnings().iter().for_each(|text| self.events.notice(text));
                    return Outcome::Answered(solution, explanation);
                }
                Step::Ended(Ending::CannotAnswer(reason)) => return Outcome::GaveUp(reason),
                Step::Stuck(problem) => return Outcome::Unanswered(problem),
                Step::Acted => idle = 0,
                Step::Idle => idle += 1,
            }
            if let Some(limit) = limit {
                return Outcome::Unanswered(limit.into());
            }
            if idle >= MAX_IDLE_REPLIES {
                let problem = format!("the model neither acted nor answered in {idle} replies");
                return Outcome::Unanswered(Problem::new(problem).hint("try a stronger model"));
            }
        }
    }

    /// Sets old results aside, once the model has had a step in which to note what it needs of them.
    fn compact(&mut self) {
        let room = self.model.profile().context_tokens;
        let warned = std::mem::take(&mut self.state.findings_requested);
        if self.history.compact(room, warned, self.archive) {
            // To repeat a call whose result was set aside is no fault.
            self.state.dispatcher = Dispatcher::default();
        }
    }

    /// Adds what this step calls for: the request for a best answer, its findings or a revised plan.
    fn instruct(&mut self, is_last: bool) {
        let (steps, room) = (self.state.steps, self.model.profile().context_tokens);
        match self.history.mode {
            ActionMode::ToolCalls | ActionMode::Code if is_last => {
                self.history.add_text(prompts::LAST_CALL);
                self.state.plan_requested = false;
            }
            ActionMode::ToolCalls if steps > 0 && self.history.is_due_for_compaction(room) => {
                self.history.add_text(prompts::NOTE_FINDINGS);
                (self.state.plan_requested, self.state.findings_requested) = (true, true);
            }
            ActionMode::ToolCalls if steps > 0 && steps.is_multiple_of(STEPS_BETWEEN_PLANS) => {
                self.history.add_text(prompts::REVISE_PLAN);
                self.state.plan_requested = true;
            }
            _ => {}
        }
    }

    async fn ask(&mut self, must_act: bool, deadline: Instant) -> Result<Reply, ModelError> {
        loop {
            self.events.emit(self.history.request_event());
            let (request, started) = (self.request(must_act, deadline), Instant::now());
            let counted = |event: Event| {
                self.state.count(&event);
                self.events.emit(event);
            };
            match self.model.complete(&request, &counted).await {
                Ok(reply) => {
                    counted(reply.event(started));
                    self.state.steps += 1;
                    self.state.unsure = reply.unsure;
                    return Ok(reply);
                }
                Err(ModelError::ContextTooLong)
                    if self.history.shrink(self.history.tokens() / 2, self.archive) =>
                {
                    self.events.notice("The request was too long for the model, and was cut down.");
                }
                Err(error) => return Err(error),
            }
        }
    }

    fn request(&self, must_act: bool, deadline: Instant) -> Request {
        let (tool_choice, retries) = match self.history.mode {
            ActionMode::ToolCalls if must_act => (ToolChoice::Required, 0),
            ActionMode::ToolCalls => (ToolChoice::Auto, 0),
            // Asked for its likeliest reply, a small model repeats its mistake.
            ActionMode::Code | ActionMode::ResampledCode => (
                ToolChoice::Auto,
                self.state.steps.saturating_sub(self.state.rejected.len() as u32),
            ),
        };
        Request {
            system: self.history.system.clone(),
            messages: self.history.messages.clone(),
            tools: self.history.tools.clone(),
            tool_choice,
            seed: self.state.seed.wrapping_mul(1_000).wrapping_add(retries.into()),
            rejected: self.state.rejected.clone(),
            deadline,
        }
    }

    async fn execute(&mut self, reply: Reply, action: Action, deadline: Instant) -> Step {
        self.history.messages.push(Message::Assistant(reply.message));
        let step = match action {
            Action::Calls(calls) => self.call_tools(calls, deadline).await,
            Action::CodeBlock(code) => self.run_block(&code, deadline).await,
            Action::Value(json) => Step::Ended(Answer::Json(json).into()),
            Action::Prose(said) if self.state.accepts_prose && !self.state.plan_requested => {
                Step::Ended(Answer::Json(Json::string(&said)).into())
            }
            Action::Prose(_) | Action::Nothing => Step::Idle,
        };
        match (&step, self.history.mode) {
            (Step::Ended(_) | Step::Stuck(_), _) | (Step::Acted, ActionMode::ResampledCode) => {}
            (_, ActionMode::ResampledCode) if reply.cut_off => {
                self.state.rejected.extend(self.history.retract())
            }
            _ if reply.cut_off => self.history.add_text(prompts::CUT_OFF),
            (Step::Idle, ActionMode::ToolCalls) => self.history.add_text(prompts::NO_CALL),
            (Step::Idle, _) => self.history.add_text(prompts::NO_BLOCK),
            (Step::Acted, _) => {}
        }
        step
    }

    async fn call_tools(&mut self, calls: Vec<ToolCall>, deadline: Instant) -> Step {
        let outputs = self.dispatch(&calls, deadline).await;
        let (mut results, mut attachments, mut ending) = (Vec::new(), Vec::new(), None);
        for (call, output) in calls.into_iter().zip(outputs) {
            let (text, failed) = (output.text, output.failed);
            results.push(ToolResult { call_id: call.id, name: call.name, text, failed });
            attachments.extend(output.attachments);
            ending = ending.or(output.ending);
        }
        self.history.messages.push(Message::Tool { results });
        self.history.add(attachments);
        ending.map_or(Step::Acted, Step::Ended)
    }

    async fn dispatch(&mut self, calls: &[ToolCall], deadline: Instant) -> Vec<ToolOutput> {
        self.state.plan_requested = false;
        self.state.dispatcher.run(self.tools, self.events, calls, deadline).await
    }
}
