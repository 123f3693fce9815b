//! Evaluation: asks every question of a set, scores the answers and submits them.
//!
//! An evaluation is a run of its own kind, and each of its questions a run of its own.

mod config;
mod course;
mod job;
mod output;
mod question_set;
mod questions;
mod report;
mod run;
mod submit;
#[cfg(test)]
mod tests;
mod trace;

pub use config::EvalConfig;
pub use course::Submitter;
pub use job::EvalJob;
pub(crate) use question_set::LoadedSet;
pub use question_set::{QuestionSet, stored_path};
pub use report::{Cost, Report, Row, RowStatus, Submission, Totals};
pub use run::Eval;
pub use submit::{load_report, submit_answers};
