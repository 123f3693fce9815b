//! Solves a chain of quiz tasks. Code follows the chain, keeps the clock and sends the answers;
//! the model only answers one question at a time.

mod chain;
mod clock;
mod config;
mod driver;
mod endpoints;
mod envelope;
mod grader;
mod job;
mod links;
mod page;
mod past_runs;
mod task;
mod validation;
mod verdict;
mod wording;

pub use config::QuizConfig;
pub use driver::Quiz;
pub use job::QuizJob;
