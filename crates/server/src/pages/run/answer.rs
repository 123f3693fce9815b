//! An answer in the form that suits it: a value, a table, a text, a picture or a download.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use maud::{Markup, html};
use regex::{Captures, Regex};
use sleuth_agent::{Answer, AnswerTable, Json, text};
use sleuth_store::FileVersion;

use super::view::RunView;
use crate::files;
use crate::html::markdown::prose;
use crate::html::widgets::number;

const SHOWN_ROWS: usize = 200;
const SHOWN_COLUMNS: usize = 50;
const SHOWN_BYTES: usize = 100_000;
/// A longer line is a sentence, and not a value.
const VALUE_CHARS: usize = 100;
const SHOWN_ENCODED_FILES: usize = 20;

impl RunView<'_> {
    pub(super) fn answer(&self, run: &str, task: u32, answer: &Answer) -> Markup {
        let files = self.files(run, task, FileVersion::Latest);
        let json = match answer {
            Answer::File(name) => return html! { div.answer { (files.show(name)) } },
            Answer::Json(json) => json,
        };
        let download = |label: &str| {
            html! {
                @if self.is_online() { a href={ "/api/runs/" (run) "/tasks/" (task) "/answer" } download { (label) } }
            }
        };
        let (json, encoded) = without_encoded_files(json);
        let plain = json.plain();
        let shown = text::head(&plain, SHOWN_BYTES);
        let is_text = json.as_str().starts_with('"');
        html! {
            @if let Some(whole) = AnswerTable::of(&json) {
                div.answer.table tabindex="0" { (table(&whole)) }
                p.small { span.muted { (table_size(&whole)) " " } (download("Download as CSV")) }
            } @else if !text::is_markdown(&plain) && plain.chars().count() <= VALUE_CHARS {
                div.answer.value { (plain) }
            } @else {
                @if is_text { div.answer { (prose(shown, |name| files.source(name))) } } @else { div.answer.value.long { (shown) } }
                p.small {
                    @if shown.len() < plain.len() { span.muted { "This is the start of " (text::size(plain.len() as u64)) ". " } }
                    (download("Download the answer"))
                }
            }
            (encoded)
        }
    }
}

fn table(table: &AnswerTable) -> Markup {
    let numeric: Vec<_> =
        (0..table.columns().min(SHOWN_COLUMNS)).map(|column| table.is_numeric(column)).collect();
    html! {
        table {
            @if !table.header.is_empty() {
                thead { tr { @for (name, numeric) in table.header.iter().zip(&numeric) { th.figure[*numeric] { (text::one_line(name, 100)) } } } }
            }
            tbody {
                @for row in table.rows.iter().take(SHOWN_ROWS) {
                    tr { @for (cell, numeric) in row.iter().zip(&numeric) { td.figure[*numeric] { (text::one_line(cell, 500)) } } }
                }
            }
        }
    }
}

fn table_size(table: &AnswerTable) -> String {
    let part = |count: usize, most: usize, unit: &str| match count {
        1 => format!("1 {unit}"),
        _ if count > most => format!("{most} of {} {unit}s shown", number(count as u64)),
        _ => format!("{count} {unit}s"),
    };
    format!(
        "{}, {}.",
        part(table.rows.len(), SHOWN_ROWS, "row"),
        part(table.columns(), SHOWN_COLUMNS, "column")
    )
}

/// The answer with a name in the place of each file that it holds as base64, and those files.
pub(super) fn without_encoded_files(json: &Json) -> (Json, Markup) {
    // A data URI, or the bare base64 of a PNG, JPEG, GIF or WebP file.
    const ENCODED: &str = r#""(?:data:(?<type>[-+./a-zA-Z0-9]*)[-=;a-zA-Z0-9]*;base64,(?<any>[A-Za-z0-9+/=]+)|(?<bare>(?:iVBORw0KGgo|/9j/|R0lGOD|UklGR)[A-Za-z0-9+/=]{40,}))""#;
    static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(ENCODED).ok());
    let Some(pattern) = PATTERN.as_ref() else { return (json.clone(), html! {}) };
    let mut shown = Vec::new();
    let rest =
        pattern.replacen(json.as_str(), SHOWN_ENCODED_FILES, |found: &Captures<'_>| {
            let encoded = found.name("any").or(found.name("bare")).map_or("", |part| part.as_str());
            let Ok(bytes) = STANDARD.decode(encoded) else {
                return found.get_match().as_str().to_owned();
            };
            let (picture, stated) =
                (files::raster_type(&bytes), found.name("type").map(|it| it.as_str()));
            let subtype = picture.or(stated).and_then(|kind| kind.split(['/', '+']).nth(1));
            let extension = subtype
                .filter(|it| it.len() <= 4)
                .unwrap_or(if subtype == Some("plain") { "txt" } else { "bin" });
            let (name, size) =
                (format!("answer-{}.{extension}", shown.len() + 1), text::size(bytes.len() as u64));
            let address =
                format!("data:{};base64,{encoded}", picture.unwrap_or("application/octet-stream"));
            shown.push(html! {
            figure.picture {
                @if picture.is_some() { img src=(address) alt=(name); }
                figcaption { a href=(address) download=(name) { (name) } " " span.muted { (size) } }
            }
        });
            let form = if stated.is_some() { "a data URI" } else { "base64" };
            format!("\"<{name}, as {form}>\"")
        });
    (Json::from(rest.into_owned()), html! { @for file in shown { (file) } })
}
