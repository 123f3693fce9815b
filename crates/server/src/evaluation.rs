//! An evaluation as a form or a script asks for it.

use std::num::NonZeroU32;

use serde::Deserialize;
use serde_json::Value;
use sleuth_agent::Problem;
use sleuth_workflows::Job;
use sleuth_workflows::eval::{EvalConfig, EvalJob, QuestionSet, Scoring, Submitter};
use utoipa::ToSchema;

use crate::app::App;
use crate::failure::Failure;
use crate::once::ActionKey;
use crate::peer::Peer;

pub(crate) const MAX_SAMPLES: u32 = 100;

/// The fields mean what the flags of `sleuth eval` do.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Evaluation {
    /// `course` or `gaia`. A user at the server's machine may also give a path, `owner/name` or a URL
    #[schema(example = "course")]
    pub(crate) set: String,
    pub(crate) split: Option<String>,
    /// A number or text
    #[schema(value_type = Option<String>)]
    pub(crate) level: Option<Value>,
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub(crate) limit: Option<NonZeroU32>,
    #[schema(minimum = 1, maximum = 100)]
    pub(crate) samples: Option<u32>,
    #[serde(default)]
    pub(crate) verify: bool,
    /// `gaia`, `course`, `tolerant` or `judge`
    pub(crate) scorer: Option<String>,
    /// A share of the true answer, such as 0.01
    #[schema(value_type = Option<f64>)]
    pub(crate) tolerance: Option<Value>,
    /// Fields to group the results by
    #[serde(default)]
    pub(crate) by: Vec<String>,
    /// Whether to send the answers to the course's public leaderboard
    #[serde(default)]
    pub(crate) submit: bool,
    pub(crate) username: Option<String>,
    pub(crate) agent_code: Option<String>,
    /// As with the query's `wait`, which it overrides
    pub(crate) wait: Option<bool>,
}

impl Evaluation {
    /// Returns the run's id.
    pub(crate) async fn start(
        self,
        app: &App,
        key: ActionKey,
        peer: &Peer,
    ) -> Result<String, Failure> {
        let job = self.job(&app.engine.shared.eval, peer).map_err(Failure::bad_request)?;
        app.start(key, Job::Eval(job)).await
    }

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
