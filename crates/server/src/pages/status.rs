//! The status page: what is known of each model, and the doctor's findings.

use axum::Extension;
use axum::extract::State;
use axum::response::Redirect;
use maud::{Markup, html};
use sleuth_engine::Engine;
use sleuth_engine::doctor::{self, Checks, Finding, State as Health};
use sleuth_providers::{LastRequest, ModelStatus};
use sleuth_store::now_millis;

use crate::app::App;
use crate::failure::Failure;
use crate::html::layout::{self, Tab};
use crate::html::widgets::{self, ago, badge, date, number, sentence};
use crate::once::ActionKey;
use crate::sessions::User;

pub(super) async fn page(State(app): State<App>, Extension(user): Extension<User>) -> Markup {
    let findings = doctor::examine(&app.engine.shared, Checks::default()).await;
    let tried = app.online_findings.borrow().clone();
    let content = html! {
        header.heading {
            div { h1 { "Status" } p.muted { "Sleuth " (env!("CARGO_PKG_VERSION")) " · " a href="/openapi.json" { "OpenAPI document" } } }
        }
        section #models.stack {
            h2 { "Models" }
            (models(&app.engine))
            div.actions {
                (widgets::action("/status", "Try the models and search sources"))
                span.muted.small { "This spends one small request on each, and another only if a model refuses an option." }
            }
        }
        @if let Some((at, findings)) = tried { section #tried.stack { h2 { "Tried at " (date(at)) } (table(&findings)) } }
        section.stack { h2 { "Set-up" } (table(&findings)) }
    };
    layout::page("Status", Some((&user, Tab::Status)), content)
}

/// It spends quota, so it is a form and not a link.
pub(super) async fn try_online(
    State(app): State<App>,
    key: ActionKey,
) -> Result<Redirect, Failure> {
    let check = async |app: App| {
        let findings = doctor::online_findings(&app.engine.shared).await;
        app.online_findings.send_replace(Some((now_millis(), findings)));
        Ok(String::new())
    };
    app.actions.once(key, (), check(app.clone())).await.map(|_| Redirect::to("/status"))
}

fn table(findings: &[Finding]) -> Markup {
    html! {
        table.rows {
            thead { tr { th { "State" } th { "Part" } th.wide { "Finding" } } }
            tbody { @for finding in findings { (row(finding)) } }
        }
    }
}

fn row(finding: &Finding) -> Markup {
    let state = match finding.state {
        Health::Ok => "ok",
        Health::Warning => "warning",
        Health::Failed => "failed",
    };
    html! {
        tr {
            td { (badge(state)) }
            td.name { (finding.name) }
            td.wide { (finding.detail) @if let Some(hint) = &finding.hint { p.muted { (sentence(hint)) } } }
        }
    }
}

fn models(engine: &Engine) -> Markup {
    let models = engine.shared.models.status();
    if models.is_empty() {
        return widgets::empty(
            "No hosted model is set",
            html! { "The embedded model runs on this machine, and has no quota." },
        );
    }
    html! {
        table.rows {
            thead { tr { th { "State" } th.wide { "Model" } th.figure { "Left this minute" } th.figure { "Calls today" } } }
            tbody {
                @for model in models {
                    tr {
                        td { (badge(state(&model))) }
                        td.wide.lead {
                            span.name { (model.name) }
                            (last_request(engine, &model))
                            @if let Some(until) = model.resting_until {
                                p.muted {
                                    "Cooldown until " (date(until.as_millisecond()))
                                    @if let Some(reason) = model.resting_because.as_ref().filter(|_| model.last_request.is_none()) { ": " (engine.masked(reason)) }
                                }
                            }
                        }
                        td.figure data-label="Left this minute" {
                            @match model.calls_left_this_minute.zip(model.requests_per_minute) {
                                Some((left, limit)) => { (left) " of " (limit) }
                                None => "no limit",
                            }
                        }
                        td.figure data-label="Calls today" { (number(model.calls_today)) }
                    }
                }
            }
        }
    }
}

fn state(model: &ModelStatus) -> &'static str {
    match &model.last_request {
        _ if model.resting_until.is_some() => "cooldown",
        Some(LastRequest { problem: None, .. }) => "answered",
        Some(_) => "failed",
        None => "not tried",
    }
}

fn last_request(engine: &Engine, model: &ModelStatus) -> Markup {
    let Some(LastRequest { at, problem }) = &model.last_request else { return html! {} };
    let at = at.as_millisecond();
    html! {
        p.muted {
            @if problem.is_some() { "The last request failed " } @else { "It last answered " }
            (ago(at)) ", at " (date(at)) ". "
            @if let Some(problem) = problem {
                (sentence(&engine.masked(&problem.message)))
                @if let Some(hint) = &problem.hint { " " (sentence(hint)) }
            }
        }
    }
}
