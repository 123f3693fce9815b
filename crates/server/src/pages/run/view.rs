//! What drawing any part of a run needs.

use std::cell::Cell;

use sleuth_store::{RunSummary, Store};

use crate::pages::evaluation::mark::Mark;

const EXPORTED_PICTURE_BYTES: u64 = 50_000_000;

pub(super) struct RunView<'a> {
    pub(super) store: &'a Store,
    pub(super) run: &'a RunSummary,
    pub(super) mark: Mark,
    /// In an export, how many more bytes of pictures it may hold. `None` while a server is behind it.
    pub(super) export_room: Option<Cell<u64>>,
}

impl<'a> RunView<'a> {
    pub(super) fn online(store: &'a Store, run: &'a RunSummary) -> Self {
        Self { store, run, mark: Mark::default(), export_room: None }
    }

    pub(super) fn export(store: &'a Store, run: &'a RunSummary) -> Self {
        Self { export_room: Some(EXPORTED_PICTURE_BYTES.into()), ..Self::online(store, run) }
    }

    pub(super) fn marked(self, mark: Mark) -> Self {
        Self { mark, ..self }
    }

    pub(super) fn is_online(&self) -> bool {
        self.export_room.is_none()
    }
}
