//! Puts a question's files into its task's folder, and reads them and its URLs.

use sleuth_agent::{Events, Problem};
use sleuth_session::{Evidence, ReadOptions, Session, gathering_deadline, urls};
use sleuth_store::copies;
use tokio::time::Instant;

use super::AskJob;
use crate::Run;

/// URLs in a question that are read before the model is asked.
const MAX_URLS: usize = 3;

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

/// Reads `files` and the question's URLs, side by side.
pub(super) async fn evidence(
    session: &Session,
    question: &str,
    mut files: Vec<String>,
    log: &dyn Events,
    deadline: Instant,
) -> Evidence {
    files.extend(
        urls::urls_in(question, None).into_iter().take(MAX_URLS).map(|(_, url)| url.to_string()),
    );
    let (options, deadline) =
        (ReadOptions::for_preview(&session.profile()), gathering_deadline(deadline));
    let mut evidence = Evidence::default();
    evidence.gather(log, files, |target| session.reader().read(target, options, deadline)).await;
    evidence
}
