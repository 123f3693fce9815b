use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use sleuth_agent::{Effect, Events, Message, Part, Problem, Request, Tool, ToolOutput, prompts};
use tokio::time::Instant;

use crate::TaskReader;
use crate::models::MeteredModel;
use crate::urls::parse_url;

pub(super) struct AnalyzeImage {
    pub(super) reader: Arc<TaskReader>,
    pub(super) model: MeteredModel,
    pub(super) events: Arc<dyn Events>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    file: String,
    question: String,
    /// Of a PDF, from 1
    page: Option<u32>,
}

impl Tool for AnalyzeImage {
    type Args = Args;
    const NAME: &'static str = "analyze_image";
    const DESCRIPTION: &'static str =
        "Asks a vision model about an image, or about a page of a PDF.";
    const EFFECT: Effect = Effect::Reads;

    async fn call(&self, args: Args, deadline: Instant) -> Result<ToolOutput, Problem> {
        let file = match parse_url(&args.file) {
            Ok(url) => self.reader.fetcher.download(&url, deadline).await?.file,
            Err(_) => args.file,
        };
        let picture = self.reader.picture(&file, args.page, deadline).await?;
        let files = vec![picture.file.clone()];
        let question =
            Message::User { parts: vec![Part::Media(picture), Part::text(args.question)] };
        let request = Request::single(prompts::VISION.trim_end(), question, deadline);
        let reply = self.model.side_request(&request, self.events.as_ref()).await?;
        Ok(ToolOutput { files, ..reply.message.text.into() })
    }
}
