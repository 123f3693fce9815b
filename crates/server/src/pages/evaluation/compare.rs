//! Two evaluations, task by task.

use axum::Extension;
use axum::extract::{Query, State};
use maud::{Markup, html};
use serde::Deserialize;
use sleuth_agent::{Problem, RunKind, text};
use sleuth_store::RunSummary;
use sleuth_workflows::eval::{Comparison, Difference, Report, load_report};

use super::{figures, row};
use crate::app::App;
use crate::failure::Failure;
use crate::html::layout::{self, Tab};
use crate::html::widgets::{badge, date};
use crate::pages::run_list;
use crate::sessions::User;

const SIDES: [&str; 2] = ["Before", "After"];

#[derive(Deserialize)]
pub(in crate::pages) struct Chosen {
    before: String,
    after: String,
}

pub(super) fn form(runs: &[RunSummary], chosen: [&RunSummary; 2]) -> Markup {
    html! {
        form.fields.pair action="/compare" {
            @for (side, chosen) in SIDES.into_iter().zip(chosen) {
                label {
                    (side)
                    select name=(side.to_lowercase()) {
                        @for run in runs {
                            option value=(run.id) selected[run.id == chosen.id] { (date(run.created)) " · " (run.id) " · " (text::one_line(&run_list::title(run), 50)) }
                        }
                    }
                }
            }
            div { button { "Compare" } }
        }
    }
}

pub(in crate::pages) async fn page(
    State(app): State<App>,
    Extension(user): Extension<User>,
    Query(chosen): Query<Chosen>,
) -> Result<Markup, Failure> {
    let (before, after) = (load(&app, &chosen.before).await?, load(&app, &chosen.after).await?);
    app.blocking(move |_| {
        let content = draw([&before.0, &after.0], &Comparison::new(&before.1, &after.1));
        Ok(layout::page("Comparison", Some((&user, Tab::Evaluation)), content))
    })
    .await
}

async fn load(app: &App, id: &str) -> Result<(RunSummary, Report), Failure> {
    let run = app.run(id).await?;
    if run.kind != RunKind::Eval {
        return Err(Failure::bad_request(Problem::new("only evaluations can be compared")));
    }
    let report = load_report(&app.engine.store, id).await?.ok_or_else(|| {
        let problem = Problem::new(format!("evaluation {id} has not read its questions"));
        Failure::conflict(problem.hint("choose another, or see its page for the reason"))
    })?;
    Ok((run, report))
}

fn draw(runs: [&RunSummary; 2], comparison: &Comparison<'_>) -> Markup {
    html! {
        header.stack {
            h1 { "Comparison" }
            p { strong #changes { (comparison.summary()) "." } " " span #chance { (comparison.verdict()) } }
            @for caveat in comparison.caveats() { p.note.warn { (caveat) } }
        }
        div.outcome {
            @for ((name, run), report) in SIDES.into_iter().zip(runs).zip(comparison.reports) {
                div.side.stack {
                    h2.line { (name) ": " a href={ "/runs/" (run.id) } { (run_list::title(run)) } " " (badge(run.status.as_str())) }
                    (figures::totals(run, report))
                    @if let Some(submission) = &report.submission { (figures::submission(submission)) }
                }
            }
        }
        (settings(&comparison.settings))
        table #pairs.rows {
            thead { tr { th { "Change" } th.wide { "Question" } @for name in SIDES { th.half { (name) } } } }
            tbody {
                @for pair in &comparison.tasks {
                    tr {
                        td { (badge(pair.change.word())) }
                        td.wide.lead {
                            (row::question(pair.task))
                            @if let Some((Some(missed), _)) = pair.rows.iter().zip(pair.right).find(|(_, right)| *right == Some(false)) { (row::expected(missed)) }
                        }
                        @for (((name, run), task), right) in SIDES.into_iter().zip(runs).zip(pair.rows).zip(pair.right) {
                            td.half data-label=(name) {
                                @if let Some(task) = task { (row::linked(task, badge(row::state(run, task, right)))) " " (row::answer(task)) }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn settings(differences: &[Difference<'_>]) -> Markup {
    html! {
        table #settings.rows {
            thead { tr { th.wide { "Setting that differs" } @for name in SIDES { th.half { (name) } } } }
            tbody {
                @for Difference { name, before, after } in differences {
                    tr {
                        td.wide.lead { code.name { (name) } }
                        @for (side, value) in SIDES.into_iter().zip([before, after]) {
                            td.half data-label=(side) { code { (text::one_line(value.unwrap_or("unset"), 100)) } }
                        }
                    }
                }
            }
        }
    }
}
