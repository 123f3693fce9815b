//! The first page: the forms that start a run, and the list of runs.

use axum::extract::{Query, Request, State};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Form};
use maud::{Markup, html};
use serde::Deserialize;
use sleuth_agent::{Problem, text};
use sleuth_engine::Engine;
use sleuth_store::RunFilter;

use super::layout::{self, Tab};
use super::live::{self, Frame, Resume};
use super::{run, run_list, widgets};
use crate::access::User;
use crate::app::App;
use crate::failure::Failure;
use crate::peer::Peer;
use crate::question::Question;

const PAGE_LENGTH: u32 = 30;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Position {
    skip: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct QuizForm {
    url: String,
    email: String,
}

/// What the forms hold, and why one of them was refused.
#[derive(Default)]
struct Drafts {
    question: String,
    question_problem: Option<Problem>,
    quiz: QuizForm,
    quiz_problem: Option<Problem>,
}

pub(super) async fn page(
    State(app): State<App>,
    Extension(user): Extension<User>,
    Query(Position { skip }): Query<Position>,
) -> Result<Markup, Failure> {
    draw(&app, &user, skip, Drafts::default()).await
}

pub(super) async fn live(
    State(app): State<App>,
    Query(Position { skip }): Query<Position>,
    resume: Resume,
) -> Response {
    live::stream(&resume, (app, skip), |(app, skip)| async move {
        let fragments = vec![runs(&app.engine, skip).await?];
        Ok((Frame { fragments, ..Frame::default() }, (app, skip)))
    })
}

pub(super) async fn ask(
    State(app): State<App>,
    Extension(user): Extension<User>,
    peer: Peer,
    request: Request,
) -> Response {
    let mut question = Question::default();
    let started = async {
        question.receive(&app, request).await?;
        question.submit(&app, &peer, None).await
    };
    match started.await {
        Ok(started) => run::go_to(&started.id).into_response(),
        Err(Failure { status, problem }) => {
            let drafts = Drafts {
                question: question.question,
                question_problem: Some(problem),
                ..Drafts::default()
            };
            (status, draw(&app, &user, 0, drafts).await).into_response()
        }
    }
}

pub(super) async fn quiz(
    State(app): State<App>,
    Extension(user): Extension<User>,
    peer: Peer,
    Form(quiz): Form<QuizForm>,
) -> Response {
    match app.start_quiz(&quiz.url, Some(&quiz.email), &peer).await {
        Ok(started) => run::go_to(&started.id).into_response(),
        Err(Failure { status, problem }) => {
            let drafts = Drafts { quiz, quiz_problem: Some(problem), ..Drafts::default() };
            (status, draw(&app, &user, 0, drafts).await).into_response()
        }
    }
}

async fn draw(app: &App, user: &User, skip: u32, drafts: Drafts) -> Result<Markup, Failure> {
    app.engine.store.close_abandoned().await?;
    let runs = runs(&app.engine, skip).await?;
    let content = html! {
        h1.unseen { "Sleuth" }
        @if app.engine.shared.models.is_local() {
            p.note.warn { "Sleuth is using its small embedded model. For a real quiz, set " code { "GOOGLE_API_KEY" } " or another provider's key." }
        }
        div.starters { (question_form(app, &drafts)) (quiz_form(app, &drafts)) }
        section.stack data-live={ "/live?skip=" (skip) } { h2 { "Runs" } (runs) }
    };
    Ok(layout::page("Runs", Some((user, Tab::Runs)), content))
}

fn question_form(app: &App, drafts: &Drafts) -> Markup {
    let limit = app.max_upload_bytes();
    html! {
        form #ask.card.stack method="post" action="/ask" enctype="multipart/form-data" {
            h2 { "Ask a question" }
            @if let Some(problem) = &drafts.question_problem { (widgets::problem(problem)) }
            textarea name="question" rows="3" required aria-label="Question" placeholder="Which region sold the most in the attached sheet?" { (drafts.question) }
            label {
                span { "Files " span.muted { "(up to " (text::size(limit)) " in all)" } }
                input type="file" name="files" multiple data-max-bytes=(limit);
            }
            div.actions { button.primary { "Ask" } }
        }
    }
}

fn quiz_form(app: &App, drafts: &Drafts) -> Markup {
    let usual_email = app.engine.settings.email.as_deref();
    let email = Some(drafts.quiz.email.as_str()).filter(|email| !email.is_empty()).or(usual_email);
    html! {
        form #quiz.card.stack method="post" action="/quiz" {
            h2 { "Solve a quiz" }
            @if let Some(problem) = &drafts.quiz_problem { (widgets::problem(problem)) }
            label { "Address of the first task" input type="url" name="url" required placeholder="https://" value=(drafts.quiz.url); }
            label { "Email to submit under" input name="email" inputmode="email" autocomplete="email" required value=[email]; }
            div.actions { button.primary { "Start the quiz" } }
        }
    }
}

async fn runs(engine: &Engine, skip: u32) -> Result<Markup, Failure> {
    let mut runs = engine
        .store
        .runs
        .list(RunFilter { limit: Some(PAGE_LENGTH + 1), offset: skip, ..RunFilter::default() })
        .await?;
    let has_older = runs.len() > PAGE_LENGTH as usize;
    runs.truncate(PAGE_LENGTH as usize);
    Ok(html! {
        div #runs.stack {
            @if runs.is_empty() {
                (widgets::empty("No runs here yet", html! {
                    "Ask a question above, or run " code { "sleuth practice" } " and start a quiz at the address that it prints."
                }))
            } @else {
                (run_list::table(&runs))
            }
            @if skip > 0 || has_older {
                nav.actions aria-label="Pages" {
                    @if skip > 0 { a.button href={ "/?skip=" (skip.saturating_sub(PAGE_LENGTH)) "#runs" } { "Newer" } }
                    @if has_older { a.button href={ "/?skip=" (skip.saturating_add(PAGE_LENGTH)) "#runs" } { "Older" } }
                }
            }
        }
    })
}
