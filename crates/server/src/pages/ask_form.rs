//! The form for a question or a follow-up, and receiving it.

use axum::extract::Request;
use axum::http::StatusCode;
use maud::{Markup, html};
use sleuth_agent::{Problem, text};

use crate::app::App;
use crate::failure::Failure;
use crate::html::widgets::{self, once};
use crate::once::ActionKey;
use crate::peer::Peer;
use crate::question::Question;

/// What was typed into a form that was refused, and why it was.
#[derive(Default)]
pub(super) struct QuestionDraft {
    question: String,
    problem: Option<Problem>,
}

/// Returns the new run's id.
pub(super) async fn receive(
    app: &App,
    key: ActionKey,
    peer: Peer,
    follows: Option<String>,
    request: Request,
) -> Result<String, (StatusCode, QuestionDraft)> {
    let mut question = Question::default();
    let received = question.receive(app, request).await;
    let typed = question.question.clone();
    question.explain = true;
    let started = async {
        received?;
        question.start(app, key, peer, follows).await
    };
    started.await.map_err(|Failure { status, problem }| {
        (status, QuestionDraft { question: typed, problem: Some(problem) })
    })
}

pub(super) fn draw(app: &App, follows: Option<&str>, draft: &QuestionDraft) -> Markup {
    let limit = app.max_upload_bytes();
    let (address, title, example) = match follows {
        Some(run) => (
            format!("/runs/{run}/ask"),
            "Ask a follow-up",
            "It has the files and the work of the turns above.",
        ),
        None => (
            "/ask".to_owned(),
            "Ask a question",
            "Which region sold the most in the attached sheet?",
        ),
    };
    html! {
        form #ask.card.stack method="post" action=(once(&address)) enctype="multipart/form-data" data-max-bytes=(limit) {
            h2 { (title) }
            @if let Some(problem) = &draft.problem { (widgets::refusal(problem)) }
            textarea name="question" rows=(if follows.is_some() { 2 } else { 3 }) required aria-label="Question" placeholder=(example) { (draft.question) }
            div.fields {
                label {
                    span { "Files " span.muted { "(up to " (text::size(limit)) " in all)" } }
                    input type="file" name="files" multiple;
                }
                label { "Or a folder" input type="file" name="folder" webkitdirectory; }
            }
            div.actions { button.primary { "Ask" } }
        }
    }
}
