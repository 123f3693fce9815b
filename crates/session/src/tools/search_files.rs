//! `search` for a question, which also reaches the task's own files.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use sleuth_agent::{Effect, Model, Problem, Tool, ToolOutput};
use sleuth_web::sources::SearchSource;
use tokio::time::Instant;

use super::search::{self, Search};
use crate::files::{FileIndex, Ranking};
use crate::models::MeteredModel;

pub(super) struct SearchFiles {
    pub(super) index: Arc<FileIndex>,
    pub(super) solver: MeteredModel,
    /// `None` when offline.
    pub(super) web: Option<Search>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Source {
    Web,
    Wikipedia,
    Arxiv,
    Files,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    query: String,
    source: Option<Source>,
    page: Option<u32>,
    /// Wikipedia's, such as de
    language: Option<String>,
}

impl Tool for SearchFiles {
    type Args = Args;
    const NAME: &'static str = Search::NAME;
    const DESCRIPTION: &'static str =
        "Searches the web (the default), Wikipedia, arXiv, or by keywords all the task's files.";
    const EFFECT: Effect = Effect::Reads;

    async fn call(&self, args: Args, deadline: Instant) -> Result<ToolOutput, Problem> {
        let Args { query, source, page, language } = args;
        let source = match source {
            None if self.web.is_some() => SearchSource::Web,
            None | Some(Source::Files) => {
                let files = self.index.all(!self.solver.profile().sees, deadline).await;
                let page = page.unwrap_or(1).max(1) as usize;
                return Ok(Ranking::new(&files, &query).page(page).into());
            }
            Some(Source::Web) => SearchSource::Web,
            Some(Source::Wikipedia) => SearchSource::Wikipedia,
            Some(Source::Arxiv) => SearchSource::Arxiv,
        };
        let web = self.web.as_ref().ok_or_else(|| {
            Problem::new("Sleuth is offline").hint("only source=\"files\" can be searched")
        })?;
        web.call(search::Args { query, source: Some(source), page, language }, deadline).await
    }
}
