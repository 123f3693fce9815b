//! A model chooses among samples that disagree.

use schemars::JsonSchema;
use serde::Deserialize;
use sleuth_agent::{
    ActionMode, Events, Message, Model, Problem, Request, ToolChoice, ToolSpec, prompts, text,
};
use sleuth_session::RunModels;
use tokio::time::Instant;

const TOOL: &str = "choose";
/// For the work of all the candidates together.
const WORK_BYTES: usize = 48_000;
const ANSWER_BYTES: usize = 1_000;

/// One of the answers that were given.
pub(super) struct Candidate<'a> {
    pub(super) answer: String,
    pub(super) votes: u32,
    pub(super) work: &'a str,
}

#[derive(Deserialize, JsonSchema)]
struct Args {
    /// Why, in a sentence or two
    reason: Option<String>,
    /// The number of the best candidate
    candidate: usize,
}

/// The place of the best candidate, and the judge's reason.
pub(super) async fn choose(
    models: &RunModels,
    events: &dyn Events,
    question: &str,
    candidates: &[Candidate<'_>],
    deadline: Instant,
) -> Result<(usize, String), Problem> {
    let model = models.solver();
    if model.profile().action_mode() != ActionMode::ToolCalls {
        return Err(Problem::new("a judge needs a model with tool calling"));
    }
    let share = WORK_BYTES.min(model.profile().context_tokens) / candidates.len().max(1);
    let mut shown = format!("# Question\n{question}");
    for (Candidate { answer, votes, work }, number) in candidates.iter().zip(1..) {
        let (answer, work) = (text::clip(answer, ANSWER_BYTES), text::tail(work, share));
        shown += &format!(
            "\n\n# Candidate {number}, from {votes} of the solvers\n{answer}\n\n## Work\n{work}"
        );
    }
    let request = Request {
        tools: vec![ToolSpec::of::<Args>(TOOL, "Names the best answer.")],
        tool_choice: ToolChoice::Required,
        ..Request::single(prompts::JUDGE.trim_end(), Message::user(shown), deadline)
    };
    let calls = model.side_request(&request, events).await?.message.calls;
    let choices =
        calls.iter().filter_map(|call| serde_json::from_str::<Args>(&call.arguments).ok());
    let choice = { choices }.find(|choice| (1..=candidates.len()).contains(&choice.candidate));
    choice
        .map(|choice| (choice.candidate - 1, choice.reason.unwrap_or_default()))
        .ok_or_else(|| Problem::new("the judge named no candidate"))
}
