//! Sends an answer until a grader has judged it.

use serde::Serialize;
use serde_json::value::RawValue;
use sleuth_agent::mask::json_escaped;
use sleuth_agent::{Event, Events, Json, Mask, Problem};
use sleuth_store::RunLog;
use sleuth_web::{Fetch, FetchError, Method, WebSession};
use tokio::time::Instant;
use url::Url;

use super::chain::Chain;
use super::clock::{Clock, backoff};
use super::verdict::{GraderReply, Verdict, interpret};

/// The protocol says "under 1 MB", and this is the stricter loaded of it.
pub(super) const MAX_BODY_BYTES: usize = 1_000_000;
const MAX_REPLY_BYTES: u64 = 1_000_000;
/// Before another address or another form of the answer is tried.
const MAX_FAULTS_IN_A_ROW: u32 = 7;

const NAME_THE_GRADER: &str = "name the grader with --submit-url or SLEUTH_QUIZ__SUBMIT_URL, or start from the chain's first page";

pub(super) struct Delivery<'a> {
    pub(super) answer: &'a Json,
    /// Tried in turn.
    pub(super) urls: &'a [Url],
    /// Whether the model can still be asked for another form, should this one crash the grader.
    pub(super) can_change: bool,
}

pub(super) enum Undelivered {
    CrashesGrader(Problem),
    Failed(Problem),
}

impl From<Undelivered> for Problem {
    fn from(
        (Undelivered::CrashesGrader(problem) | Undelivered::Failed(problem)): Undelivered,
    ) -> Self {
        problem
    }
}

pub(super) struct Grader<'a> {
    pub(super) web: &'a WebSession,
    pub(super) mask: &'a Mask,
    pub(super) email: &'a str,
    pub(super) secret: &'a str,
    pub(super) log: &'a RunLog,
    pub(super) clock: &'a Clock,
}

impl Grader<'_> {
    pub(super) fn body(&self, url: &str, answer: &Json) -> Vec<u8> {
        #[derive(Serialize)]
        struct Body<'a> {
            email: &'a str,
            secret: &'a str,
            url: &'a str,
            answer: &'a RawValue,
        }
        let (email, secret) = (self.email, self.secret);
        // Only here does the placeholder become the secret, so the log never holds it.
        let answer = Json::from(self.mask.reveal(answer.as_str(), json_escaped));
        serde_json::to_vec(&Body { email, secret, url, answer: answer.raw() }).unwrap_or_default()
    }

    /// On success the chain holds the verdict.
    pub(super) async fn submit(
        &self,
        chain: &mut Chain,
        delivery: Delivery<'_>,
    ) -> Result<(), Undelivered> {
        tokio::time::sleep_until(self.clock.earliest).await;
        let mut failure = no_endpoint();
        for (place, endpoint) in delivery.urls.iter().enumerate() {
            let has_others = place + 1 < delivery.urls.len();
            match self.submit_to(chain, endpoint, has_others, &delivery).await? {
                None => return Ok(()),
                Some(problem) => {
                    self.log.notice(&format!("The answer was not taken: {}.", problem.message));
                    failure = problem;
                }
            }
        }
        Err(Undelivered::Failed(failure))
    }

    /// Returns why this address gave no verdict, if another is worth trying.
    async fn submit_to(
        &self,
        chain: &mut Chain,
        endpoint: &Url,
        has_others: bool,
        delivery: &Delivery<'_>,
    ) -> Result<Option<Problem>, Undelivered> {
        let (current, clock) = (&chain.current, self.clock);
        let limit = if current.next.is_some() { clock.limit(current) } else { clock.overtime() };
        let unconfirmed = has_others && chain.endpoints.iter().all(|(known, _)| known != endpoint);
        let (mut tries, mut crashes) = (0, 0);
        loop {
            tries += 1;
            chain.record(
                self.log,
                Event::Submission {
                    endpoint: endpoint.to_string(),
                    answer: delivery.answer.clone(),
                },
            );
            // After a crash, the log must tell what may have reached the grader.
            self.log.flush_to_act().await.map_err(Undelivered::Failed)?;
            let (sent, body) = (Instant::now(), self.body(&chain.current.page, delivery.answer));
            let reply = self.send(endpoint, unconfirmed, body, sent + clock.one_request()).await;
            crashes = if matches!(reply, GraderReply::Crashed(_)) { crashes + 1 } else { 0 };
            let problem = match reply {
                GraderReply::Verdict(Verdict { correct, reason, next, delay }) => {
                    let next = next
                        .and_then(|next| next_url(&chain.current.page, &next, endpoint, correct));
                    let millis = sent.elapsed().as_millis() as u64;
                    chain.record(self.log, Event::Verdict { correct, reason, next, delay, millis });
                    self.log.flush().await;
                    return Ok(None);
                }
                GraderReply::Forbidden(problem) => return Err(Undelivered::Failed(problem)),
                GraderReply::WrongUrl(problem) => {
                    let hint = problem.hint.clone().unwrap_or_else(|| NAME_THE_GRADER.into());
                    return Ok(Some(problem.hint(hint)));
                }
                GraderReply::Crashed(problem)
                    if crashes >= MAX_FAULTS_IN_A_ROW && delivery.can_change && !unconfirmed =>
                {
                    return Err(Undelivered::CrashesGrader(problem));
                }
                GraderReply::Transient(problem) | GraderReply::Crashed(problem) => problem,
            };
            if (unconfirmed && tries >= MAX_FAULTS_IN_A_ROW)
                || Instant::now() + backoff(tries) >= limit
            {
                return Ok(Some(problem));
            }
            self.log.notice(&format!("Sending the answer again, because {}.", problem.message));
            tokio::time::sleep(backoff(tries)).await;
        }
    }

    async fn send(
        &self,
        endpoint: &Url,
        unconfirmed: bool,
        body: Vec<u8>,
        deadline: Instant,
    ) -> GraderReply {
        let fetch = Fetch {
            method: Method::POST,
            url: endpoint.clone(),
            headers: vec![("content-type".into(), "application/json".into())],
            body: Some(body),
            same_origin_only: true,
        };
        let exchange = async {
            let response = self.web.send(fetch, deadline).await?;
            Ok::<_, FetchError>((response.status, response.text(MAX_REPLY_BYTES).await?))
        };
        match exchange.await {
            Ok((status, body)) => interpret(endpoint, unconfirmed, status, &body, self.mask),
            Err(error) if error.is_transient() => GraderReply::Transient(error.into()),
            Err(error) => GraderReply::WrongUrl(error.into()),
        }
    }
}

/// An absolute address is kept to the letter. Some graders point a wrong answer back at its page.
fn next_url(page: &str, given: &str, endpoint: &Url, correct: bool) -> Option<String> {
    let url = endpoint.join(given).ok()?;
    let same_page = Url::parse(page).is_ok_and(|page| page == url);
    (correct || !same_page)
        .then(|| if Url::parse(given).is_ok() { given.to_owned() } else { url.into() })
}

pub(super) fn no_endpoint() -> Problem {
    Problem::new("no page of the chain says where to submit answers").hint(NAME_THE_GRADER)
}
