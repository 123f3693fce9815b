//! Mail: its headers, its text, then its attachments, which are read like an archive's members.

pub(super) mod mbox;
mod message;
pub(super) mod mime;
pub(super) mod outlook;
