//! The status page: the doctor's findings, and the quota that is left.

use axum::Extension;
use axum::extract::State;
use maud::{Markup, html};
use sleuth_engine::Engine;
use sleuth_engine::doctor::{Checks, Finding, State as Health};

use super::layout::{self, Tab};
use super::widgets::{self, badge, date, number, sentence};
use crate::access::User;
use crate::app::App;

pub(super) async fn page(State(app): State<App>, Extension(user): Extension<User>) -> Markup {
    draw(&app.engine, &user, Checks::default()).await
}

/// It spends quota, so it is a form and not a link.
pub(super) async fn try_online(State(app): State<App>, Extension(user): Extension<User>) -> Markup {
    draw(&app.engine, &user, Checks { online: true, ..Checks::default() }).await
}

async fn draw(engine: &Engine, user: &User, checks: Checks) -> Markup {
    let findings = sleuth_engine::doctor::examine(&engine.shared, checks).await;
    let content = html! {
        header.heading {
            div { h1 { "Status" } p.muted { "Sleuth " (env!("CARGO_PKG_VERSION")) " · " a href="/openapi.json" { "OpenAPI document" } } }
        }
        section.stack { h2 { "Quota" } (quota(engine)) }
        section.stack {
            h2 { "Set-up" }
            table.rows {
                thead { tr { th { "State" } th { "Part" } th.wide { "Finding" } } }
                tbody { @for finding in &findings { (row(finding)) } }
            }
            div.actions {
                (widgets::action("/status", "Try the models and search sources", ""))
                span.muted.small { "This spends one small request on each." }
            }
        }
    };
    layout::page("Status", Some((user, Tab::Status)), content)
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

fn quota(engine: &Engine) -> Markup {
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
                        td { (badge(if model.resting_until.is_some() { "resting" } else { "ready" })) }
                        td.wide.lead {
                            span.name { (model.name) }
                            @if let Some(until) = model.resting_until {
                                p.muted {
                                    "Until " (date(until.as_millisecond()))
                                    @if let Some(reason) = &model.resting_because { ": " (engine.masked(reason)) }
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
