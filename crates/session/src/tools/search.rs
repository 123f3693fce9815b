use schemars::JsonSchema;
use serde::Deserialize;
use sleuth_agent::{Effect, Problem, Tool, ToolOutput};
use sleuth_web::sources::SearchSource;
use tokio::time::Instant;

use crate::Network;

pub(super) struct Search(pub(super) Network);

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    pub(super) query: String,
    pub(super) source: Option<SearchSource>,
    pub(super) page: Option<u32>,
    /// Wikipedia's, such as de
    pub(super) language: Option<String>,
}

impl Tool for Search {
    type Args = Args;
    const NAME: &'static str = "search";
    const DESCRIPTION: &'static str = "Searches the web (the default), Wikipedia or arXiv.";
    const EFFECT: Effect = Effect::Pure;

    async fn call(&self, args: Args, deadline: Instant) -> Result<ToolOutput, Problem> {
        let (source, page) =
            (args.source.unwrap_or(SearchSource::Web), args.page.unwrap_or(1).max(1));
        let language = args.language.as_deref().filter(|language| !language.is_empty());
        let sources = &self.0.sources;
        let results =
            sources.search(&self.0.web, &args.query, source, page, language, deadline).await?;
        Ok(results.to_string().into())
    }
}
