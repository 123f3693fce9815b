//! Internal to Sleuth: one conversation, with its history, folder, Python, reader and tools.

mod citations;
mod databases;
mod evidence;
mod files;
mod models;
mod prompt;
mod python;
mod query;
mod reader;
mod rounding;
mod saved;
mod services;
mod session;
mod tools;
pub mod urls;

pub use databases::Databases;
pub use evidence::{ContextItem, Evidence, gathering_deadline};
pub use files::LOAD_SCRIPT;
pub use models::{Limits, RunModels, Spent};
pub use prompt::PromptBuilder;
pub use python::PythonService;
pub use reader::{
    Converters, DownloadError, LoadedDocument, Network, PageCache, PageCaches, ParseCache,
    PendingScreenshot, ReadOptions, TaskReader,
};
pub use saved::SavedSession;
pub use services::Services;
pub use session::{Input, Session};
pub use tools::{BUILT_IN_TOOLS, QuizSite};
