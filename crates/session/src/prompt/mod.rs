//! Writes a task's first model request.

mod small;

use sleuth_agent::{ActionMode, History, Message, Part, Profile, ToolSpec, prompts};

use crate::{Evidence, QuizSite};

#[derive(Clone)]
pub struct PromptBuilder<'a> {
    /// What a model with tools is told before the evidence.
    pub opening: String,
    /// The bare question, for a small model.
    pub question: String,
    /// In a quiz, the first item is the task's own page.
    pub evidence: &'a Evidence,
    pub quiz: Option<QuizSite>,
    /// What was wrong with earlier answers.
    pub feedback: Vec<String>,
    /// Other than zero, it makes this one of several independent samples.
    pub seed: u64,
}

impl PromptBuilder<'_> {
    pub(crate) fn build(&self, model: &Profile, tools: Vec<ToolSpec>) -> History {
        let mode = model.action_mode();
        let (system, mut messages, mut parts) = if mode == ActionMode::ToolCalls {
            let text = format!("{}\n\n{}", self.opening.trim_end(), self.evidence.text(model));
            let parts = [vec![Part::text(text.trim_end())], self.evidence.attachments()].concat();
            (prompts::SOLVER, Vec::new(), parts)
        } else {
            let files = self.evidence.documents().skip(usize::from(self.quiz.is_some()));
            (prompts::SMALL, small::example(), vec![Part::text(small::text(files, &self.question))])
        };
        parts.extend(self.feedback.iter().map(Part::text));
        messages.push(Message::User { parts });
        History::new(mode, system, tools, messages)
    }
}
