//! Internal to Sleuth: the confined Python process and its packages.

mod config;
#[cfg_attr(not(target_os = "linux"), path = "confine/unsupported.rs")]
mod confine;
mod environment;
mod execution;
mod output;
mod packages;
mod process;
mod protocol;
mod runtime;
mod sandbox;
mod session;
mod sql;
mod uv;
mod workspace;
mod zygote;

pub use config::{Backend, Config, Limits};
pub use confine::WorkerConfinement;
pub use environment::PACKAGES;
pub use execution::Execution;
pub use sandbox::{Ready, Sandbox};
pub use session::{PythonSession, Restored};
pub use sql::{SqlHandler, SqlRows};
pub use workspace::Workspace;
