use serde::{Deserialize, Serialize};
use sleuth_agent::Problem;
use sleuth_session::urls;
use sleuth_web::HostPort;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct QuizJob {
    /// Exactly as received, since the grader wants it back that way.
    pub url: String,
    pub email: String,
    /// Private hosts that the local user named.
    pub allow: Vec<HostPort>,
    /// The grader, as the local user named it.
    pub submit_url: Option<String>,
}

impl QuizJob {
    /// `local` says that the machine's own user gave the address, so it may be a private one.
    pub fn new(url: &str, email: Option<&str>, local: bool) -> Result<Self, Problem> {
        let parsed = urls::parse_url(url)?;
        let email = email.ok_or_else(|| {
            Problem::new("there is no email address to submit answers under")
                .hint("set EMAIL, in the environment or in .env")
        })?;
        let allow = HostPort::of(&parsed).filter(|_| local).into_iter().collect();
        Ok(Self { url: url.trim().to_owned(), email: email.to_owned(), allow, submit_url: None })
    }
}
