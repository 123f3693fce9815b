//! Says which of a run's files and folders the new ones of a replay stand for.

use std::collections::HashSet;

use sleuth_agent::{Problem, text};
use sleuth_store::{Store, Upload, copies};

use super::AskJob;
use super::conversation::turns;
use crate::{Job, RunRequest};

/// Each new file or folder takes the place of the old one with its name, or else of the next in order.
pub async fn replay_request(
    store: &Store,
    id: &str,
    mut files: Vec<Upload>,
) -> Result<RunRequest, Problem> {
    let turns = turns(store, id).await?;
    let stored = store.files.input(id)?.files().into_iter().map(|(name, _)| name);
    let old_files = distinct(turns.iter().flat_map(|turn| turn.job.files.clone()).chain(stored));
    let whole: Vec<_> = turns.iter().flat_map(|turn| turn.job.folders.clone()).collect();
    // A folder from a web form came file by file.
    let loose = old_files.iter().filter(|name| !copies::is_within(name, &whole));
    let tops = loose.clone().filter_map(|name| Some(name.split_once('/')?.0.to_owned()));
    let old_folders = distinct(whole.iter().cloned().chain(tops));

    let (new_folders, mut new_files): (Vec<_>, Vec<_>) =
        files.iter_mut().partition(|upload| upload.path.is_dir());
    rename(new_folders, &old_folders, "folder", id)?;
    // A file in a folder is replaced only by name, since its place in the order is chance.
    let in_folders = old_files.iter().filter(|name| copies::is_within(name, &whole));
    new_files.retain_mut(|file| {
        let end = format!("/{}", file.name);
        let mut alike = in_folders.clone().filter(|old| **old == file.name || old.ends_with(&end));
        let only = alike
            .next()
            .filter(|_| alike.next().is_none() && !loose.clone().any(|old| *old == file.name));
        only.map(|old| file.name.clone_from(old)).is_none()
    });
    rename(new_files, &loose.cloned().collect::<Vec<_>>(), "file", id)?;

    let AskJob { question, allow, .. } = store.job(id).await?;
    let job = AskJob { question, allow, replays: Some(id.to_owned()), ..AskJob::default() };
    Ok(RunRequest { files, ..Job::Ask(job).into() })
}

fn distinct(names: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = HashSet::new();
    names.filter(|name| seen.insert(name.clone())).collect()
}

fn rename(new: Vec<&mut Upload>, old: &[String], kind: &str, id: &str) -> Result<(), Problem> {
    let given: HashSet<_> = new.iter().map(|upload| upload.name.clone()).collect();
    let (known, mut free) =
        (HashSet::<&String>::from_iter(old), old.iter().filter(|name| !given.contains(*name)));
    for upload in new.into_iter().filter(|upload| !known.contains(&upload.name)) {
        let new = &upload.name;
        let name = free.next().ok_or_else(|| {
            let had = match old {
                [] if kind == "file" => "no files outside a folder".to_owned(),
                [] => format!("no {kind}s"),
                _ => text::one_line(&old.join(", "), 300),
            };
            Problem::new(format!("{new} has no {kind} to take the place of: run {id} had {had}"))
                .hint("give a folder in place of a folder, and a file in place of a file")
        })?;
        let extension =
            |name: &str| Some(std::path::Path::new(name).extension()?.to_ascii_lowercase());
        if kind == "file" && extension(new).zip(extension(name)).is_some_and(|(a, b)| a != b) {
            return Err(Problem::new(format!("{new} cannot take the place of {name}, which is another kind of file"))
                .hint("give the new files in the old order or under the old names, or ask the question again"));
        }
        upload.name.clone_from(name);
    }
    Ok(())
}
