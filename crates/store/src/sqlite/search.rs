//! What a list shows of a run and a search finds it by. All of it comes from masked JSON.

use rusqlite::{Connection, params};
use serde_json::Value;
use sleuth_agent::{Answer, Event, text};

const LISTED_FILES: usize = 10;
const PREVIEW_CHARS: usize = 200;
/// So much of each question and answer is searched.
const SEARCHED_BYTES: usize = 100_000;
const SEARCHED_PAGE_BYTES: usize = 2_000;

/// True of a row of `runs` that holds each word of `?5`, which `words` gives.
pub(super) const HOLDS_WORDS: &str = "NOT EXISTS (
    SELECT 1 FROM json_each(?5) AS word WHERE NOT EXISTS (
        SELECT 1 FROM search_texts WHERE run = runs.id AND instr(text, word.value)))";

pub(super) fn words(search: &str) -> String {
    Value::from_iter(folded(search).split_whitespace()).to_string()
}

/// SQLite knows the letter case of ASCII only. A final sigma has a lower case of its own.
fn folded(text: &str) -> String {
    text.to_uppercase().chars().flat_map(char::to_lowercase).collect()
}

fn add_text(db: &Connection, id: &str, text: &str) -> rusqlite::Result<()> {
    let mut insert = db.prepare_cached("INSERT INTO search_texts (run, text) VALUES (?, ?)")?;
    insert.execute((id, folded(text))).map(drop)
}

pub(super) fn index_job(
    db: &Connection,
    id: &str,
    input: &str,
    job: &Value,
) -> rusqlite::Result<()> {
    let files = job.get("files").and_then(Value::as_array).into_iter().flatten();
    let files: Vec<_> = files.filter_map(Value::as_str).collect();
    let listed = Value::from_iter(files.iter().copied().take(LISTED_FILES)).to_string();
    let follows = job.get("follows").and_then(Value::as_str);
    db.execute(
        "UPDATE runs SET follows = ?, files = ? WHERE id = ?",
        params![follows, listed, id],
    )?;
    add_text(db, id, &[id, text::head(input, SEARCHED_BYTES), &files.join("\n")].join("\n"))
}

pub(super) fn is_indexed(event: &Event) -> bool {
    matches!(event, Event::Evidence { .. } | Event::Explanation(_) | Event::TaskFinished { .. })
}

pub(super) fn index_event(db: &Connection, id: &str, body: &str) -> rusqlite::Result<()> {
    match serde_json::from_str(body) {
        // A quiz's questions are its pages.
        Ok(Event::Evidence { source, text, file, .. }) if source.contains("://") => {
            let start = text::head(&text, SEARCHED_PAGE_BYTES);
            add_text(db, id, &[&source, file.as_deref().unwrap_or_default(), start].join("\n"))
        }
        Ok(Event::Explanation(it)) => add_text(db, id, &it.made_files.join("\n")),
        Ok(Event::TaskFinished { answer: Some(answer), .. }) => {
            let sql = "UPDATE runs SET answer = ? WHERE id = ? AND kind = 'ask'";
            db.execute(sql, (answer.preview(PREVIEW_CHARS), id))?;
            add_text(db, id, text::head(&searchable(&answer), SEARCHED_BYTES))
        }
        _ => Ok(()),
    }
}

fn searchable(answer: &Answer) -> String {
    let mut plain = answer.plain();
    if plain.contains("\\u")
        && let Ok(value) = serde_json::from_str::<Value>(&plain)
    {
        plain = value.to_string();
    }
    // Any short word occurs somewhere in an encoded file.
    plain.truncate(plain.find(";base64,").unwrap_or(plain.len()));
    plain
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
    events.try_for_each(|event| event.and_then(|(id, body)| index_event(db, &id, &body)))
}
