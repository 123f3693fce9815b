//! One request to the model, with nothing left out.

use axum::Extension;
use axum::extract::{Path, State};
use maud::{Markup, html};
use sleuth_agent::{Message, Part};
use sleuth_store::{WholeRequest, requests};

use crate::app::{App, Named};
use crate::failure::Failure;
use crate::html::layout::{self, Tab};
use crate::sessions::User;

pub(in crate::pages) async fn page(
    State(app): State<App>,
    Extension(user): Extension<User>,
    Named(run): Named,
    Path((_, task, seq)): Path<(String, u32, u32)>,
) -> Result<Markup, Failure> {
    let records = app.engine.store.runs.task_records(&run.id, task).await?;
    let found = requests(&records).zip(1..).find(|(request, _)| request.seq == seq);
    let (request, number) =
        found.ok_or_else(|| Failure::not_found("this task has no such request"))?;
    let title = format!("Request {number} of task {task}");
    let content = html! {
        header.heading {
            div { h1 { (title) } p.muted { "All that the model was sent. Secrets and keys were masked before it went." } }
            a.button href={ "/runs/" (run.id) "?task=" (task) "#task-" (task) } { "Back to the run" }
        }
        (parts(&request))
    };
    Ok(layout::page(&title, Some((&user, Tab::Runs)), content))
}

pub(super) fn parts(request: &WholeRequest) -> Markup {
    html! {
        div.request.stack {
            @if !request.system.is_empty() { (part("System", &request.system)) }
            @if !request.tools.is_empty() {
                details {
                    summary { "Tools: " (request.tools.iter().map(|tool| tool.name.as_str()).collect::<Vec<_>>().join(", ")) }
                    div.stack { @for tool in &request.tools { (part(&tool.name, &format!("{}\n{}", tool.description, tool.parameters))) } }
                }
            }
            @for sent in &request.messages { (message(sent)) }
        }
    }
}

fn message(message: &Message) -> Markup {
    html! {
        @match message {
            Message::User { parts } => @for sent in parts {
                @match sent {
                    Part::Text { text } => (part("User", text)),
                    Part::Media(media) => (part("User attaches", &format!("{} as {}", media.file, media.media_type))),
                    Part::VideoLink { url } => (part("User attaches", url)),
                }
            },
            Message::Assistant(said) => {
                @if !said.text.is_empty() { (part("Assistant", &said.text)) }
                @for call in &said.calls { (part(&format!("Assistant calls {}", call.name), &call.arguments)) }
            }
            Message::Tool { results } => @for result in results { (part(&format!("Result of {}", result.name), &result.text)) },
        }
    }
}

fn part(title: &str, text: &str) -> Markup {
    html! { div { h3 { (title) } pre { samp { (text) } } } }
}
