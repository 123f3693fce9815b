//! Writes a task's first model request.

mod small;
mod tables;

use sleuth_agent::{ActionMode, History, Part, Profile, ToolSpec, prompts};
use tokio::time::Instant;

use crate::python::Python;
use crate::{Evidence, QuizSite};
pub(crate) use tables::PreparedTable;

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

/// A conversation that has no question yet.
pub(crate) fn start(model: &Profile) -> History {
    let mode = model.action_mode();
    let examples = match mode {
        ActionMode::ToolCalls => Vec::new(),
        ActionMode::Code => prompts::small_examples(0),
        // They cost it no time, since it keeps what it made of them.
        ActionMode::ResampledCode => prompts::small_examples(model.context_tokens),
    };
    History::new(mode, "", Vec::new(), examples)
}

impl PromptBuilder<'_> {
    /// Puts the question and its evidence at the end of a conversation. Returns the tables that
    /// were prepared for a small model.
    pub(crate) async fn add_to(
        &self,
        history: &mut History,
        model: &Profile,
        tools: Vec<ToolSpec>,
        python: Option<&Python>,
        deadline: Instant,
    ) -> Vec<PreparedTable> {
        let mut tables = Vec::new();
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
            let files: Vec<_> = files.collect();
            tables = tables::prepare(&files, &self.question, python, deadline).await;
            history.set_preamble(prompts::SMALL, tools);
            let described = Vec::from_iter(tables.iter().map(|it| it.description.clone()));
            history.add_text(&small::text(&files, &described, &self.question));
            let loads = tables.iter().map(|it| (it.variable.clone(), it.code.clone()));
            history.offer_tables(loads.collect());
        }
        history.add(self.feedback.iter().map(Part::text));
        tables
    }
}
