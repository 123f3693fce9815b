//! What surrounds every page.

use axum::http::StatusCode;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sleuth_agent::{Problem, text};

use super::{assets, widgets};
use crate::sessions::User;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tab {
    Runs,
    Evaluation,
    Status,
}

const TABS: [(Tab, &str, &str); 3] = [
    (Tab::Runs, "/", "Runs"),
    (Tab::Evaluation, "/evaluations", "Evaluation"),
    (Tab::Status, "/status", "Status"),
];

/// Without a `visitor` there is nothing to navigate to.
pub(crate) fn page(title: &str, visitor: Option<(&User, Tab)>, content: Markup) -> Markup {
    let head = html! {
        link rel="icon" href=(assets::address("icon.svg"));
        link rel="stylesheet" href=(assets::address("style.css"));
        script defer src=(assets::address("app.js")) {}
    };
    let bar = html! {
        a.brand href="/" { (brand()) }
        @if let Some((user, current)) = visitor {
            nav aria-label="Sections" {
                @for (tab, address, name) in TABS {
                    a href=(address) aria-current=[(tab == current).then_some("page")] { (name) }
                }
            }
            form #sign-out.account method="post" action="/logout" {
                @if let Some(name) = &user.name { span.muted { (name) } }
                button.quiet { "Sign out" }
            }
        }
    };
    let content = html! {
        p #offline.note.warn role="status" hidden { "The connection to Sleuth is lost, so this page may be out of date. " a href="" { "Reload" } }
        p #signed-out.note.warn role="alert" hidden {
            "You are signed out. " a href="/login" target="_blank" { "Sign in again" } " in a new tab and come back: what you typed and chose is still here."
        }
        div #refusal.stack {}
        (content)
    };
    document(title, head, bar, content)
}

pub(crate) fn error(status: StatusCode, problem: &Problem, user: Option<&User>) -> Markup {
    let title = status.canonical_reason().unwrap_or("Error");
    let content = html! {
        section.card.stack.lone {
            h1 { (title) }
            (widgets::refusal(problem))
            a.button href="/" { "Back to the runs" }
        }
    };
    page(title, user.map(|user| (user, Tab::Runs)), content)
}

/// A page that needs no server and runs no script.
pub(crate) fn standalone(title: &str, content: Markup) -> Markup {
    let head = html! {
        meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'";
        style { (PreEscaped(assets::STYLE)) }
    };
    document(title, head, html! { span.brand { (brand()) } }, content)
}

fn brand() -> Markup {
    html! { (PreEscaped(assets::ICON)) span { "Sleuth" } }
}

fn document(title: &str, head: Markup, bar: Markup, content: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (text::one_line(title, 70)) " · Sleuth" }
                (head)
            }
            body {
                a.skip href="#content" { "Skip to the content" }
                header.bar { div { (bar) } }
                main #content { (content) }
            }
        }
    }
}
