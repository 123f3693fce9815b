//! A task's files on a page: linked while a server is behind it, and inlined in an export.

use std::collections::HashSet;

use maud::{Markup, html};
use sleuth_agent::{Event, Media, text};
use sleuth_platform::Folder;
use sleuth_store::FileVersion;

use super::view::RunView;
use crate::files;
use crate::html::widgets::{date, number};
use crate::timeline::TaskLog;

/// Of each group. A page of their own lists the rest.
pub(super) const LISTED_FILES: usize = 60;
const PICTURE_EXTENSIONS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];

/// The files of one task at one time.
pub(super) struct TaskFiles<'a> {
    view: &'a RunView<'a>,
    run: &'a str,
    task: u32,
    version: FileVersion,
    folder: Option<Folder>,
}

fn has_extension(name: &str, extensions: &[&str]) -> bool {
    extensions.contains(&name.rsplit('.').next().unwrap_or_default().to_lowercase().as_str())
}

pub(super) fn is_picture(name: &str) -> bool {
    has_extension(name, &PICTURE_EXTENSIONS)
}

impl TaskFiles<'_> {
    pub(super) fn size(&self, name: &str) -> Option<u64> {
        let folder = self.folder.as_ref()?;
        // Failing to open a file lists its folder for the hint, which is slow.
        folder.path().join(name).symlink_metadata().ok()?;
        Some(folder.open(name).ok()?.metadata().ok()?.len())
    }

    fn address(&self, name: &str) -> String {
        files::address(self.run, self.task, name) + &files::version_query(self.version)
    }

    /// An address that works in this page, if there is such a file. An export holds only pictures.
    pub(super) fn source(&self, name: &str) -> Option<String> {
        self.size(name)?;
        let Some(room) = &self.view.export_room else { return Some(self.address(name)) };
        let bytes =
            self.folder.as_ref().filter(|_| is_picture(name))?.read(name, room.get()).ok()?;
        let media_type = files::raster_type(&bytes)?.to_owned();
        room.set(room.get().saturating_sub(bytes.len() as u64));
        Some(Media { file: name.to_owned(), media_type, bytes: bytes.into() }.data_uri())
    }

    /// The picture with its download, if the name promises one, and otherwise the download alone.
    pub(super) fn show(&self, name: &str) -> Markup {
        let Some(size) = self.size(name) else {
            return html! { p.muted { (name) " is no longer kept." } };
        };
        html! {
            @match is_picture(name).then(|| self.source(name)).flatten() {
                Some(source) => figure.picture {
                    @if self.view.is_online() { a href=(source) { img src=(source) alt=(name) loading="lazy"; } } @else { img src=(source) alt=(name); }
                    figcaption { (self.link(name, size, true)) }
                },
                None => p.download { (self.link(name, size, true)) },
            }
        }
    }

    /// Only what the code made is changed on its way to a spreadsheet.
    fn link(&self, name: &str, size: u64, is_made: bool) -> Markup {
        let is_inert =
            is_made && self.version == FileVersion::Latest && has_extension(name, &["csv", "tsv"]);
        html! {
            @if self.view.is_online() {
                a href={ (self.address(name)) @if is_inert { "?inert=true" } } download { (name) }
            } @else { (name) }
            " " span.muted { (text::size(size)) }
        }
    }

    pub(super) fn list(
        &self,
        title: &str,
        files: &[(String, u64)],
        are_made: bool,
        most: usize,
    ) -> Markup {
        html! {
            @if !files.is_empty() {
                div {
                    h3 { (title) }
                    ul.files.made[are_made] {
                        @for (name, size) in files.iter().take(most) { li { (self.link(name, *size, are_made)) } }
                        @if files.len() > most {
                            @let more = format!("and {} more", number((files.len() - most) as u64));
                            li { @if self.view.is_online() { a href={ "/runs/" (self.run) "/tasks/" (self.task) "/files" } { (more) } } @else { (more) } }
                        }
                    }
                }
            }
        }
    }

    fn all(&self) -> Vec<(String, u64)> {
        self.folder.as_ref().map(Folder::files).unwrap_or_default()
    }
}

impl RunView<'_> {
    pub(super) fn files<'a>(
        &'a self,
        run: &'a str,
        task: u32,
        version: FileVersion,
    ) -> TaskFiles<'a> {
        TaskFiles {
            view: self,
            run,
            task,
            version,
            folder: self.store.files.version(run, task, version),
        }
    }

    /// A picture as it was at record `index` of its task.
    pub(super) fn step_picture(&self, task: &TaskLog, index: usize, name: &str) -> Markup {
        let at = task.records.get(index).map_or(0, |record| record.at);
        let kept = self.files(&self.run.id, task.number, FileVersion::Step(at));
        if kept.size(name).is_some() {
            return kept.show(name);
        }
        // The first release kept no copy, so it has only the last picture of each name and try.
        let mut rest_of_try = task
            .events()
            .skip(index + 1)
            .take_while(|event| !matches!(event, Event::TaskStarted { .. }));
        if rest_of_try.any(|event| pictures_of(event).iter().any(|later| later == name)) {
            return html! { p.muted { "A later step wrote over " (name) "." } };
        }
        let restart = self
            .store
            .files
            .restarts(&self.run.id, task.number)
            .into_iter()
            .find(|until| *until >= at);
        self.files(
            &self.run.id,
            task.number,
            restart.map_or(FileVersion::Latest, FileVersion::Until),
        )
        .show(name)
    }

    /// What the task made, apart from what it was given. `most` is for each group.
    pub(super) fn file_lists(&self, task: &TaskLog, most: usize) -> Markup {
        let (id, store) = (&self.run.id, &self.store.files);
        let named = task.explanation().into_iter().flat_map(|it| &it.made_files);
        let drawn = task
            .events()
            .filter(|event| !matches!(event, Event::Screenshot { .. }))
            .flat_map(pictures_of);
        let made: HashSet<_> = named.chain(drawn).collect();
        let read = task.events().filter_map(|event| match event {
            Event::Evidence { file, .. } => file.clone(),
            _ => None,
        });
        let inputs = store.input(id).map(|input| input.files()).unwrap_or_default();
        let given: HashSet<_> = inputs.into_iter().map(|(name, _)| name).chain(read).collect();

        let files = self.files(id, task.number, FileVersion::Latest);
        let (made, rest): (Vec<_>, Vec<_>) =
            files.all().into_iter().partition(|(name, _)| made.contains(name));
        let (given, other): (Vec<_>, Vec<_>) =
            rest.into_iter().partition(|(name, _)| given.contains(name));
        html! {
            (files.list("Files made", &made, true, most))
            (files.list("Files given", &given, false, most))
            (files.list("Other files in its folder", &other, false, most))
            @for until in store.restarts(id, task.number) {
                @let files = self.files(id, task.number, FileVersion::Until(until));
                (files.list(&format!("Files from before it started afresh at {}", date(until)), &files.all(), false, most))
            }
        }
    }
}

fn pictures_of(event: &Event) -> &[String] {
    match event {
        Event::ToolFinished { files, .. } => files,
        Event::Screenshot { file } => std::slice::from_ref(file),
        _ => &[],
    }
}
