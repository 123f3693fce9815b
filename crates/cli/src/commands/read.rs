use std::path::Path;

use sleuth_agent::Problem;
use sleuth_engine::ToolSession;
use sleuth_session::urls::parse_url;

use crate::context::Context;
use crate::output::Status;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(value_name = "FILE_OR_URL")]
    target: String,
    /// Give only what a first model request would hold
    #[arg(long)]
    preview: bool,
    /// Give the whole web page, not just its article
    #[arg(long)]
    whole: bool,
}

pub(super) async fn run(args: Args, context: &Context) -> Result<Status, Problem> {
    let path = Path::new(&args.target);
    let url = (args.target.contains("://") && !path.exists())
        .then(|| parse_url(&args.target))
        .transpose()?;
    let session = ToolSession::open_to_read(&context.engine()?.shared, url.as_ref()).await?;
    let target = match url {
        Some(url) => url.into(),
        None => session.add_file(path).await?,
    };
    let document = session.read(&target, args.preview, args.whole).await?;
    if context.output.json {
        context.output.data(&document, String::new);
    } else {
        context.output.line(document.markdown.trim_end());
    }
    if !document.complete && !args.preview && document.format == "html" {
        context.output.note("That is the page's main content. Add --whole for all of it.");
    }
    Ok(Status::Done)
}
