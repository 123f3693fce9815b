//! Evaluation: asks every question of a set, scores the answers and submits them.
//!
//! An evaluation is a run of its own kind, and each of its questions a run of its own.

mod begin;
mod compare;
mod config;
mod cost;
mod course;
mod fields;
mod files;
mod job;
mod judge;
mod outcome;
mod output;
mod question_set;
mod question_table;
mod questions;
mod report;
mod results;
mod row;
mod run;
mod scoring;
mod submit;
#[cfg(test)]
mod tests;
mod tolerant;
mod totals;
mod trace;

pub use compare::{Change, Comparison, Difference, Pair};
pub use config::EvalConfig;
pub use cost::Cost;
pub use course::Submitter;
pub use job::EvalJob;
pub use output::load as load_folder;
pub(crate) use question_set::LoadedSet;
pub use question_set::{QuestionSet, stored_path};
pub use report::{Report, Setup, Submission};
pub use row::{Judgement, Row, RowStatus};
pub use run::Eval;
pub use scoring::{Scorer, Scoring};
pub use submit::{load_report, submit_answers};
pub use totals::Totals;
