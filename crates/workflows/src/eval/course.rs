//! The scoring API of the Hugging Face Agents Course.

use std::time::Duration;

use reqwest::{RequestBuilder, StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sleuth_agent::{Problem, text};
use url::Url;

use super::questions::{self, Question};
use super::{EvalConfig, Report, Submission};

const TIMEOUT: Duration = Duration::from_secs(120);
const MAX_REPLY_BYTES: usize = 200_000_000;
/// Before each further try at a download. A sleeping Space answers 503 while it wakes.
const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(4)];

/// Who a submission is from. Both fields appear on a public leaderboard.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Submitter {
    username: String,
    agent_code: String,
}

impl Submitter {
    /// Whichever is missing or blank comes from the settings.
    pub fn new(
        username: Option<&str>,
        agent_code: Option<&str>,
        config: &EvalConfig,
    ) -> Result<Self, Problem> {
        let given =
            |text: Option<&str>| text.map(str::trim).filter(|t| !t.is_empty()).map(str::to_owned);
        let username = given(username).or_else(|| config.username.clone()).ok_or_else(|| {
            Problem::new("there is no user name to submit under")
                .hint("give your Hugging Face name as --username, or set SLEUTH_EVAL__USERNAME")
        })?;
        let space = config
            .space_id
            .as_ref()
            .map(|id| format!("https://huggingface.co/spaces/{id}/tree/main"));
        let agent_code = given(agent_code).or(space).ok_or_else(|| {
            Problem::new("there is no address of the agent's code to submit")
                .hint("give it as --agent-code, or set SPACE_ID")
        })?;
        Ok(Self { username, agent_code })
    }
}

pub(super) struct Course {
    client: reqwest::Client,
    base: Url,
}

impl Course {
    /// `address` is the API's base, or its `/questions` or `/docs`.
    pub(super) fn at(address: &Url) -> Result<Self, Problem> {
        let mut base = address.clone();
        let path = address.path().trim_end_matches('/');
        base.set_path(
            path.strip_suffix("/questions").or(path.strip_suffix("/docs")).unwrap_or(path),
        );
        base.set_fragment(None);
        let client = reqwest::Client::builder()
            .http1_only()
            .user_agent(concat!("sleuth/", env!("CARGO_PKG_VERSION")))
            .timeout(TIMEOUT)
            .build()
            .map_err(|error| Problem::caused("cannot set up HTTP", &error))?;
        Ok(Self { client, base })
    }

    pub(super) fn route(&self, steps: &[&str]) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(steps);
        }
        url
    }

    pub(super) async fn questions(&self) -> Result<Vec<Question>, Problem> {
        let hint = "give the address of a course API, which answers GET /questions";
        let body = self.get(&["questions"]).await.map_err(|problem| problem.hint(hint))?;
        questions::parse("the course API's /questions", &sleuth_documents::decode_text(&body))
            .map_err(|problem| problem.hint(hint))
    }

    pub(super) async fn file(&self, task_id: &str) -> Result<Vec<u8>, Problem> {
        let bytes = self.get(&["files", task_id]).await?;
        if bytes.is_empty() {
            Err(Problem::new("the course API sent an empty file"))
        } else {
            Ok(bytes)
        }
    }

    /// Sent once, whatever happens, since it writes to a public leaderboard.
    pub(super) async fn submit(
        &self,
        report: &Report,
        submitter: &Submitter,
    ) -> Result<Submission, Problem> {
        let answers = report.tasks.iter().filter_map(|row| {
            Some(json!({ "task_id": row.task_id, "submitted_answer": row.answer.as_ref()? }))
        });
        let request = self.client.post(self.route(&["submit"])).json(&json!({
            "username": submitter.username,
            "agent_code": submitter.agent_code,
            "answers": answers.collect::<Vec<_>>(),
        }));
        let hint = "the answers are kept, so they can be submitted again";
        let body = send(request).await.and_then(accepted).map_err(|problem| problem.hint(hint))?;
        let submission = verdict(&body).map_err(|problem| problem.hint(hint))?;
        Ok(Submission { run: Some(report.run.clone()), outdated: false, ..submission })
    }

    async fn get(&self, steps: &[&str]) -> Result<Vec<u8>, Problem> {
        let mut pauses = PAUSES.into_iter();
        loop {
            let reply = send(self.client.get(self.route(steps))).await?;
            match pauses.next() {
                Some(pause) if matches!(reply.0.as_u16(), 429 | 502..=504) => {
                    tokio::time::sleep(pause).await;
                }
                _ => return accepted(reply),
            }
        }
    }
}

async fn send(request: RequestBuilder) -> Result<(StatusCode, Vec<u8>), Problem> {
    let failed = |error: reqwest::Error| {
        Problem::caused("cannot reach the course API", &error.without_url())
    };
    let mut reply = request.send().await.map_err(failed)?;
    let mut body = Vec::new();
    while let Some(chunk) = reply.chunk().await.map_err(failed)? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_REPLY_BYTES {
            let limit = text::size(MAX_REPLY_BYTES as u64);
            return Err(Problem::new(format!("the course API sent more than {limit}")));
        }
    }
    Ok((reply.status(), body))
}

fn accepted((status, body): (StatusCode, Vec<u8>)) -> Result<Vec<u8>, Problem> {
    if status.is_success() {
        return Ok(body);
    }
    Err(Problem::new(format!("the course API answered {status}{}", reason(&body))))
}

/// A refusal may come with status 200, so only a score shows that the answers were taken.
fn verdict(body: &[u8]) -> Result<Submission, Problem> {
    let reply: Value = serde_json::from_slice(body).unwrap_or_default();
    let is_error =
        reply.get("error").is_some_and(|error| !error.is_null() && error != false && error != "");
    let is_score = |found: &Submission| found.score.is_some() || found.correct_count.is_some();
    let submission =
        serde_json::from_value(reply).ok().filter(|found| is_score(found) && !is_error);
    submission.ok_or_else(|| {
        Problem::new(format!("the course API gave the answers no score{}", reason(body)))
    })
}

/// What a JSON reply says went wrong, after a colon.
fn reason(body: &[u8]) -> String {
    let reply: Value = serde_json::from_slice(body).unwrap_or_default();
    let fields = ["detail", "error", "message"].into_iter().filter_map(|name| reply.get(name));
    { fields }.find(|said| !said.is_null() && !said.is_boolean()).map_or_else(String::new, |said| {
        let said = said.as_str().map_or_else(|| said.to_string(), str::to_owned);
        format!(": {}", text::one_line(&said, 300))
    })
}
