//! What drawing any part of a run needs.

use std::cell::Cell;

use sleuth_store::{RunSummary, Store};

const EXPORTED_PICTURE_BYTES: u64 = 50_000_000;

pub(super) struct RunView<'a> {
    pub(super) store: &'a Store,
    pub(super) run: &'a RunSummary,
    /// In an export, how many more bytes of pictures it may hold. `None` while a server is behind it.
    pub(super) export_room: Option<Cell<u64>>,
}

impl<'a> RunView<'a> {
    pub(super) fn online(store: &'a Store, run: &'a RunSummary) -> Self {
        Self { store, run, export_room: None }
    }

    pub(super) fn export(store: &'a Store, run: &'a RunSummary) -> Self {
        Self { store, run, export_room: Some(EXPORTED_PICTURE_BYTES.into()) }
    }

    pub(super) fn is_online(&self) -> bool {
        self.export_room.is_none()
    }
}
