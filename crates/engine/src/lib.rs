//! Internal to Sleuth: settings and wiring. Builds the services, queues runs and executes them.

mod active_runs;
mod backend;
mod configs;
mod databases;
pub mod doctor;
mod engine;
mod examples;
mod execute;
mod export;
mod local_run;
mod mcp;
mod runner;
pub mod settings;
mod shared;
mod tool_session;
mod worker;

pub use backend::open_store;
pub use engine::Engine;
pub use export::export;
pub use runner::{Refusal, Runner};
pub use settings::Settings;
pub use shared::Shared;
pub use sleuth_postgres::{is_address as is_database_url, without_passwords};
pub use sleuth_workflows::ask::ExportFormat as Format;
pub use tool_session::ToolSession;
pub use worker::{look_after_runs, work};
