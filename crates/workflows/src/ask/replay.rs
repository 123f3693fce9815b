//! Runs a conversation's code again on new files, with no model.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use sleuth_agent::{Event, Events, Explanation, Problem, RunStatus, TaskStatus, ToolCall, text};
use sleuth_documents::Table;
use sleuth_session::{Evidence, LOAD_SCRIPT, ReadOptions, Services, Session};
use sleuth_store::{RunLog, copies};
use tokio::time::Instant;

use super::conversation::{Turn, turns};
use super::export::{as_json, call_python};
use super::{AskJob, follow_up, gather};
use crate::{Run, RunOutcome};

pub struct Replay<'a> {
    pub run: &'a Run,
    pub job: &'a AskJob,
    /// The run whose code this is.
    pub of: &'a str,
    pub services: Services,
    pub time: Duration,
}

impl Replay<'_> {
    pub async fn execute(&self) -> Result<RunOutcome, Problem> {
        let Run { summary, store, .. } = self.run;
        let (task, started) = (summary.tasks + 1, Instant::now());
        let (folder, log) = (store.files.task(&summary.id, task)?, self.run.log.for_task(task));
        log.emit(Event::TaskStarted {
            input: self.job.question.clone(),
            seconds: self.time.as_secs(),
        });
        let session = Session::new(self.services.clone(), folder.clone(), log.clone());
        let result = self.run_code(&session, &log).await;
        drop(session);
        copies::link_unchanged(&store.files.input(&summary.id)?, &folder).await?;
        let answer = result
            .as_ref()
            .ok()
            .and_then(|outcome| outcome.answer.clone())
            .map(|(answer, _)| answer);
        let status = if answer.is_some() { TaskStatus::Answered } else { TaskStatus::Failed };
        let (problem, millis) =
            (result.as_ref().err().cloned(), started.elapsed().as_millis() as u64);
        log.emit(Event::TaskFinished { status, answer, problem, millis });
        result
    }

    async fn run_code(&self, session: &Session, log: &RunLog) -> Result<RunOutcome, Problem> {
        #[derive(Deserialize)]
        struct Rewritten {
            cells: Vec<String>,
            replaced: Vec<String>,
        }
        let (store, deadline) = (&self.run.store, Instant::now() + self.time);
        let turns = turns(store, self.of).await?;
        let last =
            turns.last().filter(|turn| turn.is_computed()).ok_or_else(|| self.not_computed())?;
        store.files.inherit(&self.run.summary.id, self.of, &self.job.folders).await?;
        let inputs = gather::copy_inputs(self.run, self.job, session).await?;
        let downloads =
            follow_up::load(store, last).await?.map(|saved| saved.downloads).unwrap_or_default();
        let (old_folder, downloads): (_, Vec<_>) =
            (store.files.task(self.of, last.task)?, downloads.into_values().collect());
        copies::link_files(&old_folder, downloads.clone(), session.folder()).await?;
        // The catalogue writes its script anew, to fit the new files.
        let uses_script = |turn: &&Turn| turn.cells.iter().any(|it| it.code.contains(LOAD_SCRIPT));
        if let Some(turn) = turns.iter().find(uses_script) {
            session.catalogue(inputs.clone(), &turn.job.question, deadline).await;
        }
        // Reading a file also unpacks it and saves its tables, which the code may load.
        let evidence = gather::previews(session, [inputs, downloads].concat(), log, deadline).await;

        self.warn_of_added_files(log)?;
        let loads = self.compare_tables(&evidence, &turns, log, deadline).await?;
        let rewritten =
            call_python(session, "cells.replay", &json!([as_json(&turns), loads])).await?;
        let Rewritten { cells, replaced } = serde_json::from_str(rewritten.as_str())
            .map_err(|error| Problem::caused("the code cannot be rewritten", &error))?;
        for (_, new) in loads.iter().filter(|(old, _)| !replaced.contains(old)) {
            log.notice(&format!("warning: a new table is laid out differently, and the code may misread it. It loads rightly as {new}"));
        }
        let mut last_run = None;
        for (code, number) in cells.into_iter().zip(1..) {
            let call = ToolCall {
                id: format!("replay_{number}"),
                name: "run_code".into(),
                arguments: json!({ "code": code }).to_string(),
            };
            let (call_id, name, started) = (call.id.clone(), call.name.clone(), Instant::now());
            log.emit(Event::ToolStarted { call });
            let ran = session.run_python(&code, deadline).await?;
            let (output, files, millis) =
                (ran.output.clone(), ran.images.clone(), started.elapsed().as_millis() as u64);
            log.emit(Event::ToolFinished {
                call_id,
                name,
                output,
                failed: ran.failed,
                files,
                millis,
            });
            if ran.failed {
                let error = text::one_line(text::tail(&ran.output, 400), 400);
                return Err(Problem::new(format!("the code failed on these files: {error}"))
                    .hint(ASK_AGAIN));
            }
            last_run = Some(ran);
        }
        let solution = last_run
            .filter(|ran| !ran.answer_is_literal)
            .and_then(|ran| ran.solution)
            .ok_or_else(|| self.not_computed())?;
        let explanation = Box::new(Explanation { computed: true, ..Explanation::default() });
        Ok(RunOutcome {
            answer: Some((solution.answer, session.folder().clone())),
            explanation,
            ..RunStatus::Done.into()
        })
    }

    fn warn_of_added_files(&self, log: &RunLog) -> Result<(), Problem> {
        let old = self.run.store.files.input(self.of)?;
        let added = self.job.files.iter().filter(|name| !old.path().join(name).exists());
        let added = Vec::from_iter(added.map(String::as_str)).join(", ");
        if !added.is_empty() {
            log.notice(&format!(
                "warning: the code reads a file that is new only if it finds files by a pattern. New: {}",
                text::one_line(&added, 300)
            ));
        }
        Ok(())
    }

    /// Fails if a new table lacks a column that the code names. Returns each old call that loads a
    /// table with the new one, where they differ, as for another separator or more rows above a total.
    async fn compare_tables(
        &self,
        evidence: &Evidence,
        turns: &[Turn],
        log: &RunLog,
        deadline: Instant,
    ) -> Result<Vec<(String, String)>, Problem> {
        let code: String =
            turns.iter().flat_map(|turn| &turn.cells).map(|cell| cell.code.as_str()).collect();
        let (files, mut loads) = (&self.run.store.files, Vec::new());
        let scratch = tempfile::tempdir_in(files.path(&self.run.summary.id))
            .map_err(|error| Problem::caused("cannot make a folder", &error))?;
        let old_files = Session::new(
            self.services.clone(),
            sleuth_platform::Folder::at(scratch.path())?,
            |_| {},
        );
        for item in evidence.0.iter().filter(|item| self.job.files.contains(&item.target)) {
            let (name, new) = (&item.target, &item.loaded.clone()?.document.tables);
            let _ = old_files.folder().link(name, &files.input(self.of)?.path().join(name));
            let options = ReadOptions { preview: true, ..ReadOptions::default() };
            // The old file may have been pruned.
            let Ok(old) = old_files.reader().read(name.clone(), options, deadline).await else {
                continue;
            };
            for (place, old) in old.document.tables.iter().enumerate() {
                let new = new.iter().find(|new| new.load == old.load).or(new.get(place));
                let (used, unused): (Vec<_>, Vec<_>) =
                    missing_columns(old, new).partition(|column| is_named_in(&code, column));
                if !used.is_empty() {
                    let has: Vec<_> = new
                        .iter()
                        .flat_map(|table| &table.columns)
                        .map(|column| column.name.as_str())
                        .collect();
                    let message = format!(
                        "the new {name} lacks columns that the code uses: {}. It has: {}",
                        used.join(", "),
                        text::one_line(&has.join(", "), 400)
                    );
                    return Err(
                        Problem::new(message).hint(format!("rename its columns, or {ASK_AGAIN}"))
                    );
                }
                if !unused.is_empty() {
                    log.notice(&format!(
                        "warning: the new {name} lacks the columns {}.",
                        text::one_line(&unused.join(", "), 400)
                    ));
                }
                loads.extend(
                    new.filter(|new| new.load != old.load)
                        .map(|new| (old.load.clone(), new.load.clone())),
                );
            }
        }
        Ok(loads)
    }

    fn not_computed(&self) -> Problem {
        Problem::new(format!(
            "the answer of run {} was not computed by code, so it cannot be replayed",
            self.of
        ))
        .hint(ASK_AGAIN)
    }
}

const ASK_AGAIN: &str = "ask the question again with the new files";

fn missing_columns<'a>(old: &'a Table, new: Option<&'a Table>) -> impl Iterator<Item = &'a str> {
    let is_kept = move |name: &&str| {
        new.is_some_and(|new| new.columns.iter().any(|column| column.name == *name))
    };
    old.columns.iter().map(|column| column.name.as_str()).filter(move |name| !is_kept(name))
}

/// As a whole word, since a column may be a string, an attribute or a name in a query.
fn is_named_in(code: &str, column: &str) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    code.match_indices(column).any(|(at, _)| {
        !code.split_at(at).0.ends_with(is_word)
            && !code.split_at(at + column.len()).1.starts_with(is_word)
    })
}
