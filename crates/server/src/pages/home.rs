//! The first page: the forms that start a run, and the list of runs.

use axum::extract::{Query, Request, State};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Form};
use maud::{Markup, html};
use serde::Deserialize;
use sleuth_agent::Problem;

use super::actions::go_to;
use super::ask_form::{self, QuestionDraft};
use super::run_list;
use crate::app::App;
use crate::failure::Failure;
use crate::html::layout::{self, Tab};
use crate::html::widgets::{self, once, select, with_query};
use crate::live::{self, Frame, Resume};
use crate::once::ActionKey;
use crate::peer::Peer;
use crate::run_search::RunSearch;
use crate::sessions::User;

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
    question: QuestionDraft,
    quiz: QuizForm,
    quiz_problem: Option<Problem>,
}

pub(super) async fn page(
    State(app): State<App>,
    Extension(user): Extension<User>,
    Query(search): Query<RunSearch>,
    Query(Position { skip }): Query<Position>,
) -> Result<Markup, Failure> {
    draw(&app, &user, &search, skip, Drafts::default()).await
}

pub(super) async fn live(
    State(app): State<App>,
    Query(search): Query<RunSearch>,
    Query(Position { skip }): Query<Position>,
    resume: Resume,
) -> Response {
    live::stream(&resume, (app, search, skip), |(app, search, skip)| async move {
        let fragments = vec![runs(&app, &search, skip).await?];
        // A search reads the text of every run, so it is repeated less often.
        let is_costly = !search.q.trim().is_empty();
        Ok((Frame { fragments, is_costly, ..Frame::default() }, (app, search, skip)))
    })
}

pub(super) async fn ask(
    State(app): State<App>,
    Extension(user): Extension<User>,
    key: ActionKey,
    peer: Peer,
    request: Request,
) -> Response {
    match ask_form::receive(&app, key, peer, None, request).await {
        Ok(id) => go_to(&id).into_response(),
        Err((status, question)) => {
            let drafts = Drafts { question, ..Drafts::default() };
            (status, draw(&app, &user, &RunSearch::default(), 0, drafts).await).into_response()
        }
    }
}

pub(super) async fn quiz(
    State(app): State<App>,
    Extension(user): Extension<User>,
    key: ActionKey,
    peer: Peer,
    Form(quiz): Form<QuizForm>,
) -> Response {
    match app.start_quiz(key, &quiz.url, Some(&quiz.email), &peer).await {
        Ok(id) => go_to(&id).into_response(),
        Err(Failure { status, problem }) => {
            let drafts = Drafts { quiz, quiz_problem: Some(problem), ..Drafts::default() };
            (status, draw(&app, &user, &RunSearch::default(), 0, drafts).await).into_response()
        }
    }
}

async fn draw(
    app: &App,
    user: &User,
    search: &RunSearch,
    skip: u32,
    drafts: Drafts,
) -> Result<Markup, Failure> {
    let runs = runs(app, search, skip).await?;
    let content = html! {
        h1.unseen { "Sleuth" }
        @if app.engine.shared.models.is_local() {
            p.note.warn { "Sleuth is using its small embedded model. For a real quiz, set " code { "GOOGLE_API_KEY" } " or another provider's key." }
        }
        div.starters { (ask_form::draw(app, None, &drafts.question)) (quiz_form(app, &drafts)) }
        section #list.stack data-live=(address("/live", search, skip)) { h2 { "Runs" } (search_form(search)) (runs) }
    };
    Ok(layout::page("Runs", Some((user, Tab::Runs)), content))
}

fn address(path: &str, RunSearch { q, kind, status }: &RunSearch, skip: u32) -> String {
    with_query(path, &[("q", q), ("kind", kind), ("status", status), ("skip", &skip.to_string())])
}

fn search_form(search: &RunSearch) -> Markup {
    let kinds =
        [("", "Any kind"), ("ask", "Questions"), ("quiz", "Quizzes"), ("eval", "Evaluations")];
    let statuses = ["", "queued", "running", "done", "partial", "failed", "cancelled"];
    let statuses = statuses.map(|word| (word, if word.is_empty() { "Any status" } else { word }));
    html! {
        form #search.search action="/#list" role="search" {
            input type="search" name="q" value=(search.q) maxlength="500" aria-label="Search" placeholder="Search questions, answers and file names";
            label { span.unseen { "Kind" } (select("kind", &search.kind, &kinds)) }
            label { span.unseen { "Status" } (select("status", &search.status, &statuses)) }
            button { "Search" }
        }
    }
}

fn quiz_form(app: &App, drafts: &Drafts) -> Markup {
    let usual_email = app.engine.settings.email.as_deref();
    let email = Some(drafts.quiz.email.as_str()).filter(|email| !email.is_empty()).or(usual_email);
    html! {
        form #quiz.card.stack method="post" action=(once("/quiz")) {
            h2 { "Solve a quiz" }
            @if let Some(problem) = &drafts.quiz_problem { (widgets::refusal(problem)) }
            label { "Address of the first task" input type="url" name="url" required placeholder="https://" value=(drafts.quiz.url); }
            label { "Email to submit under" input name="email" inputmode="email" autocomplete="email" required value=[email]; }
            div.actions { button.primary { "Start the quiz" } }
        }
    }
}

async fn runs(app: &App, search: &RunSearch, skip: u32) -> Result<Markup, Failure> {
    let mut runs = app.list(search.filter(PAGE_LENGTH + 1, skip)?).await?;
    let has_older = runs.len() > PAGE_LENGTH as usize;
    runs.truncate(PAGE_LENGTH as usize);
    let table = run_list::table(app, &runs).await;
    Ok(html! {
        div #runs.stack {
            @if runs.is_empty() && !search.is_empty() {
                (widgets::empty("No run matches", html! { "Try fewer words, or " a href="/#list" { "list them all" } "." }))
            } @else if runs.is_empty() {
                (widgets::empty("No runs here yet", html! {
                    "Ask a question above, or run " code { "sleuth practice" } " and start a quiz at the address that it prints."
                }))
            } @else {
                (table)
            }
            @if skip > 0 || has_older {
                nav.actions aria-label="Pages" {
                    @if skip > 0 { a.button href={ (address("/", search, skip.saturating_sub(PAGE_LENGTH))) "#list" } { "Newer" } }
                    @if has_older { a.button href={ (address("/", search, skip.saturating_add(PAGE_LENGTH))) "#list" } { "Older" } }
                }
            }
        }
    })
}
