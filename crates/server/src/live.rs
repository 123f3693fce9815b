//! Keeps a page up to date. The server draws fragments, and the script puts each in place by its id.

use std::collections::HashSet;
use std::time::Duration;

use axum::extract::{FromRequestParts, Query};
use axum::http::request::Parts;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures::{Stream, StreamExt};
use maud::Markup;
use serde::Deserialize;
use sleuth_agent::Problem;

use crate::failure::Failure;

const BETWEEN_FRAMES: Duration = Duration::from_millis(400);
const BETWEEN_COSTLY_FRAMES: Duration = Duration::from_secs(2);
const BEFORE_RECONNECTING: Duration = Duration::from_millis(1_500);

#[derive(Default)]
pub(crate) struct Frame {
    pub(crate) fragments: Vec<Markup>,
    /// How far into a run's log the page has then come.
    pub(crate) seq: u32,
    /// Nothing will change after this one.
    pub(crate) last: bool,
    pub(crate) is_costly: bool,
}

/// Where a client wants a stream to start.
#[derive(Deserialize)]
pub(crate) struct Resume {
    #[serde(default)]
    pub(crate) after: u32,
    /// End after one frame, for tunnels that hold a reply back until it is whole.
    #[serde(default)]
    once: bool,
}

impl<S: Sync> FromRequestParts<S> for Resume {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Failure> {
        let unusable = || {
            Failure::bad_request(Problem::new(
                "`after` and Last-Event-ID take the number of a record",
            ))
        };
        let Query(mut resume) = Query::<Self>::try_from_uri(&parts.uri).map_err(|_| unusable())?;
        if let Some(id) = parts.headers.get("last-event-id").filter(|id| !id.is_empty()) {
            resume.after = id.to_str().ok().and_then(|id| id.parse().ok()).ok_or_else(unusable)?;
        }
        Ok(resume)
    }
}

pub(crate) fn event_stream(
    events: impl Stream<Item = Result<Event, axum::Error>> + Send + 'static,
) -> Response {
    // The header asks nginx not to buffer.
    ([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default()))
        .into_response()
}

/// Calls `draw` again and again, and sends the fragments that the frame before did not hold.
pub(crate) fn stream<S, F>(resume: &Resume, state: S, draw: fn(S) -> F) -> Response
where
    S: Send + 'static,
    F: Future<Output = Result<(Frame, S), Failure>> + Send + 'static,
{
    let once = resume.once;
    let start = Some((state, HashSet::new(), Duration::ZERO));
    let frames = futures::stream::unfold(start, move |next| async move {
        let (state, shown, pause) = next?;
        tokio::time::sleep(pause).await;
        let (frame, state) = draw(state).await.ok()?;
        let pause = if frame.is_costly { BETWEEN_COSTLY_FRAMES } else { BETWEEN_FRAMES };
        let fragments: Vec<_> = frame.fragments.into_iter().map(Markup::into_string).collect();
        let fresh: Vec<_> =
            fragments.iter().filter(|fragment| !shown.contains(*fragment)).collect();
        let event = (frame.last || !fresh.is_empty()).then(|| {
            let data = serde_json::json!({ "fragments": fresh, "last": frame.last });
            Event::default().id(frame.seq.to_string()).retry(BEFORE_RECONNECTING).json_data(data)
        });
        Some((
            event,
            (!frame.last && !once).then(|| (state, fragments.into_iter().collect(), pause)),
        ))
    });
    event_stream(frames.filter_map(std::future::ready))
}
