//! Internal to Sleuth: answers, events and the loop. No network, no disk.

mod action;
mod agent_loop;
mod answer;
mod budget;
mod compaction;
mod dispatch;
mod event;
mod explanation;
mod history;
pub mod mask;
mod message;
mod model;
mod mutex;
mod problem;
mod progress;
pub mod prompts;
mod queue_time;
mod slots;
mod table;
#[cfg(test)]
mod tests;
pub mod text;
mod tool;
mod usage;

pub use action::ActionMode;
pub use agent_loop::{Agent, Outcome, TurnState};
pub use answer::{Answer, Json, Solution};
pub use budget::Budget;
pub use compaction::Archive;
pub use event::{Event, Events, RunKind, RunStatus, TaskStatus};
pub use explanation::{Citation, Explanation, UnreadableFile, Verification};
pub use history::History;
pub use mask::Mask;
pub use message::{Assistant, Media, Message, Native, Part, ToolCall, ToolResult};
pub use model::{Model, ModelError, Profile, Reply, Request, ToolChoice};
pub use mutex::lock;
pub use problem::Problem;
pub use progress::{Progress, Update};
pub use queue_time::{QueueTime, due_at, set_due};
pub use slots::{Slot, Slots};
pub use table::AnswerTable;
pub use tool::{Effect, Ending, Tool, ToolOutput, ToolSpec, Toolbox};
pub use usage::Usage;
