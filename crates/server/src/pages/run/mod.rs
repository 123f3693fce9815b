//! A run as a timeline: live, or exported as one file.

pub(super) mod heading;
mod pictures;
pub(super) mod request;
mod steps;
mod task;
mod time_bar;

use axum::Extension;
use axum::extract::{Path, Query, State};
use axum::http::header;
use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};
use serde::Deserialize;
use sleuth_agent::{Problem, RunKind, RunStatus};
use sleuth_engine::Engine;
use sleuth_store::{RunSummary, Store};

use super::evaluation::results::{self, Results};
use super::layout::{self, Tab};
use super::live::{self, Frame, Resume};
use super::run_list;
use super::widgets::{self, stat};
use crate::access::User;
use crate::app::{App, Named};
use crate::failure::Failure;
use crate::files;
use crate::timeline::{TaskLog, Timeline};
use pictures::Medium;

/// Failed tasks that are open from the start. The rest load when asked for, so long runs stay quick.
const OPEN_FAILURES: usize = 3;

/// What drawing any part of a run needs.
struct View<'a> {
    store: &'a Store,
    run: &'a RunSummary,
    medium: Medium,
}

#[derive(Deserialize)]
pub(super) struct Focus {
    /// Opens this task, for a browser without scripts.
    task: Option<u32>,
}

pub(super) fn go_to(id: &str) -> Redirect {
    Redirect::to(&format!("/runs/{id}"))
}

pub(super) async fn page(
    State(app): State<App>,
    Extension(user): Extension<User>,
    Named(run): Named,
    Query(focus): Query<Focus>,
) -> Result<Markup, Failure> {
    let (timeline, report) =
        (Timeline::load(&app.engine.store, &run.id).await?, results::report(&app, &run).await?);
    app.blocking(move |engine| {
        let live =
            run.status.is_open().then(|| format!("/runs/{}/live?after={}", run.id, timeline.seq));
        let (tab, content) = match run.kind {
            RunKind::Eval => {
                (Tab::Evaluation, Results::new(engine, &run, Some(&user), report).whole(&timeline))
            }
            _ => (Tab::Runs, View::online(engine, &run).whole(&timeline, focus.task)),
        };
        let content = html! { div.sections data-live=[live] { (content) } };
        Ok(layout::page(&run.input, Some((&user, tab)), content))
    })
    .await
}

pub(super) async fn export(State(app): State<App>, Named(run): Named) -> Result<Response, Failure> {
    let name = files::disposition("attachment", &format!("sleuth-{}.html", run.id));
    let page = axum::response::Html(export_html(&app.engine, &run.id).await?);
    Ok(([(header::CONTENT_DISPOSITION, name)], page).into_response())
}

/// A run as one page that needs no server.
pub async fn export_html(engine: &Engine, id: &str) -> Result<String, Problem> {
    let (engine, run) = (engine.clone(), engine.store.find(id).await?);
    let timeline = Timeline::load(&engine.store, &run.id).await?;
    let report = sleuth_workflows::eval::load_report(&engine.store, &run.id).await?;
    sleuth_platform::files::blocking(move || {
        let content = match run.kind {
            RunKind::Eval => Results::new(&engine, &run, None, report).whole(&timeline),
            _ => View { store: &engine.store, run: &run, medium: Medium::file() }
                .whole(&timeline, None),
        };
        Ok(layout::standalone(&run.input, content).into_string())
    })
    .await
}

pub(super) async fn live(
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
        let run = app.run(&id).await?;
        timeline.catch_up(&app.engine.store, &id).await?;
        app.clone()
            .blocking(move |engine| {
                let (view, last) = (View::online(engine, &run), !run.status.is_open());
                let mut fragments = vec![view.heading(&timeline), view.overview(&timeline)];
                for task in timeline.tasks.values() {
                    let has_news = task.records.last().is_some_and(|record| record.seq > shown);
                    if has_news || (last && task.ending().is_none()) {
                        fragments.push(view.task(task, view.stands_out(task), true));
                    }
                    fragments.extend(view.is_at_work(task).then(|| view.clock(task)));
                }
                let seq = timeline.seq;
                Ok((Frame { fragments, seq, last }, (app, id, timeline, seq)))
            })
            .await
    })
}

/// One task in full, which the script fetches when its row is opened.
pub(super) async fn one_task(
    State(app): State<App>,
    Named(run): Named,
    Path((_, number)): Path<(String, u32)>,
) -> Result<Markup, Failure> {
    let task =
        TaskLog { number, records: app.engine.store.runs.task_records(&run.id, number).await? };
    app.blocking(move |engine| {
        if task.records.is_empty() {
            return Err(Failure::not_found("this run has no such task"));
        }
        Ok(View::online(engine, &run).task(&task, true, true))
    })
    .await
}

pub(super) async fn cancel(State(app): State<App>, Named(run): Named) -> Result<Redirect, Failure> {
    app.cancel(&run.id).await.map(|()| go_to(&run.id))
}

pub(super) async fn again(State(app): State<App>, Named(run): Named) -> Result<Redirect, Failure> {
    app.repeat(&run).await.map(|started| go_to(&started.id))
}

pub(super) async fn resume(State(app): State<App>, Named(run): Named) -> Result<Redirect, Failure> {
    app.resume(run).await.map(|started| go_to(&started.id))
}

impl<'a> View<'a> {
    fn online(engine: &'a Engine, run: &'a RunSummary) -> Self {
        Self { store: &engine.store, run, medium: Medium::Online }
    }

    fn is_online(&self) -> bool {
        matches!(self.medium, Medium::Online)
    }

    fn whole(&self, timeline: &Timeline, focus: Option<u32>) -> Markup {
        let notable = timeline.tasks.values().filter(|task| self.stands_out(task));
        let notable: Vec<_> = notable.map(|task| task.number).collect();
        let open: Vec<_> =
            notable.iter().take(OPEN_FAILURES).chain(notable.last()).chain(&focus).collect();
        html! {
            (self.heading(timeline))
            (self.overview(timeline))
            section #tasks aria-label="Tasks" {
                @for task in timeline.tasks.values() {
                    @let is_open = open.contains(&&task.number);
                    (self.task(task, is_open, is_open || !self.is_online()))
                }
            }
        }
    }

    fn heading(&self, timeline: &Timeline) -> Markup {
        html! {
            div #heading.stack {
                (heading::heading(self.run, timeline, self.is_online()))
                dl.stats {
                    @if let Some(score) = run_list::score(self.run) { (stat("Right", score)) }
                    (stat("Time", run_list::time(self.run)))
                    (heading::cost(self.run.calls.into(), self.run.input_tokens, self.run.output_tokens))
                }
            }
        }
    }

    /// A square for each task, and where the run's time went.
    fn overview(&self, timeline: &Timeline) -> Markup {
        html! {
            div #overview.stack {
                @if self.run.status == RunStatus::Queued {
                    (widgets::empty("Waiting for its turn", html! { "It starts when one of the runs at work has finished." }))
                }
                @if self.run.kind == RunKind::Quiz && timeline.tasks.len() > 1 {
                    nav.squares aria-label="Go to a task" {
                        @for task in timeline.tasks.values() {
                            @let (number, state) = (task.number, self.state(task));
                            a href={ "#task-" (number) } data-state=(state) aria-label={ "Task " (number) ": " (state) } { (number) }
                        }
                    }
                }
                @if timeline.tasks.len() > 1 { (time_bar::draw(timeline.tasks.values().flat_map(TaskLog::spent))) }
            }
        }
    }
}
