//! Internal to Sleuth: the kinds of run. Ask and quiz drive a `Session`, and eval queues asks.

pub mod ask;
pub mod eval;
mod examples;
mod job;
mod queue;
pub mod quiz;
mod run;
mod score;

pub use examples::{Examples, index_examples};
pub use job::Job;
pub use queue::{JobQueue, RunHandle, RunRequest};
pub use run::{Run, RunOutcome};
