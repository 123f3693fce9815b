//! Tabs that are kept for the next page, since a new tab costs several times what a page does.

use std::sync::{Arc, Mutex};

use sleuth_agent::lock;
use url::Origin;

use super::context::Context;
use super::tab::Tab;

pub(super) struct Spare {
    pub(super) tab: Arc<Tab>,
    pub(super) context: Arc<Context>,
    /// The run that used it last.
    pub(super) run: u64,
    /// Set if any run may take it for a page of this origin. If not, only `run` may.
    pub(super) shared_for: Option<Origin>,
}

/// Past its capacity, the oldest is closed.
pub(super) struct Spares {
    capacity: usize,
    list: Mutex<Vec<Spare>>,
}

impl Spares {
    pub(super) fn new(capacity: usize) -> Self {
        Self { capacity, list: Mutex::default() }
    }

    pub(super) fn put(&self, spare: Spare) {
        let mut list = lock(&self.list);
        list.retain(|spare| spare.tab.is_alive());
        list.push(spare);
        if list.len() > self.capacity {
            list.remove(0);
        }
    }

    /// The newest that fits.
    pub(super) fn take(&self, fits: impl Fn(&Spare) -> bool) -> Option<Spare> {
        let mut list = lock(&self.list);
        let place = list.iter().rposition(|spare| spare.tab.is_alive() && fits(spare))?;
        Some(list.remove(place))
    }

    pub(super) fn close_private(&self, run: u64) {
        lock(&self.list).retain(|spare| spare.run != run || spare.shared_for.is_some());
    }

    pub(super) fn clear(&self) {
        lock(&self.list).clear();
    }
}
