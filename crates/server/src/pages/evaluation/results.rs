//! One evaluation: its score, and the table of questions and answers as it fills.

use axum::response::Response;
use maud::{Markup, html};
use sleuth_agent::Problem;
use sleuth_engine::Engine;
use sleuth_store::RunSummary;
use sleuth_workflows::Job;
use sleuth_workflows::eval::{Report, load_report};

use super::{Choices, figures, row};
use crate::app::App;
use crate::html::widgets::{self, badge, duration, sentence};
use crate::live::{self, Frame, Resume};
use crate::pages::heading;
use crate::sessions::User;
use crate::timeline::Timeline;

/// A page with more rows is drawn again less often.
const QUICK_ROWS: usize = 200;

pub(in crate::pages) struct Results {
    engine: Engine,
    run: RunSummary,
    /// `None` in an export, which has no links and no forms.
    viewer: Option<User>,
    /// `None` until the questions have been read.
    report: Option<Report>,
    submit_warnings: Vec<String>,
}

pub(in crate::pages) fn live(app: App, user: User, id: String, resume: &Resume) -> Response {
    let state = (app, user, id, Timeline::default());
    live::stream(resume, state, |(app, user, id, mut timeline)| async move {
        let run = app.run(&id).await?;
        timeline.catch_up(&app.engine.store, &id).await?;
        let results = Results::load(&app.engine, &run, Some(&user)).await?;
        let fragments: Vec<_> =
            std::iter::once(results.heading(&timeline)).chain(results.rows()).collect();
        let (is_costly, last) = (fragments.len() > QUICK_ROWS, !run.status.is_open());
        Ok((Frame { fragments, seq: timeline.seq, last, is_costly }, (app, user, id, timeline)))
    })
}

impl Results {
    pub(in crate::pages) async fn load(
        engine: &Engine,
        run: &RunSummary,
        viewer: Option<&User>,
    ) -> Result<Self, Problem> {
        let report = load_report(&engine.store, &run.id).await?;
        let submit_warnings = match (&report, engine.store.job(&run.id).await?) {
            (Some(report), Job::Eval(job)) => job.submit_warnings(report),
            _ => Vec::new(),
        };
        let (engine, run, viewer) = (engine.clone(), run.clone(), viewer.cloned());
        Ok(Self { engine, run, viewer, report, submit_warnings })
    }

    pub(in crate::pages) fn whole(&self, timeline: &Timeline) -> Markup {
        html! {
            (self.heading(timeline))
            table.rows {
                thead { tr { th.figure { "#" } th { "Status" } th.wide { "Question" } th.half { "Answer" } th.figure { "Time" } } }
                tbody #answers { @for row in self.rows() { (row) } }
            }
        }
    }

    fn heading(&self, timeline: &Timeline) -> Markup {
        let is_open = self.run.status.is_open();
        html! {
            div #heading.stack {
                (heading::heading(&self.run, timeline, None, self.viewer.is_some()))
                @if let Some(report) = &self.report {
                    @if let Some(submission) = &report.submission { (figures::submission(submission)) }
                    (figures::totals(&self.run, report))
                    (figures::groups(report))
                    @if let Some(user) = self.viewer.as_ref().filter(|_| !is_open && report.totals.answered > 0) { (self.submit_form(report, user)) }
                } @else if is_open {
                    (widgets::empty("Reading the questions", html! { "A course that was asleep can take a minute to wake." }))
                }
            }
        }
    }

    fn submit_form(&self, report: &Report, user: &User) -> Markup {
        let id = &self.run.id;
        let link = |name| html! { a href={ "/api/runs/" (id) "/results/" (name) } { (name) } };
        let is_due = report.submission.as_ref().is_none_or(|sent| sent.outdated);
        html! {
            form #submit.card.stack method="post" action=(widgets::once(&format!("/runs/{id}/submit"))) {
                @if !self.submit_warnings.is_empty() {
                    div.note.warn { p { strong { "Before you submit" } } @for warning in &self.submit_warnings { p { (sentence(warning)) } } }
                }
                div.fields.pair {
                    (Choices::default().submitter_fields(&self.engine.shared.eval, user))
                    div { button.primary[is_due && self.submit_warnings.is_empty()] { @if report.submission.is_some() { "Submit again" } @else { "Submit the answers" } } }
                }
                p.muted.small {
                    "The score goes on the course's public leaderboard. For GAIA's own, download " (link("answers.jsonl"))
                    ". The table is in " (link("report.csv")) ", and every figure in " (link("report.json")) "."
                }
            }
        }
    }

    fn rows(&self) -> impl Iterator<Item = Markup> {
        self.report.iter().flat_map(|report| &report.tasks).zip(1..).map(|(task, number)| {
            let question = row::question(task);
            html! {
                tr id={ "row-" (number) } data-into="answers" {
                    td.figure.muted data-label="Task" { (number) }
                    td { (badge(row::state(&self.run, task, task.right))) }
                    td.wide.lead { @if self.viewer.is_some() { (row::linked(task, question)) } @else { (question) } }
                    td.half { (row::answer(task)) @if task.status.has_ended() && task.right == Some(false) { (row::expected(task)) } }
                    td.figure { @if task.cost.millis > 0 { (duration(task.cost.millis)) } }
                }
            }
        })
    }
}
