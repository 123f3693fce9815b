//! Writes a task's first model request.

mod small;

use sleuth_agent::{Part, Profile, Task, prompts};

use crate::evidence::Evidence;

pub(crate) struct Brief<'a> {
    /// What a capable model is told before the evidence.
    pub(crate) opening: String,
    /// The bare question, for a small model.
    pub(crate) question: String,
    pub(crate) evidence: &'a Evidence,
    /// The first exhibit is the question's own page.
    pub(crate) is_quiz: bool,
}

impl Brief<'_> {
    pub(crate) fn task(&self, model: &Profile, seed: u64) -> Task {
        let (system, examples, parts) = if model.small {
            let files = self.evidence.readings().skip(usize::from(self.is_quiz));
            (prompts::SMALL, small::example(), vec![Part::text(small::text(files, &self.question))])
        } else {
            let text = format!("{}\n\n{}", self.opening.trim_end(), self.evidence.text(model));
            let parts = [vec![Part::text(text.trim_end())], self.evidence.attachments()].concat();
            (prompts::SOLVER, Vec::new(), parts)
        };
        let (system, accepts_prose) = (system.trim_end().to_owned(), !self.is_quiz);
        Task {
            system,
            examples,
            parts,
            accepts_prose,
            code_only: model.small,
            retries_afresh: model.name.starts_with("local:"),
            seed,
        }
    }
}
