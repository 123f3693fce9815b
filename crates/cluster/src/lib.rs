//! Internal to Sleuth: many machines. Temporal hands out runs, PostgreSQL holds what is known of
//! them, and their files lie in a shared folder or a bucket.

mod bucket;
mod cluster;
mod database;
mod files;
mod lease;
mod ownership;
mod quotas;
mod rows;
mod runs;
mod sign_ins;
mod temporal;
mod watcher;

pub use bucket::BucketConfig;
pub use cluster::{Config, Servers};
pub use database::Database;
pub use runs::PostgresStore;
