//! Evaluation: choosing a set, starting it, and submitting its answers.

pub(super) mod compare;
mod figures;
pub(super) mod mark;
pub(super) mod results;
mod row;

use std::num::NonZeroU32;

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Extension, Form};
use maud::{Markup, html};
use serde::Deserialize;
use sleuth_agent::{Problem, RunKind};
use sleuth_store::{RunFilter, RunSummary};
use sleuth_workflows::eval::{EvalConfig, Scorer, Submitter, submit_answers};

use super::actions::go_to;
use super::run_list;
use crate::app::{App, Named};
use crate::evaluation::{Evaluation, MAX_SAMPLES};
use crate::failure::Failure;
use crate::html::layout::{self, Tab};
use crate::html::widgets::{self, once, select};
use crate::live::{self, Frame, Resume};
use crate::once::ActionKey;
use crate::peer::Peer;
use crate::sessions::User;

const LISTED: u32 = 50;

/// The fields of all the forms here, as they were typed.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Choices {
    set: String,
    /// A path or an address, which stands in for `set`.
    other: String,
    split: String,
    level: String,
    limit: String,
    samples: String,
    scorer: String,
    verify: bool,
    /// Whether to submit the answers at the end.
    submit: bool,
    username: String,
    agent_code: String,
}

fn given(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|text| !text.is_empty())
}

fn count(name: &str, text: &str, most: u32) -> Result<Option<u32>, Problem> {
    let parse = |text: &str| text.parse().ok().filter(|count| (1..=most).contains(count));
    let unusable = || Problem::new(format!("the {name} must be a whole number from 1 to {most}"));
    given(text).map(|text| parse(text).ok_or_else(unusable)).transpose()
}

impl Choices {
    fn evaluation(&self, config: &EvalConfig, user: &User) -> Result<Evaluation, Problem> {
        let owned = |text| given(text).map(str::to_owned);
        if self.submit {
            // For a hint that speaks of the form.
            self.submitter(config, user)?;
        }
        Ok(Evaluation {
            set: given(&self.other).or(given(&self.set)).unwrap_or("course").to_owned(),
            split: owned(&self.split),
            level: given(&self.level).map(Into::into),
            limit: count("limit", &self.limit, 100_000)?.and_then(NonZeroU32::new),
            samples: count("samples", &self.samples, MAX_SAMPLES)?,
            verify: self.verify,
            scorer: owned(&self.scorer),
            submit: self.submit,
            username: owned(&self.username).or(user.name.clone()),
            agent_code: owned(&self.agent_code),
            ..Evaluation::default()
        })
    }

    fn submitter(&self, config: &EvalConfig, user: &User) -> Result<Submitter, Problem> {
        let username = given(&self.username).or(user.name.as_deref());
        Submitter::new(username, given(&self.agent_code), config)
            .map_err(|problem| problem.hint("fill it in, and try again"))
    }

    fn submitter_fields(&self, config: &EvalConfig, user: &User) -> Markup {
        let username =
            given(&self.username).or(user.name.as_deref()).or(config.username.as_deref());
        let space = config.space_id.as_ref().map(|id| format!("The Space {id}"));
        html! {
            label { "Hugging Face user name" input name="username" required autocapitalize="none" value=[username]; }
            label {
                "Address of the agent's code"
                input type="url" name="agent_code" required[space.is_none()] placeholder=(space.as_deref().unwrap_or("https://")) value=(self.agent_code);
            }
        }
    }
}

pub(super) async fn page(
    State(app): State<App>,
    Extension(user): Extension<User>,
    peer: Peer,
) -> Result<Markup, Failure> {
    draw(&app, &user, &peer, &Choices::default(), None).await
}

pub(super) async fn live(State(app): State<App>, resume: Resume) -> Response {
    live::stream(&resume, app, |app| async move {
        let fragments = vec![list(&app, &evaluations(&app).await?).await];
        Ok((Frame { fragments, ..Frame::default() }, app))
    })
}

pub(super) async fn start(
    State(app): State<App>,
    Extension(user): Extension<User>,
    key: ActionKey,
    peer: Peer,
    Form(choices): Form<Choices>,
) -> Response {
    let started = async {
        let evaluation = choices.evaluation(&app.engine.shared.eval, &user);
        evaluation.map_err(Failure::bad_request)?.start(&app, key, &peer).await
    };
    match started.await {
        Ok(started) => go_to(&started).into_response(),
        Err(Failure { status, problem }) => {
            (status, draw(&app, &user, &peer, &choices, Some(&problem)).await).into_response()
        }
    }
}

pub(super) async fn submit(
    State(app): State<App>,
    Extension(user): Extension<User>,
    Named(run): Named,
    key: ActionKey,
    Form(choices): Form<Choices>,
) -> Result<Redirect, Failure> {
    if run.kind != RunKind::Eval || run.status.is_open() {
        return Err(Failure::conflict(Problem::new(
            "only an evaluation that has ended can be submitted",
        )));
    }
    let submitter =
        choices.submitter(&app.engine.shared.eval, &user).map_err(Failure::bad_request)?;
    let (engine, outcomes) = (app.engine.clone(), app.outcomes.clone());
    let submit = async move {
        let sent = submit_answers(&engine.store, &engine.shared.eval, &run.id, &submitter).await;
        outcomes.forget(&run.id);
        sent.map(|_| run.id).map_err(|problem| Failure::new(StatusCode::BAD_GATEWAY, problem))
    };
    app.actions.once(key, (choices.username, choices.agent_code), submit).await.map(|id| go_to(&id))
}

async fn evaluations(app: &App) -> Result<Vec<RunSummary>, Failure> {
    app.list(RunFilter { kind: Some(RunKind::Eval), limit: Some(LISTED), ..RunFilter::default() })
        .await
}

async fn draw(
    app: &App,
    user: &User,
    peer: &Peer,
    choices: &Choices,
    problem: Option<&Problem>,
) -> Result<Markup, Failure> {
    let (runs, config) = (evaluations(app).await?, &app.engine.shared.eval);
    let list = list(app, &runs).await;
    let content = html! {
        h1.unseen { "Evaluation" }
        @if let Some(problem) = problem { (widgets::refusal(problem)) }
        div.starters {
            (set_form(config, peer, choices))
            form #course.card.stack method="post" action=(once("/evaluations")) {
                h2 { "The Agents Course, in one click" }
                input type="hidden" name="submit" value="true";
                (choices.submitter_fields(config, user))
                p.muted.small { "The score goes on the course's public leaderboard as soon as the last question ends. One that fails counts as wrong." }
                div.actions { button.primary { "Run Evaluation & Submit All Answers" } }
            }
        }
        section.stack data-live="/evaluations/live" { h2 { "Evaluations" } (list) }
        @if let [newest, before, ..] = runs.as_slice() {
            section.card.stack { h2 { "Compare two" } (compare::form(&runs, [before, newest])) }
        }
    };
    Ok(layout::page("Evaluation", Some((user, Tab::Evaluation)), content))
}

fn set_form(config: &EvalConfig, peer: &Peer, choices: &Choices) -> Markup {
    html! {
        form #set.card.stack method="post" action=(once("/evaluations")) {
            h2 { "Run a question set" }
            label { "Set" (select("set", &choices.set, &[("course", "The Agents Course's questions"), ("gaia", &config.dataset)])) }
            @if peer.is_local() {
                label { "Or another" input name="other" placeholder="A path, owner/name or an address" value=(choices.other); }
            }
            div.fields.short {
                label { "Split" (select("split", &choices.split, &[("", "validation"), ("test", "test")])) }
                label { "Level" (select("level", &choices.level, &[("", "all"), ("1", "1"), ("2", "2"), ("3", "3")])) }
                label { "Limit" input type="number" name="limit" min="1" placeholder="none" value=(choices.limit); }
                label { "Scorer" (select("scorer", &choices.scorer, &Scorer::NAMES.map(|name| (name, name)))) }
                label { "Samples" input type="number" name="samples" min="1" max=(MAX_SAMPLES) placeholder="1" value=(choices.samples); }
            }
            label.check { input type="checkbox" name="verify" value="true" checked[choices.verify]; "Have each answer verified, at the cost of more model calls" }
            div.actions { button.primary { "Run the set" } span.muted.small { "Nothing is submitted until you say so." } }
        }
    }
}

async fn list(app: &App, runs: &[RunSummary]) -> Markup {
    let table = run_list::table(app, runs).await;
    html! {
        div #runs {
            @if runs.is_empty() {
                (widgets::empty("No evaluations yet", html! { "Try a limit of 3 first, to see what a question costs." }))
            } @else {
                (table)
            }
        }
    }
}
