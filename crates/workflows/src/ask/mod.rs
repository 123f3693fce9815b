//! Answers one question, with its files.

mod conversation;
mod follow_up;
mod format;
mod gather;
mod job;
mod opening;
mod solve;
mod vote;

pub use conversation::{Cell, Turn, turns};
pub use follow_up::question_to_follow;
pub use job::{AnswerFormat, AskJob};
pub use solve::Ask;
