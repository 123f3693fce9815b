use crate::{Message, Part};

/// Everything that the first model request holds.
#[derive(Debug, Clone)]
pub struct Task {
    pub system: String,
    /// Worked examples as earlier turns, for a small model to imitate.
    pub examples: Vec<Message>,
    /// The question and its evidence.
    pub parts: Vec<Part>,
    /// Whether a reply in prose is an answer. A grader wants a value, so for a quiz it is not.
    pub accepts_prose: bool,
    /// The model is offered no tools, and acts by writing a fenced Python block.
    pub code_only: bool,
    /// The model repeats a mistake that it is shown, so failed code is forgotten and it is sampled anew.
    pub retries_afresh: bool,
    /// Non-zero makes this one of several independent samples.
    pub seed: u64,
}
