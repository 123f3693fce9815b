//! Puts a question's files into its task's folder, and reads them and its URLs.

use sleuth_agent::{Events, Problem};
use sleuth_session::{Evidence, ReadOptions, Session, gathering_deadline, urls};
use sleuth_store::copies;
use tokio::time::Instant;

use super::AskJob;
use crate::Run;

/// URLs in a question that are read before the model is asked.
const MAX_URLS: usize = 3;
/// More files than this leave too little room for the preview of each.
const MAX_PREVIEWS: usize = 10;

/// Adds the inputs that the task's folder lacks, and those that came with this very question.
/// Returns the names of all the inputs.
pub(super) async fn copy_inputs(
    run: &Run,
    job: &AskJob,
    session: &Session,
) -> Result<Vec<String>, Problem> {
    if let Some(counts) = &job.left_out {
        run.log.notice(&format!("Left out: {counts}."));
    }
    let input = run.store.files.input(&run.summary.id)?;
    let own: std::collections::HashSet<_> = job.files.iter().collect();
    let earlier =
        input.files().into_iter().map(|(name, _)| name).filter(|name| !own.contains(name));
    let names: Vec<_> = earlier.chain(job.files.iter().cloned()).collect();
    let is_wanted =
        |name: &&String| own.contains(name) || !session.folder().path().join(name).exists();
    copies::link_files(&input, names.iter().filter(is_wanted).cloned().collect(), session.folder())
        .await?;
    Ok(names)
}

/// Reads `files` and the question's URLs. A folder, a large archive or many files get a catalogue.
pub(super) async fn evidence(
    session: &Session,
    job: &AskJob,
    files: Vec<String>,
    log: &dyn Events,
    deadline: Instant,
) -> Evidence {
    let urls = urls::urls_in(&job.question, None).into_iter().take(MAX_URLS);
    let urls: Vec<_> = urls.map(|(_, url)| url.to_string()).collect();
    let catalogue = |files| session.catalogue(files, &job.question, gathering_deadline(deadline));
    if files.len() > MAX_PREVIEWS || files.iter().any(|name| copies::is_within(name, &job.folders))
    {
        let (mut listed, pages) =
            tokio::join!(catalogue(files), previews(session, urls, log, deadline));
        listed.0.extend(pages.0);
        return listed;
    }
    let mut evidence = previews(session, [files, urls].concat(), log, deadline).await;
    let archives = evidence.0.extract_if(.., |item| {
        item.loaded.as_ref().is_ok_and(|it| {
            it.document.format == "archive"
                && !it.document.complete
                && holds_several(session, &it.saved.file)
        })
    });
    let archives: Vec<_> =
        archives.filter_map(|item| Some(item.loaded.ok()?.saved.file.clone())).collect();
    if !archives.is_empty() {
        evidence.0.extend(catalogue(archives).await.0);
    }
    evidence
}

fn holds_several(session: &Session, archive: &str) -> bool {
    let unpacked = sleuth_documents::parts_folder(archive);
    session.folder().files().iter().filter(|(name, _)| name.starts_with(&unpacked)).count() > 1
}

/// Reads files and URLs side by side.
pub(super) async fn previews(
    session: &Session,
    targets: Vec<String>,
    log: &dyn Events,
    deadline: Instant,
) -> Evidence {
    let (options, deadline) =
        (ReadOptions::for_preview(&session.profile()), gathering_deadline(deadline));
    let mut evidence = Evidence::default();
    evidence.gather(log, targets, |target| session.reader().read(target, options, deadline)).await;
    evidence
}
