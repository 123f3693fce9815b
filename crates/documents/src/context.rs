//! What all the files of one request share.

use std::sync::atomic::AtomicU64;
use std::time::Instant;

use sleuth_platform::Folder;

use crate::Limits;
use crate::installed::Programs;

pub(crate) struct ParseContext {
    pub folder: Folder,
    pub limits: Limits,
    pub programs: Programs,
    /// When slow work should stop, so that what is done can still be handed back.
    pub deadline: Instant,
    /// What archives may still unpack.
    pub bytes_left: AtomicU64,
    pub members_left: AtomicU64,
}
