//! Supabase, through PostgREST. It asks no more of the table than patelis/gaia does: the columns
//! `content`, `metadata` and `embedding`, with no key among them.

use std::time::Duration;

use reqwest::RequestBuilder;
use serde::Deserialize;
use serde_json::{Value, json};
use sleuth_agent::{Problem, text};
use url::Url;

use super::backend::{Change, Row, Store, Vector};
use crate::Example;

/// Marks the rows that Sleuth wrote.
const FORMAT: u32 = 1;
const ID: &str = "metadata->>task_id";
const PAGE_ROWS: usize = 1_000;
const MAX_ROWS: usize = 100_000;
const MAX_REPLY_BYTES: usize = 64_000_000;
const TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Supabase {
    client: reqwest::Client,
    key: String,
    table_name: String,
    table: Url,
    function: Url,
}

#[derive(Deserialize)]
struct Document {
    content: Option<String>,
    #[serde(default)]
    metadata: Value,
    similarity: Option<f32>,
}

impl Document {
    fn into_row(self) -> Option<Row> {
        let field = |name| match self.metadata.get(name)? {
            Value::Null => None,
            Value::String(text) => Some(text.clone()),
            other => Some(other.to_string()),
        };
        let example = Example {
            id: field("task_id")?,
            question: self.content?,
            answer: field("answer").unwrap_or_default(),
            steps: field("steps").unwrap_or_default(),
        };
        let vector = match (field("model"), field("sleuth_format")) {
            (Some(model), _) => Vector::Of(model),
            (None, Some(_)) => Vector::Missing,
            (None, None) => Vector::Unlabelled,
        };
        Some(Row { example, vector })
    }
}

impl Supabase {
    pub(super) fn new(
        project: &Url,
        key: String,
        table: String,
        function: &str,
    ) -> Result<Self, Problem> {
        let under = |steps: &[&str]| {
            let mut url = project.clone();
            url.set_path("/rest/v1");
            let not_web = |()| Problem::new("SUPABASE_URL is not a web address");
            url.path_segments_mut().map_err(not_web)?.extend(steps);
            Ok::<_, Problem>(url)
        };
        // A redirect would take the `apikey` header along to any host.
        let client = reqwest::Client::builder()
            .http1_only()
            .user_agent(concat!("sleuth/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .timeout(TIMEOUT)
            .build()
            .map_err(|error| Problem::caused("cannot set up HTTP", &error))?;
        let (table_url, function) = (under(&[&table])?, under(&["rpc", function])?);
        Ok(Self { client, key, table_name: table, table: table_url, function })
    }

    async fn send(&self, mut request: RequestBuilder) -> Result<Vec<u8>, Problem> {
        // The older keys are JSON web tokens, which name the role. The newer are refused there.
        if !self.key.starts_with("sb_") {
            request = request.bearer_auth(&self.key);
        }
        let unreached = |error: reqwest::Error| {
            Problem::caused("cannot reach Supabase", &error.without_url())
                .hint("check SUPABASE_URL, and that the project is not paused")
        };
        let mut reply = request.header("apikey", &self.key).send().await.map_err(unreached)?;
        let mut body = Vec::new();
        while let Some(chunk) = reply.chunk().await.map_err(unreached)? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_REPLY_BYTES {
                return Err(Problem::new("Supabase sent a reply too large to be examples"));
            }
        }
        if reply.status().is_success() {
            Ok(body)
        } else {
            Err(self.refusal(reply.status(), &body))
        }
    }

    fn refusal(&self, status: reqwest::StatusCode, body: &[u8]) -> Problem {
        let error: Value = serde_json::from_slice(body).unwrap_or_default();
        let field = |name| error.get(name).and_then(Value::as_str).unwrap_or_default();
        let said = text::one_line(&field("message").replace(&self.key, "[key]"), 300);
        let hint = match field("code") {
            "PGRST202" | "PGRST204" | "PGRST205" | "42P01" => {
                "run the output of `sleuth recall sql` in the project's SQL editor"
            }
            "42501" => "use the service key, and run the grants that `sleuth recall sql` prints",
            _ if said.contains("dimensions") => {
                "name the model that filled the table in SLEUTH_RECALL__EMBEDDING_MODEL"
            }
            _ => "check SUPABASE_URL and SUPABASE_SERVICE_KEY",
        };
        let message = format!("Supabase answered {status}: {said}");
        Problem::new(message.trim_end_matches([':', ' '])).hint(hint)
    }

    async fn documents(&self, request: RequestBuilder) -> Result<Vec<Document>, Problem> {
        serde_json::from_slice(&self.send(request).await?).map_err(|error| {
            Problem::caused("Supabase did not send rows", &error).hint("check SUPABASE_URL")
        })
    }
}

fn columns(Change { row: Row { example, vector }, values, .. }: &Change) -> Value {
    json!({
        "content": example.question,
        "metadata": {
            "task_id": example.id,
            "source": "vector_search",
            "answer": example.answer,
            "steps": example.steps,
            "model": vector.model(None),
            "sleuth_format": FORMAT,
        },
        "embedding": values,
    })
}

#[async_trait::async_trait]
impl Store for Supabase {
    fn name(&self) -> String {
        format!("the Supabase table {}", self.table_name)
    }

    async fn rows(&self) -> Result<Vec<Row>, Problem> {
        let mut documents = Vec::new();
        while documents.len() <= MAX_ROWS {
            let request = (self.client.get(self.table.clone()))
                .query(&[("select", "content,metadata"), ("order", ID)])
                .query(&[("limit", PAGE_ROWS), ("offset", documents.len())]);
            // A short page is not the last: a project may cap its replies at any length.
            let page = self.documents(request).await?;
            if page.is_empty() {
                return Ok(documents.into_iter().filter_map(Document::into_row).collect());
            }
            documents.extend(page);
        }
        Err(Problem::new(format!("{} has more than {MAX_ROWS} rows", self.name()))
            .hint("name a smaller table in SLEUTH_RECALL__SUPABASE_TABLE"))
    }

    async fn write(&self, changes: Vec<Change>) -> Result<(), Problem> {
        let (new, known): (Vec<_>, Vec<_>) = changes.iter().partition(|change| change.is_new);
        let mut requests = Vec::new();
        if !new.is_empty() {
            let rows: Vec<_> = new.into_iter().map(columns).collect();
            requests.push(self.client.post(self.table.clone()).json(&rows));
        }
        requests.extend(known.into_iter().map(|change| {
            let filter = [(ID, format!("eq.{}", change.row.example.id))];
            self.client.patch(self.table.clone()).query(&filter).json(&columns(change))
        }));
        for request in requests {
            self.send(request.header("Prefer", "return=minimal")).await?;
        }
        Ok(())
    }

    async fn nearest(
        &self,
        vector: &[f32],
        count: usize,
        min_similarity: f32,
    ) -> Result<Vec<(String, Option<f32>)>, Problem> {
        let request = self.client.post(self.function.clone()).json(&json!({
            "query_embedding": vector,
            "match_count": count.min(MAX_ROWS),
            "match_threshold": min_similarity,
        }));
        let near = self.documents(request).await?.into_iter().filter_map(|document| {
            let similarity = document.similarity;
            Some((document.into_row()?.example.id, similarity))
        });
        Ok(near.collect())
    }
}
