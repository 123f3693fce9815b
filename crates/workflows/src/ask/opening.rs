//! The words that put a question to the model.

use sleuth_agent::prompts;

use super::follow_up::Earlier;
use super::{AnswerFormat, AskJob};

pub(super) struct Opening<'a> {
    pub(super) job: &'a AskJob,
    pub(super) instructions: Option<&'a str>,
    pub(super) examples: Option<String>,
    pub(super) earlier: Option<&'a Earlier>,
}

impl Opening<'_> {
    /// For a model with tools.
    pub(super) fn text(&self) -> String {
        let Self { job, instructions, examples, earlier } = self;
        let date = jiff::Timestamp::now().strftime("%Y-%m-%d").to_string();
        let ask = if earlier.is_some() { prompts::FOLLOW_UP } else { prompts::ASK };
        let sections = [
            examples.clone(),
            earlier.map(|earlier| earlier.notes.clone()),
            instructions
                .map(|text| prompts::fill(prompts::INSTRUCTIONS, &[("instructions", text)])),
            Some(prompts::fill(ask, &[("date", &date), ("question", &job.question)])),
            job.missing_file
                .as_ref()
                .map(|file| prompts::fill(prompts::MISSING_FILE, &[("file", file)])),
            (job.format == AnswerFormat::Gaia).then(|| prompts::GAIA.to_owned()),
            job.explain.then(|| prompts::EXPLAIN.to_owned()),
        ];
        let sections = sections.iter().flatten().map(|section| section.trim_end());
        sections.filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n\n")
    }

    /// For a small model, which does what it read last.
    pub(super) fn bare_question(&self) -> String {
        let last_exchange = self.earlier.map(|earlier| earlier.last_exchange.as_str());
        let parts = [self.instructions, last_exchange, Some(&self.job.question)];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }
}
