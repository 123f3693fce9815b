//! Starting an evaluation.

use axum::extract::{Query, Request, State};
use axum::response::Response;

use super::start::{Patience, Started, reply};
use crate::app::App;
use crate::evaluation::Evaluation;
use crate::failure::Failure;
use crate::once::ActionKey;
use crate::peer::Peer;
use crate::question::json_body;

/// Start an evaluation
///
/// Its score is in `/api/runs/{id}/results/report.json`. A set that cannot be read makes the run fail.
#[utoipa::path(post, path = "/api/eval", tag = "Start", params(Patience), request_body = Evaluation, responses(Started))]
pub(super) async fn evaluate(
    State(app): State<App>,
    peer: Peer,
    key: ActionKey,
    Query(patience): Query<Patience>,
    request: Request,
) -> Result<Response, Failure> {
    let evaluation: Evaluation = json_body(request).await?;
    let wait = evaluation.wait.or(patience.wait).unwrap_or(false);
    reply(&app, evaluation.start(&app, key, &peer).await?, wait).await
}
