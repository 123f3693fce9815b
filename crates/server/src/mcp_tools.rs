//! `read`, `search` and `run_code` for an MCP client, in one folder that lasts for its session.

use std::collections::HashMap;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rmcp::model::{CallToolResult, ContentBlock, JsonObject};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sleuth_agent::{Media, Part, Problem, ToolOutput, ToolSpec};
use sleuth_engine::{Engine, ToolSession};
use tokio::sync::Mutex;

const READ: &str = "Reads a web address, a local file (by its absolute path) or a file of the \
    working folder as Markdown: pages, PDF, Office, tables, archives, images, audio, YouTube. \
    Long content comes a page at a time.";
const RUN_CODE: &str = "Runs Python in a sandbox that sees only its working folder; state and \
    files last for the session. Has pandas, numpy, scipy, sklearn, matplotlib, PIL, networkx, \
    requests, bs4, openpyxl and pptx. Returns what is printed, and any plots.";
const FILES: &str = "Absolute paths of local files to copy into the working folder first, \
    where each has its own name";
const MAX_PICTURES: usize = 3;
const MAX_PICTURE_BYTES: u64 = 3_000_000;

pub(crate) struct ClientTools {
    session: ToolSession,
    /// By the path that the client gave.
    copies: Mutex<HashMap<String, Copied>>,
}

struct Copied {
    name: String,
    /// The size and time of the original.
    stamp: (u64, Option<SystemTime>),
}

impl ClientTools {
    pub(crate) async fn open(engine: &Engine) -> Result<Self, Problem> {
        Ok(Self { session: ToolSession::open(&engine.shared).await?, copies: Mutex::default() })
    }

    /// A tool that cannot work in this set-up is not among them.
    pub(crate) fn specs(&self) -> impl Iterator<Item = ToolSpec> {
        self.session.tools().into_iter().filter_map(|mut spec| match spec.name.as_str() {
            "search" => Some(spec),
            "read" => Some(ToolSpec { description: READ.into(), ..spec }),
            "run_code" => {
                let files =
                    json!({ "type": "array", "items": { "type": "string" }, "description": FILES });
                let properties = spec.parameters.get_mut("properties")?.as_object_mut()?;
                properties.insert("files".into(), files);
                Some(ToolSpec { description: RUN_CODE.into(), ..spec })
            }
            _ => None,
        })
    }

    pub(crate) async fn call(
        &self,
        tool: &str,
        mut arguments: JsonObject,
    ) -> Result<CallToolResult, Problem> {
        let mut content = Vec::new();
        let files: Option<Vec<String>> = arguments_of(arguments.remove("files").into())?;
        for file in files.iter().flatten() {
            let name = self.copy_in(file).await?;
            if !Path::new(file).ends_with(&name) {
                content.push(ContentBlock::text(format!("[{file} is named {name} here]")));
            }
        }
        if let Some(Value::String(target)) = arguments.get_mut("target")
            && self.is_local(target).await
        {
            *target = self.copy_in(target).await?;
        }
        let output = self.session.call(tool, &Value::Object(arguments).to_string()).await;
        let pictures = self.pictures(&output);
        content.push(ContentBlock::text(output.text));
        content
            .extend(pictures.into_iter().map(|it| ContentBlock::image(it.base64(), it.media_type)));
        Ok(if output.failed {
            CallToolResult::error(content)
        } else {
            CallToolResult::success(content)
        })
    }

    /// Whether `target` is neither a web address nor one of the working folder's own files.
    async fn is_local(&self, target: &str) -> bool {
        let is_address = target.contains("://") && !target.starts_with("file://");
        self.copies.lock().await.contains_key(target)
            || !(is_address || self.session.folder().open(target).is_ok())
    }

    /// Returns the copy's name. A file is copied again only once it has changed.
    async fn copy_in(&self, file: &str) -> Result<String, Problem> {
        let (path, found) = local_file(file)?;
        let stamp = (found.len(), found.modified().ok());
        let mut copies = self.copies.lock().await;
        if let Some(copy) = copies.get(file) {
            let folder = self.session.folder();
            if copy.stamp == stamp && folder.open(&copy.name).is_ok() {
                return Ok(copy.name.clone());
            }
            // The new copy takes the name, so that no code reads the stale one.
            let _ = tokio::fs::remove_file(folder.path().join(&copy.name)).await;
        }
        let name = self.session.add_file(&path).await?;
        copies.insert(file.to_owned(), Copied { name: name.clone(), stamp });
        Ok(name)
    }

    /// Plots go to the client whether or not Sleuth's own model could have seen them.
    fn pictures(&self, output: &ToolOutput) -> Vec<Media> {
        let attached = output.attachments.iter().filter_map(|part| match part {
            Part::Media(media) if !media.is_audio() => Some(media.clone()),
            _ => None,
        });
        let plots = output.files.iter().filter(|_| output.attachments.is_empty());
        let plots = plots.filter(|file| file.ends_with(".png")).filter_map(|file| {
            let bytes = self.session.folder().read(file, MAX_PICTURE_BYTES).ok()?.into();
            Some(Media { file: file.clone(), media_type: "image/png".into(), bytes })
        });
        attached.chain(plots).take(MAX_PICTURES).collect()
    }
}

pub(crate) fn arguments_of<T: DeserializeOwned>(value: Value) -> Result<T, Problem> {
    serde_json::from_value(value).map_err(|error| Problem::caused("bad arguments", &error))
}

/// The regular file that a path or a `file:` address names. A pipe could be the protocol's own.
pub(crate) fn local_file(file: &str) -> Result<(PathBuf, Metadata), Problem> {
    let address = url::Url::parse(file).ok().filter(|url| url.scheme() == "file");
    let path = address.and_then(|url| url.to_file_path().ok()).unwrap_or_else(|| file.into());
    match path.metadata() {
        Ok(found) if found.is_file() => Ok((path, found)),
        Ok(_) => Err(Problem::new(format!("{file} is not a regular file"))),
        Err(error) => Err(Problem::caused(format!("cannot read {file}"), &error)
            .hint("give the absolute path of a file on the machine that Sleuth runs on")),
    }
}
