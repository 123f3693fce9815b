//! Finds the grader of a site in the logs of earlier runs, for a start in mid-chain.

use sleuth_agent::{Problem, RunKind};
use sleuth_store::RunFilter;
use url::Url;

use super::chain;
use crate::Run;

const LISTED_RUNS: u32 = 500;
const READ_RUNS: usize = 20;

/// The URL that graded most in the latest run on the origin of `page` that got a verdict.
pub(super) async fn grader_of(run: &Run, page: &Url) -> Result<Option<Url>, Problem> {
    let filter =
        RunFilter { kind: Some(RunKind::Quiz), limit: Some(LISTED_RUNS), ..RunFilter::default() };
    let mut runs = run.store.runs.list(filter).await?;
    runs.retain(|past| Url::parse(&past.input).is_ok_and(|entry| entry.origin() == page.origin()));
    for past in runs.iter().take(READ_RUNS) {
        let chain = chain::replayed(
            &past.input,
            past.created,
            run.store.records(&past.id).await?,
            &run.mask,
        );
        if let Some((url, _)) = chain.endpoints.into_iter().max_by_key(|(_, verdicts)| *verdicts) {
            return Ok(Some(url));
        }
    }
    Ok(None)
}
