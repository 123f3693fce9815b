use std::sync::Arc;

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::Deserialize;
use sleuth_agent::{Effect, Model, Problem, Tool, ToolOutput, text};
use tokio::time::Instant;

use crate::models::MeteredModel;
use crate::{ReadOptions, TaskReader};

pub(super) struct Read {
    pub(super) reader: Arc<TaskReader>,
    pub(super) solver: MeteredModel,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    target: String,
    /// Of a PDF or slides
    page: Option<usize>,
    /// Of long content, from 1
    part: Option<usize>,
    /// Keywords: show only the best passages
    find: Option<String>,
    /// YYYY-MM-DD: the page as it was then
    as_of: Option<String>,
    /// The whole page with its links, not just the article
    whole: Option<bool>,
}

impl Tool for Read {
    type Args = Args;
    const NAME: &'static str = "read";
    const DESCRIPTION: &'static str = "Reads an address or a file as Markdown: pages, PDF, Office, \
        tables, archives, images, audio, YouTube. A download is kept in the working folder.";
    const EFFECT: Effect = Effect::Reads;

    async fn call(&self, args: Args, deadline: Instant) -> Result<ToolOutput, Problem> {
        let as_of =
            args.as_of.as_deref().filter(|date| !date.is_empty()).map(last_day_of).transpose()?;
        let words = args.find.as_deref().map(str::trim).filter(|words| !words.is_empty());
        let number = args.part.or(args.page).unwrap_or(1).max(1);
        // Sound comes as text here, so that a model can always get at the words.
        let preview = ReadOptions::for_preview(&self.solver.profile());
        let options = ReadOptions {
            preview: false,
            whole_page: args.whole.unwrap_or(false),
            as_of,
            hears: false,
            ..preview
        };

        let loaded = self.reader.read(args.target.trim().to_owned(), options, deadline).await?;
        let text = match (words, args.part) {
            (Some(words), _) => loaded.find(words, number)?,
            (None, Some(_)) => loaded.part(number)?,
            (None, None) => loaded.page(number)?,
        };
        let attachments =
            if words.is_none() && number == 1 { loaded.attachments.clone() } else { Vec::new() };
        Ok(ToolOutput { attachments, ..format!("# {}\n{text}", loaded.title()).into() })
    }
}

/// A year or a month alone means its end.
fn last_day_of(period: &str) -> Result<Date, Problem> {
    let date = match period.len() {
        4 => format!("{period}-12-31").parse(),
        7 => format!("{period}-01").parse().map(Date::last_of_month),
        _ => text::head(period, 10).parse(),
    };
    date.map_err(|_| {
        Problem::new(format!("as_of cannot be `{period}`")).hint("write it as YYYY-MM-DD")
    })
}
