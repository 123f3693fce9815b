//! What all the files of one request share.

use std::cell::Cell;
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
    pub bytes_left: Cell<u64>,
    pub members_left: Cell<u64>,
}
