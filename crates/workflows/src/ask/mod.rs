//! Answers one question, with its files.

mod format;
mod job;
mod solve;
mod vote;

pub use job::{AnswerFormat, AskJob};
pub use solve::Ask;
