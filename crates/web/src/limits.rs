//! Limits on size and time.

use std::time::Duration;

use sleuth_agent::Problem;
use tokio::time::Instant;
use url::Url;

use crate::{FetchError, shown};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// The size of one reply or download.
    pub max_bytes: u64,
    /// The time for one request, with its redirects and its body.
    pub request_time: Duration,
    /// The time that a page has to load and settle.
    pub page_time: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_bytes: 500_000_000,
            request_time: Duration::from_secs(60),
            page_time: Duration::from_secs(20),
        }
    }
}

/// The time that one request has, from its first byte to the last of its reply.
#[derive(Debug, Clone, Copy)]
pub(crate) struct RequestTime {
    pub(crate) start: Instant,
    pub(crate) deadline: Instant,
}

impl RequestTime {
    pub(crate) async fn bound<T>(
        self,
        url: &Url,
        work: impl Future<Output = T>,
    ) -> Result<T, FetchError> {
        // A time-out alone never fires while data keeps arriving.
        if Instant::now() < self.deadline
            && let Ok(done) = tokio::time::timeout_at(self.deadline, work).await
        {
            return Ok(done);
        }
        let seconds = (self.deadline - self.start).as_secs_f64();
        let message = format!("{} did not finish its reply within {seconds:.1} s", shown(url));
        Err(FetchError::Transient(Problem::new(message)))
    }
}

/// Early enough before `deadline` to hand back what there is.
pub(crate) fn before(deadline: Instant) -> Instant {
    deadline - ((deadline - Instant::now()) / 3).min(Duration::from_secs(2))
}
