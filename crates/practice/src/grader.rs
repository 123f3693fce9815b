//! Grades a submission by the real quiz's rules.

use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use crate::chain::Chain;
use crate::results::{Entry, TaskId};

const MAX_EMAIL_BYTES: usize = 320;

#[derive(Deserialize)]
struct Submission {
    email: String,
    secret: String,
    url: String,
    answer: Value,
}

#[derive(Serialize)]
pub(crate) struct Verdict {
    correct: bool,
    reason: String,
    url: Option<String>,
    delay: Option<u64>,
}

/// A submission that cannot be graded.
pub(crate) struct Refusal(pub StatusCode, pub &'static str);

pub(crate) fn grade(chain: &Chain, origin: &str, body: &[u8]) -> Result<Verdict, Refusal> {
    let Submission { email, url, answer, .. } = read(body)?;
    // The real grader throws on a relative address.
    let address =
        Url::parse(&url).map_err(|_| Refusal(StatusCode::INTERNAL_SERVER_ERROR, "Invalid URL"))?;
    let unknown = || Refusal(StatusCode::BAD_REQUEST, "url is not the address of a task");
    let position = chain.position_of_path(address.path()).ok_or_else(unknown)?;
    let kind = chain.kinds.get(position).ok_or_else(unknown)?.info;
    let task = chain.task(position, &email, origin).ok_or_else(unknown)?;

    let id = address.query_pairs().find(|(key, _)| key == "id" && position > 0);
    let task_id = id.and_then(|(_, id)| TaskId::parse(&id));
    let delay = task_id.map(|task_id| chain.results.age(task_id));
    let mut judged = task.answer.judge(&answer, task.hint);
    let may_go_on = judged.is_ok() || !kind.hard || position == 0;
    if judged.is_ok() && delay.is_some_and(|delay| delay > chain.deadline) {
        judged = Err(format!("Too late: the limit is {} seconds", chain.deadline.as_secs_f64()));
    }

    let (chain_number, correct) = (task_id.map(|id| id.chain), judged.is_ok());
    let next = chain.results.record(&Entry {
        chain: chain_number,
        position,
        kind,
        email: &email,
        url: &url,
        correct,
    });
    Ok(Verdict {
        correct,
        reason: judged.err().unwrap_or_default(),
        url: address_of(chain, origin, position + 1, &email, next).filter(|_| may_go_on),
        delay: delay.map(|delay| delay.as_secs()),
    })
}

fn read(body: &[u8]) -> Result<Submission, Refusal> {
    let bad = |why| Err(Refusal(StatusCode::BAD_REQUEST, why));
    let object = serde_json::from_slice(body).map(Value::Object);
    let Ok(submission) = object.and_then(serde_json::from_value::<Submission>) else {
        return bad("Send a JSON object with email, secret, url and answer");
    };
    if !(1..=MAX_EMAIL_BYTES).contains(&submission.email.len()) || submission.secret.is_empty() {
        return bad("Give an email and a secret");
    }
    let answer = &submission.answer;
    if answer.is_null() || answer == "" || answer.as_array().is_some_and(Vec::is_empty) {
        return bad("The answer is empty");
    }
    Ok(submission)
}

fn address_of(
    chain: &Chain,
    origin: &str,
    position: usize,
    email: &str,
    id: TaskId,
) -> Option<String> {
    let mut query = url::form_urlencoded::Serializer::new(String::new());
    if chain.kinds.get(position)?.email_in_address {
        query.append_pair("email", email);
    }
    query.append_pair("id", &id.to_string());
    Some(format!("{origin}{}?{}", chain.path(position), query.finish()))
}
