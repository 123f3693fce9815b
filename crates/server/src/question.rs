//! Receiving a question, as JSON or as a form whose files stream to disk.

use axum::Json;
use axum::extract::multipart::{Field, MultipartError};
use axum::extract::{FromRequest, Multipart, Request};
use axum::http::{HeaderMap, StatusCode, header};
use serde::Deserialize;
use sleuth_agent::{Problem, text};
use sleuth_store::Upload;
use sleuth_workflows::ask::{AskJob, local_job, question_to_follow};
use sleuth_workflows::{Job, RunRequest};
use tempfile::TempPath;
use tokio::io::{AsyncWrite, AsyncWriteExt};

use crate::app::{App, MAX_TEXT_BYTES};
use crate::failure::Failure;
use crate::once::ActionKey;
use crate::peer::Peer;

const MAX_FILES: usize = 100;

#[derive(Default, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Question {
    #[schema(example = "How many moons has Mars?")]
    pub(crate) question: String,
    /// As with the query's `wait`, which it overrides
    pub(crate) wait: Option<bool>,
    /// Also give the method, the assumptions and checked sources
    #[serde(default)]
    pub(crate) explain: bool,
    /// Have a fresh conversation check the answer
    #[serde(default)]
    pub(crate) verify: bool,
    /// Each with the name that it came with, and its size. Dropping them deletes them.
    #[serde(skip)]
    files: Vec<(String, u64, TempPath)>,
}

pub(crate) fn is_multipart(headers: &HeaderMap) -> bool {
    let kind = headers.get(header::CONTENT_TYPE).map(|kind| kind.as_bytes().to_ascii_lowercase());
    kind.is_some_and(|kind| kind.starts_with(b"multipart/form-data"))
}

/// Reads a JSON body whatever its declared type, since `curl -d` declares a form.
pub(crate) async fn json_body<T: serde::de::DeserializeOwned>(
    request: Request,
) -> Result<T, Failure> {
    let body = axum::body::to_bytes(request.into_body(), MAX_TEXT_BYTES as usize).await;
    let body =
        body.map_err(|_| too_large("the body", MAX_TEXT_BYTES, "send long text as a file"))?;
    let parsed = Json::from_bytes(body.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&body));
    parsed
        .map(|Json(value)| value)
        .map_err(|error| Failure::bad_request(Problem::new(error.body_text())))
}

fn too_large(what: &str, limit: u64, hint: &str) -> Failure {
    let problem = Problem::new(format!("{what} is larger than {}", text::size(limit)));
    Failure::new(StatusCode::PAYLOAD_TOO_LARGE, problem.hint(hint))
}

impl Question {
    /// Fills `self` in as it reads, so that a form can be shown again with its text.
    pub(crate) async fn receive(&mut self, app: &App, request: Request) -> Result<(), Failure> {
        if !is_multipart(request.headers()) {
            *self = json_body(request).await?;
            return Ok(());
        }
        let form = Multipart::from_request(request, app).await;
        let mut form =
            form.map_err(|error| Failure::bad_request(Problem::new(error.body_text())))?;
        let mut room = app.max_upload_bytes();
        while let Some(field) = form.next_field().await? {
            match (field.name().unwrap_or_default(), field.file_name()) {
                // A browser sends this for a file chooser that was left empty.
                (_, Some("")) => {}
                // Forms end their lines with CR LF, whatever was typed.
                ("question", _) => self.question = text_of(field).await?.replace("\r\n", "\n"),
                (_, Some(_)) => room -= self.keep_file(app, field, room).await?,
                ("wait", None) => self.wait = Some(flag_of(field).await?),
                ("explain", None) => self.explain = flag_of(field).await?,
                ("verify", None) => self.verify = flag_of(field).await?,
                (name, None) => {
                    let problem = Problem::new(format!(
                        "the field `{}` is not known",
                        text::one_line(name, 40)
                    ));
                    return Err(Failure::bad_request(
                        problem.hint("send `question`, and each file with a file name"),
                    ));
                }
            }
        }
        Ok(())
    }

    /// Returns the file's size.
    async fn keep_file(&mut self, app: &App, field: Field<'_>, room: u64) -> Result<u64, Failure> {
        if self.files.len() >= MAX_FILES {
            let problem = Problem::new(format!("there are more than {MAX_FILES} files"));
            return Err(Failure::bad_request(problem.hint("send a ZIP of them")));
        }
        // This is how forms write a quotation mark in a name.
        let name = field.file_name().unwrap_or_default().replace("%22", "\"");
        let kept = app.blocking(|_| tempfile::NamedTempFile::new().map_err(cannot_keep));
        let (file, path) = kept.await?.into_parts();
        let size = copy(field, &mut tokio::fs::File::from_std(file), room).await?;
        self.files.push((name, size.unwrap_or_default(), path));
        size.ok_or_else(|| {
            too_large(
                "the upload",
                app.max_upload_bytes(),
                "send less, or raise SLEUTH_SERVE__MAX_UPLOAD_MB",
            )
        })
    }

    /// `follows` is the run whose conversation this question continues. Returns the new run's id.
    pub(crate) async fn start(
        self,
        app: &App,
        key: ActionKey,
        peer: Peer,
        follows: Option<String>,
    ) -> Result<String, Failure> {
        let files = self.files.iter().map(|(name, size, _)| (name.clone(), *size));
        let content = (self.question.clone(), self.explain, self.verify, files.collect::<Vec<_>>());
        let owned = app.clone();
        let submit = async move { self.submit(&owned, &peer, follows.as_deref()).await };
        app.actions.once(key, content, submit).await
    }

    async fn submit(
        &self,
        app: &App,
        peer: &Peer,
        follows: Option<&str>,
    ) -> Result<String, Failure> {
        let question = self.question.trim();
        if question.is_empty() {
            return Err(Failure::bad_request(
                Problem::new("the question is empty").hint("say what you want to know"),
            ));
        }
        let store = &app.engine.store;
        let follows = match follows {
            Some(id) => Some(question_to_follow(store, Some(id)).await.map_err(Failure::conflict)?),
            None => None,
        };
        let job = if peer.is_local() {
            local_job(store, question, follows).await?
        } else {
            AskJob { question: question.to_owned(), follows, ..AskJob::default() }
        };
        let job = AskJob { explain: self.explain, verify: self.verify, ..job };
        let files = self
            .files
            .iter()
            .map(|(name, _, path)| Upload { name: name.clone(), path: path.to_path_buf() });
        app.submit(RunRequest { files: files.collect(), ..Job::Ask(job).into() }).await
    }
}

async fn flag_of(field: Field<'_>) -> Result<bool, Failure> {
    let wrong = Problem::new(format!("`{}` is true or false", field.name().unwrap_or_default()));
    text_of(field).await?.to_lowercase().parse().map_err(|_| Failure::bad_request(wrong))
}

async fn text_of(field: Field<'_>) -> Result<String, Failure> {
    let mut bytes = Vec::new();
    match copy(field, &mut bytes, MAX_TEXT_BYTES).await? {
        Some(_) => Ok(sleuth_documents::decode_text(&bytes)),
        None => Err(too_large("the question", MAX_TEXT_BYTES, "send long text as a file")),
    }
}

/// Returns the size, or `None` as soon as that passes `limit`.
async fn copy(
    mut field: Field<'_>,
    to: &mut (impl AsyncWrite + Unpin),
    limit: u64,
) -> Result<Option<u64>, Failure> {
    let mut size = 0;
    while let Some(chunk) = field.chunk().await? {
        size += chunk.len() as u64;
        if size > limit {
            return Ok(None);
        }
        to.write_all(&chunk).await.map_err(cannot_keep)?;
    }
    to.flush().await.map_err(cannot_keep)?;
    Ok(Some(size))
}

fn cannot_keep(error: std::io::Error) -> Failure {
    Problem::caused("cannot keep the upload", &error).hint("check that TMPDIR has room").into()
}

impl From<MultipartError> for Failure {
    fn from(error: MultipartError) -> Self {
        let problem = Problem::new(format!("cannot read the form: {}", error.body_text()));
        match error.status() {
            status @ StatusCode::PAYLOAD_TOO_LARGE => {
                Self::new(status, problem.hint("send less, or raise SLEUTH_SERVE__MAX_UPLOAD_MB"))
            }
            _ => Self::bad_request(problem),
        }
    }
}
