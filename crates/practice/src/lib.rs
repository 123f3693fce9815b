//! The practice quiz site: a chain of tasks drawn from a seed and graded as the real quiz grades.
//!
//! Internal to Sleuth. It depends on no other Sleuth crate, and the solver knows nothing of it.

mod answer;
mod chain;
mod draw;
mod formats;
mod grader;
mod kinds;
mod page;
mod results;
mod routes;
mod site;
mod task;
mod task_page;

pub use chain::ENTRY_PATH;
pub use kinds::{DEMO_KINDS, KindInfo, UnknownKind, kinds};
pub use results::TaskResult;
pub use site::{Options, Site};
