//! Why a request failed, sorted by whether to retry.

use sleuth_agent::Problem;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum FetchError {
    /// The policy forbids it.
    #[error(transparent)]
    Refused(Problem),
    /// No connection, a time-out or a cut body: another try may work.
    #[error(transparent)]
    Transient(Problem),
    #[error(transparent)]
    Permanent(Problem),
}

impl FetchError {
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Transient(_))
    }
}

impl From<FetchError> for Problem {
    fn from(error: FetchError) -> Self {
        let (FetchError::Refused(problem)
        | FetchError::Transient(problem)
        | FetchError::Permanent(problem)) = error;
        problem
    }
}
