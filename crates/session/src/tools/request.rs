use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::value::RawValue;
use sleuth_agent::mask::{SECRET_PLACEHOLDER, json_escaped, url_encoded};
use sleuth_agent::{Effect, Json, Model, Problem, Tool, ToolOutput, text};
use sleuth_web::{Fetch, Method};
use tokio::time::Instant;
use url::Url;

use crate::models::MeteredModel;
use crate::reader::SavedFile;
use crate::urls::{parse_url, same_path};
use crate::{ReadOptions, TaskReader};

const MAX_REPLY_BYTES: u64 = 50_000_000;
const SHOWN_BYTES: usize = 8_000;
const OMITTED_HEADERS: [&str; 9] = [
    "date",
    "server",
    "connection",
    "keep-alive",
    "content-length",
    "transfer-encoding",
    "vary",
    "cache-control",
    "content-security-policy",
];

/// The quiz that a task belongs to.
#[derive(Clone)]
pub struct QuizSite {
    /// Its first page and the task's own. Only their origins may be sent the secret.
    pub pages: [Url; 2],
    /// Answers go there through the driver alone, which records them and follows the chain.
    pub submit_url: Option<Url>,
}

pub(super) struct HttpRequest {
    pub(super) reader: Arc<TaskReader>,
    pub(super) solver: MeteredModel,
    pub(super) quiz: Option<QuizSite>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    method: String,
    url: String,
    #[schemars(with = "Option<BTreeMap<String, String>>")]
    headers: Option<BTreeMap<String, Box<RawValue>>>,
    /// Text, or a JSON value
    #[schemars(with = "Option<serde_json::Value>")]
    body: Option<Box<RawValue>>,
}

impl Tool for HttpRequest {
    type Args = Args;
    const NAME: &'static str = "request";
    const DESCRIPTION: &'static str =
        "Sends any HTTP request. The reply is also saved in the working folder.";
    const EFFECT: Effect = Effect::Writes;

    async fn call(&self, args: Args, deadline: Instant) -> Result<ToolOutput, Problem> {
        let (reader, files) = (&self.reader, self.reader.files());
        let fetch = self.fetch(args)?;
        if fetch.method != Method::GET {
            reader.forget_urls();
        }
        let response = reader.fetcher.network.web.send(fetch, deadline).await?;
        let mut lines = vec![format!("HTTP {}", response.status)];
        let headers =
            response.headers.iter().filter(|(name, _)| !OMITTED_HEADERS.contains(&name.as_str()));
        lines.extend(headers.take(30).map(|(name, value)| {
            format!(
                "{name}: {}",
                text::one_line(&files.mask.masked(&String::from_utf8_lossy(value.as_bytes())), 400)
            )
        }));

        let (url, media_type) =
            (response.url.clone(), response.header("content-type").map(str::to_owned));
        let (name, body) = (response.file_name(), response.bytes(MAX_REPLY_BYTES).await?);
        if body.is_empty() {
            return Ok(lines.join("\n").into());
        }
        let file = files.save(&name, body.as_slice())?;
        lines.push(format!("\nThe body is saved as {file}:"));
        let saved = SavedFile { url: Some(url), media_type, ..SavedFile::file(&file) };
        let options =
            ReadOptions { whole_page: true, ..ReadOptions::for_preview(&self.solver.profile()) };
        let loaded = reader.convert(saved, options, deadline).await;
        lines.push(
            loaded.as_ref().map_or_else(ToString::to_string, |loaded| loaded.opening(SHOWN_BYTES)),
        );
        let attachments = loaded.map(|loaded| loaded.attachments.clone()).unwrap_or_default();
        Ok(ToolOutput { attachments, ..lines.join("\n").into() })
    }
}

impl HttpRequest {
    fn fetch(&self, args: Args) -> Result<Fetch, Problem> {
        let plain = |value: &RawValue| Json::from(value).plain();
        let mut headers: Vec<_> = args
            .headers
            .iter()
            .flatten()
            .map(|(name, value)| (name.to_lowercase(), plain(value)))
            .collect();
        let body = args.body.as_deref().map(plain).filter(|body| !body.is_empty());
        let is_json = body.as_deref().is_some_and(|body| {
            body.trim_start().starts_with(['{', '[']) && Json::parse(body).is_some()
        });
        let content_type =
            headers.iter().find(|(name, _)| name == "content-type").map(|(_, value)| value.clone());
        if is_json && content_type.is_none() {
            headers.push(("content-type".into(), "application/json".into()));
        }
        let in_body = match content_type {
            _ if is_json => json_escaped,
            Some(form) if form.contains("urlencoded") => url_encoded,
            _ => str::to_owned,
        };

        let method = args.method.trim().to_uppercase();
        let method = method
            .parse()
            .map_err(|_| Problem::new(format!("`{method}` is not an HTTP method")))?;
        let written = args.url.replace(&url_encoded(SECRET_PLACEHOLDER), SECRET_PLACEHOLDER);
        let holds_secret = |text: &String| text.contains(SECRET_PLACEHOLDER);
        let wants_secret = holds_secret(&written)
            || body.iter().any(holds_secret)
            || headers.iter().any(|(_, value)| holds_secret(value));
        let mask = &self.reader.files().mask;
        // The address is judged as it will be sent, since the placeholder could stand in its host.
        let url =
            parse_url(&written).and_then(|_| parse_url(&mask.reveal(&written, url_encoded)))?;
        self.check(&url, method == Method::POST, wants_secret)?;
        Ok(Fetch {
            method,
            url,
            headers: headers
                .into_iter()
                .map(|(name, value)| (name, mask.reveal(&value, str::to_owned)))
                .collect(),
            body: body.map(|body| mask.reveal(&body, in_body).into_bytes()),
            same_origin_only: wants_secret,
        })
    }

    fn check(&self, url: &Url, is_post: bool, wants_secret: bool) -> Result<(), Problem> {
        let quiz = self.quiz.as_ref();
        if is_post
            && quiz
                .and_then(|quiz| quiz.submit_url.as_ref())
                .is_some_and(|address| same_path(address, url))
        {
            return Err(Problem::new("that is the submit address")
                .hint("give the value to `answer`, and Sleuth sends it"));
        }
        if wants_secret
            && !quiz.is_some_and(|quiz| quiz.pages.iter().any(|page| page.origin() == url.origin()))
        {
            return Err(Problem::new(format!(
                "{SECRET_PLACEHOLDER} is sent only to the quiz's own site"
            )));
        }
        Ok(())
    }
}
