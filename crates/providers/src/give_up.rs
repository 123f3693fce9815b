//! The error for a request that no model answered.

use sleuth_agent::{ModelError, Problem};

use crate::candidate::Candidate;
use crate::retry::{Excluded, RetryState};

/// Names each model's cause. Models with the same cause share a mention.
pub(crate) fn give_up(candidates: &[(&Candidate, RetryState)]) -> ModelError {
    let mut causes: Vec<(Vec<String>, &str)> = Vec::new();
    let mut hints: Vec<&str> = Vec::new();
    for (candidate, retry) in candidates {
        let Some(Problem { message, hint }) = &retry.problem else { continue };
        let name = candidate.profile().name;
        match causes.iter_mut().find(|(_, cause)| cause == message) {
            Some((names, _)) => names.push(name),
            None => causes.push((vec![name], message)),
        }
        hints.extend(hint.as_deref().filter(|hint| !hints.contains(hint)));
    }
    let exclusions: Vec<_> = candidates.iter().map(|(_, retry)| retry.excluded).collect();
    let (kind, lead): (fn(Problem) -> ModelError, _) = if exclusions.contains(&None) {
        (ModelError::OutOfTime, "no model could answer in the time left")
    } else if exclusions.contains(&Some(Excluded::Refused)) {
        (ModelError::Refused, "no model would answer this request")
    } else {
        (ModelError::Unavailable, "no model is available")
    };
    if causes.is_empty() {
        return kind(Problem::new(lead).hint("allow more time"));
    }
    let causes: Vec<_> =
        causes.iter().map(|(names, cause)| format!("{}: {cause}", names.join(", "))).collect();
    let hint = Some(hints.join("; ")).filter(|hint| !hint.is_empty());
    kind(Problem { message: format!("{lead}: {}", causes.join("; ")), hint })
}
