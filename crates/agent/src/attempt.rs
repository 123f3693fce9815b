//! The loop: ask the model, run what it calls, and stop at an answer or the end of the budget.

use tokio::time::Instant;

use crate::conversation::Conversation;
use crate::dispatch::Dispatcher;
use crate::{
    Answer, Archive, Assistant, Budget, Events, Json, Message, Model, ModelError, Part, Problem,
    Reply, Request, Solution, Task, ToolCall, ToolChoice, ToolResult, Toolbox, prompts, text,
};

/// Replies running that neither act nor answer, before the attempt is given up.
const IDLE_REPLIES: u32 = 3;
const STEPS_BETWEEN_PLANS: u32 = 5;

#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    Answered(Solution),
    /// The model had its chance and gave no answer.
    Unanswered(Problem),
    ModelFailed(ModelError),
}

/// One conversation about one task. After a wrong answer, `tell` it why and `run` it again.
pub struct Attempt<'a> {
    model: &'a dyn Model,
    events: &'a dyn Events,
    archive: &'a dyn Archive,
    dispatcher: Dispatcher<'a>,
    conversation: Conversation,
    accepts_prose: bool,
    code_only: bool,
    retries_afresh: bool,
    seed: u64,
    steps: u32,
    tokens: u64,
}

impl<'a> Attempt<'a> {
    pub fn new(
        task: Task,
        model: &'a dyn Model,
        tools: &'a Toolbox,
        archive: &'a dyn Archive,
        events: &'a dyn Events,
    ) -> Self {
        let Task { system, mut examples, parts, accepts_prose, code_only, retries_afresh, seed } =
            task;
        examples.push(Message::User { parts });
        let specs = if code_only { Vec::new() } else { tools.specs() };
        Self {
            model,
            events,
            archive,
            dispatcher: Dispatcher::new(tools, events),
            conversation: Conversation::new(system, specs, examples),
            accepts_prose,
            code_only,
            retries_afresh,
            seed,
            steps: 0,
            tokens: 0,
        }
    }

    pub fn tell(&mut self, text: &str) {
        self.conversation.tell([Part::text(text.trim_end())]);
    }

    pub fn messages(&self) -> &[Message] {
        &self.conversation.messages
    }

    /// Steps and tokens count from the start of the attempt, across calls of `run`.
    pub async fn run(&mut self, budget: Budget) -> Outcome {
        let last_call_time = budget.last_call_time();
        let mut idle = 0;
        loop {
            let spent = self.spent(&budget, last_call_time);
            if spent.is_some() && !self.retries_afresh {
                self.tell(prompts::LAST_CALL);
            } else if !self.code_only
                && self.steps > 0
                && self.steps.is_multiple_of(STEPS_BETWEEN_PLANS)
            {
                self.tell(prompts::REVISE_PLAN);
            }
            let insist = spent.is_some() || idle > 0;
            let reply = match self.ask(insist, budget.deadline).await {
                Ok(reply) => reply,
                Err(error) => return Outcome::ModelFailed(error),
            };
            let in_time = Instant::now() < last_call_time;
            match self.act(reply, if in_time { last_call_time } else { budget.deadline }).await {
                Step::Solved(solution) => return Outcome::Answered(solution),
                Step::Acted => idle = 0,
                Step::Idle => idle += 1,
            }
            if let Some(problem) = spent {
                return Outcome::Unanswered(problem);
            }
            if idle >= IDLE_REPLIES {
                let problem = format!("the model neither acted nor answered in {idle} replies");
                return Outcome::Unanswered(Problem::new(problem).hint("try a stronger model"));
            }
        }
    }

    fn spent(&self, budget: &Budget, last_call_time: Instant) -> Option<Problem> {
        let (what, hint) = if self.steps >= budget.steps {
            (format!("the step limit of {}", budget.steps), budget.steps_remedy)
        } else if self.tokens >= budget.tokens {
            (format!("{} tokens", budget.tokens), "raise SLEUTH_AGENT__MAX_TOKENS")
        } else if Instant::now() >= last_call_time {
            ("the time allowed".to_owned(), "allow more time, or use a faster model")
        } else {
            return None;
        };
        Some(Problem::new(format!("no answer within {what}")).hint(hint))
    }

    async fn ask(&mut self, insist: bool, deadline: Instant) -> Result<Reply, ModelError> {
        let room = self.model.profile().context_tokens;
        if self.conversation.tokens() > room * 4 / 5 {
            // Well below the limit, so that the provider's cache is broken seldom.
            self.conversation.shrink(room / 2, self.archive);
        }
        loop {
            self.events.emit(self.conversation.request_event());
            let request = self.request(insist, deadline);
            let started = Instant::now();
            match self.model.complete(&request, self.events).await {
                Ok(reply) => {
                    self.steps += 1;
                    self.tokens = self.tokens.saturating_add(reply.usage.total());
                    self.events.emit(reply.event(started));
                    return Ok(reply);
                }
                Err(ModelError::ContextTooLong)
                    if self.conversation.shrink(self.conversation.tokens() / 2, self.archive) =>
                {
                    self.events.notice("The request was too long for the model, and was cut down.");
                }
                Err(error) => return Err(error),
            }
        }
    }

    fn request(&self, insist: bool, deadline: Instant) -> Request {
        let Conversation { system, messages, tools, .. } = &self.conversation;
        // Asked for its likeliest reply, a small model repeats its mistake.
        let retries = if self.code_only { u64::from(self.steps) } else { 0 };
        Request {
            system: system.clone(),
            messages: messages.clone(),
            tools: tools.clone(),
            tool_choice: if insist && !self.code_only {
                ToolChoice::Required
            } else {
                ToolChoice::Auto
            },
            seed: self.seed.wrapping_mul(1_000).wrapping_add(retries),
            deadline,
        }
    }

    async fn act(&mut self, reply: Reply, deadline: Instant) -> Step {
        let Reply { message, cut_off, .. } = reply;
        self.conversation.messages.push(Message::Assistant(message.clone()));
        let Assistant { text: said, mut calls, .. } = message;
        let as_block = calls.is_empty();
        if as_block && let Some(code) = python_block(&said, self.code_only, cut_off) {
            let arguments = serde_json::json!({ "code": code }).to_string();
            calls.push(ToolCall {
                id: format!("block_{}", self.steps),
                name: "run_code".into(),
                arguments,
            });
        }
        if calls.is_empty() {
            return self.without_calls(said.trim(), cut_off);
        }

        let (mut results, mut attachments, mut solution) = (Vec::new(), Vec::new(), None);
        let outputs = self.dispatcher.run(&calls, deadline).await;
        for (call, output) in calls.into_iter().zip(outputs) {
            let (text, failed) = (output.text, output.failed);
            results.push(ToolResult { call_id: call.id, name: call.name, text, failed });
            attachments.extend(output.attachments);
            solution = solution.or(output.solution);
        }
        if !as_block {
            self.conversation.messages.push(Message::Tool { results });
        } else if self.retries_afresh && results.iter().any(|result| result.failed) {
            self.conversation.messages.pop();
            return Step::Acted;
        } else if let Some(result) = results.first().filter(|_| solution.is_none()) {
            let prompt = if result.failed { prompts::BLOCK_FAILED } else { prompts::BLOCK_RAN };
            self.tell(&prompts::fill(prompt, &[("output", &result.text)]));
        }
        self.conversation.tell(attachments);
        if cut_off && solution.is_none() {
            self.tell(prompts::CUT_OFF);
        }
        solution.map_or(Step::Acted, Step::Solved)
    }

    fn without_calls(&mut self, said: &str, cut_off: bool) -> Step {
        let bare_value = Json::parse(said)
            .filter(|_| said.starts_with(|c: char| c.is_ascii_digit() || "-tf".contains(c)));
        let prose = (self.accepts_prose && !said.is_empty()).then(|| Json::string(said));
        match bare_value.or(prose) {
            Some(json) if !cut_off => return Step::Solved(Answer::Json(json).into()),
            _ if cut_off => self.tell(prompts::CUT_OFF),
            _ if self.code_only => self.tell(prompts::NO_BLOCK),
            _ => self.tell(prompts::NO_CALL),
        }
        Step::Idle
    }
}

enum Step {
    Solved(Solution),
    Acted,
    Idle,
}

/// The reply's Python, if it has any. Half a program is never run.
fn python_block(said: &str, unlabelled_too: bool, cut_off: bool) -> Option<String> {
    let blocks: Vec<_> = text::fences(said)
        .filter(|fence| match fence.language.to_ascii_lowercase().as_str() {
            "python" | "py" | "python3" | "tool_code" => true,
            other => other.is_empty() && unlabelled_too,
        })
        .filter(|fence| fence.closed || !cut_off)
        .map(|fence| fence.body)
        .collect();
    (!blocks.is_empty()).then(|| blocks.join("\n"))
}
