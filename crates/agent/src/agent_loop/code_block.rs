//! Runs a fenced block. It was no call to the model's provider, so its result goes back as the
//! user's text.

use tokio::time::Instant;

use super::{Agent, Outcome, Step, repair};
use crate::{ActionMode, Assistant, Ending, Message, Problem, ToolCall, prompts, text};

/// The embedded model does not recover from an error that it has met this often.
const MAX_SAME_ERROR: usize = 3;
const QUOTED_ERROR_CHARS: usize = 200;

impl Agent<'_> {
    /// Runs `code` in place of the model's last reply, and returns the answer if it gives one.
    pub async fn answer_with(mut self, code: &str, deadline: Instant) -> Option<Outcome> {
        self.history.retract();
        let text = format!("```python\n{code}\n```");
        self.history.messages.push(Message::Assistant(Assistant { text, ..Assistant::default() }));
        match self.run_block(code, deadline).await {
            Step::Ended(Ending::Answer(solution, how)) => Some(Outcome::Answered(solution, how)),
            _ => None,
        }
    }

    pub(super) async fn run_block(&mut self, code: &str, deadline: Instant) -> Step {
        let code = &*repair::pandas(code);
        let words = || code.split(|c: char| !c.is_alphanumeric() && c != '_');
        let is_used = |(name, _): &(String, String)| words().any(|word| word == name);
        let loads = self.history.unloaded.iter().filter(|table| is_used(table));
        let whole = Vec::from_iter(loads.map(|(_, load)| load.as_str()).chain([code])).join("\n");
        let call = ToolCall {
            id: format!("block_{}", self.history.messages.len().saturating_sub(1)),
            name: "run_code".into(),
            arguments: serde_json::json!({ "code": whole }).to_string(),
        };
        let Some(output) = self.dispatch(&[call], deadline).await.pop() else { return Step::Idle };
        if output.failed && self.history.mode == ActionMode::ResampledCode {
            return self.reject(&output.text);
        }
        // Failed code may have spoilt a table, which is then loaded again.
        self.history.unloaded.retain(|table| output.failed || !is_used(table));
        if output.ending.is_none() {
            let prompt = if output.failed { prompts::BLOCK_FAILED } else { prompts::BLOCK_RAN };
            self.history.add_text(&prompts::fill(prompt, &[("output", &output.text)]));
        }
        self.history.add(output.attachments);
        output.ending.map_or(Step::Acted, Step::Ended)
    }

    fn reject(&mut self, output: &str) -> Step {
        let output = output.trim_end_matches(prompts::REPEATED.trim_end());
        let names_error =
            |line: &&str| line.split(':').next().is_some_and(|it| it.ends_with("Error"));
        let error = output.lines().rfind(names_error).unwrap_or(output);
        let error = text::one_line(error, QUOTED_ERROR_CHARS);
        self.state.rejected.extend(self.history.retract());
        self.state.errors.push(error.clone());
        if self.state.errors.iter().filter(|met| **met == error).count() < MAX_SAME_ERROR {
            return Step::Acted;
        }
        let problem = format!("the model's code failed {MAX_SAME_ERROR} times with {error}");
        Step::Stuck(Problem::new(problem).hint("name the columns to use, or try a stronger model"))
    }
}
