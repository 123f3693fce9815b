//! An agent that answers questions about files and solves chains of data quizzes.
//!
//! ```no_run
#![doc = include_str!("../examples/custom_tool.rs")]
//! ```
//!
//! Settings are those of the `sleuth` command, and runs go to the same store. Everything needs a
//! Tokio runtime with I/O and time enabled.

#![warn(missing_docs)]

mod agent;
mod answer;
mod builder;
mod error;

pub use agent::{Score, Sleuth};
pub use answer::Answer;
pub use builder::{Builder, run_worker_if_asked};
pub use error::Error;
