//! A task's files on a page: linked while a server is behind it, and inlined in an export.

use std::cell::Cell;

use maud::{Markup, html};
use sleuth_agent::{Media, text};

use super::View;
use crate::files;

const EXPORTED_PICTURE_BYTES: u64 = 50_000_000;
const LISTED_FILES: usize = 60;
const PICTURE_EXTENSIONS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];

pub(super) enum Medium {
    Online,
    /// One HTML file, with `room` for this many more bytes of pictures.
    File {
        room: Cell<u64>,
    },
}

impl Medium {
    pub(super) fn file() -> Self {
        Self::File { room: EXPORTED_PICTURE_BYTES.into() }
    }
}

impl View<'_> {
    /// The picture, if the name promises one, and otherwise a link.
    pub(super) fn picture(&self, task: u32, name: &str) -> Markup {
        let extension = name.rsplit('.').next().unwrap_or_default().to_lowercase();
        if !PICTURE_EXTENSIONS.contains(&extension.as_str()) {
            return self.file_link(task, name);
        }
        let address = files::address(&self.run.id, task, name);
        match &self.medium {
            Medium::Online => {
                html! { a.picture href=(address) { img src=(address) alt=(name) loading="lazy"; } }
            }
            Medium::File { room } => match self.data_uri(task, name, room) {
                Some(uri) => html! { span.picture { img src=(uri) alt=(name); } },
                None => html! { p.muted { (name) " is not in this export." } },
            },
        }
    }

    fn data_uri(&self, task: u32, name: &str, room: &Cell<u64>) -> Option<String> {
        let bytes = self.store.files.task(&self.run.id, task).ok()?.read(name, room.get()).ok()?;
        let media_type = files::raster_type(&bytes)?.to_owned();
        room.set(room.get().saturating_sub(bytes.len() as u64));
        Some(Media { file: name.to_owned(), media_type, bytes: bytes.into() }.data_uri())
    }

    pub(super) fn file_link(&self, task: u32, name: &str) -> Markup {
        html! {
            @if self.is_online() { a href=(files::address(&self.run.id, task, name)) download { (name) } } @else { (name) }
        }
    }

    pub(super) fn file_list(&self, task: u32) -> Markup {
        let files = self
            .store
            .files
            .task(&self.run.id, task)
            .map(|folder| folder.files())
            .unwrap_or_default();
        html! {
            @if !files.is_empty() {
                ul.files aria-label="Files" {
                    @for (name, size) in files.iter().take(LISTED_FILES) {
                        li { (self.file_link(task, name)) " " span.muted { (text::size(*size)) } }
                    }
                    @if files.len() > LISTED_FILES { li.muted { "and " (files.len() - LISTED_FILES) " more" } }
                }
            }
        }
    }
}
