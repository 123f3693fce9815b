//! Internal to Sleuth: what depends on the operating system, apart from Python's confinement.

pub mod child;
pub mod files;
mod folder;
mod lock;
mod names;
pub mod sha256;
pub mod signals;
pub mod sockets;
pub mod stdin;
pub mod temp;
pub mod worker;

pub use folder::Folder;
pub use lock::FileLock;
pub use names::safe_path;
