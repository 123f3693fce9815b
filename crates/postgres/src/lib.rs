//! Internal to Sleuth: read-only access to a PostgreSQL database that a user attaches.

mod address;
mod catalog;
mod connection;
mod database;
mod functions;
mod passfile;
mod query;
mod tls;

pub use address::{Address, is_address, without_passwords};
pub use connection::{Connection, Connector};
pub use database::{Database, Limits};
