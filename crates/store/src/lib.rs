//! Internal to Sleuth: runs and their logs in a database, and each run's files in a folder.

pub mod copies;
mod follow;
pub mod index;
pub mod inert_csv;
mod input_folders;
mod input_names;
mod inputs;
mod log;
mod parsed;
mod prune;
mod records;
mod requests;
mod run_files;
mod run_store;
mod sign_ins;
mod sqlite;
mod store;

pub use inputs::Upload;
pub use log::RunLog;
pub use parsed::parsed_folder;
pub use prune::{Retention, prune};
pub use records::{Record, RunSummary, now_millis};
pub use requests::{WholeRequest, requests};
pub use run_files::{FileVersion, RunFiles, StoredInputs};
pub use run_store::{NewRecord, RunFilter, RunSize, RunStore};
pub use sign_ins::{MAX_SIGN_INS, SIGN_IN_LIFETIME, SignIns};
pub use store::{SharedFiles, Store};
