use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use sleuth_agent::{Effect, Model, Problem, QueueTime, Tool, ToolOutput};
use sleuth_web::Action;
use tokio::time::Instant;

use crate::models::MeteredModel;
use crate::urls::parse_url;
use crate::{ReadOptions, TaskReader};

const SHOWN_BYTES: usize = 8_000;

pub(super) struct Browse {
    pub(super) reader: Arc<TaskReader>,
    pub(super) solver: MeteredModel,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// Opened first, if given
    url: Option<String>,
    #[serde(default)]
    actions: Vec<Action>,
}

impl Tool for Browse {
    type Args = Args;
    const NAME: &'static str = "browse";
    const DESCRIPTION: &'static str = "Acts on a page in a real browser, which stays open. Returns \
        the page and its numbered controls. For forms, logins and buttons; otherwise use `read`.";
    const EFFECT: Effect = Effect::Writes;

    async fn call(&self, args: Args, deadline: Instant) -> Result<ToolOutput, Problem> {
        let (reader, fetcher) = (&self.reader, &self.reader.fetcher);
        let url = args.url.as_deref().filter(|url| !url.is_empty()).map(parse_url).transpose()?;
        reader.forget_urls();
        let queued = QueueTime::start();
        let browsed = fetcher
            .network
            .web
            .browse(url.as_ref(), &args.actions, reader.folder(), deadline)
            .await?;

        let saved = fetcher.save_rendered(browsed.page)?;
        let files = saved.screenshot.iter().cloned().collect();
        let options =
            ReadOptions { whole_page: true, ..ReadOptions::for_preview(&self.solver.profile()) };
        let loaded = reader.convert(saved, options, queued.extend(deadline)).await?;

        let mut lines = browsed.steps;
        for download in browsed.downloads {
            lines.push(format!("Downloaded {}.", reader.files().mask_download(download).await?));
        }
        lines.push(format!("# {}\n{}", loaded.title(), loaded.opening(SHOWN_BYTES)));
        lines.push(format!("\n# Controls\n{}", browsed.outline));
        Ok(ToolOutput { attachments: loaded.attachments.clone(), files, ..lines.join("\n").into() })
    }
}
