//! A run as one file that needs no server: a page, a script or a notebook.

use axum::extract::{Query, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use maud::html;
use serde::Deserialize;
use sleuth_agent::{Problem, RunKind};
use sleuth_engine::{Engine, Format};

use super::conversation::Conversation;
use super::view::RunView;
use crate::app::{App, Named};
use crate::failure::Failure;
use crate::files;
use crate::html::layout;
use crate::pages::evaluation::mark::Mark;
use crate::pages::evaluation::results::Results;
use crate::timeline::Timeline;

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum ExportKind {
    #[default]
    Html,
    Script,
    Notebook,
}

#[derive(Deserialize)]
pub(in crate::pages) struct ExportQuery {
    #[serde(default, rename = "as")]
    kind: ExportKind,
}

pub(in crate::pages) async fn download(
    State(app): State<App>,
    Named(run): Named,
    Query(query): Query<ExportQuery>,
) -> Result<Response, Failure> {
    let code = async |format| {
        sleuth_engine::export(&app.engine, &run.id, format).await.map_err(Failure::conflict)
    };
    let (extension, kind, content) = match query.kind {
        ExportKind::Html => {
            ("html", "text/html; charset=utf-8", export_html(&app.engine, &run.id).await?)
        }
        ExportKind::Script => ("py", "text/x-python; charset=utf-8", code(Format::Script).await?),
        ExportKind::Notebook => {
            ("ipynb", "application/x-ipynb+json", code(Format::Notebook).await?)
        }
    };
    let name = files::disposition("attachment", &format!("sleuth-{}.{extension}", run.id));
    Ok(([(header::CONTENT_DISPOSITION, name.as_str()), (header::CONTENT_TYPE, kind)], content)
        .into_response())
}

/// A run as one page that needs no server.
pub async fn export_html(engine: &Engine, id: &str) -> Result<String, Problem> {
    let (engine, run) = (engine.clone(), engine.store.find(id).await?);
    engine.store.fetch_files(&run.id).await?;
    let timeline = Timeline::load(&engine.store, &run.id).await?;
    let conversation = Conversation::load(&engine.store, &run).await?;
    let mark = Mark::load(&engine.store, &run).await?;
    let results = match run.kind {
        RunKind::Eval => Some(Results::load(&engine, &run, None).await?),
        _ => None,
    };
    sleuth_platform::files::blocking(move || {
        let view = RunView::export(&engine.store, &run).marked(mark);
        let content = match results {
            Some(results) => results.whole(&timeline),
            None => view.whole(&timeline, &conversation, html! {}, None),
        };
        Ok(layout::standalone(&run.input, content).into_string())
    })
    .await
}
