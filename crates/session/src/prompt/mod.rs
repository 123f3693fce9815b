//! Writes a task's first model request.

mod small;

use sleuth_agent::{ActionMode, History, Part, Profile, ToolSpec, prompts};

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
        let examples = if mode == ActionMode::ToolCalls { Vec::new() } else { small::example() };
        let mut history = History::new(mode, "", Vec::new(), examples);
        self.add_to(&mut history, model, tools);
        history
    }

    /// Puts the question and its evidence at the end of a conversation.
    pub(crate) fn add_to(&self, history: &mut History, model: &Profile, tools: Vec<ToolSpec>) {
        if history.mode() == ActionMode::ToolCalls {
            let rules = if self.quiz.is_some() { "" } else { prompts::QUESTION_RULES };
            history.set_preamble(&[prompts::SOLVER, rules].concat(), tools);
            history.add_text(&format!(
                "{}\n\n{}",
                self.opening.trim_end(),
                self.evidence.text(model)
            ));
            history.add(self.evidence.attachments());
        } else {
            let files = self.evidence.documents().skip(usize::from(self.quiz.is_some()));
            history.set_preamble(prompts::SMALL, tools);
            history.add_text(&small::text(files, &self.question));
        }
        history.add(self.feedback.iter().map(Part::text));
    }
}
