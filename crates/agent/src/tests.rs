//! The loop, with a scripted model and tools that only echo.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use tokio::time::Instant;

use crate::*;

/// Gives its replies in order, then the last for ever. Each costs 10 tokens.
#[derive(Default)]
struct Script {
    replies: Vec<(Assistant, bool)>,
    discarded_tokens: u64,
    requests: Mutex<Vec<Request>>,
}

#[async_trait::async_trait]
impl Model for Script {
    fn profile(&self) -> Profile {
        Profile {
            name: "test:script".into(),
            context_tokens: 100_000,
            small: false,
            embedded: false,
            sees: false,
            hears: false,
            watches_video_links: false,
        }
    }

    async fn complete(&self, request: &Request, events: &dyn Events) -> Result<Reply, ModelError> {
        let mut requests = self.requests.lock().unwrap();
        let (message, cut_off) = self.replies[requests.len().min(self.replies.len() - 1)].clone();
        requests.push(request.clone());
        let usage = |input_tokens| Usage { input_tokens, ..Usage::default() };
        events.emit(Event::ReplyDiscarded {
            model: String::new(),
            usage: usage(self.discarded_tokens),
            cost: None,
        });
        Ok(Reply {
            model: String::new(),
            message,
            cut_off,
            unsure: false,
            usage: usage(10),
            cost: None,
        })
    }
}

impl Archive for Script {
    fn keep(&self, _: &str) -> Option<String> {
        None
    }
}

fn say(text: &str) -> (Assistant, bool) {
    (Assistant { text: text.into(), ..Assistant::default() }, false)
}

fn run_code(code: &str) -> (Assistant, bool) {
    let arguments = json!({ "code": code }).to_string();
    let calls = vec![ToolCall { id: "c".into(), name: "run_code".into(), arguments }];
    (Assistant { calls, ..Assistant::default() }, false)
}

/// Its `run_code` fails on `raise`, answers on `answer X`, and otherwise prints the code.
fn tools() -> Toolbox {
    let mut tools = Toolbox::default();
    let spec =
        ToolSpec { name: "run_code".into(), description: String::new(), parameters: json!({}) };
    tools.add_raw(spec, Effect::Writes, |arguments, _| {
        let code =
            ToolCall { id: String::new(), name: "run_code".into(), arguments }.code().unwrap();
        let ending =
            code.strip_prefix("answer ").map(|value| Answer::Json(Json::string(value)).into());
        let failed = code == "raise";
        let output = ToolOutput { ending, failed, ..code.into() };
        Box::pin(async { Ok(output) })
    });
    tools
}

impl Script {
    fn of(replies: impl Into<Vec<(Assistant, bool)>>) -> Self {
        Self { replies: replies.into(), ..Self::default() }
    }

    /// The answer, or the message of the problem.
    async fn run(&self, mode: ActionMode, steps: u32, tokens: u64) -> Result<String, String> {
        let (tools, state) = (&tools(), &mut TurnState::new(0, true));
        let history = &mut History::new(mode, "", tools.specs(), vec![Message::user("Go")]);
        let deadline = Instant::now() + Duration::from_secs(600);
        let agent = Agent { model: self, tools, archive: self, events: &|_| {}, history, state };
        match agent.run(Budget { steps, steps_remedy: "", tokens, deadline }).await {
            Outcome::GaveUp(reason) => Err(reason),
            Outcome::Answered(solution, _) => Ok(solution.answer.plain()),
            Outcome::Unanswered(problem) => Err(problem.message),
            Outcome::ModelFailed(error) => panic!("{error}"),
        }
    }

    fn request(&self, number: usize) -> Request {
        self.requests.lock().unwrap()[number].clone()
    }

    fn last_message(&self, number: usize) -> Message {
        self.request(number).messages.pop().unwrap()
    }
}

fn prompt(text: &str) -> Message {
    Message::user(text.trim_end())
}

#[tokio::test]
async fn prose_is_an_answer_unless_a_plan_was_asked_for() {
    let steps = || ["a", "b", "c", "d", "e"].map(run_code).to_vec();
    let plan = say("Next I will check the totals.");
    let model =
        Script::of([steps(), vec![plan.clone(), run_code("f"), say("It is Lima.")]].concat());
    assert_eq!(model.run(ActionMode::ToolCalls, 40, 1_000).await, Ok("It is Lima.".into()));
    assert_eq!(model.last_message(5), prompt(prompts::REVISE_PLAN));
    assert_eq!(model.last_message(6), prompt(prompts::NO_CALL));
    assert_eq!(model.request(6).tool_choice, ToolChoice::Required);

    let model = Script::of([steps(), vec![plan]].concat());
    let gave_up = Err("the model neither acted nor answered in 3 replies".into());
    assert_eq!(model.run(ActionMode::ToolCalls, 40, 1_000).await, gave_up);
}

#[tokio::test]
async fn a_spent_budget_gets_one_last_call() {
    let model = Script::of([run_code("a")]);
    let outcome = model.run(ActionMode::ToolCalls, 2, 1_000).await;
    assert_eq!(outcome, Err("no answer within the step limit of 2".into()));
    assert_eq!(model.requests.lock().unwrap().len(), 3);
    assert_eq!(model.last_message(2), prompt(prompts::LAST_CALL));
}

#[tokio::test]
async fn discarded_replies_count_against_the_budget() {
    let model = Script { discarded_tokens: 95, ..Script::of([run_code("a")]) };
    assert_eq!(
        model.run(ActionMode::ToolCalls, 40, 100).await,
        Err("no answer within 100 tokens".into())
    );
    assert_eq!(model.requests.lock().unwrap().len(), 2);
}

#[tokio::test]
async fn half_a_reply_is_neither_run_nor_taken_as_the_answer() {
    for half in ["```python\nanswer half", "It is", "12"] {
        let model = Script::of([(say(half).0, true), run_code("answer whole")]);
        assert_eq!(model.run(ActionMode::ToolCalls, 40, 1_000).await, Ok("whole".into()));
        assert_eq!(model.last_message(1), prompt(prompts::CUT_OFF));
    }
}

#[tokio::test]
async fn failed_code_is_shown_to_a_small_model_and_hidden_from_the_embedded_one() {
    for (mode, messages, seed) in [(ActionMode::Code, 3, 1), (ActionMode::ResampledCode, 1, 0)] {
        let model = Script::of([say("```\nraise\n```"), say("```python\nanswer 7\n```")]);
        assert_eq!(model.run(mode, 40, 1_000).await, Ok("7".into()));
        let retry = model.request(1);
        assert_eq!((retry.messages.len(), retry.seed, retry.tools.len()), (messages, seed, 0));
    }
}

#[tokio::test]
async fn the_embedded_model_is_not_shown_a_reply_that_was_cut_off() {
    let model = Script::of([(say("```python\nx = 1\nx = 2").0, true), say("```\nanswer 7\n```")]);
    assert_eq!(model.run(ActionMode::ResampledCode, 40, 1_000).await, Ok("7".into()));
    let retry = model.request(1);
    assert_eq!(retry.messages, model.request(0).messages);
    assert_eq!(retry.rejected, ["```python\nx = 1\nx = 2"]);
}

#[tokio::test]
async fn the_embedded_model_is_asked_for_other_code_and_stopped_at_the_third_like_error() {
    let model = Script::of([(); 3].map(|()| say("```\nraise\n```")));
    let problem = model.run(ActionMode::ResampledCode, 40, 1_000).await.unwrap_err();
    assert!(format!("{problem:?}").contains("failed 3 times"), "{problem:?}");
    assert_eq!(model.request(2).messages, model.request(0).messages);
    assert_eq!(model.request(2).rejected, ["```\nraise\n```"; 2]);
}

#[test]
fn a_history_is_stored_whole_but_for_its_secrets() {
    let history = |text: &str| {
        let picture = |byte| {
            Part::Media(Media {
                file: "a.png".into(),
                media_type: "image/png".into(),
                bytes: Arc::from([byte, 0xff]),
            })
        };
        let native =
            Native { model: "gemini:x".into(), content: json!({ "thoughtSignature": "c2ln" }) };
        let messages = vec![
            Message::User { parts: vec![picture(1), Part::text(text)] },
            Message::Assistant(say("unsigned").0),
            Message::User { parts: vec![picture(2)] },
            Message::Assistant(Assistant { native: Some(native), ..run_code("a").0 }),
        ];
        History::new(ActionMode::ToolCalls, "system", tools().specs(), messages)
    };
    let bytes = history("open sesame").to_bytes(&Mask::new(Some("sesame"), std::iter::empty()));
    assert_eq!(History::from_bytes(&bytes), Ok(history("open {{secret}}")));
}
