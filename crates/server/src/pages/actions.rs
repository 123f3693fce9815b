//! What the buttons of a run's page do. Each is safe to press twice.

use axum::Extension;
use axum::extract::{Path, State};
use axum::response::Redirect;
use maud::{Markup, html};
use sleuth_agent::{RunKind, RunStatus, text};
use sleuth_store::RunFilter;

use crate::app::{App, Named};
use crate::failure::Failure;
use crate::html::layout::{self, Tab};
use crate::html::widgets::once;
use crate::once::ActionKey;
use crate::sessions::User;

pub(super) fn go_to(id: &str) -> Redirect {
    Redirect::to(&format!("/runs/{id}"))
}

pub(super) async fn cancel(State(app): State<App>, Named(run): Named) -> Result<Redirect, Failure> {
    app.cancel(&run.id).await.map(|()| go_to(&run.id))
}

pub(super) async fn again(
    State(app): State<App>,
    key: ActionKey,
    Named(run): Named,
) -> Result<Redirect, Failure> {
    app.repeat(key, run).await.map(|id| go_to(&id))
}

pub(super) async fn resume(
    State(app): State<App>,
    key: ActionKey,
    Named(run): Named,
) -> Result<Redirect, Failure> {
    // Another window may have resumed it, and then there is nothing to do but show it.
    let is_resumed = run.status.is_open() || run.status == RunStatus::Done;
    Ok(go_to(&if is_resumed { run.id } else { app.resume(key, run).await? }))
}

pub(super) async fn confirm_delete(
    State(app): State<App>,
    Extension(user): Extension<User>,
    Named(run): Named,
) -> Result<Markup, Failure> {
    let follow_ups =
        app.list(RunFilter { follows: Some(run.id.clone()), ..RunFilter::default() }).await?;
    let content = html! {
        form.card.stack.lone method="post" action=(once(&format!("/runs/{}/delete", run.id))) {
            h1 { "Delete this run?" }
            p.name { (text::one_line(&run.input, 200)) }
            p.muted {
                "Its log, its answers, the files that it made and its uploads are deleted for good. "
                @if run.kind == RunKind::Eval { "So are the runs of its questions. " }
                @if !follow_ups.is_empty() { "Its follow-ups stay, and keep the files and the words that they took from it." }
            }
            div.actions { button.danger { "Delete for good" } a.button href={ "/runs/" (run.id) } { "Keep it" } }
        }
    };
    Ok(layout::page("Delete this run?", Some((&user, Tab::Runs)), content))
}

pub(super) async fn delete(
    State(app): State<App>,
    key: ActionKey,
    Path(id): Path<String>,
) -> Result<Redirect, Failure> {
    let delete = async move |app: App| {
        if let Some(run) = app.engine.store.runs.get(&id).await? {
            app.delete(&run).await?;
        }
        Ok(id)
    };
    app.actions.once(key, (), delete(app.clone())).await.map(|_| Redirect::to("/"))
}
