//! A conversation's working code, as a script or a notebook. The Python in `python/` does the
//! rewriting, since that needs Python's own parser.

use std::io::Read;
use std::time::Duration;

use serde_json::{Value, json};
use sleuth_agent::{Json, Problem, text};
use sleuth_platform::Folder;
use sleuth_session::Session;
use sleuth_store::Store;
use tokio::time::Instant;

use super::conversation::{Turn, turns};
use super::follow_up;

const MODULES: [(&str, &str); 2] = [
    ("cells", include_str!("../../python/cells.py")),
    ("export", include_str!("../../python/export.py")),
];
const STANDALONE: &str = include_str!("../../python/standalone.py");
const TIME: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExportFormat {
    Script,
    Notebook,
}

/// `session` has an empty folder, and the packages of run `id`.
pub async fn export(
    store: &Store,
    id: &str,
    format: ExportFormat,
    session: &Session,
    packages: Vec<String>,
) -> Result<String, Problem> {
    let turns = turns(store, id).await?;
    let Some(last) =
        turns.last().filter(|_| turns.iter().flat_map(|turn| &turn.cells).any(|cell| !cell.failed))
    else {
        return Err(Problem::new(format!(
            "no code worked in run {id}, so there is none to export"
        ))
        .hint("`--as html` gives the run as a page"));
    };
    let (input, task) = (store.files.input(id)?, store.files.task(id, last.task)?);
    let names =
        |folder: &Folder| folder.files().into_iter().map(|(name, _)| name).collect::<Vec<_>>();
    let made = follow_up::load(store, last).await?.map(|saved| saved.own_files).unwrap_or_default();
    let (mut inputs, mut others) = (names(&input), names(&task));
    // The files themselves may have been pruned.
    inputs.extend(turns.iter().flat_map(|turn| turn.job.files.clone()));
    inputs.sort();
    inputs.dedup();
    others.retain(|name| !made.contains(name) && inputs.binary_search(name).is_err());
    let files = inputs.iter().chain(&others).filter(|name| is_database(&task, name));
    let servers = last.job.databases.iter().map(|it| (&it.name, &it.url));
    let databases: Vec<_> = servers.chain(files.map(|name| (name, name))).collect();
    let job = json!({
        "format": if format == ExportFormat::Notebook { "notebook" } else { "script" },
        "turns": as_json(&turns),
        "inputs": inputs,
        "other_files": others,
        "databases": databases,
        "packages": packages,
        "standalone": STANDALONE,
    });
    Ok(call_python(session, "export.export", &json!([job])).await?.plain())
}

fn is_database(folder: &Folder, name: &str) -> bool {
    let mut start = [0; 12];
    let is_read = folder.path().join(name).exists()
        && folder.open(name).is_ok_and(|mut file| file.read_exact(&mut start).is_ok());
    is_read && (start.starts_with(b"SQLite forma") || start.ends_with(b"DUCK"))
}

pub(super) fn as_json(turns: &[Turn]) -> Value {
    let turn = |turn: &Turn| {
        let cells = turn.cells.iter().map(|cell| json!({ "code": cell.code, "output": cell.output, "failed": cell.failed, "ended_turn": cell.ended_turn }));
        let notes = match &turn.answer {
            None => "This got no answer.".to_owned(),
            Some(_) if turn.is_computed() => String::new(),
            Some(answer) => format!(
                "No code computed its answer. The model stated: {}",
                text::one_line(&answer.plain(), 500)
            ),
        };
        json!({ "question": turn.job.question, "notes": notes, "answered": turn.answer.is_some(), "cells": cells.collect::<Vec<_>>() })
    };
    turns.iter().map(turn).collect()
}

/// Calls `module.function(*arguments)` in the sandbox, and leaves no name behind there.
pub(super) async fn call_python(
    session: &Session,
    function: &str,
    arguments: &Value,
) -> Result<Json, Problem> {
    let (modules, arguments) = (json!(MODULES), Json::string(&arguments.to_string()));
    let program = format!(
        "import json, sys, types\n\
         for name, source in {modules}:\n \
           globals()[name] = sys.modules[name] = types.ModuleType(name)\n \
           exec(source, vars(sys.modules[name]))\n\
         result = {function}(*json.loads({}))\n\
         del sys.modules['cells'], sys.modules['export']\n\
         answer(result)",
        arguments.as_str()
    );
    let code = format!("exec({}, {{'answer': answer}})", Json::string(&program).as_str());
    let ran = session.run_python(&code, Instant::now() + TIME).await?;
    match ran.solution.map(|solution| solution.answer) {
        Some(sleuth_agent::Answer::Json(result)) => Ok(result),
        _ => Err(Problem::new(format!(
            "the run's code cannot be rewritten: {}",
            text::one_line(&ran.output, 300)
        ))),
    }
}
