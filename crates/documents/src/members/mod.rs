//! The files within an archive or a mail: saved beside it, listed, and read.

mod present;
mod save;

pub(crate) use present::present;
pub(crate) use save::Members;
