//! A run's page: live, or exported as one file. Each file adds one part to `RunView`.

mod answer;
mod conversation;
pub(super) mod export;
mod files;
pub(super) mod page;
pub(super) mod request;
mod result;
mod steps;
mod task;
mod time_bar;
mod view;
mod whole;
