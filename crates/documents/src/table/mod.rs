//! Making sense of rows of text: where the table starts, what its columns hold, what is dirty,
//! and how pandas must be called to get the same table.

mod cell;
mod column;
mod describe;
mod excerpt;
mod layout;
mod pandas;
mod scan;
mod summary;
pub(crate) mod typed;

pub(crate) use cell::is_typed;
pub(crate) use excerpt::Excerpt;
pub(crate) use layout::{Layout, SAMPLE_ROWS};
pub(crate) use pandas::literal;
pub(crate) use scan::{Origin, Scan};
pub(crate) use summary::Summary;
