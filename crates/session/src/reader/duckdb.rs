//! The preview of a DuckDB file, which only Python can open.

use sleuth_agent::{Json, Problem, text};
use sleuth_documents::{DatabaseTable, Document, SAMPLE_CELL_CHARS, SAMPLE_ROWS, database_preview};
use sleuth_platform::Folder;
use tokio::time::Instant;

use crate::PythonService;

const SCRIPT: &str = include_str!("../../python/duckdb_tables.py");

/// In a process of its own, so the model's Python keeps no trace of it.
pub(super) async fn preview(
    python: &PythonService,
    folder: &Folder,
    file: &str,
    bytes: usize,
    deadline: Instant,
) -> Result<Document, Problem> {
    python.sandbox.prepare(&python.progress).await?;
    let name = Json::string(file);
    // The tables come back through a file, since they may be larger than an answer.
    let code = format!(
        "{SCRIPT}\nimport json, tempfile\n\
         tables = describe({}, {SAMPLE_ROWS}, {SAMPLE_CELL_CHARS})\n\
         with tempfile.NamedTemporaryFile('w', dir='.', prefix='.', delete=False) as out: json.dump(tables, out)\n\
         answer(Path(out.name))",
        name.as_str()
    );
    let process = python.workspace.session(folder.clone());
    let ran = process.run(&code, deadline.min(Instant::now() + python.timeout)).await?;
    let unreadable =
        |why: &str| Problem::new(format!("cannot open the DuckDB database {file}: {why}"));
    let Some(sleuth_agent::Answer::File(saved)) = ran.solution.map(|solution| solution.answer)
    else {
        return Err(unreadable(&text::one_line(
            ran.output.trim_end().lines().last().unwrap_or_default(),
            300,
        )));
    };
    let json = folder.read(&saved, 200_000_000);
    let _ = folder.remove(&saved);
    let tables: Vec<DatabaseTable> =
        serde_json::from_slice(&json?).map_err(|error| unreadable(&error.to_string()))?;
    Ok(database_preview("DuckDB", file, &tables, bytes))
}
