//! What a list shows of a run and a search finds it by.

use rusqlite::{Connection, params};
use serde_json::Value;

use crate::index::{JobIndex, LogIndex, search_words};

/// True of a row of `runs` that holds each word of `?5`, which `words` gives.
pub(super) const HOLDS_WORDS: &str = "NOT EXISTS (
    SELECT 1 FROM json_each(?5) AS word WHERE NOT EXISTS (
        SELECT 1 FROM search_texts WHERE run = runs.id AND instr(text, word.value)))";

pub(super) fn words(search: &str) -> String {
    Value::from(search_words(search)).to_string()
}

fn add_text(db: &Connection, id: &str, text: &str) -> rusqlite::Result<()> {
    let mut insert = db.prepare_cached("INSERT INTO search_texts (run, text) VALUES (?, ?)")?;
    insert.execute((id, text)).map(drop)
}

pub(super) fn index_job(
    db: &Connection,
    id: &str,
    input: &str,
    job: &Value,
) -> rusqlite::Result<()> {
    let JobIndex { follows, files, text } = JobIndex::new(id, input, job);
    db.execute("UPDATE runs SET follows = ?, files = ? WHERE id = ?", params![follows, files, id])?;
    add_text(db, id, &text)
}

pub(super) fn index_log(db: &Connection, id: &str, index: &LogIndex) -> rusqlite::Result<()> {
    if let Some(answer) = &index.answer {
        db.execute("UPDATE runs SET answer = ? WHERE id = ? AND kind = 'ask'", (answer, id))?;
    }
    index.texts.iter().try_for_each(|text| add_text(db, id, text))
}

/// For the runs that a store held before it could be searched.
pub(super) fn index_all(db: &Connection) -> rusqlite::Result<()> {
    // The jobs of the first release do not name their files.
    let mut runs = db.prepare(
        "SELECT id, input, job, (
             SELECT json_group_array(DISTINCT body ->> 'source') FROM events
             WHERE run = runs.id AND runs.kind = 'ask' AND CASE WHEN json_valid(body) THEN
                 body ->> 'type' = 'evidence'
                 AND (body ->> 'source' = body ->> 'file' OR body ->> 'format' = 'unreadable') END)
         FROM runs",
    )?;
    let runs = runs.query_map((), |row| <(String, String, String, String)>::try_from(row))?;
    for (id, input, job, read) in runs.collect::<Result<Vec<_>, _>>()? {
        let mut job: serde_json::Map<_, _> = serde_json::from_str(&job).unwrap_or_default();
        job.entry("files").or_insert(serde_json::from_str(&read).unwrap_or_default());
        index_job(db, &id, &input, &job.into())?;
    }
    let mut events = db.prepare("SELECT run, body FROM events ORDER BY run, seq")?;
    let mut events = events.query_map((), |row| <(String, String)>::try_from(row))?;
    events.try_for_each(|event| {
        let ((id, body), mut index) = (event?, LogIndex::default());
        index.add_text(&body);
        index_log(db, &id, &index)
    })
}
