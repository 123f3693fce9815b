//! Two evaluations, task by task.

use std::collections::{HashMap, HashSet};

use axum::Extension;
use axum::extract::{Query, State};
use maud::{Markup, html};
use serde::Deserialize;
use sleuth_agent::{Problem, RunKind, text};
use sleuth_store::RunSummary;
use sleuth_workflows::eval::Row;

use super::results::{self, Results};
use crate::app::App;
use crate::failure::Failure;
use crate::html::layout::{self, Tab};
use crate::html::widgets::{badge, date, stat};
use crate::pages::heading;
use crate::sessions::User;

const SIDES: [&str; 2] = ["Before", "After"];

#[derive(Deserialize)]
pub(in crate::pages) struct Pair {
    before: String,
    after: String,
}

/// In the order in which they are listed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    Worse,
    Better,
    Changed,
    Same,
    /// Only one of the two has the task.
    Unpaired,
}

impl Change {
    fn of(rows: [Option<&Row>; 2]) -> Self {
        let [Some(before), Some(after)] = rows else { return Self::Unpaired };
        match (before.correct, after.correct) {
            (Some(true), Some(false)) => Self::Worse,
            (Some(false), Some(true)) => Self::Better,
            _ if before.answer == after.answer => Self::Same,
            _ => Self::Changed,
        }
    }

    fn word(self) -> &'static str {
        match self {
            Self::Worse => "worse",
            Self::Better => "better",
            Self::Changed => "changed",
            Self::Same => "same",
            Self::Unpaired => "unpaired",
        }
    }
}

pub(super) fn form(runs: &[RunSummary], chosen: [&RunSummary; 2]) -> Markup {
    html! {
        form.fields action="/compare" {
            @for (side, chosen) in SIDES.into_iter().zip(chosen) {
                label {
                    (side)
                    select name=(side.to_lowercase()) {
                        @for run in runs {
                            option value=(run.id) selected[run.id == chosen.id] { (date(run.created)) " · " (run.id) " · " (text::one_line(&run.input, 50)) }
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
    Query(pair): Query<Pair>,
) -> Result<Markup, Failure> {
    let (before, after) = (app.run(&pair.before).await?, app.run(&pair.after).await?);
    if [before.kind, after.kind] != [RunKind::Eval; 2] {
        return Err(Failure::bad_request(Problem::new("only evaluations can be compared")));
    }
    let sides = [
        Results::new(
            &app.engine,
            &before,
            Some(&user),
            super::results::report(&app, &before).await?,
        ),
        Results::new(&app.engine, &after, Some(&user), super::results::report(&app, &after).await?),
    ];
    Ok(layout::page("Comparison", Some((&user, Tab::Evaluation)), draw(&sides)))
}

fn draw(sides: &[Results<'_>; 2]) -> Markup {
    let by_id = sides
        .each_ref()
        .map(|side| side.tasks().iter().map(|row| (&row.task_id, row)).collect::<HashMap<_, _>>());
    let mut seen = HashSet::new();
    let tasks = sides.iter().flat_map(Results::tasks).filter(|row| seen.insert(&row.task_id));
    let mut lines: Vec<_> = tasks
        .map(|task| (task, by_id.each_ref().map(|side| side.get(&task.task_id).copied())))
        .collect();
    lines.sort_by_key(|(_, rows)| Change::of(*rows));
    let count = |change| lines.iter().filter(|(_, rows)| Change::of(*rows) == change).count();
    html! {
        header {
            h1 { "Comparison" }
            p #changes.muted {
                (count(Change::Better)) " better, " (count(Change::Worse)) " worse, "
                (count(Change::Changed)) " otherwise changed, " (count(Change::Same)) " the same"
            }
        }
        div.outcome { @for (name, side) in SIDES.into_iter().zip(sides) { (summary(name, side)) } }
        table.rows {
            thead { tr { th { "Change" } th.wide { "Question" } @for name in SIDES { th.half { (name) } } } }
            tbody {
                @for (task, rows) in &lines {
                    tr {
                        td { (badge(Change::of(*rows).word())) }
                        td.wide.lead {
                            (results::question(task))
                            @if let Some(row) = rows.iter().flatten().find(|row| row.correct == Some(false)) { (results::expected(row)) }
                        }
                        @for ((name, side), row) in SIDES.into_iter().zip(sides).zip(rows) {
                            td.half data-label=(name) {
                                @if let Some(row) = row { (side.linked(row, badge(side.state(row)))) " " (results::answer(row)) }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn summary(name: &str, side: &Results<'_>) -> Markup {
    html! {
        div {
            h3 {
                (name) ": " a href={ "/runs/" (side.run.id) } { (side.run.id) }
                @for model in side.report.iter().flat_map(|report| &report.models) { " · " (model) }
            }
            @if let Some(totals) = side.report.as_ref().map(|report| &report.totals) {
                dl.stats {
                    @match results::score(totals) {
                        Some(score) => (stat("Right", score)),
                        None => (stat("Answered", format!("{} / {}", totals.answered, totals.total))),
                    }
                    (heading::cost(totals.cost.calls, totals.cost.input_tokens, totals.cost.output_tokens))
                }
            }
        }
    }
}
