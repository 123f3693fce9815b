//! Starting an evaluation.

use std::num::NonZeroU32;

use axum::extract::{Query, Request, State};
use axum::response::Response;
use serde::Deserialize;
use serde_json::Value;
use sleuth_agent::Problem;
use sleuth_workflows::Job;
use sleuth_workflows::eval::{EvalConfig, EvalJob, QuestionSet, Scoring, Submitter};
use utoipa::ToSchema;

use super::start::{Patience, Started, reply};
use crate::app::App;
use crate::failure::Failure;
use crate::peer::Peer;
use crate::question::json_body;

const MAX_SAMPLES: u32 = 100;

/// The fields mean what the flags of `sleuth eval` do.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Evaluation {
    /// `course` or `gaia`. A user at the server's machine may also give a path, `owner/name` or a URL
    #[schema(example = "course")]
    set: String,
    split: Option<String>,
    /// A number or text
    #[schema(value_type = Option<String>)]
    level: Option<Value>,
    #[schema(value_type = Option<u32>, minimum = 1)]
    limit: Option<NonZeroU32>,
    #[schema(minimum = 1, maximum = 100)]
    samples: Option<u32>,
    #[serde(default)]
    verify: bool,
    /// `gaia`, `course`, `tolerant` or `judge`
    scorer: Option<String>,
    /// A share of the true answer, such as 0.01
    #[schema(value_type = Option<f64>)]
    tolerance: Option<Value>,
    /// Fields to group the results by
    #[serde(default)]
    by: Vec<String>,
    /// Whether to send the answers to the course's public leaderboard
    #[serde(default)]
    submit: bool,
    username: Option<String>,
    agent_code: Option<String>,
    /// As with the query's `wait`, which it overrides
    wait: Option<bool>,
}

impl Evaluation {
    fn job(self, config: &EvalConfig, peer: &Peer) -> Result<EvalJob, Problem> {
        let set = match self.set.trim() {
            "course" => QuestionSet::Course(config.course_url.clone()),
            "gaia" => QuestionSet::Dataset(config.dataset.clone()),
            name if peer.is_local() => QuestionSet::named(name, config)?,
            // No gate stands before a question set, which may be any file or host.
            _ => {
                return Err(Problem::new(
                    "only a user at this machine may name a path or an address",
                )
                .hint("give `course` or `gaia`"));
            }
        };
        let samples = self.samples.unwrap_or(1);
        if !(1..=MAX_SAMPLES).contains(&samples) {
            return Err(Problem::new(format!("`samples` must be from 1 to {MAX_SAMPLES}")));
        }
        if self
            .split
            .as_deref()
            .is_some_and(|split| !split.chars().all(|c| c.is_alphanumeric() || "-_".contains(c)))
        {
            return Err(Problem::new("`split` must be a name, such as `validation` or `test`"));
        }
        let text = |value: Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let submitter = || {
            Submitter::new(self.username.as_deref(), self.agent_code.as_deref(), config)
                .map_err(|problem| problem.hint("give `username` and `agent_code`"))
        };
        Ok(EvalJob {
            submit: self.submit.then(submitter).transpose()?,
            scoring: Scoring::new(self.scorer.as_deref(), self.tolerance.map(text).as_deref())?,
            split: self.split,
            level: self.level.map(text),
            limit: self.limit.map(NonZeroU32::get),
            samples,
            verify: self.verify,
            by: self.by,
            ..EvalJob::new(set)
        })
    }
}

/// Start an evaluation
///
/// Its score is in `/api/runs/{id}/results/report.json`. A set that cannot be read makes the run fail.
#[utoipa::path(post, path = "/api/eval", tag = "Start", params(Patience), request_body = Evaluation, responses(Started))]
pub(super) async fn evaluate(
    State(app): State<App>,
    peer: Peer,
    Query(patience): Query<Patience>,
    request: Request,
) -> Result<Response, Failure> {
    let evaluation: Evaluation = json_body(request).await?;
    let wait = evaluation.wait.or(patience.wait).unwrap_or(false);
    let job = evaluation.job(&app.engine.shared.eval, &peer).map_err(Failure::bad_request)?;
    reply(&app, app.submit(Job::Eval(job)).await?, wait).await
}
