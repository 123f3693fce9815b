//! Serves a run's page, keeps it up to date, and takes its follow-ups.

use axum::Extension;
use axum::extract::{Path, Query, Request, State};
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use serde::Deserialize;
use sleuth_agent::RunKind;
use sleuth_store::RunSummary;

use super::conversation::Conversation;
use super::view::RunView;
use crate::app::{App, Named};
use crate::failure::Failure;
use crate::html::layout::{self, Tab};
use crate::live::{self, Frame, Resume};
use crate::once::ActionKey;
use crate::pages::actions::go_to;
use crate::pages::ask_form::{self, QuestionDraft};
use crate::pages::evaluation::mark::Mark;
use crate::pages::evaluation::results::{self, Results};
use crate::pages::run_list;
use crate::peer::Peer;
use crate::sessions::User;
use crate::timeline::{TaskLog, Timeline};

#[derive(Deserialize)]
pub(in crate::pages) struct Focus {
    /// Opens this task, for a browser without scripts.
    task: Option<u32>,
}

pub(in crate::pages) async fn page(
    State(app): State<App>,
    Extension(user): Extension<User>,
    Named(run): Named,
    Query(focus): Query<Focus>,
) -> Result<Markup, Failure> {
    draw(&app, user, run, focus.task, None).await
}

pub(in crate::pages) async fn follow_up(
    State(app): State<App>,
    Extension(user): Extension<User>,
    Named(run): Named,
    key: ActionKey,
    peer: Peer,
    request: Request,
) -> Response {
    match ask_form::receive(&app, key, peer, Some(run.id.clone()), request).await {
        Ok(id) => go_to(&id).into_response(),
        Err((status, draft)) => {
            (status, draw(&app, user, run, None, Some(draft)).await).into_response()
        }
    }
}

async fn draw(
    app: &App,
    user: User,
    run: RunSummary,
    focus: Option<u32>,
    draft: Option<QuestionDraft>,
) -> Result<Markup, Failure> {
    let store = &app.engine.store;
    store.fetch_files(&run.id).await?;
    let (timeline, mark) = (Timeline::load(store, &run.id).await?, Mark::load(store, &run).await?);
    let results = match run.kind {
        RunKind::Eval => Some(Results::load(&app.engine, &run, Some(&user)).await?),
        _ => None,
    };
    let (conversation, next) =
        (Conversation::load(store, &run).await?, follow_up_form(app, &run, draft));
    app.blocking(move |engine| {
        let is_live = run.status.is_open() || mark.is_pending;
        let live = is_live.then(|| format!("/runs/{}/live?after={}", run.id, timeline.seq));
        let view = RunView::online(&engine.store, &run).marked(mark);
        let (tab, content) = match results {
            Some(results) => (Tab::Evaluation, results.whole(&timeline)),
            None => (Tab::Runs, view.whole(&timeline, &conversation, next, focus)),
        };
        let content = html! { div.sections data-live=[live] { (content) } };
        Ok(layout::page(&run_list::title(&run), Some((&user, tab)), content))
    })
    .await
}

fn follow_up_form(app: &App, run: &RunSummary, draft: Option<QuestionDraft>) -> Markup {
    let is_offered = draft.is_some() || (run.kind == RunKind::Ask && !run.status.is_open());
    html! { div #next.stack { @if is_offered { (ask_form::draw(app, Some(&run.id), &draft.unwrap_or_default())) } } }
}

pub(in crate::pages) async fn live(
    State(app): State<App>,
    Extension(user): Extension<User>,
    Named(run): Named,
    resume: Resume,
) -> Response {
    if run.kind == RunKind::Eval {
        return results::live(app, user, run.id, &resume);
    }
    let state = (app, run.id, Timeline::default(), resume.after);
    live::stream(&resume, state, |(app, id, mut timeline, shown)| async move {
        // The status is read first, so that the last frame misses no record.
        let (run, store) = (app.run(&id).await?, &app.engine.store);
        timeline.catch_up(store, &id).await?;
        store.fetch_files(&id).await?;
        let mark = Mark::load(store, &run).await?;
        let last = !run.status.is_open() && !mark.is_pending;
        let conversation = if last { Some(Conversation::load(store, &run).await?) } else { None };
        app.clone()
            .blocking(move |engine| {
                let view = RunView::online(&engine.store, &run).marked(mark);
                let mut fragments = vec![view.heading(&timeline), view.overview(&timeline)];
                if let Some(conversation) = conversation {
                    fragments.extend([
                        view.current_turn(&conversation, &timeline),
                        follow_up_form(&app, &run, None),
                    ]);
                }
                for task in timeline.tasks.values() {
                    let has_news = task.records.last().is_some_and(|record| record.seq > shown);
                    if has_news || (last && (task.ending().is_none() || run.parent.is_some())) {
                        fragments.push(view.task(task, view.stands_out(task), true));
                    }
                    fragments.extend(view.is_at_work(task).then(|| view.clock(task)));
                }
                let seq = timeline.seq;
                Ok((Frame { fragments, seq, last, ..Frame::default() }, (app, id, timeline, seq)))
            })
            .await
    })
}

async fn task_log(app: &App, run: &RunSummary, number: u32) -> Result<TaskLog, Failure> {
    app.engine.store.fetch_files(&run.id).await?;
    let records = app.engine.store.runs.task_records(&run.id, number).await?;
    let task = Some(TaskLog { number, records }).filter(|task| !task.records.is_empty());
    task.ok_or_else(|| Failure::not_found("this run has no such task"))
}

/// One task in full, which the script fetches when its row is opened.
pub(in crate::pages) async fn one_task(
    State(app): State<App>,
    Named(run): Named,
    Path((_, number)): Path<(String, u32)>,
) -> Result<Markup, Failure> {
    let task = task_log(&app, &run, number).await?;
    app.blocking(move |engine| Ok(RunView::online(&engine.store, &run).task(&task, true, true)))
        .await
}

pub(in crate::pages) async fn all_files(
    State(app): State<App>,
    Extension(user): Extension<User>,
    Named(run): Named,
    Path((_, number)): Path<(String, u32)>,
) -> Result<Markup, Failure> {
    let (task, title) = (task_log(&app, &run, number).await?, format!("Files of task {number}"));
    app.blocking(move |engine| {
        let content = html! {
            header.heading { div { h1 { (title) } } a.button href={ "/runs/" (run.id) } { "Back to the run" } }
            (RunView::online(&engine.store, &run).file_lists(&task, usize::MAX))
        };
        Ok(layout::page(&title, Some((&user, Tab::Runs)), content))
    })
    .await
}
