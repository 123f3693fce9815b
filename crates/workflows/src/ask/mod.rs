//! Answers one question, with its files.

mod conversation;
mod databases;
mod export;
mod findings;
mod follow_up;
mod format;
mod gather;
mod job;
mod judge;
mod opening;
mod replay;
mod replay_inputs;
mod solve;
mod verify;
mod vote;

pub use conversation::{Cell, Turn, turns};
pub use export::{ExportFormat, export};
pub use follow_up::{local_job, question_to_follow};
pub use job::{AnswerFormat, AskJob, AttachedDatabase};
pub use replay::Replay;
pub use replay_inputs::replay_request;
pub use solve::Ask;
