//! Internal to Sleuth: the kinds of run. Ask and quiz drive a `Session`, and eval queues asks.

pub mod ask;
mod cluster;
pub mod eval;
mod examples;
mod job;
mod logged_outcome;
mod queue;
pub mod quiz;
mod run;
mod score;

pub use cluster::{Cluster, Lease, Offer};
pub use examples::{Examples, index_examples};
pub use job::Job;
pub use logged_outcome::logged_outcome;
pub use queue::{JobQueue, RunHandle, RunRequest};
pub use run::{Run, RunOutcome};
