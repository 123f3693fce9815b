//! Describes a question's attached databases for its first request.

use sleuth_agent::Events;
use sleuth_session::{Databases, Evidence, Session, gathering_deadline};
use tokio::time::Instant;

use super::AskJob;
use super::follow_up::Earlier;

/// Leaves out those that the conversation's history has described.
pub(super) async fn previews(
    databases: &Databases,
    job: &AskJob,
    earlier: Option<&Earlier>,
    session: &Session,
    log: &dyn Events,
    deadline: Instant,
) -> Evidence {
    let is_new = |it: &&_| earlier.is_none_or(|earlier| !earlier.described.contains(it));
    let names: Vec<_> = job.databases.iter().filter(is_new).map(|it| it.name.clone()).collect();
    let (reader, deadline) = (session.reader(), gathering_deadline(deadline));
    let bytes = reader.database_bytes().min(session.profile().context_tokens) / names.len().max(1);
    let preview = |name| databases.preview(name, &job.question, reader, bytes, deadline);
    let mut evidence = Evidence::default();
    evidence.gather(log, names, preview).await;
    evidence
}
